"""Whatever a user may give as a structure or as a network."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeAlias

from howsure.core.errors import HowsureError, listing
from howsure.core.files import PathLike
from howsure.core.graph import Graph
from howsure.core.schema import Schema
from howsure.front.loading import load
from howsure.io.networks import graph_in_text, is_graph_path, is_network_path, read_structure
from howsure.learning.structure import LearnedGraph, SearchSettings
from howsure.model import Model

Structure: TypeAlias = str | Iterable[tuple[str, str]] | Graph | PathLike | Model


def as_structure(structure: Structure, *, confounded: bool = False) -> tuple[Graph, Schema | None]:
    """The graph, and the states that a network file or a model brings along. Few calls take `confounded` pairs."""
    graph, known = _read(structure)
    if graph.confounded and not confounded:
        raise HowsureError(
            f"This call takes a graph of plain arcs, and {listing(graph.confounded[0])} share a hidden cause (<->). "
            "Draw it as a variable, or leave it out."
        )
    return graph, known


def _read(structure: Structure) -> tuple[Graph, Schema | None]:
    if isinstance(structure, Graph):
        return structure, None
    if isinstance(structure, Model):
        return _structure_of(structure)
    if isinstance(structure, os.PathLike) or (isinstance(structure, str) and _names_file(structure)):
        return read_structure(structure) or _structure_of(load(structure))
    return (graph_in_text(structure) if isinstance(structure, str) else None) or Graph(structure), None


def _structure_of(model: Model) -> tuple[Graph, Schema]:
    fit = model._template or model._fit
    graph = fit.diagram or fit.graph
    if fit.search is not None:
        graph = LearnedGraph(graph.arcs, graph.variables, SearchSettings.checked(graph.variables, **fit.search))
    return graph, Schema(tuple(replace(variable, declared=True) for variable in fit.schema))


def as_model(network: Model | PathLike) -> Model:
    if not isinstance(network, Model | str | os.PathLike):
        raise HowsureError(f"Give a Model or the path of a network file, not a {type(network).__name__}.")
    return network if isinstance(network, Model) else load(network)


def _names_file(text: str) -> bool:
    named = is_network_path(text) or is_graph_path(text) or text.lower().endswith((".howsure", ".toml"))
    return named or ("[" not in text and os.path.isfile(text))  # noqa: PTH113

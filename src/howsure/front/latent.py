"""A structure with latent variables or confounded pairs, made ready for a table."""

from collections.abc import Collection
from typing import Any, NamedTuple

from howsure.core.errors import HowsureError, listing, warn
from howsure.core.graph import Graph
from howsure.core.schema import Schema
from howsure.graphs.confounding import covering_dag, projected
from howsure.io.tables import ReadOptions, as_dataset


class Measured(NamedTuple):
    """The plain `graph` to fit, the `diagram` that it covers if that differs, and the table with its options."""

    graph: Graph
    diagram: Graph | None
    data: Any
    reading: ReadOptions


def measured(
    graph: Graph, data: Any, known: Schema | None, reading: ReadOptions, hidden: Collection[str] = ()
) -> Measured:
    """Latent variables drop out, unless they are fitted as `hidden` or have a column after all."""
    if latent := [name for name in graph.latent if name not in hidden]:
        wanted = [name for name in graph.variables if name not in hidden]
        if len(wanted) == len(latent):
            raise HowsureError("Every variable of the graph is latent. Unmark those that are columns of the table.")
        data, reading = as_dataset(data, wanted=wanted, known=known, some=True, **reading), {}
        if present := [name for name in latent if name in data.variables]:
            warn(f"The graph marks {listing(present)} as latent, but the table has that column, so it was used.")
        graph = projected(graph, set(latent) - set(present))
    diagram = Graph(graph.arcs, graph.variables, confounded=graph.confounded) if graph.confounded else None
    plain = covering_dag(graph)
    return Measured(Graph(plain.arcs, plain.variables) if plain.latent else plain, diagram, data, reading)

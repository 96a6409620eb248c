"""Checked records from a file's documents. What doesn't fit raises ValueError, TypeError or LookupError."""

from dataclasses import replace
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from howsure.core.graph import Graph
from howsure.core.grid import Grid
from howsure.core.network import Layout
from howsure.core.schema import Schema, Variable
from howsure.fitting.saved.container import Document

Record = TypeVar("Record")


def frozen(value: Any) -> Any:
    """JSON's lists back as the tuples that they were."""
    if isinstance(value, dict):
        return {key: frozen(item) for key, item in value.items()}
    if isinstance(value, np.ndarray):
        return tuple(value.astype(float).tolist())
    return tuple(map(frozen, value)) if isinstance(value, list) else value


def record(kind: type[Record], document: Document) -> Record:
    fields, hints = frozen(document), get_type_hints(kind)
    if not all(_is_a(value, hints[name]) for name, value in fields.items()):
        raise TypeError(f"a field of the wrong type in a {kind.__name__}")
    return kind(**fields)


def _is_a(value: object, hint: Any) -> bool:
    outer, inner = get_origin(hint), get_args(hint)
    if outer is tuple:
        return isinstance(value, tuple) and all(_is_a(item, inner[0]) for item in value)
    if outer is not None:
        return value in inner if outer is Literal else any(_is_a(value, option) for option in inner)
    return isinstance(value, int | float if hint in (int, float) else hint)


def layout_of(schema: Schema, parents: list[list[int]]) -> Layout:
    arcs = [
        (schema.names[parent], name) for name, family in zip(schema.names, parents, strict=True) for parent in family
    ]
    return Layout(schema, Graph(arcs, schema.names))


def variable_of(document: Document) -> Variable:
    grid = document.get("grid")
    return checked(record(Variable, document | {"grid": grid and record(Grid, grid)}))


def with_cells(variable: Variable, document: Document | None) -> Variable:
    """As one group of worlds has it."""
    if variable.grid is None:
        return variable
    assert document is not None
    edges = tuple(variable.grid.edges[int(place)] for place in document["edges"])
    return checked(replace(variable, grid=replace(variable.grid, edges=edges, trend=float(document["trend"]))))


def checked(variable: Variable) -> Variable:
    if (grid := variable.grid) is None:
        return variable
    numbers = [*grid.edges, *grid.points, *grid.masses, grid.low, grid.high, grid.trend]
    if (
        variable.cuts is None
        or len(grid.points) != len(grid.masses)
        or len(grid.open) != 2
        or not np.isfinite(numbers).all()
    ):
        raise ValueError("a histogram with parts missing")
    in_order = all(list(part) == sorted(part) for part in (grid.edges, grid.points)) and min(grid.masses) > 0
    if not in_order or len({*grid.point_cells.tolist()}) != len(grid.edges) + 1 or abs(sum(grid.masses) - 1) > 1e-6:
        raise ValueError("a histogram that doesn't fit its cells")
    if len({*variable.cell_states.tolist()}) != len(variable.states):
        raise ValueError("a bin without a cell")
    return variable

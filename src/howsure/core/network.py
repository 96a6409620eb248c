"""A network's tables, as one flat vector of cells."""

import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from howsure.core.arrays import Flags, Floats, Ints
from howsure.core.diagram import Diagram
from howsure.core.errors import TooLargeError
from howsure.core.graph import Graph
from howsure.core.limits import MAX_NETWORK_CELLS, MAX_TABLE_CELLS
from howsure.core.schema import Schema, Variable


class Layout:
    """Where each cell of each table lies in a flat vector. Probabilities, counts and gradients all share it.

    Tables follow the schema's order. Within one, the first parent is slowest and the variable's own state fastest,
    so a *row* (one combination of parent states) is a run of cells. Lanes, where there are any, are a second axis.
    """

    def __init__(self, schema: Schema, graph: Graph) -> None:
        self.schema = schema
        self.graph = graph
        self.sizes = schema.sizes
        self.parents = tuple(tuple(schema.index(parent) for parent in graph.parents(name)) for name in schema.names)
        self.order = tuple(schema.index(name) for name in graph.order)

    @cached_property
    def offsets(self) -> tuple[int, ...]:
        """Of each table, and last the cells in all. A graph too wide for tables has a layout, but none of these."""
        table_cells = [math.prod(self.shape(variable)) for variable in range(len(self.sizes))]
        for name, parents, cells in zip(self.schema.names, self.parents, table_cells, strict=True):
            if cells > MAX_TABLE_CELLS:
                raise TooLargeError(
                    f"With {len(parents)} parents, the table of {name!r} would have {cells:,} cells, "
                    f"and the limit is {MAX_TABLE_CELLS:,}. Give it fewer parents, or them fewer states."
                )
        if sum(table_cells) > MAX_NETWORK_CELLS:
            raise TooLargeError(
                f"The tables would have {sum(table_cells):,} cells in all, and the limit is {MAX_NETWORK_CELLS:,}. "
                "Use fewer arcs or states."
            )
        return tuple(accumulate(table_cells, initial=0))

    @property
    def cells(self) -> int:
        return self.offsets[-1]

    @cached_property
    def children(self) -> tuple[tuple[int, ...], ...]:
        found: list[list[int]] = [[] for _ in self.sizes]
        for variable, parents in enumerate(self.parents):
            for parent in parents:
                found[parent].append(variable)
        return tuple(map(tuple, found))

    def variables(self, variable: int) -> tuple[Variable, ...]:
        """Its family."""
        return tuple(self.schema.variables[member] for member in self.family(variable))

    def family(self, variable: int) -> tuple[int, ...]:
        return (*self.parents[variable], variable)

    def reached_past(self, variable: int, kept: Container[int]) -> tuple[list[int], list[int]]:
        """Its nearest ancestors among the `kept`, in the order of its parents, and the others that lie between."""
        reached: dict[int, None] = {}
        waiting = list(reversed(self.parents[variable]))
        while waiting:
            if (own := waiting.pop()) not in reached:
                reached[own] = None
                waiting += () if own in kept else reversed(self.parents[own])
        return [own for own in reached if own in kept], [own for own in reached if own not in kept]

    def keeping(self, kept: Sequence[int]) -> "Layout":
        """Of these variables alone, with an arc wherever others lay between two."""
        names, chosen = self.schema.names, set(kept)
        arcs = [(names[parent], names[own]) for own in kept for parent in self.reached_past(own, chosen)[0]]
        schema = Schema(tuple(self.schema.variables[own] for own in kept))
        return Layout(schema, Graph(arcs, schema.names))

    def shape(self, variable: int) -> tuple[int, ...]:
        return tuple(self.sizes[member] for member in self.family(variable))

    def span(self, variable: int) -> slice:
        return slice(self.offsets[variable], self.offsets[variable + 1])

    def table(self, cells: Floats, variable: int) -> Floats:
        """A view of one table as (rows, states), followed by any lane axis."""
        return cells[self.span(variable)].reshape(-1, self.sizes[variable], *cells.shape[1:])

    @cached_property
    def row_offsets(self) -> Ints:
        """The number of table rows before each variable's first, and last the number in all."""
        return np.concatenate(([0], np.cumsum(np.diff(self.offsets) // self.sizes)))

    @cached_property
    def row_variables(self) -> Ints:
        return np.repeat(np.arange(len(self.sizes)), np.diff(self.row_offsets))

    @cached_property
    def row_sizes(self) -> Ints:
        return np.array(self.sizes)[self.row_variables]

    @cached_property
    def row_starts(self) -> Ints:
        return np.cumsum(self.row_sizes) - self.row_sizes

    @cached_property
    def cell_states(self) -> Ints:
        """Each cell's state, numbered on through all variables."""
        firsts = np.cumsum((0, *self.sizes))[self.row_variables]
        return np.arange(self.cells) + self.per_cell(firsts - self.row_starts)

    @cached_property
    def family_arrays(self) -> tuple[Ints, Ints, Ints]:
        """For kernels: (starts, members, strides). Variable v's cell for a line of codes is offsets[v] plus the sum
        of codes[members[k]] * strides[k] over starts[v] <= k < starts[v + 1]. Its last member is v itself."""
        families = [self.family(variable) for variable in range(len(self.sizes))]
        strides = [
            math.prod(self.sizes[later] for later in family[position + 1 :])
            for family in families
            for position in range(len(family))
        ]
        starts = np.array(list(accumulate(map(len, families), initial=0)))
        return starts, np.array([member for family in families for member in family]), np.array(strides)

    @property
    def free_parameters(self) -> int:
        return sum(math.prod(self.shape(own)[:-1]) * (size - 1) for own, size in enumerate(self.sizes))

    def row_sums(self, cells: Floats) -> Floats:
        return np.add.reduceat(cells, self.row_starts, axis=0)

    def per_cell(self, rows: NDArray[Any]) -> NDArray[Any]:
        """Repeat a value per table row for each of the row's cells."""
        return np.repeat(rows, self.row_sizes, axis=0)

    def normalize(self, cells: Floats) -> Floats:
        """Scale each row to sum to 1. A row of zeros becomes uniform."""
        totals = self.row_sums(cells)
        if not totals.all():
            cells = cells + self.per_cell(totals == 0)
            totals = self.row_sums(cells)
        return cells / self.per_cell(totals)

    def row_given(self, row: int) -> dict[str, str]:
        """The parent states of a table row, by name."""
        variable = self.row_variables[row]
        rest, given = int(row - self.row_offsets[variable]), []
        for parent in reversed(self.parents[variable]):
            rest, state = divmod(rest, self.sizes[parent])
            given.append((self.schema.names[parent], self.schema.variables[parent].states[state]))
        return dict(reversed(given))

    def row_condition(self, row: int) -> str:
        given = ((self.schema[parent], state) for parent, state in self.row_given(row).items())
        return ", ".join(parent.setting(parent.index(state)) for parent, state in given)

    def row_name(self, row: int) -> str:
        return probability_name(self.schema.names[self.row_variables[row]], self.row_condition(row))


def probability_name(outcome: str, condition: str) -> str:
    return f"P({outcome} | {condition})" if condition else f"P({outcome})"


@dataclass(frozen=True, eq=False)
class Network:
    """A graph with one value for each parameter. `experience` is the cases behind each table row, if a file says."""

    layout: Layout
    values: Floats
    experience: Floats | None = None
    influence: Diagram | None = None

    @classmethod
    def from_tables(cls, schema: Schema, graph: Graph, tables: Mapping[str, ArrayLike]) -> "Network":
        """Each table is in the layout's order, in any shape. Rows are scaled to sum to 1."""
        layout = Layout(schema, graph)
        values = np.empty(layout.cells)
        for variable, name in enumerate(schema.names):
            values[layout.span(variable)] = np.ravel(tables[name])
        return cls(layout, layout.normalize(values))

    @property
    def schema(self) -> Schema:
        return self.layout.schema

    @property
    def graph(self) -> Graph:
        return self.layout.graph

    @cached_property
    def open_rows(self) -> Flags:
        """The table rows that leave something to chance."""
        return np.add.reduceat(self.values > 0, self.layout.row_starts, dtype=np.int64) > 1

    def table(self, variable: int) -> Floats:
        return self.layout.table(self.values, variable)

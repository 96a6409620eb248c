"""A table as state codes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from howsure.core.arrays import Codes, Floats, Ints
from howsure.core.schema import Schema

MISSING = -1


@dataclass(frozen=True)
class ColumnNote:
    """What was made of one column. `detail` is a short phrase for people, and quotes no single row.

    `missing` counts the table's blank cells as it was read: one a line, whatever its count, and none from updates.
    A cell that is known as a range is not blank.
    """

    column: str
    treatment: Literal["states", "binned", "weights", "cluster", "strata", "censoring", "time", "left out"]
    detail: str = ""
    missing: int = 0


@dataclass(frozen=True)
class Origin:
    """Where a table came from and how it was read, so that later rows are read alike and reports can say."""

    name: str = ""  # a file's name without its folder
    library: str = "polars"  # or "pandas" or "pyarrow": frames go back out in this library
    notes: tuple[ColumnNote, ...] = ()
    na_values: tuple[str, ...] | None = None
    weights: str | None = None
    header: bool = True
    missing_as_state: bool | tuple[str, ...] = False
    column_na_values: tuple[tuple[str, ...], ...] = ()  # a column's name, then its markers
    decimal: str | None = None  # the mark that was given, or that the table showed
    units: tuple[tuple[str, ...], ...] = ()  # a column's name, then the unit written with its numbers
    weight_kind: str | None = None  # "counts" or "survey"
    cluster: str | bool | None = None  # a column, or False where the user wants none looked for
    strata: str | None = None
    static: tuple[str, ...] = ()  # the columns that never change within a cluster
    # A time's name, its status's, then the statuses that censor it; or False where the user wants none looked for.
    censored: tuple[tuple[str, ...], ...] | bool | None = None
    events: tuple[tuple[str, ...], ...] = ()  # the name of a status that is no variable, then its values for an event


@dataclass(frozen=True, eq=False)
class Design:
    """How a table's lines were sampled: in whole clusters, within strata. Both are numbered from 0, without gaps."""

    clusters: Ints  # for each line
    strata: Ints  # for each cluster
    weight_total: float | None = None  # of survey weights, before they were scaled to a mean of 1

    @property
    def stratum_count(self) -> int:
        return int(self.strata.max()) + 1

    @property
    def freedom(self) -> int:
        return max(len(self.strata) - self.stratum_count, 1)


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A table that `read_data` has read. Its public parts are `variables`, `states`, `rows`, `missing` and `notes`."""

    schema: Schema
    codes: Codes  # (variables, lines), C order; MISSING for a blank, and for a cell that is only a range
    weights: Floats | None = None  # the cases that each line stands for
    origin: Origin = field(default_factory=Origin)
    # For variables with a grid, each line's own number: NaN where the cell is blank, a range, or only names a bin.
    numbers: Mapping[str, Floats] = field(default_factory=dict)
    design: Design | None = None  # None for independent cases
    # For variables with any cell that is only a range, (2, lines) such that bounds[0] < x <= bounds[1]. An open end is
    # infinite, and other lines have NaN.
    bounds: Mapping[str, Floats] = field(default_factory=dict)

    @property
    def variables(self) -> tuple[str, ...]:
        return self.schema.names

    @property
    def states(self) -> dict[str, tuple[str, ...]]:
        return self.schema.states

    @property
    def notes(self) -> tuple[ColumnNote, ...]:
        return self.origin.notes

    @cached_property
    def line_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    @cached_property
    def rows(self) -> float:
        """The number of cases, with weights counted."""
        return len(self) if self.weights is None else float(self.weights.sum())

    @cached_property
    def missing(self) -> float:
        """The number of cells that are blank or only a range, with weights counted."""
        if self.codes.size == 0 or self.codes.min() > MISSING:
            return 0
        return sum(float(self.line_weights[column == MISSING].sum()) for column in self.codes)

    @cached_property
    def fine(self) -> "Dataset":
        """With each number in its cell. A line that only names a bin takes that bin's middle cell."""
        if not self.schema.has_grids:
            return self
        codes = self.codes.copy()
        for variable, column in zip(self.schema, codes, strict=True):
            if variable.grid is not None:
                numbers = self.numbers_of(variable.name)
                named = np.append(variable.middle_cells, MISSING)[column]
                column[:] = np.where(np.isnan(numbers), named, np.searchsorted(variable.grid.edges, numbers))
        return Dataset(self.schema.fine, codes, self.weights, self.origin, design=self.design, bounds=self.bounds)

    def numbers_of(self, name: str) -> Floats:
        return self.numbers[name] if name in self.numbers else np.full(len(self), np.nan)

    def bounds_of(self, name: str) -> Floats:
        return self.bounds[name] if name in self.bounds else np.full((2, len(self)), np.nan)

    def in_bins(self, schema: Schema) -> "Dataset":
        """Lines of cells as the states of `schema`, whose cells they are."""
        if not schema.has_grids:
            return self
        codes = [np.append(own.cell_states, MISSING)[column] for own, column in zip(schema, self.codes, strict=True)]
        return replace(self, schema=schema.binned, codes=np.array(codes, np.int16))

    def select(self, names: Iterable[str]) -> "Dataset":
        positions = [self.schema.index(name) for name in names]
        if positions == list(range(len(self.schema))):
            return self
        schema = Schema(tuple(self.schema.variables[position] for position in positions))
        bounds = {name: own for name, own in self.bounds.items() if name in schema}
        return replace(self, schema=schema, codes=self.codes[positions], bounds=bounds)

    def take(self, lines: Ints) -> "Dataset":
        """These lines, in this order. Their design keeps its clusters, even those that are left without a line."""
        design = self.design and replace(self.design, clusters=self.design.clusters[lines])
        numbers = {name: own[lines] for name, own in self.numbers.items()}
        bounds = {name: own.take(lines, axis=1) for name, own in self.bounds.items()}
        return Dataset(
            self.schema, self.codes.take(lines, axis=1), self.line_weights[lines], self.origin, numbers, design, bounds
        )

    @property
    def line_cases(self) -> Floats:
        """The cases in each line, rounded up. A line with a survey weight is one."""
        return np.ones(len(self)) if self.design and self.design.weight_total else np.ceil(self.line_weights)

    def __len__(self) -> int:
        return int(self.codes.shape[1])

    def __repr__(self) -> str:
        return f"<Dataset: {self.rows:,.10g} rows, {len(self.schema)} variables, {self.missing:,.10g} missing cells>"

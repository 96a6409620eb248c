"""A user's rows, as each member of a fit needs them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from howsure.core.arrays import Codes, Flags, Floats, Ints
from howsure.core.conditional import Values
from howsure.core.dataset import MISSING, Dataset
from howsure.core.network import Layout
from howsure.core.ranges import Between
from howsure.core.schema import Schema
from howsure.inference.parts import distinct
from howsure.inference.worlds.cases import BLANK, KNOWN, WITHIN, Cases
from howsure.inference.worlds.findings import numbers_as_values, range_weights


class Lines(NamedTuple):
    """Each cell's state. Where the fit keeps numbers, `numbers` is (3, variables, lines): a cell's number, and the
    ends of its range if it is only that; NaN where there is none.
    """

    codes: Codes
    numbers: Floats | None

    @classmethod
    def of(cls, data: Dataset) -> "Lines":
        if not data.schema.has_grids:
            return cls(data.codes, None)
        numbers = np.where(data.codes == MISSING, np.nan, [data.numbers_of(name) for name in data.variables])
        return cls(
            data.codes, np.concatenate((numbers[None], np.stack(list(map(data.bounds_of, data.variables)), axis=1)))
        )

    @classmethod
    def joined(cls, parts: Sequence["Lines"]) -> "Lines":
        numbers = [part.numbers for part in parts if part.numbers is not None]
        return cls(np.hstack([part.codes for part in parts]), np.concatenate(numbers, axis=2) if numbers else None)

    @property
    def size(self) -> int:
        return int(self.codes.shape[1])

    def take(self, lines: Ints) -> "Lines":
        return Lines(self.codes.take(lines, axis=1), None if self.numbers is None else self.numbers.take(lines, axis=2))

    def distinct(self) -> tuple[Ints, Ints]:
        """The first line of each kind, and each line's kind."""
        if self.numbers is None:
            return distinct(self.codes)
        return distinct(np.vstack((self.codes, *np.nan_to_num(self.numbers, nan=np.finfo(float).tiny))))

    def without(self, variable: int) -> "Lines":
        return self.with_state(variable, MISSING)

    def with_state(self, variable: int, state: int) -> "Lines":
        codes, numbers = self.codes.copy(), None if self.numbers is None else self.numbers.copy()
        codes[variable] = state
        if numbers is not None:
            numbers[:, variable] = np.nan
        return Lines(codes, numbers)

    def is_range(self, variable: int) -> Flags:
        return np.zeros(self.size, bool) if self.numbers is None else ~np.isnan(self.numbers[1, variable])

    def is_blank(self, variable: int) -> Flags:
        return (self.codes[variable] == MISSING) & ~self.is_range(variable)

    def outside(self, schema: Schema) -> dict[int, int]:
        """By variable, how many numbers lie outside the range of the data."""
        return {
            position: int(((self.numbers[0, position] < grid.low) | (self.numbers[0, position] > grid.high)).sum())
            for position, variable in enumerate(schema)
            if (grid := variable.grid) is not None and self.numbers is not None
        }

    def codes_for(self, layout: Layout) -> Codes:
        """With a blank for each variable that a member has of its own."""
        inner = len(layout.sizes) - len(self.codes)
        return np.pad(self.codes, ((0, inner), (0, 0)), constant_values=MISSING) if inner else self.codes

    def cases(self, schema: Schema) -> Cases:
        """In the cells of a member with this schema. There are MOST_LINES at most."""
        roles, known, weights = np.full((len(schema), self.size), BLANK, np.int8), {}, {}
        roles[: len(self.codes)][self.codes != MISSING] = KNOWN
        for position, (variable, codes) in enumerate(zip(schema, self.codes, strict=False)):
            if variable.grid is None or self.numbers is None:
                known[position] = Values(np.maximum(codes, 0)[None])
                continue
            numbers, lows, highs = self.numbers[:, position]
            known[position], is_range = numbers_as_values(variable, numbers), ~np.isnan(lows)
            names_a_bin = np.isnan(numbers) & (codes != MISSING) & (codes <= len(variable.cuts or ()))
            if (within := names_a_bin | is_range).any():
                roles[position, within], weights[position] = WITHIN, (variable.cell_states[:, None] == codes) * 1.0
            ranges, kinds = np.unique(np.column_stack((lows, highs))[is_range], axis=0, return_inverse=True)
            if inside := [range_weights(variable.grid, Between(low, high, True), False) for low, high in ranges]:
                weights[position][:, is_range] = 0
                weights[position][: len(inside[0]), is_range] = np.array(inside)[kinds.ravel()].T
        return Cases(roles, known, weights)

"""A user's rows, as each member of a fit needs them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from howsure.core.arrays import Codes, Floats, Ints
from howsure.core.conditional import Values
from howsure.core.dataset import MISSING, Dataset
from howsure.core.network import Layout
from howsure.core.ranges import Between
from howsure.core.schema import Schema
from howsure.inference.parts import alike, distinct
from howsure.inference.worlds.findings import Findings, numbers_as_values, range_weights

_BLANK, _KNOWN, _WITHIN = range(3)
_MOST_LINES = 2**13  # in one Findings, whose codes must fit in 16 bits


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
        codes, numbers = self.codes.copy(), None if self.numbers is None else self.numbers.copy()
        codes[variable] = MISSING
        if numbers is not None:
            numbers[:, variable] = np.nan
        return Lines(codes, numbers)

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

    def findings(self, schema: Schema) -> Iterator[tuple[Ints, Findings]]:
        """Lines that know the same variables, in the cells of a member with this schema."""
        roles = np.where(self.codes == MISSING, _BLANK, _KNOWN).astype(np.int8)
        for position, variable in zip(range(len(roles)), schema, strict=False):
            if variable.grid is not None and self.numbers is not None:
                number, low, _ = self.numbers[:, position]
                names_a_bin = np.isnan(number) & np.isin(self.codes[position], range(len(variable.cuts or ()) + 1))
                roles[position, names_a_bin | ~np.isnan(low)] = _WITHIN
        for group in alike(roles):
            for lines in np.array_split(group, -(-len(group) // _MOST_LINES)):
                known = {
                    at: self._known(schema, at, lines) for at in np.flatnonzero(roles[:, lines[0]] == _KNOWN).tolist()
                }
                weights = {
                    at: self._within(schema, at, lines) for at in np.flatnonzero(roles[:, lines[0]] == _WITHIN).tolist()
                }
                yield lines, Findings(known, weights, lines=len(lines))

    def _known(self, schema: Schema, position: int, lines: Ints) -> Values:
        if schema.variables[position].grid is None or self.numbers is None:
            return Values(self.codes[position, lines][None])
        return numbers_as_values(schema.variables[position], self.numbers[0, position, lines])

    def _within(self, schema: Schema, position: int, lines: Ints) -> Floats:
        variable = schema.variables[position]
        assert self.numbers is not None and variable.grid is not None
        weights, bounds = (
            (variable.cell_states[:, None] == self.codes[position, lines]) * 1.0,
            self.numbers[1:, position, lines],
        )
        for place in np.flatnonzero(~np.isnan(bounds[0])):
            inside = range_weights(variable.grid, Between(*bounds[:, place], strict_low=True), in_place=False)
            weights[: len(inside), place] = inside
        return weights

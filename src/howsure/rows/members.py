"""What one member of a fit can say of many lines: by whole tables where it has them, and else world by world."""

from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

import numpy as np

from howsure.core.arrays import Codes, Flags, Floats, Ints
from howsure.core.conditional import Refit
from howsure.core.dataset import MISSING
from howsure.core.errors import warn
from howsure.core.fit import Member
from howsure.inference.plan import TooWideError
from howsure.inference.rows import RowProduct
from howsure.inference.target import IRRELEVANT, TargetRows
from howsure.inference.worlds.case_weighting import drawn_fillings
from howsure.inference.worlds.cases import MOST_LINES
from howsure.intervals.draws import Batch
from howsure.learning.local.settled import settled
from howsure.questions.case_by_case import solved_cases
from howsure.questions.in_refits import Effort
from howsure.questions.requests import spread_out
from howsure.rows.lines import Lines

Result = TypeVar("Result")
_FILLING_PARTICLES, _FILLED_AT_ONCE = 256, 512


def in_blocks(lines: Ints, most: int) -> list[Ints]:
    return np.array_split(lines, max(-(-len(lines) // most), 1))


class WorldRows:
    """Each line is solved as a query with its findings would be, or if that takes sampling, `roughly`."""

    def __init__(self, refit: Refit, effort: Effort, roughly: bool = False) -> None:
        self.refit, self._schema, self._effort, self._roughly = refit, refit.layout.schema, effort, roughly

    def _solved(self, lines: Lines, target: int | None) -> tuple[Floats, Floats]:
        blocks = (lines.take(block).cases(self._schema) for block in in_blocks(np.arange(lines.size), MOST_LINES))
        parts = [solved_cases(self.refit, cases, target, self._effort, self._roughly) for cases in blocks]
        shares, totals = (np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True))
        return shares, totals

    def in_each_world(self, lines: Lines, target: int) -> Floats:
        """(the target's cells in this member, lines, lanes), and NaN in a line that is impossible."""
        return self._solved(lines, target)[0].swapaxes(1, 2)

    def spread_out(self, cells: Floats, target: int, points: bool) -> Floats:
        return spread_out(self._schema.variables[target], cells, points)

    def shares(self, lines: Lines, target: int, points: bool = False) -> Floats:
        """(the target's states or points, lines)"""
        return self.spread_out(self.in_each_world(lines, target).mean(axis=2), target, points)

    def log_likelihoods(self, lines: Lines) -> Floats:
        """That of a number is its bin's, times how much likelier the model makes it than is usual within that bin."""
        totals = self._solved(lines, None)[1]
        logs = np.logaddexp.reduce(totals, axis=0) - np.log(len(totals))
        for position, variable in enumerate(self._schema):
            if variable.grid is not None and lines.numbers is not None:
                overall = np.log(
                    np.bincount(variable.cell_states, np.resize([*variable.grid.shares, 1], len(variable.cell_states)))
                )
                logs += np.where(np.isnan(lines.numbers[0, position]), 0, overall[lines.codes[position]])
        return logs

    def drawn(self, lines: Lines, lane: int, random: np.random.Generator) -> Codes:
        """With each blank drawn in one world, a number as one of its points."""
        refit, points = self.refit.take(slice(lane, lane + 1)), lines.codes.copy()
        for block in in_blocks(np.flatnonzero((lines.codes == MISSING).any(axis=0)), _FILLED_AT_ONCE):
            if len(block):
                filled = drawn_fillings(refit, lines.take(block).cases(self._schema), _FILLING_PARTICLES, random)
                points[:, block] = filled[: len(points)]
        return points


class TableRows:
    def __init__(self, member: Member, effort: Effort) -> None:
        self.member, self._layout, self._effort = member, member.layout, effort
        self._is_narrow, self._planned = True, lru_cache(4)(self._plan)

    def _plan(self, target: int, observed: tuple[int, ...], lines: int) -> TargetRows:
        return TargetRows(self._layout, target, observed, lines)

    def _target_rows(self, lines: Lines, target: int) -> TargetRows:
        observed = np.flatnonzero(lines.codes.max(axis=1) > MISSING).tolist()
        return self._planned(target, tuple(observed), min(lines.size, len(self._layout.sizes)))

    def _either(
        self, exactly: Callable[[], Result], sampled: Callable[[WorldRows], Result], batch: Batch | None = None
    ) -> Result:
        if self._is_narrow:
            try:
                return exactly()
            except TooWideError as error:
                self._is_narrow = False
                warn(
                    f"{error.shortfall}. Some rows' blanks are summed over by sampling instead, with Monte Carlo error."
                )
        return sampled(WorldRows(settled(self.member) if batch is None else batch.settled(), self._effort))

    def _product(self, lines: Lines) -> RowProduct:
        return RowProduct(self._layout, lines.codes_for(self._layout))

    def log_likelihoods(self, lines: Lines) -> Floats:
        return self._either(
            lambda: self._product(lines).log_likelihoods(self.member.network.values),
            lambda rows: rows.log_likelihoods(lines),
        )

    def shares(self, lines: Lines, target: int, points: bool = False) -> Floats:
        """(the target's states, lines), and NaN in a line that is impossible."""
        return self._either(
            lambda: self._target_rows(lines, target).shares(lines.codes_for(self._layout), self.member.network.values),
            lambda rows: rows.shares(lines, target),
        )

    def relevant(self, lines: Lines, target: int) -> Flags:
        """The cells that each line's answer depends on."""
        return (
            self._target_rows(lines, target).relevant(lines.codes_for(self._layout))[: len(lines.codes)] != IRRELEVANT
        )

    def in_lanes(self, lines: Lines, target: int) -> Callable[[Batch], Floats]:
        """A function from a batch of this member's to (the target's states, lines, lanes)."""
        rows = self._target_rows(lines, target)
        run = rows.in_lanes(lines.codes_for(self._layout))
        return lambda batch: self._either(
            lambda: run(batch.values(rows.tables)), lambda worlds: worlds.in_each_world(lines, target), batch
        )

    def most_probable(self, lines: Lines) -> Codes:
        """The lines with their jointly most probable states, or as they are where that is out of reach."""
        found = self._either(
            lambda: self._product(lines).complete(self.member.network.values).codes, lambda _: lines.codes
        )
        return found[: len(lines.codes)]

    def drawn(self, lines: Lines, batch: Batch | None, lane: int, random: np.random.Generator) -> Codes:
        """The lines with their blanks drawn under one lane of a batch, or under the estimate."""

        def exactly() -> Codes:
            values = (
                self.member.network.values
                if batch is None
                else batch.values(range(len(self._layout.sizes)))[:, lane].copy()
            )
            return self._product(lines).complete(values, random).codes[: len(lines.codes)]

        return self._either(exactly, lambda rows: rows.drawn(lines, lane, random), batch)

"""A target's probabilities and their intervals in each of many lines, as a query on each line would give them."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np

from howsure.core.arrays import Floats, Ints
from howsure.core.conditional import Refit
from howsure.core.dataset import MISSING
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit, Member
from howsure.core.parallel import on_threads
from howsure.core.progress import track
from howsure.inference import exact
from howsure.intervals.measures import Measure
from howsure.intervals.methods import batches, spread, worlds_for
from howsure.intervals.settings import IntervalSettings
from howsure.intervals.spread import require_room, summarize
from howsure.questions.in_refits import Effort
from howsure.rows.lines import Lines
from howsure.rows.members import TableRows, WorldRows

_BLOCK_CELLS = 2**22


class Predictor:
    """All that a fit believes, put to lines. In those given to `values` and `ends`, the target is blank.

    With a `measure`, its results take the place of the target's states.
    """

    def __init__(self, fit: Fit, fixed_graph: bool = False, seed: int | None = None) -> None:
        self.fit, self._fixed_graph, self.members = fit, fixed_graph, fit.believed(fixed_graph)
        self._seed, self._rows = fit.seed if seed is None else seed, dict[Member | Refit, Any]()
        self._are_worlds = isinstance(self.members[0], Refit) and self.members[0].lanes > 1
        for number, member in enumerate(self.members):
            self.rows(member, number)

    def rows(self, member: Member | Refit, number: int = 0) -> Any:
        if member not in self._rows:
            if isinstance(member, Refit):
                self._rows[member] = WorldRows(member, Effort.of(self.fit.rows, self._seed, number * member.lanes))
            else:
                self._rows[member] = TableRows(member, Effort.of(0, self._seed))
        return self._rows[member]

    def _joint_logs(self, lines: Lines, points: bool = False) -> Floats:
        """(members, lines). One that only describes states has no say on numbers."""
        numeric = points | (np.False_ if lines.numbers is None else ~np.isnan(lines.numbers).all(axis=(0, 1)))
        weights = np.array(
            [member.weight * ~(numeric & (not getattr(member, "causal", True))) for member in self.members]
        )
        with np.errstate(divide="ignore"):
            logs = np.log(weights / weights.sum(axis=0)).reshape(len(weights), -1) + np.zeros(lines.size)

        def add(place: int) -> None:
            if len(asked := np.flatnonzero(logs[place] > -np.inf)):
                logs[place, asked] += self.rows(self.members[place]).log_likelihoods(lines.take(asked))

        for _ in track(on_threads(add, range(len(logs))), "Weighing each graph", len(logs)):
            pass
        return logs

    def log_likelihoods(self, lines: Lines) -> Floats:
        return np.logaddexp.reduce(self._joint_logs(lines), axis=0)

    def weights(self, lines: Lines, points: bool = False) -> Floats:
        """(members, lines): how far each member counts, once a line's cells are known. NaN if none allows them."""
        if len(self.members) == 1 or self._are_worlds:
            return np.full((len(self.members), lines.size), 1 / len(self.members))
        logs = self._joint_logs(lines, points)
        with np.errstate(invalid="ignore"):
            return np.exp(logs - np.logaddexp.reduce(logs, axis=0))

    def values(self, lines: Lines, target: int, measure: Measure | None = None) -> Floats:
        """(the target's states, lines), and NaN in a line that is impossible."""
        if self._are_worlds:  # each distinct line is dear
            firsts, kinds = lines.distinct()
            blocks = self._blocks(firsts, self.fit.schema.fine.sizes[target], len(self.members))
            return np.hstack([self._values(lines.take(block), target, measure) for block in blocks])[:, kinds]
        return self._values(lines, target, measure)

    def _values(self, lines: Lines, target: int, measure: Measure | None) -> Floats:
        points = measure is not None
        weights = self.weights(lines, points)
        values = (
            np.zeros(((self.fit.schema.fine if points else self.fit.schema).sizes[target], lines.size)) + 0 * weights[0]
        )

        def part(place: int) -> tuple[Ints, Floats | float]:
            if not len(asked := np.flatnonzero(weights[place] > 0)):
                return asked, 0.0
            return asked, weights[place, asked] * self.rows(self.members[place]).shares(
                lines.take(asked), target, points
            )

        for asked, found in track(on_threads(part, range(len(weights))), "Asking each graph", len(weights)):
            values[:, asked if len(asked) < lines.size else slice(None)] += found
        return np.minimum(values, 1) if measure is None else measure.of(values)

    def ends(
        self, lines: Lines, target: int, values: Floats, settings: IntervalSettings, measure: Measure | None = None
    ) -> Floats:
        """The lows and the highs around `values`, as (2, states, lines); NaN where there is no value or no count."""
        ends = np.full((2, *values.shape), np.nan)
        self.by_kind(lines, target, values, settings, partial(self._ends, target, settings, measure), ends)
        return np.array([np.minimum(ends[0], values), np.maximum(ends[1], values)])

    def by_kind(
        self, lines: Lines, target: int, values: Floats, settings: IntervalSettings,
        work: Callable[[Lines, Floats], Floats], results: Floats,
    ) -> Floats:  # fmt: skip
        """Fill the last axis of `results` by `work` on blocks of lines, once for each kind of line that has draws."""
        if self.fit.is_uncertain and len(chosen := np.flatnonzero(~np.isnan(values[0]))):
            firsts, kinds = self._alike(lines.take(chosen), target)
            blocks = list(self._blocks(chosen[firsts], len(values), settings.draws))
            found = [
                work(lines.take(block), values[:, block]) for block in track(blocks, "Finding intervals", len(blocks))
            ]
            results[..., chosen] = np.concatenate(found, axis=-1)[..., kinds]
        return results

    @staticmethod
    def _blocks(lines: Ints, results: int, draws: int) -> Iterator[Ints]:
        """As many lines at a time as bounded memory can hold the draws of."""
        require_room(results, draws)
        step = max(1, _BLOCK_CELLS // (max(results, 16) * draws))
        return (lines[start : start + step] for start in range(0, max(len(lines), 1), step))

    def _alike(self, lines: Lines, target: int) -> tuple[Ints, Ints]:
        """Lines are alike if they differ only in cells that bear on no answer."""
        if self.members != (self.fit.main,) or self.fit.refits(self._fixed_graph):
            return lines.distinct()
        return Lines(np.where(self.rows(self.fit.main).relevant(lines, target), lines.codes, MISSING), None).distinct()

    def draws(
        self, lines: Lines, target: int, settings: IntervalSettings, measure: Measure | None = None
    ) -> list[Floats]:
        """For each prior, (the target's states, lines, draws)."""

        def in_worlds(task: tuple[int, Refit]) -> Floats:
            rows = self.rows(task[1], task[0])
            found = rows.spread_out(rows.in_each_world(lines, target), target, measure is not None)
            return found if measure is None else measure.of(found)

        if worlds := worlds_for(self.fit, settings):
            return [np.concatenate(list(on_threads(in_worlds, list(enumerate(worlds)))), axis=2)]
        runner = cache(lambda member: self.rows(member).in_lanes(lines, target))
        parts: dict[int, list[Floats]] = {}
        for batch in batches(self.fit, settings):
            parts.setdefault(batch.group, []).append(runner(batch.member)(batch))
        groups = [np.concatenate(group, axis=2) for group in parts.values()]
        return groups if measure is None else list(map(measure.of, groups))

    def _ends(
        self, target: int, settings: IntervalSettings, measure: Measure | None, lines: Lines, values: Floats
    ) -> Floats:
        ends, bounds = np.full((2, *values.shape), np.nan), (0, 1) if measure is None else measure.bounds
        groups = self.draws(lines, target, settings, measure)
        if groups and (whole := ~np.any([np.isnan(group[0]).any(axis=1) for group in groups], axis=0)).any():
            kept = groups if whole.all() else [group[:, whole] for group in groups]
            found = summarize((group.reshape(-1, group.shape[2]) for group in kept), settings, bounds)
            ends[..., whole] = np.reshape([found.lows.min(axis=0), found.highs.max(axis=0)], (2, len(values), -1))
        # One at a time: for the methods without draws, and for lines that some draws rule out.
        for line in np.flatnonzero(np.isnan(ends[0, 0])) if measure is None else ():
            evidence = Evidence(tuple(pair for pair in enumerate(lines.codes[:, line].tolist()) if pair[1] != MISSING))
            ask = partial(exact.Joint, targets=(target,), evidence=evidence)
            if alone := spread(self.fit, values[:, line], [group[:, line] for group in groups], ask, settings):
                ends[..., line] = alone.lows.min(axis=0), alone.highs.max(axis=0)
        return ends

"""A target's probabilities and their intervals in each of many lines, as a query on each line would give them."""

import math
from collections.abc import Callable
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
from howsure.questions.requests import within_cells
from howsure.rows.lines import Lines
from howsure.rows.members import TableRows, WorldRows, in_blocks

_BLOCK_CELLS = 2**22
_FEW_ROWS = 30  # of more, those that take sampling get fewer particles than a query does


class Predictor:
    """All that a fit believes, put to lines, of which a table has so many `rows`. The target is blank in them."""

    def __init__(self, fit: Fit, fixed_graph: bool = False, seed: int | None = None, rows: float = math.inf) -> None:
        self.fit, self._fixed_graph, self.members = fit, fixed_graph, fit.believed(fixed_graph)
        self._seed, self._rows = fit.seed if seed is None else seed, dict[Member | Refit, Any]()
        self.are_worlds = isinstance(self.members[0], Refit) and self.members[0].lanes > 1
        self._roughly = rows > _FEW_ROWS
        for member in self.members:
            self.rows(member)

    def rows(self, member: Member | Refit) -> Any:
        """Members are numbered as they come, which is as a query numbers them."""
        if member not in self._rows:
            if isinstance(member, Refit):
                rows = self.fit.rows if member.lanes > 1 else math.inf
                effort = Effort.of(rows, self._seed, len(self._rows) * member.lanes)
                self._rows[member] = WorldRows(member, effort, self._roughly)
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
        if len(self.members) == 1 or self.are_worlds:
            return np.full((len(self.members), lines.size), 1 / len(self.members))
        logs = self._joint_logs(lines, points)
        with np.errstate(invalid="ignore"):
            return np.exp(logs - np.logaddexp.reduce(logs, axis=0))

    def values(self, lines: Lines, target: int, measure: Measure | None = None) -> Floats:
        """(the target's states or the measure's results, lines), and NaN in a line that is impossible."""
        return self.each(lines, target, lambda answers: answers.values(measure))

    def each(self, lines: Lines, target: int, read: Callable[["Answers"], Floats], draws: int = 0) -> Floats:
        """(anything, lines): what is `read` off the answers, once for each kind of line, a block at a time."""
        if not (draws or self.are_worlds):
            return read(Answers(self, lines, target))
        (firsts, kinds), worlds = self._alike(lines, target), sum(refit.lanes for refit in self.fit.worlds)
        cells = max(own.layout.schema.fine.sizes[target] for own in (*self.members, *self.fit.worlds))
        require_room(cells, draws := draws or worlds)
        blocks = in_blocks(firsts, max(1, _BLOCK_CELLS // (max(cells, 16) * draws)))
        found = [read(Answers(self, lines.take(block), target)) for block in track(blocks, "Predicting", len(blocks))]
        return np.hstack(found)[:, kinds]

    def _alike(self, lines: Lines, target: int) -> tuple[Ints, Ints]:
        """Lines are alike if they differ only in cells that bear on no answer."""
        if self.members != (self.fit.main,) or self.fit.refits(self._fixed_graph) or self.fit.main.has_zeros:
            return lines.distinct()
        return Lines(np.where(self.rows(self.fit.main).relevant(lines, target), lines.codes, MISSING), None).distinct()


class Answers:
    """The target in some lines. Each group of worlds is asked once, whatever is read off its answer.

    With a `measure`, its results take the place of the target's states.
    """

    def __init__(self, predictor: Predictor, lines: Lines, target: int) -> None:
        self.predictor, self.lines, self.target = predictor, lines, target
        self.in_each_world = cache(self._in_each_world)

    def _in_each_world(self, refit: Refit) -> Floats:
        return self.predictor.rows(refit).in_each_world(self.lines, self.target)

    def values(self, measure: Measure | None = None) -> Floats:
        """(the target's states, lines), and NaN in a line that is impossible."""
        predictor, lines, points = self.predictor, self.lines, measure is not None
        weights, schema = predictor.weights(lines, points), predictor.fit.schema
        values = np.zeros(((schema.fine if points else schema).sizes[self.target], lines.size)) + 0 * weights[0]

        def part(place: int) -> tuple[Ints, Floats | float]:
            rows, asked = predictor.rows(member := predictor.members[place]), np.flatnonzero(weights[place] > 0)
            if isinstance(member, Refit) and len(asked) == lines.size:
                shares = rows.spread_out(self.in_each_world(member).mean(axis=2), self.target, points)
            else:
                shares = rows.shares(lines.take(asked), self.target, points) if len(asked) else 0
            return asked, weights[place, asked] * shares if len(asked) else 0.0

        for asked, found in track(on_threads(part, range(len(weights))), "Asking each graph", len(weights)):
            values[:, asked if len(asked) < lines.size else slice(None)] += found
        return np.minimum(values, 1) if measure is None else measure.of(values)

    def draws(self, settings: IntervalSettings, measure: Measure | None = None) -> list[Floats]:
        """For each prior, (the target's states, lines, draws)."""
        predictor = self.predictor

        def in_worlds(task: tuple[Refit, WorldRows]) -> Floats:
            found = task[1].spread_out(self.in_each_world(task[0]), self.target, measure is not None)
            if measure is not None and measure.splits_cells:
                variable = task[0].layout.schema.variables[self.target]
                found = found * within_cells(predictor.fit, variable, found.shape[2])[:, None]
            return found if measure is None else measure.of(found)

        if worlds := [(refit, predictor.rows(refit)) for refit in worlds_for(predictor.fit, settings)]:
            return [np.concatenate(list(on_threads(in_worlds, worlds)), axis=2)]
        runner = cache(lambda member: predictor.rows(member).in_lanes(self.lines, self.target))
        parts: dict[int, list[Floats]] = {}
        for batch in batches(predictor.fit, settings):
            parts.setdefault(batch.group, []).append(runner(batch.member)(batch))
        groups = [np.concatenate(group, axis=2) for group in parts.values()]
        return groups if measure is None else list(map(measure.of, groups))

    def ends(self, values: Floats, groups: list[Floats], settings: IntervalSettings, measure: Measure | None) -> Floats:
        """The lows and the highs around `values`, as (2, states, lines); NaN where there is no value or no count."""
        ends, bounds = np.full((2, *values.shape), np.nan), (0, 1) if measure is None else measure.bounds
        if groups and (whole := ~np.any([np.isnan(group[0]).any(axis=1) for group in groups], axis=0)).any():
            kept = groups if whole.all() else [group[:, whole] for group in groups]
            found = summarize((group.reshape(-1, group.shape[2]) for group in kept), settings, bounds)
            ends[..., whole] = np.reshape([found.lows.min(axis=0), found.highs.max(axis=0)], (2, len(values), -1))
        # One at a time: for the methods without draws, and for lines that some draws rule out.
        fit, left = self.predictor.fit, np.isnan(ends[0, 0]) & ~np.isnan(values[0])
        for line in np.flatnonzero(left) if measure is None and fit.is_uncertain else ():
            codes = self.lines.codes[:, line].tolist()
            evidence = Evidence(tuple(pair for pair in enumerate(codes) if pair[1] != MISSING))
            ask = partial(exact.Joint, targets=(self.target,), evidence=evidence)
            if alone := spread(fit, values[:, line], [group[:, line] for group in groups], ask, settings):
                ends[..., line] = alone.lows.min(axis=0), alone.highs.max(axis=0)
        return np.array([np.minimum(ends[0], values), np.maximum(ends[1], values)])


class AnswersWith(Answers):
    """The chance of each of the target's cells together with one `state` of another variable, in worlds."""

    def __init__(self, answers: Answers, other: Answers, state: int) -> None:
        super().__init__(answers.predictor, answers.lines.with_state(other.target, state), answers.target)
        self._other, self._state = other, state

    def _in_each_world(self, refit: Refit) -> Floats:
        return super()._in_each_world(refit) * self._other.in_each_world(refit)[self._state]

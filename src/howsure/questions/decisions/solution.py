"""A decision problem in every plausible world, solved: the best plan, how sure each step is, and what it pays."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from howsure.core.arrays import Floats, Ints
from howsure.inference.induction import Induction, best_action, times_best
from howsure.questions.decisions.blending import shares_of_blends

_CHUNK_CELLS = 2**22
# How far towards each world the plan is chosen again, to see how it leans on chance. The whole way, as in Efron's
# bootstrap, finds 71% of the optimism where actions are really level; half finds 89%; less makes the estimate noisy.
_STEP = 0.5


@dataclass(frozen=True, eq=False)
class Problem:
    """The induction's values in the estimate, as one lane, and in the worlds, in runs that bound memory.

    Where the worlds are too few to count among, their `blends` stand in for them.
    """

    induction: Induction
    estimate: Floats
    worlds: Callable[[], Iterable[Floats]]
    blends: Callable[[], Iterable[Floats]] | None = None

    def plausible(self) -> Iterable[Floats]:
        return (self.blends or self.worlds)()


def in_runs(induction: Induction, first: int, last: int, cells: int = 0) -> Iterator[slice]:
    step = max(1, _CHUNK_CELLS // max(induction.layout.cells, cells))
    return (slice(start, min(start + step, last)) for start in range(first, last, step))


class Solution:
    """The plan that is best in the estimate. A world that rules the evidence out holds NaN, and has no say."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.induction, self.plan = problem, problem.induction, problem.estimate.copy()
        self.worths = self.induction.solve(self.plan)

    @cached_property
    def actions(self) -> list[Ints]:
        """For each stage, the action in each situation."""
        return [best_action(worths.amounts[..., 0], self.induction.tie) for worths in self.worths]

    @cached_property
    def chances_best(self) -> list[Floats]:
        """For each stage, (actions, situations): the share of worlds in which a plan for that world takes each."""
        times = [np.zeros(worths.amounts.shape[:2]) for worths in self.worths]
        for values in self._possible(self.problem.plausible()):
            for counted, worths in zip(times, self.induction.solve(values.copy()), strict=True):
                counted += times_best(np.where(worths.possible, worths.amounts, np.nan), self.induction.tie)
        if self.problem.blends is not None:
            return list(map(shares_of_blends, times))
        return [counted / np.maximum(counted.sum(axis=0), 1) for counted in times]

    @cached_property
    def payoffs(self) -> Floats:
        """Of this one plan: in the estimate, and then in each world."""
        found = [self.induction.following(self.plan, self.plan)]
        for values in self.problem.worlds():
            payoffs = self.induction.following(self.plan, np.nan_to_num(values))
            found.append(np.where(np.isnan(values).any(axis=0), np.nan, payoffs))
        return np.concatenate(found)

    @cached_property
    def optimism(self) -> float:
        """How much better the plan looks than it is, for having been chosen by the estimate that also values it.

        The worlds err from the estimate as that does from the truth. So this is how much more a plan which leans
        towards a world gains in that world than in the estimate: a covariance penalty, by finite differences.
        """
        following, leanings = self.induction.following, []
        for values in self._possible(self.problem.plausible()):
            self.induction.solve(rival := self.towards(values, _STEP))
            there = following(rival, values) - following(self.plan, values)
            leanings.append((there - following(rival, self.plan) + self.payoffs[0]) / _STEP)
        return self._mean(leanings)

    def towards(self, values: Floats, share: float) -> Floats:
        return self.plan + share * (values - self.plan)

    def regret(self, beliefs: Iterable[Floats]) -> float:
        """How much better it is, on average, to plan anew in each lane than to keep this plan."""
        gains = []
        for values in self._possible(beliefs):
            self.induction.solve(best := values.copy())
            gains.append(self.induction.following(best, values) - self.induction.following(self.plan, values))
        return self._mean(gains)

    def _mean(self, gains: list[Floats]) -> float:
        mean = float(np.nanmean(np.concatenate(gains))) if gains else 0.0
        return mean if mean > self.induction.tie else 0.0

    @staticmethod
    def _possible(runs: Iterable[Floats]) -> Iterator[Floats]:
        for values in runs:
            if (possible := ~np.isnan(values).any(axis=0)).any():
                yield values if possible.all() else values[:, possible]

"""How many cases an additive fit is worth in each row of a table: few where the counts stray from it, and else many.

A row is a Dirichlet around the fit. The table has one usual strength, and any row may have less, so that a single real
exception is believed without loosening all the rest. The marginal likelihood weighs every choice.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from howsure.core.arrays import Floats, Ints
from howsure.core.jit import inner, keep_small, kernel
from howsure.learning.local.dirichlet import shares

STRENGTHS = 4.0 ** np.arange(-1, 10)
_STEPS_DOWN = np.array([0.6, 0.25, 0.1, 0.05])  # the chance that a row is so many steps weaker than is usual
_QUANTILES = 64
_LEAST_SHARE = 1e-9


def _row_chances() -> Floats:
    """(usual strength, a row's strength)"""
    chances = np.zeros((len(STRENGTHS), len(STRENGTHS)))
    for usual in range(len(STRENGTHS)):
        np.add.at(chances[usual], np.maximum(usual - np.arange(len(_STEPS_DOWN)), 0), _STEPS_DOWN)
    return chances


_ROW_CHANCES = _row_chances()


@inner
def log_rising(start: float, steps: float) -> float:
    """log Γ(start + steps) - log Γ(start). Most cells hold one case or two."""
    if steps == 1 or steps == 2:
        return math.log(start * (1 + (steps - 1) * start))
    return math.lgamma(start + steps) - math.lgamma(start)


@kernel
def _weigh(counts: Floats, centres: Floats, freedom: float, chances: Floats, by_usual: Floats, usual: Floats) -> None:
    """Fill `chances`, up to a factor for each row, from the rows that have cases. All three start as zeros."""
    keep_small()
    rows, options = len(counts), len(STRENGTHS)
    for row in range(rows):
        cases, largest, likelihoods = 0.0, -np.inf, chances[row]
        for state in range(counts.shape[1]):
            cases += counts[row, state]
            for option in range(options * (counts[row, state] > 0)):
                alpha = max(centres[row, state], _LEAST_SHARE) * STRENGTHS[option]
                likelihoods[option] += log_rising(alpha, counts[row, state])
        for option in range(options):
            likelihoods[option] -= log_rising(STRENGTHS[option], cases)
            largest = max(largest, likelihoods[option])
        for option in range(options):
            likelihoods[option] = math.exp(likelihoods[option] - largest) + 1e-300
            # The looser the rows, the less of the fit's closeness to them is its own doing.
            worth = math.log((STRENGTHS[option] + 1) / (STRENGTHS[option] + max(cases, 1.0)))
            for common in range(options):
                by_usual[row, common] += likelihoods[option] * _ROW_CHANCES[common, option]
                usual[common] -= freedom / 2 * worth / rows * _ROW_CHANCES[common, option]
        for common in range(options):
            usual[common] += math.log(by_usual[row, common])
    largest = -np.inf
    for common in range(options):
        largest = max(largest, usual[common])
    for common in range(options):
        usual[common] = math.exp(usual[common] - largest)
        by_usual[rows, common] = chances[rows, common] = 1.0  # a row without cases is as likely under any
    for row in range(rows + 1):
        for option in range(options):
            weight = 0.0
            for common in range(options):
                weight += usual[common] / by_usual[row, common] * _ROW_CHANCES[common, option]
            chances[row, option] *= weight


@dataclass(frozen=True, eq=False)
class Strengths:
    """The chance of each of STRENGTHS: in each row that has cases, and last in any row without."""

    chances: Floats
    kinds: Ints  # for each table row, its place in `chances`
    support: Floats

    @classmethod
    def of(cls, counts: Floats, centres: Floats, freedom: float) -> "Strengths":
        """Both are (rows, states). The fit has spent `freedom` on following these very counts."""
        support = counts.sum(axis=1)
        used = np.flatnonzero(support > 0)
        chances, by_usual = np.zeros((2, len(used) + 1, len(STRENGTHS)))
        _weigh(counts[used], centres[used], float(freedom), chances, by_usual, np.zeros(len(STRENGTHS)))
        kinds = np.full(len(counts), len(used))
        kinds[used] = np.arange(len(used))
        return cls(shares(chances), kinds, support)

    @cached_property
    def typical(self) -> Floats:
        """For each row, the one strength that pulls it as far as all do on average."""
        cases = np.maximum(self.support, 1)
        own = (self.chances[self.kinds] * (cases[:, None] / (cases[:, None] + STRENGTHS))).sum(axis=1)
        return cases / own - cases

    @cached_property
    def case_worth(self) -> Floats:
        """What a case in each row tells of the additive fit: less than 1, as a row's cases all stray together."""
        cases = np.maximum(self.support, 1)[:, None]
        return (self.chances[self.kinds] * ((STRENGTHS + 1) / (STRENGTHS + cases))).sum(axis=1)

    @cached_property
    def _quantiles(self) -> Floats:
        levels = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
        return STRENGTHS[(np.cumsum(self.chances, axis=1)[:, :-1, None] < levels).sum(axis=1)]

    def drawn(self, lanes: int, random: np.random.Generator) -> Floats:
        """(rows, 1, lanes)"""
        return self._quantiles[self.kinds[:, None], random.integers(_QUANTILES, size=(len(self.kinds), lanes))][:, None]

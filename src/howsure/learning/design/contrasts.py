"""Contrasts of cluster totals within strata. The sum of their squares is the variance of Taylor linearisation."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from howsure.core.arrays import Floats, Ints
from howsure.core.dataset import Dataset, Design

_MOST_UNITS = 4096  # past this, pairs of clusters are added together at random, which moves an error by 1%


@dataclass(frozen=True, eq=False)
class Totals:
    """Adds lines up by cluster. The products of two `centred` totals add up to their covariance."""

    units: Ints  # for each line
    factors: Floats  # for each line
    strata: Ints | None  # for each unit; None where the units are differences within strata already
    count: int

    @classmethod
    def of(cls, design: Design, random: np.random.Generator) -> "Totals":
        strata, sizes = design.strata, np.bincount(design.strata)
        if len(strata) <= _MOST_UNITS:
            factors = np.sqrt(sizes / np.maximum(sizes - 1, 1))[strata]
            return cls(design.clusters, factors[design.clusters], strata, len(strata))
        order, places = np.lexsort((random.random(len(strata)), strata)), np.empty(len(strata), np.int64)
        places[order] = np.arange(len(strata)) - (np.cumsum(sizes) - sizes)[strata[order]]
        pairs = sizes // 2
        factors = (1 - 2 * (places % 2)) * (places < 2 * pairs[strata]) * np.sqrt(sizes / 2 / pairs.clip(1))[strata]
        count = min(int(pairs.sum()), _MOST_UNITS)
        units = ((np.cumsum(pairs) - pairs)[strata] + places // 2) % count
        return cls(units[design.clusters], factors[design.clusters], None, count)

    @property
    def freedom(self) -> int:
        return self.count if self.strata is None else self.count - int(self.strata.max()) - 1

    def centred(self, totals: Floats) -> Floats:
        """Of (units, anything)."""
        if self.strata is None:
            return totals
        sums = np.column_stack([np.bincount(self.strata, column) for column in totals.T])
        return totals - (sums / np.bincount(self.strata)[:, None])[self.strata]


def student_ratio(freedom: Floats | float) -> Any:
    """How much wider Student's 95% interval is than the normal one."""
    from scipy.special import ndtri, stdtrit

    return stdtrit(freedom, 0.975) / ndtri(0.975)


def freedom_of(data: Dataset) -> float:
    """Of Student's t. Clusters of unequal weight count as fewer, by Kish's formula."""
    design = data.design
    assert design is not None
    totals = np.bincount(design.clusters, data.line_weights, len(design.strata))
    return max(design.freedom * float(totals.sum() ** 2 / (totals @ totals)) / len(totals), min(design.freedom, 3))

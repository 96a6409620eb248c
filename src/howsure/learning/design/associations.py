"""How a design inflates the association of each pair of variables, by Rao and Scott's (1981) first-order correction.

Scores take the cases as fewer by the usual design effect. A pair that only looks related because its own effect is
larger, as two traits of whole clusters do, is kept apart.
"""

import math
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from howsure.core.arrays import Floats, Ints
from howsure.core.dataset import Dataset
from howsure.core.parallel import generator
from howsure.core.progress import track
from howsure.core.streams import Stream
from howsure.graphs.knowledge import Arcs
from howsure.learning.design.contrasts import Totals

_MOST_STATES = 12  # the rarer ones count as one
_FAR_LARGER = 2.0  # a pair with so many times the usual effect may pass by chance beside other parents too
_DOUBT = 4.0  # the most by which a p-value is raised, as the correction is rough where the effect is large


@dataclass(frozen=True, eq=False)
class Associations:
    effects: Floats | None = None  # (variables, variables); None without a design
    usual: float = 1.0
    freedom: int = 1

    @classmethod
    def of(cls, data: Dataset) -> "Associations":
        """Each pair is judged on the lines that hold both."""
        if data.design is None:
            return cls()
        totals, weights = Totals.of(data.design, generator(0, Stream.DESIGN)), data.line_weights
        kish = float(weights @ weights / weights.sum()) if data.design.weight_total else 1.0
        count, columns = len(data.schema), [_commonest(column, weights) for column in data.codes]
        effects, pairs = np.full((count, count), kish), list(combinations(range(count), 2))
        for pair in track(pairs, "Measuring the design", len(pairs)):
            own = _effect(totals, columns[pair[0]], columns[pair[1]], weights)
            effects[pair] = effects[pair[::-1]] = max(own, kish)
        usual = np.quantile([effects[pair] for pair in pairs] or [kish], 0.5, method="lower")
        return cls(effects, float(usual), max(totals.freedom, 1))

    def scaled(self, data: Dataset) -> Dataset:
        """As independent cases that are worth as much."""
        return data if self.effects is None else replace(data, weights=data.line_weights / self.usual, design=None)

    def spurious_arcs(self, data: Dataset, score: str, required: Arcs) -> Arcs:
        """Both ways, each pair that is less significant under its own effect than an arc must be without a design."""
        if self.effects is None or score == "loglik":
            return ()
        from scipy.special import chdtrc, fdtrc

        names, joined, apart = data.variables, {frozenset(arc) for arc in required}, []
        price, scaled_price = (
            2.0 if score == "aic" else math.log(max(rows, 1)) for rows in (data.rows, data.rows / self.usual)
        )
        for first, second in combinations(range(len(names)), 2):
            deviance, free = _deviance(data, first, second)
            effect, pair = self.effects[first, second], (names[first], names[second])
            tempting = deviance / self.usual > free * scaled_price or effect > _FAR_LARGER * self.usual
            if free and tempting and frozenset(pair) not in joined:
                p_value = fdtrc(free, free * self.freedom, deviance / effect / free) * np.clip(effect**2, 1, _DOUBT)
                apart += [pair, pair[::-1]] * bool(p_value > chdtrc(free, free * price))
        return tuple(apart)


def _commonest(column: Ints, weights: Floats) -> Ints:
    """0 for a blank, 1 for the commonest state, and so on."""
    ranks = np.argsort(np.argsort(-np.bincount(column + 1, weights)[1:], kind="stable"))
    return np.append(np.minimum(ranks + 1, _MOST_STATES), 0)[column]


def _effect(totals: Totals, first: Ints, second: Ints, weights: Floats) -> float:
    shape = int(first.max()) + 1, int(second.max()) + 1
    cells, size = first * shape[1] + second, shape[0] * shape[1]
    counts = np.bincount(cells, weights, size).reshape(shape)[1:, 1:]
    margins = [counts.sum(axis=axis) / (counts.sum() or 1) for axis in (1, 0)]
    if (free := math.prod(max(int(np.count_nonzero(own)) - 1, 0) for own in margins)) == 0:
        return 0.0
    by_unit = np.bincount(totals.units * size + cells, weights * totals.factors, totals.count * size)
    one, other = ((np.eye(len(own)) - own[:, None]) / np.sqrt(np.where(own > 0, own, 1))[:, None] for own in margins)
    residuals = one @ by_unit.reshape(-1, *shape)[:, 1:, 1:] @ other.T
    return float((totals.centred(residuals.reshape(totals.count, -1)) ** 2).sum() / counts.sum() / free)


def _deviance(data: Dataset, first: int, second: int) -> tuple[float, int]:
    """The G statistic of independence, and its degrees of freedom."""
    shape = data.schema.sizes[first] + 1, data.schema.sizes[second] + 1
    cells = (data.codes[first] + np.int64(1)) * shape[1] + data.codes[second] + 1
    counts = np.bincount(cells, data.line_weights, math.prod(shape)).reshape(shape)[1:, 1:]
    expected, used = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / (counts.sum() or 1), counts > 0
    deviance = 2 * counts[used] @ np.log(counts[used] / expected[used])
    return max(float(deviance), 0), (shape[0] - 2) * (shape[1] - 2)

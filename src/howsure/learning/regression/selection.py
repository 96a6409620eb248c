"""Forward selection, by score tests, of what a Gaussian prior would smooth away: steps, cells, interactions."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from howsure.core.arrays import Codes, Floats, Singles
from howsure.learning.regression.basis import Basis, Kind
from howsure.learning.regression.terms import Term

_LISTED, _LISTED_PER_ROOT = (24, 96), 0.6  # terms in one round: more for the root of more cases
_PAIRED_COLUMNS, _PAIRED_SHAPES = 64, 4
_WORTH_TESTING = 0.4  # of the threshold, before the other terms are allowed for


class Shortlist(NamedTuple):
    """`discounts` is the model's variance of each score over the larger of that and the one seen."""

    terms: list[Term]
    scores: Floats
    discounts: Floats
    thresholds: Floats  # for the first term to be chosen, the second, and so on


def shortlist(
    bases: Sequence[Basis], child: Basis, parents: Codes, weights: Floats, shares: Singles, outcomes: Singles,
    present: Sequence[Term], penalty: float, found_before: int,
) -> Shortlist:  # fmt: skip
    """`shares` and `outcomes` are (cells, lines). The variance that is seen keeps a few odd cases from passing."""
    weights, shapes = weights.astype(np.float32), child.columns
    means = shapes @ shares
    residuals = shapes @ outcomes - means
    by_line = (
        np.vstack((residuals, np.maximum((shapes * shapes) @ shares - means * means, 0), residuals * residuals))
        * weights
    )
    atoms = [(place, column) for place, basis in enumerate(bases) for column in range(len(basis.kinds))]
    by_cell = [_by_cell(by_line, cells, basis.columns.shape[1]) for basis, cells in zip(bases, parents, strict=True)]
    count = len(shapes)
    scores = np.vstack([basis.columns @ sums[:, :count] for basis, sums in zip(bases, by_cell, strict=True)])
    variances = np.vstack([basis.columns**2 @ sums[:, count:] for basis, sums in zip(bases, by_cell, strict=True)])
    found = [_Scores(scores, variances[:, :count], variances[:, count:])]

    kinds, owners = np.concatenate([basis.kinds for basis in bases]), np.array([place for place, _ in atoms])
    paired = np.argsort(kinds, kind="stable")[: min(_PAIRED_COLUMNS, (kinds != Kind.STEP).sum())]
    paired.sort()
    columns = np.array([bases[atoms[atom][0]].columns[atoms[atom][1]][parents[atoms[atom][0]]] for atom in paired])
    squares, apart = columns * columns, owners[paired, None] < owners[paired]
    paired_shapes = np.flatnonzero(child.kinds <= Kind.BEND)[:_PAIRED_SHAPES].tolist() if apart.any() else []
    for shape in paired_shapes:
        score, *spreads = (
            (part * by_line[shape + turn * count]) @ part.T for turn, part in enumerate((columns, squares, squares))
        )
        found.append(_Scores(score * apart, *spreads))
    most = round(np.clip(_LISTED_PER_ROOT * math.sqrt(weights.sum()), *_LISTED))
    candidates = scores.size + len(paired_shapes) * int(apart.sum())
    # As in controlling the false discovery rate, the bar falls as more terms prove real (Abramovich et al. 2006).
    thresholds = penalty * np.log(2 + candidates / (found_before + np.arange(1, 2 * most // 3 + 1)))

    listed: dict[Term, tuple[float, float, float]] = {}
    taken = set(present)

    def add(table: int, row: int, column: int) -> None:
        term = (
            ((atoms[row],), column)
            if table == 0
            else ((atoms[paired[row]], atoms[paired[column]]), paired_shapes[table - 1])
        )
        if term not in taken:
            listed[term] = found[table].at(row, column)

    for table, part in enumerate(found):
        for row, column in part.best(most, _WORTH_TESTING * thresholds[0]):
            add(table, row, column)
    listed = dict(sorted(listed.items(), key=lambda pair: -pair[1][2])[:most])
    # Trends and bends hide most of a step, so each parent's likeliest is tested whatever it shows here.
    for place in range(len(bases)):
        if len(rows := np.flatnonzero((owners == place) & (kinds >= Kind.DETAIL))):
            ratios = found[0].ratios[np.ix_(rows, child.kinds == Kind.TREND)]
            for kind in (Kind.DETAIL, Kind.STEP):
                if (among := ratios * (kinds[rows, None] == kind)).size and among.max() > 0:
                    row, column = np.unravel_index(among.argmax(), among.shape)
                    add(0, int(rows[row]), int(column))
    figures = np.array(list(listed.values())).reshape(-1, 3)
    return Shortlist(list(listed), figures[:, 0], figures[:, 1], thresholds)


def _by_cell(by_line: Singles, cells: Codes, size: int) -> Singles:
    return (cells == np.arange(size, dtype=np.int16)[:, None]).astype(np.float32) @ by_line.T


class _Scores:
    def __init__(self, scores: Singles, expected: Singles, seen: Singles) -> None:
        self._scores, self._expected = scores, expected
        self._variances = np.maximum(expected, seen) + np.float32(1e-9)
        self.ratios = scores * scores / self._variances

    def best(self, count: int, least: float) -> list[list[int]]:
        places = np.argwhere(self.ratios > least)
        return places[np.argsort(-self.ratios[self.ratios > least], kind="stable")[:count]].tolist()

    def at(self, row: int, column: int) -> tuple[float, float, float]:
        place = row, column
        return self._scores[place], self._expected[place] / self._variances[place], self.ratios[place]


def forward(listed: Shortlist, variances: Floats, unadjusted: Floats) -> list[tuple[int, float]]:
    """Each chosen term's place and rough size. `variances` is the scores' covariance, given the terms in the model."""
    scores, floor = listed.scores.astype(float), 2e-3 * unadjusted + 1e-9
    chosen: list[tuple[int, float]] = []
    for threshold in listed.thresholds:
        spreads = np.maximum(variances.diagonal(), 0) + floor
        best = int((ratios := listed.discounts * scores**2 / spreads * (spreads > 2 * floor)).argmax())
        if ratios[best] < threshold:
            break
        chosen.append((best, scores[best] / spreads[best] * listed.discounts[best]))
        slopes = variances[best] / spreads[best]
        scores, variances = scores - slopes * scores[best], variances - np.outer(slopes, variances[best])
        scores[[place for place, _ in chosen]] = 0
    return chosen

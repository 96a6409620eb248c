"""Cut points for numeric columns, and the labels of the bins between them."""

import math
import sys
from collections.abc import Iterable, Sequence
from decimal import ROUND_CEILING, Decimal
from itertools import pairwise

import numpy as np

from howsure.core import checks
from howsure.core.arrays import Floats, Ints
from howsure.core.errors import HowsureError
from howsure.core.histogram import FEWEST_CASES
from howsure.core.labels import as_number, label

_MOST_CUTS = 200  # a number's histogram is no finer
_ROUNDING_SHARE = 0.0005  # the share of cases that may change bins for the sake of a rounder cut point
_UNEVEN, _SWEEPS = 0.15, 10  # bins this far off an equal share are evened out, which settles in a few sweeps


def checked_cuts(points: object) -> tuple[float, ...]:
    """One number, or several in rising order."""
    cuts = given_cuts(list(points) if isinstance(points, Iterable) and not isinstance(points, str) else [points])
    checks.whole_number("The number of cut points", len(cuts), 1, _MOST_CUTS)
    return cuts


def given_cuts(points: Sequence[object]) -> tuple[float, ...]:
    # The outer bins are open already, so infinite ends, as pandas.cut wants them, add nothing.
    finite = [as_number(point) for point in points if str(point).strip() not in ("inf", "-inf")]
    cuts = tuple(cut for cut in finite if cut is not None)
    if not cuts or len(cuts) < len(finite) or any(low >= high for low, high in pairwise(cuts)):
        raise HowsureError(f"Cut points must be numbers in rising order, such as [18, 65], not {points!r}.")
    return cuts


def bin_labels(cuts: Sequence[float]) -> tuple[str, ...]:
    edges = [label(cut) if cut == 0 or 1e-7 < abs(cut) < 1e15 else repr(cut) for cut in cuts]
    if not edges:
        return ("any",)
    return (f"<={edges[0]}", *(f"({low}, {high}]" for low, high in pairwise(edges)), f">{edges[-1]}")


def quantile_cuts(values: Floats, cases: Floats, count: int) -> tuple[float, ...]:
    """`values` are distinct and rising, and `cases` says how many have each."""
    if len(values) <= count:
        return tuple(_roundest(low, high) for low, high in pairwise(values))
    share = np.cumsum(cases) / cases.sum()
    ends = _around_ties(cases / cases.sum(), count)
    masses, lengths, bins = np.add.reduceat(cases, ends[:-1]) / cases.sum(), np.diff(ends), np.ones(len(ends) - 1, int)
    for _ in range(count - len(bins)):  # each further bin goes where it evens the sizes most
        bins[np.where(bins < lengths, masses**2 / (bins * (bins + 1)), -1).round(12).argmax()] += 1
    cuts = {_roundest(values[end - 1], values[end]) for end in ends[1:-1]}
    slack = min(_ROUNDING_SHARE, 0.01 / count)
    for (start, stop), own in zip(pairwise(ends), bins, strict=True):
        for place in start + _even_places(cases[start:stop], own, tied=len(bins) > 1):
            first = max(int(np.searchsorted(share, share[place] - slack)), start)
            last = min(int(np.searchsorted(share, share[place] + slack, side="right")), stop - 1)
            cuts.add(_roundest(values[first], values[last]))
    return tuple(sorted(cuts))


def _around_ties(masses: Floats, count: int) -> list[int]:
    """The ends of runs of values, such that one that fills a bin's share of the rest is a run by itself."""
    ends, rest = {0, len(masses)}, 1.0
    for left, place in zip(range(count, 1, -1), np.argsort(-masses.round(12), kind="stable").tolist(), strict=False):
        if masses[place] < rest / left - 1e-12 or len(more := ends | {place, place + 1}) > count + 1:
            break
        ends, rest = more, rest - masses[place]
    return sorted(ends)


def _even_places(cases: Floats, count: int, tied: bool) -> Ints:
    """The last value of each bin but the last: the quantiles, unless ties leave those uneven."""
    below, steps = np.append(0, np.cumsum(cases) / cases.sum()).round(12), np.arange(count + 1)
    ends = np.searchsorted(below, steps / count - 1e-11)
    ends = np.minimum(np.maximum.accumulate(ends - steps), len(cases) - count) + steps
    ends[-1] = len(cases)
    for _ in range(_SWEEPS if tied or np.abs(np.diff(below[ends]) * count - 1).max() > _UNEVEN else 0):
        for at in range(1, count):
            low, high = ends[at - 1], ends[at + 1]
            ends[at] = low + 1 + np.abs(2 * below[low + 1 : high] - below[low] - below[high]).round(12).argmin()
    return ends[1:-1] - 1


def width_cuts(values: Floats, cases: Floats, count: int) -> tuple[float, ...]:
    """The cuts tell the ends, so one that fewer than five cases share is moved out to two digits of the span."""
    low, high = float(values[0]), float(values[-1])
    if high / count - low / count <= 0:
        return ()
    unit = 10.0 ** math.floor(math.log10(high / 10 - low / 10))
    low = low if cases[0] >= FEWEST_CASES else unit * math.floor(round(low / unit, 9))
    high = high if cases[-1] >= FEWEST_CASES else unit * math.ceil(round(high / unit, 9))
    low, high = max(low, -sys.float_info.max), min(high, sys.float_info.max)
    width = high / count - low / count
    digits = 3 - math.floor(math.log10(width))
    return tuple(sorted({round(low + width * step, digits) for step in range(1, count)}))


def mdl_cuts(values: Floats, cases: Floats) -> tuple[float, ...]:
    """Fayyad and Irani's (1993) splitting by entropy, with its stopping rule. `cases` is (values, classes)."""
    values, cases = values[cases.any(axis=1)], cases[cases.any(axis=1)]
    cuts, spans = [], [(0, len(values))]
    while spans:
        start, stop = spans.pop()
        if (split := _best_split(cases[start:stop])) is not None:
            cuts.append(_roundest(values[start + split - 1], values[start + split]))
            spans += [(start, start + split), (start + split, stop)]
    return tuple(sorted(cuts))


def _best_split(cases: Floats) -> int | None:
    whole = cases.sum(axis=0)
    total = whole.sum()
    if len(cases) < 2 or total <= 1:
        return None
    below, above = np.cumsum(cases, axis=0)[:-1], np.cumsum(cases[::-1], axis=0)[-2::-1]
    remaining = (below.sum(axis=1) * _entropy(below) + above.sum(axis=1) * _entropy(above)) / total
    best = int(np.argmin(remaining.round(12)))
    spread = [np.count_nonzero(part) * _entropy(part) for part in (whole, below[best], above[best])]
    cost = math.log2(total - 1) + math.log2(3 ** int(np.count_nonzero(whole)) - 2) - (spread[0] - spread[1] - spread[2])
    gain = _entropy(whole) - remaining[best]
    return best + 1 if gain > max(cost / total, 1e-12) else None


def _entropy(cases: Floats) -> Floats:
    shares = cases / cases.sum(axis=-1, keepdims=True)
    return -(shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=-1)


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, but not including, `high`."""
    if low <= 0 < high:
        return 0.0
    exact = Decimal(repr(float(low)))
    for digits in range(17):
        rounded = float(exact.quantize(Decimal(1).scaleb(exact.adjusted() - digits), ROUND_CEILING))
        if rounded < high:
            return rounded
    return float(low)

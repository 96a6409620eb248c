"""A column of numbers as groups of five cases or more, so that a model can hold it and give no one's value away."""

import math
from typing import NamedTuple

import numpy as np

from howsure.core.arrays import Flags, Floats, Ints

FEWEST_CASES = 5
_MOST_GROUPS = 400  # so a range's share of the cases is known to a fifth of a percent, and better in the tails
_OUTLIER_GAP = 3.0  # times the span of all values on its inner side
_BLUR_STEPS = 4  # in each doubling of the distance from the median
_MOST_DECIMALS = 12


class Histogram(NamedTuple):
    """Group i holds edges[i-1] < x <= edges[i]. `points` are the groups' means, and `masses` their shares."""

    edges: Floats
    points: Floats
    masses: Floats


def histogram(
    values: Floats, weights: Floats, cases: Floats, cuts: tuple[float, ...], exact: Flags | bool
) -> Histogram:
    """`values` are distinct and rising, and each has so many `cases`, of these `weights` in all.

    A value that five cases share stays as it is, if it is `exact` and not itself a mean. Fewer than five are a group
    only where a cut, a shared value or an outlier's gap leaves no choice, and then neither their mean nor their number
    is kept as it is.
    """
    firsts = _group_starts(values, weights, cases, np.searchsorted(values, cuts, side="right"), exact)
    lasts = np.append(firsts[1:], len(values)) - 1
    totals, sizes = np.add.reduceat(weights, firsts), np.add.reduceat(cases, firsts)
    offsets = values - np.repeat(values[firsts], lasts - firsts + 1)
    points = values[firsts] + np.add.reduceat(weights * offsets, firsts) / totals
    edges = np.array(
        [round_between(low, high) for low, high in zip(values[lasts[:-1]], values[firsts[1:]], strict=True)]
    )
    for cut in cuts:
        if 0 <= (place := int(np.searchsorted(values[firsts], cut, side="right")) - 1) < len(edges):
            edges[place] = cut
    if (sparse := sizes < FEWEST_CASES - 1e-9).any():
        known = next(numbers for numbers in (points[~sparse], edges, np.zeros(1)) if len(numbers))
        points[sparse] = _blurred(points, edges, float(np.median(known)))[sparse]
        totals[sparse] = FEWEST_CASES / 2 * weights.sum() / cases.sum()
    return Histogram(edges, points, totals / totals.sum())


def _group_starts(values: Floats, weights: Floats, cases: Floats, after_cuts: Ints, exact: Flags | bool) -> Ints:
    below = np.round(np.cumsum(weights) / weights.sum(), 10)  # so that the unit of the weights can't move an edge
    shared = np.flatnonzero(exact & (cases >= max(FEWEST_CASES, cases.sum() / _MOST_GROUPS) - 1e-9))
    fixed = np.unique(np.concatenate(([0, len(values)], after_cuts, shared, shared + 1, _outlier_gaps(values, cases))))
    levels = np.arccos(np.clip(1 - 2 * below, -1, 1)) / np.pi * _MOST_GROUPS  # groups narrow toward the tails
    counted, starts = np.append(0, np.cumsum(cases)), []
    for start, stop in zip(fixed[:-1].tolist(), fixed[1:].tolist(), strict=True):
        while True:
            starts.append(start)
            enough = int(np.searchsorted(counted, counted[start] + FEWEST_CASES - 1e-9))
            start = max(start + 1, enough, int(np.searchsorted(levels, (levels[start - 1] if start else 0) + 1)))
            if start >= stop or counted[stop] - counted[start] < FEWEST_CASES - 1e-9:
                break
    return np.array(starts)


def _outlier_gaps(values: Floats, cases: Floats) -> Ints:
    """Gaps near either end that dwarf the rest. Grouped across one, an outlier would lend its size to other cases."""
    if len(values) <= 2 * FEWEST_CASES:
        return np.zeros(0, np.int64)
    below, gaps, halves = np.cumsum(cases)[:-1], np.diff(values / 2), values / 2
    inner_low, inner_high = halves[FEWEST_CASES], halves[-1 - FEWEST_CASES]
    high = (cases.sum() - below < FEWEST_CASES) & (gaps / _OUTLIER_GAP > halves[:-1] - inner_low)
    low = (below < FEWEST_CASES) & (gaps / _OUTLIER_GAP > inner_high - halves[1:])
    return np.flatnonzero(high | low) + 1


def _blurred(points: Floats, edges: Floats, centre: float) -> Floats:
    """About a tenth of their distance from the centre away, on a fixed ladder, and still inside their groups."""
    low, high = np.append(-np.inf, edges), np.append(edges, np.inf)
    widths = np.diff(edges) if len(edges) > 1 else np.abs(points[-1:] - points[:1])
    reach = np.concatenate((widths[:1], widths, widths[-1:]))[: len(points)] / 2
    found = np.where(np.isfinite(low), low + reach, high - reach) if len(edges) else points
    with np.errstate(divide="ignore", over="ignore"):
        steps = np.floor(np.log2(np.abs(points / 2 - centre / 2)) * _BLUR_STEPS) + 0.5
        for further in (1, -1, 0):  # the last that fits is kept
            moved = centre + 2 * np.sign(points - centre) * 2 ** ((steps + further) / _BLUR_STEPS)
            found = np.where((low < moved) & (moved <= high) & np.isfinite(moved), moved, found)
    return found


def round_between(low: float, high: float) -> float:
    """A number with few digits, well inside the gap, so that it tells of neither end."""
    middle, quarter = low / 2 + high / 2, high / 4 - low / 4
    rounded = round(float(middle), -math.floor(math.log10(quarter))) if quarter > 0 else low
    return rounded if low <= rounded < high else float(low)


def rounded_outward(low: float, high: float, low_cases: float, high_cases: float) -> tuple[float, float]:
    """A range's ends, each moved out to a round number unless five cases share it."""
    if high <= low:
        return low, high
    unit = 10.0 ** math.floor(math.log10(high / 2 - low / 2) - 0.3)
    outer = unit * (math.ceil(low / unit) - 1), unit * (math.floor(high / unit) + 1)
    outer = (max(outer[0], 0.0) if low >= 0 else outer[0], min(outer[1], 0.0) if high <= 0 else outer[1])
    ends = zip((low, high), outer, (low_cases, high_cases), strict=True)
    first, last = (
        end if cases >= FEWEST_CASES or math.isinf(far) else float(f"{far:.15g}") for end, far, cases in ends
    )
    return first, last


def range_in_words(low: float, high: float, low_cases: float, high_cases: float) -> str:
    """Such as "from 18 to under 100"."""
    first, last = rounded_outward(low, high, low_cases, high_cases)
    return f"from {'over ' * (first < low)}{first:.7g} to {'under ' * (last > high)}{last:.7g}"


def decimals_of(values: Floats) -> int | None:
    """The fewest that spell them all, also where they were once 32-bit floats."""
    small = values[np.abs(values) < 2**52]
    kind = np.float32 if (small == small.astype(np.float32)).all() else np.float64
    fits = (np.allclose(small.round(count).astype(kind), small, rtol=1e-14, atol=0) for count in range(_MOST_DECIMALS))
    return next((count for count, is_enough in enumerate(fits) if is_enough), None)

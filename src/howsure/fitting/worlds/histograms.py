"""Each number's histogram, from the rows at hand and any earlier histogram, with open ends where cells are censored."""

import math
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.dataset import Dataset
from howsure.core.grid import Grid
from howsure.core.histogram import FEWEST_CASES
from howsure.core.schema import Schema, Variable

_SELF_CONSISTENCY_ROUNDS = 300


def with_histograms(data: Dataset, earlier: Schema | None = None, earlier_rows: float = 0) -> Dataset:
    def renewed(variable: Variable) -> Variable:
        if variable.grid is None:
            return variable
        before = earlier[variable.name].grid if earlier is not None else None
        return replace(variable, grid=_grid(variable, data, before, earlier_rows) or variable.grid)

    return replace(data, schema=Schema(tuple(map(renewed, data.schema))))


def _grid(variable: Variable, data: Dataset, before: Grid | None, earlier_rows: float) -> Grid | None:
    numbers, cuts = data.numbers_of(variable.name), variable.cuts or ()
    known = ~np.isnan(numbers) & (data.line_weights > 0)
    cases = _people(data, numbers)
    exact = np.array([numbers[known], data.line_weights[known], cases[known], np.ones(known.sum())])
    bounds = data.bounds.get(variable.name, np.full((2, len(data)), np.nan))
    ranged = ~np.isnan(bounds[0]) & (data.line_weights > 0)
    ranges = np.array([*bounds[:, ranged], data.line_weights[ranged], cases[ranged]])
    if before is not None:
        exact, ranges = (np.hstack(pair) for pair in zip((exact, ranges), _as_cases(before, earlier_rows), strict=True))
    if not exact.size:
        return None
    low, high = _limits(exact, ranges, cuts)
    inside = (exact[0] >= low) & (exact[0] <= high)
    values, kinds = np.unique(exact[0, inside], return_inverse=True)
    totals = np.array([np.bincount(kinds, part) for part in exact[1:, inside]], float)
    # A bin that an earlier table made may have no case in this one.
    tops = np.array([*cuts, *np.nextafter(cuts[-1:], np.inf)])
    empty = np.delete(tops, np.searchsorted(cuts, values)) if cuts else tops
    places = np.searchsorted(values, empty)
    weights, cases, is_exact = np.insert(totals, places, [[1e-9], [1e-9], [0.0]], axis=1)
    grid = Grid.of(np.insert(values, places, empty), weights, cuts, cases, is_exact > 0)
    if before is not None:
        decimals = None if None in (before.decimals, grid.decimals) else max(before.decimals or 0, grid.decimals or 0)
        grid = replace(grid, low=min(grid.low, before.low), high=max(grid.high, before.high), decimals=decimals)
    if not ranges.size:
        return grid
    outside = exact[:, ~inside]
    ranges = np.hstack(
        (ranges[:3], [np.where(outside[0] > high, high, -np.inf), np.where(outside[0] > high, np.inf, low), outside[1]])
    )
    return _self_consistent(_opened(grid, low, high), exact[1, inside].sum(), ranges)


def _people(data: Dataset, numbers: Floats) -> Floats:
    """The cases in each line. A cluster may be one person's visits, so its lines with one number count once."""
    if data.design is None:
        return data.line_weights
    values = np.unique(numbers, return_inverse=True, equal_nan=False)[1]
    kinds = np.unique(data.design.clusters * len(data) + values, return_inverse=True)[1]
    return np.asarray(data.line_cases / np.maximum(np.bincount(kinds, data.line_cases)[kinds], 1), float)


def _as_cases(grid: Grid, rows: float) -> tuple[Floats, Floats]:
    points, cases = np.array(grid.points), np.array(grid.masses) * rows
    closed, is_shared = slice(int(grid.open[0]), len(points) - grid.open[1]), grid.rounded(points) == points
    ends = np.array([[-np.inf, grid.high], [grid.low, np.inf], cases[[0, -1]], cases[[0, -1]]])
    return np.array([points, cases, cases, is_shared & (grid.decimals is not None)])[:, closed], ends[
        :, list(grid.open)
    ]


def _limits(exact: Floats, ranges: Floats, cuts: tuple[float, ...]) -> tuple[float, float]:
    """Where the data stops telling numbers apart: a detection limit, or as far as five cases were followed."""
    low, high = -math.inf, math.inf
    if (below := ranges[1, ranges[0] == -np.inf]).size and below.min() <= exact[0].min():
        low = min(float(below.min()), *cuts[:1], math.inf)
    above = ranges[:, ranges[1] == np.inf]
    times, cases = np.append(exact[0], above[0]), np.append(exact[2], above[3])
    order = np.argsort(-times)
    fifth = int(np.searchsorted(np.cumsum(cases[order]), FEWEST_CASES - 1e-9))
    # A censored case among the last five leaves the rest of the curve open, even if the very last is an event.
    if above.size and np.nextafter(above[0].max(), np.inf) >= (last := float(times[order[min(fifth, len(order) - 1)]])):
        high = last
        if cases[times == high].sum() < FEWEST_CASES:
            high = _to_two_digits(high, math.floor)
        # The top bin needs a value that is known exactly.
        top = exact[0, exact[0] > cuts[-1]] if cuts else exact[0]
        if (needed := float((top if top.size else exact[0]).min())) > high:
            high = _to_two_digits(needed, math.ceil)
    return low, high


def _to_two_digits(number: float, rounding: Callable[[Decimal], int]) -> float:
    exact = Decimal(repr(number))
    return float(Decimal(rounding(exact.scaleb(1 - exact.adjusted()))).scaleb(exact.adjusted() - 1))


def _opened(grid: Grid, low: float, high: float) -> Grid:
    step = grid.sd / 4 or 1.0
    if low > -math.inf:
        edge = min(low, math.nextafter(grid.points[0], -math.inf))
        grid = replace(
            grid, edges=(edge, *grid.edges), points=(low - step, *grid.points), masses=(0.0, *grid.masses), low=low
        )
    if high < math.inf:
        top = max(high, grid.points[-1])
        grid = replace(
            grid, edges=(*grid.edges, top), points=(*grid.points, top + step), masses=(*grid.masses, 0.0), high=high
        )
    return replace(grid, open=(low > -math.inf, high < math.inf))


def _self_consistent(grid: Grid, exact_weight: float, ranges: Floats) -> Grid:
    """With Turnbull's (1976) masses, which for lower bounds alone are Kaplan and Meier's."""
    exact, size = np.array(grid.masses) * exact_weight, len(grid.points)
    firsts, stops = np.searchsorted(grid.points, ranges[:2], side="right")
    firsts = np.minimum(firsts, size - 1)
    pairs, kinds = np.unique([firsts, np.maximum(stops, firsts + 1)], axis=1, return_inverse=True)
    weights, masses = np.bincount(kinds.ravel(), ranges[2]), exact + exact.mean()
    for _ in range(_SELF_CONSISTENCY_ROUNDS):
        below = np.append(0, np.cumsum(masses))
        parts = weights / np.maximum(below[pairs[1]] - below[pairs[0]], 1e-300)
        shares = np.cumsum(np.bincount(pairs[0], parts, size + 1) - np.bincount(pairs[1], parts, size + 1))[:size]
        masses = exact + masses * np.maximum(shares, 0)
    masses = np.maximum(masses, FEWEST_CASES / 2 * (exact == 0))
    return replace(grid, masses=tuple((masses / masses.sum()).tolist()))

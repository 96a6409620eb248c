"""What is read off a number's distribution over its points: a mean, a quantile, or the chances of ranges."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from howsure.core.arrays import Flags, Floats
from howsure.core.errors import HowsureError, listing
from howsure.core.labels import as_number, label
from howsure.core.ranges import Between
from howsure.core.schema import Variable


@dataclass(frozen=True, eq=False)
class Measure:
    """`of` turns (the variable's cells, anything) into (results, anything), which lie within the `bounds`."""

    of: Callable[[Floats], Floats]
    bounds: tuple[float, float] = (0.0, 1.0)
    splits_cells: bool = True  # as a range or a quantile does; a mean hardly feels what lies within a cell

    def errors(self, shares: Floats, errors: Floats) -> Floats:
        """The results' standard errors, were those of the cells all of one sign in each result."""
        return np.abs(self.of(shares[:, None] + np.diag(errors)) - self.of(shares[:, None])).sum(axis=1) / 2


def numbers_of(variable: Variable, purpose: str = "mean") -> Floats:
    """The number that each cell stands for. A blank state has none."""
    if variable.grid is not None:
        return np.array(variable.grid.points)
    states = [state for state in variable.states if state != variable.blank_state]
    if variable.cuts is not None or variable.levels is not None:
        raise HowsureError(
            f"The model knows {variable.name!r} only in bins, so it has no {purpose}. Ask for the bins with query, or "
            "fit to its numbers without bins= (--bins), a named prior or hidden variables."
        )
    if None in (numbers := [as_number(state) for state in states]):
        raise HowsureError(
            f"{variable.name!r} is not a number, so it has no {purpose}. Name one of its states: {listing(states)}."
        )
    return np.array(numbers)


def _averaged(features: Floats, inside: Flags) -> Callable[[Floats], Floats]:
    def average(shares: Floats) -> Floats:
        shares = shares[: len(inside)]
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.tensordot(features * inside, shares, 1) / np.tensordot(inside, shares, 1)

    return average


def mean_measure(variable: Variable, within: Between | None = None, up_to: float | None = None) -> Measure:
    """The mean, of a number that may be known to lie `within` a range, and that counts as `up_to` where it is more."""
    points, grid = numbers_of(variable), variable.grid
    inside = _inside(variable, points, within)
    if up_to is not None:
        require_reached(variable, [up_to])
    if grid is not None and grid.open[1] and inside[-1] and up_to is None:
        raise HowsureError(
            f"The data follows {variable.name!r} only as far as {label(grid.high)}, and some cases last longer, so its "
            f"mean is unknown. Ask for the mean up to a horizon, such as up_to={label(grid.high)} (--up-to)."
        )
    if grid is not None and grid.open[0] and inside[0]:
        raise HowsureError(
            f"Some values of {variable.name!r} are known only to be below {grid.low:.12g}, so its mean is unknown. "
            "Ask for a quantile, or for the chance of a range."
        )
    low, high = (points.min(), points.max()) if grid is None else (grid.low, grid.high)
    if up_to is not None:
        points, low, high = np.minimum(points, up_to), min(low, up_to), min(high, up_to)
    return Measure(_averaged(points[None], inside), (float(low), float(high)), splits_cells=False)


def quantile_measure(variable: Variable, level: float, within: Between | None = None) -> Measure:
    """A point that is a group's mean stands for the stretch between its edges, and one in an open end for all of it."""
    points, grid = numbers_of(variable, "quantiles"), variable.grid
    order, inside = np.argsort(points, kind="stable"), _inside(variable, points, within)
    starts = stops = points[order]
    if grid is not None:
        ends, shared = np.array([grid.low, *grid.edges, grid.high]), grid.rounded(points) == points
        shared &= grid.decimals is not None
        # The data's range is rounded outward, so an outer stretch ends where its mean is in the middle.
        ends[[0, -1]] = np.clip(2 * points[[0, -1]] - ends[[1, -2]], grid.low, grid.high)
        starts, stops = np.where(shared, points, ends[:-1]), np.where(shared, points, ends[1:])
        for end, limit in ((0, grid.low), (-1, grid.high)):
            if grid.open[end]:
                starts[end] = stops[end] = limit

    def quantile(shares: Floats) -> Floats:
        shares = (shares[: len(points)].T * inside).T[order]
        with np.errstate(invalid="ignore", divide="ignore"):
            below = np.cumsum(shares := shares / shares.sum(axis=0), axis=0)
            place = np.minimum((below < level - 1e-12).sum(axis=0), len(points) - 1)[None]
            part = 1 - (np.take_along_axis(below, place, 0) - level) / np.take_along_axis(shares, place, 0)
        return starts[place] + part.clip(0, 1) * (stops - starts)[place]

    return Measure(quantile, (float(starts[0]), float(stops[-1])))


def ranges_measure(variable: Variable, cuts: Sequence[float], within: Between | None = None) -> Measure:
    """The probability of each range between the `cuts`, which holds its upper end; and last that of a blank state."""
    points = _points_to_cut(variable, cuts)
    ranges = np.searchsorted(cuts, points) == np.arange(len(cuts) + 1)[:, None]
    if variable.blank_state is None or within:
        return Measure(_averaged(ranges.astype(float), _inside(variable, points, within)))
    features = np.block([[ranges, np.zeros((len(ranges), 1))], [np.zeros((1, len(points))), 1]])
    return Measure(_averaged(features, np.ones(len(points) + 1, bool)))


def range_measure(variable: Variable, wanted: Between, within: Between | None = None) -> Measure:
    """The probability of one range."""
    inside = in_range(variable, wanted)
    if variable.grid is not None and (inside.all() or not inside.any()):
        raise too_few_cases(variable, wanted, outside=bool(inside.all()))
    among = np.ones(len(inside), bool) if within is None else in_range(variable, within)
    return Measure(_averaged(inside[None].astype(float), among))


def in_range(variable: Variable, wanted: Between) -> Flags:
    """For each of the variable's cells. A blank state is in no range."""
    points = _points_to_cut(variable, [end for end in (wanted.low, wanted.high) if math.isfinite(end)])
    if variable.grid is None and variable.cuts is not None:
        points = np.nextafter(points, np.where(points == wanted.low, -np.inf, points))  # a bin that ends there is out
    return np.append(wanted.holds(points), [False] * (variable.blank_state is not None)).astype(bool)


def _points_to_cut(variable: Variable, cuts: Sequence[float]) -> Floats:
    require_reached(variable, cuts)
    if variable.grid is None and variable.cuts is not None:
        if not set(cuts) <= set(variable.cuts):
            raise HowsureError(
                f"The model knows {variable.name!r} only in bins, so cuts must be among their cut points: "
                f"{listing(variable.cuts)}. Use those, or fit without bins= (--bins) for it."
            )
        return np.array([*variable.cuts, np.nextafter(variable.cuts[-1], np.inf)])
    try:
        return numbers_of(variable)
    except HowsureError:
        raise HowsureError(
            f"The model holds no numbers for {variable.name!r}, so it can't be cut. Ask about its states."
        ) from None


def require_reached(variable: Variable, numbers: Sequence[float]) -> None:
    """Nothing is claimed beyond the follow-up, or below a detection limit."""
    if (grid := variable.grid) is None:
        return
    for number in numbers:
        if grid.open[1] and number > grid.high:
            raise HowsureError(
                f"The data follows {variable.name!r} only as far as {label(grid.high)}, so it can't tell of "
                f"{label(number)}. Choose a horizon of {label(grid.high)} or less."
            )
        if grid.open[0] and number < grid.low:
            raise HowsureError(
                f"Values of {variable.name!r} below {grid.low:.12g} are not told apart, so the data can't tell of "
                f"{label(number)}. Choose {grid.low:.12g} or more."
            )


def require_cases(variable: Variable, cuts: Sequence[float]) -> None:
    """No world has a range that holds none of the histogram's points, so each would be sure that it never happens."""
    if variable.grid is not None:
        for low, high in pairwise((-math.inf, *cuts, math.inf)):
            if not (wanted := Between(low, high, strict_low=True)).holds(np.array(variable.grid.points)).any():
                raise too_few_cases(variable, wanted)


def too_few_cases(variable: Variable, wanted: Between, outside: bool = False) -> HowsureError:
    return HowsureError(
        f"The data has too few cases {'outside' if outside else 'of'} {wanted.describe(variable.name)}. "
        f"{'Narrow' if outside else 'Widen'} the range, or get a bound on its chance from query with cuts= (--cuts)."
    )


def _inside(variable: Variable, points: Floats, within: Between | None) -> Flags:
    if within is None:
        return np.ones(len(points), bool)
    require_reached(variable, [end for end in (within.low, within.high) if math.isfinite(end)])
    if not (inside := within.holds(points)).any():
        raise too_few_cases(variable, within)
    return inside

"""How far a question's results could be off, and the intervals that makes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from howsure.core.arithmetic import Drawn
from howsure.core.arrays import Floats
from howsure.core.errors import HowsureError, TooLargeError
from howsure.core.estimate import Estimate
from howsure.core.limits import MAX_RESULT_CELLS
from howsure.intervals.moments import beta_interval
from howsure.intervals.settings import IntervalSettings

Bounds = tuple[Floats | float, Floats | float]


@dataclass(frozen=True, eq=False)
class Spread:
    """How far results could be off. Arrays are (priors, results); the interval is the span over the priors."""

    sds: Floats
    lows: Floats
    highs: Floats
    draws: Floats | None = None  # (results, lanes)
    lost: float = 0.0  # the share of draws in which the evidence was impossible
    groups: tuple[Floats, ...] = ()  # the draws by prior, with those too

    def part(self, results: slice) -> "Spread":
        draws = None if self.draws is None else self.draws[results]
        groups = tuple(group[results] for group in self.groups)
        return Spread(self.sds[:, results], self.lows[:, results], self.highs[:, results], draws, self.lost, groups)

    def moved_to(self, values: Floats) -> "Spread":
        """Intervals of the same widths, around these values."""
        with np.errstate(invalid="ignore"):
            shift = np.nan_to_num(values - (self.lows + self.highs).mean(axis=0) / 2)
        shift = np.clip(shift, np.fmin(-self.lows.min(axis=0), 0), None, where=self.lows.min(axis=0) >= 0, out=shift)
        shift = np.clip(
            shift, None, np.fmax(1 - self.highs.max(axis=0), 0), where=self.highs.max(axis=0) <= 1, out=shift
        )
        return Spread(self.sds, self.lows + shift, self.highs + shift)

    def around(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        """The standard deviation and both ends. A skewed posterior's interval is stretched to hold the value."""
        return self.sds.max(axis=0), np.fmin(self.lows.min(axis=0), values), np.fmax(self.highs.max(axis=0), values)


def estimates(
    values: Floats, found: Spread | None, settings: IntervalSettings, warnings: tuple[str, ...] = ()
) -> list[Estimate]:
    if found is None:
        return [Estimate(value, level=settings.level, warnings=warnings) for value in values.tolist()]
    numbers = np.column_stack((values, *found.around(values))).tolist()
    source = _Source(replace(settings, data=None, inference="auto", samples=None, draws_chosen=False))
    drawn = [Drawn(source, rows) for rows in zip(*found.groups, strict=True)] or [None] * len(numbers)  # type: ignore[list-item]
    return [
        Estimate(value, sd, low, high, settings.level, settings.method, warnings, _drawn=worlds)
        for (value, sd, low, high), worlds in zip(numbers, drawn, strict=True)
    ]


class _Source(NamedTuple):
    settings: IntervalSettings

    def interval(self, draws: Sequence[Floats]) -> tuple[float, float, float]:
        found = summarize([group[None] for group in draws], self.settings)
        return float(found.sds.max()), float(found.lows.min()), float(found.highs.max())

    def ratio_interval(
        self, numerators: Sequence[Floats], denominators: Sequence[Floats]
    ) -> tuple[float, float, float]:
        """From few worlds, Fieller's (1954)."""
        sd, low, high = self.interval(list(map(np.divide, numerators, denominators)))
        if not self.settings.few_worlds:
            return sd, low, high
        pair, z = np.array([numerators[0], denominators[0]]), NormalDist().inv_cdf(self.settings.student_tails[1])
        (top, both), (_, bottom) = np.outer(*[pair.mean(axis=1)] * 2) - z**2 * np.cov(pair)
        if not bottom > 0:
            return sd, float((ratios := pair[0] / pair[1]).min()), float(ratios.max())
        reach = np.sqrt(max(both**2 - top * bottom, 0))
        return sd, float((both - reach) / bottom), float((both + reach) / bottom)


def require_room(results: int, draws: int) -> None:
    if results * draws > MAX_RESULT_CELLS:
        raise TooLargeError(
            f"{results:,} results in each of {draws:,} draws are {results * draws:,} numbers, and the limit is "
            f"{MAX_RESULT_CELLS:,}. Ask about fewer variables at once, or for fewer draws."
        )


def summarize(groups: Iterable[Floats], settings: IntervalSettings, bounds: Bounds = (-np.inf, np.inf)) -> Spread:
    """Equal-tailed intervals from each prior's draws, of results that can't pass their `bounds`."""
    kept, lanes, groups = [], 0, tuple(groups)
    for group in groups:
        possible = ~np.isnan(group[0])
        kept.append(group if possible.all() else group[:, possible])
        lanes += len(possible)
    if min(group.shape[1] for group in kept) < 2:
        raise HowsureError("The evidence is impossible in almost every draw. Use the default prior and method.")
    with np.errstate(invalid="ignore"):
        tails = settings.student_tails
        ends = [_by_moments(group, tails, bounds) if settings.few_worlds else _ends(group, tails) for group in kept]
        lows, highs = np.array(ends).swapaxes(0, 1)
        sds = np.array([group.std(axis=1, ddof=1) for group in kept])
    draws = np.hstack(kept)
    return Spread(np.where(np.isnan(sds), np.inf, sds), lows, highs, draws, 1 - draws.shape[1] / lanes, groups)


def _ends(draws: Floats, tails: tuple[float, float]) -> Floats:
    """The k-th of n sorted draws leaves k / (n + 1) below it on average, so few draws don't narrow the interval."""
    ends = np.quantile(np.sort(draws, axis=1), tails, axis=1, method="weibull", overwrite_input=True)
    return np.where(np.isnan(ends), [[-np.inf], [np.inf]], ends)  # between infinite ratios


def _by_moments(draws: Floats, tails: tuple[float, float], bounds: Bounds) -> Floats:
    """A Beta between the bounds, which for a share of counted cases is the exact posterior; without them, a normal."""
    means, variances = draws.mean(axis=1), draws.var(axis=1, ddof=1)
    lowest, highest = (np.broadcast_to(end, means.shape) for end in bounds)
    ends = means + np.sqrt(variances) * np.array([[NormalDist().inv_cdf(tail)] for tail in tails])
    if (bounded := np.isfinite(highest - lowest) & (highest > lowest)).any():
        start, span = lowest[bounded], (highest - lowest)[bounded]
        ends[:, bounded] = start + span * np.array(
            beta_interval((means[bounded] - start) / span, variances[bounded] / span**2, tails)
        )
    return np.where(np.isnan(ends), [[-np.inf], [np.inf]], ends)

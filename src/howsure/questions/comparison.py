"""One probability under two conditions, from the same draws."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from operator import add
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.display import Displayed
from howsure.core.errors import HowsureError
from howsure.core.estimate import Estimate
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.core.network import Layout
from howsure.core.schema import Schema
from howsure.inference import exact
from howsure.inference.sampling.problem import Sampled
from howsure.intervals.cautions import target_cautions
from howsure.intervals.methods import require_draws, spread
from howsure.intervals.moments import beta_interval
from howsure.intervals.settings import IntervalSettings
from howsure.intervals.spread import estimates
from howsure.questions.account import few_rows_cautions
from howsure.questions.answers import question_cautions
from howsure.questions.asking import Distribution, distributions
from howsure.questions.monte_carlo import MonteCarlo
from howsure.questions.requests import Request
from howsure.questions.sides import Outcome, Sides, condition, overlap_cautions

FIRST, SECOND, DIFFERENCE, LOG_RATIO, LOG_ODDS_RATIO = range(5)
_NAMES = ("first", "second", "difference", "ratio", "odds_ratio")
_RATIO_PER_SD = 0.91  # the log risk ratio that a difference of one standard deviation amounts to
_BOUNDS = np.array([[0, 0, -1, -np.inf, -np.inf], [1, 1, 1, np.inf, np.inf]])


@dataclass(frozen=True)
class Gap:
    """The chance of an outcome on the first side, less that on the second."""

    schema: Schema
    outcome: Outcome
    both: Sides

    @property
    def targets(self) -> tuple[int]:
        return (self.outcome.target,)

    @property
    def sides(self) -> tuple[Evidence, Evidence]:
        return self.both.evidence

    @cached_property
    def requests(self) -> list[Request]:
        return [self.outcome.request(self.schema, side, self.both.twin) for side in self.sides]

    @property
    def questions(self) -> tuple[str, str]:
        first, second = (
            self.outcome.question(self.schema, condition(self.schema, side, self.both.among)) for side in self.sides
        )
        return first, second

    def text(self, schema: Schema) -> str:
        return " - ".join(self.questions)

    def question(self, layout: Layout) -> "Contrast":
        return Contrast(self, layout, [DIFFERENCE])

    def combined(self, sides: Sequence[Floats]) -> Floats:
        return self.outcome.read(sides[0] - sides[1])[None]


class EValue(NamedTuple):
    """The risk ratio that an unmeasured common cause would need, with both the cause and the outcome, to explain away
    the estimate (`value`), or to bring the nearer end of its interval to no effect (`limit`).
    """

    value: float
    limit: float | None

    def __float__(self) -> float:
        return self.value

    def __repr__(self) -> str:
        return f"{self.value:.3g}" + ("" if self.limit is None else f" ({self.limit:.3g} for the interval)")


@dataclass(frozen=True, repr=False)
class Comparison(Displayed):
    """`difference` is first minus second, `ratio` first over second, and `odds_ratio` the ratio of their odds.

    `questions` spells out the two sides. `unsupported` is the share of cases of a kind that never has one of them.
    """

    questions: tuple[str, str]
    first: Estimate
    second: Estimate
    difference: Estimate
    ratio: Estimate
    sampling: Any = None
    odds_ratio: Estimate | None = None  # means have none
    unsupported: float = 0.0
    _gap: Gap | None = field(default=None, compare=False)
    _sides: Sides | None = field(default=None, compare=False)
    _target: int = field(default=0, compare=False)
    _spread: float | None = field(default=None, compare=False)  # of a number, its standard deviation
    _fit: Fit | None = field(default=None, compare=False)
    _settings: IntervalSettings | None = field(default=None, compare=False)

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.difference.warnings

    @property
    def e_value(self) -> EValue:
        """VanderWeele and Ding's (2017). A difference of means is first turned into a risk ratio, as they do."""
        ratio = (
            self.ratio
            if self._spread is None
            else self.difference.scaled(_RATIO_PER_SD / (self._spread or 1)).exponential()
        )

        def needed(risks: float) -> float:
            risks = max(risks, 1 / risks) if risks else math.inf
            return risks + math.sqrt(risks * (risks - 1))

        if ratio.low is None or ratio.high is None:
            return EValue(needed(ratio.value), None)
        return EValue(needed(ratio.value), needed(min(max(ratio.low, 1), ratio.high)))


class Contrast:
    """A question whose results are the `kept` ones of those that `contrasted` makes."""

    def __init__(self, gap: Gap, layout: Layout, kept: Sequence[int] = range(len(_NAMES))) -> None:
        self._sides = [exact.joint(layout, gap.targets, side.in_bins(gap.schema)) for side in gap.sides]
        self._states, self._kept, self.results = gap.outcome.results, list(kept), len(kept)
        self.tables: Sequence[int] = sorted({table for side in self._sides for table in side.tables})

    def run(self, values: Floats) -> Floats:
        return contrasted(*(side.run(values)[self._states].sum(axis=0) for side in self._sides))[self._kept]

    def gradient(self, values: Floats, result: int) -> tuple[Floats, Floats]:
        (first, by_first), (second, by_second) = (
            [reduce(add, parts) for parts in zip(*(side.gradient(values, own) for own in self._states), strict=True)]
            for side in self._sides
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            by_log_odds = 1 / (first * (1 - first)), -1 / (second * (1 - second))
            one, other = [(1, 0), (0, 1), (1, -1), (1 / first, -1 / second), by_log_odds][self._kept[result]]
            return contrasted(first, second)[self._kept[result]], np.nan_to_num(by_first * one + by_second * other)


def contrasted(first: Floats, second: Floats) -> Floats:
    first, second = np.minimum(first, 1), np.minimum(second, 1)  # a sum of states may round to more
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.log(first / second)
        logs = np.where(first == second, 0, [ratio, ratio + np.log1p(-second) - np.log1p(-first)])
    results = np.array([first, second, first - second, *logs])
    results[:, np.isnan(results[DIFFERENCE])] = np.nan
    return results


def gap_of(comparison: Comparison, schema: Schema, evidence: Evidence) -> Gap:
    """What a comparison asked, to be put to a model with this schema."""
    if evidence != Evidence():
        raise HowsureError("A comparison has its own conditions. Give the evidence to compare, and not here.")
    if comparison._gap is None:
        raise HowsureError("Advice on data is for probabilities. Compare the chance of a state or a range.")
    if comparison._gap.schema != schema:
        raise HowsureError("This comparison comes from a model with other variables. Compare with this model first.")
    return comparison._gap


def compare(fit: Fit, gap: Gap, settings: IntervalSettings) -> Comparison:
    if not (in_tables := all(request.measure is None and request.twin is None for request in gap.requests)):
        require_draws(fit, settings)
    sides, ask = distributions(fit, gap.requests, settings), partial(Contrast, gap)
    whole, three = _contrasted(gap, *sides), slice(LOG_RATIO)
    found, error = (
        spread(fit, whole.values, whole.groups, ask, settings, _bound, (_BOUNDS[0], _BOUNDS[1])),
        whole.monte_carlo,
    )
    warnings = question_cautions(
        fit, whole.part(three), found and found.part(three), settings, ask if in_tables else None, DIFFERENCE
    )
    general = [message for side in gap.sides for message in target_cautions(fit, gap.targets, side)]
    general += overlap_cautions(fit, gap.both, [side.unsupported for side in sides])
    for place, side in enumerate(gap.requests if found is not None and settings.few_worlds else ()):
        general += few_rows_cautions(fit, side, whole.values[place : place + 1], found.sds[:, place], settings)  # type: ignore[union-attr]
    if found is not None and error is not None:
        found = error.allowed_for(found, *_BOUNDS)
    every = estimates(whole.values, found, settings, tuple(dict.fromkeys((*warnings, *general))))
    first, second, difference = every[three]
    sampling = error and error.summary(list(_NAMES))
    for result, undefined in ((LOG_RATIO, (0,)), (LOG_ODDS_RATIO, (0, 1))):
        ratio = every[result].exponential()
        every[result] = replace(ratio, value=np.nan) if first.value == second.value in undefined else ratio
        if sampling is not None:
            absolute = sampling.errors[_NAMES[result]] * every[result].value
            sampling.errors[_NAMES[result]] = float(np.nan_to_num(absolute, nan=np.inf, posinf=np.inf))
    ratio, odds_ratio, unsupported = *every[LOG_RATIO:], min(sum(side.unsupported for side in sides), 1)
    return Comparison(
        gap.questions,
        first,
        second,
        difference,
        ratio,
        sampling,
        odds_ratio,
        unsupported,
        gap,
        gap.both,
        gap.outcome.target,
        _fit=fit,
        _settings=settings,
    )


def _contrasted(gap: Gap, one: Distribution, other: Distribution) -> Distribution:
    read = gap.outcome.read
    values = contrasted(read(one.values)[None], read(other.values)[None])[:, 0]
    groups = [contrasted(read(first), read(second)) for first, second in zip(one.groups, other.groups, strict=True)]
    return Distribution(values, groups, _monte_carlo(values, gap.outcome.results, one.monte_carlo, other.monte_carlo))


def _monte_carlo(values: Floats, states: list[int], *sides: MonteCarlo | None) -> MonteCarlo | None:
    """The errors of several states add up at worst."""
    if not (sampled := [own for own in sides if own is not None]):
        return None
    errors, chances = np.array([0.0 if own is None else own.found.errors[states].sum() for own in sides]), values[:2]
    with np.errstate(divide="ignore", invalid="ignore"):
        relative = [np.hypot(*(errors / own)) for own in (chances, chances * (1 - chances))]
    r_hats = [own.found.r_hats[states].max() for own in sampled if own.found.r_hats is not None]
    sizes = np.full(len(values), min(own.found.effective_sizes[states].min() for own in sampled))
    errors = np.array([*errors, np.hypot(*errors), *np.nan_to_num(relative, posinf=np.inf)])
    found = Sampled(
        values, errors, sizes, np.full(len(values), max(r_hats)) if r_hats else None, sampled[0].found.samples
    )
    return sampled[0]._replace(found=found, noise=np.full(len(values), max(own.noise[states].max() for own in sampled)))


def _bound(means: Floats, variances: Floats, tails: tuple[float, float]) -> tuple[Floats, Floats]:
    """Betas for the two sides and, moved from (-1, 1) to (0, 1), their difference; a normal for the log ratios."""
    scale = np.where(np.arange(len(_NAMES)) == DIFFERENCE, 2, 1)
    ends = beta_interval((means + scale - 1) / scale, variances / scale**2, tails)
    low, high = (end * scale - (scale - 1) for end in ends)
    for end, tail in zip((low, high), tails, strict=True):
        end[:, LOG_RATIO:] = means[:, LOG_RATIO:] + NormalDist().inv_cdf(tail) * np.sqrt(variances[:, LOG_RATIO:])
    return low, high

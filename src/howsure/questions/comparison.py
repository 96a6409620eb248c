"""One probability under two conditions, from the same draws."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from operator import add
from statistics import NormalDist
from typing import Any

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.display import Displayed
from howsure.core.errors import HowsureError
from howsure.core.estimate import Estimate
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.core.network import Layout
from howsure.core.parallel import generator
from howsure.core.schema import Schema, Variable
from howsure.core.streams import Stream
from howsure.inference import exact
from howsure.inference.sampling.problem import Sampled
from howsure.intervals.cautions import target_cautions
from howsure.intervals.methods import spread
from howsure.intervals.moments import beta_interval
from howsure.intervals.settings import IntervalSettings
from howsure.intervals.spread import Spread, estimates
from howsure.questions.answers import question_cautions
from howsure.questions.asking import Distribution, distributions
from howsure.questions.monte_carlo import MonteCarlo
from howsure.questions.solvers import Request
from howsure.questions.weak_arcs import weak_arc_error

FIRST, SECOND, DIFFERENCE, LOG_RATIO, LOG_ODDS_RATIO = range(5)
_NAMES = ("first", "second", "difference", "ratio", "odds_ratio")
_BOUNDS = np.array([[0, 0, -1, -np.inf, -np.inf], [1, 1, 1, np.inf, np.inf]])


@dataclass(frozen=True)
class Gap:
    """The chance that the target is in one of the `states`, on the first side less that on the second."""

    schema: Schema
    target: int
    states: tuple[int, ...]
    sides: tuple[Evidence, Evidence]

    @property
    def targets(self) -> tuple[int]:
        return (self.target,)

    @property
    def questions(self) -> tuple[str, str]:
        variable = self.schema.variables[self.target]
        outcome = " or ".join(variable.setting(state) for state in self.states)
        outcome = outcome.replace(f" or {variable.name}=", " or ") if not variable.cuts else outcome
        return self.sides[0].question(self.schema, outcome), self.sides[1].question(self.schema, outcome)

    def results(self, schema: Schema) -> int:
        return 1

    def text(self, schema: Schema) -> str:
        return " - ".join(self.questions)

    def question(self, layout: Layout) -> "Contrast":
        return Contrast(self, layout, [DIFFERENCE])

    def values(self, sides: Sequence[Floats]) -> Floats:
        return (sides[0] - sides[1])[list(self.states)].sum(keepdims=True)

    def drawn(self, fit: Fit, settings: IntervalSettings) -> tuple[list[Floats], Floats]:
        found = _distribution(fit, self, settings)
        return [group[[DIFFERENCE]] for group in found.groups], found.values[:DIFFERENCE, None]


@dataclass(frozen=True, repr=False)
class Comparison(Displayed):
    """`difference` is first minus second, `ratio` first over second, and `odds_ratio` the ratio of their odds.

    `questions` spells out the two sides.
    """

    questions: tuple[str, str]
    first: Estimate
    second: Estimate
    difference: Estimate
    ratio: Estimate
    sampling: Any = None
    odds_ratio: Estimate | None = None  # means have none
    _gap: Gap | None = field(default=None, compare=False)

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.difference.warnings


class Contrast:
    """A question whose results are the `kept` ones of those that `contrasted` makes."""

    def __init__(self, gap: Gap, layout: Layout, kept: Sequence[int] = range(len(_NAMES))) -> None:
        self._sides = [exact.joint(layout, gap.targets, side.in_bins(gap.schema)) for side in gap.sides]
        self._states, self._kept, self.results = list(gap.states), list(kept), len(kept)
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


def checked_states(variable: Variable, state: Any) -> tuple[int, ...]:
    """One state, or a list of them."""
    if not isinstance(state, list | tuple | set | frozenset | range):
        return (variable.index(state),)
    states = tuple(sorted({variable.index(own) for own in state}))
    if not states or len(states) == len(variable.states) > 1:
        raise HowsureError(f"The outcome must be some of the states of {variable.name!r}, not none or all of them.")
    return states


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
    whole, ask = _distribution(fit, gap, settings), partial(Contrast, gap)
    causal, error = any(Request(gap.targets, side).is_causal for side in gap.sides), whole.monte_carlo
    found, three = spread(fit, whole.values, whole.groups, ask, settings, causal, _bound), slice(LOG_RATIO)
    warnings = question_cautions(fit, whole.part(three), found and found.part(three), settings, ask, DIFFERENCE)
    general = (message for side in gap.sides for message in target_cautions(fit, gap.targets, side))
    if found is not None and error is not None:
        found = error.allowed_for(found, *_BOUNDS)
    every = estimates(whole.values, found, settings, tuple(dict.fromkeys((*warnings, *general))))
    first, second, difference = every[three]
    sampling = error and error.summary(list(_NAMES))
    for result, undefined in ((LOG_RATIO, (0,)), (LOG_ODDS_RATIO, (0, 1))):
        ratio = _ratio(every[result], found, result)
        every[result] = replace(ratio, value=np.nan) if first.value == second.value in undefined else ratio
        if sampling is not None:
            absolute = sampling.errors[_NAMES[result]] * every[result].value
            sampling.errors[_NAMES[result]] = float(np.nan_to_num(absolute, nan=np.inf, posinf=np.inf))
    return Comparison(gap.questions, first, second, difference, every[LOG_RATIO], sampling, every[LOG_ODDS_RATIO], gap)


def _distribution(fit: Fit, gap: Gap, settings: IntervalSettings) -> Distribution:
    states = list(gap.states)
    one, other = distributions(fit, [Request(gap.targets, side) for side in gap.sides], settings)
    values = contrasted(*(own.values[states].sum(keepdims=True) for own in (one, other)))[:, 0]
    groups = [
        contrasted(first[states].sum(axis=0), second[states].sum(axis=0))
        for first, second in zip(one.groups, other.groups, strict=True)
    ]
    if fit.pool and groups and not settings.fixed_graph:
        groups = _with_weak_arcs(groups, values, weak_arc_error(fit, gap.target, gap.sides), settings.seed)
    return Distribution(values, groups, _monte_carlo(values, states, one.monte_carlo, other.monte_carlo))


def _with_weak_arcs(groups: list[Floats], values: Floats, error: float, seed: int) -> list[Floats]:
    """Draws whose difference is at least as unsure as `error` times the standard deviation of one case."""
    mean, random = values[:DIFFERENCE].mean(), generator(seed, Stream.WEAK_ARCS)
    found = []
    for group in groups:
        lacking = max(0, error**2 * mean * (1 - mean) - np.nanvar(group[DIFFERENCE]))
        log_odds = random.normal(0, np.sqrt(lacking) / max(mean * (1 - mean), 1e-12), group.shape[1])
        odds = np.exp(np.clip(log_odds, -10, 10) / 2 * [[1], [-1]])
        moved = contrasted(*(group[:DIFFERENCE] * odds / (1 + group[:DIFFERENCE] * (odds - 1))))
        found.append(np.vstack((group[:DIFFERENCE], moved[DIFFERENCE:])))
    return found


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
    return MonteCarlo(sampled[0].sampler, found, np.full(len(values), max(own.noise[states].max() for own in sampled)))


def _ratio(log_ratio: Estimate, found: Spread | None, result: int) -> Estimate:
    with np.errstate(over="ignore", invalid="ignore"):
        value = float(np.exp(log_ratio.value))
        if found is None:
            return replace(log_ratio, value=value)
        sd = value * found.sds[:, result].max() if found.draws is None else np.exp(found.draws[result]).std(ddof=1)
        low, high = np.exp(np.array([log_ratio.low, log_ratio.high])).tolist()
    return replace(log_ratio, value=value, sd=float(np.inf if np.isnan(sd) else sd), low=low, high=high)


def _bound(means: Floats, variances: Floats, tails: tuple[float, float]) -> tuple[Floats, Floats]:
    """Betas for the two sides and, moved from (-1, 1) to (0, 1), their difference; a normal for the log ratios."""
    scale = np.where(np.arange(len(_NAMES)) == DIFFERENCE, 2, 1)
    ends = beta_interval((means + scale - 1) / scale, variances / scale**2, tails)
    low, high = (end * scale - (scale - 1) for end in ends)
    for end, tail in zip((low, high), tails, strict=True):
        end[:, LOG_RATIO:] = means[:, LOG_RATIO:] + NormalDist().inv_cdf(tail) * np.sqrt(variances[:, LOG_RATIO:])
    return low, high

"""Questions about a number itself: its mean, the difference of two means, and ranges of the user's own."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.cuts import bin_labels
from howsure.core.display import renderers
from howsure.core.errors import HowsureError
from howsure.core.estimate import Estimate
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.core.parallel import generator
from howsure.core.ranges import Between
from howsure.core.schema import Variable
from howsure.core.streams import Stream
from howsure.intervals.cautions import target_cautions
from howsure.intervals.measures import Measure, mean_measure, ranges_measure
from howsure.intervals.methods import DRAWING
from howsure.intervals.settings import IntervalSettings
from howsure.intervals.spread import Spread, estimates, summarize
from howsure.questions.advice import Advice, Goal
from howsure.questions.answers import Answer, question_cautions
from howsure.questions.asking import Distribution, distributions
from howsure.questions.comparison import Comparison
from howsure.questions.monte_carlo import Sampling
from howsure.questions.solvers import Request
from howsure.questions.weak_arcs import weak_arc_error

_SHORT = ("variable", "given", "support", "needed")  # a mean names no kinds of case


@dataclass(frozen=True, repr=False)
class Mean(Estimate):
    """An Estimate in the units of its variable. `question` is such as "mean(Y | X=1)", and `rows` lie behind it."""

    question: str = ""
    rows: float = 0
    sampling: Sampling | None = field(default=None, compare=False)

    def _repr_html_(self) -> str:
        return renderers["html"](self)


@dataclass(frozen=True, repr=False)
class MeanComparison(Comparison):
    """Of two means. The `ratio` is NaN unless both are surely above 0."""


def mean(fit: Fit, target: int, evidence: Evidence, settings: IntervalSettings) -> Mean:
    (found,) = _asked(fit, target, [evidence], settings, mean_measure)
    spread = _spread(found, settings, -np.inf, np.inf)
    warnings = (*question_cautions(fit, found, spread, settings, None), *target_cautions(fit, (target,), evidence))
    sampling = found.monte_carlo and found.monte_carlo.summary(["mean"])
    (own,) = estimates(found.values, spread, settings, warnings)
    return Mean(**asdict(own), question=_question(fit, target, evidence), rows=fit.rows, sampling=sampling)


def compare_means(fit: Fit, target: int, sides: tuple[Evidence, Evidence], settings: IntervalSettings) -> Comparison:
    one, other = _asked(fit, target, sides, settings, partial(mean_measure, squares=True))
    means, squares = np.column_stack((one.values, other.values))
    groups = [np.array([first[0], second[0]]) for first, second in zip(one.groups, other.groups, strict=True)]
    moved = groups
    if fit.pool and groups and not settings.fixed_graph:
        error = weak_arc_error(fit, target, sides) * math.sqrt(max((squares - means**2).mean(), 0))
        moved = [_apart(group, error, settings.seed) for group in groups]
    has_ratio = (means > 0).all() and all(np.nanquantile(own, 0.001, axis=1).min() > 0 for own in moved)

    def contrasts(pair: Floats) -> Floats:
        return np.array([pair[0] - pair[1], pair[0] / pair[1] if has_ratio else 0 * pair[0]])

    drawn = [np.vstack((own, contrasts(apart))) for own, apart in zip(groups, moved, strict=True)]
    drawn = [np.where(np.isnan(own[2]), np.nan, own) for own in drawn]
    spread = summarize(drawn, settings.tails) if drawn else None
    warnings = [message for side in sides for message in target_cautions(fit, (target,), side)]
    for place, own in enumerate((one, other)):
        warnings += question_cautions(
            fit, own.part(slice(1)), spread and spread.part(slice(place, place + 1)), settings, None
        )
    *amounts, ratio = estimates(np.append(means, contrasts(means)), spread, settings, tuple(dict.fromkeys(warnings)))
    questions = _question(fit, target, sides[0]), _question(fit, target, sides[1])
    names = (*questions, " - ".join(questions))
    first, second, difference = (
        Mean(**asdict(own), question=name, rows=fit.rows) for own, name in zip(amounts, names, strict=True)
    )
    if not has_ratio:
        ratio = replace(ratio, value=math.nan, sd=None, low=None, high=None)
    return MeanComparison(questions, first, second, difference, ratio, sampling=_sampling(one, other))


def mean_advice(fit: Fit, found: Mean, goal: Goal) -> Advice:
    """The variance is taken to fall as one over the rows."""
    if found.sd is None or not found.rows:
        raise HowsureError("Advice on a mean needs a model that was fitted to rows. Fit one, and ask it for the mean.")
    variance = np.array(found.sd**2 * found.rows)
    rows = max(1, math.ceil(goal.cases(variance, goal.margins(np.array(found.value)))))
    short: dict[str, list[object]] = {name: [] for name in _SHORT}
    unseen = {name: short[name] for name in _SHORT[:2]}
    return Advice(
        rows <= fit.rows, rows, fit.rows, found.question, goal.epsilon, goal.delta, goal.rule, (), short, unseen,
        fit.origin.library, relative=goal.relative,
    )  # fmt: skip


def _apart(pairs: Floats, error: float, seed: int) -> Floats:
    """Draws of two means, whose difference has a standard deviation of at least `error`."""
    lacking = math.sqrt(max(0, error**2 - np.nanvar(pairs[0] - pairs[1])))
    return pairs + generator(seed, Stream.WEAK_ARCS).normal(0, lacking, pairs.shape[1]) * np.array([[0.5], [-0.5]])


def _sampling(one: Distribution, other: Distribution) -> Sampling | None:
    if (sampled := one.monte_carlo or other.monte_carlo) is None:
        return None
    first, second = (float(own.monte_carlo.found.errors[0]) if own.monte_carlo else 0.0 for own in (one, other))
    errors = {"first": first, "second": second, "difference": math.hypot(first, second)}
    return replace(sampled.part(slice(1)).summary(["first"]), errors=errors)


def in_ranges(fit: Fit, target: int, cuts: tuple[float, ...], evidence: Evidence, settings: IntervalSettings) -> Answer:
    (found,) = _asked(fit, target, [evidence], settings, lambda own, within: ranges_measure(own, cuts, within))
    variable, spread = fit.schema.variables[target], _spread(found, settings, 0, 1)
    blank = variable.blank_state if len(found.values) > len(cuts) + 1 else None
    shown = Variable(variable.name, (*bin_labels(cuts), *filter(None, [blank])), cuts, True, blank)
    own = estimates(found.values, spread, settings, question_cautions(fit, found, spread, settings, None))
    sampling = found.monte_carlo and found.monte_carlo.summary(shown.states)
    return Answer(fit, (target,), evidence, own, spread, sampling, recut=shown)


def _asked(
    fit: Fit, target: int, sides: Sequence[Evidence], settings: IntervalSettings,
    measure: Callable[[Variable, Between | None], Measure],
) -> list[Distribution]:  # fmt: skip
    """A range of the target itself goes to the measure, which knows the number more finely than its cells do."""
    variable, requests = fit.schema.variables[target], []
    for evidence in sides:
        within = dict(evidence.numbers).get(target)
        if isinstance(within, float) or (within is not None and target in evidence.forced):
            raise HowsureError(f"{variable.name!r} is both asked about and fixed. Leave it out of the evidence.")
        requests.append(Request((target,), evidence.with_number(target, None), True, measure(variable, within)))
    require_draws(fit, settings)
    found = distributions(fit, requests, settings)
    if any(np.isnan(own.values).any() for own in found):
        raise HowsureError(f"Under this evidence {variable.name!r} has no number. Check the evidence.")
    return found


def require_draws(fit: Fit, settings: IntervalSettings) -> None:
    if fit.is_uncertain and settings.method not in DRAWING:
        raise HowsureError(
            f"The {settings.method} method works on the probabilities of states, not on means, cuts or curves. "
            "Use the posterior or bootstrap method."
        )


def _spread(found: Distribution, settings: IntervalSettings, lowest: float, highest: float) -> Spread | None:
    if not found.groups:
        return None
    spread = summarize(found.groups, settings.tails)
    return spread if found.monte_carlo is None else found.monte_carlo.allowed_for(spread, lowest, highest)


def _question(fit: Fit, target: int, evidence: Evidence) -> str:
    return "mean" + evidence.question(fit.schema, fit.schema.names[target]).removeprefix("P")

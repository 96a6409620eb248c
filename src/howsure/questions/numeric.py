"""Questions about a number itself: its mean, a quantile, the difference of two means, and ranges of the user's own."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.display import renderers
from howsure.core.errors import HowsureError
from howsure.core.estimate import Estimate
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.core.grid import Grid
from howsure.core.histogram import FEWEST_CASES
from howsure.core.labels import label
from howsure.core.schema import Variable
from howsure.intervals.cautions import target_cautions
from howsure.intervals.measures import mean_measure, numbers_of, quantile_measure
from howsure.intervals.methods import require_draws
from howsure.intervals.settings import IntervalSettings
from howsure.intervals.spread import Bounds, Spread, estimates, summarize
from howsure.questions.account import few_rows_cautions, matching_rows
from howsure.questions.answers import Answer, question_cautions
from howsure.questions.asking import Distribution, distributions
from howsure.questions.comparison import Comparison
from howsure.questions.monte_carlo import Sampling
from howsure.questions.requests import Request, cut_request, measured
from howsure.questions.sides import Sides, condition, overlap_cautions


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


def mean(fit: Fit, target: int, evidence: Evidence, up_to: float | None, settings: IntervalSettings) -> Mean:
    request = measured(fit.schema, target, evidence, partial(mean_measure, up_to=up_to))
    return _amount(fit, request, evidence, mean_question(fit, target, evidence.describe(fit.schema), up_to), settings)[
        0
    ]


def quantile(fit: Fit, target: int, level: float, evidence: Evidence, settings: IntervalSettings) -> Mean:
    variable, given = fit.schema.variables[target], evidence.describe(fit.schema)
    request = measured(fit.schema, target, evidence, lambda variable, within: quantile_measure(variable, level, within))
    name = "median" if level == 0.5 else f"{100 * level:g}% quantile"
    found, draws = _amount(fit, request, evidence, f"{name}({variable.name}{given and ' | '}{given})", settings)
    if (grid := variable.grid) is None:
        return found
    for end, limit, sign, reach in (("low", grid.low, -1, "down to"), ("high", grid.high, 1, "as far as")):
        reason = f"The data tells of {variable.name!r} only {reach} {limit:.12g}"
        if grid.open[sign > 0] and found.value == limit:
            raise HowsureError(f"{reason}, and its {name} lies beyond that. Ask for the chance by then, with cuts=.")
        if grid.open[sign > 0] and np.mean(draws == limit) > settings.tails[0]:
            warnings = (*found.warnings, f"{reason}, and its {name} may lie beyond that.")
            found = replace(found, warnings=warnings, **{end: sign * math.inf})  # type: ignore[arg-type]
        elif not grid.open[sign > 0] and grid.edges and found.sd is not None:
            found = _within_outer_group(
                found, draws, variable.name, grid, sign, level if sign < 0 else 1 - level, settings
            )
    return found


def _within_outer_group(
    found: Mean, draws: Floats, name: str, grid: Grid, sign: int, beyond: float, settings: IntervalSettings
) -> Mean:
    """The few outermost cases are kept only as their mean, so a quantile among them may lie anywhere in their range."""
    end, limit, edge, point = (
        ("low", grid.low, grid.edges[0], grid.points[0])
        if sign < 0
        else ("high", grid.high, grid.edges[-1], grid.points[-1])
    )
    if point == limit or not np.mean(sign * (draws - edge) > 0) > settings.tails[0]:
        return found
    if beyond * found.rows < 1:
        raise HowsureError(
            f"{found.rows:,.0f} rows are too few to tell that quantile of {name!r}, as not one would lie beyond it. "
            "Ask for one nearer the middle."
        )
    ends = {end: limit}
    if sign * (found.value - edge) > 0:
        inner = "high" if sign < 0 else "low"
        ends[inner] = sign * min(sign * edge, sign * getattr(found, inner))
    return replace(found, **ends)  # type: ignore[arg-type]


def _amount(
    fit: Fit, request: Request, evidence: Evidence, question: str, settings: IntervalSettings
) -> tuple[Mean, Floats]:
    (found,) = asked(fit, [request], settings)
    assert request.measure is not None and request.targets
    spread = _spread(found, settings, request.measure.bounds)
    warnings = question_cautions(fit, found, spread, settings, request=request)
    warnings += target_cautions(fit, request.targets, evidence)
    sampling = found.monte_carlo and found.monte_carlo.summary(["mean"])
    (amount,) = estimates(found.values, spread, settings, warnings)
    return Mean(**vars(amount), question=question, rows=fit.rows, sampling=sampling), np.hstack(
        [[np.nan], *map(np.ravel, found.groups)]
    )


def compare_means(fit: Fit, target: int, sides: Sides, up_to: float | None, settings: IntervalSettings) -> Comparison:
    measure = partial(mean_measure, up_to=up_to)
    requests = [measured(fit.schema, target, side, measure)._replace(twin=sides.twin) for side in sides.evidence]
    one, other = asked(fit, requests, settings)
    means, groups = (
        np.append(one.values, other.values),
        list(map(np.vstack, zip(one.groups, other.groups, strict=True))),
    )
    has_ratio = (means > 0).all() and all(np.nanquantile(group, 0.001, axis=1).min() > 0 for group in groups)

    def contrasts(pair: Floats) -> Floats:
        return np.array([*pair, pair[0] - pair[1], np.log(pair[0] / pair[1]) if has_ratio else 0 * pair[0]])

    assert requests[0].measure is not None
    low, high = requests[0].measure.bounds
    bounds = np.array([low, low, low - high, -np.inf]), np.array([high, high, high - low, np.inf])
    drawn = [np.where(np.isnan(group).any(axis=0), np.nan, contrasts(group)) for group in groups]
    spread = summarize(drawn, settings, bounds) if drawn else None
    warnings = [message for side in sides.evidence for message in target_cautions(fit, (target,), side)]
    for place, side in enumerate((one, other)):
        warnings += question_cautions(fit, side, spread and spread.part(slice(place, place + 1)), settings)
        if spread is not None and settings.few_worlds:
            warnings += few_rows_cautions(fit, requests[place], side.values, spread.sds[:, place], settings)
    warnings += overlap_cautions(fit, sides, (one.unsupported, other.unsupported))
    *amounts, log_ratio = estimates(contrasts(means), spread, settings, tuple(dict.fromkeys(warnings)))
    first, second = (
        mean_question(fit, target, condition(fit.schema, side, sides.among), up_to) for side in sides.evidence
    )
    named = zip(amounts, (first, second, f"{first} - {second}"), strict=True)
    each = [Mean(**vars(amount), question=name, rows=fit.rows) for amount, name in named]
    ratio = (
        log_ratio.exponential() if has_ratio else Estimate(math.nan, level=settings.level, warnings=log_ratio.warnings)
    )
    unsupported = min(one.unsupported + other.unsupported, 1)
    return MeanComparison(
        (first, second), each[0], each[1], each[2], ratio, _sampling(one, other), unsupported=unsupported,
        _sides=sides, _target=target, _spread=_spread_of(fit.schema.variables[target], fit, up_to), _fit=fit,
        _settings=settings,
    )  # fmt: skip


def _spread_of(variable: Variable, fit: Fit, up_to: float | None) -> float:
    """The number's standard deviation over all cases."""
    request = Request((fit.schema.index(variable.name),), Evidence(), cells=True)
    points = np.minimum(numbers_of(variable), math.inf if up_to is None else up_to)
    if variable.grid is None:
        shares = distributions(fit, [request], IntervalSettings(), draws=False)[0].values[: len(points)]
    else:
        shares = np.array(variable.grid.masses)
    return float(np.sqrt(np.cov(points, aweights=shares, ddof=0)))


def _sampling(one: Distribution, other: Distribution) -> Sampling | None:
    if (sampled := one.monte_carlo or other.monte_carlo) is None:
        return None
    first, second = (float(side.monte_carlo.found.errors[0]) if side.monte_carlo else 0.0 for side in (one, other))
    errors = {"first": first, "second": second, "difference": math.hypot(first, second)}
    return replace(sampled.part(slice(1)).summary(["first"]), errors=errors)


def in_ranges(
    fit: Fit, targets: tuple[int, ...], cuts: tuple[float, ...], evidence: Evidence, settings: IntervalSettings
) -> Answer:
    is_alone = len(targets) == 1 and targets[0] not in dict(evidence.numbers)
    request, shown = cut_request(fit.schema, targets, cuts, evidence, allow_empty=is_alone)
    (found,) = asked(fit, [request], settings)
    spread = _spread(found, settings, (0, 1))
    if spread is not None and is_alone:
        spread = _with_unseen_ranges(fit, targets[0], cuts, evidence, spread, settings)
    chances = estimates(
        found.values, spread, settings, question_cautions(fit, found, spread, settings, request=request)
    )
    sampling = found.monte_carlo and found.monte_carlo.summary(
        list(map(", ".join, product(*(own.states for own in shown))))
    )
    return Answer(fit, targets, evidence, chances, spread, sampling, request, shown, settings)


def _with_unseen_ranges(
    fit: Fit, target: int, cuts: tuple[float, ...], evidence: Evidence, spread: Spread, settings: IntervalSettings
) -> Spread:
    """No world has a range that holds none of the histogram's points, so its bound is Jeffreys' for such rows."""
    grid, unseen = fit.schema.variables[target].grid, spread.highs.max(axis=0) == 0
    if grid is None or not unseen.any():
        return spread
    from scipy.special import betaincinv

    (rows,) = matching_rows(fit, (target,), evidence, [[*evidence.observed, *evidence.intervened]])
    ends = np.resize([-math.inf, *cuts, math.inf], len(unseen) + 1)
    hidden = FEWEST_CASES / 2 * ((ends[:-1] < grid.high) & (ends[1:] > grid.low))  # a group's cases may lie in it
    highs = betaincinv(hidden + 0.5, rows + 0.5, settings.tails[1])
    lows = np.minimum(spread.lows, max(1 - highs[unseen].max(), 0))  # of a range that holds all the rest
    return replace(spread, lows=lows, highs=np.where(unseen, highs, spread.highs))


def asked(fit: Fit, requests: Sequence[Request], settings: IntervalSettings) -> list[Distribution]:
    require_draws(fit, settings)
    found = distributions(fit, requests, settings)
    if any(np.isnan(side.values).any() for side in found):
        name = fit.schema.names[(requests[0].targets or (0,))[0]]
        raise HowsureError(f"Under this evidence {name!r} has no number. Check the evidence.")
    return found


def _spread(found: Distribution, settings: IntervalSettings, bounds: Bounds) -> Spread | None:
    if not found.groups:
        return None
    spread = summarize(found.groups, settings, bounds)
    return spread if found.monte_carlo is None else found.monte_carlo.allowed_for(spread, *bounds)


def mean_question(fit: Fit, target: int, given: str, up_to: float | None) -> str:
    horizon = "" if up_to is None else f" up to {label(up_to)}"
    return f"mean({fit.schema.names[target]}{horizon}{given and ' | '}{given})"

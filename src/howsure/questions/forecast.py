"""A series at every step, from one pass."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.errors import HowsureError, listing
from howsure.core.estimate import Estimate
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.core.schema import Variable
from howsure.core.steps import at_step
from howsure.intervals.cautions import target_cautions
from howsure.intervals.measures import mean_measure
from howsure.intervals.settings import IntervalSettings
from howsure.intervals.spread import estimates, summarize
from howsure.questions.answers import question_cautions
from howsure.questions.asking import Distribution, distributions
from howsure.questions.requests import Request

MEAN = "mean"


@dataclass(frozen=True)
class Path:
    """`estimates` has a list for each step from 0, with one for each of the `states`, or of a number its mean."""

    question: str
    series: str
    states: tuple[str, ...]
    is_mean: bool
    estimates: list[list[Estimate]]
    unit: str
    warnings: tuple[str, ...]
    inner: dict[float, Floats]  # for further levels, the intervals' (ends, steps, states)

    @property
    def axis(self) -> str:
        return f"Step (each is {self.unit})" if self.unit else "Step"

    def position(self, state: object) -> int:
        if self.is_mean:
            raise HowsureError(f"{self.series!r} is a number, and its forecast is its mean. Leave state out.")
        return Variable(self.series, self.states).index(state)

    def likeliest(self, most: int) -> list[int]:
        """So many states, in their own order."""
        peaks = np.max([[own.value for own in step] for step in self.estimates], axis=0)
        return sorted(np.argsort(-peaks, kind="stable")[:most].tolist())

    def columns(self) -> dict[str, Any]:
        every = [own for step in self.estimates for own in step]
        return {
            "step": [step for step in range(len(self.estimates)) for _ in self.states],
            "state": list(self.states) * len(self.estimates),
            **{name: [getattr(own, name) for own in every] for name in ("value", "low", "high")},
        }


def require_series(fit: Fit, name: object) -> str:
    if fit.steps is None:
        raise HowsureError(
            "A forecast needs a network over time. Fit one with time= (--time), or type one with 'start' and parents "
            "such as 'Wear@-1'."
        )
    if str(name) not in fit.steps.names:
        raise HowsureError(f"{name!r} is not a series. Choose from {listing(fit.steps.series)}, without a step.")
    return str(name)


def forecast(
    fit: Fit, series: str, last: int, evidence: Evidence, settings: IntervalSettings, inner_levels: Sequence[float] = ()
) -> Path:
    """`fit` is unrolled to `last` or beyond."""
    assert fit.steps is not None
    targets = [fit.schema.index(at_step(series, step)) for step in range(last + 1)]
    variable = fit.schema.variables[targets[0]]
    is_mean = variable.grid is not None
    (every,) = distributions(fit, [Request(None, evidence, is_mean)], settings)
    bounds = mean_measure(variable).bounds if is_mean else (0, 1)
    starts = np.cumsum([0, *(fit.schema.fine if is_mean else fit.schema).sizes])
    parts = [every.part(slice(starts[target], starts[target + 1])) for target in targets]
    if is_mean:
        parts = [_mean(fit, target, own, evidence) for target, own in zip(targets, parts, strict=True)]
    values = np.concatenate([own.values for own in parts])
    groups = [np.vstack(own) for own in zip(*(part.groups for part in parts), strict=True)]
    spread, size = summarize(groups, settings, bounds) if groups else None, len(parts[0].values)
    found, warnings = [], target_cautions(fit, targets[-1:], evidence)
    for step, part in enumerate(parts):
        own = spread and spread.part(slice(step * size, (step + 1) * size))
        warnings += question_cautions(fit, part, own, settings, None) if step == last else ()
        if own is not None and part.monte_carlo is not None:
            own = part.monte_carlo.allowed_for(own, *bounds)
        found.append(estimates(values[step * size : (step + 1) * size], own, settings, ()))
    question = evidence.question(fit.schema, series)
    question, states = (MEAN + question[1:], (MEAN,)) if is_mean else (question, variable.states)
    inner = {
        level: np.reshape(summarize(groups, replace(settings, level=level), bounds).around(values)[1:], (2, -1, size))
        for level in inner_levels
        if groups and level < settings.level
    }
    return Path(question, series, states, is_mean, found, fit.steps.unit, tuple(dict.fromkeys(warnings)), inner)


def _mean(fit: Fit, target: int, cells: Distribution, evidence: Evidence) -> Distribution:
    known = dict(evidence.numbers).get(target)
    if isinstance(known, float):
        return Distribution(np.array([known]), [np.full((1, own.shape[1]), known) for own in cells.groups], None)
    return cells.measured(mean_measure(fit.schema.variables[target], known))

"""An answer or a mean against a number."""

from dataclasses import dataclass, replace

import numpy as np

from howsure.core.arrays import Flags, Floats
from howsure.core.errors import HowsureError
from howsure.core.estimate import Estimate
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.intervals.cautions import target_cautions
from howsure.intervals.methods import require_draws
from howsure.intervals.settings import IntervalSettings
from howsure.intervals.spread import estimates, summarize
from howsure.questions.asking import distributions
from howsure.questions.numeric import mean_question
from howsure.questions.sides import Outcome


@dataclass(frozen=True, eq=False)
class Curve:
    """An Estimate at each of the `numbers`, the centres of the cells of `by`. A `tied` one stands by itself."""

    question: str
    by: str
    numbers: Floats
    tied: Flags
    estimates: list[Estimate]
    is_mean: bool
    warnings: tuple[str, ...]

    def runs(self) -> list[list[tuple[float, Estimate]]]:
        """The stretches that a line joins."""
        starts = np.flatnonzero(self.tied[1:] | self.tied[:-1]) + 1
        places = np.split(np.arange(len(self.numbers)), starts)
        return [[(float(self.numbers[place]), self.estimates[place]) for place in run] for run in places]


def curve(
    fit: Fit, target: int, state: int | None, by: int, evidence: Evidence, intervene: bool, settings: IntervalSettings,
    points: int = 16,
) -> Curve:  # fmt: skip
    """The probability of a `state`, or with None the mean. With `intervene`, the number is set and not observed."""
    variable, across = fit.schema.variables[target], fit.schema.variables[by]
    if (grid := across.grid) is None:
        raise HowsureError(
            f"A curve runs along a number, and the model holds {across.name!r} as states. Use compare or query for it."
        )
    if by == target or {by, target} & {*evidence.observed, *evidence.intervened}:
        raise HowsureError("A curve is of one variable against another, and neither may be in the evidence too.")
    require_draws(fit, settings)
    shown = grid.coarsened(across.cuts or (), points)
    numbers = shown.centres[int(grid.open[0]) : len(shown.centres) - grid.open[1]]
    asked = replace(evidence, forced=tuple(sorted((*evidence.forced, by)))) if intervene else evidence
    outcome = Outcome(
        target,
        None if state is None else (state,),
        variable.grid.high if variable.grid and variable.grid.open[1] else None,
    )
    requests = [outcome.request(fit.schema, asked.with_number(by, number)) for number in numbers.tolist()]
    found = distributions(fit, requests, settings)
    values = np.array([outcome.read(point.values) for point in found])
    groups = [
        np.array(list(map(outcome.read, parts))) for parts in zip(*(point.groups for point in found), strict=True)
    ]
    bounds = requests[0].measure.bounds if requests[0].measure else (0, 1)
    warnings = (*fit.warnings, *target_cautions(fit, (target,), asked.with_number(by, grid.mean)))
    condition = ", ".join(
        filter(None, [f"do({across.name})" if intervene else across.name, evidence.describe(fit.schema)])
    )
    question = (
        mean_question(fit, target, condition, outcome.up_to)
        if state is None
        else f"P({variable.setting(state)} | {condition})"
    )
    along = estimates(values, summarize(groups, settings, bounds) if groups else None, settings)
    return Curve(
        question, across.name, numbers, shown.tied[np.isin(shown.centres, numbers)], along, state is None, warnings
    )

"""The chance of lasting past each time, or of one kind of event by then, in one or several groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.errors import HowsureError
from howsure.core.estimate import Estimate
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.core.network import probability_name
from howsure.core.ranges import Between
from howsure.core.schema import Variable
from howsure.fitting.censoring import follow_up_columns
from howsure.intervals.cautions import target_cautions
from howsure.intervals.measures import Measure, too_few_cases
from howsure.intervals.settings import IntervalSettings
from howsure.intervals.spread import estimates, summarize
from howsure.questions.answers import question_cautions
from howsure.questions.numeric import asked
from howsure.questions.requests import Request, cut_request


@dataclass(frozen=True, eq=False)
class Survival:
    """`curves` has an Estimate at each of the `times`, for each group. Without groups, the one label is empty."""

    question: str
    time: str
    event: str | None  # such as "Cause=cancer"; None where the curves are the chance of lasting
    times: tuple[float, ...]
    curves: dict[str, list[Estimate]]
    warnings: tuple[str, ...]

    def lines(self) -> list[tuple[str, float, Estimate]]:
        return [
            (group, *point) for group, curve in self.curves.items() for point in zip(self.times, curve, strict=True)
        ]

    def columns(self) -> dict[str, Sequence[Any]]:
        groups, times, found = zip(*self.lines(), strict=True)
        numbers = {name: [getattr(estimate, name) for estimate in found] for name in ("value", "low", "high")}
        return {"group": list(groups), "time": list(times), **numbers}


def follow_ups(fit: Fit) -> list[int]:
    """The times that were fitted with `censored=`, and other numbers of which some are only lower bounds."""
    named = follow_up_columns(fit.origin)[0]
    return [at for at, time in enumerate(fit.schema) if time.grid and (time.name in named or time.grid.open[1])]


def kind_of_event(fit: Fit, time: int) -> int | None:
    """Where events compete, the variable that says which came first."""
    status = dict(zip(*follow_up_columns(fit.origin), strict=True)).get(fit.schema.names[time])
    return fit.schema.index(status) if status in fit.schema else None


def survival(
    fit: Fit, time: int, evidence: Evidence, settings: IntervalSettings, *,
    by: int | None = None, event: Any = None, at: tuple[float, ...] | None = None, intervene: bool = False,
) -> Survival:  # fmt: skip
    """With an `event`, its cumulative incidence. With `intervene`, each state of `by` is set and not observed."""
    schema, name = fit.schema, fit.schema.names[time]
    edges = curve_times(schema.variables[time])
    targets: tuple[int, ...] = (time,)
    state = happened = None
    if event is not None:
        if (status := kind_of_event(fit, time)) is None:
            raise HowsureError(f"{name!r} ends in only one kind of event. Leave event out.")
        targets, state = (time, status), schema.variables[status].index(event)
        happened = schema.variables[status].setting(state)
    groups, times = _groups(fit, targets, evidence, by, intervene), at or edges
    requests = [_request(fit, targets, state, times, group) for group in groups.values()]
    curves, warnings = {}, list[str]()
    for label, request, found in zip(groups, requests, asked(fit, requests, settings), strict=True):
        spread = summarize(found.groups, settings, (0, 1)) if found.groups else None
        warnings += question_cautions(fit, found, spread, settings, request=request)
        warnings += target_cautions(fit, targets, groups[label])
        curves[label] = estimates(found.values, spread, settings)
    across = "" if by is None else f"do({schema.names[by]})" if intervene else schema.names[by]
    outcome = f"{name} > t" if happened is None else f"{name} <= t, {happened}"
    question = probability_name(outcome, ", ".join(filter(None, (across, evidence.describe(schema)))))
    return Survival(question, name, happened, times, curves, tuple(dict.fromkeys(warnings)))


def curve_times(time: Variable) -> tuple[float, ...]:
    """The edges of the histogram, at which it is exact. Its last cases tell nothing of later times."""
    if (grid := time.grid) is None:
        raise HowsureError(
            f"A survival curve runs along a time, and the model holds {time.name!r} as states. Use query."
        )
    start = [0.0] * (grid.low >= 0 and not grid.open[0])
    return tuple(sorted({*start, *grid.edges})) or (grid.high,)


def _groups(
    fit: Fit, targets: tuple[int, ...], evidence: Evidence, by: int | None, intervene: bool
) -> dict[str, Evidence]:
    if by is None:
        if intervene:
            raise HowsureError("intervene sets the variable that by= (--by) names. Name one, or leave intervene out.")
        return {"": evidence}
    variable = fit.schema.variables[by]
    if by in (*targets, *evidence.observed, *evidence.intervened):
        raise HowsureError(f"{variable.name!r} makes the groups, so it can't also be asked about, given or set.")
    return {
        variable.setting(state): evidence.amended(
            Evidence(do=((by, state),)) if intervene else Evidence(((by, state),))
        )
        for state in range(len(variable.states))
    }


def _request(
    fit: Fit, targets: tuple[int, ...], event: int | None, times: tuple[float, ...], evidence: Evidence
) -> Request:
    request, (stretches, *_) = cut_request(fit.schema, targets, times, evidence, allow_empty=True)
    if (grid := (time := fit.schema.variables[targets[0]]).grid) is not None and times[-1] >= grid.points[-1]:
        raise too_few_cases(time, Between(times[-1], strict_low=True))
    in_stretches = request.measure
    assert in_stretches is not None

    def by_each_time(cells: Floats) -> Floats:
        shares = in_stretches.of(cells).reshape(len(stretches.states), -1, *cells.shape[1:])[: len(times) + 1]
        with np.errstate(invalid="ignore"):
            ended = np.cumsum(shares[:-1, event or 0], axis=0) / shares.sum(axis=(0, 1))
        return np.clip(1 - ended if event is None else ended, 0, 1)

    return request._replace(measure=Measure(by_each_time))

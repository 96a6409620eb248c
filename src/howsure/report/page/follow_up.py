"""A report's survival curves."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from howsure.core.errors import ImpossibleEvidenceError, TooLargeError
from howsure.core.estimate import Estimate
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.core.labels import label
from howsure.intervals.settings import IntervalSettings
from howsure.questions.survival import curve_times, follow_ups, kind_of_event, survival
from howsure.report.axes import round_numbers_within
from howsure.report.markup import chance_with_range
from howsure.report.outcome import clause
from howsure.report.page.charts import MOST_LINES, Chart, Line, chart
from howsure.report.wording import state_name

_MOST_TIMES, _MOST_GROUPINGS = 2, 3


def survival_charts(fit: Fit, causes: Iterable[int], telling: Iterable[int], settings: IntervalSettings) -> list[Chart]:
    """For each censored time: all cases, competing events, each of the `causes` as set, and the `telling` groups."""
    groupings = [*((cause, True) for cause in dict.fromkeys(causes)), *((group, False) for group in telling)]
    return [drawn for time in follow_ups(fit)[:_MOST_TIMES] for drawn in _charts(fit, time, groupings, settings)]


def _charts(fit: Fit, time: int, groupings: Sequence[tuple[int, bool]], settings: IntervalSettings) -> Iterator[Chart]:
    name, status = fit.schema.names[time], kind_of_event(fit, time)
    edges = curve_times(fit.schema.variables[time])
    # The summary tells of a round time halfway, where the curve is known best.
    horizons = round_numbers_within(edges[0], edges[-1])
    horizon = horizons[len(horizons) // 2]

    times = tuple(sorted({*edges, horizon}))
    curves = partial(survival, fit, time, Evidence(), settings, at=times)

    def drawn(title: str, group: int | None, found: Iterable[Sequence[Estimate]]) -> Chart:
        """`found` has a curve for each state of the `group`."""
        variable, lines, told = None if group is None else fit.schema.variables[group], [], []
        for state, curve in enumerate(found):
            points = dict(zip(times, curve, strict=True))
            run = [(at, points[at]) for at in edges]
            lines.append(Line([run], state_name(variable, state) if variable else ""))
            told.append(chance_with_range(points[horizon]) + (f" when {clause(variable, state)}" if variable else ""))
        return chart(title, name, f"At {label(horizon)} it is {'; '.join(told)}.", lines, chances=True)

    yield drawn("The chance of lasting, over all cases", None, curves().curves.values())
    if status is not None:
        kinds = (curves(event=kind).curves[""] for kind in fit.schema.variables[status].states[:MOST_LINES])
        yield drawn(f"The chance that each {fit.schema.names[status]} has come first", status, kinds)
    usable = [pair for pair in groupings if pair[0] not in (time, status) and fit.schema.sizes[pair[0]] <= MOST_LINES]
    for by, intervene in usable[:_MOST_GROUPINGS]:
        how = f"if {fit.schema.names[by]} were set for everyone" if intervene else f"by {fit.schema.names[by]}"
        try:
            yield drawn(f"The chance of lasting, {how}", by, curves(by=by, intervene=intervene).curves.values())
        except (ImpossibleEvidenceError, TooLargeError):
            continue

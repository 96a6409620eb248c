"""A report's survival curves."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from howsure.core.errors import ImpossibleEvidenceError, TooLargeError
from howsure.core.estimate import Estimate
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.core.labels import label
from howsure.intervals.settings import IntervalSettings
from howsure.questions.survival import follow_ups, kind_of_event, survival
from howsure.report.axes import round_numbers_within
from howsure.report.markup import chance_with_range
from howsure.report.page.charts import MOST_LINES, Chart, Line, chart
from howsure.report.wording import state_name

_MOST_TIMES, _MOST_GROUPINGS = 2, 3


def survival_charts(fit: Fit, causes: Iterable[int], telling: Iterable[int], settings: IntervalSettings) -> list[Chart]:
    """For each censored time: all cases, competing events, each of the `causes` as set, and the `telling` groups."""
    groupings = [*((cause, True) for cause in dict.fromkeys(causes)), *((group, False) for group in telling)]
    return [drawn for time in follow_ups(fit)[:_MOST_TIMES] for drawn in _charts(fit, time, groupings, settings)]


def _charts(fit: Fit, time: int, groupings: Sequence[tuple[int, bool]], settings: IntervalSettings) -> Iterator[Chart]:
    name, status = fit.schema.names[time], kind_of_event(fit, time)
    overall = survival(fit, time, Evidence(), settings)
    # The summary tells of a round time halfway, where the curve is known best.
    horizons = round_numbers_within(overall.times[0], overall.times[-1])
    horizon = horizons[len(horizons) // 2]

    def drawn(title: str, labels: Sequence[str], questions: Sequence[Mapping[str, object]]) -> Chart:
        def curves(at: tuple[float, ...] | None) -> list[list[Estimate]]:
            found = (survival(fit, time, Evidence(), settings, at=at, **question) for question in questions)  # type: ignore[arg-type]
            return [curve for part in found for curve in part.curves.values()]

        times = tuple(sorted({*overall.times, horizon}))
        lines, told = [], []
        for group, curve in zip(labels, curves(times), strict=True):
            points = list(zip(times, curve, strict=True))
            lines.append(Line([[point for point in points if point[0] in overall.times]], group))
            told.append(chance_with_range(dict(points)[horizon]) + f" for {group}" * bool(group))
        return chart(title, name, f"At {label(horizon)} it is {'; '.join(told)}.", lines, chances=True)

    yield drawn(f"The chance of lasting past each value of {name}", [""], [{}])
    if status is not None:
        kinds = fit.schema.variables[status].states[:MOST_LINES]
        title = f"The chance of each {fit.schema.names[status]} having come first"
        yield drawn(title, kinds, [{"event": kind} for kind in kinds])
    usable = [pair for pair in groupings if pair[0] not in (time, status) and fit.schema.sizes[pair[0]] <= MOST_LINES]
    for by, intervene in usable[:_MOST_GROUPINGS]:
        variable = fit.schema.variables[by]
        title = f"The chance of lasting, {'were everyone given each' if intervene else 'by'} {variable.name}"
        groups = [state_name(variable, state) for state in range(len(variable.states))]
        try:
            yield drawn(title, groups, [{"by": by, "intervene": intervene}])
        except (ImpossibleEvidenceError, TooLargeError):
            continue

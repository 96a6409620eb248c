"""A report's curves: how the outcome goes with each of the numbers that tell most about it."""

from collections.abc import Sequence

from howsure.core.errors import TooLargeError
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.intervals.settings import IntervalSettings
from howsure.questions.curve import Curve, curve
from howsure.questions.survival import follow_ups
from howsure.report.markup import chance
from howsure.report.outcome import Outcome, clause
from howsure.report.page.charts import Chart, Line, chart
from howsure.report.text.decisions import amount

_POINTS = 10  # each is a question of its own, and the charts are small


def curves_of(fit: Fit, outcome: Outcome, telling: Sequence[int], settings: IntervalSettings) -> list[Chart]:
    """Along the numbers among the `telling` variables. An outcome with an open end has no mean to show."""
    variable, times, drawn = fit.schema.variables[outcome.variable], follow_ups(fit), []
    has_mean = variable.grid is not None and not any(variable.grid.open) and outcome.variable not in times
    what = f"The mean of {variable.name}" if has_mean else f"The chance that {clause(variable, outcome.state)}"
    numbers = [at for at in telling if (grid := fit.schema.variables[at].grid) and grid.edges and at not in times]
    for by in numbers:
        try:
            found = curve(
                fit, outcome.variable, None if has_mean else outcome.state, by, Evidence(), False, settings, _POINTS
            )
        except TooLargeError:
            continue
        drawn.append(_drawn(what, found))
    return drawn


def _drawn(what: str, found: Curve) -> Chart:
    wide = found.numbers[-1] - found.numbers[0] > 0.2 * abs(found.numbers).max()

    def told(place: int) -> str:
        point, number = (
            found.estimates[place],
            amount(float(f"{found.numbers[place]:.2g}" if wide else f"{found.numbers[place]:.6g}")),
        )
        return f"{amount(point.value, point) if found.is_mean else chance(point)} where {found.by} is about {number}"

    summary = f"It is {told(0)}, and {told(-1)}."
    return chart(f"{what}, by {found.by}", found.by, summary, [Line(found.runs())], chances=not found.is_mean)

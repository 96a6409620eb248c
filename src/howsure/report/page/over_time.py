"""What a report adds for a network over time: questions at any step, and fan charts."""

from collections.abc import Iterable
from typing import Any

from howsure.core.errors import TooLargeError
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.core.steps import at_step, split_step
from howsure.fitting.unrolling import unrolled
from howsure.intervals.settings import IntervalSettings
from howsure.questions.advice import Goal
from howsure.questions.forecast import Path, forecast
from howsure.report.markup import chance
from howsure.report.outcome import Outcome, clause, event_of
from howsure.report.page.charts import Chart, Line, chart
from howsure.report.page.finding import Finding
from howsure.report.page.questions import Question, findings, listed
from howsure.report.plots.fans import INNER_LEVELS
from howsure.report.text.decisions import amount

_MOST_FANS, _MOST_STATES = 9, 3
_USUAL_STEPS, _MOST_STEPS = 12, 60


def findings_at_steps(
    template: Fit, fit: Fit, questions: Iterable[Question] | None, outcome: Outcome | None, goal: Goal,
    settings: IntervalSettings,
) -> list[Finding]:  # fmt: skip
    """Each question goes to as many steps as it needs. `fit` has the outcome's."""
    if questions is None:
        return findings(fit, None, outcome, goal, settings)
    found = findings(fit, [], outcome, goal, settings)
    for question in listed(questions):
        found += findings(unrolled(template, _horizon(template, question)), [question], None, goal, settings)
    return found


def _horizon(template: Fit, question: Any) -> int:
    assert template.steps is not None
    asked = getattr(question, "_fit", template)
    return (asked.steps and asked.steps.horizon) or template.steps.last_named(question if asked is template else ())


def in_first_steps(template: Fit, fit: Fit, outcome: Outcome) -> Outcome:
    """The same state, at a step that the page shows. Its actions may reach further, and are left out."""
    assert template.steps is not None
    name, step = split_step(fit.schema.names[outcome.variable], template.steps.names)
    shown = name if step is None else at_step(name, min(step, template.steps.lags))
    return Outcome(fit.schema.index(shown), outcome.state)


def fans_of(template: Fit, fit: Fit, outcome: Outcome, settings: IntervalSettings) -> list[Chart]:
    """The outcome's series comes first. They run as far as the outcome, the table or the file does."""
    assert template.steps is not None and fit.steps is not None
    steps, drawn = template.steps, list[Chart]()
    first, asked = split_step(fit.schema.names[outcome.variable], steps.names)
    last = max(min(steps.last or _USUAL_STEPS, _MOST_STEPS), asked or 0)
    for name in sorted(steps.series, key=lambda own: own != first):
        if len(drawn) >= _MOST_FANS:
            break
        try:
            path = forecast(unrolled(template, last), name, last, Evidence(), settings, INNER_LEVELS)
        except TooLargeError:
            break
        variable = template.schema[name]
        event = outcome.state if name == first else event_of(variable)
        for place in [event] if len(path.states) == 2 else path.likeliest(_MOST_STATES):
            what = f"The mean of {name}" if path.is_mean else f"The chance that {clause(variable, place)}"
            drawn.append(_drawn(what, path, place))
    return drawn[:_MOST_FANS]


def _drawn(what: str, path: Path, place: int) -> Chart:
    found = [step[place] for step in path.estimates]
    start, end = (amount(own.value, own) if path.is_mean else chance(own) for own in (found[0], found[-1]))
    line = Line([list(enumerate(found))], inner=[ends[:, :, place] for ends in path.inner.values()])
    summary = f"It is {start} at step 0, and {end} at step {len(found) - 1}."
    return chart(what, path.axis, summary, [line], chances=not path.is_mean, whole=True)

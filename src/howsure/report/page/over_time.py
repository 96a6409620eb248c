"""What a report adds for a network over time: questions at any step, and fan charts."""

from collections.abc import Iterable
from typing import Any

import numpy as np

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
from howsure.report.page.numbers import _BOTTOM, _LEFT, _RIGHT, _TOP, Drawn, _tick, _ticks
from howsure.report.page.questions import Finding, Question, findings, listed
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


def fans_of(template: Fit, fit: Fit, outcome: Outcome, settings: IntervalSettings) -> list[Drawn]:
    """The outcome's series comes first. They run as far as the outcome, the table or the file does."""
    assert template.steps is not None and fit.steps is not None
    steps, drawn = template.steps, list[Drawn]()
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


def _drawn(what: str, path: Path, place: int) -> Drawn:
    found = [own[place] for own in path.estimates]
    values, last = [own.value for own in found], len(found) - 1
    outer = [
        [own.value if end is None else end for own in found for end in [getattr(own, name)]] for name in ("low", "high")
    ]
    levels = _ticks(min(outer[0]) if path.is_mean else 0, max(outer[1]))
    across = np.interp(range(last + 1), (0, last), (_LEFT + 6, _RIGHT - 6))

    def points(numbers: Any) -> list[str]:
        heights = np.interp(numbers, levels[[0, -1]], (_BOTTOM, _TOP))
        return [f"{x:.1f},{y:.1f}" for x, y in zip(across, heights, strict=True)]

    bands = [np.array(outer), *(ends[:, :, place] for ends in path.inner.values())]
    start, end = (amount(own.value, own) if path.is_mean else chance(own) for own in (found[0], found[-1]))
    heights = np.interp(levels, levels[[0, -1]], (_BOTTOM, _TOP))
    return Drawn(
        what,
        path.axis,
        f"It is {start} at step 0, and {end} at step {last}.",
        [(" ".join(points(values)), " ".join([*points(low), *points(high)[::-1]])) for low, high in bands],
        [(across[int(own)], _tick(own)) for own in _ticks(0, last) if own <= last and own == int(own)],
        [(y, _tick(own) if path.is_mean else f"{100 * own:.3g}%") for y, own in zip(heights, levels, strict=True)],
    )

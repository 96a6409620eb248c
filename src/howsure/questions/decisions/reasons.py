"""Why this answer: how far each finding moves it."""

from collections.abc import Collection, Sequence

import numpy as np

from howsure.core.errors import HowsureError
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.core.ranges import Between
from howsure.intervals.cautions import target_cautions
from howsure.intervals.settings import IntervalSettings
from howsure.questions.asking import Distribution
from howsure.questions.decisions.rankings import Ranking
from howsure.questions.decisions.worlds import answer_cautions, asked_once, side_by_side
from howsure.questions.sides import Outcome
from howsure.questions.subsets import Subset, with_subsets

_DECIMALS = 14  # past these, a difference of probabilities is rounding


def why(fit: Fit, target: int, state: int | Between | None, evidence: Evidence, settings: IntervalSettings) -> Ranking:
    """Without a `state`, the one that the findings together raise most."""
    schema, findings = fit.schema, sorted(evidence.observed)
    if not findings:
        raise HowsureError("There are no findings to explain the answer by. Give them in given (--given).")
    outcome, forced = Outcome(target, state if isinstance(state, Between) else ()), Subset(evidence.intervened)
    every = forced | {*findings}
    without, alone = [every - {finding} for finding in findings], [forced | {finding} for finding in findings]
    whole = asked_once(fit, [request := outcome.request(schema, evidence)], settings)
    subsets = [every, forced, *without, *alone]
    known = {every: whole[request]} if settings.few_worlds else {}  # draws of tables line up only within one call
    asked = [kept for kept in subsets if kept not in known]
    parts = _in_each(fit, outcome, evidence, asked, {forced, *alone} - {*without}, settings) | known
    worlds, found = side_by_side([parts[kept] for kept in subsets], settings)
    if state is None:
        state = int(np.argmax(np.round(found[0][:, 0] - found[1][:, 0], _DECIMALS)))
    variable = schema.variables[target]
    if isinstance(state, Between):
        result, name, setting = 0, state.describe(variable.name), state.describe(variable.name)
    else:
        result, name, setting = state, variable.states[state], variable.setting(state)
    answer, prior, *others = (chances[result] for chances in found)
    lacking, lone = np.split(np.array(others), 2)
    shifts = worlds.estimates(np.round(answer - lacking, _DECIMALS) + 0.0, bounds=(-1, 1))
    lone_shifts = np.round(lone[:, 0] - prior[0], _DECIMALS) + 0.0
    order = sorted(range(len(findings)), key=lambda place: (-abs(shifts[place].value), -abs(lone_shifts[place])))
    labels = [evidence.about(findings[place].__eq__).describe(schema) for place in order]
    of_the_rest = (target_cautions(fit, (target,), evidence.about(kept.__contains__)) for kept in without)
    return Ranking(
        f"Why {evidence.question(schema, setting)} is {worlds.estimates(answer[None], bounds=(0, 1))[0]!r}",
        "moves it by",
        [schema.names[findings[place]] for place in order],
        labels,
        [shifts[place] for place in order],
        tuple(dict.fromkeys(sum(of_the_rest, answer_cautions(fit, whole, settings)))),
        {
            "finding": labels,
            "without": lacking[order, 0].tolist(),
            "alone": lone_shifts[order].tolist(),
            "target_state": [name] * len(order),
        },
    )


def _in_each(
    fit: Fit, outcome: Outcome, evidence: Evidence, subsets: Sequence[Subset], roughly: Collection[Subset],
    settings: IntervalSettings,
) -> dict[Subset, Distribution]:  # fmt: skip
    """A range of the target itself may be part of the request's measure, and is taken off there."""
    request = outcome.request(fit.schema, evidence)
    found = with_subsets(fit, request._replace(measure=None), subsets, settings, roughly)
    return {
        kept: answer.measured(outcome.request(fit.schema, evidence.about(kept.__contains__)).measure)
        for kept, answer in found.items()
    }

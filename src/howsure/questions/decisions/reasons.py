"""Why this answer: how far each finding moves it."""

import numpy as np

from howsure.core.errors import HowsureError
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.intervals.cautions import target_cautions
from howsure.intervals.settings import IntervalSettings
from howsure.questions.decisions.rankings import Ranking
from howsure.questions.decisions.worlds import answer_cautions, asked_once, side_by_side
from howsure.questions.requests import Request
from howsure.questions.subsets import with_subsets

_DECIMALS = 14  # past these, a difference of probabilities is rounding


def why(fit: Fit, target: int, state: int | None, evidence: Evidence, settings: IntervalSettings) -> Ranking:
    """Without a `state`, the one that the findings together raise most."""
    schema, findings = fit.schema, sorted(evidence.observed)
    if not findings:
        raise HowsureError("There are no findings to explain the answer by. Give them in given (--given).")
    request, forced = Request((target,), evidence), frozenset(evidence.intervened)
    every = forced | {*findings}
    without, alone = [every - {own} for own in findings], [forced | {own} for own in findings]
    whole = asked_once(fit, [request], settings)
    subsets = [forced, *without, *alone]
    # Draws of tables line up only within one call.
    asked = [kept for kept in (every, *subsets) if kept != every or not settings.few_worlds]
    parts = with_subsets(fit, request, asked, settings, roughly={forced, *alone} - {*without})
    parts |= {every: whole[request]} if settings.few_worlds else {}
    worlds, found = side_by_side([parts[kept] for kept in (every, *subsets)], settings)
    if state is None:
        state = int(np.argmax(np.round(found[0][:, 0] - found[1][:, 0], _DECIMALS)))
    answer, prior, *others = (own[state] for own in found)
    lacking, lone = np.split(np.array(others), 2)
    shifts = worlds.estimates(np.round(answer - lacking, _DECIMALS) + 0.0, bounds=(-1, 1))
    lone_shifts = np.round(lone[:, 0] - prior[0], _DECIMALS) + 0.0
    order = sorted(range(len(findings)), key=lambda own: (-abs(shifts[own].value), -abs(lone_shifts[own])))
    labels = [evidence.about(findings[own].__eq__).describe(schema) for own in order]
    name, outcome = schema.variables[target].states[state], schema.variables[target].setting(state)
    of_the_rest = (
        said for own in without for said in target_cautions(fit, (target,), evidence.about(own.__contains__))
    )
    return Ranking(
        f"Why {evidence.question(schema, outcome)} is {worlds.estimates(answer[None], bounds=(0, 1))[0]!r}",
        "moves it by",
        [schema.names[findings[own]] for own in order],
        labels,
        [shifts[own] for own in order],
        tuple(dict.fromkeys((*answer_cautions(fit, whole, settings), *of_the_rest))),
        {
            "finding": labels,
            "without": lacking[order, 0].tolist(),
            "alone": lone_shifts[order].tolist(),
            "target_state": [name] * len(order),
        },
    )

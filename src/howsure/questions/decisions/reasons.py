"""Why this answer: how far each finding moves it."""

import numpy as np

from howsure.core.errors import HowsureError
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.intervals.cautions import target_cautions
from howsure.intervals.settings import IntervalSettings
from howsure.questions.decisions.rankings import Ranking
from howsure.questions.decisions.worlds import answer_cautions, in_worlds
from howsure.questions.requests import Request

_DECIMALS = 14  # past these, a difference of probabilities is rounding


def why(fit: Fit, target: int, state: int | None, evidence: Evidence, settings: IntervalSettings) -> Ranking:
    """Without a `state`, the one that the findings together raise most."""
    schema, findings = fit.schema, sorted(evidence.observed)
    if not findings:
        raise HowsureError("There are no findings to explain the answer by. Give them in given (--given).")
    without = [evidence.about(finding.__ne__) for finding in findings]
    alone = [evidence.about({finding, *evidence.intervened}.__contains__) for finding in findings]
    situations = [evidence, evidence.about(evidence.intervened.__contains__), *without, *alone]
    worlds, found = in_worlds(fit, [Request((target,), own) for own in situations], settings)
    if state is None:
        state = int(np.argmax(np.round(found[0][:, 0] - found[1][:, 0], _DECIMALS)))
    answer, prior, *others = (own[state] for own in found)
    lacking, lone = np.split(np.array(others), 2)
    shifts = worlds.estimates(np.round(answer - lacking, _DECIMALS) + 0.0)
    lone_shifts = np.round(lone[:, 0] - prior[0], _DECIMALS) + 0.0
    order = sorted(range(len(findings)), key=lambda own: (-abs(shifts[own].value), -abs(lone_shifts[own])))
    labels = [evidence.about(findings[own].__eq__).describe(schema) for own in order]
    name, outcome = schema.variables[target].states[state], schema.variables[target].setting(state)
    of_the_rest = (message for own in without for message in target_cautions(fit, (target,), own))
    return Ranking(
        f"Why {evidence.question(schema, outcome)} is {worlds.estimates(answer[None], bounds=(0, 1))[0]!r}",
        "moves it by",
        [schema.names[findings[own]] for own in order],
        labels,
        [shifts[own] for own in order],
        tuple(dict.fromkeys((*answer_cautions(fit, target, [evidence], settings), *of_the_rest))),
        {
            "finding": labels,
            "without": lacking[order, 0].tolist(),
            "alone": lone_shifts[order].tolist(),
            "target_state": [name] * len(order),
        },
    )

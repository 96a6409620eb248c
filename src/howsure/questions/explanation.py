"""The most probable explanation: the likeliest states of all other variables together."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from howsure.core.errors import ImpossibleEvidenceError
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.fitting.expert import without_links
from howsure.inference import exact
from howsure.intervals.settings import IntervalSettings
from howsure.questions.asking import distributions
from howsure.questions.identification import require_cases_identified
from howsure.questions.requests import Request

_MOST_JOINT_CELLS = 2**14


class Explanation(NamedTuple):
    """The most probable `states` of the variables not given, and their `probability` given the evidence."""

    states: dict[str, str]
    probability: float


def most_probable(fit: Fit, evidence: Evidence) -> Explanation:
    """Each graph puts its own forward, with numbers in their bins, and the whole model chooses among them."""
    require_cases_identified(fit, evidence)
    binned, found = evidence.in_bins(fit.schema), {}
    fixed = dict((*binned.hard, *binned.do))
    free = [variable for variable in range(len(fit.schema)) if variable not in fixed]
    for member in fit.members() if fit.main.is_tabular else ():
        try:
            states, probability = exact.most_probable(without_links(fit) if fit.inner else member.network, binned)
        except ImpossibleEvidenceError:
            continue
        found[tuple((variable, states[variable]) for variable in free)] = probability
    if fit.worlds:
        found[_likeliest_in_worlds(fit, evidence, free)] = 0
    if not found:
        raise exact.impossible(fit.schema, evidence)
    if fit.believed() != (fit.main,) or fit.inner:
        found = dict(zip(found, _probabilities(fit, evidence, list(found)), strict=True))
    best = max(found, key=found.__getitem__)
    return Explanation(
        {fit.schema.names[own]: fit.schema.variables[own].states[state] for own, state in best}, found[best]
    )


def _likeliest_in_worlds(fit: Fit, evidence: Evidence, free: list[int]) -> tuple[tuple[int, int], ...]:
    """Of their whole joint distribution if that is small, and else of each variable by itself."""
    sizes, settings = [fit.schema.sizes[variable] for variable in free], IntervalSettings(seed=fit.seed)
    together = math.prod(fit.schema.fine.sizes[variable] for variable in free) <= _MOST_JOINT_CELLS
    requests = [Request(tuple(free), evidence)] if together else [Request((variable,), evidence) for variable in free]
    states = (
        [int(found.values.argmax()) for found in distributions(fit, requests, settings, draws=False)] if free else []
    )
    return tuple(zip(free, map(int, np.unravel_index(states[0], sizes)) if free and together else states, strict=True))


def _probabilities(fit: Fit, evidence: Evidence, candidates: list[tuple[tuple[int, int], ...]]) -> list[float]:
    soft = dict(evidence.in_bins(fit.schema).soft)
    rest = replace(
        evidence,
        soft=tuple(pair for pair in evidence.soft if pair[0] not in soft),
        numbers=tuple(pair for pair in evidence.numbers if pair[0] not in soft),
    )
    requests = [Request((), replace(rest, hard=tuple(sorted((*rest.hard, *own))))) for own in candidates]
    given, *each = distributions(fit, [Request((), evidence), *requests], IntervalSettings(seed=fit.seed), draws=False)
    return [
        float(own.values[0] / given.values[0]) * math.prod(soft[at][state] for at, state in states if at in soft)
        for own, states in zip(each, candidates, strict=True)
    ]

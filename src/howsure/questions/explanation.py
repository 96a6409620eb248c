"""The most probable explanation: the likeliest states of all other variables together."""

import math
from dataclasses import replace
from typing import NamedTuple

from howsure.core.errors import ImpossibleEvidenceError
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.fitting.expert import without_links
from howsure.inference import exact
from howsure.intervals.settings import IntervalSettings
from howsure.questions.asking import distributions
from howsure.questions.identification import require_cases_identified
from howsure.questions.solvers import Request


class Explanation(NamedTuple):
    """The most probable `states` of the variables not given, and their `probability` given the evidence."""

    states: dict[str, str]
    probability: float


def most_probable(fit: Fit, evidence: Evidence) -> Explanation:
    """Each member puts its own forward, with numbers in their bins, and their mixture chooses among them."""
    require_cases_identified(fit, evidence)
    binned, found = evidence.in_bins(fit.schema), {}
    fixed, members = dict((*binned.hard, *binned.do)), fit.believed(causal=Request((), evidence).is_causal)
    free = [variable for variable in range(len(fit.schema)) if variable not in fixed]
    for member in members:
        try:
            states, probability = exact.most_probable(without_links(fit) if fit.inner else member.network, binned)
        except ImpossibleEvidenceError:
            continue
        found[tuple((variable, states[variable]) for variable in free)] = probability
    if not found:
        raise exact.impossible(fit.schema, evidence)
    if len(members) > 1 or not members[0].is_tabular or len(members[0].locals) > len(fit.schema):
        found = dict(zip(found, _probabilities(fit, evidence, list(found)), strict=True))
    best = max(found, key=found.__getitem__)
    return Explanation(
        {fit.schema.names[own]: fit.schema.variables[own].states[state] for own, state in best}, found[best]
    )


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

"""What moves an outcome most, a sentence each, for a reader with no statistics."""

from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.errors import TooLargeError
from howsure.core.estimate import Estimate
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.intervals.settings import IntervalSettings
from howsure.questions import answers, comparison
from howsure.questions.asking import distributions
from howsure.questions.requests import Request
from howsure.report.markup import chance, chance_range
from howsure.report.outcome import Outcome, clause

_MOST_MOVERS, _MOST_TRIED = 4, 6
_COMMON = 0.05  # a rarer state's chance is the least sure, and would most often be the extreme by luck
_NO_BITS = 1e-9


class Statement(NamedTuple):
    text: str
    link: str = ""  # the scenario that shows it in the explorer
    warnings: tuple[str, ...] = ()


def opening(fit: Fit, outcome: Outcome, settings: IntervalSettings) -> list[Statement]:
    target = fit.schema.variables[outcome.variable]
    try:
        overall = list(answers.answer(fit, (outcome.variable,), Evidence(), settings).values())[outcome.state]
        movers = list(_movers(fit, outcome, settings)) if overall.value else []
    except TooLargeError as error:
        return [Statement(f"What moves {target.name} could not be worked out. {error}")]
    if not movers:
        movers = [Statement(f"No one variable clearly tells anything about {target.name}.")]
    text = f"Over all cases, {clause(target, outcome.state)} with a chance of {_with_range(overall)}."
    return [*movers, Statement(text, warnings=overall.warnings)]


def _movers(fit: Fit, outcome: Outcome, settings: IntervalSettings) -> Iterator[Statement]:
    target, told = fit.schema.variables[outcome.variable], 0
    for variable, states in _ranked(fit, outcome, settings)[:_MOST_TRIED]:
        highest, lowest = (Evidence(((variable, state),)) for state in states)
        gap = comparison.compare(
            fit, comparison.Gap(fit.schema, outcome.variable, (outcome.state,), (highest, lowest)), settings
        )
        if gap.difference.low is not None and gap.difference.low <= 0:
            continue
        own = fit.schema.variables[variable]
        start = f"{own.name} tells most about {target.name}: {clause(target, outcome.state)} with a chance of"
        text = (
            f"{f'Next comes {own.name}: the chance is' if told else start} {_with_range(gap.first)} when "
            f"{clause(own, states[0])}, and {_with_range(gap.second)} when {clause(own, states[1])}."
        )
        first, second = (f"{_encoded(own.name)}={_encoded(own.states[state])}" for state in states)
        yield Statement(text, f"#{first}&vs:{second}", gap.warnings)
        if (told := told + 1) == _MOST_MOVERS:
            return


def _ranked(fit: Fit, outcome: Outcome, settings: IntervalSettings) -> list[tuple[int, tuple[int, int]]]:
    """By what each variable tells of the outcome, with its common states of the highest and the lowest chance."""
    requests = [Request(None, Evidence()), Request(None, Evidence(((outcome.variable, outcome.state),)))]
    starts = np.cumsum(fit.schema.sizes)[:-1]
    shares, given = (np.split(own.values, starts) for own in distributions(fit, requests, settings, draws=False))
    overall, found = shares[outcome.variable][outcome.state], []
    for variable, own in enumerate(fit.schema):
        seen = np.flatnonzero(shares[variable] > 0)
        share = shares[variable][seen]
        chances = np.minimum(given[variable][seen] * overall / share, 1)
        bits = float(_entropy(overall) - share @ _entropy(chances))
        if variable != outcome.variable and own.name not in fit.hidden and len(seen) > 1 and bits > _NO_BITS:
            common = share >= min(_COMMON, np.sort(share)[-2])
            order = seen[common][np.argsort(chances[common], kind="stable")]
            found.append((-bits, variable, (int(order[-1]), int(order[0]))))
    return [(variable, states) for _, variable, states in sorted(found)]


def _entropy(chances: Floats) -> Floats:
    both = np.maximum([chances, 1 - chances], 1e-300)
    return -(both * np.log2(both)).sum(axis=0)


def _with_range(estimate: Estimate) -> str:
    return chance(estimate) if estimate.low == estimate.high else f"{chance(estimate)} ({chance_range(estimate)})"


def _encoded(text: str) -> str:
    return quote(text, safe="", errors="replace")

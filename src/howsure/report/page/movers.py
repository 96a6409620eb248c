"""What moves an outcome most, a sentence each, for a reader with no statistics."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.errors import TooLargeError
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.intervals.settings import IntervalSettings
from howsure.questions import answers, comparison, sides
from howsure.questions.asking import distributions
from howsure.questions.comparison import Comparison
from howsure.questions.requests import Request
from howsure.questions.survival import kind_of_event
from howsure.report.markup import chance_with_range
from howsure.report.outcome import Outcome, clause

_MOST_MOVERS, _MOST_TRIED = 4, 6
_COMMON = 0.05  # of the cases
_NO_BITS = 1e-9


class Statement(NamedTuple):
    text: str
    link: str = ""  # the scenario that shows it in the explorer
    warnings: tuple[str, ...] = ()
    variable: int | None = None  # that moves the outcome


class Candidate(NamedTuple):
    """A variable's states of the highest and the lowest chance: of all, and of those that are not rare."""

    variable: int
    extremes: tuple[int, int]
    common: tuple[int, int]


def candidates(fit: Fit, outcome: Outcome, settings: IntervalSettings) -> list[Candidate]:
    """By what each variable tells of the outcome. None, if the network is too large for that."""
    requests = [Request(None, Evidence()), Request(None, Evidence(((outcome.variable, outcome.state),)))]
    starts = np.cumsum(fit.schema.sizes)[:-1]
    try:
        shares = np.split(distributions(fit, requests[:1], settings, draws=False)[0].values, starts)
        if not (overall := shares[outcome.variable][outcome.state]):
            return []
        given = np.split(distributions(fit, requests[1:], settings, draws=False)[0].values, starts)
    except TooLargeError:
        return []
    # Which event ends a follow-up is not known before its time.
    unknown, found = {outcome.variable, kind_of_event(fit, outcome.variable), *map(fit.schema.index, fit.hidden)}, []
    for variable in range(len(fit.schema)):
        seen = np.flatnonzero(shares[variable] > 0)
        share = shares[variable][seen]
        chances = np.minimum(given[variable][seen] * overall / share, 1)
        bits = float(_entropy(overall) - share @ _entropy(chances))
        if variable not in unknown and len(seen) > 1 and bits > _NO_BITS:
            order = np.argsort(chances, kind="stable")
            common = order[share[order] >= min(_COMMON, np.sort(share)[-2])]
            ends = ((int(seen[states[-1]]), int(seen[states[0]])) for states in (order, common))
            found.append((-bits, Candidate(variable, *ends)))
    return [candidate for _, candidate in sorted(found)]


def opening(fit: Fit, outcome: Outcome, ranked: Sequence[Candidate], settings: IntervalSettings) -> list[Statement]:
    target = fit.schema.variables[outcome.variable]
    try:
        overall = list(answers.answer(fit, (outcome.variable,), Evidence(), settings).values())[outcome.state]
        movers = list(_movers(fit, outcome, ranked, settings))
    except TooLargeError as error:
        return [Statement(f"What moves {target.name} could not be worked out. {error}")]
    if not movers:
        movers = [Statement(f"No one variable clearly tells anything about {target.name}.")]
    text = f"Over all cases, {clause(target, outcome.state)} with a chance of {chance_with_range(overall)}."
    return [*movers, Statement(text, warnings=overall.warnings)]


def _movers(fit: Fit, outcome: Outcome, ranked: Sequence[Candidate], settings: IntervalSettings) -> Iterator[Statement]:
    target, told = fit.schema.variables[outcome.variable], 0
    for position, extremes, common in ranked[:_MOST_TRIED]:
        variable, gap = fit.schema.variables[position], _gap(fit, outcome, position, extremes, settings)

        def contrast(gap: Comparison, states: tuple[int, int], position: int = position) -> str:
            first, second = (clause(fit.schema.variables[position], state) for state in states)
            return f"{chance_with_range(gap.first)} when {first}, and {chance_with_range(gap.second)} when {second}"

        text = contrast(gap, extremes)
        if not _is_clear(gap):
            if common == extremes or not _is_clear(sure := _gap(fit, outcome, position, common, settings)):
                continue
            text += f". Few cases lie behind that gap, but this one is clear: {contrast(sure, common)}"
        start = f"{variable.name} tells most about {target.name}: {clause(target, outcome.state)} with a chance of"
        first, second = (f"{_encoded(variable.name)}={_encoded(variable.states[state])}" for state in extremes)
        text = f"{f'Next comes {variable.name}: the chance is' if told else start} {text}."
        yield Statement(text, f"#{first}&vs:{second}", gap.warnings, position)
        if (told := told + 1) == _MOST_MOVERS:
            return


def _gap(fit: Fit, outcome: Outcome, variable: int, states: tuple[int, int], settings: IntervalSettings) -> Comparison:
    both = sides.Sides((Evidence(((variable, states[0]),)), Evidence(((variable, states[1]),))))
    return comparison.compare(
        fit, comparison.Gap(fit.schema, sides.Outcome(outcome.variable, (outcome.state,)), both), settings
    )


def _is_clear(gap: Comparison) -> bool:
    return gap.difference.low is None or gap.difference.low > 0


def _entropy(chances: Floats) -> Floats:
    both = np.maximum([chances, 1 - chances], 1e-300)
    return -(both * np.log2(both)).sum(axis=0)


def _encoded(text: str) -> str:
    return quote(text, safe="", errors="replace")

"""Where a decision problem gets its chances: from an expert's tables, or from any model's answers."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import product

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.diagram import Choice, Diagram, Payoff
from howsure.core.errors import TooLargeError
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.core.network import Layout
from howsure.core.schema import Schema, Variable
from howsure.inference.induction import Induction, Term
from howsure.intervals.methods import batches
from howsure.intervals.settings import IntervalSettings
from howsure.intervals.spread import require_room
from howsure.questions.decisions.blending import BLENDS, blended
from howsure.questions.decisions.payoffs import Actions
from howsure.questions.decisions.solution import Problem, in_runs
from howsure.questions.decisions.worlds import Worlds, in_worlds
from howsure.questions.requests import Request

_MOST_INTERVENTIONS = 1024


def of_tables(
    fit: Fit, diagram: Diagram, evidence: Evidence, settings: IntervalSettings
) -> tuple[Problem, tuple[Variable, ...]]:
    """On the network's own tables, so that nothing is larger than elimination needs. With the problem's variables."""
    induction, variables = _compiled(fit.main.layout, diagram.choices, diagram.payoffs, evidence)
    (estimate,) = laid_out(fit, diagram, induction, fit.network.values[:, None])
    return Problem(induction, estimate, partial(_drawn, fit, diagram, induction, settings)), variables


@lru_cache(maxsize=16)
def _compiled(
    layout: Layout, choices: tuple[Choice, ...], payoffs: tuple[Payoff, ...], evidence: Evidence
) -> tuple[Induction, tuple[Variable, ...]]:
    outside = [choice.variable for choice in choices if choice.name not in layout.schema]
    schema = Schema((*layout.schema.variables, *outside))
    told = {schema.index(choice.name): tuple(map(schema.index, choice.knowing)) for choice in choices}
    terms = [Term(tuple(map(schema.index, payoff.parents)), _largest(payoff.amounts)) for payoff in payoffs]
    return Induction(schema.variables, [*layout.parents, *[()] * len(outside)], told, terms, evidence), schema.variables


def _drawn(fit: Fit, diagram: Diagram, induction: Induction, settings: IntervalSettings) -> Iterator[Floats]:
    for batch in batches(fit, settings) if fit.is_uncertain else ():
        yield from laid_out(fit, diagram, induction, batch.values(induction.chance_tables))


def laid_out(fit: Fit, diagram: Diagram, induction: Induction, cells: Floats) -> Iterator[Floats]:
    """Lanes of the network's cells, as lanes of the problem's."""
    for run in in_runs(induction, 0, cells.shape[1]):
        tables = {variable: fit.main.layout.table(cells, variable)[..., run] for variable in induction.chance_tables}
        amounts = [payoff.amounts.reshape(-1, 1) for payoff in diagram.payoffs]
        values = induction.values(tables, amounts)
        yield values if tables else np.repeat(values, run.stop - run.start, axis=1)


def of_answers(
    fit: Fit, diagram: Diagram, evidence: Evidence, settings: IntervalSettings
) -> tuple[Problem, tuple[Variable, ...], Worlds]:
    """From the joint chances of what is seen and what pays, under every way of setting the decisions.

    The problem's variables are the history: what is seen and done, in order. Each depends on all before it.
    """
    schema, decided = fit.schema, {choice.name: choice.variable for choice in diagram.choices}
    settled = {schema.names[variable] for variable, _ in (*evidence.hard, *evidence.do)}
    steps = (name for choice in diagram.choices for name in (*choice.knowing, choice.name) if name not in settled)
    history = {name: decided.get(name) or schema[name] for name in steps}
    names, seen = list(history), [name for name in history if name not in decided]
    forced = [name for name in decided if name in schema]
    unseen = [tuple(name for name in payoff.parents if name not in history) for payoff in diagram.payoffs]
    asked = list(dict.fromkeys(targets for more in ((), *unseen) if (targets := (*seen, *more))))
    sizes = {name: len(states) for name, states in schema.states.items()}
    sizes |= {name: len(variable.states) for name, variable in decided.items()}
    cells = sum(math.prod(sizes[name] for name in (*history, *more)) for more in ((), *unseen))
    situations = interventions(fit, diagram, evidence)
    require_room(cells, settings.draws if fit.is_uncertain else 1)
    requests = [Request(tuple(map(schema.index, targets)), own) for targets in asked for own in situations]
    worlds, found = in_worlds(fit, requests or [Request((0,), evidence)], settings)
    families = [names if more else payoff.parents for payoff, more in zip(diagram.payoffs, unseen, strict=True)]
    terms = [
        Term(tuple(map(names.index, family)), _largest(payoff.amounts))
        for payoff, family in zip(diagram.payoffs, families, strict=True)
    ]
    told = {place: range(place) for place, name in enumerate(names) if name in decided}
    parents = [tuple(range(place)) for place in range(len(names))]
    induction = Induction(list(history.values()), parents, told, terms, Evidence())

    def joint(found: Sequence[Floats], more: Sequence[str]) -> Floats:
        """With an axis for each step of the history, each of `more`, and the worlds."""
        targets, axes, lanes = (*seen, *more), [*names, *more], found[0].shape[1]
        first = asked.index(targets) * len(situations) if targets else 0
        chances = np.array(found[first : first + len(situations)]) if targets else np.ones((len(situations), lanes))
        chances = _arranged(chances, [*forced, *targets], axes, sizes)
        return np.broadcast_to(chances, (*(sizes[name] for name in axes), lanes))

    def values(found: Sequence[Floats]) -> Floats:
        tables, chances, lanes = {}, joint(found, ()), found[0].shape[1]
        for place, name in reversed(list(enumerate(names))):
            if name in decided:  # a later decision changes nothing earlier, in any graph that has the order right
                chances = chances.mean(axis=place)
            else:
                totals = chances.sum(axis=place, keepdims=True)
                tables[place] = _ratio(chances, totals, 1 / sizes[name]).reshape(-1, sizes[name], lanes)
                chances = totals.squeeze(place)
        amounts = [np.repeat(payoff.amounts.reshape(-1, 1), lanes, axis=1) for payoff in diagram.payoffs]
        for place, (payoff, more) in enumerate(zip(diagram.payoffs, unseen, strict=True)):
            if more:
                chances, summed = joint(found, more), tuple(range(len(names), len(names) + len(more)))
                paid = chances * _arranged(payoff.amounts[..., None], payoff.parents, [*names, *more], sizes)
                amounts[place] = _ratio(paid.sum(axis=summed), chances.sum(axis=summed), 0).reshape(-1, lanes)
        return induction.values(tables, amounts)

    return _in_lanes(induction, found, values, cells, settings), tuple(history.values()), worlds


def of_one_choice(actions: Actions, chances: Sequence[Floats], settings: IntervalSettings) -> Problem:
    """The simplest: nothing is seen, and each action has the target's `chances` in the estimate and in each world."""
    terms = [Term((0,), _largest(actions.payoffs))]
    induction = Induction([Variable("action", actions.names)], [()], {0: ()}, terms, Evidence())

    def values(found: Sequence[Floats]) -> Floats:
        return induction.values({}, [actions.expected(found)])

    return _in_lanes(induction, chances, values, actions.payoffs.size, settings)


def interventions(fit: Fit, diagram: Diagram, evidence: Evidence) -> list[Evidence]:
    """The evidence with each way of setting the decisions that the model has, the first decision slowest."""
    forced = [fit.schema.index(name) for name in diagram.decisions if name in fit.schema]
    if (ways := math.prod(fit.schema.sizes[variable] for variable in forced)) > _MOST_INTERVENTIONS:
        raise TooLargeError(
            f"The decisions can be set in {ways:,} ways, and over a fitted model the limit is "
            f"{_MOST_INTERVENTIONS:,}. Plan fewer decisions, or give them fewer actions."
        )
    settings = product(*([(variable, state) for state in range(fit.schema.sizes[variable])] for variable in forced))
    return [evidence.amended(Evidence(do=tuple(sorted(setting)))) for setting in settings]


def _in_lanes(
    induction: Induction, found: Sequence[Floats], values: Callable[[Sequence[Floats]], Floats], cells: int,
    settings: IntervalSettings,
) -> Problem:  # fmt: skip
    """`values` makes the induction's from lanes of the answers that were `found`, with so many `cells` on the way."""

    def worlds() -> Iterator[Floats]:
        runs = in_runs(induction, 1, found[0].shape[1], cells)
        return (values([chances[:, run] for chances in found]) for run in runs)

    def blends() -> Iterator[Floats]:
        runs = in_runs(induction, 0, BLENDS, cells)
        return (values([blended(chances[:, 1:], settings, run) for chances in found]) for run in runs)

    estimate = values([chances[:, :1] for chances in found])
    return Problem(induction, estimate, worlds, blends if settings.few_worlds else None)


def _arranged(array: Floats, axes: Sequence[str], wanted: Sequence[str], sizes: Mapping[str, int]) -> Floats:
    """With its `axes` in the `wanted` order, a length of 1 for those that it lacks, and the lanes still last."""
    order = [axes.index(name) for name in wanted if name in axes]
    array = array.reshape(*(sizes[name] for name in axes), -1).transpose(*order, len(axes))
    return array.reshape(*(sizes[name] if name in axes else 1 for name in wanted), -1)


def _ratio(parts: Floats, totals: Floats, otherwise: float) -> Floats:
    return np.divide(parts, totals, out=np.full(parts.shape, float(otherwise)), where=totals != 0)


def _largest(amounts: Floats) -> float:
    return float(np.abs(amounts).max())

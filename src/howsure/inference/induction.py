"""Backward induction on the engine's lanes, each of which is a world with its own best plan.

A policy is a table like any other, and a payoff is a variable whose chances are its gains and losses, scaled (Cooper's
device). From the last decision to the first, one joint question for each payoff that it can change gives every action's
worth in every situation. No policies are listed, and a situation holds only what can bear on those payoffs.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from howsure.core.arrays import Flags, Floats
from howsure.core.errors import TooLargeError
from howsure.core.evidence import Evidence
from howsure.core.graph import Graph
from howsure.core.network import Layout
from howsure.core.schema import Schema, Variable
from howsure.graphs.separation import reached
from howsure.inference.exact import Joint

TIE = 1e-12  # of the largest payoff: what rounding leaves of an exact tie
MAX_POLICY_CELLS = 2**18
_GAIN, _LOSS, _PARTS = 0, 1, 3  # a payoff's states; the third takes what is left of 1


def best_action(worths: Floats, tie: float) -> Any:
    """Along the first axis; of equals, the first."""
    return (worths >= worths.max(axis=0) - tie).argmax(axis=0)


def times_best(worths: Floats, tie: float) -> Floats:
    """In how many lanes, the last axis, each action on the first is best. Actions that tie in a lane share it."""
    best = worths >= worths.max(axis=0) - tie
    return (best / np.maximum(best.sum(axis=0), 1)).sum(axis=-1)


class Term(NamedTuple):
    """One of the payoffs that add up."""

    parents: tuple[int, ...]
    largest: float  # in size


class Stage(NamedTuple):
    """A decision, the part of what it knows that matters, and the payoffs' variables that it can change."""

    variable: int
    known: tuple[int, ...]
    payoffs: tuple[int, ...]


class Worths(NamedTuple):
    """What each action is worth to a stage's payoffs, if the best is done afterwards."""

    amounts: Floats  # (actions, situations, lanes)
    possible: Flags  # (situations, lanes), under some earlier actions


class Induction:
    """Arrays of `values` are (the layout's cells, lanes), and hold chances, payoffs and policies alike.

    `told` has the decisions in order, each with what it learns. Their `parents` are ignored.
    """

    def __init__(
        self, variables: Sequence[Variable], parents: Sequence[tuple[int, ...]], told: Mapping[int, Sequence[int]],
        terms: Sequence[Term], evidence: Evidence,
    ) -> None:  # fmt: skip
        self._evidence, self._first_payoff = evidence, len(variables)
        self._scales = {len(variables) + place: term.largest or 1.0 for place, term in enumerate(terms)}
        self.tie = TIE * sum(term.largest for term in terms)
        families = [() if variable in told else named for variable, named in enumerate(parents)]
        families += [term.parents for term in terms]
        sizes = [*(len(variable.states) for variable in variables), *[_PARTS] * len(terms)]
        self.stages: list[Stage] = []
        for place, decision in reversed(list(enumerate(told))):
            history = [known for earlier in list(told)[: place + 1] for known in (*told[earlier], earlier)]
            stage = self._stage(families, decision, list(dict.fromkeys(history))[:-1])
            if (cells := math.prod(sizes[member] for member in (*stage.known, decision))) > MAX_POLICY_CELLS:
                raise TooLargeError(
                    f"The decision {variables[decision].name!r} has {cells:,} situations and actions to weigh, and "
                    f"the limit is {MAX_POLICY_CELLS:,}. Let it and earlier decisions know less."
                )
            families[decision] = stage.known
            self.stages.insert(0, stage)
        names = list(map(str, range(len(sizes))))
        schema = Schema(tuple(Variable(str(place), tuple(map(str, range(size)))) for place, size in enumerate(sizes)))
        arcs = [(names[parent], name) for name, named in zip(names, families, strict=True) for parent in named]
        self.layout = Layout(schema, Graph(arcs, names))
        self._weighing = [
            [Joint(self.layout, (stage.variable, *stage.known, payoff), evidence) for payoff in stage.payoffs]
            for stage in self.stages
        ]
        self._totals = [Joint(self.layout, (payoff,), evidence) for payoff in self._scales]
        needed = reached([*self._scales, *told, *evidence.observed], families.__getitem__)
        self.chance_tables = sorted(needed.difference(told, self._scales))

    def _stage(self, families: Sequence[tuple[int, ...]], decision: int, history: Sequence[int]) -> Stage:
        """What is known matters unless the rest screens it off from the payoffs (Shachter's requisite observations)."""
        payoffs = [payoff for payoff in self._scales if decision in reached([payoff], families.__getitem__)]
        given = {variable for variable, _ in (*self._evidence.hard, *self._evidence.do)}
        known, neighbours = {*history, decision, *dict(self._evidence.hard)}, dict[int, set[int]]()
        for child in reached([*payoffs, *known, *self._evidence.observed], families.__getitem__):
            for member in (child, *families[child]):
                neighbours.setdefault(member, set()).update((child, *families[child]))
        bearing = reached(payoffs, lambda variable: () if variable in known else neighbours[variable]) - given
        return Stage(decision, tuple(variable for variable in history if variable in bearing), tuple(payoffs))

    def values(self, chances: Mapping[int, Floats], amounts: Sequence[Floats]) -> Floats:
        """From tables of (rows, states, lanes), and each term's (rows, lanes). Any may have one lane for all."""
        lanes = max(table.shape[-1] for table in (*chances.values(), *amounts))
        values = np.zeros((self.layout.cells, lanes))
        for variable, table in chances.items():
            self.layout.table(values, variable)[:] = table
        for (payoff, scale), amount in zip(self._scales.items(), amounts, strict=True):
            parts = np.maximum(amount, 0), np.maximum(-amount, 0), np.maximum(scale - np.abs(amount), 0)
            self.layout.table(values, payoff)[:] = np.stack(parts, axis=1) / scale
        return values

    def solve(self, values: Floats) -> list[Worths]:
        """Put each lane's best plan in it."""
        for stage in self.stages:
            values[self.layout.span(stage.variable)] = 1 / self.layout.sizes[stage.variable]
        found = []
        for stage, questions in zip(reversed(self.stages), reversed(self._weighing), strict=True):
            policy = self.layout.table(values, stage.variable)
            situations, actions, lanes = policy.shape
            amounts, possible = np.zeros((actions, situations, lanes)), np.ones((situations, lanes), bool)
            for payoff, question in zip(stage.payoffs, questions, strict=True):
                parts = question.run(values).reshape(actions, situations, _PARTS, lanes)
                totals, net = parts.sum(axis=2), parts[:, :, _GAIN] - parts[:, :, _LOSS]
                amounts += self._scales[payoff] * np.divide(net, totals, out=np.zeros(net.shape), where=totals > 0)
                possible &= totals[0] > 0
            policy[:] = best_action(amounts, self.tie)[:, None] == np.arange(actions)[:, None]
            found.append(Worths(amounts, possible))
        return found[::-1]

    def following(self, plans: Floats, worlds: Floats) -> Floats:
        """The expected payoff in each lane of `worlds`, under the policies in `plans`. Either may have one lane."""
        values = np.array(np.broadcast_to(worlds, np.broadcast_shapes(plans.shape, worlds.shape)), order="C")
        for stage in self.stages:
            values[self.layout.span(stage.variable)] = plans[self.layout.span(stage.variable)]
        shares = (question.run(values) for question in self._totals)
        gains = [
            scale * (parts[_GAIN] - parts[_LOSS]) for scale, parts in zip(self._scales.values(), shares, strict=True)
        ]
        return np.sum(gains, axis=0)

    def arising(self, stage: Stage, values: Floats) -> Floats:
        """The chance of each of its situations under the policies in `values`, as (situations, lanes)."""
        if not stage.known:
            return np.ones((1, values.shape[1]))
        return Joint(self.layout, stage.known, self._evidence).run(values)

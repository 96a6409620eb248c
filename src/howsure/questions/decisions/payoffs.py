"""The actions to choose among, checked once."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.cuts import checked_cuts
from howsure.core.errors import HowsureError, listing
from howsure.core.evidence import Evidence, as_mapping
from howsure.core.graph import Graph
from howsure.core.labels import as_amount, as_number
from howsure.core.ranges import Between
from howsure.core.schema import Schema, Variable, repeated
from howsure.inference.induction import TIE, best_action, times_best
from howsure.questions.requests import Request, cut_request

# An action's name, and its payoff in each state of the target, with perhaps a "cost" and what it sets under "do".
Payoffs: TypeAlias = Mapping[str, Any]

_RANGE = re.compile(r"(?:<=|>)(\S+)|\((\S+), (\S+)\]")
_EXAMPLE = '{"lend": {"good": 1, "bad": -5}, "refuse": 0}'


@dataclass(frozen=True, eq=False)
class Actions:
    names: tuple[str, ...]
    payoffs: Floats  # (actions, the target's states), less the costs
    interventions: tuple[Evidence, ...]
    cuts: tuple[float, ...] | None = None  # then the payoffs are for the ranges between them, and not for the bins

    @classmethod
    def checked(cls, schema: Schema, target: int, payoffs: Payoffs, cuts: Sequence[float] | None = None) -> "Actions":
        if not isinstance(payoffs, Mapping) or len(payoffs) < 2:
            raise HowsureError(f"Give payoffs for two or more actions, as in {_EXAMPLE}; there was {payoffs!r}.")
        names = tuple(map(str, payoffs))
        if twice := repeated(names):
            raise HowsureError(f"The payoffs name the action {twice[0]!r} twice. Keep one.")
        variable, stated = schema.variables[target], list(payoffs.values())
        if (ends := _cuts_in(variable, stated) if cuts is None else checked_cuts(cuts)) is not None:
            (variable,) = cut_request(schema, (target,), ends, Evidence())[1]
        rows, forced = zip(*(_action(schema, variable, *pair) for pair in zip(names, stated, strict=True)), strict=True)
        return cls(names, np.array(rows), forced, ends)

    def request(self, schema: Schema, target: int, evidence: Evidence) -> Request:
        """For the chances that the payoffs go with."""
        return (
            Request((target,), evidence)
            if self.cuts is None
            else cut_request(schema, (target,), self.cuts, evidence)[0]
        )

    def expected(self, chances: Sequence[Floats]) -> Floats:
        """(actions, worlds), from each action's (the target's states, worlds). NaN where any is impossible."""
        expected = np.array([payoffs @ own for payoffs, own in zip(self.payoffs, chances, strict=True)])
        expected[:, np.isnan(expected).any(axis=0)] = np.nan
        # A sure payoff stays exact, though the chances sum to 1 only to within rounding.
        return np.clip(expected, self.payoffs.min(axis=1)[:, None], self.payoffs.max(axis=1)[:, None])

    @property
    def tie(self) -> float:
        """Payoffs closer than this are equal."""
        return TIE * float(np.abs(self.payoffs).max())

    def best(self, expected: Floats) -> Any:
        """Along the first axis; of equals, the first."""
        return best_action(expected, self.tie)

    def chances_of_best(self, draws: Floats) -> Floats:
        """From payoffs with the actions first and the draws last. Actions that tie in a draw share it."""
        counted = times_best(draws, self.tie)
        return counted / np.maximum(counted.sum(axis=0), 1)

    def situations(self, evidence: Evidence) -> list[Evidence]:
        """The evidence, with what each action sets."""
        return [evidence.amended(own) for own in self.interventions]

    def consequences(self, schema: Schema, graph: Graph) -> dict[int, int]:
        """The variables that an action sets or may change, each with such an action."""
        reached = {variable: action for action, own in enumerate(self.interventions) for variable in own.intervened}
        for name in graph.order if reached else ():
            for parent in map(schema.index, graph.parents(name)):
                if parent in reached:
                    reached.setdefault(schema.index(name), reached[parent])
        return reached

    def require_known_before(self, schema: Schema, graph: Graph, evidence: Evidence) -> None:
        """A finding downstream of an action would be read as its outcome, and hide what the action does."""
        reached = self.consequences(schema, graph)
        for variable in evidence.observed:
            if variable in reached:
                name = schema.names[variable]
                raise HowsureError(
                    f"The action {self.names[reached[variable]]!r} may change {name!r}, so that can't be known before "
                    f"choosing. Leave it out of given, or give the network one variable for {name!r} before the "
                    "action and one for after."
                )


def checked_costs(schema: Schema, costs: Mapping[str, Any] | None) -> Floats:
    """What it costs to observe each variable."""
    found = np.zeros(len(schema))
    if costs is not None and not isinstance(costs, Mapping):
        raise HowsureError(f'costs maps variables to what observing them costs, as in {{"Scan": 40}}, not {costs!r}.')
    for name, cost in (costs or {}).items():
        found[schema.index(name)] = _cost(cost, f"observing {name!r}")
    return found


def _cuts_in(variable: Variable, stated: Sequence[Any]) -> tuple[float, ...] | None:
    """Where payoffs are for ranges of the user's own, such as between(365, None) or ">365"."""
    keys = [key for payoffs in stated if isinstance(payoffs, Mapping) for key in payoffs]
    if variable.grid is None or not any(_ends(key) and key not in variable.states for key in keys):
        return None
    return checked_cuts(sorted({end for key in keys for end in _ends(key)}))


def _ends(key: object) -> list[float]:
    if isinstance(key, Between):
        return [end for end in (key.low, key.high) if math.isfinite(end)]
    found = _RANGE.fullmatch(key) if isinstance(key, str) else None
    return [number for text in (found.groups() if found else ()) if text and (number := as_number(text)) is not None]


def _action(schema: Schema, variable: Variable, name: str, stated: Any) -> tuple[Floats, Evidence]:
    if not isinstance(stated, Mapping):
        return np.full(len(variable.states), as_amount(stated, f"The payoff of {name!r}")), Evidence()
    stated = dict(stated)
    forced = as_mapping(f"'do' of {name!r}", stated.pop("do", None)) if variable.find("do") is None else {}
    cost = _cost(stated.pop("cost", 0), repr(name)) if variable.find("cost") is None else 0
    return _by_state(variable, name, stated) - cost, Evidence.checked(schema, None, forced)


def _by_state(variable: Variable, action: str, stated: Mapping[Any, Any]) -> Floats:
    payoffs = np.full(len(variable.states), np.nan)
    for state, payoff in stated.items():
        for position in _positions(variable, state):
            if not np.isnan(payoffs[position]):
                raise HowsureError(f"{action!r} has two payoffs for {variable.setting(position)}. Keep one.")
            payoffs[position] = as_amount(payoff, f"The payoff of {action!r} for {variable.setting(position)}")
    if absent := [state for state, payoff in zip(variable.states, payoffs, strict=True) if np.isnan(payoff)]:
        raise HowsureError(f"{action!r} has no payoff for {listing(absent)} of {variable.name!r}. Give one, even if 0.")
    return payoffs


def _positions(variable: Variable, key: object) -> Sequence[int]:
    """A cut belongs to the range below it."""
    if not isinstance(key, Between) or variable.cuts is None or not {*_ends(key)} <= {*variable.cuts}:
        return [variable.index(key)]
    return range(bisect_right(variable.cuts, key.low), bisect_left(variable.cuts, key.high) + 1)


def _cost(stated: object, what: str) -> float:
    if (cost := as_amount(stated, f"The cost of {what}")) < 0:
        raise HowsureError(f"The cost of {what} is taken off the payoff, so give it as 0 or more, not {stated!r}.")
    return cost

"""Decisions and payoffs as they are typed: among a network's variables, or laid over a model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from howsure.core.diagram import Choice, Diagram, Payoff
from howsure.core.errors import HowsureError, TooLargeError, listing, unknown_name
from howsure.core.graph import Graph
from howsure.core.labels import as_amount, label
from howsure.core.limits import MAX_TABLE_CELLS
from howsure.core.ranges import Between
from howsure.core.schema import Schema, Variable, repeated
from howsure.graphs.separation import reached
from howsure.io.typed.nodes import is_list

_PAYOFFS = '{"Gain": {"parents": ["Healed"], "payoff": {"yes": 100, "no": 0}}}'


class Parted(NamedTuple):
    """A specification's `chances`, in which a decision is a variable with even chances, and the rest as typed."""

    chances: Any
    decisions: dict[str, Any]
    payoffs: dict[str, Any]


def parted(specification: Any) -> Parted:
    if not isinstance(specification, Mapping):
        return Parted(specification, {}, {})
    found = Parted({}, {}, {})
    for name, stated in specification.items():
        fields = {str(key).casefold() for key in stated} if isinstance(stated, Mapping) else set()
        if "payoff" in fields:
            found.payoffs[str(name)] = stated
        elif fields & {"choices", "knowing"}:
            states = _actions(str(name), _fields(str(name), stated, ("choices", "knowing")).get("choices")).states
            found.decisions[str(name)] = stated
            found.chances[name] = {"states": states, "table": [1 / len(states)] * len(states)}
        else:
            found.chances[name] = stated
    return found


def typed_diagram(parts: Parted, schema: Schema, graph: Graph) -> Diagram:
    """Decisions come in the order typed, as far as the arcs allow. An arc from each to the next records that."""
    diagram = read_diagram(schema, parts.decisions, parts.payoffs)
    drawn, waiting, choices = diagram.graph(graph), list(diagram.choices), list[Choice]()
    earlier = {name: reached(drawn.parents(name), drawn.parents) for name in diagram.decisions}
    while waiting:
        choice = next(own for own in waiting if not any(other.name in earlier[own.name] for other in waiting))
        waiting.remove(choice)
        if choices and choices[-1].name not in earlier[choice.name]:
            choice = replace(choice, knowing=(choices[-1].name, *choice.knowing))
        choices.append(choice)
    return replace(diagram, choices=tuple(choices))


def read_diagram(schema: Schema, decisions: Any, payoffs: Any) -> Diagram:
    """A decision is one of the schema's variables with what it knows, or a new one with its `choices` too."""
    if not isinstance(decisions, Mapping):
        raise HowsureError(
            'decisions maps each, in order, to what it knows, as in {"Test": [], "Treat": ["Result"]}; '
            f"it was {decisions!r}."
        )
    if not isinstance(payoffs, Mapping):
        raise HowsureError(f"Give payoffs by name, as in {_PAYOFFS}; there was {payoffs!r}.")
    variables, told = {variable.name: variable for variable in schema}, {}
    for name, stated in ((str(name), stated) for name, stated in decisions.items()):
        fields = _fields(name, stated, ("choices", "knowing")) if isinstance(stated, Mapping) else {"knowing": stated}
        if "choices" in fields:
            states = variables.setdefault(name, actions := _actions(name, fields["choices"])).states
            if set(states) != set(actions.states):
                raise HowsureError(f"The choices of {name!r} are its states, {listing(states)}. Leave choices out.")
        elif name not in variables:
            raise HowsureError(f"{unknown_name('variable', name, variables)} A new decision needs its choices.")
        told[name] = fields.get("knowing")
    choices = [Choice(variables[name], _names(told[name], variables, f"What {name!r} knows")) for name in told]
    terms = [_payoff(str(name), stated, variables) for name, stated in payoffs.items()]
    return Diagram(tuple(choices), tuple(terms))


def _fields(name: str, stated: Mapping[Any, Any], known: Sequence[str]) -> dict[str, Any]:
    fields = {str(key).casefold(): value for key, value in stated.items()}
    for field in fields:
        if field not in known:
            raise HowsureError(f"{name!r} takes only {listing(known)}, and not {field!r}. Correct it, or leave it out.")
    return fields


def _actions(name: str, stated: Any) -> Variable:
    if not is_list(stated) or len(stated) < 2:
        raise HowsureError(f"Give the decision {name!r} two or more choices, as in choices = ['yes', 'no'].")
    return Variable(name, tuple(map(label, stated)), declared=True)


def _names(stated: Any, variables: Mapping[str, Variable], where: str) -> tuple[str, ...]:
    names = tuple(map(str, stated if is_list(stated) else [] if stated is None else [stated]))
    for name in names:
        if name not in variables:
            raise HowsureError(f"{where}: {unknown_name('variable', name, variables)}")
    if twice := repeated(names):
        raise HowsureError(f"{where}: {listing(twice)} is listed twice. Keep one.")
    return names


def _payoff(name: str, stated: Any, variables: Mapping[str, Variable]) -> Payoff:
    """Under a variable's own name, the amounts for its states are enough."""
    if isinstance(stated, Mapping) and "payoff" in (str(key).casefold() for key in stated):
        fields = _fields(name, stated, ("parents", "payoff"))
    elif name in variables:
        fields = {"parents": [name], "payoff": stated}
    else:
        raise HowsureError(f"{name!r} is no variable, so give it parents and a payoff, as in {_PAYOFFS}.")
    parents = [variables[own] for own in _names(fields.get("parents"), variables, f"The parents of {name!r}")]
    shape = [len(parent.states) for parent in parents]
    if np.prod(shape, dtype=np.float64) > MAX_TABLE_CELLS / 4 or len(shape) > 30:
        raise TooLargeError(f"The payoff {name!r} has too many parents for a table. Split it into payoffs that add.")
    amounts = np.full(shape, np.nan)
    for states, amount in _amounts(name, parents, (), fields["payoff"]):
        if not np.isnan(amounts[states]).all():
            raise HowsureError(f"{_place(name, parents, states)} is given twice. Keep one.")
        amounts[states] = as_amount(amount, _place(name, parents, states))
    if np.isnan(amounts).any():
        absent = np.argwhere(np.isnan(amounts))[0].tolist()
        raise HowsureError(f"{_place(name, parents, absent)} is missing. Give one, even if 0.")
    while name in variables:  # in a picture, it needs a name of its own
        name += " payoff"
    return Payoff(name, tuple(parent.name for parent in parents), amounts)


def _amounts(
    name: str, parents: Sequence[Variable], known: tuple[int, ...], stated: Any
) -> Iterator[tuple[tuple[int, ...], Any]]:
    """Rows are named as in a table. An amount that comes before the last parent holds for all states of the rest."""
    left = parents[len(known) :]
    if not left or not isinstance(stated, Mapping):
        yield known, stated
        return
    for key, inner in stated.items():
        if isinstance(key, Between):
            raise HowsureError(
                f"{_place(name, parents, known)}: a plan takes {left[0].name!r} in bins, {listing(left[0].states)}. "
                "Name those, fit with bins= for others, or use decide, which takes any range."
            )
        whole = left[0].find(key) is not None
        parts = key if isinstance(key, tuple) else [key] if whole else [own.strip() for own in str(key).split(",")]
        if not 0 < len(parts) <= len(left):
            names = listing(parent.name for parent in left)
            raise HowsureError(f"{_place(name, parents, known)}: {key!r} should name states of {names}, in order.")
        states = (
            parent.index(part if parent.find(part) is not None else str(part).removeprefix(f"{parent.name}="))
            for parent, part in zip(left, parts, strict=False)
        )
        yield from _amounts(name, parents, (*known, *states), inner)


def _place(name: str, parents: Sequence[Variable], states: Sequence[int]) -> str:
    given = ", ".join(parent.setting(state) for parent, state in zip(parents, states, strict=False))
    return f"The payoff {name!r}{f' for {given}' if given else ''}"

"""The outcome that a report is about."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from howsure.core.errors import HowsureError
from howsure.core.fit import Fit
from howsure.core.schema import Variable
from howsure.questions.decisions.payoffs import Actions, Payoffs
from howsure.questions.survival import follow_ups
from howsure.report.wording import state_name

Target: TypeAlias = str | tuple[str, Any]  # a variable, or a variable and one of its states

# What tables call the state that their column is named for, or that people watch for.
_EVENTS = ("yes", "y", "true", "t", "1", "positive", "pos", "present", "bad", "failed", "fail", "died", "dead")
_USUAL = ("no", "n", "false", "f", "0", "negative", "neg", "absent", "good", "ok", "normal", "none", "alive")


class Outcome(NamedTuple):
    variable: int
    state: int
    actions: Actions | None = None


def checked_outcome(fit: Fit, target: Target | None, payoffs: Payoffs | None) -> Outcome | None:
    if target is None:
        if payoffs is not None:
            raise HowsureError("Payoffs are for the states of an outcome. Name it with target= (--target).")
        return None
    name, *states = target if isinstance(target, tuple | list) and len(target) == 2 else (target,)
    if isinstance(name, tuple | list | dict | set):
        raise HowsureError(f'Give one target, as "Cancer" or with its state as ("Cancer", "yes"), not {target!r}.')
    variable = fit.schema.variables[position := fit.schema.index(name)]
    actions = None if payoffs is None else Actions.checked(fit.schema, position, payoffs)
    return Outcome(position, variable.index(states[0]) if states else event_of(variable), actions)


def usual_outcome(fit: Fit) -> Outcome:
    variable = next(iter(follow_ups(fit) or by_ancestors(fit)), 0)
    return Outcome(variable, event_of(fit.schema.variables[variable]))


def event_of(variable: Variable) -> int:
    """The state that a reader most likely asks about: "yes" or the like, or else the last that isn't "no"."""
    words = [state.casefold() for state in variable.states]
    places = [place for place, state in enumerate(variable.states) if state != variable.blank_state] or [0]
    named = [place for place in places if words[place] in _EVENTS and len(places) == 2]
    return (named or [place for place in places if words[place] not in _USUAL] or places)[-1]


def by_ancestors(fit: Fit) -> Sequence[int]:
    """The variables that could be an outcome, starting from the one that most others lead to."""
    layout = fit.layout
    ancestors: dict[int, int] = {}  # as bits
    for variable in layout.order:
        ancestors[variable] = 0
        for parent in layout.parents[variable]:
            ancestors[variable] |= ancestors[parent] | 1 << parent
    usable = [
        own for own, variable in enumerate(fit.schema) if len(variable.states) > 1 and variable.name not in fit.hidden
    ]
    return sorted(usable, key=lambda own: (-ancestors[own].bit_count(), -len(layout.parents[own]), -own))


def clause(variable: Variable, state: int) -> str:
    """Such as "Smoker is yes", or for a bin "Age is over 60"."""
    name = state_name(variable, state)
    if name != variable.states[state]:
        name = name.replace("up to", "at most").replace(" to ", " and at most ")
    return f"{variable.name} is {name}"

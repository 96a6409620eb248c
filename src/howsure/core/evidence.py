"""What a question takes as known, by position."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from howsure.core.errors import HowsureError, listing
from howsure.core.labels import as_number, label
from howsure.core.network import probability_name
from howsure.core.ranges import Between
from howsure.core.schema import Schema, Variable, repeated

# A variable's name, and its state, a list of states ("one of these"), a likelihood for each state, a number or a range.
Given: TypeAlias = Mapping[str, Any]

_ROUNDING = 0.0101  # thirds may be typed as 0.33


@dataclass(frozen=True)
class Evidence:
    """`hard`, `soft` and `do` are about states. `numbers` are about variables that keep their resolution.

    A variable of `soft` or `numbers` that is also `forced` is set by intervention: to that distribution over its
    states, to that number, or to that range, within which it falls as the data does.
    """

    hard: tuple[tuple[int, int], ...] = ()
    soft: tuple[tuple[int, tuple[float, ...]], ...] = ()
    do: tuple[tuple[int, int], ...] = ()
    numbers: tuple[tuple[int, float | Between], ...] = ()
    forced: tuple[int, ...] = ()

    @classmethod
    def checked(cls, schema: Schema, given: Given | None = None, do: Given | None = None) -> "Evidence":
        seen, set_to = (
            {
                (position := schema.index(name)): _finding(schema.variables[position], value)
                for name, value in own.items()
            }
            for own in (as_mapping("given", given), as_mapping("do", do))
        )
        for position in seen.keys() & set_to.keys():
            raise HowsureError(
                f"{schema.names[position]!r} is both observed and set by an intervention. Keep one of the two."
            )

        for name, value in as_mapping("do", do).items():
            if isinstance(value, Mapping) and abs((total := sum(np.array(set_to[schema.index(name)]))) - 1) > _ROUNDING:
                raise HowsureError(f"The shares that set {name!r} add up to {total:g}. Make them add up to 1.")

        def of_kind(findings: Mapping[int, Any], kind: Any) -> Any:
            return tuple(
                (position, findings[position]) for position in sorted(findings) if isinstance(findings[position], kind)
            )

        forced = tuple(position for position, _ in of_kind(set_to, tuple | float | Between))
        every = seen | set_to
        return cls(
            of_kind(seen, int), of_kind(every, tuple), of_kind(set_to, int), of_kind(every, float | Between), forced
        )

    @property
    def observed(self) -> tuple[int, ...]:
        return tuple(own for own, _ in (*self.hard, *self.soft, *self.numbers) if own not in self.forced)

    @property
    def intervened(self) -> tuple[int, ...]:
        return (*dict(self.do), *self.forced)

    @property
    def is_plain(self) -> bool:
        """Whether tables alone can take it in."""
        return not self.numbers and not self.forced

    def about(self, kept: Callable[[int], bool]) -> "Evidence":
        """Only what it says of some variables."""
        parts: list[Any] = [tuple(pair for pair in part if kept(pair[0])) for part in self._findings]
        return replace(Evidence(*parts), forced=tuple(filter(kept, self.forced)))

    def amended(self, other: "Evidence") -> "Evidence":
        """Both together. Where both speak of a variable, the other's word counts."""
        own = self.about(lambda variable: variable not in (*other.observed, *other.intervened))
        parts: list[Any] = [
            tuple(sorted((*first, *second)))
            for first, second in zip((*own._findings, own.forced), (*other._findings, other.forced), strict=True)
        ]
        return Evidence(*parts)

    def renumbered(self, positions: Mapping[int, int]) -> "Evidence":
        """With these variables at other positions."""
        parts: list[Any] = [tuple((positions.get(at, at), found) for at, found in part) for part in self._findings]
        return replace(Evidence(*parts), forced=tuple(positions.get(at, at) for at in self.forced))

    @property
    def _findings(self) -> tuple[Any, ...]:
        return self.hard, self.soft, self.do, self.numbers

    def with_number(self, variable: int, number: float | None) -> "Evidence":
        """With another number for a variable, or with None without any."""
        numbers = (dict(self.numbers) | {variable: number}).items()
        return replace(self, numbers=tuple(sorted((own, found) for own, found in numbers if found is not None)))

    def in_bins(self, schema: Schema) -> "Evidence":
        """The nearest plain evidence: a number is its bin, and an intervention its likeliest state."""
        if self.is_plain:
            return self
        hard, soft, do = dict(self.hard), dict(self.soft), dict(self.do)
        for position, finding in self.numbers:
            variable = schema.variables[position]
            if isinstance(finding, Between):
                soft[position] = _shares_within(variable, finding)
            else:
                hard[position] = variable.index(finding)
        for position in self.forced:
            do[position] = hard.pop(position) if position in hard else int(np.argmax(soft.pop(position)))
        return Evidence(tuple(sorted(hard.items())), tuple(sorted(soft.items())), tuple(sorted(do.items())))

    def question(self, schema: Schema, outcome: str) -> str:
        return probability_name(outcome, self.describe(schema))

    def describe(self, schema: Schema) -> str:
        """As it stands after the bar of P(... | ...)."""
        phrases = {
            position: _phrase(schema.variables[position], finding)
            for position, finding in (*self.do, *self.hard, *self.numbers, *self.soft)
        }
        settings = [f"do({phrases.pop(position)})" for position in self.intervened]
        return ", ".join([*settings, *phrases.values()])


def _phrase(variable: Variable, finding: Any) -> str:
    if isinstance(finding, Between):
        return finding.describe(variable.name)
    if isinstance(finding, float):
        return f"{variable.name}={label(finding)}"
    if isinstance(finding, int):
        return variable.setting(finding)
    pairs = [pair for pair in zip(variable.states, finding, strict=True) if pair[1]]
    if all(weight == 1 for _, weight in pairs):
        if variable.cuts:
            return " or ".join(variable.setting(state) for state, weight in enumerate(finding) if weight)
        return f"{variable.name}={' or '.join(state for state, _ in pairs)}"
    return f"{variable.name}~({', '.join(f'{state}: {weight:g}' for state, weight in pairs)})"


def _finding(variable: Variable, value: Any) -> int | tuple[float, ...] | float | Between:
    if isinstance(value, Between):
        return _range(variable, value)
    if isinstance(value, Mapping | list | set | frozenset | tuple):
        return _likelihoods(variable, value)
    if variable.grid is not None and str(value) not in variable.states and (number := as_number(value)) is not None:
        return number
    return variable.index(value)


def _range(variable: Variable, wanted: Between) -> tuple[float, ...] | Between:
    if variable.grid is not None:
        return wanted
    states = [state for state in variable.states if state != variable.blank_state]
    numbers = np.array([as_number(state) for state in states], np.float64)
    if variable.cuts is not None or variable.levels is not None:
        ends = list(variable.levels or (-math.inf, *(variable.cuts or ()), math.inf))
        if not {wanted.low, wanted.high} <= {-math.inf, *ends, math.inf}:
            raise HowsureError(
                f"The model knows {variable.name!r} only in bins, so a range must start and end at their cut points: "
                f"{listing(ends[1:-1])}. Use those, or fit without bins= (--bins) for it."
            )
        inside = np.array([wanted.low <= min(pair) and max(pair) <= wanted.high for pair in pairwise(ends)])
    elif np.isnan(numbers).any():
        raise HowsureError(f"{variable.name!r} is not a number, so it has no ranges. Choose from {listing(states)}.")
    else:
        inside = wanted.holds(numbers)
    return _likelihoods(variable, [state for state, own in zip(states, inside, strict=True) if own])


def _shares_within(variable: Variable, wanted: Between) -> tuple[float, ...]:
    """Of each bin's cases, the share in the range; or where none is, the nearest bin."""
    assert variable.grid is not None
    points, masses = np.array(variable.grid.points), np.array(variable.grid.masses)
    states = variable.cell_states[variable.grid.point_cells]
    away = np.abs(points - np.clip(points, wanted.low, wanted.high))
    inside = wanted.holds(points) if wanted.holds(points).any() else away == away.min()
    held, cases = (np.bincount(states, own, len(variable.states)) for own in (masses * inside, masses))
    return tuple((held / np.maximum(cases, 1e-300)).tolist())


def as_mapping(argument: str, value: Given | None) -> Given:
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise HowsureError(f'{argument} maps variables to states, as in {{"Smoker": "yes"}}; it was {value!r}.')
    if twice := repeated(map(str, value)):
        raise HowsureError(f"{argument} names {twice[0]!r} twice. Keep one.")
    return value


def _likelihoods(variable: Variable, value: Any) -> tuple[float, ...]:
    weights: dict[int, float] = {}
    for state, weight in value.items() if isinstance(value, Mapping) else ((state, 1) for state in value):
        number = as_number(weight)
        if number is None or number < 0:
            raise HowsureError(f"The likelihood of {variable.name}={state} must be 0 or more, not {weight!r}.")
        if weights.setdefault(position := variable.index(state), number) != number:
            raise HowsureError(f"{variable.setting(position)} is given two likelihoods. Keep one.")
    if not 0 < sum(weights.values()) < math.inf:
        raise HowsureError(f"The evidence on {variable.name!r} allows no state. Give one a likelihood above 0.")
    return tuple(weights.get(position, 0.0) for position in range(len(variable.states)))

"""Variables and their states."""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from howsure.core.arrays import Floats, Ints
from howsure.core.errors import HowsureError, TooLargeError, listing, unknown_name
from howsure.core.grid import Grid
from howsure.core.labels import as_number, label
from howsure.core.levels import interval_holding
from howsure.core.limits import MAX_STATES, MAX_VARIABLES
from howsure.core.ranges import Between

_BOUND = re.compile(r"([<>]=?) ?(-?[0-9].*)")  # a state such as >140 or <=50K


def repeated(names: Iterable[str]) -> list[str]:
    return [name for name, times in Counter(names).items() if times > 1]


@dataclass(frozen=True)
class Variable:
    """A name and its states.

    `cuts` makes it a binned number: state i holds cuts[i-1] < x <= cuts[i], and the outer bins are open-ended.
    `declared` states are closed and keep their order; others are in `sort_states` order and may grow with new rows.
    `blank_state` is the state, always the last, that stands for a missing cell where the user asked for one.
    `grid` keeps a number's resolution: answers then come from its narrow cells, and the states are only for show.
    `levels` bound every state, where another program's file did so: a number beyond the outer two has no state.
    `aliases` pair another name with a state: the code behind a value label, or the label on a point of a scale.
    """

    name: str
    states: tuple[str, ...]
    cuts: tuple[float, ...] | None = None
    declared: bool = False
    blank_state: str | None = None
    grid: Grid | None = None
    levels: tuple[float, ...] | None = None
    aliases: tuple[tuple[str, ...], ...] = ()

    def __post_init__(self) -> None:
        if not self.states:
            raise HowsureError(f"{self.name!r} has no states. Give it at least one.")
        if len(self.states) > MAX_STATES:
            raise TooLargeError(
                f"{self.name!r} has {len(self.states):,} states, and the limit is {MAX_STATES:,}. "
                "Bin it, group its values or leave it out."
            )
        if twice := repeated(self.states):
            raise HowsureError(f"{self.name!r} lists the state {listing(twice)} twice. Give each state once.")
        if self.cuts is not None and len(self.cuts) + 1 + (self.blank_state is not None) != len(self.states):
            raise HowsureError(f"{self.name!r} has {len(self.cuts)} cut points for {len(self.states)} states.")
        if self.levels is not None and len(self.levels) - 1 + (self.blank_state is not None) != len(self.states):
            raise HowsureError(f"{self.name!r} has {len(self.levels)} levels for {len(self.states)} states.")
        if self.levels is not None and sorted(self.levels) not in (list(self.levels), list(self.levels[::-1])):
            raise HowsureError(f"The levels of {self.name!r} both rise and fall. Put them in order.")

    @cached_property
    def cell_states(self) -> Ints:
        """The state that each cell lies in. Without a grid, and for a blank state, a cell is a state."""
        if self.grid is None:
            return np.arange(len(self.states))
        states = np.searchsorted(self.cuts or (), [*self.grid.edges, np.inf])
        return states if self.blank_state is None else np.append(states, len(self.states) - 1)

    @cached_property
    def within_states(self) -> Floats:
        """Each cell's share of its state's cases."""
        shares = np.ones(len(self.cell_states))
        if self.grid is not None:
            shares[: len(self.grid.shares)] = self.grid.shares
        return shares / np.bincount(self.cell_states, shares)[self.cell_states]

    @cached_property
    def middle_cells(self) -> Ints:
        """For each state, the cell that holds its median case."""
        return np.searchsorted(np.cumsum(self.within_states), np.arange(len(self.states)) + 0.5)

    @cached_property
    def fine(self) -> "Variable":
        """The variable whose states are this one's cells."""
        if self.grid is None:
            return self
        return Variable(self.name, tuple(map(str, range(len(self.cell_states)))), declared=True)

    @cached_property
    def _positions(self) -> dict[str, int]:
        exact = {state: position for position, state in enumerate(self.states)}
        others = {alias: exact[state] for alias, state in self.aliases if state in exact}
        return others | {label(state): position for state, position in reversed(exact.items())} | exact

    def find(self, value: object) -> int | None:
        """The position of the state that a value names, or of the bin that holds it."""
        position = self._positions.get(value) if isinstance(value, str) else None
        if position is None:
            position = self._positions.get(label(value))
        if position is None and self.levels is not None and (number := as_number(value)) is not None:
            return interval_holding(self.levels, number)
        if position is None and self.cuts is not None and (number := as_number(value)) is not None:
            return bisect_left(self.cuts, number)
        return position

    def setting(self, state: int) -> str:
        """Such as "Smoker=yes", or for a bin "Age > 60"."""
        own, cuts = self.states[state], self.cuts
        if not cuts or state > len(cuts) or own[0] not in "<>(":
            bound = _BOUND.fullmatch(own)
            return f"{self.name} {bound[1]} {bound[2]}" if bound else f"{self.name}={own}"
        ends = (-math.inf, *cuts, math.inf)
        return Between(ends[state], ends[state + 1], strict_low=True).describe(self.name)

    def index(self, value: object) -> int:
        position = self.find(value)
        if position is None and self.levels is not None and as_number(value) is not None:
            low, high = min(self.levels), max(self.levels)
            bound = f"at least {low:g}" if float(str(value)) < low else f"at most {high:g}"
            raise HowsureError(f"In this network {self.name!r} is {bound}, so it can't be {value}. Check the unit.")
        if position is None:
            raise unknown_name(f"state of {self.name!r}", value, self.states)
        return position


class _States(dict[str, tuple[str, ...]]):
    def __missing__(self, name: object) -> tuple[str, ...]:
        if str(name) not in self:
            raise unknown_name("variable", name, self)
        return self[str(name)]


@dataclass(frozen=True)
class Schema:
    """Variables in order. Below the front door, a variable is its position here."""

    variables: tuple[Variable, ...]

    def __post_init__(self) -> None:
        if len(self.variables) > MAX_VARIABLES:
            raise TooLargeError(
                f"There are {len(self.variables):,} variables, and the limit is {MAX_VARIABLES:,}. Choose fewer."
            )
        if twice := repeated(self.names):
            raise HowsureError(f"The name {listing(twice)} is used twice. Give each variable its own name.")

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.variables)

    @property
    def states(self) -> dict[str, tuple[str, ...]]:
        return _States({variable.name: variable.states for variable in self.variables})

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        return tuple(len(variable.states) for variable in self.variables)

    @cached_property
    def has_grids(self) -> bool:
        return any(variable.grid is not None for variable in self.variables)

    @cached_property
    def fine(self) -> "Schema":
        return Schema(tuple(variable.fine for variable in self.variables)) if self.has_grids else self

    @cached_property
    def binned(self) -> "Schema":
        """With plain bins in place of the grids."""
        return Schema(tuple(replace(variable, grid=None) for variable in self.variables)) if self.has_grids else self

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    def index(self, name: object) -> int:
        position = self._positions.get(str(name))
        if position is None:
            raise unknown_name("variable", name, self.names)
        return position

    def __getitem__(self, name: str) -> Variable:
        return self.variables[self.index(name)]

    def __contains__(self, name: object) -> bool:
        return name in self._positions

    def __iter__(self) -> Iterator[Variable]:
        return iter(self.variables)

    def __len__(self) -> int:
        return len(self.variables)

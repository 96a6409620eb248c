"""A typed variable's states, and one row of probabilities over them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.errors import HowsureError, listing, unknown_name, warn
from howsure.core.labels import label
from howsure.core.schema import Variable
from howsure.io.typed.chances import Chance, read_chance, read_experience

# In these pairs of states, in either order and any letter case, the second is plainly the event.
_PAIRS = [
    ("no", "yes"),
    ("false", "true"),
    ("0", "1"),
    ("absent", "present"),
    ("negative", "positive"),
    ("ok", "failed"),
    ("working", "failed"),
]
QUIET_STATES = frozenset({"none", "normal", *(quiet for quiet, _ in _PAIRS)})
_UNEQUAL = 2  # weights so far apart make intervals 1.4 times as wide
_ROUNDING = 1e-6
_THIRDS = 0.0011  # lets 0.333 three times pass


class Row(NamedTuple):
    values: Floats
    experience: float | None = None  # without it, the row is fixed


class Table(NamedTuple):
    variable: Variable
    parents: Sequence[str]
    rows: Sequence[Row]  # the first parent is slowest
    rule: str = ""  # of a gate or a noisy-OR, in words


@dataclass(frozen=True)
class Node:
    variable: Variable
    fields: Mapping[str, Any]
    experience: float | None

    @property
    def name(self) -> str:
        return self.variable.name

    @property
    def size(self) -> int:
        return len(self.variable.states)

    def state(self, name: object, where: str) -> int:
        position = self.variable.find(name)
        if position is None:
            raise HowsureError(f"{where}: {unknown_name(f'state of {self.name!r}', name, self.variable.states)}")
        return position

    def event(self, where: str) -> int:
        """The state that a gate or a lone probability speaks of. It is never guessed from the order of the states."""
        if "event" in self.fields:
            return self.state(self.fields["event"], where)
        folded = [state.casefold() for state in self.variable.states]
        for pair in _PAIRS:
            if sorted(pair) == sorted(folded):
                return folded.index(pair[1])
        raise HowsureError(
            f"{where}: it is not clear which of {listing(self.variable.states)} is meant for {self.name!r}. "
            f"Name the state, or give {self.name!r} an event, as in event = {self.variable.states[-1]!r}."
        )

    def certain(self, state: int) -> Row:
        return Row(np.eye(1, self.size, state)[0])

    def row(self, stated: Any, where: str, rest: int | None = None) -> Row:
        """What is left of 1 goes to the state `rest` if that is not stated, or else to the only state left out."""
        experience = None
        if isinstance(stated, Mapping) and not self.is_chance(stated):
            stated = dict(stated)
            if self.variable.find("experience") is None:
                experience = read_experience(stated.pop("experience", None), where)
            chances = self._by_state(stated.items(), where)
        elif is_list(stated):
            if len(stated) != self.size:
                raise HowsureError(f"{where}: give one probability for each of {listing(self.variable.states)}.")
            chances = self._by_state(zip(self.variable.states, stated, strict=True), where)
        elif self.size == 2:
            chances = {self.event(where): read_chance(stated, where)}
        else:
            raise HowsureError(f"{where}: give probabilities by state, as in {{{self.variable.states[-1]!r}: 0.2}}.")
        ranges = [own.experience for own in chances.values() if own.experience is not None]
        if ranges and experience is not None:
            raise HowsureError(f"{where} has both a range and an experience. Keep one.")
        values = _with_means(self._completed(chances, where, rest), chances)
        if ranges and max(ranges) > _UNEQUAL * min(ranges):
            warn(f"{where} has one weight, so its widest range decides, and the others come out wider than stated.")
        return Row(values, min(ranges, default=experience or self.experience))

    def is_chance(self, stated: Any) -> bool:
        """Whether it is one probability, and not several by state."""
        return not isinstance(stated, Mapping) or ("value" in stated and self.variable.find("value") is None)

    def _by_state(self, pairs: Iterable[tuple[Any, Any]], where: str) -> dict[int, Chance]:
        chances = {}
        for state, stated in pairs:
            if (position := self.state(state, where)) in chances:
                raise HowsureError(f"{where} gives {label(state)!r} twice. Keep one.")
            chances[position] = read_chance(stated, where)
        return chances

    def _completed(self, chances: Mapping[int, Chance], where: str, rest: int | None) -> Floats:
        values = np.array([chances[state].value if state in chances else 0.0 for state in range(self.size)])
        absent, total = [state for state in range(self.size) if state not in chances], values.sum()
        if total < 1 and (rest in absent or len(absent) == 1):
            # Parts that sum to 1 but for rounding leave an exact zero.
            values[rest if rest in absent else absent[0]] = 1 - total if 1 - total > 1e-15 else 0
        elif abs(total - 1) > (_THIRDS if len(chances) > 2 else _ROUNDING):
            states = listing(self.variable.states[state] for state in absent)
            advice = f"Give {states} too." if absent and total < 1 else "Correct its probabilities."
            raise HowsureError(f"{where} sums to {total:.10g}, and not to 1. {advice}")
        return values / values.sum()


def _with_means(values: Floats, chances: Mapping[int, Chance]) -> Floats:
    """Where a range has moved a state's mean, the other states make way in proportion."""
    means = {state: chance.mean for state, chance in chances.items() if chance.mean is not None}
    if not means:
        return values
    others = np.where(np.isin(np.arange(len(values)), list(means)), 0, values)
    left = 1 - sum(means.values())
    if others.any() and left > 0:
        others *= left / others.sum()
    others[list(means)] = list(means.values())
    return others / others.sum()


def is_list(value: object) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def find_node(nodes: Mapping[str, Node], name: object, where: str) -> Node:
    if str(name) not in nodes:
        raise HowsureError(f"{where}: {unknown_name('variable', name, nodes)}")
    return nodes[str(name)]

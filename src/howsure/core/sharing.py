"""One local model in several places of a member: parts that are alike, and the steps of a series."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

from howsure.core.arrays import Floats
from howsure.core.errors import HowsureError
from howsure.core.fit import Fit, Member
from howsure.core.local import Family, Local


class Sharing(NamedTuple):
    numbers: tuple[int, ...]  # of each variable's local model, in order of first use
    shared: frozenset[int]  # the numbers of those that are uncertain and in several places


_known: WeakKeyDictionary[Member, Sharing] = WeakKeyDictionary()


def sharing_of(member: Member) -> Sharing:
    if member not in _known:
        numbered, again = dict[Local, int](), set[Local]()
        for local in member.locals:
            again |= {local} if local in numbered else set()
            numbered.setdefault(local, len(numbered))
        shared = frozenset(numbered[local] for local in again if local.is_uncertain and not local.settled.all())
        _known[member] = Sharing(tuple(map(numbered.__getitem__, member.locals)), shared)
    return _known[member]


def is_shared(fit: Fit) -> bool:
    return bool(sharing_of(fit.main).shared)


def repeats_within(member: Member, tables: Iterable[int]) -> bool:
    """Whether an uncertain local model is behind more than one of these tables."""
    numbers, shared = sharing_of(member)
    used = [numbers[table] for table in tables if numbers[table] in shared]
    return len(set(used)) < len(used)


def gathered(member: Member, cells: Floats, tables: Iterable[int]) -> Floats:
    """With the cells of each local model added up in the first of its places among the `tables`, and 0 in the rest."""
    numbers, first, cells = sharing_of(member).numbers, dict[int, int](), cells.copy()
    for table in tables:
        if (home := first.setdefault(numbers[table], table)) != table:
            cells[member.layout.span(home)] += cells[member.layout.span(table)]
            cells[member.layout.span(table)] = 0
    return cells


def require_unshared(fit: Fit, purpose: str) -> None:
    if is_shared(fit):
        raise HowsureError(
            f"{purpose} takes each table by itself, and here parts or steps share one. "
            "An answer's drivers tell which rows matter most."
        )


def nameless(family: Family) -> Family:
    """A local model serves any family that is the same but for its names."""
    return tuple(replace(variable, name="") for variable in family)

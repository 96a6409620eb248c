"""The worlds that a page runs. Tables that are drawn from counts become worlds too, so the script knows one kind."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from howsure.core.conditional import Conditional, Refit
from howsure.core.fit import Fit, Member
from howsure.core.local import Local
from howsure.core.network import Layout
from howsure.core.sharing import sharing_of
from howsure.graphs.separation import reached
from howsure.intervals.draws import Batch
from howsure.intervals.methods import batches
from howsure.intervals.settings import IntervalSettings
from howsure.learning.local.settled import SettledTable, settled
from howsure.questions.in_refits import _MOST_PARTICLES, Effort

# Python sums over plain tables wherever memory allows. A page does up to so many multiplications in each world.
_EXACT_VALUE, EXACT_DRAW = 4e8, 2e7


class Group(NamedTuple):
    """Worlds that share a graph, and the effort that a question may take in each.

    A `believed` one has a share in the values. One with a `prior` has a share in that prior's interval.
    """

    refit: Refit
    lanes: int
    first_world: int
    particles: tuple[int, int]  # at first, and at most
    always_exact: float
    believed: bool
    prior: int | None
    shared: Collection[Conditional] = ()  # uncertain, and in several places


def groups_of(fit: Fit, live: Collection[int], settings: IntervalSettings, draws: int) -> list[Group]:
    """All the fit's stored worlds, or else so many of the draws that Python makes under the settings."""
    believed, groups = fit.believed(), []
    for number, member in enumerate(dict.fromkeys((*believed, *fit.worlds))):
        if member in fit.worlds:
            assert isinstance(member, Refit)
            particles = Effort.of(fit.rows, settings.seed).particles, _MOST_PARTICLES
            groups.append(Group(member, member.lanes, number * member.lanes, particles, 0, member in believed, 0))
        else:
            refit = member if isinstance(member, Refit) else settled(member)
            shared = () if isinstance(member, Refit) else _shared(member)
            groups.append(Group(refit, 1, number, (_MOST_PARTICLES,) * 2, _EXACT_VALUE, True, None, shared))
    drawn = batches(fit, settings) if draws and not fit.worlds else []
    ends = np.round(draws / settings.draws * np.cumsum([0, *(batch.lanes for batch in drawn)])).astype(int)
    fewest = Effort.of(0, settings.seed).particles
    return groups + [
        Group(
            _first_lanes(batch, lanes, live), lanes, batch.numbers.start, (fewest,) * 2, EXACT_DRAW, False, batch.group
        )
        for batch, lanes in zip(drawn, np.diff(ends).tolist(), strict=True)
        if lanes
    ]


def variables_behind(layout: Layout, live: Collection[int]) -> Sequence[int]:
    """The live ones and their ancestors, which may be the layout's own. Parents come first."""
    needed = reached(live, layout.parents.__getitem__)
    return [variable for variable in layout.order if variable in needed]


def _shared(member: Member) -> set[Conditional]:
    numbers, shared = sharing_of(member)
    return {table for table, number in zip(settled(member).locals, numbers, strict=True) if number in shared}


def _first_lanes(batch: Batch, lanes: int, live: Collection[int]) -> Refit:
    """A certain table keeps its one lane, and variables that share a table still do."""
    member, variables = batch.member, variables_behind(batch.layout, live)
    tables, drawn = list(settled(member).locals), dict[Local, Conditional]()
    for variable, draws in zip(variables, batch.tables(variables), strict=True):
        if (local := member.locals[variable]).is_uncertain:
            tables[variable] = drawn.setdefault(local, SettledTable(local.family, draws[..., :lanes].T))
    return Refit(batch.layout, tuple(tables))

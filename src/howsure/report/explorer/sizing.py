"""How much of a model a page has room for."""

import json
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from howsure.core.conditional import Conditional
from howsure.core.fit import Fit
from howsure.core.local import Local
from howsure.graphs.separation import reached
from howsure.inference.ordering import quick_cells
from howsure.intervals.settings import IntervalSettings
from howsure.learning.local.settled import SettledTable
from howsure.learning.regression.model import Regression
from howsure.report.explorer.export import Fields, model_fields
from howsure.report.explorer.packing import Packer
from howsure.report.explorer.worlds import EXACT_DRAW, Group, groups_of, variables_behind

_ENOUGH_DRAWS = 600  # an end is then within a tenth of a standard deviation of Python's
_FEWEST_DRAWS = 200  # for each prior, so that five lie beyond each end of a 95% interval
_TIMES_THE_ROOM = (1, 2, 4)  # a page of 12 MB still goes by email
_TRIAL_DRAWS = 150
# Steps in a standard deviation. At the coarsest, rounding moves an end less than leaving out half the draws would.
_COARSEST, _FINEST = 2, 64
_MOST_NUMBERS, _MOST_DRAWN_NUMBERS = 2**22, 2**25  # some seconds of packing
_MOST_DRAWN_CELLS = 10**8  # that the script sums over in all draws, in a second or two
_MARGIN = 0.95
_BASE64_BITS = 6


class Sized(NamedTuple):
    """`draws` counts those of tables, of which the page may hold fewer than Python makes."""

    fields: Fields
    groups: list[Group]
    live: frozenset[int]
    draws: int


class _Cost(NamedTuple):
    """Of some variables at the coarsest, with draws from among those of the `settings`."""

    settings: IntervalSettings
    fixed: float  # bytes
    each: float  # bytes in a draw
    codes: float  # in a draw


def sized(fit: Fit, pinned: int, settings: IntervalSettings, room: int) -> Sized | None:
    """In about `room` bytes, or None.

    It gives up precision, draws, variables and more draws. Then it takes more room, and last it gives up intervals.
    Stored worlds are too few to leave any out.
    """
    scopes, is_drawn = list(_scopes(fit, pinned)), fit.is_uncertain and not fit.worlds
    cost_of, smallest = cache(lambda live: _cost(fit, live, settings, is_drawn)), scopes[0][1]
    fewest = _FEWEST_DRAWS * max(member.groups for member in fit.members()) if is_drawn else 0
    for wished, taken in [(_ENOUGH_DRAWS, room), *((fewest, room * times) for times in _TIMES_THE_ROOM)]:
        draws, most_numbers = min(wished, settings.draws) * is_drawn, float(_MOST_NUMBERS)
        while affordable := [(live, numbers) for live, numbers in scopes if numbers <= most_numbers]:
            live, numbers = affordable[-1]
            if (excess := draws and draws / max(_most_draws(fit, live), 1)) <= 1:
                cost = cost_of(live)
                if (excess := (cost.fixed + draws * cost.each) / taken) <= 1:
                    return _filling(fit, live, cost, taken, draws) if is_drawn else _finest(fit, live, settings, taken)
            most_numbers = max(_MARGIN * numbers / excess, smallest) if numbers > smallest else 0
    if is_drawn and smallest <= _MOST_NUMBERS:
        found, _ = _exported(fit, scopes[0][0], settings, 0, None)
        if _bytes(found.fields) <= room * _TIMES_THE_ROOM[-1]:
            return found
    return None


def _scopes(fit: Fit, pinned: int) -> Iterator[tuple[frozenset[int], int]]:
    """Ever larger sets of variables, with the numbers in them: the outcome's ancestors, then its nearest relatives'.

    A set that holds its ancestors gives the same answers as the whole model.
    """
    layout, members, count = fit.layout, {*fit.believed(), *fit.worlds}, len(fit.schema)
    parents: dict[int, set[int]] = {}
    for member in members:
        for child in range(count):
            above = reached(member.layout.parents[child], lambda at: member.layout.parents[at] * (at >= count))  # noqa: B023
            parents.setdefault(child, set()).update(at for at in above if at < count)
    nearest = {pinned: None}
    for variable in (waiting := [pinned]):
        new = [at for at in (*layout.children[variable], *layout.parents[variable]) if at not in nearest]
        nearest |= dict.fromkeys(new)
        waiting += new
    live: frozenset[int] = frozenset()
    numbers = 0
    for variable in (*nearest, *range(count)):
        if variable not in live:
            added = reached([variable], lambda at: parents[at] - live)  # noqa: B023
            live |= added
            numbers += sum(map(_numbers_in, {member.locals[at] for member in members for at in added}))
            yield live, numbers


def _numbers_in(local: Local | Conditional) -> int:
    if isinstance(local, Local):
        return local.lane_cells
    assert isinstance(local, Regression | SettledTable)
    return int((local.deviations if isinstance(local, Regression) else local.tables).size)


def _most_draws(fit: Fit, live: frozenset[int]) -> int:
    numbers = (sum(local.lane_cells for local in {member.locals[at] for at in live}) for member in fit.members())
    return _MOST_DRAWN_NUMBERS // max(numbers)


def _quick_draws(fit: Fit, live: frozenset[int]) -> int:
    """As many as the script can run without a long wait."""
    layout = fit.main.layout
    families = [layout.family(variable) for variable in variables_behind(layout, live)]
    return _MOST_DRAWN_CELLS // max(quick_cells(families, layout.sizes, int(EXACT_DRAW)), 1)


def _cost(fit: Fit, live: frozenset[int], settings: IntervalSettings, is_drawn: bool) -> _Cost:
    """By a trial with few draws."""
    if not is_drawn:
        return _Cost(settings, _bytes(_exported(fit, live, settings, 0, _COARSEST)[0].fields), 0, 0)
    settings = replace(settings, draws=min(settings.draws, _most_draws(fit, live)))
    draws = min(_TRIAL_DRAWS, settings.draws)
    (trial, *_), codes = _exported(fit, live, settings, draws, _COARSEST)
    return _Cost(settings, _bytes(trial) - len(trial["codes"]), len(trial["codes"]) / draws, codes / draws)


def _finest(fit: Fit, live: frozenset[int], settings: IntervalSettings, room: int) -> Sized:
    trials = (_exported(fit, live, settings, 0, fineness)[0] for fineness in (None, _FINEST, 4 * _COARSEST))
    fitting = next((found for found in trials if _bytes(found.fields) <= room), None)
    return fitting or _exported(fit, live, settings, 0, _COARSEST)[0]


def _filling(fit: Fit, live: frozenset[int], cost: _Cost, room: int, least: int) -> Sized:
    """As many draws as fit, and then finer steps."""
    draws = min(cost.settings.draws, int((room - cost.fixed) / max(cost.each, 1)), max(_quick_draws(fit, live), least))
    spare_bits = _BASE64_BITS * (_MARGIN * room - cost.fixed - draws * cost.each) / max(cost.codes * draws, 1)
    fineness = _COARSEST * 2 ** min(max(spare_bits, 0), math.log2(_FINEST / _COARSEST))
    return _exported(fit, live, cost.settings, draws, fineness)[0]


def _exported(
    fit: Fit, live: frozenset[int], settings: IntervalSettings, draws: int, fineness: float | None
) -> tuple[Sized, int]:
    """With the number of codes."""
    groups, packer = groups_of(fit, live, settings, draws), Packer(fineness)
    fields = model_fields(fit, groups, live, packer)
    return Sized(fields | packer.packed(), groups, live, draws), packer.code_count


def _bytes(fields: Fields) -> int:
    return len(json.dumps(fields, separators=(",", ":")))

"""One target in many cases, put to a group of worlds."""

import numpy as np

from howsure.core.arrays import Flags, Floats, Ints
from howsure.core.conditional import Refit
from howsure.inference.worlds.case_weighting import weighed
from howsure.inference.worlds.cases import Cases
from howsure.inference.worlds.drawing import lattice
from howsure.inference.worlds.enumeration import enumerated, free_sizes, is_enumerable
from howsure.questions.in_refits import Effort, solved

_FEWER = 8  # times fewer particles than a query has, in a line that is answered roughly
_LEAST_EFFECTIVE = 64  # particles in each world, or the line gets more
_EXACT_PREFERENCE = 4
_BLOCK_ROWS = 2**14


def solved_cases(
    refit: Refit, cases: Cases, target: int | None, effort: Effort, roughly: Flags | bool
) -> tuple[Floats, Floats]:
    """(the target's cells, lanes, lines), or with no target the findings' log probabilities as (lanes, lines).

    Lines that leave little unknown are exact. Each of the others gets just what a query would give it, or `roughly`
    they are sampled together, with fewer particles.
    """
    layout, count = refit.layout, max(effort.particles // _FEWER, 1)
    shares = np.empty((1 if target is None else layout.schema.fine.sizes[target], refit.lanes, cases.lines))
    totals, needed = np.empty(shares.shape[1:]), cases.needed(layout, target)
    if target is not None and refit.has_zeros:  # what can't move the answer may still rule the findings out
        needed |= cases.needed(layout, None)
    is_easy = is_enumerable(refit, free_sizes(refit, cases, needed), needed, _EXACT_PREFERENCE * count)
    is_rough = ~is_easy & roughly & (refit.lanes > 1)
    easy, rest = np.flatnonzero(is_easy), np.flatnonzero(~is_easy & ~is_rough)
    if len(easy):
        shares[..., easy], totals[:, easy] = enumerated(refit, cases.take(easy, layout), needed[:, easy], target)
    if is_rough.any():
        _sample(refit, cases, needed, target, effort, count, np.flatnonzero(is_rough), shares, totals)
    for lines, findings in cases.take(rest, layout).findings(layout) if len(rest) else ():
        found = solved(refit, findings, () if target is None else (target,), effort, whole=target is None)
        shares[..., rest[lines]], totals[:, rest[lines]] = found.shares, found.log_totals
    return shares, totals


def _sample(
    refit: Refit, cases: Cases, needed: Flags, target: int | None, effort: Effort, count: int, lines: Ints,
    shares: Floats, totals: Floats,
) -> None:  # fmt: skip
    worlds, order, short = range(effort.first_world, effort.first_world + refit.lanes), refit.layout.order, []
    points = {at: lattice(count, place, worlds, effort.seed)[:, None] for place, at in enumerate(order)}
    for block in np.array_split(lines, min(-(-len(lines) * count // _BLOCK_ROWS), len(lines))):
        found = weighed(refit, cases.take(block, refit.layout), needed[:, block], count, points.__getitem__, target)
        shares[..., block], totals[:, block] = found.shares, found.log_totals
        short += block[np.median(np.nan_to_num(1 / (found.weights**2).sum(axis=2)), axis=0) < _LEAST_EFFECTIVE].tolist()
    if short and count < effort.particles:
        _sample(refit, cases, needed, target, effort, min(4 * count, effort.particles), np.array(short), shares, totals)

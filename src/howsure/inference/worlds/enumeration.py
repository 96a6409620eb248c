"""Exact inference for cases that leave little unknown: every way to fill in a line is weighed."""

import numpy as np

from howsure.core.arrays import Flags, Floats, Ints, Singles
from howsure.core.conditional import Refit, Values
from howsure.core.jit import kernel
from howsure.inference.worlds.cases import KNOWN, Cases, membership
from howsure.inference.worlds.findings import likelihoods

_MOST_FILLINGS, _BLOCK_FILLINGS = 2**13, 2**16
_TOO_SMALL = 1e-150  # then a line's weights are scaled up, before they underflow


def free_sizes(refit: Refit, cases: Cases, needed: Flags) -> Ints:
    """(variables, lines): the cells to sum over, which is 1 where a variable is known or plays no part."""
    return np.where(needed & (cases.roles != KNOWN), np.array(refit.layout.schema.fine.sizes)[:, None], 1)


def is_enumerable(refit: Refit, sizes: Ints, needed: Flags, particles: int) -> Flags:
    """For each line, whether that takes no more work than so many particles would."""
    logs, costs = np.log2(sizes), np.array([local.cost for local in refit.locals])
    rows = np.exp2(np.minimum(membership(refit.layout) @ logs - logs, 64))
    return (logs.sum(axis=0) <= np.log2(_MOST_FILLINGS)) & (costs @ (rows * needed) <= particles * costs @ needed)


def enumerated(refit: Refit, cases: Cases, needed: Flags, target: int | None) -> tuple[Floats, Floats]:
    """(the target's cells, lanes, lines), and the log totals of the `needed` families as (lanes, lines)."""
    sizes = free_sizes(refit, cases, needed)
    blocks = np.split(
        np.arange(cases.lines), np.flatnonzero(np.diff(sizes.prod(axis=0).cumsum() // _BLOCK_FILLINGS)) + 1
    )
    parts = [_block(refit, cases.take(own, refit.layout), needed[:, own], sizes[:, own], target) for own in blocks]
    shares, totals = (np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True))
    return shares, totals


def _block(refit: Refit, cases: Cases, needed: Flags, sizes: Ints, target: int | None) -> tuple[Floats, Floats]:
    # A line's fillings run through its free variables, the target fastest.
    order = np.argsort(-1 * (sizes > 1) - 2 * (np.arange(len(sizes)) == target)[:, None], axis=0, kind="stable")
    order = order[: 1 + (sizes > 1).sum(axis=0).max()]
    lengths, firsts = np.take_along_axis(sizes, order, 0).T.copy(), np.append(0, sizes.prod(axis=0).cumsum())
    joint, totals = np.ones((refit.lanes, firsts[-1])), np.zeros((refit.lanes, cases.lines))
    for child in np.flatnonzero(needed.any(axis=1)).tolist():
        lines = np.flatnonzero(needed[child])
        factor, starts, strides = _factor(refit, cases, child, lines, sizes[:, lines])
        steps = np.take_along_axis(strides, order[:, lines], 0).T.copy()
        _multiply(joint, totals, firsts, lengths, lines, starts, steps, factor)
    cells = 1 if target is None else refit.layout.schema.fine.sizes[target]
    shares = np.add.reduceat(joint.reshape(refit.lanes, -1, cells), firsts[:-1] // cells, axis=1).transpose(2, 0, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return shares / (sums := shares.sum(axis=0)), totals + np.log(sums)


def _factor(refit: Refit, cases: Cases, child: int, lines: Ints, sizes: Ints) -> tuple[Floats, Ints, Ints]:
    """One family in these lines, as (lanes, anything); where each line starts in it; and each variable's strides."""
    parents, strides = list(refit.layout.parents[child]), np.zeros_like(sizes)
    strides[parents] = sizes[parents].cumprod(axis=0) // sizes[parents]
    counts = sizes[parents].prod(axis=0)
    starts, owners = counts.cumsum() - counts, np.repeat(np.arange(len(lines)), counts)
    places, rows = np.arange(len(owners)) - starts[owners], lines[owners]

    def values(parent: int) -> Values:
        known = cases.known.get(parent)
        if known is not None and (is_known := cases.roles[parent, lines] == KNOWN).all():
            return known._replace(cells=known.cells[:, rows])
        cells = (places // strides[parent, owners] % sizes[parent, owners]).astype(np.int16)[None]
        if known is None or not is_known.any():
            return Values(cells)
        return known._replace(cells=np.where(is_known[owners], known.cells[:, rows], cells))

    chances: Singles | Floats = refit.locals[child].probabilities(list(map(values, parents)), len(rows))
    if (is_known := cases.roles[child, rows] == KNOWN).any():
        seen = cases.known[child]._replace(cells=cases.known[child].cells[:, rows])
        first = likelihoods(refit.layout.schema.variables[child], chances[:, :, None], seen)
        if is_known.all():
            return np.ascontiguousarray(first[:, 0]), starts, strides
    factor = np.array(chances, np.float64, order="C")
    if child in cases.weights:
        factor *= cases.likelihoods(child, rows)
    if is_known.any():
        factor[:, 0, is_known] = first[:, 0, is_known]
    strides[child] = len(rows)
    return factor.reshape(len(factor), -1), starts, strides


@kernel
def _multiply(
    joint: Floats, totals: Floats, firsts: Ints, lengths: Ints, lines: Ints, starts: Ints, steps: Ints, factor: Floats
) -> None:
    places = np.empty(_MOST_FILLINGS + 1, np.int64)
    for at, line in enumerate(lines):
        places[0], count = starts[at], 1
        for axis in range(lengths.shape[1]):
            for i in range(count, count * lengths[line, axis]):
                places[i] = places[i - count] + steps[at, axis]
            count *= lengths[line, axis]
        for lane in range(len(joint)):
            weights, entries, total = joint[lane, firsts[line] :], factor[lane % len(factor)], 0.0
            for i in range(count):
                weights[i] *= entries[places[i]]
                total += weights[i]
            if 0 < total < _TOO_SMALL:
                totals[lane, line] += np.log(total)
                for i in range(count):
                    weights[i] /= total

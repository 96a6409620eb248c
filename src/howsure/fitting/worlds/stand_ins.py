"""Rows that are no longer at hand, as each world would draw them, beside the new rows of an update."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from howsure.core.arrays import Codes, Ints
from howsure.core.conditional import Refit
from howsure.core.dataset import MISSING
from howsure.core.parallel import generator
from howsure.core.schema import Variable
from howsure.core.streams import Stream
from howsure.fitting.worlds.sample import Sample, case_weights
from howsure.inference.worlds.drawing import lattice
from howsure.inference.worlds.findings import Findings
from howsure.inference.worlds.weighting import Particles
from howsure.learning.controls import Controls

_FEWEST, _MOST = 2**9, 2**14


def with_stand_ins(sample: Sample, refits: Sequence[Refit], rows: float, seed: int, controls: Controls) -> Sample:
    """They have equal weights, as the old worlds already differ by as much as the old rows leave open."""
    count = int(np.clip(2 ** np.ceil(np.log2(controls.stand_ins_per_case * rows)), _FEWEST, _MOST))
    worlds, random = len(sample.world_weights), generator(seed, Stream.STAND_INS)
    every = [(refit, lane) for refit in refits for lane in range(refit.lanes)]
    ranges = np.empty((worlds, len(sample.schema), 2, count), np.int16)
    for world, place in enumerate(np.arange(worlds) * len(every) // worlds):
        refit, lane = every[place]
        particles = _drawn_forward(refit.take(slice(lane, lane + 1)), count, range(world, world + 1), seed)
        for position, (old, new) in enumerate(zip(refit.layout.schema, sample.schema, strict=False)):
            ranges[world, position] = _as_ranges(old, new, particles.values[position].cells[0], random)
    codes = np.where(ranges[:, :, 1] - ranges[:, :, 0] == 1, ranges[:, :, 0], MISSING).astype(np.int16)

    def joined(new: Codes, old: Codes) -> Codes:
        return np.concatenate((np.broadcast_to(new, (worlds, *new.shape[1:])), old), axis=2)

    censored = {*sample.ranges, *np.flatnonzero((codes == MISSING).any(axis=(0, 2))).tolist()}
    weights, totals = np.full(count, rows / count), case_weights(np.array([rows]), worlds, random)
    return replace(
        sample,
        codes=joined(sample.codes, codes),
        ranges={variable: joined(sample.ranges_of(variable), ranges[:, variable]) for variable in censored},
        weights=np.append(sample.weights, weights),
        cases=np.append(sample.cases, weights),
        world_weights=np.hstack((sample.world_weights, np.tile(totals / count, count))),
    )


def _drawn_forward(world: Refit, count: int, number: range, seed: int) -> Particles:
    order = world.layout.order
    particles = Particles(world, Findings({}, {}), count, lambda at: lattice(count, order.index(at), number, seed))
    particles.weigh(order)
    return particles


def _as_ranges(old: Variable, new: Variable, cells: Codes, random: np.random.Generator) -> Ints:
    """(2, lines): the new variable's points that each of the old one's cells may be."""
    if old.grid is None or new.grid is None:
        states = np.array([new.index(state) for state in old.states])[cells]
        return np.array([states, states + 1])
    size, points = len(old.grid.shares), len(new.grid.points)
    firsts = np.searchsorted(new.grid.edges, old.grid.points)
    stops = firsts + 1
    if old.grid.open[0]:
        firsts[0], stops[0] = 0, max(bisect(new.grid.points, old.grid.low), 1)
    if old.grid.open[1]:
        firsts[-1], stops[-1] = min(bisect(new.grid.points, old.grid.high), points - 1), points
    drawn = old.grid.drawn(np.minimum(cells, size - 1), random)
    return np.where(cells < size, [firsts[drawn], stops[drawn]], [[points], [points + 1]])

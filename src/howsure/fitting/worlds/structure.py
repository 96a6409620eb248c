"""The graph of one group of worlds: a core that a search finds, an order, and further parents that are shrunk.

A search pays for an arc in every row of a table, and so drops many real ones. In a regression the same arc costs far
less, so any earlier variable is a parent too, unless the table is wide and nothing speaks for it.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from howsure.core.arrays import Flags, Floats
from howsure.core.dataset import MISSING, Dataset
from howsure.core.graph import Graph
from howsure.fitting.worlds.cells import Cells
from howsure.graphs.equivalence import Pattern
from howsure.learning.controls import Controls
from howsure.learning.regression.basis import Basis, Kind
from howsure.learning.regression.terms import Parents
from howsure.learning.structure import Constraints, SearchSettings, find_graph

_SCREENED_COLUMNS, _BLOCK_LINES = 8, 2**14
_SCREENING_ROUNDS = 3


def given_parents(graph: Graph, names: Sequence[str]) -> list[Parents]:
    place = {name: position for position, name in enumerate(names)}.__getitem__
    return [Parents(tuple(map(place, sorted(graph.parents(name)))), len(graph.parents(name)), True) for name in names]


def chosen_parents(
    best: Graph, settings: SearchSettings | None, cells: Cells, bases: Sequence[Basis], priorities: Floats,
    controls: Controls, random: np.random.Generator,
) -> list[Parents]:  # fmt: skip
    """`priorities` settle the order wherever neither the core nor the user does."""
    if settings is None:
        return given_parents(best, cells.schema.names)
    names, weights = cells.schema.names, cells.sample.world_weights[0].astype(np.float64)
    table = _in_bins(cells, weights, random)
    allowed, _, most_parents = Constraints.of(table, settings)
    climb = replace(settings, search="hill-climb", restarts=None, time_limit=None)
    start = Pattern(Graph(sorted(best.arcs), sorted(names)), settings).pick_member(random)
    found = find_graph(table, climb, int(random.integers(2**62)), start=start)
    core = Pattern(Graph(sorted(found.arcs), sorted(names)), settings).pick_member(random)
    cores = [[cells.schema.index(parent) for parent in core.parents(name)] for name in names]
    precedes = allowed & ~allowed.T
    # A column with many blanks tends to come late, where the likelihood sums them out and none need be filled in.
    order = _order(cores, precedes, priorities + cells.unknown[0] @ weights / weights.sum())
    screen = _Screen(cells, bases, weights)
    level, parents = min(1.0, (controls.dense_variables / len(names)) ** 4), {}
    for place, child in enumerate(order):
        earlier = [other for other in order[:place] if allowed[child, other] and other not in cores[child]]
        room = min(most_parents, max(controls.most_parents, len(cores[child]))) - len(cores[child])
        named = {other for other in earlier if precedes[child, other]}
        further = screen.further(child, cores[child], earlier, named, level, room)
        is_named = bool(precedes[child, [*cores[child], *further]].any())
        parents[child] = Parents((*cores[child], *further), len(cores[child]), is_named)
    return [parents[child] for child in range(len(names))]


def _in_bins(cells: Cells, weights: Floats, random: np.random.Generator) -> Dataset:
    """For the search alone, an unknown cell is drawn as its column falls."""
    codes = cells.codes[0].copy()
    for variable in sorted(range(len(codes)), key=cells.schema.names.__getitem__):
        if (blank := codes[variable] == MISSING).any():
            codes[variable, blank] = cells.guesses(variable, np.flatnonzero(blank), random)[0]
    return Dataset(cells.schema.fine, codes, weights).in_bins(cells.schema)


def _order(cores: list[list[int]], precedes: Flags, priorities: Floats) -> list[int]:
    """Parents first; and where that allows, whatever may cause a variable but can't follow from it."""
    needs = np.zeros(precedes.shape, bool)
    for child, parents in enumerate(cores):
        needs[child, parents] = True
    waiting, wished, order = needs.sum(axis=1), precedes.sum(axis=1), []
    for _ in cores:
        order.append(chosen := int(np.where(waiting == 0, wished + priorities, np.inf).argmin()))
        waiting, wished = waiting - needs[:, chosen], wished - precedes[:, chosen]
        waiting[chosen] = -1
    return order


class _Screen:
    """Tests of partial correlation (Pillai's trace) among the variables' trends."""

    def __init__(self, cells: Cells, bases: Sequence[Basis], weights: Floats) -> None:
        columns = [basis.columns[basis.kinds <= Kind.BEND][: max(len(basis.of_kind(Kind.TREND)), 2)] for basis in bases]
        columns = [np.pad(part[:_SCREENED_COLUMNS], ((0, 0), (0, 1))) for part in columns]  # a blank counts as the mean
        starts = np.cumsum([0, *map(len, columns)])
        self._spans = [np.arange(first, stop) for first, stop in pairwise(starts)]
        self._rows, products, sums = weights.sum(), np.zeros((starts[-1], starts[-1])), np.zeros(starts[-1])
        for lines in (slice(first, first + _BLOCK_LINES) for first in range(0, len(weights), _BLOCK_LINES)):
            roots = np.sqrt(weights[lines], dtype=np.float32)
            design = (
                np.vstack([part[:, codes[lines]] for part, codes in zip(columns, cells.codes[0], strict=True)]) * roots
            )
            products, sums = products + design @ design.T, sums + design @ roots
        products -= np.outer(sums, sums) / (self._rows or 1)
        self._products = products + np.diag(products.diagonal() * 1e-4 + 1e-6)
        # The weights double the variance of a statistic, in all the tables that might have been drawn.
        self._rows /= 2

    def further(
        self, child: int, core: list[int], candidates: list[int], named: set[int], level: float, room: int
    ) -> list[int]:
        """Strongest first. A few come in at a time, since each may explain what others seemed to."""
        chosen: list[int] = []
        for left in range(_SCREENING_ROUNDS - 1 if level < 1 else 0, -1, -1):
            rest = [other for other in candidates if other not in chosen]
            if not rest or len(chosen) >= room:
                break
            chances = self._chances(child, [*core, *chosen], rest)
            passed = [
                rest[at] for at in np.argsort(chances, kind="stable") if chances[at] <= level or rest[at] in named
            ]
            chosen += passed[: min(2 if left else room, room - len(chosen))]
            if not passed:
                break
        return chosen

    def _chances(self, child: int, given: list[int], candidates: list[int]) -> Floats:
        from scipy.special import chdtrc

        products, own = self._products, self._spans[child]
        known = np.concatenate([np.zeros(0, np.int64), *(self._spans[other] for other in given)])
        slopes = np.linalg.solve(products[np.ix_(known, known)], products[known])
        with_child = products[own] - products[np.ix_(own, known)] @ slopes
        whitened = np.linalg.solve(np.linalg.cholesky(with_child[:, own]), with_child)
        traces, sizes = np.zeros(len(candidates)), np.array([len(self._spans[other]) for other in candidates])
        for size in np.unique(sizes[sizes > 0]):
            spans = np.array(
                [self._spans[other] for other, own_size in zip(candidates, sizes, strict=True) if own_size == size]
            )
            within = products[spans[:, :, None], spans[:, None]] - np.einsum(
                "kci,kcj->cij", products[known][:, spans], slopes[:, spans]
            )
            between = whitened.T[spans]
            traces[sizes == size] = (between * np.linalg.solve(within, between)).sum(axis=(1, 2))
        return chdtrc(np.maximum(sizes * len(own), 1), self._rows * np.maximum(traces, 0))

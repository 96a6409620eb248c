"""A graph claims that each variable is independent of its non-descendants, given its parents. This tests each claim."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from howsure.core.contradiction import Contradiction
from howsure.core.dataset import Dataset
from howsure.core.graph import Graph
from howsure.core.parallel import generator
from howsure.core.progress import track
from howsure.core.streams import Stream
from howsure.graphs.confounding import causes_first
from howsure.graphs.separation import reached
from howsure.learning.independence.statistics import MOST_STATES
from howsure.learning.independence.tester import Tester

# A quick check, as within a fit, takes some hundredths of a second.
_QUICK_LINE_PAIRS = 2_000_000
_QUICK_CELLS = 2_000_000
_QUICK_VARIABLES = 60
_QUICK_RISK = 0.05
_AT_ONCE = 16  # variables, between reports of progress
_MOST_WEIGHED_ARCS = 20  # a graph that lacks more is better learned anew


class _Claim(NamedTuple):
    p_value: float
    variable: str
    other: str


def contradictions(data: Dataset, graph: Graph, risk: float) -> tuple[Contradiction, ...]:
    """Strongest first. For a true graph, the chance that there is any is at most `risk`, by Holm's correction."""
    tester, index, order = Tester(data), data.schema.index, causes_first(graph)
    claims: list[_Claim] = []
    positions, names = [*map(index, order)], data.variables
    batches = [range(len(order))[first : first + _AT_ONCE] for first in range(0, len(order), _AT_ONCE)]
    for places in track(batches, "Checking the graph", len(batches)):
        tests = [
            (positions[place], other, *parents)
            for place in places
            for parents in ([*map(index, graph.parents(order[place]))],)
            for other in positions[:place]
            if other not in parents
        ]
        found = tester.test(tests).p_values.tolist()
        claims += (_Claim(p, names[test[0]], names[test[1]]) for p, test in zip(found, tests, strict=True))
    claims.sort()
    adjusted = np.maximum.accumulate([claim.p_value * (len(claims) - rank) for rank, claim in enumerate(claims)])
    failed = claims[: int((adjusted <= risk).sum())]
    arcs = _mending_arcs(data, tester, graph, failed, risk / max(len(claims), 1))
    return tuple(
        Contradiction(own.variable, own.other, graph.parents(own.variable), own.p_value, float(p), *arcs[own])
        for own, p in zip(failed, adjusted, strict=False)
    )


def quick_contradictions(data: Dataset, graph: Graph, seed: int) -> tuple[Contradiction, ...]:
    """On as many of the cases as are quick to test, and none at all for a wide table."""
    sizes = np.minimum(data.schema.sizes, MOST_STATES) - 1.0
    pairs = len(sizes) * (len(sizes) - 1) // 2 - len(graph.arcs)
    if not pairs or len(sizes) > _QUICK_VARIABLES or ((sizes**2).sum() ** 2 - (sizes**4).sum()) / 2 > _QUICK_CELLS:
        return ()
    lines = _QUICK_LINE_PAIRS / (pairs + 5 * len(sizes))  # a variable's own work is that of some five pairs
    if data.design is not None:
        lines /= 1 + sizes.mean() ** 2  # every cell has a residual
    if len(data) > lines:
        data = _thinned(data, lines, generator(seed, Stream.GRAPH_CHECK))
    return contradictions(data, graph, _QUICK_RISK)


def _thinned(data: Dataset, lines: float, random: np.random.Generator) -> Dataset:
    """Counted cases are drawn one by one: to keep or drop a whole line of them would make up a dependence."""
    if data.design is None and data.weights is not None:
        weights = random.binomial(np.round(data.weights).astype(np.int64), min(lines / data.rows, 1)).astype(float)
        kept = np.flatnonzero(weights)
        data = replace(data, weights=weights)
    else:
        kept = np.sort(random.choice(len(data), int(lines), replace=False))
    return replace(
        data,
        codes=data.codes[:, kept],
        weights=None if data.weights is None else data.weights[kept],
        numbers={name: numbers[kept] for name, numbers in data.numbers.items()},
        design=data.design and replace(data.design, clusters=data.design.clusters[kept]),
    )


def _mending_arcs(
    data: Dataset, tester: Tester, graph: Graph, failed: list[_Claim], threshold: float
) -> dict[_Claim, tuple[str, str]]:
    """One absent arc fails the claims about its parent's neighbours too. So join the strongest pair, in the direction
    that mends more of the rest, and go on with those left. Together the arcs make no cycle.
    """
    arcs: dict[_Claim, tuple[str, str]] = {}
    index = data.schema.index

    def mended(parent: str, child: str) -> list[_Claim]:
        below = reached([child], graph.children)
        ends = {own: own.other if own.variable == child else own.variable for own in left if child in own[1:]}
        if not (ends := {own: end for own, end in ends.items() if end not in below}):
            return []
        given = [*map(index, (*graph.parents(child), parent))]
        found = tester.p_values(index(child), [*map(index, ends.values())], given)
        return [own for own, p in zip(ends, found, strict=True) if p > threshold]

    for _ in range(_MOST_WEIGHED_ARCS):
        if not (left := [own for own in failed if own not in arcs]):
            break
        claim = left.pop(0)
        ways = ((claim.other, claim.variable), (claim.variable, claim.other))
        mends = {arc: mended(*arc) for arc in ways if arc[1] not in reached([arc[0]], graph.parents)}
        best = max(mends, key=lambda arc: len(mends[arc]))
        arcs |= dict.fromkeys([claim, *mends[best]], best)
        graph = Graph([*graph.arcs, best], graph.variables)
    places = {name: place for place, name in enumerate(graph.order)}
    return {own: own[1:] if places[own.variable] < places[own.other] else own[:0:-1] for own in failed} | arcs

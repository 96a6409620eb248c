"""The order in which to sum variables out, which decides what inference costs."""

import heapq
import math
import random
from collections.abc import Callable, Collection, Sequence
from typing import TypeAlias

Neighbours: TypeAlias = dict[int, set[int]]
Rule: TypeAlias = Callable[[int, Neighbours, Sequence[int]], float]

HOPELESS_CELLS = 2**50
_MOST_NEIGHBOURS = 50  # with more, a variable's table is past hopeless
# A dearer rule is tried only while the best order so far has more cells than this.
_WORTH_FILL, _WORTH_WEIGHTED_FILL, _WORTH_RESTARTS = 5_000, 1_500_000, 40_000_000
_BEYOND_RESTARTS, _RESTARTS = 2**33, 8


def elimination_order(
    scopes: Sequence[Collection[int]], sizes: Sequence[int], kept: Collection[int]
) -> tuple[list[int], int]:
    """An order for the scopes' variables that aren't kept, and its tables' cells. Empty if those are hopeless."""
    graph = _neighbours(scopes)
    best = _greedy(graph, sizes, kept, _table_size, HOPELESS_CELLS)
    for rule, worth in ((_fill, _WORTH_FILL), (_weighted_fill, _WORTH_WEIGHTED_FILL)):
        if best[1] > worth:
            best = min(best, _greedy(graph, sizes, kept, rule, best[1]), key=_cells)
    noise = random.Random(0)

    def noisy_fill(variable: int, graph: Neighbours, sizes: Sequence[int]) -> float:
        return _fill(variable, graph, sizes) * (1 + noise.random())

    for _ in range(_RESTARTS):
        if _WORTH_RESTARTS < best[1] < _BEYOND_RESTARTS:
            best = min(best, _greedy(graph, sizes, kept, noisy_fill, best[1]), key=_cells)
    return best


def quick_cells(scopes: Sequence[Collection[int]], sizes: Sequence[int], most: int) -> int:
    """The cells of summing every variable out, by one quick rule that gives up past `most`."""
    return _greedy(_neighbours(scopes), sizes, (), _fill, most + 1)[1]


def _neighbours(scopes: Sequence[Collection[int]]) -> Neighbours:
    graph: Neighbours = {}
    for scope in scopes:
        for variable in scope:
            graph.setdefault(variable, set()).update(scope)
    for variable, neighbours in graph.items():
        neighbours.discard(variable)
    return graph


def _cells(found: tuple[list[int], int]) -> int:
    return found[1]


def _table_size(variable: int, graph: Neighbours, sizes: Sequence[int]) -> float:
    return math.prod([sizes[other] for other in graph[variable]])


def _fill(variable: int, graph: Neighbours, sizes: Sequence[int]) -> float:
    around = graph[variable]
    return sum([len(around - graph[other]) for other in around]) - len(around)


def _weighted_fill(variable: int, graph: Neighbours, sizes: Sequence[int]) -> float:
    around = graph[variable]
    size = sizes.__getitem__
    return sum([size(other) * (sum(map(size, around - graph[other])) - size(other)) for other in around])


def _greedy(
    start: Neighbours, sizes: Sequence[int], kept: Collection[int], rule: Rule, most_cells: int
) -> tuple[list[int], int]:
    graph = {variable: set(neighbours) for variable, neighbours in start.items()}

    def rate(variable: int) -> tuple[float, int, int]:
        degree = len(graph[variable])
        return (rule(variable, graph, sizes) if degree <= _MOST_NEIGHBOURS else math.inf, degree, variable)

    ratings = {variable: rate(variable) for variable in graph if variable not in kept}
    queue = sorted(ratings.values())
    order, cells = [], 0
    while ratings:
        rating = heapq.heappop(queue)
        variable = rating[2]
        if ratings.get(variable) != rating:
            continue
        del ratings[variable]
        order.append(variable)
        around = graph.pop(variable)
        cells += sizes[variable] * math.prod([sizes[other] for other in around])
        if cells >= most_cells:
            return [], HOPELESS_CELLS
        changed = set(around)
        for other in around:
            neighbours = graph[other]
            neighbours.discard(variable)
            if rule is not _table_size and rating[0] > 0:
                for joined in around - neighbours - {other}:
                    changed |= neighbours & graph[joined]
            neighbours |= around
            neighbours.discard(other)
        for other in sorted(changed):
            if other in ratings and (fresh := rate(other)) != ratings[other]:
                ratings[other] = fresh
                heapq.heappush(queue, fresh)
    return order, cells

"""Allowing for a learned graph being a guess under a named prior: the other graphs that the data allows.

A search by BIC drops the same weak arcs from nearly every bootstrap replicate, so plain bagging is too sure that they
are absent. These graphs are climbed with AIC's lighter penalty instead, and from no arcs, so that they stop on
different peaks. Each is then counted on the whole table. Nor are they held back by a design effect: an arc of chance
only brings an answer nearer to the crosstab's, while a missing one makes it falsely sure.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from howsure.core.dataset import Dataset
from howsure.core.errors import warn
from howsure.core.graph import Graph
from howsure.core.parallel import generator, on_workers
from howsure.core.progress import track
from howsure.core.schema import Schema
from howsure.core.streams import Stream
from howsure.graphs.equivalence import Pattern
from howsure.inference.ordering import HOPELESS_CELLS, quick_cells
from howsure.learning.resampling import Resampler, canonical
from howsure.learning.structure import SearchSettings, find_graph
from howsure.learning.structure.clock import Clock

_GRAPHS, _FEWER_GRAPHS, _FEWEST_GRAPHS = 24, 12, 4  # fewer where each is large
_LARGE_VARIABLES = 100
_SHARES = (1.0, 1.0, 0.5)  # of the cases, in successive replicates; smaller ones vary more
_FREE_VARIABLES = 5  # with more, each arc pays a little, or chance arcs would grow with the square of their number
_FREE_CELLS, _TIMES_BEST, _MOST_CELLS = 2**18, 4, 2**24  # what exact inference on a graph may cost
_TIMES_BEST_ARCS = 1.4
# Tried in turn until a graph costs no more: the times that each arc pays, and whether to climb from the best graph.
_ATTEMPTS = ((1.0, False), (1.4, False), (1.0, True), (1.4, True), (2.0, True), (3.0, True), (6.0, True))
_ATTEMPT_IF_LARGE = 2  # a large graph climbed from no arcs is slow to find, and nearly always too dense


def plausible_graphs(
    tables: Sequence[Dataset], graph: Graph, settings: SearchSettings, seed: int
) -> tuple[list[tuple[Graph, float]], tuple[str, ...]]:
    """Distinct graphs with weights that sum to 1, and what cut their search short. The tables are used in turn."""
    names, lines = tables[0].variables, [canonical(table) for table in tables]
    if len(names) < 2 or not lines[0].rows:
        return [(graph, 1.0)], ()
    wanted = _GRAPHS if len(names) <= _LARGE_VARIABLES else _FEWER_GRAPHS
    search, clock, limits = Plausible(graph, lines[0], settings, seed), Clock(settings.time_limit), []
    found = Counter([_in_order(search.best, names)])
    for own in track(search.climbed(lines, wanted), "Finding other plausible graphs", wanted):
        found[_in_order(own, names)] += 1
        if not clock.has_time() and _FEWEST_GRAPHS <= found.total() < wanted:
            limits.append(
                f"The time limit of {settings.time_limit:g} seconds left {found.total()} graphs for intervals to pool, "
                f"in place of {wanted + 1}, so they may be too narrow. Raise time_limit."
            )
            warn(limits[0])
            break
    return [(own, times / found.total()) for own, times in found.items()], tuple(limits)


def _in_order(graph: Graph, names: Sequence[str]) -> Graph:
    """With parents in the table's order, so that equal families are seen to be equal."""
    places = {name: place for place, name in enumerate(names)}
    return Graph(sorted(graph.arcs, key=lambda arc: places[arc[0]]), names)


class Plausible:
    """Climbs on replicates of tables in the schema of `lines`. Their graphs cost little more to ask than the `best`."""

    def __init__(self, best: Graph, lines: Dataset, settings: SearchSettings, seed: int) -> None:
        self.best, self._settings, self._seed = Graph(sorted(best.arcs), lines.variables), settings, seed
        self._cells = lines.schema
        cost = _cost(self._cells, best)
        self._room = max(_FREE_CELLS, min(_TIMES_BEST * cost, _MOST_CELLS), cost)

    def climbed(self, tables: Sequence[Dataset], count: int) -> Iterator[Graph]:
        large = len(self.best.variables) > _LARGE_VARIABLES
        first, attempt = self._climb(_ATTEMPT_IF_LARGE * large, (0, tables[0]))
        yield first
        tasks = ((number, tables[number % len(tables)]) for number in range(1, count))
        yield from (graph for graph, _ in on_workers(partial(self._climb, attempt), tasks))

    def _climb(self, first_attempt: int, task: tuple[int, Dataset]) -> tuple[Graph, int]:
        """One replicate's graph, and the attempt that found it."""
        (number, lines), settings = task, self._settings
        random = generator(self._seed, Stream.GRAPH_POOL, number)
        replicate = Resampler(lines).table(random, _SHARES[number % len(_SHARES)])
        chance = 2 * math.log(max(1, len(lines.schema) / _FREE_VARIABLES))
        climb = replace(settings, search="hill-climb", score="aic", score_size=1.0, restarts=None, time_limit=None)
        near = Pattern(self.best, settings).pick_member(random)
        for attempt, (times, from_best) in list(enumerate(_ATTEMPTS))[first_attempt:]:
            own = replace(climb, arc_penalty=settings.arc_penalty + times * chance)
            graph = find_graph(replicate, own, int(random.integers(2**62)), start=near if from_best else None)
            if self._has_room_for(graph):
                return Pattern(graph, settings).pick_member(random), attempt
        return near, len(_ATTEMPTS) - 1

    def _has_room_for(self, graph: Graph) -> bool:
        if self._room >= HOPELESS_CELLS:  # questions are then sampled, at a cost that follows the arcs
            return len(graph.arcs) <= _TIMES_BEST_ARCS * len(self.best.arcs)
        return _cost(self._cells, graph, self._room) <= self._room


def _cost(schema: Schema, graph: Graph, most: int = HOPELESS_CELLS) -> int:
    """Of one draw, in cells of exact inference. Equivalent graphs cost about the same."""
    families = [[schema.index(member) for member in (name, *graph.parents(name))] for name in graph.variables]
    return quick_cells(families, schema.sizes, most)

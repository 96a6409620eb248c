"""From data and settings to a graph: picks the search, and combines it with the other parts."""

import math
from dataclasses import replace

import numpy as np

from howsure.core.arrays import Flags
from howsure.core.dataset import Dataset
from howsure.core.errors import warn
from howsure.core.graph import Graph
from howsure.core.parallel import generator
from howsure.core.schema import Schema
from howsure.learning.counts import distinct
from howsure.learning.structure.anneal import anneal
from howsure.learning.structure.cache import MOST_ENTRIES
from howsure.learning.structure.climb import climb
from howsure.learning.structure.clock import Clock
from howsure.learning.structure.exact import best_graph
from howsure.learning.structure.families import FamilyScorer, tolerance_of
from howsure.learning.structure.options import LearnedGraph, SearchSettings
from howsure.learning.structure.order_search import search_orders
from howsure.learning.structure.ordering import best_for_ordering, ordering_passes
from howsure.learning.structure.parent_sets import check_exact_size, parent_set_scores
from howsure.learning.structure.pc import pc_arcs
from howsure.learning.structure.screening import for_search
from howsure.learning.structure.starts import shaken, within_constraints

_QUICK_EXACT_VARIABLES = 14
_QUICK_EXACT_WORK = 2**24  # subsets times lines
_QUICK_ORDERING_PASSES = 100  # for each variable
_CLIMB_ENTRIES = 8  # for each variable: a climb seldom returns to a family


def find_graph(data: Dataset, settings: SearchSettings, seed: int, *, start: Graph | None = None) -> LearnedGraph:
    """Search complete data, which may have weights; "pc" takes blanks too. Searches that move arcs begin at `start`."""
    names = data.variables
    if len(names) < 2:
        return LearnedGraph((), names, settings)
    if settings.search == "exact":
        check_exact_size(len(names))
    random, clock = generator(seed), Clock(settings.time_limit)
    if settings.search == "pc":
        arcs, limits = pc_arcs(data, settings, clock, random)
    else:
        arcs, limits = _best_scoring(data, settings, start, clock, random), ()
    limits += (
        f"The graph search stopped at its time limit of {settings.time_limit or 0:g} seconds with the best graph so "
        "far, and another run may give another. Raise time_limit to let it finish.",
    ) * clock.ran_out
    for message in limits:
        warn(message)
    return LearnedGraph(sorted(arcs, key=lambda arc: data.schema.index(arc[0])), names, settings, limits)


def _best_scoring(
    data: Dataset, settings: SearchSettings, start: Graph | None, clock: Clock, random: np.random.Generator
) -> list[tuple[str, str]]:
    data, screened = for_search(data, settings)
    table = _merged(_shuffled(data, random), settings)
    names = table.variables
    wanted = np.zeros((len(names), len(names)), np.bool_)
    for parent, child in start.arcs if start else ():
        wanted[table.schema.index(child), table.schema.index(parent)] = True
    found = np.argwhere(_search(table, screened, wanted, clock, random)).tolist()
    return [(names[parent], names[child]) for child, parent in found]


def _search(data: Dataset, settings: SearchSettings, wanted: Flags, clock: Clock, random: np.random.Generator) -> Flags:
    search, count = settings.search, len(wanted)
    if search == "auto" and count <= _QUICK_EXACT_VARIABLES and len(data) << count <= _QUICK_EXACT_WORK:
        return _exact(data, settings, Clock(None))
    if search == "exact":
        return _exact_in_time(data, settings, wanted, clock, random)
    scorer = FamilyScorer(data, settings, _CLIMB_ENTRIES * count if _is_one_climb(settings) else MOST_ENTRIES)
    if search == "ordering" or (
        search == "auto" and settings.ordering and ordering_passes(scorer.constraints) <= _QUICK_ORDERING_PASSES * count
    ):
        return best_for_ordering(scorer, clock)
    start = within_constraints(scorer, wanted)
    if search in ("auto", "order-search"):
        return search_orders(scorer, start, clock, random, settings.restarts)

    def run(arcs: Flags) -> tuple[Flags, float]:
        if search == "anneal":
            return anneal(scorer, arcs, clock, random)
        return climb(scorer, arcs, clock, tabu=search == "tabu")

    best, best_score = run(start)
    for _ in clock.over(range(settings.restarts or 0), settings.restarts):
        arcs, score = run(shaken(scorer, best, random))
        if score > best_score + scorer.tolerance:
            best, best_score = arcs, score
    return best


def _exact(data: Dataset, settings: SearchSettings, clock: Clock) -> Flags:
    return best_graph(parent_set_scores(data, settings, only_contenders=True, clock=clock), tolerance_of(data))


def _exact_in_time(
    data: Dataset, settings: SearchSettings, wanted: Flags, clock: Clock, random: np.random.Generator
) -> Flags:
    """An unfinished exact search has nothing to show, so under a time limit a search over orderings goes first."""
    if settings.time_limit is None:
        return _exact(data, settings, clock)
    so_far = _search(data, replace(settings, search="order-search"), wanted, clock, random)
    if clock.ran_out:
        return so_far
    table = parent_set_scores(data, settings, only_contenders=True, clock=clock)
    return so_far if clock.ran_out else best_graph(table, tolerance_of(data))


def _shuffled(data: Dataset, random: np.random.Generator) -> Dataset:
    """Ties go to the earlier variable, so the seed and the names set the order, and the table's own plays no part."""
    by_name = sorted(range(len(data.schema)), key=data.variables.__getitem__)
    order = [by_name[position] for position in random.permutation(len(by_name))]
    codes, weights = data.codes, data.weights
    if weights is not None and not weights.all():
        used = np.flatnonzero(weights)
        codes, weights = codes.take(used, axis=1), weights[used]
    return Dataset(Schema(tuple(data.schema.variables[position] for position in order)), codes[order], weights)


def _merged(data: Dataset, settings: SearchSettings) -> Dataset:
    """Merging equal lines costs about as much as one climb, so it is skipped for a climb unless many must be equal."""
    return data if _is_one_climb(settings) and math.prod(data.schema.sizes) > len(data) else distinct(data)


def _is_one_climb(settings: SearchSettings) -> bool:
    return settings.search == "hill-climb" and not settings.restarts

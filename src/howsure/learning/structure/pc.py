"""The PC algorithm (Spirtes, Glymour and Scheines 2000): a graph from tests of independence, in place of a score."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from howsure.core.dataset import MISSING, Dataset
from howsure.core.errors import TooLargeError
from howsure.core.schema import Schema
from howsure.graphs.equivalence import Arc, PartlyDirected
from howsure.graphs.separation import reached
from howsure.learning.counts import distinct
from howsure.learning.independence.tester import Test, Tested, Tester
from howsure.learning.structure.clock import Clock
from howsure.learning.structure.constraints import MAX_FAMILY_CELLS, Constraints
from howsure.learning.structure.options import SearchSettings
from howsure.learning.structure.skeleton import MOST_SETS, Independence, Skeleton, find_skeleton

_MOST_VARIABLES = 1000  # every pair is held in memory
_FEWEST_CASES = 5  # in the average stratum of a test


def pc_arcs(
    data: Dataset, settings: SearchSettings, clock: Clock, random: np.random.Generator
) -> tuple[list[Arc], tuple[str, ...]]:
    """The arcs, and what cut the search short. The table may have blanks, numbers and a design."""
    if len(data.schema) > _MOST_VARIABLES:
        raise TooLargeError(
            f"The search 'pc' takes up to {_MOST_VARIABLES:,} variables, and there are {len(data.schema):,}. "
            "Choose fewer columns, or another search."
        )
    data = data.select(sorted(data.variables))  # so that names break ties, and the order of the columns does not
    constraints = Constraints.of(data, settings)
    test = _independence(data if data.design or data.numbers else distinct(data))
    skeleton = find_skeleton(test, constraints, data.schema.sizes, data.rows / _FEWEST_CASES, settings.alpha, clock)
    limits = (
        f"The graph is so dense that the search 'pc' tried only the {MOST_SETS:,} likeliest sets of each size for a "
        "pair, so it may have kept arcs that others would remove. Lower alpha, give tiers, or use the default search.",
    ) * (not skeleton.is_thorough)
    return oriented(skeleton, None if clock.ran_out else test, constraints, data.schema, random), limits


def _independence(data: Dataset) -> Independence:
    """Where blanks leave a conditional test too few cases, its p-value is NaN: no evidence either way."""
    test, is_held, sizes = Tester(data, in_bins=True).test, data.codes != MISSING, data.schema.sizes

    def is_starved(members: Test) -> bool:
        cases = data.line_weights @ is_held[list(members)].all(axis=0)
        return len(members) > 2 and cases < _FEWEST_CASES * math.prod(sizes[given] for given in members[2:])

    def with_enough_cases(tests: Sequence[Test]) -> Tested:
        found, starved = test(tests), np.array([*map(is_starved, tests)], bool)
        return Tested(np.where(starved, np.nan, found.p_values), np.where(starved, np.inf, found.strengths))

    return with_enough_cases if data.missing else test


def oriented(
    skeleton: Skeleton, test: Independence | None, constraints: Constraints, schema: Schema, random: np.random.Generator
) -> list[Arc]:
    """Knowledge comes first, then the colliders, then Meek's rules, and chance settles the rest.

    Tests err, so these may disagree. Whatever would undo an earlier choice, or close a cycle, gives way.
    """
    names, (allowed, required, _) = schema.names, constraints
    pairs = sorted(np.argwhere(np.triu(skeleton.joined)).tolist(), key=lambda pair: -skeleton.strengths[*pair])
    graph = PartlyDirected(names, [(names[one], names[other]) for one, other in pairs])

    def is_free(tail: str, head: str) -> bool:
        return head in graph.open[tail] and tail not in reached([head], graph.children.get)

    def settle(tail: str, head: str) -> None:
        if head in graph.open[tail]:
            graph.direct(*((tail, head) if is_free(tail, head) else (head, tail)))

    for child, parent in np.argwhere(required).tolist():
        graph.direct(names[parent], names[child])
    for pair in pairs:
        for parent, child in (pair, pair[::-1]):
            if not allowed[parent, child] and is_free(names[parent], names[child]):
                graph.direct(names[parent], names[child])
        if not (allowed[*pair] and allowed.T[*pair]):  # the one way that is allowed may close a cycle
            graph.unjoin_if_open(names[pair[0]], names[pair[1]])
    for middle, *ends in _colliders(skeleton, test) if test else ():
        arcs = [(names[end], names[middle]) for end in ends]
        if all(tail in graph.parents[head] or is_free(tail, head) for tail, head in arcs):
            for arc in arcs:
                settle(*arc)
    ways = [(names[tail], names[head]) for pair in pairs for tail, head in (pair, pair[::-1])]
    chances = dict(zip(ways, random.random(len(ways)), strict=True))
    while ways := [(tail, head) for tail, head in ways if head in graph.open[tail]]:
        for arc in [arc for arc in ways if graph.is_forced(*arc)] or [min(ways, key=chances.__getitem__)]:
            settle(*arc)
    return [
        (names[parent], name)
        for child, name in enumerate(names)
        for parent in _kept(child, [*map(schema.index, sorted(graph.parents[name]))], skeleton, constraints, schema)
    ]


def _colliders(skeleton: Skeleton, test: Independence) -> list[tuple[int, int, int]]:
    """(middle, end, end), surest first: where what separates the ends fails to once the middle is given too.

    If it separates them either way, the data can't tell, and no collider is claimed (Ramsey, Zhang and Spirtes 2006).
    """
    triples = [
        (middle, *pair)
        for middle, around in enumerate(skeleton.joined)
        for pair in combinations(np.flatnonzero(around).tolist(), 2)
        if pair in skeleton.separators and middle not in skeleton.separators[pair][0]
    ]
    p_values, strengths = test([(*skeleton.separators[one, other][0], middle) for middle, one, other in triples])
    return [triples[place] for place in np.argsort(-strengths, kind="stable") if p_values[place] <= skeleton.alpha]


def _kept(
    child: int, parents: Sequence[int], skeleton: Skeleton, constraints: Constraints, schema: Schema
) -> list[int]:
    """As many of the parents as the limits allow, the strongest first. A required one was never weakened."""
    kept = sorted(parents, key=lambda parent: -skeleton.strengths[child, parent])[: constraints.max_parents]
    while kept and math.prod(schema.sizes[member] for member in (child, *kept)) > MAX_FAMILY_CELLS:
        kept.pop()
    return kept

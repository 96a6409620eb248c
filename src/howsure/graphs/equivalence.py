"""Equivalence classes: the graphs that fit any data equally well, and differ only in the directions of some arcs."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import numpy as np

from howsure.core.graph import Graph
from howsure.graphs.knowledge import Knowledge

Arc: TypeAlias = tuple[str, str]


def known_direction(settings: Knowledge | None) -> Callable[[str, str], bool]:
    """A test of whether the user's knowledge rules out reversing an arc from a parent to a child."""
    if settings is None:
        return lambda parent, child: False
    fixed = {*settings.required, *((child, parent) for parent, child in settings.forbidden)}
    rankings = [
        {name: rank for rank, tier in enumerate(tiers) for name in tier}
        for tiers in (settings.tiers, [[name] for name in settings.ordering])
        if tiers
    ]
    return lambda parent, child: (
        (parent, child) in fixed or any(ranks.get(parent, np.inf) < ranks.get(child, -1) for ranks in rankings)
    )


class PartlyDirected:
    """Each variable's sure `parents` and `children`, and the neighbours whose direction is `open`: at first, all."""

    def __init__(self, names: Sequence[str], pairs: Iterable[Arc]) -> None:
        self.parents: dict[str, set[str]] = {name: set() for name in names}
        self.children: dict[str, set[str]] = {name: set() for name in names}
        self.open: dict[str, set[str]] = {name: set() for name in names}
        for one, other in pairs:
            self.open[one].add(other)
            self.open[other].add(one)
        self._joined = {name: set(around) for name, around in self.open.items()}

    def direct(self, tail: str, head: str) -> None:
        self.open[tail].discard(head)
        self.open[head].discard(tail)
        self.parents[head].add(tail)
        self.children[tail].add(head)

    def unjoin_if_open(self, one: str, other: str) -> None:
        if other in self.open[one]:
            for neighbours in (self.open, self._joined):
                neighbours[one].remove(other)
                neighbours[other].remove(one)

    def is_forced(self, tail: str, head: str) -> bool:
        """Meek's four rules: would the reverse make a cycle, or a collider that the class lacks?"""
        joined, into_head = self._joined, self.parents[head]
        if not self.parents[tail] <= joined[head] or not self.children[tail].isdisjoint(into_head):
            return True
        sides = self.open[tail] & into_head
        return any(len(sides - joined[side]) > 1 for side in sides) or any(
            not (self.parents[middle] & self.open[tail]) <= joined[head] for middle in into_head & joined[tail]
        )


class Pattern(PartlyDirected):
    """A graph's class. The knowledge in `settings` narrows it to the graphs that honour that."""

    def __init__(self, graph: Graph, settings: Knowledge | None = None) -> None:
        super().__init__(graph.variables, graph.arcs)
        self._graph = graph
        known = known_direction(settings)
        self._settle(
            (parent, child)
            for child in graph.variables
            for parents in (set(graph.parents(child)),)
            for parent in parents
            if len(parents - self._joined[parent]) > 1 or known(parent, child)
        )

    @property
    def settled_arcs(self) -> list[Arc]:
        return [(parent, child) for parent, child in self._graph.arcs if parent in self.parents[child]]

    @property
    def open_arcs(self) -> list[Arc]:
        """As the graph has them."""
        return [(parent, child) for parent, child in self._graph.arcs if parent in self.open[child]]

    def pick_member(self, random: np.random.Generator) -> Graph:
        """Settle what is open at random, which uses the pattern up. Any member of the class may come out."""
        pairs = sorted(map(sorted, self.open_arcs))
        for place, flipped in zip(random.permutation(len(pairs)), random.random(len(pairs)) < 0.5, strict=True):
            tail, head = pairs[place][::-1] if flipped else pairs[place]
            if head in self.open[tail]:
                self._settle([(tail, head)])
        names = self._graph.variables
        position = {name: place for place, name in enumerate(names)}.__getitem__
        return Graph(
            [(parent, child) for child in names for parent in sorted(self.parents[child], key=position)], names
        )

    def _settle(self, arcs: Iterable[Arc]) -> None:
        """Direct these arcs and all that follows from them, which is the same in any order."""
        while arcs := list(arcs):
            near = set()
            for tail, head in arcs:
                self.direct(tail, head)
                near |= {tail, head} | self.open[head]
            pairs = {pair for one in near for other in self.open[one] for pair in ((one, other), (other, one))}
            arcs = [pair for pair in pairs if self.is_forced(*pair)]

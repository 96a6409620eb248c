"""The sets of variables to adjust for, by the complete criterion of van der Zander, Liśkiewicz and Textor (2014)."""

from collections.abc import Collection, Iterator, Mapping

from howsure.core.graph import Graph
from howsure.graphs.confounding import with_common_causes
from howsure.graphs.separation import reached


def minimal_adjustment_sets(
    graph: Graph, unobserved: Collection[str], causes: Collection[str], outcomes: Collection[str]
) -> Iterator[set[str]]:
    """Each once: the minimal separators of the causes from the outcomes, once the causal paths are cut."""
    plain, causes = with_common_causes(graph), set(causes)
    below = reached(causes, plain.children) - causes
    on_paths = below & reached(outcomes, lambda name: () if name in causes else plain.parents(name))
    forbidden = reached(on_paths, lambda name: set(plain.children(name)) - causes)
    back_doors = Graph([arc for arc in plain.arcs if not (arc[0] in causes and arc[1] in on_paths)], plain.variables)
    moral: dict[str, set[str]] = {}
    for child in reached([*causes, *outcomes], back_doors.parents):
        family = {child, *back_doors.parents(child)}
        for member in family:
            moral.setdefault(member, set()).update(family)
    allowed = set(graph.variables).difference(unobserved, graph.latent, forbidden, causes, outcomes)
    return _minimal_separators(moral, causes, set(outcomes), allowed)


def _minimal_separators(
    neighbours: Mapping[str, set[str]], first: set[str], second: set[str], allowed: set[str]
) -> Iterator[set[str]]:
    """Takata's (2010) branching: take the separator nearest the first side, then move each member to that side."""

    def border(side: set[str]) -> set[str]:
        return set().union(*map(neighbours.__getitem__, side)) - side

    def side_of(starts: set[str], walls: set[str]) -> set[str]:
        return reached(starts, lambda name: neighbours[name] - walls)

    pending = [(first, set[str]())]  # a side, and the variables that must stay in the separator
    while pending:
        side, staying = pending.pop()
        side = side_of(side, allowed)
        if not side.isdisjoint(second):
            continue
        separator = border(side_of(second, border(side)))
        if staying <= separator:
            yield separator
            side, moving = side_of(first, separator), sorted(separator - staying)
            pending += [(side | {name}, staying.union(moving[:place])) for place, name in enumerate(moving)]

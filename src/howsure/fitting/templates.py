"""The graphs that the template of a network over time may have: a given one completed, or a search's constraints."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations, product
from typing import Any

from howsure.core.errors import HowsureError
from howsure.core.graph import Graph
from howsure.core.steps import Steps, at_step, lag_of, shifted, split_step
from howsure.learning.structure import SearchSettings


class _Anything:
    def __contains__(self, name: object) -> bool:
        return True


def columns_in(graph: Graph) -> tuple[list[str], set[str], int]:
    """The columns that a given graph speaks of, those of them that it names with a step, and the lags that it needs."""
    split = [split_step(name, _Anything()) for name in graph.variables]
    lags = max([1, *(-step if step < 0 else step + 1 for _, step in split if step is not None)])
    return list(dict.fromkeys(base for base, _ in split)), {base for base, step in split if step is not None}, lags


def template_graph(given: Graph, names: Sequence[str], steps: Steps) -> Graph:
    """A start that the graph leaves out has those parents of the present step that exist by then."""
    for parent, child in given.arcs:
        if _rank(parent, steps) > _rank(child, steps) or lag_of(child, steps.names):
            why = "never changes within a subject" if _rank(child, steps) < 0 else "comes earlier"
            raise HowsureError(f"The arc {parent!r} -> {child!r} leads back in time: {child!r} {why}. Leave it out.")
    arcs = list(given.arcs)
    for name, step in product(steps.series, range(steps.lags)):
        if at_step(name, step) not in given.variables and name in given.variables:
            parents = (own for own in given.parents(name) if lag_of(own, steps.names) <= step)
            arcs += [(shifted(own, step, steps.names), at_step(name, step)) for own in parents]
    return Graph(arcs, names)


def _rank(name: str, steps: Steps) -> int:
    """Statics, each start in turn, the lagged copies, and the present."""
    base, step = split_step(name, steps.names)
    if step is None:
        return steps.lags + 1 if base in steps.names else -1
    return steps.lags if step < 0 else step


def searched_parts(names: Sequence[str], steps: Steps) -> list[tuple[list[str], list[str]]]:
    """The variables of a subject's first line and of its later lines, each with those whose parents they tell."""
    statics = steps.statics(names)
    first = [*statics, *steps.starts]
    return [(first, first), ([*statics, *steps.lagged, *steps.series], [*steps.series])]


def template_search(names: Sequence[str], steps: Steps, options: Mapping[str, Any]) -> SearchSettings:
    """No arc leads back in time, into a lagged copy, or from a start to the present.

    What the user knows of the present step holds of the starts too. Tiers order the variables within a step.
    """
    statics = steps.statics(names)
    ordered = [*statics, *steps.series]
    asked = SearchSettings.checked(names, **{key: own for key, own in options.items() if key not in _OF_COLUMNS})
    within = SearchSettings.checked(ordered, **{key: own for key, own in options.items() if key in _OF_COLUMNS})
    backwards = [arc for early, late in combinations(within.tiers, 2) for arc in product(late, early)]

    def at_starts(arcs: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
        return [
            (shifted(parent, step, steps.names), at_step(child, step))
            for (parent, child), step in product(arcs, range(steps.lags))
            if child in steps.names and lag_of(parent, steps.names) <= step
        ]

    known = [*asked.forbidden, *backwards]
    into_lagged = [(parent, child) for child in steps.lagged for parent in names if parent != child]
    forbidden = [*known, *at_starts(known), *into_lagged, *product(steps.starts, steps.series)]
    tiers = [[name for name in names if _rank(name, steps) == rank] for rank in range(-1, steps.lags + 2)]
    places = {name: place for place, name in enumerate(within.ordering)}
    ordering = [
        name
        for tier in tiers
        if places
        for name in sorted(tier, key=lambda own: places[split_step(own, steps.names)[0]])
    ]
    found = replace(asked, search=within.search, restarts=within.restarts)
    constraints = {"required": [*asked.required, *at_starts(asked.required)], "forbidden": forbidden}
    return SearchSettings.checked(
        names, **vars(found) | constraints | {"tiers": [own for own in tiers if own], "ordering": ordering}
    )


_OF_COLUMNS = ("tiers", "ordering", "search", "restarts")

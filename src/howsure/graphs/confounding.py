"""Graphs with hidden common causes: what they say of the measured variables alone (Richardson 2003)."""

import heapq
from collections.abc import Collection, Iterable
from itertools import combinations

from howsure.core.graph import Graph
from howsure.graphs.separation import reached


def projected(graph: Graph, unobserved: Collection[str]) -> Graph:
    """Verma's latent projection: a path through unobserved variables becomes an arc, and a fork a confounded pair."""
    gone = set(unobserved)
    if not gone:
        return graph
    kept, arcs = [name for name in graph.variables if name not in gone], []
    fed: dict[str, list[str]] = {name: [] for name in graph.variables}  # what each reaches past no kept variable
    for child in kept:
        above = reached(graph.parents(child), lambda name: graph.parents(name) if name in gone else ())
        arcs += [(parent, child) for parent in kept if parent in above]
        for source in (child, *(above & gone)):
            fed[source].append(child)
    pairs = [pair for children in fed.values() for pair in combinations(children, 2)]
    pairs += [(one, other) for a, b in graph.confounded for one in fed[a] for other in fed[b] if one != other]
    return Graph(arcs, kept, latent=[name for name in graph.latent if name not in gone], confounded=pairs)


def with_common_causes(graph: Graph) -> Graph:
    """A plain graph, with a variable of its own behind each confounded pair."""
    if not graph.confounded:
        return graph
    forks = [(f"\0{number}", name) for number, pair in enumerate(graph.confounded) for name in pair]
    return Graph([*graph.arcs, *forks], graph.variables)


def ancestors(graph: Graph, names: Iterable[str], within: Collection[str]) -> set[str]:
    """With the names themselves, by paths that stay within."""
    return reached(names, lambda name: (parent for parent in graph.parents(name) if parent in within))


def district(graph: Graph, names: Iterable[str], within: Collection[str]) -> set[str]:
    """All that a chain of confounded pairs joins to the names."""
    return reached(names, lambda name: (other for other in graph.confounded_with(name) if other in within))


def districts(graph: Graph, within: Collection[str]) -> list[set[str]]:
    found, left = [], set(within)
    for name in graph.variables:
        if name in left:
            found.append(district(graph, [name], within))
            left -= found[-1]
    return found


def causes_first(graph: Graph) -> list[str]:
    """Parents before children, and otherwise as the graph lists them, which is how people tend to order causes."""
    waiting = {name: len(graph.parents(name)) for name in graph.variables}
    places = {name: place for place, name in enumerate(graph.variables)}
    ready, order = [(places[name], name) for name, parents in waiting.items() if not parents], []
    while ready:
        order.append(heapq.heappop(ready)[1])
        for child in graph.children(order[-1]):
            waiting[child] -= 1
            if not waiting[child]:
                heapq.heappush(ready, (places[child], child))
    return order


def covering_dag(graph: Graph) -> Graph:
    """A plain graph that claims no independence which this one doesn't.

    Each variable's parents are its district among those before it, and that district's parents (Tian and Pearl 2002).
    """
    if not graph.confounded:
        return graph
    earlier: dict[str, None] = {}
    arcs = list(graph.arcs)
    for child in causes_first(graph):
        joined = district(graph, [child], earlier)
        family = joined.union(*map(graph.parents, joined))
        arcs += [(parent, child) for parent in earlier if parent in family]
        earlier[child] = None
    return Graph(arcs, graph.variables)


def ordered_for(graph: Graph, causes: Collection[str], outcomes: Collection[str]) -> Graph:
    """Listed so that its `covering_dag` adjusts for this effect: the causes late, and all that is beside it last."""
    relevant = reached([*outcomes, *causes], graph.parents)
    names = sorted(graph.variables, key=lambda name: (name not in relevant, name in causes))
    return Graph(graph.arcs, names, latent=graph.latent, confounded=graph.confounded)

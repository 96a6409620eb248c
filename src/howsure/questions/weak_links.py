"""The links that a learned graph leaves out, and that its worlds still clearly show."""

from collections import defaultdict
from weakref import WeakKeyDictionary

from howsure.core.fit import Fit

_CLEAR = 2.0  # standard errors
_known: WeakKeyDictionary[Fit, list[tuple[str, str]]] = WeakKeyDictionary()


def weak_links(fit: Fit) -> list[tuple[str, str]]:
    """Strongest first. A link has no direction, and counts for nothing in the worlds that lack it."""
    if fit not in _known:
        names, joined, strengths = (
            fit.schema.names,
            set(map(frozenset, fit.graph.arcs)),
            defaultdict[tuple[str, str], float](float),
        )
        for refit in fit.worlds if fit.is_pooled else ():
            for child, (parents, conditional) in enumerate(zip(refit.layout.parents, refit.locals, strict=True)):
                for parent, strength in zip(parents, conditional.strengths(), strict=True):
                    if frozenset(pair := (names[min(parent, child)], names[max(parent, child)])) not in joined:
                        strengths[pair] += strength / len(fit.worlds)
        _known[fit] = sorted(
            (pair for pair in strengths if strengths[pair] > _CLEAR), key=strengths.__getitem__, reverse=True
        )
    return _known[fit]

"""The links that a learned graph leaves out, and that its worlds still clearly show."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, pairwise
from weakref import WeakKeyDictionary

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.conditional import Refit
from howsure.core.fit import Fit
from howsure.core.labels import as_number
from howsure.core.schema import Variable
from howsure.graphs.separation import reached
from howsure.inference.worlds.drawing import lattice
from howsure.inference.worlds.findings import Findings
from howsure.inference.worlds.weighting import Particles

Pair = tuple[str, str]

_CLEAR = 2.0  # standard errors
_MOST_VARIABLES, _MOST_STATES, _PARTICLES = 64, 8, 2**10  # of the check on pairs that the graph keeps apart
_known: WeakKeyDictionary[Fit, list[Pair]] = WeakKeyDictionary()


def _direct_links(fit: Fit) -> dict[Pair, float]:
    """In standard errors, with the other parents known. A link counts for nothing in the worlds that lack it."""
    names, found = fit.schema.names, defaultdict[Pair, float](float)
    for refit in fit.worlds:
        for child, (parents, conditional) in enumerate(zip(refit.layout.parents, refit.locals, strict=True)):
            for parent, strength in zip(parents, conditional.strengths(), strict=True):
                if strength and max(parent, child) < len(names):
                    found[names[min(parent, child)], names[max(parent, child)]] += strength / len(fit.worlds)
    return dict(found)


def weak_links(fit: Fit) -> list[Pair]:
    """The pairs with no arc that the answers clearly link, either directly or where the graph has them unrelated.

    The latter come first, as there the graph alone misleads most, and then the clearest.
    """
    if not (fit.is_pooled and fit.worlds):
        return []
    if fit not in _known:
        joined = set(map(frozenset, fit.graph.arcs))
        direct = {pair: errors for pair, errors in _direct_links(fit).items() if frozenset(pair) not in joined}
        ranked = (
            sorted(links, key=links.__getitem__, reverse=True) for links in map(_clear, (_associations(fit), direct))
        )
        _known[fit] = list(dict.fromkeys(pair for pairs in ranked for pair in pairs))
    return _known[fit]


def _clear(links: dict[Pair, float]) -> dict[Pair, float]:
    return {pair: errors for pair, errors in links.items() if errors > _CLEAR}


def _associations(fit: Fit) -> dict[Pair, float]:
    """In standard errors, for the pairs that have no ancestor in common."""
    from scipy.special import chdtrc, ndtri

    if len(names := fit.schema.names) > _MOST_VARIABLES:
        return {}
    above = [reached([name], fit.graph.parents) for name in names]
    if not (apart := [(i, j) for i, j in combinations(range(len(names)), 2) if above[i].isdisjoint(above[j])]):
        return {}
    covariances = np.concatenate([_covariances(fit, number, refit) for number, refit in enumerate(fit.worlds)])
    squares = covariances.mean(axis=0) ** 2 / (covariances.var(axis=0, ddof=1) + 1e-30)
    spans = [slice(*ends) for ends in pairwise(np.cumsum([0, *(len(_scores(variable)) for variable in fit.schema)]))]
    blocks = {(names[i], names[j]): squares[spans[i], spans[j]] for i, j in apart}
    return {pair: float(-ndtri(chdtrc(z.size, z.sum()) / 2)) for pair, z in blocks.items() if z.size}


def _covariances(fit: Fit, number: int, refit: Refit) -> Floats:
    """(lanes, scores, scores), from cases drawn in each world."""
    worlds = range(number * refit.lanes, (number + 1) * refit.lanes)
    cases = Particles(refit, Findings({}, {}), _PARTICLES, lambda at: lattice(_PARTICLES, at, worlds, fit.seed))
    cases.weigh(refit.layout.order)

    def scored() -> Iterator[Floats]:
        for at, variable in enumerate(fit.schema):
            yield _scores(variable)[:, refit.layout.schema.variables[at].cell_states[cases.values[at].cells]]

    scores = np.concatenate(list(scored())).swapaxes(0, 1)
    scores -= scores.mean(axis=2, keepdims=True)
    return scores @ scores.swapaxes(1, 2) / _PARTICLES


def _scores(variable: Variable) -> Floats:
    """(scores, states): one trend where the states are in order, and else whether it is each state but the first."""
    size = len(variable.states)
    if size > 2 and variable.blank_state is None:
        numbers = list(range(size)) if variable.cuts else [as_number(state) for state in variable.states]
        if None not in numbers:
            return np.argsort(np.argsort(np.array(numbers)))[None].astype(np.float64)
    return np.eye(size)[1:_MOST_STATES]

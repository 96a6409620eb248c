"""The links that a learned graph leaves out, and that its worlds still clearly show.

Cases are drawn in each world. Two variables are linked if they covary there, in a way that the graph rules out, by much
more than that covariance differs between the worlds.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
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

_CLEAR = 0.05  # a p-value, at which a comparison's usual interval leaves out 0
_MOST_VARIABLES, _MOST_STATES, _MOST_DEGREE, _PARTICLES = 64, 8, 3, 2**10
_known: WeakKeyDictionary[Fit, list[Pair]] = WeakKeyDictionary()


def weak_links(fit: Fit) -> list[Pair]:
    """Clearest first, and before all others the pairs that the graph has unrelated. None are sought in a wide table."""
    if not (fit.is_pooled and fit.worlds) or len(fit.schema) > _MOST_VARIABLES:
        return []
    if fit not in _known:
        clear = sorted(test for test in _tests(fit) if test[1] < _CLEAR)
        _known[fit] = list(dict.fromkeys(pair for *_, pair in clear))
    return _known[fit]


def _tests(fit: Fit) -> Iterator[tuple[bool, float, Pair]]:
    """For pairs without an arc: whether the later one's parents are held fixed, a p-value, and the pair."""
    from scipy.special import chdtrc

    names, layout = fit.schema.names, fit.layout
    covariances = np.concatenate([_covariances(fit, number, refit) for number, refit in enumerate(fit.worlds)])
    sizes = [len(_scores(variable)) for variable in fit.schema]
    spans = [np.arange(*ends) for ends in pairwise(np.cumsum([0, *sizes]))]
    tested = [
        span[: 1 if _ranks(variable) is not None else None] for span, variable in zip(spans, fit.schema, strict=True)
    ]
    above = [reached([at], layout.parents.__getitem__) for at in range(len(names))]
    for place, later in enumerate(layout.order):
        parents = [score for parent in layout.parents[later] for score in spans[parent]]
        alone, given_parents = (_squares(covariances, tested[later], known) for known in ([], parents))
        for earlier in (at for at in layout.order[:place] if at not in layout.parents[later]):
            pair = names[min(earlier, later)], names[max(earlier, later)]
            for is_held, squares in ((True, given_parents), (False, alone)):
                if (block := squares[:, tested[earlier]]).size and (is_held or above[earlier].isdisjoint(above[later])):
                    yield is_held, float(chdtrc(block.size, block.sum())), pair


def _squares(covariances: Floats, scores: np.ndarray, known: Sequence[int]) -> Floats:
    """(these scores, all scores): the squared z of their partial covariances, given the `known` scores."""
    partial, with_known = covariances[:, scores], covariances[:, known]
    if known:
        within = with_known[:, :, known] + 1e-6 * np.eye(len(known))
        partial = partial - np.linalg.solve(within, with_known[:, :, scores]).swapaxes(1, 2) @ with_known
    return np.asarray(partial.mean(axis=0) ** 2 / (partial.var(axis=0, ddof=1) + 1e-12))


def _covariances(fit: Fit, number: int, refit: Refit) -> Floats:
    """(lanes, scores, scores)"""
    worlds, variables = range(number * refit.lanes, (number + 1) * refit.lanes), refit.layout.schema.variables
    cases = Particles(refit, Findings({}, {}), _PARTICLES, lambda at: lattice(_PARTICLES, at, worlds, fit.seed))
    cases.weigh(refit.layout.order)
    scores = np.concatenate([_scores(variables[at])[:, cases.values[at].cells] for at in range(len(fit.schema))])
    scores = (scores - scores.mean(axis=2, keepdims=True)).swapaxes(0, 1)
    return np.asarray(scores @ scores.swapaxes(1, 2) / _PARTICLES)


def _scores(variable: Variable) -> Floats:
    """(scores, cells): powers of its rank where it has an order, and else whether it is each state but the first."""
    if (ranks := _ranks(variable)) is None:
        return np.eye(len(variable.states))[1:_MOST_STATES, variable.cell_states]
    return np.asarray(ranks ** np.arange(1, min(len(variable.states), _MOST_DEGREE + 1))[:, None])


def _ranks(variable: Variable) -> Floats | None:
    """Of its cells, from -1 to 1."""
    if variable.blank_state is not None or len(variable.states) < 3:
        return None
    if (grid := variable.grid) is not None:
        return 2 * np.cumsum(grid.shares) - grid.shares - 1
    numbers = [place if variable.cuts else as_number(state) for place, state in enumerate(variable.states)]
    return None if None in numbers else np.linspace(-1, 1, len(numbers))[np.argsort(np.argsort(np.array(numbers)))]

"""The joint chances of a target's outcome and each other variable, in one pass through a group of worlds."""

from functools import partial

import numpy as np

from howsure.core.arrays import Floats, Singles
from howsure.core.conditional import Refit, Values
from howsure.graphs.separation import reached
from howsure.inference.worlds.drawing import lattice
from howsure.inference.worlds.elimination import Elimination
from howsure.inference.worlds.findings import Findings
from howsure.inference.worlds.weighting import Particles
from howsure.questions.in_refits import Effort, solved

_LEAST_EFFECTIVE, _MOST_PARTICLES = 100, 2**13


def given_each_outcome(
    refit: Refit, findings: Findings, target: int, outcomes: Floats, effort: Effort
) -> dict[int, Floats]:
    """Each unknown variable's (cells, lanes, outcomes). `outcomes` has their shares of each of the target's cells."""
    layout, lines = refit.layout, outcomes.shape[1]
    known = {at: values._replace(cells=np.tile(values.cells, lines)) for at, values in findings.known.items()}
    supposed = Findings(known, {**findings.weights, target: outcomes * findings.weights.get(target, 1)}, lines=lines)
    sampling = effort.particles * sum(local.cost for local in refit.locals)
    if not Elimination(refit, supposed, None, layout.order).costs_at_most(sampling):
        return _sampled(refit, findings, supposed, target, effort)
    shares = solved(refit, supposed, None, effort._replace(inference="exact")).shares
    return dict(enumerate(np.split(shares, np.cumsum(layout.schema.fine.sizes)[:-1])))


def _sampled(refit: Refit, findings: Findings, supposed: Findings, target: int, effort: Effort) -> dict[int, Floats]:
    """The outcomes share their particles down to the target, so that their differences have little noise."""
    layout, count, lines = refit.layout, effort.particles, supposed.lines
    below, above = (reached([target], step.__getitem__) for step in (layout.children, layout.parents))
    worlds = range(effort.first_world, effort.first_world + refit.lanes)

    def uniforms(repeats: int, variable: int) -> Singles:
        return np.repeat(lattice(count, layout.order.index(variable), worlds, effort.seed), repeats, axis=1)

    shared = Particles(refit, findings, count, partial(uniforms, 1), {*layout.order} - above)
    shared.weigh([variable for variable in layout.order if variable not in below])
    apart = Particles(refit, supposed, count, partial(uniforms, lines), below)
    drawn = shared.values.keys() - findings.known.keys()
    apart.values |= {at: Values(np.repeat(shared.values[at].cells, lines, axis=1)) for at in drawn}
    apart.logs += shared.logs
    apart.weigh([variable for variable in layout.order if variable in below])
    # A rare outcome may have few particles, as it counts for little.
    overall = np.logaddexp.reduce(apart.logs, axis=2)
    overall = np.exp(overall - np.logaddexp.reduce(overall, axis=1, keepdims=True))
    if np.median(1 / (overall**2).sum(axis=1)) < _LEAST_EFFECTIVE and count < _MOST_PARTICLES:
        return _sampled(refit, findings, supposed, target, effort._replace(particles=4 * count))
    by_outcome = np.split(apart.weights, lines, axis=2)
    found = {at: np.concatenate([shared.shares((at,), weights) for weights in by_outcome], axis=2) for at in drawn}
    return found | {at: apart.shares((at,)) for at in below - findings.known.keys()}

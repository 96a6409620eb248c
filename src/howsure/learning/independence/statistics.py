"""Two tests of independence within strata, for tables of counts as (strata, first's states, second's states).

Both take each stratum's margins as fixed, so their moments are exact however few cases a stratum has. A correction for
many tests reads them far into the tail, where moments alone don't do, so each is also guarded against rare states.
"""

import math

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.jit import inner, keep_small, kernel

MOST_STATES = 12  # the rarer ones are tested as one, since the work grows with the sixth power of their number
_MOST_CELLS = (MOST_STATES - 1) ** 2
_TINY = 1e-9


def workspace() -> tuple[Floats, Floats]:
    """The `covariance` and `scratch` that the tests write in."""
    return np.empty((_MOST_CELLS, _MOST_CELLS)), np.empty((_MOST_CELLS + 6, _MOST_CELLS))


def chi_square_tail(statistic: Floats, freedom: Floats) -> Floats:
    from scipy.special import chdtrc  # slow to import, so not at the top

    return chdtrc(freedom, statistic)


@kernel
def association(counts: Floats, covariance: Floats, scratch: Floats) -> tuple[float, float]:
    """The generalised Cochran-Mantel-Haenszel statistic and its freedom. Each first state should be the commonest.

    It is over the cells in neither first state. `covariance` gets that of their excess over what independence expects.
    """
    keep_small()
    strata, rows, columns = counts.shape[0], counts.shape[1] - 1, counts.shape[2] - 1
    cells = rows * columns
    first, second, excess, rising, falling, root = (
        scratch[0],
        scratch[1],
        scratch[2],
        scratch[3],
        scratch[4],
        scratch[6:],
    )
    for cell in range(cells):
        excess[cell] = rising[cell] = falling[cell] = 0.0
        for other in range(cells):
            covariance[cell, other] = 0.0
    for stratum in range(strata):
        total = _margins(counts[stratum], 0.0, first, second)
        if total <= _TINY:
            continue
        scale, share = total * total / max(total - 1, total / 2), 1 / total
        for i in range(rows):
            f = first[i + 1] * share
            for j in range(columns * (f > 0)):
                g, cell = second[j + 1] * share, i * columns + j
                excess[cell] += counts[stratum, i + 1, j + 1] - f * g * total
                skew = f * (1 - f) * (1 - 2 * f) * g * (1 - g) * (1 - 2 * g) * scale
                rising[cell] += max(skew, 0.0)
                falling[cell] += min(skew, 0.0)
                for k in range((i + 1) * (g > 0)):
                    spread = scale * f * g * ((i == k) - first[k + 1] * share)
                    for m in range(columns):
                        covariance[cell, k * columns + m] += spread * ((j == m) - second[m + 1] * share)

    statistic = freedom = 0.0
    for cell in range(cells):
        variance = covariance[cell, cell]
        freedom += variance > _TINY
        # Bernstein's bound: a skewed count's tail is no heavier than a Gaussian's with this much more variance.
        added = max(rising[cell] * excess[cell], falling[cell] * excess[cell]) / (3 * variance + _TINY)
        covariance[cell, cell] += added + _TINY * (1 + variance)
        for other in range(cell + 1):  # a row of Cholesky's factor, and a step of the solution by it
            rest = covariance[other, cell] = covariance[cell, other]
            for k in range(other):
                rest -= root[cell, k] * root[other, k]
            if other < cell:
                root[cell, other] = rest / root[other, other]
                excess[cell] -= root[cell, other] * excess[other]
            else:
                root[cell, cell] = math.sqrt(max(rest, _TINY))
        excess[cell] /= root[cell, cell]
        statistic += excess[cell] * excess[cell]
    return statistic, max(freedom, 1.0)


def design_p_value(statistic: float, covariance: Floats, between_clusters: Floats, design_freedom: int) -> float:
    """Rao and Scott's second-order correction of `association`, given the excess's covariance between clusters."""
    from scipy.special import fdtrc

    effects = np.linalg.solve(covariance, between_clusters)
    total, squares = np.trace(effects), np.vdot(effects, effects.T)
    freedom = max((total**2 + _TINY) / (squares + _TINY), 1)
    return float(fdtrc(freedom, freedom * design_freedom, statistic / max(total, _TINY)))


@kernel
def interaction(counts: Floats, scratch: Floats) -> tuple[float, float]:
    """Pearson's statistic summed over the strata, which also finds dependence that changes direction between them.

    It is scaled to be chi-square, with the freedom that is returned beside it.
    """
    keep_small()
    first, second = scratch[0, : counts.shape[1]], scratch[1, : counts.shape[2]]
    statistic, mean, variance = 0.0, _TINY, _TINY
    for stratum in range(len(counts)):
        table = counts[stratum]
        # Leaving out states below half the root of a stratum's size keeps its expected counts near a quarter or more.
        least = math.sqrt(_margins(table, 0.0, first, second)) / 2
        total = _margins(table, least, first, second)
        if total < 4:  # too few for a variance
            continue
        pearson = likelihood = 0.0
        for i in range(len(first)):
            for j in range(len(second)):
                if table[i, j] > 0 and first[i] > 0 and second[j] > 0:
                    ratio = table[i, j] * total / (first[i] * second[j])
                    pearson += table[i, j] * (ratio - 1)
                    likelihood += 2 * table[i, j] * math.log(ratio)
        # A few cases in a cell that expects next to none make Pearson's statistic leap, but not the likelihood ratio.
        statistic += min(pearson, likelihood)
        moments = pearson_moments(first, second, total)
        mean, variance = mean + moments[0], variance + moments[1]
    scale = max(variance / (2 * mean), 0.25)  # a sum that can hardly vary is no ground for certainty
    return max(statistic, 0.0) / scale * (mean > 0.5), mean / scale


@inner
def pearson_moments(first: Floats, second: Floats, cases: float) -> tuple[float, float]:
    """The mean and variance of Pearson's statistic over all tables with these margins (Haldane's formulas)."""
    freedom = evenness = unevenness = 1.0
    for side in range(2):
        margin, states, inverses = second if side else first, 0, 0.0
        for state in range(len(margin)):
            if margin[state] > 0:
                states, inverses = states + 1, inverses + 1 / margin[state]
        uneven = (cases * inverses - states * states) / (cases - 2)
        freedom *= states - 1
        evenness *= (states - 1) * (cases - states) / (cases - 1) - uneven
        unevenness *= uneven
    variance = 2 * cases / (cases - 3) * evenness + cases * cases / (cases - 1) * unevenness
    return cases / (cases - 1) * freedom, variance


@inner
def _margins(table: Floats, least: float, first: Floats, second: Floats) -> float:
    """And the total, without the rows that have fewer cases than `least`, and then without such columns."""
    keep_small()
    rows, columns, total = table.shape[0], table.shape[1], 0.0
    for i in range(rows):
        cases = 0.0
        for j in range(columns):
            cases += table[i, j]
        first[i] = cases >= least
    for j in range(columns):
        cases = 0.0
        for i in range(rows):
            cases += table[i, j] * first[i]
        second[j] = cases * (cases >= least)
    for i in range(rows):
        cases = 0.0
        for j in range(columns):
            cases += table[i, j] * (second[j] > 0)
        first[i] *= cases
        total += first[i]
    return total

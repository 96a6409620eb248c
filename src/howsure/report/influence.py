"""How strong and how clear one arc is, from its child's table."""

import math
from typing import NamedTuple

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.fit import Fit

_LEAST_LOG_P = -600  # past this a p-value underflows, and the root of the excess chi-squared serves as well


class Influence(NamedTuple):
    """`strength` is the mean total variation between the table's rows and their average over the parent's states.

    `evidence` is the likelihood-ratio test of the arc, as a number of standard errors.
    """

    strength: float
    evidence: float


def influence(fit: Fit, parent: str, child: str) -> Influence | None:
    """None where no table of counts lies behind the arc."""
    layout, position = fit.main.layout, fit.schema.index(child)
    table, parents = fit.main.locals[position], layout.parents[position]
    if not fit.rows or table.counts is None or table.rule or (cause := fit.schema.index(parent)) not in parents:
        return None
    axis, shape = parents.index(cause), layout.shape(position)
    chances, counts = table.values.reshape(shape), table.counts.reshape(shape)
    cases = counts.sum(axis=-1, keepdims=True)
    average = (cases * chances).sum(axis=axis, keepdims=True) / np.maximum(cases.sum(axis=axis, keepdims=True), 1e-300)
    strength = (cases * np.abs(chances - average)).sum() / 2 / (cases.sum() or 1)
    return Influence(float(strength), _standard_errors(counts / table.design_effects.reshape(cases.shape), axis))


def _standard_errors(counts: Floats, axis: int) -> float:
    from scipy.special import chdtrc, ndtri, xlogy

    by_parent, by_child = counts.sum(axis=-1, keepdims=True), counts.sum(axis=axis, keepdims=True)
    expected = by_parent * by_child / np.maximum(by_parent.sum(axis=axis, keepdims=True), 1e-300)
    statistic = max(2 * xlogy(counts, counts / np.maximum(expected, 1e-300)).sum(), 0)
    seen = (by_parent > 0).sum(axis=axis, keepdims=True), (by_child > 0).sum(axis=-1, keepdims=True)
    if not (freedom := (np.maximum(seen[0] - 1, 0) * np.maximum(seen[1] - 1, 0)).sum()):
        return 0.0
    p_value = chdtrc(freedom, statistic)
    return abs(float(ndtri(p_value / 2))) if p_value > math.exp(_LEAST_LOG_P) else math.sqrt(statistic - freedom)

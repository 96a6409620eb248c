"""Linear regressions that share one normal effect of each subject, by parameter-expanded EM (Liu, Rubin and Wu 1998).

A round needs only the subjects' sums, so it can run to the end where EM on the real families would be too slow.
"""

from collections.abc import Sequence

import numpy as np

from howsure.core.arrays import Floats, Ints

_ROUNDS = 100  # where subjects are alike, the effect's variance falls as one over the rounds
_LEAST_NOISE = 0.02  # of an outcome's variance, so that none becomes the effect itself


class LinearFamily:
    """Weighted least squares in each lane, of `outcomes` on `inputs`, which are each (columns, lines)."""

    def __init__(self, outcomes: Floats, inputs: Floats, subjects: Ints, weights: Floats) -> None:
        """`weights` is (lanes, subjects)."""

        def by_subject(columns: Floats) -> Floats:
            sums = [np.bincount(subjects, column, weights.shape[1]) for column in columns]
            return np.reshape(sums, (-1, weights.shape[1]))

        inputs = np.vstack((np.ones(len(subjects)), inputs))
        both, size, self._weights = np.vstack((inputs, outcomes)), len(inputs), weights
        products = np.array([both * lane[subjects] @ both.T for lane in weights])
        self._inverse = np.linalg.pinv(products[:, :size, :size], 1e-9, hermitian=True)
        slopes = products[:, size:, :size] @ self._inverse
        self._inputs, self.sums = by_subject(inputs), by_subject(outcomes)
        self.counts, self._residuals = self._inputs[0], self.sums - slopes @ self._inputs
        squares = np.einsum("woo->wo", products[:, size:, size:])
        self._squares = squares - (slopes * products[:, size:, :size]).sum(axis=2)
        self._total, self._floor = products[:, :1, 0] + 1e-9, _LEAST_NOISE * squares + 1e-9

    def evidence(self, means: Floats, variances: Floats) -> tuple[Floats, Floats]:
        """Refitted to the effects' moments, what it adds to each subject's precision, and to that times its mean."""
        weighted = self._weights * means
        explained = (self._inverse @ (weighted @ self._inputs.T)[..., None])[..., 0] @ self._inputs
        spread = (self._weights * (means**2 + variances)) @ self.counts - (weighted * explained).sum(axis=1)
        products = (self._residuals @ weighted[..., None])[..., 0]
        loadings = products / (spread[:, None] + 1e-6)
        scaled = loadings * self._total / np.maximum(self._squares - loadings * products, self._floor)
        precision = (scaled * loadings).sum(axis=1, keepdims=True)
        return precision * self.counts, (scaled[:, None] @ self._residuals)[:, 0] + precision * explained


def subject_effects(families: Sequence[LinearFamily], weights: Floats) -> tuple[Floats, Floats]:
    """Their posterior means and variances, as (lanes, subjects).

    It starts from the leading component of the subjects' means, which takes all persistence for their own. From no
    effect it could stay there, as a lagged parent hides most of one.
    """
    averages = np.vstack([family.sums / np.maximum(family.counts, 1) for family in families])
    averages -= averages.mean(axis=1, keepdims=True)
    averages /= averages.std(axis=1, keepdims=True) + 1e-9
    blend = np.linalg.eigh(averages @ averages.T)[1][:, -1:].sum(axis=1)
    blend *= np.sign(blend @ np.sqrt(1 + np.arange(len(blend))))  # the same sign on any machine
    means, variances = np.tile(blend @ averages, (len(weights), 1)), np.full(weights.shape, 0.1)
    shares = weights / weights.sum(axis=1, keepdims=True)
    for _ in range(_ROUNDS):
        means -= (shares * means).sum(axis=1, keepdims=True)
        scale = (shares * (means**2 + variances)).sum(axis=1, keepdims=True)
        found = [family.evidence(means / np.sqrt(scale), variances / scale) for family in families]
        variances = 1 / (1 + sum(precisions for precisions, _ in found))
        means = variances * sum(pulls for _, pulls in found)
    return means, variances

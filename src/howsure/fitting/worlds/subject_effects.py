"""Linear regressions that share normal effects of each subject, by parameter-expanded EM (Liu, Rubin and Wu 1998).

A round needs only the subjects' sums, so it can run to the end where EM on the real families would be too slow.
"""

from collections.abc import Sequence

import numpy as np

from howsure.core.arrays import Floats, Ints

_ROUNDS = 100  # where subjects are alike, an effect's variance falls as one over the rounds
_LEAST_NOISE = 0.02  # of an outcome's mean square, so that none becomes an effect itself
_FIRST_VARIANCE = 0.1


class LinearFamily:
    """Weighted least squares in each lane, of `outcomes` on `inputs`, which are each (columns, lines)."""

    def __init__(self, outcomes: Floats, inputs: Floats, subjects: Ints, weights: Floats) -> None:
        """`weights` is (lanes, subjects)."""
        both, size = np.vstack((np.ones(len(subjects)), inputs, outcomes)), 1 + len(inputs)
        products = np.array([both * lane[subjects] @ both.T for lane in weights])
        self._inverse = np.linalg.pinv(products[:, :size, :size], 1e-9, hermitian=True)
        slopes = products[:, size:, :size] @ self._inverse
        self._inputs, self.sums = np.split(
            np.array([np.bincount(subjects, own, weights.shape[1]) for own in both]), [size]
        )
        self.counts, self._residuals = self._inputs[0], self.sums - slopes @ self._inputs
        squares = np.einsum("woo->wo", products[:, size:, size:])
        self._squares = squares - (slopes * products[:, size:, :size]).sum(axis=2)
        self._total, self._floor = products[:, :1, 0], _LEAST_NOISE * squares + 1e-9

    def evidence(self, weighted: Floats, moments: Floats) -> tuple[Floats, Floats]:
        """What a line adds to the precision of its subject's effects, and all lines to the precision times the mean.

        It is first refitted to the effects' `weighted` means, and their second `moments` summed over its lines.
        """
        with_inputs = weighted @ self._inputs.T
        slopes, products = with_inputs @ self._inverse, weighted @ self._residuals.swapaxes(1, 2)
        spread = moments - slopes @ with_inputs.swapaxes(1, 2) + 1e-6 * np.eye(moments.shape[1])
        loadings = np.linalg.solve(spread, products)
        noise = np.maximum(self._squares - (loadings * products).sum(axis=1), self._floor)
        scaled = loadings * (self._total / noise)[:, None]
        precision = scaled @ loadings.swapaxes(1, 2)
        return precision, scaled @ self._residuals + precision @ slopes @ self._inputs


def drawn_effects(
    starts: Sequence[LinearFamily], series: Sequence[LinearFamily], weights: Floats, count: int,
    random: np.random.Generator,
) -> Floats:  # fmt: skip
    """(lanes, so many effects, subjects), from their posterior. Over all subjects they are standard and uncorrelated.

    EM starts from the leading components of the subjects' means in the `series`, which take all persistence for their
    own. From no effect it could stay there, as a lagged parent hides most of one. The `starts` have no say in that: an
    effect on a single line alone can't be told from noise, so EM would never undo it.
    """
    families = [*starts, *series]
    # Subjects with as many lines in each family have the same covariance.
    lines, kinds = np.unique([family.counts for family in families], axis=1, return_inverse=True)
    kinds, eye, totals = kinds.ravel(), np.eye(count), weights.sum(axis=1)[:, None, None]
    by_kind = np.array([np.bincount(kinds, lane) for lane in weights])
    means = np.tile(_leading(series, count), (len(weights), 1, 1))
    covariances = np.tile(_FIRST_VARIANCE * eye, (*by_kind.shape, 1, 1))
    for _ in range(_ROUNDS):
        means -= means @ weights[..., None] / totals
        overall = means * weights[:, None] @ means.swapaxes(1, 2) + np.einsum("wk,wkab->wab", by_kind, covariances)
        whiten = np.linalg.inv(np.linalg.cholesky(overall / totals))
        means, covariances = whiten @ means, whiten[:, None] @ covariances @ whiten.swapaxes(1, 2)[:, None]
        weighted, spreads = means * weights[:, None], np.einsum("wk,fk,wkab->fwab", by_kind, lines, covariances)
        found = [
            family.evidence(weighted, weighted * family.counts @ means.swapaxes(1, 2) + spread)
            for family, spread in zip(families, spreads, strict=True)
        ]
        covariances = np.linalg.inv(eye + np.einsum("fk,fwab->wkab", lines, [precision for precision, _ in found]))
        means = _times(covariances, kinds, np.sum([pull for _, pull in found], axis=0))
    roots = np.asarray(np.linalg.cholesky(covariances), float)
    return np.asarray(means + _times(roots, kinds, random.standard_normal(means.shape)))


def _times(matrices: Floats, kinds: Ints, vectors: Floats) -> Floats:
    """Each subject's vector, times the matrix of its kind."""
    return np.asarray((matrices.transpose(0, 2, 3, 1).take(kinds, axis=3) * vectors[:, None]).sum(axis=2))


def _leading(families: Sequence[LinearFamily], count: int) -> Floats:
    averages = np.vstack([family.sums / np.maximum(family.counts, 1) for family in families])
    averages = np.pad(averages, ((0, count), (0, 0)))  # so that there are enough, even if no series varies
    averages -= averages.mean(axis=1, keepdims=True)
    averages /= averages.std(axis=1, keepdims=True) + 1e-9
    blends = np.linalg.eigh(averages @ averages.T)[1].T[::-1][:count]
    signs = np.sign(blends @ np.sqrt(1 + np.arange(len(averages))))  # the same on any machine
    return np.asarray(signs[:, None] * blends @ averages)

"""The compiled additive fit, against numerical derivatives of the posterior."""

import numpy as np
import pytest
from scipy.special import log_softmax
from statsmodels.tools.numdiff import approx_fprime, approx_hess

from howsure.learning.local.newton import inverse_root, newton


@pytest.mark.parametrize(("cells", "shapes", "columns"), [(2, 1, 4), (3, 3, 2), (4, 2, 0)])
def test_it_ends_at_the_peak_with_the_likelihoods_curvature(cells, shapes, columns):
    random = np.random.default_rng(cells)
    design = random.normal(size=(12, columns)) * (random.random((12, columns)) < 0.6)
    child, counts = random.normal(size=(cells, shapes)), random.poisson(30, (12, cells)).astype(float)
    size, places = cells + columns * shapes, np.arange(columns * shapes) % 2

    def likelihood(coefficients):
        logs = coefficients[:cells] + design @ coefficients[cells:].reshape(columns, shapes) @ child.T
        return np.vdot(counts, log_softmax(logs, axis=1))

    mean, variances, information = newton(
        design, child, counts, 2.0, places, np.ones(2), np.zeros(size), np.ones(2), counts.sum()
    )
    prior = np.diag(np.append(np.full(cells, 1 / 2), 1 / variances[places]))
    gradient, root = (
        approx_fprime(mean, likelihood, centered=True) - prior @ mean,
        inverse_root(information + prior),
    )
    assert np.abs(gradient @ root).max() < 0.01  # standard errors from the peak
    assert information == pytest.approx(-approx_hess(mean, likelihood, 1e-3), abs=0.02 * information.max())
    assert root @ root.T == pytest.approx(np.linalg.inv(information + prior), abs=1e-7)

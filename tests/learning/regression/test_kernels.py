"""The regression's kernels, against the likelihood written plainly and its numerical derivatives."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import softmax
from statsmodels.tools.numdiff import approx_fprime, approx_hess

from howsure.learning.regression import kernels
from howsure.learning.regression.descent import descend, workspace
from howsure.learning.regression.fitter import inverse
from howsure.learning.regression.kernels import BLOCK


class Problem:
    def __init__(self, seed, cells, censored):
        random, rows = np.random.default_rng(seed), (2, BLOCK)
        self.design, self.shapes = (
            random.normal(size=shape).astype(np.float32) for shape in ((2, 3, BLOCK), (2, cells))
        )
        self.terms, self.censored = np.array([[0, 0], [1, 0], [1, 1], [2, 1]]), censored
        self.weights, self.imagined = random.random(rows, np.float32), random.random(cells, np.float32) / 100
        self.lows = random.integers(cells, size=rows).astype(np.float32)
        self.highs = np.where(censored & (random.random(rows) < 0.4), np.float32(cells), self.lows + 1)
        self.lows += (self.highs - self.lows > 1) * random.random(rows, np.float32)
        self.values, self.work = random.normal(0, 0.5, cells + 4), np.empty((3 * cells + 5, BLOCK), np.float32)
        self.rows = self.design, self.lows, self.highs, self.weights, self.imagined, censored, self.terms, self.shapes

    def shares(self, values):
        features, shapes = self.design[:, self.terms[:, 0]], self.shapes[self.terms[:, 1]]
        return softmax(values[:-4, None] + np.einsum("t,bti,tk->bki", values[-4:], features, shapes), axis=1)

    def loss(self, values):
        shares, cells = self.shares(values), np.arange(len(self.imagined))[:, None]
        inside = np.clip(np.minimum(self.highs[:, None], cells + 1) - np.maximum(self.lows[:, None], cells), 0, 1)
        return -np.sum(self.weights * (np.log((shares * inside).sum(axis=1)) + self.imagined @ np.log(shares)))


problems = st.builds(Problem, st.integers(0, 999), st.integers(2, 7), st.booleans())


@settings(max_examples=12)
@given(problems)
def test_the_loss_and_its_gradient(problem):
    gradient = np.empty(len(problem.values))
    loss = kernels.loss_and_gradient(*problem.rows, problem.values.astype(np.float32), problem.work, gradient)
    assert loss == pytest.approx(problem.loss(problem.values), rel=1e-5)
    assert gradient == pytest.approx(approx_fprime(problem.values, problem.loss, centered=True), abs=1e-3)


@pytest.mark.parametrize("cells", [2, 5])
def test_information_is_the_curvature_and_descent_ends_at_the_minimum(cells):
    problem, size = Problem(cells, cells, False), cells + 4
    problem.imagined[:] = 0
    information, shares = np.zeros((size, size)), np.ascontiguousarray(problem.shares(problem.values), np.float32)
    arrays = problem.weights, problem.terms, problem.shapes, problem.work, information
    kernels.add_information(problem.design, shares, *arrays)
    assert information == pytest.approx(np.triu(approx_hess(problem.values, problem.loss, 1e-3)), abs=0.01)

    def penalised(values):
        return problem.loss(values) + np.sum((values - 1) ** 2) / 2

    values, ones, (singles, vectors) = problem.values.copy(), np.ones(size), workspace(size)
    descend(*problem.rows, ones, ones, inverse(information, ones), 40, 1e-3, values, singles, problem.work, vectors)
    assert penalised(values) == pytest.approx(minimize(penalised, problem.values).fun, abs=0.01)

"""An additive fit of a child on its parents: a softmax regression, with a Gaussian prior whose scales the data sets.

The log-odds of the child's cells are an intercept for each, plus each parent's shapes times the child's shapes times a
coefficient. For two states that is logistic regression. For a number it tilts the number's own distribution, whatever
shape that has. The posterior is Laplace's, and the scales follow MacKay's (1992) rule, held off 0 by a weak prior.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from howsure.core.arrays import Floats, Ints
from howsure.core.local import Family
from howsure.learning.local.bases import Basis, basis_of, child_basis
from howsure.learning.local.newton import inverse_root, newton

_MOST_COEFFICIENTS = 400  # a step's cost grows with their cube
_BENDS, _FINE_BENDS, _FEW_COEFFICIENTS = 4, 8, 80  # of a parent: more where the coefficients stay few
_OWN_EFFECTS = (400, 64, 32, 16, 12, 8, 6, 4, 2)  # the states with an effect of their own, tried in turn
_INTERCEPT_SCALE, _SHAPED_INTERCEPT_SCALE = 6.0, 50.0
_TREND_SCALE = 0.6  # an odds ratio of about 3 between two states
_BEND_ERRORS = 2.0  # a bend is expected to be this over the root of the cases, about what they could just hide
_BEND_DOUBT = 3.0  # a scale that rests on one or two coefficients is often this many times too small
_UNSEEN_CASES = 0.5
_BLOCK_CELLS = 2**21


class Pair(NamedTuple):
    """Two parents that also act together: a row for each cell of the `smooth` one and each state of the `other`."""

    smooth: int
    other: int
    states: Ints  # of the other's cells

    @classmethod
    def of(cls, family: Family, smooth: int, other: int) -> "Pair":
        return cls(smooth, other, family[other].cell_states)

    def rows(self, parents: Ints) -> Ints:
        return parents[self.smooth] * (self.states[-1] + 1) + self.states[parents[self.other]]


@dataclass(frozen=True, eq=False)
class Terms:
    """The shapes of a family. Coefficients are the intercepts, and then (the parents' shapes, the child's)."""

    bases: tuple[Basis, ...]  # the parents', then those of any pairs, which count as more parents, and the child's
    pairs: tuple[Pair, ...] = ()

    @classmethod
    def of(cls, family: Family, parents: Ints, counts: Floats) -> "Terms":
        support = counts.sum(axis=1)
        by_parent = zip(family, parents, strict=False)
        cases = [np.bincount(cells, support, len(own.cell_states)).astype(float) for own, cells in by_parent]
        cases.append(counts.sum(axis=0))
        plans = [(_OWN_EFFECTS[0], _FINE_BENDS, _FEW_COEFFICIENTS)]
        for most, bends, limit in plans + [(own, _BENDS, _MOST_COEFFICIENTS) for own in _OWN_EFFECTS]:
            bases = (basis_of(own, cases[at], most, bends, at == len(parents)) for at, own in enumerate(family))
            if (terms := cls(tuple(bases))).size - terms.cells <= limit:
                break
        if family[-1].grid is None or not len(parents):
            return terms
        return cls((*terms.bases[:-1], child_basis(family[-1], _explained(terms.design(parents), counts))))

    @cached_property
    def child(self) -> Floats:
        return self.bases[-1].shapes

    @cached_property
    def cells(self) -> int:
        return len(self.child)

    @cached_property
    def starts(self) -> list[int]:
        """Of each parent's shapes among all, and last their number."""
        return np.cumsum([0, *(basis.shapes.shape[1] for basis in self.bases[:-1])]).tolist()

    @cached_property
    def size(self) -> int:
        return self.cells + self.starts[-1] * self.child.shape[1]

    @cached_property
    def scale_places(self) -> Ints:
        """Each parent has three scales: for its trends, for its bends, and for the child's bends."""
        child = np.arange(self.child.shape[1])[::-1] < self.bases[-1].bends
        places = [
            3 * place + np.where(child, 2, np.arange(basis.shapes.shape[1])[::-1, None] < basis.bends)
            for place, basis in enumerate(self.bases[:-1])
        ]
        return np.concatenate([np.empty(0, np.int64), *(own.ravel() for own in places)])

    @cached_property
    def intercept_precision(self) -> Floats:
        """A strong tilt needs intercepts that fall away as steeply, like the square in a normal density."""
        covariance = _INTERCEPT_SCALE**2 * np.eye(self.cells)
        if self.bases[-1].bends:
            shapes = np.hstack((self.child, self.child[:, :2] ** 2))
            covariance += _SHAPED_INTERCEPT_SCALE**2 * shapes @ shapes.T
        return np.asarray(np.linalg.inv(covariance), float)

    def precision(self, variances: Floats) -> Floats:
        """The prior's, from the squares of the scales."""
        matrix = np.zeros((self.size, self.size))
        _diagonal(matrix)[self.cells :] = 1 / variances[self.scale_places]
        matrix[: self.cells, : self.cells] = self.intercept_precision
        return matrix

    def design(self, parents: Ints) -> Floats:
        rows = (*parents, *(pair.rows(parents) for pair in self.pairs))
        columns = (basis.shapes[own] for basis, own in zip(self.bases, rows, strict=False))
        return np.hstack([np.empty((parents.shape[1], 0)), *columns])

    def effects(self, coefficients: Floats) -> tuple[Floats, list[Floats]]:
        """From (coefficients, lanes): the intercepts as (1, cells, lanes), and (its cells, cells, lanes) by parent."""
        shape = self.starts[-1], self.child.shape[1], coefficients.shape[1]
        slopes = self.child @ coefficients[self.cells :].reshape(shape)
        spans = zip(self.bases, self.starts, self.starts[1:], strict=False)
        return coefficients[None, : self.cells], [_times(own.shapes, slopes[a:b]) for own, a, b in spans]

    def log_shares(self, design: Floats, coefficients: Floats) -> Floats:
        slopes = coefficients[self.cells :].reshape(design.shape[1], self.child.shape[1]) @ self.child.T
        logs = slopes.T @ design.T + coefficients[: self.cells, None]  # cells first, as numpy reduces short axes slowly
        logs -= logs.max(axis=0)
        return (logs - np.log(np.exp(logs).sum(axis=0))).T

    def scores(self, design: Floats, residuals: Floats) -> Floats:
        """The log-likelihood's gradient, as (coefficients, lanes), from residuals of (combinations, cells, lanes)."""
        slopes = self.child.T @ _times(design.T, residuals)
        return np.concatenate((residuals.sum(axis=0), slopes.reshape(-1, residuals.shape[2])))

    def information(self, design: Floats, support: Floats, shares: Floats) -> Floats:
        """The covariance of all shapes under each combination's `shares`, summed over the cases."""
        cells, child, width = self.cells, self.child, design.shape[1]
        expected, shapes = shares * support[:, None], child.shape[1]
        squares = (child[:, :, None] * child[:, None]).reshape(cells, -1)
        matrix, second = np.zeros((self.size, self.size)), np.zeros((width, width, shapes, shapes))
        step = max(1, _BLOCK_CELLS // (self.size + width * cells))
        for rows in (slice(first, first + step) for first in range(0, len(design), step)):
            own, roots = design[rows], np.sqrt(support[rows, None])
            means = np.einsum("ri,rj->rij", own, shares[rows] @ child).reshape(len(own), -1)
            means = np.concatenate((shares[rows], means), axis=1) * roots
            matrix -= means.T @ means
            if cells <= squares.shape[1]:
                by_cell = np.einsum("ri,rk->rik", own, expected[rows]).reshape(len(own), -1)
                second += ((own.T @ by_cell).reshape(-1, cells) @ squares).reshape(second.shape)
            else:
                by_pair = np.einsum("ri,rk->rik", own, expected[rows] @ squares).reshape(len(own), -1)
                second += (own.T @ by_pair).reshape(second.shape)
        mixed = ((expected.T @ design)[:, :, None] * child[:, None]).reshape(cells, -1)
        _diagonal(matrix)[:cells] += expected.sum(axis=0)
        matrix[:cells, cells:] += mixed
        matrix[cells:, :cells] += mixed.T
        matrix[cells:, cells:] += second.transpose(0, 2, 1, 3).reshape(width * shapes, width * shapes)
        return matrix


class Earlier(NamedTuple):
    """The log-likelihood of rows that are no longer at hand: `pull` times b, less half of b `information` b."""

    information: Floats
    pull: Floats
    cases: float


@dataclass(frozen=True, eq=False)
class Additive:
    terms: Terms
    mean: Floats
    information: Floats  # the data's alone
    variances: Floats  # the squares of the prior's scales
    cases: float

    @cached_property
    def root(self) -> Floats:
        """Times its own transpose, the posterior's covariance."""
        return inverse_root(self.information + self.terms.precision(self.variances))

    @cached_property
    def _drawing_root(self) -> Floats:
        """As `root`, allowing for a number's effect to bend more than its estimated scale says."""
        if not any(basis.bends for basis in self.terms.bases[:-1]):
            return self.root
        variances = self.variances * np.resize([1, _BEND_DOUBT**2, 1], len(self.variances))
        return inverse_root(self.information + self.terms.precision(variances))

    @property
    def freedom(self) -> float:
        """The coefficients that the data sets, and not the prior."""
        return float(((self.information @ self.root) * self.root).sum())

    def shares(self, parents: Ints) -> Floats:
        return np.exp(self.terms.log_shares(self.terms.design(parents), self.mean))

    def shifts(self, parents: Ints, changes: Floats) -> Floats:
        """How the coefficients move, by one Newton step, when counts change by (combinations, cells, lanes)."""
        residuals = changes - changes.sum(axis=1, keepdims=True) * self.shares(parents)[..., None]
        return self.root @ (self.root.T @ self.terms.scores(self.terms.design(parents), residuals))

    def case_scores(self, parents: Ints, cells: Ints) -> Floats:
        """(cases, coefficients): as `Terms.scores`, for single cases with these cells of the child."""
        residuals = np.eye(self.terms.cells)[cells] - self.shares(parents)
        slopes = self.terms.design(parents)[:, :, None] * (residuals @ self.terms.child)[:, None]
        return np.hstack((residuals, slopes.reshape(len(cells), -1)))

    def deviations(self, lanes: int, random: np.random.Generator) -> Floats:
        """Draws of the coefficients less their mean, in mirrored pairs so that few lanes are still centred."""
        drawn = self._drawing_root @ random.standard_normal((self.terms.size, (lanes + 1) // 2))
        return np.hstack((drawn, -drawn))[:, :lanes]

    def as_earlier(self, mapping: Floats) -> Earlier:
        """For other coefficients, which `mapping` turns into these."""
        pull = (self.information + self.terms.precision(self.variances)) @ self.mean
        return Earlier(mapping.T @ self.information @ mapping, mapping.T @ pull, self.cases)


def fit_additive(
    terms: Terms, parents: Ints, counts: Floats, start: Additive | None = None, earlier: Earlier | None = None
) -> Additive:
    """Newton's method, with the scales set anew at each step."""
    design, cases = terms.design(parents), float(counts.sum())
    if earlier is None:
        earlier = Earlier(np.zeros((terms.size, terms.size)), np.zeros(terms.size), 0.0)
        # A state that no case has gets half of one, or its posterior would be far from Gaussian.
        lacking = np.maximum(_UNSEEN_CASES - counts.sum(axis=0), 0)
        counts = counts + np.outer(counts.sum(axis=1) / (cases or 1), lacking)
    cases += earlier.cases
    bend = min(_TREND_SCALE, _BEND_ERRORS / np.sqrt(cases + 1))
    expected = np.tile([_TREND_SCALE, bend, bend], len(terms.bases) - 1) ** 2
    if start is None:
        mean, variances = np.zeros(terms.size), expected
        mean[: terms.cells] = np.log(counts.sum(axis=0) + _UNSEEN_CASES) * (not earlier.cases)
        mean[: terms.cells] -= mean[: terms.cells].mean()
    else:
        mean, variances = start.mean, start.variances

    fixed = earlier.information.copy()
    fixed[: terms.cells, : terms.cells] += terms.intercept_precision
    mean, variances, information = newton(
        design, terms.child, counts, fixed, earlier.pull, terms.scale_places, expected, mean, variances, cases
    )
    return Additive(terms, mean, information + earlier.information, variances, cases)


def _explained(design: Floats, counts: Floats) -> Floats:
    """Between a shape of the child's cells and itself, the variance that a linear fit on the parents explains."""
    support = counts.sum(axis=1)
    centred = design - support @ design / (support.sum() or 1)
    products = centred.T @ counts
    slopes = np.linalg.solve(_definite(centred.T * support @ centred + np.eye(len(products))), products)
    return products.T @ slopes / (support.sum() or 1)


def _definite(precision: Floats) -> Floats:
    """With very many cases, rounding would swamp the prior, which alone pins down the directions that data can't."""
    raised = precision.copy()
    _diagonal(raised)[:] += 1e-11 * precision.diagonal().max(initial=0)
    return raised


def _diagonal(matrix: Floats) -> Floats:
    """A view to write in. Most fits are so small that numpy's general calls take longer than their sums."""
    return matrix.reshape(-1)[:: len(matrix) + 1]


def _times(matrix: Floats, stack: Floats) -> Floats:
    """Summed over the stack's first axis of three."""
    rows, cells, lanes = stack.shape
    return (matrix @ stack.reshape(rows, cells * lanes)).reshape(len(matrix), cells, lanes)

"""The centre of a shrunk table: a softmax regression of a child's states on its parents', without interactions.

The posterior is Laplace's, and each parent's prior variance follows MacKay's (1992) rule, held off 0 by a weak prior.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from howsure.core.arrays import Floats, Ints
from howsure.core.labels import as_number
from howsure.core.local import Family
from howsure.core.schema import Variable
from howsure.learning.local.newton import inverse_root, newton

_MOST_COEFFICIENTS = 400  # a step's cost grows with their cube
_MOST_EFFECTS = (400, 64, 32, 16, 12, 8, 6, 4, 2)  # the states with an effect of their own, tried in turn
_INTERCEPT_SCALE, _EFFECT_SCALE = 6.0, 0.6  # the second is an odds ratio of about 3 between two states
_UNSEEN_CASES = 0.5
_FEWEST_RANKED, _UNRANKED_PART = 4, 0.5


def _shapes_of(variable: Variable, cases: Floats, most: int, is_child: bool) -> Floats:
    """(states, shapes). Of a variable with over `most` states, the rarer ones share one effect."""
    size = len(variable.states)
    if size == 2 and is_child:
        return np.array([[-1.0], [1.0]]) / np.sqrt(2)
    shapes = np.zeros((size, min(size, most)))
    shapes[np.sort(np.argsort(-cases, kind="stable")[:most]), np.arange(shapes.shape[1])] = 1
    if size < _FEWEST_RANKED or None in (numbers := [as_number(state) for state in variable.states]):
        return shapes
    # States that are numbers may well be a scale, though they may be codes.
    shares, ranks = (cases + 1) / (cases + 1).sum(), np.argsort(np.argsort(np.array(numbers)))
    centred = ranks - shares @ ranks
    return np.column_stack((centred / np.sqrt(shares @ centred**2), _UNRANKED_PART * shapes))


@dataclass(frozen=True, eq=False)
class Terms:
    """The shapes of a family. Coefficients are the intercepts, and then (the parents' shapes, the child's)."""

    parents: tuple[Floats, ...]
    child: Floats

    @classmethod
    def of(cls, family: Family, parents: Ints, counts: Floats) -> "Terms":
        support = counts.sum(axis=1)
        cases = [np.bincount(row, support, len(parent.states)) for parent, row in zip(family, parents, strict=False)]
        cases.append(counts.sum(axis=0))
        for most in _MOST_EFFECTS:
            *shapes, child = (
                _shapes_of(variable, np.asarray(cases[at], float), most, at == len(parents))
                for at, variable in enumerate(family)
            )
            if (terms := cls(tuple(shapes), child)).size - terms.cells <= _MOST_COEFFICIENTS:
                break
        return terms

    @property
    def cells(self) -> int:
        return len(self.child)

    @cached_property
    def starts(self) -> list[int]:
        """Of each parent's shapes among all, and last their number."""
        return np.cumsum([0, *(shapes.shape[1] for shapes in self.parents)]).tolist()

    @property
    def size(self) -> int:
        return self.cells + self.starts[-1] * self.child.shape[1]

    @cached_property
    def owners(self) -> Ints:
        """The parent of each coefficient after the intercepts."""
        return np.repeat(np.arange(len(self.parents)), np.diff(self.starts) * self.child.shape[1])

    def design(self, parents: Ints) -> Floats:
        return np.hstack([shapes[states] for shapes, states in zip(self.parents, parents, strict=True)])

    def effects(self, coefficients: Floats) -> tuple[Floats, list[Floats]]:
        """From (coefficients, lanes): the intercepts as (1, cells, lanes), and (its states, cells, lanes) by parent."""
        shape = self.starts[-1], self.child.shape[1], coefficients.shape[1]
        slopes = self.child @ coefficients[self.cells :].reshape(shape)
        spans = zip(self.parents, self.starts, self.starts[1:], strict=False)
        return coefficients[None, : self.cells], [_times(shapes, slopes[first:stop]) for shapes, first, stop in spans]

    def shares(self, design: Floats, coefficients: Floats) -> Floats:
        slopes = coefficients[self.cells :].reshape(design.shape[1], self.child.shape[1]) @ self.child.T
        logs = slopes.T @ design.T + coefficients[: self.cells, None]  # cells first, as numpy reduces short axes slowly
        odds = np.exp(logs - logs.max(axis=0))
        return (odds / odds.sum(axis=0)).T

    def scores(self, design: Floats, residuals: Floats) -> Floats:
        """The log-likelihood's gradient, as (coefficients, lanes), from residuals of (combinations, cells, lanes)."""
        slopes = self.child.T @ _times(design.T, residuals)
        return np.concatenate((residuals.sum(axis=0), slopes.reshape(-1, residuals.shape[2])))


@dataclass(frozen=True, eq=False)
class Additive:
    terms: Terms
    mean: Floats
    information: Floats  # the data's alone
    variances: Floats  # the prior's, for each parent

    @cached_property
    def root(self) -> Floats:
        """Times its own transpose, the posterior's covariance."""
        variances = np.append(np.full(self.terms.cells, _INTERCEPT_SCALE**2), self.variances[self.terms.owners])
        return inverse_root(self.information + np.diag(1 / variances))

    @property
    def freedom(self) -> float:
        """The coefficients that the data sets, and not the prior."""
        return float(((self.information @ self.root) * self.root).sum())

    def shifts(self, parents: Ints, changes: Floats) -> Floats:
        """How the coefficients move, by one Newton step, when counts change by (combinations, cells, lanes)."""
        design = self.terms.design(parents)
        residuals = changes - changes.sum(axis=1, keepdims=True) * self.terms.shares(design, self.mean)[..., None]
        return self.root @ (self.root.T @ self.terms.scores(design, residuals))

    def deviations(self, lanes: int, random: np.random.Generator) -> Floats:
        """Draws of the coefficients less their mean, in mirrored pairs so that few lanes are still centred."""
        drawn = self.root @ random.standard_normal((self.terms.size, (lanes + 1) // 2))
        return np.hstack((drawn, -drawn))[:, :lanes]


def fit_additive(terms: Terms, parents: Ints, counts: Floats, start: Additive | None = None) -> Additive:
    """Newton's method, with the variances set anew at each step."""
    cases, expected = float(counts.sum()), np.full(len(terms.parents), _EFFECT_SCALE**2)
    # A state that no case has gets half of one, or its posterior would be far from Gaussian.
    lacking = np.maximum(_UNSEEN_CASES - counts.sum(axis=0), 0)
    counts = counts + np.outer(counts.sum(axis=1) / (cases or 1), lacking)
    if start is None:
        logs = np.log(counts.sum(axis=0) + _UNSEEN_CASES)
        mean, variances = np.append(logs - logs.mean(), np.zeros(terms.size - terms.cells)), expected
    else:
        mean, variances = start.mean, start.variances
    prior = _INTERCEPT_SCALE**2, terms.owners, expected
    mean, variances, information = newton(terms.design(parents), terms.child, counts, *prior, mean, variances, cases)
    return Additive(terms, mean, information, variances)


def _times(matrix: Floats, stack: Floats) -> Floats:
    """Summed over the stack's first axis of three."""
    rows, cells, lanes = stack.shape
    return (matrix @ stack.reshape(rows, cells * lanes)).reshape(len(matrix), cells, lanes)

"""The local models of a format 2 file: each as the table that is listed, as its estimate, and as worlds."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.conditional import Conditional
from howsure.core.histogram import FEWEST_CASES
from howsure.core.local import Family, Local, completed, table_shape
from howsure.core.schema import Variable
from howsure.fitting.disclosure import is_small, suppressed
from howsure.fitting.saved.container import Document
from howsure.learning.local import stored
from howsure.learning.local.cases import by_state
from howsure.learning.local.choice import KINDS
from howsure.learning.local.dirichlet import dirichlet, shares
from howsure.learning.local.plain import PlainTable
from howsure.learning.local.settled import SettledTable
from howsure.learning.local.shrunk import softmax_table
from howsure.learning.local.strength import Strengths
from howsure.learning.local.summarised import DirichletTable, OmittedTable
from howsure.learning.regression.basis import Basis
from howsure.learning.regression.model import Regression

# As format 2 had them.
_MOST_CORRECTED_CELLS, _CLASS_CASES, _EXACT = 2**13, 0.15, 4.0**18
_DOUBTS = (1, 9, 1)  # draws took a parent's bends to have so many times their variance

_WHOLLY_CORRECTED_CELLS = 2**9  # a larger table's empty rows would add a term each, for their doubt alone
_MOST_LENT = 25.0
_WEIGHT_STEP = 0.25  # of the mean weight


class Exposure(NamedTuple):
    """What a family's counts could give away."""

    is_listed: bool  # among the tables of the model's own graph
    is_weighted: bool

    def private(self, tables: Sequence[Floats], scale: Floats, centres: Floats) -> list[Floats]:
        """From counts and their completions, of which each stands for `scale` cases. Rows lean to their `centres`."""
        scales = [scale.reshape(-1, *[1] * (table.ndim - 1)) for table in tables]
        cases = [table * factor for table, factor in zip(tables, scales, strict=True)]
        if self.is_weighted:
            cases = [np.maximum(np.round(table / _WEIGHT_STEP), table > 0.01) * _WEIGHT_STEP for table in cases]
        if not self.is_listed:
            support = cases[0].sum(axis=1, keepdims=True)
            support = np.where(thin := is_small(support), support[thin].sum() / max(thin.sum(), 1), support)
            expected = np.minimum(centres * (support + 1e-9), FEWEST_CASES) + 1e-30
            cases = [suppressed(table, is_small(cases[0]), expected) for table in cases]
        return [table / factor for table, factor in zip(cases, scales, strict=True)]


class Doubt(NamedTuple):
    """How one member's worlds are drawn. `steps` along a design's contrasts are the same for all its families."""

    steps: Floats
    lanes: range
    group: int  # of priors
    widening: float
    random: np.random.Generator


def _unwrapped(saved: Document) -> tuple[Document, Floats, Floats]:
    """The inner document, the design's effects, and the cases that make one of the inner model's."""
    if "inner" not in saved:
        return saved, np.ones(1), np.ones(1)
    whole, of_weights = stored.array(saved["effects"], 2, None)
    if not (whole.all() and of_weights.all()):
        raise ValueError("a design effect of 0")
    return saved["inner"], whole, whole if saved["inner"]["kind"] == "plain" else of_weights


class OldTable:
    contrasts = 0

    def __init__(self, family: Family, saved: Document, exposure: Exposure) -> None:
        inner, self._effects, self._scale = _unwrapped(saved)
        self._is_surveyed, shape = inner is not saved, table_shape(family)
        if inner["kind"] == "by class":  # each class has five cases or more, and its table tells of one column only
            counts = stored.array(inner["counts"], *shape)
            lent = _CLASS_CASES * shares(counts.sum(axis=0, keepdims=True) + 0.5) + 0 * counts
            self._table: Any = DirichletTable(family, counts, lent, np.ones(shape[0]))
            self._values = self._table.values
            return
        old: Any = KINDS[inner["kind"]].restored(family, inner)
        overall = shares(old.counts.sum(axis=0, keepdims=True) + 0.5)
        centres = shares(old.lent) if old.borrows else overall
        counts, *completions = exposure.private((old.counts, *old.completions), self._scale, centres)
        self._table, self._values = old, old.values
        if not np.allclose(counts, old.counts, rtol=1e-12, atol=0):
            stated = {"given": None} if isinstance(old, PlainTable) else {}
            self._table = replace(old, counts=counts, completions=tuple(completions), **stated)
            # Fitted again to rows that it filled itself, an additive fit would seem better than it is.
            self._values = shares(counts + old.lent) if old.borrows and not exposure.is_listed else self._table.values

    def listed(self, family: Family) -> Local:
        if not self._is_surveyed:
            return replace(self._table, family=family)
        counts, scale = self._table.counts, self._scale[:, None]
        lent = self._table.values * (counts + self._table.pseudo(2)).sum(axis=1, keepdims=True) - counts
        return DirichletTable(family, counts * scale, lent.clip(0) * scale, self._effects + 0 * lent[:, 0])

    def estimate(self, family: Family) -> Conditional:
        return SettledTable.of(family, self._values[..., None].astype(np.float32))

    def drawn(self, family: Family, doubt: Doubt) -> Conditional:
        drawn, values = self._table.draw(doubt.group, doubt.lanes, doubt.random), self._table.values[..., None]
        centre = np.where(values > 0, values, drawn.mean(axis=2, keepdims=True))  # under mle, a value may be 0
        reach = doubt.widening * np.sqrt(self._effects / self._scale)[:, None, None]
        moved = (drawn / centre.clip(1e-30)) ** reach * np.where(values > 0, self._values[..., None], centre)
        return SettledTable.of(family, shares(moved + 1e-30).astype(np.float32))


class OldRegression:
    """Log-odds were an intercept, plus shapes of each parent and of some pairs times the child's, plus a correction."""

    def __init__(self, family: Family, saved: Document, exposure: Exposure) -> None:
        inner, self._effects, self._scale = _unwrapped(saved)
        *self._shapes, self._child = (
            stored.array(basis["shapes"], None, None, signed=True) for basis in inner["bases"]
        )
        self._family, self._pairs, shape = family, inner["pairs"], table_shape(family)
        self._mean = stored.array(inner["mean"], None, signed=True)
        size, self._shifts = len(self._mean), stored.completions(inner["shifts"], len(self._mean), signed=True)
        information, lower = np.zeros((size, size)), np.tril_indices(size)
        information[lower] = information[lower[::-1]] = stored.array(inner["information"], len(lower[0]), signed=True)
        bends, variances = [basis["bends"] for basis in inner["bases"]], stored.array(inner["variances"], None)
        prior, steadied = self._precision(bends, variances), information + 1e-11 * information.max() * np.eye(size)
        covariance, self._pulls = np.linalg.inv(steadied + prior), np.zeros((size, 0))
        spread = np.linalg.inv(steadied + self._precision(bends, variances * np.resize(_DOUBTS, len(variances))))
        if inner is not saved:
            self._pulls = covariance @ stored.array(saved["pulls"], size, None, signed=True)
            spread = covariance @ (stored.array(saved["unseen"], size, size, signed=True) + prior) @ covariance
        sizes, directions = np.linalg.eigh(spread)
        self._root, self.contrasts = directions * np.sqrt(sizes.clip(0)), self._pulls.shape[1]
        self._counts, self._corrected = None, np.zeros(0, np.int64)
        if inner["counts"] is None:
            return
        counts, expected = (stored.array(inner[key], *shape) for key in ("counts", "expected"))
        self._centres, self._lent = shares(expected + 1e-12 * self._at_bin_means()), np.full((shape[0], 1), _EXACT)
        self._counts, *self._completions = exposure.private(
            (counts, *stored.completions(inner["completions"], *shape)), self._scale, self._centres
        )
        if len(family) > 2 and counts.size <= _MOST_CORRECTED_CELLS:
            lent = Strengths.of(counts, self._centres, (information * covariance).sum()).typical
            support = counts.sum(axis=1) * self._scale
            told = support > 0 if exposure.is_listed else ~is_small(support)
            self._lent = np.where(told, lent, np.median(lent[told if told.all() else ~told]))[:, None]
            self._corrected = np.flatnonzero(told | (counts.size <= _WHOLLY_CORRECTED_CELLS))

    def _precision(self, bends: Sequence[int], variances: Floats) -> Floats:
        cells, child = self._child.shape
        places = [
            3 * place
            + np.where(np.arange(child)[::-1] < bends[-1], 2, np.arange(shapes.shape[1])[::-1, None] < bends[place])
            for place, shapes in enumerate(self._shapes)
        ]
        matrix = np.diag(np.concatenate([np.zeros(cells), *(1 / variances[block.ravel()] for block in places)]))
        tilts = np.hstack((self._child, self._child[:, :2] ** 2))
        matrix[:cells, :cells] = np.linalg.inv(6.0**2 * np.eye(cells) + 50.0**2 * bool(bends[-1]) * tilts @ tilts.T)
        return matrix

    def _at_bin_means(self) -> Floats:
        def means(variable: Variable, by_cell: Floats) -> Floats:
            return by_state((variable,), (by_cell.T * variable.within_states).T[None])[0]

        parents, cells = self._family[:-1], len(self._child)
        slopes = self._mean[cells:].reshape(-1, self._child.shape[1]) @ self._child.T
        ends = np.cumsum([shapes.shape[1] for shapes in self._shapes], dtype=np.int64)
        effects = [
            (shapes @ part)[..., None] for shapes, part in zip(self._shapes, np.split(slopes, ends), strict=False)
        ]
        sizes, together = [len(parent.states) for parent in parents], np.zeros(1)
        for (smooth, other), effect in zip(self._pairs, effects[len(parents) :], strict=True):
            states = np.unravel_index(np.arange(math.prod(sizes)), sizes)
            together = (
                together
                + means(parents[smooth], effect.reshape(-1, sizes[other], cells, 1))[states[smooth], states[other]]
            )
        table = softmax_table(self._mean[None, :cells, None], list(map(means, parents, effects)), together)
        return by_state(self._family, table)[..., 0]

    def listed(self, family: Family) -> Local:
        if self._counts is None:
            return OmittedTable(family)
        values, support = shares(self._counts + self._lent * self._centres), self._counts.sum(axis=1, keepdims=True)
        # A row borrows from a regression that is itself unsure, so what it is lent counts for less.
        lent = (values * (support + self._lent) - self._counts).clip(0) * self._scale
        worth = (support + np.minimum(self._lent, _MOST_LENT)) / (support + self._lent)
        return DirichletTable(family, self._counts * self._scale, lent, self._effects / worth[:, 0])

    def estimate(self, family: Family) -> Conditional:
        tables = None if self._counts is None else shares(self._counts + self._lent * self._centres)[..., None]
        return self._regression(family, self._mean[:, None], tables)

    def drawn(self, family: Family, doubt: Doubt) -> Conditional:
        (steps, lanes, _, widening, random), tables = doubt, None
        shifts = (
            self._root @ random.standard_normal((len(self._root), len(lanes))) + self._pulls @ steps[: self.contrasts]
        )
        shifts = shifts + completed(np.zeros(1), self._shifts, 0, lanes)
        if self._counts is not None and len(self._corrected):
            alphas = completed(self._counts, self._completions, 0, lanes) + (self._lent * self._centres)[..., None]
            tables = dirichlet(alphas, len(lanes), random)
        shifts -= shifts.mean(axis=1, keepdims=True)
        return self._regression(family, self._mean[:, None] + widening * shifts, tables)

    def _regression(self, family: Family, coefficients: Floats, tables: Floats | None) -> Regression:
        """Each parent's columns are whether it is in each state, and then the shapes that it had alone and in pairs."""
        parents, child = family[:-1], family[-1]
        columns = [list(np.eye(len(parent.states))[:, parent.cell_states]) for parent in parents]
        cells, width = self._child.shape
        terms: list[Any] = []
        values, slopes = [*coefficients[:cells]], iter(coefficients[cells:].reshape(-1, width, coefficients.shape[1]))
        for place, shapes in enumerate(self._shapes):
            parent, *other = self._pairs[place - len(parents)] if place >= len(parents) else [place]
            by_state_of_other = shapes.T.reshape(shapes.shape[1], len(parents[parent].cell_states), -1)
            for shape, slope in zip(by_state_of_other, slopes, strict=False):
                for state, column in enumerate(shape.T):
                    feature = ((parent, len(columns[parent])), *((at, state) for at in other))
                    columns[parent].append(column)
                    terms += [(feature, turn) for turn in range(width)]
                    values += [*slope]
        if tables is not None and len(self._corrected):
            rows = list(product(*(range(len(parent.states)) for parent in parents)))
            logs = np.log(np.maximum(tables / self._centres[..., None], 1e-12))
            for row, state in product(self._corrected.tolist(), range(len(child.states))):
                terms.append((tuple(enumerate(rows[row])), width + state))
                values.append(logs[row, state])
        bases = [
            Basis(
                np.array(part, np.float32),
                np.zeros(len(part), np.int64),
                np.arange(len(part)) >= len(parent.states),
                np.zeros(len(part)),
            )
            for parent, part in zip(parents, columns, strict=True)
        ]
        child_shapes = np.vstack((self._child.T, np.eye(len(child.states))[:, child.cell_states])).astype(np.float32)
        return Regression.of(family, bases, child_shapes, terms, np.array(values).T)

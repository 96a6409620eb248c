"""Turning the members of a format 2 file into worlds, where they held regressions, latent classes or a design.

Values are kept as a mixture of single networks, and the posteriors are drawn from once. What could tell of one case is
dropped: exact numbers, the counts of pooled graphs, and the corrections for table rows with fewer than five cases.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.conditional import Conditional, Refit
from howsure.core.fit import Member
from howsure.core.grid import Grid
from howsure.core.histogram import FEWEST_CASES, round_between
from howsure.core.local import Family, Local, completed, table_shape
from howsure.core.network import Layout
from howsure.core.parallel import generator
from howsure.core.schema import Schema, Variable
from howsure.core.streams import Stream
from howsure.fitting.saved.container import Document
from howsure.fitting.saved.records import layout_of, variable_of
from howsure.learning.local import stored
from howsure.learning.local.cases import by_state
from howsure.learning.local.choice import KINDS
from howsure.learning.local.dirichlet import dirichlet, shares
from howsure.learning.local.settled import SettledTable
from howsure.learning.local.shrunk import softmax_table
from howsure.learning.local.strength import Strengths
from howsure.learning.local.summarised import DirichletTable, OmittedTable
from howsure.learning.regression.basis import Basis
from howsure.learning.regression.model import Regression

_WORLDS, _MOST_CORRECTED_CELLS, _CLASS_CASES, _MOST_LENT = 256, 2**13, 0.15, 25.0
_CONVERTED = {"regression", "surveyed regression", "surveyed table", "by class"}


def needs_conversion(document: Document) -> bool:
    pooled = document["pool"] and document["prior"]["name"] == "default" and document["pools_values"]
    return bool(pooled) or any(local["kind"] in _CONVERTED for local in document["locals"])


def converted(document: Document, schema: Schema) -> dict[str, Any]:
    """The fields of a Fit that hold its networks."""
    is_survey = bool(document.get("design") and document["design"]["weight_total"])
    numbers, cells = zip(*(_private(variable, document["rows"], is_survey) for variable in schema), strict=True)
    old, check = _Members(document, schema, Schema(cells)), document["check"]
    graphs = [member for member in document["pool"] if member["causal"]]
    lanes, widening = max(_WORLDS // max(len(graphs), 1), 8), check["causal_widening"] if check else 1.0
    fixed = (old.worlds(document["main"], _WORLDS // 2 if graphs else _WORLDS, 1.0),)
    return {
        "main": old.listed(document["main"]),
        "numbers": Schema(numbers) if schema.has_grids else None,
        "estimate": tuple(map(old.estimate, document["pool"] or [document["main"]])),
        "worlds": tuple(old.worlds(member, lanes, widening) for member in graphs) or fixed,
        "fixed_worlds": fixed,
    }


def _private(variable: Variable, rows: float, is_survey: bool) -> tuple[Variable, Variable]:
    """With a histogram as a fit now has it, and with that in its old cells."""
    if (old := variable.grid) is None:
        return variable, variable
    points, masses, after = np.array(old.points), np.array(old.masses), np.searchsorted(old.points, old.edges, "right")
    edges = tuple(
        edge if edge in (variable.cuts or ()) else round_between(points[place - 1], points[place])
        for edge, place in zip(old.edges, after, strict=True)
    )
    cases = np.where(is_survey & (masses < 0.05), 1, masses * rows)  # a heavy weight may be one person's
    grid = replace(Grid.of(points, masses * rows, edges, cases), decimals=old.decimals)
    # Each old cell keeps its share, as the regressions rest on those.
    kept = np.array(grid.masses) * (old.shares / replace(grid, edges=edges).shares)[np.searchsorted(edges, grid.points)]
    grid = replace(grid, masses=tuple(kept.tolist()))
    return replace(variable, grid=grid), replace(variable, grid=replace(grid, edges=edges))


class _Members:
    def __init__(self, document: Document, old: Schema, new: Schema) -> None:
        self._saved, self._old, self._new, self._seed = document["locals"], old, new, document["seed"]
        self._found: dict[int, _Table | _Regression] = {}

    def _parts(self, member: Document) -> tuple[Layout, list[Any]]:
        added = tuple(map(variable_of, member["own_variables"]))
        old, new = (
            layout_of(Schema((*(schema if member["causal"] else schema.binned), *added)), member["parents"])
            for schema in (self._old, self._new)
        )
        for variable, place in zip(range(len(old.sizes)), member["locals"], strict=True):
            if place not in self._found:
                kind = _Regression if self._saved[place]["kind"].endswith("regression") else _Table
                self._found[place] = kind(old.variables(variable), self._saved[place])
        return new, [self._found[place] for place in member["locals"]]

    def listed(self, member: Document) -> Member:
        layout, parts = self._parts(member)
        layout = Layout(layout.schema.binned, layout.graph)
        return Member(layout, tuple(part.listed(layout.variables(variable)) for variable, part in enumerate(parts)))

    def estimate(self, member: Document) -> Refit:
        layout, parts = self._parts(member)
        found = (part.estimate(layout.variables(variable)) for variable, part in enumerate(parts))
        return Refit(layout, tuple(found), float(member["weight"]), bool(member["causal"]))

    def worlds(self, member: Document, lanes: int, widening: float) -> Refit:
        layout, parts = self._parts(member)
        random = generator(self._seed, Stream.POSTERIOR, *member["locals"])
        steps = random.standard_normal((max(part.contrasts for part in parts), lanes))
        return Refit(
            layout, tuple(part.drawn(layout.variables(at), steps, widening, random) for at, part in enumerate(parts))
        )


def _unwrapped(saved: Document) -> tuple[Document, Floats, Floats]:
    """The inner document, the design's effects, and the cases that make one of the inner model's."""
    if "inner" not in saved:
        return saved, np.ones(1), np.ones(1)
    whole, of_weights = stored.array(saved["effects"], 2, None)
    return saved["inner"], whole, whole if saved["inner"]["kind"] == "plain" else of_weights


class _Table:
    contrasts = 0

    def __init__(self, family: Family, saved: Document) -> None:
        inner, self._effects, self._scale = _unwrapped(saved)
        self._is_surveyed, shape = inner is not saved, table_shape(family)
        if inner["kind"] == "by class":
            counts = stored.array(inner["counts"], *shape)
            lent = _CLASS_CASES * shares(counts.sum(axis=0, keepdims=True) + 0.5) + 0 * counts
            self._table: Any = DirichletTable(family, counts, lent, np.ones(shape[0]))
        else:
            self._table = KINDS[inner["kind"]].restored(family, inner)
        self._thin = self._table.borrows & (self._table.counts.sum(axis=1) * self._scale < FEWEST_CASES)
        self._values = np.where(self._thin[:, None], shares(self._table.pseudo(2)), self._table.values)

    def listed(self, family: Family) -> Local:
        if not self._is_surveyed:
            return replace(self._table, family=family)
        counts, scale = self._table.counts, self._scale[:, None]
        lent = self._table.values * (counts + self._table.pseudo(2)).sum(axis=1, keepdims=True) - counts
        return DirichletTable(family, _counted(counts * scale), lent.clip(0) * scale, self._effects + 0 * lent[:, 0])

    def estimate(self, family: Family) -> Conditional:
        return SettledTable.of(family, self._values[..., None].astype(np.float32))

    def drawn(self, family: Family, steps: Floats, widening: float, random: np.random.Generator) -> Conditional:
        lanes, widening = steps.shape[1], widening * np.sqrt(self._effects / self._scale)[:, None, None]
        drawn = self._table.draw(0 if self._is_surveyed else 2, range(lanes), random) / self._table.values[
            ..., None
        ].clip(1e-30)
        return SettledTable.of(family, shares(drawn**widening * self._values[..., None] + 1e-30).astype(np.float32))


def _counted(weighted: Floats) -> Floats:
    """A small weighted count may be one person's weight."""
    return np.where(weighted < 4 * FEWEST_CASES, np.ceil(weighted), weighted)


class _Regression:
    """Log-odds were an intercept, plus shapes of each parent and of some pairs times the child's, plus a correction."""

    def __init__(self, family: Family, saved: Document) -> None:
        inner, self._effects, self._scale = _unwrapped(saved)
        *self._shapes, self._child = (
            stored.array(basis["shapes"], None, None, signed=True) for basis in inner["bases"]
        )
        self._family, self._pairs, shape = family, inner["pairs"], table_shape(family)
        self._mean = stored.array(inner["mean"], None, signed=True)
        size, self._shifts = len(self._mean), stored.completions(inner["shifts"], len(self._mean), signed=True)
        information, lower = np.zeros((size, size)), np.tril_indices(size)
        information[lower] = information[lower[::-1]] = stored.array(inner["information"], len(lower[0]), signed=True)
        prior = self._precision([basis["bends"] for basis in inner["bases"]], stored.array(inner["variances"], None))
        covariance = np.linalg.inv(information + prior + 1e-11 * information.max() * np.eye(size))
        self._pulls, spread = np.zeros((size, 0)), covariance
        if inner is not saved:
            self._pulls = covariance @ stored.array(saved["pulls"], size, None, signed=True)
            spread = covariance @ (stored.array(saved["unseen"], size, size, signed=True) + prior) @ covariance
        sizes, directions = np.linalg.eigh(spread)
        self._root, self.contrasts = directions * np.sqrt(sizes.clip(0)), self._pulls.shape[1]
        self._counts, self._completions = None, stored.completions(inner["completions"], *shape)
        self._corrected = np.zeros(0, np.int64)
        if inner["counts"] is not None:
            self._counts, expected = (stored.array(inner[key], *shape) for key in ("counts", "expected"))
            self._centres = shares(expected + 1e-12 * self._at_bin_means())
            self._lent = np.full((shape[0], 1), 4.0**18)
            if len(family) > 2 and self._counts.size <= _MOST_CORRECTED_CELLS:
                self._lent = Strengths.of(self._counts, self._centres, (information * covariance).sum()).typical[
                    :, None
                ]
                self._corrected = np.flatnonzero(self._counts.sum(axis=1) * self._scale >= FEWEST_CASES)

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
        counts = self._counts if len(self._pulls.T) == 0 else _counted(self._counts * self._scale)
        # A row borrows from a regression that is itself unsure, so what it is lent counts for less.
        lent = (values * (support + self._lent) - self._counts).clip(0) * self._scale
        worth = (support + np.minimum(self._lent, _MOST_LENT)) / (support + self._lent)
        return DirichletTable(family, counts, lent, self._effects / worth[:, 0])

    def estimate(self, family: Family) -> Conditional:
        tables = None if self._counts is None else shares(self._counts + self._lent * self._centres)[..., None]
        return self._regression(family, self._mean[:, None], tables)

    def drawn(self, family: Family, steps: Floats, widening: float, random: np.random.Generator) -> Conditional:
        lanes, tables = range(steps.shape[1]), None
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
        shapes = np.vstack((self._child.T, np.eye(len(child.states))[:, child.cell_states])).astype(np.float32)
        return Regression.of(family, bases, shapes, terms, np.array(values).T)

"""Likelihood weighting in some worlds. Each variable has its own coordinate of one lattice, whatever is asked."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property

import numpy as np

from howsure.core.arrays import Codes, Floats, Singles
from howsure.core.conditional import Refit, Values
from howsure.core.dataset import MISSING
from howsure.core.schema import Variable
from howsure.inference.worlds.drawing import drawn
from howsure.inference.worlds.findings import Findings, likelihoods

_MOST_ROWS = 2**17


class Particles:
    """So many ways to fill in each line, parents first. A row is one particle in one line, and lines are fastest.

    `uniforms` gives a variable's (lanes, particles times lines). The chances of the `kept` variables are held on to.
    """

    def __init__(
        self, refit: Refit, findings: Findings, count: int, uniforms: Callable[[int], Singles | Floats],
        kept: Collection[int] = (),
    ) -> None:  # fmt: skip
        self._refit, self._findings, self.count, self._uniforms, self._kept = refit, findings, count, uniforms, kept
        self._shape = refit.lanes, count, findings.lines
        self.values = {at: own._replace(cells=np.tile(own.cells, count)) for at, own in findings.known.items()}
        self.chances: dict[int, Singles | Floats] = {}
        self._upstream = findings.needed(refit.layout, (), whole=True)
        self._above = {parent for child in self._upstream for parent in findings.parents(refit.layout, child)}
        self.logs = np.zeros(self._shape)

    def weigh(self, variables: Sequence[int]) -> None:
        """Take these in turn. They are parents first, and hold all the evidence that matters."""
        for variable in variables:
            findings = self._findings
            chances: np.ndarray = self._given_parents(variable)
            with np.errstate(divide="ignore"):
                if variable in findings.known:
                    self.logs += np.log(
                        likelihoods(self._refit.layout.schema.variables[variable], chances, findings.known[variable])
                    )
                    continue
                if variable in findings.weights and variable not in findings.forced:
                    chances = chances * findings.weights[variable][:, None].astype(chances.dtype)
                    self.logs += np.log(chances.sum(axis=1))
            lanes, count, lines = self._shape
            if chances.shape != (shape := (lanes, chances.shape[1], count, lines)):
                chances = np.broadcast_to(chances, shape)
            chances = chances.reshape(lanes, -1, count * lines)
            self.values[variable] = Values(drawn(chances, self._uniforms(variable)))
            if variable in self._kept and variable not in self._above:
                self.chances[variable] = chances

    def _given_parents(self, variable: int) -> Singles | Floats:
        """(lanes, cells, 1 or particles, lines)"""
        findings, parents = self._findings, self._refit.layout.parents[variable]
        if variable in findings.forced:
            return findings.weights[variable][None, :, None]
        alike = all(parent in findings.known for parent in parents)
        count, values = (1, findings.known) if alike else (self.count, self.values)
        chances = self._refit.locals[variable].probabilities(
            [values[parent] for parent in parents], count * findings.lines
        )
        return chances.reshape(len(chances), -1, count, findings.lines)

    @cached_property
    def _scaled(self) -> tuple[Floats, Floats]:
        largest = np.nan_to_num(self.logs.max(axis=1, keepdims=True), neginf=0)
        weights = np.exp(self.logs - largest)
        with np.errstate(invalid="ignore", divide="ignore"):
            totals = weights.sum(axis=1, keepdims=True)
            return weights / totals, (largest + np.log(totals / self.count))[:, 0]

    @property
    def weights(self) -> Floats:
        """(lanes, particles, lines), adding up to 1 in each line, or NaN where the evidence is impossible."""
        return self._scaled[0]

    @property
    def log_totals(self) -> Floats:
        return self._scaled[1]

    @property
    def effective_size(self) -> float:
        """In a typical world and line."""
        return float(np.median(np.nan_to_num(1 / (self.weights**2).sum(axis=1))))

    def shares(self, targets: Sequence[int], weights: Floats | None = None) -> Floats:
        """(the targets' joint cells, lanes, lines). One with nothing known below it counts by its chances."""
        (lanes, count, lines), sizes = self._shape, self._refit.layout.schema.fine.sizes
        weights = self.weights if weights is None else weights
        if len(targets) == 1 and targets[0] in self.chances:
            chances = self.chances[targets[0]].reshape(lanes, -1, count, lines)
            weights = (
                weights / np.maximum(chances.sum(axis=1), 1e-37) if targets[0] in self._findings.weights else weights
            )
            return np.einsum("wkpl,wpl->kwl", chances, weights.astype(chances.dtype)).astype(np.float64)
        places, size = np.zeros((lanes, count * lines), np.int64), 1
        for target in targets:
            places, size = places * sizes[target] + self.values[target].cells, size * sizes[target]
        places = (places.reshape(self._shape) * lanes + np.arange(lanes)[:, None, None]) * lines + np.arange(lines)
        totals = np.bincount(places.ravel(), weights.ravel(), size * lanes * lines)
        return np.asarray(totals, float).reshape(size, lanes, lines)

    def picked(self, variable: int, particles: np.ndarray) -> Codes:
        """A variable's cells in the `particles`, which are (lanes, any number, lines)."""
        cells = np.broadcast_to(self.values[variable].cells, (self._shape[0], self.count * self._shape[2]))
        return np.take_along_axis(cells.reshape(self._shape), particles, axis=1)


def drawn_cases(refit: Refit, findings: Findings, particles: int, count: int, random: np.random.Generator) -> Codes:
    """(variables, count, lines) in a single world, with numbers as points. An impossible line is left MISSING.

    What lies above the evidence is picked among so many `particles` by their weights, and the rest drawn forward.
    """
    layout, step = refit.layout, max(1, _MOST_ROWS // max(particles, count))
    if findings.lines > step:
        blocks = (findings.take(slice(first, first + step)) for first in range(0, findings.lines, step))
        return np.concatenate([drawn_cases(refit, block, particles, count, random) for block in blocks], axis=2)
    upstream, lines = findings.needed(layout, (), whole=True), findings.lines
    weighed = Particles(refit, findings, particles, lambda _: random.random((1, particles * lines)))
    weighed.weigh(upstream)
    below = np.cumsum(np.nan_to_num(weighed.weights[0], nan=1 / particles), axis=0)
    picks = np.column_stack([np.searchsorted(line[:-1], random.random(count)) for line in below.T])[None]
    rest = Particles(refit, findings, count, lambda _: random.random((1, count * lines)))
    rest.values |= {
        variable: Values(weighed.picked(variable, picks).reshape(1, -1))
        for variable in upstream
        if variable not in findings.known
    }
    rest.weigh([variable for variable in layout.order if variable not in rest.values])
    points = [as_points(variable, rest.values[position], random) for position, variable in enumerate(layout.schema)]
    return np.where(weighed.log_totals > -np.inf, np.reshape(points, (-1, count, lines)), MISSING).astype(np.int16)


def as_points(variable: Variable, values: Values, random: np.random.Generator) -> np.ndarray:
    if (grid := variable.grid) is None:
        return values.cells[0]
    cells, size, edges = values.cells[0], len(grid.shares), np.add(grid.points[1:], grid.points[:-1]) / 2
    points = np.where(cells < size, grid.drawn(np.minimum(cells, size - 1), random), len(grid.points))
    if values.numbers is None:
        return points
    given = np.searchsorted(edges, values.numbers)[np.maximum(cells - len(variable.cell_states), 0)]
    return np.where(cells < len(variable.cell_states), points, given)

"""A sample in the cells of one group of worlds, with its unknown cells filled in anew for each world."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from howsure.core.arrays import Codes, Flags, Floats, Singles
from howsure.core.conditional import Conditional, Values
from howsure.core.dataset import MISSING
from howsure.core.network import Layout
from howsure.core.schema import Schema, Variable
from howsure.fitting.worlds.sample import Sample
from howsure.inference.worlds.drawing import drawn
from howsure.learning.controls import Controls
from howsure.learning.local.cases import combinations
from howsure.learning.regression.fitter import Cases

_BLOCK_CELLS = 2**21
_FIRST_FILLING_WEIGHT = 0.05  # at first, lines that are whole speak for the rest


def coarsened(schema: Schema, rows: float, place: float, controls: Controls) -> Schema:
    """`place`, from 0 to 1, tells this group of worlds from the others."""
    cells = round(np.clip(controls.cells_per_root * np.cbrt(rows), controls.fewest_cells, controls.most_cells))

    def coarse(variable: Variable) -> Variable:
        if variable.grid is None:
            return variable
        grid = variable.grid.coarsened(variable.cuts or (), cells, place if controls.shifted_cells else 0.5)
        # Beyond the data, some worlds level off and others go straight on.
        return replace(variable, grid=replace(grid, trend=place))

    return Schema(tuple(map(coarse, schema)))


def cells_of_points(variable: Variable) -> Codes:
    """With a last entry that leaves a blank as it is."""
    if variable.grid is None:
        return np.append(np.arange(len(variable.states)), MISSING).astype(np.int16)
    blank_state = np.arange(len(variable.grid.shares), len(variable.cell_states))
    return np.concatenate((variable.grid.point_cells, blank_state, [MISSING])).astype(np.int16)


def _stretches(variable: Variable, ranges: Codes) -> Singles:
    """Ranges of points as places among the cells. One point stands for its whole cell."""
    assert variable.grid is not None
    cells, within = cells_of_points(variable)[:-1], variable.grid.within_cells.sum(axis=1)
    starts = np.append(0, np.cumsum(np.pad(within, (0, len(cells) - len(within)), constant_values=1))).round(7)
    whole = cells[ranges[:, :1]] + np.arange(2)[:, None]
    return np.where(ranges[:, 1:] - ranges[:, :1] == 1, whole, starts[ranges]).astype(np.float32)


class Cells:
    """An unknown cell is filled in only where something below it is known. Elsewhere the likelihood sums it out."""

    def __init__(self, sample: Sample, schema: Schema) -> None:
        self.sample, self.schema, self.sizes = sample, schema, schema.fine.sizes
        self.codes: Codes = np.stack([cells_of_points(own)[sample.codes[:, at]] for at, own in enumerate(schema)], 1)
        self.unknown: Flags = self.codes == MISSING
        self._stretches = {at: _stretches(schema.variables[at], ends) for at, ends in sample.ranges.items()}
        self._told = ~self.unknown.all(axis=0)
        for variable, ends in self._stretches.items():
            self._told[variable] |= (ends[:, 1] - ends[:, 0] < self.sizes[variable] - 1e-4).any(axis=0)
        for variable, lines in sample.fitted_on.items():
            self._told[variable] &= lines

    def counts(self, variable: int) -> Floats:
        """The cases in each cell, with a censored one shared out as the variable is overall."""
        own, weights = self.schema.variables[variable], self.sample.weights * self._told[variable]
        if variable in self._stretches and own.grid is not None:
            return np.resize([*own.grid.shares, 0], self.sizes[variable]) * weights.sum()
        weights = weights * ~self.unknown[0, variable]
        return np.asarray(np.bincount(self.codes[0, variable] + 1, weights, self.sizes[variable] + 1)[1:], float)

    def guesses(self, variable: int, lines: np.ndarray, random: np.random.Generator) -> Codes:
        """(lanes, lines): cells drawn as the column falls."""
        shape = len(self.sample.world_weights), self.sizes[variable], len(lines)
        return self._drawn(variable, lines, np.broadcast_to(self.counts(variable)[:, None] + 1e-9, shape), random)

    def prepare(self, layout: Layout, random: np.random.Generator) -> float:
        """Fill the unknown cells at random. Returns the largest share of any variable that families will rest on."""
        self._layout, self._needed = layout, self._told.copy()
        self._is_parent = np.zeros(self._told.shape, bool)
        for variable in reversed(layout.order):
            lines = self._needed[variable] & self.sample.fitted_on.get(variable, True)
            for parent in layout.parents[variable]:
                self._is_parent[parent] |= lines
                self._needed[parent] |= lines
        self._filled = self.unknown.any(axis=0) & self._is_parent
        lanes = len(self.sample.world_weights)
        if self.unknown.any():
            shared, self._by_lane = self.codes, self._filled.any(axis=1) | (len(self.codes) > 1)
            self.codes = np.array(np.broadcast_to(shared, (lanes, *shared.shape[1:])))
            for variable in np.flatnonzero(self.unknown.any(axis=(0, 2))).tolist():
                lines = np.flatnonzero(self.unknown[:, variable].any(axis=0))
                self._put(variable, lines, self.guesses(variable, lines, random))
        else:
            self._by_lane = np.full(len(self.sizes), len(self.codes) > 1)
        return float((self._filled @ self.sample.weights).max() / (self.sample.rows or 1))

    def rests_on_fillings(self, variable: int) -> bool:
        return bool(self._filled[list(self._layout.family(variable))][:, self._lines(variable)].any())

    def _lines(self, variable: int) -> Flags:
        # A censored number rests on its own range, and never on what was filled in for its children.
        informed = self._told if variable in self._stretches else self._needed
        return informed[variable] & self.sample.fitted_on.get(variable, True)

    def cases(self, variable: int, first: bool = False) -> Cases:
        family, sample = list(self._layout.family(variable)), self.sample
        lines, effects = np.flatnonzero(self._lines(variable)), sample.effects.get(variable, 1.0)
        codes = self.codes[: len(self.codes) if self._by_lane[family].any() else 1, family][..., lines]
        weights, lane_weights = sample.weights[lines], sample.world_weights[:, lines]
        if first:
            factors = np.where(self._filled[family][:, lines].any(axis=0), _FIRST_FILLING_WEIGHT, 1).astype(np.float32)
            weights, lane_weights = weights * factors, lane_weights * factors
        if variable in self._stretches:
            lows, highs = self._stretches[variable][..., lines].swapaxes(0, 1)
            return Cases(np.ascontiguousarray(codes[:, :-1]), lows, highs, weights, lane_weights, effects)
        if len(codes) == 1 and len(lines):
            kinds_of, kinds = combinations(codes[0], [self.sizes[member] for member in family])
            if 4 * kinds_of.shape[1] < 3 * len(lines):
                codes, weights = kinds_of[None].astype(np.int16), np.asarray(np.bincount(kinds, weights), float)
                lane_weights = np.array([np.bincount(kinds, lane) for lane in lane_weights], np.float32)
        lows = codes[:, -1].astype(np.float32)
        return Cases(np.ascontiguousarray(codes[:, :-1]), lows, lows + 1, weights, lane_weights, effects)

    def refill(
        self, conditionals: Sequence[Conditional], random: np.random.Generator, everything: bool = False
    ) -> None:
        """One sweep of Gibbs sampling in each world. With `everything`, the cells that no family needs follow."""
        layout = self._layout
        for variable in layout.order:
            children = layout.children[variable]
            widest = max(self.sizes[member] for member in (variable, *children))
            step = max(1, _BLOCK_CELLS // (len(self.codes) * self.sizes[variable] * widest))
            every = np.flatnonzero(self._filled[variable])
            for lines in (every[first : first + step] for first in range(0, len(every), step)):
                logs = np.log(self._given_parents(conditionals, variable, lines) + 1e-300)
                for child in children:
                    if (counted := self._needed[child, lines] & self._lines_of(child, lines)).any():
                        logs[..., counted] += self._child_logs(conditionals[child], child, variable, lines[counted])
                self._draw(variable, lines, np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -600)), random)
        for variable in layout.order if everything else ():
            if len(lines := np.flatnonzero(self.unknown[:, variable].any(axis=0) & ~self._filled[variable])):
                self._draw(variable, lines, self._given_parents(conditionals, variable, lines), random)

    def _lines_of(self, variable: int, lines: np.ndarray) -> Flags | bool:
        return self.sample.fitted_on[variable][lines] if variable in self.sample.fitted_on else True

    def _given_parents(self, conditionals: Sequence[Conditional], variable: int, lines: np.ndarray) -> Floats:
        parents = [Values(self.codes[:, parent, lines]) for parent in self._layout.parents[variable]]
        found = conditionals[variable].probabilities(parents, len(lines))
        return np.broadcast_to(found, (len(self.codes), *found.shape[1:])).astype(np.float64)

    def _child_logs(self, conditional: Conditional, child: int, parent: int, lines: np.ndarray) -> Floats:
        """(lanes, the parent's cells, lines)"""
        size = self.sizes[parent]
        every = np.repeat(np.arange(size, dtype=np.int16), len(lines))[None]
        parents = [
            Values(every if member == parent else np.tile(self.codes[:, member, lines], size))
            for member in self._layout.parents[child]
        ]
        found = conditional.probabilities(parents, size * len(lines)).reshape(-1, self.sizes[child], size, len(lines))
        lanes = np.arange(len(self.codes))[:, None] % len(found)
        likelihoods = found[lanes, self.codes[:, child, lines], :, np.arange(len(lines))].swapaxes(1, 2)
        if child in self._stretches and (summed := ~self._filled[child, lines]).any():
            likelihoods = np.where(summed, (found * self._allowed(child, lines)[:, :, None]).sum(axis=1), likelihoods)
        return np.log(likelihoods.astype(np.float64) + 1e-300)

    def _allowed(self, variable: int, lines: np.ndarray) -> Singles:
        lows, highs = self._stretches[variable][:, :, None, lines].swapaxes(0, 1)
        cells = np.arange(self.sizes[variable], dtype=np.float32)[:, None]
        return np.clip(np.minimum(highs, cells + 1) - np.maximum(lows, cells), 0, 1)

    def _drawn(self, variable: int, lines: np.ndarray, chances: Floats, random: np.random.Generator) -> Codes:
        if variable in self._stretches:
            chances = (chances + 1e-300) * self._allowed(variable, lines)
        return drawn(chances, random.random((len(chances), len(lines))))

    def _draw(self, variable: int, lines: np.ndarray, chances: Floats, random: np.random.Generator) -> None:
        self._put(variable, lines, self._drawn(variable, lines, chances, random))

    def _put(self, variable: int, lines: np.ndarray, cells: Codes) -> None:
        self.codes[:, variable, lines] = np.where(
            self.unknown[:, variable, lines], cells, self.codes[:, variable, lines]
        )

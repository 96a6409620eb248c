"""Evidence on the cells of one group of worlds, for one case or for many lines with the same variables known."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from howsure.core.arrays import Floats, Ints, Singles
from howsure.core.conditional import Values
from howsure.core.evidence import Evidence
from howsure.core.grid import Grid
from howsure.core.network import Layout
from howsure.core.ranges import Between
from howsure.core.schema import Schema, Variable


class Findings(NamedTuple):
    """Variables `known` in each line, and those with `weights` of (cells, 1 or lines). `forced` ones are set."""

    known: Mapping[int, Values]
    weights: Mapping[int, Floats]
    forced: frozenset[int] = frozenset()
    lines: int = 1

    @classmethod
    def of(cls, schema: Schema, evidence: Evidence, targets: Sequence[int] = ()) -> "Findings":
        """A target keeps its cells, so it has weights even where it is known."""
        known: dict[int, Values] = {}
        weights: dict[int, Floats] = {}
        forced = frozenset(evidence.intervened)
        for position, state in (*evidence.hard, *evidence.do):
            weights[position] = (schema.variables[position].cell_states == state).astype(np.float64)
        for position, likelihoods in evidence.soft:
            weights[position] = np.array(likelihoods)[schema.variables[position].cell_states]
        for position in weights.keys() & forced:
            weights[position] *= schema.variables[position].within_states
        for position, finding in evidence.numbers:
            variable = schema.variables[position]
            grid = variable.grid
            assert grid is not None
            cells = np.zeros(len(variable.cell_states))
            if isinstance(finding, Between) and (finding.holds(np.array(grid.points)).any() or position in targets):
                inside = range_weights(grid, finding, in_place=position in targets)
                cells[: len(inside)] = inside * (grid.shares if position in forced else 1)
                weights[position] = cells
            elif position in targets and not isinstance(finding, Between):
                cells[np.searchsorted(grid.edges, finding)] = 1
                weights[position] = cells
            else:
                number = finding.nearest(grid.low, grid.high) if isinstance(finding, Between) else finding
                known[position] = numbers_as_values(variable, np.array([number]))
        for position, cells in list(weights.items()):
            if position in forced:
                cells /= cells.sum()
            if position not in targets and schema.variables[position].grid is None and cells.sum() == cells.max() == 1:
                known[position] = Values(np.array([[weights.pop(position).argmax()]], np.int16))
        return cls(known, {position: cells[:, None] for position, cells in weights.items()}, forced)

    def take(self, lines: slice) -> "Findings":
        known = {position: values._replace(cells=values.cells[:, lines]) for position, values in self.known.items()}
        weights = {
            position: cells[:, lines] if cells.shape[1] > 1 else cells for position, cells in self.weights.items()
        }
        return Findings(known, weights, self.forced, len(range(self.lines)[lines]))

    def parents(self, layout: Layout, variable: int) -> tuple[int, ...]:
        return () if variable in self.forced else layout.parents[variable]

    def needed(self, layout: Layout, targets: Iterable[int], whole: bool) -> list[int]:
        """The families that bear on the targets, parents first; if `whole`, on the evidence's probability too."""
        targets = list(targets)
        found, waiting = set(), [*targets, *({*self.known, *self.weights} - self.forced)]
        while waiting:
            if (variable := waiting.pop()) not in found:
                found.add(variable)
                waiting += self.parents(layout, variable)
        found -= self.forced & self.known.keys()
        if not whole:
            linked, waiting = set(), targets
            while waiting:
                variable = waiting.pop()
                for child in (variable, *(other for other in layout.children[variable] if other not in self.forced)):
                    if child in found and child not in linked:
                        linked.add(child)
                        waiting += [other for other in (child, *self.parents(layout, child)) if other not in self.known]
            found = linked
        return [variable for variable in layout.order if variable in found]


def numbers_as_values(variable: Variable, numbers: Floats) -> Values:
    """NaN is the blank state."""
    size = len(variable.cell_states)
    cells = np.where(np.isnan(numbers), size - 1, size + np.arange(len(numbers)))
    return Values(cells.astype(np.int16)[None], np.nan_to_num(numbers))


def likelihoods(variable: Variable, chances: Singles | Floats, values: Values) -> Floats:
    """Of known values, from `chances` as (lanes, cells, anything, lines). A number's is over its usual density."""
    cells = values.cells[0].astype(np.int64)

    def at(chosen: Ints) -> Floats:
        return np.take_along_axis(chances, chosen[None, None, None], axis=1)[:, 0].astype(np.float64)

    if (grid := variable.grid) is None or values.numbers is None:
        return at(cells)
    places = np.append(np.arange(len(variable.cell_states)), grid.places(values.numbers))[cells]
    below, above, overall = places.astype(np.int64), np.ceil(places).astype(np.int64), np.append(grid.shares, 1)
    return (at(below) / overall[below]) ** (1 - (places - below)) * (at(above) / overall[above]) ** (places - below)


def range_weights(grid: Grid, wanted: Between, in_place: bool) -> Floats:
    """The share of each cell's cases in the range. Unless `in_place`, a split cell's go to the nearest centres."""
    points, masses, cells = np.array(grid.points), np.array(grid.masses), len(grid.shares)
    inside = wanted.holds(points)
    whole = np.bincount(grid.point_cells, ~inside) == 0
    if inside.any():
        split = inside & ~whole[grid.point_cells]
        points, masses = points[split], masses[split]
    else:
        points, masses = np.array([wanted.nearest(grid.low, grid.high)]), masses.min(keepdims=True) / 2
    places = np.searchsorted(grid.edges, points) if in_place else grid.places(points)
    nearness = np.maximum(1 - np.abs(places - np.arange(cells)[:, None]), 0)
    return whole + nearness @ masses / grid.shares

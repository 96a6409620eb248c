"""The resolution that a numeric variable keeps: its histogram, and the cells that a world cuts it into."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from howsure.core.arrays import Codes, Flags, Floats, Ints
from howsure.core.histogram import FEWEST_CASES, decimals_of, histogram, rounded_outward

_HEAVY_TIE = 0.1  # a value with this share has a cell to itself
_FARTHEST = 1e3  # in standard deviations, so that nothing overflows
_SHOWN_CELLS = 16


@dataclass(frozen=True)
class Grid:
    """Cell i holds edges[i-1] < x <= edges[i], and every cut of the variable's bins is an edge.

    `points` and `masses` are the column's histogram. A fit's own grid has a cell for each point, and each world has
    fewer. `low` and `high` hold the range of the data, and `decimals` is how many its values are written with.
    At an end that is `open`, the outer point stands for all numbers beyond `low` or `high`, of which no more is known.
    `trend` is the share of a number's effect that goes on beyond the outer cells.
    """

    edges: tuple[float, ...]
    points: tuple[float, ...]
    masses: tuple[float, ...]
    low: float
    high: float
    decimals: int | None = None
    open: tuple[bool, bool] = (False, False)
    trend: float = 0.0
    ties: tuple[float, ...] = ()  # values so common that each has a cell to itself

    @classmethod
    def of(
        cls,
        values: Floats,
        weights: Floats,
        cuts: tuple[float, ...],
        cases: Floats | None = None,
        exact: Flags | bool = True,
    ) -> "Grid":
        """`values` are distinct and rising, and each bin of the `cuts` holds one at least."""
        cases = weights if cases is None else cases
        edges, points, masses = (tuple(part.tolist()) for part in histogram(values, weights, cases, cuts, exact))
        low, high = rounded_outward(float(values[0]), float(values[-1]), cases[0], cases[-1])
        ties = tuple(values[exact & (weights >= _HEAVY_TIE * weights.sum()) & (cases >= FEWEST_CASES)].tolist())
        return cls(
            edges,
            points,
            masses,
            min(low, points[0]),
            max(high, points[-1]),
            decimals_of(values[np.broadcast_to(exact, len(values))]),
            ties=ties,
        )

    def coarsened(self, cuts: tuple[float, ...], cells: int = _SHOWN_CELLS, offset: float = 0.5) -> "Grid":
        """With about so many cells, which are narrow both in their share of the cases and in their numbers.

        Their edges lie at even steps along a blend of two scales: the arcsine of the rank, and the optimal quantizer's
        (Panter and Dite 1951). `offset`, from 0 to 1, moves them all along by part of a step.
        """
        if len(self.edges) < cells:
            return self
        shares, edges = self.shares, np.array(self.edges)
        ranks = np.arccos(np.clip(1 - 2 * (np.cumsum(shares) - shares / 2), -1, 1))
        by_size = np.diff(self.centres / (self.sd or 1)) ** (2 / 3) * np.minimum(shares[1:], shares[:-1]) ** (1 / 3)
        steps = np.diff(ranks) / np.ptp(ranks) + by_size / by_size.sum()
        for _ in range(4):  # a gap takes one edge at most, and what it can't use goes to the others
            steps = np.minimum(steps * (cells - 1) / steps.sum(), 1)
        crossed = np.diff(np.floor(np.append(0, np.cumsum(steps)) + offset).round(9)) > 0
        kept = crossed | self.tied[1:] | self.tied[:-1] | np.isin(edges, cuts)
        return replace(self, edges=tuple(edges[kept].tolist()))

    @cached_property
    def point_cells(self) -> Ints:
        return np.searchsorted(self.edges, self.points)

    @cached_property
    def shares(self) -> Floats:
        """Each cell's share of the cases."""
        return np.asarray(np.bincount(self.point_cells, self.masses), float)

    @cached_property
    def centres(self) -> Floats:
        """Each cell's mean."""
        return np.bincount(self.point_cells, np.multiply(self.points, self.masses)) / self.shares

    @cached_property
    def within_cells(self) -> Floats:
        """(points, cells): how each cell's cases fall over the points."""
        return (self.point_cells[:, None] == np.arange(len(self.shares))) * np.outer(self.masses, 1 / self.shares)

    @cached_property
    def mean(self) -> float:
        return float(self.shares @ self.centres)

    @cached_property
    def sd(self) -> float:
        return math.hypot(*(np.array(self.points) - self.mean) * np.sqrt(self.masses))

    def distances(self, numbers: Floats | float) -> Floats:
        """How far numbers lie beyond the outer centres, in standard deviations; negative below."""
        with np.errstate(over="ignore"):
            past = (numbers - np.clip(numbers, *self.centres[[0, -1]])) / (self.sd or np.inf)
        return np.clip(past, -_FARTHEST * (not self.tied[0]), _FARTHEST * (not self.tied[-1])).round(9)

    def rounded(self, numbers: Floats) -> Floats:
        """As the column's own values are."""
        return numbers if self.decimals is None else np.round(numbers, self.decimals) + 0.0

    def drawn(self, cells: Ints | Codes, random: np.random.Generator, allowed: Flags | bool = True) -> Ints:
        """A point in each of these cells, as the data falls. It is the nearest `allowed` one."""
        masses = np.array(self.masses) * allowed
        ends = np.cumsum([0, *np.bincount(self.point_cells, masses)])
        points = np.searchsorted(np.cumsum(masses), ends[cells] + random.random(cells.shape) * np.diff(ends)[cells])
        return np.clip(points, *np.flatnonzero(masses)[[0, -1]])

    def numbers(self, points: Ints | Codes) -> Floats:
        """Rounded like the column's own, but never down onto its cell's lower edge. A blank, or its state, is NaN."""
        rounded = self.rounded(np.array(self.points))
        fallen = np.searchsorted(self.edges, rounded) < self.point_cells
        return np.append(self.rounded(rounded + fallen * 10.0 ** -(self.decimals or 0)), [np.nan] * 2)[points]

    @cached_property
    def tied(self) -> Flags:
        """The cells that may act unlike their neighbours: an open end, or one common value such as a dose of 0."""
        tied = (np.bincount(self.point_cells) == 1) & np.isin(
            np.arange(len(self.shares)), np.searchsorted(self.edges, self.ties)
        )
        tied[[0, -1]] |= self.open
        return tied

    def places(self, numbers: Floats | float) -> Floats:
        """Where numbers lie among the cells' centres: 2.25 is a quarter of the way from the third to the fourth.

        No number lies part of the way to a tied cell, or beyond the outer centres.
        """
        cells, tied = np.searchsorted(self.edges, numbers), np.concatenate(([True], self.tied, [True]))
        places = np.where(np.isnan(numbers), np.nan, np.interp(numbers, self.centres, np.arange(len(self.centres))))
        return np.clip(
            places, cells - 1 * ~(tied[cells] | tied[cells + 1]), cells + 1 * ~(tied[cells + 1] | tied[cells + 2])
        )

"""The functions of one variable that a regression is built from: its columns as a parent, and its shapes as a child."""

from dataclasses import dataclass
from enum import IntEnum
from statistics import NormalDist

import numpy as np

from howsure.core.arrays import Flags, Floats, Ints, Singles
from howsure.core.grid import Grid
from howsure.core.histogram import FEWEST_CASES
from howsure.core.labels import as_number
from howsure.core.schema import Variable

_BEND_LENGTH = 2.0  # in standard deviations: a bend that long is likelier than a wiggle
_MOST_BENDS, _CHILD_BENDS = 10, 2  # a child's are its spread and its skew
_SAME_TREND = 0.99  # a correlation
_FEWEST_ORDINARY = 30  # cases, to tell an outlier by
_MOST_CONTRASTS, _MOST_STATES, _FEWEST_RANKED = 4, 120, 4


class Kind(IntEnum):
    OUTLIER = -1  # one cell, whose few cases stay with their own kind
    TREND = 0  # or the effect of a state
    BEND = 1
    DETAIL = 2  # used only where a score test asks for it
    STEP = 3  # likewise


@dataclass(frozen=True, eq=False)
class Basis:
    """`columns` is (functions, cells). A `smooth` one is interpolated between cells, and has `slopes` beyond them."""

    columns: Singles
    kinds: Ints
    smooth: Flags
    slopes: Floats

    def of_kind(self, kind: Kind) -> list[int]:
        return np.flatnonzero(self.kinds == kind).tolist()

    def at(self, grid: Grid, numbers: Floats) -> Singles:
        """(functions, numbers)"""
        places = grid.places(numbers)
        below = places.astype(np.int64)
        lower, upper = self.columns[:, below], self.columns[:, np.ceil(places).astype(np.int64)]
        part = np.where(self.smooth[:, None], places - below, np.floor(places - below + 0.5))
        return (lower + part * (upper - lower) + np.outer(self.slopes, grid.trend * grid.distances(numbers))).astype(
            np.float32
        )


def bases_of(variable: Variable, cases: Floats, bends: int) -> tuple[Basis, Basis]:
    """As a parent and as a child. `cases` counts each cell."""
    rough = np.floor(cases / FEWEST_CASES + 1e-9) + 0.5  # the columns are saved, and would tell a rare cell's cases
    shares = rough / rough.sum()
    if variable.grid is None:
        parts = _state_parts(variable, shares)
        return _basis(parts, shares), _basis(parts, None)
    return _number_bases(variable.grid, cases, shares, bends)


def _basis(parts: list[tuple[Kind, Floats]], shares: Floats | None, slopes: Floats | None = None) -> Basis:
    """A parent's columns are centred, so that their products are interactions and nothing else."""
    columns, kinds = (
        np.vstack([part for _, part in parts]),
        np.repeat([kind for kind, _ in parts], [len(part) for _, part in parts]),
    )
    columns = columns if shares is None else columns - (columns @ shares)[:, None]
    all_slopes = np.zeros(len(kinds)) if slopes is None else np.pad(slopes, (0, len(kinds) - len(slopes)))
    return Basis(np.ascontiguousarray(columns, np.float32), kinds.astype(np.int64), kinds != Kind.STEP, all_slopes)


def _state_parts(variable: Variable, shares: Floats) -> list[tuple[Kind, Floats]]:
    size = len(shares)
    if size <= _MOST_CONTRASTS:  # Helmert's, which span the same exchangeable prior with one column fewer
        effects = np.tril(np.ones((size, size)), -1)[1:] - np.diag(np.arange(size))[1:]
        effects = effects / np.linalg.norm(effects, axis=1, keepdims=True)
    else:
        effects = 1.0 * (np.argsort(-shares, kind="stable")[:_MOST_STATES, None] == np.arange(size))
    single = [(Kind.DETAIL, np.eye(size))] * (2 < size <= _MOST_CONTRASTS)
    numbers = np.array([as_number(state) for state in variable.states], float)
    if np.isfinite(numbers).sum() < max(_FEWEST_RANKED, size - 1):
        return [(Kind.TREND, effects), *single]
    # States that are numbers may well be a scale, though they may be codes.
    ranks = np.argsort(np.argsort(np.nan_to_num(numbers, nan=np.nanmedian(numbers)))).astype(np.float64)
    return [(Kind.TREND, _standard(ranks, shares)[None]), (Kind.BEND, effects), *single]


def _number_bases(grid: Grid, cases: Floats, shares: Floats, bends: int) -> tuple[Basis, Basis]:
    """A trend may be straight in the number, or in its normal score. The first keeps each group's mean its own."""
    cells, blank = len(grid.shares), len(shares) - len(grid.shares)

    def padded(columns: Floats) -> Floats:
        return np.pad(columns, ((0, 0), (0, blank)))

    ties = np.eye(len(shares))[np.append(grid.tied, [True] * blank).astype(bool)]
    if cells < 2:
        return _basis([(Kind.TREND, ties)], shares), _basis([(Kind.TREND, ties)], None)
    normal = NormalDist()
    density = [normal.pdf(normal.inv_cdf(below)) for below in np.clip(np.cumsum(grid.shares)[:-1], 1e-9, 1 - 1e-9)]
    scores = _standard(-np.diff([0, *density, 0]) / grid.shares, grid.shares)
    outlying = _outlying(grid.centres / np.abs(grid.centres).max(), cases[:cells])
    numbers = np.clip(grid.centres, *grid.centres[~outlying][[0, -1]])
    numbers = _standard(numbers / np.abs(numbers).max(), grid.shares)
    trends = np.array([numbers] if grid.shares @ (scores * numbers) > _SAME_TREND else [scores, numbers])
    slopes = np.array([0, 1] if len(trends) > 1 else [1], float)
    waves = padded(_bends(scores, trends, grid.shares))
    steps = padded(np.triu(np.ones((cells, cells)), 1)[:-1])
    leading = [(Kind.TREND, padded(trends)), (Kind.TREND, ties), (Kind.OUTLIER, padded(np.eye(cells)[outlying]))]
    parent = [*leading, (Kind.BEND, waves[:bends]), (Kind.DETAIL, waves[bends:]), (Kind.STEP, steps)]
    child = [*leading, (Kind.BEND, waves[:_CHILD_BENDS]), (Kind.DETAIL, waves[_CHILD_BENDS:][:4]), (Kind.STEP, steps)]
    return _basis(parent, shares, slopes), _basis(child, None)


def _outlying(centres: Floats, cases: Floats) -> Flags:
    """The outer cells in which a few cases hold most of the variance, and so would move every group's mean."""
    outlying = np.zeros(len(cases), bool)
    while (inner := cases * ~outlying).sum() > _FEWEST_ORDINARY and (~outlying).sum() > 2:
        squares, ends = inner * (centres - inner @ centres / inner.sum()) ** 2, np.flatnonzero(~outlying)[[0, -1]]
        if cases[end := ends[squares[ends].argmax()]] >= FEWEST_CASES or squares[end] <= squares.sum() / 2:
            break
        outlying[end] = True
    return outlying


def _bends(scores: Floats, trends: Floats, shares: Floats) -> Floats:
    """The leading eigenfunctions of a Matérn prior, which is rough enough for a ceiling, less a straight line."""
    apart = np.sqrt(3) * np.abs(scores[:, None] - scores) / _BEND_LENGTH
    straight, roots = np.eye(len(shares)) - shares - np.outer(trends[0], trends[0] * shares), np.sqrt(shares)
    sizes, shapes = np.linalg.eigh(roots[:, None] * (straight @ ((1 + apart) * np.exp(-apart)) @ straight.T) * roots)
    kept = np.flatnonzero(sizes > 1e-9)[::-1][:_MOST_BENDS]
    found = (shapes[:, kept] * np.sqrt(sizes[kept] / max(sizes[-1], 1e-9)) / roots[:, None]).T
    return found * np.where(found[:, -1:] < 0, -1, 1)  # or the signs, and so the draws, could differ between machines


def _standard(values: Floats, shares: Floats) -> Floats:
    centred = values - shares @ values
    return centred / np.sqrt(shares @ centred**2)

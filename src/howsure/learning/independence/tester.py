"""Are two columns of a table independent, given some more?"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from howsure.core.arrays import Codes, Floats, Ints
from howsure.core.dataset import MISSING, Dataset, Design
from howsure.core.jit import kernel
from howsure.learning.independence.statistics import (
    MOST_STATES,
    association,
    chi_square_tail,
    design_p_value,
    interaction,
    workspace,
)

Test: TypeAlias = tuple[int, ...]  # two variables, and then those that are given

_WORTH_CONFIRMING = 0.2  # no usual level makes anything of a larger p-value
_MOST_LAID_OUT = 512  # strata; past this, only those that occur get a table
_BLOCK_LINES = 2048
_COPIES, _MOST_COPIED = 4, 512  # of a small table, taken in turn: two additions to one cell can't overlap


class Tested(NamedTuple):
    p_values: Floats
    strengths: Floats  # these rank dependences whose p-values all round to 0


class Tester:
    """Each test uses the lines that hold all the cells concerned. One thread at a time may use a tester.

    A number that is given is known to its cell, or `in_bins` to its bin, which leaves more cases in each stratum.
    """

    def __init__(self, data: Dataset, *, in_bins: bool = False) -> None:
        self._data, self._in_bins = data, in_bins
        self._weights = data.line_weights / (1 if data.design is None else data.line_weights.mean())
        self._sizes = np.minimum(data.schema.sizes, MOST_STATES).clip(2)
        self._codes = np.array([_by_frequency(column, data.weights) for column in data.codes])
        self._given = np.require(data.codes, np.int16, ["C", "W"]), np.array(data.schema.sizes)
        self._numeric = {at for at, own in enumerate(data.schema) if own.grid and own.name in data.numbers}
        self._covariance, self._scratch = workspace()
        self._one_stratum = np.zeros(len(data), np.int32)

    def p_values(self, variable: int, others: Sequence[int], given: Sequence[int]) -> Floats:
        return self.test([(variable, other, *given) for other in others]).p_values

    def test(self, tests: Sequence[Test]) -> Tested:
        """What little is left of a number within its cells can still show in many rows, so dependence must also hold
        within thin slices of what the given numbers predict of the first variable.
        """
        found, sizes = np.empty((2, len(tests))), self._data.schema.sizes
        by_cells = set() if self._in_bins else self._numeric
        plain = [
            place
            for place, test in enumerate(tests)
            if by_cells.isdisjoint(test[2:]) and math.prod([sizes[own] for own in test[2:]]) <= _MOST_LAID_OUT
        ]
        found[:, plain] = self._within([tests[place] for place in plain], self._one_stratum)
        for (_, *given), places in _by_conditions(tests, sorted(set(range(len(tests))).difference(plain))):
            columns = [self._cells(own) if own in by_cells else self._data.codes[own] for own in given]
            found[:, places] = self._within([tests[place][:2] for place in places], _strata(columns, len(self._data)))
        doubted = np.flatnonzero(found[0] < _WORTH_CONFIRMING).tolist() if self._numeric else []
        for (variable, *given), places in _by_conditions(tests, doubted):
            if numeric := [own for own in given if own in self._numeric]:
                codes = [self._data.codes[own] for own in given if own not in numeric]
                strata = _strata([*codes, self._slices(variable, numeric, codes)], len(self._data))
                again = self._within([tests[place][:2] for place in places], strata)
                found[0, places] = np.maximum(found[0, places], again.p_values)
        return Tested(*found)

    def _cells(self, position: int) -> Ints:
        variable = self._data.schema.variables[position]
        assert variable.grid is not None
        numbers = self._data.numbers[variable.name]
        return np.where(np.isnan(numbers), MISSING, np.searchsorted(variable.grid.edges, numbers))

    def _slices(self, variable: int, numeric: list[int], columns: list[Codes]) -> Ints:
        data = self._data
        numbers = np.array([data.numbers[data.schema.names[own]] for own in numeric])
        outcome = data.numbers.get(data.schema.names[variable], data.codes[variable])
        known = np.isfinite(numbers).all(axis=0) & np.isfinite(outcome) & (data.codes[variable] != MISSING)
        slices = np.full(len(data), MISSING)
        if known.any():
            groups = _strata([column[known] + 1 for column in columns], int(known.sum()))
            sizes = np.maximum(np.bincount(groups), 1)
            centred = np.array([own - (np.bincount(groups, own) / sizes)[groups] for own in numbers[:, known]])
            slopes = np.linalg.lstsq(centred.T, outcome[known] - outcome[known].mean())[0]
            predicted = slopes @ numbers[:, known]
            # Slices thin faster than the error of a test shrinks, and still hold ever more lines.
            edges = np.quantile(predicted, np.linspace(0, 1, int(len(predicted) ** (2 / 3) / 2) + 2))
            slices[known] = np.searchsorted(edges[1:-1], predicted)
        return slices

    def _within(self, tests: Sequence[Test], strata: Ints | NDArray[np.int32]) -> Tested:
        """Each test's own conditions split the strata further."""
        width = max(map(len, tests), default=2)
        padded = np.array([test + (MISSING,) * (width - len(test)) for test in tests], np.int64).reshape(-1, width)
        strata, count = strata.astype(np.int32, copy=False), int(strata.max(initial=0)) + 1
        splits = np.where(padded[:, 2:] == MISSING, 1, self._given[1][padded[:, 2:]]).prod(axis=1)
        shapes = np.column_stack((count * splits, self._sizes[padded[:, :2]]))
        counts = np.empty(max(shapes.prod(axis=1).max(initial=0), _COPIES * _MOST_COPIED) + _COPIES)
        cells, found = np.empty(_BLOCK_LINES, np.uint32), np.empty((len(tests), 4))
        shared = self._codes, *self._given, strata, self._weights, cells, counts, self._covariance, self._scratch
        if (design := self._data.design) is None:
            _run(padded, shapes, found, *shared)
            tails = 2 * chi_square_tail(found[:, ::2], found[:, 1::2]).min(axis=1)
        else:
            tails = np.empty(len(tests))
            for place, (test, shape) in enumerate(zip(tests, shapes, strict=True)):
                _run(padded[place : place + 1], shapes[place : place + 1], found[place : place + 1], *shared)
                table = counts[: shape.prod()].reshape(shape)
                tails[place] = self._under_design(design, test, strata, table, found[place, 0])
            # The clusters' own spread can be too small by chance, so it only ever weakens the evidence.
            tails = np.maximum(tails, chi_square_tail(found[:, 0], found[:, 1]))
        return Tested(np.minimum(tails, 1), found[:, 0] - found[:, 1])

    def _under_design(
        self, design: Design, test: Test, strata: NDArray[np.int32], counts: Floats, statistic: float
    ) -> float:
        """The covariance of the cells' excess comes from each cluster's total of its lines' residuals."""
        first, second, (codes, sizes) = self._codes[test[0]], self._codes[test[1]], self._given
        whole = np.min([first, second, strata, *codes[list(test[2:])]], axis=0) != MISSING
        for own in test[2:]:
            strata = strata * sizes[own] + codes[own]
        totals = np.maximum(counts.sum(axis=(1, 2)), 1e-9)
        one, other = (
            (states == np.arange(1, len(margin))[:, None]) - (margin[1:] / totals)[:, strata * whole]
            for states, margin in ((first, counts.sum(axis=2).T), (second, counts.sum(axis=1).T))
        )
        one *= whole * self._weights
        sums = np.array([np.bincount(design.clusters, a * b, len(design.strata)) for a in one for b in other])
        clusters = np.bincount(design.strata)
        sums = sums - np.array([np.bincount(design.strata, own) / clusters for own in sums])[:, design.strata]
        between = sums * (clusters / np.maximum(clusters - 1, 1))[design.strata] @ sums.T
        return design_p_value(statistic, self._covariance[: len(sums), : len(sums)], between, design.freedom)


def _by_conditions(tests: Sequence[Test], places: list[int]) -> Iterator[tuple[Test, list[int]]]:
    """The places of the tests that differ only in their second variable."""
    groups: dict[Test, list[int]] = {}
    for place in places:
        groups.setdefault((tests[place][0], *tests[place][2:]), []).append(place)
    return iter(groups.items())


@kernel
def _run(
    tests: Ints, shapes: Ints, found: Floats, codes: Codes, given: Codes, sizes: Ints, strata: NDArray[np.int32],
    weights: Floats, cells: NDArray[np.uint32], counts: Floats, covariance: Floats, scratch: Floats,
) -> None:  # fmt: skip
    """Both statistics of each test, each with its freedom. The last test's table is left in `counts`."""
    for number in range(len(tests)):
        shape = shapes[number, 0], shapes[number, 1], shapes[number, 2]
        size = shape[0] * shape[1] * shape[2]
        stride = (size + 1) * (size <= _MOST_COPIED)  # between copies, each of which has a spare cell for the blanks
        for cell in range(size + 1 + (_COPIES - 1) * stride):
            counts[cell] = 0.0
        for start in range(0, len(weights), _BLOCK_LINES):
            block, own = weights[start : start + _BLOCK_LINES], strata[start:]
            for line in range(len(block)):
                cells[line] = own[line]
            for turn in range(2, tests.shape[1] + 2):  # the given variables, and last the two
                place = turn % tests.shape[1]
                variable = tests[number, place]
                if variable != MISSING:
                    if place > 1:
                        column, states = given[variable, start:], np.int32(sizes[variable])
                    else:
                        column, states = codes[variable, start:], np.int32(shapes[number, place + 1])
                    for line in range(len(block)):
                        before, state = np.int32(cells[line]), np.int32(column[line])
                        # A blank is -1, whose sign spreads over every bit.
                        cells[line] = np.int32(before * states + state) | np.int32(np.int32(before | state) >> 31)
            for line in range(len(block)):
                cells[line] = min(cells[line], np.uint32(size)) + np.uint32((line & (_COPIES - 1)) * stride)
            for line in range(len(block)):
                counts[cells[line]] += block[line]
        for copy in range(1, _COPIES * (stride > 0)):
            for cell in range(size):
                counts[cell] += counts[copy * stride + cell]
        table = counts[:size].reshape(shape)
        found[number, 0], found[number, 1] = association(table, covariance, scratch)
        found[number, 2], found[number, 3] = interaction(table, scratch)


def _by_frequency(column: Codes, weights: Floats | None) -> Codes:
    """0 for the commonest state, and so on."""
    ranks = np.argsort(np.argsort(-np.bincount(column + 1, weights)[1:], kind="stable"))
    return np.append(np.minimum(ranks, MOST_STATES - 1), MISSING).astype(np.int16).take(column)


def _strata(columns: Sequence[Codes | Ints], lines: int) -> Ints:
    """A number for each combination of the columns' codes that occurs, or MISSING where one is blank."""
    strata, blank = np.zeros(lines, np.int64), np.zeros(lines, bool)
    for column in columns:
        blank |= column == MISSING
        strata = strata * (int(column.max(initial=0)) + 1) + np.maximum(column, 0)
        if strata.max(initial=0) > lines:
            strata = np.unique(strata, return_inverse=True)[1]
    return np.where(blank, MISSING, (np.cumsum(np.bincount(strata) > 0) - 1)[strata])

"""The cells of a timeline. An unknown one is drawn once, from all the lines that it stands in, and copied to each."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from howsure.core.arrays import Floats, Ints, Singles
from howsure.core.conditional import Conditional
from howsure.core.network import Layout
from howsure.core.schema import Schema
from howsure.fitting.worlds.cells import Cells
from howsure.fitting.worlds.lookups import add_logs, counted, log_table, strides
from howsure.fitting.worlds.timeline import Timeline
from howsure.learning.regression.fitter import Cases

_BLOCK_CELLS = 2**21


class _Factor(NamedTuple):
    """The family of `child` holds a block's cells as its `member`, on these `lines`."""

    child: int
    member: int
    lines: Ints
    targets: Ints  # for each line, its cell's place in the block


class _Block(NamedTuple):
    """Unknown cells of one variable that are independent given all others."""

    variable: int
    homes: Ints
    factors: list[_Factor]


class LinkedCells(Cells):
    sample: Timeline
    frailties: tuple[int, ...] = ()

    def __init__(self, sample: Timeline, schema: Schema) -> None:
        super().__init__(sample, schema)
        self._places = {at: sample.places(at) for at in range(len(schema)) if not sample.is_lagged(at)}

    def prepare(self, layout: Layout, random: np.random.Generator) -> float:
        bears = np.zeros(self._told.shape, bool)  # on a later step
        for variable, places in self._places.items():
            for copy, homes, lines in places:
                if not self.sample.repeats(variable) or copy != variable:
                    repeating = any(map(self.sample.repeats, layout.children[copy]))
                    bears[variable, homes[self.sample.line_steps[lines] >= self.sample.steps.lags]] |= repeating
        self._told |= bears
        super().prepare(layout, random)
        self._filled |= bears & self.unknown[0]
        self._by_lane |= self._filled.any(axis=1)
        self._blocks = [block for at in layout.order if at in self._places for block in self._blocks_of(at)]
        for variable in self._places:
            self._copy(variable)
        self._idle = self.unknown[0] & ~self._filled
        self._filled[list(self.frailties)] = False  # which start well, and so are no reason to discount a line
        return max(map(self._filled_share, self._places))

    def _filled_share(self, variable: int) -> float:
        weights = self.sample.weights * self._lines(variable)
        return float(weights @ self._filled[list(self._layout.family(variable))].any(axis=0) / (weights.sum() or 1))

    def _blocks_of(self, variable: int) -> Iterator[_Block]:
        layout, step = self._layout, max(1, _BLOCK_CELLS // (len(self.codes) * self.sizes[variable]))
        for turn in self.sample.turns(variable):
            every = np.flatnonzero(turn & self._filled[variable])
            for homes in (every[first : first + step] for first in range(0, len(every), step)):
                factors = [_Factor(variable, variable, homes, np.arange(len(homes)))]
                for copy, sources, lines in self._places[variable]:
                    for child in layout.children[copy]:
                        used = np.isin(sources, homes) & (self._needed[child] & self.sample.fitted_on[child])[lines]
                        factors += [_Factor(child, copy, lines[used], np.searchsorted(homes, sources[used]))]
                yield _Block(variable, homes, [factor for factor in factors if len(factor.lines)])

    def _copy(self, variable: int) -> None:
        if self.unknown[0, variable, self.sample.fitted_on[variable]].any():
            for copy, homes, lines in self._places[variable]:
                if lines is not homes:
                    self.codes[:, copy, lines] = self.codes[:, variable, homes]

    def _family_sizes(self, variable: int) -> list[int]:
        return [self.sizes[member] for member in self._layout.family(variable)]

    def rests_on_fillings(self, variable: int) -> bool:
        is_frail = not {*self.frailties}.isdisjoint(self._layout.family(variable))
        return is_frail or (not self.sample.is_lagged(variable) and super().rests_on_fillings(variable))

    def cases(self, variable: int, first: bool = False) -> Cases:
        cases, sizes = super().cases(variable, first), self._family_sizes(variable)
        if len(cases.lows) > 1 and variable not in self._stretches and math.prod(sizes) < 2 * len(cases.weights):
            cases = counted(cases, sizes)
        return cases

    def refill(
        self, conditionals: Sequence[Conditional], random: np.random.Generator, everything: bool = False
    ) -> None:
        @cache
        def table(variable: int) -> Singles:
            return log_table(conditionals[variable], self._family_sizes(variable))

        for variable, homes, factors in self._blocks:
            logs = np.zeros((len(self.codes), self.sizes[variable], len(homes)))
            for child, member, lines, targets in factors:
                sizes, family = self._family_sizes(child), self._layout.family(child)
                is_small = math.prod(sizes[:-1]) <= min(len(self.sample.weights), _BLOCK_CELLS) * self.sizes[member]
                if is_small and (child == member or child not in self._stretches):
                    places = np.array(family), strides(sizes), family.index(member)
                    add_logs(table(child), self.codes, *places, lines, targets, logs)
                else:
                    self._add_evaluated(conditionals, _Factor(child, member, lines, targets), logs)
            self._draw(variable, homes, np.exp(logs - logs.max(axis=1, keepdims=True), dtype=np.float32), random)
            self._copy(variable)
        for variable in self._layout.order if everything else ():
            idle = self._idle[variable] & self.sample.fitted_on[variable]
            if variable in self._places and len(lines := np.flatnonzero(idle)):
                self._draw(variable, lines, self._given_parents(conditionals, variable, lines), random)
                self._copy(variable)

    def _add_evaluated(self, conditionals: Sequence[Conditional], factor: _Factor, logs: Floats) -> None:
        child, member, lines, targets = factor
        step = max(1, _BLOCK_CELLS // (len(logs) * self.sizes[member] * self.sizes[child]))
        for some in (slice(first, first + step) for first in range(0, len(lines), step)):
            if child == member:
                found = np.log(self._given_parents(conditionals, child, lines[some]) + 1e-300)
            else:
                found = self._child_logs(conditionals[child], child, member, lines[some])
            starts = np.flatnonzero(np.diff(targets[some], prepend=-1))
            logs[..., targets[some][starts]] += np.add.reduceat(found, starts, axis=2)

"""Filling blanks by Gibbs sampling, where a wide graph puts exact sums out of reach."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from howsure.core.arrays import Codes, Floats
from howsure.core.dataset import MISSING, Dataset
from howsure.core.network import Layout
from howsure.learning.missing.completion import stacked
from howsure.learning.missing.em import chosen_lines

_MOST_COPIES = 2**18  # past this many lines with blanks, a line's cases are filled in groups
_BLOCK_CELLS = 2**20

Tables = Callable[[int], Floats]  # each variable's, as (rows, states)


class Filler:
    """One chain over a table's blanks. It starts from each column's own shares, and keeps its state between graphs."""

    def __init__(self, lines: Dataset, random: np.random.Generator) -> None:
        holed = (lines.codes == MISSING).any(axis=0)
        self._whole, own, self._random = chosen_lines(lines, ~holed), chosen_lines(lines, holed), random
        copies = np.ceil(own.line_weights / max(1, own.rows / max(_MOST_COPIES, len(own))) - 1e-9).astype(np.int64)
        copies = np.maximum(np.minimum(copies, own.line_cases), 1).astype(np.int64)
        self._holed = replace(own, weights=own.line_weights / copies).take(np.repeat(np.arange(len(own)), copies))
        self._blank = self._holed.codes == MISSING
        for column, blank, seen, size in zip(
            self._holed.codes, self._blank, lines.codes, lines.schema.sizes, strict=True
        ):
            cases = np.bincount(seen + 1, lines.line_weights, size + 1)[1:] + 1e-9
            column[blank] = random.choice(size, blank.sum(), p=cases / cases.sum())

    @property
    def table(self) -> Dataset:
        return stacked(self._whole, self._holed)

    def sweep(self, layout: Layout, tables: Tables, times: int = 1) -> None:
        """Draw each blank given the rest of its line. Those with nothing observed below them are drawn last."""
        needed = ~self._blank
        for variable in reversed(layout.order):
            needed[list(layout.parents[variable])] |= needed[variable]
        for _ in range(times):
            for variable in layout.order:
                self._redraw(layout, tables, variable, self._blank[variable] & needed[variable], needed)
        for variable in layout.order:
            self._redraw(layout, tables, variable, ~needed[variable], None)

    def _redraw(
        self, layout: Layout, tables: Tables, variable: int, chosen: np.ndarray, needed: np.ndarray | None
    ) -> None:
        codes, sizes, every = self._holed.codes, self._holed.schema.sizes, np.flatnonzero(chosen)
        step = max(
            1, _BLOCK_CELLS // (sizes[variable] * max(sizes[own] for own in (variable, *layout.children[variable])))
        )
        for lines in (every[first : first + step] for first in range(0, len(every), step)):
            logs = np.zeros((sizes[variable], len(lines))) + _logs(layout, tables, variable, codes, lines)
            for child in () if needed is None else layout.children[variable]:
                logs += _child_logs(layout, tables, child, variable, codes, lines) * needed[child, lines]  # type: ignore[index]
            codes[variable, lines] = (logs + self._random.gumbel(size=logs.shape)).argmax(axis=0)


def _rows(layout: Layout, variable: int, parents: Sequence[np.ndarray]) -> np.ndarray:
    return np.ravel_multi_index(tuple(parents), layout.shape(variable)[:-1]) if parents else np.zeros(1, np.int64)


def _logs(layout: Layout, tables: Tables, variable: int, codes: Codes, lines: np.ndarray) -> Floats:
    rows = _rows(layout, variable, [codes[parent, lines] for parent in layout.parents[variable]])
    return np.log(tables(variable)[rows].T + 1e-300)


def _child_logs(layout: Layout, tables: Tables, child: int, parent: int, codes: Codes, lines: np.ndarray) -> Floats:
    """(the parent's states, lines): the log probability of the child's state under each."""
    states = np.arange(layout.sizes[parent])[:, None]
    parents = [states if member == parent else codes[member, lines][None] for member in layout.parents[child]]
    return np.log(tables(child)[_rows(layout, child, parents), codes[child, lines]] + 1e-300)

"""A table that has been read and understood, but whose rows need not be in memory."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from howsure.core.dataset import Dataset, Origin
from howsure.core.errors import TooLargeError
from howsure.core.limits import readable_bytes
from howsure.core.schema import Schema
from howsure.io.tables.coding.coder import ChunkCoder
from howsure.io.tables.sources.source import Result, chunk_lines
from howsure.io.tables.sources.spool import Spool

MOST_HELD_LINES = 200_000
MOST_HELD_CELLS = 2**24
MAX_CODE_BYTES = 2**33
_ANNOUNCED_BYTES = 2**28


@dataclass(frozen=True, eq=False)
class Scan:
    schema: Schema
    origin: Origin
    rows: float
    lines: int
    has_blanks: bool
    _cells: Dataset | tuple[Spool, ChunkCoder]

    @classmethod
    def of(cls, data: Dataset) -> "Scan":
        return cls(data.schema, data.origin, data.rows, len(data), bool(data.codes.min(initial=0) < 0), data)

    @property
    def fits_in_memory(self) -> bool:
        """Whether it is small, or in memory already, as a table with a design always is."""
        small = self.lines <= MOST_HELD_LINES and self.lines * len(self.schema) <= MOST_HELD_CELLS
        return small or isinstance(self._cells, Dataset)

    def chunks(self) -> Iterator[Dataset]:
        """Bounded parts, in row order. They have no design."""
        if not isinstance(data := self._cells, Dataset):
            yield from map(data[1], data[0])
            return
        step = chunk_lines(len(self.schema))
        for lines in (slice(start, start + step) for start in range(0, self.lines, step)):
            weights = None if data.weights is None else data.weights[lines]
            numbers = {name: own[lines] for name, own in data.numbers.items()}
            bounds = {name: own[:, lines] for name, own in data.bounds.items()}
            codes = np.ascontiguousarray(data.codes[:, lines])
            yield Dataset(self.schema, codes, weights, self.origin, numbers, bounds=bounds)

    def reduce(self, task: Callable[[Iterable[Dataset]], Result], merge: Callable[[Result, Result], Result]) -> Result:
        """Run `task` over the chunks, where they live. A table in several places merges a result from each."""
        if isinstance(self._cells, Dataset):
            return task(self.chunks())
        return self._cells[0].reduce(partial(self._cells[1].run, task), merge)

    def dataset(self) -> Dataset:
        if isinstance(self._cells, Dataset):
            return self._cells
        gridded = [own.name for own in self.schema if own.grid]
        ranged = [own.variable.name for own in self._cells[1].coders if own.keeps_ranges]
        self._check_memory(self.lines * (2 * len(self.schema) + 8 * len(gridded) + 16 * len(ranged) + 8))
        codes, weights = np.empty((len(self.schema), self.lines), np.int16), np.empty(self.lines)
        numbers, stop = {name: np.empty(self.lines) for name in gridded}, 0
        bounds = {name: np.empty((2, self.lines)) for name in ranged}
        for chunk in self.chunks():
            lines, stop = slice(stop, stop + len(chunk)), stop + len(chunk)
            codes[:, lines], weights[lines] = chunk.codes, chunk.line_weights
            for name, own in numbers.items():
                own[lines] = chunk.numbers[name]
            for name, ends in bounds.items():
                ends[:, lines] = chunk.bounds[name]
        return Dataset(
            self.schema, codes, weights if self.origin.weights else None, self.origin, numbers, bounds=bounds
        )

    def _check_memory(self, size: int) -> None:
        machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else 2**63
        need = f"Holding {self.lines:,} rows of {len(self.schema):,} variables takes {readable_bytes(size)}"
        if size > (limit := min(MAX_CODE_BYTES, machine // 2)):
            raise TooLargeError(
                f"{need}, and the limit is {readable_bytes(limit)}. Use fewer rows or columns, or fit a given graph "
                "to complete, independent rows, which holds none of them."
            )
        if size > _ANNOUNCED_BYTES:
            logging.getLogger("howsure").warning(f"{need}.")

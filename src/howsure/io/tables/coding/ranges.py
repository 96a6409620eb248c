"""Cells that are known only as a range: written so, as <5 and 365+ are, or a time that its status censors."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from howsure.core.arrays import Flags, Floats, Ints
from howsure.io.tables.coding.spelling import Spelling
from howsure.io.tables.sources.source import Chunk


class Extent(NamedTuple):
    """Of a column's ranges, each of which is open at one end."""

    lines: int = 0
    lowest_start: float = math.inf  # of those that are open above
    highest_end: float = -math.inf  # of those that are open below

    def merged(self, other: "Extent") -> "Extent":
        start, end = min(self.lowest_start, other.lowest_start), max(self.highest_end, other.highest_end)
        return Extent(self.lines + other.lines, start, end)

    def cut_by(self, cuts: tuple[float, ...]) -> bool:
        """Whether any range reaches over several of these bins."""
        return bool(cuts) and (self.lowest_start < cuts[-1] or self.highest_end > cuts[0])


@dataclass(frozen=True)
class Ranges:
    """Reads one column's. To the status's spelling, the codes that censor are markers of a missing cell."""

    name: str
    spelling: Spelling
    status: tuple[str, Spelling] | None = None

    def censored(self, chunk: Chunk) -> Flags:
        if self.status is None:
            return np.zeros(len(chunk[self.name].codes), bool)
        return chunk[self.status[0]].holds(self.status[1].is_missing)

    def bounds(self, chunk: Chunk) -> Floats:
        """As in a Dataset."""
        column, censored = chunk[self.name], self.censored(chunk)
        numbers, spelt = self.spelling.numbers(column.values), np.full((2, len(column.values)), np.nan)
        spelt[:, np.isnan(numbers)] = self.spelling.bounds(column.values[np.isnan(numbers)])
        bounds = spelt.take(column.codes, axis=1)
        least = np.fmax(numbers[column.codes], bounds[0])[censored]
        known = np.isfinite(least)  # a time beyond one that is blank, or <5, may be anything
        bounds[:, censored] = np.where(known, least, np.nan), np.where(known, np.inf, np.nan)
        return bounds

    def extent(self, chunks: Iterable[Chunk]) -> Extent:
        found = Extent()
        for low, high in map(self.bounds, chunks):
            start, end = low[high == np.inf].min(initial=np.inf), high[low == -np.inf].max(initial=-np.inf)
            found = found.merged(Extent(int((~np.isnan(low)).sum()), float(start), float(end)))
        return found

    def uncensored_weights(self, weigh: Callable[[Chunk], Floats] | None, chunk: Chunk) -> Floats:
        return np.where(self.censored(chunk), 0.0, 1.0 if weigh is None else weigh(chunk))


def bins_holding(cuts: tuple[float, ...], bounds: Floats, none: int) -> Ints:
    """The bin that holds the whole of each range, or else `none`."""
    first, last = np.searchsorted(cuts, bounds[0], side="right"), np.searchsorted(cuts, bounds[1])
    return np.where(first == last, first, none)

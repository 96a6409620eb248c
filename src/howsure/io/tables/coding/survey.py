"""What columns hold, in bounded memory. Surveys merge, and depend neither on the rows' order nor on their chunks."""

from collections import Counter
from collections.abc import Callable, Iterable
from copy import deepcopy
from typing import TypeVar

import numpy as np

from howsure.core.arrays import Floats, Ints
from howsure.io.tables.coding.spelling import Spelling
from howsure.io.tables.sources.source import Chunk, Column, Values, as_values, texts_of

MOST_NUMBERS = 2**15
_FEW_VALUES = 8  # up to here, comparing bytes is quicker than bincount
_MOST_SHAPES = 2000
_MOST_STRAYS = 200


class Texts:
    """The lines and cases of each text. Past `most` texts, it keeps those with the lowest hashes, as a fair sample."""

    def __init__(self, most: int) -> None:
        self.most, self.complete = most, True
        self.lines: Counter[str] = Counter()
        self.cases: dict[str, float] = {}
        self.shapes: dict[bytes, str] = {}  # of texts outside the sample, one of each pattern of digits and marks
        self.total, self.last = 0, ""

    def add(self, column: Column, weights: Floats | None) -> None:
        values, lines, cases = _used(column, weights)
        if values.dtype != object and len(values) > self.most and (values % 1 > 0).any():
            kept = np.linspace(0, len(values) - 1, self.most + 1).astype(int)  # measurements have no spelling to judge
            texts, lines, cases = texts_of(values[kept]), lines[kept], cases[kept]
        elif len(texts := texts_of(values)) > self.most:
            kept = np.array(self._sample(texts))
            texts, lines, cases = [texts[place] for place in kept], lines[kept], cases[kept]
        self.total, self.last = self.total + len(column.codes), column.text_at(-1)
        self._count(texts, lines.tolist(), cases.tolist())

    def merge(self, later: "Texts") -> None:
        self.complete, self.shapes = self.complete and later.complete, later.shapes | self.shapes
        self.total, self.last = self.total + later.total, later.last if later.total else self.last
        self._count(later.lines, later.lines.values(), later.cases.values())

    def _count(self, texts: Iterable[str], lines: Iterable[int], cases: Iterable[float]) -> None:
        for text, own_lines, own_cases in zip(texts, lines, cases, strict=True):
            self.lines[text] += own_lines
            self.cases[text] = self.cases.get(text, 0.0) + own_cases
        if len(self.lines) > self.most:
            every = list(self.lines)
            kept = [every[place] for place in self._sample(every)]
            self.lines = Counter({text: self.lines[text] for text in kept})
            self.cases = {text: self.cases[text] for text in kept}

    def _sample(self, texts: list[str]) -> list[int]:
        import polars as pl

        self.complete = False
        if len(self.shapes) < _MOST_SHAPES:
            letters = np.frombuffer("\0".join(texts).encode(errors="replace"), np.uint8).copy()
            digits = letters - ord("0") < 10
            inner = np.roll(digits, 1) & np.roll(digits, -1)
            letters[digits & (inner | (letters > ord("0")))] = ord("9")  # a first or last zero tells something
            shapes = dict(zip(letters.tobytes().split(b"\0"), texts, strict=False))
            self.shapes = {shape: shapes[shape] for shape in sorted(shapes)[:_MOST_SHAPES]} | self.shapes
        return np.argpartition(pl.Series(texts, dtype=pl.String).hash().to_numpy(), self.most)[: self.most].tolist()


class Histogram:
    """A column seen as numbers, and the lines of the texts that are neither numbers nor ranges.

    Past MOST_NUMBERS different values, those that agree in all but as few binary digits as will do are grouped. A
    group's cases are shared between its lowest and highest value, which leans neither way and keeps the range exact.
    """

    def __init__(self, spelling: Spelling) -> None:
        self._spelling, self._lost_bits = spelling, 0
        self._groups = np.empty((3, 0))  # lowest, highest and cases
        self.sum, self.nonzero, self.whole = 0.0, 0, True  # over lines
        self.strays: Counter[str] = Counter()
        self.infinite: set[str] = set()
        self.has_ranges = False

    def add(self, column: Column, weights: Floats | None) -> None:
        self.add_values(*_used(column, weights))

    def add_values(self, values: Values, lines: Ints, cases: Floats) -> None:
        numbers = self._spelling.numbers(values)
        others = np.flatnonzero(np.isnan(numbers))
        ranged = ~np.isnan(self._spelling.bounds(values[others])[0])
        self.has_ranges |= bool(ranged.any())
        stray = others[~ranged][: max(_MOST_STRAYS - len(self.strays), 0) + 50]
        for text, own in zip(texts_of(values[stray]), lines[stray].tolist(), strict=True):
            self.strays[text] += own
        self.infinite.update(texts_of(values[np.isinf(numbers)][:_MOST_STRAYS]))
        finite = np.isfinite(numbers)
        numbers, lines = numbers[finite] + 0.0, lines[finite]  # no negative zero
        with np.errstate(over="ignore", invalid="ignore"):
            self.sum, self.nonzero = self.sum + float(numbers @ lines), self.nonzero + int(lines[numbers != 0].sum())
        self.whole = self.whole and not (numbers % 1).any()
        self._count(np.array([numbers, numbers, cases[finite]]))

    def merge(self, other: "Histogram") -> None:
        self.strays, self.infinite = self.strays + other.strays, self.infinite | other.infinite
        self.has_ranges |= other.has_ranges
        self.sum, self.nonzero = self.sum + other.sum, self.nonzero + other.nonzero
        self.whole, self._lost_bits = self.whole and other.whole, max(self._lost_bits, other._lost_bits)
        self._count(other._groups)

    def _count(self, more: Floats) -> None:
        groups = np.hstack((self._groups, more))
        low, high, cases = groups[:, np.argsort(groups[0], kind="stable")]
        while len(low):
            keys = low.copy().view(np.int64) >> self._lost_bits
            starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
            if len(starts) <= MOST_NUMBERS:
                high, cases = np.maximum.reduceat(high, starts), np.add.reduceat(cases, starts)
                self._groups = np.array([low[starts], high, cases])
                break
            self._lost_bits += 1

    def points(self) -> tuple[Floats, Floats]:
        """The different values that have cases, rising, and their cases."""
        groups = self._groups[:, self._groups[2] > 0]
        values, places = np.unique(groups[:2].ravel(), return_inverse=True)
        return values, np.bincount(places, np.tile(groups[2], 2)) / 2

    @classmethod
    def of(cls, texts: Texts, spelling: Spelling) -> "Histogram":
        histogram, lines = cls(spelling), np.fromiter(texts.lines.values(), np.int64)
        histogram.add_values(as_values(texts.lines), lines, np.fromiter(texts.cases.values(), np.float64))
        return histogram


def _used(column: Column, weights: Floats | None) -> tuple[Values, Ints, Floats]:
    if (size := len(column.values)) <= _FEW_VALUES:
        lines = np.array([np.count_nonzero(column.codes == code) for code in range(size)], np.int64)
    else:
        lines = np.bincount(column.codes, minlength=size)
    cases = (lines if weights is None else np.bincount(column.codes, weights, len(lines))).astype(np.float64)
    return column.values[lines > 0], lines[lines > 0], cases[lines > 0]


Survey = TypeVar("Survey", Texts, Histogram)


def surveyed(
    empty: dict[str, Survey], weigh: Callable[[Chunk], Floats] | None, chunks: Iterable[Chunk]
) -> dict[str, Survey]:
    surveys = deepcopy(empty)
    for chunk in chunks:
        weights = None if weigh is None else weigh(chunk)
        for name, own in surveys.items():
            own.add(chunk[name], weights)
    return surveys


def merged(first: dict[str, Survey], second: dict[str, Survey]) -> dict[str, Survey]:
    """Leaves both as they were, since a scheduler may run a merge twice."""
    surveys = deepcopy(first)
    for name, own in surveys.items():
        own.merge(second[name])
    return surveys

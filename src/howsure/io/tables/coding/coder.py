"""From cells to the codes of states. Coders pickle, so that workers can run them."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from howsure.core.arrays import Codes, Floats
from howsure.core.dataset import MISSING, Dataset, Origin
from howsure.core.errors import HowsureError, listing, unknown_name
from howsure.core.labels import as_number, label
from howsure.core.schema import Schema, Variable
from howsure.io.tables.coding.notation import written
from howsure.io.tables.coding.ranges import Ranges, bins_holding
from howsure.io.tables.coding.spelling import Spelling
from howsure.io.tables.sources.source import Chunk, Result, texts_of

UNSEEN = -2


class ColumnCoder:
    def __init__(self, variable: Variable, spelling: Spelling, ranges: Ranges | None = None) -> None:
        """`ranges` is for a binned column that has some."""
        self.variable, self.spelling, self.ranges = variable, spelling, ranges
        self.keeps_ranges = ranges is not None and variable.grid is not None
        self.merged: dict[str, str] = {}  # spellings taken for a state that they match but for case
        self._blank = MISSING if variable.blank_state is None else len(variable.states) - 1
        exact = {state: code for code, state in enumerate(variable.states)}
        self._states = exact if spelling.literal else {label(own): exact[own] for own in reversed(exact)} | exact
        self._aliases = {alias: exact[state] for alias, state in variable.aliases if state in exact}
        keys = [spelling.key(state if spelling.literal else label(state)) for state in variable.states]
        shared = Counter(keys)
        self._keys = {key: code for code, key in enumerate(keys) if shared[key] == 1}
        self._codes = {"": self._blank} | exact

    def code(self, text: str) -> int:
        """A state's code, MISSING or UNSEEN. A bare number is UNSEEN here even if a bin holds it."""
        if text not in self._codes and (code := self._find(text.strip())) != UNSEEN:
            self._codes[text] = code
        return self._codes.get(text, UNSEEN)

    def _find(self, text: str) -> int:
        spelt = self.spelling.label(text)
        for form in (text, spelt):
            if form in self._states:
                return self._states[form]
        if self.spelling.is_missing(text):
            return self._blank
        if spelt in self._aliases:
            return self._aliases[spelt]
        if self.variable.levels is not None and (held := self.variable.find(spelt)) is not None:
            return held
        if (code := self._keys.get(self.spelling.key(spelt), UNSEEN)) != UNSEEN:
            self.merged[spelt] = self.variable.states[code]
        return code

    def is_blank(self, text: str) -> bool:
        return self.code(text) == self._blank and text.strip() not in self._states

    def encode(self, chunk: Chunk, out: Codes) -> tuple[Floats | None, Floats | None]:
        """Fill `out` with the codes. Returns each line's number and bounds, as far as the variable keeps them."""
        variable, column = self.variable, chunk[self.variable.name]
        if variable.cuts is None:
            codes = np.array([self.code(text) for text in texts_of(column.values)], np.int16)
            np.take(codes, column.codes, out=out, mode="clip")
            return None, None
        numbers = self.spelling.numbers(column.values)
        codes, others = np.searchsorted(variable.cuts, numbers).astype(np.int16), np.isnan(numbers)
        if variable.levels is not None:
            codes[(numbers < variable.levels[0]) | (numbers > variable.levels[-1])] = UNSEEN
        codes[others] = [self.code(text) for text in texts_of(column.values[others])]
        np.take(codes, column.codes, out=out, mode="clip")
        if self.ranges is None:
            return numbers[column.codes] if variable.grid else None, None
        bounds, censored = self.ranges.bounds(chunk), self.ranges.censored(chunk)
        ranged = ~np.isnan(bounds[0])
        out[censored & (out != self._blank)] = MISSING
        if variable.grid is None:
            out[ranged] = bins_holding(variable.cuts, bounds[:, ranged], UNSEEN)
            return None, None
        out[ranged] = MISSING
        return np.where(censored, np.nan, numbers[column.codes]), bounds


@dataclass(frozen=True)
class ChunkCoder:
    """A variable that has no coder is MISSING throughout."""

    schema: Schema
    coders: Sequence[ColumnCoder]
    weigh: Callable[[Chunk], Floats] | None = None
    origin: Origin = Origin()  # noqa: RUF009

    def __call__(self, chunk: Chunk) -> Dataset:
        lines = len(next(iter(chunk.values())).codes)
        codes = np.full((len(self.schema), lines), MISSING, np.int16)
        numbers = {own.name: np.full(lines, np.nan) for own in self.schema if own.grid}
        bounds = {}
        for coder in self.coders:
            name = coder.variable.name
            own_numbers, own_bounds = coder.encode(chunk, codes[self.schema.index(name)])
            if own_numbers is not None:
                numbers[name] = own_numbers
            if own_bounds is not None:
                bounds[name] = own_bounds
        weights = None if self.weigh is None else self.weigh(chunk)
        return Dataset(self.schema, codes, weights, self.origin, numbers, bounds=bounds)

    def run(self, task: Callable[[Iterable[Dataset]], Result], chunks: Iterable[Chunk]) -> Result:
        return task(map(self, chunks))


def unseen_error(variable: Variable, row: int, text: str, advice: str) -> HowsureError:
    place = f"In row {row:,} of column {variable.name!r}"
    if variable.levels is not None and as_number(text) is not None:
        return HowsureError(f"{place}, {text[:60]} is beyond the levels that the network allows. {advice}")
    if variable.cuts is not None:
        bins = listing(variable.states, 8)
        if (cell := written(text)) and cell.marks:  # a range, or a number that its status censors
            return HowsureError(
                f"{place}, {text[:60]} is only a limit, and no one of the bins {bins} holds it. {advice}"
            )
        return HowsureError(f"{place}, {text[:60]!r} is neither a number nor one of the bins {bins}. {advice}")
    return HowsureError(f"{place}, {unknown_name('known state', text[:60], variable.states)} {advice}")

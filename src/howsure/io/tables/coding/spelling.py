"""How one column writes its states, its numbers and its missing values."""

import math
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.labels import as_number, label
from howsure.io.tables.coding.notation import Written, written
from howsure.io.tables.sources.source import Values

_DASHES = r"[-–—−]+"
_USUAL_MARKERS = re.compile(
    rf"|\?|na|n/a|n\.a\.?|nan|null|<na>|\\n|\.+|\*+|{_DASHES}"
    r"|#[¡¿]?[^\W\d][\w/]*[!?]|#n/?[abdv]|#getting_data|#####+|err:\d{3}"  # spreadsheets' errors, in any language
)


@lru_cache(2**13)
def fold(state: str) -> str:
    """What spellings share that differ only in case, in spacing or in how accents are stored."""
    return " ".join(unicodedata.normalize("NFKC", state).casefold().split())


def is_usual_marker(text: str) -> bool:
    return _USUAL_MARKERS.fullmatch(fold(text)) is not None


def _infinity(text: str) -> float | None:
    with suppress(ValueError):
        return number if math.isinf(number := float(text)) else None
    return None


@dataclass(frozen=True)
class Spelling:
    markers: tuple[str, ...] = ()  # those that the user gave
    usual_markers: bool = True
    dashes: bool = False  # whether - is a state
    stars: bool = False  # whether * is
    decimal: str = "."  # how 1.234 and 1,234 are read; "" where they are not numbers
    literal: bool = False  # whether 1.1 and 1.10 are different states
    cased: bool = False  # whether Aa and aa are
    bins: tuple[str, ...] = ()  # names of states, such as >60, which are no ranges

    @cached_property
    def _given(self) -> frozenset[str]:
        return frozenset({"", *map(fold, self.markers)})

    @cached_property
    def _infinities(self) -> list[float]:
        """Those among the markers, each of which has many spellings."""
        return list(filter(None, map(_infinity, self.markers)))

    def is_given_marker(self, text: str) -> bool:
        return fold(self.label(text)) in self._given or bool(self._infinities and _infinity(text) in self._infinities)

    def is_missing(self, text: str) -> bool:
        is_state = (self.dashes and re.fullmatch(_DASHES, text.strip())) or (self.stars and "*" in text)
        usual = self.usual_markers and is_usual_marker(text) and not is_state
        return usual or (self.is_given_marker(text) if self.markers else not text.strip())

    def key(self, state: str) -> str:
        return state if self.cased else fold(state).removesuffix(".")

    def label(self, text: str) -> str:
        text = unicodedata.normalize("NFC", text.strip())
        cell = written(text) if self.decimal and not (text.isascii() and text.isdigit()) else None
        if self.literal or cell is None or not cell.marks or cell.unit or cell.bound or text[-1] in ")-":
            return text if self.literal and cell else label(text)
        plain = cell.plain(self.decimal)
        return label(as_number(plain) or plain if cell.exponent[1:2] in ("+", "-") else plain)

    def bounds(self, values: Values) -> Floats:
        """(2, values): the range that each of such texts as <5 and 365+ spells, and NaN for any other value."""
        bounds = np.full((2, len(values)), np.nan)
        for place, text in enumerate(values.tolist() if values.dtype == object else ()):
            if (cell := self._written(text)) and cell.bound:
                bounds[:, place] = cell.bounds(self.decimal or ".")
        return bounds

    def _written(self, text: str) -> Written | None:
        if text.strip() in self.bins or (self.markers and self.is_given_marker(text)):
            return None
        return cell if (cell := written(text)) and cell.marks else None

    def numbers(self, values: Values) -> Floats:
        """The number that each value spells. NaN for markers, ranges and other text."""
        if values.dtype == object:
            import polars as pl

            texts = values.tolist()
            plain = [text.replace(".", "?").replace(",", ".") for text in texts] if self.decimal == "," else texts
            numbers = pl.Series(plain, dtype=pl.String).cast(pl.Float64, strict=False).to_numpy(writable=True)
            for place in np.flatnonzero(np.isnan(numbers)).tolist():
                if (cell := self._written(texts[place])) and not cell.bound:
                    numbers[place] = cell.number(self.decimal or ".")
        else:
            numbers = values.copy()
        if coded := [own for own in (*map(as_number, self.markers), *self._infinities) if own is not None]:
            numbers[np.isin(numbers, coded)] = np.nan
        return numbers

"""What every file or frame looks like from here on: named columns, a bounded chunk of lines at a time."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from howsure.core.errors import HowsureError, TooLargeError, listing, unknown_name
from howsure.core.schema import repeated

Result = TypeVar("Result")
Values: TypeAlias = NDArray[Any]  # texts as objects, with "" for a blank, or float64 with NaN

CHUNK_CELLS = 2**21
MAX_COLUMNS = 200_000
FORMULA = r"^['\s]*[-=+@]"  # a spreadsheet runs a cell that starts so, unless an apostrophe comes first


@dataclass(frozen=True)
class Column:
    """Line i holds values[codes[i]]. A value may be there twice, or be in no line."""

    values: Values
    codes: NDArray[Any]

    @classmethod
    def of(cls, values: Collection[str] | Values, codes: NDArray[Any]) -> "Column":
        narrow = codes.astype(np.min_scalar_type(len(values)))
        return cls(values if isinstance(values, np.ndarray) else as_values(values), narrow)

    def text_at(self, line: int) -> str:
        return texts_of(self.values[[self.codes[line]]])[0].strip()

    def holds(self, test: Callable[[str], object]) -> NDArray[np.bool_]:
        return np.fromiter(map(bool, map(test, texts_of(self.values))), bool)[self.codes]


Chunk: TypeAlias = dict[str, Column]


def as_values(texts: Collection[str]) -> Values:
    return np.fromiter(texts, object, len(texts))


def texts_of(values: Values) -> list[str]:
    return values.tolist() if values.dtype == object else [float_text(number) for number in values.tolist()]


def float_text(number: float) -> str:
    text = "" if math.isnan(number) else repr(number)
    return text + "0" if text[-4:-3] == "." and "e" not in text else text  # as 1.234 could be taken for thousands


def chunk_lines(columns: int) -> int:
    return max(1000, min(CHUNK_CELLS // max(columns, 1), 2**18))


def column_names(table: str, headings: Sequence[str]) -> list[str]:
    if len(headings) > MAX_COLUMNS:
        raise TooLargeError(f"{table} has {len(headings):,} columns, and the limit is {MAX_COLUMNS:,}. Choose fewer.")
    names = [heading or f"column_{number}" for number, heading in enumerate(headings, 1)]
    if twice := repeated(names):
        raise HowsureError(
            f"{table} has more than one column named {listing(twice)}. Give each column its own name or, "
            "if a file's first row is data, pass header=False (--no-header)."
        )
    return names


class Source(ABC):
    library = "polars"
    in_memory = False
    remote = False  # whether it has a `reduce` that runs where its parts live
    usual_decimal: str | None = "."  # the mark that such sources mostly have, if there is one
    weights: str | None = None  # a column that the format itself says counts cases

    def __init__(self, name: str, headings: Iterable[object]) -> None:
        self.name = name
        given = [str(heading).strip() for heading in headings]
        self.names = self.headings = column_names(str(self), given)  # `rename` leaves the headings
        self.unnamed = {name for name, heading in zip(self.names, given, strict=True) if not heading}
        self.declared: dict[str, tuple[str, ...]] = {}  # states that are closed and in order
        self.categories: dict[str, tuple[str, ...]] = {}  # values that count as seen, in order
        self.aliases: dict[str, Mapping[str, str]] = {}  # the state that a code or a label stands for
        self.non_answers: dict[str, Mapping[str, str]] = {}  # the code of each label, such as "Refused", among numbers
        self.kinds: dict[str, Literal["text", "categories", "dates"]] = {}  # where the source says that it is no number
        self.unusable: dict[str, str] = {}  # the type of columns that hold no single values
        self.samples: dict[str, Collection[str]] = {}  # some texts of each column, where they come cheaply
        self.notices: list[str] = []

    def __str__(self) -> str:
        return self.name or "The table"

    @abstractmethod
    def parts(self, places: list[int], whole: bool) -> Iterator[tuple[Any, list[Column]]]:
        """The columns at these places, in row order. If `whole`, each part comes beside a polars frame of all."""

    def places(self, names: Iterable[str]) -> list[int]:
        places = {name: place for place, name in enumerate(self.names)}
        return [places[name] for name in names]

    def chunks(self, names: Sequence[str]) -> Iterator[Chunk]:
        return (dict(zip(names, columns, strict=True)) for _, columns in self.parts(self.places(names), False))

    def rename(self, new: Mapping[str, str]) -> None:
        self.names = [new.get(name, name) for name in self.names]
        facts: list[dict[str, Any]] = [self.declared, self.categories, self.unusable, self.samples]
        facts += [self.aliases, self.non_answers, self.kinds]
        for own in facts:
            own.update({new[name]: own.pop(name) for name in new if name in own})

    def require(self, names: Iterable[str]) -> None:
        present, names = set(self.names), list(dict.fromkeys(names))
        if absent := [name for name in names if name not in present]:
            error = unknown_name(f"column of {self.name or 'the table'}", absent[0], self.names)
            others = [f"It lacks {listing(absent[1:], 10)} too."] if absent[1:] else []
            raise HowsureError(" ".join([str(error), *others, *self.notices]))
        for name in self.unusable.keys() & names:
            raise HowsureError(f"Column {name!r} holds {self.unusable[name]} values. Give one plain value in a cell.")

"""Tables in delimited text. pyarrow parses them, because it also works in a forked process and reports ragged lines."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow import csv as arrow_csv

from howsure.core.errors import HowsureError, TooLargeError, warn
from howsure.core.files import reading
from howsure.core.limits import readable_bytes
from howsure.core.parallel import on_threads, thread_count
from howsure.io.tables.options import CheckedOptions
from howsure.io.tables.sources.layout import find_heading, guess_quote, guess_separator
from howsure.io.tables.sources.source import FORMULA, Column, Source

BLOCK_SIZE = 2**22
MAX_LINE_SIZE = 2**24
_SAMPLE_SIZE, _SAMPLE_LINES = 2**16, 40
_OTHER_FORMAT = re.compile(r'\s*(\[?\s*\{\s*"|<\?xml|<!doctype|<html)', re.IGNORECASE)
_MOST_THREADS = 4  # more could not be fed, and each holds blocks in memory
_ASCII_SEPARATOR = "\x1f"  # stands in for any separator of several bytes


class _Parsed(NamedTuple):
    text: str
    table: Any
    ragged: list[Any]
    closed: bool  # whether the text ends outside quotes


class DelimitedSource(Source):
    def __init__(self, path: Path, name: str, options: CheckedOptions, gzipped: bool) -> None:
        self.name, self._path, self._options, self._gzipped = name, path, options, gzipped
        self._skipped, self._quotes_doubted = options.skip_rows or 0, False
        with self._open() as file:
            lines = io.StringIO(self._read(file, _SAMPLE_SIZE)).readlines()
            while len(lines) <= _SAMPLE_LINES and sum(map(len, lines)) < MAX_LINE_SIZE and (line := self._read(file)):
                lines.append(line)
        if options.separator is None and _OTHER_FORMAT.match("".join(lines[:5])):
            raise HowsureError(f"{name} is JSON or markup, not a table. Save it as CSV, or load it as a frame.")
        separator = options.separator
        if lines and (stated := re.fullmatch(r'"?sep=([^"\n])"?\s*', lines[0])):  # Excel's own hint
            separator, self._skipped, lines = separator or stated[1], self._skipped + 1, lines[1:]
        self._quote = quote = guess_quote("".join(lines)[:_SAMPLE_SIZE])
        self._separator = separator or guess_separator(lines, quote, spaces=".csv" not in name.lower())
        self._cut = self._separator if self._separator.isascii() else _ASCII_SEPARATOR
        self._cell_start = rf"(?<![^\n{re.escape(self._cut)}])"
        self._quoted = rf"{quote}(?:[^{quote}]++|{quote * 2})*+(?:{quote}|\Z)"
        self.usual_decimal = {",": ".", ";": ","}.get(self._separator)
        reader = csv.reader(lines, delimiter=self._separator, quotechar=quote, skipinitialspace=True)
        try:
            ends = dict((reader.line_num, record) for record in reader)  # noqa: C402
        except csv.Error as error:
            raise HowsureError(f"Can't read {name}: {error}. Look for a {quote} that is never closed.") from error
        records = list(ends.values())
        heading = find_heading(records, options, name)
        self._skipped += [0, *ends][heading.start]
        super().__init__(name, map(_unguarded, heading.names))
        self.notices = heading.notices
        if len(self.names) == 1 and separator is None and guess_separator(lines, quote, spaces=True) == " ":
            self.notices.append(
                f"{name} was read as one column, {self.names[0][:60]!r}, as its name says that commas separate the "
                "cells. If spaces do, pass separator='space' (--separator space)."
            )
        body = [record for record in records[heading.start :] if len(record) == len(self.names)]
        self.samples = dict(zip(self.names, zip(*body, strict=True), strict=False))

    @contextmanager
    def _open(self) -> Iterator[io.TextIOWrapper]:
        """The file as text, from its first line that is not passed over."""
        encoding = self._options.encoding
        with reading(self.name), gzip.open(self._path) if self._gzipped else self._path.open("rb") as binary:
            try:
                file = io.TextIOWrapper(binary, "utf-8-sig" if encoding.lower() in ("utf-8", "utf8") else encoding)
                for _ in islice(iter(lambda: self._read(file), ""), self._skipped):
                    pass
                yield file
            except UnicodeError as error:
                raise HowsureError(
                    f"{self} is not {encoding} text ({getattr(error, 'reason', error)}). If it is a table, say how it "
                    "is encoded with encoding= (--encoding): Windows programs often write 'cp1252' or 'utf-16'."
                ) from error
            except (EOFError, zlib.error) as error:
                raise HowsureError(f"Can't read {self}: it is damaged or cut off. Get a whole copy.") from error

    def _read(self, file: io.TextIOWrapper, size: int = 0) -> str:
        """So many characters, and the rest of their last line."""
        start = file.read(size)
        text = start + file.readline(MAX_LINE_SIZE)
        if "\0" in text:
            raise UnicodeError("it holds NUL characters")
        if len(text) - len(start) == MAX_LINE_SIZE:
            raise TooLargeError(f"{self} has a line past the limit of {readable_bytes(MAX_LINE_SIZE)}. Is it a table?")
        return text

    def _blocks(self, file: io.TextIOWrapper) -> Iterator[str]:
        """They seldom end within a quoted cell. A lone quote, as for inches, must not make one endless."""
        while text := self._read(file, BLOCK_SIZE):
            lines, quotes = [text], text.count(self._quote) if self._quote in text else 0
            while quotes % 2 and len(lines) < 1000 and (line := self._read(file)):
                lines.append(line)
                quotes += line.count(self._quote)
            yield "".join(lines if lines[-1].endswith("\n") else [*lines, "\n"])

    def parts(self, places: list[int], whole: bool) -> Iterator[tuple[Any, list[Column]]]:
        read = list(range(len(self.names))) if whole else places
        unfinished, threads = "", min(thread_count(), _MOST_THREADS)
        with self._open() as file:
            blocks = on_threads(lambda text: (text, self._parse(text, read)), self._blocks(file), threads)
            for number, (text, parsed) in enumerate(blocks, 1):
                parsed = self._parse(text := unfinished + text, read) if unfinished else parsed
                if len(unfinished := "" if parsed.closed else text) > BLOCK_SIZE + MAX_LINE_SIZE:
                    break
                if parsed.closed and len((columns := self._columns(self._mended(parsed, read, number), read))[0].codes):
                    yield (self._frame(columns), [columns[place] for place in places]) if whole else (None, columns)
        if unfinished:
            *_, opened = re.finditer(f"{self._cell_start} *{self._quoted}", unfinished)
            line = self._line(number, unfinished[opened.start() :])
            raise HowsureError(f"Line {line:,} of {self} opens a {self._quote} that is never closed. Close it.")

    def _line(self, blocks: int, rest: str) -> int:
        """The line at which so many blocks have this text left."""
        with self._open() as file:
            lines = sum(text.count("\n") for text in islice(self._blocks(file), blocks))
        return self._skipped + lines - rest.count("\n") + 1

    def _parse(self, text: str, places: list[int]) -> _Parsed:
        text = text.replace(self._separator, self._cut)
        if self._cut == " ":
            text = re.sub(rf"(?m){self._cell_start}({self._quoted})|^ +| +$|( ) +", r"\1\2", text)
        elif self._quote in text and f" {self._quote}" in text:  # pyarrow sees a quote only at the start of a cell
            text = re.sub(rf"{self._cell_start} *({self._quoted})", r"\1", text)
        names, ragged = [str(place) for place in range(len(self.names))], list[Any]()
        last = f"\0{self._cut}" * len(names)  # a ragged line that an open quote would swallow
        data, wanted = (text + last).encode(), [names[place] for place in places]
        table = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            arrow_csv.ParseOptions(
                delimiter=self._cut, quote_char=self._quote, newlines_in_values=True,
                ignore_empty_lines=len(names) > 1 or not self._options.keep_empty_rows,
                invalid_row_handler=lambda row: ragged.append(row) or "skip",  # type: ignore[func-returns-value]
            ),
            arrow_csv.ConvertOptions(
                check_utf8=False, include_columns=wanted,
                column_types=dict.fromkeys(wanted, pa.dictionary(pa.int32(), pa.string())),
            ),
        )  # fmt: skip
        return _Parsed(text, table, ragged[:-1], bool(ragged) and ragged[-1].text == last)

    def _mended(self, parsed: _Parsed, places: list[int], block: int) -> _Parsed:
        """A separator too many or too few at the end of a line is harmless, if no named column is at stake."""
        text, pieces, done = "\n" + parsed.text if parsed.ragged else "", [], 0
        for row in parsed.ragged:
            start = text.index(f"\n{row.text}\n", done) + 1
            extra, filled = row.actual_columns - len(self.names), row.text.rstrip(f"{self._cut} \t{self._quote}")
            mended = row.text.rsplit(self._cut, max(extra, 0))[0] + self._cut * -extra
            if filled and (len(mended) < len(filled) or not self.unnamed.issuperset(self.names[row.actual_columns :])):
                line = self._line(block, text[start:])
                raise HowsureError(
                    f"Line {line:,} of {self} has {row.actual_columns} cell{'s' * (row.actual_columns > 1)}, "
                    f"but the table has {len(self.names)}: {row.text[:60]!r}. Mend or remove the line, and quote any "
                    f"cell that holds {self._separator!r}. If that is not the separator, give separator= (--separator)."
                )
            pieces += [text[done:start], mended if filled else ""]
            done = start + len(row.text)
        return self._parse("".join([*pieces, text[done:]])[1:], places) if pieces else parsed

    def _columns(self, parsed: _Parsed, places: list[int]) -> list[Column]:
        columns = [self._column(*pair) for pair in zip(places, parsed.table.columns, strict=True)]
        empty = np.full(parsed.table.num_rows, not self._options.keep_empty_rows)
        for column in sorted(columns, key=lambda column: len(column.values)):
            if not (empty := empty & ~column.holds(str.strip)).any():
                return columns
        if len(places) < len(self.names):  # a row is empty only if its other cells are too
            every = list(range(len(self.names)))
            columns = self._columns(self._parse(parsed.text, every), every)
            return [columns[place] for place in places]
        return [Column(column.values, column.codes[~empty]) for column in columns]

    def _column(self, place: int, array: Any) -> Column:
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
        cells = array.dictionary.to_pylist()
        if self._cut != self._separator:
            cells = [cell.replace(self._cut, self._separator) for cell in cells]
        joined, last = "".join(cells), len(self.names) - 1
        # Two stray quotes in a column, such as ditto marks, make one well-formed cell of the rows between them.
        for cell in cells if "\n" in joined and last else ():
            cuts = [line.count(self._separator) for line in re.split("\n+", cell)]
            if len(cuts) > 1 and cuts == [last - place, *[last] * (len(cuts) - 2), place] and not self._quotes_doubted:
                self._quotes_doubted = True
                warn(
                    f"A quoted cell in column {self.names[place]!r} of {self} runs over {len(cuts):,} lines that look "
                    f"like rows: {cell[:60]!r}. If they are rows, remove the stray {self._quote} at each end."
                )
        return Column.of(list(map(_unguarded, cells)) if "'" in joined else cells, np.from_dlpack(array.indices))

    def _frame(self, columns: list[Column]) -> Any:
        cells = ([text.lstrip(" ") or None for text in column.values] for column in columns)
        series = (pl.Series(name, own, pl.String) for name, own in zip(self.headings, cells, strict=True))
        return pl.DataFrame([own.gather(column.codes) for own, column in zip(series, columns, strict=True)])


def _unguarded(text: str) -> str:
    return text[1:] if text[:1] == "'" and re.match(FORMULA, text) else text

"""From whatever was given as data to a Source."""

import glob
import os
import shutil
import sys
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from pathlib import Path
from tempfile import mkstemp
from typing import Any

import narwhals as nw
import polars as pl

from howsure.core.errors import HowsureError, listing
from howsure.core.files import PathLike, as_path, reading
from howsure.core.labels import sort_states
from howsure.io.foreign import is_foreign, read_foreign
from howsure.io.tables.options import CheckedOptions
from howsure.io.tables.sources import frames
from howsure.io.tables.sources.delimited import DelimitedSource
from howsure.io.tables.sources.source import Column, Source, column_names
from howsure.io.tables.sources.workbook import open_workbook

_GZIP, _PARQUET, _WORKBOOKS = b"\x1f\x8b", b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_source(data: Any, options: CheckedOptions) -> Source:
    paths = data if isinstance(data, list | tuple) and data else [data]
    if all(isinstance(path, str | os.PathLike) for path in paths):
        files = [_open_path(path, options) for given in paths for path in _matches(given)]
        name = as_path(paths[0]).name if len(paths) == 1 else f"{files[0].name} and {len(files) - 1} more"
        return files[0] if len(files) == 1 else _Files(name, files)
    if nw.dependencies.is_pandas_dataframe(data):
        return frames.PandasSource(data)
    if nw.dependencies.is_dask_dataframe(data):
        return frames.DaskSource(data)
    with frames.frame_errors(""):
        if not nw.dependencies.is_pyarrow_table(data):
            return frames.PolarsSource(_as_polars(data))
        named = data.rename_columns(column_names("The table", data.column_names))
        return frames.ArrowSource(named.replace_schema_metadata(data.schema.metadata))


def _open_file(path: Path, name: str, options: CheckedOptions) -> Source:
    """Each format of file is told here, by its first bytes or by the suffix of its `name`."""
    with path.open("rb") as file:
        start = file.read(8)
    if start.startswith(_WORKBOOKS):
        return open_workbook(path, name, options)
    if options.sheet is not None:
        raise HowsureError(f"{name} is not a workbook, so it has no sheets. Leave out sheet= (--sheet).")
    if is_foreign(path):
        table = read_foreign(path, None if options.encoding == "utf-8" else options.encoding)  # SPSS names its own
        return frames.ForeignSource(table.blanked(options.markers), name)
    if start.startswith(_PARQUET) and not start[4:].decode("latin-1").isprintable():
        with frames.frame_errors(name):
            return frames.ParquetSource(path, name)
    return DelimitedSource(path, name, options, gzipped=start.startswith(_GZIP))


def _as_polars(data: Any) -> pl.DataFrame | pl.LazyFrame:
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return data
    if isinstance(frame := nw.from_native(data, eager_only=True, pass_through=True), nw.DataFrame):
        return frame.to_polars()
    if nw.dependencies.is_into_series(data):
        raise HowsureError("This is one row or column, not a table. Pass a frame, such as frame.iloc[[0]] for one row.")
    if hasattr(data, "__arrow_c_stream__"):
        return pl.DataFrame(data)
    if isinstance(data, list | tuple) and all(isinstance(record, Mapping) for record in data):
        names = dict.fromkeys(name for record in data for name in record)
        data = {name: [record.get(name) for record in data] for name in names}
    if not isinstance(data, Mapping):
        raise HowsureError(
            "Data must be a file's path, a pandas, polars, Arrow or Dask frame, a list of dicts or a Dataset, "
            f"not a {type(data).__name__}."
        )
    lengths = {len(own) if hasattr(own, "__len__") and not isinstance(own, str) else -1 for own in data.values()}
    if len(lengths) > 1 or -1 in lengths:
        raise HowsureError("A dict of columns needs lists of the same length. Put a single row in a list: [{...}].")
    return pl.DataFrame([frames.series_of(str(name), list(cells)) for name, cells in data.items()])


def _matches(given: PathLike) -> list[Path]:
    path = as_path(given)
    if "://" in str(given) or "\n" in str(given) or "\0" in str(given):
        raise HowsureError(f"{str(given)[:60]!r} is not a file's path. Save the table as a file, and give its path.")
    with reading(given):
        if path.is_dir():
            raise HowsureError(f"{given} is a folder. Name a file, or several with a pattern such as {path / '*.csv'}.")
        if path.exists() or not any(mark in str(path) for mark in "*?["):
            return [path]
    found = [match for match in glob.glob(str(path), recursive=True) if Path(match).is_file()]  # noqa: PTH207
    if not found:
        raise HowsureError(f"No file matches {given}. Check the path and the pattern.")
    return [Path(match) for match in sort_states(found)]


def _open_path(path: Path, options: CheckedOptions) -> Source:
    """A pipe can't be looked into and then read, so it is kept in a private file for as long as it is needed."""
    piped = str(path) == "-"
    if piped and (not hasattr(sys.stdin, "buffer") or sys.stdin.isatty()):
        raise HowsureError("'-' means standard input, but nothing is piped in. Pipe a table in, or name a file.")
    with reading(path):
        if not piped and path.is_file():
            return _open_file(path, path.name, options)
        handle, name = mkstemp(prefix="howsure-")
        with ExitStack() as cleanup:
            cleanup.callback(Path(name).unlink, missing_ok=True)
            with os.fdopen(handle, "wb") as file, nullcontext(sys.stdin.buffer) if piped else path.open("rb") as pipe:
                shutil.copyfileobj(pipe, file)
            source = _open_file(Path(name), "standard input" if piped else path.name, options)
            weakref.finalize(source, cleanup.pop_all().close)
        return source


class _Files(Source):
    """Tables with the same columns, one after another."""

    def __init__(self, name: str, files: Sequence[Source]) -> None:
        self._files, first = files, files[0]
        super().__init__(name, first.names)
        for file in files:
            if odd := sorted(set(file.names) ^ set(first.names)):
                raise HowsureError(f"Of {first} and {file}, only one has {listing(odd)}. Choose files of one kind.")
            self.unusable |= file.unusable
            self.kinds |= file.kinds
            self.non_answers |= {at: {**self.non_answers.get(at, {}), **own} for at, own in file.non_answers.items()}
            self.categories |= {own: (*self.categories.get(own, ()), *more) for own, more in file.categories.items()}
        self.declared = {at: own for at, own in first.declared.items() if all(f.declared.get(at) == own for f in files)}
        self.aliases = {at: own for at, own in first.aliases.items() if all(f.aliases.get(at) == own for f in files)}
        self.usual_decimal = first.usual_decimal if len({file.usual_decimal for file in files}) == 1 else None
        self.unnamed, self.samples, self.weights = first.unnamed, first.samples, first.weights
        self.notices = [notice for file in files for notice in file.notices][:5]

    def parts(self, places: list[int], whole: bool) -> Iterator[tuple[Any, list[Column]]]:
        for file in self._files:
            order = file.places(self.headings)
            for frame, columns in file.parts([order[place] for place in places], whole):
                yield pl.DataFrame([frame.to_series(place) for place in order]) if whole else None, columns

"""Tables that are frames already: polars (eager or lazy), Arrow and Parquet, pandas, Dask, and our own Dataset."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from howsure.core.arrays import Floats
from howsure.core.dataset import Dataset
from howsure.core.errors import HowsureError, import_extra, listing
from howsure.core.labels import label, sort_states
from howsure.core.schema import Schema
from howsure.io.foreign import ForeignTable
from howsure.io.tables.forking import require_polars_threads
from howsure.io.tables.output.frames import decode
from howsure.io.tables.sources.short_texts import short_texts
from howsure.io.tables.sources.source import Chunk, Column, Result, Source, chunk_lines, column_names, float_text

_BLANK_TYPES = ("NoneType", "NAType", "NaTType", "MaskedConstant")  # by name, as pandas may be absent
_TYPES_WITH_NAN = (float, np.floating, np.datetime64, np.timedelta64)
_SAMPLE_LINES = 20


@contextmanager
def frame_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, pa.ArrowException, OSError, UnicodeError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        advice = "Check that the file is whole." if name else "Give a frame with plain values in its columns."
        raise HowsureError(f"Can't read {name or 'the table'}: {reason}. {advice}") from error


class PolarsSource(Source):
    def __init__(self, frame: pl.DataFrame | pl.LazyFrame, name: str = "") -> None:
        self._frame: Any = frame
        self.in_memory = isinstance(frame, pl.DataFrame)
        if not self.in_memory:
            require_polars_threads("Reading a lazy frame")
        schema = frame.collect_schema()
        super().__init__(name, schema.names())
        for place, (column, dtype) in enumerate(zip(self.names, schema.dtypes(), strict=True)):
            if isinstance(dtype, pl.Enum) and len(dtype.categories):
                self.declared[column] = _labels(dtype.categories)
            elif dtype.is_nested() or dtype == pl.Binary:
                self.unusable[column] = str(dtype.base_type())
            elif dtype in (pl.String, pl.Categorical) and isinstance(frame, pl.DataFrame):
                self.samples[column] = [cell or "" for cell in frame.to_series(place).head(_SAMPLE_LINES)]

    def parts(self, places: list[int], whole: bool) -> Iterator[tuple[Any, list[Column]]]:
        with frame_errors(self.name):
            for batch in self._batches(list(range(len(self.names))) if whole else places):
                series = batch.get_columns()
                if batch.height:
                    yield batch, [_polars_column(own) for own in ([series[at] for at in places] if whole else series)]

    def _batches(self, places: list[int]) -> Iterable[pl.DataFrame]:
        """By position, as polars takes some names for patterns."""
        if isinstance(frame := self._frame, pl.DataFrame):
            return pl.DataFrame([frame.to_series(place) for place in places]).iter_slices(chunk_lines(len(places)))
        return frame.select(pl.nth(places)).collect_batches(chunk_size=chunk_lines(len(places)))


class ForeignSource(PolarsSource):
    """Another program's table, with all that its file declares."""

    def __init__(self, table: ForeignTable, name: str) -> None:
        super().__init__(table.frame, name)
        names, self.weights = dict(zip(table.frame.columns, self.names, strict=True)), table.weights
        self.declared = {names[column]: _labels(states) for column, states in table.states.items() if states}
        self.aliases = {names[column]: own for column, own in table.aliases.items()}
        self.non_answers = {names[column]: own for column, own in table.non_answers.items()}
        self.kinds = {names[column]: "text" for column in table.texts}
        self.kinds.update({names[column]: "dates" for column in table.dates})


class ArrowSource(PolarsSource):
    """polars forgets a dictionary's order and its unused values."""

    def __init__(self, table: Any, name: str = "") -> None:
        super().__init__(_from_arrow(table), name)
        for column, array in zip(self.names, table.columns, strict=True):
            if pa.types.is_dictionary(array.type) and column not in self.declared and array.num_chunks:
                states = _labels(cell for chunk in array.chunks for cell in chunk.dictionary.to_pylist())
                if array.type.ordered:
                    self.declared[column] = states
                elif table.schema.pandas_metadata:
                    self.categories[column], self.kinds[column] = states, "categories"
                else:  # others encode any column so, to save room, in the order that its values came
                    self.categories[column] = sort_states(states)


class ParquetSource(ArrowSource):
    def __init__(self, path: Path, name: str) -> None:
        from pyarrow.parquet import ParquetFile

        self._file = file = ParquetFile(path, buffer_size=2**16, pre_buffer=False)
        first = next(file.iter_batches(_SAMPLE_LINES, use_threads=False), None)
        super().__init__(file.schema_arrow.empty_table() if first is None else pa.Table.from_batches([first]), name)
        self.in_memory = False

    def _batches(self, places: list[int]) -> Iterator[pl.DataFrame]:
        every = self._file.schema_arrow.names
        names = [every[place] for place in places]
        for batch in self._file.iter_batches(chunk_lines(len(places)), columns=names, use_threads=False):
            yield _from_arrow(batch.select(names))


def _from_arrow(table: Any) -> pl.DataFrame:
    """Column by column, as polars' own way would hang in a forked process."""
    return pl.DataFrame(list(map(pl.Series, table.column_names, table.columns)))


def _labels(categories: Iterable[object]) -> tuple[str, ...]:
    return tuple(state for state in dict.fromkeys(label(cell_text(own)) for own in categories) if state)


def _polars_column(series: pl.Series) -> Column:
    series = series_of(series.name, series.to_list()) if series.dtype == pl.Object else series
    if series.dtype.is_float() or series.dtype.is_decimal():
        numbers = (series if series.dtype.is_float() else series.cast(pl.Float64)).to_numpy()
        values, codes = np.unique(numbers, return_inverse=True)
        if values.dtype != np.float64:  # by way of text, so that a 32-bit 0.1 stays 0.1
            values = pl.Series(values).cast(pl.String).cast(pl.Float64).to_numpy()
        return Column.of(values, codes)
    plain = series.cast(pl.String) if series.dtype in (pl.Categorical, pl.Enum, pl.Null, pl.Int128) else series
    if plain.dtype == pl.String and (column := short_texts(plain)):
        return column
    coded = plain.to_arrow(compat_level=pl.CompatLevel.newest()).dictionary_encode(null_encoding="encode")
    return Column.of([cell_text(value) for value in coded.dictionary.to_pylist()], np.from_dlpack(coded.indices))


def cell_text(value: object) -> str:
    if isinstance(value, str | int):
        return str(value)
    if type(value).__name__ in _BLANK_TYPES or (isinstance(value, _TYPES_WITH_NAN) and np.isnan(value)):
        return ""
    text = label(value).removesuffix(" 00:00:00")
    return float_text(float(text)) if text[-4:-3] == "." and text.lstrip("-").replace(".", "", 1).isdigit() else text


def series_of(name: str, cells: Sequence[object]) -> pl.Series:
    """Python values as a column: in their own type where they share one, and otherwise as labels."""
    kinds = {type(cell) for cell in cells} - {type(None)}
    if kinds in ({int}, {float}, {bool}, {int, float}):
        with suppress(OverflowError):
            return pl.Series(name, cells, dtype=pl.Float64 if float in kinds else None)
    return pl.Series(name, [cell_text(cell) or None for cell in cells], dtype=pl.String)


class PandasSource(PolarsSource):
    def __init__(self, frame: Any) -> None:
        names = column_names("The table", given := [str(name).strip() for name in frame.columns])
        super().__init__(_from_pandas(frame.head(_SAMPLE_LINES), names))
        self._frame, self.unnamed = frame, set(names) - set(given)
        for name, dtype in zip(self.names, frame.dtypes, strict=True):
            # Dask has a stand-in for categories that it does not know yet.
            if len(categories := getattr(dtype, "categories", ())) and "__UNKNOWN_CATEGORIES__" not in categories:
                (self.declared if dtype.ordered else self.categories)[name] = _labels(categories)
                self.kinds[name] = "categories"

    def _batches(self, places: list[int]) -> Iterator[pl.DataFrame]:
        step, names = chunk_lines(len(places)), [self.headings[place] for place in places]
        for part in (own.compute() for own in self._frame.to_delayed()) if self.remote else [self._frame]:
            yield from (_from_pandas(part.iloc[at : at + step, places], names) for at in range(0, len(part), step))


def _from_pandas(frame: Any, names: list[str]) -> pl.DataFrame:
    return pl.DataFrame([_pandas_series(name, series) for name, (_, series) in zip(names, frame.items(), strict=True)])


def _pandas_series(name: str, series: Any) -> pl.Series:
    if series.dtype.kind in "biuf" or sys.modules["pandas"].api.types.infer_dtype(series) == "string":
        return pl.Series(name, pa.array(series.sparse.to_dense() if hasattr(series, "sparse") else series))
    if series.dtype == object:
        return series_of(name, series.tolist())  # hashing would take True for 1, and fail on a list
    codes, values = series.factorize()
    return series_of(name, [None, *values.tolist()]).gather(codes + 1)


class DaskSource(PandasSource):
    """Surveyed and counted where its partitions live. Only `parts` brings rows here."""

    remote = True

    def __init__(self, frame: Any) -> None:
        super().__init__(frame._meta)
        self._frame, self.in_memory = frame, False

    def reduce(
        self, names: list[str], task: Callable[[Iterable[Chunk]], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        delayed = import_extra("dask", "dask", "Reading a Dask dataframe").delayed
        frame = self._frame[[self._frame.columns[place] for place in self.places(names)]]
        results = list(map(delayed(partial(_on_partition, names, task), pure=False), frame.to_delayed()))
        while len(results) > 1:
            pairs = [results[start : start + 2] for start in range(0, len(results), 2)]
            results = [delayed(merge)(*pair) if len(pair) == 2 else pair[0] for pair in pairs]
        return results[0].compute()


def _on_partition(names: list[str], task: Callable[[Iterable[Chunk]], Result], partition: Any) -> Result:
    return task(PandasSource(partition.set_axis(names, axis=1)).chunks(names))


def _with_ranges(labels: pl.Series, bounds: Floats) -> pl.Series:
    """The space tells a range from the name of a bin."""
    lines = np.flatnonzero(~np.isnan(bounds[0]))
    texts = [f"> {low!r}" if high == np.inf else f"<= {high!r}" for low, high in bounds[:, lines].T.tolist()]
    return labels.scatter(lines, pl.Series(texts, dtype=pl.String))


def dataset_source(data: Dataset, known: Schema) -> Source:
    """A table read before, to be coded again. Where `known` bins a variable, it gives any numbers that it has."""
    columns: list[pl.Series] = []
    for variable, labels in zip(data.schema, decode(data.schema, data.codes), strict=True):
        cuts = known[variable.name].cuts if variable.name in known else None
        if variable.blank_state is not None:
            labels = labels.scatter(np.flatnonzero(data.codes[len(columns)] == len(variable.states) - 1), None)
        if variable.name in data.bounds:
            labels = _with_ranges(labels, data.bounds[variable.name])
        if cuts is not None and variable.name in data.numbers:
            own = pl.Series(variable.name, data.numbers[variable.name], nan_to_null=True)
            only_numbers = own.null_count() == labels.null_count()
            labels = own if only_numbers else own.cast(pl.String).zip_with(own.is_not_null(), labels)
        elif cuts is not None and variable.cuts not in (None, cuts):
            raise HowsureError(
                f"This Dataset bins {variable.name!r} as {listing(variable.states, 6)}, but the model as "
                f"{listing(known[variable.name].states, 6)}. Give the file or frame itself, with its raw numbers."
            )
        columns.append(labels)
    return PolarsSource(pl.DataFrame(columns), data.origin.name)

"""The front door for data."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Unpack

import numpy as np

from howsure.core.dataset import ColumnNote, Dataset, Origin
from howsure.core.errors import HowsureError, unknown_name
from howsure.core.schema import Schema
from howsure.io.tables.coding.bins import Bins
from howsure.io.tables.coding.design import with_design
from howsure.io.tables.coding.names import matching_columns
from howsure.io.tables.coding.table import scan_source
from howsure.io.tables.options import ALL, Censored, CheckedOptions, Markers, ReadOptions, check_options
from howsure.io.tables.scanning import Scan
from howsure.io.tables.sources.source import Source

# A Dataset's labels are final.
AS_READ: ReadOptions = {"na_values": (), "decimal": ".", "cluster": False, "censored": False}


def read_data(
    source: Any, *, columns: Sequence[str] | None = None, states: Mapping[str, Sequence[object]] | None = None,
    bins: Mapping[str, Bins] | int | str | None = None, na_values: Markers | None = None,
    missing_as_state: bool | Sequence[str] = False, weights: str | None = None, weight_kind: str | None = None,
    cluster: str | Literal[False] | None = None, strata: str | None = None, censored: Censored | None = None,
    header: bool = True, skip_rows: int | None = None, encoding: str = "utf-8", separator: str | None = None,
    decimal: str | None = None, sheet: str | int | None = None,
) -> Dataset:  # fmt: skip
    """Read a table, making each column a variable with states. `notes` on the result says what became of each.

    Args:
        source: A path (delimited text, gzip, Parquet, Excel, SPSS, Stata, SAS, ARFF, Netica cases; a glob; "-" for
            standard input), a pandas, polars, Arrow or Dask frame, or a list of dicts.
        columns: The columns to use. Without it, all but IDs, dates and free text.
        states: Each named column's states, in order. They are kept when unseen, and any other value is an error.
        bins: For each named column, a number of quantile bins, a list of cut points, "width:4", "mdl:COLUMN" or "none".
            One such value, or the key "*", sets the rule for every numeric column with more than 12 different values.
        na_values: What marks a missing cell besides blanks and the usual markers, such as ? and NA: a list, or a dict
            of lists by column. An empty list turns the usual markers off.
        missing_as_state: Make missing cells the state "missing", in all columns or the named ones.
        weights: The column that holds each row's weight.
        weight_kind: "counts" if a row stands for so many observed cases, or "survey" if it is one sampled case.
        cluster: The column that tells which rows were sampled together. Without it, an identifier column whose values
            repeat is taken; False turns that off.
        strata: The column that tells the strata within which clusters were sampled.
        censored: Where a time is only a lower bound: {"time": {"status": 0}} says where status is 0 or blank.
            Without it, a table that plainly has a follow-up time stops; False takes the columns as they stand.
        header: False if a file has no header. The columns are then column_1, column_2 and so on.
        skip_rows, separator, decimal: The lines above the table, and its marks, where they are not told rightly.
        encoding: A text file's encoding.
        sheet: A workbook's sheet, by name or by number from 1.
    """
    options: Any = dict(locals())
    return as_dataset(options.pop("source"), **options)


def as_dataset(data: Any, **options: Any) -> Dataset:
    """As `scan`, with all the rows in memory."""
    return scan(data, **options).dataset()


def scan(
    data: Any, *, wanted: Sequence[str] | None = None, known: Schema | None = None, like: Origin | None = None,
    some: bool = False, **options: Unpack[ReadOptions],
) -> Scan:  # fmt: skip
    """Read any data argument, once.

    Only the `wanted` columns become variables, in that order. `known` variables keep their bins and states, and grow
    unless declared. `like` is how a model's first table was read, and stands in for options that are not given.
    With `some`, wanted columns may be absent, as long as one is there.
    """
    given, checked = check_options(options), check_options(options, like)
    if isinstance(data, Dataset):
        if replace(given, columns=None) != check_options({}):
            raise HowsureError("This Dataset has been read already. Give the options for reading to read_data.")
        data = _renamed(data, known) if known and like else data
        _check_censored_alike(data, checked)
        wanted = _present(wanted, given.columns or data.variables) if some else wanted
        data = _selected(data, wanted or given.columns or data.variables)
        return Scan.of(_recoded(data, known or data.schema, checked.missing_as_state))
    source, as_state = open_alike(data, checked, known, like), given.missing_as_state
    source.require([*given.na_values.keys() - {ALL}, *(() if isinstance(as_state, bool) else as_state)])
    checked = with_design(checked, source, like or Origin(), inherit_weights="weights" not in options)
    wanted = _present(wanted, given.columns or source.names) if some else wanted
    return scan_source(source, checked, wanted, known, like, inherit_censoring=given.censored is None)


def _check_censored_alike(data: Dataset, options: CheckedOptions) -> None:
    own = check_options({}, data.origin)
    for time, status, _ in options.censored or ():
        if status in data.schema and not own.censoring_of(time):
            raise HowsureError(
                f"The model's {time!r} is censored by {status!r}, but this Dataset was read without that. Give "
                "read_data the same censored=, or give the file or frame itself."
            )


def _present(wanted: Sequence[str] | None, columns: Sequence[str]) -> Sequence[str] | None:
    return [name for name in wanted or () if name in columns] or wanted


def open_alike(data: Any, options: CheckedOptions, known: Schema | None, like: Origin | None) -> Source:
    """A later table's columns go by the model's names."""
    from howsure.io.tables.output.frames import library_of
    from howsure.io.tables.sources import frames, opening

    if isinstance(data, Dataset) and known:
        source = frames.dataset_source(_renamed(data, known), known)
    else:
        source = opening.open_source(data, options)
    source.library = library_of(data)
    if known and like:
        roles = {name for name in (like.weights, like.cluster, like.strata) if isinstance(name, str)}
        roles |= {name for own in options.censored or () for name in (own.time, own.status)}
        source.rename(matching_columns({*known.names, *roles} - options.roles, {*source.names} - options.roles))
    return source


def _renamed(data: Dataset, known: Schema) -> Dataset:
    if not (new := matching_columns(known.names, data.variables)):
        return data
    schema = Schema(tuple(replace(own, name=new.get(own.name, own.name)) for own in data.schema))
    numbers, bounds = ({new.get(name, name): own for name, own in by.items()} for by in (data.numbers, data.bounds))
    return replace(data, schema=schema, numbers=numbers, bounds=bounds)


def _selected(data: Dataset, names: Sequence[str]) -> Dataset:
    for name in (name for name in names if name not in data.schema):
        if note := next((note for note in data.notes if note.column == name), None):
            if note.treatment == "censoring":
                raise HowsureError(f"{name!r} only {note.detail}, and is no variable. Take it out of the graph.")
            raise HowsureError(f"read_data left out {name!r} ({note.detail}). Name it in its columns=.")
        raise unknown_name("column of the data", name, data.variables)
    dropped = {name: ColumnNote(name, "left out", "not asked for") for name in {*data.variables} - {*names}}
    origin = replace(data.origin, notes=tuple(dropped.get(own.column, own) for own in data.notes))
    return (replace(data, origin=origin) if dropped else data).select(names)


def _recoded(data: Dataset, known: Schema, as_state: bool | tuple[str, ...]) -> Dataset:
    if differing := [own.name for own in data.schema if own.name in known and known[own.name] != own]:
        options = check_options(AS_READ | {"missing_as_state": as_state})
        source = open_alike(data.select(differing), options, known, None)
        new, codes = scan_source(source, options, differing, known, None).dataset(), data.codes.copy()
        codes[[data.schema.index(name) for name in differing]] = new.codes
        schema = Schema(tuple((new if own.name in new.schema else data).schema[own.name] for own in data.schema))
        bounds = {name: own for name, own in data.bounds.items() if name not in differing} | {**new.bounds}
        data = replace(data, schema=schema, codes=codes, numbers={**data.numbers, **new.numbers}, bounds=bounds)
    numbers = {own.name: data.numbers.get(own.name, np.full(len(data), np.nan)) for own in data.schema if own.grid}
    return data if numbers.keys() == data.numbers.keys() else replace(data, numbers=numbers)

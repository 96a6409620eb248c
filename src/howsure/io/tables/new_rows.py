"""Rows to predict or impute: coded under a model's variables, a chunk at a time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Unpack

from howsure.core import checks
from howsure.core.dataset import MISSING, Dataset, Origin
from howsure.core.errors import HowsureError, listing, warn
from howsure.core.schema import Schema
from howsure.io.tables.coding import doubts, notices
from howsure.io.tables.coding.censoring import check_events
from howsure.io.tables.coding.coder import UNSEEN, ChunkCoder, ColumnCoder, unseen_error
from howsure.io.tables.coding.names import matching_columns, refuse_near_names
from howsure.io.tables.coding.profile import TableProfile
from howsure.io.tables.options import ReadOptions, check_options
from howsure.io.tables.reading import AS_READ, open_alike
from howsure.io.tables.sources.source import CHUNK_CELLS, Column

_UNSEEN_ADVICE = 'Correct it or, to treat such values as missing, pass unseen="missing" (--unseen missing).'


def encode_rows(
    rows: Any, schema: Schema, like: Origin, *, unseen: str = "error", target: str | None = None,
    **options: Unpack[ReadOptions],
) -> Iterator[tuple[Any, Dataset]]:  # fmt: skip
    """Bounded chunks in row order: the user's own columns as a polars frame, and their codes under `schema`.

    A variable that has no column, or one outside `columns=`, is MISSING throughout. Weights and design are not read,
    and nor is the column of the `target`. A time whose status is not there stands as it is.
    """
    checks.choice("choice for unseen", unseen, ("error", "missing"))
    options = options | AS_READ if isinstance(rows, Dataset) else options
    checked = replace(check_options(options, like), keep_empty_rows=True)
    if checked.states or checked.bins:
        raise HowsureError("New rows take their states and bins from the model. Leave out states= and bins=.")
    source = open_alike(rows, checked, schema, like)
    renamed = dict(zip(source.headings, source.names, strict=True))
    source.require(chosen := [renamed.get(name, name) for name in checked.columns or ()])
    offered = set(chosen or source.names)
    absent = [name for name in schema.names if name not in source.names]
    if not chosen:
        before = [note.column for note in like.notes] + ([target] if target else [])  # these are known to be others
        unused = offered - {*schema.names, *before, *matching_columns(before, source.names)}
        refuse_near_names(absent, sorted(unused))
    if not (names := [name for name in schema.names if name in offered]):
        raise HowsureError(
            f"{source} has none of the model's variables. It has {listing(source.names, 10) or 'no columns'}, and the "
            f"model has {listing(schema.names, 10)}. Rename the columns to match."
        )
    source.require(names)
    if options.get("censored"):
        source.require(name for own in checked.censored or () for name in (own.time, own.status))
    pairs = [own for own in checked.censored or () if own.status in source.names and own.status != target]
    statuses = [own.status for own in pairs if own.time in names]
    checked = replace(checked, censored=tuple(own for own in pairs if {own.time, own.status} & {*names}))
    table = TableProfile(source, list(dict.fromkeys([*names, *statuses])), checked, schema, like)
    for column in map(table.columns.__getitem__, names):
        doubts.check_marks(column)
        if schema[column.name].cuts is not None:
            doubts.check_numbers(column)
    for status in () if options.get("censored") else statuses:
        check_events(table.columns[status])
    if absent:
        warn(f"The rows have no column for {listing(absent, 20)}, so that was taken as unknown in each.")
    decimal = "," if any(column.spelling.decimal == "," for column in table.columns.values()) else None
    coders = [table.columns[name].coder(schema[name]) for name in names]
    origin = replace(like, name=source.name, library=source.library, decimal=decimal)
    return _encoded(table, coders, schema, origin, unseen)


def _encoded(
    table: TableProfile, coders: list[ColumnCoder], schema: Schema, origin: Origin, unseen: str
) -> Iterator[tuple[Any, Dataset]]:
    source, columns = table.source, table.columns
    step = max(1, 4 * CHUNK_CELLS // len(schema))  # a model may have far more variables than the table has columns
    done, unknown = 0, Counter[str]()
    for frame, parts in source.parts(source.places(columns), whole=True):
        for start in range(0, frame.height, step):
            lines = slice(start, start + step)
            chunk = {name: Column(own.values, own.codes[lines]) for name, own in zip(columns, parts, strict=True)}
            data = ChunkCoder(schema, coders, origin=origin)(chunk)
            for position in (data.codes.min(axis=1) == UNSEEN).nonzero()[0]:
                variable, strange = schema.variables[position], data.codes[position] == UNSEEN
                if unseen == "error":
                    line = int(strange.argmax())
                    raise unseen_error(variable, done + line + 1, chunk[variable.name].text_at(line), _UNSEEN_ADVICE)
                data.codes[position, strange] = MISSING
                unknown[variable.name] += int(strange.sum())
            done += len(data)
            yield frame.slice(start, step), data
    for notice in notices.about_cells(table, coders):
        warn(notice)
    if total := unknown.total():
        warn(f"Took {total:,} of the cells as missing, as the model has no such states, in {listing(unknown)}.")

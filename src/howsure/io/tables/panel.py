"""A long table, with a row for each subject and time, as lines of the template of a network over time."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from howsure.core.arrays import Ints
from howsure.core.dataset import MISSING, ColumnNote, Dataset, Design
from howsure.core.errors import HowsureError, TooLargeError
from howsure.core.schema import Schema
from howsure.core.steps import Steps, split_step
from howsure.io.tables.coding.table import scan_source
from howsure.io.tables.options import ReadOptions, check_options
from howsure.io.tables.reading import open_alike
from howsure.io.tables.sources.source import Source, texts_of
from howsure.io.tables.static import is_constant
from howsure.io.tables.times import steps_of

_MOST_CELLS = 2**28


@dataclass(frozen=True, eq=False)
class Visits:
    """A long table as it was read, with each row's subject and step."""

    data: Dataset
    subjects: Ints
    steps: Ints
    unit: str

    @cached_property
    def lengths(self) -> Ints:
        """Each subject's steps, up to its last row."""
        lengths = np.zeros(self.subjects.max() + 1, np.int64)
        np.maximum.at(lengths, self.subjects, self.steps + 1)
        return lengths

    def seen(self, name: str) -> Ints:
        """For each subject, a row that has this column, or else one with a range of it, or -1."""
        data, found = self.data, np.full_like(self.lengths, -1)
        for has in (~np.isnan(data.bounds_of(name)[0]), data.codes[data.schema.index(name)] != MISSING):
            found[self.subjects[has]] = np.flatnonzero(has)
        return found

    def gathered(self, columns: dict[str, tuple[str, Ints]], subjects: Ints) -> Dataset:
        """A line for each of the `subjects`. Each new column has a column's cells in some rows, and a blank for -1."""
        data, schema = self.data, self.data.schema
        codes = [np.append(data.codes[schema.index(base)], np.int16(MISSING))[rows] for base, rows in columns.values()]
        numbers = {
            name: np.append(data.numbers[base], np.nan)[rows]
            for name, (base, rows) in columns.items()
            if base in data.numbers
        }
        bounds = {
            name: np.pad(data.bounds[base], ((0, 0), (0, 1)), constant_values=np.nan)[:, rows]
            for name, (base, rows) in columns.items()
            if base in data.bounds
        }
        weights = np.zeros(len(self.lengths))
        weights[self.subjects] = data.line_weights
        variables = tuple(replace(schema[base], name=name) for name, (base, _) in columns.items())
        kept = None if data.weights is None else weights[subjects]
        return Dataset(Schema(variables), np.array(codes), kept, data.origin, numbers, bounds=bounds)

    def require_room(self, lines: float, columns: int) -> None:
        if lines * columns > _MOST_CELLS:
            raise TooLargeError(
                f"With steps of {self.unit}, the table would have {lines * columns:,.0f} cells, and the limit is "
                f"{_MOST_CELLS:,}. Give a longer step= (--step), or fewer columns or lags."
            )


@dataclass(frozen=True, eq=False)
class Panel:
    """A line for each subject and step, in that order, with the template's columns.

    Statics are on every line. The starts are only on a subject's first, and the present and lagged columns only from
    step `lags` on. The design's clusters are the subjects, or for one series runs of its steps.
    """

    data: Dataset
    steps: Steps
    visits: Visits
    line_steps: Ints

    def lines_of(self, name: str) -> Ints:
        """The lines on which a variable's family is to be fitted, so that a static or a start counts once."""
        base, step = split_step(name, self.steps.names)
        repeats = base in self.steps.names and (step is None or step < 0)
        return np.flatnonzero(self.line_steps >= self.steps.lags if repeats else self.line_steps == 0)


def read_visits(
    data: Any, time: object, step: Any, reading: ReadOptions, *,
    wanted: Sequence[str] | None = None, known: Schema | None = None, some: bool = False,
) -> Visits:  # fmt: skip
    """As `scan` reads a table. Without a cluster column, given or found, it is one series."""
    if isinstance(data, Dataset):
        raise HowsureError("A Dataset no longer has its times. Give the table itself, with the options for reading it.")
    if not isinstance(time, str):
        raise HowsureError(f"time must be the name of the column that holds each row's time, not {time!r}.")
    options = check_options(reading)
    if time in (*options.roles, *(wanted or ())):
        raise HowsureError(f"{time!r} is the time, and can't also be a variable, the clusters or the weights.")
    columns = options.columns and tuple(name for name in options.columns if name != time)
    options = replace(options, time=time, columns=columns)
    source = open_alike(data, options, known, None)
    source.require([time])
    wanted = [name for name in wanted or () if name in source.names] or wanted if some else wanted
    table = scan_source(source, options, wanted, known, None).dataset()
    by_subject = table.design is not None and isinstance(table.origin.cluster, str)
    subjects = table.design.clusters if table.design and by_subject else np.zeros(len(table), np.int64)
    if not is_constant(table.line_weights, subjects):
        raise HowsureError(f"The weights in {options.weights!r} change over time. Give each subject one weight.")
    texts, codes = _column(source, time)
    if len(codes) != len(table):
        raise HowsureError("The table changed while it was being read. Try again on data that holds still.")
    steps, unit = steps_of(time, texts, codes, subjects, step)
    note = ColumnNote(time, "time", f"steps 0 to {steps.max():,}, each {unit}")
    notes = tuple(note if own.column == time else own for own in table.notes)
    return Visits(replace(table, origin=replace(table.origin, notes=notes)), subjects, steps, unit)


def _column(source: Source, name: str) -> tuple[list[str], Ints]:
    texts, codes = list[str](), list[Ints]()
    for chunk in source.chunks([name]):
        codes.append(chunk[name].codes.astype(np.int64) + len(texts))
        texts += [text.strip().removesuffix(".0") for text in texts_of(chunk[name].values)]
    return texts, np.concatenate(codes)


def panel_of(visits: Visits, lags: int, changing: Collection[str] = ()) -> Panel:
    """The `changing` columns are series even if no subject shows them change."""
    data, lengths = visits.data, visits.lengths
    statics = [name for name in data.origin.static if name not in changing]
    steps = Steps(
        tuple(name for name in data.variables if name not in statics), lags, int(lengths.max()) - 1, visits.unit
    )
    if not steps.series:
        raise HowsureError("No column changes within a subject. Check cluster= (--cluster), or fit without time.")
    if steps.last < lags:
        raise HowsureError(f"lags={lags} needs a subject with {lags + 1} steps, and the longest has {steps.last + 1}.")
    if taken := [name for name in data.variables if split_step(name, steps.names)[1] is not None]:
        raise HowsureError(f"The column {taken[0]!r} has the name of another column's step. Rename it.")
    visits.require_room(float(lengths.sum(dtype=np.float64)), len(statics) + len(steps.copies))
    firsts, subjects = np.cumsum(lengths) - lengths, np.repeat(np.arange(len(lengths)), lengths)
    lines = np.arange(len(subjects))
    line_steps, rows = lines - firsts[subjects], np.full(len(lines), -1)
    rows[firsts[visits.subjects] + visits.steps] = np.arange(len(data))

    def rows_of(offset: int | None) -> Ints:
        is_start = offset is not None and offset >= 0
        shown = (line_steps == 0) & (lengths[subjects] > (offset or 0)) if is_start else line_steps >= lags
        return np.where(shown, rows.take(lines + (offset or 0), mode="clip"), -1)

    columns = {name: (name, visits.seen(name)[subjects]) for name in statics}
    by_offset = {offset: rows_of(offset) for offset in (None, *range(-lags, lags))}
    for name in steps.copies:
        base, offset = split_step(name, steps.names)
        columns[name] = base, by_offset[offset]
    if len(lengths) > 1 and data.design is not None:
        design = replace(data.design, clusters=subjects)
    else:
        blocks = max(math.isqrt(len(lines)), 2)
        design = Design(lines * blocks // len(lines), np.zeros(blocks, np.int64))
    origin = replace(data.origin, static=())
    return Panel(replace(visits.gathered(columns, subjects), design=design, origin=origin), steps, visits, line_steps)


def by_subject(visits: Visits, steps: Steps) -> Dataset:
    """A line for each subject, with the columns of the unrolled network."""
    data, subjects, length = visits.data, np.arange(len(visits.lengths)), int(visits.lengths.max())
    visits.require_room(len(subjects), length * len(data.variables))
    rows = np.full((length, len(subjects)), -1)
    rows[visits.steps, visits.subjects] = np.arange(len(data))
    columns: dict[str, tuple[str, Ints]] = {}
    for name, codes in zip(data.variables, data.codes, strict=True):
        if name in steps.names:
            columns |= {f"{name}@{step}": (name, rows[step]) for step in range(length)}
        elif is_constant(np.where(codes == MISSING, np.nan, codes), visits.subjects):
            columns[name] = name, visits.seen(name)
        else:
            raise HowsureError(f"{name!r} is static in the network, but changes within a subject. Give it a 'start'.")
    return visits.gathered(columns, subjects)

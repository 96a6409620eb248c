"""A prediction, or a log-likelihood, for each of a user's rows."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import polars as pl

from howsure.core.arrays import Flags, Floats
from howsure.core.dataset import Dataset
from howsure.core.errors import HowsureError, listing, unknown_name, warn
from howsure.core.evidence import Evidence
from howsure.core.files import PathLike, check_output
from howsure.core.fit import Fit
from howsure.core.parallel import workers
from howsure.core.progress import track
from howsure.core.schema import Schema
from howsure.fitting.build import FitAndRows
from howsure.intervals.cautions import cautions, graph_cautions, outside_the_data
from howsure.intervals.keywords import IntervalOptions, asking
from howsure.intervals.settings import IntervalSettings
from howsure.intervals.spread import Spread
from howsure.io.frames import Frame
from howsure.io.tables import ReadOptions, as_dataset, encode_rows, library_of, to_library, with_columns, write_table
from howsure.io.tables.forking import stacked
from howsure.io.tables.output.filling import column_of, is_frame, own_names, with_column
from howsure.learning.missing.hidden import with_blanks
from howsure.questions.decisions.payoffs import Payoffs
from howsure.questions.survival import kind_of_event
from howsure.rows.actions import checked_actions
from howsure.rows.columns import Columns
from howsure.rows.lines import Lines
from howsure.rows.predictor import Predictor

DEFAULT_DRAWS = 1000
_CHUNK_RESULTS = 2**21


class PredictOptions(IntervalOptions, total=False):
    """The keywords of an interval and of `read_data`."""


@dataclass
class Impossible:
    """Counts the rows that a model rules out, a chunk at a time."""

    rows: int = 0
    first: int = 0
    seen: int = 0

    def add(self, impossible: Flags) -> None:
        if not self.rows and impossible.any():
            self.first = self.seen + int(impossible.argmax()) + 1
        self.rows += int(impossible.sum())
        self.seen += len(impossible)

    def announce(self, outcome: str) -> None:
        if self.rows:
            which = f"{self.rows:,} rows, first of all row" if self.rows > 1 else "row"
            warn(
                f"The model gives probability 0 to {which} {self.first:,}, so {outcome}. "
                "Check the data, or fit with a prior that allows for cases not yet seen."
            )


def predict(
    fitted: FitAndRows, rows: Any, target: str | Sequence[str], *, intervals: bool = True, unseen: str = "error",
    output: PathLike | None = None, payoffs: Payoffs | None = None, cuts: Sequence[float] | None = None, **options: Any,
) -> Frame:  # fmt: skip
    """The rows with the target's most probable state and each state's probability; with `output`, None."""
    for name in options.keys() - PredictOptions.__annotations__.keys():
        raise unknown_name(
            "known option", name, ["intervals", "unseen", "output", "payoffs", "cuts", *PredictOptions.__annotations__]
        )
    reading = cast(ReadOptions, {name: own for name, own in options.items() if name in ReadOptions.__annotations__})
    asked = {name: own for name, own in options.items() if name not in reading and own is not None}
    fit = fitted.fit
    position = _position(fit, target, cuts)
    actions = None if payoffs is None else checked_actions(fit.schema, position, payoffs, cuts)
    cuts = cuts if actions is None else actions.cuts
    if output is not None and output != "-":
        check_output(output, rows, asked.get("data"))
    with asking(fitted, asked) as settings:
        settings = (
            settings
            if settings.draws_chosen or settings.few_worlds
            else replace(settings, draws=min(settings.draws, DEFAULT_DRAWS))
        )
        columns = Columns(fit, position, cuts, actions, settings if intervals else None)
        chunks = _predicted(fit, evidence_chunks(fit, rows, position, unseen, reading), position, columns, settings)
        if intervals and fit.is_uncertain:
            for message in cautions(fit, Spread(np.ones((1, 1)), np.zeros((1, 1)), np.ones((1, 1))), settings):
                warn(message)
        name = fit.schema.names[position]
        if output is not None:
            write_table(output, (_joined(frame, new, name) for frame, new in chunks))
            return None
        frames, new = zip(*chunks, strict=True)
    if is_frame(rows):
        return _joined(rows, stacked(new), name)
    return to_library(_joined(stacked(frames), stacked(new), name), library_of(rows))


def _position(fit: Fit, target: str | Sequence[str], cuts: Sequence[float] | None) -> int:
    """A time may be named with its status, as in a query."""
    named = [fit.schema.index(name) for name in (target if isinstance(target, list | tuple) else [target])]
    for position in named:
        if {*named} == {position} or ({*named} == {position, kind_of_event(fit, position)} and cuts is not None):
            return position
    raise HowsureError(
        f"predict takes one target, or with cuts a time and its competing events, not {target!r}. Ask for each in turn."
    )


def evidence_chunks(
    fit: Fit, rows: Any, target: int, unseen: str, reading: ReadOptions
) -> Iterator[tuple[pl.DataFrame, Lines]]:
    """The target's own column isn't read, so it may hold anything. Nor is a time's status, which comes with it."""
    schema, unread = fit.schema, (target, kind_of_event(fit, target))
    others = Schema(tuple(variable for position, variable in enumerate(schema) if position not in unread))
    if not others:
        raise HowsureError(f"The model has no variable but {schema.names[target]!r} to predict from. Use query.")
    step = _CHUNK_RESULTS // schema.sizes[target]
    for frame, chunk in encode_rows(rows, others, fit.origin, unseen=unseen, target=schema.names[target], **reading):
        lines = Lines.of(with_blanks(chunk, schema))
        for first in range(0, len(chunk), step):
            yield frame.slice(first, step), lines.take(np.arange(first, min(first + step, len(chunk))))


def _predicted(
    fit: Fit, chunks: Iterator[tuple[pl.DataFrame, Lines]], target: int, columns: Columns, settings: IntervalSettings
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    predictor, impossible, outside = None, Impossible(), Counter[int]()
    for frame, lines in track(chunks, "Predicting, chunk"):
        predictor = predictor or Predictor(fit, settings.fixed_graph, settings.seed, lines.size)
        new = columns.of(predictor, lines)
        impossible.add(new.to_series().is_null().to_numpy())
        outside.update(lines.outside(fit.schema))
        if taken := [name for name in frame.columns if name.strip() in new.columns]:
            raise HowsureError(
                f"The rows already have {listing(taken, 4)}, which predict would add. Drop or rename them."
            )
        yield frame, new
    impossible.announce("no prediction is given there")
    for position, count in outside.items():
        if count and (grid := fit.schema.variables[position].grid):
            warn(f"In {count:,} of the rows, {fit.schema.names[position]!r} is {outside_the_data(grid)}")
    others = Evidence(hard=tuple((own, 0) for own in range(len(fit.schema)) if own != target))
    for message in graph_cautions(fit, (target,), others):
        warn(message)


def _joined(rows: Frame, new: pl.DataFrame, target: str) -> Frame:
    """The predicted states take the type of the rows' own column of them, so that the two can be compared."""
    own = column_of(rows, own_names(rows, [target])[target])
    return with_columns(rows if own is None else with_column(rows, new.columns[0], own), new)


def log_likelihood(
    fit: Fit, rows: Any, *, per_row: bool = False, unseen: str = "error", threads: int | None = None, **reading: Any
) -> float | Floats:
    """The natural log of the probability of the rows' observed cells: in all, with weights, or for one case of each."""
    predictor, impossible, logs, weights = None, Impossible(), [], []
    column = str(reading.get("weights", fit.origin.weights) or "").strip()
    with workers(threads):
        chunks = encode_rows(rows, fit.schema, fit.origin, unseen=unseen, **reading)
        for frame, chunk in track(chunks, "Scoring, chunk"):
            predictor = predictor or Predictor(fit, rows=len(chunk))
            logs.append(predictor.log_likelihoods(Lines.of(chunk)))
            weights += [own for own in frame if column and own.name.strip() == column]
    each, cases = np.concatenate(logs), _cases(rows, column, weights, reading)
    counted = np.ones(len(each), bool) if per_row or cases is None else cases > 0
    impossible.add((each == -np.inf) & counted)
    impossible.announce("the log-likelihood is -inf")
    if per_row:
        return each
    return float(each.sum() if cases is None else each[counted] @ cases[counted])


def _cases(rows: Any, column: str, parts: list[pl.Series], reading: Mapping[str, Any]) -> Floats | None:
    if isinstance(rows, Dataset):
        return rows.weights
    if not parts:
        if reading.get("weights"):
            raise HowsureError(f"The rows have no column {column!r} to take weights from. Check its name.")
        return None
    # The reader checks and parses weights only beside a variable.
    table = stacked(part.to_frame() for part in parts)
    table = table.with_columns(pl.lit("case").alias(other := f"each {column}"))
    return as_dataset(
        table, wanted=[other], weights=column, weight_kind="counts", decimal=reading.get("decimal")
    ).weights

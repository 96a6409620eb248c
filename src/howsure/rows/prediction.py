"""A prediction, or a log-likelihood, for each of a user's rows."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import polars as pl

from howsure.core.arrays import Flags, Floats
from howsure.core.cuts import checked_cuts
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
from howsure.intervals.measures import Measure, mean_measure
from howsure.intervals.settings import IntervalSettings
from howsure.intervals.spread import Spread
from howsure.io.frames import Frame
from howsure.io.tables import ReadOptions, as_dataset, encode_rows, library_of, to_library, with_columns, write_table
from howsure.io.tables.forking import stacked
from howsure.io.tables.output.filling import column_of, is_frame, own_names, with_column
from howsure.learning.missing.hidden import with_blanks
from howsure.questions.decisions.payoffs import Actions, Payoffs
from howsure.questions.requests import cut_request
from howsure.rows.actions import action_columns, checked_actions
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
    fitted: FitAndRows, rows: Any, target: str, *, intervals: bool = True, unseen: str = "error",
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
    position = fit.schema.index(target)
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
        chunks = _predicted(fit, rows, position, settings, intervals, unseen, reading, actions, cuts)
        name = fit.schema.names[position]
        if output is not None:
            write_table(output, (_joined(frame, new, name) for frame, new in chunks))
            return None
        frames, new = zip(*chunks, strict=True)
    if is_frame(rows):
        return _joined(rows, stacked(new), name)
    return to_library(_joined(stacked(frames), stacked(new), name), library_of(rows))


def evidence_chunks(
    fit: Fit, rows: Any, target: int, unseen: str, reading: ReadOptions
) -> Iterator[tuple[pl.DataFrame, Lines]]:
    """The target's own column isn't read, so it may hold anything."""
    schema = fit.schema
    others = Schema(schema.variables[:target] + schema.variables[target + 1 :])
    if not others:
        raise HowsureError(f"The model has no variable but {schema.names[target]!r} to predict from. Use query.")
    step = _CHUNK_RESULTS // schema.sizes[target]
    for frame, chunk in encode_rows(rows, others, fit.origin, unseen=unseen, target=schema.names[target], **reading):
        lines = Lines.of(with_blanks(chunk, schema))
        for first in range(0, len(chunk), step):
            yield frame.slice(first, step), lines.take(np.arange(first, min(first + step, len(chunk))))


def _predicted(
    fit: Fit, rows: Any, target: int, settings: IntervalSettings, intervals: bool, unseen: str, reading: ReadOptions,
    actions: Actions | None, cuts: Sequence[float] | None,
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:  # fmt: skip
    variable, predictor, impossible = (
        fit.schema.variables[target],
        Predictor(fit, settings.fixed_graph, settings.seed),
        Impossible(),
    )
    mean = mean_measure(variable) if variable.grid is not None and not any(variable.grid.open) else None
    ranges: Measure | None = None
    if cuts is not None:
        request, (variable,) = cut_request(fit.schema, (target,), checked_cuts(cuts), Evidence())
        ranges = request.measure
    states = pl.Series(f"predicted {variable.name}", [*variable.states, None], dtype=pl.String)
    outside = Counter[int]()
    for frame, lines in track(evidence_chunks(fit, rows, target, unseen, reading), "Predicting, chunk"):
        numbers = _estimates(predictor, lines, target, settings if intervals else None, ranges)
        values = numbers[""]
        impossible.add(lost := np.isnan(values[0]))
        columns = [
            pl.Series(f"P({variable.name}={state}){suffix}", own[code], nan_to_null=True)
            for code, state in enumerate(variable.states)
            for suffix, own in numbers.items()
        ]
        if mean is not None:
            means = _estimates(predictor, lines, target, settings if intervals else None, mean).items()
            columns += [
                pl.Series(f"mean {variable.name}{suffix}", found[0], nan_to_null=True) for suffix, found in means
            ]
        outside.update(lines.outside(fit.schema))
        if actions is not None:
            columns += action_columns(
                actions,
                predictor,
                lines,
                target,
                values,
                settings if intervals else None,
            )
        new = pl.DataFrame([states.gather(np.where(lost, len(values), values.argmax(axis=0))), *columns])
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
    if intervals and fit.is_uncertain:
        for message in cautions(fit, Spread(np.ones((1, 1)), np.zeros((1, 1)), np.ones((1, 1))), settings):
            warn(message)


def _estimates(
    predictor: Predictor, lines: Lines, target: int, settings: IntervalSettings | None, measure: Measure | None
) -> dict[str, Floats]:
    """By the ending of their columns' names."""
    values = predictor.values(lines, target, measure)
    ends = () if settings is None else predictor.ends(lines, target, values, settings, measure)
    return dict(zip(("", " low", " high"), (values, *ends), strict=False))


def _joined(rows: Frame, new: pl.DataFrame, target: str) -> Frame:
    """The predicted states take the type of the rows' own column of them, so that the two can be compared."""
    own = column_of(rows, own_names(rows, [target])[target])
    return with_columns(rows if own is None else with_column(rows, new.columns[0], own), new)


def log_likelihood(
    fit: Fit, rows: Any, *, per_row: bool = False, unseen: str = "error", threads: int | None = None, **reading: Any
) -> float | Floats:
    """The natural log of the probability of the rows' observed cells: in all, with weights, or for one case of each."""
    predictor, impossible, logs, weights = Predictor(fit), Impossible(), [], []
    column = str(reading.get("weights", fit.origin.weights) or "").strip()
    with workers(threads):
        chunks = encode_rows(rows, fit.schema, fit.origin, unseen=unseen, **reading)
        for frame, chunk in track(chunks, "Scoring, chunk"):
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

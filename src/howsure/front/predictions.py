"""The front door of checking predictions."""

import warnings
from dataclasses import replace
from typing import Any, NamedTuple, Unpack

import numpy as np

from howsure.core import checks
from howsure.core.cuts import bin_labels
from howsure.core.dataset import MISSING, Dataset
from howsure.core.errors import HowsureError, HowsureWarning, listing, warn
from howsure.core.files import PathLike
from howsure.core.graph import Graph
from howsure.core.labels import as_number
from howsure.core.parallel import workers
from howsure.core.progress import track
from howsure.core.ranges import Between
from howsure.core.schema import Schema, Variable
from howsure.diagnostics.folds import held_weights, sorted_lines, without
from howsure.diagnostics.horizon import outcomes_at
from howsure.diagnostics.risk_scores import HeldOut, PredictionCheck
from howsure.fitting.censoring import follow_up_columns
from howsure.front.fitting import fit
from howsure.front.latent import measured
from howsure.front.options import LearnOptions, split_options
from howsure.front.plots import required
from howsure.front.priors import as_prior, known_states
from howsure.front.structure import Structure, as_structure
from howsure.io.tables import as_dataset
from howsure.learning.structure import LearnedGraph
from howsure.model import Model
from howsure.questions.sides import checked_states
from howsure.report.plots import charts
from howsure.report.plots.charts import Axes


class _Event(NamedTuple):
    """The table to fit, and the target's states in it that count as the event; or if it is censored, the cut."""

    table: Dataset
    states: tuple[int, ...]
    name: str
    cut: float | None = None


def check_predictions(
    data: Any,
    target: str,
    structure: Structure | None = None,
    *,
    state: Any = None,
    cut: float | None = None,
    folds: int = 10,
    prior: str | PathLike | Model = "default",
    prior_size: float | None = None,
    fixed_graph: bool = False,
    level: float = 0.95,
    seed: int = 0,
    threads: int | None = None,
    executor: Any = None,
    **options: Unpack[LearnOptions],
) -> PredictionCheck:
    """The AUC, Brier score, log-loss and calibration of `fit` and `predict`, on rows that the fit has not seen.

    Args:
        state: The target's state, or list of states, that is the event. By default it is the second of two.
        cut: For a numeric target, the event is a number above this. For a censored time, it is the horizon.
        folds: Each is predicted from a fit to the others. A cluster stays in one fold.
        structure, prior, prior_size, fixed_graph, options: As for `fit`. Without a structure, each fold learns its own.
    """
    folds, level = checks.whole_number("folds", folds, 2), checks.fraction("level", level)
    seed, (reading, searching) = checks.whole_number("seed", seed), split_options(check_predictions, options)
    graph, known = (None, None) if structure is None else as_structure(structure, confounded=True)
    known = known_states(as_prior(prior, prior_size), graph, known)
    fitting = {"prior": prior, "prior_size": prior_size, "fixed_graph": fixed_graph, "seed": seed, **searching}
    with workers(threads, executor):
        if graph is not None:
            graph, _, data, reading = measured(graph, data, known, reading)
        read = as_dataset(data, wanted=(graph and graph.variables) or None, known=known, **reading)
        target = read.schema[target].name
        event = _of_states(read, target, state) if cut is None else _above(read, target, cut, state)
        found = _held_out(event, target, graph, fitting, folds, level).check(event.name, folds, read.origin.library)
    if event.cut is not None and found.rows < read.rows and np.isinf(read.bounds[target][1]).any():
        weighted = (
            f"Rows that were censored before the cut are not scored, and the others count for them too. So the rate of "
            f"the event is {found.rate:.0%}."
        )
        found = replace(found, warnings=(*found.warnings, weighted))
    if isinstance(graph, LearnedGraph):
        seen = (
            "This graph was learned. If that was from these rows, it has seen the held-out ones and the figures look "
            "too good: leave out the structure, and each fold learns its own."
        )
        found = replace(found, warnings=(*found.warnings, seen))
    for message in found.warnings:
        warn(message)
    return found


def plot_calibration(check: PredictionCheck, *, ax: Axes | None = None) -> Axes:
    """How often the event happened against how likely it was said to be, in groups of rising risk."""
    charts.require_axes(ax)
    return charts.calibration(ax, required(check, PredictionCheck, "hs.check_predictions"))


def _of_states(table: Dataset, target: str, state: Any) -> _Event:
    variable = table.schema[target]
    if target in table.bounds:
        raise HowsureError(f"{target!r} is censored. Give cut= (--cut), and the event is a number above that.")
    if target in follow_up_columns(table.origin)[1]:
        raise HowsureError(f"{target!r} is unknown for censored rows. Check its time instead, with cut= (--cut).")
    if state is None and len(variable.states) != 2:
        raise HowsureError(
            f"Say which event of {target!r} to predict: with state= (STATE) one or more of "
            f"{listing(variable.states, 12)}, or for a number with cut= (--cut)."
        )
    if variable.cuts is not None and not isinstance(state, str | list | tuple | None):
        raise HowsureError(f"{target!r} is a number. Give cut= (--cut), and the event is a number above that.")
    states = (1,) if state is None else tuple(checked_states(variable, state))
    return _Event(table, states, " or ".join(map(variable.setting, states)))


def _above(table: Dataset, target: str, cut: object, state: Any) -> _Event:
    if state is not None or (number := as_number(cut)) is None:
        raise HowsureError(f"Give either a state, or one number as the cut; not {state!r} and {cut!r}.")
    position, variable = table.schema.index(target), table.schema[target]
    name = Between(number, strict_low=True).describe(target)
    if target in table.bounds:
        return _Event(table, (), name, number)
    if target in table.numbers:
        numbers = table.numbers[target]
    else:
        values = [np.nan if text == variable.blank_state else as_number(text) for text in variable.states]
        if None in values:
            raise HowsureError(
                f"{target!r} was read as the states {listing(variable.states, 12)}, and not as numbers. Name the event "
                "with state= (STATE)."
            )
        numbers = np.array([*values, np.nan])[table.codes[position]]
    codes, variables = table.codes.copy(), list(table.schema)
    codes[position] = np.where(np.isnan(numbers), MISSING, numbers > number)
    variables[position] = Variable(target, ("at most", "above"), declared=True)
    others = {other: column for other, column in table.numbers.items() if other != target}
    table = replace(table, schema=Schema(tuple(variables)), codes=codes, numbers=others)
    return _Event(table, (1,), name)


def _held_out(
    event: _Event, target: str, graph: Graph | None, fitting: dict[str, Any], folds: int, level: float
) -> HeldOut:
    lines = sorted_lines(replace(event.table, origin=replace(event.table.origin, library="polars")))
    codes = lines.codes[lines.schema.index(target)]
    if event.cut is None:
        outcomes, boosts = np.where(codes == MISSING, MISSING, np.isin(codes, event.states)), np.ones(len(lines))
        columns = [f"P({target}={lines.schema[target].states[state]})" for state in event.states]
    else:
        outcomes, boosts = outcomes_at(lines, target, event.cut)
        columns = [f"P({target}={bin_labels((event.cut,))[1]})"]
    events, others = (lines.line_cases @ (outcomes == side) for side in (1, 0))
    if min(events, others) < 2:
        raise HowsureError(
            f"{events:,.0f} rows have {event.name} and {others:,.0f} don't, and a check needs at least two of each. "
            "Choose another event."
        )
    parts, cuts = [], None if event.cut is None else [event.cut]
    for held in track(held_weights(lines, outcomes, folds, fitting["seed"]), "Cross-validating", folds):
        if len(tested := np.flatnonzero((held > 0) & (outcomes != MISSING))):
            with warnings.catch_warnings(action="ignore", category=HowsureWarning):  # every fold would repeat them
                predicted = fit(without(lines, held), graph, **fitting).predict(
                    lines.take(tested), target, cuts=cuts, intervals=False
                )
            parts.append((tested, held[tested], predicted.select(columns).to_numpy().sum(axis=1)))
    places, weights, chances = map(np.concatenate, zip(*parts, strict=True))
    if np.isnan(chances).any():
        raise HowsureError(
            "A fit gave probability 0 to a held-out row's other cells. Use a prior that allows for them."
        )
    return HeldOut(chances.clip(0, 1), outcomes[places] == 1, weights, lines.take(places).design, level, boosts[places])

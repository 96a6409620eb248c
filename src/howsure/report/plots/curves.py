"""The numbers behind the plots."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.estimate import Estimate
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.core.network import probability_name
from howsure.inference import exact
from howsure.intervals.drivers import find_drivers
from howsure.intervals.methods import batches
from howsure.intervals.settings import IntervalSettings
from howsure.intervals.spread import summarize
from howsure.questions import answers
from howsure.questions.account import driver_columns
from howsure.questions.advice import Forecast
from howsure.questions.parameters import information
from howsure.questions.requests import Request, Shape
from howsure.questions.subjects import Query

_CURVE_POINTS = 80


class ParameterDraws(NamedTuple):
    """`sd` is by the central limit theorem, and 0 where that has nothing to go on."""

    name: str
    method: str
    draws: Floats
    value: float
    sd: float
    cases: float


class Swing(NamedTuple):
    """The interval that an answer would have if one table row alone were unsure."""

    name: str
    cases: float
    share: float
    low: float
    high: float


class Widths(NamedTuple):
    """Of the least sure state. `low` to `high` holds the width in eight plausible worlds of ten."""

    rows: Floats
    expected: Floats
    low: Floats
    high: Floats
    in_hand: float
    now: float


def parameter_draws(fit: Fit, row: int, state: int, settings: IntervalSettings) -> ParameterDraws:
    tally = fit.counted("a plot of draws")
    layout, variable = tally.layout, int(tally.layout.row_variables[row])
    cell, own = layout.row_starts[row] + state, layout.schema.variables[variable]
    drawn = batches(fit, replace(settings, fixed_graph=True))
    draws = np.concatenate(
        [next(batch.tables([variable]))[row - layout.row_offsets[variable], state].copy() for batch in drawn]
    )
    value, worth = float(fit.network.values[cell]), tally.support[row] * information(fit, tally)[row]
    name = probability_name(own.setting(state), layout.row_condition(row))
    sd = float(np.sqrt(value * (1 - value) / worth)) if worth > 0 else 0.0
    return ParameterDraws(name, settings.method, draws, value, sd, float(tally.support[row]))


def swings(fit: Fit, question: exact.Question, result: int, most: int, settings: IntervalSettings) -> list[Swing]:
    """For the table rows with the largest shares of the variance, largest first."""
    drivers, layout = find_drivers(fit, question, result), fit.network.layout
    value, found = question.run(fit.network.values)[result], []
    for row in drivers.ranked[:most].tolist():
        variable = int(layout.row_variables[row])
        places = [
            layout.offsets[own] for own, local in enumerate(fit.main.locals) if local is fit.main.locals[variable]
        ]
        cells = np.add.outer(
            places, layout.row_starts[row] - layout.offsets[variable] + np.arange(layout.row_sizes[row])
        )
        groups: dict[int, list[Floats]] = {}
        for batch in batches(fit, replace(settings, fixed_graph=True)):
            values = np.repeat(fit.network.values[:, None], batch.lanes, axis=1)
            values[cells] = next(batch.tables([variable]))[row - layout.row_offsets[variable]]
            groups.setdefault(batch.group, []).append(question.run(values)[[result]])
        _, low, high = summarize(map(np.hstack, groups.values()), settings).around(value)
        found.append(Swing(layout.row_name(row), drivers.tally.support[row], drivers.shares[row], low[0], high[0]))
    return found


def finding_swings(fit: Fit, request: Request, result: int, found: Estimate, settings: IntervalSettings) -> list[Swing]:
    """For an answer from worlds: its interval, narrowed to each finding's share of the variance."""
    columns, reach = driver_columns(fit, request, result, settings), np.array([found.low, found.high]) - found.value
    lines = zip(columns["given"], columns["support"].round(), columns["share"], strict=True)
    return [
        Swing(given or "Before any finding", rows, share, *(found.value + reach * np.sqrt(share)))
        for given, rows, share in lines
        if share
    ]


def widths(
    fit: Fit, targets: tuple[int, ...], evidence: Evidence, most_rows: float, settings: IntervalSettings
) -> Widths:
    forecast = Forecast(
        fit, Query(targets, evidence), Shape.of(fit.schema, Request(targets, evidence)).results, settings
    )
    # Closer together at first, where the curve bends most.
    rows = fit.rows + (most_rows - fit.rows) * np.linspace(0, 1, _CURVE_POINTS) ** 2
    every = np.minimum(2 * settings.z * np.sqrt([forecast.variances(count) for count in rows]), 1)
    worst = every[np.arange(len(rows)), every.mean(axis=2).argmax(axis=1)]  # (points, worlds)
    low, high = np.quantile(worst, (0.1, 0.9), axis=1)
    answer = answers.answer(fit, targets, evidence, settings)
    now = max((own.high or 0) - (own.low or 0) for own in answer.values())
    return Widths(rows, worst.mean(axis=1), low, high, fit.rows, now)

"""A network's tables for a report, cut to what a page can hold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.estimate import Estimate
from howsure.core.fit import Fit
from howsure.core.schema import Variable
from howsure.fitting.expert import listed_rows
from howsure.fitting.listing import tables_only, without_table
from howsure.intervals.cautions import FEW_CASES
from howsure.intervals.settings import IntervalSettings
from howsure.questions.parameters import information, parameter_spread
from howsure.report.picture.placing import MOST_BOXES
from howsure.report.wording import state_name

_MOST_ROWS, _MOST_COLUMNS = 300, 24
_PRINTED_COLUMNS, _FEWEST_STATES = 9, 3
_CELL_BYTES, _LABEL_BYTES, _ROW_BYTES, _TABLE_BYTES = 50, 20, 80, 800


class Row(NamedTuple):
    given: Sequence[str]
    cases: float | None
    thin: bool
    estimates: Sequence[Estimate]


@dataclass(frozen=True)
class ShownTable:
    """`all_rows` and `thin_rows` count those that are not shown too."""

    variable: Variable
    parents: Sequence[str]
    states: Sequence[str]
    rows: Sequence[Row]
    all_rows: int
    thin_rows: int
    rule: str = ""
    without_rows: str = "a gate"  # what it is called if it has none

    @property
    def blocks(self) -> list[slice]:
        """Its states, in runs of about one length that each fit across a sheet of paper beside the parents."""
        count = math.ceil(len(self.states) / max(_PRINTED_COLUMNS - len(self.parents), _FEWEST_STATES))
        size = math.ceil(len(self.states) / count)
        return [slice(first, first + size) for first in range(0, len(self.states), size)]


class Parameters:
    """Each cell's estimate under the fit's own graph, and for each table row whether it is `thin`."""

    def __init__(self, fit: Fit, settings: IntervalSettings) -> None:
        self._network, self._level = fit.network, settings.level
        self.thin = np.zeros(len(fit.network.layout.row_sizes), bool)
        self._spread: tuple[Floats, Floats, Floats] | None = None
        if fit.is_uncertain:
            self.thin = fit.main.tally.support * information(fit, fit.main.tally) <= FEW_CASES
            self.thin &= ~fit.main.settled
            self._spread = parameter_spread(fit, replace(settings, fixed_graph=True)).around(fit.network.values)

    def estimate(self, row: int, state: int) -> Estimate:
        cell = self._network.layout.row_starts[row] + state
        sd, low, high = (None, None, None) if self._spread is None else (float(own[cell]) for own in self._spread)
        return Estimate(float(self._network.values[cell]), sd, low, high, self._level)


def tables_of(fit: Fit, settings: IntervalSettings, room: int) -> list[ShownTable]:
    """In about `room` bytes. A table that is cut keeps its rows with most cases and its likeliest states."""
    wide, graph, fit = without_table(fit), fit.graph, tables_only(fit)
    layout, tally, parameters = (
        fit.network.layout,
        fit.main.tally if fit.is_uncertain else None,
        Parameters(fit, settings),
    )
    thin, most_rows = parameters.thin, _rows_that_fit(fit, room)
    support = np.ones(len(thin)) if tally is None else tally.support
    names = {own.name: {state: state_name(own, at) for at, state in enumerate(own.states)} for own in layout.schema}

    def links(variable: int) -> ShownTable:
        """A gate has no numbers to show, and a noisy-OR a row for each cause."""
        own, inner = layout.schema.variables[variable], layout.reached_past(variable, range(len(fit.schema)))[1]
        rows = [
            Row(
                [layout.row_condition(row) or "other causes"],
                None if tally is None else float(support[row]),
                bool(thin[row]),
                [parameters.estimate(row, state) for state in range(len(own.states))],
            )
            for row in np.flatnonzero(np.isin(layout.row_variables, inner) & listed_rows(fit)).tolist()
        ]
        thin_rows, rule = sum(row.thin for row in rows), fit.main.locals[variable].rule
        return ShownTable(own, ["This cause alone"], own.states, rows[:_MOST_ROWS], len(rows), thin_rows, rule)

    def table(variable: int) -> ShownTable:
        own, first = layout.schema.variables[variable], int(layout.row_offsets[variable])
        span = slice(first, layout.row_offsets[variable + 1])
        states = _largest((support[span] + 1e-9) @ fit.network.table(variable), _MOST_COLUMNS)
        rows = [
            Row(
                [names[parent][state] for parent, state in layout.row_given(row).items()],
                None if tally is None else float(support[row]),
                bool(thin[row]),
                [parameters.estimate(row, state) for state in states],
            )
            for row in (first + kept for kept in _largest(support[span], most_rows))
        ]
        shown = [state_name(own, state) for state in states]
        return ShownTable(own, layout.graph.parents(own.name), shown, rows, len(thin[span]), int(thin[span].sum()))

    def regression(variable: int) -> ShownTable:
        own = layout.schema.variables[variable]
        rule = f"With {len(graph.parents(own.name))} parents, its table would be too large. A regression stands in."
        return ShownTable(own, (), own.states, (), 0, 0, rule, "a regression")

    return [
        (regression if own in wide else links if fit.main.locals[own].rule else table)(own)
        for own in range(min(len(fit.schema), MOST_BOXES))
    ]


def _largest(weights: Floats, most: int) -> list[int]:
    return sorted(np.argsort(-weights, kind="stable")[:most].tolist())


def _rows_that_fit(fit: Fit, room: int) -> int:
    """The most rows that each table may show, with all tables together inside the page's room."""
    layout = fit.network.layout
    longest = [max(len(state.encode(errors="replace")) for state in own.states) for own in layout.schema]
    row_bytes = [
        _CELL_BYTES * min(size, _MOST_COLUMNS)
        + math.ceil(min(size, _MOST_COLUMNS) / max(_PRINTED_COLUMNS - len(parents), _FEWEST_STATES))
        * (_ROW_BYTES + sum(_LABEL_BYTES + longest[parent] for parent in parents))
        for size, parents in zip(layout.sizes[:MOST_BOXES], layout.parents, strict=False)
    ]
    rows = np.diff(layout.row_offsets)[:MOST_BOXES]
    room -= _TABLE_BYTES * len(rows)
    return next((most for most in range(_MOST_ROWS, 1, -1) if np.minimum(rows, most) @ row_bytes <= room), 1)

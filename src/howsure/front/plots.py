"""The front doors of the plots. Each draws on `ax`, or on new matplotlib axes, and returns them."""

from typing import Any, TypeVar, Unpack

from howsure.core import checks
from howsure.core.errors import HowsureError, TooLargeError, listing
from howsure.core.evidence import Evidence, Given
from howsure.core.network import Layout, probability_name
from howsure.intervals.keywords import DrawOptions, IntervalOptions, asking
from howsure.intervals.settings import IntervalSettings
from howsure.model import Model
from howsure.questions.answers import Answer, least_sure
from howsure.questions.comparison import Comparison
from howsure.questions.numeric import MeanComparison
from howsure.questions.parameters import PARAMETER_METHODS
from howsure.report.page.tables import Parameters
from howsure.report.plots import charts, curves
from howsure.report.plots.charts import Axes

Kind = TypeVar("Kind")

MOST_LINES = 200
_TORNADO_DRAWS = 2000
_ROWS_AHEAD, _ROWS_WITHOUT_DATA = 10, 10_000


def plot_intervals(
    result: Answer | Comparison | Model,
    variable: str | None = None,
    *,
    ax: Axes | None = None,
    **options: Unpack[IntervalOptions],
) -> Axes:
    """Values with their intervals: of an answer, of the two sides of a comparison, or of a model's table.

    `variable` names the table, and the options of `Model.parameters` apply to it.
    """
    charts.require_axes(ax)
    if isinstance(result, Model) and variable is not None:
        return _table(result, variable, ax, options)
    if not isinstance(result, Answer | Comparison) or variable is not None or options:
        raise HowsureError(
            "Give an answer or a comparison alone, or a model and a variable, as in plot_intervals(model, 'Cancer')."
        )
    if isinstance(result, Comparison):
        sides = list(zip(result.questions, (result.first, result.second), strict=True))
        title = f"Difference: {result.difference!r}"
        if isinstance(result, MeanComparison):
            return charts.amounts(ax, title, "Mean", sides)
        return charts.intervals(ax, title, sides)
    require_few(len(result), result.question)
    return charts.intervals(ax, result.question, list(zip(result._labels(), result.values(), strict=True)))


def plot_draws(
    model: Model,
    variable: str,
    state: Any,
    given: Given | None = None,
    *,
    method: str = "posterior",
    ax: Axes | None = None,
    **options: Unpack[DrawOptions],
) -> Axes:
    """A histogram of one parameter's draws, against the Gaussian of the central limit theorem.

    `given` holds a state for each of the variable's parents. `method` is "posterior" or "bootstrap".
    """
    charts.require_axes(ax)
    layout = required(model, Model)._fit.network.layout
    position = _with_table(model, variable)
    row, state = _table_row(layout, position, given), layout.schema.variables[position].index(state)
    with asking(model._fitted, {**options, "method": method}, ("posterior", "bootstrap")) as settings:
        return charts.histogram(ax, curves.parameter_draws(model._fit, row, state, settings))


def plot_drivers(answer: Answer, state: Any = None, *, most: int = 8, ax: Axes | None = None) -> Axes:
    """A tornado of the `most` table rows or findings that make one state (the least sure, by default) uncertain."""
    charts.require_axes(ax)
    fit, found = required(answer, Answer, "model.query")._fit, list(answer.values())
    result = least_sure([own.sd or 0 for own in found]) if state is None else answer._position(state)
    most, in_worlds = checks.whole_number("most", most, 1, MOST_LINES), bool(fit.refits(answer._settings.fixed_graph))
    settings = IntervalSettings(level=found[result].level, draws=_TORNADO_DRAWS, seed=fit.seed)
    if in_worlds:
        swings = curves.finding_swings(fit, answer._request, result, found[result], answer._settings)[:most]
    else:
        swings = curves.swings(fit, answer._in_tables(), result, most, settings)
    if not swings:
        raise HowsureError(f"No table row makes {answer.question} uncertain. Plot an answer that has an interval.")
    title = answer._evidence.question(fit.schema, answer._outcome(result))
    if fit.is_pooled and not in_worlds:
        title += ", with the graph taken as known"
    return charts.tornado(ax, title, found[result].value, swings, settings.level, "part" if in_worlds else "table row")


def plot_width(
    model: Model,
    target: str | list[str],
    given: Given | None = None,
    *,
    do: Given | None = None,
    max_rows: int | None = None,
    level: float = 0.95,
    ax: Axes | None = None,
    **options: Unpack[DrawOptions],
) -> Axes:
    """The width that an answer's interval can be expected to have, as rows like those in hand are collected.

    The curve runs to `max_rows` in all: ten times the rows in hand, by default.
    """
    charts.require_axes(ax)
    fit = required(model, Model)._fit
    schema = fit.schema
    targets, evidence = model._targets(target), Evidence.checked(schema, given, do)
    most: float = _ROWS_AHEAD * fit.rows or _ROWS_WITHOUT_DATA
    if max_rows is not None:
        most = checks.whole_number("max_rows", max_rows, int(fit.rows) + 1, 10**18)
    with asking(model._fitted, {**options, "level": level, "method": "posterior"}) as settings:
        found = curves.widths(fit, targets, evidence, most, settings)
    question = evidence.question(schema, ", ".join(schema.names[own] for own in targets))
    return charts.width_curve(ax, question, found, settings.level)


def _table(model: Model, variable: str, ax: Axes | None, options: IntervalOptions) -> Axes:
    fit, layout = model._fit, model._fit.network.layout
    position = _with_table(model, variable)
    own, cells = layout.schema.variables[position], layout.span(position)
    require_few(cells.stop - cells.start, f"The table of {own.name!r}")
    rows = range(*layout.row_offsets[position : position + 2])
    with asking(model._fitted, options, PARAMETER_METHODS) as settings:
        parameters = Parameters(fit, settings)
    # The first of two states would only mirror the second.
    states = [1] if len(own.states) == 2 and len(rows) > 1 else list(range(len(own.states)))
    lines = [
        (
            " | ".join(filter(None, (own.states[state] if len(states) > 1 else "", layout.row_condition(row)))),
            parameters.estimate(row, state),
        )
        for state in states
        for row in rows
    ]
    outcome = own.name if len(states) > 1 else own.setting(states[0])
    title = probability_name(outcome, ", ".join(layout.graph.parents(own.name)))
    return charts.intervals(ax, title, lines, [bool(parameters.thin[row]) for _ in states for row in rows])


def _with_table(model: Model, variable: str) -> int:
    """A link of a noisy-OR has one too, under the name that `parameters` gives it."""
    fit = model._fit
    whole = fit.main.layout
    position = (whole.schema if variable in whole.schema else fit.schema).index(variable)
    if max(whole.parents[position], default=0) >= len(fit.schema):
        raise HowsureError(f"{variable!r} is a gate or a noisy-OR, and has no table. Name one that parameters() lists.")
    return position


def _table_row(layout: Layout, variable: int, given: Given | None) -> int:
    evidence, parents = Evidence.checked(layout.schema, given), layout.parents[variable]
    states, name = dict(evidence.hard), layout.schema.names[variable]
    if evidence.soft or states.keys() != set(parents):
        wanted = f"one state for each of {listing(layout.graph.parents(name))}" if parents else "nothing"
        raise HowsureError(f"A parameter is a cell of a table. For the table of {name!r}, given must hold {wanted}.")
    row = 0
    for parent in parents:
        row = row * layout.sizes[parent] + states[parent]
    return int(layout.row_offsets[variable]) + row


def required(value: object, kind: type[Kind], source: str = "hs.fit or hs.load") -> Kind:
    if not isinstance(value, kind):
        raise HowsureError(f"Give the {kind.__name__} that {source} returns, not a {type(value).__name__}.")
    return value


def require_few(lines: int, what: str) -> None:
    if lines > MOST_LINES:
        raise TooLargeError(
            f"{what} has {lines:,} numbers, and a plot holds up to {MOST_LINES}. Plot a query with fewer instead."
        )

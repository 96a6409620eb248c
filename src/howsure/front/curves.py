"""The plot of an answer against a number."""

from typing import Any, Unpack

from howsure.core.errors import HowsureError, listing, warn
from howsure.core.evidence import Evidence, Given
from howsure.front.plots import required
from howsure.intervals.keywords import QueryOptions, inferring
from howsure.model import Model
from howsure.questions.curve import curve
from howsure.report.plots import charts
from howsure.report.plots.charts import Axes


def plot_curve(
    model: Model,
    target: str,
    by: str,
    given: Given | None = None,
    *,
    state: Any = None,
    do: Given | None = None,
    intervene: bool = False,
    ax: Axes | None = None,
    **options: Unpack[QueryOptions],
) -> Axes:
    """The probability of a `state` of the target against the number `by`, with a band of its intervals.

    Without a state it is the second of two states, or the mean of a number. With `intervene`, `by` is set.
    """
    charts.require_axes(ax)
    model = required(model, Model)._reaching(target, by, given, do)
    schema = model._schema
    variable, chosen = schema[target], None
    if state is not None:
        chosen = variable.index(state)
    elif variable.grid is None and len(variable.states) == 2:
        chosen = 1
    elif variable.cuts is not None and variable.grid is None:
        raise HowsureError(f"Choose a bin of {variable.name!r} with state=: {listing(variable.states)}.")
    positions, evidence = (schema.index(target), chosen, schema.index(by)), Evidence.checked(schema, given, do)
    with inferring(model._fitted, options) as settings:
        found = curve(model._fit, *positions, evidence, intervene, settings)
    for message in found.warnings:
        warn(message)
    return charts.band(ax, found)

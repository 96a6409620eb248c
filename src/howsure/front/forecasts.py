"""The fan chart of a forecast."""

from typing import Any, Unpack

from howsure.core.evidence import Given
from howsure.front.plots import required
from howsure.intervals.keywords import QueryOptions
from howsure.model import Model
from howsure.report.plots import charts
from howsure.report.plots.charts import Axes
from howsure.report.plots.fans import INNER_LEVELS, fan


def plot_forecast(
    model: Model,
    target: str,
    steps: int,
    given: Given | None = None,
    *,
    state: Any = None,
    do: Given | None = None,
    ax: Axes | None = None,
    **options: Unpack[QueryOptions],
) -> Axes:
    """A fan chart of `model.forecast`: each state's probability by step, or one `state`'s, or the mean of a number."""
    charts.require_axes(ax)
    path = required(model, Model)._forecast(target, steps, given, do, options, INNER_LEVELS)
    return fan(ax, path, None if state is None else path.position(state))

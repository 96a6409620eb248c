"""The plot of survival curves."""

from typing import Any, Unpack

from howsure.core.evidence import Given
from howsure.front.plots import required
from howsure.intervals.keywords import QueryOptions
from howsure.model import Model
from howsure.report.plots import charts
from howsure.report.plots.charts import Axes
from howsure.report.plots.survival import survival_curves


def plot_survival(
    model: Model,
    time: str,
    given: Given | None = None,
    *,
    by: str | None = None,
    event: Any = None,
    do: Given | None = None,
    intervene: bool = False,
    ax: Axes | None = None,
    **options: Unpack[QueryOptions],
) -> Axes:
    """The curves of `model.survival`, each with a band of its intervals. They end where the follow-up does."""
    charts.require_axes(ax)
    return survival_curves(ax, required(model, Model)._survival(time, given, do, by, event, None, intervene, options))

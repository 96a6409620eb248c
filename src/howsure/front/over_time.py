"""The front door of learning over time."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from howsure.core import checks
from howsure.core.errors import HowsureError, listing
from howsure.core.fit import Prior
from howsure.core.graph import Graph
from howsure.core.schema import Schema
from howsure.core.steps import MAX_LAGS
from howsure.fitting.build import FitAndRows
from howsure.fitting.over_time import fit_panel
from howsure.fitting.templates import columns_in, template_graph, template_search
from howsure.io.tables import ReadOptions
from howsure.io.tables.panel import panel_of, read_visits
from howsure.learning.missing.hidden import Hidden
from howsure.model import Model


def fit_over_time(
    data: Any, graph: Graph | None, known: Schema | None, time: str | None, lags: int | None, step: Any, *,
    hidden: Hidden, prior: Prior, seed: int, reading: ReadOptions, searching: Mapping[str, Any],
) -> Model:  # fmt: skip
    if time is None:
        raise HowsureError("lags and step are for a table over time. Name its column of times with time= (--time).")
    if prior.expert is not None:
        raise HowsureError("To add records to an expert's network over time, use its update, with time=.")
    columns, changing, needed = ([], set[str](), 1) if graph is None else columns_in(graph)
    if absent := [name for name in hidden if name not in columns]:
        raise HowsureError(f"Give a structure with the hidden {listing(absent)}, as in '[State|State@-1][Sign|State]'.")
    lags = checks.whole_number("lags", needed if lags is None else lags, needed, MAX_LAGS)
    wanted = [name for name in columns if name not in hidden] or None
    panel = panel_of(read_visits(data, time, step, reading, wanted=wanted, known=known), lags, changing)
    # Hidden variables are in the graph, and those that it names with a step among the series, but have no column.
    steps = replace(panel.steps, series=(*panel.steps.series, *(name for name in hidden if name in changing)))
    names, panel = [*steps.statics([*panel.data.variables, *hidden]), *steps.copies], replace(panel, steps=steps)
    structure = template_search(names, steps, searching) if graph is None else template_graph(graph, names, steps)
    return Model(FitAndRows(fit_panel(panel, structure, hidden, prior, seed), None))

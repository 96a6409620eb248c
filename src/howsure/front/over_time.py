"""The front door of learning over time."""

from collections.abc import Mapping
from typing import Any

from howsure.core import checks
from howsure.core.errors import HowsureError, listing
from howsure.core.fit import Prior
from howsure.core.graph import Graph
from howsure.core.schema import Schema
from howsure.core.steps import MAX_LAGS
from howsure.fitting.build import FitAndRows
from howsure.fitting.over_time import Learning, fit_visits
from howsure.fitting.templates import columns_in
from howsure.front.hidden import announce_hidden
from howsure.io.tables import ReadOptions
from howsure.io.tables.panel import read_visits
from howsure.learning.controls import Controls
from howsure.learning.missing.em import EmSettings
from howsure.learning.missing.hidden import Hidden
from howsure.model import Model


def fit_over_time(
    data: Any, graph: Graph | None, known: Schema | None, time: str | None, lags: int | None, step: Any, *,
    hidden: Hidden, prior: Prior, seed: int, reading: ReadOptions, searching: Mapping[str, Any], fixed_graph: bool,
    em: EmSettings, controls: Controls,
) -> Model:  # fmt: skip
    if time is None:
        raise HowsureError("lags and step are for a table over time. Name its column of times with time= (--time).")
    if prior.expert is not None:
        raise HowsureError("To add records to an expert's network over time, use its update, with time=.")
    columns, _, needed = ([], None, 1) if graph is None else columns_in(graph)
    arcs = () if graph is None else graph.arcs
    causes = {name for arc in arcs if len(ends := columns_in(Graph([arc]))[0]) > 1 for name in ends[:1]}
    if absent := [name for name in hidden if name not in causes]:
        raise HowsureError(f"Give a structure with the hidden {listing(absent)}, as in '[State|State@-1][Sign|State]'.")
    lags = checks.whole_number("lags", needed if lags is None else lags, needed, MAX_LAGS)
    wanted = [name for name in columns if name not in hidden] or None
    visits = read_visits(data, time, step, reading, wanted=wanted, known=known)
    fit = fit_visits(visits, graph, Learning(lags, searching, fixed_graph, hidden, prior, em, controls, seed))
    announce_hidden(hidden, fit.origin, anchored=False)
    return Model(FitAndRows(fit, None))

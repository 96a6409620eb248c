"""From a table to a Fit."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np

from howsure.core.dataset import Dataset
from howsure.core.fit import Fit, Member, Prior
from howsure.core.graph import Graph
from howsure.core.local import Cases
from howsure.core.network import Layout
from howsure.core.schema import Schema
from howsure.fitting.censoring import for_search, in_bins
from howsure.fitting.disclosure import suppressed_pool, with_shared_weights
from howsure.fitting.graphs import plausible_graphs
from howsure.fitting.incomplete import Filled, announce, fit_incomplete, sampled_record
from howsure.fitting.members import estimated, families_of, in_scan, in_tables, scanned_member, wants_tables
from howsure.fitting.worlds.assembly import refitted
from howsure.fitting.worlds.cells import coarsened
from howsure.fitting.worlds.histograms import with_histograms
from howsure.fitting.worlds.projection import projected
from howsure.fitting.worlds.refit import Recipe
from howsure.fitting.worlds.streamed import streamed_worlds
from howsure.io.tables import ReadOptions, Scan, scan
from howsure.learning.controls import DEFAULT_CONTROLS, Controls
from howsure.learning.local.cases import by_state
from howsure.learning.missing.em import DEFAULT_EM, EmSettings
from howsure.learning.missing.hidden import Hidden
from howsure.learning.missing.identifiability import require_values
from howsure.learning.missing.structural_em import find_graph_incomplete
from howsure.learning.resampling import in_order
from howsure.learning.structure import LearnedGraph, SearchSettings, find_graph

_SEARCHED_TABLES = 10


class FitAndRows(NamedTuple):
    fit: Fit
    data: Dataset | None  # the rows in the fit's schema, where they are at hand for the bootstrap and for updates


def fit_graph(
    data: Any, graph: Graph, known: Schema | None, prior: Prior, seed: int, reading: ReadOptions, *,
    fixed_graph: bool = False, hidden: Hidden | None = None, em: EmSettings = DEFAULT_EM,
    controls: Controls = DEFAULT_CONTROLS,
) -> FitAndRows:  # fmt: skip
    """A LearnedGraph is a guess, so unless `fixed_graph` the fit also holds all else that the data allows."""
    hidden = hidden or {}
    search = graph.settings if isinstance(graph, LearnedGraph) and not hidden else None
    pooled = search is not None and not fixed_graph
    table = scan(data, wanted=[name for name in graph.variables if name not in hidden], known=known, **reading)
    streamed = not (hidden or pooled or table.has_blanks or table.fits_in_memory)
    is_default = prior.name == "default" and not hidden
    layout = Layout(table.schema, graph) if not hidden else None
    regressed = is_default and layout is not None and (pooled or not wants_tables(layout, prior, table.rows))
    found_by = None if search is None else asdict(search)
    rows: Dataset | None = None
    if streamed:
        assert layout is not None
        fit = _streamed(table, layout, prior, seed, controls, regressed)
    elif regressed or (is_default and table.dataset().design is not None):
        require_values(rows := with_histograms(table.dataset()))
        main, record = Member(Layout(rows.schema.binned, graph), ()), sampled_record(0, (), em)
        fit = refitted(Fit(main, prior, rows.rows, seed, rows.origin, found_by, em=record), rows, pooled, controls)
    else:
        filled = fit_rows(in_bins(table.dataset()), graph, hidden, prior, em, seed)
        fit, rows = (
            replace(with_pool(filled, search) if search and pooled else filled.fit, search=found_by),
            filled.data,
        )
        if rows.design is not None:
            fit = refitted(fit, rows, pooled, controls)
    if isinstance(graph, LearnedGraph) and search is not None:
        fit = replace(fit, limits=(*graph.limits, *fit.limits), search=found_by)
    announce(fit)
    return FitAndRows(fit, rows)


def _streamed(table: Scan, layout: Layout, prior: Prior, seed: int, controls: Controls, regressed: bool) -> Fit:
    binned = Layout(table.schema.binned, layout.graph)
    if not regressed:
        return Fit(scanned_member(table, binned, prior), prior, table.rows, seed, table.origin)
    cells = Layout(coarsened(table.schema, table.rows, 0.5, controls), layout.graph)
    cases = in_scan(table, cells.schema, families_of(cells))
    worlds = (streamed_worlds(cells, cases, Recipe([layout.graph], None, prior, seed, controls)),)

    def in_states(family: tuple[int, ...]) -> Cases:
        counted, variables = cases(family), cells.variables(family[-1])
        parents = [parent.cell_states[codes] for parent, codes in zip(variables, counted.parents, strict=False)]
        return Cases(np.array(parents, np.int64).reshape(counted.parents.shape), by_state(variables, counted.counts))

    main = projected(binned, prior, in_states)
    numbers = table.schema if table.schema.has_grids else None
    return Fit(main, prior, table.rows, seed, table.origin, numbers=numbers, worlds=worlds, fixed_worlds=worlds)


def learned_graph(data: Dataset, settings: SearchSettings, seed: int) -> LearnedGraph:
    data, settings = for_search(data, settings, seed)
    return (find_graph_incomplete if data.missing else find_graph)(data, settings, seed)


def learn_and_fit(
    data: Dataset, settings: SearchSettings, prior: Prior, seed: int, *,
    fixed_graph: bool = False, em: EmSettings = DEFAULT_EM, controls: Controls = DEFAULT_CONTROLS,
) -> FitAndRows:  # fmt: skip
    graph = learned_graph(data, settings, seed)
    return fit_graph(data, graph, None, prior, seed, {}, fixed_graph=fixed_graph, em=em, controls=controls)


def fit_rows(data: Dataset, graph: Graph, hidden: Hidden, prior: Prior, em: EmSettings, seed: int) -> Filled:
    """The tables of one graph, from rows in memory."""
    counted = with_shared_weights(data, graph)
    if hidden or data.missing:
        filled = fit_incomplete(counted, graph, hidden, prior, em, seed)
        return filled._replace(data=replace(filled.data, weights=data.weights))
    main = scanned_member(scan(counted), Layout(data.schema, graph), prior)
    return Filled(Fit(main, prior, data.rows, seed, data.origin), data, lambda: [in_order(counted)], 0)


def with_pool(filled: Filled, search: SearchSettings | None, graphs: Sequence[tuple[Graph, float]] = ()) -> Fit:
    """With the tables of the graphs that a search finds plausible, or else of these."""
    fit, tables = filled.fit, filled.tables()
    limits = fit.limits
    if search is not None:
        graphs, limits = plausible_graphs(tables[-_SEARCHED_TABLES:], fit.graph, search, fit.seed)
    layouts, known = (
        [(Layout(fit.schema, graph), weight) for graph, weight in graphs],
        None if filled.priors else fit.main,
    )
    pool = estimated(layouts, fit.prior, in_tables(tables, filled.priors), known=known)
    return replace(fit, pool=suppressed_pool(pool, fit.main, fit.seed), limits=limits)

"""From a Fit and more rows to the next Fit."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from howsure.core.dataset import Dataset
from howsure.core.errors import HowsureError, listing, warn
from howsure.core.fit import Fit, Member
from howsure.core.network import Layout
from howsure.core.schema import Schema
from howsure.fitting.build import FitAndRows, fit_rows, with_pool
from howsure.fitting.censoring import in_bins
from howsure.fitting.design import joined_design, with_more_clusters
from howsure.fitting.disclosure import suppressed_pool
from howsure.fitting.expert import is_experts
from howsure.fitting.graph_check import with_graph_check
from howsure.fitting.incomplete import announce, continue_incomplete, em_settings
from howsure.fitting.members import CasesOf, families_of, in_scan, in_tables, updated
from howsure.fitting.records import with_records
from howsure.fitting.worlds.assembly import continued, controls_of, is_tabular, refitted
from howsure.fitting.worlds.histograms import with_histograms
from howsure.io.tables import ReadOptions, Scan, as_dataset, scan
from howsure.learning.counts import count
from howsure.learning.local.settled import settled
from howsure.learning.missing.em import Expectation
from howsure.learning.missing.hidden import with_blanks


def update(old: FitAndRows, data: Any, reading: ReadOptions) -> FitAndRows:
    """The fit of the old rows and the new together, with the same bins and the same `graph`."""
    fit = old.fit
    fit.require_counts("an update")
    if is_experts(fit):
        new, table = with_records(fit, data, reading, fit.seed)
        return FitAndRows(_counted_on(fit, new, table.rows), None)
    table = _scan_alike(fit, data, reading)
    if unread := [note.column for note in table.origin.notes if note.column in fit.hidden]:
        warn(f"The table's column {listing(unread)} was not used, because that variable is hidden in this model.")
    if not (table.fits_in_memory or table.has_blanks or fit.hidden or fit.pool or fit.worlds):
        cases = in_scan(table, table.schema, families_of(fit.main.layout))
        return FitAndRows(_counted_on(fit, _added(fit, table.schema, cases), table.rows), None)
    rows = _with_hidden(fit, table.dataset())
    everything = _joined(old.data, rows)
    if isinstance(rows.origin.cluster, str):
        warn(
            f"The new rows are taken as new clusters, even where their {rows.origin.cluster!r} was seen before. "
            "If they belong to clusters that the model has, fit all the rows at once."
        )
    if everything is not None and (everything.design or everything.missing or fit.pool or fit.worlds):
        new, everything = _refitted(fit, everything)
    else:
        new = _counted_on(fit, (_with_stand_ins if fit.worlds or rows.design else _continued)(fit, rows), rows.rows)
        if fit.em is not None:
            warn(
                "This model holds counts and not rows, so the new rows could not help to fill in the old rows' blanks. "
                "The intervals allow for that. Fitting all the rows at once would make them a little narrower."
            )
    if rows.missing:
        announce(new)
    return with_graph_check(FitAndRows(replace(new, contradictions=fit.contradictions), everything))


def _added(fit: Fit, schema: Schema, cases: CasesOf) -> Fit:
    main, *graphs = updated((fit.main, *fit.pool), schema, cases)
    estimate = (settled(main),) if fit.estimate else ()
    pool = suppressed_pool(graphs, main, fit.seed)
    return replace(fit, main=main, pool=pool, estimate=estimate, em=fit.em and replace(fit.em, log_likelihood=None))


def _continued(fit: Fit, rows: Dataset) -> Fit:
    if not (rows := in_bins(rows)).missing:
        return _added(fit, rows.schema, in_tables([rows]))
    filled = continue_incomplete(fit, rows)
    pool = updated(fit.pool, rows.schema, in_tables(filled.tables(), filled.priors)) if fit.pool else ()
    pool = suppressed_pool(pool, filled.fit.main, fit.seed)
    return replace(filled.fit, pool=pool, estimate=(settled(filled.fit.main),) if fit.estimate else ())


def _with_stand_ins(fit: Fit, rows: Dataset) -> Fit:
    design, factor, rows = with_more_clusters(fit, rows) if fit.design or rows.design else (None, 1.0, rows)
    return continued(replace(fit, design=design), with_histograms(rows, fit.schema, fit.rows * factor), factor)


def _counted_on(old: Fit, new: Fit, rows: float) -> Fit:
    """An expert's network was fitted to no rows, and doesn't come to be by an update."""
    return replace(new, rows=old.rows + rows) if old.rows else new


def _refitted(fit: Fit, rows: Dataset) -> tuple[Fit, Dataset]:
    new = replace(fit, rows=rows.rows)
    if is_tabular(fit) or not (fit.worlds or rows.design):
        hidden = {name: rows.schema[name] for name in fit.hidden}
        filled = fit_rows(
            in_bins(rows.select(_observed(fit))), fit.graph, hidden, fit.prior, em_settings(fit), fit.seed
        )
        graphs = [(member.layout.graph, member.weight) for member in fit.pool or fit.is_pooled * fit.estimate]
        new = replace(
            with_pool(filled, None, graphs) if graphs else filled.fit,
            search=fit.search,
            limits=fit.limits,
            diagram=fit.diagram,
        )
    if fit.worlds or rows.design:
        rows = with_histograms(rows)
        new = new if is_tabular(fit) else replace(new, main=Member(Layout(rows.schema.binned, fit.graph), ()))
        new = refitted(new, rows, fit.is_pooled, controls_of(fit))
    return new, rows


def rows_of(fit: Fit, data: Any, reading: ReadOptions | None = None) -> Dataset:
    """The table that a fit counted, read again for a method that needs rows."""
    fit.require_counts("the bootstrap")
    if is_experts(fit):
        raise HowsureError("An expert's experience is no rows, so it can't be resampled. Use the posterior method.")
    rows = _with_hidden(fit, _scan_alike(fit, data, reading or {}).dataset())
    if rows.schema.sizes != fit.schema.sizes or not _gives(rows, fit):
        raise HowsureError(
            f"This table ({rows.rows:,.10g} rows) does not give the model's counts ({fit.rows:,.10g} rows). "
            "Pass all the rows that the model was fitted to, and no others."
        )
    return rows


def _gives(rows: Dataset, fit: Fit) -> bool:
    missing = 0 if fit.em is None else fit.em.missing_cells + len(fit.hidden) * fit.rows
    if not np.allclose((rows.rows, missing if rows.bounds else rows.missing), (fit.rows, missing), rtol=1e-9):
        return False
    if not fit.main.is_tabular or rows.bounds or (fit.design and fit.design.weight_total):
        return True
    tally = fit.main.tally
    counts = count(tally.layout, rows)
    if fit.em is None:
        return np.allclose(counts, tally.counts, rtol=1e-9)
    if fit.em.log_likelihood is None:
        return bool((counts <= tally.counts * (1 + 1e-9)).all())
    found = Expectation(tally.layout, rows).step(fit.network.values)[1]
    return math.isclose(found, fit.em.log_likelihood, rel_tol=1e-8, abs_tol=1e-9)


def _observed(fit: Fit) -> list[str]:
    return [name for name in fit.schema.names if name not in fit.hidden]


def _scan_alike(fit: Fit, data: Any, reading: ReadOptions) -> Scan:
    return scan(data, wanted=_observed(fit), known=fit.schema, like=fit.origin, **reading)


def _with_hidden(fit: Fit, rows: Dataset) -> Dataset:
    """The rows with a blank column for each hidden variable."""
    grown = {own.name: own for own in (*fit.schema, *rows.schema)}
    return with_blanks(rows, Schema(tuple(grown.values())))


def _joined(first: Dataset | None, second: Dataset) -> Dataset | None:
    if first is None:
        return None
    first = as_dataset(first, known=second.schema)
    weighted = first.weights is not None or second.weights is not None
    weights = np.concatenate((first.line_weights, second.line_weights)) if weighted else None
    numbers = {
        own.name: np.concatenate([part.numbers_of(own.name) for part in (first, second)])
        for own in second.schema
        if own.grid is not None
    }
    bounds = {
        name: np.hstack([part.bounds_of(name) for part in (first, second)]) for name in {*first.bounds, *second.bounds}
    }
    both = Dataset(second.schema, np.hstack((first.codes, second.codes)), weights, first.origin, numbers, bounds=bounds)
    return joined_design(first, second, both)

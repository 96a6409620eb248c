"""From a Fit and more rows to the next Fit."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from howsure.core.dataset import Dataset
from howsure.core.errors import HowsureError, listing, warn
from howsure.core.fit import Fit
from howsure.core.schema import Schema
from howsure.fitting.build import FitAndRows, fit_rows
from howsure.fitting.classes import with_more_rows
from howsure.fitting.design import joined_design, with_design, with_more_clusters
from howsure.fitting.expert import is_experts
from howsure.fitting.graph_check import with_graph_check
from howsure.fitting.incomplete import announce, continue_incomplete, em_settings
from howsure.fitting.members import CasesOf, families_of, in_scan, in_tables, updated
from howsure.fitting.pool import refitted_pool
from howsure.fitting.records import with_records
from howsure.io.tables import ReadOptions, Scan, as_dataset, scan
from howsure.learning.counts import count
from howsure.learning.missing.em import Expectation
from howsure.learning.missing.hidden import with_blanks


def update(old: FitAndRows, data: Any, reading: ReadOptions) -> FitAndRows:
    """The fit of the old rows and the new together, under the same graphs."""
    fit = old.fit
    fit.require_counts("an update")
    if is_experts(fit):
        new, table = with_records(fit, data, reading, fit.seed)
        return FitAndRows(_counted_on(fit, new, table.rows), None)
    table = _scan_alike(fit, data, reading)
    if unread := [note.column for note in table.origin.notes if note.column in fit.hidden]:
        warn(f"The table's column {listing(unread)} was not used, because that variable is hidden in this model.")
    if not (table.fits_in_memory or table.has_blanks or fit.hidden or fit.pool or fit.design):
        cases = in_scan(table, table.schema, families_of(fit.main.layout))
        return FitAndRows(_counted_on(fit, _added(fit, table.schema, cases), table.rows), None)
    rows = _with_hidden(fit, table.dataset())
    everything = _joined(old.data, rows)
    if isinstance(rows.origin.cluster, str):
        warn(
            f"The new rows are taken as new clusters, even where their {rows.origin.cluster!r} was seen before. "
            "If they belong to clusters that the model has, fit all the rows at once."
        )
    if everything is not None and (everything.design or everything.missing or fit.pool or not fit.main.is_tabular):
        new = _refitted(fit, everything)
    else:
        new = _counted_on(fit, _continued(fit, rows), rows.rows)
        if fit.em is not None:
            warn(
                "This model holds counts and not rows, so the new rows could not help to fill in the old rows' blanks. "
                "The intervals allow for that. Fitting all the rows at once would make them a little narrower."
            )
    if rows.missing:
        announce(new)
    return with_graph_check(FitAndRows(replace(new, contradictions=fit.contradictions), everything))


def _added(fit: Fit, schema: Schema, cases: CasesOf) -> Fit:
    main, *graphs = updated((fit.main, *(own for own in fit.pool if own.causal)), schema, cases)
    return replace(fit, main=main, pool=tuple(graphs), em=fit.em and replace(fit.em, log_likelihood=None))


def _continued(fit: Fit, rows: Dataset) -> Fit:
    if fit.design or rows.design:
        return with_more_clusters(fit, rows)
    if rows.missing:
        filled, graphs = continue_incomplete(fit, rows), [own for own in fit.pool if own.causal]
        pool = updated(graphs, rows.schema, in_tables(filled.tables(), filled.priors)) if graphs else ()
        new = replace(filled.fit, pool=pool)
    else:
        new = _added(fit, rows.schema, in_tables([rows.fine]))
    return replace(new, pool=(*new.pool, *with_more_rows([own for own in fit.pool if not own.causal], rows, fit.seed)))


def _counted_on(old: Fit, new: Fit, rows: float) -> Fit:
    """An expert's network was fitted to no rows, and doesn't come to be by an update."""
    return replace(new, rows=old.rows + rows) if old.rows else new


def _refitted(fit: Fit, rows: Dataset) -> Fit:
    hidden = {name: rows.schema[name] for name in fit.hidden}
    filled = fit_rows(rows.select(_observed(fit)), fit.graph, hidden, fit.prior, em_settings(fit), fit.seed)
    new = with_design(refitted_pool(filled, fit) if fit.pool else filled.fit, filled)
    return replace(new, search=fit.search, limits=fit.limits, diagram=fit.diagram)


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
    if not np.allclose((rows.rows, rows.missing), (fit.rows, missing), rtol=1e-9):
        return False
    if any(local.counts is None for local in fit.main.locals):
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
    both = Dataset(second.schema, np.hstack((first.codes, second.codes)), weights, first.origin, numbers)
    return joined_design(first, second, both)

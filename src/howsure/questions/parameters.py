"""Every parameter with its error bar."""

from typing import Any

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.errors import warn
from howsure.core.fit import Fit, Prior, Tally
from howsure.fitting.expert import listed_rows
from howsure.fitting.listing import left_out, tables_only, without_table
from howsure.intervals.cautions import FEW_CASES
from howsure.intervals.methods import batches
from howsure.intervals.moments import Centre, beta_interval, cell_moments, centres
from howsure.intervals.settings import IntervalSettings
from howsure.intervals.spread import Spread, require_room, summarize
from howsure.learning.priors import pseudo_counts

PARAMETER_METHODS = ("posterior", "clt", "bootstrap")
_SMALLEST_RELIABLE = 0.05


def parameter_columns(fit: Fit, settings: IntervalSettings) -> dict[str, Any]:
    """One line for each cell, in the layout's order. What a network without counts can't tell is NaN."""
    wide, notes = without_table(fit), left_out(fit)
    fit = fit if settings.method == "bootstrap" else tables_only(fit)  # a bootstrap fills blanks from every family
    layout, values, tally = fit.network.layout, fit.network.values, fit.main.tally if fit.is_uncertain else None
    conditions = [layout.row_condition(row) for row in range(len(layout.row_sizes))]
    cell_rows = np.repeat(np.arange(len(conditions)), layout.row_sizes)
    columns: dict[str, Any] = {
        "variable": [layout.schema.names[variable] for variable in layout.row_variables[cell_rows]],
        "state": [state for variable in layout.row_variables for state in layout.schema.variables[variable].states],
        "given": [conditions[row] for row in cell_rows],
    }
    if tally is None:
        counts = support = sd = low = high = np.full(layout.cells, np.nan)
        reliable = np.zeros(layout.cells, bool)
    else:
        counts, support = tally.counts, tally.support[cell_rows]
        sd, low, high = parameter_spread(fit, settings).around(values)
        common = np.minimum.reduceat(values, layout.row_starts) >= _SMALLEST_RELIABLE
        reliable = (fit.main.settled | common & (tally.support * information(fit, tally) > FEW_CASES))[cell_rows]
    numbers = {"count": counts, "support": support, "value": values, "sd": sd, "low": low, "high": high}
    columns |= numbers | {"reliable": reliable}
    for note in notes:
        warn(note)
    if not fit.inner and not wide:
        return columns
    listed = np.flatnonzero(layout.per_cell(listed_rows(fit) & ~np.isin(layout.row_variables, wide)))
    return {
        name: [column[cell] for cell in listed] if isinstance(column, list) else column[listed]
        for name, column in columns.items()
    }


def parameter_spread(fit: Fit, settings: IntervalSettings) -> Spread:
    """Under the fit's own graph, whose parameters they are. `settings.fixed_graph` is set."""
    tally = fit.counted("an interval")
    layout, values = tally.layout, fit.network.values
    if settings.method == "bootstrap":
        require_room(layout.cells, settings.draws)
        drawn = [fit.main.flat(batch.tables()) for batch in batches(fit, settings)]
        return summarize([np.hstack(drawn)], settings)
    if settings.method == "clt":
        cases = layout.per_cell(tally.support * information(fit, tally))
        sd = np.sqrt(np.divide(values * (1 - values), cases, out=np.full(layout.cells, np.nan), where=cases > 0))[None]
        return Spread(sd, np.fmax(values - settings.z * sd, 0), np.fmin(values + settings.z * sd, 1))
    means, within, between = np.array([cell_moments(layout, own) for own in centres(fit.main)]).swapaxes(0, 1)
    return Spread(np.sqrt(within + between), *beta_interval(means, within + between, settings.tails))


def information(fit: Fit, tally: Tally) -> Floats:
    """What a case in each table row is worth: 1 when complete, and less where cells are missing or cluster."""
    if fit.design is not None:
        means, within, between = cell_moments(tally.layout, next(centres(fit.main)))
        spread, variance = (tally.layout.row_sums(own) for own in (means * (1 - means), within + between))
        known = (variance > 0) & (tally.support > 0)
        return np.divide(spread, variance * tally.support, out=1 / fit.main.design_effects, where=known)
    if fit.em is None:
        return np.ones(len(tally.support))
    alphas = fit.main.completed_counts(0) + pseudo_counts(Prior("jeffreys"), tally.layout)[:, None]
    strengths = tally.layout.row_sums(alphas)
    _, within, between = cell_moments(tally.layout, Centre(alphas / tally.layout.per_cell(strengths), strengths))
    within, between = tally.layout.row_sums(within), tally.layout.row_sums(between)
    return np.divide(within, within + between, out=np.ones(len(within)), where=within > 0)

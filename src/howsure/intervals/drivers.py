"""Which table rows make a number uncertain."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from howsure.core.arrays import Floats, Ints
from howsure.core.fit import Fit, Member, Tally
from howsure.core.network import Layout
from howsure.core.sharing import gathered
from howsure.fitting.expert import listed_rows
from howsure.inference.exact import Question
from howsure.intervals.moments import case_variances

NO_VARIANCE = 1e-24  # what rounding leaves of a variance that is exactly 0
_MOST_LENT = 25.0  # the cases that other rows may count for in a row: what they lend is uncertain too


@dataclass(frozen=True, eq=False)
class Drivers:
    tally: Tally
    shares: Floats  # of the variance, for each table row; all 0 if nothing is uncertain
    prior_shares: Floats  # of each row's weight, what is pseudo-counts
    lent: Floats
    effects: Floats  # of the design

    @property
    def backing(self) -> Floats:
        """The independent cases behind each table row, with those that an additive fit lends it."""
        return (self.tally.support + self.lent) / self.effects

    @property
    def ranked(self) -> Ints:
        order = np.argsort(-self.shares, kind="stable")
        return order[self.shares[order] > 0]


class PriorTables(NamedTuple):
    """The main graph's tables under each prior, as (cells, priors), and the rest as (table rows, priors)."""

    values: Floats
    weights: Floats  # what divides the variance of one case
    prior_shares: Floats
    lent: Floats


_known: WeakKeyDictionary[Member, tuple[PriorTables, set[int]]] = WeakKeyDictionary()


def under_each_prior(fit: Fit, tables: Iterable[int] | None = None) -> PriorTables:
    """With `tables`, only those are sure to be set, so that a question costs only its own."""
    tally, member = fit.counted("finding what drives an answer"), fit.main
    layout, groups = tally.layout, member.groups
    if member not in _known:
        by_row = np.ones((3, len(layout.row_sizes), groups))
        _known.setdefault(member, (PriorTables(np.zeros((layout.cells, groups)), *by_row), set()))
    found, ready = _known[member]
    for table in {*(range(len(member.locals)) if tables is None else tables)} - ready:
        local, rows = member.locals[table], slice(*layout.row_offsets[table : table + 2])
        alphas = layout.table(tally.counts, table)[..., None] + np.dstack([local.pseudo(own) for own in range(groups)])
        strengths, support, effects = alphas.sum(axis=1), tally.support[rows, None], member.design_effects[rows, None]
        lent = np.minimum(strengths - support, _MOST_LENT * effects if local.borrows else np.inf)
        layout.table(found.values, table)[:] = alphas / strengths[:, None]
        found.weights[rows] = (support + lent) / effects + 1
        found.prior_shares[rows], found.lent[rows] = (0, lent) if local.borrows else (1 - support / strengths, 0)
        ready.add(table)
    return found


def find_drivers(fit: Fit, question: Question, result: int) -> Drivers:
    """By the delta method, under the prior that gives the larger variance."""
    (values, weights, prior_shares, lent), tally = under_each_prior(fit, question.tables), fit.main.tally
    gradient = gathered(fit.main, question.gradient(values, result)[1], question.tables)
    variances = case_variances(tally.layout, values, gradient) / weights
    variances = np.where(variances > NO_VARIANCE, variances, 0)
    widest = variances.sum(axis=0).argmax()
    total = variances[:, widest].sum()
    return Drivers(
        tally, variances[:, widest] / (total or 1), prior_shares[:, widest], lent[:, widest], fit.main.design_effects
    )


def driver_columns(fit: Fit, question: Question, result: int) -> dict[str, Any]:
    """Without counts there is no variance to share out, so rows are ranked by their largest derivative."""
    layout = fit.network.layout
    gradient = gathered(fit.main, question.gradient(fit.network.values, result)[1][:, 0], question.tables)
    derivatives = _sensitivities(layout, fit.network.values, gradient)
    if fit.is_uncertain:
        drivers = find_drivers(fit, question, result)
        rows, support, shares = drivers.ranked, drivers.tally.support, drivers.shares
    else:
        steepest = np.maximum.reduceat(np.abs(derivatives), layout.row_starts) * listed_rows(fit)
        rows = np.argsort(-steepest, kind="stable")[: np.count_nonzero(steepest**2 > NO_VARIANCE)]
        support = shares = np.full(len(steepest), np.nan)
    return row_columns(layout, rows) | {
        "support": support[rows],
        "share": shares[rows],
        "states": [list(layout.schema.variables[layout.row_variables[row]].states) for row in rows],
        "derivatives": [derivatives[layout.row_starts[row] :][: layout.row_sizes[row]].tolist() for row in rows],
    }


def row_columns(layout: Layout, rows: Ints) -> dict[str, list[Any]]:
    return {
        "variable": [layout.schema.names[variable] for variable in (layout.row_variables[row] for row in rows)],
        "given": [layout.row_condition(row) for row in rows],
    }


def _sensitivities(layout: Layout, values: Floats, gradient: Floats) -> Floats:
    """The derivative by each parameter when the rest of its row makes room in proportion, or evenly if it is all 0."""
    rest = layout.per_cell(layout.row_sums(values * gradient)) - values * gradient
    evenly = (layout.per_cell(layout.row_sums(gradient)) - gradient) / np.maximum(
        layout.per_cell(layout.row_sizes - 1.0), 1
    )
    return gradient - np.divide(rest, 1 - values, out=evenly, where=values < 1)

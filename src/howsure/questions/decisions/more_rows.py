"""What the payoffs might be thought to be after more rows: a preposterior analysis that refits nothing.

Each draw is a world. New cases are simulated in it for every table row, the tables are updated, and the worlds' true
payoffs are regressed on the payoffs from those tables. What the rows' own cases can't explain comes from the choice of
graph or from other rows, and is taken to be resolved in step with the size of the data.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from howsure.core import checks
from howsure.core.arrays import Codes, Flags, Floats, Ints
from howsure.core.dataset import MISSING
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.core.limits import MAX_CASES
from howsure.core.network import Network
from howsure.core.parallel import generator
from howsure.core.sharing import require_unshared
from howsure.core.streams import Stream
from howsure.inference import exact
from howsure.inference.rows import RowProduct
from howsure.inference.sampling.ancestral import sample_dataset
from howsure.intervals.drivers import NO_VARIANCE
from howsure.intervals.methods import batches
from howsure.intervals.settings import IntervalSettings
from howsure.questions.decisions.payoffs import Actions

_SIMULATED_CELLS = 2**24  # cells times draws, which bounds memory
_MOST_REPEATS = 8  # data sets in each world; with these, the draws' own noise is the larger
_CHANCE_ERRORS = 3  # standard errors
_PROBES = 20_000  # cases that find what share of a hidden variable shows, to about 1%


@dataclass(frozen=True, eq=False)
class _Table:
    """One table in every world. Arrays are (table rows, worlds, states), with 1 for an axis that doesn't apply."""

    variable: int
    truths: Floats
    rates: Floats  # the share of new cases that tell of the row
    means: Floats
    strengths: Floats  # the cases that today's knowledge is worth

    def after(self, rows: int, random: np.random.Generator) -> Floats:
        cases = random.binomial(rows, self.rates)
        return (self.strengths * self.means + random.multinomial(cases[..., 0], self.truths)) / (self.strengths + cases)


def checked_rows(rows: float) -> float:
    if rows == math.inf:
        return rows
    return checks.whole_number(
        "rows", int(rows) if isinstance(rows, float) and rows.is_integer() else rows, 0, MAX_CASES
    )


def networks_after_rows(fit: Fit, used: Sequence[int], rows: int, settings: IntervalSettings) -> Iterator[Floats]:
    """Lanes of the network's cells, in which the `used` tables have seen new rows from each world."""
    tables = list(_tables(fit, used, np.ones(settings.draws, bool), settings))
    random = generator(settings.seed, Stream.NEW_ROWS)
    return _in_lanes(fit.network, tables, [table.after(rows, random) for table in tables], settings.draws)


def _in_lanes(network: Network, tables: Sequence[_Table], values: Sequence[Floats], worlds: int) -> Iterator[Floats]:
    step = max(1, _SIMULATED_CELLS // network.layout.cells)
    for first in range(0, worlds, step):
        lanes = np.repeat(network.values[:, None], min(step, worlds - first), axis=1)
        for table, changed in zip(tables, values, strict=True):
            network.layout.table(lanes, table.variable)[:] = changed[:, first : first + step].swapaxes(1, 2)
        yield lanes


def centred(draws: Floats, values: Floats) -> Floats:
    """Moved onto the values, as far as chance alone can have put their mean elsewhere.

    A few rows move a payoff so little that the noise in the mean of the draws would swamp their worth.
    """
    gaps, noise = values - np.nanmean(draws, axis=1), np.nanstd(draws, axis=1) / np.sqrt(draws.shape[1])
    return draws + np.clip(gaps, -_CHANCE_ERRORS * noise, _CHANCE_ERRORS * noise)[:, None]


def gain_from_choosing(payoffs: Floats, actions: Actions) -> float:
    """How much better it is to choose in each world than once for all. `payoffs` is (actions, worlds)."""
    gain = float((payoffs.max(axis=0) - payoffs[payoffs.mean(axis=1).argmax()]).mean())
    return gain if gain > actions.tie else 0.0


def payoffs_after_rows(
    fit: Fit, target: int, situations: Sequence[Evidence], payoffs: Floats, draws: Floats, rows: int,
    settings: IntervalSettings,
) -> Floats:  # fmt: skip
    """Each action's expected payoff after each of many plausible sets of new rows. `draws` is its payoff by world."""
    require_unshared(fit, "The value of more rows")
    possible = ~np.isnan(draws[0])
    draws, in_step = draws[:, possible], np.sqrt(rows / (rows + fit.rows))
    alone = fit.members(settings.fixed_graph) == (fit.main,) and fit.design is None
    if not (alone and not fit.worlds and all(own.is_plain for own in situations)):
        return (means := draws.mean(axis=1, keepdims=True)) + in_step * (draws - means)
    network = fit.network
    questions = [exact.joint(network.layout, (target,), own) for own in situations]
    used = sorted({table for question in questions for table in question.tables})
    tables = list(_tables(fit, used, possible, settings))

    def expected(values: Sequence[Floats]) -> Floats:
        parts = []
        for lanes in _in_lanes(network, tables, values, draws.shape[1]):
            parts.append([own @ question.run(lanes) for own, question in zip(payoffs, questions, strict=True)])
        return np.concatenate(parts, axis=1)

    explained = _regressed(draws, expected([table.truths for table in tables]))
    repeats = min(max(_SIMULATED_CELLS // 8 // (1 + sum(table.truths.size for table in tables)), 1), _MOST_REPEATS)
    random = generator(settings.seed, Stream.NEW_ROWS)
    seen = np.hstack([expected([table.after(rows, random) for table in tables]) for _ in range(repeats)])
    return _regressed(np.tile(explained, repeats), seen) + np.tile(in_step * (draws - explained), repeats)


def _regressed(payoffs: Floats, summaries: Floats) -> Floats:
    centred = np.nan_to_num(summaries - np.nanmean(summaries, axis=1, keepdims=True))
    centred[np.ptp(centred, axis=1) <= 1e-12 * np.abs(payoffs).max()] = 0  # all that varies there is rounding
    means = payoffs.mean(axis=1, keepdims=True)
    return means + np.linalg.lstsq(centred.T, (payoffs - means).T, rcond=1e-9)[0].T @ centred


def _tables(fit: Fit, used: Sequence[int], possible: Flags, settings: IntervalSettings) -> Iterator[_Table]:
    """The unsure ones, as many as there is room for. What each row is worth today is read off its draws."""
    network, layout, local = fit.network, fit.network.layout, fit.main.locals
    unsure = sorted((own for own in used if not local[own].settled.all()), key=lambda own: local[own].lane_cells)
    room = np.cumsum([local[own].lane_cells for own in unsure]) * len(possible) <= _SIMULATED_CELLS
    hidden = [*map(fit.schema.index, fit.hidden), *range(len(fit.schema), len(local))]
    visible, drawn = _visible_shares(network, hidden, settings.seed), batches(fit, settings)
    for variable in compress(unsure, room):
        own = slice(*layout.row_offsets[variable : variable + 2])
        parents = exact.joint(layout, layout.parents[variable], Evidence())
        rates = np.hstack([parents.run(batch.values(parents.tables)) for batch in drawn])[:, possible, None]
        truths = np.concatenate([next(batch.tables([variable])) for batch in drawn], axis=2)
        truths = truths[..., possible].swapaxes(1, 2)
        means, variances = truths.mean(axis=1, keepdims=True), truths.var(axis=1, keepdims=True).sum(2, keepdims=True)
        strengths = (means * (1 - means)).sum(axis=2, keepdims=True) / np.maximum(variances, NO_VARIANCE) - 1
        strengths = np.clip(strengths, 1 / MAX_CASES, MAX_CASES)
        # A row that owes more to the others than to its own cases learns as they do, in step with the whole table.
        lent = local[variable].borrows & (strengths > 2 * (fit.main.tally.support[own, None, None] + 1))
        rates = np.minimum(rates * visible[own, None, None], 1) * ~(lent | local[variable].settled[:, None, None])
        yield _Table(variable, np.where(lent, means, truths), rates, means, strengths)


def _visible_shares(network: Network, hidden: Sequence[int], seed: int) -> Floats:
    """For each table row, what a case with hidden variables is worth beside a complete one.

    That is the covariance of the row's score under two independent fillings of the case, over its variance.
    """
    layout = network.layout
    if not hidden:
        return np.ones(len(layout.row_sizes))
    first = sample_dataset(network, _PROBES, seed).codes
    blanked = first.copy()
    blanked[hidden] = MISSING
    second = RowProduct(layout, blanked).complete(network.values, generator(seed, Stream.NEW_ROWS, 1)).codes
    shares = []
    for variable in range(len(layout.sizes)):
        table = network.table(variable)
        (row, state), (other_row, other_state) = (_places(network, variable, codes) for codes in (first, second))
        base = (table**2).sum(axis=1)[row] - table[row, state]
        shared = (row == other_row) * (base - table[row, other_state] + (state == other_state))
        whole = base - table[row, state] + 1
        # One imagined case that shows in full keeps a row that few probes reach from getting a share by chance.
        shares.append((np.bincount(row, shared, len(table)) + 1) / (np.bincount(row, whole, len(table)) + 1))
    return np.clip(np.concatenate(shares), 0, 1)


def _places(network: Network, variable: int, codes: Codes) -> tuple[Ints, Ints]:
    layout = network.layout
    cells = np.ravel_multi_index(tuple(codes[list(layout.family(variable))]), layout.shape(variable))
    return np.divmod(cells, layout.sizes[variable])

"""The fit of a table with blanks or hidden variables: by EM where its sums can be exact, and else by sampling."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, replace
from typing import NamedTuple

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.dataset import Dataset
from howsure.core.errors import TooLargeError, warn
from howsure.core.fit import EmRecord, Fit, Member, Prior, Tally
from howsure.core.graph import Graph
from howsure.core.network import Layout
from howsure.fitting import sampled_blanks
from howsure.fitting.members import estimated, in_tables, updated
from howsure.learning.local.choice import borrows_strength, plain_table
from howsure.learning.local.shrunk import ShrunkTable
from howsure.learning.missing.augmentation import augment, redrawn_tables, require_room
from howsure.learning.missing.em import EmSettings, Expectation, Solution, log_product, maximize, softened
from howsure.learning.missing.hidden import Hidden, solve_hidden
from howsure.learning.missing.identifiability import require_values, unseen_arcs
from howsure.learning.priors import interval_priors, pseudo_counts

UNMIXED = (
    "The blanks leave some parameters so loose that filling them in many times did not explore their range, "
    "so an interval that rests on them may be too narrow."
)
_RECENTRINGS = 2
_CENTRES, _MOST_CENTRE_CELLS = 64, 2**22
_POOL_TABLES = 20  # for each prior


class Filled(NamedTuple):
    """A fit, its rows, and a way to get their completed tables, which so many `priors` made in turn."""

    fit: Fit
    data: Dataset
    tables: Callable[[], Sequence[Dataset]]
    priors: int


def fit_incomplete(
    data: Dataset, graph: Graph, hidden: Hidden, prior: Prior, settings: EmSettings, seed: int
) -> Filled:
    require_values(data)
    missing = data.missing
    if hidden:
        data, expectation, solution, warnings = solve_hidden(data, graph, hidden, prior, settings, seed)
        layout, shrunk = expectation.layout, []
    else:
        layout, warnings = Layout(data.schema, graph), ()
        if (found := _exact_sums(layout, data)) is None:
            tables = sampled_blanks.completed_tables(data, layout, prior, seed)
            (main,) = estimated([(layout, 1.0)], prior, in_tables(tables, 1))
            fit = Fit(main, prior, data.rows, seed, data.origin, em=sampled_record(missing, (), settings))
            return Filled(replace(fit, warnings=tuple(unseen_arcs(layout, data, []))), data, lambda: tables, 1)
        shrunk = [own for own in range(len(layout.sizes)) if borrows_strength(layout.variables(own), prior)]
        expectation, solution = found, _solved(found, prior, shrunk, settings, np.zeros(layout.cells))
    unlabelled = [layout.schema.index(name) for name in hidden if prior.expert is None]
    warnings = (*warnings, *unseen_arcs(layout, data, list(hidden)))
    pseudos = _chain_priors(layout, prior, shrunk, solution.counts, expectation.seen)
    completions = augment(expectation, solution, pseudos, seed, unlabelled=unlabelled, identified=not warnings)
    main = _member(Tally(layout, solution.counts, completions.counts), solution.values, prior, shrunk)
    likelihood = expectation.step(main.network.values)[1] if shrunk else solution.log_likelihood
    record = EmRecord(missing, tuple(hidden), solution.iterations, solution.converged, likelihood, *astuple(settings))
    warnings = warnings or (() if completions.mixed else (UNMIXED,))
    return _exactly_filled(Fit(main, prior, data.rows, seed, data.origin, em=record, warnings=warnings), data)


def continue_incomplete(fit: Fit, data: Dataset) -> Filled:
    """Add rows with blanks, in the schema of the fit's main member, to that member. Old blanks are not filled again."""
    old, layout, settings = fit.em, Layout(data.schema, fit.main.layout.graph), em_settings(fit)
    missing = data.select(name for name in fit.schema.names if name not in fit.hidden).missing
    missing += 0 if old is None else old.missing_cells
    (before,) = updated([fit.main], data.schema, in_tables([replace(data, weights=np.zeros(len(data)))]))
    if (expectation := _exact_sums(layout, data)) is None:
        tables = sampled_blanks.tables_under(before, data, 2, fit.seed)
        (nearly,) = updated([before], data.schema, in_tables(tables))
        tables = sampled_blanks.tables_under(nearly, data, sampled_blanks.TABLES, fit.seed)
        (main,) = updated([before], data.schema, in_tables(tables, 1))
        return Filled(
            replace(fit, main=main, em=sampled_record(missing, fit.hidden, settings)), data, lambda: tables, 1
        )
    shrunk = [variable for variable, local in enumerate(before.locals) if isinstance(local, ShrunkTable)]
    earlier, start = before.tally.counts, softened(layout, before.network.values)
    solution = _solved(expectation, fit.prior, shrunk, settings, earlier, start)
    counts = earlier + solution.counts
    pseudos = _chain_priors(layout, fit.prior, shrunk, counts, earlier + expectation.seen)
    completions = augment(expectation, solution, pseudos, fit.seed, earlier=before.completed_counts)
    main = _member(Tally(layout, counts, completions.counts), solution.values, fit.prior, shrunk)
    values, exact = main.network.values, old is None and fit.rows > 0
    likelihood = expectation.step(values)[1] + log_product(values, earlier) if exact else None
    record = EmRecord(missing, fit.hidden, solution.iterations, solution.converged, likelihood, *astuple(settings))
    warnings = fit.warnings or (() if completions.mixed else (UNMIXED,))
    return _exactly_filled(replace(fit, main=main, em=record, warnings=warnings), data)


def em_settings(fit: Fit) -> EmSettings:
    return EmSettings() if fit.em is None else EmSettings(fit.em.max_iter, fit.em.tolerance)


def sampled_record(missing: float, hidden: tuple[str, ...], settings: EmSettings) -> EmRecord:
    return EmRecord(missing, hidden, sampled_blanks.ROUNDS, True, None, settings.max_iter, settings.tolerance, True)


def _exact_sums(layout: Layout, data: Dataset) -> Expectation | None:
    try:
        require_room(layout)
    except TooLargeError:
        return None
    return Expectation.if_affordable(layout, data)


def _exactly_filled(fit: Fit, data: Dataset) -> Filled:
    priors = len(interval_priors(fit.prior))

    def tables() -> list[Dataset]:
        return [own for group in range(priors) for own in redrawn_tables(data, fit.main, group, _POOL_TABLES, fit.seed)]

    return Filled(fit, data, tables, priors)


def _solved(
    expectation: Expectation, prior: Prior, shrunk: list[int], settings: EmSettings, earlier: Floats,
    start: Floats | None = None,
) -> Solution:  # fmt: skip
    """A shrunk table's prior is centred on its counts, so EM runs again once the blanks have added to those."""
    layout, counts, steps = expectation.layout, earlier + expectation.seen, 0
    pseudo = pseudo_counts(prior, layout, counts)
    for _ in range(1 + _RECENTRINGS * bool(shrunk)):
        for variable in shrunk:
            layout.table(pseudo, variable)[:] = ShrunkTable(
                layout.variables(variable), layout.table(counts, variable)
            ).lent
        solution = maximize(expectation, pseudo + earlier, replace(settings, max_iter=settings.max_iter - steps), start)
        start, counts, steps = solution.values, earlier + solution.counts, steps + solution.iterations
        if steps >= settings.max_iter:
            break
    return solution._replace(iterations=steps)


def _chain_priors(layout: Layout, prior: Prior, shrunk: list[int], counts: Floats, seen: Floats) -> list[Floats]:
    """For each prior that fills blanks, (cells, choices). A shrunk table's is as unsure as its seen cases leave it."""
    choices = max(1, min(_CENTRES, _MOST_CENTRE_CELLS // layout.cells)) if shrunk else 1
    found = [np.repeat(pseudo_counts(own, layout)[:, None], choices, axis=1) for own in interval_priors(prior)]
    for variable in shrunk:
        table = layout.table(counts, variable)
        table = table * (layout.table(seen, variable).sum() / table.sum())
        for group, own in enumerate(found):
            alphas = ShrunkTable(layout.variables(variable), table).posterior(group, choices)
            layout.table(own, variable)[:] = np.maximum(alphas - table[..., None], 0)
    return found


def _member(tally: Tally, values: Floats, prior: Prior, shrunk: list[int]) -> Member:
    layout = tally.layout
    tables = (
        ShrunkTable(layout.variables(own), *tally.of(own))
        if own in shrunk
        else plain_table(layout.variables(own), prior, *tally.of(own), layout.table(values, own))
        for own in range(len(layout.sizes))
    )
    return Member(layout, tuple(tables))


def missing_cells(fit: Fit, em: EmRecord) -> str:
    """Survey weights make a count of cells meaningless, so it is then a share."""
    if fit.design is not None and fit.design.weight_total:
        return f"{100 * em.missing_cells / (fit.rows * len(fit.schema)):.2g}% of the cells are missing"
    return f"{round(em.missing_cells, 1):,.12g} {'cell is' if em.missing_cells == 1 else 'cells are'} missing"


def announce(fit: Fit) -> None:
    """Tell the user what was assumed about the blanks."""
    if (em := fit.em) is None:
        return
    if em.missing_cells:
        warn(
            f"{missing_cells(fit, em)}. They are taken as missing at random, and no row is dropped. If a blank is "
            "itself an answer, give missing_as_state= (--missing-as-state)."
        )
    if not em.converged:
        steps = f"{em.iterations:,} {'step' if em.iterations == 1 else 'steps'}"
        warn(f"EM had not converged after {steps}: raise max_iter= (--max-iter).")
    for message in fit.warnings:
        warn(message)

"""An expert's network, updated by records that may leave out cells or whole variables."""

from bisect import bisect_left
from dataclasses import astuple, replace
from functools import partial
from operator import add
from typing import Any

import numpy as np

from howsure.core.arrays import Codes, Flags, Floats
from howsure.core.dataset import MISSING, Dataset
from howsure.core.errors import HowsureError, ImpossibleEvidenceError, listing, warn
from howsure.core.evidence import Evidence
from howsure.core.fit import EmRecord, Fit, Tally
from howsure.core.network import probability_name
from howsure.core.schema import Schema
from howsure.core.sharing import is_shared
from howsure.fitting.design import as_independent
from howsure.fitting.expert import left_to_chance
from howsure.fitting.incomplete import UNMIXED, announce
from howsure.fitting.members import chunk_counts
from howsure.fitting.shared_records import with_lines
from howsure.inference.exact import ancestral_tables
from howsure.inference.rows import RowProduct
from howsure.io.tables import ReadOptions, Scan, scan
from howsure.learning.counts import distinct
from howsure.learning.local.expert import ExpertTable
from howsure.learning.missing.augmentation import augment
from howsure.learning.missing.em import DEFAULT_EM, Expectation, maximize
from howsure.learning.missing.hidden import with_blanks

_HELD = 1e6  # times the rows: a weight that holds a row still in EM, and leaves its objective enough digits


def with_records(fit: Fit, data: Any, reading: ReadOptions, seed: int) -> tuple[Fit, Scan]:
    """The inner variables of gates and links are blank in every record."""
    read = scan(data, wanted=fit.schema.names, known=fit.schema, like=fit.origin, some=True, **reading)
    table = as_independent(read)
    layout, absent = fit.main.layout, [name for name in fit.schema.names if name not in table.schema]
    if [own.states for own in table.schema] != [fit.schema[name].states for name in table.schema.names]:
        raise HowsureError(
            "An expert's network has no probabilities for new states. Leave out the option that adds them."
        )
    if not (absent or fit.inner or table.has_blanks or is_shared(fit)):
        counts = table.reduce(partial(chunk_counts, layout), add)
        if not counts[fit.network.values == 0].any():
            return _with_counts(fit, counts), read
    rows = table.dataset()
    lines = distinct(
        with_blanks(
            Dataset(Schema(tuple(map(fit.schema.__getitem__, rows.variables))), rows.codes, rows.weights), layout.schema
        )
    )
    _require_possible(fit, lines)
    # A gate follows from its inputs, so nothing is lost where it has no column.
    if unknown := list(filter(_chancy(fit).__contains__, absent)):
        warn(f"The records have no column for {listing(unknown, 8)}, which is taken as not observed.")
    if is_shared(fit):
        tables, mixed = with_lines(fit.main, lines, seed)
        warnings = fit.warnings or (() if mixed else (UNMIXED,))
        return replace(fit, main=replace(fit.main, locals=tables), warnings=warnings), read
    new = _filled(fit, lines, rows.missing, seed)
    announce(new)
    return new, read


def _with_counts(fit: Fit, counts: Floats) -> Fit:
    main = fit.main
    completions = (main.completed_counts(0) + counts[:, None],) if main.locals[0].completions else ()
    return _with_tally(fit, Tally(main.layout, main.tally.counts + counts, completions))


def _with_tally(fit: Fit, tally: Tally) -> Fit:
    tables = (local.with_counts(*tally.of(variable)) for variable, local in enumerate(_tables(fit)))
    return replace(fit, main=replace(fit.main, locals=tuple(tables)))


def _tables(fit: Fit) -> list[ExpertTable]:
    return [local for local in fit.main.locals if isinstance(local, ExpertTable)]


def _filled(fit: Fit, lines: Dataset, missing: float, seed: int) -> Fit:
    """EM gives the values, and completed tables the intervals. Earlier records' blanks are not filled again."""
    main, layout = fit.main, fit.main.layout
    expectation, earlier = Expectation(layout, lines), main.tally.counts
    pseudo = main.flat(np.minimum(own.weights, _HELD * (lines.rows + 1))[:, None] * own.stated for own in _tables(fit))
    solution = maximize(expectation, pseudo + earlier, DEFAULT_EM, fit.network.values)
    completions = augment(expectation, solution, [pseudo[:, None]], seed, earlier=main.completed_counts)
    # What no record speaks of, itself or through its effects, gains no cases by being filled in.
    seen = np.flatnonzero((lines.codes != MISSING).any(axis=1)).tolist()
    informed = layout.per_cell(np.isin(layout.row_variables, ancestral_tables(layout, seen, Evidence())))
    counts, before = solution.counts * informed, main.completed_counts(0)
    tables = completions.counts[0]
    tables = np.where(informed[:, None], tables, before.take(range(tables.shape[1]), axis=1, mode="wrap"))
    if before.shape[1] == 1 and not np.ptp(tables[~layout.per_cell(main.settled)], axis=1).any():
        return _with_counts(fit, counts)
    missing += fit.em.missing_cells if fit.em else 0
    record = EmRecord(missing, (), solution.iterations, solution.converged, None, *astuple(DEFAULT_EM))
    warnings = fit.warnings or (() if completions.mixed else (UNMIXED,))
    new = _with_tally(fit, Tally(layout, earlier + counts, (tables,)))
    return replace(new, em=record, warnings=warnings)


def _chancy(fit: Fit) -> set[str]:
    """The variables that their parents don't settle."""
    chancy, own = set(left_to_chance(fit)), range(len(fit.schema))
    return {fit.schema.names[at] for at in own if chancy & {at, *fit.main.layout.reached_past(at, own)[1]}}


def _require_possible(fit: Fit, lines: Dataset) -> None:
    impossible = _ruled_out(fit, lines.codes) & (lines.line_weights > 0)
    if not impossible.any():
        return
    # The first cell, from causes to effects, that can't follow those before it.
    line, order = lines.codes[:, impossible.argmax()], np.array(fit.main.layout.order)
    order = order[line[order] != MISSING]

    def is_ruled_out(cells: int) -> bool:
        codes = np.full_like(line, MISSING)
        codes[order[: cells + 1]] = line[order[: cells + 1]]
        return bool(_ruled_out(fit, codes[:, None])[0])

    variable = int(order[bisect_left(range(len(order)), True, key=is_ruled_out)])
    causes = fit.main.layout.reached_past(variable, set(order.tolist()))[0]
    outcome, *given = (fit.schema.variables[own].setting(line[own]) for own in (variable, *causes))
    others = round(lines.line_weights[impossible].sum())
    raise ImpossibleEvidenceError(
        f"The network says that {probability_name(outcome, ', '.join(given))} is exactly 0, but a record has just "
        f"that ({others:,} ruled out in all). Correct the records, or give the network a small probability or a "
        "leak there."
    )


def _ruled_out(fit: Fit, codes: Codes) -> Flags:
    return RowProduct(fit.main.layout, codes).log_likelihoods(fit.network.values) == -np.inf

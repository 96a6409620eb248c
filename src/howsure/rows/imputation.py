"""Filling the blanks in a user's rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from howsure.core import checks
from howsure.core.arrays import Codes
from howsure.core.dataset import MISSING
from howsure.core.errors import TooLargeError, listing, warn
from howsure.core.fit import Fit
from howsure.core.limits import MAX_RESULT_CELLS
from howsure.core.parallel import workers
from howsure.core.progress import track
from howsure.core.schema import Variable
from howsure.io.frames import Frame
from howsure.io.tables import encode_rows, library_of, to_library
from howsure.io.tables.forking import stacked
from howsure.io.tables.options import check_options
from howsure.io.tables.output.filling import column_of, is_frame, own_names
from howsure.questions.survival import follow_ups, kind_of_event
from howsure.rows import completions
from howsure.rows.blanks import filled, filled_with_numbers, holds_numbers
from howsure.rows.lines import Lines
from howsure.rows.prediction import Impossible
from howsure.rows.predictor import Predictor

MOST_DRAWS = 10_000


def impute(
    fit: Fit, rows: Any, *, draws: int | None = None, seed: int | None = None, unseen: str = "error",
    threads: int | None = None, **reading: Any,
) -> Frame:  # fmt: skip
    """The rows with the likeliest states and the mean numbers in the blanks, or a list of `draws` plausible ones."""
    draws = None if draws is None else checks.whole_number("draws", draws, 1, MOST_DRAWS)
    seed, schema = checks.whole_number("seed", fit.seed if seed is None else seed), fit.schema
    frames, chunks = zip(*encode_rows(rows, schema, fit.origin, unseen=unseen, **reading), strict=True)
    lines = Lines.joined([Lines.of(chunk) for chunk in chunks])
    codes = lines.codes
    if draws and draws > 1 and draws * codes.size > MAX_RESULT_CELLS:
        raise TooLargeError(
            f"{draws:,} draws of these rows are {draws * codes.size:,} cells, and the limit is {MAX_RESULT_CELLS:,}. "
            "Impute fewer rows at a time, or take fewer draws."
        )
    table = rows if is_frame(rows) else stacked(frames)
    names = own_names(table, schema.names)
    chosen = check_options(reading).columns or schema.names
    holed = [
        (position, replace(variable, name=name))
        for position, (variable, name) in enumerate(zip(schema, names.values(), strict=True))
        if codes[position].min() == MISSING and ({variable.name, name} & {*chosen} or column_of(table, name) is None)
    ]
    grids = {position: own.grid for position, own in holed if own.grid and not _names_bins(lines, position)}
    unbounded = {position: own.name for position, own in holed if own.grid and any(own.grid.open)}
    if left := [name for position, name in unbounded.items() if lines.is_blank(position).any()]:
        warn(f"Blanks in {listing(left)} stay blank, as the data can't tell how far beyond its limit they may lie.")
    holed = [(position, variable) for position, variable in holed if position not in unbounded]
    times = {kind_of_event(fit, time): time for time in follow_ups(fit)}
    results, impossible = [], np.zeros(codes.shape[1], bool)

    def with_blanks_filled(result: Frame, position: int, variable: Variable, own: Codes) -> Frame:
        blank = lines.is_blank(position)
        if position in times:  # the status of a censored row says that no event was seen, and is no blank
            blank &= ~lines.is_range(times[position])
        if (grid := grids.get(position)) is None:
            own = own if draws is None else np.append(variable.cell_states, MISSING)[own].astype(np.int16)
            return filled(result, variable, own, blank) if (blank := blank & (own != MISSING)).any() else result
        numbers = grid.rounded(completions.mean_numbers(fit, lines, position)) if draws is None else grid.numbers(own)
        if not (blank := blank & ~np.isnan(numbers) & ~impossible).any():
            return result
        return filled_with_numbers(result, variable.name, numbers, blank, chunks[0].origin.decimal)

    with workers(threads):
        if fit.main.has_zeros:
            impossible = Predictor(fit).log_likelihoods(lines) == -np.inf
        found = (
            completions.drawn(fit, lines, draws, seed) if draws else [completions.most_probable(fit, lines, [*grids])]
        )
        for completed in track(found, "Imputing", draws):
            result = table
            for position, variable in holed:
                result = with_blanks_filled(result, position, variable, completed[position])
            results.append(result if is_frame(rows) else to_library(result, library_of(rows)))
    lost = Impossible()
    lost.add(impossible)
    lost.announce("any blanks there stay blank")
    if binned := [own.name for _, own in holed if own.cuts and not own.grid and holds_numbers(table, own.name)]:
        warn(f"The model knows only the bins of {listing(binned, 10)}, so each number filled in stands for its bin.")
    return results if draws else results[0]


def _names_bins(lines: Lines, variable: int) -> bool:
    """Whether a column has the names of bins, as `sample` writes them, and no number."""
    assert lines.numbers is not None
    return bool(np.isnan(lines.numbers[0, variable]).all() and lines.codes[variable].max() > MISSING)

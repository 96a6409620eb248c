"""Lines with their blanks filled in, by all that a fit believes."""

from collections.abc import Iterator, Sequence

import numpy as np

from howsure.core.arrays import Codes, Floats
from howsure.core.dataset import MISSING
from howsure.core.fit import Fit
from howsure.core.parallel import generator
from howsure.core.streams import Stream
from howsure.fitting.expert import links
from howsure.intervals.measures import mean_measure
from howsure.intervals.methods import batches
from howsure.intervals.settings import IntervalSettings
from howsure.rows.lines import Lines
from howsure.rows.predictor import Predictor

_MOST_SWEEPS = 3
_FEWEST_LANES = 200  # to choose among, so that even one draw may come from any prior, graph and completed table


def most_probable(fit: Fit, lines: Lines, summed_out: Sequence[int] = ()) -> Codes:
    """The jointly most probable states: exactly for one graph of tables, and else as far as changing one can tell."""
    predictor, blank = Predictor(fit, rows=lines.size), lines.codes == MISSING
    filled = lines._replace(
        codes=(predictor.rows(fit.main).most_probable(lines) if fit.main.is_tabular else lines.codes).copy()
    )
    if predictor.members == (fit.main,) and not links(fit) and (filled.codes != MISSING).all():
        return filled.codes
    filled.codes[list(summed_out)], blank[list(summed_out)] = lines.codes[list(summed_out)], False
    unsettled = blank.any(axis=0)
    for _ in range(_MOST_SWEEPS):
        before = filled.codes.copy()
        for variable in np.flatnonzero((blank & unsettled).any(axis=1)).tolist():
            chosen = np.flatnonzero(blank[variable] & unsettled)
            values = predictor.values(filled.take(chosen).without(variable), variable)
            filled.codes[variable, chosen] = np.where(np.isnan(values[0]), MISSING, values.argmax(axis=0))
        unsettled = (before != filled.codes).any(axis=0) & (blank.sum(axis=0) > 1)
    return filled.codes


def mean_numbers(fit: Fit, lines: Lines, variable: int) -> Floats:
    """In each line where a number is blank, its mean given the other cells. NaN in the rest."""
    means, blank = np.full(lines.size, np.nan), np.flatnonzero(lines.codes[variable] == MISSING)
    measure = mean_measure(fit.schema.variables[variable])
    means[blank] = Predictor(fit, rows=lines.size).values(lines.take(blank), variable, measure)[0]
    return means


def drawn(fit: Fit, lines: Lines, draws: int, seed: int) -> Iterator[Codes]:
    """Lines with numbers as points. Each draw has its own plausible graph and tables, or they would agree too well."""
    predictor, random = Predictor(fit), generator(seed, Stream.IMPUTATION)
    settings = IntervalSettings(draws=max(draws, _FEWEST_LANES), seed=seed)
    if worlds := [(refit, lane) for refit in fit.worlds for lane in range(refit.lanes)]:
        for index in np.resize(random.permutation(len(worlds)), draws).tolist():
            yield predictor.rows(worlds[index][0]).drawn(lines, worlds[index][1], random)
        return
    lanes = [(batch, lane) for batch in batches(fit, settings) for lane in range(batch.lanes)]
    for index in random.permutation(len(lanes))[:draws] if lanes else range(draws):
        batch, lane = lanes[index] if lanes else (None, 0)
        yield predictor.rows(fit.main if batch is None else batch.member).drawn(lines, batch, lane, random)

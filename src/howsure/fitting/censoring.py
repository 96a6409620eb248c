"""Cells that are known only as a range, for the parts that work on bins: graph searches and plain tables."""

from dataclasses import replace

import numpy as np

from howsure.core.dataset import Dataset, Origin
from howsure.core.errors import HowsureError
from howsure.core.parallel import generator
from howsure.core.streams import Stream
from howsure.fitting.worlds.histograms import with_histograms
from howsure.learning.structure import SearchSettings


def in_bins(data: Dataset) -> Dataset:
    """With numbers as bins alone, where each range must lie in one."""
    codes = data.codes.copy() if data.bounds else data.codes
    for name in data.bounds.keys() & {*data.variables}:
        lows, highs = data.bounds[name][:, (ranged := ~np.isnan(data.bounds[name][0]))]
        cuts = data.schema[name].cuts or ()
        if (np.searchsorted(cuts, lows, side="right") != (states := np.searchsorted(cuts, highs))).any():
            raise HowsureError(
                f"{name!r} is censored, which takes the default model, and a named prior or a hidden variable means "
                "plain bins. Leave those out, or take the column as it stands with censored=False (--censored false)."
            )
        codes[data.schema.index(name), ranged] = states
    return replace(data, schema=data.schema.binned, codes=codes, bounds={})


def with_ranges_drawn(data: Dataset, seed: int) -> Dataset:
    """Each range in a bin that is drawn as its column falls: right for that column, if blurring its arcs."""
    if not (names := sorted(data.bounds.keys() & {*data.variables})):
        return data
    codes, schema = data.codes.copy(), with_histograms(data).schema
    for number, name in enumerate(names):
        variable, ranged = schema[name], np.flatnonzero(~np.isnan(data.bounds[name][0]))
        if (grid := variable.grid) is not None:
            ranged = ranged[
                np.lexsort((*data.codes[np.argsort(data.variables)][:, ranged], *data.bounds[name][:, ranged]))
            ]
            below = np.append(0, np.cumsum(grid.masses))
            low, high = below[np.searchsorted(grid.points, data.bounds[name][:, ranged], side="right")]
            levels = low + generator(seed, Stream.RANGES, number).random(len(ranged)) * (high - low)
            codes[schema.index(name), ranged] = variable.cell_states[np.searchsorted(below[1:-1], levels, side="right")]
    return replace(data, codes=codes, bounds={})


def for_search(data: Dataset, settings: SearchSettings, seed: int) -> tuple[Dataset, SearchSettings]:
    """A follow-up comes after all else, and its kind of event after its time, unless the user has placed them."""
    placed = {*settings.ordering, *(name for names in (*settings.tiers, *settings.required) for name in names)}
    times, kinds = ([name for name in names if name in data.schema] for names in follow_up_columns(data.origin))
    forbidden = [
        (parent, child)
        for parent in (*times, *kinds)
        for child in data.variables
        if parent not in placed and child != parent and child not in (kinds if parent in kinds else (*times, *kinds))
    ]
    forbidden = list(dict.fromkeys((*settings.forbidden, *forbidden)))
    return with_ranges_drawn(data, seed), replace(settings, forbidden=tuple(forbidden))


def follow_up_columns(origin: Origin) -> tuple[list[str], list[str]]:
    """The censored times, and their statuses."""
    rules = origin.censored if isinstance(origin.censored, tuple) else ()
    return [rule[0] for rule in rules], [rule[1] for rule in rules]

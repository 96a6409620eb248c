"""Records of parts that share a table, each of which counts for all."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from howsure.core.arrays import Flags, Floats
from howsure.core.dataset import MISSING, Dataset
from howsure.core.fit import Member
from howsure.core.network import Layout
from howsure.core.parallel import generator
from howsure.core.progress import track
from howsure.core.sharing import sharing_of
from howsure.core.streams import Stream
from howsure.learning.counts import count
from howsure.learning.local.expert import ExpertTable
from howsure.learning.missing.completion import Completer

TABLES = 200
_BURN_IN, _SPACING = 20, 4  # in kept tables, and in steps
_MOST_CORRELATION = 0.9  # between kept tables: with more, they are worth fewer than about ten


class Updated(NamedTuple):
    tables: tuple[ExpertTable, ...]  # for each place
    mixed: bool


def with_lines(member: Member, lines: Dataset, seed: int) -> Updated:
    """Blanks are drawn in turn with the tables (data augmentation), and the counts are the mean of the fillings."""
    layout, numbers = member.layout, sharing_of(member).numbers
    tables = [own for own in dict.fromkeys(member.locals) if isinstance(own, ExpertTable)]
    starts = np.cumsum([0, *(own.stated.size for own in tables)])
    homes = np.array([cell for number in numbers for cell in range(starts[number], starts[number + 1])])

    def split(counts: Floats) -> list[Floats]:
        """From the layout's cells to each table's, summed over its places."""
        summed = np.split(np.bincount(homes, counts).astype(np.float64), starts[1:-1])
        return [own.reshape(table.shape) for table, own in zip(tables, summed, strict=True)]

    blank = lines.codes == MISSING
    if not (blank & ~_idle(layout, blank)).any():
        new = [_added(table, own[..., None]) for table, own in zip(tables, split(count(layout, lines)), strict=True)]
        return Updated(tuple(new[number] for number in numbers), True)
    completer, random = Completer(layout, lines), generator(seed, Stream.AUGMENTATION)
    idle, values, kept = _idle(layout, completer.blank), member.network.values, []
    for turn in track(range(-_BURN_IN, TABLES), "Filling in blanks", _BURN_IN + TABLES):
        for _ in range(_SPACING):
            filled = completer.draw(values, random)
            counts = split(count(layout, Dataset(filled.schema, np.where(idle, MISSING, filled.codes), filled.weights)))
            drawn = [_drawn(table, own, turn, random) for table, own in zip(tables, counts, strict=True)]
            values = np.concatenate(drawn, axis=None)[homes]
        kept += [counts] if turn >= 0 else []
    fillings = [np.dstack(own) for own in zip(*kept, strict=True)]
    new = [_added(table, own) for table, own in zip(tables, fillings, strict=True)]
    return Updated(tuple(new[number] for number in numbers), max(map(_correlation, fillings)) < _MOST_CORRELATION)


def _idle(layout: Layout, blank: Flags) -> Flags:
    """Blanks with nothing observed below them, which tell nothing."""
    idle = blank.copy()
    for variable in reversed(layout.order):
        idle[list(layout.parents[variable])] &= idle[variable]
    return idle


def _earlier(table: ExpertTable) -> Floats:
    """(rows, states, completed tables)."""
    if table.completions:
        return table.completions[0]
    return np.zeros((*table.shape, 1)) if table.counts is None else table.counts[..., None]


def _drawn(table: ExpertTable, counts: Floats, turn: int, random: np.random.Generator) -> Floats:
    earlier = _earlier(table).take(turn, axis=2, mode="wrap")
    return replace(table, counts=earlier + counts, completions=(), stratified=False).draw(0, range(1), random)


def _added(table: ExpertTable, fillings: Floats) -> ExpertTable:
    earlier = _earlier(table)
    lanes = range(max(earlier.shape[2], fillings.shape[2]))
    both = earlier.take(lanes, axis=2, mode="wrap") + fillings
    return table.with_counts(both.mean(axis=2), (both,) if len(lanes) > 1 else ())


def _correlation(fillings: Floats) -> float:
    centred = fillings - fillings.mean(axis=2, keepdims=True)
    return float((centred[..., 1:] * centred[..., :-1]).sum() / max((centred**2).sum(), 1e-9))

"""A family's cases: found in a table, added together, and laid out by bins."""

import math
from collections.abc import Sequence

import numpy as np

from howsure.core.arrays import Codes, Floats, Ints
from howsure.core.dataset import MISSING, Dataset
from howsure.core.local import Cases, Family, completed, table_shape

_DENSE_KEYS = 2**16


def combinations(codes: Codes | Ints, sizes: Sequence[int]) -> tuple[Ints, Ints]:
    """The distinct columns of `codes` in rising order, and which of them each column is."""
    keys, room = np.zeros(codes.shape[1], np.int64), 1
    for column, size in zip(codes, sizes, strict=True):
        if room * size >= 2**62:
            keys, room = np.unique(keys, return_inverse=True)[1], len(keys)
        keys, room = keys * size + column, room * size
    if room <= _DENSE_KEYS:
        kinds = (np.cumsum(np.bincount(keys, minlength=room) > 0) - 1)[keys]
    else:
        kinds = np.unique(keys, return_inverse=True)[1]
    examples = np.empty(kinds.max(initial=-1) + 1, np.int64)
    examples[kinds] = np.arange(len(kinds))
    return codes[:, examples].astype(np.int64), kinds


def cases_of(tables: Sequence[Dataset], family: Sequence[int], priors: int = 0) -> Cases:
    """From one table, or from completed tables that so many `priors` made in turn. Lines with a blank are left out."""
    *sizes, cells = (tables[0].schema.sizes[member] for member in family)
    codes = np.hstack([table.codes[list(family)] for table in tables])
    weights = np.concatenate([table.line_weights for table in tables])
    sources = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    if not (whole := (codes != MISSING).all(axis=0) & (weights > 0)).all():
        codes, weights, sources = codes[:, whole], weights[whole], sources[whole]
    parents, kinds = combinations(codes[:-1], sizes)
    shape = parents.shape[1], cells, len(tables)
    counts = np.bincount((kinds * cells + codes[-1]) * len(tables) + sources, weights, math.prod(shape)).reshape(shape)
    return Cases(parents, counts.mean(axis=2), tuple(np.split(counts, priors, axis=2)) if priors else ())


def merged(first: Cases, second: Cases, family: Family) -> Cases:
    """The cases of two complete tables together."""
    sizes = [len(parent.cell_states) for parent in family[:-1]]
    parents, kinds = combinations(np.hstack((first.parents, second.parents)), sizes)
    counts = np.zeros((parents.shape[1], first.counts.shape[1]))
    np.add.at(counts, kinds, np.vstack((first.counts, second.counts)))
    return Cases(parents, counts)


def table_rows(family: Family, parents: Ints) -> Ints:
    """The table row that each combination of the parents' cells lies in."""
    rows = np.zeros(parents.shape[1], np.int64)
    for parent, cells in zip(family[:-1], parents, strict=True):
        rows = rows * len(parent.states) + parent.cell_states[cells]
    return rows


def by_state(family: Family, cells: Floats) -> Floats:
    """Add up the child's cells, along axis 1, into its states."""
    if family[-1].grid is None:
        return cells
    return np.add.reduceat(cells, np.flatnonzero(np.diff(family[-1].cell_states, prepend=-1)), axis=1)


def as_table(family: Family, parents: Ints, counts: Floats) -> Floats:
    """Counts of combinations and cells as (rows, states), followed by any further axis."""
    table = np.zeros((*table_shape(family), *counts.shape[2:]))
    np.add.at(table, table_rows(family, parents), by_state(family, counts))
    return table


def tabled(family: Family, cases: Cases) -> tuple[Floats, tuple[Floats, ...]]:
    """The counts and the completions as tables."""
    counts, *completions = (as_table(family, cases.parents, own) for own in (cases.counts, *cases.completions))
    return counts, tuple(completions)


def state_places(old: Family, new: Family) -> list[list[int]]:
    """Where each variable's old states are among its new ones."""
    return [[later.index(state) for state in own.states] for own, later in zip(old, new, strict=True)]


def grown(table: Floats, old: Family, new: Family) -> Floats:
    """A table of a family that has gained states, with zeros for those. Any further axis is kept."""
    if old == new:
        return table
    lanes = table.shape[2:]
    moved = np.zeros((*(len(own.states) for own in new), *lanes))
    moved[np.ix_(*state_places(old, new))] = table.reshape(*(len(own.states) for own in old), *lanes)
    return moved.reshape(*table_shape(new), *lanes)


def added_completions(
    first: Floats, firsts: Sequence[Floats], second: Floats, seconds: Sequence[Floats]
) -> tuple[Floats, ...]:
    """The completions of two tables together, from each one's counts and completions."""
    found = []
    for group in range(max(len(firsts), len(seconds))):
        both = completed(first, firsts, group), completed(second, seconds, group)
        turns = np.arange(max(own.shape[-1] for own in both))
        found.append(np.add(*(own.take(turns, axis=-1, mode="wrap") for own in both)))
    return tuple(found)

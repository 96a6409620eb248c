"""The order of a hidden variable's states, which the data leaves open."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import permutations

import numpy as np

from howsure.core.arrays import Floats, Ints
from howsure.core.network import Layout

_MOST_LISTED_STATES = 7


def commonest_first(layout: Layout, hidden: Sequence[int], counts: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Both with each hidden variable's states in order of their cases."""
    for variable in hidden:
        order = np.argsort(-layout.table(counts, variable).sum(axis=0), kind="stable")
        counts, values = (reordered(layout, cells, variable, order) for cells in (counts, values))
    return counts, values


def aligned(layout: Layout, hidden: Sequence[int], counts: Floats, reference: Floats) -> Floats:
    """The counts with hidden states renamed so that each most resembles its namesake in the `reference` counts."""
    for variable in [*hidden, *hidden[:-1]]:  # a second look, as one variable's order bears on its neighbours'
        pairs = zip(_by_state(layout, counts, variable), _by_state(layout, reference, variable), strict=True)
        likeness = sum(np.sqrt(fixed) @ np.sqrt(own).T for own, fixed in pairs)
        counts = reordered(layout, counts, variable, _best_match(np.asarray(likeness)))
    return counts


def _best_match(likeness: Floats) -> Ints:
    if (size := len(likeness)) <= _MOST_LISTED_STATES:
        orders = _orders(size)
        return orders[likeness[np.arange(size), orders].sum(axis=1).argmax()]
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    return linear_sum_assignment(likeness, maximize=True)[1]


@cache
def _orders(size: int) -> Ints:
    return np.array(list(permutations(range(size))))


def _tables_with(layout: Layout, cells: Floats, variable: int) -> Iterator[tuple[Floats, int]]:
    """A view of each table that holds the variable, and its axis there."""
    for table in range(len(layout.sizes)):
        if variable in (family := layout.family(table)):
            yield cells[layout.span(table)].reshape(layout.shape(table)), family.index(variable)


def _by_state(layout: Layout, cells: Floats, variable: int) -> Iterator[Floats]:
    for table, axis in _tables_with(layout, cells, variable):
        yield table.swapaxes(0, axis).reshape(layout.sizes[variable], -1)


def reordered(layout: Layout, cells: Floats, variable: int, order: Ints) -> Floats:
    if (np.diff(order) > 0).all():
        return cells
    cells = cells.copy()
    for table, axis in _tables_with(layout, cells, variable):
        table[:] = table.take(order, axis=axis)
    return cells

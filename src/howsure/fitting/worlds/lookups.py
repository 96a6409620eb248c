"""Where a family has fewer combinations of cells than lines, it is looked up in a table and counted into one."""

import math

import numpy as np

from howsure.core.arrays import Codes, Floats, Ints, Singles
from howsure.core.conditional import Conditional, Values
from howsure.core.jit import kernel
from howsure.learning.regression.fitter import Cases


def strides(sizes: list[int]) -> Ints:
    """The first is slowest."""
    return np.array([math.prod(sizes[place + 1 :]) for place in range(len(sizes))], np.int64)


def log_table(conditional: Conditional, sizes: list[int]) -> Singles:
    """(lanes, combinations of the family's cells)"""
    rows = math.prod(sizes[:-1])
    parents = [Values(cells[None]) for cells in np.indices(sizes[:-1], np.int16).reshape(len(sizes) - 1, rows)]
    chances = conditional.probabilities(parents, rows).swapaxes(1, 2)
    return np.log(np.maximum(chances, 1e-37), dtype=np.float32).reshape(len(chances), -1)


@kernel
def add_logs(
    table: Singles, codes: Codes, family: Ints, steps: Ints, varied: int, lines: Ints, targets: Ints, logs: Floats
) -> None:
    """Add each line's entries, for every cell of the family's member in place `varied`, to its target in `logs`."""
    for lane in range(len(logs)):
        entries, cells = table[lane % len(table)], codes[lane]
        for i in range(len(lines)):
            first = 0
            for place in range(len(family)):
                if place != varied:
                    first += steps[place] * cells[family[place], lines[i]]
            for cell in range(logs.shape[1]):
                logs[lane, cell, targets[i]] += entries[first + cell * steps[varied]]


def counted(cases: Cases, sizes: list[int]) -> Cases:
    """Lines that differ between lanes, as the combinations that any lane has. No outcome may be a range."""
    steps, size = strides(sizes), math.prod(sizes)
    places = cases.lows.astype(np.int64)
    for place, step in enumerate(steps[:-1]):
        places += cases.parents[:, place] * step
    weights = np.mean([np.bincount(lane, cases.weights, size) for lane in places], axis=0)
    kinds = np.flatnonzero(weights)
    lane_weights = [np.bincount(*lane, size)[kinds] for lane in zip(places, cases.lane_weights, strict=True)]
    codes = np.array(np.unravel_index(kinds, sizes), np.int16)[None]
    lows = codes[:, -1].astype(np.float32)
    return Cases(
        codes[:, :-1].copy(), lows, lows + 1, weights[kinds], np.array(lane_weights, np.float32), cases.effects
    )

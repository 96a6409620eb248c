"""One variable's table as a file gives it, with the place of each row."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from howsure.core.arrays import Floats
from howsure.core.errors import HowsureError, unknown_name
from howsure.core.limits import MAX_AMOUNT
from howsure.core.schema import Variable
from howsure.io.networks.source import Source

# A row may miss 1 by what rounding each value to two decimals can explain, up to a ceiling.
_ROUNDING_PER_STATE = 0.005
_MOST_ROUNDING = 0.05
_MOST_CASES = 1e15


@dataclass(frozen=True)
class Node:
    """A variable under the file's identifiers, `key` and `states`, which may stand for other names."""

    key: str
    states: dict[str, int]
    variable: Variable
    at: int
    position: int | None = None


class FileTable:
    """Filled whole or row by row. Rows are in a Layout's order."""

    def __init__(self, source: Source, node: Node, parents: list[Node], at: int) -> None:
        self.source, self.node, self.parents, self.at = source, node, parents, at
        self.shape = tuple(len(parent.states) for parent in parents)
        self.rows, self.states = math.prod(self.shape), len(node.states)
        self.values = np.zeros((self.rows, self.states))
        self.experience: Floats | None = None
        # No row starts a file, so a place of 0 marks one that has not been given.
        self._row_places = np.zeros(self.rows, dtype=np.int32)
        self._numbers_per_row = 0

    def error(self, at: int, message: str) -> HowsureError:
        return self.source.error(at, message, self.node.key)

    def state_of(self, node: Node, state: str, at: int) -> int:
        if state not in node.states:
            raise self.error(at, str(unknown_name(f"state of {node.key!r}", state[:200], node.states)))
        return node.states[state]

    def row_named(self, states: Sequence[str], at: int) -> int:
        self.check_count(len(states), len(self.parents), at, "parent states")
        row = 0
        for parent, state in zip(self.parents, states, strict=True):
            row = row * len(parent.states) + self.state_of(parent, state, at)
        return row

    def set_row(self, row: int, values: Sequence[float], at: int) -> None:
        if self._row_places[row]:
            raise self.error(at, f"{self._describe(row)} is given twice. Give each row once.")
        self.check_count(len(values), self.states, at)
        self.values[row] = values
        self._row_places[row] = at

    def set_default(self, defaults: Sequence[tuple[Sequence[float], int]]) -> None:
        """Fill the rows not given from the default, if any. `defaults` has the values and place of each one met."""
        if len(defaults) > 1:
            raise self.error(defaults[1][1], "the default row is given twice. Give it once.")
        for values, at in defaults:
            self.check_count(len(values), self.states, at)
            unset = self._row_places == 0
            self.values[unset] = values
            self._row_places[unset] = at

    def set_all(self, values: ArrayLike, at: int, *, child_slowest: bool = False, left_out: int = 0) -> None:
        """`left_out` is how many of each row's values the file does not spell out."""
        if self._row_places.any():
            raise self.error(at, "some rows are given twice. Give each row once.")
        flat = np.ravel(values)
        self.check_count(flat.size, self.values.size, at)
        self.values[:] = flat.reshape(self.states, -1).T if child_slowest else flat.reshape(-1, self.states)
        self._row_places[:] = at
        self._numbers_per_row = 1 if child_slowest else self.states - left_out

    def set_amounts(self, amounts: ArrayLike, at: int) -> None:
        """A payoff's, one for each row."""
        flat = np.ravel(amounts)
        self.check_count(flat.size, self.rows, at, "utilities")
        if not (np.abs(flat) <= MAX_AMOUNT).all():
            raise self.error(at, f"a utility is past {MAX_AMOUNT:g} in size. Correct it.")
        self.values[:, 0] = flat

    def set_outcomes(self, states: Sequence[int], at: int) -> None:
        """Make the variable a function of its parents, given its state in each row."""
        self.check_count(len(states), self.rows, at, "resulting states")
        self.values[np.arange(self.rows), states] = 1
        self._row_places[:] = at

    def set_experience(self, cases: ArrayLike, at: int) -> None:
        """Cases for each row, or one number for all. Hugin marks a row that has none with a negative number."""
        flat = np.ravel(cases)
        if flat.size != 1:
            self.check_count(flat.size, self.rows, at, "experience counts")
        if not (flat <= _MOST_CASES).all():
            raise self.error(at, f"an experience count is over {_MOST_CASES:g}. Correct it.")
        self.experience = np.broadcast_to(np.maximum(flat, 0.0), self.rows)

    def check_count(self, found: int, wanted: int, at: int, what: str = "probabilities") -> None:
        if found != wanted:
            raise self.error(at, f"expected {wanted:,} {what}, but found {found:,}. Check the states and parents.")

    def rescale(self) -> float:
        """Make each row sum to 1, or refuse it. Returns the most by which any missed."""
        if not self._row_places.all():
            raise self.error(self.at, f"{self._describe(int(self._row_places.argmin()))} is missing. Add it.")
        if fault := first_fault(self.values):
            row, problem = fault
            at = self.source.place_of_number(int(self._row_places[row]), row * self._numbers_per_row)
            raise self.error(at, f"{self._describe(row)} {problem}. Correct its probabilities.")
        sums = self.values.sum(axis=1, keepdims=True)
        self.values /= sums
        return float(np.abs(sums - 1).max())

    def _describe(self, row: int) -> str:
        states = np.unravel_index(row, self.shape) if self.parents else ()
        given = {parent.key: list(parent.states)[state] for parent, state in zip(self.parents, states, strict=True)}
        return f"the row for {given}" if given else "the row"


def first_fault(rows: Floats) -> tuple[int, str] | None:
    """The first row that is no distribution even allowing for rounding, and what is wrong with it."""
    proper = ((rows >= 0) & (rows <= 1 + _MOST_ROUNDING)).all(axis=1)
    if not proper.all():
        return int(proper.argmin()), "has a value that is not from 0 to 1"
    sums = rows.sum(axis=1)
    wrong = np.abs(sums - 1) > min(_ROUNDING_PER_STATE * rows.shape[1], _MOST_ROUNDING) + 1e-9
    if wrong.any():
        row = int(wrong.argmax())
        return row, f"sums to {sums[row]:.6g}, not 1"
    return None

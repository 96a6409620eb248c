"""A fitted regression: its terms, and their coefficients in each world."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from howsure.core.arrays import Codes, Floats, Ints, Singles, aligned_empty
from howsure.core.conditional import Conditional, Values
from howsure.core.local import Family
from howsure.learning.local import stored
from howsure.learning.regression import kernels
from howsure.learning.regression.basis import Basis
from howsure.learning.regression.kernels import BLOCK
from howsure.learning.regression.terms import Program, program_for


@dataclass(frozen=True, eq=False)
class Regression(Conditional):
    """The log-odds of the child's cells are an intercept each, plus features of the parents times the child's `shapes`.

    A row of `terms` has a shape, and then a parent and a column for each factor of its feature, padded with -1.
    A world's coefficients are the `mean` plus `scales` times its `deviations`, which keep three digits.
    """

    kind: ClassVar[str] = "regression"

    family: Family
    bases: tuple[Basis, ...]
    shapes: Singles
    terms: Ints
    mean: Singles
    scales: Singles
    deviations: np.ndarray

    @classmethod
    def of(cls, family: Family, bases: Sequence[Basis], shapes: Singles, terms: Sequence[Any], values: Floats) -> Self:
        """From `terms` as (feature, shape), and `values` as (lanes, coefficients)."""
        used = sorted({shape for _, shape in terms})
        table = np.full((len(terms), 1 + 2 * max((len(feature) for feature, _ in terms), default=0)), -1)
        for row, (feature, shape) in zip(table, terms, strict=True):
            row[: 1 + 2 * len(feature)] = [used.index(shape), *(part for atom in feature for part in atom)]
        mean = values.mean(axis=0).astype(np.float32)
        scales = np.exp2(np.ceil(np.log2(np.abs(values - mean).max(axis=0) + 1e-30))).astype(np.float32)
        deviations = np.round((values - mean) / scales * 1024).astype(np.int16)
        return cls(family, tuple(bases), shapes[used], table, mean, scales, deviations)

    @property
    def lanes(self) -> int:
        return len(self.deviations)

    @cached_property
    def coefficients(self) -> Singles:
        return np.asarray(self.mean + self.scales * (self.deviations / np.float32(1024)), np.float32)

    @cached_property
    def cost(self) -> int:
        return len(self.terms) + 6 * self._program.size + (len(self.shapes) + 16) * self.shapes.shape[1]

    @cached_property
    def _program(self) -> Program:
        rows = self.terms.tolist()
        return program_for(
            [tuple(atom for atom in zip(row[1::2], row[2::2], strict=True) if atom[0] >= 0) for row in rows]
        )

    @cached_property
    def _terms(self) -> Ints:
        return np.column_stack((np.array(self._program.rows, np.int64), self.terms[:, 0])).astype(np.int64)

    @cached_property
    def _in_cells(self) -> tuple[Singles, Ints]:
        return flattened([basis.columns for basis in self.bases], self._program)

    @cached_property
    def _in_use(self) -> tuple[list[Basis], Program]:
        """Only the columns that some term has, which are few of a number's, and the program for those."""
        parents, columns = self._program.gathers.T
        used = [columns[parents == place] for place in range(len(self.bases))]
        bases = [
            Basis(*(part[kept] for part in vars(basis).values())) for basis, kept in zip(self.bases, used, strict=True)
        ]
        places = np.arange(len(parents)) - np.searchsorted(parents, parents)
        return bases, self._program._replace(gathers=np.column_stack((parents, places)))

    def probabilities(self, parents: Sequence[Values], rows: int) -> Singles:
        (table, gathers), program, size = self._in_cells, self._program, self.shapes.shape[1]
        if any(values.numbers is not None for values in parents):
            bases, program = self._in_use
            columns = [
                basis.columns
                if values.numbers is None or variable.grid is None
                else np.hstack((basis.columns, basis.at(variable.grid, values.numbers)))
                for basis, variable, values in zip(bases, self.family, parents, strict=False)
            ]
            table, gathers = flattened(columns, program)
        cells: Codes = np.empty(
            (max((len(values.cells) for values in parents), default=1), len(parents), rows), np.int16
        )
        for place, values in enumerate(parents):
            cells[:, place] = values.cells
        found = np.empty((self.lanes, size, rows), np.float32)
        design, work = aligned((1, program.size, BLOCK)), aligned((2 * size + len(self.shapes) + 1, BLOCK))
        arrays = self._terms, self.shapes, self.coefficients, design, work, found
        kernels.probabilities(cells, table, gathers, program.products, *arrays)
        return found

    def take(self, lanes: slice) -> Self:
        taken = replace(self, deviations=self.deviations[lanes])
        vars(taken).update({name: getattr(self, name) for name in ("_program", "_terms", "_in_cells", "_in_use")})
        return taken

    def document(self) -> dict[str, Any]:
        numbers = {name: getattr(self, name) for name in ("shapes", "terms", "mean", "scales", "deviations")}
        return numbers | {"bases": [vars(basis) for basis in self.bases]}

    @classmethod
    def restored(cls, family: Family, document: dict[str, Any]) -> Self:
        bases = tuple(
            _basis(saved, len(parent.cell_states)) for parent, saved in zip(family[:-1], document["bases"], strict=True)
        )
        size = len(family[-1].cell_states)
        shapes = stored.array(document["shapes"], None, size, signed=True).astype(np.float32)
        terms = stored.array(document["terms"], None, None, signed=True).astype(np.int64)
        limits, parents = np.array([*(len(basis.kinds) for basis in bases), 0]), terms[:, 1::2]
        columns_fit = ((parents == -1) | ((terms[:, 2::2] >= 0) & (terms[:, 2::2] < limits[parents]))).all()
        if not columns_fit or not np.isin(terms[:, 0], range(len(shapes))).all() or (parents < -1).any():
            raise ValueError("terms that don't fit the family")
        mean, scales = (stored.array(document[name], size + len(terms), signed=True) for name in ("mean", "scales"))
        deviations = stored.array(document["deviations"], None, len(mean), signed=True).astype(np.int16)
        return cls(family, bases, shapes, terms, mean.astype(np.float32), scales.astype(np.float32), deviations)


def _basis(saved: dict[str, Any], cells: int) -> Basis:
    columns = stored.array(saved["columns"], None, cells, signed=True).astype(np.float32)
    kinds, smooth, slopes = (
        stored.array(saved[name], len(columns), signed=True) for name in ("kinds", "smooth", "slopes")
    )
    return Basis(columns, kinds.astype(np.int64), smooth > 0, slopes)


def flattened(columns: Sequence[Singles], program: Program) -> tuple[Singles, Ints]:
    """All parents' columns in one array, and for each gather its parent and where its column starts."""
    starts, widths = (
        np.cumsum([0, *(part.size for part in columns)]),
        np.array([part.shape[1] for part in columns], np.int64),
    )
    parents = program.gathers[:, 0]
    gathers = np.column_stack((parents, starts[parents] + program.gathers[:, 1] * widths[parents]))
    return np.concatenate([np.empty(0, np.float32), *(part.ravel() for part in columns)]), gathers


def aligned(shape: tuple[int, ...]) -> Singles:
    return aligned_empty(math.prod(shape), np.float32).reshape(shape)

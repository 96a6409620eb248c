"""Exact inference in some worlds: what is known is absorbed, and the rest made into tables for the engine."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.conditional import Refit, Values
from howsure.core.errors import TooLargeError
from howsure.core.evidence import Evidence
from howsure.core.graph import Graph
from howsure.core.network import Layout
from howsure.core.schema import Schema, Variable
from howsure.inference import engine, exact
from howsure.inference.worlds.findings import Findings, likelihoods

_BLOCK_CELLS = 2**21
_COST_OF_A_CELL, _COST_OF_A_PRODUCT = 40, 4  # in a regression's multiplications, which are sixteen to an instruction

Families = tuple[tuple[int, ...], ...]


class Elimination:
    """The joint distribution of the targets' cells, or with None each variable's, from the families in `tables`."""

    def __init__(self, refit: Refit, findings: Findings, targets: Sequence[int] | None, tables: Sequence[int]) -> None:
        self._refit, self._findings, self._targets, self._tables = refit, findings, targets, tables
        layout, self._sizes = refit.layout, refit.layout.schema.fine.sizes
        self._free = {
            variable: [parent for parent in findings.parents(layout, variable) if parent not in findings.known]
            for variable in tables
        }
        self._rows = {
            variable: math.prod(self._sizes[parent] for parent in free) for variable, free in self._free.items()
        }
        self._cells = sum(rows * self._sizes[variable] for variable, rows in self._rows.items())

    def costs_at_most(self, budget: float) -> bool:
        """Whether one line in one world takes no more than so many multiplications, and fits in memory."""
        left = budget - _COST_OF_A_CELL * self._cells
        left -= sum(rows * self._refit.locals[variable].cost for variable, rows in self._rows.items())
        try:
            return left > 0 and (not self._tables or _COST_OF_A_PRODUCT * self._product().plan.products <= left)
        except TooLargeError:
            return False

    def _product(self) -> exact.Product:
        places, known = {variable: place for place, variable in enumerate(self._tables)}, self._findings.known
        sizes = tuple(1 if variable in known else self._sizes[variable] for variable in self._tables)
        families = tuple(tuple(map(places.__getitem__, self._free[variable])) for variable in self._tables)
        return _planned(
            sizes, families, None if self._targets is None else tuple(map(places.__getitem__, self._targets))
        )

    def run(self) -> tuple[Floats, Floats]:
        """(results, lanes, lines), and log totals as (lanes, lines). Marginals are of the `tables`, with none."""
        lanes, lines = self._refit.lanes, self._findings.lines
        if not self._tables:
            return np.ones((1, lanes, lines)), np.zeros((lanes, lines))
        product, step = self._product(), max(1, _BLOCK_CELLS // self._cells)
        shares, totals = (
            np.empty((getattr(product, "results", product.plan.results), lanes, lines)),
            np.zeros((lanes, lines)),
        )
        for some in (slice(first, first + step) for first in range(0, lanes, step)):
            refit, line_step = self._refit if step >= lanes else self._refit.take(some), max(1, step // lanes)
            for block in (slice(first, first + line_step) for first in range(0, lines, line_step)):
                findings = self._findings.take(block)
                values = np.empty((product.layout.cells, refit.lanes, findings.lines))
                for place, variable in enumerate(self._tables):
                    product.layout.table(values, place)[:] = self._table(refit, findings, variable)
                shape, flat = values.shape[1:], values.reshape(len(values), -1)
                if isinstance(product, exact.Marginals):
                    shares[:, some, block] = product.run(flat).reshape(-1, *shape)
                else:
                    found = engine.forward(product.plan, flat)
                    shares[:, some, block], totals[some, block] = (
                        found.shares.reshape(-1, *shape),
                        found.log_totals.reshape(shape),
                    )
        return shares, totals

    def _table(self, refit: Refit, findings: Findings, variable: int) -> np.ndarray:
        """(combinations of its free parents, its cells, lanes, lines)"""
        if variable in findings.forced:
            return findings.weights[variable][None, :, None]
        free, rows, lines = self._free[variable], self._rows[variable], findings.lines
        mesh = dict(
            zip(free, np.indices([self._sizes[parent] for parent in free], np.int16).reshape(-1, rows), strict=True)
        )
        parents = [
            Values(np.repeat(mesh[parent], lines)[None])
            if parent in mesh
            else findings.known[parent]._replace(cells=np.tile(findings.known[parent].cells, rows))
            for parent in refit.layout.parents[variable]
        ]
        chances = refit.locals[variable].probabilities(parents, rows * lines)
        chances = chances.reshape(len(chances), -1, rows, lines)
        if variable in findings.known:
            return likelihoods(refit.layout.schema.variables[variable], chances, findings.known[variable]).swapaxes(
                0, 1
            )[:, None]
        table = chances.transpose(2, 1, 0, 3)
        return table * findings.weights[variable][:, None] if variable in findings.weights else table


@lru_cache(maxsize=512)
def _planned(sizes: tuple[int, ...], families: Families, targets: tuple[int, ...] | None) -> exact.Product:
    """On a network of the needed families alone, in which a known variable has one state."""
    names = list(map(str, range(len(sizes))))
    arcs = [(names[parent], name) for name, parents in zip(names, families, strict=True) for parent in parents]
    layout = Layout(Schema(tuple(map(_stand_in, names, sizes))), Graph(arcs, names))
    if targets is None:
        return exact.Marginals(layout, Evidence())
    return exact.Product(layout, range(len(sizes)), Evidence(), targets)


@cache
def _stand_in(name: str, size: int) -> Variable:
    return Variable(name, tuple(map(str, range(size))))

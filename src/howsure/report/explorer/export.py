"""Worlds as the script reads them. `script/engine/model.js` and `conditionals.js` describe each field."""

import math
import sys
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from howsure.core.arrays import Floats, Ints
from howsure.core.conditional import Conditional
from howsure.core.fit import Fit
from howsure.core.grid import Grid
from howsure.core.progress import track
from howsure.core.schema import Variable
from howsure.intervals.cautions import FEW_CASES, outside_the_data
from howsure.learning.local.settled import SettledTable
from howsure.learning.regression.model import Regression
from howsure.report.explorer.packing import Packer
from howsure.report.explorer.worlds import Group, variables_behind
from howsure.report.outcome import clause, event_of
from howsure.report.wording import state_name

Fields = dict[str, Any]

_UNUSUAL_SHARE = 0.01


def model_fields(fit: Fit, groups: Sequence[Group], live: Collection[int], packer: Packer) -> Fields:
    """Of the `live` variables alone, among which must be their parents in every world."""
    schemas = [group.refit.layout.schema.variables for group in groups]
    pieces = {at: _pieces(fit.schema.variables[at], [schema[at] for schema in schemas]) for at in live}
    cells, conditionals = dict[tuple[int, Variable], int](), dict[Conditional, int]()
    refits = [_refit(group, live, cells, conditionals) for group in groups]
    return {
        "variables": [_variable(fit, variable, pieces.get(at)) for at, variable in enumerate(fit.schema)],
        "refits": refits,
        "cells": [
            _cells(own, fit.schema.variables[at], pieces[at]) if at in live else _cells(own) for at, own in cells
        ],
        "conditionals": [_conditional(own, packer) for own in track(conditionals, "Packing", len(conditionals))],
    }


def _refit(
    group: Group, live: Collection[int], cells: dict[tuple[int, Variable], int], conditionals: dict[Conditional, int]
) -> Fields:
    refit, layout = group.refit, group.refit.layout
    dimensions = np.argsort(layout.order).tolist()
    nodes = [
        {
            "variable": at,
            "parents": layout.parents[at],
            "cells": cells.setdefault((at, layout.schema.variables[at]), len(cells)),
            "conditional": conditionals.setdefault(refit.locals[at], len(conditionals)),
            "dimension": dimensions[at],
            "shared": refit.locals[at] in group.shared,
        }
        for at in variables_behind(layout, live)
    ]
    return {
        "nodes": nodes,
        "size": len(refit.locals),
        "lanes": group.lanes,
        "weight": refit.weight * group.believed,
        "prior": group.prior,
        "causal": refit.causal,
        "hasZeros": refit.has_zeros,
        "firstWorld": group.first_world,
        "particles": group.particles,
        "alwaysExact": group.always_exact,
    }


def _conditional(conditional: Conditional, packer: Packer) -> Fields:
    *sizes, cells = (len(variable.cell_states) for variable in conditional.family)
    fields = {"sizes": sizes, "cells": cells, "lanes": conditional.lanes, "cost": conditional.cost}
    if isinstance(conditional, SettledTable):
        return fields | packer.table(np.asarray(conditional.tables.T, np.float64))
    assert isinstance(conditional, Regression)
    return fields | _regression(conditional, packer)


def _regression(regression: Regression, packer: Packer) -> Fields:
    """With only those columns of its parents that some term uses."""
    terms, bases = regression.terms, regression.bases
    pairs = np.vstack(([(-1, -1)], terms[:, 1:].reshape(-1, 2)))
    used, numbers = np.unique(pairs, axis=0, return_inverse=True)
    factors = (numbers.ravel()[1:] - 1).reshape(len(terms), terms.shape[1] // 2)
    one_step = replace(regression, mean=0 * regression.mean, deviations=np.ones_like(regression.deviations[:1]))
    columns = [
        [at, packer.floats(bases[at].columns[row]), int(bases[at].smooth[row]), float(bases[at].slopes[row])]
        for at, row in used[1:].tolist()
    ]
    return {
        "columns": columns,
        "shapes": [packer.floats(shape) for shape in regression.shapes],
        "termCount": len(terms),
        "width": 1 + factors.shape[1],
        "terms": packer.codes(np.column_stack((terms[:, 0], factors))),
        "mean": packer.floats(regression.mean),
        "steps": packer.floats(one_step.coefficients),
        "codes": packer.codes(regression.deviations),
    }


def _pieces(variable: Variable, in_worlds: Sequence[Variable]) -> Ints:
    """The first point of each stretch of a number that no world cuts. Any other variable's pieces are its states."""
    cells = np.array([cells_of_points(variable, own) for own in dict.fromkeys(in_worlds)])
    return np.flatnonzero(np.append(True, np.diff(cells).any(axis=0)))


def cells_of_points(variable: Variable, in_world: Variable) -> Ints:
    """The world's cell for each point of the fit's histogram, and for a blank state."""
    if variable.grid is None or in_world.grid is None:
        return variable.cell_states
    cells = np.searchsorted(in_world.grid.edges, variable.grid.points)
    return cells if variable.blank_state is None else np.append(cells, len(in_world.grid.shares))


def masses_of_points(variable: Variable) -> Floats:
    masses = np.ones(len(variable.cell_states))
    if variable.grid is not None:
        masses[: len(variable.grid.masses)] = variable.grid.masses
    return masses


def _cells(in_world: Variable, variable: Variable | None = None, pieces: Ints | None = None) -> Fields:
    grid = in_world.grid and {
        "edges": in_world.grid.edges,
        "centres": in_world.grid.centres.tolist(),
        "shares": _short(in_world.grid.shares),
        "tied": in_world.grid.tied.astype(int).tolist(),
        "sd": in_world.grid.sd,
        "trend": in_world.grid.trend,
        "farthest": [float(in_world.grid.distances(math.copysign(sys.float_info.max, side))) for side in (-1, 1)],
    }
    of_pieces = [] if variable is None else cells_of_points(variable, in_world)[pieces].tolist()
    return {"states": in_world.cell_states.tolist(), "grid": grid, "ofPieces": of_pieces}


def _variable(fit: Fit, variable: Variable, pieces: Ints | None) -> Fields:
    grid, states = variable.grid, range(len(variable.states))
    return {
        "name": variable.name,
        "states": variable.states,
        "labels": [state_name(variable, state) for state in states],
        "clauses": [clause(variable, state) for state in states],
        "live": pieces is not None,
        "hidden": variable.name in fit.hidden,
        "event": event_of(variable),
        "cuts": variable.cuts,
        "range": grid and _range(grid, fit.rows),
        "pieces": [] if pieces is None else _short(np.add.reduceat(masses_of_points(variable), pieces)),
    }


def _range(grid: Grid, rows: float) -> Fields:
    """Its `usual` part leaves out only a few cases at each end. A number in the wrong unit may well lie among those."""
    few, ends = min(_UNUSUAL_SHARE, FEW_CASES / rows), (grid.low, *grid.edges, grid.high)
    below, above = (int(np.searchsorted(np.cumsum(masses), few)) for masses in (grid.masses, grid.masses[::-1]))
    usual = ends[below], ends[-1 - above]
    return {"low": grid.low, "high": grid.high, "usual": usual, "outside": outside_the_data(grid)}


def _short(shares: Floats) -> list[float]:
    return [float(f"{share:.7g}") for share in shares]

"""The actions that a page chooses among, as the script reads them."""

from collections.abc import Sequence

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.core.schema import Schema
from howsure.inference.worlds.findings import Findings
from howsure.intervals.settings import IntervalSettings
from howsure.questions.decisions.blending import BLENDS, _weights
from howsure.questions.decisions.payoffs import Actions
from howsure.questions.identification import require_identified
from howsure.report.explorer.export import Fields, cells_of_points, masses_of_points
from howsure.report.explorer.packing import Packer
from howsure.report.explorer.worlds import Group

_STEPS_IN_A_DEVIATION = 32


def choice_fields(fit: Fit, target: int, actions: Actions, groups: Sequence[Group]) -> Fields:
    require_identified(fit, (((target,), forced) for forced in actions.interventions))
    schemas = [group.refit.layout.schema for group in groups]
    return {
        "target": target,
        "ranges": None if actions.cuts is None else _ranges(fit.schema, target, actions, schemas),
        "actions": [
            {"name": name, "payoffs": payoffs.tolist(), "sets": _settings(fit.schema, forced, schemas)}
            for name, payoffs, forced in zip(actions.names, actions.payoffs, actions.interventions, strict=True)
        ],
        "consequences": list(actions.consequences(fit.schema, fit.graph)),
        "tie": actions.tie,
    }


def blend_fields(settings: IntervalSettings) -> Fields:
    """How much of each world is in each of the blends that tell how likely an action is to be best.

    They come in opposite pairs, of which only the first goes in the page.
    """
    weights, packer = _weights(settings.draws, settings.freedom, settings.seed)[:, : BLENDS // 2].T, Packer(None)
    packer.codes(np.round(weights / (step := float(weights.std()) / _STEPS_IN_A_DEVIATION)))
    return {"step": step, "codes": packer.packed()["codes"]}


def _ranges(schema: Schema, target: int, actions: Actions, in_worlds: Sequence[Schema]) -> list[list[list[float]]]:
    """For each of the user's own ranges, and each group of worlds, the share of each cell that lies in it."""
    variable, measure = schema.variables[target], actions.request(schema, target, Evidence()).measure
    assert measure is not None
    masses = masses_of_points(variable)

    def shares(inside: Floats, in_world: Schema) -> list[float]:
        cells = cells_of_points(variable, in_world.variables[target])
        return list((np.bincount(cells, inside * masses) / np.bincount(cells, masses)).round(9))

    return [[shares(inside, own) for own in in_worlds] for inside in np.nan_to_num(measure.of(np.eye(len(masses))))]


def _settings(schema: Schema, forced: Evidence, in_worlds: Sequence[Schema]) -> list[Fields]:
    """A range or a distribution goes as the chance of each cell, in each group of worlds."""
    numbers = {variable: number for variable, number in forced.numbers if isinstance(number, float)}
    settings: list[Fields] = []
    for variable, state in forced.in_bins(schema).do:
        settings.append({"variable": variable, "state": state, "number": numbers.get(variable), "forced": True})
        if variable in forced.forced and variable not in numbers:
            weights = (Findings.of(own, forced, (variable,) * (not own.variables[variable].grid)) for own in in_worlds)
            settings[-1]["weights"] = [
                found.weights[variable][:, 0].tolist() if variable in found.weights else None for found in weights
            ]
    return settings

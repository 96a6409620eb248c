"""The parents in one group of worlds over time. Those of the starts and of later steps come from their own lines."""

from collections.abc import Sequence

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.graph import Graph
from howsure.core.schema import Schema
from howsure.core.steps import split_step
from howsure.fitting.templates import searched_parts
from howsure.fitting.worlds.cells import Cells
from howsure.fitting.worlds.linked_cells import LinkedCells
from howsure.fitting.worlds.sample import Sample
from howsure.fitting.worlds.structure import chosen_parents, given_parents
from howsure.learning.controls import Controls
from howsure.learning.regression.basis import Basis
from howsure.learning.regression.terms import Parents
from howsure.learning.structure import SearchSettings


def step_parents(
    best: Graph, settings: SearchSettings | None, cells: LinkedCells, bases: Sequence[Basis], priorities: Floats,
    controls: Controls, random: np.random.Generator,
) -> list[Parents]:  # fmt: skip
    """Any frailties are further parents of every start and series."""
    schema, steps = cells.schema, cells.sample.steps
    found = given_parents(Graph(best.arcs, schema.names), schema.names)
    for names, children in searched_parts(best.variables, steps) if settings else ():
        assert settings is not None
        chosen, graph = list(map(schema.index, names)), Graph([arc for arc in best.arcs if {*arc} <= {*names}], names)
        alike = [schema.index(split_step(name, steps.names)[0]) for name in names]  # in the same order at every step
        part = _part(cells, chosen, np.flatnonzero(cells.sample.fitted_on[schema.index(children[-1])]))
        learned = chosen_parents(
            graph, settings.among(names), part, [bases[at] for at in chosen], priorities[alike], controls, random
        )
        for name in children:
            roles = learned[names.index(name)]
            found[schema.index(name)] = roles._replace(variables=tuple(chosen[at] for at in roles.variables))
    for at in map(schema.index, (*steps.starts, *steps.series)):
        found[at] = found[at]._replace(variables=(*found[at].variables, *cells.frailties))
    return found


def _part(cells: Cells, variables: list[int], lines: np.ndarray) -> Cells:
    whole = cells.sample
    points, coarse = (Schema(tuple(own.variables[at] for at in variables)) for own in (whole.schema, cells.schema))
    ranges = {place: whole.ranges[at][..., lines] for place, at in enumerate(variables) if at in whole.ranges}
    weights = whole.weights[lines], whole.cases[lines], whole.world_weights[:, lines]
    return Cells(Sample(points, whole.codes[:, variables][..., lines], ranges, *weights), coarse)

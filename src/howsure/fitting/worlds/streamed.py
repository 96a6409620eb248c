"""The worlds of a given graph, from a table too large to hold: each family's counts are weighed instead."""

from functools import partial

import numpy as np

from howsure.core.conditional import Conditional, Refit
from howsure.core.network import Layout
from howsure.core.parallel import generator, on_threads
from howsure.core.progress import track
from howsure.core.streams import Stream
from howsure.fitting.members import CasesOf
from howsure.fitting.worlds.refit import Recipe, family_fit
from howsure.fitting.worlds.sample import case_weights
from howsure.learning.regression.basis import bases_of
from howsure.learning.regression.fitter import Cases
from howsure.learning.regression.terms import Parents


def streamed_worlds(layout: Layout, cases: CasesOf, recipe: Recipe) -> Refit:
    """Were the graph right, its families' errors would be independent, so each takes weights of its own."""
    variables, controls = range(len(layout.sizes)), recipe.controls
    counts = [cases(layout.family(variable)).counts.sum(axis=0) for variable in variables]
    as_parent, as_child = zip(*map(partial(bases_of, bends=controls.bends), layout.schema, counts), strict=True)

    def fitted(variable: int) -> Conditional:
        parents, counted = layout.parents[variable], cases(layout.family(variable))
        rows, cells = np.nonzero(counted.counts)
        weights, random = counted.counts[rows, cells], generator(recipe.seed, Stream.WORLD_WEIGHTS, variable)
        codes, lows = np.ascontiguousarray(counted.parents[None, :, rows], np.int16), cells[None].astype(np.float32)
        lines = Cases(codes, lows, lows + 1, weights, case_weights(weights, controls.worlds, random))
        bases, roles = [as_parent[parent] for parent in parents], Parents(parents, len(parents), True)
        fit = family_fit(layout.variables(variable), bases, as_child[variable], roles, counts[variable], recipe, False)
        fit.settle(lines, controls.selection_rounds)
        return fit.refitted(lines, random)

    return Refit(layout, tuple(track(on_threads(fitted, variables), "Refitting", len(variables))))

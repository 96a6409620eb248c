"""The one loop that makes worlds: weigh the rows, choose a graph, fill the blanks, and fit each variable."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from howsure.core.arrays import Codes, Floats
from howsure.core.conditional import Conditional, Refit
from howsure.core.fit import Prior
from howsure.core.graph import Graph
from howsure.core.local import Family
from howsure.core.network import Layout
from howsure.core.parallel import generator, on_workers
from howsure.core.progress import track
from howsure.core.schema import Schema
from howsure.core.streams import Stream
from howsure.fitting.worlds.cells import Cells, coarsened
from howsure.fitting.worlds.sample import Sample
from howsure.fitting.worlds.structure import chosen_parents
from howsure.learning.controls import DEFAULT_CONTROLS, Controls
from howsure.learning.local.settled import SettledTable
from howsure.learning.priors import table_prior
from howsure.learning.regression.basis import Basis, bases_of
from howsure.learning.regression.fitter import Cases, FamilyFit, imagined_cases
from howsure.learning.regression.terms import Parents
from howsure.learning.structure import SearchSettings

_COMPLETIONS = 2  # from each group


class Recipe(NamedTuple):
    """With `search`, the graphs are only where each group's own search starts. Groups take them in turn."""

    graphs: Sequence[Graph]
    search: SearchSettings | None = None
    prior: Prior = Prior()
    seed: int = 0
    controls: Controls = DEFAULT_CONTROLS
    start: Refit | None = None  # that fills the blanks first, where a variable is hidden
    cells: Callable[[Any, Schema], Cells] = Cells  # these two differ where lines are the steps of subjects
    parents: Callable[..., list[Parents]] = chosen_parents


class Worlds(NamedTuple):
    refits: tuple[Refit, ...]
    completions: Codes  # (tables, variables, lines): the sample's states, with every cell known


def worlds_of(sample: Sample, recipe: Recipe, groups: int) -> Worlds:
    lanes = len(sample.world_weights) // groups
    tasks = ((group, sample.of_worlds(slice(group * lanes, (group + 1) * lanes))) for group in range(groups))
    found = list(track(on_workers(partial(_group, recipe, groups), tasks), "Refitting", groups))
    completions = np.concatenate([tables for _, tables in found])
    return Worlds(tuple(refit for refit, _ in found), completions if (sample.codes < 0).any() else completions[:1])


def _group(recipe: Recipe, groups: int, task: tuple[int, Sample]) -> tuple[Refit, Codes]:
    group, sample = task
    # Three steps at a time, so that a group's penalty doesn't go with where its cells lie.
    recipe = recipe._replace(controls=(controls := recipe.controls.of_group((3 * group % groups + 0.5) / groups)))
    schema = coarsened(sample.schema, sample.rows, (group + 0.5) / groups, controls)
    cells, graph, names = recipe.cells(sample, schema), recipe.graphs[group % len(recipe.graphs)], schema.names
    ranks = np.argsort(np.argsort(names)).tolist()  # streams follow the names, so the order of columns plays no part
    counts = [cells.counts(variable) for variable in range(len(schema))]
    as_parent, as_child = zip(*map(partial(bases_of, bends=controls.bends), schema, counts), strict=True)
    # Groups come in pairs with opposite priorities, so that neither of two variables is always first.
    priorities = np.abs(group % 2 - generator(recipe.seed, Stream.WORLD_GRAPHS, group // 2).random(len(names)))
    random = generator(recipe.seed, Stream.WORLD_GRAPHS, group, 0)
    parents = recipe.parents(graph, recipe.search, cells, as_parent, priorities[ranks], controls, random)
    layout, random = layout_of(schema, parents), generator(recipe.seed, Stream.FILLING, group)
    fits = [
        family_fit(
            layout.variables(at),
            [as_parent[own] for own in roles.variables],
            as_child[at],
            roles,
            counts[at],
            recipe,
            at in sample.ranges,
        )
        for at, roles in enumerate(parents)
    ]
    rounds = _filling_rounds(cells.prepare(layout, random), sample.rows, controls)
    if recipe.start is not None:
        for _ in range(controls.most_filling_rounds):
            cells.refill(recipe.start.locals, random)
    found: dict[int, Conditional] = {}
    for left in range(rounds, -1, -1):
        for variable, fit in enumerate(fits):
            filled = cells.rests_on_fillings(variable)
            if filled or variable not in found:
                cases = cells.cases(variable, first=filled and left == rounds and recipe.start is None)
                if left == rounds or left <= 1:
                    fit.settle(cases, controls.selection_rounds * (left == 1 or not filled))
                found[variable] = fit.refitted(
                    cases, generator(recipe.seed, Stream.WORLD_PRIORS, group, ranks[variable]), filled and left > 0
                )
        cells.refill(list(found.values()), random, everything=not left)
    states = [own.cell_states[cells.codes[:_COMPLETIONS, at]] for at, own in enumerate(schema)]
    return Refit(layout, tuple(found.values())), np.stack(states, axis=1).astype(np.int16)


def layout_of(schema: Schema, parents: Sequence[Parents]) -> Layout:
    names = schema.names
    arcs = [(names[parent], name) for name, roles in zip(names, parents, strict=True) for parent in roles.variables]
    return Layout(schema, Graph(arcs, names))


def _filling_rounds(share: float, rows: float, controls: Controls) -> int:
    """Each fit leaves about this `share` of the error, which must fall below the sampling error. One comes first."""
    if not share:
        return 0
    fits = math.ceil(math.log(rows + 1) / 2 / -math.log(min(share, 0.99)))
    return min(max(fits - 1, 1), controls.most_filling_rounds)


class TableFit:
    """Weighted counts, plus a prior's cases under weights of their own: exactly a draw from the Dirichlet posterior."""

    def __init__(self, family: Family, recipe: Recipe, cases: Floats) -> None:
        self._family, self._is_drawn, prior = family, recipe.controls.prior_noise, recipe.prior
        *self._sizes, size = (len(variable.cell_states) for variable in family)
        if prior.name in ("default", "mle"):  # one case spread evenly, and half of one as the variable is overall
            shares = (cases + 1 / size) / (cases.sum() + 1)
            self._pseudo = np.tile(shares if family[-1].grid else shares / 2 + 1 / size, (math.prod(self._sizes), 1))
        else:
            self._pseudo = table_prior(prior, family)

    def settle(self, cases: Cases, rounds: int) -> None:
        """A table has nothing to choose."""

    def refitted(self, cases: Cases, random: np.random.Generator, roughly: bool = False) -> Conditional:
        lanes, (rows, size) = len(cases.lane_weights), self._pseudo.shape
        places = np.zeros((1, 1), np.int64)
        for parent, parent_size in enumerate(self._sizes):
            places = places * parent_size + cases.parents[:, parent]
        places = np.broadcast_to(places * size + cases.lows.astype(np.int64), cases.lane_weights.shape)
        counts = np.array([np.bincount(*lane, rows * size) for lane in zip(places, cases.lane_weights, strict=True)])
        pseudo = imagined_cases(self._pseudo, lanes, random) * cases.effects if self._is_drawn else self._pseudo
        tables = counts.reshape(lanes, rows, size) + pseudo + 1e-12 * self._pseudo
        tables = (tables / tables.sum(axis=2, keepdims=True)).swapaxes(1, 2)
        return SettledTable(self._family, np.ascontiguousarray(tables, np.float32))


def family_fit(
    family: Family, bases: Sequence[Basis], child: Basis, roles: Parents, cases: Floats, recipe: Recipe, censored: bool
) -> FamilyFit | TableFit:
    """A named prior means plain tables. So does one given parent: the crosstab that a user would check."""
    is_crosstab = len(family) == 2 and roles.core and recipe.search is None and not any(own.grid for own in family)
    if (
        recipe.prior.name != "default"
        or recipe.start is not None
        or ((len(family) == 1 or is_crosstab) and not censored)
    ):
        return TableFit(family, recipe, cases)
    return FamilyFit(family, bases, child, roles, cases, recipe.controls)

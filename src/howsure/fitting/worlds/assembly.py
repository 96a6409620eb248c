"""From rows in memory to a Fit whose answers come from worlds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from howsure.core.arrays import Codes, Flags
from howsure.core.conditional import Refit
from howsure.core.dataset import MISSING, Dataset
from howsure.core.fit import DesignRecord, Fit
from howsure.core.graph import Graph
from howsure.core.parallel import generator
from howsure.core.streams import Stream
from howsure.fitting.censoring import follow_up_columns
from howsure.fitting.disclosure import suppressed_worlds, with_shared_weights, without_rows
from howsure.fitting.incomplete import em_settings, sampled_record
from howsure.fitting.members import updated
from howsure.fitting.worlds.projection import completed_cases, projected, under_design
from howsure.fitting.worlds.refit import Recipe, worlds_of
from howsure.fitting.worlds.sample import Sample, point_ranges, sample_of
from howsure.fitting.worlds.stand_ins import with_stand_ins
from howsure.learning.controls import DEFAULT_CONTROLS, Controls
from howsure.learning.design.contrasts import freedom_of
from howsure.learning.local.settled import settled
from howsure.learning.missing.identifiability import unseen_arcs
from howsure.learning.structure import SearchSettings

_FIXED_GROUPS = 2  # for the one learned graph, which is asked seldom
_MORE_FOR_TABLES = 4  # times the worlds, as tables cost little


def weighed(fit: Fit, data: Dataset, controls: Controls, fitted_on: Mapping[int, Flags] | None = None) -> Sample:
    random = generator(fit.seed, Stream.WORLD_WEIGHTS, round(fit.rows))
    data = with_shared_weights(data, fit.graph)
    return sample_of(data, controls.worlds * (_MORE_FOR_TABLES if is_tabular(fit) else 1), random, fitted_on=fitted_on)


def is_tabular(fit: Fit) -> bool:
    """Whether even its worlds are plain tables."""
    return fit.prior.name != "default" or bool(fit.hidden)


def graphs_of(fit: Fit) -> list[Graph]:
    """Those that the groups of worlds take in turn, or start their searches from."""
    return [member.layout.graph for member in is_tabular(fit) * (fit.pool or fit.estimate)] or [fit.graph]


def recipe_for(fit: Fit, graphs: Sequence[Graph], pooled: bool, controls: Controls) -> Recipe:
    searching = pooled and not is_tabular(fit)
    search = SearchSettings.checked(fit.schema.names, **(fit.search or {})) if searching else None
    start = settled(fit.main) if fit.hidden else None
    return Recipe(graphs, search, fit.prior, fit.seed, controls, start)


def with_worlds(fit: Fit, sample: Sample, pooled: bool, controls: Controls) -> tuple[Fit, Codes]:
    """`fit` has the graph and the settings. Returns it with worlds, and the sample's completed tables."""
    graphs = graphs_of(fit)
    worlds, completions = worlds_of(sample, recipe_for(fit, graphs, pooled, controls), controls.graphs)
    if pooled and is_tabular(fit):
        worlds = suppressed_worlds(worlds, fit.main, completed_cases(sample, completions), fit.seed)
    fixed: tuple[Refit, ...] = worlds
    if pooled:
        tables_serve = fit.design is None and not sample.schema.has_grids
        fixed = () if tables_serve else _of_one_graph(fit, sample, controls)
    return replace(fit, worlds=worlds, fixed_worlds=fixed, pool=()), completions


def _of_one_graph(fit: Fit, sample: Sample, controls: Controls) -> tuple[Refit, ...]:
    return worlds_of(sample, recipe_for(fit, [fit.graph], False, controls), min(_FIXED_GROUPS, controls.graphs)).refits


def refitted(
    fit: Fit, data: Dataset, pooled: bool, controls: Controls, fitted_on: Mapping[int, Flags] | None = None
) -> Fit:
    """Tables under a named prior keep their own values, and take only their intervals from the worlds."""
    fit = replace(fit, numbers=data.schema if data.schema.has_grids else None, design=design_record(data))
    estimate = tuple(map(settled, fit.members())) if is_tabular(fit) and fit.main.locals else ()
    fit, completions = with_worlds(fit, sample := weighed(fit, data, controls, fitted_on), pooled, controls)
    if not estimate:
        fit = replace(fit, main=projected(fit.main.layout, fit.prior, completed_cases(sample, completions)))
        if pooled and not (main := without_rows(fit.main)).is_tabular:
            fit = replace(fit, main=main, fixed_worlds=fit.fixed_worlds or _of_one_graph(fit, sample, controls))
        if missing := round(sample.blank_cases - _censored_blanks(data), 6):
            warnings = tuple(unseen_arcs(fit.main.layout, data, []))
            fit = replace(fit, em=sampled_record(missing, (), em_settings(fit)), warnings=warnings)
        else:
            fit = replace(fit, em=None)
    if fit.design is not None:
        main = under_design(fit.main, fit.prior, sample, completions, fit.design)
        fit = replace(fit, main=main, em=fit.em and replace(fit.em, log_likelihood=None))
    return replace(fit, estimate=estimate)


def continued(fit: Fit, rows: Dataset, factor: float) -> Fit:
    """With stand-ins for the old rows, whose weights are multiplied by `factor`. `fit.rows` is left as it was."""
    controls = controls_of(fit)
    new = weighed(fit, rows, controls)
    sample = with_stand_ins(new, fit.worlds, fit.rows * factor, fit.seed, controls)
    renewed = replace(fit, numbers=rows.schema if rows.schema.has_grids else None)
    renewed, completions = with_worlds(renewed, sample, fit.is_pooled, controls)
    completions = completions[: None if (new.codes < 0).any() else 1, :, : len(new.weights)]
    (main,) = updated([fit.main], rows.schema.binned, completed_cases(new, completions))
    if missing := round(new.blank_cases - _censored_blanks(rows), 6) + (fit.em.missing_cells if fit.em else 0):
        renewed = replace(renewed, em=sampled_record(missing, fit.hidden, em_settings(fit)))
    return replace(renewed, main=main, estimate=(settled(main),) if is_tabular(fit) and not fit.is_pooled else ())


def _censored_blanks(data: Dataset) -> float:
    """Cells that only seem blank: the kind of an event that is yet to come, and a range that rules nothing out."""
    total, ranges = 0.0, point_ranges(data)
    for time, status in zip(*follow_up_columns(data.origin), strict=True):
        if status in data.schema and time in data.bounds:
            blank = data.codes[data.schema.index(status)] == MISSING
            total += data.line_weights @ (blank & ~np.isnan(data.bounds[time][0]))
    for at, (firsts, stops) in ranges.items():
        is_range = ~np.isnan(data.bounds[data.variables[at]][0])
        total += data.line_weights @ (is_range & (stops - firsts == data.schema.fine.sizes[at]))
    return float(total)


def controls_of(fit: Fit) -> Controls:
    """As many worlds as it has."""
    worlds = sum(refit.lanes for refit in fit.worlds) // (_MORE_FOR_TABLES if is_tabular(fit) else 1)
    return DEFAULT_CONTROLS.with_worlds(max(worlds, DEFAULT_CONTROLS.worlds))


def design_record(data: Dataset) -> DesignRecord | None:
    if (design := data.design) is None:
        return None
    return DesignRecord(len(design.strata), design.stratum_count, freedom_of(data), design.weight_total)


def replicated(fit: Fit, data: Dataset, pooled: bool, replicates: int, seed: int) -> tuple[Refit, ...]:
    """Efron's bootstrap through the same loop: whole rows drawn again, and the prior as it stands."""
    controls = replace(DEFAULT_CONTROLS, prior_noise=False)
    groups, random = controls.graphs, generator(seed, Stream.BOOTSTRAP)
    sample = sample_of(data, groups * math.ceil(replicates / groups), random, whole=True)
    return worlds_of(
        sample, recipe_for(fit, graphs_of(fit) if pooled else [fit.graph], pooled, controls), groups
    ).refits

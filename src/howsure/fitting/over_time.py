"""From a long table to the fit of a template, and from long records to an expert's updated one."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, astuple, replace
from typing import Any, NamedTuple

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.conditional import Refit
from howsure.core.dataset import MISSING
from howsure.core.errors import HowsureError
from howsure.core.fit import EmRecord, Fit, Prior
from howsure.core.graph import Graph
from howsure.core.network import Layout
from howsure.core.parallel import generator
from howsure.core.schema import Schema, Variable
from howsure.core.steps import split_step
from howsure.core.streams import Stream
from howsure.fitting.censoring import in_bins, with_ranges_drawn
from howsure.fitting.expert import is_experts
from howsure.fitting.hidden_series import solve_series
from howsure.fitting.incomplete import announce, sampled_record
from howsure.fitting.records import with_records
from howsure.fitting.templates import columns_in, searched_parts, template_graph, template_search
from howsure.fitting.unrolling import stated_schema, unrolled
from howsure.fitting.worlds.assembly import design_record
from howsure.fitting.worlds.frailty import FrailCells, with_frailties
from howsure.fitting.worlds.histograms import with_histograms
from howsure.fitting.worlds.linked_cells import LinkedCells
from howsure.fitting.worlds.projection import completed_cases, projected, under_design
from howsure.fitting.worlds.refit import Recipe, worlds_of
from howsure.fitting.worlds.step_parents import step_parents
from howsure.fitting.worlds.timeline import timeline_of
from howsure.io.tables import ReadOptions
from howsure.io.tables.panel import Panel, Visits, by_subject, panel_of, read_visits
from howsure.learning.controls import Controls
from howsure.learning.local.settled import SettledTable
from howsure.learning.missing.em import EmSettings
from howsure.learning.missing.hidden import Hidden, numbered, with_blanks
from howsure.learning.missing.identifiability import require_values, unseen_arcs
from howsure.learning.structure import SearchSettings, find_graph

_FIXED_GROUPS = 2  # for the one learned graph, which is asked seldom
_HIDDEN_ROUNDS = 64  # most of what a line would tell of a hidden state is missing, so EM is slow


class Learning(NamedTuple):
    """How to learn. `searching` has the options of the search, where no graph is given."""

    lags: int
    searching: Mapping[str, Any]
    fixed_graph: bool
    hidden: Hidden
    prior: Prior
    em: EmSettings
    controls: Controls
    seed: int


def fit_visits(visits: Visits, given: Graph | None, learning: Learning) -> Fit:
    """The template's fit, in which each family is counted on its own lines."""
    hidden, prior, seed = learning.hidden, learning.prior, learning.seed
    require_values(visits.data)
    visits = replace(visits, data=(with_histograms if prior.name == "default" and not hidden else in_bins)(visits.data))
    changing = set[str]() if given is None else columns_in(given)[1]

    def panel_with(variables: Mapping[str, Variable]) -> Panel:
        return panel_of(_with_hidden(visits, variables.values()), learning.lags, changing)

    panel = panel_with({name: numbered(name, 2) for name in hidden})
    names, steps = panel.data.variables, panel.steps
    if given is None:
        graph = _searched(panel, search := template_search(names, steps, learning.searching), seed)
    else:
        graph, search = template_graph(given, names, steps), None
    pooled, missing = not learning.fixed_graph and prior.name == "default", _missing_cells(panel, hidden)
    recipe = Recipe([graph], search if pooled else None, prior, seed, learning.controls)
    record, warnings = sampled_record(missing, (), learning.em) if missing else None, tuple[str, ...]()
    if hidden:
        data, expectation, solution, warnings = solve_series(panel_with, graph, hidden, prior, learning.em, seed)
        panel = panel_with({name: data.schema[name] for name in hidden})
        controls = replace(learning.controls, most_filling_rounds=_HIDDEN_ROUNDS)
        recipe = recipe._replace(start=_one_world(expectation.layout, solution.values), controls=controls)
        progress = solution.iterations, solution.converged, solution.log_likelihood
        record = EmRecord(missing, tuple(hidden), *progress, *astuple(learning.em))
    fit = _refitted(panel, recipe)
    unseen = [name for name in names if split_step(name, steps.names)[0] in hidden]
    warnings += tuple(unseen_arcs(fit.main.layout, panel.data, unseen))
    announce(fit := replace(fit, search=None if search is None else asdict(search), em=record, warnings=warnings))
    return fit


def _one_world(layout: Layout, values: Floats) -> Refit:
    every = range(len(layout.sizes))
    return Refit(
        layout, tuple(SettledTable.of(layout.variables(at), layout.table(values, at)[..., None]) for at in every)
    )


def _with_hidden(visits: Visits, variables: Collection[Variable]) -> Visits:
    """They are static, unless the graph names them with a step."""
    data = with_blanks(visits.data, Schema((*visits.data.schema, *variables)))
    origin = replace(data.origin, static=(*data.origin.static, *(variable.name for variable in variables)))
    return replace(visits, data=replace(data, origin=origin))


def _missing_cells(panel: Panel, hidden: Hidden) -> float:
    """Those of missed visits too, and a static column's once for each subject."""
    visits, weights = panel.visits, panel.data.line_weights
    found = 0.0
    for name in (name for name in visits.data.variables if name not in hidden):
        if name in panel.steps.names:
            told = (visits.data.codes[visits.data.schema.index(name)] != MISSING) | ~np.isnan(
                visits.data.bounds_of(name)[0]
            )
            found += weights.sum() - visits.data.line_weights @ told
        else:
            found += weights[panel.line_steps == 0] @ (visits.seen(name) < 0)
    return round(float(found), 6)


def _refitted(panel: Panel, recipe: Recipe) -> Fit:
    data, controls, prior, (graph,) = panel.data, recipe.controls, recipe.prior, recipe.graphs
    recipe = recipe._replace(cells=LinkedCells, parents=step_parents)
    if prior.name == "default" and recipe.start is None and len(panel.visits.lengths) > 1:
        panel, recipe = with_frailties(panel), recipe._replace(cells=FrailCells)
    timeline = timeline_of(panel, controls.worlds, generator(recipe.seed, Stream.WORLD_WEIGHTS))
    worlds, completions = worlds_of(timeline, recipe, controls.graphs)
    fixed = worlds_of(timeline, recipe._replace(search=None), _FIXED_GROUPS).refits if recipe.search else worlds
    design = design_record(data)
    assert design is not None
    main = projected(Layout(data.schema.binned, graph), prior, completed_cases(timeline, completions))
    return Fit(
        under_design(main, prior, timeline, completions, design), prior, data.rows, recipe.seed, data.origin,
        numbers=data.schema if data.schema.has_grids else None, worlds=worlds, fixed_worlds=fixed, design=design,
        steps=panel.steps,
    )  # fmt: skip


def _searched(panel: Panel, settings: SearchSettings, seed: int) -> Graph:
    data, arcs = with_ranges_drawn(replace(panel.data, design=None), seed), list[tuple[str, str]]()
    for names, children in searched_parts(data.variables, panel.steps):
        lines = data.take(panel.lines_of(children[-1])).select(names)
        lines = lines.take(np.flatnonzero((lines.codes != MISSING).all(axis=0)))
        found = find_graph(lines, settings.among(names), seed).arcs if len(lines) else settings.among(names).required
        arcs += [arc for arc in found if arc[1] in children]
    return Graph(arcs, data.variables)


def with_visits(template: Fit, data: Any, time: str | None, step: Any, reading: ReadOptions) -> Fit:
    """An expert's template that has seen these records too. Each subject's steps are filled in together."""
    steps = template.steps
    assert steps is not None
    template.require_counts("an update")
    if not is_experts(template):
        raise HowsureError("A model that was learned over time can't take more rows. Fit all the rows at once.")
    if time is None:
        raise HowsureError("This network runs over time. Name the column with each record's time, as in time='month'.")
    known = stated_schema(template)
    visits = read_visits(data, time, step, reading, wanted=known.names, known=known, some=True)
    old = unrolled(template, int(visits.steps.max()))
    new, _ = with_records(old, replace(by_subject(visits, steps), origin=old.origin), {}, template.seed)
    renewed = dict(zip(old.main.locals, new.main.locals, strict=True))
    main = replace(template.main, locals=tuple(renewed.get(own, own) for own in template.main.locals))
    return replace(template, main=main, warnings=new.warnings)

"""From a long table to the fit of a template, and from long records to an expert's updated one."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from howsure.core.dataset import MISSING
from howsure.core.errors import HowsureError
from howsure.core.fit import Fit, Member, Prior
from howsure.core.graph import Graph
from howsure.core.network import Layout
from howsure.fitting.censoring import in_bins
from howsure.fitting.expert import is_experts
from howsure.fitting.records import with_records
from howsure.fitting.unrolling import stated_schema, unrolled
from howsure.fitting.worlds.assembly import refitted
from howsure.io.tables import ReadOptions
from howsure.io.tables.panel import Panel, by_subject, read_visits
from howsure.learning.controls import DEFAULT_CONTROLS
from howsure.learning.missing.hidden import Hidden
from howsure.learning.structure import SearchSettings, find_graph


def fit_panel(panel: Panel, structure: Graph | SearchSettings, hidden: Hidden, prior: Prior, seed: int) -> Fit:
    """The template's fit, in which each family is counted on its own lines."""
    if hidden:
        raise HowsureError("A hidden variable can't be learned over time. Type the network in, and update it.")
    data, steps, pooled = panel.data, panel.steps, isinstance(structure, SearchSettings)
    data = data if prior.name == "default" else in_bins(data)
    graph = structure if isinstance(structure, Graph) else _searched(panel, structure, seed)
    follows = (data.select(steps.lagged).codes != MISSING).any(axis=0)
    lines = {at: np.isin(np.arange(len(data)), panel.lines_of(name)) for at, name in enumerate(data.variables)}
    lines |= {at: lines[at] & follows for at in map(data.schema.index, (*steps.lagged, *steps.series))}
    search = None if isinstance(structure, Graph) else asdict(structure)
    fit = Fit(Member(Layout(data.schema.binned, graph), ()), prior, data.rows, seed, data.origin, search, steps=steps)
    return refitted(fit, data, pooled, DEFAULT_CONTROLS, lines)


def _searched(panel: Panel, settings: SearchSettings, seed: int) -> Graph:
    steps, arcs = panel.steps, list[tuple[str, str]]()
    statics = steps.statics(panel.data.variables)
    first = [*statics, *steps.starts]
    for names, children in ((first, first), ([*statics, *steps.lagged, *steps.series], steps.series)):
        lines = replace(panel.data, design=None).take(panel.lines_of(children[-1])).select(names)
        lines = lines.take(np.flatnonzero((lines.codes != MISSING).all(axis=0)))
        found = find_graph(lines, settings.among(names), seed).arcs if len(lines) else settings.among(names).required
        arcs += [arc for arc in found if arc[1] in children]
    return Graph(arcs, panel.data.variables)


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

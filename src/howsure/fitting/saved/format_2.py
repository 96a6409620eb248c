"""Turning the members of a format 2 file into worlds, where they held regressions, latent classes or a design.

Values are kept as a mixture of single networks, and the posteriors are drawn from once. What could tell of one case is
dropped: exact numbers and weights, and the small counts of pooled graphs.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from howsure.core import checks
from howsure.core.conditional import Refit
from howsure.core.fit import Member
from howsure.core.grid import Grid
from howsure.core.histogram import round_between
from howsure.core.network import Layout
from howsure.core.schema import Schema, Variable
from howsure.fitting.disclosure import is_listed
from howsure.fitting.saved.container import Document
from howsure.fitting.saved.format_2_families import Doubt, Exposure, OldRegression, OldTable
from howsure.fitting.saved.records import layout_of, variable_of

_GROUPS, _LANES, _LANES_OF_ONE_GRAPH = 16, 8, 256
_WELL_CHECKED = 1000  # held-out questions, past which format 2 took its measured widening in place of sceptical priors
_HEAVIEST_WEIGHT = 10  # in means
_CONVERTED = {"regression", "surveyed regression", "surveyed table", "by class"}


def needs_conversion(document: Document) -> bool:
    pooled = document["pool"] and document["prior"]["name"] == "default" and document["pools_values"]
    return bool(pooled) or any(local["kind"] in _CONVERTED for local in document["locals"])


def converted(document: Document, schema: Schema, random: np.random.Generator) -> dict[str, Any]:
    """The fields of a Fit that hold its networks."""
    numbers, cells = zip(*(_private(variable, document) for variable in schema), strict=True)
    old, check, main = _Members(document, schema, Schema(cells), random), document["check"], document["main"]
    graphs = [member for member in document["pool"] if member["causal"]]
    widening = checks.positive("widening", check["causal_widening"], 100) if check else 1.0
    group = 2 if check and check["questions"] >= _WELL_CHECKED else 0
    fixed = (old.worlds(main, range(_GROUPS * _LANES // 2 if graphs else _LANES_OF_ONE_GRAPH), 0, 1.0),)
    turns = enumerate(_in_proportion(graphs))
    worlds = [old.worlds(member, range(turn * _LANES, (turn + 1) * _LANES), group, widening) for turn, member in turns]
    return {
        "main": old.listed(main),
        "numbers": Schema(numbers) if schema.has_grids else None,
        "estimate": tuple(map(old.estimate, document["pool"] or [main])),
        "worlds": tuple(worlds) or fixed,
        "fixed_worlds": fixed,
    }


def _in_proportion(members: list[Document]) -> list[Document]:
    """One for each group of worlds, which all count alike."""
    if not members:
        return []
    weights = np.cumsum([checks.positive("weight", member["weight"]) for member in members])
    return [members[place] for place in np.searchsorted(weights / weights[-1], (np.arange(_GROUPS) + 0.5) / _GROUPS)]


def _is_weighted(document: Document) -> bool:
    return bool(document.get("design") and document["design"]["weight_total"])


def _private(variable: Variable, document: Document) -> tuple[Variable, Variable]:
    """With a histogram as a fit now has it, and with that in its old cells."""
    if (old := variable.grid) is None:
        return variable, variable
    rows, points, after = document["rows"], np.array(old.points), np.searchsorted(old.points, old.edges, "right")
    edges = tuple(
        edge if edge in (variable.cuts or ()) else round_between(points[place - 1], points[place])
        for edge, place in zip(old.edges, after, strict=True)
    )
    # Many cases may be one person, by a heavy weight or by many visits.
    one_person = _HEAVIEST_WEIGHT if _is_weighted(document) else 1
    if variable.name in document["origin"].get("static", ()):
        one_person *= rows / document["design"]["clusters"]
    weights = np.array(old.masses) * rows
    grid = replace(Grid.of(points, weights, edges, np.maximum(weights / one_person, 1)), decimals=old.decimals)
    # Each old cell keeps its whole cases, as the regressions rest on those.
    cases = np.maximum(np.round(old.shares * rows), 1)
    kept = np.array(grid.masses) * (cases / replace(grid, edges=edges).shares)[np.searchsorted(edges, grid.points)]
    grid = replace(grid, masses=tuple((kept / kept.sum()).tolist()))
    return replace(variable, grid=grid), replace(variable, grid=replace(grid, edges=edges))


class _Members:
    def __init__(self, document: Document, old: Schema, new: Schema, random: np.random.Generator) -> None:
        self._saved, self._old, self._new, self._random = document["locals"], old, new, random
        self._main, self._is_weighted = layout_of(old, document["main"]["parents"]), _is_weighted(document)
        self._found: dict[tuple[int, tuple[int, ...]], OldTable | OldRegression] = {}

    def _parts(self, member: Document) -> tuple[Layout, list[OldTable | OldRegression]]:
        added = tuple(map(variable_of, member["own_variables"]))
        old, new = (
            layout_of(Schema((*(schema if member["causal"] else schema.binned), *added)), member["parents"])
            for schema in (self._old, self._new)
        )
        keys = [(place, old.family(at)) for at, place in zip(range(len(old.sizes)), member["locals"], strict=True)]
        for place, family in keys:
            if (place, family) not in self._found:
                kind = OldRegression if self._saved[place]["kind"].endswith("regression") else OldTable
                exposure = Exposure(not added and is_listed(family, self._main), self._is_weighted)
                self._found[place, family] = kind(old.variables(family[-1]), self._saved[place], exposure)
        return new, [self._found[key] for key in keys]

    def listed(self, member: Document) -> Member:
        layout, parts = self._parts(member)
        layout = Layout(layout.schema.binned, layout.graph)
        return Member(layout, tuple(part.listed(layout.variables(variable)) for variable, part in enumerate(parts)))

    def estimate(self, member: Document) -> Refit:
        layout, parts = self._parts(member)
        found = (part.estimate(layout.variables(variable)) for variable, part in enumerate(parts))
        return Refit(layout, tuple(found), checks.positive("weight", member["weight"]), bool(member["causal"]))

    def worlds(self, member: Document, lanes: range, group: int, widening: float) -> Refit:
        layout, parts = self._parts(member)
        steps = self._random.standard_normal((max(part.contrasts for part in parts), len(lanes)))
        doubt = Doubt(steps, lanes, group, widening, self._random)
        return Refit(layout, tuple(part.drawn(layout.variables(at), doubt) for at, part in enumerate(parts)))

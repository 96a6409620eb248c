"""Hidden variables over time: one solution by EM on the unrolled network, from which every world starts."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.errors import TooLargeError
from howsure.core.fit import Prior
from howsure.core.graph import Graph
from howsure.core.limits import MAX_VARIABLES
from howsure.core.network import Layout
from howsure.core.schema import Schema, Variable
from howsure.core.steps import shifted, split_step
from howsure.io.tables.panel import Panel, by_subject
from howsure.learning.missing.alignment import reordered
from howsure.learning.missing.em import EmSettings, Expectation
from howsure.learning.missing.hidden import Hidden, Solved, restarted, sized, with_blanks


class _SharedExpectation(Expectation):
    """Over each subject's whole course, with the counts of all steps added up in the template's tables."""

    def __init__(self, panel: Panel, graph: Graph) -> None:
        layout, steps = Layout(panel.data.schema, graph), panel.steps
        copies = [(name, 0) for name in (*steps.statics(layout.schema.names), *steps.starts)]
        copies += [(name, step) for step in range(steps.lags, steps.last + 1) for name in steps.series]
        if len(copies) > MAX_VARIABLES:
            raise TooLargeError(
                f"With a hidden variable, a subject may have {MAX_VARIABLES:,} cells, and one has {len(copies):,}. "
                "Use longer steps, or cut the series into pieces and name those with cluster= (--cluster)."
            )
        variables = [replace(layout.schema[name], name=shifted(name, step, steps.names)) for name, step in copies]
        arcs = [
            (shifted(parent, step, steps.names), variable.name)
            for (name, step), variable in zip(copies, variables, strict=True)
            for parent in graph.parents(name)
        ]
        schema = Schema(tuple(variables))
        courses = with_blanks(by_subject(panel.visits, steps), schema)
        self._unrolled = Expectation(Layout(schema, Graph(arcs, schema.names)), courses)
        self._homes = np.r_[tuple(layout.span(layout.schema.index(name)) for name, _ in copies)]
        self.layout, self.rows = layout, panel.data.rows
        self.seen = self._gathered(self._unrolled.seen)

    def _gathered(self, counts: Floats) -> Floats:
        return np.asarray(np.bincount(self._homes, counts, self.layout.cells), float)

    def step(self, values: Floats) -> tuple[Floats, float]:
        counts, log_likelihood = self._unrolled.step(values[self._homes])
        return self._gathered(counts), log_likelihood


def solve_series(
    panel_with: Callable[[Mapping[str, Variable]], Panel], graph: Graph, hidden: Hidden, prior: Prior,
    settings: EmSettings, seed: int,
) -> Solved:  # fmt: skip
    """`panel_with` gives the panel with these blank variables. Their states go from the commonest to the rarest."""

    def solve(variables: Mapping[str, Variable]) -> Solved:
        expectation = _SharedExpectation(panel := panel_with(variables), graph)
        layout = expectation.layout
        bases = [split_step(name, panel.steps.names)[0] for name in layout.schema.names]
        places = [at for at, base in enumerate(bases) if base in hidden]
        best = restarted(expectation, places, prior, settings, seed)
        counts, values = best.counts, best.values
        for at in places:
            order = np.argsort(-layout.table(best.counts, layout.schema.index(bases[at])).sum(axis=0), kind="stable")
            counts, values = (reordered(layout, cells, at, order) for cells in (counts, values))
        return Solved(panel.data, expectation, best._replace(counts=counts, values=values))

    return sized(hidden, solve, prior)

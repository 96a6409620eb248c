"""A fit's tables, for listing them, where some family may have too many parents for one."""

from dataclasses import replace

import numpy as np

from howsure.core.arrays import Flags
from howsure.core.errors import listing
from howsure.core.fit import Fit, Member, Prior
from howsure.core.graph import Graph
from howsure.core.network import Layout
from howsure.learning.local.plain import PlainTable


class _Placeholder(PlainTable):
    """Keeps a variable's place in the layout, and is neither thin nor short of cases."""

    @property
    def settled(self) -> Flags:
        return np.ones(1, bool)


def without_table(fit: Fit) -> list[int]:
    """The variables that are held as a regression alone."""
    return [own for own, local in enumerate(fit.main.locals) if local.counts is None and local.is_uncertain]


def tables_only(fit: Fit) -> Fit:
    """The one graph, in which each variable `without_table` is a placeholder. It is not for answering questions."""
    if not (wide := without_table(fit)):
        return fit
    schema, tables = fit.main.layout.schema, list(fit.main.locals)
    for own in wide:
        tables[own] = _Placeholder((schema.variables[own],), np.ones((1, schema.sizes[own])), Prior("laplace"))
    graph = Graph([arc for arc in fit.graph.arcs if schema.index(arc[1]) not in wide], schema.names)
    return replace(
        fit, main=Member(Layout(schema, graph), tuple(tables)), pool=(), worlds=(), fixed_worlds=(), estimate=()
    )


def left_out(fit: Fit) -> tuple[str, ...]:
    """What to say of them."""
    if not (names := [fit.schema.names[own] for own in without_table(fit)]):
        return ()
    return (f"This leaves out {listing(names)}: with too many parents for a table, a regression takes its place.",)

"""Checking a given graph against the rows as they are fitted. The graph is kept whatever is found."""

from dataclasses import replace

from howsure.core.contradiction import summary
from howsure.core.errors import warn
from howsure.fitting.build import FitAndRows
from howsure.fitting.censoring import with_ranges_drawn
from howsure.learning.independence.markov import quick_contradictions


def with_graph_check(fitted: FitAndRows) -> FitAndRows:
    """A named prior asks for a textbook method and no more. A learned graph has its rivals pooled instead."""
    fit, data = fitted
    if data is None or fit.prior.name != "default" or fit.search is not None or fit.hidden:
        return fitted
    found = quick_contradictions(with_ranges_drawn(data, fit.seed), fit.graph, fit.seed)
    if found and not fit.contradictions:
        warn(f"{summary(found)} check_graph (howsure check-graph) has the details.")
    return FitAndRows(replace(fit, contradictions=found), data)

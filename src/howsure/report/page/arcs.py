"""The figures of a report's arcs."""

from typing import NamedTuple

import numpy as np

from howsure.core.fit import Fit
from howsure.report.confidence import ArcLine, Confidence


class ArcFigures(NamedTuple):
    """`strength` is a difference of chances, and `errors` how many standard errors the link is from nothing."""

    line: ArcLine
    strength: float | None = None
    errors: float | None = None


def arc_figures(fit: Fit, confidence: Confidence) -> list[ArcFigures]:
    """Strongest first."""
    figures = [
        ArcFigures(line, _strength(fit, line.parent, line.child), confidence.evidence.get(line[:2]))
        for line in confidence.drawn()
    ]
    return sorted(figures, key=lambda arc: (-(arc.strength or 0), -(arc.line.presence or 0)))


def _strength(fit: Fit, parent: str, child: str) -> float | None:
    """The mean total variation between the child's table rows and their average over this parent's states."""
    layout, position = fit.main.layout, fit.schema.index(child)
    table, parents = fit.main.locals[position], layout.parents[position]
    if not fit.rows or table.counts is None or table.rule or (cause := fit.schema.index(parent)) not in parents:
        return None
    axis, chances = parents.index(cause), table.values.reshape(layout.shape(position))
    cases = table.counts.reshape(chances.shape).sum(axis=-1, keepdims=True)
    average = (cases * chances).sum(axis=axis, keepdims=True) / np.maximum(cases.sum(axis=axis, keepdims=True), 1e-300)
    return float((cases * np.abs(chances - average)).sum() / 2 / (cases.sum() or 1))

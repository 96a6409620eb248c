"""The figures of a report's arcs."""

from typing import NamedTuple

from howsure.core.fit import Fit
from howsure.report.confidence import ArcLine, Confidence
from howsure.report.influence import influence


class ArcFigures(NamedTuple):
    line: ArcLine
    strength: float | None = None
    errors: float | None = None


def arc_figures(fit: Fit, confidence: Confidence) -> list[ArcFigures]:
    """Strongest first. Where other graphs were counted, their share is the one measure of how sure an arc is."""
    figures = []
    for line in confidence.drawn():
        strength, errors = influence(fit, line.parent, line.child) or (None, None)
        figures.append(ArcFigures(line, strength, errors if confidence.shares is None else None))
    return sorted(figures, key=lambda arc: (-(arc.strength or 0), -(arc.line.presence or 0)))

"""Natural direct and indirect effects (Robins and Greenland 1992; Pearl 2001)."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from howsure.core.display import Displayed
from howsure.core.errors import HowsureError, listing
from howsure.core.estimate import Estimate
from howsure.core.fit import Fit
from howsure.graphs.identification import mediation_obstacle
from howsure.intervals.cautions import target_cautions
from howsure.intervals.settings import IntervalSettings
from howsure.intervals.spread import estimates, summarize
from howsure.questions.numeric import asked
from howsure.questions.requests import Twin
from howsure.questions.sides import Outcome, Sides, overlap_cautions


@dataclass(frozen=True, repr=False)
class Mediation(Displayed):
    """`direct` is the effect with the mediators left as the second side would have them, and `indirect` the rest."""

    question: str
    through: tuple[str, ...]
    direct: Estimate
    indirect: Estimate
    total: Estimate
    unsupported: float
    _fit: Fit = field(compare=False)
    _outcome: Outcome = field(compare=False)
    _sides: Sides = field(compare=False)
    _settings: IntervalSettings = field(compare=False)

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.total.warnings


def mediation(
    fit: Fit, outcome: Outcome, sides: Sides, mediators: tuple[int, ...], settings: IntervalSettings
) -> Mediation:
    first, second = sides.evidence
    names, causes = fit.schema.names, {*first.intervened}
    if causes != {*second.intervened} or not causes:
        raise HowsureError("Both sides of a mediated effect must set the same variables. Give each a state on both.")
    if clash := {*mediators} & {outcome.target, *causes, *first.observed}:
        raise HowsureError(
            f"{listing(names[at] for at in clash)} can't both be a mediator and be set, given or asked about."
        )
    _require_identified(
        fit, settings, [names[at] for at in causes], names[outcome.target], [names[at] for at in mediators]
    )
    crossed = Twin(mediators=mediators, switched=second.about(causes.__contains__))
    requests = [
        outcome.request(fit.schema, side, twin) for side, twin in ((first, None), (first, crossed), (second, None))
    ]
    found = asked(fit, requests, settings)

    def effects(parts: Sequence[np.ndarray]) -> np.ndarray:
        treated, between, untreated = map(outcome.read, parts)
        return np.array([between - untreated, treated - between, treated - untreated])

    groups = list(map(effects, zip(*(part.groups for part in found), strict=True)))
    warnings = (
        *fit.warnings,
        *(message for side in sides.evidence for message in target_cautions(fit, (outcome.target,), side)),
    )
    warnings += overlap_cautions(fit, sides, (found[0].unsupported, found[2].unsupported))
    spread = summarize(groups, settings) if groups else None
    direct, indirect, total = estimates(
        effects([part.values for part in found]), spread, settings, tuple(dict.fromkeys(warnings))
    )
    question = " - ".join(outcome.question(fit.schema, side.describe(fit.schema)) for side in sides.evidence)
    through, unsupported = tuple(names[at] for at in mediators), min(found[0].unsupported + found[2].unsupported, 1)
    return Mediation(question, through, direct, indirect, total, unsupported, fit, outcome, sides, settings)


def _require_identified(
    fit: Fit, settings: IntervalSettings, causes: list[str], outcome: str, mediators: list[str]
) -> None:
    graphs = [member.layout.graph for member in fit.refits(settings.fixed_graph) or fit.members(settings.fixed_graph)]
    for graph in graphs:
        if obstacle := mediation_obstacle(fit.diagram or graph, fit.hidden, tuple(causes), outcome, tuple(mediators)):
            advice = " The graph was learned: give one, or tiers that place every variable." * fit.is_pooled
            raise HowsureError(f"{obstacle}{advice}")

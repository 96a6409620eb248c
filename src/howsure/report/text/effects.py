"""What a reviewer asks of an effect, in plain sentences: what it was adjusted for, the overlap, and the E-value."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from howsure.core.fit import Fit
from howsure.core.graph import Graph
from howsure.graphs.separation import reached
from howsure.intervals.settings import IntervalSettings
from howsure.questions.comparison import Comparison, EValue
from howsure.questions.mediation import Mediation
from howsure.questions.overlap import WORTH_SAYING, is_overlap_checked
from howsure.questions.sides import Sides
from howsure.report.text.decisions import Figures, amount_figures, figures_text
from howsure.report.text.plain import printable
from howsure.report.text.sentences import joined

_MOST_NAMED = 20


def effect_remarks(effect: Comparison) -> list[str]:
    """None for a comparison of groups as they were observed, or from a network that was not fitted to rows."""
    fit, sides, settings = effect._fit, effect._sides, effect._settings
    if fit is None or sides is None or settings is None or not fit.rows or not (causes := causes_of(fit, sides)):
        return []
    outcome = fit.schema.names[effect._target]
    return [
        _adjustment(fit, settings, causes, outcome),
        _overlap(fit, sides, causes, effect.unsupported),
        *_e_value(effect.e_value, causes, outcome),
    ]


def mediation_remarks(split: Mediation) -> list[str]:
    fit = split._fit
    causes, outcome = causes_of(fit, split._sides), fit.schema.names[split._outcome.target]
    if not fit.rows:
        return []
    return [
        _adjustment(fit, split._settings, [*causes, *split.through], outcome),
        _overlap(fit, split._sides, causes, split.unsupported),
        f"The split assumes that nothing unmeasured influences both {joined(split.through)} and {outcome}, which even "
        "a randomised trial can’t ensure.",
    ]


def mediation_figures(split: Mediation) -> Figures:
    labels = [f"Indirect, through {joined(split.through)}", "Direct, in other ways", "Total"]
    return amount_figures(["effect", "value"], labels, [split.indirect, split.direct, split.total], {})


def mediation_text(split: Mediation) -> str:
    remarks = map(printable, mediation_remarks(split))
    return "\n".join((printable(split.question), figures_text(mediation_figures(split)), *remarks))


def causes_of(fit: Fit, sides: Sides) -> list[str]:
    return [fit.schema.names[at] for at in sorted({at for side in sides.evidence for at in side.intervened})]


def _common_causes(graph: Graph, causes: Collection[str], outcome: str) -> set[str]:
    """What leads to a cause, and to the outcome by a path that passes no cause."""
    beside = reached([outcome], lambda name: () if name in causes else graph.parents(name))
    return (reached(causes, graph.parents) & beside) - {*causes, outcome}


def _adjustment(fit: Fit, settings: IntervalSettings, causes: Sequence[str], outcome: str) -> str:
    networks = fit.refits(settings.fixed_graph) or fit.members(settings.fixed_graph)
    times = Counter(name for network in networks for name in _common_causes(network.layout.graph, causes, outcome))
    always = [name for name in fit.schema.names if times[name] == len(networks)]
    sometimes = [name for name in fit.schema.names if 0 < times[name] < len(networks)]
    both = f"both {causes[0]} and {outcome}" if len(causes) == 1 else f"two or more of {joined([*causes, outcome])}"
    if not always and not sometimes:
        return f"It is adjusted for nothing, as the graph has no variable that influences {both}."
    first = f"It is adjusted for {joined(always, _MOST_NAMED)}, which may influence {both}." * bool(always)
    second = f"Only some of the plausible graphs adjust it for {joined(sometimes, _MOST_NAMED)}." * bool(sometimes)
    return f"{first} {second}".strip()


def _overlap(fit: Fit, sides: Sides, causes: Sequence[str], unsupported: float) -> str:
    if not is_overlap_checked(fit) or any(side.forced for side in sides.evidence):
        return f"Whether every kind of case can have both values of {joined(causes)} was not checked."
    share = "under 1%" if unsupported < 0.01 else f"{unsupported:.0%}"
    never = f"{share} of the cases are of a kind that almost never has one of the two"
    if unsupported > WORTH_SAYING:
        return f"The groups overlap only in part: {never}, and the interval allows for any outcome there."
    return f"The groups overlap: {never}."


def _e_value(found: EValue, causes: Sequence[str], outcome: str) -> Iterator[str]:
    if not 1 + 1e-9 < found.value < math.inf:
        return
    value = _down(found.value)
    text = (
        f"The E-value is {value}: to explain the effect away, something unmeasured would need a risk ratio of {value} "
        f"with both {joined(causes)} and {outcome}."
    )
    if found.limit is not None and math.isfinite(found.limit):
        reach = f"For the interval to reach no effect, {_down(found.limit)} would do."
        text += f" {reach if found.limit > 1 else 'The interval already allows for no effect.'}"
    yield text


def _down(ratio: float) -> str:
    """So that an effect never looks sturdier than it is."""
    decimals = 2 if ratio < 2 else 1 if ratio < 10 else 0
    return f"{math.floor(ratio * 10**decimals) / 10**decimals:,.{decimals}f}"

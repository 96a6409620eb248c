"""Decisions and rankings in words and figures, for terminals and pages alike."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from howsure.core import digits
from howsure.core.estimate import Estimate
from howsure.questions.decisions.choice import Decision
from howsure.questions.decisions.rankings import Ranking
from howsure.report.markup import level_name, percent
from howsure.report.text.plain import BAR_WIDTH, bar, printable, table

SETTLED = 0.95  # the chance of being best from which a choice is called clear


class Line(NamedTuple):
    cells: Sequence[str]
    placed: Estimate  # on an axis from 0 to 1


class Figures(NamedTuple):
    """A table of signed amounts that share one axis, on which 0 lies at `zero`."""

    header: Sequence[str]
    lines: Sequence[Line]
    zero: float


def amount(number: float, within: Estimate | None = None) -> str:
    """To the digits that an interval supports, or without one to four."""
    if not number:
        return "0"
    if within is not None and within.low != within.high:
        return within.format(number)
    text = digits.rounded(number, max(digits.significant(number, 4), 0))
    return re.sub(r"\.?0*(?=e|$)", "", text, count=1) if "." in text else text


def with_interval(estimate: Estimate) -> str:
    value = amount(estimate.value, estimate)
    return value if estimate.low == estimate.high else f"{value} ({level_name(estimate.level)} {_range(estimate)})"


def decision_figures(decision: Decision) -> Figures:
    chances = [percent(own) for own in decision.chance_best.values() if own is not None]
    found = list(decision.utilities.values())
    return amount_figures(
        ["action", "payoff"], list(decision.utilities), found, {"chance best": chances} if chances else {}
    )


def ranking_figures(ranking: Ranking, most: int | None = None) -> Figures:
    found = ranking.estimates[:most]
    further = {
        title: [amount(number, own) for number, own in zip(ranking.details[name], found, strict=False)]
        for name, title in (("without", "answer without it"), ("alone", "alone, moves it by"))
        if name in ranking.details
    }
    return amount_figures(
        ["finding" if further else "variable", ranking.measure], ranking.labels[:most], found, further
    )


def decision_verdict(decision: Decision) -> str:
    chance = decision.chance_best[decision.best]
    best = f"The best action is {decision.best}"
    payoff = decision.utilities[decision.best].value
    if equals := [name for name, own in decision.utilities.items() if payoff - own.value <= decision._actions.tie][1:]:
        best += f", level with {' and '.join(equals)}"
    if chance is None:
        return f"{best}. Without counts, there is no telling how sure that is."
    # The draws can't show that no other action could ever be best.
    said = "over 99%" if chance > 0.99 else percent(chance)
    if chance >= SETTLED:
        return f"{best}, and the chance that it really is the best is {said}."
    most = rough(decision.value_of_rows(math.inf))
    return (
        f"{best}, but the chance that it really is the best is {said}. "
        f"More data could gain at most {most} each time that this choice is made."
    )


def rows_verdict(rows: int, gain: float, chooser: str = "choice") -> str:
    return f"With {rows:,} more rows first, the {chooser} can expect to gain {rough(gain)} each time."


def decision_text(decision: Decision) -> str:
    parts = printable(f"Choosing by {decision.question}"), figures_text(decision_figures(decision))
    return "\n".join((*parts, printable(decision_verdict(decision))))


def ranking_text(ranking: Ranking) -> str:
    body = figures_text(ranking_figures(ranking)) if ranking.estimates else "No variable is left to observe."
    return f"{printable(ranking.title)}\n{body}"


def rough(gain: float) -> str:
    """To the two digits that a forecast can bear."""
    return amount(float(f"{gain:.2g}"))


def _range(estimate: Estimate) -> str:
    if estimate.low is None or estimate.high is None or estimate.low == estimate.high:
        return ""
    return estimate.format_interval()


def amount_figures(
    header: Sequence[str], labels: Sequence[str], found: Sequence[Estimate], further: dict[str, list[str]]
) -> Figures:
    ends = [0.0, *(end for own in found for end in (own.value, own.low, own.high) if end is not None)]
    least, span = min(ends), (max(ends) - min(ends)) or 1
    level = [level_name(own.level) for own in found[:1] if own.low is not None]

    def line(label: str, own: Estimate, *others: str) -> Line:
        low, high = (None if end is None else (end - least) / span for end in (own.low, own.high))
        cells = [label, amount(own.value, own), *[_range(own)] * len(level), *others]
        return Line(cells, Estimate((own.value - least) / span, low=low, high=high))

    return Figures([*header, *level, *further], list(map(line, labels, found, *further.values())), -least / span)


def figures_text(figures: Figures) -> str:
    axis = " " * min(int(figures.zero * BAR_WIDTH), BAR_WIDTH - 1) + "0"
    lines = ([*line.cells, bar(line.placed)] for line in figures.lines)
    return table([*figures.header, axis], lines, right=range(1, len(figures.header)))

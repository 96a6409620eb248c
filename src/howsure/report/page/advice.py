"""Advice on data beside an answer's intervals, which it must never seem to contradict."""

from collections.abc import Sequence

from howsure.core import digits
from howsure.core.estimate import Estimate
from howsure.questions.advice import Advice
from howsure.report.markup import decimals_for
from howsure.report.text.sentences import advice_verdict, joined, rounded_up


def advice_in_brief(advice: Advice, target: str, shown: Sequence[Estimate]) -> str:
    """The intervals are the one measure of sure here. The advice only adds how many rows it would take."""
    within = f"to within {100 * advice.epsilon:g} percentage point{'' if advice.epsilon == 0.01 else 's'}"
    if _are_within(shown, advice.epsilon):
        return f"Each chance of {target} is known {within}."
    rows = f"{rounded_up(advice.rows_needed)} {'rows in all' if advice.rows else 'more rows'}"
    return "" if advice.enough else f"Knowing each chance of {target} {within} would take about {rows}."


def advice_in_full(advice: Advice, shown: Sequence[Estimate]) -> str:
    """The verdict, and where the intervals seem to say otherwise, why."""
    if advice.enough == _are_within(shown, advice.epsilon):
        return advice_verdict(advice)
    if advice.enough:
        return f"{advice_verdict(advice)} An interval above reaches further, as it is lopsided or rounded outward."
    risk = 1 - shown[0].level
    stricter = {
        f"allows a risk of {100 * advice.delta:g}% where they allow {100 * risk:.10g}%": advice.delta < risk - 1e-9,
        "holds a small chance to its own size": advice._tightened,
        "allows for rare cases being rarer than they seem": True,
    }
    return (
        f"{advice_verdict(advice)} The intervals above are already within ±{advice.epsilon:g}, but this test is "
        f"stricter: it {joined([text for text, holds in stricter.items() if holds])}."
    )


def _are_within(shown: Sequence[Estimate], margin: float) -> bool:
    """As they are printed."""

    def reach(estimate: Estimate) -> float:
        numbers = (estimate.low or 0, digits.DOWN), (estimate.value, digits.NEAREST), (estimate.high or 0, digits.UP)
        low, value, high = (float(digits.rounded(x, decimals_for(estimate) + 2, towards)) for x, towards in numbers)
        return max(value - low, high - value)

    return max(map(reach, shown)) <= margin + 1e-9

"""Results in plain sentences, for terminals and reports alike. Users' text in them is not yet escaped."""

import math
from collections.abc import Sequence

from howsure.core import digits
from howsure.core.estimate import Estimate
from howsure.questions.advice import Advice
from howsure.questions.answers import Answer
from howsure.questions.comparison import Comparison
from howsure.questions.numeric import Mean


def counted(number: float, noun: str) -> str:
    return f"{round(number, 1):,.12g} {noun}{'' if round(number, 1) == 1 else 's'}"


def joined(names: Sequence[str], most: int = 8) -> str:
    """Such as "A, B and C"."""
    shown = names if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1:,} others"]
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def sampler_note(result: Answer | Comparison | Mean) -> str:
    """Empty unless the user chose a sampler, chains may disagree, or the sampler's error could change a digit."""
    if (sampling := result.sampling) is None:
        return ""
    printed: Sequence[Estimate]
    if isinstance(result, Comparison):
        printed = result.first, result.second, result.difference
    else:
        printed = [result] if isinstance(result, Mean) else list(result.values())
    shows = any(error > _last_digit(found) for error, found in zip(sampling.errors.values(), printed, strict=False))
    return repr(sampling) if shows or sampling.chosen or sampling.r_hat is not None else ""


def _last_digit(estimate: Estimate) -> float:
    if estimate.low is None or estimate.high is None or not 0 < estimate.high - estimate.low < math.inf:
        return 5e-4 * abs(estimate.value)
    return 10.0 ** -digits.significant(estimate.high - estimate.low)


def comparison_verdict(comparison: Comparison) -> str:
    low, high = comparison.difference.low, comparison.difference.high
    if low is None or high is None:
        return "Without counts, there is no telling how sure this is."
    if comparison.difference.method == "three-network" or any("bootstrap" in own for own in comparison.warnings):
        return "This method can't tell which is higher here: see the warnings."
    if max(abs(low), abs(high)) < 1e-12:
        return "The graph makes the two the same, whatever the data."
    if low > 0 or high < 0:
        return f"The first is {'higher' if low > 0 else 'lower'}: the interval of the difference leaves out 0."
    return "The data does not settle which is higher: the interval of the difference holds 0."


def advice_verdict(advice: Advice) -> str:
    margin = _margin(advice, f"±{advice.epsilon:g}")
    goal = f"{advice.question or 'each parameter'} within {margin} at a risk of {100 * advice.delta:g}%"
    have = counted(advice.rows, "row")
    if not advice.rows:
        more = (
            "no more rows are needed" if advice.enough else f"it takes about {_rounded(advice.rows_needed)} more rows"
        )
        return f"{'Enough' if advice.enough else 'Not enough'} data: to have {goal}, {more}."
    if advice.clusters:
        have += f" in {counted(advice.clusters, 'cluster')}"
    if advice.enough:
        return f"Enough data: the {have} in hand put {goal}."
    needed = f"{_rounded(advice.rows_needed)} rows"
    if advice.clusters_needed:
        needed += f" in {_rounded(advice.clusters_needed)} clusters"
    return f"Not enough data: to have {goal} takes about {needed} in all, against {have} in hand."


def advice_in_brief(advice: Advice, shown: Estimate) -> str:
    """Beside an interval, which is then the one measure of sure. The advice only adds how many rows it would take."""
    within = f"to within {100 * advice.epsilon:g} percentage point{'' if advice.epsilon == 0.01 else 's'}"
    if _is_within(shown, advice.epsilon):
        return f"This is known {within}."
    more = "rows in all" if advice.rows else "more rows"
    return f"Knowing it {within} would take about {_rounded(advice.rows_needed)} {more}." * (not advice.enough)


def advice_beside_interval(advice: Advice, shown: Sequence[Estimate]) -> str:
    """The verdict, and where the intervals seem to say otherwise, why."""
    if advice.enough == all(_is_within(estimate, advice.epsilon) for estimate in shown):
        return advice_verdict(advice)
    if advice.enough:
        reason = "An interval reaches a little further on one side, as it is lopsided or allows for a different risk."
    else:
        stricter = {
            f"allows a risk of {100 * advice.delta:g}% where they allow {100 * (1 - shown[0].level):.10g}%": (
                advice.delta < 1 - shown[0].level - 1e-9
            ),
            "holds a small chance to its own size": advice._tightened,
            "allows for rare cases being rarer than they seem": True,
        }
        reason = (
            f"The intervals above are already within ±{advice.epsilon:g}, but this test is stricter: it "
            f"{joined([text for text, holds in stricter.items() if holds])}."
        )
    return f"{advice_verdict(advice)} {reason}"


def _is_within(estimate: Estimate, margin: float) -> bool:
    return all(end is not None and abs(end - estimate.value) <= margin for end in (estimate.low, estimate.high))


def _margin(advice: Advice, absolute: str) -> str:
    if advice.relative:
        return f"{100 * advice.epsilon:g}% of its value"
    return f"{absolute} (or for a smaller chance, its own size)" if advice._tightened else absolute


def _rounded(rows: int) -> str:
    """Up, to the three digits that a forecast can bear."""
    step = 10 ** max(0, len(str(rows)) - 3)
    return f"{math.ceil(rows / step) * step:,}"

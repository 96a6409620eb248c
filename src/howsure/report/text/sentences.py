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
            "no more rows are needed" if advice.enough else f"it takes about {rounded_up(advice.rows_needed)} more rows"
        )
        return f"{'Enough' if advice.enough else 'Not enough'} data: to have {goal}, {more}."
    if advice.clusters:
        have += f" in {counted(advice.clusters, 'cluster')}"
    if advice.enough:
        return f"Enough data: the {have} in hand put {goal}."
    needed = f"{rounded_up(advice.rows_needed)} rows"
    if advice.clusters_needed:
        needed += f" in {rounded_up(advice.clusters_needed)} clusters"
    return f"Not enough data: to have {goal} takes about {needed} in all, against {have} in hand."


def _margin(advice: Advice, absolute: str) -> str:
    if advice.relative:
        return f"{100 * advice.epsilon:g}% of its value"
    return f"{absolute} (or for a smaller chance, its own size)" if advice._tightened else absolute


def rounded_up(rows: int) -> str:
    """Up, to the three digits that a forecast can bear."""
    step = 10 ** max(0, len(str(rows)) - 3)
    return f"{math.ceil(rows / step) * step:,}"

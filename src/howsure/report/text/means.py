"""Means and their differences in words and figures, for terminals and pages alike."""

import math
from collections.abc import Sequence

from howsure.questions.comparison import Comparison
from howsure.questions.numeric import MeanComparison
from howsure.report.text.decisions import Figures, amount_figures, figures_text
from howsure.report.text.effects import effect_remarks
from howsure.report.text.plain import printable
from howsure.report.text.sentences import comparison_verdict, sampler_note


def mean_figures(comparison: Comparison, labels: Sequence[str] = ()) -> Figures:
    found = comparison.first, comparison.second, comparison.difference
    return amount_figures(["", "value"], [*(labels or comparison.questions), "Difference"], found, {})


def mean_remarks(comparison: MeanComparison) -> list[str]:
    ratio = [] if math.isnan(comparison.ratio.value) else [f"The first divided by the second is {comparison.ratio!r}."]
    return [*ratio, *filter(None, [sampler_note(comparison)])]


def means_text(comparison: MeanComparison) -> str:
    remarks = *mean_remarks(comparison), comparison_verdict(comparison), *effect_remarks(comparison)
    return "\n".join((figures_text(mean_figures(comparison)), *map(printable, remarks)))

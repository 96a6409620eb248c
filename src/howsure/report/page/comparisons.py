"""Means, comparisons, effects and their parts, as a report's findings."""

from dataclasses import replace

from howsure.core import digits
from howsure.core.estimate import Estimate
from howsure.core.fit import Fit
from howsure.questions.comparison import Comparison
from howsure.questions.mediation import Mediation
from howsure.questions.numeric import Mean, MeanComparison
from howsure.questions.sides import Sides
from howsure.report.markup import chance_with_interval, decimals_for, level_name
from howsure.report.page.finding import Finding
from howsure.report.text.decisions import amount_figures, with_interval
from howsure.report.text.effects import causes_of, effect_remarks, mediation_figures, mediation_remarks
from howsure.report.text.means import mean_figures, mean_remarks
from howsure.report.text.sentences import comparison_verdict, joined, sampler_note


def of_mean(mean: Mean) -> Finding:
    title, figures = f"The {_in_words(mean.question)}", amount_figures(["", "value"], [""], [mean], {})
    return Finding(title, f"{title} is {with_interval(mean)}.", warnings=mean.warnings, amounts=[("", figures)])


def of_estimate(title: str, estimate: Estimate) -> Finding:
    figures = amount_figures(["", "value"], [""], [estimate], {})
    return Finding(title, f"{title}: {with_interval(estimate)}.", warnings=estimate.warnings, amounts=[("", figures)])


def of_comparison(result: Comparison) -> Finding:
    found = _means(result) if isinstance(result, MeanComparison) else _chances(result)
    fit, sides = result._fit, result._sides
    if fit is None or sides is None or not all(side.intervened for side in sides.evidence):
        return found
    outcome, change = _in_words(result.questions[0], bare=True), _change(fit, sides)
    means = isinstance(result, MeanComparison)
    first, second = map(with_interval if means else chance_with_interval, (result.first, result.second))
    gap = with_interval(result.difference) if means else _points(result.difference)
    outcome = f"the {outcome}" if means else f"the chance of {outcome}"
    return replace(
        found,
        title=f"The effect of {joined(causes_of(fit, sides))} on {outcome}{_group(fit, sides)}",
        headline=f"{change} changes {outcome} by {gap}: to {first} from {second}.{_doubt(result.difference)}",
        lines=[([_settings(fit, sides)[side]], chance) for side, (_, chance) in enumerate(found.lines)],
        header=["Set to"],
        amounts=[("", mean_figures(result, _settings(fit, sides)))] * means,
        defence=effect_remarks(result),
        causes=[cause for cause, _ in sides.evidence[0].do] * (sides.twin is None),
    )


def of_mediation(split: Mediation) -> Finding:
    fit, through = split._fit, joined(split.through)
    outcome, is_mean = _in_words(split._outcome.question(fit.schema, "")), split._outcome.states is None
    total, indirect, direct = map(with_interval if is_mean else _points, (split.total, split.indirect, split.direct))
    return Finding(
        f"How much of the effect of {joined(causes_of(fit, split._sides))} passes through {through}",
        f"{_change(fit, split._sides)} changes the {'chance of ' * (not is_mean)}{outcome} by {total}. Of that, "
        f"{indirect} passes through {through}, and {direct} does not.",
        warnings=split.warnings,
        amounts=[("", mediation_figures(split))],
        defence=mediation_remarks(split),
    )


def _settings(fit: Fit, sides: Sides) -> list[str]:
    """Such as "Drug=yes", for each side."""
    parts = (side.about(side.intervened.__contains__) for side in sides.evidence)
    return [replace(part, hard=part.do, do=(), forced=()).describe(fit.schema) for part in parts]


def _group(fit: Fit, sides: Sides) -> str:
    side = sides.evidence[0]
    findings = side.about(side.observed.__contains__).describe(fit.schema), sides.among.describe(fit.schema)
    return f", among those with {', '.join(filter(None, findings))}" * any(findings)


def _change(fit: Fit, sides: Sides) -> str:
    first, second = _settings(fit, sides)
    group = _group(fit, sides)
    return f"Setting {first} in place of {second}{f'{group},' if group else ' for everyone'}"


def _doubt(difference: Estimate) -> str:
    if difference.low is None or difference.high is None or not difference.low < 0 < difference.high:
        return ""
    return " The data does not settle whether there is any effect."


def _means(result: MeanComparison) -> Finding:
    first, second = map(_in_words, result.questions)
    return Finding(
        f"The {first}, against the {second}",
        f"The {first} minus the {second} is {with_interval(result.difference)}. {comparison_verdict(result)}",
        remarks=mean_remarks(result),
        warnings=result.warnings,
        amounts=[("", mean_figures(result, [first, second]))],
    )


def _chances(result: Comparison) -> Finding:
    first, second = map(_in_words, result.questions)
    outcome, given, condition = second.partition(" given ")
    other = f"given {condition}" if given and first.startswith(outcome + given) else f"for {second}"
    one, another = map(chance_with_interval, (result.first, result.second))
    remarks = [
        f"The first minus the second is {_points(result.difference)}.",
        f"The first divided by the second is {result.ratio!r}.",
        "" if result.odds_ratio is None else f"The odds ratio is {result.odds_ratio!r}.",
        sampler_note(result),
    ]
    return Finding(
        f"{first}, against {other.removeprefix('given ').removeprefix('for ')}",
        f"The chance of {first} is {one}, against {another} {other}. {comparison_verdict(result)}",
        header=["Outcome"],
        lines=[([first], result.first), ([second], result.second)],
        remarks=list(filter(None, remarks)),
        warnings=result.warnings,
    )


def _points(gap: Estimate) -> str:
    def points(difference: float, towards: str = digits.NEAREST) -> str:
        """An end that only just leaves out 0 must not read as 0."""
        text = digits.rounded(100 * difference, decimals_for(gap), towards)
        return (f"{100 * difference:.1g}" if abs(difference) > 1e-12 and not float(text) else text).replace("-", "−")

    text = f"{points(gap.value)} percentage points"
    if gap.low is None or gap.high is None:
        return text
    return f"{text} ({level_name(gap.level)} {points(gap.low, digits.DOWN)} to {points(gap.high, digits.UP)})"


def _in_words(question: str, bare: bool = False) -> str:
    """From "P(A=a | B=b)" or "mean(A | B=b)"; if `bare`, without B. Where a name holds a bar too, the bars stay."""
    measure, _, inner = question[:-1].partition("(")
    if inner.count(" | ") == 1:
        inner = inner.partition(" | ")[0] if bare else inner.replace(" | ", " given ")
    return inner if measure == "P" else f"{measure} of {inner}"

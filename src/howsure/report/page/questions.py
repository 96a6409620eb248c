"""The questions of a report, each with its answer in plain words."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from howsure.core import digits
from howsure.core.errors import HowsureError, TooLargeError
from howsure.core.estimate import Estimate
from howsure.core.evidence import Evidence, Given
from howsure.core.fit import Fit
from howsure.core.schema import repeated
from howsure.fitting.listing import tables_only
from howsure.inference import exact
from howsure.intervals.settings import IntervalSettings
from howsure.questions import answers, comparison
from howsure.questions.advice import Advice, Goal, query_advice
from howsure.questions.answers import Answer
from howsure.questions.asking import distributions
from howsure.questions.comparison import Comparison
from howsure.questions.decisions.choice import Decision, decide
from howsure.questions.decisions.planning import Plan, plan
from howsure.questions.numeric import Mean, MeanComparison
from howsure.questions.requests import Request
from howsure.report.markup import chance, chance_range, decimals_for, level_name
from howsure.report.outcome import Outcome, by_ancestors, event_of
from howsure.report.page.decisions import decision_remarks, decision_tables, plan_remarks
from howsure.report.text.decisions import Figures, amount_figures, decision_verdict, with_interval
from howsure.report.text.means import mean_figures, mean_remarks
from howsure.report.text.plans import Rules, plan_in_brief, plan_rules, plan_verdict
from howsure.report.text.sentences import comparison_verdict

Question: TypeAlias = Answer | Mean | Comparison | Decision | Plan | str | tuple[str | Sequence[str], Given | None]

_MOST_LINES = 30
_EXAMPLE_PARENTS = 2
_EXAMPLE_WORK = 1e5  # multiplications in one draw, times the target's states


@dataclass(frozen=True)
class Finding:
    """`remarks` follow the `headline`. A question that is past a limit has no lines."""

    title: str
    headline: str
    header: Sequence[str] = ()
    lines: Sequence[tuple[Sequence[str], Estimate]] = ()
    more: int = 0
    remarks: Sequence[str] = ()
    warnings: Sequence[str] = ()
    advice: Advice | None = None
    amounts: Sequence[tuple[str, Figures]] = ()  # tables of payoffs and the like, each with its caption
    outcome: Outcome | None = None  # which the explorer could pin
    rules: Rules | None = None


def findings(
    fit: Fit, questions: Iterable[Question] | None, outcome: Outcome | None, goal: Goal, settings: IntervalSettings
) -> list[Finding]:
    """A choice among the outcome's actions comes first. With neither an outcome nor questions, some examples."""
    if questions is None:
        questions = _examples(fit, settings) if outcome is None and fit.influence is None else []
    questions = listed(questions)
    if outcome is not None and outcome.actions is not None:
        questions = [decide(fit, outcome.variable, outcome.actions, Evidence(), settings), *questions]
    found = [_finding(fit, question, goal, settings) for question in questions]
    return found if any(own.rules for own in found) else [*_own_plan(fit, settings), *found]


def listed(questions: Any) -> list[Question]:
    if isinstance(questions, str | Answer | Mean | Comparison | Decision | Plan) or _is_pair(questions):
        return [questions]
    if isinstance(questions, Mapping) or not isinstance(questions, Iterable):
        raise _not_a_question(questions)
    return list(questions)


def _is_pair(question: Any) -> bool:
    if not isinstance(question, tuple | list) or len(question) != 2:
        return False
    return question[1] is None or (isinstance(question[1], Mapping) and not isinstance(question[1], Answer))


def _not_a_question(value: object) -> HowsureError:
    return HowsureError(
        "Give questions as a list of answers, means, comparisons, decisions, names or (target, given) pairs, as in "
        f'["Cancer", ("Cancer", {{"Smoker": "yes"}})]; there was {value!r}.'
    )


def _finding(fit: Fit, question: Any, goal: Goal, settings: IntervalSettings) -> Finding:
    if isinstance(question, Mean | MeanComparison):
        return _means(question)
    if isinstance(question, Comparison):
        return _compared(question)
    if isinstance(question, Decision):
        _require_own(fit, question)
        return _decided(fit, question)
    if isinstance(question, Plan):
        _require_own(fit, question)
        return _planned(question)
    if isinstance(question, Answer):
        _require_own(fit, question)
        return _answered(fit, question, goal, settings)
    if not isinstance(question, str) and not _is_pair(question):
        raise _not_a_question(question)
    target, given = (question, None) if isinstance(question, str) else question
    schema = fit.schema
    names = [str(name) for name in target] if isinstance(target, list | tuple) else [str(target)]
    if not names or repeated(names):
        raise HowsureError(f"Name one or more targets, each once, not {target!r}.")
    targets, evidence = tuple(map(schema.index, names)), Evidence.checked(schema, given)
    try:
        return _answered(fit, answers.answer(fit, targets, evidence, settings), goal, settings)
    except TooLargeError as error:
        title = ", ".join(names) + _condition(fit, evidence)
        return Finding(title, f"{title} could not be worked out.", remarks=[str(error)])


def _require_own(fit: Fit, answer: Answer | Decision | Plan) -> None:
    ours, theirs = tables_only(fit).network, tables_only(answer._fit).network
    same = ours.schema.states == theirs.schema.states and ours.schema.names == theirs.schema.names
    if not (same and fit.graph == answer._fit.graph and np.allclose(ours.values, theirs.values)):
        raise HowsureError(f"The answer to {answer.question} comes from another model. Ask this model again.")


def _condition(fit: Fit, evidence: Evidence) -> str:
    described = evidence.describe(fit.schema)
    return f" given {described}" if described else ""


def _answered(fit: Fit, answer: Answer, goal: Goal, settings: IntervalSettings) -> Finding:
    every = [((state,) if isinstance(state, str) else state, own) for state, own in answer.items()]
    ranked = sorted(range(len(every)), key=lambda line: -every[line][1].value)
    outcome, likeliest = answer._outcome(ranked[0]), every[ranked[0]][1]
    condition = _condition(fit, answer._evidence)
    headline = f"The chance of {outcome}{condition} is {_with_interval(likeliest)}."
    advice, remarks = None, []
    if answer.sampling is not None:
        remarks.append(f"This answer was found by sampling, so it comes with no advice on data. {answer.sampling!r}")
    elif fit.is_uncertain and not answer._is_recut:
        try:
            advice = replace(
                query_advice(fit, answer._targets, answer._evidence, goal, settings), question="this answer"
            )
        except HowsureError as error:
            remarks.append(f"There is no advice on data for this question. {error}")
    warnings = dict.fromkeys((*answer.warnings, *(advice.warnings if advice else ())))
    lines = [every[line] for line in sorted(ranked[:_MOST_LINES])]
    pinned = Outcome(target := answer._targets[0], event_of(fit.schema.variables[target]))
    title, more = ", ".join(answer.targets) + condition, len(every) - len(lines)
    return Finding(title, headline, answer.targets, lines, more, remarks, list(warnings), advice, (), pinned)


def _decided(fit: Fit, decision: Decision) -> Finding:
    title = f"What to do{_condition(fit, decision._evidence)}"
    payoff = f"The expected payoff of {decision.best} is {with_interval(decision.utilities[decision.best])}."
    return Finding(
        title,
        f"{title}? {decision_verdict(decision)} {payoff}",
        remarks=decision_remarks(decision),
        warnings=decision.warnings,
        amounts=decision_tables(decision),
        outcome=Outcome(decision._target, event_of(fit.schema.variables[decision._target]), decision._actions),
    )


def _own_plan(fit: Fit, settings: IntervalSettings) -> list[Finding]:
    """An influence diagram's report leads with its plan."""
    try:
        return [] if fit.influence is None else [_planned(plan(fit, fit.influence, None, Evidence(), settings))]
    except HowsureError as error:
        return [Finding("The best plan", "The best plan could not be worked out.", remarks=[str(error)])]


def _planned(best: Plan) -> Finding:
    title, rules = f"The best plan for {best.question}", plan_rules(best)
    headline = " ".join((f"{title}:", *plan_in_brief(rules), plan_verdict(best)))
    return Finding(title, headline, remarks=plan_remarks(best), warnings=best.warnings, rules=rules)


def _means(result: Mean | MeanComparison) -> Finding:
    def in_words(mean: str) -> str:
        return f"mean of {_in_words(mean.removeprefix('mea'))}"

    if isinstance(result, Mean):
        title = f"The {in_words(result.question)}"
        figures = amount_figures(["", "value"], [result.question], [result], {})
        return Finding(title, f"{title} is {with_interval(result)}.", warnings=result.warnings, amounts=[("", figures)])
    first, second = map(in_words, result.questions)
    return Finding(
        f"The {first}, against the {second}",
        f"The {first} minus the {second} is {with_interval(result.difference)}. {comparison_verdict(result)}",
        remarks=mean_remarks(result),
        warnings=result.warnings,
        amounts=[("", mean_figures(result))],
    )


def _with_interval(estimate: Estimate) -> str:
    if estimate.low is None:
        return chance(estimate)
    return f"{chance(estimate)} ({level_name(estimate.level)} {chance_range(estimate)})"


def _compared(result: Comparison) -> Finding:
    first, second = map(_in_words, result.questions)
    outcome, given, condition = second.partition(" given ")
    other = f"given {condition}" if given and first.startswith(outcome + given) else f"for {second}"
    headline = (
        f"The chance of {first} is {_with_interval(result.first)}, against {_with_interval(result.second)} {other}."
    )
    gap = result.difference

    def points(difference: float, towards: str = digits.NEAREST) -> str:
        """An end that only just leaves out 0 must not read as 0."""
        text = digits.rounded(100 * difference, decimals_for(gap), towards)
        return (f"{100 * difference:.1g}" if abs(difference) > 1e-12 and not float(text) else text).replace("-", "−")

    interval = ""
    if gap.low is not None and gap.high is not None:
        interval = f" ({level_name(gap.level)} {points(gap.low, digits.DOWN)} to {points(gap.high, digits.UP)})"
    remarks = [
        f"The first minus the second is {points(gap.value)} percentage points{interval}.",
        f"The first divided by the second is {result.ratio!r}.",
    ]
    if result.odds_ratio is not None:
        remarks.append(f"The odds ratio is {result.odds_ratio!r}.")
    if result.sampling is not None:
        remarks.append(repr(result.sampling))
    return Finding(
        f"{first}, against {other.removeprefix('given ').removeprefix('for ')}",
        f"{headline} {comparison_verdict(result)}",
        header=["Outcome"],
        lines=[([first], result.first), ([second], result.second)],
        remarks=remarks,
        warnings=result.warnings,
    )


def _in_words(question: str) -> str:
    """From "P(A=a | B=b)". Where a name holds a bar too, the bars stay."""
    inner = question[2:-1]
    return inner.replace(" | ", " given ") if inner.count(" | ") == 1 else inner


def _examples(fit: Fit, settings: IntervalSettings) -> list[Question]:
    """The variable that most others lead to, and how it differs between the two commonest states of its parents.

    Nothing is picked for the size of its difference, which would make the intervals promise too much.
    """
    layout = fit.layout
    ranked = by_ancestors(fit)
    # Halving the rank at each try soon reaches variables with few ancestors, which are quick in any network.
    for target in dict.fromkeys(
        ranked[len(ranked) - (len(ranked) >> tries)] for tries in range(len(ranked).bit_length())
    ):
        try:
            # A regression that stands in for a table is quick, as it is sampled.
            plan = exact.joint(tables_only(fit).main.layout, (target,), Evidence()).plan
            if (plan.products + len(plan.cells)) * layout.sizes[target] <= _EXAMPLE_WORK:
                parents = [parent for parent in layout.parents[target] if parent in ranked][:_EXAMPLE_PARENTS]
                return [layout.schema.names[target], *_contrasts(fit, target, parents, settings)]
        except TooLargeError:
            continue
    return []


def _contrasts(fit: Fit, target: int, parents: Sequence[int], settings: IntervalSettings) -> Iterable[Comparison]:
    def commonest(variable: int) -> list[int]:
        chances = distributions(fit, [Request((variable,), Evidence())], settings, draws=False)[0].values
        return [int(state) for state in np.argsort(-chances, kind="stable")[:2] if chances[state] > 0]

    event = commonest(target)[-1]  # the commonest state tends to be "normal" or "no"
    for parent in parents:
        if len(states := commonest(parent)) == 2:
            first, second = (Evidence(((parent, state),)) for state in states)
            yield comparison.compare(fit, comparison.Gap(fit.schema, target, (event,), (first, second)), settings)

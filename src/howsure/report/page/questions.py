"""The questions of a report, each with its answer in plain words."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias, get_args

import numpy as np

from howsure.core.errors import HowsureError, TooLargeError
from howsure.core.estimate import Estimate
from howsure.core.evidence import Evidence, Given
from howsure.core.fit import Fit
from howsure.core.schema import repeated
from howsure.diagnostics.risk_scores import PredictionCheck
from howsure.fitting.listing import tables_only
from howsure.inference import exact
from howsure.intervals.settings import IntervalSettings
from howsure.questions import answers, comparison, sides
from howsure.questions.advice import Advice, Goal, advice_on
from howsure.questions.answers import Answer
from howsure.questions.asking import distributions
from howsure.questions.comparison import Comparison
from howsure.questions.decisions.choice import Decision, decide
from howsure.questions.decisions.planning import Plan, plan
from howsure.questions.mediation import Mediation
from howsure.questions.numeric import Mean
from howsure.questions.requests import Request
from howsure.questions.subjects import Query
from howsure.report.markup import chance_with_interval
from howsure.report.outcome import Outcome, by_ancestors, event_of
from howsure.report.page.advice import advice_in_brief, advice_in_full
from howsure.report.page.comparisons import of_comparison, of_estimate, of_mean, of_mediation
from howsure.report.page.decisions import decision_remarks, decision_tables, payoffs_stated, plan_remarks
from howsure.report.page.finding import Finding
from howsure.report.page.validation import of_check
from howsure.report.text.decisions import decision_verdict, with_interval
from howsure.report.text.plans import plan_in_brief, plan_rules, plan_verdict
from howsure.report.text.sentences import sampler_note
from howsure.report.wording import state_name

Result: TypeAlias = Answer | Mean | Comparison | Mediation | Decision | Plan | PredictionCheck
Question: TypeAlias = Result | str | tuple[str | Sequence[str], Given | None] | tuple[str, Estimate]

_MOST_LINES = 30
_EXAMPLE_PARENTS = 2
_EXAMPLE_WORK = 1e5  # multiplications in one draw, times the target's states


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
    if isinstance(questions, (str, *get_args(Result))) or _is_pair(questions):
        return [questions]
    if isinstance(questions, Mapping) or not isinstance(questions, Iterable):
        raise _not_a_question(questions)
    return list(questions)


def _is_pair(question: Any) -> bool:
    if not isinstance(question, tuple | list) or len(question) != 2:
        return False
    second = question[1]
    if isinstance(second, Estimate):  # a Mean is a question by itself, unless a tuple gives it a title
        return isinstance(question[0], str) and (isinstance(question, tuple) or not isinstance(second, Mean))
    return second is None or (isinstance(second, Mapping) and not isinstance(second, Answer))


def _not_a_question(value: object) -> HowsureError:
    return HowsureError(
        "Give questions as a list of answers, means, comparisons, decisions, names or (target, given) pairs, as in "
        f'["Cancer", ("Cancer", {{"Smoker": "yes"}})]; there was {value!r}.'
    )


def _finding(fit: Fit, question: Any, goal: Goal, settings: IntervalSettings) -> Finding:
    if isinstance(question, Mean):
        return of_mean(question)
    if isinstance(question, Comparison):
        return _about(fit, question._fit, question._target, of_comparison(question))
    if isinstance(question, Mediation):
        return _about(fit, question._fit, question._outcome.target, of_mediation(question))
    if isinstance(question, PredictionCheck):
        return of_check(question)
    if _is_pair(question) and isinstance(question[1], Estimate):
        return of_estimate(str(question[0]), question[1])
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


def _about(fit: Fit, asked: Fit | None, target: int, found: Finding) -> Finding:
    """With its target as an outcome to pin, unless it was asked of a model with other variables."""
    if asked is None or asked.schema.names != fit.schema.names:
        return replace(found, causes=())
    return replace(found, outcome=Outcome(target, event_of(fit.schema.variables[target])))


def _require_own(fit: Fit, answer: Answer | Decision | Plan) -> None:
    ours, theirs = tables_only(fit).network, tables_only(answer._fit).network
    same = ours.schema.states == theirs.schema.states and ours.schema.names == theirs.schema.names
    if not (same and fit.graph == answer._fit.graph and np.allclose(ours.values, theirs.values)):
        raise HowsureError(f"The answer to {answer.question} comes from another model. Ask this model again.")


def _condition(fit: Fit, evidence: Evidence) -> str:
    described = evidence.describe(fit.schema)
    return f" given {described}" if described else ""


def _answered(fit: Fit, answer: Answer, goal: Goal, settings: IntervalSettings) -> Finding:
    every, variables = list(answer.values()), answer._variables
    ranked = sorted(range(len(every)), key=lambda line: -every[line].value)
    condition, likeliest = _condition(fit, answer._evidence), every[ranked[0]]
    headline = f"The chance of {answer._outcome(ranked[0])}{condition} is {chance_with_interval(likeliest)}."
    advice, remarks = _advice(fit, answer, goal, settings)
    if advice is not None:
        headline = f"{headline} {advice_in_brief(advice, ', '.join(answer.targets), every)}".strip()
        remarks.append(advice_in_full(advice, every))

    def labels(line: int) -> list[str]:
        states = np.unravel_index(line, [len(variable.states) for variable in variables])
        return [state_name(variable, int(state)) for variable, state in zip(variables, states, strict=True)]

    warnings = dict.fromkeys((*answer.warnings, *(advice.warnings if advice else ())))
    lines = [(labels(line), every[line]) for line in sorted(ranked[:_MOST_LINES])]
    pinned = Outcome(target := answer._targets[0], event_of(fit.schema.variables[target]))
    title, more = ", ".join(answer.targets) + condition, len(every) - len(lines)
    return Finding(title, headline, answer.targets, lines, more, remarks, list(warnings), advice, (), pinned)


def _advice(fit: Fit, answer: Answer, goal: Goal, settings: IntervalSettings) -> tuple[Advice | None, list[str]]:
    """And remarks on the answer, or on why there is none."""
    remarks = list(filter(None, [sampler_note(answer)]))
    if answer.sampling is not None and not settings.few_worlds:
        return None, ["This answer was found by sampling, so it comes with no advice on data.", *remarks]
    if not fit.is_uncertain:
        return None, remarks
    try:
        advice = advice_on(fit, Query(answer._targets, answer._evidence, answer._request), goal, settings)
    except HowsureError as error:
        return None, [*remarks, f"There is no advice on data for this question. {error}"]
    return replace(advice, question="this answer"), remarks


def _decided(fit: Fit, decision: Decision) -> Finding:
    title = f"What to do{_condition(fit, decision._evidence) or ' when nothing is known of a case'}"
    payoff = f"The expected payoff of {decision.best} is {with_interval(decision.utilities[decision.best])}."
    stated = payoffs_stated(decision._fit.schema, decision._target, decision._actions)
    return Finding(
        title,
        f"{title}? {decision_verdict(decision)} {payoff} {stated}",
        remarks=[
            stated,
            *decision_remarks(decision),
        ],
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
            yield comparison.compare(
                fit, comparison.Gap(fit.schema, sides.Outcome(target, (event,)), sides.Sides((first, second))), settings
            )

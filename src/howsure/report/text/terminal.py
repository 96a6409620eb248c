"""How each result reads in a terminal."""

from functools import singledispatch
from typing import Any

from howsure.arcs import ArcConfidence
from howsure.core.fit import Fit
from howsure.diagnostics.risk_scores import PredictionCheck
from howsure.questions.advice import Advice
from howsure.questions.answers import Answer
from howsure.questions.comparison import Comparison
from howsure.questions.decisions.choice import Decision
from howsure.questions.decisions.planning import Plan
from howsure.questions.mediation import Mediation
from howsure.questions.numeric import MeanComparison
from howsure.report.text.arcs import arcs_text
from howsure.report.text.decisions import decision_text
from howsure.report.text.effects import effect_remarks, mediation_text
from howsure.report.text.means import means_text
from howsure.report.text.plain import estimate_table, printable, table
from howsure.report.text.plans import plan_text
from howsure.report.text.predictions import check_text
from howsure.report.text.sentences import advice_verdict, comparison_verdict, sampler_note
from howsure.report.text.summary import display_sentences

_MOST_LINES = 8


@singledispatch
def as_text(result: object) -> str:
    return object.__repr__(result)


@as_text.register
def _fit(fit: Fit) -> str:
    return "\n".join(map(printable, display_sentences(fit)))


@as_text.register
def _answer(answer: Answer) -> str:
    lines = (((state,) if isinstance(state, str) else state, estimate) for state, estimate in answer.items())
    return f"{printable(answer.question)}\n{estimate_table(answer.targets, lines)}{_below([sampler_note(answer)])}"


@as_text.register
def _comparison(comparison: Comparison) -> str:
    sides = zip(([question] for question in comparison.questions), (comparison.first, comparison.second), strict=True)
    odds = "" if comparison.odds_ratio is None else f"Odds ratio: {comparison.odds_ratio!r}\n"
    return (
        f"{estimate_table([''], sides)}\n"
        f"Difference: {comparison.difference!r}\nRatio: {comparison.ratio!r}\n{odds}{comparison_verdict(comparison)}"
        f"{_below([sampler_note(comparison), *effect_remarks(comparison)])}"
    )


@as_text.register
def _advice(advice: Advice) -> str:
    parts = [printable(advice_verdict(advice))]
    if advice._short["variable"]:
        parts += ["Short of cases:", _kinds_of_case(advice._short)]
    if advice._unseen["variable"]:
        parts += ["Never seen:" if advice.question else "Never seen, and not counted:", _kinds_of_case(advice._unseen)]
    return "\n".join(parts)


as_text.register(ArcConfidence, arcs_text)
as_text.register(MeanComparison, means_text)
as_text.register(Mediation, mediation_text)
as_text.register(Decision, decision_text)
as_text.register(PredictionCheck, check_text)
as_text.register(Plan, plan_text)


def _below(remarks: list[str]) -> str:
    return "".join(f"\n{printable(remark)}" for remark in remarks if remark)


def _kinds_of_case(columns: dict[str, list[Any]]) -> str:
    lines = [
        (variable, given or "(all rows)", *(f"{round(number, 1):,.12g}" for number in numbers))
        for variable, given, *numbers in zip(*(column[:_MOST_LINES] for column in columns.values()), strict=True)
    ]
    more = len(columns["variable"]) - len(lines)
    header = ["variable", "given", "in hand", "needed"][: len(columns)]
    return table(header, lines, right=(2, 3)) + (f"\n... and {more:,} more" if more else "")

"""A decision as one of a report's questions, with its reasons and what could change it."""

import math
from dataclasses import replace

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.diagram import Payoff
from howsure.core.errors import TooLargeError
from howsure.core.evidence import Evidence
from howsure.core.schema import Schema
from howsure.core.sharing import is_shared
from howsure.questions.decisions.choice import Decision
from howsure.questions.decisions.observing import is_known, what_next
from howsure.questions.decisions.payoffs import Actions
from howsure.questions.decisions.planning import Plan
from howsure.questions.decisions.reasons import why
from howsure.questions.requests import cut_request
from howsure.report.outcome import clause
from howsure.report.text.decisions import Figures, decision_figures, ranking_figures, rows_verdict
from howsure.report.text.sentences import joined

_MOST_LINES, _MOST_PAYOFFS = 8, 12
_ROWS_WITHOUT_DATA = 100


def payoffs_stated(schema: Schema, target: int, actions: Actions) -> str:
    variable = schema.variables[target]
    if actions.cuts is not None:
        (variable,) = cut_request(schema, (target,), actions.cuts, Evidence())[1]

    def stated(name: str, payoffs: Floats, sets: Evidence) -> str:
        amounts = list(map(_amount, payoffs))
        cases = [f"{amount} if {clause(variable, state)}" for state, amount in enumerate(amounts)]
        setting = replace(sets, hard=sets.do, do=(), forced=()).describe(schema)
        pays = amounts[0] if len(set(amounts)) == 1 else joined(cases, len(cases))
        return f"{name}{f', which sets {setting},' * bool(setting)} pays {pays}"

    each = "; ".join(map(stated, actions.names, actions.payoffs, actions.interventions))
    return f"Payoffs are for one case, after any costs, and in the unit of these: {each}."


def decision_remarks(decision: Decision) -> list[str]:
    """The worth of as many rows again, where more data has any."""
    if decision.chance_best[decision.best] in (None, 1) or is_shared(decision._fit):
        return []
    rows = round(decision._fit.rows) or _ROWS_WITHOUT_DATA
    return [rows_verdict(rows, gain)] if (gain := decision.value_of_rows(rows)) else []


def plan_remarks(plan: Plan) -> list[str]:
    """What the table's columns mean, and the worth of as many rows again."""
    remarks = ["A rule applies in that share of the times that the plan is followed."] * bool(plan.decisions)
    if plan.decisions and plan._fit.is_uncertain:
        remarks.append("Its chance best is the chance that it would stand if the true chances were known.")
        rows = round(plan._fit.rows) or _ROWS_WITHOUT_DATA
        remarks += [rows_verdict(rows, plan.value_of_rows(rows), "plan")] if plan.value_of_rows(math.inf) else []
    return [*remarks, _plan_payoffs(plan)]


def _plan_payoffs(plan: Plan) -> str:
    variables = {
        variable.name: variable for variable in (*plan._fit.schema, *(step.variable for step in plan._diagram.choices))
    }

    def stated(payoff: Payoff) -> str:
        amounts, parents = payoff.amounts, [variables[name] for name in payoff.parents]
        if amounts.size > _MOST_PAYOFFS:
            least, most = _amount(amounts.min()), _amount(amounts.max())
            return f"{payoff.name} is from {least} to {most}, by {joined(payoff.parents)}."
        cases = (
            _amount(amount) + f" if {' and '.join(map(clause, parents, states))}" * bool(parents)
            for states, amount in np.ndenumerate(amounts)
        )
        return f"{payoff.name} is {'; '.join(cases)}."

    each = " ".join(map(stated, plan._diagram.payoffs))
    return f"Payoffs are for following the plan once, and in the unit of these, which add up. {each}"


def _amount(payoff: float) -> str:
    return f"{payoff:z,.10g}".replace("-", "−")


def decision_tables(decision: Decision) -> list[tuple[str, Figures]]:
    """Each with its caption."""
    fit, target, evidence, settings = decision._fit, decision._target, decision._evidence, decision._settings
    tables = [("What each action can be expected to pay", decision_figures(decision))]
    if is_known(target, evidence):
        return tables
    if evidence.observed:
        reasons = why(fit, target, None, evidence, settings)
        tables.append((reasons.title, ranking_figures(reasons, _MOST_LINES)))
    try:
        tests = what_next(fit, target, evidence, decision._actions, np.zeros(len(fit.schema)), settings)
    except TooLargeError:  # it takes the whole network, which the choice itself may not
        return tables
    if useful := sum(bool(own.high or own.value) for own in tests.estimates):
        tables.append(
            ("What observing one more variable first would gain", ranking_figures(tests, min(useful, _MOST_LINES)))
        )
    return tables

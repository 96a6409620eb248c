"""A plan as plain rules, for terminals and pages alike."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from howsure.core.errors import listing
from howsure.questions.decisions.planning import Plan, Rule
from howsure.report.markup import brief_chance, percent
from howsure.report.text.decisions import SETTLED, rough, with_interval
from howsure.report.text.plain import printable, table

_MOST_RULES = 24  # of one decision
_FEW_RULES = 5
_OFTEN = 0.01  # doubt of a rarer rule shows in its line alone
_NOTABLE = 0.05  # of the interval's width


class Rules(NamedTuple):
    """The situations that the plan leads to. `more` of them are left out, the least likely."""

    header: Sequence[str]
    lines: Sequence[Sequence[str]]
    more: int


def plan_rules(plan: Plan) -> Rules:
    lines, more = [], 0
    for decision, every in plan._rules.items():
        met = [rule for rule in every if rule.probability > 0]
        likeliest = sorted(sorted(range(len(met)), key=lambda place: -met[place].probability)[:_MOST_RULES])
        more += len(met) - len(likeliest)
        always = set.intersection(*(set(rule.situation) for rule in met))
        for rule in (met[place] for place in likeliest):
            known = " and ".join(own.setting(state) for own, state in rule.situation if (own, state) not in always)
            action = f"{decision}={' or '.join((rule.action, *rule.level_with))}"
            sureness = [] if rule.chance_best is None else ["level" if rule.level_with else _sureness(rule)]
            words = f"If {known}, choose {action}." if known else f"Choose {action}."
            lines.append([words, brief_chance(min(rule.probability, 1)), *sureness])
    return Rules(["rule", "applies", "chance best"][: 3 if plan._fit.is_uncertain else 2], lines, more)


def plan_in_brief(rules: Rules) -> list[str]:
    """Its rules, if they are few."""
    if len(rules.lines) <= _FEW_RULES:
        return [line[0] for line in rules.lines]
    return [f"It has {len(rules.lines) + rules.more:,} rules."]


def plan_verdict(plan: Plan) -> str:
    value = plan.value
    sentences = [f"The expected payoff{' of this plan' * bool(plan.decisions)} is {with_interval(value)}."]
    if value.low is None or value.high is None:
        return f"{sentences[0]} Without counts, there is no telling how sure that is."
    if plan.optimism > _NOTABLE * (value.high - value.low):
        sentences.append(
            f"It was chosen on the same rows, so up to about {rough(plan.optimism)} of that may be luck, which the "
            "interval allows for."
        )
    if doubtful := [name for name, rules in plan._rules.items() if any(map(_is_doubtful, rules))]:
        sentences.append(
            f"The best action is in doubt for {listing(doubtful)}. More data could gain at most "
            f"{rough(plan.value_of_rows(math.inf))} each time that the plan is followed."
        )
    return " ".join(sentences)


def plan_text(plan: Plan) -> str:
    rules = plan_rules(plan)
    body = [table(rules.header, rules.lines, right=(1, 2))] if rules.lines else []
    more = [f"... and {rules.more:,} rarer rules, which policy() lists"] if rules.more else []
    return "\n".join((printable(f"The best plan for {plan.question}"), *body, *more, printable(plan_verdict(plan))))


def _sureness(rule: Rule) -> str:
    """The draws can't show that no other action could ever be best."""
    return ">99%" if (rule.chance_best or 0) > 0.99 else percent(rule.chance_best or 0)


def _is_doubtful(rule: Rule) -> bool:
    return rule.probability >= _OFTEN and (rule.chance_best or 0) * (1 + len(rule.level_with)) < SETTLED

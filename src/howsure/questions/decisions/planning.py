"""Decisions in sequence: the best plan, its expected payoff, and how sure each step is."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.diagram import Diagram
from howsure.core.display import Displayed
from howsure.core.errors import HowsureError, unknown_name
from howsure.core.estimate import Estimate
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.core.schema import Variable
from howsure.core.sharing import is_shared
from howsure.fitting.expert import is_experts
from howsure.intervals.settings import IntervalSettings
from howsure.io.frames import Frame, frame_of
from howsure.questions.decisions import problems, sequence
from howsure.questions.decisions.more_rows import checked_rows, networks_after_rows
from howsure.questions.decisions.solution import Problem, Solution
from howsure.questions.decisions.worlds import Worlds, answer_cautions, asked_once, in_worlds
from howsure.questions.requests import Request

_MOST_CAUTIONED = 8  # ways of setting the decisions; each takes a question of its own
_DIGITS, _ROUNDING = 14, 0.01  # what is left of a sure payoff: its digits, and its error as a share of a tie


class Rule(NamedTuple):
    """What to do in one situation. `probability` is that of meeting the situation if the plan is followed."""

    situation: tuple[tuple[Variable, int], ...]
    action: str
    chance_best: float | None
    probability: float
    level_with: tuple[str, ...]  # the actions that pay the same


@dataclass(frozen=True, repr=False, eq=False)
class Plan(Displayed):
    """The best policy for each of the `decisions`. `value` is the expected payoff of following them.

    `optimism` is how much of that may be luck, as the plan was chosen on the rows that also value it. The interval
    allows for it.
    """

    decisions: tuple[str, ...]
    value: Estimate
    optimism: float
    warnings: tuple[str, ...]
    _fit: Fit
    _diagram: Diagram
    _evidence: Evidence
    _settings: IntervalSettings
    _solution: Solution
    _variables: tuple[Variable, ...]

    @property
    def question(self) -> str:
        """Such as "Test, then Repair, given Age=old"."""
        given = self._evidence.describe(self._fit.schema)
        return (", then ".join(self.decisions) or "no decision") + (f", given {given}" if given else "")

    def policy(self, decision: str) -> Frame:
        """A frame with a line for each situation that can arise: what is known, action, chance_best and probability.

        Of what is known, only what can matter is listed. `probability` is 0 where the plan avoids the situation.
        """
        return frame_of(self._columns(decision), self._fit.origin.library)

    def value_of_rows(self, rows: float) -> float:
        """The payoff that can be expected from seeing that many more rows first, and planning again.

        It is the gain each time that the plan is followed. `math.inf` gives the most that any data is worth.
        """
        rows, fit, solution = checked_rows(rows), self._fit, self._solution
        fit.require_counts("the value of more rows")
        if rows == math.inf or not rows or not self._most_gain:
            return self._most_gain if rows else 0.0
        if _is_on_tables(fit, self._evidence):
            networks = networks_after_rows(fit, solution.induction.chance_tables, int(rows), self._settings)
            laid_out = (problems.laid_out(fit, self._diagram, solution.induction, cells) for cells in networks)
            beliefs: Iterator[Floats] = (values for runs in laid_out for values in runs)
        else:  # doubt fades in step with the rows
            stated = np.median(fit.main.tally.support[~fit.main.settled]) if is_experts(fit) else 0
            share = math.sqrt(rows / (rows + max(fit.rows, stated)))
            beliefs = (solution.towards(values, share) for values in solution.problem.plausible())
        return min(solution.regret(beliefs), self._most_gain)

    @cached_property
    def _most_gain(self) -> float:
        return self._solution.regret(self._solution.problem.plausible())

    @cached_property
    def _rules(self) -> dict[str, list[Rule]]:
        return {name: list(self._rules_of(place)) for place, name in enumerate(self.decisions)}

    def _rules_of(self, place: int) -> Iterator[Rule]:
        solution, induction = self._solution, self._solution.induction
        stage, worths = induction.stages[place], solution.worths[place]
        known, actions = [self._variables[own] for own in stage.known], self._variables[stage.variable].states
        arising = induction.arising(stage, solution.plan)[:, 0]
        for situation in np.flatnonzero(worths.possible[:, 0]):
            states = np.unravel_index(situation, [len(variable.states) for variable in known]) if known else ()
            action, amounts = solution.actions[place][situation], worths.amounts[:, situation, 0]
            level = np.flatnonzero(amounts >= amounts.max() - induction.tie)[1:]
            yield Rule(
                tuple(zip(known, map(int, states), strict=True)),
                actions[action],
                float(solution.chances_best[place][action, situation]) if self._fit.is_uncertain else None,
                float(arising[situation]),
                tuple(actions[other] for other in level),
            )

    def _columns(self, decision: str) -> dict[str, list[Any]]:
        if str(decision) not in self.decisions:
            raise unknown_name("decision", decision, self.decisions)
        rules, columns = self._rules[str(decision)], dict[str, list[Any]]()
        for rule in rules:
            for variable, state in rule.situation:
                columns.setdefault(variable.name, []).append(variable.states[state])
        for field in ("action", "chance_best", "probability"):
            name = field
            while name in columns:  # a variable keeps its name
                name += "_"
            columns[name] = [getattr(rule, field) for rule in rules]
        return columns


def plan(
    fit: Fit, diagram: Diagram, order: Sequence[str] | None, evidence: Evidence, settings: IntervalSettings
) -> Plan:
    """Without an `order`, it comes from the arcs."""
    if not diagram.payoffs:
        raise HowsureError("There are no payoffs to plan for. Give payoffs=, or add a payoff to the diagram.")

    def best_payoff(ordered: Diagram) -> float:
        solution = Solution(_problem(fit, ordered, evidence, settings)[0])
        return float(solution.induction.following(solution.plan, solution.plan)[0])

    diagram = sequence.by_arcs(diagram, fit.graph, best_payoff) if order is None else sequence.in_order(diagram, order)
    problem, variables, worlds = _problem(fit, diagram, evidence, settings)
    solution, warnings = Solution(problem), _cautions(fit, diagram, evidence, settings)
    # An expert's stated belief is no sample, so there is no luck in it for a plan to lean on.
    optimism = solution.optimism if fit.rows else 0.0
    payoffs, sure = solution.payoffs, float(f"{solution.payoffs[0]:.{_DIGITS}g}")
    payoffs = np.where(np.abs(payoffs - payoffs[0]) <= _ROUNDING * problem.induction.tie, sure, payoffs)
    least = sum(float(payoff.amounts.min()) for payoff in diagram.payoffs)
    value = _unflattered(worlds.estimates(payoffs[None], warnings)[0], optimism, least, settings)
    return Plan(diagram.decisions, value, optimism, warnings, fit, diagram, evidence, settings, solution, variables)


def _unflattered(value: Estimate, optimism: float, least: float, settings: IntervalSettings) -> Estimate:
    """The interval of an even mixture of the payoff as it is, and less the optimism.

    A prior that suits the truth has already shrunk the luck out of an estimate, and a flat one none of it. The rows
    can't tell which, and lowering the whole interval misses high as often as leaving it misses low.
    """
    if not optimism or value.low is None or value.high is None or value.low == value.high:
        return value
    from scipy.optimize import brentq

    sd, below = (value.high - value.low) / (2 * settings.z), NormalDist(settings.z).cdf
    gap = optimism / sd
    # How far the two halves' outer ends come in, as each has only half of the weight.
    inward = sd * brentq(lambda step: below(step) + below(step - gap) - 2 * settings.tails[0], -1, gap + 1)
    return replace(value, low=max(value.low - optimism + inward, least), high=max(value.high - inward, value.value))


def _is_on_tables(fit: Fit, evidence: Evidence) -> bool:
    """Where parts share a table, an answer is a mean over the worlds, which only `in_worlds` takes."""
    return is_experts(fit) and evidence.is_plain and not is_shared(fit)


def _problem(
    fit: Fit, diagram: Diagram, evidence: Evidence, settings: IntervalSettings
) -> tuple[Problem, tuple[Variable, ...], Worlds]:
    sequence.require_knowable(fit, diagram, evidence)
    if not _is_on_tables(fit, evidence):
        return problems.of_answers(fit, diagram, evidence, settings)
    root = fit.schema.index(fit.graph.order[0])  # the cheapest question that finds out impossible evidence
    worlds, _ = in_worlds(fit, [Request((root,), evidence)], settings)
    return *problems.of_tables(fit, diagram, evidence, settings), worlds


def _cautions(fit: Fit, diagram: Diagram, evidence: Evidence, settings: IntervalSettings) -> tuple[str, ...]:
    """What `query` would say of the variables that pay, when the decisions are set."""
    if is_experts(fit):
        return fit.warnings
    situations = problems.interventions(fit, diagram, evidence)
    situations = situations[:: math.ceil(len(situations) / _MOST_CAUTIONED)]
    paying = dict.fromkeys(name for own in diagram.payoffs for name in own.parents if name not in diagram.decisions)
    requests = [Request((fit.schema.index(name),), situation) for name in paying for situation in situations]
    return answer_cautions(fit, asked_once(fit, requests, settings), settings)

"""What each further observation would tell of a target, or gain for a decision."""

from collections.abc import Mapping, Sequence

import numpy as np

from howsure.core.arrays import Floats, Ints
from howsure.core.errors import HowsureError
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.core.parallel import on_threads
from howsure.core.ranges import Between
from howsure.inference.worlds.findings import Findings
from howsure.intervals.methods import worlds_for
from howsure.intervals.settings import IntervalSettings
from howsure.intervals.spread import require_room
from howsure.questions.asking import Distribution
from howsure.questions.decisions.pairs import given_each_outcome
from howsure.questions.decisions.payoffs import Actions
from howsure.questions.decisions.rankings import Ranking
from howsure.questions.decisions.worlds import Worlds, answer_cautions, asked_once, in_worlds, side_by_side
from howsure.questions.in_refits import Effort
from howsure.questions.requests import Request, Shape, spread_out
from howsure.questions.subsets import are_settled

_NO_BITS = 1e-13  # what rounding leaves where a variable tells nothing
_TINY = 1e-300  # stands for 0 in a logarithm or a divisor, where the term is 0 anyway


def what_next(
    fit: Fit, target: int, evidence: Evidence, actions: Actions | None, costs: Floats, settings: IntervalSettings
) -> Ranking:
    schema, graph = fit.schema, fit.graph
    if is_known(target, evidence):
        raise HowsureError(f"The target {schema.names[target]!r} is known already. Leave it out of the evidence.")
    hidden = map(schema.index, fit.hidden)
    closed, situations = {target, *evidence.observed, *evidence.intervened, *hidden}, [evidence]
    if actions is not None:
        actions.require_known_before(schema, graph, evidence)
        closed, situations = closed.union(actions.consequences(schema, graph)), actions.situations(evidence)
    candidates = [variable for variable in range(len(schema)) if variable not in closed]
    sizes, starts = np.array(schema.fine.sizes), np.cumsum([0, *schema.fine.sizes])
    states = np.array([state for own in candidates for state in range(starts[own], starts[own + 1])], np.int64)
    firsts = np.cumsum(sizes[candidates]) - sizes[candidates]
    require_room(len(set(situations)) * schema.sizes[target] * starts[-1], settings.draws if fit.is_uncertain else 1)
    requests = [actions.request(schema, target, own) if actions else Request((target,), own) for own in situations]
    answers = asked_once(fit, requests, settings)
    if are_settled(fit, requests[0], settings) and len(answers) == 1:
        worlds, answer = side_by_side(list(answers.values()), settings)[0], answers[requests[0]]
        joints = {situations[0]: _joints_in_worlds(fit, requests[0], answer, candidates, settings)}
    else:
        worlds, joints = _joints(
            fit, dict(zip(situations, requests, strict=True)), answers, target, actions, states, settings
        )
    if actions is None:
        measure, values = "bits", _bits(joints[evidence], firsts)
    else:
        measure = "gain less its cost" if costs.any() else "gain"
        values = _gains([joints[own] for own in situations], actions, firsts) - costs[candidates, None]
    most = np.log2(len(joints[situations[0]])) if actions is None else np.ptp(actions.payoffs)
    found = worlds.estimates(values, bounds=(-costs[candidates], most - costs[candidates]))
    order = sorted(range(len(found)), key=lambda own: (-found[own].value, -(found[own].high or 0)))
    names = [schema.names[candidates[own]] for own in order]
    title = f"What to observe next for {evidence.question(schema, schema.names[target])}"
    warnings = answer_cautions(fit, answers, settings)
    return Ranking(title, measure, names, names, [found[own] for own in order], warnings)


def is_known(target: int, evidence: Evidence) -> bool:
    """Evidence that only weighs its states leaves it open."""
    exact = (variable for variable, number in evidence.numbers if isinstance(number, float))
    return target in (*dict(evidence.hard), *exact, *evidence.intervened)


def _joints(
    fit: Fit, situations: Mapping[Evidence, Request], answers: Mapping[Request, Distribution], target: int,
    actions: Actions | None, states: Ints, settings: IntervalSettings,
) -> tuple[Worlds, dict[Evidence, Floats]]:  # fmt: skip
    """For each situation, (the target's states, the candidates' `states`, worlds): one pass for each of the former."""

    def supposing(evidence: Evidence, state: int) -> Evidence:
        within = dict(evidence.numbers).get(target)
        if target in evidence.intervened:
            return evidence
        if not (cuts := (actions and actions.cuts) or (within and fit.schema.variables[target].cuts)) or state > len(
            cuts
        ):
            return evidence.amended(Evidence(((target, state if not cuts else fit.schema.sizes[target] - 1),)))
        low, high = (-np.inf, *cuts, np.inf)[state : state + 2]
        within = within if isinstance(within, Between) else Between()
        wanted = Between(max(low, within.low), min(high, within.high), low >= within.low or within.strict_low)
        return evidence.amended(Evidence(numbers=((target, wanted),)))

    supposed = {
        (own, state): Request(None, supposing(own, state), fit.schema.has_grids)
        for own, request in situations.items()
        for state in np.flatnonzero(answers[request].values).tolist()
    }
    requests = list(supposed.values())
    worlds, found = in_worlds(fit, [*requests, *situations.values()], settings)  # in one call, for the same draws
    chances = dict(zip(situations, found[len(requests) :], strict=True))
    joints = {own: np.zeros((len(shares), len(states), shares.shape[1])) for own, shares in chances.items()}
    for (own, state), marginals in zip(supposed, found, strict=False):
        np.multiply(marginals[states], chances[own][state], out=joints[own][state])
        joints[own][state][:, chances[own][state] == 0] = 0
    return worlds, joints


def _joints_in_worlds(
    fit: Fit, request: Request, answer: Distribution, candidates: Sequence[int], settings: IntervalSettings
) -> Floats:
    """As `_joints`, in one pass. The estimate is the mean of the worlds' joints."""
    (target,), worlds, shape = request.targets or (), worlds_for(fit, settings), Shape.of(fit.schema, request)

    def in_group(number: int) -> Floats:
        refit, schema = worlds[number], worlds[number].layout.schema
        cells = np.eye(schema.fine.sizes[target])
        outcomes = shape.folded(schema, cells)
        if request.measure is not None:
            outcomes = np.nan_to_num(request.measure.of(np.eye(len(outcomes)))) @ outcomes
        findings = Findings.of(schema, request.evidence, (target,))
        effort = Effort.of(fit.rows, settings.seed, number * refit.lanes)
        found = given_each_outcome(refit, findings, target, outcomes.T, effort)
        parts = [spread_out(schema.variables[at], found[at], points=True) for at in candidates]
        return np.concatenate([np.empty((0, refit.lanes, len(outcomes))), *parts]).transpose(2, 0, 1)

    joints = np.nan_to_num(np.concatenate(list(on_threads(in_group, range(len(worlds)))), axis=2))
    joints *= np.nan_to_num(answer.groups[0])[:, None]
    return np.concatenate((joints.mean(axis=2, keepdims=True), joints), axis=2)


def _bits(joints: Floats, firsts: Ints) -> Floats:
    """Mutual information."""
    chances = joints[:, : firsts[1] if len(firsts) > 1 else None].sum(axis=1, keepdims=True)
    apart = np.maximum(chances * joints.sum(axis=0), _TINY)
    terms = np.log2(np.maximum(joints / apart, _TINY))
    return _above(_by_variable(np.einsum("tsw,tsw->sw", terms, joints), firsts), _NO_BITS)


def _gains(joints: Sequence[Floats], actions: Actions, firsts: Ints) -> Floats:
    """The best payoff for each state of a candidate, less that of the action which is best for all its states."""
    seen = joints[0].sum(axis=0)
    # A pooled graph may put a candidate downstream of an action, but its states are seen before any is taken.
    payoffs = [
        np.tensordot(own, joint, 1) * (1 if joint is joints[0] else seen / np.maximum(joint.sum(axis=0), _TINY))
        for own, joint in zip(actions.payoffs, joints, strict=True)
    ]
    blind = np.max([_by_variable(own, firsts) for own in payoffs], axis=0)
    return _above(_by_variable(np.max(payoffs, axis=0), firsts) - blind, actions.tie)


def _by_variable(terms: Floats, firsts: Ints) -> Floats:
    return np.array([own.sum(axis=0) for own in np.split(terms, firsts)[1:]]).reshape(-1, terms.shape[1])


def _above(values: Floats, rounding: float) -> Floats:
    return np.where(values <= rounding, 0.0, values)

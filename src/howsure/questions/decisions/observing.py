"""What each further observation would tell of a target, or gain for a decision."""

from collections.abc import Sequence

import numpy as np

from howsure.core.arrays import Floats, Ints
from howsure.core.errors import HowsureError
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.core.ranges import Between
from howsure.intervals.settings import IntervalSettings
from howsure.intervals.spread import require_room
from howsure.questions.asking import distributions
from howsure.questions.decisions.payoffs import Actions
from howsure.questions.decisions.rankings import Ranking
from howsure.questions.decisions.worlds import Worlds, answer_cautions, in_worlds
from howsure.questions.requests import Request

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
    worlds, joints = _joints(fit, target, actions, list(dict.fromkeys(situations)), states, settings)
    if actions is None:
        measure, values = "bits", _bits(joints[evidence], firsts)
    else:
        measure = "gain less its cost" if costs.any() else "gain"
        values = _gains([joints[own] for own in situations], actions, firsts) - costs[candidates, None]
    found = worlds.estimates(
        values,
        bounds=(
            -costs[candidates],
            values.max(initial=0) + (np.log2(schema.sizes[target]) if actions is None else np.ptp(actions.payoffs)),
        ),
    )
    order = sorted(range(len(found)), key=lambda own: (-found[own].value, -(found[own].high or 0)))
    names = [schema.names[candidates[own]] for own in order]
    title = f"What to observe next for {evidence.question(schema, schema.names[target])}"
    warnings = answer_cautions(fit, target, situations, settings)
    return Ranking(title, measure, names, names, [found[own] for own in order], warnings)


def is_known(target: int, evidence: Evidence) -> bool:
    """Evidence that only weighs its states leaves it open."""
    exact = (variable for variable, number in evidence.numbers if isinstance(number, float))
    return target in (*dict(evidence.hard), *exact, *evidence.intervened)


def _joints(
    fit: Fit,
    target: int,
    actions: Actions | None,
    situations: Sequence[Evidence],
    states: Ints,
    settings: IntervalSettings,
) -> tuple[Worlds, dict[Evidence, Floats]]:
    """For each situation, (the target's states, the candidates' `states`, worlds): one pass for each of the former."""
    targets = [actions.request(fit.schema, target, own) if actions else Request((target,), own) for own in situations]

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
        for own, found in zip(situations, distributions(fit, targets, settings, draws=False), strict=True)
        for state in np.flatnonzero(found.values).tolist()
    }
    # In one call, so that all come from the same members and draws.
    worlds, found = in_worlds(fit, [*targets, *supposed.values()], settings)
    chances = dict(zip(situations, found, strict=False))
    joints = {own: np.zeros((len(found[0]), len(states), found[0].shape[1])) for own in situations}
    for (own, state), marginals in zip(supposed, found[len(targets) :], strict=True):
        np.multiply(marginals[states], chances[own][state], out=joints[own][state])
        joints[own][state][:, chances[own][state] == 0] = 0
    return worlds, joints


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

"""The one route of a question: every member answers it, and their answers are mixed and their draws pooled."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from howsure.core.arrays import Floats, Ints
from howsure.core.errors import HowsureError, warn
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit, Member
from howsure.core.progress import track
from howsure.core.streams import Stream
from howsure.inference import exact
from howsure.inference.sampling.problem import Sampled
from howsure.intervals.beyond import Overreach, extended, overreaches
from howsure.intervals.measures import Measure
from howsure.intervals.methods import DRAWING, batches
from howsure.intervals.settings import IntervalSettings
from howsure.intervals.spread import require_room, widened
from howsure.questions.identification import require_identified
from howsure.questions.monte_carlo import MonteCarlo, denoised
from howsure.questions.shared_worlds import mean_over_worlds, needs_worlds
from howsure.questions.solvers import Request, Solver, solver_for

_SAMPLED_DRAWS = 400  # each needs runs of its own


@dataclass(frozen=True, eq=False)
class Distribution:
    """A request's results: their `values`, and for each prior their draws as (results, lanes), if there are any."""

    values: Floats
    groups: list[Floats]
    monte_carlo: MonteCarlo | None  # where the values are sampled

    def part(self, results: slice) -> "Distribution":
        error = self.monte_carlo and self.monte_carlo.part(results)
        return Distribution(self.values[results], [group[results] for group in self.groups], error)


def distributions(
    fit: Fit, requests: Sequence[Request], settings: IntervalSettings, *, draws: bool = True
) -> list[Distribution]:
    """A lane is the same plausible world in the draws of every request."""
    require_identified(fit, ((request.targets, request.evidence) for request in requests))
    is_drawn = draws and fit.is_uncertain and settings.method in DRAWING
    beyond = [overreaches(fit, own.evidence) if is_drawn and own.targets != () else [] for own in requests]
    every = list(requests)
    for request, reaches in zip(requests, beyond, strict=True):
        every += [request._replace(evidence=reach.moved_inward(request.evidence)) for reach in reaches]
    found = _within_data(fit, every, settings, draws)
    found = [_measured(fit, own, request.measure, settings.seed) for request, own in zip(every, found, strict=True)]
    inner = iter(found[len(requests) :])
    return [
        _extended(fit, request, own, [(reach, next(inner)) for reach in reaches], settings) if reaches else own
        for request, own, reaches in zip(requests, found, beyond, strict=False)
    ]


def _measured(fit: Fit, found: Distribution, measure: Measure | None, seed: int) -> Distribution:
    if measure is None:
        return found
    values, error = measure.values(found.values), found.monte_carlo
    if error is not None:
        error = error.of_results(values, measure.errors(found.values, error.found.errors))
    groups = [measure.drawn(own, fit.rows, seed, group) for group, own in enumerate(found.groups)]
    return Distribution(values, groups, error)


def _extended(
    fit: Fit, request: Request, found: Distribution, inward: list[tuple[Overreach, Distribution]],
    settings: IntervalSettings,
) -> Distribution:  # fmt: skip
    unit = request.measure.unit if request.measure else None
    sizes, groups = [len(found.values)] if request.measure else _Shape.of(fit, request).sizes, []
    for group, own in enumerate(found.groups):
        inners = [(reach, inner.groups[group]) for reach, inner in inward]
        own = extended(fit, settings, group, own, inners, unit, sizes)
        groups.append(widened(own, found.values, sizes, 1) if unit is None else own)
    return replace(found, groups=groups)


def _within_data(fit: Fit, requests: Sequence[Request], settings: IntervalSettings, draws: bool) -> list[Distribution]:
    causal = any(request.is_causal for request in requests)
    believed, members = fit.believed(settings.fixed_graph, causal), fit.members(settings.fixed_graph, causal)
    averaged = [needs_worlds(believed, request.targets, request.evidence) for request in requests]
    draws, wanted = draws or any(averaged), draws
    members = tuple(dict.fromkeys((*believed, *(members if draws else ()))))
    total, keys = sum(member.weight for member in believed), (settings.seed, Stream.SAMPLERS)
    solvers = [
        {
            member: solver_for(member, request, settings, min(member.weight / total, 1), (*keys, number))
            for number, member in enumerate(members)
        }
        for request in requests
    ]
    every = [solver for own in solvers for solver in own.values()]
    if any(solver.is_slow for solver in every):
        settings = _for_sampling(fit, settings)
    if (wide := next((solver for solver in every if solver.too_wide), None)) and wide.too_wide:
        way = "Gibbs" if wide.sampler == "gibbs" else wide.sampler
        warn(f"{wide.too_wide.shortfall}. This answer comes from {way} sampling instead, and has Monte Carlo error.")
    shapes = [_Shape.of(fit, request) for request in requests]
    for shape in shapes:
        require_room(shape.results, settings.draws if draws and fit.is_uncertain else 1)
    values = [
        _mixed(fit, request, shape, [own[member] for member in believed])
        for request, shape, own in zip(requests, shapes, solvers, strict=True)
    ]
    parts: list[dict[int, list[Floats]]] = [{} for _ in requests]
    drawn = batches(fit, settings, causal) if draws else []
    for batch in track(drawn, "Finding intervals", len(drawn)):
        for shape, own, groups in zip(shapes, solvers, parts, strict=True):
            estimates = [shape.folded(batch.member, found) for found in own[batch.member].drawn(batch)]
            groups.setdefault(batch.group, []).append(np.array(estimates))
    widening = fit.widening(settings.fixed_graph, causal)
    found = [_pooled(*own, widening) for own in zip(shapes, values, parts, strict=True)]
    return [
        Distribution(
            mean_over_worlds(own.values, own.groups) if mean else own.values, own.groups * wanted, own.monte_carlo
        )
        for own, mean in zip(found, averaged, strict=True)
    ]


def member_weights(fit: Fit, evidence: Evidence, causal: bool = False) -> tuple[tuple[Member, ...], Floats]:
    """The members that have a say, and how far each counts once the evidence is known."""
    request, settings = Request((), evidence), IntervalSettings(seed=fit.seed)
    members = fit.believed(causal=causal or request.is_causal)
    logs = np.log([member.weight for member in members])
    if evidence.observed and (len(members) > 1 or not members[0].is_tabular):
        key = fit.seed, Stream.SAMPLERS
        logs += [solver_for(member, request, settings, 1 / len(members), key).log_total() for member in members]
    if logs.max() == -np.inf:
        raise exact.impossible(fit.schema, evidence)
    return members, np.exp(logs - np.logaddexp.reduce(logs))


def _for_sampling(fit: Fit, settings: IntervalSettings) -> IntervalSettings:
    if fit.is_uncertain and settings.method not in DRAWING:
        raise HowsureError(
            f"The {settings.method} method needs exact inference, and this answer is found by sampling. "
            "Use the posterior or bootstrap method."
        )
    return settings if settings.draws_chosen else replace(settings, draws=min(settings.draws, _SAMPLED_DRAWS))


class _Shape(NamedTuple):
    """How a member's results become the request's: runs of `sizes` results each sum to 1."""

    request: Request
    variables: Sequence[int]
    sizes: list[int]

    @classmethod
    def of(cls, fit: Fit, request: Request) -> "_Shape":
        every = (fit.schema.fine if request.cells else fit.schema).sizes
        if request.targets is None:
            return cls(request, range(len(every)), list(every))
        return cls(
            request, request.targets, [math.prod(every[own] for own in request.targets) if request.targets else 2]
        )

    @property
    def results(self) -> int:
        return sum(self.sizes)

    def places(self, member: Member) -> Ints:
        """The request's result that each of the member's is part of."""
        variables = [member.layout.schema.variables[own] for own in self.variables]
        if self.request.targets is None:
            starts = np.cumsum([0, *self.sizes])
            return np.concatenate([start + own.cell_states for start, own in zip(starts, variables, strict=False)])
        places = np.zeros(1, np.int64)
        for own in variables:
            places = (places[:, None] * len(own.states) + own.cell_states).ravel()
        return places

    def folded(self, member: Member, results: Floats) -> Floats:
        if self.request.cells or not self.variables or not member.layout.schema.has_grids:
            return results[: self.results]
        places, folded = self.places(member), np.zeros((self.results, *results.shape[1:]))
        np.add.at(folded, places, results[: len(places)])
        return folded


def _mixed(fit: Fit, request: Request, shape: _Shape, solvers: list[Solver]) -> tuple[Floats, MonteCarlo | None]:
    """A member counts for its weight times the probability that it gives the evidence, as Bayes' rule has it."""
    found = [solver.value() for solver in track(solvers, "Asking each graph", len(solvers))]
    values = np.array([shape.folded(solver.member, own.values) for solver, own in zip(solvers, found, strict=True)])
    logs, possible = np.log([solver.member.weight for solver in solvers]), ~np.isnan(values[:, 0])
    if len(solvers) > 1 and request.targets != () and request.evidence.observed:
        logs += [solver.log_total() for solver in solvers]
    if not (possible := possible & (logs > -np.inf)).any():
        raise exact.impossible(fit.schema, request.evidence)
    weights = np.exp(logs - logs[possible].max(), where=possible, out=np.zeros(len(logs)))
    weights /= weights.sum()
    mixed = np.minimum(weights[possible] @ values[possible], 1)
    sampled = [place for place, solver in enumerate(solvers) if solver.sampler and possible[place]]
    if not sampled:
        return mixed, None
    errors, r_hats = (
        [shape.folded(solvers[place].member, (weights[place] * found[place].errors) ** 2) for place in sampled],
        [own.r_hats[: shape.results] for own in found if own.r_hats is not None],
    )
    errors, samples = np.sqrt(np.sum(errors, axis=0)), sum(own.samples for own in found)
    if len(solvers) == 1 and len(found[0].values) == shape.results:
        sizes = found[0].effective_sizes
    else:
        sizes = np.minimum(
            np.divide(mixed * (1 - mixed), errors**2, out=np.full(len(mixed), np.inf), where=errors > 1e-9), samples
        )
    whole = Sampled(mixed, errors, sizes, np.max(r_hats, axis=0) if r_hats else None, samples)
    return mixed, MonteCarlo(str(solvers[sampled[0]].sampler), whole, np.zeros(len(mixed)))


def _pooled(
    shape: _Shape, value: tuple[Floats, MonteCarlo | None], parts: dict[int, list[Floats]], widening: float
) -> Distribution:
    (values, error), groups, noises = value, [], []
    for own in parts.values():
        if all(len(part) == 1 for part in own):
            groups.append(np.hstack([part[0] for part in own]))
        else:
            draws, noise = denoised(*(np.hstack([part[end] for part in own]) for end in (0, -1)))
            groups.append(draws)
            noises.append(noise)
    if error is not None and noises:
        error = error._replace(noise=np.min(noises, axis=0))
    return Distribution(values, [widened(group, values, shape.sizes, widening) for group in groups], error)

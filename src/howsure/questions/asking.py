"""The one route of a question: every world answers it, and their answers are the draws."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.conditional import Refit
from howsure.core.errors import HowsureError, warn
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit, Member
from howsure.core.parallel import on_threads
from howsure.core.progress import track
from howsure.inference import exact
from howsure.inference.sampling.problem import Sampled
from howsure.intervals.measures import Measure
from howsure.intervals.methods import DRAWING, batches, worlds_for
from howsure.intervals.settings import IntervalSettings
from howsure.intervals.spread import require_room
from howsure.questions.identification import require_identified
from howsure.questions.monte_carlo import MonteCarlo, denoised
from howsure.questions.requests import Request, Shape
from howsure.questions.shared_worlds import mean_over_worlds, needs_worlds
from howsure.questions.solvers import Solver, WorldSolver, solver_for

_SAMPLED_DRAWS = 400  # each needs runs of its own


@dataclass(frozen=True, eq=False)
class Distribution:
    """A request's results: their `values`, and for each prior their draws as (results, lanes), if there are any."""

    values: Floats
    groups: list[Floats]
    monte_carlo: MonteCarlo | None  # where the values are sampled
    unsupported: float = 0.0  # the share of cases of a kind that the data never shows under the intervention

    def part(self, results: slice) -> "Distribution":
        error = self.monte_carlo and self.monte_carlo.part(results)
        return Distribution(self.values[results], [group[results] for group in self.groups], error, self.unsupported)

    def measured(self, measure: Measure | None) -> "Distribution":
        if measure is None:
            return self
        values, error = measure.of(self.values), self.monte_carlo
        if error is not None:
            error = error.of_results(values, measure.errors(self.values, error.found.errors))
        return Distribution(values, list(map(measure.of, self.groups)), error, self.unsupported)


def distributions(
    fit: Fit, requests: Sequence[Request], settings: IntervalSettings, *, draws: bool = True
) -> list[Distribution]:
    """A lane is the same world in the draws of every request."""
    require_identified(fit, ((request.targets, request.evidence) for request in requests))
    tables = () if fit.refits(settings.fixed_graph) else fit.members(settings.fixed_graph)
    averaged = [needs_worlds(tables, request.targets, request.evidence) for request in requests]
    draws, wanted = fit.is_uncertain and (draws or any(averaged)), draws
    shapes = [Shape.of(fit.schema, request) for request in requests]
    for shape in shapes:
        require_room(shape.results, settings.draws if draws else 1)
    worlds = worlds_for(fit, settings) if draws else ()
    members = worlds or (fit.members(settings.fixed_graph) if draws else ())
    solvers = [_solvers(fit, request, settings, members) for request in requests]
    every = [solver for by_member in solvers for solver in by_member.values()]
    if any(solver.is_slow for solver in every):
        settings = _for_sampling(fit, settings)
    if (wide := next((solver for solver in every if solver.too_wide), None)) and wide.too_wide:
        way = "Gibbs" if wide.sampler == "gibbs" else wide.sampler
        warn(f"{wide.too_wide.shortfall}. This answer comes from {way} sampling instead, and has Monte Carlo error.")
    for _ in track(on_threads(lambda solver: solver.value, every), "Asking each graph", len(every)):
        pass
    parts: list[dict[int, list[Floats]]] = [{} for _ in requests]
    drawn = batches(fit, settings) if draws and not worlds else []
    for shape, by_member, groups in zip(shapes, solvers, parts, strict=True):
        for refit in worlds:
            solver = by_member[refit]
            assert isinstance(solver, WorldSolver)
            groups.setdefault(0, []).append(shape.in_worlds(fit, refit.layout.schema, solver.in_each_world())[None])
    for batch in track(drawn, "Finding intervals", len(drawn)):
        for shape, by_member, groups in zip(shapes, solvers, parts, strict=True):
            estimates = [shape.folded(batch.layout.schema, found) for found in by_member[batch.member].drawn(batch)]
            groups.setdefault(batch.group, []).append(np.array(estimates))
    found = []
    for shape, by_member, groups, is_mean in zip(shapes, solvers, parts, averaged, strict=True):
        pooled = _pooled(
            *_mixed(fit, shape, [by_member[member] for member in believed(fit, shape.request, settings)]), groups
        )
        values = mean_over_worlds(pooled.values, pooled.groups) if is_mean else pooled.values
        unsupported = float(np.mean([by_member[member].unsupported for member in members] or [0]))
        found.append(
            Distribution(values, pooled.groups * wanted, pooled.monte_carlo, unsupported).measured(
                shape.request.measure
            )
        )
    return found


def believed(fit: Fit, request: Request, settings: IntervalSettings) -> tuple[Member | Refit, ...]:
    describes = request.is_plain and not request.cells and not request.evidence.do
    members = fit.believed(settings.fixed_graph)
    return tuple(member for member in members if describes or not isinstance(member, Refit) or member.causal)


def _solvers(
    fit: Fit, request: Request, settings: IntervalSettings, drawn: Sequence[Member | Refit]
) -> dict[Member | Refit, Solver]:
    members = believed(fit, request, settings)
    total = sum(member.weight for member in members)
    return {
        member: solver_for(fit, member, request, settings, min(member.weight / total, 1), number)
        for number, member in enumerate(dict.fromkeys((*members, *drawn)))
    }


def member_weights(fit: Fit, evidence: Evidence) -> tuple[tuple[Member | Refit, ...], Floats]:
    """The members that give the values, and how far each counts once the evidence is known."""
    solvers = _solvers(fit, Request((), evidence, fit.schema.has_grids), IntervalSettings(seed=fit.seed), ())
    logs = np.log([member.weight for member in solvers])
    if evidence.observed and len(solvers) > 1 and not _are_worlds(list(solvers.values())):
        logs += [solver.log_total() for solver in solvers.values()]
    if logs.max() == -np.inf:
        raise exact.impossible(fit.schema, evidence)
    return tuple(solvers), np.exp(logs - np.logaddexp.reduce(logs))


def _for_sampling(fit: Fit, settings: IntervalSettings) -> IntervalSettings:
    if fit.is_uncertain and settings.method not in DRAWING:
        raise HowsureError(
            f"The {settings.method} method needs exact inference, and this answer is found by sampling. "
            "Use the posterior or bootstrap method."
        )
    return settings if settings.draws_chosen else replace(settings, draws=min(settings.draws, _SAMPLED_DRAWS))


def _are_worlds(solvers: Sequence[Solver]) -> bool:
    return isinstance(member := solvers[0].member, Refit) and member.lanes > 1


def _mixed(fit: Fit, shape: Shape, solvers: list[Solver]) -> tuple[Floats, MonteCarlo | None]:
    """Worlds count alike. Single networks count by the probability that each gives the evidence, by Bayes' rule."""
    found, request = [solver.value for solver in solvers], shape.request
    values = np.array([shape.folded(solver.layout.schema, solver.value.values) for solver in solvers])
    logs, possible = np.log([solver.member.weight for solver in solvers]), ~np.isnan(values[:, 0])
    if len(solvers) > 1 and request.targets != () and request.evidence.observed and not _are_worlds(solvers):
        logs += [solver.log_total() for solver in solvers]
    if not (possible := possible & (logs > -np.inf)).any():
        raise exact.impossible(fit.schema, request.evidence)
    weights = np.exp(logs - logs[possible].max(), where=possible, out=np.zeros(len(logs)))
    weights /= weights.sum()
    mixed = np.minimum(weights[possible] @ values[possible], 1)
    sampled = [place for place, solver in enumerate(solvers) if solver.sampler and possible[place]]
    if not sampled:
        return mixed, None
    squares = [
        shape.folded(solvers[place].layout.schema, weights[place] * found[place].errors) ** 2 for place in sampled
    ]
    errors, samples = np.sqrt(np.sum(squares, axis=0)), sum(part.samples for part in found)
    r_hats = [part.r_hats[: shape.results] for part in found if part.r_hats is not None]
    if len(solvers) == 1 and len(found[0].values) == shape.results:
        sizes = found[0].effective_sizes
    else:
        sizes = np.full(len(mixed), sum(found[place].effective_sizes.min() for place in sampled))
    whole = Sampled(mixed, errors, sizes, np.max(r_hats, axis=0) if r_hats else None, samples)
    chosen = solvers[0].settings.inference != "auto" or solvers[0].settings.samples is not None
    return mixed, MonteCarlo(str(solvers[sampled[0]].sampler), whole, np.zeros(len(mixed)), chosen)


def _pooled(values: Floats, error: MonteCarlo | None, parts: dict[int, list[Floats]]) -> Distribution:
    groups, noises = [], []
    for estimates in parts.values():
        if all(len(part) == 1 for part in estimates):
            groups.append(np.hstack([part[0] for part in estimates]))
        else:
            draws, noise = denoised(*(np.hstack([part[end] for part in estimates]) for end in (0, -1)))
            groups.append(draws)
            noises.append(noise)
    if error is not None and noises:
        error = error._replace(noise=np.min(noises, axis=0))
    return Distribution(values, groups, error)

"""The ways that one member can answer one request, and the choice among them."""

import math
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.errors import warn
from howsure.core.evidence import Evidence
from howsure.core.fit import Member
from howsure.core.limits import MAX_INFERENCE_BYTES
from howsure.core.network import Layout
from howsure.core.parallel import generator
from howsure.inference import exact
from howsure.inference.factored.absorbed import Absorbed
from howsure.inference.factored.conditionals import Factors
from howsure.inference.factored.findings import Findings
from howsure.inference.factored.particles import Lines, Particles
from howsure.inference.ordering import quick_cells
from howsure.inference.plan import TooWideError
from howsure.inference.sampling.gibbs import Gibbs
from howsure.inference.sampling.influence import Influence
from howsure.inference.sampling.problem import Problem, Sampled
from howsure.inference.sampling.rejection import Rejection, is_gated
from howsure.inference.sampling.weighting import Run, Weighting
from howsure.intervals.draws import Batch
from howsure.intervals.measures import Measure
from howsure.intervals.methods import DRAWING
from howsure.intervals.settings import DEFAULT_SAMPLES, FEWEST_SAMPLES, IntervalSettings
from howsure.intervals.spread import require_room

_EFFECTIVE_PER_DRAW = 50  # with fewer, a weighted estimate leans towards the prior
_MEMORIES_PER_DRAW = 4  # how many times a draw's chains outlast what they remember, before they count and after
# What exact inference on factors may cost, in multiplications, of which a second has about 10**9: for all the values,
# for all the draws on the numbers' cells, and for all the draws on their bins.
_VALUE_PRODUCTS, _FINE_PRODUCTS, _DRAW_PRODUCTS = 1e9, 2e8, 2e9
# A pooled graph is sampled where a question has more tables and cells than these, and its evidence is light enough.
_FEW_TABLES, _QUICK_CELLS, _MOST_WEIGHED, _LEAST_EFFICIENCY = 40, 2**17, 12, 0.02
_MOST_INFLUENCED = 64  # results
_RUNS = 4  # of particles, whose spread is the Monte Carlo error
_PARTICLES_IN_DRAWS, _MOST_PARTICLE_CELLS = 1024, 2**25


class Request(NamedTuple):
    """The joint distribution of the `targets`; with None, of each variable; with none, whether the evidence holds.

    With `cells`, a number's results are its grid's cells and not its bins, or what a `measure` makes of those.
    """

    targets: tuple[int, ...] | None
    evidence: Evidence
    cells: bool = False
    measure: Measure | None = None

    @property
    def is_causal(self) -> bool:
        """Whether only graphs have a say in it."""
        return self.cells or bool(self.evidence.do) or not self.evidence.is_plain


class Solver(ABC):
    """Results are in the cells of the member's own variables. `share` is the member's share of the work."""

    sampler: str | None = None  # where the value is sampled
    is_slow = False  # then each draw needs runs of its own, and there are fewer
    too_wide: TooWideError | None = None  # why it stands in for exact inference

    def __init__(
        self, member: Member, request: Request, settings: IntervalSettings, share: float, key: tuple[int, ...]
    ) -> None:
        self.member, self.settings, self.share, self.key = member, settings, share, key
        self.layout, self.targets, self.evidence = member.layout, request.targets, request.evidence

    @abstractmethod
    def value(self) -> Sampled:
        """NaN where the evidence is impossible."""

    @abstractmethod
    def drawn(self, batch: Batch) -> Floats:
        """(estimates, results, lanes). Where there are two estimates, they differ by Monte Carlo error alone."""

    def log_total(self) -> float:
        """The log probability of the evidence, which weighs this member against the others."""
        request = Request((), self.evidence)
        return solver_for(self.member, request, IntervalSettings(draws=1), self.share, self.key).log_total()


def _unsampled(values: Floats) -> Sampled:
    return Sampled(values, np.zeros(len(values)), np.full(len(values), np.inf), None, 0)


def _holds(log_totals: Floats) -> Floats:
    return np.array([np.exp(log_totals), -np.expm1(np.minimum(log_totals, 0))])


class _Tables(Solver):
    """Exact inference on whole tables, whose draws are kept from one question to the next."""

    @cached_property
    def question(self) -> exact.Joint | exact.Marginals | exact.EvidenceProbability:
        if self.targets is None:
            return exact.Marginals(self.layout, self.evidence)
        return (
            exact.joint(self.layout, self.targets, self.evidence)
            if self.targets
            else exact.probability(self.layout, self.evidence)
        )

    def _run(self, values: Floats) -> Floats:
        return _holds(self.question.log_total(values)) if self.targets == () else self.question.run(values)

    def value(self) -> Sampled:
        values = self.member.values(self.question.tables)
        # A joint leaves out the tables that can't move its answer, though they can rule the evidence out.
        ruled_out = self.targets and self.evidence.observed and self.member.has_zeros and self.log_total() == -np.inf
        return _unsampled(self._run(values)[:, 0] * (np.nan if ruled_out else 1))

    def drawn(self, batch: Batch) -> Floats:
        return self._run(batch.values(self.question.tables))[None]

    def log_total(self) -> float:
        if self.targets != ():
            return super().log_total()
        return float(self.question.log_total(self.member.values(self.question.tables))[0])


class _TableSampler(Solver):
    """Gibbs sampling or likelihood weighting on whole tables."""

    is_slow = True

    @cached_property
    def _sampling(self) -> Gibbs | Weighting:
        problem = Problem(self.layout, self.evidence, self.targets, positive=not self.member.has_zeros)
        require_room(problem.results, 200)
        return Gibbs(problem, self.member.network.values) if self.sampler == "gibbs" else Weighting(problem)

    @cached_property
    def _own_key(self) -> tuple[int, ...]:
        """Runs under different evidence are independent, so that their errors add in squares."""
        return (*self.key, zlib.crc32(repr(self.evidence).encode()))

    @cached_property
    def _all_samples(self) -> int:
        return self.settings.samples or DEFAULT_SAMPLES[str(self.sampler)]

    @cached_property
    def _found(self) -> Sampled:
        samples = max(round(self._all_samples * self.share), FEWEST_SAMPLES)
        return self._sampling.estimate(self.member.network.values, samples, (*self._own_key, 0))

    def value(self) -> Sampled:
        # A state that no sample met may still have about this probability.
        unmet = 1 / (self._found.samples if self.sampler == "gibbs" else self._found.effective_sizes)
        return self._found._replace(errors=np.hypot(self._found.errors, unmet) * self._sampling.problem.open_results)

    def drawn(self, batch: Batch) -> Floats:
        samples, per_effective = self._all_samples, self._found.samples / max(self._found.effective_sizes.min(), 1)
        if self.sampler == "gibbs":
            effort = max(samples / 640, min(_MEMORIES_PER_DRAW * per_effective, samples / 64), 10)
        else:
            effort = max(samples / 50, min(_EFFECTIVE_PER_DRAW * per_effective, samples / 10), FEWEST_SAMPLES)
        values = batch.values(self._sampling.problem.tables)
        return self._sampling.estimate_twice(
            values, math.ceil(effort), (*self._own_key, 1 + batch.group, batch.numbers.start)
        )


class _Gates(Solver):
    """Forward sampling, where a network of gates is too wide for exact inference."""

    sampler, is_slow = "forward", True

    @cached_property
    def _sampling(self) -> Rejection:
        return Rejection(Problem(self.layout, self.evidence, self.targets), self.member.network.values)

    @cached_property
    def _own_key(self) -> tuple[int, ...]:
        return (*self.key, zlib.crc32(repr(self.evidence).encode()))

    @cached_property
    def _found(self) -> tuple[Sampled, int]:
        return self._sampling.estimate(self.settings.samples, (*self._own_key, 0))

    def value(self) -> Sampled:
        return self._found[0]

    def drawn(self, batch: Batch) -> Floats:
        values, samples = batch.values(self._sampling.problem.tables), self._found[1]
        self._sampling.require_affordable(2 * batch.lanes * samples, self.settings.samples)
        return self._sampling.estimate_twice(values, samples, (*self._own_key, 1 + batch.group, batch.numbers.start))

    def log_total(self) -> float:
        return _Factors(self.member, Request((), self.evidence), self.settings, self.share, self.key).log_total()


class _WideMember(_TableSampler):
    """Likelihood weighting for one of many graphs that are each dear to ask. One run also serves a joint's draws."""

    sampler = "likelihood-weighting"

    def __init__(
        self, member: Member, request: Request, settings: IntervalSettings, share: float, key: tuple[int, ...]
    ) -> None:
        super().__init__(member, request, settings, share, key)
        self._sampling = self._weighting = Weighting(Problem(self.layout, self.evidence, self.targets))
        self._problem = self._weighting.problem
        self._values = member.values(self._problem.tables)
        self.is_slow = self.targets is None or self._problem.results > _MOST_INFLUENCED

    @staticmethod
    def suits(layout: Layout, request: Request) -> bool:
        asked = range(len(layout.sizes)) if request.targets is None else request.targets
        tables = exact.ancestral_tables(layout, [*asked, *request.evidence.observed], request.evidence)
        if len(tables) <= _FEW_TABLES or len(request.evidence.observed) > _MOST_WEIGHED:
            return False
        return quick_cells([layout.family(own) for own in tables], layout.sizes, _QUICK_CELLS) > _QUICK_CELLS

    @property
    def is_efficient(self) -> bool:
        return self._run.effective_size >= _LEAST_EFFICIENCY * self._run.samples

    @cached_property
    def _run(self) -> Run:
        samples = max(round(self._all_samples * self.share), FEWEST_SAMPLES)
        return self._weighting.run(self._values, samples, (*self._own_key, 0), by_cell=not self.is_slow)

    @cached_property
    def _found(self) -> Sampled:
        return self._run.estimate()

    def log_total(self) -> float:
        return self._run.log_total + sum(math.log(max(weights)) for _, weights in self.evidence.soft)

    @cached_property
    def _influence(self) -> Influence:
        return Influence(self._problem, self._values, self._found, self._run.cells)

    def drawn(self, batch: Batch) -> Floats:
        if self.is_slow:
            return super().drawn(batch)
        return self._influence.under(batch.values(self._influence.tables))[None]


class _Factors(Solver):
    """Exact inference on factors where that is quick, for the value and for the draws; and else particles."""

    def __init__(
        self, member: Member, request: Request, settings: IntervalSettings, share: float, key: tuple[int, ...]
    ) -> None:
        super().__init__(member, request, settings, share, key)
        self._findings = Findings.of(self.layout.schema, self.evidence, self.targets or ())
        self._whole, self._wants_cells = not self.targets, request.cells
        self._exact = Absorbed(self.layout, self._findings, self.targets, self._whole)
        affordable = {"auto": _VALUE_PRODUCTS * share, "exact": math.inf}.get(settings.inference, 0)
        if not self._exact.costs_at_most(affordable):
            if settings.inference == "exact":
                raise TooWideError(MAX_INFERENCE_BYTES, at_least=True)
            self.sampler = "likelihood-weighting"

    def _particles(self, runs: int, budget: int, stream: int) -> Particles:
        count, findings = len(self.layout.sizes), self._findings
        places, active = np.full((count, runs), np.nan), np.zeros((count, runs), bool)
        places[list(findings.places)] = np.array(list(findings.places.values()))[:, None]
        active[findings.needed(self.layout, range(count) if self.targets is None else self.targets, self._whole)] = True
        budget = min(budget, max(_MOST_PARTICLE_CELLS // (runs * max(1, int(active[:, 0].sum()))), FEWEST_SAMPLES))
        lines, random = Lines(places, active, findings.weights, findings.forced), generator(*self.key, stream)
        return Particles(self.layout, self.member.factors, lines, self.targets or (), budget, random)

    def _results(self, particles: Particles, logs: Floats | None = None) -> tuple[Floats, Floats]:
        """(results, runs, lanes), and the log totals."""
        weights, totals = particles.totals(logs)
        if self.targets is None:
            return np.vstack([particles.shares((own,), weights) for own in range(len(self.layout.sizes))]), totals
        return particles.shares(self.targets, weights) if self.targets else _holds(totals), totals

    def _exactly(self, absorbed: Absorbed, factors: Factors, lanes: int) -> Floats:
        shares, totals = absorbed.run(factors, lanes)
        return _holds(totals) if self.targets == () else shares

    @cached_property
    def _found(self) -> tuple[Sampled, float]:
        if self.sampler is None:
            shares, totals = self._exact.run(self.member.factors, 1)
            return _unsampled((_holds(totals) if self.targets == () else shares)[:, 0]), float(totals[0])
        samples = (
            (self.settings.samples or DEFAULT_SAMPLES[self.sampler]) * self.share * (1 if self.targets != () else 0.1)
        )
        runs, totals = (own[..., 0] for own in self._results(self._particles(_RUNS, math.ceil(samples / _RUNS), 0)))
        total = float(np.logaddexp.reduce(totals)) - math.log(_RUNS)
        with np.errstate(invalid="ignore", divide="ignore"):
            values = runs.mean(axis=1) if self.targets == () else np.nan_to_num(runs) @ np.exp(totals - total) / _RUNS
            errors = np.nan_to_num(runs).std(axis=1, ddof=1) / math.sqrt(_RUNS)
            sizes = np.fmin(np.where(errors > 1e-9, values * (1 - values) / errors**2, np.inf), samples)
        return Sampled(values, errors, sizes, None, round(samples)), total

    def value(self) -> Sampled:
        found = self._found[0]
        ruled_out = self.targets and self.member.has_zeros and self.log_total() == -np.inf
        return found._replace(values=found.values * np.nan) if ruled_out else found

    def log_total(self) -> float:
        return self._found[1] if self.targets == () else super().log_total()

    @cached_property
    def _in_lanes(self) -> Callable[[Factors, int], Floats]:
        """Results in lanes: exactly; or if that is too dear, with unknown numbers in their bins; or by particles."""
        inference, draws = self.settings.inference, self.settings.draws
        if inference == "exact" or (self.sampler is None and self._exact.costs_at_most(_FINE_PRODUCTS / draws)):
            return partial(self._exactly, self._exact)
        kept = self.targets or () if self._wants_cells else ()
        numbers = [
            own for own, variable in enumerate(self.layout.schema) if variable.grid is not None and own not in kept
        ]
        binned = Absorbed(self.layout, self._findings, self.targets, self._whole, numbers)
        if inference == "auto" and binned.costs_at_most(_DRAW_PRODUCTS / draws):
            roughly = partial(self._exactly, binned)
        else:
            particles = self._particles(1, _PARTICLES_IN_DRAWS * (2 if self.share > 0.5 else 1), 1)

            def roughly(factors: Factors, lanes: int) -> Floats:  # type: ignore[misc]
                return self._results(particles, particles.reweighed(factors, lanes))[0][:, 0]

        # Either way every lane is off alike, and the value says by how much.
        base = roughly(self.member.factors, 1)
        correction = np.divide(self._found[0].values[:, None], base, out=np.ones(base.shape), where=base > 0)
        return lambda factors, lanes: roughly(factors, lanes) * correction

    def drawn(self, batch: Batch) -> Floats:
        return self._in_lanes(batch.factors, batch.lanes)[None]


def solver_for(
    member: Member, request: Request, settings: IntervalSettings, share: float, key: tuple[int, ...]
) -> Solver:
    """The one place that picks exact or sampled inference."""
    arguments, inference = (member, request, settings, share, key), settings.inference
    if not member.is_tabular or not request.evidence.is_plain:
        return _Factors(*arguments)
    is_pooled = share < 1 and inference == "auto" and settings.method in DRAWING and request.targets != ()
    if is_pooled and _WideMember.suits(member.layout, request) and (wide := _WideMember(*arguments)).is_efficient:
        return wide
    too_wide = None
    if inference in ("auto", "exact") or request.targets == ():
        try:
            solver = _Tables(*arguments)
            require_room(solver.question.results, 1)
            return solver
        except TooWideError as error:
            if inference == "exact":
                raise
            too_wide = error
    if too_wide and member.has_zeros and is_gated(member.network):
        gates = _Gates(*arguments)
        gates.too_wide = too_wide if request.targets != () else None
        return gates
    if request.targets == ():
        return _Factors(*arguments)
    if inference == "gibbs" and member.has_zeros and is_gated(member.network):
        warn("Gibbs chains can stick on gates without any sign of it. Leave inference out for an answer to trust.")
    sampler = _TableSampler(*arguments)
    sampler.sampler, sampler.too_wide = "gibbs" if inference == "auto" else inference, too_wide
    return sampler

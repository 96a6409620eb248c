"""The ways that one member can answer one request, and the choice among them."""

import math
import zlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.conditional import Refit
from howsure.core.errors import warn
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit, Member
from howsure.core.network import Layout
from howsure.core.streams import Stream
from howsure.inference import exact
from howsure.inference.ordering import quick_cells
from howsure.inference.plan import TooWideError
from howsure.inference.sampling.gibbs import Gibbs
from howsure.inference.sampling.influence import Influence
from howsure.inference.sampling.problem import Problem, Sampled
from howsure.inference.sampling.rejection import Rejection, is_gated
from howsure.inference.sampling.weighting import Run, Weighting
from howsure.inference.worlds.findings import Findings
from howsure.intervals.draws import Batch
from howsure.intervals.methods import DRAWING
from howsure.intervals.settings import DEFAULT_SAMPLES, FEWEST_SAMPLES, IntervalSettings
from howsure.intervals.spread import require_room
from howsure.learning.local.settled import settled
from howsure.questions.counterfactuals import with_twin
from howsure.questions.in_refits import Effort, Found, solved
from howsure.questions.overlap import is_overlap_checked, with_ignorance
from howsure.questions.requests import Request, Twin

_EFFECTIVE_PER_DRAW = 50  # with fewer, a weighted estimate leans towards the prior
_MEMORIES_PER_DRAW = 4  # how many times a draw's chains outlast what they remember, before they count and after
# A pooled graph is sampled where a question has more tables and cells than these, and its evidence is light enough.
_FEW_TABLES, _QUICK_CELLS, _MOST_WEIGHED, _LEAST_EFFICIENCY = 40, 2**17, 12, 0.02
_MOST_INFLUENCED = 64  # results


class Solver(ABC):
    """Results are in the cells of the member's own variables. `share` is the member's share of the work."""

    sampler: str | None = None  # where the value is sampled
    is_slow = False  # then each draw needs runs of its own, and there are fewer
    too_wide: TooWideError | None = None  # why it stands in for exact inference

    unsupported = 0.0  # the share of cases that the data never shows under the intervention

    def __init__(
        self, fit: Fit, member: Any, request: Request, settings: IntervalSettings, share: float, number: int
    ) -> None:
        self.fit, self.member, self.settings, self.share, self.number = fit, member, settings, share, number
        self.request, self.key = request, (settings.seed, Stream.SAMPLERS, number)
        self.layout, self.targets, self.evidence = member.layout, request.targets, request.evidence

    @cached_property
    def value(self) -> Sampled:
        """NaN where the evidence is impossible."""
        return self._value()

    @abstractmethod
    def _value(self) -> Sampled: ...

    @abstractmethod
    def drawn(self, batch: Batch) -> Floats:
        """(estimates, results, lanes). Where there are two estimates, they differ by Monte Carlo error alone."""

    def log_total(self) -> float:
        """The log probability of the evidence, which weighs this member against the others."""
        request, settings = (
            Request((), self.evidence, twin=self.request.twin),
            IntervalSettings(seed=self.settings.seed),
        )
        return solver_for(self.fit, self.member, request, settings, self.share, self.number).log_total()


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

    def _value(self) -> Sampled:
        values = self.member.values(self.question.tables)
        # A joint leaves out the tables that can't move its answer, though they can rule the evidence out.
        ruled_out = self.targets and self.evidence.observed and self.member.has_zeros and self.log_total() == -np.inf
        return _unsampled(self._run(values)[:, 0] * (np.nan if ruled_out else 1))

    def drawn(self, batch: Batch) -> Floats:
        found = self._run(batch.values(self.question.tables))
        if not _may_lack_overlap(self.fit, self.request):
            return found[None]
        worlds = WorldSolver(self.fit, _settled_lanes(batch, self.request), self.request, self.settings, 1, 0)
        found = worlds.with_ignorance(found, batch.numbers)
        self.unsupported = worlds.unsupported
        return found[None]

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

    def _value(self) -> Sampled:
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

    def _value(self) -> Sampled:
        return self._found[0]

    def drawn(self, batch: Batch) -> Floats:
        values, samples = batch.values(self._sampling.problem.tables), self._found[1]
        self._sampling.require_affordable(2 * batch.lanes * samples, self.settings.samples)
        return self._sampling.estimate_twice(values, samples, (*self._own_key, 1 + batch.group, batch.numbers.start))

    def log_total(self) -> float:
        return _SettledTables(
            self.fit, self.member, Request((), self.evidence), self.settings, self.share, self.number
        ).log_total()


class _WideMember(_TableSampler):
    """Likelihood weighting for one of many graphs that are each dear to ask. One run also serves a joint's draws."""

    sampler = "likelihood-weighting"

    def __init__(
        self, fit: Fit, member: Member, request: Request, settings: IntervalSettings, share: float, number: int
    ) -> None:
        super().__init__(fit, member, request, settings, share, number)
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


class WorldSolver(Solver):
    """For worlds whose values are settled. The value is their mean."""

    @cached_property
    def _asked(self) -> tuple[Refit, Evidence]:
        twin = self.request.twin
        return (self.member, self.evidence) if twin is None else with_twin(self.member, self.evidence, twin)

    def _solved(self, refit: Refit, evidence: Evidence, targets: Sequence[int] | None, whole: bool = False) -> Found:
        settings, lanes = self.settings, refit.lanes
        each = settings.samples and settings.samples * self.share / lanes
        rows = self.fit.rows if lanes > 1 else math.inf
        effort = Effort.of(rows, settings.seed, self.number * lanes, settings.inference, each)
        return solved(refit, Findings.of(refit.layout.schema, evidence, targets or ()), targets, effort, whole)

    @cached_property
    def _found(self) -> Found:
        found = self._solved(*self._asked, self.targets, self.targets == ())
        self.sampler = None if found.errors is None else "likelihood-weighting"
        if self.targets != ():
            return found
        shares = _holds(found.log_totals)
        errors = shares[[0, 0]] / math.sqrt(found.effective_size / len(shares[0]) + 1) if self.sampler else None
        return found._replace(shares=shares, errors=errors)

    def _value(self) -> Sampled:
        found = self._found
        possible = ~np.isnan(found.shares[0, :, 0])
        values = found.shares[:, possible, 0].mean(axis=1) if possible.any() else found.shares[:, 0, 0]
        if found.errors is None:
            return _unsampled(values)
        errors = np.linalg.norm(found.errors[..., 0], axis=1) / len(possible)
        return Sampled(values, errors, np.full(len(values), found.effective_size), None, found.samples)

    def in_each_world(self) -> Floats:
        lanes = self.member.lanes
        return self.with_ignorance(self._found.shares[..., 0], range(self.number * lanes, (self.number + 1) * lanes))

    def with_ignorance(self, found: Floats, worlds: range) -> Floats:
        if not _may_lack_overlap(self.fit, self.request):
            return found

        def ask(refit: Refit, evidence: Evidence, targets: Sequence[int] | None) -> Floats:
            return self._solved(refit, evidence, targets).shares[..., 0]

        observed, (refit, evidence) = (self.request.twin or Twin()).among, self._asked
        found, self.unsupported = with_ignorance(
            refit, evidence, self.targets, found, ask, self.fit.rows, worlds, observed
        )
        return found

    def drawn(self, batch: Batch) -> Floats:
        raise NotImplementedError

    def log_total(self) -> float:
        return float(self._found.log_totals.mean()) if self.targets == () else super().log_total()


class _SettledTables(Solver):
    """For tables, under a request that the engine can't take in as it stands."""

    def _solver(self, refit: Refit) -> WorldSolver:
        return WorldSolver(self.fit, refit, self.request, self.settings, self.share, self.number)

    def _value(self) -> Sampled:
        found = (solver := self._solver(settled(self.member))).value
        self.sampler = solver.sampler
        return found

    def drawn(self, batch: Batch) -> Floats:
        solver = self._solver(_settled_lanes(batch, self.request))
        found = solver.with_ignorance(solver._found.shares[..., 0], batch.numbers)
        self.unsupported = solver.unsupported
        return found[None]

    def log_total(self) -> float:
        return self._solver(settled(self.member)).log_total()


def _settled_lanes(batch: Batch, request: Request) -> Refit:
    """Only the tables above what is asked or known are drawn."""
    layout, evidence = batch.layout, request.evidence.amended((request.twin or Twin()).among)
    asked = range(len(layout.sizes)) if request.targets is None else request.targets
    return batch.settled(exact.ancestral_tables(layout, [*asked, *evidence.observed, *evidence.intervened], Evidence()))


def _may_lack_overlap(fit: Fit, request: Request) -> bool:
    return bool(request.evidence.do and request.targets != () and is_overlap_checked(fit))


def solver_for(
    fit: Fit, member: Member | Refit, request: Request, settings: IntervalSettings, share: float, number: int
) -> Solver:
    """The one place that picks exact or sampled inference."""
    if isinstance(member, Refit):
        return WorldSolver(fit, member, request, settings, share, number)
    arguments, inference = (fit, member, request, settings, share, number), settings.inference
    if not request.is_plain:
        return _SettledTables(*arguments)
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
        return _SettledTables(*arguments)
    if inference == "gibbs" and member.has_zeros and is_gated(member.network):
        warn("Gibbs chains can stick on gates without any sign of it. Leave inference out for an answer to trust.")
    sampler = _TableSampler(*arguments)
    sampler.sampler, sampler.too_wide = "gibbs" if inference == "auto" else inference, too_wide
    return sampler

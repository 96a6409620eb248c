"""The coverage test: how often do intervals hold the truth, over many tables drawn from a known network?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from howsure.core.arrays import Flags, Floats, Ints
from howsure.core.dataset import Dataset
from howsure.core.errors import ImpossibleEvidenceError
from howsure.core.evidence import Evidence
from howsure.core.fit import Prior
from howsure.core.graph import Graph
from howsure.core.network import Network
from howsure.core.parallel import generator, on_workers
from howsure.core.progress import track
from howsure.fitting.build import FitAndRows, fit_graph
from howsure.inference import exact
from howsure.inference.sampling.ancestral import sample_dataset
from howsure.intervals.keywords import asking
from howsure.intervals.settings import IntervalSettings
from howsure.questions.answers import answer

KINDS = ("typical", "thin")
_LEAST_TRUTH = 0.01
_MOST_GIVEN = 4
_THIN_ROWS = 15
_TRIES_PER_CASE = 50


class Case(NamedTuple):
    target: int
    state: int
    evidence: Evidence
    truth: float


class Coverage(NamedTuple):
    kind: str
    method: str
    intervals: int
    coverage: float
    error: float  # the coverage's standard error, allowing for queries that share a table
    width: float


@dataclass(frozen=True)
class Experiment:
    """`fitter` makes a fit from a sampled table and a seed, keeping its schema; by default on the true graph."""

    truth: Network
    rows: int
    methods: Sequence[str] = ("posterior",)
    kinds: Sequence[str] = KINDS
    queries: int = 10  # of each kind, on each table
    level: float = 0.95
    draws: int | None = None
    prior: Prior = Prior()  # noqa: RUF009 (it is frozen)
    fitter: Callable[[Dataset, int], FitAndRows] | None = None
    seed: int = 0

    def run(self, trials: int) -> list[Coverage]:
        """A kind of which the network has no query is left out."""
        totals = np.array(list(track(on_workers(self._trial, range(trials)), "Coverage trials", trials)))
        results = []
        for kind, method in np.ndindex(totals.shape[1:3]):
            asked, held, widths = totals[:, kind, method].T
            if count := asked.sum():
                share = held.sum() / count
                error = np.sqrt(((held - share * asked) ** 2).sum()) / count
                numbers = float(share), float(error), float(widths.sum() / count)
                results.append(Coverage(self.kinds[kind], self.methods[method], int(count), *numbers))
        return results

    def cases(self, kind: str, random: np.random.Generator) -> list[Case]:
        return self._thin_cases(random) if kind == "thin" else typical_cases(self.truth, self.queries, random)

    def _trial(self, trial: int) -> Floats:
        """(kinds, methods, 3): the intervals asked for, those that held the truth, and their widths in all."""
        random = generator(self.seed, self.rows, trial)
        data_seed, fit_seed = random.integers(2**62, size=2).tolist()
        data = sample_dataset(self.truth, self.rows, data_seed)
        if self.fitter is None:
            graph = Graph(self.truth.graph.arcs, self.truth.schema.names)  # cases name variables by position
            fitted = fit_graph(data, graph, None, self.prior, fit_seed, {})
        else:
            fitted = self.fitter(data, fit_seed)
        totals = np.zeros((len(self.kinds), len(self.methods), 3))
        for kind, name in enumerate(self.kinds):
            cases = self.cases(name, random)
            for place, method in enumerate(self.methods):
                options = {"method": method, "level": self.level, "draws": self.draws, "seed": fit_seed}
                with asking(fitted, options) as settings:
                    for case in cases:
                        totals[kind, place] += _judge(fitted, case, settings)
        return totals

    @cached_property
    def _thin_cells(self) -> Ints:
        layout, values = self.truth.layout, self.truth.values
        expected = self.rows * layout.row_sums(exact.family_marginals(self.truth, layout))
        thin = layout.per_cell((expected > 0) & (expected <= _THIN_ROWS))
        return np.flatnonzero(thin & _in_range(values))

    def _thin_cases(self, random: np.random.Generator) -> list[Case]:
        """A variable given all its parents, in a combination that few rows are expected to have."""
        layout, cases = self.truth.layout, []
        for cell in random.permutation(self._thin_cells)[: self.queries].tolist():
            target = int(np.searchsorted(layout.offsets, cell, side="right")) - 1
            *given, state = map(int, np.unravel_index(cell - layout.offsets[target], layout.shape(target)))
            evidence = Evidence(tuple(sorted(zip(layout.parents[target], given, strict=True))))
            cases.append(Case(target, state, evidence, self.truth.values[cell]))
        return cases


def typical_cases(truth: Network, count: int, random: np.random.Generator) -> list[Case]:
    """A random target, given 0 to 4 other variables as they stand in a sampled row."""
    cases: list[Case] = []
    for line in sample_dataset(truth, count * _TRIES_PER_CASE, int(random.integers(2**62))).codes.T:
        target, *given = random.permutation(len(line))[: 1 + random.integers(_MOST_GIVEN + 1)].tolist()
        evidence = Evidence(tuple((variable, int(line[variable])) for variable in sorted(given)))
        answers = exact.Joint(truth.layout, (target,), evidence).run(truth.values)[:, 0]
        if len(states := np.flatnonzero(_in_range(answers))):
            state = int(random.choice(states))
            cases.append(Case(target, state, evidence, answers[state]))
        if len(cases) == count:
            break
    return cases


def _in_range(probabilities: Floats) -> Flags:
    return np.abs(probabilities - 0.5) <= 0.5 - _LEAST_TRUTH + 1e-12


def _judge(fitted: FitAndRows, case: Case, settings: IntervalSettings) -> tuple[float, float, float]:
    try:
        found = list(answer(fitted.fit, (case.target,), case.evidence, settings).values())[case.state]
    except ImpossibleEvidenceError:  # the evidence is possible, so this is a miss
        return 1, 0, 0
    assert found.low is not None and found.high is not None
    return 1, found.low - 1e-12 <= case.truth <= found.high + 1e-12, found.high - found.low

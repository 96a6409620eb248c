"""Everything that a model knows, and so everything that is saved: weighted networks, and never rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from howsure.core.arrays import Flags, Floats
from howsure.core.contradiction import Contradiction
from howsure.core.dataset import Origin
from howsure.core.diagram import Diagram
from howsure.core.errors import HowsureError, TooLargeError
from howsure.core.graph import Graph
from howsure.core.local import Factor, Local, completed
from howsure.core.network import Layout, Network
from howsure.core.schema import Schema
from howsure.core.steps import Steps

PRIORS = ("default", "mle", "laplace", "jeffreys", "bdeu")
SPANNING = ("default", "mle")  # their intervals span several priors' posteriors
_ENOUGH_QUESTIONS = 1000  # a table of a few small variables gives fewer, and its check says little


@dataclass(frozen=True)
class Prior:
    """One of PRIORS, or "expert". `size` is the cases that BDeu or the expert's network is worth."""

    name: str = "default"
    size: float | None = None
    expert: Network | None = None


@dataclass(frozen=True, eq=False)
class Tally:
    """What the data says under one graph, with numbers in their bins.

    With missing cells, `counts` are expected counts, which are not observations. `completions` then holds, for each
    prior that fills them in, the counts of many plausible completed tables as (cells, tables).
    """

    layout: Layout
    counts: Floats
    completions: tuple[Floats, ...] = ()

    @cached_property
    def support(self) -> Floats:
        """The cases in each table row."""
        return self.layout.row_sums(self.counts)

    def of(self, variable: int) -> tuple[Floats, tuple[Floats, ...]]:
        """One table's counts and completions."""
        counts, *completions = (self.layout.table(own, variable) for own in (self.counts, *self.completions))
        return counts, tuple(completions)


@dataclass(frozen=True, eq=False)
class Member:
    """One network that a fit believes in: a graph, with a local model for each variable.

    Its schema starts with the fit's variables, and may go on with some of its own. One that is not `causal` only
    describes how the states go together, so it has no say on interventions, or on numbers within their bins.
    """

    layout: Layout
    locals: tuple[Local, ...]
    weight: float = 1.0
    causal: bool = True

    @cached_property
    def is_tabular(self) -> bool:
        return all(local.is_table for local in self.locals)

    @cached_property
    def groups(self) -> int:
        return max(local.groups for local in self.locals)

    @cached_property
    def lane_cells(self) -> int:
        return sum(local.lane_cells for local in self.locals)

    @cached_property
    def has_zeros(self) -> bool:
        return any(local.has_zeros for local in self.locals)

    @cached_property
    def settled(self) -> Flags:
        return np.concatenate([local.settled for local in self.locals])

    @cached_property
    def design_effects(self) -> Floats:
        return np.concatenate([local.design_effects for local in self.locals])

    def factors(self, variable: int) -> list[Factor]:
        return self.locals[variable].factors()

    @cached_property
    def _tables(self) -> tuple[Floats, set[int]]:
        return np.zeros(self.layout.cells), set()

    def values(self, tables: Iterable[int]) -> Floats:
        """(cells,), in which only these tables are sure to be set, so that a question costs only its own."""
        values, ready = self._tables
        for table in tables:
            if table not in ready:
                self.layout.table(values, table)[:] = self.locals[table].values
                ready.add(table)
        return values

    @cached_property
    def binned(self) -> Layout:
        """The layout of its tables, which have numbers in their bins."""
        schema = self.layout.schema
        return Layout(schema.binned, self.layout.graph) if schema.has_grids else self.layout

    @cached_property
    def network(self) -> Network:
        return Network(self.binned, self.flat(local.values for local in self.locals))

    @cached_property
    def tally(self) -> Tally:
        for local in self.locals:
            if local.counts is None and local.is_uncertain:
                raise TooLargeError(
                    f"{local.family[-1].name!r} has too many parents for a table ({local.shape[0]:,} rows), and is "
                    "held as a regression. Ask about it with query or compare."
                )
        counts = [np.zeros(local.shape) if local.counts is None else local.counts for local in self.locals]
        return Tally(self.binned, self.flat(counts))

    def completed_counts(self, group: int) -> Floats:
        """(cells, tables): the counts of each table that this prior completed. Complete data has one."""
        counts = (self.binned.table(self.tally.counts, own) for own in range(len(self.locals)))
        return self.flat(
            completed(own, local.completions, group) for own, local in zip(counts, self.locals, strict=True)
        )

    def flat(self, tables: Iterable[Floats]) -> Floats:
        """A table for each variable, in the layout's order. One with fewer lanes than the rest repeats its own."""
        cells = self.layout.cells  # refuses tables past the limit before any is made
        parts = [table.reshape(-1, *table.shape[2:]) for table in tables]
        if parts[0].ndim > 1:
            lanes = np.arange(max(part.shape[1] for part in parts))
            parts = [part.take(lanes, axis=1, mode="wrap") for part in parts]
        assert sum(map(len, parts)) == cells
        return np.concatenate(parts)


@dataclass(frozen=True)
class EmRecord:
    """How a table with missing cells or hidden variables was fitted."""

    missing_cells: float
    hidden: tuple[str, ...]
    iterations: int
    converged: bool
    log_likelihood: float | None  # None after an update without the old rows, and where blanks were `sampled`
    max_iter: int
    tolerance: float
    sampled: bool = False  # filled by Gibbs sampling, in place of EM's exact sums


@dataclass(frozen=True)
class HeldOutCheck:
    """How a fit to some of the rows answered random questions about the others.

    `error` is its error over that of counting the same rows. Intervals are made `widening` times as wide, or
    `causal_widening` times where only the graphs have a say.
    """

    rows: float
    questions: int
    error: float
    widening: float
    causal_widening: float


@dataclass(frozen=True, eq=False)
class DesignRecord:
    """How the rows were sampled. Without a cluster column, each row is a cluster."""

    clusters: int
    strata: int
    freedom: float  # of Student's t
    weight_total: float | None  # of survey weights
    pair_effects: Floats | None = None  # for a learned graph, the design effect of each two variables' association


@dataclass(frozen=True, eq=False)
class Fit:
    main: Member  # the one graph that is shown, listed and exported
    prior: Prior = field(default_factory=Prior)
    rows: float = 0
    seed: int = 0
    origin: Origin = field(default_factory=Origin)
    search: Mapping[str, Any] | None = None  # the settings that found the graph, if it was learned
    pool: tuple[Member, ...] = ()  # if any, all that the data allows: answers then come from these
    check: HeldOutCheck | None = None
    em: EmRecord | None = None
    design: DesignRecord | None = None  # None for independent cases
    warnings: tuple[str, ...] = ()  # what every answer from this fit should repeat
    limits: tuple[str, ...] = ()  # what cut the fit short
    contradictions: tuple[Contradiction, ...] = ()  # what the rows said against a given graph
    pools_values: bool = True  # False in a file of format 1, whose pool serves the intervals alone
    inner: int = 0  # how many of the main member's last variables are parts of gates and noisy-ORs
    steps: Steps | None = None  # of a network over time
    diagram: Graph | None = None  # a given graph with confounded pairs, for which `graph` has further arcs
    influence: Diagram | None = None  # the decisions and payoffs of an influence diagram

    @cached_property
    def layout(self) -> Layout:
        """Of the variables that users see."""
        whole = self.main.layout
        return whole.keeping(range(len(whole.sizes) - self.inner)) if self.inner else whole

    @property
    def schema(self) -> Schema:
        return self.layout.schema

    @property
    def graph(self) -> Graph:
        return self.layout.graph

    @property
    def network(self) -> Network:
        """With any inner variables."""
        return self.main.network

    @property
    def hidden(self) -> tuple[str, ...]:
        return () if self.em is None else self.em.hidden

    @cached_property
    def is_uncertain(self) -> bool:
        """False for a network without counts, whose answers have no intervals."""
        return any(local.is_uncertain for local in self.main.locals)

    def members(self, fixed_graph: bool = False, causal: bool = False) -> tuple[Member, ...]:
        """Those that intervals are drawn from."""
        if fixed_graph or not self.pool:
            return (self.main,)
        return tuple(member for member in self.pool if member.causal or not causal)

    def believed(self, fixed_graph: bool = False, causal: bool = False) -> tuple[Member, ...]:
        """Those whose mixture gives the values."""
        return self.members(fixed_graph or not self.pools_values, causal)

    def priors(self, members: Sequence[Member]) -> range:
        """The groups that these members' intervals span.

        Sceptical priors stand in for a measure of the model's error. A pool that was well checked has that measure.
        """
        groups = max(member.groups for member in members)
        checked = self.check is not None and self.check.questions >= _ENOUGH_QUESTIONS and members != (self.main,)
        return range(groups - 1 if checked else 0, groups)

    def widening(self, fixed_graph: bool = False, causal: bool = False) -> float:
        if fixed_graph or self.check is None:
            return 1.0
        return self.check.causal_widening if causal else self.check.widening

    def require_counts(self, purpose: str) -> None:
        if not self.is_uncertain:
            raise HowsureError(
                f"This network has no counts, and {purpose} needs them. Fit it to data, or say how many cases "
                "each table row is worth by loading it with experience= (--experience)."
            )

    def counted(self, purpose: str) -> Tally:
        self.require_counts(purpose)
        return self.main.tally

"""Everything that a model knows, and so everything that is saved: counts or worlds, and never rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from uuid import uuid4

import numpy as np

from howsure.core.arrays import Flags, Floats
from howsure.core.conditional import Refit
from howsure.core.contradiction import Contradiction
from howsure.core.dataset import Origin
from howsure.core.diagram import Diagram
from howsure.core.errors import HowsureError, TooLargeError
from howsure.core.graph import Graph
from howsure.core.local import Local, completed
from howsure.core.network import Layout, Network
from howsure.core.schema import Schema
from howsure.core.steps import Steps

PRIORS = ("default", "mle", "laplace", "jeffreys", "bdeu")
SPANNING = ("default", "mle")  # their intervals span several priors' posteriors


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
    """A graph with a table for each variable. Its schema starts with the fit's variables, with numbers in bins."""

    layout: Layout
    locals: tuple[Local, ...]
    weight: float = 1.0

    @cached_property
    def is_tabular(self) -> bool:
        """False if some family is too wide for its table to be kept."""
        return all(local.counts is not None or not local.is_uncertain for local in self.locals)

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
    def network(self) -> Network:
        return Network(self.layout, self.flat(local.values for local in self.locals))

    @cached_property
    def tally(self) -> Tally:
        for local in self.locals:
            if local.counts is None and local.is_uncertain:
                raise TooLargeError(
                    f"{local.family[-1].name!r} has too many parents for a table ({local.shape[0]:,} rows), and is "
                    "held as a regression. Ask about it with query or compare."
                )
        counts = [np.zeros(local.shape) if local.counts is None else local.counts for local in self.locals]
        return Tally(self.layout, self.flat(counts))

    def completed_counts(self, group: int) -> Floats:
        """(cells, tables): the counts of each table that this prior completed. Complete data has one."""
        counts = (self.layout.table(self.tally.counts, own) for own in range(len(self.locals)))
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


@dataclass(frozen=True, eq=False)
class DesignRecord:
    """How the rows were sampled. Without a cluster column, each row is a cluster."""

    clusters: int
    strata: int
    freedom: float  # of Student's t
    weight_total: float | None  # of survey weights


@dataclass(frozen=True, eq=False)
class Fit:
    main: Member  # the one graph that is shown, listed and exported
    prior: Prior = field(default_factory=Prior)
    rows: float = 0
    seed: int = 0
    origin: Origin = field(default_factory=Origin)
    search: Mapping[str, Any] | None = None  # the settings that found the graph, if it was learned
    numbers: Schema | None = None  # the variables with their histograms, where numbers are kept as numbers
    pool: tuple[Member, ...] = ()  # other graphs, whose tables are drawn from their counts as those of `main` are
    worlds: tuple[Refit, ...] = ()  # if any, answers come from these, and `main` is only their projection
    fixed_worlds: tuple[Refit, ...] = ()  # those of `graph` alone, unless its tables serve
    estimate: tuple[Refit, ...] = ()  # if any, values are these networks' mixture, and not the worlds' mean
    em: EmRecord | None = None
    design: DesignRecord | None = None  # None for independent cases
    warnings: tuple[str, ...] = ()  # what every answer from this fit should repeat
    limits: tuple[str, ...] = ()  # what cut the fit short
    contradictions: tuple[Contradiction, ...] = ()  # what the rows said against a given graph
    identity: str = field(default_factory=lambda: uuid4().hex)  # tells whose worlds an estimate has; never saved
    inner: int = 0  # how many of the main member's last variables are parts of gates and noisy-ORs
    steps: Steps | None = None  # of a network over time
    diagram: Graph | None = None  # a given graph with confounded pairs, for which `graph` has further arcs
    influence: Diagram | None = None  # the decisions and payoffs of an influence diagram

    @cached_property
    def layout(self) -> Layout:
        """Of the variables that users see."""
        whole = self.main.layout
        if self.numbers is not None:
            return Layout(self.numbers, whole.graph)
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

    @property
    def is_pooled(self) -> bool:
        """Whether answers allow for other graphs than `graph`."""
        return bool(self.pool) or self.worlds != self.fixed_worlds

    def members(self, fixed_graph: bool = False) -> tuple[Member, ...]:
        """Those whose tables are drawn from counts."""
        return (self.main,) if fixed_graph or not self.pool else self.pool

    def refits(self, fixed_graph: bool = False) -> tuple[Refit, ...]:
        """The worlds behind intervals, or none where those are drawn from counts."""
        return self.fixed_worlds if fixed_graph else self.worlds

    def believed(self, fixed_graph: bool = False) -> tuple[Member | Refit, ...]:
        """Those that give the values."""
        if fixed_graph and self.is_pooled:
            return self.fixed_worlds if self.fixed_worlds and self.prior.name == "default" else (self.main,)
        return self.estimate or self.worlds or self.members()

    def require_counts(self, purpose: str) -> None:
        if not self.is_uncertain:
            raise HowsureError(
                f"This network has no counts, and {purpose} needs them. Fit it to data, or say how many cases "
                "each table row is worth by loading it with experience= (--experience)."
            )

    def counted(self, purpose: str) -> Tally:
        self.require_counts(purpose)
        return self.main.tally

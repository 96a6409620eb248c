"""Exact questions to a network: what to prune, and how to read the engine's results."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Protocol

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.errors import ImpossibleEvidenceError
from howsure.core.evidence import Evidence
from howsure.core.network import Layout, Network
from howsure.core.schema import Schema, Variable
from howsure.inference import engine
from howsure.inference.plan import compile_plan


class Question(Protocol):
    """Numbers that depend on a network's tables. `values` is (cells, lanes), and only `tables` of it are read."""

    tables: Sequence[int]
    results: int

    def run(self, values: Floats) -> Floats: ...

    def gradient(self, values: Floats, result: int) -> tuple[Floats, Floats]: ...


class Product:
    """Some of a network's tables under evidence, planned once and run on any number of lanes."""

    def __init__(self, layout: Layout, tables: Sequence[int], evidence: Evidence, targets: Sequence[int] = ()) -> None:
        self.layout = layout
        self.tables = tables
        self.fixed = dict((*evidence.hard, *evidence.do))
        soft = dict(evidence.soft)
        for target in targets:
            if target in self.fixed:  # a target keeps its axis, so it can't be sliced away
                state = self.fixed.pop(target)
                soft[target] = tuple(float(other == state) for other in range(layout.sizes[target]))
        self.plan = compile_plan(layout, tables, self.fixed, list(soft), targets)
        self.weights = np.array([weight / max(weights) for weights in soft.values() for weight in weights])
        self.log_scale = sum(math.log(max(weights)) for weights in soft.values())

    def log_total(self, values: Floats) -> Floats:
        return engine.forward(self.plan, values, self.weights).log_totals + self.log_scale

    def _derivatives(self, values: Floats, seeds: Floats) -> engine.Backward:
        cells, size = self.plan.cells, self.layout.cells
        return engine.backward(self.plan, values, self.weights, bins=cells, size=size, seeds=seeds, times_input=False)


class Joint(Product):
    """The distribution of the targets given the evidence, with the first target slowest."""

    def __init__(self, layout: Layout, targets: Sequence[int], evidence: Evidence) -> None:
        tables = ancestral_tables(layout, [*targets, *evidence.observed], evidence)
        linked = linked_tables(layout, tables, targets, evidence)
        soft = tuple(pair for pair in evidence.soft if pair[0] in linked)
        super().__init__(layout, sorted(linked), Evidence(evidence.hard, soft, evidence.do), targets)
        self.results = self.plan.results

    def run(self, values: Floats) -> Floats:
        """(results, lanes). A lane in which the evidence is impossible holds NaN."""
        return engine.forward(self.plan, values, self.weights).shares

    def gradient(self, values: Floats, result: int) -> tuple[Floats, Floats]:
        """One result in each lane, and its derivative by each of the layout's cells, taken as a free number."""
        seeds = (np.arange(self.results) == result).astype(np.float64)
        inside, outside = self._derivatives(values, seeds), self._derivatives(values, 1 - seeds)
        share, cells = inside.shares[result], self.plan.cells
        with np.errstate(invalid="ignore"):
            inside.sums[cells] = (1 - share) * inside.sums[cells] - share * outside.sums[cells]
        return share, inside.sums


class EvidenceProbability(Product):
    results = 1

    def __init__(self, layout: Layout, evidence: Evidence) -> None:
        super().__init__(layout, ancestral_tables(layout, evidence.observed, evidence), evidence)

    def run(self, values: Floats) -> Floats:
        return np.exp(self.log_total(values))[None]

    def gradient(self, values: Floats, result: int) -> tuple[Floats, Floats]:
        relative = self._derivatives(values, np.ones(1))
        probability = np.exp(relative.log_totals + self.log_scale)
        return probability, probability * relative.sums


class Marginals(Product):
    """Every variable's distribution given the evidence, from one backward pass. States are in schema order."""

    def __init__(self, layout: Layout, evidence: Evidence, variables: int | None = None) -> None:
        """With `variables`, only the first so many are results."""
        super().__init__(layout, ancestral_tables(layout, range(len(layout.sizes)), evidence), evidence)
        self.evidence = evidence
        self.state_starts = np.cumsum([0, *layout.sizes])
        self.results = int(self.state_starts[-1 if variables is None else variables])

    def run(self, values: Floats) -> Floats:
        bins = self.layout.cell_states[self.plan.cells]
        sums, _, log_totals = engine.backward(self.plan, values, self.weights, bins=bins, size=self.state_starts[-1])
        for variable, state in self.fixed.items():
            sums[self.state_starts[variable] + state] = 1.0
        sums[:, log_totals == -np.inf] = np.nan
        return np.minimum(sums, 1.0, out=sums)[: self.results]

    def gradient(self, values: Floats, result: int) -> tuple[Floats, Floats]:
        variable = int(np.searchsorted(self.state_starts, result, side="right")) - 1
        return joint(self.layout, (variable,), self.evidence).gradient(values, result - self.state_starts[variable])


@lru_cache(maxsize=256)
def joint(layout: Layout, targets: tuple[int, ...], evidence: Evidence) -> Joint:
    return Joint(layout, targets, evidence)


@lru_cache(maxsize=256)
def probability(layout: Layout, given: Evidence) -> EvidenceProbability:
    return EvidenceProbability(layout, given)


def impossible(schema: Schema, evidence: Evidence) -> ImpossibleEvidenceError:
    return ImpossibleEvidenceError(
        f"The evidence {evidence.describe(schema)} is impossible: the model gives it probability 0. "
        "Check the evidence, or fit with a prior that allows for cases not yet seen."
    )


def most_probable(network: Network, evidence: Evidence) -> tuple[list[int], float]:
    """The most probable state of all variables together, and its probability given the evidence."""
    layout = network.layout
    product = Product(layout, ancestral_tables(layout, range(len(layout.sizes)), evidence), evidence)
    codes = np.array([[product.fixed.get(variable, 0)] for variable in range(len(layout.sizes))], np.int16)
    best = engine.trace(product.plan, network.values, product.weights, codes, None)[0] + product.log_scale
    if best == -np.inf:
        raise impossible(network.schema, evidence)
    return codes[:, 0].tolist(), math.exp(best - product.log_total(network.values)[0])


def family_marginals(network: Network, layout: Layout) -> Floats:
    """The network's probability for each cell of `layout`, whose variables it has, in any graph and order of states."""
    cells = np.empty(layout.cells)
    for variable in range(len(layout.sizes)):
        cells[layout.span(variable)] = family_marginal(network, layout.variables(variable)).ravel()
    return cells


def family_marginal(network: Network, family: Sequence[Variable]) -> Floats:
    targets = [network.schema.index(member.name) for member in family]
    shares = Joint(network.layout, targets, Evidence()).run(network.values)
    states = [[network.schema[member.name].index(state) for state in member.states] for member in family]
    return shares.reshape([network.layout.sizes[target] for target in targets])[np.ix_(*states)]


def ancestral_tables(layout: Layout, variables: Iterable[int], evidence: Evidence) -> list[int]:
    """The tables of the variables and their ancestors: the rest sum to 1. An intervention removes a table."""
    forced = {variable for variable, _ in evidence.do}
    found, waiting = set(), list(variables)
    while waiting:
        variable = waiting.pop()
        if variable not in found and variable not in forced:
            found.add(variable)
            waiting += layout.parents[variable]
    return sorted(found)


def linked_tables(layout: Layout, tables: Sequence[int], targets: Sequence[int], evidence: Evidence) -> set[int]:
    """The tables that reach a target through variables that aren't fixed. The rest scale every answer alike."""
    fixed = {variable for variable, _ in (*evidence.hard, *evidence.do)}
    tables_with: dict[int, list[int]] = {}
    for table in tables:
        for member in layout.family(table):
            if member not in fixed:
                tables_with.setdefault(member, []).append(table)
    linked, waiting = set(), list(targets)
    while waiting:
        for table in tables_with.pop(waiting.pop(), ()):
            if table not in linked:
                linked.add(table)
                waiting += layout.family(table)
    return linked

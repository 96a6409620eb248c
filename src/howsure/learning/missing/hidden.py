"""Variables that no row holds: EM from many random starts, and the number of states by BIC."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.dataset import MISSING, Dataset
from howsure.core.errors import TooLargeError
from howsure.core.fit import Prior
from howsure.core.graph import Graph
from howsure.core.network import Layout
from howsure.core.parallel import generator, on_workers
from howsure.core.progress import track
from howsure.core.schema import Schema, Variable
from howsure.core.streams import Stream
from howsure.learning.missing.alignment import commonest_first
from howsure.learning.missing.em import EmSettings, Expectation, Solution, maximize, softened
from howsure.learning.missing.identifiability import excess_parameters
from howsure.learning.priors import estimate, pseudo_counts

Hidden: TypeAlias = Mapping[str, Variable | None]  # None leaves the number of states to BIC

MOST_HIDDEN_STATES = 100
_STARTS, _TRIAL_STEPS, _FINALISTS = 16, 20, 4


class Solved(NamedTuple):
    data: Dataset  # with a blank column for each hidden variable
    expectation: Expectation
    solution: Solution
    warnings: tuple[str, ...] = ()

    @property
    def bic(self) -> float:
        penalty = math.log(max(self.data.rows, 1)) / 2 * self.expectation.layout.free_parameters
        return self.solution.log_likelihood - penalty


def numbered(name: str, size: int) -> Variable:
    return Variable(name, tuple(str(state + 1) for state in range(size)), declared=True)


def with_blanks(data: Dataset, schema: Schema) -> Dataset:
    """The data in this schema, blank in the variables that it lacks."""
    if data.schema == schema:
        return data
    codes = np.full((len(schema), len(data)), MISSING, np.int16)
    codes[[schema.index(name) for name in data.variables]] = data.codes
    return replace(data, schema=schema, codes=codes)


def solve_hidden(data: Dataset, graph: Graph, hidden: Hidden, prior: Prior, settings: EmSettings, seed: int) -> Solved:
    """`data` holds the graph's other variables."""

    def solve(variables: Mapping[str, Variable]) -> Solved:
        schema = Schema(tuple(variables.get(name) or data.schema[name] for name in graph.variables))
        places, rows = [schema.index(name) for name in hidden], with_blanks(data, schema)
        best = restarted(expectation := Expectation(Layout(schema, graph), rows), places, prior, settings, seed)
        counts, values = commonest_first(expectation.layout, places * (prior.expert is None), best.counts, best.values)
        return Solved(rows, expectation, best._replace(counts=counts, values=values))

    return sized(hidden, solve, prior, lambda layout: excess_parameters(layout, list(hidden)))


def sized(
    hidden: Hidden, solve: Callable[[Mapping[str, Variable]], Solved], prior: Prior,
    doubts: Callable[[Layout], Iterable[str]] = lambda _: (),
) -> Solved:  # fmt: skip
    """With the numbers of states that were given or that BIC prefers, and warnings where the data can't bear them."""
    tried: dict[tuple[int, ...], Solved] = {}

    def solved(sizes: Mapping[str, int]) -> Solved:
        if (key := tuple(sizes.values())) not in tried:
            variables = {
                name: own if own is not None and len(own.states) == sizes[name] else numbered(name, sizes[name])
                for name, own in hidden.items()
            }
            tried[key] = solve(variables)
        return tried[key]

    def bic(sizes: Mapping[str, int]) -> float:
        try:
            return solved(sizes).bic
        except TooLargeError:
            return -math.inf

    sizes = {name: 2 if own is None else len(own.states) for name, own in hidden.items()}
    free = [name for name, own in hidden.items() if own is None]
    while (best := max([sizes, *_neighbours(sizes, free)], key=bic)) != sizes:
        sizes = best
    found = solved(sizes)
    warnings = list(doubts(found.expectation.layout))
    for name, size in sizes.items():
        if size == 1:
            warnings.append(f"The data shows no sign of the hidden {name!r}: BIC gives it a single state.")
        elif not warnings and prior.expert is None and bic(sizes | {name: size - 1}) > found.bic:
            warnings.append(
                f"The data can't identify {size} states of the hidden {name!r}: by BIC, {size - 1} would do better. "
                'Give it fewer, or "auto".'
            )
    return found._replace(warnings=tuple(warnings))


def _neighbours(sizes: dict[str, int], free: list[str]) -> Iterator[dict[str, int]]:
    for name in free:
        for size in (sizes[name] - 1, sizes[name] + 1):
            if 0 < size <= MOST_HIDDEN_STATES:
                yield sizes | {name: size}


def restarted(expectation: Expectation, hidden: list[int], prior: Prior, settings: EmSettings, seed: int) -> Solution:
    """Short runs from many starts, of which the best few go on. An expert's network is the one start it needs."""
    layout, pseudo = expectation.layout, pseudo_counts(prior, expectation.layout)
    if prior.expert is not None:
        start = softened(layout, estimate(layout, np.zeros(layout.cells), prior))
        return maximize(expectation, pseudo, settings, start)
    trial = replace(settings, max_iter=min(settings.max_iter, _TRIAL_STEPS))
    starts = _random_starts(layout, expectation.first_guess(pseudo), hidden, seed)
    trials = track(on_workers(partial(maximize, expectation, pseudo, trial), starts), "Random starts", _STARTS)
    finalists = sorted(trials, key=_objective, reverse=True)[:_FINALISTS]
    return max(on_workers(partial(_finished, expectation, pseudo, settings), finalists), key=_objective)


def _random_starts(layout: Layout, guess: Floats, hidden: list[int], seed: int) -> Iterator[Floats]:
    """Uniform tables are a fixed point of EM, so those that depend on a hidden variable start at random."""
    below = np.array([not set(hidden).isdisjoint(parents) for parents in layout.parents])
    scattered = layout.per_cell(below[layout.row_variables])
    for start in range(_STARTS):
        drawn = layout.normalize(generator(seed, Stream.HIDDEN_STARTS, start).exponential(size=layout.cells))
        yield softened(layout, np.where(scattered, drawn, guess))


def _finished(expectation: Expectation, pseudo: Floats, settings: EmSettings, trial: Solution) -> Solution:
    if trial.converged or trial.iterations >= settings.max_iter:
        return trial
    rest = maximize(expectation, pseudo, replace(settings, max_iter=settings.max_iter - trial.iterations), trial.values)
    return rest._replace(iterations=trial.iterations + rest.iterations)


def _objective(solution: Solution) -> float:
    return solution.objectives[-1]

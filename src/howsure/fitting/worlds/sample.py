"""A table as the worlds see it: distinct lines of points, with a weight for each line in each world."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from howsure.core.arrays import Codes, Flags, Floats, Singles
from howsure.core.dataset import MISSING, Dataset, Design
from howsure.core.schema import Schema
from howsure.learning.local.cases import combinations

_MOST_COPIES = 2**15  # past this many lines with blanks, a line's cases are filled in groups
_LARGEST_BALANCED = 64  # worlds in one Hadamard matrix


@dataclass(frozen=True, eq=False)
class Sample:
    """The first axis of `codes` and of each of `ranges` is 1, or the worlds where each has lines of its own.

    A cell that is not known exactly is MISSING. For a variable with censored cells, `ranges` has each line's first
    point and the one past its last.
    """

    schema: Schema
    codes: Codes  # (1 or worlds, variables, lines)
    ranges: Mapping[int, Codes]  # (1 or worlds, 2, lines)
    weights: Floats
    cases: Floats  # the rows that each line stands for
    world_weights: Singles  # (worlds, lines)
    effects: Mapping[int, Floats] = field(default_factory=dict)  # under a design: the cases worth one, by state
    fitted_on: Mapping[int, Flags] = field(default_factory=dict)  # the lines that tell of a variable, if not all

    @property
    def rows(self) -> float:
        return float(self.weights.sum())

    @property
    def blank_cases(self) -> float:
        """The cells of which nothing is known, with weights counted."""
        blank = [
            np.diff(self.ranges_of(variable)[0], axis=0)[0] == size
            if variable in self.ranges
            else self.codes[0, variable] == MISSING
            for variable, size in enumerate(self.schema.fine.sizes)
        ]
        return float(sum(self.weights @ (lines & self.fitted_on.get(at, True)) for at, lines in enumerate(blank)))

    def ranges_of(self, variable: int) -> Codes:
        if variable in self.ranges:
            return self.ranges[variable]
        codes, size = self.codes[:, variable], self.schema.fine.sizes[variable]
        return np.stack((np.maximum(codes, 0), np.where(codes == MISSING, size, codes + 1)), axis=1).astype(np.int16)

    def of_worlds(self, worlds: slice) -> "Sample":
        def part(array: Codes) -> Codes:
            return array[worlds] if len(array) > 1 else array

        ranges = {variable: part(ends) for variable, ends in self.ranges.items()}
        return replace(self, codes=part(self.codes), ranges=ranges, world_weights=self.world_weights[worlds])


def sample_of(
    data: Dataset, worlds: int, random: np.random.Generator, *, whole: bool = False,
    fitted_on: Mapping[int, Flags] | None = None,
) -> Sample:  # fmt: skip
    """The same whatever the order of the rows and columns. `whole` weights are Efron's, and the others Rubin's."""
    codes, ranges, design, fitted_on = data.fine.codes, point_ranges(data), data.design, fitted_on or {}
    by_name = sorted(range(len(data.schema)), key=data.variables.__getitem__)
    keys = [codes[variable] + 1 for variable in by_name]
    keys += [end for variable in by_name if variable in ranges for end in ranges[variable]]
    keys += [*(lines.astype(np.int16) for lines in fitted_on.values()), *([] if design is None else [design.clusters])]
    kinds = combinations(np.array(keys), [int(key.max(initial=0)) + 1 for key in keys])[1]
    examples = np.empty(kinds.max(initial=-1) + 1, np.int64)
    examples[kinds] = np.arange(len(kinds))
    weights, cases = (np.asarray(np.bincount(kinds, part), float) for part in (data.line_weights, data.line_cases))
    blank = codes == MISSING
    blank[list(fitted_on)] &= np.array(list(fitted_on.values()), bool).reshape(-1, len(data))
    holed = blank.any(axis=0)[examples]
    copies = np.ceil(cases / max(1, cases[holed].sum() / max(_MOST_COPIES, holed.sum())) - 1e-9)
    copies = np.where(holed, np.maximum(copies, 1), 1).astype(np.int64) * (weights > 0)
    lines, weights = np.repeat(examples, copies), np.repeat(weights / np.maximum(copies, 1), copies)
    cases = np.repeat(cases / np.maximum(copies, 1), copies)
    random = _keyed(random, np.array(keys)[:, lines])
    codes, effects = codes.take(lines, axis=1), {}
    if design is None:
        world_weights = case_weights(weights, worlds, random, whole)
    else:
        factors = cluster_factors(design, worlds, random).astype(np.float32)
        world_weights = factors[:, design.clusters[lines]] * weights.astype(np.float32)
        totals = np.bincount(design.clusters, data.line_weights)
        effects = {
            at: _state_effects(codes[at], len(variable.states), world_weights, totals @ totals / totals.sum())
            for at, variable in enumerate(data.schema)
            if variable.grid is None
        }
    ranges = {variable: ends[None][..., lines] for variable, ends in ranges.items()}
    fitted_on = {variable: chosen[lines] for variable, chosen in fitted_on.items()}
    return Sample(data.schema, codes[None], ranges, weights, cases, world_weights, effects, fitted_on)


def _state_effects(codes: Codes, size: int, world_weights: Singles, cluster_size: float) -> Floats:
    """Each state's design effect. One with few cases shows little of it, and may come in whole clusters."""
    counts = np.array([np.bincount(codes + 1, weights, size + 1)[1:] for weights in world_weights])
    shares = counts.sum(axis=0) / (counts.sum() or 1)
    seen = (counts - counts.sum(axis=1, keepdims=True) * shares).var(axis=0)
    return np.maximum((seen + cluster_size) / (counts.mean(axis=0) * (1 - shares) + 1), 1)


def _keyed(random: np.random.Generator, lines: np.ndarray) -> np.random.Generator:
    """A stream that takes the lines to repeat. Given each line's weights, the worlds' tables would tell its cells."""
    digest = hashlib.sha256(lines.astype("<i4").tobytes()).digest()
    return np.random.default_rng([int(random.integers(2**62)), int.from_bytes(digest)])


def point_ranges(data: Dataset) -> dict[int, Codes]:
    """For each censored variable, (2, lines): the first point that a line allows, and one past its last."""
    found = {}
    for position, variable in enumerate(data.schema):
        if variable.name in data.bounds and (grid := variable.grid) is not None:
            codes, bounds = data.fine.codes[position], data.bounds[variable.name]
            first, stop = np.searchsorted(grid.points, np.nan_to_num(bounds), side="right")
            first = np.minimum(first, len(grid.points) - 1)
            known = np.where(codes == MISSING, [[0], [len(variable.cell_states)]], [codes, codes + 1])
            found[position] = np.where(np.isnan(bounds[0]), known, [first, np.maximum(stop, first + 1)]).astype(
                np.int16
            )
    return found


def case_weights(weights: Floats, worlds: int, random: np.random.Generator, whole: bool = False) -> Singles:
    """Each line's weights have its own weight as their mean, so the worlds' mean has little error of its own."""
    if whole:
        return random.multinomial(max(1, round(weights.sum())), weights / weights.sum(), worlds).astype(np.float32)
    drawn = random.standard_gamma(weights.astype(np.float32), (worlds, len(weights)), np.float32) + np.float32(1e-20)
    drawn *= (weights / drawn.mean(axis=0, dtype=np.float64)).astype(np.float32)
    return drawn


def cluster_factors(design: Design, worlds: int, random: np.random.Generator) -> Floats:
    """A Dirichlet in each stratum, with the variance of Rao and Wu's bootstrap. Of two clusters, each is taken in
    half of the worlds, as in balanced repeated replication.
    """
    sizes = np.bincount(design.strata)[design.strata]
    shapes = np.maximum((sizes - 2) / sizes, 1e-3)
    logs = np.log(random.standard_gamma(shapes + 1, (worlds, len(sizes))))
    logs -= random.standard_exponential(logs.shape) / shapes
    order = np.argsort(design.strata, kind="stable")
    starts = np.flatnonzero(np.diff(design.strata[order], prepend=-1))
    pairs = starts[sizes[order[starts]] == 2]
    halves = _balanced_halves(worlds, len(pairs), random)
    logs[:, order[pairs]], logs[:, order[pairs + 1]] = np.where([halves, ~halves], 0, -np.inf)
    factors = np.exp(logs - np.maximum.reduceat(logs[:, order], starts, axis=1)[:, design.strata]) + 1e-12
    for _ in range(8):  # in turn, each cluster's mean over the worlds and each stratum's within a world become 1
        factors /= factors.mean(axis=0)
        factors *= sizes / np.add.reduceat(factors[:, order], starts, axis=1)[:, design.strata]
    return factors


def _balanced_halves(worlds: int, strata: int, random: np.random.Generator) -> Flags:
    """(worlds, strata). Hadamard's columns are orthogonal, so a total's variance has no error from so few worlds."""
    from scipy.linalg import hadamard

    size = math.gcd(worlds, _LARGEST_BALANCED)
    columns = np.tile(hadamard(size)[:, 1:] > 0, (worlds // size, 1))
    return np.hstack([random.permutation(columns) for _ in range(strata // (size - 1) + 1)])[:, :strata]

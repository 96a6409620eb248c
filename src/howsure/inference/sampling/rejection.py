"""Forward sampling of 64 cases to a word, keeping those that agree with the evidence: for networks of gates.

Gibbs chains stick on gates, and weights that favour failures can miss a whole way of failing, both without a sign.
These cases are independent and unweighted, so their count tells the error; and a gate costs a few bit operations.
"""

import math
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from howsure.core.arrays import Flags, Floats, Ints
from howsure.core.errors import TooLargeError
from howsure.core.jit import kernel
from howsure.core.network import Network
from howsure.core.parallel import generator, on_threads
from howsure.core.progress import track
from howsure.inference.sampling.problem import Problem, Sampled

Words = NDArray[np.uint64]

_WORDS = 32
_BLOCK = 64 * _WORDS
_TASK_BLOCKS = 128
_GATED_SHARE = 1 / 3
_MOST_JOINT_STATES = 4096
# Cases of the rarer outcome: enough to stop at, the fewest whose error is near enough to normal, and for each draw.
_WANTED_HITS, _FEWEST_HITS, _DRAW_HITS = 2500, 50, 25
_FEWEST_KEPT, _DRAW_KEPT = 100_000, 2000
_UNMET_HITS = 3  # what a state that no case met may still be worth
# Work is counted in operations on a word, of which a second has about 10**9.
_MOST_WORK, _RANDOM_WORK = 1e10, 30


def is_gated(network: Network) -> bool:
    """Whether many of the tables that have parents leave nothing to chance."""
    children = (variable for variable, parents in enumerate(network.layout.parents) if parents)
    certain = [network.table(variable).max(axis=1).min() == 1 for variable in children]
    return bool(certain) and sum(certain) >= _GATED_SHARE * len(certain)


class Counts(NamedTuple):
    hits: Ints  # by result
    kept: int
    samples: int


class Rejection:
    """With no targets at all, the results are whether the evidence holds, and whether it doesn't."""

    def __init__(self, problem: Problem, values: Floats) -> None:
        self.problem, layout, starts = problem, problem.layout, problem.state_starts
        self._values, self._of_evidence = values, problem.targets == ()
        if problem.targets is None:
            self._planes = np.arange(problem.results)[:, None]
        elif problem.results > _MOST_JOINT_STATES:
            raise TooLargeError("This network is too wide to ask about so many variables at once. Ask about fewer.")
        else:
            states = (range(starts[target], starts[target + 1]) for target in problem.targets)
            self._planes = np.array(list(product(*states)), np.int64)
        # A finding on a variable without parents is only a setting, and costs no cases.
        settings = dict(problem.evidence.do) | {
            variable: state
            for variable, state in problem.evidence.hard
            if not (layout.parents[variable] or self._of_evidence) and layout.table(values, variable)[0, state] > 0
        }
        self._set = np.array([starts[variable] + state for variable, state in settings.items()], np.int64)
        self._order = np.array([table for table in problem.tables if table not in settings], np.int64)
        self._observed: Flags = np.isin(self._order, problem.evidence.observed)
        work = self._planes.size / 64
        for table in self._order.tolist():
            rows = layout.table(values, table)
            work += len(rows) * len(layout.family(table)) / 64 + _RANDOM_WORK * (1 - rows.max(axis=1)).sum()
        self._affordable = max(round(_MOST_WORK / max(work, 1)), _BLOCK)

    def estimate(self, samples: int | None, key: tuple[int, ...]) -> tuple[Sampled, int]:
        """From so many `samples`, or as many as it takes and can be afforded. With those that one draw would need."""
        found, most = self._counts(self._values, samples or _FEWEST_KEPT, (*key, 0)), samples or self._affordable
        while found.samples < most and (shortfall := self._shortfall(found, _WANTED_HITS, _FEWEST_KEPT)) > 1:
            more = min(round(found.samples * min(shortfall, 8)), most - found.samples)
            counts = self._counts(self._values, more, (*key, found.samples))
            found = Counts(found.hits + counts.hits, found.kept + counts.kept, found.samples + counts.samples)
        if (shortfall := self._shortfall(found, _FEWEST_HITS, _FEWEST_HITS)) > 1:
            what = "the evidence" if found.kept < _FEWEST_HITS else "the rarer outcome"
            raise _too_rare(
                f"{what} came up in only {min(self._rarer(found), found.kept):,} of {found.samples:,} samples",
                2 * shortfall * found.samples,
            )
        shares = found.hits / found.kept
        open_results = np.ones(2, bool) if self._of_evidence else self.problem.open_results
        errors = np.where(open_results, np.sqrt(shares * (1 - shares) * found.kept + _UNMET_HITS**2) / found.kept, 0.0)
        per_draw = math.ceil(found.samples * self._shortfall(found, _DRAW_HITS, _DRAW_KEPT))
        return Sampled(shares, errors, np.full(len(shares), float(found.kept)), None, found.samples), per_draw

    def require_affordable(self, needed: int, samples: int | None) -> None:
        if needed > 2 * max(samples or 0, self._affordable):
            raise _too_rare("the outcome is too rare to sample in every draw of its interval", needed / 2)

    def estimate_twice(self, values: Floats, samples: int, key: tuple[int, ...]) -> Floats:
        """Two independent estimates in each lane of `values`, as (2, results, lanes); NaN where no case was kept."""

        def once(run: int) -> Floats:
            found = self._run(np.ascontiguousarray(values[:, run // 2]), math.ceil(samples / _BLOCK), (*key, run))
            return found.hits / (found.kept or np.nan)

        runs = range(2 * values.shape[1])
        found = np.array(list(track(on_threads(once, runs), "Sampling", len(runs))))
        return found.reshape(values.shape[1], 2, -1).transpose(1, 2, 0)

    def _rarer(self, found: Counts) -> int:
        """The cases of the second likeliest result, where one answer is asked for and the evidence leaves it open."""
        if self.problem.targets is None or not (self._of_evidence or self.problem.open_results.any()):
            return found.kept
        return int(np.sort(found.hits)[-2])

    def _shortfall(self, found: Counts, hits: int, kept: int) -> float:
        """By what factor the samples must grow to have so many."""
        return max(hits / max(self._rarer(found), 0.5), kept / max(found.kept, 0.5))

    def _counts(self, values: Floats, samples: int, key: tuple[int, ...]) -> Counts:
        blocks = math.ceil(samples / _BLOCK)
        firsts = range(0, blocks, _TASK_BLOCKS)
        tasks = on_threads(lambda first: self._run(values, min(_TASK_BLOCKS, blocks - first), (*key, first)), firsts)
        hits, kept, drawn = zip(*track(tasks, "Sampling", len(firsts)), strict=True)
        return Counts(np.sum(hits, axis=0), sum(kept), sum(drawn))

    def _run(self, values: Floats, blocks: int, key: tuple[int, ...]) -> Counts:
        problem, hits = self.problem, np.zeros(len(self._planes), np.int64)
        starts, members, _ = problem.layout.family_arrays
        kept = _count(
            values, self._order, np.array(problem.layout.offsets), starts, members, self._set, self._observed,
            problem.state_starts, problem.likelihoods, self._planes, blocks, generator(*key), hits,
        )  # fmt: skip
        samples = blocks * _BLOCK
        return (
            Counts(np.array([kept, samples - kept]), samples, samples)
            if self._of_evidence
            else Counts(hits, kept, samples)
        )


def _too_rare(reason: str, samples: float) -> TooLargeError:
    return TooLargeError(
        f"This network of gates is too wide for an exact answer, and {reason}, so no answer could be trusted. Ask "
        f"about a part of it, give the states of some shared causes, or try samples={float(f'{samples:.1e}'):.0f} "
        "(--samples) or more."
    )


@kernel
def _count(
    values: Floats, order: Ints, offsets: Ints, starts: Ints, members: Ints, settings: Ints, observed: Flags,
    state_starts: Ints, likelihoods: Floats, results: Ints, blocks: int, random: np.random.Generator, hits: Ints,
) -> int:  # fmt: skip
    """A state's plane has a bit for each case of a block. Adds to `hits`, and returns the cases that were kept."""
    ones, total = ~np.uint64(0), 0
    planes = np.zeros((state_starts[-1], _WORDS), np.uint64)
    mask, kept = np.empty(_WORDS, np.uint64), np.empty(_WORDS, np.uint64)
    for plane in settings:
        planes[plane] = ones
    for _ in range(blocks):
        kept[:] = ones
        for index in range(len(order)):
            variable = order[index]
            first, size = state_starts[variable], state_starts[variable + 1] - state_starts[variable]
            planes[first : first + size] = 0
            for row in range((offsets[variable + 1] - offsets[variable]) // size):
                mask[:], rest = ones, row
                for k in range(starts[variable + 1] - 2, starts[variable] - 1, -1):
                    parent = state_starts[members[k]]
                    rest, state = divmod(rest, state_starts[members[k] + 1] - parent)
                    for word in range(_WORDS):
                        mask[word] &= planes[parent + state, word]
                cell, likeliest = offsets[variable] + row * size, 0
                for state in range(size):
                    likeliest = state if values[cell + state] > values[cell + likeliest] else likeliest
                left = 1.0
                for state in range(size):
                    if state != likeliest and values[cell + state] > 0:
                        _move(mask, planes[first + state], values[cell + state] / left, random)
                        left -= values[cell + state]
                for word in range(_WORDS):
                    planes[first + likeliest, word] |= mask[word]
            for state in range(first, first + size * observed[index]):
                mask[:] = 0
                if likelihoods[state] == 1:
                    continue
                if likelihoods[state] > 0:
                    _move(planes[state].copy(), mask, likelihoods[state], random)
                for word in range(_WORDS):
                    kept[word] &= mask[word] | ~planes[state, word]
        total += _bits(kept)
        for result in range(len(results)):
            mask[:] = kept
            for plane in results[result]:
                for word in range(_WORDS):
                    mask[word] &= planes[plane, word]
            hits[result] += _bits(mask)
    return total


@kernel
def _move(source: Words, target: Words, chance: float, random: np.random.Generator) -> None:
    """Move each bit with that chance, by leaping from one that moves to the next."""
    scale = -1 / math.log1p(-chance)
    place = np.floor(random.standard_exponential() * scale)
    while place < _BLOCK:
        word = int(place) >> 6
        bit = source[word] & (np.uint64(1) << np.uint64(int(place) & 63))
        source[word] ^= bit
        target[word] |= bit
        place += 1 + np.floor(random.standard_exponential() * scale)


@kernel
def _bits(words: Words) -> int:
    count = 0
    for word in words:
        while word:  # the compiler knows this for a population count
            word &= word - np.uint64(1)
            count += 1
    return count

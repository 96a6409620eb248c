"""The first half of the PC algorithm: which pairs no set of other variables separates (Colombo and Maathuis 2014)."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, islice
from typing import TypeAlias

import numpy as np

from howsure.core.arrays import Flags, Floats
from howsure.learning.independence.tester import Test, Tested
from howsure.learning.structure.clock import Clock
from howsure.learning.structure.constraints import Constraints

Pair: TypeAlias = tuple[int, int]  # the smaller first
Independence: TypeAlias = Callable[[Sequence[Test]], Tested]

MOST_SETS = 1000  # of one size for one pair: in a dense graph, their number grows exponentially
_BATCH = 512  # tests between looks at the clock
_PAIRS_IF_UNFINISHED = 2  # for each variable


@dataclass(eq=False)
class Skeleton:
    alpha: float
    joined: Flags
    strengths: Floats  # of each pair's dependence, given whatever weakened it most
    separators: dict[Pair, tuple[Test, float]] = field(default_factory=dict)  # with their p-values
    is_thorough: bool = True


def find_skeleton(
    test: Independence, constraints: Constraints, sizes: Sequence[int], most_strata: float, alpha: float, clock: Clock
) -> Skeleton:
    """Neighbours are frozen while sets of one size are tried, so the order of the pairs has no say.

    A test with over `most_strata` would find independence for mere lack of cases, and is not made.
    """
    allowed, required = constraints.allowed, constraints.required | constraints.required.T
    found = Skeleton(alpha, allowed | allowed.T, np.full(allowed.shape, np.inf))
    # A pair that the user keeps apart is tested too, since what separates it tells of colliders.
    pairs = [pair for pair in combinations(range(len(allowed)), 2) if not required[pair]]
    for size in range(len(allowed) - 1):
        ranked = np.argsort(-found.strengths, axis=1, kind="stable")
        is_possible = np.take_along_axis(found.joined & allowed, ranked, axis=1)
        parents = [order[possible].tolist() for order, possible in zip(ranked, is_possible, strict=True)]
        untried = {pair: _tests(pair, size, parents, sizes, most_strata, found) for pair in pairs}
        is_tested, turn = False, 1
        # Most pairs part at the first try, so each gets one test, and then ever more at a time.
        while batch := [each for tests in untried.values() for each in islice(tests, turn)]:
            for first in clock.over(range(0, len(batch), _BATCH)):
                _record(found, batch[first : first + _BATCH], test)
            if clock.ran_out:
                found.joined = required | _strongest(found)
                return found
            untried = {pair: untried[pair] for pair in map(_pair, batch) if pair not in found.separators}
            is_tested, turn = True, 2 * turn
        if not is_tested:
            break
        pairs = [pair for pair in pairs if pair not in found.separators]
    return found


def _strongest(found: Skeleton) -> Flags:
    """An unfinished skeleton is far too dense to fit."""
    tested = found.joined & np.isfinite(found.strengths)
    strongest = np.sort(found.strengths[np.triu(tested)])[-_PAIRS_IF_UNFINISHED * len(tested) :]
    return tested & (found.strengths >= strongest.min(initial=np.inf))


def _pair(test: Test) -> Pair:
    return (test[0], test[1]) if test[0] < test[1] else (test[1], test[0])


def _tests(
    pair: Pair, size: int, parents: list[list[int]], sizes: Sequence[int], most_strata: float, found: Skeleton
) -> Iterator[Test]:
    """Sets of either one's possible parents, the strongest first, and the two sides in turn."""
    if size == 0:
        yield pair
        return
    sides = [(one, other, [own for own in parents[one] if own != other]) for one, other in (pair, pair[::-1])]
    sets = [(one, other, _strongest_first(near, size)) for one, other, near in sides]
    seen = set()
    for _ in range(MOST_SETS // 2):
        taken = [(one, other, given) for one, other, each in sets if (given := next(each, None))]
        if not taken:
            return
        for one, other, given in taken:
            if (key := frozenset(given)) not in seen and math.prod([sizes[own] for own in given]) <= most_strata:
                seen.add(key)
                yield one, other, *given
    found.is_thorough &= not seen or not any(next(each, None) for *_, each in sets)


def _strongest_first(ranked: list[int], size: int) -> Iterator[Test]:
    """Every set of the first few comes before any that holds a later one."""
    return ((*rest, last) for place, last in enumerate(ranked) for rest in combinations(ranked[:place], size - 1))


def _record(found: Skeleton, tests: list[Test], test: Independence) -> None:
    p_values, strengths = test(tests)
    firsts, seconds = np.array([each[:2] for each in tests]).T
    np.minimum.at(found.strengths, (firsts, seconds), strengths)
    np.minimum.at(found.strengths, (seconds, firsts), strengths)
    for place in np.flatnonzero(p_values > found.alpha).tolist():
        pair = _pair(tests[place])
        if pair not in found.separators or p_values[place] > found.separators[pair][1]:
            found.separators[pair] = tests[place], p_values[place]
            found.joined[pair] = found.joined[pair[::-1]] = False

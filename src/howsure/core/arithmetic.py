"""Sums, differences, products and ratios of estimates, taken world by world."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.errors import HowsureError

if TYPE_CHECKING:
    from howsure.core.estimate import Estimate

Operation = Callable[[Any, Any], Any]

MAY_BE_ZERO = "The denominator may be 0, so this ratio has no bounds. Report the denominator itself."


class Source(Protocol):
    """The worlds that some draws are in. Equal sources have the same worlds in the same order."""

    def interval(self, draws: Sequence[Floats]) -> tuple[float, float, float]:
        """The standard deviation and both ends."""

    def ratio_interval(
        self, numerators: Sequence[Floats], denominators: Sequence[Floats]
    ) -> tuple[float, float, float]: ...


class Drawn(NamedTuple):
    source: Source
    groups: tuple[Floats, ...]  # for each prior, a number in each world


def combined(operation: Operation, first: "Estimate", second: "Estimate", plain: "Estimate") -> "Estimate":
    """A constant is an estimate without an interval. `plain` is what the result is made from."""
    unsure = [side for side in (first, second) if side.low is not None]
    with np.errstate(all="ignore"):
        value = float(operation(np.float64(first.value), second.value))
        result = replace(plain, value=value, warnings=tuple(dict.fromkeys((*first.warnings, *second.warnings))))
        if not unsure:
            return result
        drawn = _drawn(first, second, unsure)
        groups = drawn and Drawn(drawn[0], tuple(map(operation, drawn[1], drawn[2])))
        result = replace(result, level=unsure[0].level, method=unsure[0].method, _drawn=groups)
        divides = operation is operator.truediv
        if divides and second.low is not None and second.high is not None and second.low <= 0 <= second.high:
            return replace(result, sd=math.inf, low=-math.inf, high=math.inf, warnings=(*result.warnings, MAY_BE_ZERO))
        if len(unsure) == 1:  # then the operation keeps or reverses the order, and so the ends
            ends = [
                np.array([side.value] * 2 if side.low is None else [side.low, side.high]) for side in (first, second)
            ]
            low, high = np.sort(operation(*ends)).tolist()
            sd = (unsure[0].sd or 0) * (high - low) / (float(np.ptp(ends[first.low is None])) or 1)
        else:
            assert drawn is not None and groups is not None
            sd, low, high = drawn[0].ratio_interval(*drawn[1:]) if divides else drawn[0].interval(groups.groups)
    return replace(result, sd=sd, low=min(low, value), high=max(high, value))


def _drawn(
    first: "Estimate", second: "Estimate", unsure: Sequence["Estimate"]
) -> tuple[Source, Sequence[Any], Sequence[Any]] | None:
    found = [side._drawn for side in unsure if side._drawn is not None]
    if len(unsure) == 1 and not found:
        return None
    if len(found) < len(unsure):
        raise HowsureError(
            "Arithmetic on two estimates needs their draws. Ask for both by the posterior or bootstrap method."
        )
    if found[0].source != found[-1].source or [*map(len, found[0].groups)] != [*map(len, found[-1].groups)]:
        raise HowsureError(
            "These estimates come from different models, or were asked with different options, so they have no worlds "
            "in common. Ask one model for both, with the same method, level, draws and seed."
        )
    sides = [
        [side.value] * len(found[0].groups) if side._drawn is None else side._drawn.groups for side in (first, second)
    ]
    return found[0].source, sides[0], sides[1]

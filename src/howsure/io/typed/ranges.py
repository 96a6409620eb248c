"""The Beta distribution that an expert's value and 95% range stand for.

A Beta has two numbers and the expert gave three. The ends come first: the value stays the mean only while that moves
them by under a tenth.
"""

import math
from collections.abc import Callable
from functools import lru_cache

_TAIL = 0.025
_LEEWAY = 0.1  # in log-odds, or as a share of the range's width in those if that is less
_LEAST_SHAPE, _MOST_SHAPE = 1e-3, 1e16
_MOST_SKEWED = 0.05  # the shape whose upper end is furthest above its mean, at about 11 times
_NEARLY_NORMAL = 1e-3  # a width in log-odds below which the special functions lose their digits
_Z = 1.959963984540054


@lru_cache(maxsize=1024)
def beta_for(value: float, low: float, high: float) -> tuple[float, float]:
    """Its mean, and its weight in cases."""
    if low + high > 1:
        mean, weight = beta_for(1 - value, 1 - high, 1 - low) if (1 - high) + (1 - low) <= 1 else (0.5, 2.0)
        return value if mean == 1 - value else 1 - mean, weight
    if low == 0:
        return (value, 2.0) if high == 1 else _up_to(value, high)
    width = _log_odds(high) - _log_odds(low)
    mean, weight = _between(low, high, width)
    gap, leeway = _log_odds(value) - _log_odds(mean), _LEEWAY * min(width, 1)
    if abs(gap) <= leeway:
        moved = value
    else:  # the value's pull fades, so that the mean never jumps
        moved = 1 / (1 + math.exp(-_log_odds(mean) - math.copysign(max(2 * leeway - abs(gap), 0), gap)))
    return moved, weight * mean * (1 - mean) / (moved * (1 - moved))  # as wide as before, in log-odds


def _between(low: float, high: float, width: float) -> tuple[float, float]:
    from scipy.special import betainc

    if width < _NEARLY_NORMAL:
        mean = (low + high) / 2
        return mean, (2 * _Z / width) ** 2 / (mean * (1 - mean)) if width else math.inf
    start = (2 * _Z / width) ** 2
    shape = _root(lambda shape: betainc(shape, _other(shape, high), low) - _TAIL, _LEAST_SHAPE, 100 * (start + 1))
    weight = shape + _other(shape, high)
    return shape / weight, weight


def _up_to(value: float, high: float) -> tuple[float, float]:
    """A lower end of 0 says nothing, which leaves room for the value."""
    from scipy.special import betainc

    def beyond(shape: float) -> float:
        return 1 - betainc(shape, shape * (1 - value) / value, high) - _TAIL

    if beyond(_MOST_SKEWED) > 0 and value < high:
        return value, _root(beyond, _MOST_SKEWED, _MOST_SHAPE) / value
    shape = _MOST_SKEWED if value < high else 1.0
    weight = shape + _other(shape, high)
    return shape / weight, weight


def _other(shape: float, high: float) -> float:
    """The second shape that puts the upper end there."""
    from scipy.special import btdtrib

    return float(btdtrib(shape, 1 - _TAIL, high))


def _root(falling: Callable[[float], float], least: float, most: float) -> float:
    from scipy.optimize import brentq

    if not falling(least) > 0:
        return least
    if not falling(most) < 0:
        return most
    return math.exp(brentq(lambda log: falling(math.exp(log)), math.log(least), math.log(most), xtol=1e-10))


def _log_odds(chance: float) -> float:
    return math.log(chance) - math.log1p(-chance)

"""A number with its uncertainty."""

import math
import operator
from dataclasses import dataclass, field, replace
from functools import partialmethod
from numbers import Real

import numpy as np

from howsure.core import digits
from howsure.core.arithmetic import Drawn, Operation, combined


@dataclass(frozen=True)
class Estimate:
    """`low` to `high` is the interval at `level`. They and `sd` are None where there are no counts to judge by.

    Estimates of one model can be added, subtracted, multiplied and divided, by each other or by numbers.
    """

    value: float
    sd: float | None = None
    low: float | None = None
    high: float | None = None
    level: float = 0.95
    method: str = "exact"
    warnings: tuple[str, ...] = ()
    _drawn: Drawn | None = field(default=None, compare=False, repr=False, kw_only=True)

    __array_ufunc__ = None  # so that a NumPy number on the left hands over, as a plain one does

    def __float__(self) -> float:
        return self.value

    def _combined(self, operation: Operation, other: object, reflected: bool = False) -> "Estimate":
        if not isinstance(other, Estimate | Real):
            return NotImplemented
        side = other if isinstance(other, Estimate) else Estimate(float(other))
        return combined(operation, *((side, self) if reflected else (self, side)), Estimate(0, level=self.level))

    __add__ = __radd__ = partialmethod(_combined, operator.add)
    __mul__ = __rmul__ = partialmethod(_combined, operator.mul)
    __sub__, __rsub__ = partialmethod(_combined, operator.sub), partialmethod(_combined, operator.sub, reflected=True)
    __truediv__ = partialmethod(_combined, operator.truediv)
    __rtruediv__ = partialmethod(_combined, operator.truediv, reflected=True)

    def __neg__(self) -> "Estimate":
        return self.scaled(-1)

    def scaled(self, factor: float) -> "Estimate":
        return self._combined(operator.mul, factor)

    def exponential(self) -> "Estimate":
        with np.errstate(over="ignore", invalid="ignore"):
            value = float(np.exp(self.value))
            if self.low is None or self.high is None or self.sd is None:
                return replace(self, value=value)
            drawn = self._drawn and self._drawn._replace(groups=tuple(map(np.exp, self._drawn.groups)))
            sd = value * self.sd if drawn is None else float(np.nanstd(np.hstack(drawn.groups), ddof=1))
            low, high = np.exp([self.low, self.high]).tolist()
        return replace(self, value=value, sd=math.inf if math.isnan(sd) else sd, low=low, high=high, _drawn=drawn)

    def format(self, number: float, towards: str = digits.NEAREST) -> str:
        """One of this estimate's numbers, to the digits that its interval supports."""
        if self.low is None or self.high is None or not 0 < self.high - self.low < math.inf:
            return digits.alone(number)
        return digits.rounded(number, digits.decimals_within(number, self.value, self.low, self.high), towards)

    def format_interval(self) -> str:
        """Its ends are rounded outward, so that what is printed holds all of it. Empty where there is none."""
        if self.low is None or self.high is None:
            return ""
        return f"{self.format(self.low, digits.DOWN)} to {self.format(self.high, digits.UP)}"

    def __repr__(self) -> str:
        if self.low is None or self.high is None:
            return self.format(self.value)
        return f"{self.format(self.value)} ({100 * self.level:g}% interval {self.format_interval()})"

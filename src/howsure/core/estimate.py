"""A number with its uncertainty."""

import math
from dataclasses import dataclass, replace

from howsure.core import digits


@dataclass(frozen=True)
class Estimate:
    """`low` to `high` is the interval at `level`. They and `sd` are None where there are no counts to judge by."""

    value: float
    sd: float | None = None
    low: float | None = None
    high: float | None = None
    level: float = 0.95
    method: str = "exact"
    warnings: tuple[str, ...] = ()

    def __float__(self) -> float:
        return self.value

    def scaled(self, factor: float) -> "Estimate":
        numbers = {name: getattr(self, name) for name in ("value", "sd", "low", "high")}
        return replace(self, **{name: number and number * factor for name, number in numbers.items()})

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

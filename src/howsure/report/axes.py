"""Round numbers along an axis."""

import math


def round_numbers(low: float, high: float, most_steps: int = 5) -> list[float]:
    """Evenly spaced ones that span the two."""
    least = ((high - low) or abs(high) or 1) / most_steps
    step = next(size for unit in (1, 2, 5, 10) if (size := unit * 10.0 ** math.floor(math.log10(least))) >= least)
    first = math.floor(low / step)
    return [float(f"{step * place:.15g}") for place in range(first, max(math.ceil(high / step), first + 1) + 1)]


def round_numbers_within(low: float, high: float, most_steps: int = 5) -> list[float]:
    return [number for number in round_numbers(low, high, most_steps) if low <= number <= high] or [high]

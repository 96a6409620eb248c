"""How many digits a number is printed with: those that its interval supports, and those that a small number needs."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal

NEAREST, DOWN, UP = ROUND_HALF_EVEN, ROUND_FLOOR, ROUND_CEILING
_DIGITS = 13  # past these, a float holds rounding error, which must not push an end outward
_NEGLIGIBLE = 1e-5  # of the value: an end this near to 0 reads better as 0
_SMALLEST_PLAIN, _LARGEST_PLAIN = 1e-5, 1e15


def significant(number: float, digits: int = 2) -> int:
    """The decimals that show so many significant digits. They are negative for tens, hundreds and so on."""
    return digits - 1 - Decimal(f"{number:.{_DIGITS}g}").adjusted()


def decimals_within(number: float, value: float, low: float, high: float) -> int:
    """Two digits of the interval's width, and of the number itself unless it is small and the interval spans 0."""
    decimals = significant(high - low)
    if not math.isfinite(number) or abs(number) <= _NEGLIGIBLE * abs(value):
        return decimals
    return max(decimals, min(significant(number), 0) if low < 0 < high else significant(number))


def rounded(number: float, decimals: int, towards: str = NEAREST, smallest: float = _SMALLEST_PLAIN) -> str:
    """With marks for thousands, or with an exponent where it is very small or large."""
    if not math.isfinite(number):
        return f"{number:g}"
    decimals = min(decimals, significant(number, _DIGITS)) if number else decimals
    kept = Decimal(f"{number:.{_DIGITS}g}").quantize(Decimal(1).scaleb(-decimals), towards)
    if not kept:
        return f"{0:.{decimals}f}" if 0 < decimals <= 6 else "0"
    return f"{kept:,f}" if smallest <= abs(float(kept)) < _LARGEST_PLAIN else f"{kept:e}"


def alone(number: float) -> str:
    """Four digits of a number that has no interval, or more where those would make a chance look certain."""
    if 1e-12 < 1 - number < 5e-4:
        return rounded(number, significant(1 - number)).rstrip("0")
    return f"{number:,.0f}" if 1e4 <= abs(number) < _LARGEST_PLAIN else f"{number:.4g}"

"""One probability as an expert states it, and the cases that its range is worth."""

import re
from collections.abc import Mapping
from decimal import Decimal
from numbers import Real
from typing import NamedTuple

from howsure.core import checks
from howsure.core.digits import rounded, significant
from howsure.core.errors import HowsureError, warn
from howsure.core.limits import MAX_CASES
from howsure.io.typed.ranges import beta_for

FIELDS = ("value", "low", "high", "experience")
_NUMBER = r"((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]{1,3})?)\s*(%?)"
_RANGE = rf"[\s,;(]+(?:between|from)?\s*{_NUMBER}\s*(?:and|to|-|–)\s*{_NUMBER}\s*\)?"
_STATED = re.compile(rf"{_NUMBER}(?:{_RANGE})?", re.IGNORECASE)
_LONGEST_TEXT = 200
_NOTABLE = 0.001  # of a chance


class Chance(NamedTuple):
    value: float
    experience: float | None = None
    mean: float | None = None  # where a range has moved it from the value


def read_chance(stated: object, where: str) -> Chance:
    """From 0.02, "2%", "2%, between 1% and 5%", or a dictionary of FIELDS."""
    experience = None
    if isinstance(stated, Mapping):
        if set(stated) not in ({"value"}, {"value", "experience"}, {"value", "low", "high"}):
            raise HowsureError(f"{where}: give a value with its experience, or with its low and high, not {stated!r}.")
        numbers = [own for field in FIELDS[:3] if field in stated for own in _numbers(stated[field], where)]
        experience = read_experience(stated.get("experience"), where)
        if len(numbers) != len(stated.keys() - {"experience"}):
            raise HowsureError(f"{where}: value, low and high are each one number, not {stated!r}.")
    else:
        numbers = _numbers(stated, where)
    if outside := [number for number in numbers if not 0 <= number <= 1]:
        raise HowsureError(f'{where}: {outside[0]:g} is no probability. Write one from 0 to 1, or as in "25%".')
    return Chance(numbers[0], experience) if len(numbers) == 1 else _ranged(numbers[0], numbers[1], numbers[2], where)


def read_experience(stated: object, where: str) -> float | None:
    return None if stated is None else checks.positive(f"{where}: experience", stated, MAX_CASES)


def _numbers(stated: object, where: str) -> list[float]:
    if isinstance(stated, Real | Decimal) and not isinstance(stated, bool):
        stated = str(stated) if isinstance(stated, int) else float(stated)  # a whole number may be past any float
        return [float(stated)]
    found = _STATED.fullmatch(stated.strip()) if isinstance(stated, str) and len(stated) < _LONGEST_TEXT else None
    if found is None:
        raise HowsureError(
            f'{where}: {stated!r} is no probability. Write one as 0.02, "2%" or "2%, between 1% and 5%".'
        )
    digits, signs = found.groups()[::2], list(found.groups()[1::2])
    signs[1] = signs[1] or signs[2]  # as in "1 to 5%"
    if digits[1] and len(set(signs)) > 1:
        raise HowsureError(f"{where}: {stated!r} mixes percentages and plain numbers. Write all three alike.")
    return [float(Decimal(own) / (100 if sign else 1)) for own, sign in zip(digits, signs, strict=True) if own]


def _ranged(value: float, low: float, high: float, where: str) -> Chance:
    if value in (0, 1):
        raise HowsureError(f"{where}: {value:g} is certain, and takes no range. Give a value inside the range.")
    if not low <= value <= high or low == high:
        raise HowsureError(f"{where}: {value:g} is not inside a range from {low:g} up to {high:g}. Correct one.")
    mean, weight = beta_for(value, low, high)
    if not weight <= MAX_CASES:
        raise HowsureError(
            f"{where}: the range {low:g} to {high:g} is worth more than {MAX_CASES:g} cases. Give the value alone."
        )
    if abs(mean - value) > _NOTABLE * min(value, 1 - value):
        warn(
            f"{where}: {value:g} can't be the mean of a range as lopsided as {low:g} to {high:g}. Both ends were "
            f"kept, and the mean taken as {rounded(mean, significant(min(mean, 1 - mean), 3))}. To keep the value, "
            "give it an experience in place of the range."
        )
    return Chance(value, weight, None if mean == value else mean)

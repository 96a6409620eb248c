"""States are labels: the text that names a value, whatever type it came as."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal

import numpy as np

from howsure.core.errors import HowsureError
from howsure.core.limits import MAX_AMOUNT

# A leading zero, as in "007", marks a code rather than a number.
_NUMBER = re.compile(r"-?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)")
_DIGITS = re.compile(r"([0-9]{1,18})")


def label(value: object) -> str:
    """The one spelling of a value: 1, 1.0, "1" and "1.0" give "1"; True and "TRUE" give "True"."""
    if isinstance(value, float | np.floating) and math.isfinite(value):
        value = np.format_float_positional(value)
    text = str(value).strip()
    if _NUMBER.fullmatch(text):
        plain = format(Decimal(text), "f")
        plain = plain.rstrip("0").rstrip(".") if "." in plain else plain
        return "0" if plain == "-0" else plain
    return text.capitalize() if text.lower() in ("true", "false") else text


def as_number(value: object) -> float | None:
    """The finite number that a value spells, if any."""
    try:
        number = float(str(value))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def as_amount(stated: object, what: str) -> float:
    """A payoff or a cost."""
    number = as_number(stated)
    if number is None or abs(number) > MAX_AMOUNT:
        raise HowsureError(f"{what} must be a plain number, such as -5 or 1200.5, not {stated!r}.")
    return number


def sort_states(states: Iterable[str]) -> tuple[str, ...]:
    """The order of states that nobody declared: numbers by size, then text with its digits by size."""

    def rank(state: str) -> tuple[object, ...]:
        number = as_number(state)
        if number is not None:
            return (0, number, state)
        parts = _DIGITS.split(state.casefold())
        return (1, [int(part) if index % 2 else part for index, part in enumerate(parts)], state)

    return tuple(sorted(states, key=rank))

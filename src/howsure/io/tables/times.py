"""From a column of numbers or dates to each row's step."""

import re
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from howsure.core.arrays import Floats, Ints
from howsure.core.errors import HowsureError
from howsure.core.labels import as_number

_SECONDS = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_MONTHS = {"year": 12, "quarter": 3, "month": 1}
_DURATION = re.compile(rf"\s*([0-9.]*)\s*({'|'.join([*_SECONDS, *_MONTHS])})s?\s*", re.IGNORECASE)
_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T ]\d\d.*)?)?")
_SLACK = 0.011  # of a step: months may be written as years to three decimals
_MONTH_DAYS = 365.25 / 12


class Stepped(NamedTuple):
    steps: Ints  # for each row, from 0
    unit: str


def steps_of(name: str, texts: Sequence[str], codes: Ints, subjects: Ints, step: Any = None) -> Stepped:
    """Row i is at the time texts[codes[i]]. With a `step`, each time goes to the nearest.

    Step 0 is a subject's first row. But where most subjects start together, one that starts later has missed visits.
    """
    times = _parsed(name, texts, codes)
    order = np.lexsort((times, subjects))
    later = np.flatnonzero(np.diff(subjects[order]) == 0)
    before, after = order[later], order[later + 1]

    def rows(pair: int) -> str:
        one, other = before[pair], after[pair]
        return f"Rows {one + 1:,} and {other + 1:,} have the {name!r} {texts[codes[one]]} and {texts[codes[other]]}"

    if not len(later):
        raise HowsureError(f"No subject has two rows, so nothing shows how a step follows the last. Check {name!r}.")
    if (same := times[before] == times[after]).any():
        raise HowsureError(
            f"{rows(int(same.argmax()))}, and a subject can have only one row at a time. Keep one, or if they are "
            "different subjects, name the column that tells them apart with cluster= (--cluster)."
        )
    are_dates = times.dtype.kind == "M"
    places, size, unit = _dated(times, before, after, step) if are_dates else _counted(name, times, before, after, step)
    firsts = np.full(subjects.max() + 1, np.inf)
    np.minimum.at(firsts, subjects, places)
    offsets = (places - firsts[subjects]) / size
    if step is None and (off := np.abs(offsets - np.round(offsets))[after] > _SLACK).any():
        example = "step='1 month' or '7 days'" if are_dates else f"step={size:g}"
        raise HowsureError(
            f"{rows(int(off.argmax()))}, which fits no regular step: the usual one is {unit}. Give the step, as in "
            f"{example} (--step), and each time goes to the nearest."
        )
    if np.mean(firsts - firsts.min() < size / 2) > 0.5:
        offsets += np.round((firsts - firsts.min()) / size)[subjects]
    steps = np.floor(np.minimum(offsets, 2.0**40) + 0.5).astype(np.int64)
    if (same := steps[before] == steps[after]).any():
        raise HowsureError(
            f"{rows(int(same.argmax()))}, which fall in the same step of {unit}. Keep one, or give a shorter step= "
            "(--step)."
        )
    return Stepped(steps, unit)


def _parsed(name: str, texts: Sequence[str], codes: Ints) -> Any:
    used, rows = np.unique(codes, return_index=True)
    are_dates = _DATE.fullmatch(texts[codes[0]]) is not None
    found = np.zeros(len(texts), "datetime64[us]" if are_dates else np.float64)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # NumPy takes a time zone to UTC, and says so
        for code, row in zip(used.tolist(), rows.tolist(), strict=True):
            if (time := _date(texts[code]) if are_dates else as_number(texts[code])) is None:
                raise HowsureError(
                    f"In row {row + 1:,}, the {name!r} is {repr(texts[code][:60]) if texts[code] else 'blank'}. Give "
                    "every row a number, or every row a date such as 2024-01-31."
                )
            found[code] = time
    return found[codes]


def _date(text: str) -> np.datetime64 | None:
    try:
        return np.datetime64(text) if _DATE.fullmatch(text) else None
    except ValueError:
        return None


def _usual(gaps: Floats) -> float:
    """The commonest, and of those the shortest. The very shortest could make every irregular table regular."""
    sizes, counts = np.unique(gaps, return_counts=True)
    commonest = sizes[counts.argmax()]
    return float(gaps[np.abs(gaps - commonest) <= 2 * _SLACK * commonest].mean())


def _counted(name: str, times: Floats, before: Ints, after: Ints, step: Any) -> tuple[Floats, float, str]:
    size = _usual(times[after] - times[before]) if step is None else as_number(step)
    if size is None or size <= 0:
        raise HowsureError(f"{name!r} holds numbers, so the step is a number above 0, and not {step!r}.")
    return times, size, f"{size:g} unit{'s' * (size != 1)} of {name}"


def _dated(times: Any, before: Ints, after: Ints, step: Any) -> tuple[Floats, float, str]:
    months, seconds = times.astype("datetime64[M]"), (times - times.min()) / np.timedelta64(1, "s")
    days, whole = (times - months) / np.timedelta64(1, "D"), months.astype(np.float64)
    if step is None:
        ends = (times + np.timedelta64(1, "D")).astype("datetime64[M]") != months
        shorter = (ends[before] & (days[before] < days[after])) | (ends[after] & (days[after] < days[before]))
        if (((days[before] == days[after]) | shorter) & (whole[before] != whole[after])).all():
            return whole, (size := _usual(whole[after] - whole[before])), _in_words(size, _MONTHS)
        return seconds, (size := _usual(seconds[after] - seconds[before])), _in_words(size, _SECONDS)
    found = _DURATION.fullmatch(step) if isinstance(step, str) else None
    if found is None or not (count := as_number(found[1] or 1)):
        raise HowsureError(
            f"The times are dates, so give the step as in '1 month', '7 days' or '6 hours', not {step!r}."
        )
    if (unit := found[2].lower()) in _MONTHS:
        return whole + days / _MONTH_DAYS, count * _MONTHS[unit], _in_words(count * _MONTHS[unit], _MONTHS)
    return seconds, count * _SECONDS[unit], _in_words(count * _SECONDS[unit], _SECONDS)


def _in_words(size: float, units: dict[str, int]) -> str:
    unit = next((name for name, length in units.items() if size % length == 0), list(units)[-1])
    return f"{size / units[unit]:g} {unit}{'s' * (size != units[unit])}"

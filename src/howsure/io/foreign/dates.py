"""SPSS, Stata and SAS store a date as a number, and only its display format says that it is one."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

_EPOCHS = {"SPSS": "1582-10-14", "Stata": "1960-01-01", "SAS": "1960-01-01"}
_DAY = 86_400
# For each program: the formats, whether they show a day, a moment or a clock's time, and the seconds in a unit.
_FORMATS = {
    "SPSS": (
        (r"([AEJS]?DATE|QYR|MOYR|WKYR)", "day", 1.0),
        (r"(DATETIME|YMDHMS)", "moment", 1.0),
        (r"[DM]?TIME", "clock", 1.0),
    ),
    "Stata": ((r"%-?(T?D|TB).*", "day", _DAY), (r"%-?TC.*", "moment", 0.001)),
    "SAS": (
        (r"(DATETIME|(DATE|MDY)AMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|(B|E|IS)8601D[NTXZ]|NLDATM\w*)", "moment", 1.0),
        (
            r"(DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|YYMON|MONYY|(WEEK|WORD)DAT[EX]|JULIAN|JULDAY"
            r"|DAY|YEAR|MONTH|MONNAME|DOWNAME|WEEKDAY|QTRR?|(B|E|IS)8601DA|NLDATE\w*|EURDF(DD|DE|MY|WDX|WKX))",
            "day",
            _DAY,
        ),
        (r"(TIME|TIMEAMPM|TOD|HHMM|(B|E|IS)8601TM)", "clock", 1.0),
    ),
}
_STATA_PERIODS = {"W": 52, "M": 12, "Q": 4, "H": 2}  # in a year
_FARTHEST = 1e12  # seconds or periods; numpy's calendar overflows not far beyond
_YEARS = np.array(["0001-01-01", "9999-12-31"], "datetime64[us]")  # all that Python's dates hold


def as_dates(name: str, cells: Sequence[float | None], program: str, display: str) -> pl.Series | None:
    """The column as the dates or times that its format shows, or None if that is no such format."""
    display = display.upper().rstrip("0123456789.")  # less its width
    period = re.match(r"%-?T([WMQH])", display) if program == "Stata" else None
    shown = next(((kind, unit) for pattern, kind, unit in _FORMATS[program] if re.fullmatch(pattern, display)), None)
    numbers = np.array(cells, float) if period or shown else np.empty(0)
    if period:
        return _series(name, _period_starts(numbers, _STATA_PERIODS[period[1]]), "D")
    if shown is None:
        return None
    seconds = np.clip(numbers * shown[1], -_FARTHEST, _FARTHEST)
    if shown[0] == "clock":
        return pl.Series(name, [None if own != own else _clock(own) for own in seconds.tolist()], pl.String)
    moments = np.datetime64(_EPOCHS[program]) + np.round(seconds * 1e6).astype("timedelta64[us]")
    return _series(name, moments, "D" if shown[0] == "day" else "us")


def _period_starts(numbers: NDArray[Any], per_year: int) -> NDArray[Any]:
    years, periods = np.divmod(np.floor(numbers), per_year)
    starts = np.datetime64("1960") + np.clip(years, -30_000, 30_000).astype("timedelta64[Y]")
    if per_year == _STATA_PERIODS["W"]:
        return starts + (7 * periods).astype("timedelta64[D]")
    return starts + (12 // per_year * periods).astype("timedelta64[M]")


def _series(name: str, moments: NDArray[Any], unit: str) -> pl.Series:
    """A slip of the keyboard can make a year of five digits, which only text can hold."""
    moments = moments.astype(f"datetime64[{unit}]")
    if not ((moments < _YEARS[0]) | (moments > _YEARS[1])).any():
        return pl.Series(name, moments)
    texts = np.datetime_as_string(moments, "D" if unit == "D" else "s").tolist()
    return pl.Series(name, [None if text == "NaT" else text.replace("T", " ") for text in texts], pl.String)


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(abs(seconds)), 60)
    return f"{'-' * (seconds < 0)}{minutes // 60:02}:{minutes % 60:02}:{rest:02}"

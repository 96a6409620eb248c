"""Telling a follow-up time and its status, which would give wrong answers if they were taken as they stand."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from howsure.core.errors import HowsureError, listing
from howsure.core.labels import sort_states
from howsure.io.tables.coding.left_out import words
from howsure.io.tables.coding.profile import MOST_UNBINNED, ColumnProfile, TableProfile

# Names, as lower-case words. A stem is what a time and its status may share, as in pgtime and pgstat.
_UNIT = "(days|weeks|months|years|yrs|hours|cycles)"
_FOLLOW_UP = "(follow ?up|fu|surv(ival)?|life|obs|(overall )?survival|os|pfs|dfs|rfs|efs|dss|event|fail(ure)?|death)"
_TIME = re.compile(
    rf"(time|duration|aval|tte|t ?stop|stop|lenfol|follow ?up|{_FOLLOW_UP} ?(time|{_UNIT}))( (in )?{_UNIT})?|{_UNIT}"
    rf"|(time|{_UNIT}) (to|until) {_FOLLOW_UP}"
)
_STEMMED_TIME = re.compile(rf"(?P<stem>.+?) ?(time|{_UNIT})|(time|{_UNIT})( to| until)? (?P<later>.+)")
_PERHAPS_TIME = re.compile(r"t|dur|len(gth)?|los|stay|spell|tenure|surv(ival|t)?|life|(day|week|month|year|hour)")
_CENSOR = re.compile(r"(.+ )?(cnsr|cens|censor|censored|censoring)( .+)?")
_EVENT = re.compile(
    r"(is |has )?(events?|evt|delta|death|dead|died|deceased|fail(ed|ure)?|recur(rence)?|relapsed?|progress(ion|ed)"
    r"|observed|fu?stat|vital status)( (event|status|observed|occurred|indicator|flag))?"
)
_STATUS = re.compile(rf"({_FOLLOW_UP} ?)?(status|stat)")
_OUTCOME = re.compile("outcome|state|result|cause")
_STEMMED_STATUS = re.compile(r"(?P<stem>.+?) ?(status|stat|event|cens|cnsr|ind|flag)")
# Values.
_CODE = re.compile(r"[0-3]|true|false|yes|no|y|n", re.IGNORECASE)
_FATE = re.compile(r"\b(censor\w*|alive|living|dead|died|death|deceased|event.free|suspen(ded|sion))\b", re.IGNORECASE)
_CENSORED = re.compile(r"(right.?)?censored", re.IGNORECASE)
_NO_EVENT = re.compile(r"none|no event", re.IGNORECASE)
_MOST_STATUSES = 8
_FEWEST_TIMES = 6


def named_pairs(used: Collection[str], columns: Collection[str]) -> list[tuple[str, str]]:
    """The used columns that are named like a time, each with those named like its status, the likeliest first."""
    times = [name for name in used if _TIME.fullmatch(words(name)) or _STEMMED_TIME.fullmatch(words(name))]
    names = {name: words(name) for name in columns} if times else {}
    kinds = (_CENSOR, _EVENT, _STATUS, _OUTCOME)
    statuses = list(dict.fromkeys(name for kind in kinds for name, own in names.items() if kind.fullmatch(own)))
    by_stem = defaultdict(list)
    for name, own in names.items():
        for stem in _stems_of_status(own):
            by_stem[stem].append(name)
    stemmed = {time: parts for time in times if (parts := _STEMMED_TIME.fullmatch(words(time)))}
    pairs = [(time, name) for time, parts in stemmed.items() for name in by_stem[parts["stem"] or parts["later"]]]
    pairs += [(time, name) for time in times if _TIME.fullmatch(words(time)) for name in statuses]
    return [pair for pair in dict.fromkeys(pairs) if pair[0] != pair[1]]


def other_pairs(table: TableProfile, variables: Collection[str]) -> list[tuple[str, str]]:
    """Among the variables, where a status is told by its values, or is so plain that its time's name may be vague."""
    columns = [table.columns[name] for name in table.columns if name in variables]
    few = [column for column in columns if 1 < len(column.labels) <= _MOST_STATUSES]
    fated = [column.name for column in few if any(map(_FATE.search, column.labels))]
    spelt_out = [column.name for column in few if any(map(_CENSORED.fullmatch, column.labels))]
    plain = [*spelt_out, *(column.name for column in few if _CENSOR.fullmatch(words(column.name)))]
    numbers = [column.name for column in columns if column.is_numeric] if fated or plain else []
    kinds = ((_TIME, fated), (_STEMMED_TIME, plain), (_PERHAPS_TIME, plain))
    pairs = [(time, name) for kind, names in kinds for time in numbers if kind.fullmatch(words(time)) for name in names]
    return pairs or [(time, name) for time in numbers for name in spelt_out]


def _stems_of_status(status: str) -> Iterator[str]:
    if parts := _STEMMED_STATUS.fullmatch(status):
        yield parts["stem"]
    if _EVENT.fullmatch(status) or status == "status":  # death and dtime
        yield from (status[:end] for end in range(1, len(status) + 1))
    elif re.fullmatch(_FOLLOW_UP, status):  # OS and OS.time
        yield status


def found_pairs(table: TableProfile, pairs: list[tuple[str, str]], variables: Collection[str]) -> dict[str, str]:
    """The status of each time whose values bear out the names."""
    found: dict[str, str] = {}
    for time, status in pairs:
        if time in variables and time not in found and _is_follow_up(table.columns[time], table.columns[status]):
            found[time] = status
    return found


def _is_follow_up(time: ColumnProfile, status: ColumnProfile) -> bool:
    cells, values, name = time.numbers.values(), status.labels, words(status.name)
    if len(cells) < 0.9 * len(time.examples) or any(cell.bound or cell.sign == "-" for cell in cells):
        return False
    if not cells or not 1 < len(values) <= _MOST_STATUSES:
        return False
    if _CENSOR.fullmatch(name):
        return True
    is_vague = bool(_STATUS.fullmatch(name) or _OUTCOME.fullmatch(name))
    # The visits of a panel, each with its own status, have few times that come again and again.
    if len(cells) < min(MOST_UNBINNED + 1 if is_vague else _FEWEST_TIMES, time.texts.total / 2):
        return False
    if any(map(_FATE.search, values)) or (not is_vague and any(map(_NO_EVENT.fullmatch, values))):
        return True
    if _OUTCOME.fullmatch(name) or (is_vague and words(time.name) == "duration"):  # such as a loan's
        return False
    return all(map(_CODE.fullmatch, values)) and len(values) <= (3 if is_vague else 4)


def stop_at_follow_up(table: TableProfile, found: dict[str, str]) -> None:
    """Codes differ from one study to the next, so none is guessed."""
    if found:
        option = ", ".join(f"{time!r}: {{{status!r}: CODE}}" for time, status in found.items())
        flags = " ".join(f"--censored '{time}:{status}=CODE'" for time, status in found.items())
        raise HowsureError(
            f"{' '.join(_described(table, found))} Where the event had not yet happened, such a time is only a lower "
            f"bound. Pass censored={{{option}}} ({flags}), with the value that marks those rows for CODE. To take the "
            "columns as they stand, pass censored=False (--no-censored)."
        )


def about_follow_up(table: TableProfile, found: dict[str, str]) -> Iterator[str]:
    """For a table whose other times are censored already."""
    if found:
        yield f"{' '.join(_described(table, found))} It is not in censored= (--censored), so it stands as it is."


def _described(table: TableProfile, found: dict[str, str]) -> Iterator[str]:
    for time, status in found.items():
        values = listing(sort_states(table.columns[status].labels))
        yield f"Column {time!r} looks like a follow-up time, and {status!r}, which has {values}, like its status."

"""Telling the columns that make poor variables: identifiers, dates and free text."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import islice

from howsure.io.tables.coding.profile import MOST_UNASKED_STATES, MOST_UNBINNED, ColumnProfile

NO_VALUES = "no values"
_FEWEST_IDS = 21  # fewer different values may well be the states of a small table
_FEWEST_CODES = 5

_MONTH = r"(jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_DAY = r"\d{1,2}(st|nd|rd|th|\.)?"
_TIME = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|[-+]\d\d(:?\d\d)?)?"
_DATES = (
    r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{1,2}[-/.] ?\d{1,2}[-/.] ?(\d{4}|\d\d)"
    rf"|([a-z]+, )?({_DAY}[- ]?{_MONTH}[- ,]*(\d{{4}}|\d\d)|{_MONTH} {_DAY},? \d{{4}})"
)
_DATE = re.compile(rf"({_DATES})([t ,]+{_TIME})?|(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])", re.IGNORECASE)
_SERIAL_DATE = re.compile(r"[1-5]\d{4}(\.\d+)?")  # as spreadsheets count the days
# Names, as lower-case words.
_DATE_NAME = re.compile(
    r"\b((birth|start|end|visit|due)?dates?|\w*datum|fecha|do[bd]|dt|birthday|born|timestamp|datetime)\b"
    r"|^(admitted|discharged|enrolled|diagnosed|died|created|updated|opened|closed|started|ended)$"
    r"|ed (on|at)$"
)
_PERSON = "patient|pat|subject|subj|participant|respondent|person|customer|client|user|employee|student|member|donor"
_PERSONAL = re.compile(
    rf"id|id (no|nr|number)|[pu]id|u?subjid|[gu]uid|mrn|ssn|(first|last|full|sur|user) ?name"
    rf"|({_PERSON}|child|household|record|account|nhs|passport) ?(id|no|nr|num|number|code|name)"
)
_PERHAPS_ID = re.compile(rf"(.* )?(id|identifier|[gu]uid)|id .*|{_PERSON}|name")
_ROW_NUMBER = re.compile(r"index|row ?(names?)?|unnamed \d+")
_CONTACT = re.compile(
    r"[^@\s]+@[^@\s]+\.\w+|[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12,}"  # e-mail addresses, UUIDs and hashes
    r"|\d{3}-\d\d-\d{4}|\(?\d{3}\)?[- ]\d{3}[- ]\d{4}|\+\d[-\d ()]{9,}",  # social security and telephone numbers
    re.IGNORECASE,
)
_SERIAL = re.compile(r"([^\W\d_]+[-_/# ]?)\d{3,}")


def words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def may_identify(name: str, sample: Collection[str]) -> bool:
    """Whether a column that nobody asked for is worth reading, to see if it makes clusters."""
    named = _PERSONAL.fullmatch(words(name)) or _PERHAPS_ID.fullmatch(words(name))
    return bool(named) or _mostly(_CONTACT, texts := set(sample) - {""}) or _mostly(_SERIAL, texts)


def is_identifier(column: ColumnProfile) -> bool:
    """Whether it names who or what each row is about, once or many times."""
    name, labels = words(column.name), column.labels
    measured = column.is_numeric and not all(text.isdecimal() for text in labels)
    if measured or not labels:
        return False
    if _PERSONAL.fullmatch(name) or _mostly(_CONTACT, labels):
        return True
    once = _never_repeats(column)
    if _PERHAPS_ID.fullmatch(name):
        coded = all(re.search(r"\d", text) for text in labels)
        many = len(labels) >= _FEWEST_CODES if coded and re.fullmatch(_PERSON, name) else len(labels) > MOST_UNBINNED
        return (many and (coded or name != "subject")) or (once and len(labels) > 2)
    prefixes = Counter(match[1] for text in labels if not column.is_numeric and (match := _SERIAL.fullmatch(text)))
    return max(prefixes.values(), default=0) >= max(0.9 * len(labels), _FEWEST_CODES if once else _FEWEST_IDS)


def reason_to_leave_out(column: ColumnProfile) -> str | None:
    labels, texts = column.labels, column.texts
    if not labels:
        return NO_VALUES
    if column.table.source.kinds.get(column.name) == "dates" and not _mostly(re.compile(_TIME), labels):
        return "dates"
    if _mostly(_DATE, labels) or (_DATE_NAME.search(words(column.name)) and _mostly(_SERIAL_DATE, labels)):
        return "dates"
    numbers_rows = _ROW_NUMBER.fullmatch(words(column.name)) or column.name in column.table.source.unnamed
    whole, fewest = all(text.isdecimal() for text in labels), 2 if _never_repeats(column) else MOST_UNBINNED
    if is_identifier(column) or (numbers_rows and whole and len(labels) > fewest):
        return "IDs"
    if column.is_numeric and column.table.options.default_bins.method != "none":
        return "IDs" if whole and _are_serial_numbers(column) else None
    if len(labels) > MOST_UNASKED_STATES:
        return f"IDs or free text: over {MOST_UNASKED_STATES:,} different values"
    if len(labels) > max(sum(n for text, n in texts.lines.items() if text.strip()), sum(labels.values())) / 2:
        if len(labels) > 4 and sum(text.count(" ") for text in labels) > 5 * len(labels):
            return "free text"
        if len(labels) >= _FEWEST_IDS or (len(labels) >= 8 and _never_repeats(column) and not column.numbers):
            return f"IDs or free text: {len(labels):,} different values"
    return None


def _mostly(pattern: re.Pattern[str], texts: Collection[str]) -> bool:
    misses = (text for text in texts if not pattern.fullmatch(text))
    return bool(texts) and next(islice(misses, len(texts) // 10, None), None) is None


def lines_per_label(column: ColumnProfile) -> float:
    lines = [own for text, own in column.texts.lines.items() if not column.spelling.is_missing(text)]
    return sum(lines) / max(len(lines), 1)


def _never_repeats(column: ColumnProfile) -> bool:
    counted = column.table.options.weight_kind != "survey" and max(column.labels.values()) > 1
    return lines_per_label(column) == 1 and not counted


def _are_serial_numbers(column: ColumnProfile) -> bool:
    """Whole numbers that never repeat and count up, or that are all equally long codes."""
    labels, span = column.labels, max(map(float, column.labels)) - min(map(float, column.labels))
    long_codes = max(map(len, labels)) == min(map(len, labels)) >= 8 and sum(own[-2:] == "00" for own in labels) < 20
    return long_codes or (len(labels) >= _FEWEST_IDS and _never_repeats(column) and span < 1.5 * column.texts.total)

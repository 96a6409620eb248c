"""Columns that can be read in two ways that give different models. Each check stops, and names what settles it."""

import math
import re
from collections import defaultdict

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.errors import HowsureError, listing
from howsure.core.labels import label
from howsure.io.tables.coding.left_out import words
from howsure.io.tables.coding.notation import written
from howsure.io.tables.coding.profile import ColumnProfile, TableProfile
from howsure.io.tables.coding.spelling import fold, is_usual_marker
from howsure.io.tables.options import ALL
from howsure.io.tables.sources.source import as_values

_CODE = re.compile(r"-[1-9]|-?(9+[7-9]|99+[056]|88+|77+|666+)(\.9+)?")
_CODES_NAME = re.compile(
    r"\b(icd|dx|diag|dsm|cpt|proc|code|version|release|section|chapter|item|question)(\d|s?\b|nos|edur)"
)
_FOOTNOTE = re.compile(
    r"(sources?|notes?|footnotes?|quellen?|anmerkung(en)?|fuente|fonte|notas?) ?:|[*†]+ ?\w+ \w", re.IGNORECASE
)
_ANSWERS = {"y", "n", "m", "f", "t", "w", "j", "no", "ja", "si", "ok", "on", "up"}  # whose case means nothing
_YES_OR_NO = {"y", "n", "yes", "no", "true", "false"}
_NOT_PLACES = re.compile(r"NO|OK|ON|[IVX]+|[ACGT]{2}|AB|AM|PM")
_REGIONS = {"EU", "APAC", "EMEA", "LATAM", "MEA", "ANZ", "ROW", "ASIA"}
_TOTAL = re.compile(
    r"\b((grand |sub[- ]?|sous-)?tota(l|ls|le|al|ux|lt)( général| general)?|sum|summe|summa|suma|som|soma|(ins)?gesamt"
    r"(ergebnis)?|ergebnis|razem|ogółem|celkem|összesen|yhteensä|toplam|jumlah|итого|всего|σύνολο)\b:?|合计|总计|合計|総計|합계",
    re.IGNORECASE,
)


def unbinning(name: str) -> str:
    return f"To keep each value as a state, pass bins={{{name!r}: 'none'}} (--bins '{name}=none')."


def check_marks(column: ColumnProfile) -> None:
    if column.decimal is None:
        example = next(text for text, cell in column.numbers.items() if cell.in_doubt)
        raise HowsureError(
            f"In column {column.name!r}, {example!r} may have decimals or a thousands mark. Give the decimal mark: "
            "decimal='.' (--decimal .) if one and a half is 1.5, or decimal=',' if it is 1,5."
        )


def check_twins(column: ColumnProfile) -> None:
    if column.twins and not (column.spelling.literal or column.table.options.decimal or _is_measured(column)):
        raise HowsureError(
            f"Column {column.name!r} has {listing(column.twins)}, which are one number but may be different codes. If "
            f"they are numbers, pass decimal='.' (--decimal .). {unbinning(column.name)}"
        )


def _is_measured(column: ColumnProfile) -> bool:
    """Codes go by such a name, keep their leading zeros, or crowd under a few whole numbers that lie far apart."""
    if not column.is_numeric or _CODES_NAME.search(words(column.name)):
        return False
    if any(re.match(r"0\d", text) for text in column.numbers):
        return False
    wholes = np.unique(np.floor(values := column.histogram.points()[0]))
    return not (2 < len(wholes) <= len(values) / 2 and np.median(np.diff(wholes)) > 2)


def check_non_answers(column: ColumnProfile) -> None:
    name, options = column.name, column.table.options
    settled = (*options.states.get(name, ()), *(column.known.states if column.known else ()))
    codes = column.table.source.non_answers.get(name, {})
    seen = {*column.texts.lines, *column.texts.shapes.values()} - {*settled} if codes else set()
    found = [text for text in codes if text in seen]
    if found and options.takes_usual_markers(name):
        listed = [codes[text] for text in found]
        raise HowsureError(
            f"Column {name!r} holds numbers, but also {listing(found)}, which the file does not declare missing. If "
            f"they are, pass na_values={{{name!r}: [{', '.join(listed)}]}} (--na-values '{name}={','.join(listed)}'). "
            f"To keep them as states, pass na_values={{{name!r}: []}} (--na-values '{name}=')."
        )


def check_finite(column: ColumnProfile) -> None:
    """For a column that keeps its numbers. Plain bins are open-ended, and so do hold an infinity."""
    if texts := column.histogram.infinite:
        name, (row, text) = column.name, column.table.spool.first_row(column.name, texts)
        listed = sorted({str(own) for own in column.spelling.numbers(as_values(texts))})
        outer = "" if column.known else f" To count it in an outer bin, pass bins={{{name!r}: 4}} (--bins '{name}=4')."
        raise HowsureError(
            f"Row {row:,} of column {name!r} has {text!r}, which is no finite number. If it marks a missing value, "
            f"pass na_values={{{name!r}: {listed}}} (--na-values '{name}={','.join(listed)}').{outer}"
        )


def check_labels(column: ColumnProfile) -> None:
    name, labels, spelling = column.name, column.labels, column.spelling
    spellings = defaultdict(list)
    for state in sorted(labels, key=lambda state: (-labels[state], state)):
        spellings[spelling.key(state)].append(state)
    for key, (first, *others) in spellings.items():
        # A slip of the shift key is rare, and a long word means the same in any case.
        if others and len(key) <= 2 and key not in _ANSWERS and labels[others[0]] >= max(labels[first] / 4, 2):
            raise HowsureError(
                f"Column {name!r} has {listing([first, *others])}, which differ only in case. Declare its states with "
                "states= (--states): list each to keep them apart, or one to merge them."
            )
    for marker, alike in (("NA", "[A-Z]{2}"), ("Na", "[A-Z][a-z]")):
        if marker not in map(str.strip, column.texts.lines) or spelling.is_given_marker(marker) or marker in labels:
            continue
        codes = [own for own in labels if re.fullmatch(alike, own) and not _NOT_PLACES.fullmatch(own.upper())]
        if (codes and max(map(len, labels)) <= 5) or (marker == "NA" and _REGIONS & labels.keys()):
            raise HowsureError(
                f"In column {name!r}, {marker!r} may be a code like {min(codes or labels)!r} or a missing value. Pass "
                f"na_values={{{name!r}: []}} (--na-values '{name}=') to make it a state, or "
                f"na_values={{{name!r}: [{marker!r}]}} (--na-values '{name}={marker}')."
            )


def check_numbers(column: ColumnProfile) -> None:
    name, given = column.name, column.table.options.na_values
    before = {unit: f"the model's {unit}" for own, unit in column.table.like.units if own == name}
    if len(units := before | column.units) > 1:
        raise HowsureError(f"Column {name!r} mixes units: {listing(units.values())}. Use one. {unbinning(name)}")
    if column.known and column.known.grid:
        check_finite(column)
    if name in given or given.get(ALL) == () or not (column.known is None or column.known.grid):
        return
    values, cases = column.histogram.points()
    if column.known and (grid := column.known.grid):  # a few new rows are judged beside the model's own numbers
        beyond = values[(values < grid.low) | (values > grid.high)]
        values = np.union1d(beyond, [grid.low, *grid.points, grid.high])
        cases = np.where(np.isin(values, beyond), 0, np.interp(values, grid.points, grid.masses))
    codes = [*_outer_codes(values, cases, -1), *_outer_codes(values, cases, 1)]
    if codes := [code for code in codes if not column.known or code in beyond]:
        listed = ", ".join(map(label, sorted(codes)))
        markers = sorted({text.strip() for text in column.histogram.strays if is_usual_marker(text)} - {""})
        raise HowsureError(
            f"In column {name!r}, {listed} lies apart from the other numbers, and may be a code for a missing value. "
            f"If so, pass na_values={{{name!r}: [{listed}]}} (--na-values '{name}={listed}'). If it is a real value, "
            f"pass na_values={{{name!r}: {markers}}} (--na-values '{name}={','.join(markers)}')."
        )


def _outer_codes(values: Floats, cases: Floats, sign: int) -> Floats:
    """The highest values, or the lowest if `sign` is -1, if they look like 999 and stand off from the rest."""
    values, cases, found = sign * values[::sign], cases[::sign], len(values)
    for start in range(len(values) - 1, max(len(values) - 6, 5), -1):
        code, rest, held = values[start], values[:start], cases[start:].sum()
        if code <= 0 or not _CODE.fullmatch(label(sign * code)):
            break
        gap, step = code - rest[-1], np.median(np.diff(rest[-6:]))
        common = held >= max(5, 0.02 * cases.sum())
        apart = gap > 2 * np.ptp(rest) or (common and gap > max(3 * step, np.ptp(rest) / 10))
        if rest[-1] <= 0:  # the only numbers of their sign
            piled = common and held > 3 * cases[start - 3 : start].max()
            apart = apart or piled or code >= 7 or gap > max(5, 3 * step)
        # Sums of money that are mostly 0 have a long tail, and 99999 there is a ceiling rather than a blank.
        if apart and not (cases.max() > cases.sum() / 2 and rest[-1] >= 1000 and code < 20 * rest[-1]):
            found = start
    return sign * values[found:]


def check_header(table: TableProfile) -> None:
    """Files joined end to end have the header again. A header that looks like data has had its own notice."""
    source, names = table.source, [name for name, own in table.columns.items() if name in own.examples]
    if source.name and not source.notices and len(names) == len(table.columns) > 1:
        rows = {table.spool.first_row(name, {name})[0] for name in names[:3]}
        if len(rows) == 1:
            raise HowsureError(f"Row {rows.pop():,} of {source} repeats the header. Remove it.")
    if source.name and table.lines > 4 and len(table.columns) > 1 and (lone := _lone_words(table)):
        raise HowsureError(
            f"The first row of {source} has {listing(lone.values(), 4)} in {listing(lone, 4)}, which look like units "
            "or names. Remove the row, or if a title is above it, give skip_rows= (--skip-rows). If it is a case, "
            "declare these columns' states with states= (--states)."
        )


def check_footnote(table: TableProfile) -> None:
    first, *others = table.columns.values()
    text = first.texts.last
    alone = others and table.lines > 2 and first.texts.lines[text] <= 1 and not any(own.texts.last for own in others)
    if alone and _FOOTNOTE.match(text) and text not in first.states:
        raise HowsureError(
            f"The last row of {table.source} has only {text[:60]!r}, in column {first.name!r}, and looks like a "
            "footnote. Remove it. If it is a case, name the column in states= (--states)."
        )


def _lone_words(table: TableProfile) -> dict[str, str]:
    """The first row's cells above numbers or a few states, if all that it holds are words that never come again."""
    first, words, filled = next(iter(table.spool)), {}, 0
    for name, own in table.columns.items():
        if own.spelling.is_missing(text := first[name].text_at(0)):
            continue
        if text in (*own.numbers, *own.states) or own.labels.get(own.spelling.label(text), 0) > 1:
            return {}
        filled, numeric = filled + 1, 0 < len(own.numbers) == len(own.examples) - 1
        if numeric or (1 < len(own.labels) <= table.lines / 3 and fold(text) not in _YES_OR_NO):
            words[name] = text
    return words if len(words) > 1 or (len(words) == filled == 1 and numeric) else {}


def check_totals(table: TableProfile) -> None:
    """Rows that add up others are told by a word or, in any language, by their sums."""
    options = table.options
    weights = table.columns[options.weights] if options.weights and options.weight_kind != "survey" else None
    last_is_sum = weights is not None and _ends_in_sum(weights, 3)
    for name, column in table.columns.items():
        if name in options.states or name == options.weights or (texts := column.texts).total < 3:
            continue
        lone = [text for text, lines in texts.lines.items() if lines == 1 and text.strip() not in column.states]
        repeats = len(lone) < len(texts.lines) - 1 and len(lone) <= texts.total / 2
        worded = [text for text in texts.lines if len(text) < 60 and _TOTAL.search(text) and text not in column.states]
        known = {fold(text) for text in texts.lines}
        named = [text for text in worded if text in lone and fold(_TOTAL.sub("", text)).strip(" :-") in known | {""}]
        suspects = [text for text in named if weights or text.strip() == texts.last or not _TOTAL.fullmatch(text)]
        if weights is not None and texts.complete:
            groups = worded, [text for text in texts.lines if not text.strip()], lone if repeats and lone[1:] else []
            last = [texts.last] if last_is_sum and texts.last in ("", *map(str.strip, lone)) else []
            suspects = suspects or next((own for own in groups if _add_up_the_rest(column, own)), last)
        elif not texts.complete and _TOTAL.fullmatch(texts.last):
            suspects = [texts.last]
        numbers = name not in options.bins and texts.last[-1:].isdigit() and texts.lines[texts.last] <= 1
        if suspects or (numbers and _ends_in_sum(column, 5)):
            row, text = table.spool.first_row(name, suspects) if suspects else (texts.total, texts.last)
            raise HowsureError(
                f"Row {row:,}, with {repr(text) if text else 'a blank'} in column {name!r}, looks like a total of "
                f"other rows. Remove all such rows. If it is a case, name the column in "
                f"{'states= (--states)' if suspects else 'bins= (--bins)'}."
            )


def _ends_in_sum(column: ColumnProfile, fewest: int) -> bool:
    if (cell := written(column.texts.last)) is None or not cell.marks or len(column.numbers) < 2:
        return False
    last, every = cell.number(column.decimal or "."), column.histogram
    return every.nonzero > fewest and last > 0 and math.isclose(2 * last, every.sum) and every.points()[0][0] >= 0


def _add_up_the_rest(column: ColumnProfile, own: list[str]) -> bool:
    """Whether these few rows hold the cases of all the others, once for each level of totals."""
    texts = column.texts
    lines, cases = sum(texts.lines[text] for text in own), sum(texts.cases[text] for text in own)
    rest = sum(texts.cases.values()) - cases
    levels = [times for times in (1, 2, 3) if 2 * times - 1 <= lines <= times * (texts.total - lines) / 2]
    return rest >= 10 and any(math.isclose(cases, times * rest) for times in levels)

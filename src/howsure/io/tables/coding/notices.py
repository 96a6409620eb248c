"""What the user hears about how a table was read."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from howsure.core.dataset import ColumnNote
from howsure.core.errors import listing
from howsure.core.histogram import range_in_words
from howsure.core.labels import as_number
from howsure.io.tables.coding.coder import ColumnCoder
from howsure.io.tables.coding.design import COUNT_NAME
from howsure.io.tables.coding.profile import ColumnProfile, TableProfile
from howsure.io.tables.coding.spelling import fold
from howsure.io.tables.coding.variables import rule_of

_MOST_NAMED = 12
_SURVEY_WEIGHT = re.compile(  # names that can hardly be a body's weight
    r"(final|fnl|samp(le|ling)?|survey|svy|design|per|hh|p)[ _.]?(wgt|wght|wt|weight)s?|wt(mec|int)\w+", re.IGNORECASE
)


def blanks(column: ColumnProfile, coder: ColumnCoder) -> dict[str, int]:
    return {text: lines for text, lines in column.coded_texts(coder.variable).items() if coder.is_blank(text)}


def note_on(column: ColumnProfile, coder: ColumnCoder) -> ColumnNote:
    variable, unknown = coder.variable, blanks(column, coder)
    codes = set(map(fold, column.censoring_codes))
    missing = sum(lines for text, lines in unknown.items() if fold(column.spelling.label(text)) not in codes)
    censored = column.extent.lines if coder.keeps_ranges else sum(unknown.values()) - missing
    states = [state for state in variable.states if state != variable.blank_state]
    noun = ("declared " * variable.declared + "state" if variable.cuts is None else "bin") + "s" * (len(states) > 1)
    detail = f"{len(states):,} {noun}" + f" {rule_of(column)}" * (variable.cuts is not None and not column.known)
    if span := _range_of_states(states) if variable.cuts is None else _range_of_numbers(column):
        detail += f", {span} {min(column.units, default='')}".rstrip()
    detail += f", {censored:,} censored" * bool(censored)
    if variable.blank_state is not None:
        detail, missing = f"{detail}, and {variable.blank_state!r} for {missing:,} blank", 0
    return ColumnNote(column.name, "states" if variable.cuts is None else "binned", detail, missing)


def _range_of_states(states: Sequence[str]) -> str:
    numbers: Any = list(map(as_number, states))
    return f"from {min(numbers):.7g} to {max(numbers):.7g}" if len(numbers) > 1 and None not in numbers else ""


def _range_of_numbers(column: ColumnProfile) -> str:
    values, cases = column.histogram.points()
    ends = cases[[0, -1]] * column.counts_people if len(values) > 1 else None
    return "" if ends is None else range_in_words(float(values[0]), float(values[-1]), *ends.tolist())


def about_cells(table: TableProfile, coders: Sequence[ColumnCoder]) -> Iterator[str]:
    yield from table.source.notices
    cells = [(own, *cell) for own in coders for cell in blanks(table.columns[own.variable.name], own).items()]
    unasked = [(own, text, lines) for own, text, lines in cells if not own.spelling.is_given_marker(text)]
    if taken := [(own.variable.name, text.strip(), lines) for own, text, lines in unasked]:
        columns, markers, lines = zip(*taken, strict=True)
        yield (
            f"Took {sum(lines):,} cell{'s' * (sum(lines) > 1)} of {listing(sorted(set(markers)))} as missing, in "
            f"{listing(dict.fromkeys(columns), _MOST_NAMED)}. With na_values=[] (--na-values '') they are states."
        )
    texts = [own for own in table.columns.values() if table.source.kinds.get(own.name) == "text" and not own.states]
    if names := [own.name for own in texts if own.is_coded and own.looks_numeric]:
        yield (
            f"The file stores {listing(names, _MOST_NAMED)} as text, so each value was taken as a label. If they are "
            "numbers, pass decimal='.' (--decimal .), or ',' if that is their mark."
        )
    merges = [f"{a!r} into {b!r} in {own.variable.name!r}" for own in coders for a, b in sorted(own.merged.items())]
    if merges:
        advice = "To keep them apart, declare them with states= (--states)."
        yield f"Merged spellings that differ only in case, spacing or a full stop: {_joined(merges)}. {advice}"


def about_columns(left_out: Mapping[str, str], unasked: Iterable[ColumnProfile], ids: Sequence[str]) -> Iterator[str]:
    if columns := [f"{name!r} ({reason})" for name, reason in left_out.items()]:
        yield f"Left out {_joined(columns)}. To keep a column, name it in columns= (--columns)."
    for own in unasked:
        if COUNT_NAME.fullmatch(own.name) and all(map(str.isdigit, own.labels)) and own.labels.keys() - {"0", "1"}:
            yield f"If {own.name!r} counts the cases of each row, pass weights={own.name!r} (--weights {own.name})."
        elif _SURVEY_WEIGHT.fullmatch(own.name):
            yield (
                f"If {own.name!r} holds survey weights, pass weights={own.name!r} and weight_kind='survey' (--weights "
                f"{own.name} --weight-kind survey), with any cluster= and strata=. Answers now describe the sample."
            )
    if ids:
        others = f" To cluster by {listing(ids[1:])} instead, give cluster= (--cluster)." if ids[1:] else ""
        yield (
            f"Rows that share a value of {ids[0]!r} were taken as one cluster, not as independent cases. If they are "
            f"independent, pass cluster=False (--no-cluster).{others}"
        )


def _joined(phrases: Sequence[str]) -> str:
    return ", ".join(phrases[:_MOST_NAMED]) + f" and {len(phrases) - _MOST_NAMED:,} more" * (len(phrases) > _MOST_NAMED)

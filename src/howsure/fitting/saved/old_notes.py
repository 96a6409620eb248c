"""The notes of formats 1 and 2, which quoted the least and the greatest value of a column of numbers."""

import re
from dataclasses import replace

from howsure.core.dataset import ColumnNote
from howsure.core.histogram import range_in_words

_NUMBER = r"-?\d[\d.]*(?:e[-+]\d+)?"
_RANGE = re.compile(rf"from ({_NUMBER}) to ({_NUMBER})")


def with_range_rounded(note: ColumnNote) -> ColumnNote:
    if note.treatment != "binned":
        return note
    return replace(
        note, detail=_RANGE.sub(lambda ends: range_in_words(float(ends[1]), float(ends[2]), 1, 1), note.detail)
    )

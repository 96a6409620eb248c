"""What a column's value labels make of it: named states, a scale with some points named, or a measurement."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from howsure.core.labels import as_number, label

_LONGEST_SCALE = 11  # 0 to 10, of which often only the ends have labels
_USUAL_CODE = re.compile(r"-[0-9]+|9+[6-9]|77+|88+")  # for "refused", "not asked" and the like
_NO_ANSWER = re.compile(
    r"\b(refus\w*|missing|unknown|(don.?t|do not) know|can.?t (say|choose)|no (answer|response|opinion)|inapplicable"
    r"|not (asked|applicable|ascertained|answered|stated)|dk|iap|n/?a"
    r"|wei(ß|ss) nicht|keine angabe|ne sait pas|no sabe)\b",
    re.IGNORECASE,
)


class Meaning(NamedTuple):
    texts: dict[Any, str]  # what each value reads as, in order; empty where the numbers stay
    closed: bool  # whether those are all its states
    aliases: dict[str, str]  # the text that each code or label stands for
    non_answers: dict[str, str]  # the code of each text that is no point of the scale


def meaning_of(seen: Collection[Any], named: Mapping[Any, str]) -> Meaning:
    """`seen` are the column's values, and `named` its labels by code."""
    bare = sorted(code for code in seen if code not in named)
    is_text = any(isinstance(code, str) for code in named)
    if len(bare) > _LONGEST_SCALE or (bare and named.keys().isdisjoint(seen) and not _spans(named, bare)):
        if is_text or not (odd := _non_answers(named, bare, seen)[1]):
            return Meaning({}, False, {}, {})
        return _meaning({code: odd.get(code) or label(code) for code in seen}, False, {}, odd)
    if bare and not is_text:
        anchors, odd = _non_answers(named, bare, seen)
        points = sorted({*anchors, *bare})
        if len(bare) > len(anchors) or not any({*pair} <= anchors.keys() for pair in pairwise(points)):
            if all(point % 1 == 0 for point in points) and points[-1] - points[0] < _LONGEST_SCALE:
                points = list(range(int(points[0]), int(points[-1]) + 1))
            texts = {code: odd.get(code) or label(code) for code in sorted({*points, *odd})}
            return _meaning(texts, True, anchors, odd)
    return _meaning({code: named.get(code) or label(code) for code in sorted({*named, *bare})}, True, {}, {})


def _spans(named: Collection[Any], bare: list[Any]) -> bool:
    """Whether the values lie within a short scale whose labelled ends nobody chose."""
    low, high = min(named), max(named)
    return not isinstance(low, str) and low < bare[0] and bare[-1] < high < low + _LONGEST_SCALE


def _non_answers(
    named: Mapping[float, str], bare: list[float], seen: Collection[float]
) -> tuple[dict[float, str], dict[float, str]]:
    """The labels that name points of the scale, and those in use that lie outside it, such as 99 for "Refused"."""
    low, high = bare[0], bare[-1]
    ends = [code for code in named if not low <= code <= high and not _NO_ANSWER.search(named[code])]
    top = min((code for code in ends if code > high), default=high)

    def lies_outside(code: float, name: str) -> bool:
        if code not in ends:
            return not low <= code <= high
        if code < 0:  # unless the scale has two sides
            return low >= 0 and -code != top and bool(_USUAL_CODE.fullmatch(label(code)))
        is_code = _USUAL_CODE.fullmatch(label(code)) or (code in (8, 9) and code > top + 1)
        return bool(is_code) and label(code) not in name

    outside = {code: name for code, name in named.items() if lies_outside(code, name)}
    anchors = {code: name for code, name in named.items() if code not in outside}
    return anchors, {code: name for code, name in outside.items() if code in seen}


def _meaning(texts: dict[Any, str], closed: bool, anchors: Mapping[Any, str], odd: Mapping[Any, str]) -> Meaning:
    times = Counter(texts.values())
    texts = {code: text if times[text] == 1 else f"{text} ({label(code)})" for code, text in texts.items()}
    aliases = {label(code): text for code, text in texts.items() if label(code) != text}
    uses = Counter(anchors.values())
    aliases |= {name: texts[code] for code, name in anchors.items() if uses[name] == 1 and as_number(name) is None}
    return Meaning(texts, closed, aliases, {texts[code]: label(code) for code in odd})

"""How one cell writes a number: its marks, sign, unit and bound."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

_SPACES = " '’\u00a0\u202f"
_NUMBER = re.compile(
    r"(?P<bound>[<>]=?|[≤≥])?\s*(?P<signs>[-+−(]*)\s*(?P<currency>(?:[A-Z]{1,2})?\$|[€£¥₹₩₽₺]|(?:USD|EUR|GBP|CHF|kr)\b)?"
    rf"\s*(?P<more_signs>[-−(]*)(?P<digits>[.,]?[0-9](?:[0-9.,{_SPACES}]*[0-9])?\.?)(?P<exponent>[eE][-+]?[0-9]+)?"
    r"(?P<plus> ?\+)?(?P<minus>-$)?\)?\s*"
    r"(?P<unit>[$€£¥₹₩₽₺%‰]|[°/]?(?:[^\W\d_]{1,11}[./ ]?){0,3}(?<=[^\W\d_])[.23]?|°)?\)?"
)
_WITH_MARK = {
    ".": re.compile(
        rf"([0-9]*|[1-9][0-9]{{0,2}}([,{_SPACES}][0-9]{{3}})+|[1-9][0-9]?(,[0-9]{{2}})+,[0-9]{{3}})(\.[0-9]*)?"
    ),
    ",": re.compile(rf"([0-9]*|[1-9][0-9]{{0,2}}([.{_SPACES}][0-9]{{3}})+)(,[0-9]+)?"),
}
_BOUNDS = {"≤": "<=", "≥": ">="}
_FULL_WIDTH = {0xFEE0 + code: code for code in range(ord("!"), ord("~"))}  # as East Asian keyboards type digits
_LONGEST = 40
_OTHER = {".": ",", ",": "."}


class Written(NamedTuple):
    """`marks` are the decimal marks under which the digits are a number: none for 1,2,3 and both for 1.234 or 12."""

    sign: str
    digits: str
    exponent: str
    marks: str
    unit: str
    bound: str

    @property
    def in_doubt(self) -> bool:
        return len(self.marks) == 2 and ("." in self.digits or "," in self.digits)

    def plain(self, decimal: str) -> str:
        mark = decimal if decimal in self.marks else self.marks
        return self.sign + re.sub(f"[{_OTHER[mark]}{_SPACES}]", "", self.digits).replace(",", ".") + self.exponent

    def number(self, decimal: str) -> float:
        """Of a range, its limit."""
        return float(self.plain(decimal))

    def bounds(self, decimal: str) -> tuple[float, float]:
        """Of a range, such that low < x <= high."""
        limit = self.number(decimal)
        limit = math.nextafter(limit, -math.inf) if self.bound in ("<", ">=") else limit
        return (limit, math.inf) if self.bound[0] == ">" else (-math.inf, limit)


@lru_cache(2**13)
def written(text: str) -> Written | None:
    if len(text := text.strip().translate(_FULL_WIDTH)) > _LONGEST or not (parts := _NUMBER.fullmatch(text)):
        return None
    signs, digits = parts["signs"] + parts["more_signs"] + (parts["minus"] or ""), parts["digits"]
    if text.count("(") != text.count(")"):
        return None
    marks = "".join(mark for mark, pattern in _WITH_MARK.items() if pattern.fullmatch(digits))
    if parts["exponent"] and len(marks) == 2:  # 1.234e5 has no thousands
        marks = next((mark for mark in marks if mark in digits), marks)
    unit = (parts["currency"] or "") + (parts["unit"] or "").casefold().rstrip(".")
    unit = unit.removesuffix("s") if len(unit) > 2 else unit
    sign = "-" if signs.strip("+") else signs[:1]
    bound = _BOUNDS.get(parts["bound"], parts["bound"]) or (">" if parts["plus"] else "")
    return Written(sign, digits, parts["exponent"] or "", marks, unit, bound)


def shown_marks(texts: Iterable[str]) -> set[str]:
    """The decimal marks that a column's texts prove, if most are numbers and none is a list such as 1,2,3."""
    cells = [written(text) for text in texts]
    numbers = [cell for cell in cells if cell]
    if 2 * len(numbers) < len(cells) or any(not cell.marks for cell in numbers):
        return set()
    return {cell.marks for cell in numbers if len(cell.marks) == 1}


def decimal_of(numbers: list[Written], own: set[str], table: set[str], usual: set[str]) -> str | None:
    """The decimal mark of a column with cells such as 1.234, or None if it stays in doubt.

    `own` and `table` are the marks that the column and the whole table prove, and `usual` those to be expected.
    """
    doubtful = [cell for cell in numbers if cell.in_doubt]
    marks = {"." if "." in cell.digits else "," for cell in doubtful}
    if own or len(marks) > 1:
        return next(iter(own)) if len(own) == 1 else None
    (mark,) = marks
    # Decimals come padded, as in 850.000 and 2.400, or bare, as in 850 and 2.4. A mixture is a sign of thousands.
    wholes = [cell.digits for cell in numbers if cell.digits.isdigit()]
    grouped = bool(wholes) and (max(map(len, wholes)) == 3 or any(cell.digits.endswith("0") for cell in doubtful))
    expected = table or usual
    if expected == {mark}:
        return None if grouped else mark
    return _OTHER[mark] if len(expected) == 1 and (table or grouped or doubtful[0].unit in ("$", "£")) else None

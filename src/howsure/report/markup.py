"""The templates, in which users' text is always escaped."""

import math
import re
from functools import cache
from typing import TYPE_CHECKING

from markupsafe import Markup

from howsure.core import digits
from howsure.core.errors import HowsureError
from howsure.core.estimate import Estimate
from howsure.core.files import PathLike, as_path, check_output
from howsure.report.text import printable
from howsure.report.text.sentences import counted
from howsure.report.wording import for_readers

if TYPE_CHECKING:
    import jinja2

_RARE = 0.01
_SHEET, _LEAST_SCALE = (700, 860), 0.72  # in pixels, inside the margins
_NOT_XML = {0xFFFE: "\\ufffe", 0xFFFF: "\\uffff"}


def visible(text: str) -> str:
    """With the characters spelt out that neither a page nor XML can hold."""
    return text if text.isprintable() else printable(text).translate(_NOT_XML)


def percent(probability: float, decimals: int = 0) -> str:
    """Rounding never turns what is only unlikely into 0%, or what is only likely into 100%."""
    step = 10.0**-decimals
    if 0 < 100 * probability < step / 2:
        return f"<{step:.{decimals}f}%"
    if 1e-10 < 100 * (1 - probability) <= step / 2:
        return f">{100 - step:.{decimals}f}%"
    return f"{100 * probability:.{decimals}f}%"


def decimals_for(estimate: Estimate) -> int:
    """The decimals of a percentage that the estimate's interval supports."""
    if estimate.low is None or estimate.high is None or not estimate.low < estimate.high:
        return 1
    return min(max(0, -math.floor(math.log10(50 * (estimate.high - estimate.low)))), 3)


def chance(estimate: Estimate) -> str:
    return _percentage(estimate.value, estimate, digits.NEAREST)


def chance_range(estimate: Estimate) -> str:
    if estimate.low is None or estimate.high is None:
        return ""
    down, up = (digits.DOWN, digits.UP) if estimate.low < estimate.high else (digits.NEAREST, digits.NEAREST)
    return f"{_percentage(estimate.low, estimate, down)} to {_percentage(estimate.high, estimate, up)}"


def chance_with_range(estimate: Estimate) -> str:
    return chance(estimate) if estimate.low == estimate.high else f"{chance(estimate)} ({chance_range(estimate)})"


def chance_with_interval(estimate: Estimate) -> str:
    if estimate.low is None:
        return chance(estimate)
    return f"{chance(estimate)} ({level_name(estimate.level)} {chance_range(estimate)})"


def brief_chance(probability: float) -> str:
    """In five characters or so, for a picture."""
    if not 0 < probability < _RARE:
        return percent(probability)
    if probability < 1e-4:
        return digits.rounded(probability, digits.significant(probability, 1), smallest=1)
    return f"{100 * probability:.1g}%"


def _percentage(probability: float, estimate: Estimate, towards: str) -> str:
    """Where the estimate is a rare chance, or nearly certain, each number shows two digits of what is rare."""
    decimals, rare = decimals_for(estimate), min(probability, 1 - probability)
    usual = min(estimate.value, 1 - estimate.value)
    if usual < _RARE and rare > max(1e-5 * usual, 1e-12 * probability):
        decimals = max(decimals, digits.significant(100 * rare))
    return f"{digits.rounded(100 * probability, decimals, towards, smallest=1e-7)}%"


def level_name(level: float) -> str:
    return f"{100 * level:g}% interval"


def number(cases: float) -> str:
    return f"{round(cases, 1):,.12g}"


def prints_legibly(picture: str) -> bool:
    """Whether one of our pictures, shrunk to fit a sheet of A4 or Letter, keeps its text at about 7 points."""
    size = re.search(r'viewBox="0 0 (\d+) (\d+)"', picture)
    return size is None or all(_LEAST_SCALE * int(has) <= room for has, room in zip(size.groups(), _SHEET, strict=True))


def check_page(path: PathLike) -> None:
    if as_path(path).suffix.lower() not in (".html", ".htm"):
        raise HowsureError(f"A page is an HTML file. Give a name that ends in .html, not {str(path)!r}.")
    check_output(path)


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(**values)


def asset(name: str) -> Markup:
    """One of our own style sheets."""
    return Markup(render(name))


def _finalized(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.1f}".removesuffix(".0")  # a coordinate: every other number is formatted by a filter
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _environment() -> "jinja2.Environment":
    import jinja2  # slow to import, and text for the terminal needs none

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("howsure.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_finalized,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = brief_chance, chance, chance_range, counted, for_readers, level_name, number, percent, prints_legibly
    environment.filters.update({function.__name__: function for function in filters})
    environment.globals["asset"] = asset
    return environment

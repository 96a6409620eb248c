"""Lines with bands, placed for the SVG of a report."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.estimate import Estimate
from howsure.report.axes import round_numbers, round_numbers_within

_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 342, 10, 180  # of the plotting area, in the template's view box
_INSET, _HALF_STEP = 6, 3
# Each has its own dashes, so that nothing is told by colour alone.
_STYLES = (("#0b5c97", "none"), ("#c24e00", "7 3"), ("#00805d", "2 3"), ("#a34f80", "9 3 2 3"), ("#566573", "13 4"))
MOST_LINES = len(_STYLES)


class Line(NamedTuple):
    """`runs` are stretches of points that it joins. `inner` holds narrower bands of its one run, as (2, points)."""

    runs: Sequence[Sequence[tuple[float, Estimate]]]
    label: str = ""
    inner: Sequence[Floats] = ()


class Placed(NamedTuple):
    label: str
    colour: str
    dashes: str
    strokes: list[str]
    bands: list[str]


class Chart(NamedTuple):
    """A tick has a place and a label."""

    title: str
    axis: str
    summary: str
    lines: Sequence[Placed]
    x_ticks: Sequence[tuple[float, str]]
    y_ticks: Sequence[tuple[float, str]]


def chart(title: str, axis: str, summary: str, lines: Sequence[Line], *, chances: bool, whole: bool = False) -> Chart:
    """The height is in percentages if they are `chances`. Ticks along the axis may be kept to `whole` numbers."""
    points = [point for line in lines for run in line.runs for point in run]
    heights = [end for _, found in points for end in (found.value, *_ends(found))]
    first, last = min(number for number, _ in points), max(number for number, _ in points)
    levels = round_numbers(0 if chances else min(heights), max(heights))

    def x(number: float) -> float:
        return float(np.interp(number, (first, last), (_LEFT + _INSET, _RIGHT - _INSET)))

    def y(height: float) -> float:
        return float(np.interp(height, (levels[0], levels[-1]), (_BOTTOM, _TOP)))

    def placed(line: Line, style: tuple[str, str]) -> Placed:
        strokes, bands = [], []
        for run in line.runs:
            # A value by itself becomes a short step, so that it shows.
            sides = (0,) if len(run) > 1 else (-_HALF_STEP, _HALF_STEP)
            across, found = zip(*((x(number) + side, point) for number, point in run for side in sides), strict=True)

            def path(heights: Sequence[float] | Floats, across: Sequence[float] = across) -> list[str]:
                return [f"{at:.1f},{y(height):.1f}" for at, height in zip(across, heights, strict=True)]

            strokes.append(" ".join(path([point.value for point in found])))
            outer = np.array([_ends(point) for point in found]).T
            bands += [" ".join([*path(lows), *path(highs)[::-1]]) for lows, highs in (outer, *line.inner)]
        return Placed(line.label, *style, strokes, bands)

    return Chart(
        title,
        axis,
        summary,
        list(map(placed, lines, _STYLES)),
        [(x(tick), _tick(tick)) for tick in round_numbers_within(first, last) if tick.is_integer() or not whole],
        [(y(level), f"{100 * level:.3g}%" if chances else _tick(level)) for level in levels],
    )


def _ends(found: Estimate) -> tuple[float, float]:
    return (found.value, found.value) if found.low is None or found.high is None else (found.low, found.high)


def _tick(number: float) -> str:
    return (f"{number:z,.0f}" if 1e5 <= abs(number) < 1e7 else f"{number:z,.6g}").replace("-", "−")

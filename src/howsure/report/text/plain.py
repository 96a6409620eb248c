"""Results as plain text for a terminal."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich.cells import cell_len

from howsure.core.terminal import printable as printable

if TYPE_CHECKING:  # the command line starts without numpy
    from howsure.core.estimate import Estimate

BAR_WIDTH = 25


def table(header: Sequence[str], lines: Iterable[Sequence[object]], right: Iterable[int] = ()) -> str:
    """Aligned columns; those in `right` hold numbers."""
    cells = [[printable(cell) for cell in line] for line in (header, *lines)]
    widths, numeric = [max(map(cell_len, column)) for column in zip(*cells, strict=True)], set(right)

    def padded(column: int, cell: str) -> str:
        room = " " * (widths[column] - cell_len(cell))
        return room + cell if column in numeric else cell + room

    return "\n".join("  ".join(map(padded, range(len(line)), line)).rstrip() for line in cells)


def bar(estimate: "Estimate") -> str:
    """A probability and its interval, drawn from 0 to 1."""
    marks = ["·"] * BAR_WIDTH

    def place(probability: float) -> int:
        return min(max(int(probability * BAR_WIDTH), 0), BAR_WIDTH - 1)

    if estimate.low is not None and estimate.high is not None:
        for position in range(place(estimate.low), place(estimate.high) + 1):
            marks[position] = "━"
    marks[place(estimate.value)] = "●"
    return "".join(marks)


def estimate_table(header: Sequence[str], lines: Iterable[tuple[Sequence[object], "Estimate"]]) -> str:
    """Each line's labels, then its value, interval and bar."""
    lines = list(lines)
    bounded = any(estimate.low is not None for _, estimate in lines)

    def interval(estimate: "Estimate") -> list[str]:
        if estimate.low is None or estimate.high is None:
            return [""] * bounded
        return [estimate.format_interval()]

    level = [f"{100 * lines[0][1].level:g}% interval"] if bounded else []
    return table(
        [*header, "value", *level, "0" + "1".rjust(BAR_WIDTH - 1)],
        ([*labels, estimate.format(estimate.value), *interval(estimate), bar(estimate)] for labels, estimate in lines),
    )

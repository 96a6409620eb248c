"""Survival curves with their bands."""

from howsure.core.errors import TooLargeError
from howsure.questions.survival import Survival
from howsure.report.markup import level_name
from howsure.report.plots.charts import STYLES, Axes, named_legend, plain_text, titled


def survival_curves(ax: Axes | None, found: Survival) -> Axes:
    if len(found.curves) > len(STYLES):
        raise TooLargeError(
            f"A plot holds up to {len(STYLES)} groups, and there are {len(found.curves):,}. Plot those that you want "
            "one by one, with given= (--given)."
        )
    ax, lines = titled(ax, found.question, height=4), []
    for curve, (colour, dashes) in zip(found.curves.values(), STYLES, strict=False):
        values, lows, highs = zip(*((point.value, point.low, point.high) for point in curve), strict=True)
        lines += ax.plot(found.times, values, color=colour, linestyle=dashes)
        if lows[0] is not None:
            ax.fill_between(found.times, lows, highs, color=colour, alpha=0.17, linewidth=0)
    first, label = found.lines()[0][2], "Chance of lasting" if found.event is None else "Cumulative incidence"
    ax.set_ylabel(label if first.low is None else f"{label}, with its {level_name(first.level)}")
    ax.set_xlabel(found.time, **plain_text())
    ax.margins(x=0)
    ax.set_ylim(0, 1 if found.event is None else min(ax.get_ylim()[1], 1))
    if any(found.curves):
        named_legend(ax, lines, list(found.curves))
    ax.grid(color="#888888", alpha=0.25)
    return ax

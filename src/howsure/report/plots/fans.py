"""A forecast as a fan chart."""

import numpy as np

from howsure.questions.forecast import Path
from howsure.report.markup import level_name
from howsure.report.plots.charts import STYLES, Axes, named_legend, plain_text, titled

INNER_LEVELS = (0.5,)
_MOST_STATES = 5


def fan(ax: Axes | None, path: Path, state: int | None) -> Axes:
    """Without a `state`, the likeliest few."""
    ax, steps = titled(ax, path.question, height=4), range(len(path.estimates))
    shown, lines = path.likeliest(_MOST_STATES) if state is None else [state], []
    for place, (colour, dashes) in zip(shown, STYLES, strict=False):
        found = [own[place] for own in path.estimates]
        lines += ax.plot(steps, [own.value for own in found], color=colour, linestyle=dashes)
        if found[0].low is not None:
            outer = np.array([(own.low, own.high) for own in found]).T
            for low, high in (outer, *(ends[:, :, place] for ends in path.inner.values())):
                ax.fill_between(steps, low, high, color=colour, alpha=0.17, linewidth=0)
    label, first = "Mean" if path.is_mean else "Probability", path.estimates[0][0]
    inner = "".join(f"\nand, darker, its {level_name(level)}" for level in path.inner)
    ax.set_ylabel(label if first.low is None else f"{label}, with its {level_name(first.level)}{inner}")
    ax.set_xlabel(path.axis, **plain_text())
    ax.locator_params(axis="x", integer=True)
    ax.margins(x=0)
    if not path.is_mean:
        ax.set_ylim(0, min(ax.get_ylim()[1], 1))
        named_legend(ax, lines, [path.states[place] for place in shown])
    ax.grid(color="#888888", alpha=0.25)
    return ax

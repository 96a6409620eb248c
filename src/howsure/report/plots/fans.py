"""A forecast as a fan chart."""

import numpy as np

from howsure.questions.forecast import Path
from howsure.report.markup import level_name
from howsure.report.plots.charts import Axes, _plain, _titled

INNER_LEVELS = (0.5,)
# Okabe and Ito's, each with its own dashes, so that nothing is told by colour alone.
_STYLES = (
    ("#0072b2", "-"),
    ("#d55e00", "--"),
    ("#009e73", "-."),
    ("#cc79a7", ":"),
    ("#e69f00", (0, (5, 1, 1, 1, 1, 1))),
)


def fan(ax: Axes | None, path: Path, state: int | None) -> Axes:
    """Without a `state`, the likeliest few."""
    ax, steps = _titled(ax, path.question, height=4), range(len(path.estimates))
    shown, lines = path.likeliest(len(_STYLES)) if state is None else [state], []
    for place, (colour, dashes) in zip(shown, _STYLES, strict=False):
        found = [own[place] for own in path.estimates]
        lines += ax.plot(steps, [own.value for own in found], color=colour, linestyle=dashes)
        if found[0].low is not None:
            outer = np.array([(own.low, own.high) for own in found]).T
            for low, high in (outer, *(ends[:, :, place] for ends in path.inner.values())):
                ax.fill_between(steps, low, high, color=colour, alpha=0.17, linewidth=0)
    label, first = "Mean" if path.is_mean else "Probability", path.estimates[0][0]
    inner = "".join(f"\nand, darker, its {level_name(level)}" for level in path.inner)
    ax.set_ylabel(label if first.low is None else f"{label}, with its {level_name(first.level)}{inner}")
    ax.set_xlabel(path.axis, **_plain())
    ax.locator_params(axis="x", integer=True)
    ax.margins(x=0)
    if not path.is_mean:
        ax.set_ylim(0, min(ax.get_ylim()[1], 1))
        legend = ax.legend(lines, ["state"] * len(lines), frameon=False)
        for text, place in zip(legend.get_texts(), shown, strict=True):
            text.set(text=path.states[place], **_plain())
    ax.grid(color="#888888", alpha=0.25)
    return ax

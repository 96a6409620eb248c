"""Drawing on matplotlib's axes. It changes no global setting, and never reads a user's text as mathematics."""

from collections.abc import Sequence
from functools import cache
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from howsure.core.errors import HowsureError, import_extra, listing
from howsure.core.estimate import Estimate
from howsure.core.files import PathLike, as_path, replacing
from howsure.diagnostics.risk_scores import PredictionCheck
from howsure.questions.curve import Curve
from howsure.report.markup import level_name, percent
from howsure.report.picture.lettering import wrapped
from howsure.report.plots.curves import ParameterDraws, Swing, Widths
from howsure.report.text.sentences import counted

Axes: TypeAlias = Any  # matplotlib is an extra

# Of Okabe and Ito's palette, which colour-blind readers can tell apart.
_BLUE, _SKY, _ORANGE, _GREY = "#0072b2", "#56b4e9", "#d55e00", "#888888"
# Each has its own dashes, so that nothing is told by colour alone.
STYLES = (
    (_BLUE, "-"),
    (_ORANGE, "--"),
    ("#009e73", "-."),
    ("#cc79a7", ":"),
    ("#e69f00", (0, (5, 1, 1, 1, 1, 1))),
    (_SKY, (0, (9, 3))),
    (_GREY, (0, (1, 3))),
)
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_CJK_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "PingFang SC",
    "Hiragino Sans",
    "Microsoft YaHei",
    "Malgun Gothic",
)
_TITLE_EMS, _LABEL_EMS = 38, 26
_HISTOGRAM_BINS = 40
_OVERHANG = 0.15  # enough to see a Gaussian spill past 0 or 1


def require_axes(ax: Axes | None) -> None:
    """Before the work, so that a missing extra is told at once."""
    kind = _matplotlib("axes").Axes
    if ax is not None and not isinstance(ax, kind):
        raise HowsureError(f"ax must be one matplotlib Axes, not a {type(ax).__name__}.")


def check_plot_name(path: PathLike) -> None:
    require_axes(None)
    if as_path(path).suffix.lower() not in _PLOT_SUFFIXES:
        raise HowsureError(f"Give the plot a name that ends in one of {listing(_PLOT_SUFFIXES)}, not {str(path)!r}.")


def save(ax: Axes, path: PathLike) -> None:
    with replacing(path) as partial:
        ax.figure.savefig(partial, format=as_path(path).suffix.lower()[1:], dpi=150)
    _matplotlib("pyplot").close(ax.figure)


def intervals(ax: Axes | None, title: str, lines: Sequence[tuple[str, Estimate]], thin: Sequence[bool] = ()) -> Axes:
    """A `thin` line has a hollow point."""
    ax = _listing(ax, title, [label for label, _ in lines])
    values, places = np.array([own.value for _, own in lines]), np.arange(len(lines))
    hollow, first = np.array(thin or [False] * len(lines)), lines[0][1]
    if first.low is not None:
        ax.hlines(places, [own.low for _, own in lines], [own.high for _, own in lines], color=_BLUE, linewidth=2)
    ax.plot(values[~hollow], places[~hollow], "o", color=_BLUE)
    label = "Probability" if first.low is None else f"Probability, with its {level_name(first.level)}"
    if hollow.any():
        ax.plot(values[hollow], places[hollow], "o", color=_BLUE, markerfacecolor="white")
        label += "\nA hollow point rests on few cases"
    ax.set(xlim=(-0.02, 1.02), xlabel=label)
    return ax


def amounts(
    ax: Axes | None, title: str, axis: str, lines: Sequence[tuple[str, Estimate]], remarks: Sequence[str] = ()
) -> Axes:
    """Bars from 0, to either side."""
    ax = _listing(ax, title, [label for label, _ in lines], remarks)
    found, places = [own for _, own in lines], range(len(lines))
    ax.barh(places, [own.value for own in found], 0.6, color=_SKY)
    ax.axvline(0, color=_GREY, linewidth=1)
    if found[0].low is not None:
        ax.hlines(places, [own.low for own in found], [own.high for own in found], color=_BLUE, linewidth=2)
        axis += f", with its {level_name(found[0].level)}"
    ax.plot([own.value for own in found], places, "o", color=_BLUE)
    ax.use_sticky_edges = False
    ax.set_xlabel(axis)
    return ax


def histogram(ax: Axes | None, found: ParameterDraws) -> Axes:
    ax = titled(ax, found.name, height=4)
    low, high = found.draws.min(), found.draws.max()
    if found.sd:
        low, high = min(low, found.value - 3.5 * found.sd), max(high, found.value + 3.5 * found.sd)
        low, high = max(low, -_OVERHANG), min(high, 1 + _OVERHANG)
    label = f"{len(found.draws):,} {'bootstrap replicates' if found.method == 'bootstrap' else 'posterior draws'}"
    span = (max(low - 1e-6, 0), min(high + 1e-6, 1))
    ax.hist(found.draws, bins=_HISTOGRAM_BINS, range=span, density=True, color=_SKY, label=label)
    if found.sd:
        points = np.linspace(low, high, 300)
        density = np.exp(-(((points - found.value) / found.sd) ** 2) / 2) / (found.sd * np.sqrt(2 * np.pi))
        ax.plot(points, density, color=_ORANGE, label=f"Gaussian, from {counted(found.cases, 'case')}")
    else:
        ax.axvline(found.value, color=_ORANGE, label="The value: too few cases for a Gaussian")
    ax.set(xlabel="Probability", ylabel="Density")
    ax.margins(y=0.25)
    ax.legend(frameon=False, loc="upper left")
    return ax


def tornado(ax: Axes | None, title: str, value: float, swings: Sequence[Swing], level: float, part: str) -> Axes:
    remarks = [f"{percent(own.share)} of the variance, {counted(own.cases, 'case')}" for own in swings]
    ax = _listing(ax, title, [own.name for own in swings], remarks)
    places = range(len(swings))
    ax.barh(places, [own.low - value for own in swings], 0.6, value, color=_SKY)
    ax.barh(places, [own.high - value for own in swings], 0.6, value, color=_BLUE)
    ax.axvline(value, color=_GREY, linewidth=1)
    ax.use_sticky_edges = False
    ax.set_xlabel(f"The answer’s {level_name(level)}\nif only this {part} were unsure")
    return ax


def width_curve(ax: Axes | None, title: str, found: Widths, level: float) -> Axes:
    ax = titled(ax, title, height=4)
    ax.plot(found.rows, found.expected, color=_BLUE, label="Expected")
    ax.fill_between(
        found.rows, found.low, found.high, color=_SKY, alpha=0.35, linewidth=0, label="80% range of the forecast"
    )
    if found.in_hand:
        ax.plot(found.in_hand, found.now, "o", color=_ORANGE, label=f"Now, with {counted(found.in_hand, 'row')}")
    ax.set(xlabel="Rows in all" if found.in_hand else "Rows collected", ylabel=f"Width of the {level_name(level)}")
    ax.set_ylim(bottom=0)
    ax.set_xlim(left=0)
    ax.xaxis.set_major_formatter("{x:,.10g}")
    ax.locator_params(axis="x", nbins=6)
    ax.legend(frameon=False)
    return ax


def band(ax: Axes | None, found: Curve) -> Axes:
    ax, first = titled(ax, found.question, height=4), found.estimates[0]
    for run in found.runs():
        numbers, values, lows, highs = zip(*((x, own.value, own.low, own.high) for x, own in run), strict=True)
        ax.plot(numbers, values, "-" if len(run) > 1 else "o", color=_BLUE)
        if first.low is not None and len(run) > 1:
            ax.fill_between(numbers, lows, highs, color=_SKY, alpha=0.35, linewidth=0)
        elif first.low is not None:
            ax.vlines(numbers, lows, highs, color=_BLUE, linewidth=2)
    label = "Mean" if found.is_mean else "Probability"
    ax.set_xlabel(found.by, **plain_text())
    ax.set_ylabel(label if first.low is None else f"{label}, with its {level_name(first.level)}")
    if not found.is_mean:
        ax.set_ylim(0, min(ax.get_ylim()[1], 1))
    ax.grid(color=_GREY, alpha=0.25)
    return ax


def calibration(ax: Axes | None, check: PredictionCheck) -> Axes:
    title = f"Calibration of P({check.event}) on held-out rows"
    ax, (_, predicted, observed) = titled(ax, title, height=5), zip(*check._groups, strict=True)
    top = min(1.05 * max(*predicted, *(rate.high for rate in observed)), 1)
    ax.plot([0, top], [0, top], "--", color=_GREY, linewidth=1, label="Perfect calibration")
    ax.vlines(predicted, [rate.low for rate in observed], [rate.high for rate in observed], color=_BLUE, linewidth=2)
    ax.plot(predicted, [rate.value for rate in observed], "o", color=_BLUE, label="Rows of similar risk")
    limits = -0.02 * top, 1.02 * top
    ax.set(xlim=limits, ylim=limits, aspect="equal", xlabel="Mean predicted probability")
    ax.set_ylabel(f"Share that had the event, with its {level_name(check.auc.level)}")
    ax.legend(loc="upper left", frameon=False)
    ax.grid(color=_GREY, alpha=0.25)
    return ax


def _listing(ax: Axes | None, title: str, labels: Sequence[str], remarks: Sequence[str] = ()) -> Axes:
    """Axes with a line for each label, the first on top."""
    texts = [_folded(label, _LABEL_EMS, 2) for label in labels]
    if remarks:
        texts = [f"{text}\n{remark}" for text, remark in zip(texts, remarks, strict=True)]
    deepest = max(text.count("\n") for text in texts)
    ax = titled(ax, title, height=1.5 + len(texts) * (0.27 + 0.19 * deepest))
    ax.set_yticks(range(len(texts)), texts, **plain_text())
    ax.set_ylim(len(texts) - 0.4, -0.6)
    ax.grid(axis="x", color=_GREY, alpha=0.25)
    ax.set_axisbelow(True)
    return ax


def named_legend(ax: Axes, lines: Sequence[Any], names: Sequence[str]) -> None:
    """The names go in afterwards, as matplotlib would drop one that starts with an underscore."""
    for text, name in zip(ax.legend(lines, ["name"] * len(lines), frameon=False).get_texts(), names, strict=True):
        text.set(text=name, **plain_text())


def titled(ax: Axes | None, title: str, height: float) -> Axes:
    if ax is None:
        ax = _matplotlib("pyplot").subplots(figsize=(8, height), layout="constrained")[1]
        ax.spines[["top", "right"]].set_visible(False)
    ax.set_title(_folded(title, _TITLE_EMS, 3), size="medium", **plain_text())
    return ax


def _folded(text: str, ems: float, most_lines: int) -> str:
    return "\n".join(wrapped(text, ems, 1, most_lines))


def plain_text() -> dict[str, Any]:
    families = [*_matplotlib("pyplot").rcParams["font.family"], *_installed_cjk_fonts()]
    return {"parse_math": False, "usetex": False, "family": families}


@cache
def _installed_cjk_fonts() -> list[str]:
    """Matplotlib's own font has no Chinese, Japanese or Korean, and it complains of a font that is absent."""
    installed = {font.name for font in _matplotlib("font_manager").fontManager.ttflist}
    return [name for name in _CJK_FONTS if name in installed]


def _matplotlib(module: str) -> ModuleType:
    return import_extra(f"matplotlib.{module}", "plot", "A plot")

"""Boxes and strokes as SVG. Nothing is told by colour alone, and the file has no ids or styles that could clash."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from howsure.core.estimate import Estimate
from howsure.report.markup import percent, render
from howsure.report.picture.lettering import shortened, text_width, wrapped
from howsure.report.picture.placing import Link, Point, Route, place

_TITLE_SIZE, _TEXT_SIZE = 13, 12
_LINE, _PAD, _MARGIN = 16, 6, 18
_LEAST_BAR, _VALUE_ROOM, _LABEL_ROOM, _TITLE_ROOM = 56, 38, 120, 200
_CONFIDENCE_ROOM = (46.0, 14.0)
_MOST_ACTIONS = 8
_PLAIN_EVIDENCE = 16  # standard errors, past which an arc gets no thicker
_LEAST_WIDTH = 420
_MOST_TITLE_LINES, _MOST_NOTE_LINES = 3, 6


class Bar(NamedTuple):
    state: str
    estimate: Estimate
    place: int = 0  # among its variable's states

    @property
    def label(self) -> str:
        return shortened(self.state, _LABEL_ROOM, _TEXT_SIZE)


@dataclass(frozen=True)
class Box:
    name: str
    bars: Sequence[Bar] = ()
    more: int = 0  # the states left out
    tag: str = ""  # "given" or "set"
    link: str = ""
    roomy: bool = False  # with longer bars, which a small network can afford
    shape: str = ""  # in an influence diagram: "chance", "decision" or "payoff"
    actions: Sequence[str] = ()  # a decision's, in place of bars

    @cached_property
    def title(self) -> list[str]:
        return wrapped(self.name, _TITLE_ROOM, _TITLE_SIZE, _MOST_TITLE_LINES, bold=True)

    @cached_property
    def choices(self) -> list[str]:
        shown = [shortened(action, _LABEL_ROOM, _TEXT_SIZE) for action in self.actions[:_MOST_ACTIONS]]
        return shown + [f"and {len(self.actions) - len(shown):,} more"] * (len(shown) < len(self.actions))

    @cached_property
    def head(self) -> float:
        return _LINE * len(self.title) + _PAD

    @cached_property
    def bar_start(self) -> float:
        widest = max((text_width(bar.label, _TEXT_SIZE) for bar in self.bars), default=0)
        return 2 * _PAD + 1.1 * widest  # where Helvetica is absent, its stand-in is wider

    @property
    def bar_width(self) -> float:
        return self.size[0] - self.bar_start - _VALUE_ROOM - _PAD

    @cached_property
    def size(self) -> Point:
        tag = text_width(self.tag, _TEXT_SIZE) + _PAD if self.tag else 0
        title = max(text_width(line, _TITLE_SIZE, bold=True) for line in self.title) + tag + 2 * _PAD
        if self.shape == "payoff":
            return math.ceil(title + 2 * self.head), self.head + 2 * _PAD
        if self.actions:
            widest = max(1.1 * text_width(action, _TEXT_SIZE) for action in self.choices) + 2 * _PAD
            return math.ceil(max(title + 2 * _PAD, widest)), self.head + _LINE * len(self.choices) + _PAD
        if not self.bars:
            return math.ceil(title + _PAD), self.head
        width = max(title, self.bar_start + _LEAST_BAR * (1 + self.roomy) + _VALUE_ROOM + _PAD)
        return math.ceil(width), self.head + _LINE * (len(self.bars) + bool(self.more)) + _PAD


class Stroke(NamedTuple):
    """An arc between boxes, by position. `cut` is an arc into a variable that an intervention sets."""

    tail: int
    head: int
    presence: float | None = None
    undecided: bool = False
    cut: bool = False
    lag: int = 0  # the steps that it spans
    weak: bool = False  # no arc, but a link that the answers show
    evidence: float | None = None  # in standard errors, where there is no `presence`

    @property
    def thickness(self) -> float:
        if self.evidence is not None:
            return 0.6 + 2.4 * min(self.evidence / _PLAIN_EVIDENCE, 1)
        return 1.0 if self.weak else 1.3 if self.presence is None else 1 + 1.6 * self.presence**2

    @property
    def doubtful(self) -> bool:
        return self.presence is not None and self.presence < 0.5

    @property
    def label(self) -> str:
        if self.weak:
            return "linked"
        parts = [f"lag {self.lag}" * bool(self.lag), "" if self.presence is None else percent(self.presence)]
        return ", ".join(filter(None, parts))


def draw(boxes: Sequence[Box], strokes: Sequence[Stroke], notes: Sequence[str] = (), live: bool = False) -> str:
    """With the `notes` written underneath. A `live` picture has the marks that the explorer's script looks for."""
    links = [Link(own.tail, own.head, not own.undecided, _CONFIDENCE_ROOM if own.label else None) for own in strokes]
    placed = place([box.size for box in boxes], links)
    width = max(placed.width, _LEAST_WIDTH) if notes else placed.width
    lines = [line for note in notes for line in wrapped(note, width, _TEXT_SIZE, _MOST_NOTE_LINES)]
    return render(
        "picture.svg",
        width=math.ceil(width + 2 * _MARGIN),
        height=math.ceil(placed.height + 2 * _MARGIN + (_LINE * len(lines) + _MARGIN if lines else 0)),
        left=_MARGIN + (width - placed.width) / 2,
        notes_top=placed.height + 3 * _MARGIN,
        boxes=[(box, placed.centres[position]) for position, box in enumerate(boxes)],
        strokes=[(own, route, _arrowhead(route)) for own, route in zip(strokes, placed.routes, strict=True)],
        notes=lines,
        live=live,
        margin=_MARGIN,
        line=_LINE,
        pad=_PAD,
        title_size=_TITLE_SIZE,
        text_size=_TEXT_SIZE,
    )


def _arrowhead(route: Route) -> list[Point]:
    if route.tip is None:
        return []
    x, y = route.curve[-1]
    across_x, across_y = 0.42 * (y - route.tip[1]), 0.42 * (route.tip[0] - x)
    return [route.tip, (x + across_x, y + across_y), (x - across_x, y - across_y)]

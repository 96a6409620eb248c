"""An influence diagram's usual shapes: round for chances, square for decisions and six-sided for payoffs."""

from dataclasses import replace

from howsure.core.diagram import Diagram
from howsure.report.picture.drawing import Box, Stroke

_SHAPES = "Round boxes are chances, square ones decisions, and six-sided ones payoffs."
_TOLD = "An arc into a decision shows what is known when it is made."
_EVEN = "Bars take a decision that is not given to be made at random."


def with_diagram(
    boxes: list[Box], strokes: list[Stroke], key: list[str], diagram: Diagram | None
) -> tuple[list[Box], list[Stroke], list[str]]:
    if diagram is None:
        return boxes, strokes, key
    actions = {choice.name: choice.variable.states for choice in diagram.choices}

    def shaped(box: Box) -> Box:
        if box.name not in actions:
            return replace(box, shape="chance")
        if box.tag:  # its bars show the action that is given
            return replace(box, shape="decision")
        return replace(box, shape="decision", bars=(), more=0, actions=actions[box.name])

    boxes = [*map(shaped, boxes), *(Box(payoff.name, shape="payoff") for payoff in diagram.payoffs)]
    places = {box.name: place for place, box in enumerate(boxes)}
    arcs = [(known, choice.name) for choice in diagram.choices for known in choice.knowing]
    notes = [_SHAPES, *[_TOLD] * bool(arcs), *[_EVEN] * (bool(actions) and any(box.bars for box in boxes))]
    arcs += [(parent, payoff.name) for payoff in diagram.payoffs for parent in payoff.parents]
    return boxes, strokes + [Stroke(places[tail], places[head]) for tail, head in arcs], notes + key

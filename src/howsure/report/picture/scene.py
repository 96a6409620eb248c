"""The picture of a network: what goes in its boxes, on its arcs and in its key."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from markupsafe import Markup

from howsure.arcs import ArcConfidence
from howsure.core.diagram import Diagram
from howsure.core.errors import HowsureError, TooLargeError, warn
from howsure.core.evidence import Evidence, Given
from howsure.core.files import PathLike, as_path, check_output, write_text
from howsure.core.fit import Fit, Member
from howsure.core.schema import Variable
from howsure.fitting.build import FitAndRows
from howsure.inference import exact
from howsure.intervals.keywords import asking
from howsure.intervals.methods import default_draws
from howsure.intervals.settings import IntervalSettings
from howsure.questions import answers
from howsure.questions.answers import Answer
from howsure.questions.weak_links import Pair, weak_links
from howsure.report.confidence import Confidence, confidence_of
from howsure.report.markup import level_name
from howsure.report.picture.diagram import with_diagram
from howsure.report.picture.drawing import Bar, Box, Stroke, draw
from howsure.report.picture.placing import require_drawable
from howsure.report.text.summary import weak_links_sentence
from howsure.report.wording import state_name

_MOST_STATES, _FEWEST_STATES, _MOST_BARS = 12, 3, 4000
_FEW_BOXES, _MOST_WEAK = 8, 8
_FEWEST_DRAWS = 200
# Work is counted in multiplications, of which drawing one cell is worth about 20.
_CELL_WORK, _USUAL_WORK, _MOST_WORK = 20, 4e8, 5e9


class Picture(str):
    """The text of an SVG file. A notebook shows it as a picture."""

    def _repr_svg_(self) -> str:
        return str(self)

    def __repr__(self) -> str:
        return f"<Picture: {len(self):,} characters of SVG>"


@dataclass(frozen=True)
class Scene:
    boxes: list[Box]
    strokes: list[Stroke]
    key: list[str]


def picture(
    fitted: FitAndRows,
    path: PathLike | None = None,
    *,
    given: Given | None = None,
    do: Given | None = None,
    level: float = 0.95,
    arcs: ArcConfidence | None = None,
) -> Picture:
    if path is not None and as_path(path).suffix.lower() != ".svg":
        raise HowsureError(f"A picture is an SVG file. Give a name that ends in .svg, not {str(path)!r}.")
    if path is not None:
        check_output(path)
    fit = fitted.fit
    evidence = Evidence.checked(fit.schema, given, do)
    require_drawable(fit.graph)
    with asking(fitted, {"level": level}) as settings:
        scene = scene_of(fit, evidence, confidence_of(fitted, arcs), settings)
    drawn = Picture(draw(scene.boxes, scene.strokes, scene.key))
    if path is not None:
        write_text(path, drawn)
    return drawn


def figure(
    fit: Fit, confidence: Confidence, settings: IntervalSettings, linked: bool, outcome: int | None = None
) -> tuple[Markup, list[str]]:
    """For a page, perhaps `linked` to its tables. The key stays text, which is legible when the picture shrinks."""
    try:
        require_drawable(fit.graph)
        scene = scene_of(fit, Evidence(), confidence, settings, outcome)
    except HowsureError as error:
        warn(f"The page has no picture. {error}")
        return Markup(), [str(error)]
    boxes = [replace(box, link=f"#table-{number}" * linked) for number, box in enumerate(scene.boxes)]
    return Markup(draw(boxes, scene.strokes, live=True)), scene.key


def outline(
    confidence: Confidence, diagram: Diagram | None = None, links: Sequence[Pair] = (), bare: bool = False
) -> str:
    """Names, arcs and weak `links` alone, which takes no inference. A `bare` one has no percentages or key."""
    graph = confidence.graph
    require_drawable(graph)
    strokes = _strokes(graph.variables, confidence) + _weak_strokes(graph.variables, links)
    key = arc_key(strokes, confidence) if confidence.settings and not bare else []
    strokes = [stroke._replace(presence=None) for stroke in strokes] if bare else strokes
    return draw(*with_diagram([Box(name) for name in graph.variables], strokes, key, diagram))


def scene_of(
    fit: Fit, evidence: Evidence, confidence: Confidence, settings: IntervalSettings, outcome: int | None = None
) -> Scene:
    schema = fit.schema
    found, key = _marginals(fit, evidence, settings)
    tags = dict.fromkeys(evidence.observed, "given") | dict.fromkeys(evidence.intervened, "set")
    most = min(max(_MOST_BARS // len(schema), _FEWEST_STATES), _MOST_STATES)
    boxes = []
    for variable, name in enumerate(schema.names):
        bars = _bars(found[name], schema.variables[variable], most) if found else []
        more = schema.sizes[variable] - len(bars) if found else 0
        boxes.append(Box(name, bars, more, tags.get(variable, ""), roomy=len(schema) <= _FEW_BOXES))
    strokes = [own._replace(cut=tags.get(own.head) == "set") for own in _strokes(schema.names, confidence)]
    if (steps := fit.steps) is not None:
        at = list(map(steps.step_of, schema.names))
        strokes = [
            own._replace(lag=(at[own.head] or 0) - tail) if (tail := at[own.tail]) is not None else own
            for own in strokes
        ]
        key.append(f"An arc marked “lag” comes from an earlier step. Every later step is like step {steps.horizon}.")
    strokes += _weak_strokes(schema.names, links_around(fit, outcome))
    if tags:
        key.insert(0, f"Given {evidence.describe(schema)}.")
    if any(box.more for box in boxes):
        key.append(f"A box with more than {most} states shows the likeliest.")
    key += arc_key(strokes, confidence) + _cautions(fit, evidence)
    return Scene(*with_diagram(boxes, strokes, key, fit.influence))


def arc_key(strokes: Sequence[Stroke], confidence: Confidence) -> list[str]:
    arcs = [stroke for stroke in strokes if not stroke.weak]
    lines = {
        confidence.source: bool(arcs),
        "A dashed arc is below 50%.": any(own.doubtful for own in strokes),
        "A line without an arrowhead: the data does not settle its direction.": any(own.undecided for own in arcs),
        "A dotted arc is cut by the intervention.": any(own.cut for own in strokes),
        "A line marked “linked” is no arc, but the answers clearly link the two.": len(arcs) < len(strokes),
    }
    return [line for line, applies in lines.items() if applies]


def _cautions(fit: Fit, evidence: Evidence) -> list[str]:
    directions = ["What an intervention does rests on directions that were learned, and may be wrong."]
    pooled = [weak_links_sentence(fit) or "The arcs are those of the best single graph, while the bars blend several."]
    return pooled * fit.is_pooled + directions * (bool(evidence.intervened) and fit.search is not None)


def _strokes(names: Sequence[str], confidence: Confidence) -> list[Stroke]:
    position = {name: place for place, name in enumerate(names)}
    return [
        Stroke(
            position[parent],
            position[child],
            confidence.presence(parent, child),
            confidence.undecided(parent, child),
            evidence=confidence.evidence.get((parent, child)),
        )
        for parent, child in confidence.graph.arcs
    ]


def links_around(fit: Fit, outcome: int | None) -> list[Pair]:
    """The weak links, starting with the outcome's, as only the first few are drawn."""
    return sorted(weak_links(fit), key=lambda pair: outcome is None or fit.schema.names[outcome] not in pair)


def _weak_strokes(names: Sequence[str], links: Sequence[Pair]) -> list[Stroke]:
    return [
        Stroke(names.index(first), names.index(second), undecided=True, weak=True)
        for first, second in links[:_MOST_WEAK]
    ]


def _bars(answer: Answer, variable: Variable, most: int) -> list[Bar]:
    bars = [Bar(state_name(variable, place), chance, place) for place, chance in enumerate(answer.values())]
    if len(bars) > most:
        likeliest = sorted(range(len(bars)), key=lambda state: -bars[state].estimate.value)[: most - 1]
        bars = [bars[state] for state in sorted(likeliest)]
    return bars


def _marginals(fit: Fit, evidence: Evidence, settings: IntervalSettings) -> tuple[Mapping[str, Answer], list[str]]:
    """As much as can be had in seconds: bars with whiskers, bars alone or nothing, and a line that says which."""
    bars = "Bars: the chance of each state."
    if fit.worlds:
        return answers.marginals(fit, evidence, settings), [f"{bars} Whiskers: its {level_name(settings.level)}."]
    try:
        work = max(_work(own, evidence.in_bins(fit.schema)) for own in (fit.main, *fit.pool))
    except TooLargeError:
        return {}, ["There are no bars: this network is too wide for exact inference on all its variables at once."]
    if not fit.is_uncertain:
        return answers.marginals(fit, evidence, settings), [f"{bars} The network has no counts, so no intervals."]
    if work * _FEWEST_DRAWS > _MOST_WORK:
        values = answers.marginals(fit, evidence, settings, draws=False)
        return values, [f"{bars} This network is too large to draw every interval: ask about single variables."]
    draws = min(max(int(_USUAL_WORK / work), _FEWEST_DRAWS), settings.draws)
    rough = ", roughly" if draws < default_draws(fit, settings.method) else ""
    found = answers.marginals(fit, evidence, replace(settings, draws=draws))
    return found, [f"{bars} Whiskers: its {level_name(settings.level)}{rough}."]


def _work(member: Member, evidence: Evidence) -> float:
    """Of one draw."""
    return exact.Marginals(member.layout, evidence).plan.products + _CELL_WORK * member.layout.cells

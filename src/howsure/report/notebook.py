"""How each result shows in a notebook. Colours follow the notebook's theme, and no extra is needed."""

from collections.abc import Sequence
from functools import singledispatch
from itertools import islice

from markupsafe import Markup

from howsure.arcs import ArcConfidence
from howsure.core.diagram import Diagram
from howsure.core.errors import HowsureError
from howsure.core.fit import Fit
from howsure.core.graph import Graph
from howsure.diagnostics.risk_scores import PredictionCheck
from howsure.learning.structure import LearnedGraph
from howsure.questions.advice import Advice
from howsure.questions.answers import Answer
from howsure.questions.comparison import Comparison
from howsure.questions.decisions.choice import Decision
from howsure.questions.decisions.planning import Plan
from howsure.questions.mediation import Mediation
from howsure.questions.numeric import Mean, MeanComparison
from howsure.questions.weak_links import Pair, weak_links
from howsure.report.confidence import Confidence, as_line, measured, search_settings, unmeasured
from howsure.report.markup import render
from howsure.report.picture.scene import outline
from howsure.report.text.decisions import decision_figures, decision_verdict
from howsure.report.text.effects import effect_remarks, mediation_figures, mediation_remarks
from howsure.report.text.means import mean_figures, mean_remarks
from howsure.report.text.plans import plan_rules, plan_verdict
from howsure.report.text.predictions import check_heading, check_lines
from howsure.report.text.sentences import advice_verdict, comparison_verdict, sampler_note
from howsure.report.text.summary import display_sentences

_MOST_LINES = 40
_MOST_BOXES = 60


@singledispatch
def as_html(result: object) -> str:
    return _shown("other", text=repr(result))


@as_html.register
def _fit(fit: Fit) -> str:
    network = fit.layout
    return _shown(
        "model",
        sentences=display_sentences(fit),
        warnings=fit.warnings,
        network=network,
        picture=_small(unmeasured(network.graph, search_settings(fit)), fit.influence, weak_links(fit)),
    )


@as_html.register
def _graph(graph: Graph) -> str:
    return _shown("graph", graph=graph, learned=isinstance(graph, LearnedGraph), picture=_small(unmeasured(graph)))


@as_html.register
def _answer(answer: Answer) -> str:
    lines = [((state,) if isinstance(state, str) else state, answer[state]) for state in islice(answer, _MOST_LINES)]
    return _shown("answer", answer=answer, lines=lines, more=len(answer) - len(lines), note=sampler_note(answer))


@as_html.register
def _comparison(comparison: Comparison) -> str:
    lines = [((comparison.questions[0],), comparison.first), ((comparison.questions[1],), comparison.second)]
    verdict, note = comparison_verdict(comparison), " ".join([sampler_note(comparison), *effect_remarks(comparison)])
    return _shown("comparison", comparison=comparison, lines=lines, verdict=verdict, note=note.strip())


@as_html.register
def _mean(mean: Mean) -> str:
    return _shown("mean", mean=mean, note=sampler_note(mean))


@as_html.register
def _means(means: MeanComparison) -> str:
    figures, verdict = mean_figures(means), comparison_verdict(means)
    remarks, note = mean_remarks(means), " ".join(effect_remarks(means))
    return _shown("means", figures=figures, remarks=remarks, verdict=verdict, note=note, warnings=means.warnings)


@as_html.register
def _mediation(split: Mediation) -> str:
    return _shown("mediation", split=split, figures=mediation_figures(split), note=" ".join(mediation_remarks(split)))


@as_html.register
def _decision(decision: Decision) -> str:
    return _shown("decision", decision=decision, figures=decision_figures(decision), verdict=decision_verdict(decision))


@as_html.register
def _plan(plan: Plan) -> str:
    return _shown("plan", plan=plan, found=plan_rules(plan), verdict=plan_verdict(plan))


@as_html.register
def _advice(advice: Advice) -> str:
    return _shown("advice", advice=advice, verdict=advice_verdict(advice))


@as_html.register
def _arcs(arcs: ArcConfidence) -> str:
    confidence = measured(arcs.graph, unmeasured(arcs.graph).settings, arcs)
    lines = [as_line(share) for share in arcs._shares]
    return _shown("arcs", confidence=confidence, lines=lines, picture=_small(confidence))


@as_html.register
def _predictions(check: PredictionCheck) -> str:
    return _shown("predictions", heading=check_heading(check), lines=check_lines(check), warnings=check.warnings)


def _small(confidence: Confidence, diagram: Diagram | None = None, links: Sequence[Pair] = ()) -> Markup | None:
    """An outline, where the extra is installed and it would be quick and legible."""
    graph = confidence.graph
    if not 0 < len(graph.variables) <= _MOST_BOXES or len(graph.arcs) > 2 * _MOST_BOXES:
        return None
    try:
        return Markup(outline(confidence, diagram, links))
    except HowsureError:
        return None


def _shown(kind: str, **values: object) -> str:
    return render("notebook.html", kind=kind, most=_MOST_LINES, **values)

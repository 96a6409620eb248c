"""The report: one HTML file that needs nothing else, for a reader who doesn't run Python."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from markupsafe import Markup

from howsure.arcs import ArcConfidence
from howsure.core import checks
from howsure.core.files import PathLike, as_path, write_text
from howsure.core.fit import Fit
from howsure.fitting.build import FitAndRows
from howsure.fitting.unrolling import unrolled
from howsure.intervals.cautions import FEW_CASES
from howsure.intervals.keywords import asking
from howsure.questions.advice import Goal, table_advice
from howsure.questions.decisions.payoffs import Payoffs
from howsure.questions.survival import follow_ups
from howsure.questions.weak_links import weak_links
from howsure.report.confidence import Confidence, confidence_of
from howsure.report.explorer.embedding import live_model, script
from howsure.report.markup import check_page, prints_legibly, render
from howsure.report.outcome import Target, checked_outcome, usual_outcome
from howsure.report.page.arcs import arc_figures
from howsure.report.page.follow_up import survival_charts
from howsure.report.page.movers import candidates, opening
from howsure.report.page.numbers import curves_of
from howsure.report.page.over_time import fans_of, findings_at_steps, in_first_steps
from howsure.report.page.questions import Question, findings
from howsure.report.page.tables import tables_of
from howsure.report.picture.scene import figure, links_around, outline
from howsure.report.text.sentences import advice_verdict
from howsure.report.text.summary import fit_sentences, one_graph_note, prior_sentence

_MOST_LISTED, _MOST_PRINTED_BOXES, _EXAMPLE_CURVES = 500, 100, 2
_ROOM = 5_200_000  # the bytes for the picture, the explorer and the tables, so that the whole can go by email
_DRAWN_CELLS, _FEWEST_DRAWS = 2**25, 200


def write_report(
    fitted: FitAndRows,
    path: PathLike,
    *,
    template: Fit | None = None,
    target: Target | None = None,
    payoffs: Payoffs | None = None,
    questions: Iterable[Question] | None = None,
    title: str | None = None,
    epsilon: float = 0.05,
    delta: float = 0.025,
    level: float = 0.95,
    arcs: ArcConfidence | None = None,
) -> Path:
    check_page(path)
    fit = fitted.fit
    goal = Goal(checks.fraction("epsilon", epsilon), checks.fraction("delta", delta), "normal")
    outcome, confidence = checked_outcome(fit, target, payoffs), confidence_of(fitted, arcs)
    with asking(fitted, {"level": level}) as usual:
        settings = replace(usual, draws=_draws(fit, usual.draws))
        ask = findings if template is None else partial(findings_at_steps, template)
        if outcome is None and questions is None and template is None and follow_ups(fit):
            outcome = usual_outcome(fit)
        found = ask(fit, questions, outcome, goal, settings)
        asked = (own.outcome for own in found if own.outcome and template is None)
        pinned = outcome or next(asked, None) or usual_outcome(fit)
        ranked = candidates(fit, pinned, settings) if outcome is not None or fit.schema.has_grids else []
        statements = [] if outcome is None else opening(fit, outcome, ranked, settings)
        telling = [statement.variable for statement in statements if statement.variable is not None]
        curves = curves_of(fit, pinned, telling or [best.variable for best in ranked[:_EXAMPLE_CURVES]], settings)
        causes = [cause for finding in found for cause in finding.causes]
        survival = survival_charts(fit, causes, telling, settings) if template is None else []
        fans = [] if template is None else fans_of(template, fit, pinned, settings)
        if template is not None and fit is not unrolled(template):  # the first steps show every table
            fit, pinned = unrolled(template), in_first_steps(template, fit, pinned)
            statements = [own._replace(link="") for own in statements]
            confidence = confidence_of(FitAndRows(fit, None), arcs)
        picture, key = figure(fit, confidence, settings, linked=True, outcome=pinned.variable)
        room = _ROOM - len(picture.encode())
        live = live_model(fit, pinned, usual, room // 2)
        page = render(
            "report.html",
            fit=fit,
            title=_title(fit) if title is None else str(title),
            sentences=fit_sentences(fit),
            findings=found,
            statements=statements,
            fans=fans,
            examples=questions is None and outcome is None and fit.influence is None,
            live=live,
            curves=curves,
            survival=survival,
            advice=None if not fit.is_uncertain else table_advice(fit, goal, settings),
            tables=tables_of(fit, settings, room - min(len(live.data), room // 2)),
            one_graph=one_graph_note(fit),
            confidence=confidence,
            arcs=arc_figures(fit, confidence),
            weak_links=weak_links(fit),
            picture=picture,
            outline=_for_print(fit, confidence, picture, pinned.variable),
            key=key,
            goal=goal,
            settings=settings,
            prior=prior_sentence(fit),
            verdict=advice_verdict,
            few_cases=FEW_CASES,
            most=_MOST_LISTED,
            version=version("howsure"),
            script=script(),
        )
    write_text(path, page)
    return as_path(path)


def _for_print(fit: Fit, confidence: Confidence, picture: str, outcome: int) -> Markup | None:
    """Names and arcs alone, where the whole picture would print too small and these would not."""
    if prints_legibly(picture) or len(fit.schema) > _MOST_PRINTED_BOXES:
        return None
    drawn = outline(confidence, fit.influence, links_around(fit, outcome), bare=True)
    return Markup(drawn) if prints_legibly(drawn) else None


def _draws(fit: Fit, usual: int) -> int:
    """As many as `query` takes, so that the numbers agree, unless the tables are very large."""
    return min(max(_DRAWN_CELLS // fit.main.lane_cells, _FEWEST_DRAWS), usual)


def _title(fit: Fit) -> str:
    if not fit.rows:
        return "What the network says"
    return f"What {fit.origin.name or 'the data'} says, and how sure it is"

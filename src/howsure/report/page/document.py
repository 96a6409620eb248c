"""The report: one HTML file that needs nothing else, for a reader who doesn't run Python."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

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
from howsure.report.confidence import confidence_of
from howsure.report.explorer.embedding import live_model, script
from howsure.report.markup import check_page, render
from howsure.report.outcome import Target, checked_outcome, usual_outcome
from howsure.report.page.movers import opening
from howsure.report.page.numbers import curves_of
from howsure.report.page.over_time import fans_of, findings_at_steps, in_first_steps
from howsure.report.page.questions import Question, findings
from howsure.report.page.tables import tables_of
from howsure.report.picture.scene import figure
from howsure.report.text.sentences import advice_in_brief, advice_verdict
from howsure.report.text.summary import fit_sentences, one_graph_note, prior_name

_MOST_LISTED = 500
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
        found = ask(fit, questions, outcome, goal, settings)
        asked = (own.outcome for own in found if own.outcome and template is None)
        pinned = outcome or next(asked, None) or usual_outcome(fit)
        statements = [] if outcome is None else opening(fit, outcome, settings)
        fans = [] if template is None else fans_of(template, fit, pinned, settings)
        if template is not None and fit is not unrolled(template):  # the first steps show every table
            fit, pinned = unrolled(template), in_first_steps(template, fit, pinned)
            statements = [own._replace(link="") for own in statements]
            confidence = confidence_of(FitAndRows(fit, None), arcs)
        picture, key = figure(fit, confidence, settings, linked=True)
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
            curves=curves_of(fit, pinned, settings),
            advice=None if not fit.is_uncertain else table_advice(fit, goal, settings),
            tables=tables_of(fit, settings, room - min(len(live.data), room // 2)),
            one_graph=one_graph_note(fit),
            confidence=confidence,
            picture=picture,
            key=key,
            goal=goal,
            settings=settings,
            prior=prior_name(fit),
            verdict=advice_verdict,
            briefly=advice_in_brief,
            few_cases=FEW_CASES,
            most=_MOST_LISTED,
            version=version("howsure"),
            script=script(),
        )
    write_text(path, page)
    return as_path(path)


def _draws(fit: Fit, usual: int) -> int:
    """As many as `query` takes, so that the numbers agree, unless the tables are very large."""
    return min(max(_DRAWN_CELLS // fit.main.lane_cells, _FEWEST_DRAWS), usual)


def _title(fit: Fit) -> str:
    if not fit.rows:
        return "What the network says"
    return f"What {fit.origin.name or 'the data'} says, and how sure it is"

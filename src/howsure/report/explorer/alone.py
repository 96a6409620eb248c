"""The explorer without the rest of the report, for a notebook or as a small page."""

from markupsafe import Markup

from howsure.core.files import PathLike, write_text
from howsure.fitting.build import FitAndRows
from howsure.intervals.keywords import asking
from howsure.questions.decisions.payoffs import Payoffs
from howsure.report.confidence import confidence_of
from howsure.report.explorer.embedding import live_model, script
from howsure.report.markup import check_page, render
from howsure.report.outcome import Target, checked_outcome, usual_outcome
from howsure.report.picture.scene import figure

_ROOM = 2_600_000  # as in a report
_FRAME = Markup(
    '<iframe title="What-ifs" sandbox="allow-scripts" style="width: 100%; height: 44rem; border: 0" '
    'srcdoc="{}"></iframe>'
)


class Explorer(str):
    """The text of an HTML page. A notebook shows it in a frame, which keeps the two from touching each other."""

    def _repr_html_(self) -> str:
        return str(_FRAME.format(str(self)))

    def __repr__(self) -> str:
        return f"<Explorer: {len(self):,} characters of HTML>"


def explorer(
    fitted: FitAndRows, path: PathLike | None, *, target: Target | None, payoffs: Payoffs | None, level: float
) -> Explorer:
    if path is not None:
        check_page(path)
    fit = fitted.fit
    outcome = checked_outcome(fit, target, payoffs) or usual_outcome(fit)
    with asking(fitted, {"level": level}) as settings:
        picture, key = figure(fit, confidence_of(fitted, None), settings, linked=False, outcome=outcome.variable)
        live = live_model(fit, outcome, settings, _ROOM)
    title = f"What-ifs for {fit.schema.names[outcome.variable]}"
    values = {"fit": fit, "settings": settings, "picture": picture, "key": key, "live": live}
    page = Explorer(render("alone.html", title=title, script=script(), **values))
    if path is not None:
        write_text(path, page)
    return page

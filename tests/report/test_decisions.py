import pytest

import howsure as hs
from howsure.report.text.decisions import amount
from tests.questions.decisions.helpers import LENDING, loans

HOSTILE = {"<script>$x$\x1b": LENDING["lend"], "refuse": 0}


def test_a_decision_shows_in_terminals_notebooks_and_reports_as_text(tmp_path):
    choice = loans().decide("Risk", HOSTILE, {"Savings": "high"})
    page = loans().report(tmp_path / "report.html", questions=[choice]).read_text()
    chance = f"the chance that it really is the best is {choice.chance_best[choice.best]:.0%}"
    for shown in (repr(choice), choice._repr_html_(), page):
        assert chance in shown
        assert "\x1b" not in shown
    assert "<script>$x$" not in page + choice._repr_html_()
    assert "With 140 more rows first" in page
    assert "Why P(Risk=good | Savings=high)" in page


def test_a_report_tells_what_to_observe_and_refuses_another_models_decision(tmp_path):
    choice = loans().decide("Risk", LENDING)
    assert "one more variable" in loans().report(tmp_path / "report.html", questions=choice).read_text()
    with pytest.raises(hs.HowsureError, match="another model"):
        loans((1, 2, 3, 4)).report(tmp_path / "report.html", questions=[choice])


@pytest.mark.parametrize(
    ("number", "width", "text"),
    [(1234567.8, 5000, "1,234,600"), (-0.004, 2, "0.0"), (0.12345, 0.05, "0.123"), (12.5, 0, "12.5"), (100, 0, "100")],
)
def test_amounts_keep_the_digits_that_matter(number, width, text):
    assert amount(number, hs.Estimate(number, 0, number, number + width)) == text


def test_the_plots_draw_the_numbers():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    model, (first, second, third) = loans(), figure.subplots(3)
    choice = model.decide("Risk", HOSTILE)
    drawn = [
        (hs.plot_decision(choice, ax=first), choice.table()),
        (hs.plot_what_next(model, "Risk", payoffs=LENDING, ax=second), model.what_next("Risk", payoffs=LENDING)),
        (hs.plot_why(model, "Risk", {"Savings": "low"}, ax=third), model.why("Risk", {"Savings": "low"})),
    ]
    for ax, frame in drawn:
        assert [bar.get_width() for bar in ax.patches] == frame["value"].to_list()
        assert [tuple(line[:, 0]) for line in ax.collections[0].get_segments()] == frame["low", "high"].rows()
    with pytest.raises(hs.HowsureError, match=r"model\.decide"):
        hs.plot_decision(model)

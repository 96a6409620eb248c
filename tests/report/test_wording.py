"""A report never contradicts itself, and uses a reader's words."""

import re
from functools import cache

import numpy as np
import polars as pl
import pytest

import howsure as hs
from howsure.core.schema import Variable
from howsure.report.markup import prints_legibly
from howsure.report.outcome import clause
from howsure.report.wording import for_readers, state_name
from tests.report.reading import Page, drawn, report_of, texts
from tests.support import shared


@pytest.fixture(scope="module")
def german(tmp_path_factory):
    columns = ["checking", "duration", "history", "amount", "savings", "risk"]
    model = hs.fit(shared("tables/german-credit.csv"), columns=columns)
    payoffs = {"lend": {"good": 1, "bad": -5}, "refuse": 0}
    questions = [model.decide("risk", payoffs, {"checking": "A14", "duration": 12})]
    return report_of(model, tmp_path_factory.mktemp("german"), target="risk", payoffs=payoffs, questions=questions)


@cache
def pima_model():
    return hs.fit(shared("tables/pima.csv"))


@pytest.fixture(scope="module")
def pima(tmp_path_factory):
    effect = pima_model().compare("diabetes", 1, {"bmi": 40}, {"bmi": 25}, intervene=True)
    assert "fit again with tiers" in " ".join(effect.warnings)
    return report_of(pima_model(), tmp_path_factory.mktemp("pima"), target="diabetes", questions=["glucose", effect])


def test_the_opening_gives_the_real_extremes_however_rare(german):
    """25 of the 40 with A30 are bad risks, 28 of the 49 with A31, and 50 of the 293 with A34."""
    found = re.search(
        r"(\d+)% \((\d+)% to (\d+)%\) when history is A3[01], and 1\d% \(.*?\) when history is A34", german.text
    )
    value, low, high = map(int, found.groups())
    assert low < 60 < high
    assert value > 50


def test_a_gap_that_is_clear_only_between_common_states_says_so(tmp_path):
    cases = {"a": (300, 100), "b": (200, 200), "rare": (0, 1)}
    rows = [{"X": x, "Y": y, "n": n} for x, counts in cases.items() for y, n in zip(("no", "yes"), counts, strict=True)]
    text = report_of(hs.fit(rows, "[X][Y|X]", weights="n", prior="laplace"), tmp_path, target="Y").text
    assert re.search(
        r"when X is rare, .* Few cases lie behind that gap, but this one is clear: 50% .*? when X is b", text
    )


def test_each_choice_names_its_scenario_and_its_payoffs(german):
    assert "when nothing is known of a case? The best action is refuse" in german.text
    assert "given checking=A14, duration=12? The best action is lend" in german.text
    assert "for one case" in german.text
    assert "lend pays −5 if risk is bad and 1 if risk is good; refuse pays 0" in german.text


def test_a_plan_states_its_payoffs(titanic, tmp_path):
    plan = titanic.plan({"Sex": ["Class"]}, {"Survived": {"Yes": 100, "No": -20}})
    assert "is −20 if Survived is No; 100 if Survived is Yes." in report_of(titanic, tmp_path, questions=plan).text


def test_arcs_have_figures_that_tell_them_apart(pima):
    header = pima.rows.index(["Arc", "Strength", "Evidence", "Direction"])
    arcs = pima.rows[header + 1 :][: len(pima_model().graph.arcs)]
    assert len({row[1] for row in arcs}) > len(arcs) - 2
    assert {row[3] for row in arcs} <= {"undecided", "as shown"}
    assert all(("→" in row[0]) == (row[3] == "as shown") for row in arcs)
    (glucose,) = (row for row in arcs if "glucose" in row[0] and "diabetes" in row[0])
    assert float(glucose[2]) > 10


def test_an_arcs_figures_are_those_of_its_crosstab(tmp_path):
    from scipy.stats import chi2_contingency

    counts = np.array([[600, 400], [450, 550]])
    rows = [{"A": a, "B": b, "n": int(counts[a, b])} for a in (0, 1) for b in (0, 1)]
    page = report_of(hs.fit(rows, "[A][B|A]", weights="n", prior="mle"), tmp_path)
    statistic = chi2_contingency(counts, correction=False, lambda_="log-likelihood").statistic
    assert ["A → B", "7.5 points", f"{statistic**0.5:.1f}"] in page.rows


def test_no_word_that_a_doctor_lacks(pima):
    assert not re.search(r"\(\d+, \d+\]|posterior|latent|tiers|[Ff]it again|\(--", pima.text)
    assert "over 99 to 117" in pima.text
    assert "can't settle the direction" in pima.text


def test_curves_are_about_the_outcome(pima):
    titles = re.findall(r"The (?:chance that|mean of) (\w+)[\w ]*, by \w+", pima.text)
    assert len(titles) > 1
    assert set(titles) == {"diabetes"}


def test_there_is_one_count_of_draws(pima, titanic, tmp_path):
    for page in (pima, report_of(titanic, tmp_path)):
        assert len(set(re.findall(r"([\d,]+) (?:draws|refits)", page.text))) == 1


@pytest.mark.parametrize("rows", [330, 440, 900])
def test_one_measure_of_sure(rows, tmp_path):
    """At 440 rows the 95% interval is within 5 points, and the test at a risk of 2.5% wants 503."""
    model = hs.fit([{"A": state, "n": rows // 2} for state in ("no", "yes")], "[A]", weights="n", prior="laplace")
    opening, _, rest = report_of(model, tmp_path, questions=["A"]).text.partition("The method is at the end")
    assert ("is known to within 5" in opening) == (rows > 400)
    assert "nough data:" not in opening
    assert ("allows a risk of 2.5% where they allow 5%" in rest) == (rows == 440)


def test_a_large_picture_prints_as_its_outline(titanic, tmp_path):
    alarm = hs.load(shared("networks/alarm.bif.gz"))
    html = alarm.report(tmp_path / "alarm.html").read_text(encoding="utf-8")
    (outline,) = re.findall(r'<figure class="in-print">.*?(<svg.*?</svg>)', html, re.DOTALL)
    assert prints_legibly(outline)
    assert not prints_legibly(alarm.picture())
    assert len(drawn(outline, "arc")) == 46
    assert '<figure class="in-print"' not in titanic.report(tmp_path / "titanic.html").read_text(encoding="utf-8")


def test_a_wide_table_is_whole_in_narrow_blocks(tmp_path):
    states = [f"s{state:02}" for state in range(20)]
    rows = report_of(hs.fit({"A": states * 30}, "[A]"), tmp_path, questions=[]).rows
    assert [cell for row in rows if row[0] == "Cases" for cell in row[1:]] == states
    assert max(map(len, rows)) <= 10


def test_a_link_that_the_graph_lacks_and_the_answers_show_is_plain(tmp_path):
    """Smoking acts on the weight, too weakly for an arc. `Low` is cut from the weight, and so hides a direct link."""
    random = np.random.default_rng(3)
    smoker, noise = random.random((2, 300)) < 0.4
    weight = (random.normal(3000, 700, 300) - 280 * smoker).round()
    model = hs.fit(pl.DataFrame({"Smoker": smoker, "Noise": noise, "Weight": weight, "Low": weight < 2500}))
    assert model.compare("Weight", None, {"Smoker": True}, {"Smoker": False}).difference.high < 0
    assert not any("Smoker" in arc for arc in model.graph.arcs)
    for text in (repr(model), Page(model._repr_html_()).text, report_of(model, tmp_path).text):
        assert "Smoker with Weight" in text
        assert not re.search("Noise with|with Noise", text)
    svg = model.picture()
    assert "Smoker – Weight" in drawn(svg, "weak-link")
    assert "linked" in texts(svg)


def test_a_direct_link_beside_a_common_cause_is_told():
    """Quitting adds 3.4 kg at seven standard errors, and the graph joins the two only through age."""
    model = hs.fit(shared("tables/nhefs.csv"), columns=["age", "qsmk", "wt82_71"], tiers=["age", "qsmk", "wt82_71"])
    assert ("qsmk", "wt82_71") in model.graph.arcs or "qsmk with wt82_71" in repr(model)


def test_bins_in_words():
    age = Variable("Age", ("<=18", "(18, 65]", ">65", "blank"), (18.0, 65.0), blank_state="blank")
    assert [state_name(age, state) for state in range(4)] == ["up to 18", "over 18 to 65", "over 65", "blank"]
    assert clause(age, 1) == "Age is over 18 and at most 65"
    assert clause(Variable("Trip", ("up to town",)), 0) == "Trip is up to town"


def test_only_advice_for_programmers_is_dropped():
    warnings = ["Few rows have Sex=f, Age=1.5. Raise draws= (--draws).", "Fit again with tiers."]
    assert for_readers(warnings) == ["Few rows have Sex=f, Age=1.5."]

"""What the product says of a fit, wherever it says it."""

import re

import numpy as np
import polars as pl
import pytest

import howsure as hs
from tests.report.reading import Page, report_of, texts

WIDE = [f"X{number}" for number in range(26)]


@pytest.fixture(scope="module")
def rows():
    """Six signs of one unrecorded cause, which no sparse graph describes."""
    random = np.random.default_rng(0)
    cause = random.random(600) < 0.5
    return pl.DataFrame({name: np.where(cause ^ (random.random(600) < 0.2), "yes", "no") for name in "ABCDEF"})


@pytest.fixture(scope="module")
def learned(rows):
    return hs.fit(rows)


@pytest.fixture(scope="module")
def wide():
    random = np.random.default_rng(1)
    causes = random.random((len(WIDE), 300)) < 0.5
    effect = random.random(300) < 0.2 + 0.6 * causes[0]
    columns = {name: own.astype(int).tolist() for name, own in zip([*WIDE, "Y"], [*causes, effect], strict=True)}
    columns["X1"][:10] = [None] * 10
    return hs.fit(columns, [(name, "Y") for name in WIDE])


def test_every_display_tells_of_the_graphs_and_the_refits(learned, tmp_path):
    learned.save(tmp_path / "m.howsure")
    shown = repr(hs.load(tmp_path / "m.howsure")), Page(learned._repr_html_()).text, report_of(learned, tmp_path).text
    for text in shown:
        assert re.search(r"allow for \d+ plausible graphs\.\s.* no arc does not mean no effect", text)
        assert re.search(r"Answers come from \d+ refits", text)
    assert "These tables are those of the best single graph" in shown[2]
    assert "strongest links" in "".join(texts(learned.picture()))


def test_a_fixed_graph_claims_neither(rows):
    text = repr(hs.fit(rows, fixed_graph=True))
    assert "take it as known" in text
    assert not re.search("plausible|strongest", text)


def test_the_json_has_the_same_facts(rows, learned, run, tmp_path):
    rows.write_csv(tmp_path / "rows.csv")
    facts = run("fit", tmp_path / "rows.csv", "-o", tmp_path / "m.howsure", "--json").json
    assert facts["summary"][1:] == repr(learned).splitlines()[1:]
    assert f"{facts['graphs']} plausible graphs" in repr(learned)
    assert f"{facts['worlds']} refits" in repr(learned)
    assert facts["limits"] == []
    assert "best single graph" in run("parameters", tmp_path / "m.howsure", "A").err


def test_what_cut_a_fit_short_stays_with_it(rows, tmp_path):
    hs.fit(rows, search="order-search", time_limit=1e-9).save(tmp_path / "m.howsure")
    model = hs.load(tmp_path / "m.howsure")
    assert "time limit" in repr(model)
    assert "time limit" in report_of(model, tmp_path).text.partition("The method is at the end")[0]


def test_sampled_blanks_are_not_called_em(wide, tmp_path):
    for text in (repr(wide), report_of(wide, tmp_path).text):
        assert "filled in many times, by sampling" in text
        assert not re.search(r"\bEM\b", text)


def test_a_family_too_wide_for_a_table_is_left_out_of_lists(wide, tmp_path):
    with pytest.warns(hs.HowsureWarning, match="leaves out 'Y'"):
        assert set(wide.parameters()["variable"]) == set(WIDE)
    assert "With 26 parents, its table would be too large" in report_of(wide, tmp_path).text
    assert "Bars: the chance of each state" in " ".join(texts(wide.picture()))
    with pytest.raises(hs.TooLargeError, match="'Y'"):
        wide.save(tmp_path / "wide.bif")


def test_survey_weights_are_pointed_out_and_leave_no_fractions_of_cells():
    survey = {"A": ["x", "y", None, "x"] * 10, "finalwgt": [1000, 3000, 2000, 2000] * 10}
    with pytest.warns(hs.HowsureWarning, match="If 'finalwgt' holds survey weights"):
        hs.read_data(survey)
    assert "25% of the cells are missing" in repr(hs.fit(survey, "[A]", weights="finalwgt", weight_kind="survey"))

"""Survival curves in Python, as a plot and at the prompt."""

import numpy as np
import polars as pl
import pytest

import howsure as hs
from tests.followed import RATES, STUDY_ENDS, followed, lasting, relapsed
from tests.support import shared, titanic


@pytest.mark.parametrize(("event", "truth"), [(None, lasting), ("relapse", relapsed)])
def test_curves_follow_the_truth_to_the_end_of_the_study_and_no_further(event, truth):
    curves = followed().survival("Months", by="Arm", event=event)
    for arm in RATES:
        times, values, lows, highs = curves.filter(pl.col("group") == f"Arm={arm}").drop("group").to_numpy().T
        assert times[0] == 0
        assert 0.9 * STUDY_ENDS < times[-1] <= STUDY_ENDS
        assert np.abs(values - truth(arm, times)).max() < 0.07
        assert ((lows <= truth(arm, times)) & (truth(arm, times) <= highs)).mean() > 0.6
        assert (highs - lows).max() < 0.15


def test_a_point_of_a_curve_is_the_answer_of_query():
    given = {"Arm": "drug", "Months": hs.between(5, None)}
    (point,) = followed().survival("Months", given, at=[12]).to_dicts()
    answer = followed().query("Months", given, cuts=[12])[">12"]
    assert (point["value"], point["low"]) == pytest.approx((answer.value, answer.low))
    assert point["value"] == pytest.approx(lasting("drug", 7), abs=0.06)


def test_the_lung_cancer_figures_of_kaplan_and_meier():
    model = hs.fit(shared("tables/lung.csv"), "[sex][time|sex]", censored={"time": {"status": 1}})
    men, women = model.survival("time", by="sex", at=[365])["value"]
    assert men == pytest.approx(0.336, abs=0.043)
    assert women == pytest.approx(0.526, abs=0.060)
    with pytest.raises(hs.HowsureError, match="only one kind of event"):
        model.survival("time", event=2)


def test_the_plot_draws_the_frame():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    ax = hs.plot_survival(followed(), "Months", by="Arm", intervene=True, ax=figure.subplots())
    frame = followed().survival("Months", by="Arm", intervene=True)
    assert np.vstack([line.get_xydata() for line in ax.lines]) == pytest.approx(frame["time", "value"].to_numpy())
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["Arm=drug", "Arm=placebo"]
    assert len(ax.collections) == 2
    assert ax.get_xlim()[1] <= STUDY_ENDS


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"at": [STUDY_ENDS + 1]}, "only as far as"),
        ({"by": "Months"}, "makes the groups"),
        ({"by": "Arm", "given": {"Arm": "drug"}}, "makes the groups"),
        ({"intervene": True}, "Name one"),
        ({"event": "relaps"}, "Did you mean 'relapse'"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(hs.HowsureError, match=message):
        followed().survival("Months", **options)


def test_states_have_no_curve():
    with pytest.raises(hs.HowsureError, match="runs along a time"):
        titanic().survival("Age")


def test_the_commands(run, tmp_path):
    followed().save(path := tmp_path / "trial.howsure")
    lines = run("survival", path, "Months", "--by", "Arm", "--at", "6,12", "--event", "relapse", "--json").json
    frame = followed().survival("Months", by="Arm", at=[6, 12], event="relapse")
    assert [line["high"] for line in lines["survival"]] == pytest.approx(frame["high"].to_list())
    median = run("quantile", path, "Months", "--given", "Arm=placebo", "--json").json
    assert median["value"] == pytest.approx(np.log(2) / 0.14, abs=0.8)
    restricted = run("mean", path, "Months", "--given", "Arm=drug", "--up-to", 10, "--json").json
    assert restricted["value"] == pytest.approx((1 - lasting("drug", 10)) / 0.06, abs=0.4)
    assert "--up-to" in run("mean", path, "Months").err
    pytest.importorskip("matplotlib")
    assert "P(Months > t)" in run("survival", path, "Months", "--plot", tmp_path / "curve.png").out
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert "ends in one of" in run("survival", path, "Months", "--plot", tmp_path / "curve.txt").err

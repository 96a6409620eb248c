"""The tools that take a table, on censored times."""

import numpy as np
import polars as pl
import pytest

import howsure as hs
from tests.followed import lasting, trial

ROWS = trial(1200).with_columns(Ended=pl.col("End") != "none").drop("End")
CENSORED = {"censored": {"Months": {"Ended": False}}}
APART, JOINED = "[Arm][Months]", "[Arm][Months|Arm]"


def test_an_arm_that_halves_the_hazard_is_a_sure_arc():
    assert hs.arc_confidence(ROWS, replicates=20, **CENSORED).graph.arcs == (("Arm", "Months"),)
    assert hs.score(ROWS, JOINED, **CENSORED) > hs.score(ROWS, APART, **CENSORED)
    assert hs.cross_validate(ROWS, JOINED, **CENSORED).value < hs.cross_validate(ROWS, APART, **CENSORED).value - 0.02


def test_a_graph_without_it_is_contradicted():
    assert hs.check_graph(ROWS, APART, **CENSORED)["add_parent"].to_list() == ["Arm"]
    with pytest.warns(hs.HowsureWarning, match="contradicts"):
        hs.fit(ROWS, APART, **CENSORED)


def test_a_risk_at_a_horizon_is_scored_on_the_whole_population():
    with pytest.warns(hs.HowsureWarning, match="censored before the cut"):
        found = hs.check_predictions(ROWS, "Months", JOINED, cut=15, folds=3, **CENSORED)
    chances = np.array([lasting(arm, 15) for arm in ("drug", "placebo")])
    assert found.rate == pytest.approx(chances.mean(), abs=0.03)
    assert found.brier.low < np.mean(chances * (1 - chances)) < found.brier.high
    assert found.calibration_intercept.low < 0 < found.calibration_intercept.high


def test_values_under_a_detection_limit_are_scored_as_low():
    numbers = np.random.default_rng(0).lognormal(1.4, size=400).round(2)
    rows = {"v": ["<3" if number < 3 else str(number) for number in numbers], "g": ["a", "b"] * 200}
    assert hs.check_predictions(rows, "v", cut=5, folds=2).rate == pytest.approx(np.mean(numbers > 5))
    with pytest.raises(hs.HowsureError, match="cut of 3 or more"):
        hs.check_predictions(rows, "v", cut=2, folds=2)

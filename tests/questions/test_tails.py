"""The far ends of a number, where the histogram has few cases or none."""

import numpy as np
import polars as pl
import pytest
from statsmodels.duration.survfunc import SurvfuncRight

import howsure as hs
from tests.followed import trial

CENSORED = {"Months": {"End": "none"}}
NUMBERS = np.random.default_rng(0).lognormal(size=400).round(3)
FAR = float(np.sort(NUMBERS)[-2:].mean())


@pytest.fixture(scope="module")
def skewed():
    return hs.fit({"x": NUMBERS, "g": ["a", "b"] * 200})


def test_a_last_case_that_is_an_event_does_not_end_the_curve():
    rows = trial().vstack(pl.DataFrame({"Arm": ["drug"], "Months": [31.0], "End": ["death"]}))
    model = hs.fit(rows, "[Arm][Months|Arm][End|Arm:Months]", censored=CENSORED)
    curve = SurvfuncRight(rows["Months"].to_numpy(), (rows["End"] != "none").to_numpy())
    assert model.survival("Months", at=[20])["value"][0] == pytest.approx(curve.surv_prob[-2], abs=0.02)
    for beyond in (lambda: model.survival("Months", at=[25]), lambda: model.mean("Months")):
        with pytest.raises(hs.HowsureError, match="only as far as 20"):
            beyond()


def test_a_range_with_too_few_cases_gets_a_bound_from_query(skewed):
    rest, far = skewed.query("x", cuts=[FAR]).values()
    assert far.low <= 1 / 400 < far.high < 0.03
    assert rest.low == pytest.approx(1 - far.high)


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.probability({"x": hs.between(FAR, None)}),
        lambda model: model.survival("x", at=[FAR]),
        lambda model: model.predict({"g": ["a"]}, "x", cuts=[FAR]),
        lambda model: model.query(["x", "g"], cuts=[FAR]),
        lambda model: model.compare("x", hs.between(None, FAR), {"g": "a"}, {"g": "b"}),
        lambda model: model.decide("x", {"bet": {hs.between(None, FAR): 1, hs.between(FAR, None): -999}, "pass": 0}),
    ],
)
def test_no_other_call_is_sure_that_it_never_happens(skewed, call):
    with pytest.raises(hs.HowsureError, match="too few cases"):
        call(skewed)


def test_an_outer_quantile_allows_for_the_outermost_cases(skewed):
    found = skewed.quantile("x", 0.995)
    assert found.low < np.quantile(NUMBERS, 0.995) < NUMBERS.max() <= found.high
    with pytest.raises(hs.HowsureError, match="too few to tell"):
        skewed.quantile("x", 0.999)

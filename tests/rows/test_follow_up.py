"""Risks by a horizon, and decisions on them, where times are censored. The truth is exponential."""

import numpy as np
import polars as pl
import pytest

import howsure as hs

RATES = {"a": {"wear": 0.002, "shock": 0.001}, "b": {"wear": 0.0005, "shock": 0.001}}
ARMS = pl.DataFrame({"arm": ["a", "b"]})
PAYOFFS = {"keep": {hs.between(365, None): 10, hs.between(None, 365): -6}, "swap": 0}


@pytest.fixture(scope="module")
def parts():
    random = np.random.default_rng(0)
    arms = random.choice(list(RATES), 1500)
    times = [random.exponential([1 / RATES[arm][kind] for arm in arms]) for kind in ("wear", "shock")]
    times = np.array([*times, random.uniform(100, 800, len(arms))])
    ends = np.array(["wear", "shock", "none"])[times.argmin(axis=0)]
    return pl.DataFrame({"arm": arms, "days": np.ceil(times.min(axis=0)), "end": ends})


@pytest.fixture(scope="module")
def model(parts):
    return hs.fit(parts, censored={"days": {"end": "none"}})


def failed(arm, days, kind=None):
    total = sum(RATES[arm].values())
    return -np.expm1(-total * days) * (RATES[arm][kind] / total if kind else 1)


def test_each_row_gets_its_risk_by_a_horizon_and_that_of_each_event(model):
    for line in model.predict(ARMS, "days", cuts=[365]).to_dicts():
        arm = line["arm"]
        assert line["P(days=<=365)"] == pytest.approx(failed(arm, 365), abs=0.05)
        asked = model.query(["days", "end"], {"arm": arm}, cuts=[365])
        for kind in RATES[arm]:
            found, own = (
                [line[f"P(days=<=365, end={kind}){end}"] for end in ("", " low", " high")],
                asked["<=365", kind],
            )
            assert found == pytest.approx([own.value, own.low, own.high], abs=1e-5)
            assert found[0] == pytest.approx(failed(arm, 365, kind), abs=0.05)


def test_a_rows_own_event_does_not_give_its_time_away(model, parts):
    found = model.predict(parts[:20], ["days", "end"], cuts=[365]).drop("days", "end", "predicted days")
    assert found.equals(model.predict(parts[:20].select("arm"), "days", cuts=[365]).drop("predicted days"))
    with pytest.raises(hs.HowsureError, match="takes one target"):
        model.predict(ARMS, ["days", "arm"], cuts=[365])


def test_imputing_leaves_a_censored_row_censored(model, parts):
    for filled in (model.impute(parts), *model.impute(parts, draws=1)):
        assert filled.equals(parts)


def test_a_sample_claims_no_time_beyond_the_follow_up(model):
    days = model.sample(3000, given={"arm": "b"}, numbers=True)["days"]
    (beyond,) = days.filter(days.str.starts_with(">")).unique()
    assert (days == beyond).mean() == pytest.approx(1 - failed("b", float(beyond[1:])), abs=0.08)
    assert days.filter(days != beyond).cast(float).max() <= float(beyond[1:])


def test_payoffs_go_by_a_horizon_and_heed_how_long_a_part_has_lasted(model):
    new, used = {"arm": "a"}, {"arm": "a", "days": hs.between(200, None)}
    for given, days, best in ((new, 365, "swap"), (used, 165, "keep")):
        choice = model.decide("days", PAYOFFS, given)
        assert choice.utilities["keep"].value == pytest.approx(10 - 16 * failed("a", days), abs=0.9)
        assert choice.best == best
    assert model.predict(ARMS, "days", payoffs=PAYOFFS)["action"].to_list() == ["swap", "keep"]
    gain = model.what_next("days", payoffs=PAYOFFS).filter(variable="arm")["value"][0]
    assert gain == pytest.approx(-model.decide("days", PAYOFFS, new).utilities["keep"].value / 2, abs=0.08)


def test_why_explains_a_horizon(model):
    given, lasting = {"arm": "a", "days": hs.between(200, None)}, hs.between(365.5, None)
    lines = {line["variable"]: line for line in model.why("days", given, state=lasting).to_dicts()}
    whole, new = (model.query("days", own, cuts=[365])[">365"].value for own in (given, {"arm": "a"}))
    assert (lines["days"]["without"], lines["days"]["value"]) == pytest.approx((new, whole - new), abs=0.005)


def test_advice_at_a_horizon_asks_for_more_rows_than_uncensored_counting_would(model):
    needed = model.enough("days", {"arm": "a"}, cuts=[365], epsilon=0.02).rows_needed
    counting = 2 * 2.241**2 * failed("a", 365) * (1 - failed("a", 365)) / 0.02**2
    assert 0.7 * counting < needed < 2.2 * counting

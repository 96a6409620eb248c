"""Censored times and detection limits, against published figures and Kaplan and Meier's estimate."""

from functools import cache

import numpy as np
import polars as pl
import pytest

import howsure as hs
from benchmarks import survival
from benchmarks.trials import Record
from tests.support import shared

LUNG = {"censored": {"time": {"status": 1}}}


def lung_rows():
    return pl.read_csv(shared("tables/lung.csv"), null_values=["NA", ""]).select("sex", "age", "time", "status")


@cache
def lung():
    return hs.fit(lung_rows(), **LUNG)


def alive(model, horizon, given=None, time="time"):
    return [*model.query(time, given, cuts=[horizon]).values()][-1]


@pytest.mark.parametrize(("sex", "share", "error", "median"), [(1, 0.336, 0.043, 270), (2, 0.526, 0.060, 426)])
def test_lung_has_kaplan_and_meiers_figures(sex, share, error, median):
    found, middle = alive(lung(), 365, {"sex": sex}), lung().quantile("time", 0.5, {"sex": sex})
    assert found.value == pytest.approx(share, abs=error)
    assert found.sd == pytest.approx(error, rel=0.3)
    assert middle.value == pytest.approx(median, abs=middle.sd)


def test_rotterdam_has_kaplan_and_meiers_figures():
    rows = pl.read_csv(shared("tables/rotterdam.csv")).select("hormon", "nodes", "dtime", "death")
    model = hs.fit(rows, censored={"dtime": {"death": 0}})
    assert [alive(model, days, time="dtime").value for days in (1826, 3652)] == pytest.approx([0.744, 0.552], abs=0.008)


def test_competing_events_have_aalen_and_johansens_figures():
    rows = pl.read_csv(shared("tables/mgus.csv")).select("sex", "months", "event")
    model = hs.fit(rows, censored={"months": {"event": "none"}})
    assert "missing" not in repr(model)
    found = model.query(["months", "event"], cuts=[120])
    for event, share, error in (("malignancy", 0.064, 0.007), ("death", 0.532, 0.014)):
        assert found["<=120", event].value == pytest.approx(share, abs=error)
        assert found["<=120", event].sd == pytest.approx(error, rel=0.3)


def test_having_lasted_is_a_finding_and_a_restricted_mean_is_the_area_under_the_curve():
    later = alive(lung(), 365, {"time": hs.between(200, None)})
    assert later.value == pytest.approx(alive(lung(), 365).value / alive(lung(), 199.5).value, abs=0.005)
    shares = [share.value for share in lung().query("time", cuts=range(5, 500, 10)).values()]
    assert lung().mean("time", up_to=500).value == pytest.approx(10 * np.sum(1 - np.cumsum(shares)[:-1]), rel=0.01)


@pytest.mark.parametrize(
    "ask",
    [lambda model: model.mean("time"), lambda model: alive(model, 2000), lambda model: model.quantile("time", 0.99)],
)
def test_nothing_is_claimed_beyond_the_follow_up(ask):
    with pytest.raises(hs.HowsureError, match="only as far as"):
        ask(lung())


def test_times_marked_with_a_plus_are_censored_too():
    written = lung_rows().with_columns(
        pl.format("{}{}", "time", pl.when(status=1).then(pl.lit("+")).otherwise(pl.lit("")))
    )
    found, expected = alive(hs.fit(written.drop("status")), 365), alive(lung(), 365)
    assert found.value == pytest.approx(expected.value, abs=0.2 * expected.sd)


def test_an_update_of_a_saved_model_is_nearly_a_fit_to_all_the_rows(tmp_path):
    hs.fit(lung_rows()[::2], **LUNG).save(path := tmp_path / "half.howsure")
    found, expected = alive(hs.load(path).update(lung_rows()[1::2]), 365), alive(lung(), 365)
    assert found.value == pytest.approx(expected.value, abs=0.5 * expected.sd)
    assert found.sd == pytest.approx(expected.sd, rel=0.3)


def test_copies_of_each_patient_add_nothing_when_they_are_clusters():
    rows = pl.concat([lung_rows().with_row_index("patient")] * 4)
    found, expected = alive(hs.fit(rows, cluster="patient", **LUNG), 365), alive(lung(), 365)
    assert found.value == pytest.approx(expected.value, abs=0.3 * expected.sd)
    assert found.sd == pytest.approx(expected.sd, rel=0.3)


@pytest.mark.parametrize("shape", survival.SHAPES)
def test_curves_of_any_shape_follow_kaplan_and_meiers(shape):
    outcomes = np.array([*survival.horizon_trial(shape, 1000, 0.6, 0).values()])
    assert ((outcomes[:, 4] < outcomes[:, 1]) & (outcomes[:, 1] < outcomes[:, 5])).all()
    assert 0.75 < Record.of(outcomes).width < 1.2


def test_numbers_under_a_detection_limit_leave_the_upper_quantiles_right():
    for outcome in survival.detection_trial(0).values():
        assert outcome.low < outcome.truth < outcome.high < 2 * outcome.low

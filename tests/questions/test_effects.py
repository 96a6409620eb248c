"""Effects among a group, mediation, overlap, E-values and arithmetic, against hand sums and published figures."""

import math
from functools import cache

import numpy as np
import polars as pl
import pytest

import howsure as hs
from benchmarks import causes
from benchmarks.causes import SIDES
from tests.support import shared


@cache
def rows():
    random = np.random.default_rng(0)
    group = random.random(4000) < 0.4
    treated = random.random(4000) < 0.2 + 0.5 * group
    mediator = random.random(4000) < 0.3 + 0.4 * treated
    outcome = random.random(4000) < 0.1 + 0.2 * mediator + 0.4 * treated * group + 0.1 * treated * mediator
    return pl.DataFrame({"G": group, "A": treated, "M": mediator, "Y": outcome}).cast(pl.Int8)


@cache
def counted():
    return hs.fit(rows(), "[G][A|G][M|A:G][Y|A:G:M]", prior="mle")


def share(name, **given):
    return (rows().filter(**given) if given else rows())[name].mean()


def effect(**options):
    return counted().compare("Y", 1, *SIDES, intervene=True, **options)


def test_the_effect_on_the_treated_is_standardised_to_them():
    gaps = [share("Y", A=1, G=group) - share("Y", A=0, G=group) for group in (0, 1)]
    assert effect(among={"A": 1}).difference.value == pytest.approx(np.interp(share("G", A=1), (0, 1), gaps))


def test_natural_effects_follow_the_mediation_formula():
    def risk(treated, mediator_as):
        by_group = [
            np.interp(share("M", A=mediator_as, G=g), (0, 1), [share("Y", A=treated, G=g, M=m) for m in (0, 1)])
            for g in (0, 1)
        ]
        return np.interp(share("G"), (0, 1), by_group)

    split = counted().mediation("Y", 1, *SIDES, through="M")
    assert split.direct.value == pytest.approx(risk(1, 0) - risk(0, 0))
    assert split.indirect.value == pytest.approx(risk(1, 1) - risk(1, 0))
    assert split.total.value == pytest.approx(effect().difference.value)


def test_mediation_stops_where_the_cause_moves_a_confounder_of_the_mediator():
    with pytest.raises(hs.HowsureError, match="'G'"):
        hs.fit(rows(), "[A][G|A][M|A:G][Y|A:G:M]").mediation("Y", 1, *SIDES, through="M")


def test_arithmetic_goes_world_by_world():
    gap, first, second = effect(), *(effect(given={"G": group}).difference for group in (1, 0))
    again, needed = gap.first - gap.second, 1 / gap.difference
    assert (again.value, again.low, again.high) == pytest.approx(
        (gap.difference.value, gap.difference.low, gap.difference.high)
    )
    assert (needed.low, needed.high) == pytest.approx((1 / gap.difference.high, 1 / gap.difference.low))
    assert (first - second).sd == pytest.approx(math.hypot(first.sd, second.sd), rel=0.08)  # of separate rows
    assert (first - first).high == 0


def test_a_ratio_says_when_its_denominator_may_be_zero_and_models_do_not_mix():
    gap = effect().difference
    ratio = 1 / (gap - gap.value)
    assert (ratio.low, ratio.high) == (-math.inf, math.inf)
    assert "may be 0" in ratio.warnings[-1]
    with pytest.raises(hs.HowsureError, match="different models"):
        gap - hs.fit(rows(), "[Y]").query("Y")[1]


def test_the_e_value_is_vanderweele_and_dings():
    """Their example: a risk ratio of 3.9 has an E-value of 7.26."""
    table = {"A": [1, 1, 0, 0], "Y": [1, 0, 1, 0], "n": [39, 61, 10, 90]}
    gap = hs.fit(table, "[A][Y|A]", weights="n", prior="mle").compare("Y", 1, *SIDES, intervene=True)
    assert gap.e_value.value == pytest.approx(7.26, abs=0.01)
    assert gap.e_value.limit == pytest.approx(gap.ratio.low + math.sqrt(gap.ratio.low * (gap.ratio.low - 1)))


@pytest.mark.parametrize("trial", [causes.subgroup_trial, causes.mediation_trial])
def test_effects_from_worlds_are_close_to_the_right_regressions(trial):
    for found in trial(1000, 0).values():
        assert found.rival_low < found.value < found.rival_high
        assert 0.7 < (found.high - found.low) / (found.rival_high - found.rival_low) < 1.5


def test_a_kind_that_is_never_treated_may_respond_in_any_way():
    (found,) = causes.overlap_trial(2000, 0).values()
    assert found.low < found.truth < found.high < found.low + 0.6


def test_jobs_has_its_published_effects():
    path, before = shared("tables/jobs.csv"), ["econ_hard", "depress1", "sex", "age"]
    model = hs.fit(path, tiers=[before, "treat", "job_seek", "depress2"])
    split = model.mediation("depress2", None, {"treat": 1}, {"treat": 0}, through="job_seek")
    for found, value, width in ((split.indirect, -0.011, 0.035), (split.direct, -0.035, 0.16)):
        assert found.value == pytest.approx(value, abs=width / 8)
        assert 0.8 < (found.high - found.low) / width < 1.5


def test_lalondes_trainees_have_an_effect_though_the_population_has_none_to_tell():
    table = pl.read_csv(shared("tables/lalonde-cps.csv.gz")).filter(
        (pl.col("treat") == 1) | (pl.int_range(pl.len()) % 6 == 0)
    )
    model = hs.fit(table, tiers=[table.drop("treat", "re78").columns, "treat", "re78"])
    treated, everyone = (
        model.compare("re78", None, {"treat": 1}, {"treat": 0}, intervene=True, among=group)
        for group in ({"treat": 1}, None)
    )
    assert treated.difference.low < 1794 < treated.difference.high < treated.difference.low + 5000
    assert not treated.warnings
    assert any("Overlap is lacking" in warning for warning in everyone.warnings)

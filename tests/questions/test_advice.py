import math

import numpy as np
import pytest
from scipy import stats

import howsure as hs
from tests.support import table, titanic

Z = stats.norm.isf(0.0125)


def coin(heads, tails):
    return hs.fit(table("An", ("heads", heads), ("tails", tails)), "[A]", weights="n")


def test_the_three_rules_on_a_fair_coin():
    model = coin(50, 50)
    assert model.enough().rows_needed == math.ceil(Z**2 * 0.25 / 0.05**2)
    assert model.enough(rule="chebyshev").rows_needed == 4000
    assert model.enough(rule="paper").rows_needed == pytest.approx(4000 / 100, rel=0.15)
    assert [model.enough(rule=rule).enough for rule in ("normal", "chebyshev", "paper")] == [False, False, True]


def test_a_query_on_a_fair_coin_needs_what_its_parameter_does():
    model = coin(500, 500)
    advice = model.enough("A", epsilon=0.02)
    assert advice.rows_needed == pytest.approx(Z**2 * 0.25 / 0.02**2, rel=0.02)
    assert model.enough("A", epsilon=0.02, rule="chebyshev").rows_needed == pytest.approx(25_000, rel=0.02)
    assert (advice.enough, advice.rows, advice.question) == (False, 1000, "P(A)")
    assert model.enough("A", epsilon=0.05).enough


def test_cases_that_all_agree_are_no_certainty():
    for target in (None, "A"):
        assert not coin(5, 0).enough(target).enough
    assert coin(500, 0).enough().enough
    assert not coin(500, 0).enough("A").enough  # a chance that no case has shown is of unknown size


def test_crew_children_are_listed_apart():
    advice = titanic().enough()
    assert advice.unseen["given"].to_list() == [f"Class=Crew, Sex={sex}, Age=Child" for sex in ("Female", "Male")]
    assert advice.short.row(0) == ("Survived", "Class=1st, Sex=Female, Age=Child", 1, 503)
    allowance = (stats.t.isf(0.0125, 2) / Z) ** 2  # girls in first class may be rarer than 1 in 2,201
    assert advice.rows_needed == pytest.approx(2201 + 502 * 2201 * allowance, rel=0.002)


def test_a_query_on_cases_never_seen_is_not_called_settled():
    with pytest.warns(hs.HowsureWarning, match="no row has"):
        advice = titanic().enough("Survived", {"Class": "Crew", "Age": "Child"})
    assert not advice.enough
    assert len(advice.unseen) == 2


def test_an_experts_network_is_told_how_many_rows_to_add(tmp_path):
    coin(1, 1).save(tmp_path / "coin.bif")
    model = hs.load(tmp_path / "coin.bif", experience=100)
    assert model.enough().rows_needed == 503 - 100
    assert model.enough("A").rows_needed == pytest.approx(403, abs=15)


def test_collecting_the_advised_rows_keeps_the_promise():
    joint, truth = np.array([0.06, 0.14, 0.56, 0.24]), 0.06 / 0.62  # P(A=0 | B=0)
    pilots, random, misses, advised = np.random.default_rng(0), np.random.default_rng(1), [], []
    for pilot in pilots.multinomial(300, joint, 100):
        counts = table("ABn", *((cell // 2, cell % 2, int(count)) for cell, count in enumerate(pilot)))
        rows = hs.fit(counts, "[A][B|A]", weights="n").enough("A", {"B": 0}, epsilon=0.01, delta=0.05).rows_needed
        final = pilot + random.multinomial(rows - 300, joint, 2000)
        misses.append(np.mean(np.abs(final[:, 0] / (final[:, 0] + final[:, 2]) - truth) > 0.01))
        advised.append(rows)
    assert np.mean(misses) <= 0.05 + 3 * stats.sem(misses) < 0.07  # the pilots themselves are a sample
    assert 1 <= np.median(advised) / (1.96**2 * truth * (1 - truth) / 0.62 / 0.01**2) <= 1.5


@pytest.mark.parametrize("chance", [1e-3, 1e-6, 1e-9])
def test_a_rare_chance_is_held_to_its_own_size(chance):
    model = hs.network({"Top": {"value": chance, "experience": 1 / chance}})
    for options, share in (({}, 1), ({"epsilon": 0.2, "relative": True}, 0.2)):
        advice = model.enough("Top", **options)
        assert not advice.enough
        # z² / (share² p) cases would do if the chance were known, and doubt of it adds some.
        assert 0.7 < advice.rows_needed / (2.24**2 / share**2 / chance) < 2
    assert "20% of its value" in repr(advice)

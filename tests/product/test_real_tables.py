"""Default fits of public tables, against their own rows and against logistic regression."""

import numpy as np
import polars as pl
import pytest

import howsure as hs
from benchmarks import effects, log_loss
from benchmarks.populations import OUTCOMES, population, trial
from tests.support import shared


def test_pimas_answers_are_near_its_counts_and_tell_numbers_apart():
    model = hs.fit(shared("tables/pima.csv"))

    def risk(**given):
        return model.query("diabetes", given, draws=200)[1]

    assert risk(bmi=hs.between(None, 27.3)).value == pytest.approx(20 / 194, abs=0.06)
    assert risk(glucose=199).low > risk(glucose=141).high


@pytest.mark.parametrize(
    ("name", "weights", "target", "state", "given", "counted"),
    [
        ("german-credit", None, "risk", "bad", {"purpose": "A41"}, 17 / 103),
        ("ucb-admissions", "Freq", "Admit", "Admitted", {"Gender": "Female", "Dept": "A"}, 89 / 108),
    ],
)
def test_a_dependence_that_the_best_graph_drops_is_kept(name, weights, target, state, given, counted):
    found = hs.fit(shared(f"tables/{name}.csv"), weights=weights).query(target, given, draws=400)[state]
    assert found.value == pytest.approx(counted, abs=0.06)
    assert found.low < counted < found.high


def test_samples_of_real_populations_are_covered_and_beat_counting():
    """A small run of the benchmark, with room for the chance in three samples."""
    shared("populations")
    found = [trial(population(name), 300, 0, questions=30, contrasts=0)[:2] for name in OUTCOMES]
    (coverage, error, score), (_, counted_error, counted_score) = np.mean(found, axis=0)
    assert coverage >= 0.9
    assert error < 0.9 * counted_error
    assert score < 0.9 * counted_score


@pytest.mark.parametrize("given", [True, False], ids=["graph given", "tiers alone"])
def test_an_effect_does_not_fade_among_six_confounders(given):
    """Four copies of the table keep one sample's chance well below the effect."""
    people = pl.concat([pl.read_csv(shared("tables/nhefs.csv"))] * 4)
    risks = 1 / (1 + np.exp(-effects.design(people, people["qsmk"].to_numpy()) @ effects.true_coefficients()))
    people = people.with_columns(death=np.random.default_rng(0).binomial(1, risks))
    found, peer = effects.effect(people, effects.CONFOUNDERS, given), effects.logistic(people)
    drawn = np.random.default_rng(0).multivariate_normal(peer.params, peer.cov_params(), 400)
    assert found.value == pytest.approx(effects.risk_difference(people, peer.params), rel=0.2)
    assert found.low < effects.risk_difference(people, effects.true_coefficients()) < found.high < 0
    # The given graph takes age and years of smoking as unrelated, so its people include kinds that the rows lack.
    assert found.sd < (1.8 if given else 1.5) * effects.risk_difference(people, drawn.T).std()


def test_predictions_are_about_as_good_as_ridge_logistic_regressions():
    shared("tables")
    table = next(log_loss.tables())[1]
    training, tested = table[::2], table[1::2]
    ours, peer = (
        log_loss.log_loss(tested["y"], log_loss.METHODS[own](training, tested)) for own in ("howsure", "ridge logistic")
    )
    assert ours < 1.05 * peer

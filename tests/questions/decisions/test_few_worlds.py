"""Decisions from a model's few worlds, against closed forms and the model's own comparisons."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import howsure as hs
from howsure.core.evidence import Evidence
from howsure.intervals.settings import IntervalSettings
from howsure.questions.asking import distributions
from howsure.questions.decisions.blending import blended
from howsure.questions.requests import Request
from tests.questions.decisions.helpers import values_of
from tests.rows.helpers import crowded
from tests.support import shared

TREATING = {
    "treat": {"yes": 1, "no": 0, "do": {"T": "yes"}, "cost": 0.03},
    "wait": {"yes": 1, "no": 0, "do": {"T": "no"}},
}


def weak_cause(seed):
    random = np.random.default_rng(seed)
    causes = random.random((4, 400)) < 0.5
    cured = random.random(400) < 0.3 + 0.05 * causes[0] + 0.2 * causes[1]
    table = {name: np.where(column, "yes", "no") for name, column in zip("TABCY", (*causes, cured), strict=True)}
    return hs.fit(table, tiers=[list("TABC"), ["Y"]])


@pytest.fixture(scope="module")
def model():
    return weak_cause(0)


@pytest.mark.parametrize("cases", [(2, 100), (30, 50), (1, 400)])
def test_blends_have_the_tails_of_the_distribution_that_the_worlds_came_from(cases):
    chances = stats.beta(*cases).ppf((np.arange(64) + 0.5) / 64)
    blends = blended(np.array([chances, 1 - chances]), IntervalSettings())[0]
    assert blends.mean() == pytest.approx(chances.mean(), rel=0.04)
    for level in (0.025, 0.2, 0.8, 0.975):
        assert np.mean(blends < stats.beta(*cases).ppf(level)) == pytest.approx(level, abs=0.02)


def test_few_clusters_leave_students_tails():
    chances = 0.5 + 0.01 * stats.norm.ppf((np.arange(64) + 0.5) / 64)
    blends = blended(np.array([chances, 1 - chances]), IntervalSettings(freedom=4))[0]
    assert np.mean(blends > 0.52) == pytest.approx(stats.t.sf(2, 4), abs=0.012)


@pytest.mark.parametrize("level", [0.6, 0.95])
def test_an_action_is_as_sure_as_the_comparison_says(model, level):
    gap = model.compare("Y", "yes", {"T": "yes"}, {"T": "no"}, intervene=True, level=level).difference
    for end, chance in ((gap.low, (1 + level) / 2), (gap.high, (1 - level) / 2)):
        payoffs = TREATING | {"treat": {"yes": 1 - end, "no": -end, "do": {"T": "yes"}}}
        assert model.decide("Y", payoffs).chance_best["treat"] == pytest.approx(chance, abs=0.02)


def test_no_action_is_certain_though_every_world_agrees(model):
    answer = model.query("Y")
    choice = model.decide("Y", {"bet": {"yes": 1, "no": 0}, "pass": answer.draws[:, 1].min() - 0.001})
    assert 0.95 < choice.chance_best["bet"] < 0.9999
    assert choice.value_of_rows(float("inf")) > 0
    assert model.decide("Y", {"bet": {"yes": 1, "no": 0}, "pass": 0.01}).chance_best["bet"] < 1


@pytest.mark.parametrize("rows", [400, float("inf")])
def test_the_value_of_rows_is_that_of_a_normal_posterior(model, rows):
    gap = model.compare("Y", "yes", {"T": "yes"}, {"T": "no"}, intervene=True).difference
    spread = gap.sd / np.sqrt(1 + 400 / rows)
    distance = abs(gap.value - 0.03) / spread
    expected = spread * (stats.norm.pdf(distance) - distance * stats.norm.sf(distance))
    plan = model.plan({"T": []}, {"T": {"yes": -0.03, "no": 0}, "Y": {"yes": 1, "no": 0}})
    for chooser in (model.decide("Y", TREATING), plan):
        assert chooser.value_of_rows(rows) == pytest.approx(expected, rel=0.1, abs=0.01 * spread)


def test_a_number_is_valued_as_a_number():
    columns = ["checking", "history", "duration", "savings", "risk"]
    model = hs.fit(pl.read_csv(shared("tables/german-credit.csv")).select(columns))
    lending, given = {"lend": {"good": 1, "bad": -5}, "refuse": 0}, {"checking": "A14", "history": "A34"}
    assert model.decide("risk", lending, given | {"duration": 60}).best == "refuse"
    assert {model.decide("risk", lending, given | {"duration": own}).best for own in model.states["duration"]} == {
        "lend"
    }
    assert model.what_next("risk", given, lending).filter(variable="duration")["value"][0] > 0


@pytest.mark.parametrize("target", ["Ill", "Sex"])
def test_information_that_takes_sampling_is_that_of_the_exact_joint(target):
    fit, given = crowded()._fit, {"Level": 2.5}
    evidence, exactly = Evidence.checked(fit.schema, given), IntervalSettings(inference="exact")
    for name, found in values_of(crowded().what_next(target, given)).items():
        request = Request((fit.schema.index(target), fit.schema.index(name)), evidence, cells=True)
        joint = distributions(fit, [request], exactly, draws=False)[0].values.reshape(2, -1)
        bits = (joint * np.log2(joint / np.outer(joint.sum(1), joint.sum(0)))).sum()
        assert found == pytest.approx(bits, rel=0.05, abs=0.002)

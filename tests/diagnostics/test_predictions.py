"""Checks of predictions, against scikit-learn, statsmodels, DeLong's formula and a known truth."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score

import howsure as hs
from howsure.core.dataset import Design
from howsure.diagnostics.folds import held_weights, sorted_lines
from howsure.diagnostics.risk_scores import HeldOut

GRAPH = "[X][Y|X]"
MEASURES = ("auc", "brier", "log_loss", "calibration_slope", "calibration_intercept")


def scores(rows=600):
    """With ties, and too sure of themselves."""
    random = np.random.default_rng(0)
    logits = random.normal(size=rows).round(1)
    return expit(1.5 * logits), random.random(rows) < expit(logits - 0.4)


def measured(chances, happened, weights=None, design=None):
    weights = np.ones(len(chances)) if weights is None else weights
    return HeldOut(chances, happened, weights, design, 0.95).check("it", 2, "polars")


def rows(count=600):
    random = np.random.default_rng(0)
    x = random.integers(2, size=count)
    return pl.DataFrame({"X": x, "Y": np.where(random.random(count) < 0.2 + 0.6 * x, "yes", "no")})


def test_weighted_values_are_scikit_learns():
    chances, happened = scores()
    weights = np.random.default_rng(1).gamma(2, size=len(chances))
    found = measured(chances, happened, weights)
    for estimate, peer in ((found.auc, roc_auc_score), (found.brier, brier_score_loss), (found.log_loss, log_loss)):
        assert estimate.value == pytest.approx(peer(happened, chances, sample_weight=weights))


def test_the_aucs_error_is_delongs():
    chances, happened = scores()
    wins = (1 + np.sign(chances[happened, None] - chances[~happened])) / 2
    variance = sum(side.var(ddof=1) / len(side) for side in (wins.mean(axis=0), wins.mean(axis=1)))
    assert measured(chances, happened).auc.sd == pytest.approx(np.sqrt(variance), rel=0.003)


def test_calibration_is_statsmodels_logistic_regression_with_clustered_errors():
    (chances, happened), clusters = scores(), np.arange(600) // 6
    found = measured(chances, happened, design=Design(clusters, np.zeros(100, int)))
    slope = sm.GLM(happened, sm.add_constant(logit(chances)), sm.families.Binomial())
    intercept = sm.GLM(happened, np.ones(600), sm.families.Binomial(), offset=logit(chances))
    for estimate, peer in ((found.calibration_slope, slope), (found.calibration_intercept, intercept)):
        fitted = peer.fit(cov_type="cluster", cov_kwds={"groups": clusters})
        assert (estimate.value, estimate.sd) == pytest.approx((fitted.params[-1], fitted.bse[-1]), rel=0.002)


def test_counts_are_as_good_as_rows_and_copies_within_a_cluster_add_nothing():
    chances, happened = scores()
    copies = chances.repeat(3), happened.repeat(3)
    clustered = measured(*copies, design=Design(np.arange(1800) // 3, np.zeros(600, int)))
    for one, other in (
        (measured(chances, happened, np.full(600, 3.0)), measured(*copies)),
        (clustered, measured(chances, happened)),
    ):
        for name in MEASURES:
            assert getattr(one, name).sd == pytest.approx(getattr(other, name).sd)
        assert one.table()["low"].to_numpy() == pytest.approx(other.table()["low"].to_numpy(), abs=0.005)


def test_a_perfect_ranking_of_few_rows_is_not_certain():
    found = measured(np.linspace(0.1, 0.9, 10), np.arange(10) >= 5)
    assert (found.auc.value, found.auc.low) == pytest.approx((1, 0.025**0.2))
    assert "no calibration slope" in found.warnings[1]
    assert "nan" not in repr(found)


def test_a_known_truth_is_within_the_intervals_in_any_order_of_rows():
    found = hs.check_predictions(rows(), "Y", GRAPH)
    for name, truth in zip(MEASURES, (0.8, 0.16, 0.5004, 1, 0), strict=True):
        assert getattr(found, name).low < truth < getattr(found, name).high
    assert (found.event, found.rows) == ("Y=yes", 600)
    assert hs.check_predictions(rows().reverse(), "Y", GRAPH).auc == found.auc


def test_a_clusters_rows_never_predict_each_other():
    random = np.random.default_rng(0)
    copied = pl.DataFrame({"X": [f"kind {n}" for n in range(40)], "Y": random.integers(2, size=40), "site": range(40)})
    copied = pl.concat([copied] * 8)
    assert hs.check_predictions(copied, "Y", GRAPH, cluster=False, folds=4).auc.value > 0.99
    assert hs.check_predictions(copied, "Y", GRAPH, cluster="site", folds=4).auc.low < 0.5


def test_survey_weights_give_the_populations_figures():
    """Rows against the trend stand for four times as many people, among whom X tells nothing."""
    weighted = rows().with_columns(w=1 + 3 * ((pl.col("X") == 1) != (pl.col("Y") == "yes")), s=np.arange(600) % 2)
    found = hs.check_predictions(weighted, "Y", GRAPH, weights="w", weight_kind="survey", strata="s", folds=3)
    assert found.brier.low < 0.25 < found.brier.high < 0.27


def test_folds_share_out_every_case_and_each_outcome_evenly():
    lines = sorted_lines(hs.read_data(rows().group_by("X", "Y").len("n"), weights="n"))
    held = np.array(list(held_weights(lines, lines.codes[1], 7, 0)))
    assert held.sum(axis=0) == pytest.approx(lines.weights)
    assert np.ptp(held @ (lines.codes[1] == 1)) <= 1


def test_a_number_is_cut_and_rows_without_it_are_not_scored():
    x, noise = np.random.default_rng(0).normal(size=(2, 400))
    data = pl.DataFrame({"X": x, "Y": np.where(np.arange(400) < 20, np.nan, x + noise)})
    found = hs.check_predictions(data, "Y", GRAPH, cut=0.5, folds=2)
    assert (found.event, found.rows, found.events) == ("Y > 0.5", 380, ((x + noise)[20:] > 0.5).sum())
    assert found.auc.value == pytest.approx(roc_auc_score((x + noise)[20:] > 0.5, x[20:]), abs=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"state": "maybe"}, "not a state"),
        ({"cut": 1}, "not as numbers"),
        ({"cut": 1, "state": "yes"}, "either"),
        ({"folds": 1000}, "fewer folds"),
        ({"states": {"Y": ["no", "yes", "maybe"]}}, "which event"),
        ({"states": {"Y": ["no", "yes", "maybe"]}, "state": "maybe"}, "two of each"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(hs.HowsureError, match=message):
        hs.check_predictions(rows(), "Y", GRAPH, **options)


def test_the_command_the_display_and_the_plot_agree(run, tmp_path):
    data = rows().with_columns(pl.col("Y").replace("no", "<b>$no$"))
    data.write_csv(tmp_path / "rows.csv")
    found = hs.check_predictions(data, "Y", state="<b>$no$", folds=2)
    printed = run("check-predictions", tmp_path / "rows.csv", "Y", "<b>$no$", "--folds", 2, "--json").json
    assert printed["auc"]["low"] == found.auc.low
    assert "&lt;b&gt;" in found._repr_html_() and found.auc.format(found.auc.high) in repr(found)
    axes = hs.plot_calibration(found, ax=pytest.importorskip("matplotlib.figure").Figure().subplots())
    assert axes.lines[1].get_xydata() == pytest.approx(found.table().select("predicted", "observed").to_numpy())

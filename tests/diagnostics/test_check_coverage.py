import pickle
import warnings

import numpy as np
import pytest
from scipy.stats import beta, binom

import howsure as hs
from howsure.core.fit import Prior
from howsure.diagnostics.refitting import Refitter
from howsure.examples.networks import asia, cancer
from howsure.inference.sampling.ancestral import sample_dataset
from howsure.io.tables import decode
from tests.diagnostics.helpers import coin, fitted, model_of


def test_coverage_and_width_match_the_binomial_sum():
    options = {"method": "delta", "level": 0.6, "trials": 80, "prior": "laplace"}
    line = hs.check_coverage(coin("ab", [0.3, 0.7]), 30, **options).to_dicts()[0]
    hits = np.arange(31)
    low, high = beta.interval(0.6, hits + 1, 31 - hits)
    chances = binom.pmf(hits, 30, 0.3)
    assert line["coverage"] == pytest.approx(chances @ ((low <= 0.3) & (high >= 0.3)), abs=3 * line["error"])
    assert line["width"] == pytest.approx(chances @ (high - low), rel=0.03)


def test_a_model_brings_its_rows_and_prior():
    options = {"trials": 3, "draws": 100, "method": ["posterior", "bootstrap"]}
    model = fitted(asia(), 150, prior="laplace")
    found = hs.check_coverage(model, **options)
    assert found.equals(hs.check_coverage(model_of(model._fit.network), 150, prior="laplace", threads=1, **options))
    assert found.select("kind", "method").rows() == [(k, m) for k in ("typical", "thin") for m in options["method"]]


def test_trials_repeat_the_search_and_the_blanks():
    data = sample_dataset(cancer(), 400, 0).select(["Cancer", "SerumCalcium", "LungTumor"])
    codes = data.codes.copy()
    codes[1, :120] = -1
    model = hs.fit(decode(data.schema, codes), search="hill-climb")
    refitter = pickle.loads(pickle.dumps(Refitter.like(model._fit, Prior())))
    again = refitter(sample_dataset(model._fit.network, 1000, 1), 2)
    assert (again.data.codes < 0).mean(axis=1) == pytest.approx([0, 0.3, 0], abs=0.05)
    assert again.fit.search == model._fit.search and again.fit.is_pooled
    assert again.fit.network.schema == model._fit.network.schema
    with warnings.catch_warnings(action="error"):
        assert hs.check_coverage(model, trials=2, draws=200)["intervals"][0] == 20


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "how many rows"),
        ({"rows": 0}, "rows must"),
        ({"rows": 10**9}, "the limit is"),
        ({"rows": 50, "method": "clt"}, "not a valid method"),
        ({"rows": 50, "method": []}, "not a valid method"),
        ({"rows": 50, "trials": 1}, "trials must"),
        ({"rows": 50, "prior_size": 2}, "prior_size belongs"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(hs.HowsureError, match=message):
        hs.check_coverage(model_of(asia()), **options)


def test_a_network_with_nothing_uncertain_is_refused():
    with pytest.raises(hs.HowsureError, match="no answer between"):
        hs.check_coverage(coin("ab", [1, 0]), 10, trials=2)


def test_the_command(run, tmp_path):
    model_of(asia()).save(path := tmp_path / "asia.bif")
    arguments = "coverage", path, "--rows", 100, "--trials", 3, "--method", "delta"
    assert (
        run(*arguments, "--json").json["results"] == hs.check_coverage(path, 100, trials=3, method="delta").to_dicts()
    )
    assert "typical" in run(*arguments).out
    refused = run("coverage", path)
    assert refused.code == 2 and "--rows" in refused.err


@pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")
def test_blanks_are_counted_by_case_and_across_updates(monkeypatch, tmp_path):
    counts = [{"X": "a", "Y": "a", "n": 30}, {"X": "b", "Y": "b", "n": 30}, {"X": "a", "Y": None, "n": 40}]
    rows = [{"X": line["X"], "Y": line["Y"]} for line in counts for _ in range(line["n"])]
    counted, updated = hs.fit(counts, "[X][Y|X]", weights="n"), hs.fit(rows[:60], "[X][Y|X]").update(rows[60:])
    used, refit = [], Refitter.__call__
    monkeypatch.setattr(Refitter, "__call__", lambda own, *task: used.append(own.blank_shares) or refit(own, *task))
    for model, guess in ((counted, [0, 0.4]), (updated, [0.2, 0.2])):
        hs.check_coverage(model, trials=2, draws=100, threads=1)
        assert used[-1] == pytest.approx([0, 0.4])
        model.save(path := tmp_path / "model.howsure")
        with pytest.warns(hs.HowsureWarning, match="shares by column are a guess"):
            hs.check_coverage(path, trials=2, draws=100, threads=1)
        assert used[-1] == pytest.approx(guess)

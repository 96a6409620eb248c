"""Small seeded runs of the sweep and of the hard cases, with room for the chance in so few tables."""

import numpy as np
import polars as pl
import pytest

import howsure as hs
from benchmarks import hard_cases, sweep
from benchmarks.counting import judged, welch
from benchmarks.trials import Record, by_name
from tests.support import shared


def recorded(count, trial, *arguments):
    found = by_name([trial(*arguments, seed) for seed in range(count)])
    return Record.of([outcome for outcomes in found.values() for outcome in outcomes])


def test_real_tables_answer_about_as_their_own_rows_do():
    names = "AER--PhDPublications", "MASS--coop", "Stat2Data--PeaceBridge2003", "drc--decontaminants", "MASS--fgl"
    found = judged(sweep.flat(sweep.own_trial(shared(f"many/{name}.csv.gz")) for name in names))
    assert found["too wide"] == found["too far"] == 0
    assert 0.7 < found["width"] < 1.1


def test_samples_of_large_tables_are_covered_and_about_as_sharp_as_counting():
    paths = [shared(f"populations/raw/{name}.csv.gz") for name in ("wages", "vocabulary")]
    found = judged(sweep.flat(sweep.truth_trial((path, 500, seed), 4) for path in paths for seed in range(2)))
    assert found["coverage"] >= 0.88
    assert max(found["error"], found["score"]) < 1.1


def test_groups_whose_numbers_lie_apart_keep_their_own_means():
    rows = pl.read_csv(shared("tables/iris.csv"))
    model = hs.fit(rows, "[Species][Petal.Width|Species]")
    for (species,), flowers in rows.group_by("Species"):
        found, (value, low, high) = (
            model.mean("Petal.Width", {"Species": species}),
            welch(flowers["Petal.Width"].to_numpy()),
        )
        assert found.value == pytest.approx(value, abs=0.02)
        assert 0.8 < (found.high - found.low) / (high - low) < 2


@pytest.mark.parametrize(
    ("trial", "arguments", "count", "widest"),
    [
        (hard_cases.subgroup, (False, True), 5, 1.5),
        (hard_cases.subgroup, (True, False), 5, 1.5),
        (hard_cases.step, (30_000,), 3, 2.2),
        (hard_cases.outlier, (), 5, 2),
        (hard_cases.shifted_update, (), 3, 1.5),
        (hard_cases.growth, (5000,), 8, 1.5),
    ],
    ids=["subgroup", "subgroup by tiers", "step", "outlier", "update", "growth"],
)
def test_a_hard_case_is_covered_without_being_wide(trial, arguments, count, widest):
    found = recorded(count, trial, *arguments)
    assert found.coverage >= 0.8
    assert abs(found.bias) < 1.5
    assert 0.7 < found.width < widest


def test_a_weak_cause_leaves_a_choice_in_doubt():
    assert np.median([hard_cases.weak_cause(seed)[1] for seed in range(6)]) < 0.9


def test_a_mean_at_the_edge_of_the_data_is_finite():
    rows = pl.read_csv(shared("tables/college-distance.csv.gz")).select("unemp", "wage", "tuition", "region")
    found = hs.fit(rows).mean("unemp", {"wage": rows["wage"].max()})
    assert rows["unemp"].min() < found.low < found.high < rows["unemp"].max()

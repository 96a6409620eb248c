import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from howsure.core.errors import HowsureError
from howsure.io.tables import read_data
from howsure.io.tables.coding import survey
from howsure.io.tables.sources import source
from tests.io.tables.helpers import cells


def sizes(data):
    return np.bincount(data.codes[0], data.line_weights).tolist()


@pytest.mark.parametrize("count", [2, 4, 5])
def test_quantile_bins_are_numpys(count):
    numbers = np.random.default_rng(count).lognormal(size=500) - 1
    data = read_data(pl.DataFrame({"x": numbers}), bins=count)
    quantiles = np.quantile(numbers, np.arange(1, count) / count, method="inverted_cdf")
    assert data.codes[0].tolist() == np.searchsorted(quantiles, numbers).tolist()


def test_a_value_that_fills_several_quantiles_leaves_the_other_bins_even():
    assert sizes(read_data({"x": [0] * 700 + list(range(1, 301))})) == [700, 100, 100, 100]
    assert sizes(read_data({"x": list(range(30)) + [50] * 70})) == [10, 10, 10, 70]
    assert sizes(read_data({"x": list(range(-15, 16)) + [0] * 69})) == [7, 8, 70, 15]


@given(st.lists(st.integers(1, 8), min_size=5, max_size=12), st.integers(0, 11), st.integers(3, 5))
def test_a_heavy_tie_has_a_bin_to_itself_and_no_bin_is_empty(counts, place, bins):
    counts[place % len(counts)] = heavy = sum(counts)
    found = sizes(read_data({"x": np.repeat(np.arange(len(counts)), counts)}, bins={"x": bins}))
    assert heavy in found and len(found) == bins and min(found) > 0


def test_weights_bin_as_repeated_rows_do():
    numbers, counts = np.arange(30), np.random.default_rng(0).integers(0, 9, 30)
    weighted = read_data(pl.DataFrame({"x": numbers, "n": counts}), weights="n")
    assert weighted.schema == read_data(pl.DataFrame({"x": np.repeat(numbers, counts)})).schema


def test_equal_widths_given_cuts_and_names():
    frame = {"x": [0, 2.5, 2.6, 10, float("inf")]}
    labels = ["<=2.5", "<=2.5", "(2.5, 5]", ">7.5", ">7.5"]
    for rule in ("width:4", [2.5, 5, 7.5], "cuts:2.5,5,7.5", [-np.inf, 2.5, 5, 7.5, np.inf]):
        assert cells(read_data(frame, bins={"x": rule}))["x"] == labels
    named = read_data(frame, bins={"x": [3]}, states={"x": ["low", "high"]})
    assert cells(named)["x"] == ["low"] * 3 + ["high"] * 2
    with pytest.raises(HowsureError, match="one state for each bin"):
        read_data(frame, bins={"x": [3, 4]}, states={"x": ["low", "high"]})


def test_mdl_finds_the_steps_and_nothing_in_noise():
    random = np.random.default_rng(1)
    x, noise = random.uniform(0, 100, (2, 3000))
    sick = random.random(3000) < np.where((x > 30) & (x <= 70), 0.9, 0.1)
    data = read_data(pl.DataFrame({"x": x, "noise": noise, "sick": sick}), columns=["x", "noise"], bins="mdl:sick")
    assert data.schema["x"].cuts == pytest.approx((30, 70), abs=0.5)
    assert data.states["noise"] == ("any",)


@pytest.mark.parametrize(("odd", "cuts"), [(2, (1.0,)), (3, ())])
def test_mdl_stops_where_the_rule_says(odd, cuts):
    # With 2 odd cases in each half of 15, the gain is 0.433 bits against a cost of 0.264; with 3, 0.278 against 0.285.
    frame = {"x": [1, 1, 2, 2], "y": ["a", "b", "a", "b"], "n": [15 - odd, odd, odd, 15 - odd]}
    assert read_data(frame, weights="n", bins={"x": "mdl:y"}).schema["x"].cuts == cuts


def test_money_and_percentages_are_numbers():
    frame = {"x": ["$1,200.50", "(30)", "12", "$ 7", "−4"]}
    assert cells(read_data(frame, bins={"x": [0, 100]}, decimal="."))["x"] == [">100", "<=0", *["(0, 100]"] * 2, "<=0"]
    assert cells(read_data({"x": ["12%", "7,5 %"]}, bins={"x": [10]}))["x"] == [">10", "<=10"]


def test_a_stray_word_among_numbers_is_named():
    frame = {"x": [*range(0, 300, 7), "unknown"]}
    with pytest.raises(HowsureError, match=r"row 44 has 'unknown'.*na_values="):
        read_data(frame)
    assert read_data(frame, na_values=["unknown"]).missing == 1
    assert read_data(frame, bins={"x": "none"}).schema.sizes == (44,)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.sampled_from(["quantile", "width"]))
def test_a_number_is_coded_as_evidence_would_find_it(numbers, rule):
    data = read_data({"x": numbers}, bins={"x": rule})
    variable = data.schema["x"]
    assert data.codes[0].tolist() == [variable.index(number) for number in numbers]


def test_cuts_of_very_many_values_depend_on_neither_order_nor_chunks(monkeypatch):
    numbers = np.random.default_rng(2).normal(size=3 * survey.MOST_NUMBERS)
    whole = read_data(pl.DataFrame({"x": numbers}))
    assert sizes(whole) == pytest.approx([len(numbers) / 4] * 4, rel=0.005)
    monkeypatch.setattr(source, "CHUNK_CELLS", 7000)
    assert read_data(pl.DataFrame({"x": np.sort(numbers)})).schema == whole.schema


def test_the_histogram_of_very_many_values_leans_neither_way(monkeypatch):
    monkeypatch.setattr(survey, "MOST_NUMBERS", 2**9)
    numbers = np.random.default_rng(3).lognormal(size=20_000)
    grid = read_data(pl.DataFrame({"x": numbers})).schema["x"].grid
    assert grid.low <= numbers.min() and numbers.max() < grid.high < 1.25 * numbers.max()
    assert np.dot(grid.points, grid.masses) == pytest.approx(numbers.mean(), rel=5e-4)

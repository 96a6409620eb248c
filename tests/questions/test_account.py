"""What an answer from worlds is said to rest on, against the rows themselves."""

import numpy as np
import polars as pl
import pytest

import howsure as hs


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(0)
    site, shift = (
        random.choice(["north", "south", "isle"], 800, p=[0.495, 0.495, 0.01]),
        random.choice(["day", "night"], 800),
    )
    load = random.normal(50, 10, 800).round(1)
    faulty = random.random(800) < np.select([site == "north", site == "south"], [0.1, 0.8], 0.5)
    return pl.DataFrame({"Site": site, "Shift": shift, "Load": load, "Fault": np.where(faulty, "yes", "no")})


@pytest.fixture(scope="module")
def model(rows):
    return hs.fit(rows)


def test_warnings_drivers_and_advice_name_the_rare_finding_and_its_rows(model, rows):
    given, count = {"Shift": "day", "Site": "isle", "Load": 51.5}, (rows["Site"] == "isle").sum()
    answer = model.query("Fault", given)
    assert answer.warnings[0].endswith("rows have Site=isle.")
    for listed in (answer.drivers(), model.enough("Fault", given).short):
        assert (listed["given"][0], listed["support"][0]) == ("Site=isle", pytest.approx(count, abs=2))
    assert answer.drivers()["share"].sum() == pytest.approx(1)
    assert not model.query("Fault", given | {"Site": "north"}).warnings


def test_a_mean_of_few_rows_says_so(rows):
    model = hs.fit(rows.with_columns(pl.col("Load") + 25 * (pl.col("Site") == "isle")), "[Site][Load|Site]")
    assert "rows have Site=isle" in model.mean("Load", {"Site": "isle"}).warnings[0]
    assert not model.mean("Load", {"Site": "north"}).warnings


@pytest.mark.parametrize("structure", [None, "[Shift][Load|Shift]"])
def test_a_half_blank_number_needs_twice_the_rows(rows, structure):
    whole = rows.select("Shift", "Load")
    half = whole.with_columns(pl.when(pl.int_range(pl.len()) % 2 == 0).then("Load"))
    models = [hs.fit(table, structure, worlds=256) for table in (whole, half)]
    full, holed = (own.enough("Load", {"Shift": "day"}, cuts=[50], epsilon=0.02) for own in models)
    assert 1.4 < holed.rows_needed / full.rows_needed < 2.7
    assert holed.short["support"][0] == pytest.approx(half.filter(Shift="day")["Load"].count(), rel=0.1)
    full, holed = (own.enough(epsilon=0.02).short.filter(variable="Load") for own in models)
    assert 1.4 < (holed["needed"] / holed["support"]).mean() / (full["needed"] / full["support"]).mean() < 2.7


def test_a_table_row_of_blank_numbers_is_not_called_reliable(rows):
    whole = rows.select("Shift", "Load")[:64]
    half = whole.with_columns(pl.when(pl.int_range(pl.len()) % 3 == 0).then("Load"))
    full, holed = (hs.fit(table, "[Shift][Load|Shift]").parameters().filter(variable="Load") for table in (whole, half))
    assert full["reliable"].any()
    assert not holed["reliable"].any()


def test_the_tornado_has_the_lines_of_drivers(model):
    pytest.importorskip("matplotlib")
    answer = model.query("Fault", {"Shift": "day", "Site": "isle"})
    labels = [label.get_text() for label in hs.plot_drivers(answer).get_yticklabels()]
    assert labels[0].startswith(f"Site=isle\n{answer.drivers()['share'][0]:.0%} of the variance")

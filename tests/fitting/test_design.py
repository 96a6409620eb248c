import warnings
from zipfile import ZipFile

import numpy as np
import polars as pl
import pytest
from scipy.stats import beta

import howsure as hs
from tests.support import shared
from tests.surveys import DESIGN, population, survey, taylor

NHANES = {"weights": "finalwgt", "weight_kind": "survey", "cluster": "psuid", "strata": "stratid"}
ONE_PARENT, TWO_PARENTS, A_NUMBER = "[Site][Y|Site]", "[Site][X][Y|Site:X]", "[Site][X][Z][Y|Site:X:Z]"
SITES = {"Site": 1}, {"Site": 0}

pytestmark = pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")


def width(estimate):
    return estimate.high - estimate.low


def with_blanks(rows, share=0.3):
    return rows.with_columns(pl.when(pl.Series(np.random.default_rng(0).random(len(rows)) >= share)).then("Y"))


@pytest.mark.parametrize("graph", [{"structure": "[race][highbp|race]"}, {"columns": ["race", "highbp", "diabetes"]}])
def test_nhanes_has_its_published_errors_in_any_unit_of_weight(graph):
    rows = pl.read_csv(shared("tables/nhanes2.csv"))
    model, scaled = (hs.fit(own, **graph, **NHANES) for own in (rows, rows.with_columns(pl.col("finalwgt") * 1000)))
    everyone, race = model.query("highbp")[1], model.query("highbp", {"race": 3})[1]
    assert everyone.value == pytest.approx(0.3687, abs=0.001)
    assert everyone.sd == pytest.approx(0.0143, rel=0.05)
    assert race.value == pytest.approx(0.393, abs=0.4 * race.sd)
    # Nearly half of this group's weight is in one cluster, where replication and Taylor's 0.057 part ways.
    assert race.sd == pytest.approx(0.057, rel=0.35)
    assert scaled.graph == model.graph
    assert scaled.query("highbp", {"race": 3})[1] == race
    assert "62 clusters (psuid), 31 strata (stratid)" in repr(model)


@pytest.mark.parametrize("structure", [None, "[smoke][age][resp|smoke:age]"])
def test_ohio_is_clustered_by_child_without_being_told(structure):
    gap = hs.fit(shared("tables/ohio-wheeze.csv"), structure).compare("resp", 1, {"smoke": 1}, {"smoke": 0})
    assert (gap.difference.low, gap.difference.high) == pytest.approx((-0.011, 0.083), abs=0.01)


@pytest.mark.parametrize("method", ["posterior", "bootstrap"])
@pytest.mark.parametrize("structure", [ONE_PARENT, TWO_PARENTS, A_NUMBER])
def test_a_well_supported_difference_is_taylors(structure, method):
    rows = survey(300, 0.1, 1)
    gap = hs.fit(rows, structure, **DESIGN).compare("Y", 1, *SITES, method=method).difference
    value, error, expected = taylor(rows, "Y", *SITES)
    assert gap.value == pytest.approx(value, abs=0.6 * error)
    assert 0.8 < width(gap) / expected < 1.25


@pytest.mark.parametrize("method", ["posterior", "clt", "bootstrap"])
def test_parameters_show_real_cases_and_the_designs_error(method):
    rows = survey(200, 0.5, 2)
    found = hs.fit(rows, ONE_PARENT, **DESIGN).parameters(method=method).filter(variable="Y", state="1")
    assert found["support"].sum() == pytest.approx(len(rows))
    assert found["sd"].to_list() == pytest.approx([taylor(rows, "Y", {"Site": own})[1] for own in (0, 1)], rel=0.13)


def test_a_comparison_within_clusters_is_sharper_than_between_strangers():
    random = np.random.default_rng(0)
    before = random.random(400) < 0.4
    after = before | (random.random(400) < 0.1)
    rows = {"Y": np.append(before, after).astype(int), "X": np.repeat([0, 1], 400), "psu": np.tile(range(400), 2)}
    gap = hs.fit(rows, "[X][Y|X]", cluster="psu").compare("Y", 1, {"X": 1}, {"X": 0}).difference
    assert gap.sd == pytest.approx(np.std(1.0 * after - before, ddof=1) / 20, rel=0.07)


def test_no_events_count_a_cluster_as_one_case():
    rows = {"Y": ["no"] * 1000, "site": np.arange(1000) // 50}
    found = hs.fit(rows, "[Y]", cluster="site", states={"Y": ["no", "yes"]}).query("Y")["yes"]
    assert found.high == pytest.approx(beta.ppf(0.975, 0.5, 20.5), rel=0.3)


def test_intervals_cover_with_few_clusters_and_a_rare_outcome():
    truths, held = [taylor(population(0.5), name, {})[0] for name in ("Y", "Rare")], []
    for seed in range(40):
        rows = survey(20, 0.5, seed).drop("Site", "X", "Z")
        model = hs.fit(rows, "[Y][Rare]", states={"Rare": [0, 1]}, fixed_graph=True, **DESIGN)
        found = (model.query(name)[1] for name in ("Y", "Rare"))
        held.append([own.low <= truth <= own.high for own, truth in zip(found, truths, strict=True)])
    assert np.mean(held, axis=0).min() >= 0.9


@pytest.mark.parametrize("method", ["posterior", "bootstrap"])
def test_blanks_keep_the_clusters_error(method):
    rows = with_blanks(survey(150, 0.5, 3))
    found = hs.fit(rows, ONE_PARENT, **DESIGN).query("Y", {"Site": 1}, method=method)[1]
    assert 0.85 < width(found) / taylor(rows.drop_nulls(), "Y", {"Site": 1})[2] < 1.25


@pytest.mark.parametrize("graph", [{"structure": A_NUMBER}, {"columns": ["Site", "X", "Y"]}])
def test_a_saved_model_answers_alike_and_names_no_cluster(graph, tmp_path):
    rows = with_blanks(survey(30, 0.1, 4)).with_columns(psu=pl.format("village {}", "psu"))
    model = hs.fit(rows, **graph, **DESIGN)
    model.save(path := tmp_path / "survey.howsure")
    assert hs.load(path).compare("Y", 1, *SITES) == model.compare("Y", 1, *SITES)
    with ZipFile(path) as archive:
        assert not any(b"village" in archive.read(name) for name in archive.namelist())


def test_the_order_of_the_rows_changes_nothing():
    rows = survey(30, 0.1, 5)
    one, other = (hs.fit(own, TWO_PARENTS, **DESIGN).query("Y")[1] for own in (rows, rows.reverse()))
    assert one == other


@pytest.mark.parametrize(("structure", "blank"), [(ONE_PARENT, 0), (TWO_PARENTS, 0.2), (A_NUMBER, 0)])
def test_an_update_is_nearly_a_fit_to_all_the_rows(structure, blank, tmp_path):
    rows = with_blanks(survey(200, 0.5, 6), blank).with_columns(w=pl.col("w") * (1 + 2 * (pl.col("stratum") >= 10)))
    first, second = rows.filter(pl.col("stratum") < 10), rows.filter(pl.col("stratum") >= 10)
    model, whole = (hs.fit(own, structure, **DESIGN) for own in (first, rows))
    model.save(path := tmp_path / "first.howsure")
    expected = whole.query("Y", {"Site": 1})[1]
    for old in (model, hs.load(path)):
        with warnings.catch_warnings(record=True, action="always") as said:
            new = old.update(second)
        assert any("new clusters" in str(own.message) for own in said)
        found = new.query("Y", {"Site": 1})[1]
        assert found.value == pytest.approx(expected.value, abs=0.2 * expected.sd)
        assert found.sd == pytest.approx(expected.sd, rel=0.3)
        assert (new.rows, new.enough("Y").clusters) == (pytest.approx(len(rows)), 200)


def test_rows_of_another_design_are_refused():
    rows = survey(20, 0, 7)
    with pytest.raises(hs.HowsureError, match="fit again"):
        hs.fit(rows, ONE_PARENT).update(rows, **DESIGN)


def test_an_experts_network_counts_clustered_records_as_fewer(tmp_path):
    rows = survey(100, 0.5, 7)
    hs.fit(rows[:3], "[Y]", states={"Y": [0, 1]}).save(path := tmp_path / "vague.net")
    assert hs.load(path).update(rows, **DESIGN).query("Y")[1].sd == pytest.approx(taylor(rows, "Y", {})[1], rel=0.2)


def test_advice_counts_clusters():
    rows = survey(200, 0.5, 8)
    advice = hs.fit(rows, ONE_PARENT, **DESIGN).enough("Y", epsilon=0.01, delta=0.05)
    assert advice.clusters_needed == pytest.approx(200 * (1.96 * taylor(rows, "Y", {})[1] / 0.01) ** 2, rel=0.25)
    assert "in 200 clusters in hand" in repr(advice)


def test_predictions_are_as_unsure_as_queries():
    rows = survey(100, 0.5, 9)
    found = hs.fit(rows, ONE_PARENT, **DESIGN).predict(pl.DataFrame({"Site": [1]}), "Y").row(0, named=True)
    low, high = (next(found[name] for name in reversed(found) if end in name) for end in ("low", "high"))
    assert high - low == pytest.approx(taylor(rows, "Y", {"Site": 1})[2], rel=0.2)

"""What a default fit with no graph given saves and carries through updates."""

from dataclasses import astuple

import numpy as np
import polars as pl
import pytest

import howsure as hs
from howsure.io.tables import scan, scanning
from howsure.io.tables.sources import source
from tests.learned import KINDS, fitted, learned, symptoms
from tests.learning.missing.helpers import Pickling, width

QUESTION = "Y", {"A": "yes", "D": "low"}


def asked(model, **options):
    return model.query(*QUESTION, **options)["yes"]


def reloaded(model, folder):
    model.save(folder / "m.howsure")
    return hs.load(folder / "m.howsure")


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_model_keeps_its_answers(kind, tmp_path):
    model = learned(kind)
    loaded = reloaded(model, tmp_path)
    for do in ({}, {"B": "no"}):
        assert astuple(asked(loaded, do=do))[:4] == pytest.approx(astuple(asked(model, do=do))[:4], rel=1e-9)
    assert repr(loaded) == repr(model)


def test_advice_allows_for_the_models_error():
    model = learned("states")
    pooled, fixed = (model.enough(*QUESTION, epsilon=0.02, delta=0.05, fixed_graph=own) for own in (False, True))
    in_step = model.rows * (width(asked(model)) / 0.04) ** 2  # were all of today's error to fall as chance does
    assert pooled.rows_needed > max(fixed.rows_needed, 0.8 * in_step)


def test_what_cut_a_fit_short_is_saved_updated_and_reported(tmp_path):
    with pytest.warns(hs.HowsureWarning, match="time limit"):
        model = fitted("states", time_limit=1e-9, prior="laplace")
    loaded = reloaded(model, tmp_path)
    for own in (loaded, model.update(symptoms("states", 50, 1)), loaded.update(symptoms("states", 50, 1))):
        assert own._fit.limits == model._fit.limits != ()
    assert "time limit" in loaded.report(tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_regressions_file_grows_only_as_its_cells_do(tmp_path):
    sizes = []
    for rows in (2000, 20_000):
        hs.fit(symptoms("numbers", rows), "[A][C|A][Y|A:C]").save(path := tmp_path / "m.howsure")
        sizes.append(path.stat().st_size)
    assert sizes[1] < 10 ** (1 / 3) * sizes[0]


@pytest.mark.parametrize("kind", KINDS)
def test_a_fit_and_its_answers_are_the_same_whoever_does_the_work(kind):
    workers = {"executor": Pickling()} if kind == "states" else {"threads": 1}
    assert asked(fitted(kind, **workers), threads=1) == asked(learned(kind), threads=3)


def test_the_order_of_the_rows_changes_nothing():
    assert asked(fitted("states", symptoms("states").reverse())) == asked(learned("states"))


@pytest.mark.parametrize("kind", KINDS)
def test_an_update_with_or_without_the_old_rows_is_nearly_a_fit_to_all(kind, tmp_path):
    model, more = learned(kind), symptoms(kind, 1500, seed=1)
    more = more.with_columns(pl.col("psu") + 1000) if kind == "design" else more
    expected = asked(fitted(kind, symptoms(kind).vstack(more)))
    for old in (model, reloaded(model, tmp_path)):
        new = old.update(more)
        assert (new.graph, new.rows) == (model.graph, pytest.approx(2000))
        assert (found := asked(new)).value == pytest.approx(expected.value, abs=expected.sd)
        assert 0.7 * width(expected) < width(found) < 0.8 * width(asked(model))


@pytest.mark.parametrize("kind", ["states", "numbers"])
def test_an_update_may_bring_a_new_state(kind, tmp_path):
    more = symptoms(kind, 100, seed=1).with_columns(D=pl.lit("extreme"), Y=pl.lit("yes"))
    for old in (learned(kind), reloaded(learned(kind), tmp_path)):
        new = reloaded(old.update(more), tmp_path)
        assert new.query("D")["extreme"].value == pytest.approx(1 / 6, abs=0.02)
        assert new.query("Y", {"D": "extreme"})["yes"].value > 0.8


@pytest.mark.parametrize("structure", [None, "[A][B][D|A:B][C|A][Y|A:C:D]"])
def test_a_streamed_table_gives_what_it_gives_in_memory(structure, tmp_path, monkeypatch):
    expected = learned("numbers") if structure is None else fitted("numbers", structure=structure)
    symptoms("numbers").write_parquet(path := tmp_path / "rows.parquet")
    monkeypatch.setattr(scanning, "MOST_HELD_LINES", 100)
    monkeypatch.setattr(source, "CHUNK_CELLS", 500)
    assert not scan(path).fits_in_memory
    found = asked(hs.fit(path, structure))
    assert (found.value, found.sd) == pytest.approx((asked(expected).value, asked(expected).sd), abs=0.3 * found.sd)


def test_tiers_keep_an_arc_too_weak_to_be_chosen():
    random = np.random.default_rng(0)
    cause = random.integers(2, size=1000)
    effect = random.random(1000) < 0.4 + 0.01 * cause
    model = hs.fit({"X": cause, "Y": effect}, tiers=["X", "Y"])
    found = model.compare("Y", True, {"X": 1}, {"X": 0}, intervene=True).difference
    assert model.graph.arcs == ()
    assert found.value == pytest.approx(effect[cause == 1].mean() - effect[cause == 0].mean(), abs=0.2 * found.sd)
    assert 0.8 < found.sd / (2 * 0.4 * 0.6 / 500) ** 0.5 < 1.5

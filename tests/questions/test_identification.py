"""An intervention under hidden common causes is right, or it is refused."""

from functools import cache

import numpy as np
import polars as pl
import pytest

import howsure as hs

SIDES = {"X": 1}, {"X": 0}
BOW = hs.Graph("[U][X|U][Y|X:U]", latent=["U"])
FRONT_DOOR = hs.Graph("[U][X|U][M|X][Y|M:U]", latent=["U"])


@cache
def rows(count=20_000):
    """U causes X, Z and Y. X acts on Y through M, by 0.6 times 0.4. W is caused by X and Z, by 0.2 and 0.5."""
    random = np.random.default_rng(0)

    def coin(chance):
        return (random.random(count) < chance).astype(int)

    u = coin(0.5)
    x, z = coin(0.15 + 0.7 * u), coin(0.1 + 0.8 * u)
    m = coin(0.2 + 0.6 * x)
    columns = {"X": x, "Z": z, "M": m, "Y": coin(0.05 + 0.4 * m + 0.5 * u), "W": coin(0.1 + 0.2 * x + 0.5 * z)}
    return pl.DataFrame(columns)


@cache
def bow(hidden):
    return hs.fit(rows().head(500), BOW, hidden={"U": 2} if hidden else None)


def holds(estimate, truth):
    return abs(estimate.value - truth) < 3 * estimate.sd < 0.06


@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize(
    "ask",
    [
        lambda model: model.query("Y", do={"X": 1}),
        lambda model: model.query("Y", do={"X": {0: 0.5, 1: 0.5}}),
        lambda model: model.mean("Y", do={"X": 1}),
        lambda model: model.compare("Y", 1, *SIDES, intervene=True),
        lambda model: model.marginals(do={"X": 1}),
        lambda model: model.probability({"Y": 1}, do={"X": 1}),
        lambda model: model.most_probable(do={"X": 1}),
        lambda model: model.sample(5, do={"X": 1}),
        lambda model: model.enough("Y", do={"X": 1}),
        lambda model: model.decide("Y", {"act": {0: 0, 1: 1, "do": {"X": 1}}, "wait": 0.5}),
        lambda model: model.explore(target="Y", payoffs={"act": {0: 0, 1: 1, "do": {"X": 1}}, "wait": 0.5}),
    ],
)
def test_every_way_to_intervene_is_refused(ask, hidden):
    with pytest.raises(hs.HowsureError, match="can't identify the effect of 'X' on"):
        ask(bow(hidden))


@pytest.mark.parametrize("hidden", [False, True])
def test_the_refusal_survives_saving_updating_and_refitting(hidden, tmp_path):
    bow(hidden).save(tmp_path / "model.howsure")
    loaded, more = hs.load(tmp_path / "model.howsure"), rows().tail(50)
    blanks = more.with_columns(pl.col("Y").shift(1))
    assert loaded.graph == bow(hidden).graph
    models = [loaded, loaded.update(more), loaded.update(blanks), bow(hidden).update(blanks)]
    for model in models + ([] if hidden else [hs.fit(more, loaded), hs.fit(more, loaded.graph)]):
        assert hs.adjustment_sets(model, "X", "Y") == []
        with pytest.raises(hs.HowsureError, match="can't identify"):
            model.query("Y", do={"X": 1})


def test_associations_and_effects_on_causes_are_still_given():
    seen = rows().head(500)
    assert bow(False).query("Y", {"X": 1})["1"].value == pytest.approx(seen.filter(X=1)["Y"].mean(), abs=0.01)
    assert bow(True).query("X", do={"Y": 1})["1"].value == pytest.approx(seen["X"].mean(), abs=0.01)
    with pytest.raises(hs.HowsureError, match="'U' is never observed"):
        bow(True).query("Y", {"U": 1}, do={"X": 1})


def test_stated_tables_are_not_refused(tmp_path):
    bow(True).save(tmp_path / "stated.bif")
    assert 0 < hs.load(tmp_path / "stated.bif").query("Y", do={"X": 1})["1"].value < 1


def test_the_front_door_is_right_with_a_hidden_variable_and_refused_by_name_without():
    assert holds(hs.fit(rows(), FRONT_DOOR, hidden={"U": 2}).compare("Y", 1, *SIDES, intervene=True).difference, 0.24)
    model = hs.fit(rows(), FRONT_DOOR)
    assert holds(model.compare("Y", 1, {"M": 1}, {"M": 0}, intervene=True).difference, 0.4)
    with pytest.raises(hs.HowsureError, match=r"front door.*hidden="):
        model.compare("Y", 1, *SIDES, intervene=True)


def test_an_adjusted_effect_is_right_or_the_error_gives_the_order_that_makes_it_so():
    def fitted(order):
        return hs.fit(rows(), hs.Graph([("X", "W"), ("Z", "W")], order, confounded=[("X", "Z")]))

    assert holds(fitted("ZXW").compare("W", 1, *SIDES, intervene=True).difference, 0.2)
    assert holds(fitted("XZW").compare("W", 1, *SIDES, given={"Z": 0}, intervene=True).difference, 0.2)
    with pytest.raises(hs.HowsureError, match="order 'Z', 'W', 'X'"):
        fitted("XZW").compare("W", 1, *SIDES, intervene=True)
    assert holds(fitted("ZWX").compare("W", 1, *SIDES, intervene=True).difference, 0.2)


def test_a_latent_variable_with_a_column_is_used():
    with pytest.warns(hs.HowsureWarning, match="marks 'Z' as latent"):
        model = hs.fit(rows(), hs.Graph("[Z][X|Z][W|X:Z]", latent="Z"))
    assert holds(model.compare("W", 1, *SIDES, intervene=True).difference, 0.2)


def test_the_graph_check_allows_for_hidden_causes():
    assert len(hs.check_graph(rows(), FRONT_DOOR)) == 0 < len(hs.check_graph(rows(), "[X][M|X][Y|M]"))
    with pytest.raises(hs.HowsureError, match="plain arcs"):
        hs.equivalence_class(bow(False))


def test_the_command_lists_the_sets(run):
    graph = "[A][B|A][X|A][Y|B:X]"
    assert run("adjustment-sets", graph, "X", "Y", "--json").json == {"sets": [["A"], ["B"]]}
    assert run("adjustment-sets", graph, "X", "Y").out.endswith("sets:\n  A\n  B\n")
    assert "No adjustment" in run("adjustment-sets", graph, "A", "Y").out
    assert "No set" in run("adjustment-sets", graph, "Y", "X").out
    assert run("adjustment-sets", graph, "X", "X").code == 2

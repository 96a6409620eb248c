"""Typed networks whose parts or steps share a table, against closed forms, enumeration and plain recursions."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy import stats

import howsure as hs
from howsure.fitting.saved.container import packed, unpacked

WEAR = {
    "Wear": {
        "start": "good",
        "parents": ["Wear@-1"],
        "table": {
            "good": {"worn": 0.06, "failed": 0.01},
            "worn": {"worn": 0.9, "failed": 0.1},
            "failed": {"failed": 1},
        },
        "experience": 50,
    }
}
PUMPS = {
    "A": {"probability": 0.01, "experience": 100},
    "B": {"like": "A"},
    "C": {"like": "B"},
    "All": {"and": ["A", "B", "C"]},
}
RAIN = {
    "Rain": {"start": 0.4, "parents": ["Rain@-1"], "table": {"no": 0.2, "yes": 0.7}},
    "Umbrella": {"parents": ["Rain"], "table": {"no": 0.15, "yes": 0.9}},
}


def test_the_wear_chain_has_the_interval_of_one_table():
    found = hs.network(WEAR).query("Wear@24")["failed"]
    assert (found.value, found.low, found.high) == pytest.approx((0.56, 0.21, 0.88), abs=0.015)


def test_three_pumps_fail_together_as_the_third_moment_says():
    model = hs.network(PUMPS)
    found = model.query("All")["yes"]
    assert found.value == pytest.approx(stats.beta(1, 99).moment(3), rel=0.04)
    assert found.high == pytest.approx(stats.beta(1, 99).ppf(0.975) ** 3, rel=0.1)
    assert model.query("B")["yes"].value == pytest.approx(0.01, rel=1e-12)
    assert model.probability(dict.fromkeys("ABC", "yes")).value == pytest.approx(found.value)
    assert model.query("All").drivers()["share"].to_list() == [1]


def test_records_of_any_part_update_all():
    records = pl.DataFrame({"B": ["yes"] * 5 + ["no"] * 45, "C": ["no"] * 20 + [None] * 30})
    found = hs.network(PUMPS).update(records).query("A")["yes"]
    assert found.value == pytest.approx(6 / 170)
    assert (found.low, found.high) == pytest.approx(stats.beta(6, 164).ppf([0.025, 0.975]), rel=0.06)


def test_records_of_a_gate_alone_update_its_parts():
    model = hs.network({"A": {"probability": 0.2, "experience": 10}, "B": {"like": "A"}, "Any": {"or": ["A", "B"]}})
    found = model.update(pl.DataFrame({"Any": ["yes"] * 30 + ["no"] * 10})).query("B")["yes"]
    p = np.linspace(0, 1, 2001)
    density = stats.beta(2, 8).pdf(p) * (1 - (1 - p) ** 2) ** 30 * (1 - p) ** 20
    mean = np.average(p, weights=density)
    assert found.value == pytest.approx(mean, abs=0.01)
    assert found.sd == pytest.approx(np.average((p - mean) ** 2, weights=density) ** 0.5, rel=0.1)


def test_a_copy_has_its_own_parents_links_and_past():
    model = hs.network(
        {
            "Heat": 0.5,
            "Dust": 0.1,
            "A": {"start": "no", "noisy_or": {"A@-1": 1, "Heat": 0.2}},
            "B": {"like": "A", "parents": ["B@-1", "Dust"]},
            "C": {"like": "A", "start": 0.5},
        }
    )
    found = [model.query(f"{name}@3")["yes"].value for name in "ABC"]
    assert found == pytest.approx([0.5 * (1 - 0.8**3), 0.1 * (1 - 0.8**3), 0.5 + 0.25 * (1 - 0.8**3)])


@pytest.mark.parametrize("seed", range(4))
def test_answers_equal_enumeration_with_two_lags(seed, tmp_path):
    random = np.random.default_rng(seed)
    static, first, second, x, y = (random.uniform(0.1, 0.9, (2,) * size) for size in (0, 1, 1, 3, 2))

    def table(chances):
        return float(chances) if not chances.ndim else {"no": table(chances[0]), "yes": table(chances[1])}

    model = hs.network(
        {
            "S": table(static),
            "X": {
                "start": {"parents": ["S"], "table": table(first)},
                "parents": ["X@-2", "S", "Y@-1"],
                "table": table(x),
            },
            "X@1": {"parents": ["X@-1"], "table": table(second)},
            "Y": {"parents": ["X", "S"], "table": table(y)},
        }
    )
    totals = np.zeros(2)
    for s, *cells in product((0, 1), repeat=11):
        xs, ys = cells[:5], cells[5:]
        chances = [static, first[s], second[xs[0]], *(x[xs[t - 2], s, ys[t - 1]] for t in (2, 3, 4))]
        chances += [1 if t == 2 else y[xs[t], s] for t in range(5)]  # Y@2 is set
        if ys[4] and not xs[1]:
            totals[xs[3]] += np.prod(np.where([s, *cells], chances, 1 - np.array(chances)))
    model.save(tmp_path / "own.howsure")
    model.save(tmp_path / "genie.xdsl")
    for own in (model, hs.load(tmp_path / "own.howsure"), hs.load(tmp_path / "genie.xdsl")):
        found = own.query("X@3", {"Y@4": "yes", "X@1": "no"}, do={"Y@2": "yes"})["yes"].value
        assert found == pytest.approx(totals[1] / totals.sum(), rel=1e-12)


def test_smoothing_equals_forward_backward():
    seen = np.random.default_rng(0).integers(2, size=200)
    moves, shows = np.array([[0.8, 0.2], [0.3, 0.7]]), np.array([[0.85, 0.15], [0.1, 0.9]])
    forward, backward = [np.array([0.6, 0.4]) * shows[:, seen[0]]], [np.ones(2)]
    for early, late in zip(seen[1:], seen[:0:-1], strict=True):
        forward.append(forward[-1] @ moves * shows[:, early])
        backward.append(moves @ (shows[:, late] * backward[-1]))
    smoothed = np.array(forward) * backward[::-1]
    given = {f"Umbrella@{step}": ("no", "yes")[own] for step, own in enumerate(seen)}
    found = hs.network(RAIN).forecast("Rain", 150, given)
    assert found["value"].to_numpy() == pytest.approx((smoothed / smoothed.sum(axis=1, keepdims=True))[:151].ravel())


def test_every_question_sees_the_same_worlds(tmp_path):
    hs.network(RAIN, experience=30).save(tmp_path / "rain.howsure")
    model, given = hs.load(tmp_path / "rain.howsure"), {"Umbrella@1": "yes"}
    one = model.query("Rain@4", given)["yes"]
    path = model.forecast("Rain", 9, given).row(9)
    assert path == (4, "yes", *map(pytest.approx, (one.value, one.low, one.high)))
    assert model.compare("Rain@4", "yes", given, {"Umbrella@7": "no"}).first.value == pytest.approx(one.value)
    assert model.marginals(given | {"Umbrella@4": ["no", "yes"]})["Rain@4"]["yes"].high == pytest.approx(one.high)
    payoffs = {"wait": {"no": 0, "yes": 1}, "seed": {"no": 0, "yes": 1, "do": {"Rain@6": "yes"}}}
    assert model.decide("Rain@4", payoffs, given).utilities["seed"].value == pytest.approx(one.value)


def test_experience_given_on_loading_is_shared_too(tmp_path):
    hs.network(RAIN).save(tmp_path / "rain.howsure")
    loaded, typed = hs.load(tmp_path / "rain.howsure", experience=30), hs.network(RAIN, experience=30)
    assert loaded.forecast("Umbrella", 5).equals(typed.forecast("Umbrella", 5))


def test_long_records_update_the_one_table():
    records = pl.DataFrame({"unit": [1, 1, 1, 2, 2], "day": [2, 0, 1, 0, 1], "Rain": ["no", "no", "yes", "no", "no"]})
    model = hs.network(RAIN, experience=10).update(records, time="day", cluster="unit")
    found = model.forecast("Rain", 1, draws=20_000)["value"]
    start = 4 / 12
    assert found[3] == pytest.approx(start * 7 / 11 + (1 - start) * 3 / 12, abs=0.003)


def test_other_formats_get_the_unrolled_network(tmp_path):
    with pytest.warns(hs.HowsureWarning, match="unrolled over steps 0 to 6"):
        hs.network(RAIN).save(tmp_path / "rain.bif", steps=6)
    assert hs.load(tmp_path / "rain.bif").query("Rain@6")["yes"].value == pytest.approx(0.4)


def test_a_damaged_record_of_steps_is_refused(tmp_path):
    hs.network(RAIN).save(path := tmp_path / "rain.howsure")
    document = unpacked(path.read_bytes())
    document["steps"]["lags"] = 2
    path.write_bytes(packed(document))
    with pytest.raises(hs.HowsureError, match="damaged"):
        hs.load(path)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"A": {"like": "B"}, "B": {"like": "A"}}, "circle"),
        ({"A": 0.1, "B": {"like": "a"}}, "Did you mean 'A'"),
        ({"A": 0.1, "B": {"like": "A", "experience": 3}}, "Leave it out"),
        ({"A": 0.1, "B": {"like": "A", "parents": ["A"]}}, "as many"),
        (RAIN | WEAR | {"Hat": {"like": "Umbrella", "parents": ["Wear"]}}, "same states"),
        ({"A": {"parents": ["A@-1"], "table": {"no": 0.1, "yes": 0.2}}}, "Give 'A' a 'start'"),
        ({"A": {"start": 0.1, "parents": ["A@-2"], "table": {"no": 0.1, "yes": 0.2}}}, "Add an entry 'A@1'"),
        ({"A": {"start": 0.1, "or": ["A@-99"]}}, "limit"),
    ],
)
def test_mistakes_say_what_to_do(typed, message):
    with pytest.raises(hs.HowsureError, match=message):
        hs.network(typed)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda model: model.query("Wear"), "Did you mean 'Wear@"),
        (lambda model: model.query("Wear@99999999"), "Ask about steps up to 19,999"),
        (lambda model: model.query("Wear@5", method="delta"), "Leave method out"),
        (lambda model: model.enough("Wear@5"), "share one"),
        (lambda model: model.forecast("Wear@2", 3), "without a step"),
        (lambda model: model.predict([{"Wear": "good"}], "Wear@1"), "query or forecast"),
    ],
)
def test_what_would_mislead_is_refused(ask, message):
    with pytest.raises(hs.HowsureError, match=message):
        ask(hs.network(WEAR))

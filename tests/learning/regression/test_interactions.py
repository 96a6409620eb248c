"""Pairs of parents that act together."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import howsure as hs
from tests.support import shared

OTHERS = ["weight", "height", "dose", "pulse"]
ARCS = [(parent, "ill") for parent in ("age", "group", "site", *OTHERS)]


def risk(age, group, crossed=True):
    return expit(1.2 * age * np.where(crossed & (group == "b"), -1, 1))


def people(seed, groups=("a", "b"), crossed=True, rows=2000):
    random = np.random.default_rng(seed)
    table = {name: random.normal(size=rows) for name in ("age", *OTHERS)}
    table |= {"group": random.choice(groups, rows), "site": random.choice(["x", "y", "z"], rows)}
    return pl.DataFrame(table | {"ill": random.binomial(1, risk(table["age"], table["group"], crossed))})


def answers(model):
    cases = [(age, group) for age in (-1.0, 1.0) for group in "ab"]
    found = [model.query("ill", {"age": age, "group": group})[1].value for age, group in cases]
    return found, [float(risk(age, np.array(group))) for age, group in cases]


def test_an_effect_may_run_opposite_ways_in_two_groups(tmp_path):
    model = hs.fit(people(0), ARCS)
    found, truths = answers(model)
    assert found == pytest.approx(truths, abs=0.05)
    model.save(tmp_path / "model.howsure")
    loaded = hs.load(tmp_path / "model.howsure")
    assert answers(loaded)[0] == pytest.approx(found, abs=1e-6)
    assert answers(loaded.update(people(1, groups=("a", "b", "c"))))[0] == pytest.approx(truths, abs=0.05)


def test_the_titanics_boys_fared_better_than_its_men():
    """19 of the 33 boys of up to ten lived, and 16 of the 139 men of 16 to 25. A fifth of the ages are blank."""
    model = hs.fit(shared("tables/titanic-passengers.csv"))
    boys, men = (
        model.query("Survived", {"Sex": "male", "Age": hs.between(*ages)})[1] for ages in ((None, 10), (16, 25))
    )
    assert boys.value > 2 * men.value
    assert boys.high > 0.5

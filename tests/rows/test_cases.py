"""Rows that each have their own blanks, against queries, which take each by itself."""

import numpy as np
import polars as pl
import pytest

import howsure as hs
from howsure.learning.local.settled import settled
from howsure.questions.in_refits import Effort
from howsure.rows.lines import Lines
from howsure.rows.members import WorldRows
from tests.clinic import patients
from tests.learned import learned, symptoms
from tests.rows.helpers import crowded


def holed(rows, share):
    random = np.random.default_rng(0)
    return pl.DataFrame(column.set(pl.Series(random.random(len(rows)) < share), None) for column in rows)


def queried(model, rows, target, state, **options):
    givens = ({name: cell for name, cell in row.items() if cell is not None} for row in rows.drop(target).to_dicts())
    found = (model.query(target, given, **options)[state] for given in givens)
    return np.array([(own.value, own.low, own.high) for own in found])


def predicted(model, rows, target, state):
    return model.predict(rows, target)[[f"P({target}={state}){end}" for end in ("", " low", " high")]].to_numpy()


@pytest.mark.parametrize("target", ["Y", "C"])
def test_any_pattern_of_blanks_gets_the_exact_answer(target):
    model, rows = learned("numbers"), holed(symptoms("numbers", 40, seed=2).select(*"ABCDY"), 0.4)
    state = model.states[target][-1]
    expected = queried(model, rows[:10], target, state, inference="exact")
    assert predicted(model, rows, target, state)[:10] == pytest.approx(expected, abs=1e-5)


def test_few_rows_that_take_sampling_get_the_querys_answer_and_many_come_near_it():
    model, rows = crowded(), patients(40).select("Ill", "Sex", "Level")
    expected = queried(model, rows[:4], "Ill", "yes")
    assert model.query("Ill", {"Sex": "m", "Level": 1.5}).sampling is not None
    assert predicted(model, rows[:4], "Ill", "yes") == pytest.approx(expected, abs=1e-5)
    roughly = predicted(model, rows, "Ill", "yes")[:4]
    assert roughly[:, 0] == pytest.approx(expected[:, 0], abs=0.01)
    assert roughly == pytest.approx(expected, abs=0.03)


def test_log_likelihoods_are_the_probabilities_of_the_cells_that_are_there():
    model, rows = learned("states"), holed(symptoms("states", 12, seed=2), 0.4)
    givens = ({name: cell for name, cell in row.items() if cell} for row in rows.to_dicts())
    expected = [model.probability(given).value for given in givens]
    assert np.exp(model.log_likelihood(rows, per_row=True)) == pytest.approx(expected, rel=1e-5)


def test_drawn_fillings_heed_what_is_known_above_and_below_them():
    model, given = crowded(), {"Weight": 75.0, "Ill": "yes"}
    filled = pl.concat(model.impute(pl.DataFrame([given] * 60), draws=32))
    for name in ("Age", "Level"):
        assert filled[name].mean() == pytest.approx(model.mean(name, given).value, abs=0.12 * filled[name].std())
    assert filled["Age"].mean() > 60


def test_a_class_with_hundreds_of_findings_does_not_underflow():
    part = {"parents": ["Class"], "table": {"a": [0.001, 0.999], "b": [0.00101, 0.99899]}, "states": ["x", "y"]}
    model = hs.network({"Class": {"table": {"a": 0.5, "b": 0.5}}} | {f"F{number}": part for number in range(150)})
    lines = Lines(np.array([[-1]] + [[0]] * 150, np.int16), None)
    rows = WorldRows(settled(model._fit.main), Effort(1024))
    assert rows.shares(lines, 0)[0, 0] == pytest.approx(1 / (1 + 1.01**150))
    assert rows.log_likelihoods(lines)[0] == pytest.approx(150 * np.log(0.001) + np.log((1 + 1.01**150) / 2))

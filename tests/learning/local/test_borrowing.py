"""Shrunk tables and regressions, against statsmodels' fits and the counts."""

from functools import cache
from itertools import product

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy.special import expit, softmax

import howsure as hs


def frame(causes, **outcome):
    return pl.DataFrame({f"x{place}": own for place, own in enumerate(causes.T)} | outcome)


def fitted(causes, y, **options):
    rows = frame(causes, y=y.astype(int))
    return hs.fit(rows, [(name, "y") for name in rows.columns[:-1]], fixed_graph=True, **options)


def predicted(model, causes, state=1):
    """The values, the lows and the highs."""
    found = model.predict(frame(causes), "y", draws=400)
    return (found[f"P(y={state}){end}"].to_numpy() for end in ("", " low", " high"))


def logistic(causes, y, asked):
    """The values, and the widths of their intervals."""
    found = sm.Logit(y, sm.add_constant(causes)).fit(disp=0).get_prediction(sm.add_constant(asked, has_constant="add"))
    return found.predicted, np.diff(found.conf_int())[:, 0]


def every_row(parents):
    return np.array(list(product((0, 1), repeat=parents)))


def test_a_starved_table_follows_the_logistic_fit():
    random, slopes, asked = np.random.default_rng(0), np.linspace(-1.5, 1.5, 8), every_row(8)
    causes = random.integers(2, size=(1000, 8))
    y, truth = random.random(1000) < expit(causes @ slopes), expit(asked @ slopes)
    (values, lows, highs), (plain, _, _) = (
        predicted(fitted(causes, y, prior=own), asked) for own in ("default", "laplace")
    )
    peer, _ = logistic(causes, y, asked)
    assert np.abs(values - peer).mean() < 0.025
    assert np.abs(values - truth).mean() < 0.35 * np.abs(plain - truth).mean()
    assert np.mean((lows <= truth) & (truth <= highs)) >= 0.95


def test_three_states_follow_the_multinomial_fit():
    random, asked = np.random.default_rng(1), every_row(6)
    causes = random.integers(2, size=(800, 6))
    y = random.multinomial(1, softmax(causes @ random.normal(0, 0.8, (6, 3)), axis=1)).argmax(axis=1)
    peer, model = sm.MNLogit(y, sm.add_constant(causes)).fit(disp=0).predict(sm.add_constant(asked)), fitted(causes, y)
    for state in range(3):
        assert np.abs(next(predicted(model, asked, state)) - peer[:, state]).mean() < 0.025


@pytest.mark.parametrize("parents", [2, 4])
def test_an_interaction_that_no_additive_fit_can_see_still_wins(parents):
    random, asked = np.random.default_rng(2), every_row(parents)
    causes = random.integers(2, size=(50 * 2**parents, parents))
    y = (causes[:, 0] ^ causes[:, 1]) ^ (random.random(len(causes)) < 0.05)
    counted = [y[(causes == row).all(axis=1)].mean() for row in asked]
    assert np.abs(logistic(causes, y, asked)[0] - 0.5).max() < 0.15
    assert next(predicted(fitted(causes, y), asked)) == pytest.approx(counted, abs=0.03)


def test_one_row_with_a_rule_of_its_own_keeps_it():
    random = np.random.default_rng(3)
    causes = random.integers(2, size=(3200, 4))
    y = random.random(3200) < np.where(causes.all(axis=1), 0.1, expit(causes.sum(axis=1) - 2))
    (value,), (low,), (high,) = predicted(fitted(causes, y), np.ones((1, 4), int))
    assert value == pytest.approx(y[causes.all(axis=1)].mean(), abs=0.03)
    assert low < 0.1 < high


def test_numbers_as_parents_follow_the_logistic_fit():
    random, ratios = np.random.default_rng(4), []
    for _ in range(4):
        causes, asked = random.normal(size=(1500, 2)), random.uniform(-1.5, 1.5, (40, 2))
        y = random.random(1500) < expit(causes @ [1, -0.5])
        (values, lows, highs), (peer, widths) = predicted(fitted(causes, y), asked), logistic(causes, y, asked)
        assert np.abs(values - peer).mean() < 0.03
        ratios.append((highs - lows).mean() / widths.mean())
    assert 0.9 < np.mean(ratios) < 2


def test_a_number_whose_slope_turns_with_a_state_is_followed_both_ways():
    random = np.random.default_rng(5)
    group, number = random.integers(2, size=2000), random.normal(size=2000)
    y = random.random(2000) < expit(2 * number * (2 * group - 1))
    asked = np.array(list(product((0, 1), (-1.2, 1.2))))
    values = next(predicted(fitted(np.column_stack((group, number)), y), asked))
    assert values == pytest.approx(expit(2 * asked[:, 1] * (2 * asked[:, 0] - 1)), abs=0.08)


@cache
def too_wide():
    """The table of 30 parents would have a billion rows."""
    random = np.random.default_rng(6)
    causes = random.integers(2, size=(3000, 30))
    y = random.random(3000) < expit((causes - 0.5) @ np.linspace(1, -1, 30))
    return causes, y, fitted(causes, y)


def test_a_family_too_wide_for_a_table_is_the_logistic_fit(tmp_path):
    causes, y, model = too_wide()
    (values, lows, highs), (peer, widths) = predicted(model, causes[:40]), logistic(causes, y, causes[:40])
    assert np.abs(values - peer).mean() < 0.03
    assert 0.9 < (highs - lows).mean() / widths.mean() < 2
    model.save(path := tmp_path / "wide.howsure")
    assert hs.load(path).query("y", frame(causes).row(0, named=True))[1].value == pytest.approx(values[0])


def test_an_effect_in_a_family_too_wide_for_a_table_is_averaged_over_the_rest():
    causes, y, model = too_wide()
    sides = (np.column_stack((np.full(len(y), own), causes[:, 1:])) for own in (1, 0))
    peer = np.subtract(*(logistic(causes, y, own)[0].mean() for own in sides))
    found = model.compare("y", 1, {"x0": 1}, {"x0": 0}, intervene=True, draws=100).difference
    assert found.value == pytest.approx(peer, abs=0.015)
    assert 0 < found.low < peer < found.high


@pytest.mark.parametrize("name", ["wide.bif", "wide.net"])
def test_what_needs_the_whole_table_is_refused_by_name(name, tmp_path):
    with pytest.raises(hs.TooLargeError, match="'y'"):
        too_wide()[2].save(tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("numbers", "states"), [(1, 0), (1, 1), (0, 22)], ids=["a number", "and a state", "too wide"])
def test_a_state_that_an_update_brings_was_absent_from_the_old_rows(numbers, states, tmp_path):
    random = np.random.default_rng(7)
    causes = np.hstack((random.normal(size=(1500, numbers)), random.integers(2, size=(1500, states))))
    y = np.where((np.arange(1500) >= 1000) & (random.random(1500) < 0.6), 2, random.random(1500) < expit(causes[:, 0]))
    fitted(causes[:1000], y[:1000]).save(path := tmp_path / "old.howsure")
    updated, at_once = hs.load(path).update(frame(causes[1000:], y=y[1000:])), fitted(causes, y)
    for state in range(3):
        (values, lows, highs), (best, *ends) = (predicted(own, causes[:50], state) for own in (updated, at_once))
        assert values.mean() == pytest.approx(best.mean(), abs=0.01)
        assert np.abs(values - best).mean() < 0.2 * np.diff(ends, axis=0).mean()
        assert (highs - lows).mean() == pytest.approx(np.diff(ends, axis=0).mean(), rel=0.25)

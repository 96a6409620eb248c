"""What is learned from a panel, against the chains that drew it and against closed forms."""

import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize
from scipy.special import expit, logit

import howsure as hs

NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(21)
pytestmark = pytest.mark.filterwarnings("ignore:.*missing")


def long_table(**columns):
    subjects, steps = np.indices(next(iter(columns.values())).shape)
    cells = {name: own.ravel() for name, own in columns.items()}
    return pl.DataFrame({"id": subjects.ravel(), "t": steps.ravel()} | cells)


def fitted(table, structure=None, **options):
    return hs.fit(table, structure, time="t", cluster="id", **options)


def chain(random, subjects, steps, chance, first=0.5):
    """`chance` takes the states so far."""
    x = np.zeros((subjects, steps), int)
    for step in range(steps):
        x[:, step] = random.random(subjects) < (chance(x[:, :step]) if step else first)
    return x


def log_likelihood(signs, first, rises, stays, shown):
    """By the forward recursion. A sign of -1 is blank, and `shown` is the chance of a 1 in each state."""
    moves, chances, total = np.array([[1 - rises, rises], [1 - stays, stays]]), np.array([1 - first, first]), 0
    likelihoods = np.array([1 - np.array(shown), shown, [1, 1]])
    for step in range(signs.shape[1]):
        chances = chances * likelihoods[signs[:, step]].prod(axis=1)
        total += np.log(chances.sum(axis=1)).sum()
        chances = chances / chances.sum(axis=1, keepdims=True) @ moves
    return total


def most_likely(function, start):
    """The estimates and their standard errors."""
    found = minimize(lambda logits: -function(*expit(logits)), logit(start)).x
    moves, values = 1e-3 * np.eye(len(start)), expit(found)

    def bend(one, other):
        return sum(a * b * function(*(values + a * one + b * other)) for a in (-1, 1) for b in (-1, 1)) / 4e-6

    return values, np.sqrt(
        np.linalg.inv(-np.array([[bend(one, other) for one in moves] for other in moves])).diagonal()
    )


def test_a_missed_visit_is_filled_from_both_sides():
    """Most odd visits are missed, so much of what is known of one step comes from gaps of two."""
    random = np.random.default_rng(0)
    x = chain(random, 600, 7, lambda past: np.array([0.2, 0.85])[past[:, -1]])
    x[:, 1::2][random.random((600, 3)) < 0.9] = -1
    model = fitted(long_table(X=x).filter(pl.col("X") >= 0), "[X|X@-1]", step=1, prior="jeffreys")
    values, errors = most_likely(lambda *own: log_likelihood(x[..., None], *own, [0, 1]), [0.5, 0.2, 0.8])
    for before in (0, 1):
        found = model.query("X@1", {"X@0": before})["1"]
        assert found.value == pytest.approx(values[1 + before], abs=errors[1 + before] / 2)
        assert found.sd == pytest.approx(errors[1 + before], rel=0.3)


def test_a_hidden_chain_has_the_estimates_and_errors_of_its_likelihood(tmp_path):
    random = np.random.default_rng(1)
    state = chain(random, 150, 8, lambda past: np.array([0.08, 0.8])[past[:, -1]], 0.3)
    signs = 1 * (random.random((150, 8, 2)) < np.array([0.1, 0.85])[state, None])
    table = long_table(A=signs[..., 0], B=signs[..., 1])
    model = fitted(table, "[H|H@-1][A|H][B|H]", hidden={"H": "auto"})
    values, errors = most_likely(lambda *own: log_likelihood(signs, *own[:3], own[3:]), [0.3, 0.1, 0.8, 0.1, 0.8])
    assert model.states["H"] == ("1", "2")
    for before in (0, 1):
        found = model.query("H@4", {"H@3": before + 1})["2"]
        assert found.value == pytest.approx(values[1 + before], abs=errors[1 + before])
        assert 0.9 < found.sd / errors[1 + before] < 1.6  # drawing the states adds to it
    model.save(path := tmp_path / "chain.howsure")
    assert hs.load(path).query("H@2", {"A@5": 1})["2"] == model.query("H@2", {"A@5": 1})["2"]
    with pytest.raises(hs.HowsureError, match="never observed"):
        model.query("A@2", do={"H@1": 1})


@pytest.fixture(scope="module")
def differing():
    random = np.random.default_rng(2)
    shifts = 1.2 * random.normal(size=1000)
    return fitted(long_table(X=chain(random, 1000, 6, lambda past: expit(2 * past[:, -1] - 1 + shifts))), "[X|X@-1]")


def test_subjects_that_differ_are_summed_over(differing):
    """One table for all would give 0.21 for the first step."""
    rises, stays = expit(np.array([[-1], [1]]) + 1.2 * NODES)
    found = differing.forecast("X", 10, {"X@0": 0}, level=0.99).filter(state="1")
    for step in (1, 3, 10):
        truth = np.average(rises * (1 - (stays - rises) ** step) / (1 - stays + rises), weights=WEIGHTS)
        assert found["low"][step] < truth < found["high"][step] < found["low"][step] + 0.12
    assert differing.variables == ("X",)
    assert differing.sample(1).columns == ["X@0", "X@1"]


def test_earlier_steps_tell_what_kind_a_subject_is(differing):
    rises, stays = expit(np.array([[-1], [1]]) + 1.2 * NODES)
    for past, likelihood in (([1, 1, 1, 1, 1], stays**4), ([0, 0, 0, 0, 1], (1 - rises) ** 3 * rises)):
        found = differing.query("X@5", {f"X@{step}": own for step, own in enumerate(past)})["1"]
        assert found.value == pytest.approx(np.average(stays, weights=WEIGHTS * likelihood), abs=0.06)


@pytest.mark.parametrize("shared", [True, False])
def test_unseen_traits_do_not_spoil_a_sustained_treatment(shared):
    random, (sick, drug) = np.random.default_rng(3), np.zeros((2, 1000, 6), int)
    prone, other = random.normal(size=(2, 1000))

    def sicker(before, treated, shift):
        return expit(-0.5 + 2 * before - 1.2 * treated + shift)

    for step in range(6):
        sick[:, step] = random.random(1000) < (sicker(sick[:, step - 1], drug[:, step - 1], prone) if step else 0.5)
        drug[:, step] = random.random(1000) < expit(-1 + 2 * sick[:, step] + (prone if shared else other))
    model = fitted(long_table(Sick=sick, Drug=drug), "[Sick|Sick@-1:Drug@-1][Drug|Sick]", worlds=40)
    steps, chances, arms = 24 if shared else 4, 0.5, np.array([[1], [0]])
    for _ in range(steps):
        chances = chances * sicker(1, arms, NODES) + (1 - chances) * sicker(0, arms, NODES)
    always, never = ({f"Drug@{step}": own for step in range(steps)} for own in (1, 0))
    gap = model.compare(f"Sick@{steps}", 1, always, never, intervene=True, level=0.99).difference
    assert gap.low < np.average(chances[0] - chances[1], weights=WEIGHTS) < gap.high < gap.low + 0.22


def test_a_second_lag_is_learned_through_missed_visits_and_saved(tmp_path):
    random = np.random.default_rng(4)
    x = chain(random, 300, 8, lambda past: np.array([0.15, 0.8])[past[:, -2]] if past.shape[1] > 1 else 0.5)
    model = fitted(long_table(X=x).filter(random.random(x.size) > 0.2), lags=2, step=1)
    assert "X@-2" in model.graph.parents("X")
    given = {"X@0": 1, "X@1": 0}
    found = model.forecast("X", 5, given).filter(state="1")["value"].to_list()
    assert found == pytest.approx([1, 0, 0.8, 0.15, 0.67, 0.2475], abs=0.06)
    assert model.query("X@4", given)["1"].value == pytest.approx(found[4], abs=1e-5)
    assert model.decide("X@4", {"bet": {0: -1, 1: 1}, "pass": {0: 0, 1: 0}}, given).best == "bet"
    model.save(path := tmp_path / "chain.howsure")
    assert hs.load(path).forecast("X", 5, given).equals(model.forecast("X", 5, given))


@pytest.fixture(scope="module")
def levels():
    """Each subject's number keeps 0.6 of its distance from that subject's own level, and is read with noise."""
    random = np.random.default_rng(5)
    own, x = 1.5 * random.normal(size=(300, 1)), 1.25 * random.normal(size=(300, 6))
    for step in range(1, 6):
        x[:, step] = 0.6 * x[:, step - 1] + random.normal(size=300)
    table = long_table(X=own + x, Y=own + x + random.normal(size=x.shape))
    return fitted(table.filter(random.random(x.size) > 0.1), "[X|X@-1][Y|X]", step=1, worlds=40)


def covariance(steps):
    return 1.5**2 + 1.25**2 * 0.6 ** np.abs(np.arange(steps)[:, None] - np.arange(steps))


def test_a_number_returns_to_its_subjects_level_and_not_to_everyones(levels):
    truths = 2 * covariance(11)[0] / covariance(1)[0]
    assert levels.forecast("X", 10, {"X@0": 2.0})["value"].to_list() == pytest.approx(truths, abs=0.35)


def test_a_long_run_of_readings_is_filtered_as_by_kalman(levels):
    readings = np.cos(np.arange(16.0) * 2) * 2 + 1
    truth = covariance(16)[-1] @ np.linalg.solve(covariance(16) + np.eye(16), readings)
    found = levels.mean("X@15", {f"Y@{step}": own for step, own in enumerate(readings.tolist())})
    assert found.value == pytest.approx(truth, abs=0.2)


def test_a_reading_below_a_limit_is_no_blank():
    random, x = np.random.default_rng(6), [0.0]
    for _ in range(999):
        x.append(0.6 * x[-1] + 0.8 * random.normal())
    table = pl.DataFrame({"t": range(1000), "X": ["<9.5" if own < -0.5 else f"{own + 10:.2f}" for own in x]})
    model = hs.fit(table, "[X|X@-1]", time="t")
    assert model.query("X@30", cuts=[10])[0].value == pytest.approx(np.mean(np.array(x) <= 0), abs=0.03)


def test_a_few_short_courses_give_wide_intervals():
    x = chain(np.random.default_rng(7), 3, 4, lambda _: 0.5)
    table = long_table(X=x, Clock=np.indices(x.shape)[1] % 2, **{"frailty 1": x[:, ::-1]})
    found = fitted(table, worlds=40).query("X@3")["1"]
    assert found.high - found.low > 0.35

"""Means, their differences, ranges and curves, against the rows themselves and least squares."""

from functools import cache

import numpy as np
import polars as pl
import pytest

import howsure as hs
from benchmarks import numbers
from howsure.core.evidence import Evidence
from howsure.intervals.keywords import asking
from howsure.questions.curve import curve
from tests.clinic import ARCS, clinic, patients
from tests.support import shared


@cache
def confounded(rows=3000):
    """Treating adds 1, and x makes both treatment and a high y likelier."""
    random = np.random.default_rng(1)
    x = random.normal(0, 1, rows)
    treated = (x + random.logistic(0, 1, rows) > 0).astype(int)
    table = pl.DataFrame({"x": x, "t": treated, "y": x + treated + random.normal(0, 1, rows)})
    return table, hs.fit(table, [("x", "t"), ("x", "y"), ("t", "y")])


def width(estimate):
    return estimate.high - estimate.low


def test_a_mean_alone_is_the_rows_mean_with_its_standard_error():
    levels = patients(2000)["Level"]
    found = hs.fit(levels.to_frame()).mean("Level")
    assert found.value == pytest.approx(levels.mean(), rel=1e-3)
    assert found.sd == pytest.approx(levels.std() / 2000**0.5, rel=0.12)


def test_slopes_and_effects_are_those_of_least_squares():
    table, model = confounded()
    _, slope, effect = np.linalg.lstsq(np.column_stack((np.ones(len(table)), table["x"], table["t"])), table["y"])[0]
    along = model.compare("y", None, {"x": 1}, {"x": -1}, given={"t": 0}).difference
    assert along.value == pytest.approx(2 * slope, abs=1.5 * along.sd)
    caused, seen = (model.compare("y", None, {"t": 1}, {"t": 0}, intervene=own) for own in (True, False))
    assert caused.difference.value == pytest.approx(effect, abs=0.03)
    assert caused.difference.low < 1 < caused.difference.high < seen.difference.low
    assert np.isnan(caused.ratio.value)  # a mean near 0 has no ratios
    half = model.mean("y", do={"t": {0: 0.5, 1: 0.5}})
    assert half.value == pytest.approx((caused.first.value + caused.second.value) / 2, abs=2e-3)
    assert model.enough(caused, epsilon=width(caused.difference) / 4, delta=0.05).rows_needed == pytest.approx(
        12_000, 0.1
    )


def test_the_mean_of_states_that_are_numbers_weighs_them_by_their_probabilities():
    model = confounded()[1]
    mean, chance = model.mean("t", {"x": 0.7}), model.query("t", {"x": 0.7})[1]
    assert [mean.value, mean.low, mean.high] == pytest.approx([chance.value, chance.low, chance.high])


def test_cuts_give_the_shares_of_the_rows_and_never_rule_out_a_range():
    table, model = confounded()
    found = model.query("x", cuts=[-0.37, 1.1, 50])
    truth = np.bincount(np.searchsorted([-0.37, 1.1, 50], table["x"]), minlength=4) / len(table)
    assert list(found) == ["<=-0.37", "(-0.37, 1.1]", "(1.1, 50]", ">50"]
    assert [own.value for own in found.values()] == pytest.approx(truth, abs=0.003)
    assert found[0].sd == pytest.approx((truth[1] * (1 - truth[1]) / len(table)) ** 0.5, rel=0.15)
    assert 0 < found[">50"].high < 0.002


def test_a_range_narrower_than_a_cell_is_as_unsure_as_its_count():
    table, model = confounded()
    found = [*model.query("x", cuts=np.arange(-1, 1, 0.05).round(2)).values()][1:-1]
    errors = [np.sqrt(share.value * (1 - share.value) / len(table)) for share in found]
    assert np.mean([share.sd for share in found]) == pytest.approx(np.mean(errors), rel=0.1)


@pytest.mark.parametrize("blank_state", [False, True])
def test_cuts_at_the_bins_give_the_bins(blank_state):
    model = clinic(blank_state)
    cut, plain = (model.query("Level", {"Age": 66}, cuts=own, draws=100) for own in (model._schema["Level"].cuts, None))
    assert cut.table().drop("state").to_numpy() == pytest.approx(plain.table().drop("state").to_numpy())


def test_a_range_of_the_target_itself_holds_it():
    ages, model, given = patients()["Age"], clinic(), {"Age": hs.between(44, 50)}
    assert model.mean("Age", given).value == pytest.approx(ages.filter(ages.is_between(44, 50)).mean(), abs=0.05)
    cuts = model._schema["Age"].cuts
    for finding, ruled_out in ((hs.between(None, cuts[1] - 0.5), slice(2, None)), (cuts[1] + 0.01, slice(2))):
        for answer in (model.query("Age", {"Age": finding}), model.marginals({"Age": finding}, draws=40)["Age"]):
            assert answer.table()["high"][ruled_out].sum() == 0


def test_beyond_the_data_the_interval_widens_and_the_answer_says_why():
    model = confounded()[1]
    means = [model.mean("y", {"x": own, "t": 0}) for own in (2, 4.5, 8)]
    assert width(means[0]) < width(means[1]) < width(means[2])
    assert means[2].low < means[1].value < 4.5 < means[2].high
    assert ["outside the range of the data" in " ".join(own.warnings) for own in means] == [False, True, True]
    near, far = (model.query("t", {"x": own})[1] for own in (-2, hs.between(None, -9)))
    assert far.high / far.low > 10 * near.high / near.low
    assert "x <= -9 is outside" in far.warnings[-1]


def test_a_number_that_cannot_matter_widens_nothing():
    near, far = (clinic().query("Level", {"Ill": "yes", "Age": age}).table() for age in (50, 500))
    assert far["high"].to_list() == pytest.approx(near["high"].to_list())


def test_a_learned_graph_leaves_a_difference_of_means_as_unsure_as_a_t_test_does():
    random = np.random.default_rng(2)
    table = pl.DataFrame({"g": random.integers(2, size=400), "y": random.normal(10, 3, 400)})
    found = hs.fit(table).compare("y", None, {"g": 1}, {"g": 0})
    assert found.difference.sd == pytest.approx(3 * (4 / 400) ** 0.5, rel=0.25)
    assert found.ratio.low < 1 < found.ratio.high


def test_the_bootstrap_and_sampling_agree_with_the_default():
    model, given = clinic(), {"Ill": "yes"}
    usual, resampled = (model.mean("Dose", given, method=own, draws=256) for own in ("posterior", "bootstrap"))
    assert resampled.sd == pytest.approx(usual.sd, rel=0.3)
    sampled = model.mean("Dose", given, inference="likelihood-weighting", samples=800, draws=40)
    assert sampled.value == pytest.approx(usual.value, abs=4 * sampled.sampling.errors["mean"] + 0.01)


@pytest.mark.parametrize("intervene", [False, True])
def test_a_curve_passes_through_the_answers(intervene):
    with asking((model := clinic())._fitted, {}) as settings:
        pass
    dose, ill, level = map(model._schema.index, ("Dose", "Ill", "Level"))
    chances, means = (
        curve(model._fit, *own, dose, Evidence(), intervene, settings) for own in ((ill, 1), (level, None))
    )
    assert [len(own) for own in chances.runs()] == [1, len(chances.numbers) - 1]
    for place in (0, 5):
        asked = {"do" if intervene else "given": {"Dose": chances.numbers[place]}, "draws": 100}
        for drawn, own in ((chances, model.query("Ill", **asked)["yes"]), (means, model.mean("Level", **asked))):
            point = drawn.estimates[place]
            assert [point.value, point.low, point.high] == pytest.approx([own.value, own.low, own.high], rel=1e-4)


def test_saving_streaming_and_updating_keep_the_numbers(tmp_path):
    rows, whole, given = patients(), clinic(), {"Age": 67, "Sex": "m"}
    mean = whole.mean("Dose", given)
    whole.save(tmp_path / "whole.howsure")
    assert hs.load(tmp_path / "whole.howsure").mean("Dose", given) == mean
    for part, own in enumerate(rows.iter_slices(150)):
        own.write_csv(tmp_path / f"part-{part}.csv")
    assert hs.fit(str(tmp_path / "part-*.csv"), ARCS).mean("Dose", given).value == pytest.approx(mean.value)
    first = hs.fit(rows[:200], ARCS)
    first.save(tmp_path / "first.howsure")
    for start in (first, hs.load(tmp_path / "first.howsure")):
        updated = start.update(rows[200:]).mean("Dose", given)
        assert updated.value == pytest.approx(mean.value, abs=mean.sd)
        assert updated.sd < 0.9 * first.mean("Dose", given).sd


def test_blanks_that_depend_on_a_number_leave_a_mean_right():
    table = confounded()[0][:800].drop("t")
    holed = table.with_columns(pl.when((pl.col("x") < 0) | (pl.int_range(pl.len()) % 2 == 0)).then("y"))
    found = hs.fit(holed, [("x", "y")]).mean("y")
    assert holed["y"].mean() < found.low < table["y"].mean() < found.high


@pytest.mark.parametrize("options", [{"bins": 4}, {"bins": {"Age": [45, 55]}}, {"prior": "laplace"}, {}])
def test_chosen_bins_a_named_prior_and_a_network_file_mean_plain_bins(options, tmp_path):
    model = hs.fit(patients(), [("Age", "Ill")], **options)
    if not options:
        model.save(tmp_path / "bins.net")
        model = hs.load(tmp_path / "bins.net")
    assert model.query("Ill", {"Age": 65})["yes"] == model.query("Ill", {"Age": 75})["yes"]
    with pytest.raises(hs.HowsureError, match="only in bins"):
        model.mean("Age")
    with pytest.raises(hs.HowsureError, match="only in bins"):
        model.query("Ill", {"Age": hs.between(61.5, None)})


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda model: model.mean("Sex"), "not a number"),
        (lambda model: model.mean("Age", {"Age": 40}), "both asked about and fixed"),
        (lambda model: model.mean("Age", method="delta"), "posterior or bootstrap"),
        (lambda model: model.query("Age", cuts=[50, 40]), "rising order"),
        (lambda model: model.query("Sex", cuts=[1]), "can't be cut"),
        (lambda model: model.query(["Age", "Dose"], cuts=[1]), "one number"),
        (lambda model: model.query("Ill", do={"Sex": {"m": 0.3}}), "add up to 0.3"),
        (lambda model: hs.between(5, 1), "lower first"),
    ],
)
def test_mistakes_are_named(ask, message):
    with pytest.raises(hs.HowsureError, match=message):
        ask(clinic())


@pytest.mark.parametrize("shape", numbers.RISKS)
def test_the_risk_at_a_raw_number_is_covered(shape):
    """This and the next two are small runs of the benchmark, with room for their chance."""
    share, ours, logistic = np.mean([numbers.risk_trial(shape, 300, seed) for seed in range(20)], axis=0)
    assert share >= 0.9
    assert shape != "linear" or ours <= 2 * logistic


def test_means_in_linear_gaussian_networks_are_covered_and_nearly_as_good_as_least_squares():
    share, ours, least_squares = np.mean([numbers.gaussian_trial(300, seed) for seed in range(12)], axis=0)
    assert share >= 0.85
    assert ours**0.5 <= 1.5 * least_squares**0.5


@pytest.mark.parametrize("outcome", [numbers.skewed, numbers.mostly_zeros])
def test_means_that_are_far_from_gaussian_are_covered(outcome):
    assert np.mean([numbers.outcome_trial(outcome, 300, seed) for seed in range(12)]) >= 0.88


def test_a_heavy_tie_neither_swallows_its_neighbours_nor_unevens_the_other_bins():
    middle, top = (hs.fit(shared(f"awkward/ties-{own}.csv")) for own in ("middle", "top"))
    assert middle.query("Relapse", {"Change": -8})["yes"].value > 0.8
    assert top.parameters()["count"].to_list() == pytest.approx([10, 10, 10, 70])


def test_a_bin_is_written_as_a_comparison():
    last = clinic().states["Age"][-1]
    assert clinic().query("Ill", {"Age": last}, draws=40).question == f"P(Ill | Age > {last.lstrip('>')})"


def test_quitting_smoking_adds_about_what_least_squares_says():
    rows = pl.read_csv(shared("tables/nhefs.csv")).drop("death").drop_nulls()
    model = hs.fit(rows, [(name, "wt82_71") for name in rows.columns if name != "wt82_71"])
    gain = model.compare("wt82_71", None, {"qsmk": 1}, {"qsmk": 0}, intervene=True, draws=100).difference
    assert 2 < gain.low < 3 < gain.value < 3.9 < gain.high < 5.5


def test_a_long_column_tells_numbers_apart_far_into_its_tails():
    """The outer 0.8% of a normal column has its mean at 2.7."""
    random = np.random.default_rng(0)
    x = random.normal(size=5000)
    model = hs.fit({"x": x, "y": x + 2 * random.normal(size=5000)}, "[x][y|x]")
    for number in (-3.3, 3.3):
        assert model.mean("y", {"x": number}, draws=40).value == pytest.approx(number, abs=0.3)

import math
import warnings

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import howsure as hs
from howsure.diagnostics.coverage import Experiment
from howsure.learning.local.dirichlet import dirichlet
from tests.support import random_network, sampled, shared, standard_network, table, titanic

METHODS = ["posterior", "bootstrap", "delta", "three-network"]
WOMEN = {"Class": "1st", "Sex": "Female", "Age": "Adult"}
GIRL = WOMEN | {"Age": "Child"}


def ends(estimate):
    return estimate.low, estimate.high


def test_first_class_women_are_sure_and_the_one_girl_is_not():
    model = titanic()
    with warnings.catch_warnings(action="error"):
        women = model.query("Survived", WOMEN)["Yes"]
    assert ends(women) == pytest.approx(stats.beta(140.5, 4.5).interval(0.95), abs=0.01)
    with pytest.warns(hs.HowsureWarning) as raised:
        girl = model.query("Survived", GIRL)["Yes"]
    assert girl.low < 0.5  # the other rows lend it something, but it could still be an even chance
    alone = titanic("jeffreys").query("Survived", GIRL)["Yes"]
    assert alone.low == pytest.approx(stats.beta.ppf(0.025, 1.5, 0.5), abs=0.03)
    assert girl.warnings == tuple(str(warning.message) for warning in raised)
    assert "rests on 1 case" in girl.warnings[0]
    assert "prior decides" in girl.warnings[1]
    assert raised[0].filename == __file__


@pytest.mark.parametrize(("method", "tolerance"), [("posterior", 0.002), ("delta", 1e-9)])
def test_a_table_row_has_its_beta_posterior(method, tolerance):
    found = titanic("laplace").query("Survived", WOMEN, method=method, level=0.9, draws=40_000)["Yes"]
    beta = stats.beta(141, 5)
    assert (found.value, found.sd, *ends(found)) == pytest.approx(
        (beta.mean(), beta.std(), *beta.interval(0.9)), abs=tolerance
    )
    assert (found.level, found.method) == (0.9, method)


def test_a_table_with_one_parent_spans_the_default_priors():
    found = two_by_two(140, 4, 571, 1486).query("B", {"A": "a"}, method="delta")["y"]
    overall, bdeu = stats.beta(140 + 711.5 / 2202, 4 + 1490.5 / 2202), stats.beta(140 + 1 / 4, 4 + 1 / 4)
    assert ends(found) == pytest.approx((overall.ppf(0.025), bdeu.isf(0.025)), abs=3e-4)


@pytest.mark.parametrize("weight", [1, 1000, 1.5])
def test_the_bootstrap_of_a_share_is_binomial(weight):
    counts = table("An", *[("a", 6 * weight), ("b", 14 * weight)])
    found = hs.fit(counts, "[A]", weights="n", prior="mle").query("A", method="bootstrap", draws=8000)
    cases = round(20 * weight)
    assert found.draws.mean(axis=0) == pytest.approx([0.3, 0.7], abs=0.005)
    assert found["a"].sd == pytest.approx(math.sqrt(0.21 / cases), rel=0.03)


def test_the_bootstrap_resamples_whole_rows():
    twins = table("AB", *[("x", "x")] * 10, *[("y", "y")] * 30)
    draws = hs.fit(twins, "[A][B]", prior="mle").query(["A", "B"], method="bootstrap").draws
    assert draws[:, 1] == pytest.approx(draws[:, 2])
    assert draws[:, 1].std() > 0.01


def test_a_degenerate_bootstrap_says_so():
    assert "no certainty" in titanic("mle").query("Survived", GIRL | {"Class": "Crew"}, method="bootstrap").warnings[-1]


def test_three_networks_shift_each_rows_first_state():
    rows = table("AB", *[(0, 0)] * 30, *[(0, 1)] * 10, *[(1, 0)] * 20, *[(1, 1)] * 40)
    model = hs.fit(rows, "[A][B|A]", prior="laplace")

    def shifted(hits, cases, sign):
        return stats.beta.mean(hits + 1, cases - hits + 1) + sign * 1.959964 * stats.beta.std(
            hits + 1, cases - hits + 1
        )

    expected = [
        shifted(40, 100, sign) * shifted(30, 40, sign) + (1 - shifted(40, 100, sign)) * shifted(20, 60, sign)
        for sign in (-1, 1)
    ]
    assert ends(model.query("B", method="three-network")[0]) == pytest.approx(expected)


@given(st.integers(0, 10**6), st.sampled_from(METHODS), st.sampled_from(["default", "mle", "bdeu"]))
def test_an_interval_holds_its_value_within_zero_and_one(seed, method, prior):
    network = random_network(seed, zeros=0.3)
    rows = sampled(network, 15, seed)
    model = hs.fit(rows, network.graph, prior=prior)
    evidence, options = {"v1": rows["v1"][0]}, {"method": method, "draws": 100}
    with np.errstate(all="raise", under="ignore"):
        answer = model.query("v0", evidence, **options)
        gap = model.compare("v0", rows["v0"][0], evidence, {}, **options)
    assert sum(own.value for own in answer.values()) == pytest.approx(1)
    for own in (*answer.values(), gap.first, model.probability(evidence, **options)):
        assert 0 <= own.low <= own.value <= own.high <= 1 + 1e-12
    assert -1 <= gap.difference.low <= gap.difference.value <= gap.difference.high <= 1
    assert 0 <= gap.ratio.low <= gap.ratio.value <= gap.ratio.high


def test_three_methods_agree_when_rows_are_many():
    network = random_network(4)
    model = hs.fit(sampled(network, 20_000), network.graph)
    for ask in (
        lambda **options: model.query("v0", {"v2": "s0", "v3": {"s0": 0.2, "s1": 0.9}}, **options)["s0"],
        lambda **options: model.probability({"v0": "s1", "v4": "s0"}, **options),
        lambda **options: model.compare("v0", "s0", {"v2": "s0"}, {"v2": "s1"}, **options).difference,
        lambda **options: model.compare("v0", "s0", {"v2": "s0"}, {"v2": "s1"}, **options).ratio,
    ):
        delta = ask(method="delta")
        for method in METHODS[:2]:
            assert ask(method=method).sd == pytest.approx(delta.sd, rel=0.08)
            assert ends(ask(method=method)) == pytest.approx(ends(delta), abs=0.3 * delta.sd)


@pytest.mark.parametrize("method", METHODS)
def test_marginals_are_the_single_queries(method):
    for name, answer in titanic().marginals({"Survived": "Yes"}, method=method).items():
        single = titanic().query(name, {"Survived": "Yes"}, method=method)
        for state in single:
            assert (answer[state].value, *ends(answer[state])) == pytest.approx(
                (single[state].value, *ends(single[state]))
            )


@pytest.mark.parametrize("method", METHODS)
def test_compare_uses_the_same_draws_on_both_sides(method):
    gap = titanic().compare("Survived", "Yes", {"Sex": "Male"}, {"Sex": "Male"}, method=method)
    assert gap.first.sd > 0.005
    assert (*ends(gap.difference), *ends(gap.ratio)) == pytest.approx((0, 0, 1, 1))


def test_an_intervention_adjusts_for_the_confounder():
    # Charig et al. 1986: open surgery does better on small stones and on large ones, but worse overall.
    groups = [
        ("small", "open", 81, 6),
        ("small", "keyhole", 234, 36),
        ("large", "open", 192, 71),
        ("large", "keyhole", 55, 25),
    ]
    lines = [(*group[:2], cured, people) for group in groups for cured, people in zip("yn", group[2:], strict=True)]
    model = hs.fit(table("STCn", *lines), "[S][T|S][C|S:T]", weights="n", prior="mle")
    sides = {"T": "open"}, {"T": "keyhole"}
    assert model.compare("C", "y", *sides).difference.value == pytest.approx(273 / 350 - 289 / 350)
    adjusted = 357 / 700 * 81 / 87 + 343 / 700 * 192 / 263
    assert model.query("C", do=sides[0])["y"].value == pytest.approx(adjusted)
    assert model.compare("C", "y", *sides, intervene=True).first.value == pytest.approx(adjusted)


def test_drivers_share_the_variance_and_give_derivatives():
    rows = table("AB", *[(0, 0)] * 300, *[(0, 1)] * 100, *[(1, 0)] * 200, *[(1, 1)] * 400)
    drivers = hs.fit(rows, "[A][B|A]", prior="mle").query("B").drivers(0)
    variances = {"A=1": 0.6**2 * 2 / 9 / 600, "A=0": 0.4**2 * 3 / 16 / 400, "": (0.75 - 1 / 3) ** 2 * 0.24 / 1000}
    assert drivers["given"].to_list() == list(variances)
    assert drivers["share"].to_list() == pytest.approx(
        np.divide(list(variances.values()), sum(variances.values())), abs=0.003
    )
    assert np.array(drivers["derivatives"].to_list()) == pytest.approx(np.outer([0.6, 0.4, 0.75 - 1 / 3], [1, -1]))


def test_parameters_by_each_method():
    def line(method, given):
        frame = titanic("mle").parameters(method=method, draws=4000)
        return frame.row(by_predicate=(pl.col("given") == given) & (pl.col("state") == "Yes"), named=True)

    men = "Class=3rd, Sex=Male, Age=Adult"
    clt = line("clt", men)
    assert list(clt) == ["variable", "state", "given", "count", "support", "value", "sd", "low", "high", "reliable"]
    assert (clt["count"], clt["support"], clt["reliable"]) == (75, 462, True)
    assert clt["sd"] == pytest.approx(math.sqrt(75 * 387 / 462**3))
    assert line("bootstrap", men)["sd"] == pytest.approx(clt["sd"], rel=0.05)
    assert line("posterior", men)["high"] == pytest.approx(stats.beta.isf(0.025, 75.5, 387.5))
    assert not line("clt", "Class=1st, Sex=Female, Age=Adult")["reliable"]  # a probability under 0.05
    assert line("clt", "Class=Crew, Sex=Male, Age=Child")["sd"] is None


@pytest.mark.parametrize(("cases", "reliable"), [(20, False), (21, True)])
def test_reliable_takes_over_twenty_cases(cases, reliable):
    model = hs.fit(table("An", ("a", 10), ("b", cases - 10)), "[A]", weights="n")
    assert model.parameters()["reliable"].to_list() == [reliable] * 2


def test_tiny_dirichlet_parameters_give_proper_rows():
    draws = dirichlet(np.array([1e-9, 3e-9, 0.0]).reshape(1, 3, 1), 20_000, np.random.default_rng(0))[0]
    assert draws.sum(axis=0) == pytest.approx(1)
    assert draws.mean(axis=1) == pytest.approx([0.25, 0.75, 0], abs=0.01)


def test_a_network_without_counts_answers_with_a_value_only():
    model = hs.load(shared("networks/asia.bif.gz"))
    found = model.query("lung")["yes"]
    assert (found.value, found.sd, found.low, found.high) == (pytest.approx(0.055), None, None, None)
    assert model.parameters()["sd"].null_count() == 36
    with pytest.raises(hs.HowsureError, match="experience="):
        model.enough()


@pytest.mark.parametrize(("name", "trials"), [("asia", 80), ("heart", 40), ("alarm", 40)])
def test_default_intervals_cover(name, trials):
    results = Experiment(standard_network(name), rows=200, queries=20, draws=600).run(trials)
    assert [result.kind for result in results] == ["typical", "thin"]
    for result in results:
        assert result.intervals >= 600
        assert result.coverage >= 0.93


def rare_outcome(parents, rows, events, seed):
    """Y is 1 in so many of the rows, whatever its three-state parents are."""
    random = np.random.default_rng(seed)
    columns = {f"X{index}": random.integers(3, size=rows) for index in range(parents)}
    outcome = {"Y": (np.arange(rows) < events).astype(int)}
    return hs.fit(columns | outcome, [(name, "Y") for name in columns], seed=seed, fixed_graph=True)


@pytest.mark.parametrize(("parents", "rows"), [(4, 200), (6, 1000)])
def test_a_rare_outcome_with_many_parents_is_covered(parents, rows):
    events = stats.binom.ppf((np.arange(50) + 0.5) / 50, rows, 0.05)  # spread evenly, which leaves less to chance
    found = [rare_outcome(parents, rows, own, seed).query("Y", draws=300)[1] for seed, own in enumerate(events)]
    assert np.mean([own.low <= 0.05 <= own.high for own in found]) >= 0.92
    assert np.mean([own.value for own in found]) == pytest.approx(0.05, abs=0.005)


def test_advice_is_not_content_while_the_priors_disagree():
    model = rare_outcome(5, 500, events=25, seed=0)
    found = model.query("Y")[1]
    assert found.high - found.value > 0.04
    assert not model.enough("Y", epsilon=0.03).enough  # one prior alone would be: 2.24 standard errors are 0.022


def two_by_two(*counts, **options):
    return hs.fit({"A": list("aabb"), "B": list("ynyn"), "n": list(counts)}, "[A][B|A]", weights="n", **options)


@pytest.mark.parametrize("prior", ["default", "mle"])
def test_the_bootstrap_gives_no_verdict_without_events(prior):
    gap = two_by_two(0, 30, 0, 300, prior=prior).compare("B", "y", {"A": "a"}, {"A": "b"}, method="bootstrap")
    assert any("posterior method" in message for message in gap.warnings)
    assert "can't tell which is higher" in repr(gap)
    assert math.isnan(gap.ratio.value) == (prior == "mle")


def test_a_single_state_is_no_certainty():
    model = hs.fit({"A": list("aab"), "B": list("nnn")}, "[A][B|A]")
    for result in (model.query("B"), model.compare("B", "n", {"A": "a"}, {}), model.enough("B"), model.enough()):
        assert any("only one state of 'B'" in message for message in result.warnings)


def test_marginals_tell_of_few_rows_too():
    model = two_by_two(1, 0, 40, 60)
    assert model.marginals({"A": "a"})["B"].warnings == model.query("B", {"A": "a"}).warnings != ()
    three = {"method": "three-network"}
    assert ends(model.marginals({"A": "a"}, **three)["B"]["n"]) == pytest.approx(
        ends(model.query("B", {"A": "a"}, **three)["n"])
    )


def test_a_high_level_gets_the_draws_that_it_needs_or_a_warning():
    model = two_by_two(30, 70, 40, 60)
    exact = model.query("B", {"A": "a"}, level=0.999, method="delta")["y"]
    assert ends(model.query("B", {"A": "a"}, level=0.999)["y"]) == pytest.approx(ends(exact), abs=0.015)
    assert "too few" in model.query("B", level=0.999, draws=1000).warnings[0]


def test_a_ratio_keeps_the_digits_of_its_small_end():
    assert repr(hs.Estimate(0.46, 1.0, 0.022, 249313.0)) == "0.46 (95% interval 0.022 to 250,000)"


def test_the_coverage_test_catches_an_interval_that_is_too_narrow():
    (result,) = Experiment(random_network(2), rows=500, kinds=["typical"], methods=["delta"], level=0.5).run(trials=60)
    assert result.coverage == pytest.approx(0.53, abs=0.08)

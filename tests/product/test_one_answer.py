"""Every way of asking a learned model gives the one answer of all that the fit believes."""

import re

import numpy as np
import polars as pl
import pytest

import howsure as hs
from howsure.core.conditional import Values
from howsure.sklearn import BayesNetClassifier
from tests.learned import KINDS, learned, symptoms
from tests.report.reading import drawn
from tests.support import shared

DRAWS = {"draws": 400}


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture
def model(kind):
    return learned(kind)


@pytest.fixture(params=["states alone", "all but one"])
def given(request, kind):
    rest = {"B": "no", "C": 1.37 if kind == "numbers" else "yes"}
    return {"A": "yes", "D": "low"} | (rest if request.param == "all but one" else {})


def numbers(estimate):
    return [estimate.value, estimate.low, estimate.high]


def joints(refit, forced=None):
    """Each world's joint of A, B, C, D and Y, by enumeration. `forced` is a variable whose own table is left out."""
    sizes = refit.layout.sizes
    cells, joint = np.indices(sizes, np.int16).reshape(len(sizes), -1), 1.0
    for variable in {*range(len(sizes))} - {forced}:
        parents = [Values(cells[[parent]]) for parent in refit.layout.parents[variable]]
        chances = refit.locals[variable].probabilities(parents, cells.shape[1]).astype(float)
        joint = joint * chances[:, cells[variable], np.arange(cells.shape[1])]
    return joint.reshape(-1, *sizes)


@pytest.mark.parametrize("kind", ["states", "blanks"])
def test_a_value_is_the_mean_of_the_worlds_answers(model):
    for forced, asked in (
        (None, {"given": {"A": "yes", "D": "low"}}),
        (0, {"given": {"D": "low"}, "do": {"A": "yes"}}),
    ):
        shares = np.concatenate([joints(refit, forced) for refit in model._fit.worlds])[:, 1, :, :, 0].sum(axis=(1, 2))
        assert model.query("Y", **asked)["yes"].value == pytest.approx(np.mean(shares[:, 1] / shares.sum(axis=1)))


def test_marginals_comparisons_and_predictions_are_the_query(model, given):
    expected = numbers(model.query("Y", given, **DRAWS)["yes"])
    assert numbers(model.marginals(given, **DRAWS)["Y"]["yes"]) == pytest.approx(expected)
    gap = model.compare("Y", "yes", given, given | {"A": "no"}, **DRAWS)
    assert numbers(gap.first) == pytest.approx(expected)
    other = model.query("Y", given | {"A": "no"}, **DRAWS)["yes"]
    assert gap.difference.value == pytest.approx(expected[0] - other.value)
    (line,) = model.predict([given], "Y", **DRAWS).to_dicts()
    assert [line[f"P(Y=yes){end}"] for end in ("", " low", " high")] == pytest.approx(expected)


def test_log_likelihoods_give_the_query_by_bayes_rule(model, given):
    both, alone = model.log_likelihood([given | {"Y": "yes"}, given | {"Y": None}], per_row=True)
    assert np.exp(both - alone) == pytest.approx(model.query("Y", given, **DRAWS)["yes"].value, abs=0.01)


def test_decisions_plans_and_reasons_are_the_query(model, given):
    expected = numbers(model.query("Y", given)["yes"])
    payoffs = {"bet": {"yes": 1, "no": 0}, "pass": expected[0] - 0.03}
    choice = model.decide("Y", payoffs, given)
    assert numbers(choice.utilities["bet"]) == pytest.approx(expected)
    (line,) = model.predict([given], "Y", payoffs=payoffs).to_dicts()
    assert (line["action"], line["chance best"]) == ("bet", pytest.approx(choice.chance_best["bet"], abs=1e-3))
    paid = {"Gain": {"parents": ["Choice", "Y"], "payoff": payoffs}}
    plan = model.plan({"Choice": {"choices": list(payoffs)}}, paid, given)
    assert plan.value.value == pytest.approx(expected[0])
    assert plan.policy("Choice")["chance_best"][0] == pytest.approx(choice.chance_best["bet"], abs=1e-3)
    for line in model.why("Y", given, state="yes").to_dicts():
        rest = {name: found for name, found in given.items() if name != line["variable"]}
        gap = model.compare("Y", "yes", given, rest).difference
        assert [line["value"], line["low"], line["high"]] == pytest.approx(numbers(gap), abs=1e-6)


def test_one_scenario_has_one_chance_in_every_call_and_spelling():
    columns = ["Survived", "Pclass", "Sex", "Age", "SibSp", "Parch", "Fare"]
    model = hs.fit(shared("tables/titanic-passengers.csv"), columns=columns)
    boy = {"Pclass": 2, "Sex": "male", "Parch": 1, "Age": model.states["Age"][0]}
    expected = numbers(model.query("Survived", boy)[1])
    for age in (boy["Age"], [boy["Age"]], hs.between(None, model._schema["Age"].cuts[0])):
        given = boy | {"Age": age}
        found = [
            model.query("Survived", given)[1],
            model.compare("Survived", 1, given, {"Fare": 30.5}).first,
            model.decide("Survived", {"bet": {0: 0, 1: 1}, "pass": 0}, given).utilities["bet"],
        ]
        assert list(map(numbers, found)) == [pytest.approx(expected, abs=1e-6)] * 3
        line = model.why("Survived", given, state=1).row(0, named=True)
        assert line["without"] + line["value"] == pytest.approx(expected[0], abs=1e-6)
    (line,) = model.predict([boy], "Survived").to_dicts()
    assert [line[f"P(Survived=1){end}"] for end in ("", " low", " high")] == pytest.approx(expected, abs=1e-6)


def test_a_blank_gets_the_predicted_state(model, kind):
    rows = symptoms(kind, 150, seed=1).select(*"ABCDY").drop_nulls()
    for name in "DY":
        filled = model.impute(rows.with_columns(pl.lit(None, pl.String).alias(name)))
        assert filled[name].to_list() == model.predict(rows, name, intervals=False)[f"predicted {name}"].to_list()


def test_drawn_rows_and_fillings_have_the_querys_share(model):
    given = {"A": "yes", "D": "low"}
    expected = model.query("Y", given, **DRAWS)["yes"].value
    assert (model.sample(10_000, given=given)["Y"] == "yes").mean() == pytest.approx(expected, abs=0.015)
    filled = pl.concat(model.impute(pl.DataFrame([given] * 200), draws=40))
    assert (filled["Y"] == "yes").mean() == pytest.approx(expected, abs=0.035)


def test_the_picture_draws_the_query(model):
    given = {"A": "yes", "D": "low"}
    bar = drawn(model.picture(given=given), "node")["Y"].findall("{*}g")[1]
    (start, _, full), (_, _, length), whisker = (
        [float(own) for own in re.findall(r"-?[\d.]+", path.get("d"))] for path in bar.findall("{*}path")
    )
    found = length / full, (whisker[0] - start) / full, (whisker[0] + whisker[5] - start) / full
    assert found == pytest.approx(numbers(model.query("Y", given)["yes"]), abs=0.002)


@pytest.mark.parametrize("kind", ["states", "numbers"])
def test_the_classifier_is_the_default_fit(model, kind):
    rows, asked = symptoms(kind), symptoms(kind, 20, seed=1).drop("Y")
    found = BayesNetClassifier("learned").fit(rows.drop("Y"), rows["Y"]).predict_proba(asked)
    assert found[:, 1] == pytest.approx(model.predict(asked, "Y", intervals=False)["P(Y=yes)"].to_numpy())


@pytest.mark.parametrize("kind", ["states", "design"])
def test_an_exported_network_is_the_one_graph(model, kind, given, tmp_path):
    model.save(path := tmp_path / "one.net")
    exported = hs.load(path)
    assert exported.graph == model.graph
    expected = model.query("Y", given, fixed_graph=True, **DRAWS)["yes"].value
    allowed = 0.015 if kind == "design" else 1e-6  # under a design, the one graph has worlds too
    assert exported.query("Y", given, **DRAWS)["yes"].value == pytest.approx(expected, abs=allowed)

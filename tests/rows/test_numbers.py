"""Predicting, imputing, scoring and sampling rows that hold numbers."""

import numpy as np
import polars as pl
import pytest

import howsure as hs
from tests.clinic import clinic, patients

ROWS = pl.DataFrame(
    {
        "Age": [63, None, 110, 41],
        "Dose": [None, 0.0, 2.5, 3.3],
        "Level": [1.9, 0.8, None, None],
        "Sex": ["m", None, "f", "f"],
        "Ill": [None, "no", "yes", None],
    }
)


def findings(row, target):
    return {name: cell for name, cell in row.items() if cell is not None and name != target}


@pytest.mark.parametrize("target", ["Ill", "Dose"])
def test_predictions_are_those_of_exact_queries(target):
    model = clinic()
    for row, line in zip(ROWS.to_dicts(), model.predict(ROWS, target).to_dicts(), strict=True):
        given = findings(row, target)
        asked = {f"P({target}={state})": own for state, own in model.query(target, given, inference="exact").items()}
        if target == "Dose":
            asked["mean Dose"] = model.mean(target, given, inference="exact")
        for name, own in asked.items():
            found = [line[name + end] for end in ("", " low", " high")]
            assert found == pytest.approx([own.value, own.low, own.high], rel=1e-4, abs=1e-6)


def test_a_number_scores_as_its_bin_times_how_much_likelier_than_usual_it_is():
    model, ages = clinic(), patients()["Age"]
    cuts = model._schema["Age"].cuts
    rows = [{"Age": 63, "Ill": state} for state in (None, "yes", "no")]
    alone, ill, well = np.exp(model.log_likelihood(rows, per_row=True))
    assert alone == pytest.approx(np.mean(np.searchsorted(cuts, ages) == np.searchsorted(cuts, 63)), rel=0.1)
    assert ill + well == pytest.approx(alone)
    assert ill / alone == pytest.approx(model.query("Ill", {"Age": 63})["yes"].value, abs=0.005)


def test_predict_says_which_numbers_are_outside_the_data():
    with pytest.warns(hs.HowsureWarning, match="In 1 of the rows, 'Age' is outside the range of the data"):
        clinic().predict(ROWS, "Ill", intervals=False)


@pytest.mark.parametrize("convert", [lambda own: own, pl.DataFrame.to_pandas, pl.DataFrame.to_arrow])
def test_a_blank_number_gets_its_mean_rounded_like_its_column(convert):
    model = clinic()
    found = pl.DataFrame(model.impute(convert(ROWS)))
    for line, name, decimals in ((1, "Age", 0), (0, "Dose", 1), (3, "Level", 2)):
        mean = model.mean(name, findings(ROWS.row(line, named=True), name), draws=40)
        assert found[name][line] == round(mean.value, decimals)
    assert found["Age"][[0, 2, 3]].to_list() == [63, 110, 41]


def test_a_file_gets_numbers_with_its_own_decimal_mark_and_a_column_of_bins_gets_bins(tmp_path):
    (path := tmp_path / "rows.csv").write_text("Age;Dose;Ill\n60;;yes\n;2,5;no\n")
    assert clinic().impute(path)["Dose"].str.contains(r"^\d+(,\d)?$").all()
    bins = clinic().states["Age"]
    assert clinic().impute(pl.DataFrame({"Age": [bins[0], None], "Ill": "yes"}))["Age"][1] == bins[-1]


def test_drawn_fillings_are_spread_as_the_number_is():
    model, rows = clinic(), pl.DataFrame({"Dose": pl.Series([None] * 400, dtype=float), "Age": 60})
    doses = pl.concat(model.impute(rows, draws=10))["Dose"]
    assert doses.mean() == pytest.approx(model.mean("Dose", {"Age": 60}).value, abs=0.3)
    assert (doses == 0).mean() == pytest.approx(model.query("Dose", {"Age": 60}, cuts=[0])["<=0"].value, abs=0.04)
    assert doses.equals(doses.round(1))
    assert doses.is_between(0, patients()["Dose"].max()).all()


def test_samples_name_bins_unless_numbers_are_asked_for():
    model, given = clinic(), {"Age": hs.between(56, 59), "Level": 2.5}
    numbers, bins = (model.sample(4000, given=given, numbers=own) for own in (True, False))
    assert set(numbers["Age"]) == {56, 57, 58, 59}
    assert numbers["Age"].mean() == pytest.approx(model.mean("Age", given).value, abs=0.3)
    assert set(numbers["Level"]) == {2.5}
    for name in ("Age", "Dose", "Level"):
        variable = model._schema[name]
        assert bins[name].to_list() == [variable.states[own] for own in np.searchsorted(variable.cuts, numbers[name])]
    assert numbers["Dose"].mean() == pytest.approx(model.mean("Dose", given).value, abs=0.15)

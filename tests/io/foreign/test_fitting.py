"""Other programs' tables as the data of a fit."""

import pandas as pd
import pyreadstat
import pytest

import howsure as hs
from tests.support import shared


@pytest.mark.parametrize("extension", ["cas", "arff", "sav", "dta"])
def test_the_orchard(extension):
    model = hs.fit(shared(f"awkward/orchard.{extension}"), "[Frost][Crop|Frost]", prior="mle")
    assert model.query("Crop", given={"Frost": "yes"})["poor"].value == pytest.approx(0.75, abs=1e-4)


def test_netica_counts_its_cases_and_predicts_row_for_row(tmp_path):
    (tmp_path / "c.cas").write_text("IDnum NumCases Sky Wet\n1 30 grey yes\n2 10 grey no\n3 7 * no\n4 3 blue no\n")
    model = hs.fit(tmp_path / "c.cas")
    assert (model.rows, model.states) == (50, {"Sky": ("blue", "grey"), "Wet": ("no", "yes")})
    assert model.predict(tmp_path / "c.cas", "Wet").height == 4


@pytest.fixture
def survey(tmp_path):
    frame = pd.DataFrame({"Mood": [1, 2, 9, 1] * 10, "Age": [*(20 + 7 * row % 25 for row in range(39)), 99]})
    labels = {"Mood": {1: "sad", 2: "None", 3: "glad", 9: "Refused"}, "Age": {99: "Refused"}}
    pyreadstat.write_dta(frame, tmp_path / "s.dta", variable_value_labels=labels)
    return tmp_path / "s.dta"


@pytest.mark.parametrize("markers", [["Refused"], [9, 99], {"Mood": [9], "Age": ["Refused"]}])
def test_a_code_that_the_file_does_not_declare_missing_is_named_by_label_or_number(survey, markers):
    data = hs.read_data(survey, na_values=markers)
    assert data.states["Mood"] == ("sad", "None", "glad") and data.missing == 11
    assert data.schema["Age"].cuts


def test_such_a_code_is_never_taken_for_a_measurement(survey):
    with pytest.raises(hs.HowsureError, match=r"'Age'.*'Refused'.*na_values"):
        hs.read_data(survey)


def test_a_code_or_a_label_names_its_state_even_after_saving(tmp_path):
    hs.fit(shared("awkward/ends-labelled.sav"), "[trust][g|trust]", prior="mle").save(tmp_path / "m.howsure")
    model = hs.load(tmp_path / "m.howsure")
    assert model.mean("trust").value == pytest.approx(5.02, abs=0.01)
    assert model.query("g", {"trust": 10}) == model.query("g", {"trust": "complete"})
    people = hs.fit(shared("tables/sas/people.sas7bdat"), "[SEXA][SEXB|SEXA]")
    assert people.query("SEXB", {"SEXA": 2}) == people.query("SEXB", {"SEXA": "Female"})
    assert people.predict({"SEXA": [2, 1]}, "SEXB")["predicted SEXB"].to_list() == ["Female", "Male"]


def test_a_code_names_no_state_where_labels_are_numbers_too(tmp_path):
    labels = {"Q": {1: "0", 2: "1", 3: "2 or more"}}
    pyreadstat.write_sav(pd.DataFrame({"Q": [1, 2, 3]}), tmp_path / "q.sav", variable_value_labels=labels)
    variable = hs.read_data(tmp_path / "q.sav").schema["Q"]
    assert [variable.find(value) for value in (1, 2, 3)] == [1, None, None]


def test_the_awkward_files_of_other_programs():
    floats = hs.read_data(shared("awkward/float.dta"))
    assert floats.states["dose"] == ("0.1", "0.2", "0.3")
    assert (floats.numbers["marker"] <= 0.3).mean() == pytest.approx(0.17, abs=0.005)
    sites = hs.fit(shared("awkward/site-codes.xpt"), "[SITEID][EV|SITEID]", prior="mle")
    assert sites.query("EV", {"SITEID": 709})["yes"].value == pytest.approx(25 / 28, abs=1e-4)
    assert hs.read_data(shared("awkward/wild-date.sav")).variables == ("a",)
    assert hs.read_data(shared("awkward/months.dta")).variables == ("B",)
    assert hs.read_data(shared("awkward/comments.arff")).rows == 6

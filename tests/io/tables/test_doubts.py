"""Files that can be read, but perhaps not as they were meant."""

import logging

import pytest

from howsure import HowsureError
from howsure.io.tables import read_data
from howsure.io.tables.sources import delimited
from tests.io.tables.helpers import heard, saved

ROWS = "yes,a\nno,b\nyes,b\n" * 4


@pytest.mark.parametrize("top", ["My survey, 2024\nS,T\n", "S,T\nSmokes?,Which type?\n", "# by us, today\nS,T\n"])
def test_a_second_row_of_names_stops(tmp_path, top):
    with pytest.raises(HowsureError, match="look like units or names"):
        read_data(saved(tmp_path, top + ROWS))


@pytest.mark.parametrize("units", ["mg,category", "mg,", "(mg/dL),-"])
def test_a_row_of_units_stops_until_it_is_declared_a_case(tmp_path, units):
    path = saved(tmp_path, f"Dose,Ill\n{units}\n" + "1,yes\n2,no\n" * 5)
    with pytest.raises(HowsureError, match=r"in 'Dose'.*units"):
        read_data(path)
    assert read_data(path, states={"Dose": [units.split(",")[0], 1, 2]}).rows == 11


@pytest.mark.parametrize("first", ["maybe,a", "NA,NA", "maybe,", "1,2", "Yes,true"])
def test_a_rare_first_row_is_no_header(tmp_path, first):
    assert read_data(saved(tmp_path, f"S,T\n{first}\n{ROWS}")).rows == 13


def test_a_comment_may_hold_the_separator(tmp_path):
    data, said = heard(saved(tmp_path, "# by us, today\n# second wave\nS,T\n" + ROWS))
    assert (data.variables, data.rows) == (("S", "T"), 12)
    assert "Passed over 2 lines" in said


def test_rows_between_stray_quotes_are_warned_of(tmp_path):
    said = heard(saved(tmp_path, f'S,T\n{ROWS}no,"\n{ROWS}yes,"\n'))[1]
    assert said.count("column 'T' of table.csv runs over 14 lines") == 1
    assert heard(saved(tmp_path, f'S,T\n{ROWS}no,"one, two\nthree"\n'))[1] == ""


def test_a_table_of_one_part_shows_no_progress(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("howsure.core.progress._QUIET_SECONDS", 0)
    path = saved(tmp_path, "S,T\n" + ROWS)
    with caplog.at_level(logging.INFO, "howsure"):
        read_data(path)
        assert "Reading" not in caplog.text
        monkeypatch.setattr(delimited, "BLOCK_SIZE", 16)
        read_data(path)
        assert "Reading table.csv" in caplog.text


def test_spaces_in_a_csv_are_named_as_the_separator(tmp_path):
    path = saved(tmp_path, "Bed Ill\n" + "".join(f"a{line} {'yn'[line % 2]}\n" for line in range(40)))
    with pytest.raises(HowsureError, match="separator='space'") as error:
        read_data(path)
    assert "IDs" not in str(error.value)
    assert read_data(path, separator="space").states["Ill"] == ("n", "y")

"""SPSS, Stata, SAS, ARFF and Netica case files, as frames."""

import gzip
import shutil
from contextlib import suppress

import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from howsure import HowsureError, read_data
from howsure.io.foreign import read_foreign
from tests.io.tables.helpers import cells, heard
from tests.support import shared

ARFF = """% a comment
@RELATION 'two words'
@attribute 'Wind speed' integer
@ATTRIBUTE\tSky\t{ clear, 'très gris', storm }  % storm is never seen
@attribute Day date "yyyy-MM-dd"
@attribute Note string
@data
1.5, clear, 2020-01-01, 'a, b'

?,'très gris',2020-01-02,c, {3}
{0 7, 2 2020-01-03, 3 d}
"""
CASES = [["IDnum", "NumCases", "Sky", "Wind"], ["1", "3", "clear", "1.5"], ["2", "1", "*", "7"]]


def read(folder, name, text, **options):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_foreign(folder / name, **options)


def written(folder, cells, labels=None, extension="sav", **options):
    write = {"dta": pyreadstat.write_dta, "sav": pyreadstat.write_sav, "xpt": pyreadstat.write_xport}[extension]
    options |= {"variable_value_labels": {"Q": labels}} if labels else {}
    write(pd.DataFrame({"Q": cells}), folder / f"q.{extension}", **options)
    return folder / f"q.{extension}"


def labelled(*arguments, **options):
    """The column's cells, and its declared states."""
    table = read_foreign(written(*arguments, **options))
    return table.frame["Q"].to_list(), table.states.get("Q")


def test_spss_labels_are_states_in_the_order_of_their_codes_and_missing_codes_are_blank(tmp_path):
    labels = {1: "low", 2: "élevé", 3: "extreme", 8: "Not asked", 9: "Refused", -1: "Lost"}
    column = labelled(tmp_path, [2, 1, 9, None, -1], labels, missing_ranges={"Q": [{"lo": 8, "hi": 9}, -1]})
    assert column == (["élevé", "low", None, None, None], ("low", "élevé", "extreme"))


def test_spss_text_codes(tmp_path):
    column = labelled(
        tmp_path, ["m", "f", "x", ""], {"m": "Male", "f": "Female", "x": "?"}, missing_ranges={"Q": ["x"]}
    )
    assert column == (["Male", "Female", None, None], ("Female", "Male"))


def test_statas_lettered_missing_values_are_blank(tmp_path):
    labels = {0: "no", 1: "yes", "a": "Refused"}
    column = labelled(tmp_path, [1, "a", 0], labels, "dta", missing_user_values={"Q": ["a"]})
    assert column == (["yes", None, "no"], ("no", "yes"))


@pytest.mark.parametrize("extension", ["sav", "dta"])
def test_labels_on_only_some_values(tmp_path, extension):
    def column(cells, labels):
        return labelled(tmp_path, cells, labels, extension)

    assert column([4, 1, 2], {1: "never", 5: "always"}) == (["4", "1", "2"], tuple("12345"))
    assert column([2, 3], {1: "never", 5: "always"}) == (["2", "3"], tuple("12345"))
    assert column([-1, 0, 1], {-1: "worse", 1: "better"})[1] == ("-1", "0", "1")
    assert column([1, 5], {1: "yes", 5: "no"})[1] == ("yes", "no")
    assert column([1, 2, 3], {1: "bus", 2: "car"})[1] == ("bus", "car", "3")
    assert column([1, 2], {1: "other", 2: "other"})[0] == ["other (1)", "other (2)"]
    ages = list(range(20, 60))
    assert column([*ages, 0, 99], {0: "newborn", 99: "99 or older"}) == ([*ages, 0, 99], None)
    assert column([*ages, 99], {99: "Refused"})[0][-2:] == ["59", "Refused"]


@pytest.mark.parametrize(("code", "name"), [(-1, "Skipped"), (8, "Don't know"), (9, "Geen antwoord"), (98, "Other")])
def test_a_code_beside_a_scale_stops(tmp_path, code, name):
    path = written(tmp_path, [*range(1, 8), code], {1: "Never", 7: "Always", code: name, 99: "Refused"})
    with pytest.raises(HowsureError, match=rf"'Q'.*{name}.*na_values=\{{'Q': \[{code}\]"):
        read_data(path)
    for marker in (code, name):
        data = read_data(path, na_values={"Q": [marker]})
        assert (data.states["Q"], data.missing) == (tuple("1234567"), 1)
    assert name in read_data(path, na_values={"Q": []}).states["Q"]


def test_statas_floats_are_the_numbers_that_were_typed(tmp_path):
    pd.DataFrame({"Q": [0.1, 0.3, None, 123456792]}, dtype="float32").to_stata(tmp_path / "q.dta", write_index=False)
    assert read_foreign(tmp_path / "q.dta").frame["Q"].to_list() == [0.1, 0.3, None, 123456792]


@pytest.mark.parametrize(
    ("extension", "display", "number", "shown"),
    [
        ("dta", "%td", 21975, "2020-03-01"),
        ("dta", "%tcCCYY", 21975 * 86_400_000 + 1000, "2020-03-01 00:00:01"),
        ("dta", "%tw", 3121, "2020-01-08"),
        ("dta", "%tm", -1, "1959-12-01"),
        ("dta", "%tq", 241, "2020-04-01"),
        ("dta", "%th", 121, "2020-07-01"),
        ("sav", "ADATE10", 13_802_400_000, "2020-03-01"),
        ("sav", "MOYR8", 13_802_400_000, "2020-03-01"),
        ("sav", "QYR8", 13_797_216_000, "2020-01-01"),
        ("sav", "DATE11", 13_802_400_000 + 50 * 146_097 * 86_400, "22020-03-01"),
        ("xpt", "MONYY7.", 21975, "2020-03-01"),
        ("xpt", "DATETIME20.", 21975 * 86_400 + 60, "2020-03-01 00:01:00"),
    ],
)
def test_a_display_format_makes_a_date(tmp_path, extension, display, number, shown):
    path = written(tmp_path, [number, None], None, extension, variable_format={"Q": display})
    assert cells(read_data(path, columns=["Q"]))["Q"] == [shown, None]
    with pytest.raises(HowsureError, match=r"Left out 'Q' \(dates\)"):
        read_data(path)


def test_a_time_may_pass_a_day(tmp_path):
    assert labelled(tmp_path, [3661, 90_000], variable_format={"Q": "TIME8"})[0] == ["01:01:01", "25:00:00"]


@pytest.mark.parametrize("extension", ["sav", "dta", "xpt"])
def test_digits_stored_as_text_are_labels_unless_the_user_says(tmp_path, extension):
    path = written(tmp_path, [str(701 + row % 17) for row in range(68)], None, extension)
    data, said = heard(path)
    assert len(data.states["Q"]) == 17 and "stores 'Q' as text" in said
    assert read_data(path, decimal=".").schema["Q"].grid and len(read_data(path, bins={"Q": 2}).states["Q"]) == 2


@pytest.mark.parametrize("encoding", ["latin-1", "latin_1", "L1", "iso8859_15", "cp1252"])
@pytest.mark.parametrize("extension", ["sav", "dta"])
def test_an_encoding_goes_by_any_of_pythons_names(tmp_path, extension, encoding):
    path = written(tmp_path, ["KOln", "Bonn"], None, extension)
    path.write_bytes(path.read_bytes().replace(b"KOln", "Köln".encode("latin-1")))
    assert read_data(path, encoding=encoding).states["Q"] == ("Bonn", "Köln")


@pytest.mark.parametrize(("extension", "write"), [("XPT", pyreadstat.write_xport), ("por", pyreadstat.write_por)])
def test_transport_files(tmp_path, extension, write):
    write(pd.DataFrame({"A": [1.5, None], "B": ["x", "y"]}), tmp_path / f"t.{extension}")
    assert read_foreign(tmp_path / f"t.{extension}").frame.rows() == [(1.5, "x"), (None, "y")]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("w.arff", ARFF, {}),
        ("w.ARFF", "\ufeff" + ARFF.replace("\n", "\r\n"), {}),
        ("w.arff.gz", gzip.compress(ARFF.encode("cp1252")), {"encoding": "cp1252"}),
    ],
    ids=["plain", "windows", "packed"],
)
def test_arff(tmp_path, name, content, options):
    table = read(tmp_path, name, content, **options)
    assert table.frame.select("Wind speed", "Sky", "Note", table.weights).rows() == [
        (1.5, "clear", "a, b", 1),
        (None, "très gris", "c", 3),
        (7, "clear", "d", 1),
    ]
    assert (table.states, table.dates) == ({"Sky": ("clear", "très gris", "storm")}, {"Day"})


def test_arff_comments_and_last_commas(tmp_path):
    text = "@relation r\n@attribute A {'5 %',9%} % or {z}\n@data % rows\n'5 %' % it's low\n9%,\n9%, {2} % twice\n"
    assert read(tmp_path, "w.arff", text).frame.rows() == [("5 %", 1), ("9%", 1), ("9%", 2)]


def test_arff_with_spaces_between_cells(tmp_path):
    text = "@relation r\n@attribute A {x,y}\n@attribute B real\n@data\nx \t1.5\n"
    assert read(tmp_path, "w.arff", text).frame.rows() == [("x", 1.5)]


def test_sas_labels_come_from_the_catalog_beside_the_file(tmp_path):
    sexes = ["Male", "Female", "Male"]
    assert cells(read_data(shared("tables/sas/people.sas7bdat"))) == {"SEXA": sexes, "SEXB": sexes}
    shutil.copy(shared("tables/sas/people.sas7bcat"), tmp_path / "formats.sas7bcat")
    assert labelled(tmp_path, ["1", "2", "1"], None, "xpt", variable_format={"Q": "$A8."})[0] == sexes


@pytest.mark.parametrize("separator", ["\t", ",", ", ", " ", "   ", "\t\t", " \t"])
def test_netica_cases(tmp_path, separator):
    lines = "\r\n".join(separator.join(row) for row in CASES)
    table = read(tmp_path, "c.cas", f"// ~->[CASE-1]->~\n/* made\nup */\n\n{lines} // the last\n\n")
    assert table.weights == "NumCases"
    assert table.frame.rows() == [("3", "clear", "1.5"), ("1", None, "7")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("c.cas", "A B\nx {a, b}\n", r"line 2: '\{a, b\}' is not one named state"),
        ("c.cas", "A B\nx 5+-2\n", r"line 2: '5\+-2'"),
        ("c.cas", "// c\nA B\nx y\nz\n", "line 4: there are 1 values for 2 columns"),
        ("c.cas", "A A\nx y\n", "'A' twice"),
        ("c.cas", "// nothing\n", "no cases"),
        ("w.arff", ARFF.replace("1.5, clear", "1.5, fog"), "line 8"),
        ("w.arff", "A,B\n1,2\n", "can't be read as ARFF"),
        ("s.sav", "A,B\n1,2\n", "from SPSS"),
        ("s.dta", "", "from Stata"),
        ("s.sas7bdat", "A,B\n1,2\n", "from SAS"),
    ],
)
def test_bad_files(tmp_path, name, text, message):
    with pytest.raises(HowsureError, match=message):
        read(tmp_path, name, text)


@given(st.sampled_from(["w.arff", "c.cas"]), st.integers(0, 300), st.text("{}'\"%@,?*\n\0\\ ", max_size=2))
def test_damaged_text_raises_only_our_errors(tmp_path_factory, name, place, damage):
    text = ARFF if name == "w.arff" else "\n".join(map("\t".join, CASES))
    place %= len(text)
    with suppress(HowsureError):
        assert read(tmp_path_factory.mktemp("f"), name, text[:place] + damage + text[place + 1 :]).frame.width

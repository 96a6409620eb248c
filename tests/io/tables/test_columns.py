import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from howsure.core.errors import HowsureError, TooLargeError
from howsure.core.schema import Schema, Variable
from howsure.io.tables import as_dataset, read_data, scanning
from tests.io.tables.helpers import assert_same, cells, heard, saved

MIXED = {
    "whole": [1, 2, None, 1],
    "float": [1.0, 2.0, None, 0.1],
    "flag": [True, False, None, True],
    "text": ["1.0", " 2", None, "TRUE"],
}
LABELS = {
    "whole": ["1", "2", None, "1"],
    "float": ["1", "2", None, "0.1"],
    "flag": ["True", "False", None, "True"],
    "text": ["1", "2", None, "True"],
}
FRAMES = {
    "polars": lambda: pl.DataFrame(MIXED),
    "narrow types": lambda: pl.DataFrame(MIXED).cast({"whole": pl.Int8, "float": pl.Float32, "text": pl.Categorical}),
    "lazy": lambda: pl.LazyFrame(MIXED),
    "pandas": lambda: pd.DataFrame(MIXED),
    "pandas objects": lambda: pd.DataFrame(MIXED, dtype=object),
    "pandas nullable": lambda: pd.DataFrame(MIXED).convert_dtypes(),
    "pandas on arrow": lambda: pd.DataFrame(MIXED).convert_dtypes(dtype_backend="pyarrow"),
    "pandas categories": lambda: pd.DataFrame(MIXED).astype("category"),
    "arrow": lambda: pa.table(MIXED),
    "arrow batch": lambda: pa.record_batch(MIXED),
    "records": lambda: pl.DataFrame(MIXED).to_dicts(),
    "dict": lambda: MIXED,
}


@pytest.mark.parametrize("kind", FRAMES)
def test_a_value_has_one_label_in_every_library(kind):
    assert cells(read_data(FRAMES[kind]())) == LABELS


@pytest.mark.parametrize(
    "column",
    [
        np.ma.array([1, 9, 2], mask=[0, 1, 0]),
        np.ma.array(["a", "z", "b"], mask=[0, 1, 0]),
        np.array(["2020", "NaT", "2021"], "datetime64[Y]"),
        np.array([1, "NaT", 2], "timedelta64[D]"),
    ],
)
def test_numpys_own_blanks_are_missing(column):
    assert cells(read_data({"A": column}, columns=["A"]))["A"] == [str(column[0]), None, str(column[2])]


@pytest.mark.parametrize("dtype", [pl.String, pl.Int64, pl.Categorical, pl.Float64, pl.Decimal(10, 2)])
@pytest.mark.parametrize("kinds", [3, 30, 400])
def test_columns_of_few_and_many_values(dtype, kinds):
    labels = [None, "0"] * 60 + [str(number * 7 % kinds) for number in range(1000)]
    assert cells(read_data(pl.DataFrame({"x": labels}).cast(dtype), bins={"x": "none"})) == {"x": labels}


def test_mixed_cells_and_odd_names():
    assert cells(read_data({"a": [10**50, 1], "b": [pd.NA, "x"]})) == {"a": [str(10**50), "1"], "b": [None, "x"]}
    frame = pd.DataFrame({0: [1, True, "1.0", Decimal("1.00"), pd.NA], " b ": list("vwxyz")})
    assert cells(read_data(frame))["0"] == ["1", "True", "1", "1", None]
    sparse = pd.DataFrame({"": pd.arrays.SparseArray([0.5, None]), "b": [1j, 2j]})
    assert cells(read_data(sparse)) == {"column_1": ["0.5", None], "b": ["1j", "2j"]}
    assert read_data(pl.LazyFrame({"^a.*$": [1], "*": [2], "ab": [3]}), columns=["*"]).states == {"*": ("2",)}


def test_none_is_a_state_and_markers_are_missing():
    severity = ["None"] * 5 + ["Mild"] * 3 + ["Severe"] * 2
    data, warned = heard({"x": [*severity, "?", "na", "N/A", "NAN", "Null", ""]})
    assert cells(data)["x"] == severity + [None] * 6
    assert "5 cells" in warned and "na_values=" in warned and data.notes[0].missing == 6


def test_na_values_add_to_the_markers():
    table = {"x": ["NA", "-9.0", "a", "Unknown"], "y": [-9, 1, 2, 1]}
    assert cells(read_data(table, na_values=[-9, "unknown"])) == {"x": [None, None, "a", None], "y": [None, *"121"]}
    assert cells(read_data(table, na_values={"y": -9})) == {"x": [None, "-9", "a", "Unknown"], "y": [None, *"121"]}
    assert cells(read_data(table, na_values={"x": [], "*": [2]}))["x"][0] == "NA"
    with pytest.raises(HowsureError, match="Did you mean 'y'"):
        read_data(table, na_values={"Y": [1]})
    ages = read_data({"age": [*range(20), -9, -9, 3]}, na_values=[-9], bins="width:2")
    assert ages.schema["age"].cuts == (9.5,) and ages.missing == 2 and "from 0 to under 20" in ages.notes[0].detail


def test_spellings_merge_unless_declared():
    genotypes = {"g": ["AA", "Aa", "aa", "aa"]}
    assert cells(read_data(genotypes)) == genotypes
    data, warned = heard({"g": ["Mild", "MILD", "mild", "mild"]})
    assert data.states == {"g": ("mild",)} and "'MILD' into 'mild'" in warned and "states=" in warned
    data, warned = heard(genotypes, states={"g": ["AA", "Aa", "aa"]})
    assert cells(data) == genotypes and not warned
    with pytest.raises(HowsureError, match="row 3 of column 'g', 'aa'"):
        read_data(genotypes, states={"g": ["AA", "Aa"]})
    assert read_data({"x": ["é", "e\u0301"]}).states == {"x": ("é",)}


def test_states_are_sorted_unless_declared():
    assert read_data({"x": ["10", "b10", "9", "b9"]}).states["x"] == ("9", "10", "b9", "b10")
    sizes = ("S", "M", "L", "NA")
    for data in (
        read_data({"x": ["NA", "S"]}, states={"x": sizes}),
        read_data(pl.DataFrame({"x": ["NA", "S"]}, schema={"x": pl.Enum(sizes)})),
        read_data(pd.DataFrame({"x": pd.Categorical(["NA", "S"], sizes, ordered=True)})),
    ):
        assert data.schema["x"] == Variable("x", sizes, declared=True) and data.codes.tolist() == [[3, 0]]


def test_missing_as_state():
    table = {"a": ["z", None, "?"], "b": ["missing", "x", None], "c": [1, 2, 1]}
    data = read_data(table, missing_as_state=True)
    assert data.states == {"a": ("z", "missing"), "b": ("missing", "x", "(missing)"), "c": ("1", "2")}
    assert data.schema["a"].blank_state == "missing" and not data.missing
    assert read_data(table, missing_as_state=["a"]).missing == 1
    binned = read_data({"x": [1, 5, None]}, bins={"x": [2]}, missing_as_state="x")
    assert cells(binned)["x"] == ["<=2", ">2", "missing"]


def test_ids_dates_and_free_text_are_left_out_unless_asked_for():
    lines = range(50)
    table = pl.DataFrame(
        {
            "number": [1000 + line for line in lines],
            "patient_id": [line // 2 * 13 for line in lines],
            "code": [f"{line * 31:05}" for line in lines],
            "day": [datetime.date(2024, 1, 1 + line % 3) for line in lines],
            "written": [f"{1 + line % 5} Mar 2024" for line in lines],
            "remark": [f"seen by nurse {line}" for line in lines],
            "nothing": [None for _ in lines],
            "nested": [[line] for line in lines],
            "height": [150 + line * 37 % 101 for line in lines],
        }
    )
    data, warned = heard(table)
    assert data.variables == ("height",) and all(repr(name) in warned for name in table.columns[:-1])
    assert [note.treatment for note in data.notes] == ["left out", "cluster", *["left out"] * 6, "binned"]
    asked, warned = heard(table, columns=["remark", "day", "number"], cluster=False)
    assert asked.schema.sizes == (50, 3, 4) and asked.states["day"][0] == "2024-01-01" and not warned
    for name, message in [("nothing", "has no values"), ("nested", "List values")]:
        with pytest.raises(HowsureError, match=message):
            read_data(table, columns=[name])


@pytest.mark.parametrize("lines", [1, 4, 7])
def test_a_small_table_of_distinct_values_is_kept(lines):
    data = read_data({"number": list(range(lines)), "kind": [f"kind {line}" for line in range(lines)]})
    assert data.schema.sizes == (lines, lines)


def test_weights():
    data = read_data({"x": ["a", "b", "c"], "n": [2, 0, 1.5]}, weights="n", weight_kind="counts")
    assert data.states == {"x": ("a", "b", "c")} and data.rows == 3.5 and data.notes[1].treatment == "weights"
    for bad, message in [(-1, "row 2 .* '-1'"), (None, "row 2 .* blank"), ("many", "row 2"), (0, "add up to 0")]:
        with pytest.raises(HowsureError, match=message):
            read_data({"x": ["a", "b"], "n": [0, bad]}, weights="n")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["Smokr"]}, "Did you mean 'Smoker'"),
        ({"states": {"Smokr": [1]}}, "Did you mean 'Smoker'"),
        ({"missing_as_state": ["Smokr"]}, "Did you mean 'Smoker'"),
        ({"wieghts": "n"}, "Did you mean 'weights'"),
        ({"weights": [1, 2]}, "name of the column"),
        ({"states": {"Smoker": "yes"}}, "as a list"),
        ({"states": {"Smoker": [1, "1.0"]}}, "twice"),
        ({"header": 0}, "True or False"),
        ({"encoding": "base64"}, "not a text encoding"),
        ({"separator": "::"}, "one character"),
        ({"decimal": ";"}, "decimal mark"),
        ({"bins": {"Smoker": 2}}, "row 1 has 'yes'"),
        ({"bins": 1}, "from 2"),
        ({"bins": {"Smoker": [2, 1]}}, "rising order"),
        ({"bins": "kmeans"}, "'width:4'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(HowsureError, match=message):
        as_dataset({"Smoker": ["yes", "no"]}, **options)


@pytest.mark.parametrize(
    "source", [3, None, [], [[1, 2]], np.ones((2, 2)), {"a": 1}, pd.DataFrame(), pd.Series([1]), "a,b\n1,2"]
)
def test_what_is_no_table(source):
    with pytest.raises(HowsureError):
        read_data(source)


def test_limits(monkeypatch):
    with pytest.raises(TooLargeError, match="10,000"):
        read_data({"x": [f"v{number}" for number in range(40_000)]}, columns=["x"])
    monkeypatch.setattr(scanning, "MAX_CODE_BYTES", 100)
    with pytest.raises(TooLargeError, match="50 rows of 1 variables takes 500 bytes"):
        read_data({"x": [1] * 50})


def test_only_the_wanted_columns_are_read():
    table = {"a": [1, 2], "junk": [None, None], "b": ["x", "y"]}
    for source in (table, read_data(table)):
        data = as_dataset(source, wanted=["b"])
        assert data.variables == ("b",) and [note.treatment for note in data.notes] == ["left out"] * 2 + ["states"]
        with pytest.raises(HowsureError, match="Did you mean 'b'"):
            as_dataset(source, wanted=["B"])
    with pytest.raises(HowsureError, match="read already"):
        as_dataset(read_data(table), weights="a")


@given(st.lists(st.sampled_from([1, 2.0, "10", "b", "None", True, None]), min_size=1), st.booleans(), st.booleans())
def test_new_rows_grow_the_states_as_reading_all_at_once_would(new, as_state, read_first):
    first = read_data({"x": ["2", "c"]}, missing_as_state=as_state)
    source = read_data({"x": new}, states={"x": [1, 2, 10, "b", "None", True]}) if read_first else {"x": new}
    more = as_dataset(source, wanted=["x"], known=first.schema, like=first.origin)
    whole = read_data({"x": ["2", "c", *new]}, missing_as_state=as_state)
    assert more.schema == whole.schema and (more.codes == whole.codes[:, 2:]).all()


def test_known_variables_keep_their_states_and_bins():
    known = Schema((Variable("vote", ("y", "n", "?"), declared=True), Variable("age", ("young", "old"), (40.0,))))
    data = as_dataset({"vote": ["?", "NA", "Y"], "age": [-5, "old", 400]}, known=known)
    assert data.schema == known and data.codes.tolist() == [[2, -1, 0], [0, 1, 1]]
    assert as_dataset({"vote": [None], "age": [None]}, known=known).missing == 2
    with pytest.raises(HowsureError, match="row 2 of column 'vote', 'maybe'"):
        as_dataset({"vote": ["y", "maybe", "perhaps"]}, known=known)
    with pytest.raises(HowsureError, match="row 1 of column 'age', 'ancient'"):
        as_dataset({"age": ["ancient"]}, known=known)
    with pytest.raises(HowsureError, match="raw numbers"):
        as_dataset(read_data({"age": [1, 2]}, bins={"age": [1]}), known=known)


def test_later_tables_are_read_like_the_first(tmp_path):
    path = saved(tmp_path, "?,3\n-,2\nx,1\n")
    first = read_data(path, header=False, na_values=["-"], weights="column_2")
    assert_same(as_dataset(path, known=first.schema, like=first.origin), first)
    assert as_dataset({"column_1": ["?"]}, known=first.schema, like=first.origin).rows == 1


@pytest.mark.parametrize("single", [pd.Series({"A": "a", "B": "x"}), pl.Series("A", ["a"]), pa.chunked_array([["a"]])])
def test_a_single_row_or_column_is_not_taken_for_a_table(single):
    with pytest.raises(HowsureError, match="one row or column"):
        read_data(single)


@pytest.mark.parametrize("convert", [pl.DataFrame.clone, pl.DataFrame.to_pandas])
def test_a_text_that_first_comes_late_in_a_frame_is_a_state(convert):
    texts = ["b", None, "a"] * 100 + ["late"]
    data = read_data(convert(pl.DataFrame({"Early": [*texts[:-1], "a"], "Late": texts})))
    assert data.states == {"Early": ("a", "b"), "Late": ("a", "b", "late")}
    assert data.codes.tolist() == [[1, -1, 0] * 100 + [last] for last in (0, 2)]

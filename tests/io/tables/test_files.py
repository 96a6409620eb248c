import csv
import gzip
import io
import multiprocessing
import os
import sys
import threading

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from howsure.core.errors import HowsureError, TooLargeError
from howsure.io.tables import read_data
from howsure.io.tables.sources import delimited
from tests.io.tables.helpers import assert_same, cells, heard, saved
from tests.support import shared

HEADER = ["town", "smoker", "dose", "weight"]
TOWNS = ["Köln", "New York", "O'Hare, IL", "天气"]
ROWS = [[TOWNS[i % 4], i % 3 == 0, [0.5, 1, None][i % 3], 900 + (i * 37 % 40) * 12.25] for i in range(40)]


@pytest.fixture(scope="module")
def expected():
    return read_data([dict(zip(HEADER, row, strict=True)) for row in ROWS])


def written(rows=ROWS, header=(HEADER,), number=str, **dialect):
    file = io.StringIO()
    spelt = [[number(cell) if type(cell) in (int, float) else cell for cell in row] for row in rows]
    csv.writer(file, **{"lineterminator": "\n"} | dialect).writerows([*header, *spelt])
    return file.getvalue()


def german(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


WAYS = {
    "plain": written(),
    "tabs": written(delimiter="\t"),
    "bars": written(delimiter="|"),
    "decimal commas": written(delimiter=";", number=lambda number: str(number).replace(".", ",")),
    "decimal commas and thousands": written(delimiter=";", number=german),
    "quoted decimal commas": written(number=german),
    "thousands": written(number="{:,.2f}".format),
    "exponents": written(number="{:e}".format),
    "byte-order mark": "\ufeff" + written(quoting=csv.QUOTE_ALL),
    "windows": written(lineterminator="\r\n"),
    "old mac": written(lineterminator="\r"),
    "no last newline": written().rstrip(),
    "single quotes": written(quotechar="'", quoting=csv.QUOTE_ALL),
    "spaces": written(delimiter=";", quoting=csv.QUOTE_ALL).replace(";", " ; "),
    "space separated": written(delimiter=" ", quoting=csv.QUOTE_ALL),
    "empty rows": "\n\n" + written().replace("\nKöln", "\n\n,,,\n  \nKöln") + "\n,,,\n",
    "title": "Clinic visits, 2024\n\n" + written(),
    "padded title": "Clinic visits,,,\nExported today,,,\n,,,\n" + written(),
    "title with as many cells": "Visits, by town, smoker, 2024\n\n" + written(),
    "gap below the header": written([]) + "\n" + written(header=()),
    "ruled header": written(header=[HEADER, ["---"] * 4], delimiter="|"),
    "comments": "# made by a tool, version 2\n# on Monday\n" + written(),
    "separator hint": "sep=;\n" + written(delimiter=";"),
    "last separator": written().replace("\n", ",\n"),
    "last separator below the header": written([]) + written(header=()).replace("\n", ",\n"),
    "pandas index": written([[i, *row] for i, row in enumerate(ROWS)], header=[["", *HEADER]]),
    "R row names": written([[i + 1, *row] for i, row in enumerate(ROWS)]),
    "gzip": gzip.compress(written().encode()),
}


@pytest.mark.parametrize("block", [None, 200])
@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_saving_gives_the_same_table(way, block, expected, tmp_path, monkeypatch):
    if block:
        monkeypatch.setattr(delimited, "BLOCK_SIZE", block)
    assert_same(read_data(saved(tmp_path, WAYS[way], "table.data")), expected)


def test_the_expected_table_is_as_written(expected):
    assert cells(expected)["town"] == [row[0] for row in ROWS]
    assert cells(expected)["dose"][:3] == ["0.5", "1", None]
    assert expected.states["weight"] == ("<=1020", "(1020, 1140]", "(1140, 1260]", ">1260")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "gb18030"])
def test_another_encoding_is_named_and_then_read(encoding, expected, tmp_path):
    path = saved(tmp_path, written().encode(encoding))
    with pytest.raises(HowsureError, match="encoding="):
        read_data(path)
    assert_same(read_data(path, encoding=encoding), expected)


def test_a_bad_byte_far_down_is_refused(tmp_path):
    with pytest.raises(HowsureError, match="encoding="):
        read_data(saved(tmp_path, b"a,b\n" + b"x,y\n" * 100_000 + b"x,\xe9\n"), columns=["a"])


def test_parquet_globs_and_lists_of_files(expected, tmp_path):
    frame = pl.DataFrame(ROWS, schema=HEADER, orient="row")
    frame.write_parquet(tmp_path / "all[1].parquet")
    assert_same(read_data(tmp_path / "all[1].parquet"), expected)
    frame.head(15).write_csv(tmp_path / "part2.csv")
    frame.tail(25).select(reversed(HEADER)).write_csv(tmp_path / "part10.csv")
    assert_same(read_data(tmp_path / "part*.csv"), expected)
    assert_same(read_data([tmp_path / "part2.csv", tmp_path / "part10.csv"]), expected)
    frame.drop("dose").write_csv(tmp_path / "part3.csv")
    with pytest.raises(HowsureError, match="only one has 'dose'"):
        read_data(tmp_path / "part*.csv")


def test_a_workbook_with_a_title_a_margin_and_more_sheets(expected, tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("blank")
        sheet = book.add_worksheet("visits")
        sheet.write(1, 1, "Clinic visits")
        for number, row in enumerate([HEADER, *ROWS[:20], [], *ROWS[20:]], 3):
            sheet.write_row(number, 1, row)
        book.add_worksheet("small").write_column(0, 0, ["x", 1e-12, 2.125])
    data, warned = heard(path)
    assert_same(data, expected)
    assert "sheet=" in warned and "Clinic visits" in warned
    assert_same(read_data(path, sheet="visits", skip_rows=3), expected)
    assert read_data(path, sheet=3, decimal=",").states == {"x": ("0.000000000001", "2.125")}
    with pytest.raises(HowsureError, match="Did you mean 'visits'"):
        read_data(path, sheet="visit")
    with pytest.raises(HowsureError, match="empty"):
        read_data(path, sheet="blank")


@pytest.mark.parametrize("way", ["plain", "gzip"])
def test_standard_input(way, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(saved(tmp_path, WAYS[way]).read_bytes())))
    assert_same(read_data("-"), expected)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe(expected, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=saved, args=(tmp_path, written(), "pipe"), daemon=True).start()
    assert_same(read_data(tmp_path / "pipe"), expected)


def test_no_header(expected, tmp_path):
    path = saved(tmp_path, written(header=()))
    data, warned = heard(path, header=False)
    assert data.variables == ("column_1", "column_2", "column_3", "column_4") and not warned
    assert (data.codes == expected.codes).all()
    assert "header=False" in heard(path)[1]
    assert read_data(saved(tmp_path, "column_2\nx\n"), header=False).states == {"column_2": ("x",)}


@pytest.mark.parametrize(
    ("content", "states"),
    [
        ("x\n1,5\n2\n2,25\n", ("1.5", "2", "2.25")),
        ("x\nA pos\nB neg\nA pos\n", ("A pos", "B neg")),
        ('x\n"a,b"\nc\n', ("a,b", "c")),
        ("x,y\n'tis,1\n90's,2\n", ("90's", "'tis")),
        ('x,y\n5" disk,1\n3" disk,2\n', ('3" disk', '5" disk')),
        ('x,y\n"two\r\nlines",1\n', ("two\nlines",)),
        ("x,y\n#1,a\n#2,b\n", ("#1", "#2")),
    ],
)
def test_awkward_small_files(content, states, tmp_path):
    assert read_data(saved(tmp_path, content)).states["x"] == states


def test_a_doubtful_number_stops_until_the_mark_is_given(tmp_path):
    path = saved(tmp_path, "x\ty\n1.234\ta\n850\tb\n")
    with pytest.raises(HowsureError, match=r"column 'x', '1.234'.*decimal="):
        read_data(path)
    assert read_data(path, decimal=".").states["x"] == ("1.234", "850")
    data, warned = heard(path, decimal=",")
    assert data.states["x"] == ("850", "1234") and not warned


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ('{"a": 1, "b": 2}\n{"a": 3, "b": 4}\n', "JSON"),
        ("a,b,a\n1,2,3\n", "more than one column named 'a'"),
        ("a,b\n1,2\n1,2\n1,2,3\n", "Line 4 .* 3 cells"),
        ("a,b,c\n1,2,3\n\n1,2,3\n1,2", "Line 5 .* 2 cells"),
        ('a,b\n1,2\n1,"open\n1,2\n', 'Line 3 .* " that is never closed'),
        ("a,b\n1,2\n3,4\na,b\n1,2\n", "Row 3 .* repeats the header"),
        (gzip.compress(written().encode())[:-20], "cut off"),
        (b"PK\x03\x04 and no more", "as a workbook"),
        (b"PAR1\x15\x00\x15 and no more", "Can't read"),
    ],
)
def test_broken_files_are_refused_with_the_cause(content, message, tmp_path):
    with pytest.raises(HowsureError, match=message):
        read_data(saved(tmp_path, content))


def test_paths_that_are_no_table(tmp_path, monkeypatch):
    for path, message in [(tmp_path, "folder"), (tmp_path / "no.csv", "No such"), (tmp_path / "*.csv", "No file")]:
        with pytest.raises(HowsureError, match=message):
            read_data(path)
    monkeypatch.setattr(delimited, "MAX_LINE_SIZE", 100)
    with pytest.raises(TooLargeError, match="limit"):
        read_data(saved(tmp_path, "a," * 100_000))


def outcome(path, block, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_SIZE", block)
        try:
            return cells(read_data(path, **options))
        except HowsureError as error:
            return str(error)


PIECES = st.sampled_from(["a", "b", "é", "12345678", "1234567", " ", "\t", ",", '"', '""', "\n", "\r\n", "'="])
TEXTS = st.lists(PIECES, max_size=4).map("".join)


@given(st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=12), TEXTS, st.integers(1, 80), st.booleans())
def test_the_size_of_the_blocks_changes_nothing(tmp_path_factory, rows, damage, block, keep):
    path = saved(tmp_path_factory.mktemp("t"), written([("p", "q"), *rows], header=["xy"]) + damage)
    options = {"separator": ",", "skip_rows": 0, "missing_as_state": keep}
    assert outcome(path, block, **options) == outcome(path, 10**6, **options)


def test_many_long_labels(tmp_path):
    labels = [f"a long label {number * 7 % 5000}" for number in range(70_000)]
    path = saved(tmp_path, "x,y\n" + "".join(f"{label},{label[-1]}\n" for label in labels))
    assert cells(read_data(path, columns=["x", "y"])) == {"x": labels, "y": [label[-1] for label in labels]}


@given(st.sampled_from(sorted(WAYS)), st.integers(0, 400), st.binary(max_size=3), st.integers(0, 2000))
def test_damaged_files_raise_only_our_errors(tmp_path_factory, way, place, damage, length):
    whole = WAYS[way] if isinstance(WAYS[way], bytes) else WAYS[way].encode()
    path = saved(tmp_path_factory.mktemp("t"), (whole[:place] + damage + whole[place + 1 :])[:length])
    assert outcome(path, 10**6)


def test_the_passenger_list():
    data, warned = heard(shared("tables/titanic-passengers.csv"))
    assert data.variables == ("Survived", "Pclass", "Sex", "Age", "SibSp", "Parch", "Fare", "Embarked")
    assert all(name in warned for name in ("PassengerId", "Name", "Ticket", "Cabin"))
    notes = {note.column: note for note in data.notes}
    assert len(notes) == 12 and (notes["Age"].treatment, notes["Age"].missing) == ("binned", 177)
    assert data.schema["Age"].index(8) == 0
    women = pl.DataFrame(cells(data)).filter(Sex="female")
    assert (women["Survived"] == "1").mean() == pytest.approx(233 / 314)


def test_the_other_public_tables():
    counts, warned = heard(shared("tables/titanic-counts.csv"), weights="People")
    assert (counts.rows, counts.schema.sizes, warned) == (2201, (4, 2, 2, 2), "")
    assert "weights='People'" in heard(shared("tables/titanic-counts.csv"))[1]

    coronary = read_data(shared("tables/coronary.csv"))
    assert coronary.rows == 1841 and coronary.states["Pressure"] == ("<140", ">140") and "M. Work" in coronary.variables

    heart, warned = heard(shared("tables/processed.cleveland.data"), header=False)
    assert (heart.rows, heart.missing, len(heart.variables)) == (303, 6, 14) and "6 cells of '?'" in warned
    assert heart.states["column_13"] == ("3", "6", "7")
    with pytest.raises(HowsureError, match="header=False"):
        read_data(shared("tables/processed.cleveland.data"))

    votes = read_data(shared("tables/house-votes-84.data"), na_values=[])
    assert votes.states["el-salvador-aid"] == ("?", "n", "y") and not votes.missing


@given(st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=12), st.sampled_from(",;\t§"), st.integers(1, 80))
def test_cells_are_those_that_the_csv_module_wrote(tmp_path_factory, rows, separator, block):
    rows = [(f"p{first}q", f"p{second}q") for first, second in rows]
    path = saved(tmp_path_factory.mktemp("t"), written(rows, header=["xy"], delimiter=separator))
    texts = [[cell.replace("\r\n", "\n") for cell in column] for column in zip(*rows, strict=True)]
    states = {name: sorted(set(own)) for name, own in zip("xy", texts, strict=True)}
    assert list(outcome(path, block, separator=separator, skip_rows=0, states=states).values()) == texts


def test_a_ragged_line_is_numbered_in_any_block(tmp_path):
    path = saved(tmp_path, "Title\n\na,b\n" + '1,"two\nlines"\n\n' * 30 + "1,2,3\n" + "1,2\n" * 30)
    assert all(outcome(path, block).startswith("Line 94 ") for block in (7, 50, 10**6))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_files_are_read_in_a_forked_child(tmp_path):
    frame = pl.DataFrame({"x": [f"{line},5 kg" for line in range(3000)], "y": ["a", "b", None] * 1000})
    frame.write_csv(tmp_path / "t.csv")
    frame.write_parquet(tmp_path / "t.parquet")
    frame.write_excel(tmp_path / "t.xlsx")
    paths, context = sorted(tmp_path.iterdir()), multiprocessing.get_context("fork")
    here = [read_data(path).schema for path in paths]
    with context.Pool(1) as pool:
        assert [data.schema for data in pool.map_async(read_data, paths).get(60)] == here == [here[0]] * 3

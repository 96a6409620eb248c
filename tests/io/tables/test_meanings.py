"""Columns that are easy to misread: each is read rightly, or stops with the option that settles it."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import howsure as hs
from howsure.core.errors import HowsureError
from howsure.io.tables import as_dataset, decode, encode_rows, read_data
from tests.io.tables.helpers import cells, heard, saved
from tests.saved import members_of
from tests.support import shared

AGES = [20 + line * 7 % 60 for line in range(120)]


def column_file(folder, texts, separator="\t"):
    return saved(folder, f"x{separator}y\n" + "".join(f'"{text}"{separator}a\n' for text in texts))


@pytest.mark.parametrize(
    ("form", "separator"),
    [("{:,}", ","), ("${:,}.00", "\t"), ("{} mg/dl", ","), ("{}kg", ";"), ("EUR {}", "\t"), ("{} %", "|")],
)
def test_marks_and_units_leave_the_number(form, separator, tmp_path):
    amounts = [450 + 131 * line % 3000 for line in range(60)]
    assert read_data(column_file(tmp_path, map(form.format, amounts), separator)).numbers["x"].tolist() == amounts


def test_full_width_digits_are_digits():
    wide = "\uff13\uff18\uff0e\uff15"
    assert read_data({"x": [wide, *AGES]}).numbers["x"][0] == 38.5
    assert read_data({"x": [wide[0], "3", "4"]}).states["x"] == ("3", "4")


def test_a_mark_is_judged_by_the_whole_column(tmp_path):
    amounts = [1001 + 7 * line for line in range(20_000)]
    texts = [f"{amount:,}".replace(",", ".") for amount in amounts]
    with pytest.raises(HowsureError, match=r"column 'x', '\d+\.\d{3}'.*decimal="):
        read_data(column_file(tmp_path, texts))
    assert read_data(column_file(tmp_path, texts), decimal=",").numbers["x"].tolist() == amounts
    assert read_data(column_file(tmp_path, [*texts, "1.250.000"])).numbers["x"][:-1].tolist() == amounts
    assert read_data(column_file(tmp_path, [*texts, "0.125"])).numbers["x"][0] == 1.001
    assert read_data(column_file(tmp_path, texts, ",")).numbers["x"][0] == 1.001


def test_later_rows_are_read_with_the_first_tables_mark_and_unit(tmp_path):
    first = read_data(column_file(tmp_path, [f"{age},5 kg" for age in AGES]))

    def numbers(text):
        return next(encode_rows(column_file(tmp_path, [text]), first.schema, first.origin))[1].numbers["x"].tolist()

    assert numbers("1.200") == [1200] and numbers("70 KG") == [70]
    with pytest.raises(HowsureError, match=r"mixes units.*150 lb"):
        numbers("150 lb")
    with pytest.raises(HowsureError, match=r"999 lies apart"):
        numbers("999")


@given(st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=6), st.sampled_from([",.", ".,", " ,", "'."]))
def test_any_grouping_gives_the_number(cents, marks):
    texts = [f"{own / 100:,.2f}".translate(str.maketrans(",.", marks)) for own in cents]
    assert list(map(float, cells(read_data({"x": texts}, bins={"x": "none"}))["x"])) == [own / 100 for own in cents]


@pytest.mark.parametrize("codes", [[999], [-99], [99] * 8, [-1] * 8, [9998, 9999], [999.9] * 2, [-9, 888]])
def test_a_code_among_numbers_stops(codes):
    table = {"Age": AGES + codes}
    with pytest.raises(HowsureError, match=rf"column 'Age', .*{codes[-1]} lies apart.*na_values="):
        read_data(table)
    assert read_data(table, na_values={"Age": codes}).missing == len(codes)
    assert read_data(table, na_values={"Age": []}).missing == 0


@pytest.mark.parametrize("seed", range(5))
def test_ordinary_numbers_do_not_stop(seed):
    random = np.random.default_rng(seed)
    for lines in (20, 60, 400):
        table = {
            "score": np.minimum(random.normal(80, 15, lines), 100).round(),
            "change": random.normal(6, 4, lines).round(),
            "cost": random.lognormal(4, 1.5, lines).round(),
            "visits": random.poisson(0.4, lines),
            "ratio": random.uniform(1, 9, lines).round(3),
        }
        assert len(read_data(table).variables) == 5


def test_the_name_of_a_bin_is_no_range():
    data = read_data({"x": AGES})
    again = as_dataset({"x": [data.states["x"][0], data.states["x"][-1], None, "21"]}, known=data.schema)
    assert again.codes.tolist() == [[0, 3, -1, 0]] and np.isnan(again.numbers["x"][:3]).all() and not again.bounds


@pytest.mark.parametrize(
    "extra",
    [[("Gesamt", "", 37)], [("Kokku", "", 37)], [("Kokku", "kõik", 37)], [("a Total", "x", 12)],
     [("a", "", 12), ("b", "", 25)], [("a", "Total", 12), ("b", "Total", 25)], [("合計", "x", 36)]],
)  # fmt: skip
def test_total_rows_stop(extra):
    rows = [("a", "x", 5), ("a", "y", 7), ("b", "x", 11), ("b", "y", 14), *extra]
    with pytest.raises(HowsureError, match=r"Row 5, .* looks like a total.*states="):
        read_data(pl.DataFrame(rows, ["g", "h", "n"], orient="row"), weights="n")


def test_a_total_below_cases_stops_and_a_state_named_total_does_not():
    with pytest.raises(HowsureError, match=r"Row 121, with '\d+' in column 'Age', looks like a total"):
        read_data({"Age": [*AGES, sum(AGES)]})
    assert read_data({"Knee": ["Partial", "Total"] * 5}).states == {"Knee": ("Partial", "Total")}
    assert read_data({"Knee": ["Partial", "Total"] * 2, "Sex": list("ffmm"), "n": [4, 9, 6, 8]}, weights="n").rows == 27


def test_error_cells_and_dashes():
    errors = ["#N/A", "#WERT!", "#NAME?", "#¡DIV/0!", "Err:502", ".", "-", "—", "n.a."]
    assert read_data({"x": ["yes", "no", *errors]}).missing == len(errors)
    for states in (["+", "-", "++"], ["x", "-"], ["#1", "#2", "#hash"], ["-", "1+", "2+"]):
        assert cells(read_data({"x": states}))["x"] == states


def test_a_star_is_missing_unless_it_is_a_mark_of_its_own():
    assert read_data({"x": ["1", "2", "3", "*"]}).missing == read_data({"x": [*AGES, "***"]}).missing == 1
    for states in (["*", "**", "ns", "n/t"], ["*", "ns"], ["*", None]):
        assert cells(read_data({"x": states}))["x"] == states


@pytest.mark.parametrize("cell", [np.inf, "-Inf", "Infinity", "1e999"])
def test_an_infinity_among_numbers_stops(cell):
    table = {"x": [*AGES, cell]}
    with pytest.raises(HowsureError, match=rf"Row 121 of column 'x'.*na_values=\{{'x': \['{float(cell)}'\]"):
        read_data(table)
    assert read_data(table, na_values={"x": [float(cell)]}).missing == 1
    assert read_data(table, bins={"x": 4}).codes[0, -1] == (3 if float(cell) > 0 else 0)


def test_measurements_may_be_padded_with_zeros_but_many_codes_still_stop():
    texts = [f"{36 + line % 30 / 10:.{1 + line % 7 // 4}f}" for line in range(90)]
    assert read_data({"x": texts}).numbers["x"].tolist() == list(map(float, texts))
    codes = [f"{group}.{part}" for group in (250, 401, 414, 428) for part in ("0", "00", "1", "2", "9")]
    for table in ({"x": codes * 3}, {"Diagnosis": texts}):
        with pytest.raises(HowsureError, match="may be different codes"):
            read_data(table)


def test_codes_that_look_like_decimals():
    table = {"code": ["1.1", "1.10", "1.2", "1.10"]}
    with pytest.raises(HowsureError, match=r"'code' has '1.1', '1.10'.*bins="):
        read_data(table)
    kept = read_data(table, bins={"code": "none"})
    assert cells(kept) == cells(read_data(table, states={"code": ["1.1", "1.10", "1.2"]})) == table
    assert cells(as_dataset({"code": ["1.10", "1.20"]}, known=kept.schema))["code"] == ["1.10", "1.20"]
    assert read_data(table, decimal=".").states == {"code": ("1.1", "1.2")}


def test_case_that_may_matter():
    assert len(read_data({"x": ["RrYy", "rryy", "RRYY", "Rryy"]}).states["x"]) == 4
    assert len(read_data({"x": ["Y", "y", "N", "n"] * 5}).states["x"]) == 2
    with pytest.raises(HowsureError, match=r"'x' has 'Mg', 'mg'.*states="):
        read_data({"x": ["Mg", "mg"] * 5})


@pytest.mark.parametrize("states", [["NA", "DE", "ZA"], ["NA", "EMEA", "APAC"], ["Na", "K", "Cl"]])
def test_na_among_codes_stops(states):
    with pytest.raises(HowsureError, match=rf"column 'x', '{states[0]}'.*na_values="):
        read_data({"x": states})
    assert cells(read_data({"x": states}, na_values={"x": []}))["x"] == states
    assert read_data({"x": states}, na_values=["NA"]).missing == read_data({"x": ["NA", "YES", "NO"]}).missing == 1


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("contact", [f"{name}@example.org" for name in "abc"] * 4),
        ("Patient No", [4, 9, 17] * 4),
        ("Name", ["Ann Lee", "Bo Chan", "Cy Diaz", "Di Eze"]),
        ("chart", [f"K-{1000 + line}" for line in range(30)] * 3),
        ("nhs", [4_000_000_007 + 991 * line for line in range(30)] * 2),
        ("Subject", [f"S{line}" for line in range(6)] * 5),
    ],
)
def test_identifiers_stay_out_of_the_model(name, values, tmp_path):
    model = hs.fit({name: values, "HIV": [["pos", "neg"][line % 2] for line in range(len(values))]})
    model.save(tmp_path / "model.howsure")
    saved = members_of(tmp_path / "model.howsure")
    assert list(model.variables) == ["HIV"] and f'"{values[0]}"'.encode() not in saved["model.json"]


def test_small_codes_under_such_names_are_variables():
    table = {"treatment_id": [1, 2, 3] * 4, "patient": ["in", "out"] * 6, "subject": ["art", "law"] * 6}
    data, said = heard(table)
    assert len(data.variables) == 3 and data.design is None and not said


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("kind", ["pandas", "arrow", "parquet"])
def test_categories_keep_their_unseen_states(kind, ordered, tmp_path):
    frame = pd.DataFrame({"Event": pd.Categorical(["no"] * 20, ["no", "yes"], ordered=ordered)})
    frame.to_parquet(tmp_path / "events.parquet")
    table = {"pandas": frame, "arrow": pa.table(frame), "parquet": tmp_path / "events.parquet"}[kind]
    assert read_data(table).states == {"Event": ("no", "yes")}


@pytest.mark.parametrize("kind", ["pandas", "arrow", "parquet"])
def test_categories_keep_their_order_and_are_no_numbers(kind, tmp_path):
    sizes = pd.Categorical(["L", "S"] * 30, ["S", "M", "L"])
    frame = pd.DataFrame({"Size": sizes, "Site": [str(line % 15) for line in range(60)], "Ward": ["w10", "w2"] * 30})
    (frame := frame.astype("category")).to_parquet(tmp_path / "beds.parquet")
    data = read_data({"pandas": frame, "arrow": pa.table(frame), "parquet": tmp_path / "beds.parquet"}[kind])
    assert data.states == {"Size": ("S", "M", "L"), "Site": tuple(map(str, range(15))), "Ward": ("w2", "w10")}
    assert as_dataset({"Size": ["XL"]}, known=data.schema).states == {"Size": ("S", "M", "L", "XL")}


def test_an_enum_in_parquet_keeps_its_order(tmp_path):
    pl.DataFrame({"x": ["S"]}, {"x": pl.Enum(["S", "M", "L"])}).write_parquet(tmp_path / "sizes.parquet")
    assert read_data(tmp_path / "sizes.parquet").states == {"x": ("S", "M", "L")}


def test_later_rows_match_columns_in_case_and_spacing():
    model = hs.fit(
        {"Blood Pressure": ["high", "high", "low"] * 9, "Ill": ["y", "y", "n"] * 9},
        "[Blood Pressure][Ill|Blood Pressure]",
    )
    rows = pl.DataFrame({"blood_pressure": ["high", "low", None], "ILL": [None, "n", "n"]})
    assert model.predict(rows, "Ill")["predicted Ill"].to_list() == ["y", "n", "y"]
    assert model.impute(rows).to_dict(as_series=False) == {"blood_pressure": ["high", "low", "low"], "ILL": list("ynn")}
    assert model.update(rows[1]).rows == model.update(read_data(rows[1])).rows == 28
    with pytest.raises(HowsureError, match="Did you mean 'Blood Presure'"):
        model.update({"Blood Presure": ["low"], "Ill": ["n"]})


def test_a_dataset_is_binned_again_from_its_numbers():
    known, data = read_data({"x": AGES}).schema, read_data({"x": [*range(10, 70, 2), None]})
    for again in (as_dataset(data, known=known), next(encode_rows(data, known, data.origin))[1]):
        np.testing.assert_array_equal(again.numbers["x"], data.numbers["x"])
        assert again.codes[0].tolist() == [*(known["x"].index(age) for age in range(10, 70, 2)), -1]
    labelled = as_dataset(decode(data.schema, data.codes), known=data.schema)
    assert np.isnan(labelled.numbers["x"]).all()


def test_the_option_types_load_no_parser():
    code = "import sys; from howsure.io.tables import ReadOptions, scan; print({'polars', 'pyarrow'} & {*sys.modules})"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


@pytest.mark.parametrize(
    ("name", "options", "outcome"),
    [
        ("rents-dots.tsv", {}, "'Rent'.*decimal="),
        ("counts-dots.tsv", {"weights": "n"}, "'1.200'.*decimal="),
        ("age-999.csv", {}, "'Age', 999.*na_values="),
        ("total.csv", {"weights": "n"}, "'Total' in column 'Group'"),
        ("subtotals.csv", {"weights": "n"}, "'A Total' in column 'Group'"),
        ("negative-codes.dta", {}, "'ok'.*'Do not know'.*na_values="),
        ("infinite.csv", {}, "'Ratio' has 'inf'.*na_values="),
        ("stars.txt", {}, ((3, 2), 23)),
        ("temperatures.csv", {}, ((4, 2), 0)),
        ("merged-footnote.xlsx", {}, ((2, 2), 0)),
        ("hidden-sheet.xlsx", {}, ((2, 2), 0)),
        ("stray-cell.xlsx", {}, "XFD1048576"),
        ("diagnosis-codes.csv", {}, "'ICD'.*bins="),
        ("region-na.csv", {}, "'Region', 'NA'.*na_values="),
        ("diagnosis-codes.csv", {"bins": {"ICD": "none"}}, ((5, 2), 0)),
        ("incomes-commas.csv", {}, ((4, 2), 0)),
        ("code-and-na.csv", {"na_values": {"Age": [-999]}}, ((2, 2), 133)),
        ("merged-cells.xlsx", {"columns": ["Site"]}, ((2,), 0)),
        ("error-cells.csv", {}, ((2, 2), 40)),
        ("units.csv", {}, ((4, 2), 0)),
        ("genotypes.csv", {}, ((3, 2), 0)),
        ("repeated-ids.csv", {}, ((2, 3), 0)),
        ("emails.csv", {}, ((2,), 0)),
    ],
)
def test_the_awkward_files(name, options, outcome):
    if isinstance(outcome, str):
        with pytest.raises(HowsureError, match=outcome):
            read_data(shared(f"awkward/{name}"), **options)
    else:
        data = read_data(shared(f"awkward/{name}"), **options)
        assert (data.schema.sizes, data.missing) == outcome


@pytest.mark.parametrize("name", ["DOB", "visit_dt", "Geburtsdatum", "admitted", "signed_on", "salary", "amount owed"])
def test_a_spreadsheets_day_numbers_are_dates_only_under_a_dates_name(name):
    data = read_data({name: [44_000 + 7 * day for day in range(30)] * 2, "Ill": ["yes", "no"] * 30})
    assert (name in data.variables) == (name in ("salary", "amount owed"))

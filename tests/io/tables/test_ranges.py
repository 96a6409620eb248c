"""Cells that are known only as a range, and times that a status censors."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from numpy.testing import assert_array_equal

import howsure as hs
from howsure import HowsureError, read_data
from howsure.cli.reading import reading_options
from howsure.io.tables import as_dataset, encode_rows, scan
from howsure.io.tables.sources import delimited, source
from tests.io.tables.helpers import cells, heard, saved
from tests.support import shared

INF, NAN = np.inf, np.nan
TIMES = [3 + line * 37 % 200 for line in range(60)]
STUDY = {"time": TIMES, "status": [0, 1, 1] * 20, "arm": ["a", "b"] * 30}
RIVALS = STUDY | {"status": ["none", "death", "relapse"] * 20}
BY_STATUS = {"time": {"status": 0}}


def below(number):
    return np.nextafter(number, -INF)


def note(data, column):
    return next(own for own in data.notes if own.column == column)


def later(first, rows, **options):
    return as_dataset(rows, wanted=first.variables, known=first.schema, like=first.origin, **options)


def to_predict(first, rows, **options):
    return next(encode_rows(rows, first.schema, first.origin, **options))[1]


def test_limits_among_numbers_are_ranges():
    limits = ["365+", ">365", ">= 365", "≥365", "<5", "<=0.5", "≤5", "12 +"]
    data = read_data({"x": [*limits, None, *TIMES]})
    assert_array_equal(data.bounds["x"][0, :9], [365, 365, below(365), below(365), -INF, -INF, -INF, 12, NAN])
    assert_array_equal(data.bounds["x"][1, :9], [INF, INF, INF, INF, below(5), 0.5, 5, INF, NAN])
    assert np.isnan(data.bounds["x"][:, 9:]).all() and np.isnan(data.numbers["x"][:9]).all()
    assert (data.codes[0, :9] == -1).all() and data.schema == read_data({"x": TIMES}).schema
    assert note(data, "x").missing == 1 and note(data, "x").detail.endswith(", 8 censored")


def test_a_limit_has_the_columns_marks_and_unit():
    assert_array_equal(read_data({"x": ["<0,5 mg", "1,5 mg", "2 mg"]}).bounds["x"][:, 0], [-INF, below(0.5)])


@pytest.mark.parametrize("texts", [["1", "2", "2+", "3"], ["<0.5", "0.7"]])
def test_a_column_with_ranges_is_a_number_however_few_its_values(texts):
    data = read_data({"x": texts * 5})
    assert data.schema["x"].grid.points == tuple(float(own) for own in texts if own[-1].isdigit() and own[0] != "<")


@pytest.mark.parametrize(
    "texts",
    [["<140", ">140"], [f"{age}+" for age in range(15)], ["0", "1", "2", "3+"], ["0", "1+", "2+"],
     ["4-", "4", "4+", "5"], ["<5", "5", "6-9", "10+"]],
)  # fmt: skip
def test_labels_of_classes_stay_states(texts):
    data = read_data({"x": texts * 3})
    assert cells(data)["x"] == texts * 3 and not data.bounds


def test_a_range_within_one_of_the_users_bins_is_in_that_bin():
    table = {"x": ["<3", "300+", *TIMES]}
    plain = read_data(table, bins={"x": [3, 100]})
    assert plain.codes[0, :2].tolist() == [0, 2] and not plain.bounds and plain.schema["x"].grid is None
    kept = read_data({"x": ["50+", *TIMES]}, bins={"x": [100]})
    assert kept.schema["x"].cuts == (100,) and kept.schema["x"].grid and kept.bounds["x"][0, 0] == 50
    with pytest.raises(HowsureError, match="'>500' has none"):
        read_data(table, bins={"x": [500]})
    with pytest.raises(HowsureError, match="only by the bins"):
        later(plain, {"x": ["50+"]})
    with pytest.raises(HowsureError, match=r"row 2 .*50\+ is only a limit"):
        to_predict(plain, {"x": ["150+", "50+"]})


def test_a_status_censors_its_time_and_is_no_variable():
    data = read_data(STUDY | {"status": [0, 1, None] * 20, "time": [None, *TIMES[1:]]}, censored=BY_STATUS)
    assert data.variables == ("time", "arm") and note(data, "status").treatment == "censoring"
    assert_array_equal(data.bounds["time"][:, :4], [[NAN, NAN, TIMES[2], TIMES[3]], [NAN, NAN, INF, INF]])
    assert_array_equal(data.numbers["time"][:4], [NAN, TIMES[1], NAN, NAN])
    assert (data.codes[0] == -1).tolist() == [True, False, True] * 20
    assert data.schema["time"] == read_data({"time": TIMES[1::3]}).schema["time"]
    assert note(data, "time").missing == 1 and note(data, "time").detail.endswith(", 39 censored")


def test_a_time_with_few_values_or_counts_is_still_a_number():
    table = {"time": [1, 2, 2, 3], "status": [1, 1, 0, 0], "n": [10, 30, 5, 55]}
    grid = read_data(table, censored=BY_STATUS, weights="n").schema["time"].grid
    assert (grid.points, grid.masses) == ((1, 2), (0.25, 0.75))


def test_bins_by_a_rule_come_from_the_exact_times():
    table = STUDY | {"arm": ["a" if time < 100 else "b" for time in TIMES]}
    data = read_data(table, censored=BY_STATUS, bins={"time": "mdl:arm"})
    assert data.schema["time"].cuts == (100,) and data.schema["time"].grid


def test_several_kinds_of_event_are_the_states_of_the_status():
    data, said = heard(RIVALS, censored={"time": {"status": "none"}}, missing_as_state=True)
    assert cells(data)["status"] == [None, "death", "relapse"] * 20 and data.states["status"] == ("death", "relapse")
    assert (note(data, "status").missing, note(data, "status").detail, said) == (0, "2 states, 20 censored", "")
    assert cells(later(data, {"time": [5, 6], "status": ["none", "death"], "arm": ["a", "a"]}))["status"] == [
        None,
        "death",
    ]
    assert read_data(RIVALS, censored={"time": {"status": ["none", "relapse"]}}).variables == ("time", "arm")
    assert (
        note(as_dataset(RIVALS, wanted=["time"], censored={"time": {"status": "none"}}), "status").treatment
        == "censoring"
    )


def test_each_time_has_its_own_status():
    table = {"rtime": TIMES, "recur": [True, False] * 30, "dtime": TIMES, "death": STUDY["status"]}
    with pytest.raises(HowsureError, match=r"censored=\{'rtime': \{'recur': CODE\}, 'dtime': \{'death': CODE\}\}"):
        read_data(table)
    data = read_data(table, censored={"rtime": {"recur": False}, "dtime": {"death": 0}})
    assert {name: int((own[1] == INF).sum()) for name, own in data.bounds.items()} == {"rtime": 30, "dtime": 20}
    assert "'rtime' looks like a follow-up time" in heard(table, censored={"dtime": {"death": 0}})[1]


@pytest.mark.parametrize("code", [0, "alive"])
def test_a_labelled_status_goes_by_its_code_or_its_label(code, tmp_path):
    labels = {"status": {0: "alive", 1: "dead"}}
    pyreadstat.write_sav(pd.DataFrame(STUDY), tmp_path / "s.sav", variable_value_labels=labels)
    data = read_data(tmp_path / "s.sav", censored={"time": {"status": code}})
    assert_array_equal(data.bounds["time"], read_data(STUDY, censored=BY_STATUS).bounds["time"])
    assert_array_equal(later(data, STUDY).bounds["time"], data.bounds["time"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"censored": True}, "must map each time"),
        ({"censored": {"time": "status"}}, "must map each time"),
        ({"censored": {"time": {"time": 0}}}, "both a time and a status"),
        ({"censored": {"time": {"statsu": 0}}}, "Did you mean 'status'"),
        ({"censored": {"time": {"status": 2}}}, "No row of 'status' has '2': its values are '0', '1'"),
        ({"censored": {"time": {"status": [0, 1]}}}, "Every value of 'time' is censored"),
        ({"censored": {"arm": {"status": 0}}}, "'arm' is to be binned as numbers"),
        ({"censored": BY_STATUS, "bins": {"time": "none"}}, "must be a number"),
        ({"censored": BY_STATUS, "weights": "status"}, "how rows were sampled"),
        ({"censored": BY_STATUS, "columns": ["status", "arm"]}, "'time', which is not used"),
        ({"censored": BY_STATUS, "wanted": ["time", "status"]}, "'status' has one kind of event.*out of the graph"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(HowsureError, match=message):
        as_dataset(STUDY, **options)


def test_later_rows_are_read_alike(tmp_path):
    first = read_data(STUDY, censored=BY_STATUS)
    assert first.origin.censored == (("time", "status", "0"),)
    rows = {"Time": [7, 8, 9], "STATUS": [0, 1, None], "arm": list("aab")}
    for data in (
        later(first, rows),
        to_predict(first, rows),
        later(first, read_data(rows, censored={"Time": {"STATUS": 0}})),
    ):
        assert_array_equal(data.bounds["time"], [[7, NAN, 9], [INF, NAN, INF]])
        assert_array_equal(data.numbers["time"], [NAN, 8, NAN])
    assert_array_equal(to_predict(first, first).bounds["time"], first.bounds["time"])
    assert to_predict(first, {"time": [7]}).numbers["time"].tolist() == [7]
    assert to_predict(first, {"status": [0], "arm": ["b"]}).codes.tolist() == [[-1], [1]]
    assert not later(first, {"time": [7], "arm": ["a"]}, censored=False).bounds
    with pytest.raises(HowsureError, match="no column 'status', which told"):
        later(first, {"time": [7], "arm": ["a"]})
    for read in (later, to_predict):
        with pytest.raises(HowsureError, match="'status' has '2', but in the model's rows an event was '1'"):
            read(first, rows | {"STATUS": [1, 2, 2]})
    with pytest.raises(HowsureError, match="read without that"):
        later(first, read_data(STUDY, censored=False))


@pytest.mark.parametrize("censored", [BY_STATUS, False])
def test_a_saved_model_remembers(censored, tmp_path):
    model = hs.fit(STUDY, "[arm][time]", censored=censored)
    model.save(tmp_path / "m.howsure")
    assert hs.load(tmp_path / "m.howsure")._fit.origin == model._fit.origin


def test_bounds_follow_their_lines(tmp_path, monkeypatch):
    frame = pl.concat([pl.DataFrame(STUDY)] * 40)
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 4000)
    monkeypatch.setattr(source, "CHUNK_CELLS", 1000)
    whole = read_data(frame, censored=BY_STATUS)
    for table in (saved(tmp_path, frame.write_csv()), dd.from_pandas(frame.to_pandas(), 3), whole):
        read = scan(table, **{} if table is whole else {"censored": BY_STATUS})
        parts = [chunk.bounds["time"] for chunk in read.chunks()]
        assert read.has_blanks and len(parts) > 1
        assert_array_equal(np.hstack(parts), whole.bounds["time"])
        assert_array_equal(read.dataset().bounds["time"], whole.bounds["time"])
    assert_array_equal(whole.take(np.array([3, 1])).bounds["time"], [[TIMES[3], NAN], [INF, NAN]])
    assert not whole.select(["arm"]).bounds and whole.select(["arm", "time"]).bounds.keys() == {"time"}


@pytest.mark.parametrize(
    ("time", "status", "values"),
    [
        ("AVAL", "CNSR", [0, 1]),
        ("futime", "fustat", [0, 1]),
        ("OS_MONTHS", "OS_STATUS", ["0:LIVING", "1:DECEASED"]),
        ("PFS.time", "PFS", [0, 1]),
        ("duration", "observed", [True, False]),
        ("Survival time (days)", "Outcome", ["Alive", "Dead"]),
        ("hours", "failed", ["yes", "no"]),
        ("time_to_relapse", "relapse", [0, 1]),
    ],
)
def test_a_follow_up_stops_where_its_time_is_used(time, status, values):
    table = {time: TIMES, status: values * 30, "arm": STUDY["arm"]}
    for columns in (None, [time, "arm"]):
        with pytest.raises(HowsureError) as error:
            read_data(table, columns=columns)
        assert f"censored={{{time!r}: {{{status!r}: CODE}}}} (--censored '{time}:{status}=CODE')" in str(error.value)
    assert read_data(table, columns=[status, "arm"]).variables == (status, "arm")
    assert read_data(table, censored=False).variables == (time, status, "arm")


@pytest.mark.parametrize(
    ("time", "status", "values"),
    [
        ("months", "last seen as", ["alive", "dead"]),
        ("t", "cens", [0, 1]),
        ("days on study", "censor", [0, 1]),
        ("Laufzeit", "Ende", ["failure", "censored"]),
    ],
)
def test_a_follow_up_under_unusual_names_stops_too(time, status, values):
    table = {time: TIMES, status: values * 30, "arm": STUDY["arm"]}
    with pytest.raises(HowsureError, match=f"--censored '{time}:{status}=CODE'"):
        read_data(table)
    assert read_data(table, censored=False).variables == tuple(table)


@pytest.mark.parametrize(
    "table",
    [
        {"age in years": TIMES, "fate": ["alive", "dead"] * 30},
        {"income": TIMES, "censor": [0, 1] * 30},
        {"duration": TIMES, "status": [1, 2, 3] * 20},
        {"time": TIMES, "status": ["single", "married"] * 30},
        {"time": TIMES, "marital status": [0, 1] * 30},
        {"time": [0, 1, 2, 3] * 15, "status": [0, 1] * 30},
        {"time": TIMES, "event": ["100 m", "200 m"] * 30},
        {"protime": TIMES, "status": [0, 1] * 30},
    ],
)
def test_other_times_do_not_stop(table):
    assert read_data(table).variables == tuple(table)


@pytest.mark.parametrize(
    ("name", "time", "status", "code", "stays"),
    [
        ("tables/lung.csv", "time", "status", 1, False),
        ("tables/rotterdam.csv", "dtime", "death", 0, False),
        ("tables/mgus.csv", "months", "event", "none", True),
        ("many/KMsurv--channing.csv.gz", "time", "death", 0, False),
        ("many/KMsurv--kidney.csv.gz", "time", "delta", 0, False),
        ("many/rpart--stagec.csv.gz", "pgtime", "pgstat", 0, False),
        ("many/survival--pbc.csv.gz", "time", "status", 0, True),
    ],
)
def test_real_follow_ups(name, time, status, code, stays):
    with pytest.raises(HowsureError, match=f"--censored '{time}:{status}=CODE'"):
        read_data(shared(name))
    data, frame = read_data(shared(name), censored={time: {status: code}}), pd.read_csv(shared(name))
    assert_array_equal(data.bounds[time][0], frame[time].where(frame[status] == code))
    assert (status in data.variables) == stays


@pytest.mark.parametrize(
    "name",
    ["tables/german-credit.csv", "tables/respiratory.csv", "many/modeldata--credit_data.csv.gz",
     "many/fpp3--boston_marathon.csv.gz", "many/COUNT--medpar.csv.gz"],
)  # fmt: skip
def test_real_tables_without_censoring(name):
    assert not read_data(shared(name)).bounds


def test_a_detection_limit():
    path = shared("awkward/below-limit.csv")
    assert_array_equal(read_data(path).bounds["CRP"][1], np.where(pd.read_csv(path)["CRP"] == "<5", below(5), NAN))


def test_the_flags(run, tmp_path):
    assert reading_options({"censored": ["t:s=0", 'u:e=none,"lost, alive"']})["censored"] == {
        "t": {"s": ["0"]},
        "u": {"e": ["none", "lost, alive"]},
    }
    fit = (
        "fit",
        saved(tmp_path, pl.DataFrame(STUDY).write_csv()),
        "--structure",
        "[arm][time]",
        "-o",
        tmp_path / "m.howsure",
    )
    assert "--censored 'time:status=CODE'" in run(*fit).err
    assert "20 censored" in run(*fit, "--censored", "time:status=0").out
    assert run(*fit, "--no-censored").code == run(*fit, "--censored", "false").code == 0
    assert "TIME:STATUS=CODE" in run(*fit, "--censored", "time=0").err
    assert "contradict" in run(*fit, "--censored", "time:status=0", "--no-censored").err

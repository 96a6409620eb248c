import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import howsure as hs
from howsure.examples.titanic import titanic_counts
from tests.support import titanic

WOMEN = ["--given", "Class=1st", "--given", "Sex=Female", "--given", "Age=Adult"]


@pytest.fixture
def model(run, tmp_path):
    pl.DataFrame(titanic_counts()).write_csv(tmp_path / "t.csv")
    structure = ["--structure", titanic().graph, "--weights", "People"]
    fitted = run("fit", tmp_path / "t.csv", *structure, "-o", tmp_path / "m.howsure")
    assert "2,201 rows of t.csv" in fitted.out
    return tmp_path / "m.howsure"


def numbers(estimate):
    return {"value": estimate.value, "sd": estimate.sd, "low": estimate.low, "high": estimate.high}


def test_query_prints_what_the_library_answers(run, model):
    found = run(
        "query", model, "Survived", "--do", "Class=3rd", "--soft", "Sex=Male:0.2", "--soft", "Sex=Female:1", "--json"
    )
    answer = titanic().query("Survived", {"Sex": {"Male": 0.2, "Female": 1}}, do={"Class": "3rd"})
    assert found.json["states"] == {state: numbers(own) for state, own in answer.items()}


def test_query_draws_a_bar_and_warns_on_standard_error(run, model):
    assert re.search(r"Yes +0.96\d +0.9[23]\d to 0.99\d +·{22,23}━+●", run("query", model, "Survived", *WOMEN).out)
    girl = run("query", model, "Survived", *WOMEN[:4], "--given", "Age=Child")
    assert "Warning: Few rows decide" in girl.err
    assert "Warning" not in girl.out


def test_query_without_a_target_gives_every_marginal(run, model):
    answers = run("query", model, "--json").json["answers"]
    assert answers["Sex"]["states"]["Female"]["value"] == pytest.approx(470.5 / 2202)
    assert list(answers) == ["Class", "Sex", "Age", "Survived"]
    assert "Warning on 'Survived': Few rows" in run("query", model, *WOMEN[:4], "--given", "Age=Child").err


def test_the_bootstrap_takes_the_table(run, model):
    assert "--data" in run("query", model, "Survived", "--method", "bootstrap").err
    found = run("query", model, "Survived", "--method", "bootstrap", "--data", model.parent / "t.csv", "--json")
    assert found.json["states"]["Yes"] == numbers(titanic().query("Survived", method="bootstrap")["Yes"])


def test_compare(run, model):
    arguments = "compare", model, "Survived", "Yes", "--first", "Sex=Female", "--second", "Sex=Male"
    gap = titanic().compare("Survived", "Yes", {"Sex": "Female"}, {"Sex": "Male"})
    assert run(*arguments, "--json").json["ratio"] == numbers(gap.ratio)
    assert "The first is higher" in run(*arguments).out


def test_parameters(run, model):
    assert run("parameters", model, "--json").json["parameters"] == titanic().parameters().to_dicts()
    text = run("parameters", model, "Sex").out
    assert "470 of 2,201" in text
    assert "Survived" not in text


def test_enough(run, model):
    found = run("enough", model, "Survived", "--epsilon", "0.01", "--json").json
    assert (found["enough"], found["rows_needed"]) == (False, titanic().enough("Survived", epsilon=0.01).rows_needed)
    assert "Class=Crew, Sex=Male, Age=Child" in run("enough", model).out


def test_convert(run, model, tmp_path):
    assert run("convert", model, tmp_path / "m.net").code == 0
    assert run("convert", tmp_path / "m.net", "-o", tmp_path / "m.xdsl").code == 0
    assert (hs.load(tmp_path / "m.net").parameters()["support"] + 1e-9 > titanic().parameters()["support"]).all()
    assert hs.load(tmp_path / "m.xdsl").query("Survived")["No"].value == pytest.approx(
        titanic().query("Survived")["No"].value
    )


def test_demo(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    demo = run("demo")
    assert demo.code == 0
    for part in ("2,201 rows", "0.96", "rests on 1 case", "Difference:", "Not enough data"):
        assert part in demo.out
    assert str(tmp_path / "howsure-demo.html") in demo.out
    assert "Who survived the Titanic?" in (tmp_path / "howsure-demo.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["Survivd"], "Did you mean 'Survived'"),
        (["Survived", "--given", "Sex"], "Write NAME=STATE"),
        (["Survived", "--given", "Sex=Male", "--given", "Sex=Female"], "both 'Male' and 'Female'"),
        (["Survived", "--soft", "Sex=Male"], "NAME=STATE:LIKELIHOOD"),
        (["Survived", "--level", "high"], "--level"),
    ],
)
def test_a_mistake_is_a_short_message_and_status_two(run, model, arguments, message):
    outcome = run("query", model, *arguments)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


def test_fit_never_writes_over_its_table(run, model):
    path = model.parent / "t.csv"
    before = path.read_bytes()
    assert run("fit", path, "--structure", "[Sex]", "-o", path).code == 2
    assert path.read_bytes() == before


def test_users_text_stays_text(run, tmp_path):
    frame = pl.DataFrame({"a=b": ["[red]x", "\x1b[2Jy"], "天气": ["<=3", "$x_1$"]})
    hs.fit(frame, [("a=b", "天气")]).save(tmp_path / "m.howsure")
    shown = run("query", tmp_path / "m.howsure", "a=b", "--given", "天气=<=3").out
    assert "[red]x" in shown
    assert "\\x1b[2Jy" in shown
    assert "\x1b" not in shown
    assert "P(天气 | a=b=[red]x)" in run("query", tmp_path / "m.howsure", "天气", "--given", "a=b=[red]x").out


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_under_standard_output_is_a_short_message(model):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [sys.executable, "-m", "howsure", "query", model, "Sex"], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert done.returncode == 2
    assert done.stderr.endswith("Error: Can't write the result: No space left on device.\n")


def test_help_imports_neither_numba_nor_polars():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "howsure", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "query" in done.stdout
    assert "typer" in imported
    assert not imported & {"numba", "polars"}

"""Effects, ranges and cuts on the command line."""

import io

import polars as pl
import pytest

import howsure as hs
from tests.clinic import clinic, patients
from tests.report.reading import Page
from tests.treated import DIRECT, INDIRECT, SIDES, treated

FLAGS = "--first", "Drug=1", "--second", "Drug=0"


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    treated().save(folder / "study.howsure")
    clinic().save(folder / "clinic.howsure")
    patients(200).write_csv(folder / "rows.csv")
    return folder / "study.howsure", folder / "clinic.howsure", folder / "rows.csv"


def test_an_effect_among_the_treated(run, paths):
    found = run("compare", paths[0], "Well", 1, *FLAGS, "--intervene", "--among", "Drug=1", "--json").json
    effect = treated().compare("Well", 1, *SIDES, intervene=True, among={"Drug": 1})
    assert found["difference"]["low"] < DIRECT + INDIRECT < found["difference"]["high"]
    assert found["first"]["value"] == pytest.approx(effect.first.value)
    assert hs.EValue(**found["e_value"]) == pytest.approx(effect.e_value)
    assert "adjusted for Frail" in found["remarks"][0]
    assert (
        "among Drug=1" in run("enough", paths[0], "Well", "--state", 1, *FLAGS, "--intervene", "--among", "Drug=1").out
    )


def test_mediation(run, paths):
    found = run("mediation", paths[0], "Well", 1, *FLAGS, "--through", "Rested", "--json").json
    for name, truth in (("direct", DIRECT), ("indirect", INDIRECT), ("total", DIRECT + INDIRECT)):
        assert found[name]["value"] == pytest.approx(truth, abs=0.04)
    assert "Indirect, through Rested" in run("mediation", paths[0], "Well", 1, *FLAGS, "--through", "Rested").out


def test_a_report_of_an_effect(run, paths, tmp_path):
    command = "report", paths[0], "-o", tmp_path / "study.html", *FLAGS, "--through", "Rested"
    assert run(*command, "--intervene", "--target", "Well").code == 0
    text = Page((tmp_path / "study.html").read_text(encoding="utf-8")).text
    assert all(part in text for part in ("The E-value is", "passes through Rested"))
    assert "needs --target" in run(*command).err
    assert "Give --intervene" in run(*command, "--target", "Well").err


@pytest.mark.parametrize(
    ("outcome", "question"),
    [
        ([">1.5"], "Level > 1.5"),
        (["Level<=2"], "Level <= 2"),
        (["1<Level<=2"], "1 < Level <= 2"),
        ([">=1", "<2"], "1 <= Level < 2"),
    ],
)
def test_a_range_is_an_outcome(run, paths, outcome, question):
    found = run("compare", paths[1], "Level", *outcome, "--first", "Ill=yes", "--json").json
    assert found["questions"][0] == f"P({question} | Ill=yes)"


def test_cuts_in_every_command_that_takes_them(run, paths):
    above = clinic().query("Level", cuts=[1.5])[">1.5"].value
    payoffs = "--payoff", "go:>1.5=1", "--payoff", "go:<=1.5=0", "--payoff", "stay=0.2"
    choice = run("decide", paths[1], "Level", "--cuts", 1.5, *payoffs, "--json").json
    assert choice["utilities"]["go"]["value"] == pytest.approx(above)
    assert choice["utilities"]["stay"]["value"] == pytest.approx(0.2)
    predicted = pl.read_csv(io.StringIO(run("predict", paths[1], paths[2], "Level", "--cuts", 1.5).out))
    assert predicted["P(Level=>1.5)"].mean() == pytest.approx(above, abs=0.05)
    rare, even = (run("enough", paths[1], "Level", "--cuts", cut, "--json").json["rows_needed"] for cut in (3, 1.3))
    assert rare < even
    assert "Name one" in run("enough", paths[1], "--cuts", 1).err


def test_worlds(run, paths, tmp_path):
    facts = run(
        "fit", paths[2], "--structure", "[Age][Ill|Age]", "--worlds", 128, "-o", tmp_path / "m.howsure", "--json"
    )
    assert facts.json["worlds"] == 128

import inspect
from typing import Annotated

import typer
from typer.testing import CliRunner

from howsure.cli.reading import Reading, reading_flags
from howsure.core.errors import HowsureError
from howsure.io.tables import ReadOptions, read_data


def run(*arguments, without=()):
    app, seen = typer.Typer(), []

    @app.command()
    @reading_flags(without=without)
    def show(data: str, out: Annotated[str, typer.Option("-o")] = "", *, reading: Reading):
        seen.append((data, out, reading))

    return CliRunner().invoke(app, ["table.csv", *arguments]), seen


def test_every_option_has_a_flag():
    options = set(inspect.signature(read_data).parameters) - {"source"}
    assert options == set(ReadOptions.__annotations__)
    for name in options:
        value = {"header": [], "states": ["1=1"], "censored": ["t:s=0"]}.get(name, ["1"])
        assert run("--" + name.replace("_", "-"), *value)[1]


def test_only_the_flags_given_are_passed_on():
    assert run("-o", "m")[1] == [("table.csv", "m", {})]
    assert run("--bins", "3", without=["bins"])[0].exit_code == 2


def test_flags_become_options():
    flags = ["--columns", 'a,"b,c"', "--columns", "d", "--states", "a=<=1, >1", "--na-values", "", "--no-header"]
    flags += ["--bins", "5", "--bins", "d=cuts:-1,2", "--missing-as-state", "*"]
    assert run(*flags)[1][0][2] == {
        "columns": ["a", "b,c", "d"],
        "states": {"a": ["<=1", ">1"]},
        "na_values": [],
        "header": False,
        "bins": {"*": "5", "d": "cuts:-1,2"},
        "missing_as_state": True,
    }
    assert isinstance(run("--states", "a")[0].exception, HowsureError)


def test_markers_by_column_and_the_design():
    flags = ["--na-values", "Age=-99,999", "--na-values", "Region=", "--na-values", '"a=b",x', "--no-cluster"]
    markers = {"Age": ["-99", "999"], "Region": [], "*": ["a=b", "x"]}
    assert run(*flags)[1][0][2] == {"na_values": markers, "cluster": False}
    assert isinstance(run("--cluster", "id", "--no-cluster")[0].exception, HowsureError)

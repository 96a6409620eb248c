"""The flags for reading a table, shared by every command that takes one."""

from collections.abc import Callable, Collection
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from howsure.cli.flags import Command, flag, flag_group, items
from howsure.core.errors import HowsureError

if TYPE_CHECKING:
    from howsure.io.tables import ReadOptions

    Reading: TypeAlias = ReadOptions
else:
    Reading = dict  # typer evaluates annotations, and `--help` must not import polars

_flag = partial(flag, panel="Reading the table")
_ONE, _MANY = str | None, list[str] | None
DESIGN_FLAGS = ("weights", "weight_kind", "cluster", "no_cluster", "strata")
FROM_THE_MODEL = ("columns", "states", "bins", "missing_as_state")  # when its own table is read again
READING_FLAGS = {
    "columns": _flag(_MANY, "--columns", "A,B,...", "Use only these columns, even if they look like IDs or dates."),
    "states": _flag(_MANY, "--states", "COLUMN=A,B,...", "Declare a column's states, in order. Repeat for others."),
    "bins": _flag(
        _MANY,
        "--bins",
        "COLUMN=RULE",
        "Bin a column: 4 (quantiles), width:4, cuts:18,65, mdl:TARGET or none. A bare RULE is for all numeric columns "
        "with many values. Repeat for others.",
    ),
    "na_values": _flag(
        _MANY,
        "--na-values",
        "COLUMN=A,B,...",
        "What marks a missing cell, besides the usual markers such as ? and NA. Without COLUMN=, in every column. "
        "An empty list turns the usual markers off. Repeat for others.",
    ),
    "missing_as_state": _flag(
        _MANY, "--missing-as-state", "A,B,...", "Make missing cells a state in these columns; '*' for all."
    ),
    "weights": _flag(_ONE, "--weights", "COLUMN", "The column that holds each row's weight."),
    "weight_kind": _flag(_ONE, "--weight-kind", "KIND", "What the weights are: counts or survey."),
    "cluster": _flag(_ONE, "--cluster", "COLUMN", "The column that tells which rows were sampled together."),
    "no_cluster": _flag(bool | None, "--no-cluster", None, "Take rows as independent, even if an identifier repeats."),
    "strata": _flag(_ONE, "--strata", "COLUMN", "The column that tells the strata of a survey."),
    "censored": _flag(
        _MANY,
        "--censored",
        "TIME:STATUS=CODE",
        "Where STATUS is CODE (or one of A,B,...), TIME is only a lower bound. Repeat for other times.",
    ),
    "no_censored": _flag(bool | None, "--no-censored", None, "Take a follow-up time and its status as they stand."),
    "header": _flag(bool | None, "--header/--no-header", None, "Without a header, columns are column_1, column_2, ..."),
    "skip_rows": _flag(int | None, "--skip-rows", "N", "The lines above the table."),
    "encoding": _flag(_ONE, "--encoding", "NAME", "The file's encoding, if not UTF-8: cp1252, utf-16, ..."),
    "separator": _flag(_ONE, "--separator", "CHARACTER", "What separates cells: a character, tab or space."),
    "decimal": _flag(_ONE, "--decimal", "MARK", "The decimal mark: '.' or ','."),
    "sheet": _flag(_ONE, "--sheet", "NAME", "A workbook's sheet, by name or by number from 1."),
}


def reading_flags(*, without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Give a command the flags in place of its parameter `reading`, which gets the options that the user set."""
    return flag_group("reading", READING_FLAGS, reading_options, without)


def reading_options(options: dict[str, Any]) -> dict[str, Any]:
    for name in options.keys() & {"columns", "missing_as_state"}:
        options[name] = [item for text in options[name] for item in items(text)]
    if options.get("missing_as_state") == ["*"]:
        options["missing_as_state"] = True
    if "na_values" in options:
        options["na_values"] = _markers(options["na_values"])
    if options.pop("no_cluster", False):
        if "cluster" in options:
            raise HowsureError("--cluster and --no-cluster contradict each other. Give one of them.")
        options["cluster"] = False
    texts = options.pop("censored", []) + ["false"] * options.pop("no_censored", False)
    if texts:
        options["censored"] = _censored(texts)
    if "states" in options:
        options["states"] = dict(map(_declaration, options["states"]))
    if "bins" in options:
        rules = (text.rpartition("=") for text in options["bins"])
        options["bins"] = {column or "*": rule for column, _, rule in rules}
    return options


def _markers(texts: list[str]) -> dict[str, list[str]] | list[str]:
    markers: dict[str, list[str]] = {}
    for text in texts:
        column, equals, rest = text.partition("=")
        named = equals and column and not column.startswith('"')
        markers.setdefault(column if named else "*", []).extend(items(rest if named else text))
    return markers["*"] if markers.keys() == {"*"} else markers


def _censored(texts: list[str]) -> dict[str, dict[str, list[str]]] | bool:
    if not (pairs := [text for text in texts if text.lower() != "false"]):
        return False
    if len(pairs) < len(texts):
        raise HowsureError("--censored and --no-censored contradict each other. Give one of them.")
    found: dict[str, dict[str, list[str]]] = {}
    for text in pairs:
        columns, equals, codes = text.partition("=")
        time, _, status = columns.partition(":")
        if not (time and status and equals):
            raise HowsureError(f"--censored takes TIME:STATUS=CODE, as in days:status=0, not {text!r}.")
        found.setdefault(time, {}).setdefault(status, []).extend(items(codes))
    return found


def _declaration(text: str) -> tuple[str, list[str]]:
    column, _, states = text.partition("=")
    if not column or not states:
        raise HowsureError(f"--states takes a column and its states, as in Size=S,M,L, not {text!r}.")
    return column, items(states)

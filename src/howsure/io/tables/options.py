"""The options of `read_data`, and their checked form."""

import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias, TypedDict

from howsure.core import checks
from howsure.core.dataset import Origin
from howsure.core.errors import HowsureError, listing, unknown_name
from howsure.core.labels import label
from howsure.core.schema import Variable
from howsure.io.tables.coding.bins import BinRule, Bins, as_rule

ALL = "*"
Markers: TypeAlias = Sequence[object] | Mapping[str, Sequence[object]]
Censored: TypeAlias = Mapping[str, Mapping[str, object]] | Literal[False]
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


class ReadOptions(TypedDict, total=False):
    """The keywords of `read_data`, for the calls that pass them on."""

    columns: Sequence[str] | None
    states: Mapping[str, Sequence[object]] | None
    bins: Mapping[str, Bins] | int | str | None
    na_values: Markers | None
    missing_as_state: bool | Sequence[str]
    weights: str | None
    weight_kind: str | None
    cluster: str | Literal[False] | None
    strata: str | None
    censored: Censored | None
    header: bool
    skip_rows: int | None
    encoding: str
    separator: str | None
    decimal: str | None
    sheet: str | int | None


class Censoring(NamedTuple):
    """Where the `status` is one of the `codes`, or blank, the `time` is only a lower bound."""

    time: str
    status: str
    codes: tuple[str, ...]


@dataclass(frozen=True)
class CheckedOptions:
    """None means that the table is to tell. In `na_values`, the key ALL is for every column."""

    columns: tuple[str, ...] | None
    states: dict[str, tuple[str, ...]]
    bins: dict[str, BinRule]
    default_bins: BinRule
    na_values: dict[str, tuple[str, ...]]
    missing_as_state: bool | tuple[str, ...]
    weights: str | None
    weight_kind: str | None
    cluster: str | Literal[False] | None
    strata: str | None
    censored: tuple[Censoring, ...] | None  # empty where the user wants none looked for
    header: bool
    skip_rows: int | None
    encoding: str
    separator: str | None
    decimal: str | None
    sheet: str | int | None
    keep_empty_rows: bool
    time: str | None = None

    def markers(self, column: str) -> tuple[str, ...]:
        return (*self.na_values.get(ALL, ()), *self.na_values.get(column, ()))

    def takes_usual_markers(self, column: str) -> bool:
        return self.na_values.get(column, self.na_values.get(ALL)) != ()

    def censoring_of(self, time: str) -> Censoring | None:
        return next((own for own in self.censored or () if own.time == time), None)

    def censoring_by(self, status: str) -> Censoring | None:
        return next((own for own in self.censored or () if own.status == status), None)

    @property
    def roles(self) -> set[str]:
        return {name for name in (self.weights, self.cluster, self.strata, self.time) if name}


def check_options(options: Mapping[str, Any], like: Origin | None = None) -> CheckedOptions:
    """`like` fills in what is not given, but for its weights and design, which depend on the table."""
    for name in options.keys() - ReadOptions.__annotations__.keys():
        raise unknown_name("known option", name, ReadOptions.__annotations__)
    like = like or Origin()
    given = {name: value for name, value in options.items() if value is not None}
    as_state = given.get("missing_as_state", like.missing_as_state)
    as_state = as_state if isinstance(as_state, bool) else _names("missing_as_state", as_state)
    bins = {name: as_rule(rule) for name, rule in _by_column(given.get("bins", {})).items()}
    markers = {name: own for name, *own in like.column_na_values} | _by_column(like.na_values)
    markers |= _by_column(given.get("na_values"))
    if not isinstance(header := given.get("header", like.header), bool):
        raise HowsureError(f"header must be True or False, not {header!r}. To pass over lines, give skip_rows=.")
    kind = given.get("weight_kind")
    return CheckedOptions(
        columns=_names("columns", given["columns"]) if "columns" in given else None,
        states=_states(given.get("states", {})),
        default_bins=bins.pop(ALL, BinRule("quantile", keeps_numbers=True)),
        bins=bins,
        na_values={name: tuple(map(label, _several(own))) for name, own in markers.items()},
        missing_as_state=as_state,
        weights=_column("weights", given),
        weight_kind=None if kind is None else checks.choice("kind of weights", kind, ("counts", "survey")),
        cluster=False if given.get("cluster") is False else _column("cluster", given),
        strata=_column("strata", given),
        censored=_censored(given["censored"]) if "censored" in given else _censored_as_before(like),
        header=header,
        skip_rows=checks.whole_number("skip_rows", given["skip_rows"]) if "skip_rows" in given else None,
        encoding=_encoding(given.get("encoding", "utf-8")),
        separator=_separator(str(given["separator"])) if "separator" in given else None,
        decimal=checks.choice("decimal mark", given["decimal"], (".", ",")) if "decimal" in given else None,
        sheet=given.get("sheet"),
        keep_empty_rows=bool(as_state),
    )


def _by_column(value: object) -> dict[str, Any]:
    if isinstance(value, Mapping):
        return {str(name).strip(): own for name, own in value.items()}
    return {} if value is None else {ALL: value}


def _column(option: str, given: Mapping[str, Any]) -> str | None:
    if isinstance(name := given.get(option, ""), bool) or not isinstance(name, str | int):
        raise HowsureError(f"{option} must be the name of the column that holds each row's {option}.")
    return str(name).strip() or None


def _censored(given: object) -> tuple[Censoring, ...]:
    if given is False:
        return ()
    if (
        not isinstance(given, Mapping)
        or not given
        or not all(isinstance(own, Mapping) and len(own) == 1 for own in given.values())
    ):
        raise HowsureError(
            "censored must map each time to its one status column, and that to the value that marks a censored row, as "
            f"in {{'time': {{'status': 0}}}}, or be False. It can't be {given!r}."
        )
    found = tuple(
        Censoring(time, status, tuple(label(code) for code in _several(codes) if code is not None))
        for time, own in _by_column(given).items()
        for status, codes in _by_column(own).items()
    )
    for own in found:
        if any(own.status == other.time for other in found):
            raise HowsureError(f"In censored= (--censored), {own.status!r} is both a time and a status. Make it one.")
        if any(own.status == other.status and {*own.codes} != {*other.codes} for other in found):
            raise HowsureError(
                f"Times that share the status {own.status!r} need the same values in censored= (--censored)."
            )
    return found


def _censored_as_before(like: Origin) -> tuple[Censoring, ...] | None:
    if isinstance(like.censored, tuple):
        return tuple(Censoring(time, status, tuple(codes)) for time, status, *codes in like.censored)
    return None if like.censored is None else ()


def _encoding(encoding: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except (LookupError, TypeError, ValueError):
        raise HowsureError(f"{encoding!r} is not a text encoding. Try 'utf-8', 'cp1252' or 'utf-16'.") from None
    return encoding


def _separator(given: str) -> str:
    if len(separator := _SEPARATOR_NAMES.get(given, given)) != 1 or separator in "\"'\r\n\0":
        raise HowsureError(f"separator must be one character, such as ';', or 'tab' or 'space', not {given!r}.")
    return separator


def _several(values: object) -> list[object]:
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def _names(option: str, values: object) -> tuple[str, ...]:
    names = [str(name).strip() for name in _several(values)]
    if option == "columns" and not names:
        raise HowsureError("columns is empty. Name at least one column, or leave the option out.")
    return tuple(dict.fromkeys(sorted(names) if isinstance(values, set | frozenset) else names))


def _states(states: object) -> dict[str, tuple[str, ...]]:
    if not isinstance(states, Mapping):
        raise HowsureError("states must map each column to its states in order, as in {'Size': ['S', 'M', 'L']}.")
    checked = {}
    for name, values in _by_column(states).items():
        if isinstance(values, str | set | frozenset) or not isinstance(values, Iterable):
            raise HowsureError(f"Give the states of {name!r} as a list, in order, not as {values!r}.")
        labels = tuple(map(label, values := list(values)))
        if "" in labels:
            raise HowsureError(
                f"The states of {name!r} include an empty one: {listing(labels)}. "
                "To make blank cells a state, use missing_as_state= (--missing-as-state)."
            )
        are_codes = len(set(labels)) < len(labels) and all(isinstance(value, str) for value in values)  # 1.1 and 1.10
        checked[name] = Variable(name, tuple(map(str.strip, values)) if are_codes else labels).states
    return checked

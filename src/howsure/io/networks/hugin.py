"""Hugin's NET language, which SamIam, gRain and bnlearn also write."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from howsure.core.errors import listing
from howsure.core.network import Network
from howsure.io.networks.builder import Builder
from howsure.io.networks.diagrams import DECISION, UTILITY
from howsure.io.networks.levels import interval_names, named_or, parse_levels, value_names
from howsure.io.networks.naming import Spelling, is_identifier
from howsure.io.networks.notes import NOTE_FIELD
from howsure.io.networks.scanner import Scanner
from howsure.io.networks.source import File
from howsure.io.networks.table import FileTable
from howsure.io.networks.written import NODE_HEIGHT, NODE_WIDTH, written

_OTHER_KINDS = ("continuous", "decision", "utility", "function", "temporal", "instance")
# Hugin takes any string as a state, but other readers of its files cut one at a space, comma or bracket.
_PLAIN_STATE = re.compile(r"[A-Za-z0-9_.<>=+\-]+(/[A-Za-z0-9_.<>=+\-]+)*")
_KEYWORDS = (*_OTHER_KINDS, "net", "class", "discrete", "potential", "data")
# pgmpy takes these for syntax even inside a string.
_KEYWORD_AND_SPACE = re.compile(r"(node|potential) ")


@dataclass(frozen=True)
class _Potential:
    heads: list[str]
    parents: list[str]
    fields: dict[str, int]
    at: int


def read(file: File) -> Builder:
    source = file.decode()
    scanner, builder = Scanner(source, "{}(),;|=", line_comment="%"), Builder(source)
    if scanner.accept("class"):
        scanner.name()
        scanner.expect("{")
        potentials = _read_declarations(scanner, builder, end="}")
        scanner.expect("}")
        if scanner.token:
            raise scanner.error("there is more than one class. In Hugin, save the network as a flat runtime domain.")
    else:
        potentials = _read_declarations(scanner, builder, end="")
    tables = [(_table(builder, potential), potential.fields) for potential in potentials]
    for table, fields in tables:
        if file.tables and builder.kinds.get(table.node.key) == UTILITY:
            _fill_amounts(scanner, table, fields)
    tables = [(table, fields) for table, fields in tables if table.node.key not in builder.kinds]
    if unfilled := [table.node.key for table, fields in tables if file.tables and _fill(scanner, table, fields)]:
        builder.remarks.append(
            f"In {file.path}, rows of {listing(unfilled)} are all ones, as Hugin starts them. They were made uniform."
        )
    return builder


def _read_declarations(scanner: Scanner, builder: Builder, end: str) -> list[_Potential]:
    potentials = []
    while scanner.token != end:
        scanner.variable, at = None, scanner.at
        scanner.accept("discrete")
        if scanner.accept("net"):
            scanner.skip_block()
        elif scanner.accept("node"):
            _read_node(scanner, builder)
        elif scanner.accept("potential"):
            potentials.append(_read_potential(scanner))
            builder.check_variable_count(len(potentials), at)
        elif scanner.token in (DECISION, UTILITY):
            kind = scanner.take()
            scanner.accept("node")
            _read_node(scanner, builder, kind)
        elif scanner.token in _OTHER_KINDS:
            kind = scanner.take()
            scanner.accept("node")
            builder.refuse(scanner.name(), "instance of a class" if kind == "instance" else kind, at)
            while scanner.token not in ("{", ""):
                scanner.take()
            scanner.skip_block()
        elif end and scanner.at_name:  # An attribute of the class.
            scanner.take()
            scanner.expect("=")
            scanner.skip_statement()
        else:
            raise scanner.unexpected("'net', 'node' or 'potential'")
    return potentials


def _read_node(scanner: Scanner, builder: Builder, kind: str = "") -> None:
    at = scanner.at
    key = scanner.variable = scanner.name()
    fields = scanner.fields()
    end = scanner.at
    states, subtype = _read_list(scanner, fields, "states"), _read_list(scanner, fields, "subtype")
    levels = parse_levels(scanner.source, _read_list(scanner, fields, "state_values"), key, at)
    if subtype == ["interval"] and levels:
        fallbacks = interval_names(levels)
    elif subtype == ["number"] and levels:
        fallbacks = value_names(levels)
    elif subtype == ["boolean"]:
        fallbacks = ["false", "true"]
    else:
        fallbacks = builder.numbered_states(key, len(states), at)
    if states and len(states) != len(fallbacks):
        raise scanner.source.error(at, f"it lists {len(states):,} states but has values for {len(fallbacks):,}.", key)
    note = "".join(_read_list(scanner, fields, NOTE_FIELD))
    bounds = levels if subtype == ["interval"] else ()
    builder.declare(key, named_or(states, fallbacks), at, levels=bounds, note=note, kind=kind)
    scanner.move_to(end)


def _read_list(scanner: Scanner, fields: dict[str, int], field: str) -> list[str]:
    if field not in fields:
        return []
    scanner.move_to(fields[field])
    bracketed = scanner.accept("(")
    names = scanner.names()
    if bracketed:
        scanner.expect(")")
    scanner.expect(";")
    return names


def _read_potential(scanner: Scanner) -> _Potential:
    at = scanner.at
    scanner.expect("(")
    heads = [scanner.name(), *scanner.names()]
    scanner.variable = heads[0]
    scanner.accept("|")
    parents = scanner.names()
    scanner.expect(")")
    return _Potential(heads, parents, scanner.fields(), at)


def _table(builder: Builder, potential: _Potential) -> FileTable:
    table = builder.table(potential.heads[0], potential.parents, potential.at)
    if len(potential.heads) > 1:
        raise table.error(table.at, f"one potential is shared by {listing(potential.heads)}. Give each its own.")
    return table


def _fill(scanner: Scanner, table: FileTable, fields: dict[str, int]) -> bool:
    """Returns whether any row was still Hugin's placeholder."""
    scanner.variable = table.node.key
    if "data" in fields:
        scanner.move_to(fields["data"])
        table.set_all(scanner.nested_numbers(), fields["data"])
    unfilled = (table.values == 1).all(axis=1) & (table.states > 1)
    if "model_data" in fields and ("data" not in fields or unfilled.any()):
        raise table.error(
            fields["model_data"],
            "it has an expression and no table, and expressions are not evaluated. "
            "In Hugin, compile the network and save it again.",
        )
    table.values[unfilled] = 1 / table.states
    if "experience" in fields:
        scanner.move_to(fields["experience"])
        table.set_experience(scanner.nested_numbers(), fields["experience"])
    return bool(unfilled.any())


def _fill_amounts(scanner: Scanner, table: FileTable, fields: dict[str, int]) -> None:
    scanner.variable = table.node.key
    if "data" not in fields:
        raise table.error(table.at, "it has no table of utilities. In Hugin, compile the network and save it again.")
    scanner.move_to(fields["data"])
    table.set_amounts(scanner.nested_numbers(), fields["data"])


def _keeps_variable(name: str) -> bool:
    return is_identifier(name) and name not in _KEYWORDS and not name.endswith("node")


def _keeps_state(name: str) -> bool:
    return _PLAIN_STATE.fullmatch(name) is not None


def write(network: Network) -> Iterator[str]:
    nodes = written(network, Spelling(_keeps_variable, _keeps_state))
    sizes = {node.key: len(node.states) for node in nodes}
    bottom = max(node.corner[1] for node in nodes)
    yield f"net\n{{\n  node_size = ({NODE_WIDTH} {NODE_HEIGHT});\n}}"
    for node in nodes:
        yield f"\n{node.kind or 'node'} {node.key}\n{{"
        yield f"  label = {_string(_plain(node.label))};"
        yield f"  position = ({node.corner[0]} {bottom - node.corner[1]});"  # Hugin's y runs upwards.
        if node.kind != UTILITY:
            yield f"  states = ({' '.join(map(_string, node.states))});"
        if node.note:
            yield f"  {NOTE_FIELD} = {_string(node.note)};"
        yield "}"
    for node in nodes:
        shape = [sizes[parent] for parent in node.parents]
        given = f" | {' '.join(node.parents)}" if node.parents else ""
        yield f"\npotential ({node.key}{given})\n{{"
        if node.kind != DECISION:
            rows = node.rows() if node.kind and shape else (f"({row})" for row in node.rows())
            yield f"  data = {_nested(rows, shape)};"
        if node.experience is not None and np.any(node.experience):
            yield f"  experience = {_nested(map(repr, node.experience.tolist()), shape)};"
        yield "}"


def _plain(label: str) -> str:
    """Not every reader knows escapes. A label is only for show: the note has the exact name."""
    return _KEYWORD_AND_SPACE.sub(r"\1_", label.replace('"', "'").replace("\\", "/").replace("/*", "/ *"))


def _string(text: str) -> str:
    return f'"{text}"'


def _nested(rows: Iterable[str], shape: Sequence[int]) -> str:
    """A line for each row, inside a level of brackets for each parent."""
    spans = [math.prod(shape[parent:]) for parent in range(len(shape))]
    return "\n    ".join(
        "(" * sum(index % span == 0 for span in spans) + row + ")" * sum((index + 1) % span == 0 for span in spans)
        for index, row in enumerate(rows)
    )

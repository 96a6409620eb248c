"""Netica's DNET text format."""

from array import array
from dataclasses import dataclass

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.errors import listing
from howsure.core.labels import as_number
from howsure.core.levels import interval_holding
from howsure.core.limits import MAX_STATES
from howsure.io.networks.builder import NO_TABLE, Builder
from howsure.io.networks.diagrams import UTILITY
from howsure.io.networks.levels import interval_names, named_or, parse_levels, value_names
from howsure.io.networks.scanner import Scanner, as_index
from howsure.io.networks.source import File, quoted
from howsure.io.networks.table import FileTable, first_fault

_CONSTANT_KINDS = ("CONSTANT", "ASSUME")
_OTHER_KINDS = ("DISCONNECTED", "ADVERSARY")
_IMPOSSIBLE = "@imposs"
_UNDEFINED = ("@undef", "*")
_USED_FIELDS = frozenset(
    "kind discrete states statetitles numstates levels parents delays probs functable numcases equation evidence "  # noqa: SIM905
    "value".split()
)


@dataclass(frozen=True)
class _Block:
    """A node's fields, its own and inherited, parsed when asked for."""

    scanner: Scanner
    key: str
    fields: dict[str, int]
    at: int
    parameter: bool  # declared with `param`, and so no variable

    def open(self, field: str) -> Scanner:
        self.scanner.variable = self.key
        self.scanner.move_to(self.fields[field])
        return self.scanner

    def word(self, field: str, default: str) -> str:
        return self.open(field).name().upper() if field in self.fields else default

    def names(self, field: str) -> list[str]:
        """An entry may be empty, as in `(, b)`, and keeps its place."""
        if field not in self.fields:
            return []
        scanner, names = self.open(field), []
        scanner.expect("(")
        while not scanner.accept(")"):
            names.append("" if scanner.token == "," else scanner.name())
            scanner.check_length(len(names), MAX_STATES + 1)
            if scanner.token != ")":
                scanner.expect(",")
        return names

    def levels(self) -> list[float]:
        return parse_levels(self.scanner.source, self.names("levels"), self.key, self.fields.get("levels", self.at))

    @property
    def continuous(self) -> bool:
        return self.word("discrete", "TRUE") == "FALSE"

    @property
    def constant(self) -> bool:
        return self.parameter or self.word("kind", "NATURE") in _CONSTANT_KINDS

    @property
    def delayed(self) -> bool:
        if "delays" not in self.fields:
            return False
        scanner = self.open("delays")
        return any(as_number(scanner.name()) != 0 for _ in scanner.nested())


def read(file: File) -> Builder:
    source = file.decode()
    scanner, builder = Scanner(source, "{}(),;="), Builder(source)
    blocks = _read_blocks(scanner, builder)
    parents = {parent for block in blocks if not block.constant for parent in block.names("parents")}
    # Titles and notes on the page are constants too, with no value.
    constants = [block.key for block in blocks if block.constant and {"value", "evidence"} & block.fields.keys()]
    blocks = [block for block in blocks if not block.constant or block.key in parents]
    for block in blocks:
        _declare(builder, block)
    tables = [(block, builder.table(block.key, block.names("parents"), block.at)) for block in blocks]
    for block, table in tables:
        if file.tables and builder.kinds.get(block.key) == UTILITY:
            _fill_amounts(block, table)
    tables = [(block, table) for block, table in tables if block.key not in builder.kinds]
    impossible = [block.key for block, table in tables if file.tables and _fill(block, table)]
    warn = builder.remarks.append
    if constants:
        warn(f"In {file.path}, the constants {listing(constants)} are no variable's parent, and were left out.")
    if findings := [block.key for block in blocks if "evidence" in block.fields]:
        warn(f"In {file.path}, the findings on {listing(findings)} were not applied. Give them with given=.")
    if impossible:
        warn(f"In {file.path}, rows of {listing(impossible)} are marked impossible. They were made uniform.")
    return builder


def _read_blocks(scanner: Scanner, builder: Builder) -> list[_Block]:
    classes: dict[str, dict[str, int]] = {}
    blocks = []
    while scanner.token == "define":
        _read_class(scanner, classes)
    scanner.expect("bnet")
    scanner.name()
    scanner.expect("{")
    while not scanner.accept("}"):
        scanner.variable = None
        if scanner.token == "define":
            _read_class(scanner, classes)
        elif scanner.token in ("node", "param"):
            blocks.append(_read_block(scanner, classes, parameter=scanner.take() == "param"))
            builder.check_variable_count(len(blocks), scanner.at)
        elif not scanner.accept(";"):
            scanner.name("a node, a field or '}'")
            if scanner.token != "=" and not scanner.at_name:
                raise scanner.unexpected("'='")
            scanner.skip_statement()
    scanner.variable = None
    scanner.accept(";")
    if scanner.token:
        raise scanner.error("there is more after the end of the network. Save each network in a file of its own.")
    return blocks


def _read_class(scanner: Scanner, classes: dict[str, dict[str, int]]) -> None:
    scanner.expect("define")
    if scanner.accept("node"):
        block = _read_block(scanner, classes)
        classes[block.key] = block.fields
    else:
        scanner.skip_statement()


def _read_block(scanner: Scanner, classes: dict[str, dict[str, int]], *, parameter: bool = False) -> _Block:
    at = scanner.at
    key = scanner.variable = scanner.name()
    bases = []
    if scanner.accept("("):
        bases = scanner.names()
        scanner.expect(")")
    own = {field: place for field, place in scanner.fields().items() if field in _USED_FIELDS}
    scanner.accept(";")
    fields = dict(own)
    for base in bases:
        if base not in classes:
            raise scanner.source.error(at, f"the class {quoted(base)} is not defined above it. Define it.", key)
        for field, place in classes[base].items():
            if fields.setdefault(field, place) != place and field not in own:
                raise scanner.source.error(at, f"it inherits {field!r} twice. Give it its own.", key)
    return _Block(scanner, key, fields, at, parameter)


def _declare(builder: Builder, block: _Block) -> None:
    kind, levels = block.word("kind", "CONSTANT" if block.parameter else "NATURE"), block.levels()
    names = block.names("states")
    if kind not in ("NATURE", "DECISION", "UTILITY"):
        builder.refuse(block.key, kind.lower() if kind in _OTHER_KINDS + _CONSTANT_KINDS else quoted(kind), block.at)
    elif block.continuous and len(levels) < 2 and kind != "UTILITY":
        builder.refuse(block.key, "continuous", block.at)
    elif block.delayed:
        builder.refuse(block.key, "temporal", block.at)
    else:
        titles = block.names("statetitles")
        fallbacks = interval_names(levels) if block.continuous else value_names(levels)
        if not fallbacks:
            declared = block.open("numstates").whole_number("a number") if "numstates" in block.fields else 0
            fallbacks = builder.numbered_states(block.key, declared or len(names) or len(titles), block.at)
        if names and len(names) != len(fallbacks):
            message = f"it names {len(names):,} states but declares {len(fallbacks):,}. Make the two agree."
            raise builder.source.error(block.at, message, block.key)
        bounds = levels if block.continuous else ()
        states = named_or(names, named_or(titles, fallbacks))
        builder.declare(block.key, states, block.at, levels=bounds, kind="" if kind == "NATURE" else kind.lower())


def _fill(block: _Block, table: FileTable) -> bool:
    """Returns whether any row is marked impossible."""
    impossible = False
    if "probs" in block.fields:
        impossible = _read_probabilities(block, table)
    elif "functable" in block.fields:
        _read_function(block, table)
    elif "equation" in block.fields:
        message = "it has an equation and no table, and equations are not evaluated. In Netica, use Equation to Table."
        raise table.error(block.fields["equation"], message)
    else:
        raise table.error(block.at, NO_TABLE)
    if "numcases" in block.fields:
        scanner, cases = block.open("numcases"), array("d")
        for _ in scanner.nested():
            cases.extend([0.0] if any(map(scanner.accept, (_IMPOSSIBLE, *_UNDEFINED))) else scanner.numbers())
            scanner.check_length(len(cases))
        table.set_experience(cases, block.fields["numcases"])
    return impossible


def _fill_amounts(block: _Block, table: FileTable) -> None:
    if "functable" not in block.fields:
        raise table.error(block.at, "it has no table of utilities. In Netica, fill it in, or use Equation to Table.")
    table.set_amounts(block.open("functable").nested_numbers(), block.fields["functable"])


def _read_probabilities(block: _Block, table: FileTable) -> bool:
    scanner, at = block.open("probs"), block.fields["probs"]
    values, lists = array("d"), 0
    for _ in scanner.nested():
        lists += 1
        if scanner.accept(_IMPOSSIBLE):
            values.append(np.nan)
        elif scanner.token.startswith("#"):
            values.extend(np.eye(1, table.states, _read_state(scanner, table, [], continuous=False))[0])
        elif scanner.token in _UNDEFINED:
            raise scanner.error("a row is left undefined. Give its probabilities.")
        else:
            values.extend(scanner.numbers())
        scanner.check_length(len(values))
    rows = np.asarray(values)
    left_out = _leaves_out_last_state(rows, lists, table)
    if not left_out:
        table.check_count(rows.size, table.values.size, at)
    rows = rows.reshape(table.rows, -1)
    impossible = np.isnan(rows).all(axis=1) & (rows.size > 0)
    rows = np.nan_to_num(rows, posinf=2, neginf=-1)
    if left_out:
        rows = np.column_stack([rows, np.maximum(1 - np.clip(rows, -1, 2).sum(axis=1), 0)])
    rows[impossible] = 1 / table.states
    table.set_all(rows, at, left_out=left_out)
    return bool(impossible.any())


def _leaves_out_last_state(values: Floats, lists: int, table: FileTable) -> bool:
    """Old files do. Whole rows with some missing can come to as many values, and must not pass for that."""
    if values.size != table.rows * (table.states - 1):
        return False
    return lists == table.rows or values.size % table.states != 0 or bool(first_fault(values.reshape(-1, table.states)))


def _read_function(block: _Block, table: FileTable) -> None:
    levels, continuous = block.levels(), block.continuous
    scanner, states = block.open("functable"), []
    for _ in scanner.nested():
        states.append(_read_state(scanner, table, levels, continuous=continuous))
        scanner.check_length(len(states))
    table.set_outcomes(states, block.fields["functable"])


def _read_state(scanner: Scanner, table: FileTable, levels: list[float], *, continuous: bool) -> int:
    """A state by its name, as `#2`, or by a number that is its level or lies in its interval."""
    at = scanner.at
    word = scanner.name("a state")
    index = as_index(word[1:]) if word.startswith("#") else None
    number = as_number(word)
    if number is not None and continuous:
        index = interval_holding(levels, number)
    elif number is not None:
        index = (levels.index(number) if number in levels else None) if levels else as_index(word)
    return index if index is not None and index < table.states else table.state_of(table.node, word, at)

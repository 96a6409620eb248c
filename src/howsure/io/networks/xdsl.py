"""GeNIe's XDSL."""

import math
from collections.abc import Iterator
from dataclasses import replace
from html import escape
from itertools import accumulate, pairwise

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.errors import listing
from howsure.core.limits import MAX_STATES, MAX_VARIABLES
from howsure.core.network import Network
from howsure.io.networks.builder import Builder
from howsure.io.networks.diagrams import DECISION, UTILITY
from howsure.io.networks.elements import Document, Element, parse_xml
from howsure.io.networks.levels import interval_names, named_or, parse_levels, value_names
from howsure.io.networks.naming import Spelling, is_identifier
from howsure.io.networks.notes import NOTE_FIELD
from howsure.io.networks.source import File
from howsure.io.networks.table import FileTable, first_fault
from howsure.io.networks.written import NODE_HEIGHT, NODE_WIDTH, Written, written
from howsure.io.networks.xdsl_payoffs import payoff_weights

_TABLE_TAGS = ("cpt", "deterministic", "noisymax")
_OTHER_KINDS = {"equation": "continuous", "noisyadder": "noisy-adder"}
# GeNIe refuses a node with one state, so such a node is written with this one too, at probability 0.
_FILLER = "howsure_filler"


def read(file: File) -> Builder:
    return read_document(parse_xml(file, "smile", "XDSL"), file)


def read_document(document: Document, file: File) -> Builder:
    builder = Builder(document.source)
    nodes = document.one(document.root, "nodes").children
    temporal = {_id(node) for dynamic in document.root.all("dynamic") for node in dynamic.children}
    padded = _padded(document, nodes)
    for node in nodes:
        if node.tag not in (*_TABLE_TAGS, DECISION, UTILITY, "mau"):
            builder.refuse(_id(node), _OTHER_KINDS.get(node.tag, node.tag[:40]), node.at)
        elif _id(node) in temporal:
            builder.refuse(_id(node), "temporal", node.at)
        elif node.tag != "mau":
            note = next((item.text for item in node.all("property") if _id(item) == NOTE_FIELD), "")
            states = _states(document, node)
            kind = "" if node.tag in _TABLE_TAGS else node.tag
            builder.declare(_id(node), states[:1] if _id(node) in padded else states, node.at, note=note, kind=kind)
    at_risk, weights = [], payoff_weights(document, nodes)
    for node in (node for node in nodes if node.tag != "mau"):
        table = builder.table(_id(node), _words(document.optional(node, "parents", _id(node)), MAX_VARIABLES), node.at)
        if file.tables and node.tag == UTILITY:
            amounts = document.one(node, "utilities", _id(node))
            table.set_amounts(weights[_id(node)] * _unpadded(document, table, amounts, padded), amounts.at)
        elif file.tables and node.tag != DECISION:
            _read_table(document, table, node, padded)
        if len(table.parents) > 1 and node.tag != DECISION:
            at_risk.append(_id(node))
    if at_risk and _is_from_agrum(document):
        builder.remarks.append(
            f"{file.path} was written by aGrUM, whose version 3.3.1 puts XDSL rows in the wrong order, so the tables "
            f"of {listing(at_risk)} may not be the ones meant. Save it from aGrUM as .bif instead."
        )
    return builder


def _padded(document: Document, nodes: list[Element]) -> set[str]:
    """The nodes whose second state is the filler, unless somebody has since put it to use."""
    if any(node.tag not in ("cpt", DECISION, UTILITY) for node in nodes):
        return set()
    return {
        _id(node)
        for node in nodes
        if [_id(state) for state in node.all("state")][1:] == [_FILLER]
        and not any(any(document.numbers(values, _id(node))[1::2]) for values in node.all("probabilities"))
    }


def _id(element: Element) -> str:
    return element.attributes.get("id", "")


def _words(element: Element | None, most: int) -> list[str]:
    """Past `most` words, the rest is left as one, which is enough to refuse it."""
    return [] if element is None else element.text.split(maxsplit=most)


def _states(document: Document, node: Element) -> list[str]:
    """States with no identifier go by their intervals or values."""
    names = [_id(state) for state in node.all("state")]
    for numeric in [] if all(names) else node.all("intervals", "points"):
        levels = parse_levels(document.source, _words(numeric, MAX_STATES + 1), _id(node), numeric.at)
        fallbacks = interval_names(levels) if numeric.tag == "intervals" else value_names(levels)
        if len(fallbacks) == len(names):
            return named_or(names, fallbacks)
    return names


def _read_table(document: Document, table: FileTable, node: Element, padded: set[str]) -> None:
    key = _id(node)
    if node.tag == "cpt":
        values = document.one(node, "probabilities", key)
        table.set_all(_unpadded(document, table, values, padded), values.at)
    elif node.tag == "deterministic":
        results = document.one(node, "resultingstates", key)
        states = [table.state_of(table.node, state, results.at) for state in _words(results, table.rows)]
        table.set_outcomes(states, results.at)
    else:
        table.set_all(_noisy_max(*_read_causes(document, table, node)), node.at)


def _unpadded(document: Document, table: FileTable, values: Element, padded: set[str]) -> Floats:
    numbers, family = document.numbers(values, table.node.key), (*table.parents, table.node)
    shape = [len(member.states) + (member.key in padded) for member in family]
    table.check_count(len(numbers), math.prod(shape), values.at, values.tag)
    return np.reshape(numbers, shape)[tuple(slice(len(member.states)) for member in family)]


def _read_causes(document: Document, table: FileTable, node: Element) -> tuple[list[Floats], Floats]:
    """For each parent, what each of its states does alone; and the leak."""
    key = table.node.key
    element = document.one(node, "parameters", key)
    values = document.numbers(element, key)
    table.check_count(len(values), (sum(table.shape) + 1) * table.states, element.at, "noisy-MAX parameters")
    rows = np.reshape(values, (-1, table.states))
    if fault := first_fault(rows):
        raise table.error(element.at, f"noisy-MAX row {fault[0] + 1} {fault[1]}. Correct its probabilities.")
    rows = rows / rows.sum(axis=1, keepdims=True)
    strengths = [float(state) for size in table.shape for state in range(size)]
    if listed := document.optional(node, "strengths", key):
        strengths = list(document.numbers(listed, key))
        table.check_count(len(strengths), sum(table.shape), listed.at, "strengths")
    causes = []
    for parent, (start, end) in zip(table.parents, pairwise(accumulate(table.shape, initial=0)), strict=True):
        if sorted(strengths[start:end]) != list(range(end - start)):
            raise table.error(node.at, f"the strengths must list each state of {parent.key!r} once. Correct them.")
        causes.append(rows[start:end][np.argsort(strengths[start:end])])
    return causes, rows[-1]


def _noisy_max(causes: list[Floats], leak: Floats) -> Floats:
    """States run from strongest to weakest, and the outcome is no stronger than a state only if no cause's is."""

    def no_stronger(rows: Floats) -> Floats:
        return np.cumsum(rows[..., ::-1], axis=-1)[..., ::-1]

    tails = no_stronger(leak)
    for cause in causes:
        tails = tails[..., np.newaxis, :] * no_stronger(cause)
    return np.abs(np.diff(tails, axis=-1, append=0))


def _is_from_agrum(document: Document) -> bool:
    editors = [editor for extensions in document.root.all("extensions") for editor in extensions.all("genie")]
    return any(editor.attributes.get("app", "").startswith("aGrUM") for editor in editors)


def _keeps_state(name: str) -> bool:
    return is_identifier(name) and name != _FILLER


def _with_two_states(node: Written, parent_sizes: list[int]) -> Written:
    """A parent's filler repeats the rows of its real state."""
    table = node.table.reshape(*parent_sizes, -1)
    table = np.broadcast_to(table, (*(max(size, 2) for size in parent_sizes), len(node.states)))
    table = table.reshape(-1, len(node.states))
    if len(node.states) > 1 or node.kind:
        return replace(node, table=table)
    return replace(node, states=[*node.states, _FILLER], table=np.pad(table, ((0, 0), (0, 1))))


def write(network: Network) -> Iterator[str]:
    nodes = written(network, Spelling(is_identifier, _keeps_state), parents_first=True)
    sizes = {node.key: len(node.states) for node in nodes}
    nodes = [_with_two_states(node, [sizes[parent] for parent in node.parents]) for node in nodes]
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<smile version="1.0" id="unknown" numsamples="10000">\n  <nodes>'
    for node in nodes:
        tag, numbers = node.kind or "cpt", "utilities" if node.kind else "probabilities"
        yield f'    <{tag} id="{node.key}">'
        yield from (f'      <state id="{state}" />' for state in node.states if node.kind != UTILITY)
        if node.parents:
            yield f"      <parents>{' '.join(node.parents)}</parents>"
        if node.kind != DECISION:
            yield f"      <{numbers}>{' '.join(node.rows())}</{numbers}>"
        if node.note:
            yield f'      <property id="{NOTE_FIELD}">{node.note}</property>'
        yield f"    </{tag}>"
    yield '  </nodes>\n  <extensions>\n    <genie version="1.0" app="howsure" name="unknown">'
    for node in nodes:
        left, top = node.corner
        yield f'      <node id="{node.key}">'
        yield f"        <name>{escape(node.label, quote=False)}</name>"
        yield '        <interior color="e5f6f7" />\n        <outline color="000080" />'
        yield '        <font color="000000" name="Arial" size="8" />'
        yield f"        <position>{left} {top} {left + NODE_WIDTH} {top + NODE_HEIGHT}</position>"
        yield "      </node>"
    yield "    </genie>\n  </extensions>\n</smile>"

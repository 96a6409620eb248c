"""XMLBIF. Version 0.3 is read and written, and 0.2 is read."""

from collections.abc import Iterator
from html import escape

from howsure.core.network import Network
from howsure.io.networks.builder import Builder
from howsure.io.networks.diagrams import DECISION, UTILITY
from howsure.io.networks.elements import Document, Element, parse_xml
from howsure.io.networks.naming import Spelling
from howsure.io.networks.notes import NOTE_FIELD
from howsure.io.networks.source import File, quoted
from howsure.io.networks.table import FileTable
from howsure.io.networks.written import written

_CHANCE_KINDS = ("nature", "chance", "discrete")


def read(file: File) -> Builder:
    document = parse_xml(file, "bif", "XMLBIF")
    network, builder = document.one(document.root, "network"), Builder(document.source)
    for variable in network.all("variable"):
        _read_variable(document, builder, variable)
    for definition in network.all("definition", "probability"):
        key = document.one(definition, "for").text
        table = builder.table(key, [parent.text for parent in definition.all("given")], definition.at)
        if file.tables and builder.kinds.get(key) == UTILITY:
            amounts = document.one(definition, "table", key)
            table.set_amounts(document.numbers(amounts, key), amounts.at)
        elif file.tables and key not in builder.kinds:
            _read_table(document, table, definition)
    return builder


def _read_variable(document: Document, builder: Builder, variable: Element) -> None:
    key = document.one(variable, "name").text
    kinds = [variable.attributes.get("type", "nature"), *(element.text for element in variable.all("type"))]
    kind = next((kind for kind in kinds if kind.lower() not in _CHANCE_KINDS), "")
    if kind.lower() not in ("", DECISION, UTILITY):
        builder.refuse(key, "continuous" if kind.lower() == "continuous" else quoted(kind), variable.at)
        return
    properties = (element.text.partition("=") for element in variable.all("property"))
    note = next((value.strip() for name, _, value in properties if name.strip() == NOTE_FIELD), "")
    builder.declare(
        key, [state.text for state in variable.all("outcome", "value")], variable.at, note=note, kind=kind.lower()
    )


def _read_table(document: Document, table: FileTable, definition: Element) -> None:
    key = table.node.key
    for whole in definition.all("table"):
        # <PROBABILITY> is version 0.2, which kept the order of BIF.
        table.set_all(document.numbers(whole, key), whole.at, child_slowest=definition.tag == "probability")
    for entry in definition.all("entry"):
        row = table.row_named([state.text for state in entry.all("value")], entry.at)
        table.set_row(row, document.numbers(document.one(entry, "table", key), key), entry.at)
    table.set_default(
        [(document.numbers(document.one(row, "table", key), key), row.at) for row in definition.all("default")]
    )


def _survives_xml(name: str) -> bool:
    """Readers trim the spaces around an element's text, and some merge those inside it."""
    return name.isprintable() and name != "" and name == " ".join(name.split())


def write(network: Network) -> Iterator[str]:
    nodes = written(network, Spelling(_survives_xml, _survives_xml))
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<BIF VERSION="0.3">\n<NETWORK>\n<NAME>unknown</NAME>'
    for node in nodes:
        yield f'<VARIABLE TYPE="{node.kind or "nature"}">'
        yield _element("NAME", node.key)
        yield from (_element("OUTCOME", state) for state in node.states)
        yield _element("PROPERTY", f"position = {node.corner}")
        if node.note:
            yield _element("PROPERTY", f"{NOTE_FIELD} = {node.note}")
        yield "</VARIABLE>"
    for node in nodes:
        yield "<DEFINITION>"
        yield _element("FOR", node.key)
        yield from (_element("GIVEN", parent) for parent in node.parents)
        if node.kind != DECISION:
            yield from ("  <TABLE>", *(f"    {row}" for row in node.rows()), "  </TABLE>")
        yield "</DEFINITION>"
    yield "</NETWORK>\n</BIF>"


def _element(tag: str, text: str) -> str:
    return f"  <{tag}>{escape(text, quote=False)}</{tag}>"

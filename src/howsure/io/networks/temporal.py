"""GeNIe's temporal XDSL.

A node on the plate has a table for step 0. Each of its entries under <dynamic> adds the parents that lie `order` steps
back, after those that it has, and gives the table that holds from that step on.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from html import escape
from typing import NamedTuple

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.errors import HowsureError, listing, warn
from howsure.core.files import PathLike, as_path
from howsure.core.graph import Graph
from howsure.core.limits import MAX_TABLE_CELLS, MAX_VARIABLES
from howsure.core.network import Layout, Network
from howsure.core.schema import Schema, Variable
from howsure.core.steps import MAX_LAGS, Steps, at_step, lag_of, split_step
from howsure.io.networks import xdsl
from howsure.io.networks.builder import Builder
from howsure.io.networks.elements import Document, Element, parse_xml
from howsure.io.networks.naming import Spelling, is_identifier
from howsure.io.networks.notes import NOTE_FIELD
from howsure.io.networks.source import File, is_gzipped
from howsure.io.networks.written import NODE_HEIGHT, NODE_WIDTH, written
from howsure.io.typed.copies import Copies, Like

_PAYOFFS = ("utility", "mau")
_PLATE_MARGIN = 140


def is_xdsl_path(path: PathLike) -> bool:
    path = as_path(path)
    return (path.with_suffix("") if is_gzipped(path) else path).suffix.lower() == ".xdsl"


def read_temporal(path: PathLike, encoding: str | None = None) -> tuple[Network, Copies] | None:
    """With a variable for each start and each lagged parent. None for any other kind of file."""
    if not is_xdsl_path(path):
        return None
    file = File.read(as_path(path), encoding)
    if b"plate" not in file.content.replace(b"\0", b""):  # spares a plain network being parsed twice
        return None
    document = parse_xml(file, "smile", "XDSL")
    nodes = document.one(document.root, "nodes").children
    if not any(_kind(node) == "plate" for node in nodes):
        return None
    if payoffs := [_id(node) for node in nodes if node.tag in _PAYOFFS]:
        warn(f"In {path}, the payoffs {listing(payoffs)} were left out. Give payoffs to decide.")
    if choices := [_id(node) for node in nodes if node.tag == "decision"]:
        warn(f"In {path}, the decisions {listing(choices)} are taken at random, unless you set them with do= (--do).")
    nodes = [_at_random(node) if node.tag == "decision" else node for node in nodes if node.tag not in _PAYOFFS]
    plate = {_id(node): node for node in nodes if _kind(node) == "plate"}
    anchors = {_id(node) for node in nodes if _kind(node) not in ("", "plate", "terminal")}
    dynamic = document.optional(document.root, "dynamic")
    orders = _orders(document, dynamic, plate, {*payoffs, *choices})
    plain = []
    for node in nodes:
        if _kind(node) == "terminal" or (_id(node) not in plate and plate.keys() & _parents(node)):
            message = "it follows the last step, which has no fixed place here. Move it onto the plate."
            raise document.source.error(node.at, message, _id(node))
        plain += _by_order(document, node, orders.get(_id(node), {}), anchors) if _id(node) in plate else [node]
    lagged = dict.fromkeys(parent for node in plain for parent in _parents(node) if lag_of(parent, plate))
    plain += [_at_random(_named(plate[split_step(name, plate)[0]], name)) for name in lagged]
    root = Element("smile", {}, 0, [Element("nodes", {}, 0, plain)])
    network, names = _with_full_names(xdsl.read_document(Document(document.source, root), file), plate)
    likes = {
        at_step(names[key], step): Like(at_step(names[key], max(order for order in (0, *own) if order < step)))
        for key, own in orders.items()
        for step in range(1, max(own))
        if step not in own
    }
    slices = "" if dynamic is None else dynamic.attributes.get("numslices", "")
    last = int(slices) - 1 if slices.isdecimal() and len(slices) < 10 else 0
    return network, Copies(likes, [names[key] for key in plate], max(last, 0))


def _id(node: Element) -> str:
    return node.attributes.get("id", "")


def _kind(node: Element) -> str:
    return node.attributes.get("dynamic", "")


def _parents(node: Element) -> list[str]:
    return [name for own in node.all("parents") for name in own.text.split(maxsplit=MAX_VARIABLES)]


def _named(node: Element, name: str) -> Element:
    """A copy, without the note that holds the original's full name and position."""
    return Element(node.tag, {"id": name}, node.at, [own for own in node.children if own.tag != "property"])


def _at_random(node: Element) -> Element:
    size = max(len(node.all("state")), 1)
    even = Element("probabilities", {}, node.at, pieces=[f"{1 / size!r} " * size])
    return Element("cpt", node.attributes, node.at, [*node.all("state", "intervals", "points", "property"), even])


def _orders(
    document: Document, dynamic: Element | None, plate: Mapping[str, Element], ignored: set[str]
) -> dict[str, dict[int, Element]]:
    found: dict[str, dict[int, Element]] = {}
    for entry in (own for own in (dynamic.children if dynamic else ()) if _id(own) not in ignored):
        order = entry.attributes.get("order", "")
        if stray := [name for name in (_id(entry), *_parents(entry)) if name not in plate]:
            raise document.source.error(entry.at, "it has a temporal arc, but is not on the plate. Move it.", stray[0])
        if order not in map(str, range(1, MAX_LAGS + 1)) or int(order) in found.setdefault(_id(entry), {}):
            message = f"each order must be from 1 to {MAX_LAGS}, and be given once. Correct the file there."
            raise document.source.error(entry.at, message, _id(entry))
        found[_id(entry)][int(order)] = entry
    return found


def _by_order(document: Document, node: Element, orders: Mapping[int, Element], anchors: set[str]) -> list[Element]:
    """A node for each table. The last has the plain name."""
    key, parents = _id(node), [name for name in _parents(node) if name not in anchors]
    if not orders and parents != _parents(node):
        message = "it has a parent for step 0 alone, and no table for later steps. Give it a temporal arc."
        raise document.source.error(node.at, message, key)
    found = [_named(node, at_step(key, 0)) if orders else node]
    for order, entry in sorted(orders.items()):
        parents = [*parents, *(at_step(name, -order) for name in _parents(entry))]
        listed = Element("parents", {}, entry.at, pieces=[" ".join(parents)])
        table = [own for own in entry.children if own.tag not in ("parents", "state")]
        whole = Element(entry.tag, {"id": key}, entry.at, [*node.all("state", "intervals", "points", "property")])
        whole.children += [listed, *table]
        found.append(whole if order == max(orders) else _named(whole, at_step(key, order)))
    return found


def _with_full_names(builder: Builder, plate: Mapping[str, Element]) -> tuple[Network, dict[str, str]]:
    """Each copy takes the name and the states that its series' note gives."""
    network, by_name = builder.network(), {node.variable.name: key for key, node in builder.nodes.items()}
    keys = [by_name[name] for name in network.schema.names]
    variables = dict(zip(keys, network.schema, strict=True))
    for key in keys:
        base, step = split_step(key, plate)
        if step is not None:
            variables[key] = replace(variables[base], name=at_step(variables[base].name, step))
    schema = Schema(tuple(variables.values()))
    arcs = [
        (schema.names[own], name)
        for name, parents in zip(schema.names, network.layout.parents, strict=True)
        for own in parents
    ]
    names = dict(zip(keys, schema.names, strict=True))
    return replace(network, layout=Layout(schema, Graph(arcs, schema.names))), names


class _Table(NamedTuple):
    parents: list[str]  # as the present step names them
    values: Floats  # with an axis for each, and last the variable's own


def temporal_lines(template: Network, steps: Steps) -> Iterator[str] | None:
    """None where GeNIe's form can't hold the network: it gives every step the same arcs within it."""
    statics = steps.statics(template.schema.names)
    tables = {name: [_table(template, name, None, steps)] for name in statics}
    for name in steps.series:
        starts = [_table(template, at_step(name, step), step, steps) for step in range(steps.lags)]
        tables[name] = [*starts, _table(template, name, None, steps)]
    parents = {
        name: list(dict.fromkeys(own for table in every for own in table.parents)) for name, every in tables.items()
    }
    lags = {own: lag_of(own, steps.names) for every in parents.values() for own in every}
    try:
        graph = Graph([(own, name) for name, every in parents.items() for own in every if not lags[own]], tables)
    except HowsureError:
        return None
    sizes = dict(zip(template.schema.names, template.schema.sizes, strict=True))
    too_large = any(
        np.prod([sizes[own] for own in (*parents[name], name)], dtype=float) > MAX_TABLE_CELLS for name in tables
    )
    if len(graph.variables) > len(tables) or min(sizes.values()) < 2 or too_large:
        return None
    by_order: dict[str, dict[int, tuple[list[str], Floats]]] = {}
    for name, every in tables.items():
        ordered, by_order[name] = sorted(parents[name], key=lags.__getitem__), {}
        for order, table in enumerate(every):
            added = [split_step(own, steps.names)[0] for own in ordered if order and lags[own] == order]
            values = _spread(table, [own for own in ordered if lags[own] <= order], sizes)
            if added or not order or not np.array_equal(values, by_order[name][max(by_order[name])][1]):
                if order and not added:  # a table needs an arc of its order, so it gets one that changes nothing
                    added, lags[at_step(name, -order)] = [name], order
                    ordered = sorted([*ordered, at_step(name, -order)], key=lags.__getitem__)
                    values = _spread(table, [own for own in ordered if lags[own] <= order], sizes)
                by_order[name][order] = added, values
    variables: list[Variable] = [template.schema[name] for name in graph.order]
    first = Network.from_tables(Schema(tuple(variables)), graph, {name: own[0][1] for name, own in by_order.items()})
    return _lines(first, by_order, steps)


def _table(template: Network, name: str, step: int | None, steps: Steps) -> _Table:
    def from_present(parent: str) -> str:
        base, own = split_step(parent, steps.names)
        return parent if step is None or own is None else base if own == step else at_step(base, own - step)

    variable = template.schema.index(name)
    values = template.table(variable).reshape(template.layout.shape(variable))
    return _Table(list(map(from_present, template.graph.parents(name))), values)


def _spread(table: _Table, parents: Sequence[str], sizes: Mapping[str, int]) -> Floats:
    """Over these parents, among which are its own."""
    axes = [table.parents.index(own) for own in parents if own in table.parents]
    shape = [sizes[own] if own in table.parents else 1 for own in parents]
    values = table.values.transpose(*axes, -1).reshape(*shape, -1)
    return np.broadcast_to(values, (*(sizes[own] for own in parents), values.shape[-1]))


def _lines(first: Network, tables: Mapping[str, Mapping[int, tuple[list[str], Floats]]], steps: Steps) -> Iterator[str]:
    nodes = dict(zip(first.schema.names, written(first, Spelling(is_identifier, is_identifier)), strict=True))
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<smile version="1.0" id="unknown" numsamples="10000">\n  <nodes>'
    for name, node in nodes.items():
        yield f'    <cpt id="{node.key}"' + ' dynamic="plate"' * (name in steps.names) + ">"
        yield from (f'      <state id="{state}" />' for state in node.states)
        yield from [f"      <parents>{' '.join(node.parents)}</parents>"] if node.parents else []
        yield f"      <probabilities>{' '.join(node.rows())}</probabilities>"
        yield from [f'      <property id="{NOTE_FIELD}">{node.note}</property>'] if node.note else []
        yield "    </cpt>"
    yield f'  </nodes>\n  <dynamic numslices="{max(steps.last, steps.lags) + 1}">'
    for name, node in nodes.items():
        for order, (added, values) in list(tables[name].items())[1:]:
            yield f'    <cpt id="{node.key}" order="{order}">'
            yield f"      <parents>{' '.join(nodes[own].key for own in added)}</parents>"
            yield f"      <probabilities>{' '.join(map(repr, values.ravel().tolist()))}</probabilities>\n    </cpt>"
    right, bottom = (max(own) for own in zip(*(node.corner for node in nodes.values()), strict=True))
    right, bottom = right + NODE_WIDTH + 2 * _PLATE_MARGIN, bottom + 2 * NODE_HEIGHT
    yield '  </dynamic>\n  <extensions>\n    <genie version="1.0" app="howsure" name="unknown">'
    yield f'      <plate leftwidth="{NODE_WIDTH}" rightwidth="{NODE_WIDTH}">10 10 {right} {bottom}</plate>'
    for name, node in nodes.items():
        left, top = node.corner[0] + _PLATE_MARGIN, node.corner[1] + (0 if name in steps.names else bottom)
        yield f'      <node id="{node.key}">\n        <name>{escape(node.label, quote=False)}</name>'
        yield '        <interior color="e5f6f7" />\n        <outline color="000080" />'
        yield '        <font color="000000" name="Arial" size="8" />'
        yield f"        <position>{left} {top} {left + NODE_WIDTH} {top + NODE_HEIGHT}</position>\n      </node>"
    yield "    </genie>\n  </extensions>\n</smile>"

"""From what an expert typed to a network, with each table row's experience."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from howsure.core.errors import HowsureError, listing, unknown_name
from howsure.core.graph import Graph
from howsure.core.labels import label
from howsure.core.network import Layout, Network
from howsure.core.schema import Schema, Variable, repeated
from howsure.io.typed import chains
from howsure.io.typed.chances import read_experience
from howsure.io.typed.nodes import Node, Table, is_list
from howsure.io.typed.tables import typed_table

# The field that makes each kind of variable, what reads it, and the further field that only this kind takes.
_KINDS = {
    "probability": (typed_table, "parents"),
    "table": (typed_table, "parents"),
    "or": (chains.or_gate, None),
    "and": (chains.and_gate, None),
    "at_least": (chains.voting_gate, "of"),
    "noisy_or": (chains.noisy_or, "leak"),
    "noisy_max": (chains.noisy_max, "leak"),
}
_COMMON = ("states", "event", "experience")
_FIELDS = (*_COMMON, *_KINDS, "parents", "of", "leak")
_DECISION_FIELDS = ("decision", "utility", "actions", "payoffs")


class TypedNetwork(NamedTuple):
    network: Network  # the typed variables, and after them the inner ones of chains; a row without experience has 0
    rules: list[str]  # for each typed variable; empty for a table


def read_specification(specification: Any) -> TypedNetwork:
    if not isinstance(specification, Mapping) or not specification:
        raise HowsureError(
            "Give a dictionary of one or more variables, as in {'Rain': 0.2, 'Wet': {'noisy_or': {'Rain': 0.9}}}, "
            "or a TOML file of them."
        )
    listed = [read_node(str(name), stated) for name, stated in specification.items()]
    nodes = dict(zip(Schema(tuple(node.variable for node in listed)).names, listed, strict=True))
    chained = [_tables(node, nodes) for node in listed]
    Graph(arc for own in chained for arc in _typed_arcs(own))  # tells of a cycle in the expert's own names
    tables = [own[-1] for own in chained] + [table for own in chained for table in own[:-1]]
    names = [table.variable.name for table in tables]
    if twice := repeated(names):
        raise HowsureError(f"The name {twice[0]!r} is needed for a part of a gate or a link. Rename that variable.")
    graph = Graph([(parent, table.variable.name) for table in tables for parent in table.parents], names)
    rows = [row for table in tables for row in table.rows]
    layout = Layout(Schema(tuple(table.variable for table in tables)), graph)
    values, cases = np.concatenate([row.values for row in rows]), np.array([row.experience or 0.0 for row in rows])
    return TypedNetwork(Network(layout, values, cases), [own[-1].rule for own in chained])


def _typed_arcs(chain: list[Table]) -> list[tuple[str, str]]:
    inner = {table.variable.name for table in chain[:-1]}
    return [(parent, chain[-1].variable.name) for table in chain for parent in table.parents if parent not in inner]


def read_node(name: str, stated: Any) -> Node:
    if not name.strip():
        raise HowsureError("A variable has no name. Give it one.")
    if not isinstance(stated, Mapping) or "value" in stated:
        if name.casefold() in _FIELDS:
            raise HowsureError(
                f"{name!r} stands where a variable should. Put it inside a variable. For the experience of the whole "
                "network, use experience= (--experience)."
            )
        stated = {"probability": stated}
    fields = {str(key).casefold().replace("-", "_").replace(" ", "_"): value for key, value in stated.items()}
    if len(fields) < len(stated):
        raise HowsureError(f"{name!r} has one field under two spellings. Keep one.")
    for field in fields:
        if field in _DECISION_FIELDS:
            raise HowsureError(
                f"{name!r} is a decision or a payoff. Give a decision its 'choices' and what it is 'knowing', and a "
                "payoff its 'parents' and 'payoff'."
            )
        if field not in _FIELDS:
            raise unknown_name(f"field of the variable {name!r}", field, _FIELDS)
    own = read_experience(fields.get("experience"), repr(name))
    node = Node(Variable(name, _states(name, fields), declared=True), fields, own)
    if "event" in fields:
        node.event(f"The event of {name!r}")
    return node


def _states(name: str, fields: Mapping[str, Any]) -> tuple[str, ...]:
    """Without `states`, those that a lone row names if it names several, or else no and yes."""
    if "states" in fields:
        if not is_list(fields["states"]):
            raise HowsureError(f"Give the states of {name!r} as a list, as in ['ok', 'failed'].")
        return tuple(map(label, fields["states"]))
    row = fields.get("table", fields.get("probability"))
    if isinstance(row, Mapping) and "value" not in row and "parents" not in fields:
        named = tuple(label(key) for key in row if key != "experience")
        if len(named) > 1:
            return named
    return "no", "yes"


def _tables(node: Node, nodes: Mapping[str, Node]) -> list[Table]:
    """The node's own table comes last."""
    kinds = [kind for kind in _KINDS if kind in node.fields]
    if len(kinds) != 1:
        raise HowsureError(f"{node.name!r} has {listing(kinds) or 'no probabilities'}. Give one of {listing(_KINDS)}.")
    read, further = _KINDS[kinds[0]]
    if stray := [field for field in node.fields if field not in (*_COMMON, *kinds, further)]:
        raise HowsureError(f"{node.name!r} has {kinds[0]!r}, which takes no {stray[0]!r}. Leave it out.")
    return read(node, node.fields[kinds[0]], nodes)

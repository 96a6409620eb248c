"""Influence diagrams as files hold them: one network, in which a node may be a decision or a payoff.

There a decision's parents are what it is told, and a payoff is a variable of one state whose table holds amounts.
"""

import math
from collections.abc import Mapping

import numpy as np

from howsure.core.diagram import Choice, Diagram, Payoff
from howsure.core.graph import Graph
from howsure.core.network import Layout, Network
from howsure.core.schema import Schema, Variable

DECISION, UTILITY = "decision", "utility"
PAYOFF_STATES = ("0",)


def taken_apart(whole: Network, kinds: Mapping[str, str]) -> Network:
    """The network of chances, with its diagram."""
    layout, graph = whole.layout, whole.graph
    choices, payoffs, kept, tables, cases = [], [], [], [], []
    experience = np.zeros(len(layout.row_sizes)) if whole.experience is None else whole.experience
    for place, variable in enumerate(whole.schema):
        name, table = variable.name, whole.table(place)
        if kinds.get(name) == UTILITY:
            payoffs.append(Payoff(name, graph.parents(name), table.reshape(layout.shape(place)[:-1])))
            continue
        if name in kinds:
            choices.append(Choice(variable, graph.parents(name)))
        kept.append(variable)
        tables.append(np.full(len(variable.states), 1 / len(variable.states)) if name in kinds else table.ravel())
        cases.append(np.zeros(1) if name in kinds else experience[slice(*layout.row_offsets[place : place + 2])])
    schema = Schema(tuple(kept))
    chances = Layout(schema, Graph([arc for arc in graph.arcs if arc[1] not in kinds], schema.names))
    counted = None if whole.experience is None else np.concatenate(cases)
    return Network(chances, np.concatenate(tables), counted, Diagram(tuple(choices), tuple(payoffs)))


def put_together(network: Network) -> tuple[Network, dict[str, str]]:
    """The one network, and the kind of each node that is not a chance."""
    diagram = network.influence
    if diagram is None:
        return network, {}
    amounts = {payoff.name: payoff.amounts for payoff in diagram.payoffs}
    kinds = dict.fromkeys(diagram.decisions, DECISION) | dict.fromkeys(amounts, UTILITY)
    schema = Schema((*network.schema.variables, *(Variable(name, PAYOFF_STATES, declared=True) for name in amounts)))
    layout, offsets = Layout(schema, diagram.graph(network.graph)), network.layout.row_offsets
    values, cases = np.zeros(layout.cells), []
    for place, name in enumerate(schema.names):
        if name not in diagram.decisions:
            values[layout.span(place)] = np.ravel(amounts[name] if name in amounts else network.table(place))
        if name in kinds or network.experience is None:
            cases.append(np.zeros(math.prod(layout.shape(place)[:-1])))
        else:
            cases.append(network.experience[offsets[place] : offsets[place + 1]])
    return Network(layout, values, None if network.experience is None else np.concatenate(cases)), kinds

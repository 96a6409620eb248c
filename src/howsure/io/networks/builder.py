"""Puts a network together from what a file declares, and refuses it at the line where it goes wrong."""

import graphlib
import math
from collections.abc import Sequence

import numpy as np

from howsure.core.errors import HowsureError, TooLargeError, listing, unknown_name, warn
from howsure.core.graph import Graph
from howsure.core.limits import MAX_NETWORK_CELLS, MAX_STATES, MAX_TABLE_CELLS, MAX_VARIABLES
from howsure.core.network import Layout, Network
from howsure.core.schema import Schema, repeated
from howsure.io.networks.diagrams import DECISION, PAYOFF_STATES, UTILITY, taken_apart
from howsure.io.networks.levels import interval_variable
from howsure.io.networks.notes import restore
from howsure.io.networks.source import Source, quoted
from howsure.io.networks.table import FileTable, Node

_UNREMARKABLE_ROUNDING = 0.002
_MOST_PARENTS = 60
_MOST_NAMED = 20
NO_TABLE = "it has no probability table. Add one, or give the file to fit as its structure (--structure)."


class Builder:
    """Declare or refuse every variable, then fill a table for each, then take the network or just its structure."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.nodes: dict[str, Node] = {}
        self.remarks: list[str] = []  # warnings about the tables, given once the network is known to be sound
        self.kinds: dict[str, str] = {}  # of the nodes that are decisions or payoffs
        self._tables: dict[str, FileTable] = {}
        self._refused: list[tuple[str, str, int]] = []
        self._states = 0
        self._cells = 0

    def check_variable_count(self, count: int, at: int) -> None:
        if count > MAX_VARIABLES:
            message = f"there are more variables than the limit of {MAX_VARIABLES:,}. Use a smaller network."
            raise self.source.error(at, message, kind=TooLargeError)

    def numbered_states(self, key: str, count: int, at: int) -> list[str]:
        """Names for states that a file only counts."""
        if count > MAX_STATES:
            message = f"it has {count:,} states, and the limit is {MAX_STATES:,}. Group them."
            raise self.source.error(at, message, key, TooLargeError)
        return [str(state) for state in range(count)]

    def declare(
        self, key: str, states: Sequence[str], at: int, *, levels: Sequence[float] = (), note: str = "", kind: str = ""
    ) -> None:
        """`levels` are the bounds of the states, if those are intervals.

        Of the other `kind`s, a decision's table needs only its parents, and a utility's takes `set_amounts`.
        """
        if kind:
            self.kinds[key] = kind
        if kind == UTILITY:
            states, levels = PAYOFF_STATES, ()
        if not key or "" in states:
            raise self.source.error(at, "a variable or state has no name. Give it one.", key)
        if key in self.nodes:
            raise self.source.error(at, "it is declared twice. Give each variable its own name.", key)
        self.check_variable_count(len(self.nodes) + 1, at)
        self._states += len(states)
        if self._states > max(len(self.source.text), MAX_STATES):
            message = "more states are declared than the file could have probabilities for. Check that it is whole."
            raise self.source.error(at, message, key, TooLargeError)
        try:
            variable, position = restore(interval_variable(key, states, levels), note)
        except HowsureError as error:
            raise self.source.error(at, str(error), key, type(error)) from None
        self.nodes[key] = Node(key, {state: index for index, state in enumerate(states)}, variable, at, position)

    def refuse(self, key: str, kind: str, at: int) -> None:
        """Note a node that has no place in a discrete Bayesian network, so that one error can name them all."""
        self._refused.append((key, kind, at))
        self.check_variable_count(len(self._refused), at)

    def _check_none_refused(self) -> None:
        if self._refused:
            named = ", ".join(f"{quoted(key)} ({kind})" for key, kind, _ in self._refused[:_MOST_NAMED])
            others = len(self._refused) - _MOST_NAMED
            raise self.source.error(
                self._refused[0][2],
                f"these nodes can't be read: {named}{f' and {others:,} more' if others > 0 else ''}. "
                "In the program that made the file, remove them or make them discrete chance nodes with tables.",
            )

    def table(self, key: str, parents: Sequence[str], at: int) -> FileTable:
        self._check_none_refused()
        for member in (key, *parents):
            if member not in self.nodes:
                raise self.source.error(at, str(unknown_name("declared variable", member[:200], self.nodes)), key)
        if paid := [parent for parent in parents if self.kinds.get(parent) == UTILITY]:
            raise self.source.error(
                at, f"its parent {listing(paid)} is a utility. Remove that arc: utilities add.", key
            )
        if self.kinds.get(key) == DECISION and key in self._tables and self._told(key) == list(parents):
            return self._tables[key]  # a decision has only arcs, and to repeat those says nothing new
        if key in self._tables:
            raise self.source.error(at, "it has a second table. Give each variable one.", key)
        if twice := repeated(parents):
            raise self.source.error(at, f"the parent {listing(twice)} is listed twice. Give each once.", key)
        if len(parents) > _MOST_PARENTS:
            message = f"it has {len(parents):,} parents, and the limit is {_MOST_PARENTS}. Give it fewer."
            raise self.source.error(at, message, key, TooLargeError)
        cells = math.prod(len(self.nodes[member].states) for member in (key, *parents))
        self._cells += cells
        if cells > MAX_TABLE_CELLS or self._cells > MAX_NETWORK_CELLS:
            message = (
                f"its table would have {cells:,} cells, and the limits are {MAX_TABLE_CELLS:,} for a table and "
                f"{MAX_NETWORK_CELLS:,} in all. Use fewer parents or states."
            )
            raise self.source.error(at, message, key, TooLargeError)
        self._tables[key] = FileTable(self.source, self.nodes[key], [self.nodes[parent] for parent in parents], at)
        return self._tables[key]

    def network(self) -> Network:
        layout = Layout(*self._whole_structure(needs_tables=True))
        tables = [self._table_of(node) for node in self._nodes_in_order()]
        chances = [table for table in tables if table.node.key not in self.kinds]
        if rough := [table.node.key for table in chances if table.rescale() > _UNREMARKABLE_ROUNDING]:
            warn(f"In {self.source.path}, rows of {listing(rough)} only roughly sum to 1, and were rescaled.")
        for remark in self.remarks:
            warn(remark)
        values = np.concatenate([table.values.ravel() for table in tables])
        experience = None
        if any(table.experience is not None for table in tables):
            experience = np.concatenate(
                [np.zeros(table.rows) if table.experience is None else table.experience for table in tables]
            )
        kinds = {self.nodes[key].variable.name: kind for key, kind in self.kinds.items()}
        return taken_apart(Network(layout, values, experience), kinds) if kinds else Network(layout, values, experience)

    def structure(self) -> tuple[Schema, Graph]:
        """Without payoffs. A decision is a variable, whose parents are what it is told."""
        schema, graph = self._whole_structure(needs_tables=False)
        paid = {self.nodes[key].variable.name for key, kind in self.kinds.items() if kind == UTILITY}
        schema = Schema(tuple(variable for variable in schema if variable.name not in paid))
        return schema, Graph([arc for arc in graph.arcs if arc[1] not in paid], schema.names)

    def _whole_structure(self, needs_tables: bool) -> tuple[Schema, Graph]:
        for node in self._nodes_in_order():
            if self.kinds.get(node.key) == DECISION and node.key not in self._tables:
                self.table(node.key, [], node.at)
            elif needs_tables:
                self._table_of(node)
        schema = self._schema(self._nodes_in_order())
        self._check_acyclic()
        if silent := [key for key in self.nodes if key not in self._tables]:
            warn(f"{self.source.path} doesn't say what parents {listing(silent)} have, so they were given none.")
        tables = self._tables.values()
        arcs = [(parent.variable.name, table.node.variable.name) for table in tables for parent in table.parents]
        return schema, Graph(arcs, schema.names)

    def _told(self, key: str) -> list[str]:
        return [parent.key for parent in self._tables[key].parents]

    def _table_of(self, node: Node) -> FileTable:
        if node.key not in self._tables:
            raise self.source.error(node.at, NO_TABLE, node.key)
        return self._tables[node.key]

    def _nodes_in_order(self) -> list[Node]:
        self._check_none_refused()
        if all(self.kinds.get(key) == UTILITY for key in self.nodes):
            raise self.source.error(0, "the file declares no variables. Check that it is a network in this format.")
        return sorted(self.nodes.values(), key=lambda node: math.inf if node.position is None else node.position)

    def _schema(self, nodes: list[Node]) -> Schema:
        taken = set()
        for node in nodes:
            if node.variable.name in taken:
                message = f"its full name, {quoted(node.variable.name)}, is also another variable's. Rename one."
                raise self.source.error(node.at, message, node.key)
            taken.add(node.variable.name)
        return Schema(tuple(node.variable for node in nodes))

    def _check_acyclic(self) -> None:
        parents = {key: [parent.key for parent in table.parents] for key, table in self._tables.items()}
        try:
            graphlib.TopologicalSorter(parents).prepare()
        except graphlib.CycleError as error:
            cycle = error.args[1]
            table = self._tables[cycle[0]]
            message = f"it is on a cycle: {' -> '.join(cycle)}. Remove or reverse one of these arcs."
            raise table.error(table.at, message) from None

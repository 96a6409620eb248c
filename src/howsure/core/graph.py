"""A directed acyclic graph over named variables, and its model string."""

import graphlib
import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from howsure.core.display import Displayed
from howsure.core.errors import HowsureError, import_extra, listing, unknown_name
from howsure.core.schema import repeated
from howsure.core.terminal import for_console

_NAME = r"(?:\\.|[^\\\[\]|:])+"
_FAMILY = re.compile(rf"\s*\[({_NAME})(?:\|({_NAME}(?::{_NAME})*))?\]\s*", re.DOTALL)


class Graph(Displayed):
    """Made from `(parent, child)` pairs or a model string such as "[A][B|A][C|A:B]".

    `variables` adds those that have no arc, and sets their order. Graphs with the same variables and arcs are equal.
    `latent` names the variables that are not measured, and `confounded` the pairs that share a hidden cause.
    """

    def __init__(
        self,
        arcs: str | Iterable[tuple[str, str]] = (),
        variables: Iterable[str] = (),
        *,
        latent: Iterable[str] = (),
        confounded: Iterable[tuple[str, str]] = (),
    ) -> None:
        parents: dict[str, dict[str, None]] = {str(name): {} for name in variables}
        if isinstance(arcs, str):
            families = _parse(arcs)
            parents |= {child: {} for child, _ in families}
            arcs = [(parent, child) for child, named in families for parent in named]
        for parent, child in as_pairs(arcs):
            parents.setdefault(parent, {})
            parents.setdefault(child, {})[parent] = None
        self._confounded_with: dict[str, dict[str, None]] = {}
        for pair in as_pairs(confounded):
            if pair[0] == pair[1]:
                raise HowsureError(f"{pair[0]!r} can't share a hidden cause with itself. Name two variables.")
            for one, other in (pair, pair[::-1]):
                parents.setdefault(one, {})
                self._confounded_with.setdefault(one, {})[other] = None
        self._parents = {name: tuple(named) for name, named in parents.items()}
        latent = [latent] if isinstance(latent, str) or not isinstance(latent, Iterable) else latent
        self._latent = frozenset(map(self._known, latent))
        try:
            self._order = tuple(graphlib.TopologicalSorter(self._parents).static_order())
        except graphlib.CycleError as error:
            cycle = " -> ".join(error.args[1])
            raise HowsureError(f"The graph has a cycle: {cycle}. Remove or reverse one of these arcs.") from None

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(self._parents)

    @property
    def order(self) -> tuple[str, ...]:
        """The variables with every parent before its children."""
        return self._order

    @cached_property
    def arcs(self) -> tuple[tuple[str, str], ...]:
        return tuple((parent, child) for child, named in self._parents.items() for parent in named)

    @property
    def latent(self) -> tuple[str, ...]:
        return tuple(name for name in self._parents if name in self._latent)

    @cached_property
    def confounded(self) -> tuple[tuple[str, str], ...]:
        """The pairs that share a hidden cause, in the order of their names."""
        pairs = ((one, other) for one, others in self._confounded_with.items() for other in others if one < other)
        return tuple(sorted(pairs))

    def confounded_with(self, variable: str) -> tuple[str, ...]:
        return tuple(self._confounded_with.get(self._known(variable), ()))

    def parents(self, variable: str) -> tuple[str, ...]:
        return self._parents[self._known(variable)]

    def children(self, variable: str) -> tuple[str, ...]:
        return tuple(self._children[self._known(variable)])

    @cached_property
    def _children(self) -> dict[str, list[str]]:
        children: dict[str, list[str]] = {name: [] for name in self._parents}
        for parent, child in self.arcs:
            children[parent].append(child)
        return children

    def markov_blanket(self, variable: str) -> tuple[str, ...]:
        """Its parents, its children and their other parents. Given these, no other variable tells anything about it."""
        heads = {str(variable), *self.children(variable)}
        while joined := {other for name in heads for other in self.confounded_with(name)} - heads:
            heads |= joined
        blanket = heads.union(*map(self.parents, heads))
        return tuple(name for name in self._parents if name in blanket and name != str(variable))

    def to_dot(self) -> str:
        """The graph in Graphviz's DOT language."""
        nodes = [f"  {_dot_text(name)} [label={_dot_text(name.replace('&', '&amp;'))}];" for name in self._parents]
        arcs = [f"  {_dot_text(parent)} -> {_dot_text(child)};" for parent, child in self.arcs]
        arcs += [f"  {_dot_text(a)} -> {_dot_text(b)} [dir=both, style=dashed];" for a, b in self.confounded]
        return "\n".join(["digraph {", *nodes, *arcs, "}\n"])

    def to_networkx(self) -> Any:
        """A `networkx.DiGraph`."""
        graph = import_extra("networkx", "networkx", "to_networkx").DiGraph()
        graph.add_nodes_from(self.variables)
        graph.add_edges_from(self.arcs)
        return graph

    @staticmethod
    def from_networkx(graph: Any) -> "Graph":
        """From a `networkx.DiGraph`, whose nodes become names."""
        if not isinstance(graph, import_extra("networkx", "networkx", "from_networkx").DiGraph):
            raise HowsureError(f"Give a networkx.DiGraph, whose edges have directions, not a {type(graph).__name__}.")
        if twice := repeated(map(str, graph.nodes)):
            raise HowsureError(f"Several nodes have the name {listing(twice)} as text. Relabel them.")
        return Graph(graph.edges(), graph.nodes)

    def _known(self, variable: str) -> str:
        if str(variable) not in self._parents:
            raise unknown_name("variable", variable, self._parents)
        return str(variable)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Graph):
            return NotImplemented
        return self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @property
    def _identity(self) -> tuple[object, ...]:
        return frozenset(self._parents), frozenset(self.arcs), self._latent, self.confounded

    def __str__(self) -> str:
        """The model string, which `Graph` reads back. It holds the arcs alone."""
        return "".join(
            f"[{_escape(child)}{'|' if named else ''}{':'.join(map(_escape, named))}]"
            for child, named in self._parents.items()
        )

    def __repr__(self) -> str:
        marks = {"latent": self.latent, "confounded": self.confounded}
        keywords = "".join(f", {name}={list(marked)!r}" for name, marked in marks.items() if marked)
        return for_console(f"Graph({str(self)!r}{keywords})")


def as_pairs(arcs: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """Arcs as a user gave them, checked to be pairs of names."""
    if isinstance(arcs, str) or not isinstance(arcs, Iterable):
        raise HowsureError(f"Give arcs as a list of (parent, child) pairs, not {arcs!r}.")
    pairs = []
    for arc in arcs:
        if not isinstance(arc, tuple | list) or len(arc) != 2:
            raise HowsureError(f"An arc is a (parent, child) pair, not {arc!r}.")
        pairs.append((str(arc[0]), str(arc[1])))
    return pairs


def _dot_text(text: str) -> str:
    """Quoted, so that Graphviz takes none of it for syntax or for an escape of its own."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("\0", "\\0") + '"'


def _escape(name: str) -> str:
    return re.sub(r"([\\\[\]|:])", r"\\\1", name)


def _unescape(name: str) -> str:
    return re.sub(r"\\(.)", r"\1", name.strip(), flags=re.DOTALL)


def _parse(text: str) -> list[tuple[str, list[str]]]:
    families, position = [], 0
    while position < len(text):
        found = _FAMILY.match(text, position)
        if found is None:
            raise HowsureError(
                f"The model string can't be read from {text[position : position + 30]!r} on. "
                'Write it like "[A][B|A][C|A:B]", with a backslash before any of [ ] | : in a name.'
            )
        named = re.findall(_NAME, found[2] or "", re.DOTALL)
        families.append((_unescape(found[1]), [_unescape(name) for name in named]))
        position = found.end()
    if twice := repeated(child for child, _ in families):
        raise HowsureError(f"The model string gives {listing(twice)} twice. Put all its parents in one bracket.")
    return families

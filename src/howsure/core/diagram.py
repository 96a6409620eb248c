"""What makes a network an influence diagram: its decisions, what each is told, and payoffs that add."""

from dataclasses import dataclass

from howsure.core.arrays import Floats
from howsure.core.graph import Graph
from howsure.core.schema import Variable


@dataclass(frozen=True, eq=False)
class Choice:
    """A decision, whose actions are its variable's states. It also knows all that earlier ones knew and did."""

    variable: Variable
    knowing: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.variable.name


@dataclass(frozen=True, eq=False)
class Payoff:
    name: str
    parents: tuple[str, ...]
    amounts: Floats  # with an axis for each parent


@dataclass(frozen=True, eq=False)
class Diagram:
    """In the network itself, a decision is a variable without parents whose actions are equally likely."""

    choices: tuple[Choice, ...]
    payoffs: tuple[Payoff, ...]

    @property
    def decisions(self) -> tuple[str, ...]:
        return tuple(choice.name for choice in self.choices)

    def graph(self, network: Graph) -> Graph:
        """As it is drawn: with arcs into the decisions from what they are told, and last the payoffs."""
        decisions = set(self.decisions)
        arcs = [arc for arc in network.arcs if arc[1] not in decisions]
        arcs += [(known, choice.name) for choice in self.choices for known in choice.knowing]
        arcs += [(parent, payoff.name) for payoff in self.payoffs for parent in payoff.parents]
        return Graph(arcs, [*network.variables, *self.decisions, *(payoff.name for payoff in self.payoffs)])

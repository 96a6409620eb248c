"""Random graphs with hidden common causes, and worlds behind them that are summed out by brute force."""

from itertools import combinations

import numpy as np

import howsure as hs
from howsure.graphs.confounding import with_common_causes


def random_diagram(seed, size=5, arcs=0.5, pairs=0.25):
    random = np.random.default_rng(seed)
    names = [str(name) for name in random.permutation(list("ABCDEFGHIJ"[:size]))]
    directed, confounded = ([pair for pair in combinations(names, 2) if random.random() < p] for p in (arcs, pairs))
    return hs.Graph(directed, sorted(names), confounded=confounded)


class World:
    """Observed variables have two states. `chances` holds every free parameter."""

    def __init__(self, diagram, seed, hidden_states=2):
        self.diagram, self.graph = diagram, with_common_causes(diagram)
        self.axis = self.graph.variables.index
        self.sizes = {name: 2 if name in diagram.variables else hidden_states for name in self.graph.variables}
        self.shapes = {name: [self.sizes[each] for each in (*self.graph.parents(name), name)] for name in self.sizes}
        self.chances = np.random.default_rng(seed).gamma(0.7, size=sum(map(np.prod, self.shapes.values()))) + 0.05

    def tables(self, chances=None):
        parts = np.split(self.chances if chances is None else chances, np.cumsum([*map(np.prod, self.shapes.values())]))
        tables = {name: part.reshape(shape) for (name, shape), part in zip(self.shapes.items(), parts, strict=False)}
        return {name: table / table.sum(axis=-1, keepdims=True) for name, table in tables.items()}

    def joint(self, causes=(), chances=None):
        """Of the observed variables, with the causes set to their second state."""
        operands = []
        for name, table in self.tables(chances).items():
            family = [name] if name in causes else [*self.graph.parents(name), name]
            operands += [np.array([0.0, 1.0]) if name in causes else table, [*map(self.axis, family)]]
        return np.einsum(*operands, range(len(self.diagram.variables)))

    def chance(self, joint, outcome, given=()):
        """That the outcome is in its second state, given that those are."""

        def total(names):
            return joint[tuple(1 if name in names else slice(None) for name in self.diagram.variables)].sum()

        return total([outcome, *given]) / total(given)

"""Many cases that each know other variables, so that a family is worked out once for all of them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from howsure.core.arrays import Flags, Floats, Ints
from howsure.core.conditional import Values
from howsure.core.network import Layout
from howsure.inference.parts import alike
from howsure.inference.worlds.findings import Findings

BLANK, KNOWN, WITHIN = range(3)
MOST_LINES = 2**13  # whose numbers get codes, which must fit in 16 bits


class Cases(NamedTuple):
    """`roles` is (variables, lines). `known` counts where it is KNOWN, and `weights` (cells, lines) where WITHIN."""

    roles: np.ndarray
    known: Mapping[int, Values]
    weights: Mapping[int, Floats]

    @classmethod
    def parts_of(cls, findings: Findings, kept: Flags) -> "Cases":
        """One case, with only the `kept` of its findings in each line."""
        roles, lines = np.zeros((len(kept), 1), np.int8), kept.shape[1]
        roles[list(findings.known)], roles[list(findings.weights)] = KNOWN, WITHIN
        known = {at: values._replace(cells=np.tile(values.cells, lines)) for at, values in findings.known.items()}
        return cls(roles * kept, known, {at: np.tile(cells, lines) for at, cells in findings.weights.items()})

    @property
    def lines(self) -> int:
        return int(self.roles.shape[1])

    def take(self, lines: Ints, layout: Layout) -> "Cases":
        """With only these lines' own numbers."""

        def taken(variable: int, values: Values) -> Values:
            cells, size = values.cells[:, lines], layout.schema.fine.sizes[variable]
            if values.numbers is None or len(values.numbers) <= len(lines):
                return values._replace(cells=cells)
            renumbered = np.where(cells < size, cells, size + np.arange(len(lines))).astype(np.int16)
            return Values(renumbered, values.numbers[np.maximum(cells[0] - size, 0)])

        known = {variable: taken(variable, values) for variable, values in self.known.items()}
        return Cases(self.roles[:, lines], known, {at: cells[:, lines] for at, cells in self.weights.items()})

    def findings(self, layout: Layout) -> Iterator[tuple[Ints, Findings]]:
        """The lines that know the same variables."""
        for lines in alike(self.roles):
            roles, known, weights = self.take(lines, layout)
            known = {at: values for at, values in known.items() if roles[at, 0] == KNOWN}
            weights = {at: cells for at, cells in weights.items() if roles[at, 0] == WITHIN}
            yield lines, Findings(known, weights, lines=len(lines))

    def needed(self, layout: Layout, target: int | None) -> Flags:
        """(variables, lines): the families that bear on the target, or with None on the findings' probability."""
        needed, free = self.roles != BLANK, self.roles != KNOWN
        if target is not None:
            needed[target] = True
        for variable in reversed(layout.order):
            needed[list(layout.parents[variable])] |= needed[variable]
        if target is None:
            return needed
        members, reached = membership(layout), np.zeros_like(needed)
        reached[target] = True
        while True:
            linked = needed & (members @ reached > 0)
            if ((further := free & (members.T @ linked > 0)) == reached).all():
                return linked
            reached = further

    def likelihoods(self, variable: int, lines: Ints) -> Floats:
        """(cells, these lines), of a variable that has `weights`."""
        return np.where(self.roles[variable, lines] == WITHIN, self.weights[variable][:, lines], 1)


def membership(layout: Layout) -> np.ndarray:
    """(families, variables): 1 for the child and each parent."""
    members = np.eye(len(layout.parents), dtype=np.float32)
    for child, parents in enumerate(layout.parents):
        members[child, list(parents)] = 1
    return members

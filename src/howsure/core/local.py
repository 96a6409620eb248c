"""One variable's table, and what is known of it. Each kind is one file in `learning/local/`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from howsure.core.arrays import Flags, Floats, Ints
from howsure.core.schema import Variable

Family = tuple[Variable, ...]  # the parents, and last the child


class Cases(NamedTuple):
    """What a table says of one family: the combinations of the parents' cells that occur, and the child's in each."""

    parents: Ints  # (parents, combinations)
    counts: Floats  # (combinations, the child's cells); with blanks, the mean over the completed tables
    completions: tuple[Floats, ...] = ()  # for each prior that fills blanks, the counts by completed table on axis 2


class Local(ABC):
    """A table of (rows, states) with the counts behind it, where numbers are in their bins. It never changes.

    Intervals span those of several priors, its `groups`. A fit may have more groups than one of its tables, whose
    last then stands for the rest.
    """

    kind: ClassVar[str]  # its name in a model file
    borrows: ClassVar[bool] = False  # whether its prior comes from the other rows of its table

    family: Family
    counts: Floats | None  # None for an expert's numbers without experience, and where no table is kept
    completions: tuple[Floats, ...] = ()  # as in Cases, for a table
    groups: int = 1
    rule: str = ""  # of a gate or a noisy-OR, in words

    @property
    def shape(self) -> tuple[int, int]:
        return table_shape(self.family)

    @property
    def is_uncertain(self) -> bool:
        return self.counts is not None

    @property
    def settled(self) -> Flags:
        """The table rows that are taken as exact, and that no data moves."""
        return np.zeros(self.shape[0], bool)

    @property
    def design_effects(self) -> Floats:
        """For each table row, how many of its cases are worth one independent case."""
        return np.ones(self.shape[0])

    @property
    def has_zeros(self) -> bool:
        """Whether it rules anything out."""
        return False

    @property
    def lane_cells(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    @abstractmethod
    def values(self) -> Floats: ...

    @abstractmethod
    def pseudo(self, group: int) -> Floats:
        """What the prior adds to the counts."""

    @abstractmethod
    def posterior(self, group: int, components: int) -> Floats:
        """An even mixture of Dirichlets, as (rows, states, components), or with one component if that is exact."""

    @abstractmethod
    def draw(self, group: int, lanes: range, random: np.random.Generator) -> Floats:
        """(rows, states, lanes) from the posterior. A lane's number picks its completed table in every family."""

    @abstractmethod
    def estimate(self, counts: Floats) -> Floats:
        """(rows, states, lanes), had these been its counts."""

    @abstractmethod
    def updated(self, family: Family, cases: Cases) -> "Local":
        """With these cases too. The family may have more states than before."""

    @abstractmethod
    def document(self) -> dict[str, Any]:
        """All but the family, as numbers, text, arrays, and lists and dicts of those."""

    @classmethod
    @abstractmethod
    def restored(cls, family: Family, document: dict[str, Any]) -> Self:
        """From a file's `document`. What doesn't fit the family raises ValueError."""


def table_shape(family: Family) -> tuple[int, int]:
    return math.prod(len(parent.states) for parent in family[:-1]), len(family[-1].states)


def completed(counts: Floats, completions: Sequence[Floats], group: int, lanes: range | None = None) -> Floats:
    """The counts of each completed table on a last axis, or of each lane's. Complete data has one."""
    if not completions:
        return counts[..., None]
    own = completions[min(group, len(completions) - 1)]
    return own if lanes is None else own.take(np.array(lanes) % own.shape[-1], axis=-1)

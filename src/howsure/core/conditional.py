"""How one variable depends on its parents in each of some worlds, whose values are all settled."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from howsure.core.arrays import Codes, Floats, Singles
from howsure.core.local import Family
from howsure.core.network import Layout


class Values(NamedTuple):
    """A variable in many rows, as (1 or lanes, 1 or rows). Codes past its cells stand for the `numbers`, in turn."""

    cells: Codes
    numbers: Floats | None = None


class Conditional(ABC):
    kind: ClassVar[str]  # its name in a model file
    family: Family
    has_zeros: bool = False

    @property
    @abstractmethod
    def lanes(self) -> int: ...

    @property
    @abstractmethod
    def cost(self) -> int:
        """Of one row in one world, in multiplications."""

    @abstractmethod
    def probabilities(self, parents: Sequence[Values], rows: int) -> Singles | Floats:
        """(lanes, the child's cells, rows)"""

    @abstractmethod
    def take(self, lanes: slice) -> Self: ...

    @abstractmethod
    def document(self) -> dict[str, Any]:
        """All but the family, as numbers, text, arrays, and lists and dicts of those."""

    @classmethod
    @abstractmethod
    def restored(cls, family: Family, document: dict[str, Any]) -> Self:
        """From a file's `document`. What doesn't fit the family raises ValueError."""


@dataclass(frozen=True, eq=False)
class Refit:
    """Worlds that share a graph and cells. Its schema starts with the fit's variables, and may go on with others.

    One that is not `causal` only describes how states go together, so it has no say on interventions or numbers.
    """

    layout: Layout
    locals: tuple[Conditional, ...]
    weight: float = 1.0
    causal: bool = True

    @cached_property
    def lanes(self) -> int:
        return max(local.lanes for local in self.locals)

    @cached_property
    def has_zeros(self) -> bool:
        return any(local.has_zeros for local in self.locals)

    def take(self, lanes: slice) -> "Refit":
        return replace(self, locals=tuple(local.take(lanes) for local in self.locals))


def nearest_cells(family: Family, place: int, values: Values) -> np.ndarray:
    if values.numbers is None or (grid := family[place].grid) is None:
        return values.cells
    cells = np.arange(len(family[place].cell_states))
    return np.append(cells, np.floor(grid.places(values.numbers) + 0.5).astype(np.int64))[values.cells]

"""A table whose values are settled in each of some worlds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, ClassVar, Self

import numpy as np

from howsure.core.arrays import Floats, Singles
from howsure.core.conditional import Conditional, Refit, Values, nearest_cells
from howsure.core.fit import Member
from howsure.core.local import Family
from howsure.learning.local import stored


@dataclass(frozen=True, eq=False)
class SettledTable(Conditional):
    """`tables` is (lanes, the child's cells, combinations of the parents' cells), with the first parent slowest."""

    kind: ClassVar[str] = "table"

    family: Family
    tables: Singles | Floats

    @classmethod
    def of(cls, family: Family, tables: Floats) -> Self:
        """From (rows, states, lanes)."""
        return cls(family, np.ascontiguousarray(tables.T))

    @property
    def lanes(self) -> int:
        return len(self.tables)

    @property
    def cost(self) -> int:
        return 30 * self.tables.shape[1]

    @cached_property
    def has_zeros(self) -> bool:  # type: ignore[override]
        return not self.tables.all()

    def probabilities(self, parents: Sequence[Values], rows: int) -> Singles | Floats:
        places = np.zeros((1, 1), np.int64)
        for place, values in enumerate(parents):
            places = places * len(self.family[place].cell_states) + nearest_cells(self.family, place, values)
        found: np.ndarray
        if len(places) == 1:
            found = self.tables[:, :, places[0]]
        else:
            found = np.array([self.tables[lane % self.lanes][:, row] for lane, row in enumerate(places)])
        return np.broadcast_to(found, (*found.shape[:2], rows))

    def take(self, lanes: slice) -> Self:
        return type(self)(self.family, self.tables[lanes] if self.lanes > 1 else self.tables)

    def document(self) -> dict[str, Any]:
        return {"tables": self.tables}

    @classmethod
    def restored(cls, family: Family, document: dict[str, Any]) -> Self:
        *sizes, cells = (len(variable.cell_states) for variable in family)
        tables = stored.array(document["tables"], None, cells, math.prod(sizes))
        if not np.allclose(tables.sum(axis=1), 1, atol=1e-3):
            raise ValueError("rows that don't sum to 1")
        return cls(family, tables.astype(np.float32) if np.asarray(document["tables"]).dtype == np.float32 else tables)


@lru_cache(maxsize=64)
def settled(member: Member) -> Refit:
    """The one world of its tables' values. Variables that share a table still do."""
    tables = {local: SettledTable.of(local.family, local.values[..., None]) for local in member.locals}
    return Refit(member.layout, tuple(map(tables.__getitem__, member.locals)), member.weight)

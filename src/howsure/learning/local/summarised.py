"""Tables that only list what a fit's worlds hold: one Dirichlet for each row, or nothing where that is too large."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NoReturn, Self

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.errors import TooLargeError
from howsure.core.local import Cases, Family, Local, table_shape
from howsure.learning.local import stored
from howsure.learning.local.cases import grown
from howsure.learning.local.dirichlet import dirichlet, shares
from howsure.learning.local.table import Table

_DOUBT = 0.25  # in each cell, so that one without a case is not certain to stay so


@dataclass(frozen=True, eq=False)
class DirichletTable(Table):
    """`lent` is what a prior adds to the counts. In each row, so many cases as its `effects` are worth one."""

    kind: ClassVar[str] = "dirichlet"

    family: Family
    counts: Floats
    lent: Floats
    effects: Floats

    @cached_property
    def values(self) -> Floats:
        return shares(self.counts + self.lent)

    @property
    def design_effects(self) -> Floats:
        return self.effects

    @property
    def has_zeros(self) -> bool:
        return not self.values.all()

    def pseudo(self, group: int) -> Floats:
        return self.lent + _DOUBT

    def estimate(self, counts: Floats) -> Floats:
        return shares(counts + self.lent[..., None])

    def posterior(self, group: int, components: int) -> Floats:
        return ((self.counts + self.lent) / self.effects[:, None] + _DOUBT)[..., None]

    def draw(self, group: int, lanes: range, random: np.random.Generator) -> Floats:
        return dirichlet(self.posterior(group, 1), len(lanes), random)

    def updated(self, family: Family, cases: Cases) -> Self:
        lent, effects = (
            grown(self.lent, self.family, family),
            grown(self.effects[:, None] + 0 * self.lent, self.family, family),
        )
        effects = np.where(effects.any(axis=1), effects.max(axis=1), 1)
        return replace(self, family=family, counts=self._counts_with(family, cases)[0], lent=lent, effects=effects)

    def document(self) -> dict[str, Any]:
        return {"counts": self.counts, "lent": self.lent, "effects": self.effects}

    @classmethod
    def restored(cls, family: Family, document: dict[str, Any]) -> Self:
        shape = table_shape(family)
        if not (effects := stored.array(document["effects"], shape[0])).all():
            raise ValueError("a design effect of 0")
        return cls(family, stored.array(document["counts"], *shape), stored.array(document["lent"], *shape), effects)


@dataclass(frozen=True, eq=False)
class OmittedTable(Local):
    kind: ClassVar[str] = "omitted"

    family: Family
    counts: None = None

    @property
    def is_uncertain(self) -> bool:
        return True

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TooLargeError(
            f"{self.family[-1].name!r} has too many parents for a table ({self.shape[0]:,} rows), and is held as a "
            "regression. Ask about it with query or compare."
        )

    pseudo = posterior = draw = estimate = _refuse

    @property
    def values(self) -> Floats:
        self._refuse()

    def updated(self, family: Family, cases: Cases) -> Self:
        return type(self)(family)

    def document(self) -> dict[str, Any]:
        return {}

    @classmethod
    def restored(cls, family: Family, document: dict[str, Any]) -> Self:
        return cls(family)

"""An expert's table: each row is a Dirichlet whose mean is the stated row, and whose weight is its experience."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from howsure.core.arrays import Flags, Floats
from howsure.core.local import Cases, Family, completed, table_shape
from howsure.learning.local import stored
from howsure.learning.local.dirichlet import shares
from howsure.learning.local.rare import dirichlet_with_even_tails
from howsure.learning.local.stratified import stratified_dirichlet
from howsure.learning.local.table import Table

_FIXED_WEIGHT = 1e28  # so that formulas on weights find no variance in a fixed row, however many cases are added


@dataclass(frozen=True, eq=False)
class ExpertTable(Table):
    """Experience is among the `counts`, and `weights` are what each `stated` row is worth besides.

    No prior adds to a cell that the expert gave 0, so it is 0 in every draw.
    """

    kind: ClassVar[str] = "expert"

    family: Family
    stated: Floats
    weights: Floats  # (rows,)
    counts: Floats | None
    completions: tuple[Floats, ...] = ()
    rule: str = ""
    stratified: bool = False  # its draws, where parts or steps may share it

    @classmethod
    def of(cls, family: Family, stated: Floats, experience: Floats | None, otherwise: float | None, rule: str) -> Self:
        """A row whose experience is 0 weighs `otherwise`, or without that is fixed."""
        if experience is None:
            return cls(family, stated, np.full(len(stated), _FIXED_WEIGHT), None, rule=rule)
        weights = np.where(experience > 0, 0, otherwise or _FIXED_WEIGHT)
        return cls(family, stated, weights, stated * experience[:, None], rule=rule)

    @cached_property
    def settled(self) -> Flags:
        return (self.weights >= _FIXED_WEIGHT) | ((self.stated > 0).sum(axis=1) == 1)

    @property
    def has_zeros(self) -> bool:
        return not self.stated.all()

    @cached_property
    def values(self) -> Floats:
        if self.counts is None:
            return self.stated
        estimated = self.estimate(self.counts[..., None])[..., 0]
        # A row that no data has moved keeps the very digits that were stated.
        return np.where(np.isclose(estimated, self.stated, 1e-14, 0).all(axis=1, keepdims=True), self.stated, estimated)

    def pseudo(self, group: int) -> Floats:
        return self.stated * self.weights[:, None]

    def estimate(self, counts: Floats) -> Floats:
        return shares(self._alphas(counts))

    def posterior(self, group: int, components: int) -> Floats:
        return self._in_lanes(group, range(components))

    def draw(self, group: int, lanes: range, random: np.random.Generator) -> Floats:
        drawn = np.repeat(self.stated[..., None], len(lanes), axis=2)
        if not self.settled.all():
            sample = stratified_dirichlet if self.stratified else dirichlet_with_even_tails
            drawn[~self.settled] = sample(self._in_lanes(group, lanes)[~self.settled], len(lanes), random)
        return drawn

    def _in_lanes(self, group: int, lanes: range) -> Floats:
        counts = np.zeros(self.shape) if self.counts is None else self.counts
        return self._alphas(completed(counts, self.completions, group, lanes))

    def _alphas(self, counts: Floats) -> Floats:
        return (counts + self.pseudo(0)[..., None]) * (self.stated > 0)[..., None]

    def updated(self, family: Family, cases: Cases) -> "ExpertTable":
        return self.with_counts(*self._counts_with(family, cases))

    def with_counts(self, counts: Floats, completions: tuple[Floats, ...]) -> "ExpertTable":
        return replace(self, counts=counts, completions=completions)

    def document(self) -> dict[str, Any]:
        expert = {"stated": self.stated, "weights": self.weights, "rule": self.rule} | (
            {"stratified": True} if self.stratified else {}
        )
        return expert | {"counts": self.counts, "completions": self.completions}

    @classmethod
    def restored(cls, family: Family, document: dict[str, Any]) -> Self:
        shape = table_shape(family)
        stated, weights = stored.array(document["stated"], *shape), stored.array(document["weights"], shape[0])
        counts = None if document["counts"] is None else stored.array(document["counts"], *shape)
        completions = stored.completions(document["completions"], *shape)
        table = cls(
            family, stated, weights, counts, completions, str(document["rule"]), bool(document.get("stratified"))
        )
        if not np.allclose(stated.sum(axis=1), 1) or not table._in_lanes(0, range(1)).any(axis=1).all():
            raise ValueError("rows that don't sum to 1, or have no weight")
        return table

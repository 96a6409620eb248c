"""A table that borrows strength: its rows are shrunk toward an additive fit, as far as the counts allow."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from howsure.core.arrays import Floats, Ints
from howsure.core.local import Cases, Family, completed, table_shape
from howsure.core.parallel import generator
from howsure.learning.local import stored
from howsure.learning.local.additive import Additive, Terms, fit_additive
from howsure.learning.local.dirichlet import dirichlet, shares
from howsure.learning.local.strength import Strengths
from howsure.learning.local.table import Table

_WORTH_REFITTING = 0.8  # where a case is worth less than this, the additive fit is made again to allow for it
_SMALLEST_LOG = -40.0
_MOST_STRENGTHS = (3.0, 1.0, np.inf)  # by group
_DOUBT, _DOUBT_PER_ROOT = 0.4, 3.0  # in each cell, but in all cells no more than this times the root of the cases


def softmax_table(intercepts: Floats, effects: list[Floats], more: Floats | float = 0) -> Floats:
    """(rows, the child's cells, lanes) over every combination of the effects' rows, with `more` added to the logs."""
    logs = intercepts
    for effect in effects:
        logs = (logs[:, None] + effect).reshape(-1, *effect.shape[1:])
    logs = logs + more  # and from here on in place, as fresh memory costs more than the sums
    logs -= logs.max(axis=1, keepdims=True)
    table = np.exp(np.maximum(logs, _SMALLEST_LOG, out=logs), out=logs)
    table /= table.sum(axis=1, keepdims=True)
    return table


@dataclass(frozen=True, eq=False)
class ShrunkTable(Table):
    """The counts are still the whole model: the fit is made from them when it is first needed.

    Rare rows often follow rules of their own, of which the common rows show nothing. So intervals also span two
    sceptical priors, under which the fit is worth only a few cases, and one of which also doubts its near-zeros.
    """

    kind: ClassVar[str] = "shrunk"
    borrows: ClassVar[bool] = True
    groups = 3

    family: Family
    counts: Floats
    completions: tuple[Floats, ...] = ()

    @cached_property
    def _used(self) -> tuple[Ints, Ints]:
        """The rows with cases, and their parents' states."""
        rows = np.flatnonzero(self.counts.any(axis=1))
        return rows, np.array(np.unravel_index(rows, [len(parent.states) for parent in self.family[:-1]]))

    @cached_property
    def _fit(self) -> tuple[Additive, Strengths]:
        rows, parents = self._used
        counts = self.counts[rows]
        terms = Terms.of(self.family, parents, counts)
        additive = fit_additive(terms, parents, counts)
        strengths = self._strengths(additive)
        if (worth := strengths.case_worth[rows, None]).min(initial=1) < _WORTH_REFITTING:
            additive = fit_additive(terms, parents, counts * worth, additive)
            strengths = self._strengths(additive)
        return additive, strengths

    def _strengths(self, additive: Additive) -> Strengths:
        centres = softmax_table(*additive.terms.effects(additive.mean[:, None]))[..., 0]
        return Strengths.of(self.counts, centres, additive.freedom)

    def _centres(self, shifts: Floats) -> Floats:
        additive = self._fit[0]
        return softmax_table(*additive.terms.effects(additive.mean[:, None] + shifts))

    @cached_property
    def _centre(self) -> Floats:
        return self._centres(np.zeros(1))[..., 0]

    def _shifts(self, counts: Floats) -> Floats:
        (additive, strengths), (rows, parents) = self._fit, self._used
        changes = counts[rows] - self.counts[rows, :, None]
        changes *= strengths.case_worth[rows, None, None]
        return additive.shifts(parents, changes)

    @cached_property
    def _completed_shifts(self) -> tuple[Floats, ...]:
        return tuple(map(self._shifts, self.completions))

    @cached_property
    def values(self) -> Floats:
        return shares(self.counts + self.lent)

    @cached_property
    def lent(self) -> Floats:
        """What the additive fit adds to the counts."""
        return self.pseudo(self.groups - 1)

    def pseudo(self, group: int) -> Floats:
        return self._prior(group, self._fit[1].typical[:, None], self._centre)

    def _prior(self, group: int, strengths: Floats, centres: Floats) -> Floats:
        doubt = min(_DOUBT, _DOUBT_PER_ROOT * np.sqrt(self.counts.sum() + 1) / self.counts.size) * (group == 0)
        return np.minimum(strengths, _MOST_STRENGTHS[group]) * centres + doubt

    def estimate(self, counts: Floats) -> Floats:
        table = self._centres(self._shifts(counts))
        table *= self._fit[1].typical[:, None, None]
        table += counts
        table /= table.sum(axis=1, keepdims=True)
        return table

    def posterior(self, group: int, components: int) -> Floats:
        return self._alphas(group, range(components), generator(0))

    def draw(self, group: int, lanes: range, random: np.random.Generator) -> Floats:
        return dirichlet(self._alphas(group, lanes, random), len(lanes), random)

    def _alphas(self, group: int, lanes: range, random: np.random.Generator) -> Floats:
        additive, strengths = self._fit
        shifts = additive.deviations(len(lanes), random) + completed(np.zeros(1), self._completed_shifts, group, lanes)
        counts = completed(self.counts, self.completions, group, lanes)
        return counts + self._prior(group, strengths.drawn(len(lanes), random), self._centres(shifts))

    def updated(self, family: Family, cases: Cases) -> "ShrunkTable":
        return ShrunkTable(family, *self._counts_with(family, cases))

    def document(self) -> dict[str, Any]:
        return {"counts": self.counts, "completions": self.completions}

    @classmethod
    def restored(cls, family: Family, document: dict[str, Any]) -> Self:
        shape = table_shape(family)
        return cls(
            family, stored.array(document["counts"], *shape), stored.completions(document["completions"], *shape)
        )

"""How subjects differ in a way that no column shows: a random intercept, as a static variable with a few levels."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from howsure.core.arrays import Floats, Ints
from howsure.core.network import Layout
from howsure.core.schema import Schema, Variable
from howsure.fitting.worlds.linked_cells import LinkedCells
from howsure.io.tables.panel import Panel
from howsure.learning.missing.hidden import with_blanks
from howsure.learning.missing.random_intercept import LinearFamily, subject_effects
from howsure.learning.regression.basis import Kind, bases_of
from howsure.learning.regression.fitter import Cases

LEVELS = np.linspace(-2.25, 2.25, 7)  # in standard deviations; rounding to them loses a twentieth of the variance
SHARES = np.exp(-(LEVELS**2) / 2) / np.exp(-(LEVELS**2) / 2).sum()
_MOST_SCORES = 8  # of one variable


def with_frailty(panel: Panel) -> Panel:
    """As its last variable, which is blank for every subject."""
    data, name = panel.data, "frailty"
    while name in data.schema:
        name += "'"
    variable = Variable(name, tuple(map(str, range(len(LEVELS)))), declared=True)
    return replace(panel, data=with_blanks(data, Schema((*data.schema, variable))))


class FrailCells(LinkedCells):
    """Of a timeline whose last variable is the frailty."""

    @property
    def _frailty(self) -> int:
        return len(self.sizes) - 1

    def counts(self, variable: int) -> Floats:
        if variable == self._frailty:
            return SHARES * (self.sample.weights @ self.sample.fitted_on[variable])
        return super().counts(variable)

    def prepare(self, layout: Layout, random: np.random.Generator) -> float:
        share = super().prepare(layout, random)
        self._homes = np.flatnonzero(self.sample.fitted_on[self._frailty])
        self._chances = np.empty((len(self.codes), len(LEVELS), len(self._homes)))
        self._draw(self._frailty, self._homes, self._first_chances(), random)
        self._copy(self._frailty)
        return share

    def _first_chances(self) -> Floats:
        """(lanes, levels, subjects), from a linear likeness of each world on the lines that hold a whole family."""
        weights, subjects = self.sample.world_weights[:, self._homes].astype(float), np.cumsum(self.sample.line_steps == 0) - 1
        families = []
        for variable in self._layout.children[self._frailty]:
            family = [member for member in self._layout.family(variable) if member != self._frailty]
            lines = np.flatnonzero(self.sample.fitted_on[variable] & ~self.unknown[0, family].any(axis=0))
            *parents, child = (self._scores[member][:, self.codes[0, member, lines]] for member in family)
            families.append(LinearFamily(child, np.vstack((child[:0], *parents)), subjects[lines], weights))
        means, variances = (moment[:, None] for moment in subject_effects(families, weights))
        logs = -((LEVELS[:, None] - means) ** 2) / variances / 2
        return np.exp(logs - logs.max(axis=1, keepdims=True))

    @cached_property
    def _scores(self) -> list[Floats]:
        """For each variable, (scores, cells): a number's or a scale's one trend, or the contrasts of states."""
        bases = [bases_of(variable, self.counts(at), 1)[0] for at, variable in enumerate(self.schema)]
        trends = [basis.of_kind(Kind.TREND)[: 1 if basis.of_kind(Kind.BEND) else _MOST_SCORES] for basis in bases]
        return [basis.columns[rows].astype(float) for basis, rows in zip(bases, trends, strict=True)]

    def _draw(self, variable: int, lines: Ints, chances: Floats, random: np.random.Generator) -> None:
        if variable == self._frailty:
            self._chances[..., np.searchsorted(self._homes, lines)] = chances / chances.sum(axis=1, keepdims=True)
        super()._draw(variable, lines, chances, random)

    def cases(self, variable: int, first: bool = False) -> Cases:
        """The levels' shares are fitted to each subject's chances, as draws would let them drift."""
        if variable != self._frailty:
            return super().cases(variable)
        lows = np.arange(len(LEVELS), dtype=np.float32)[None]
        lane_weights = np.einsum("wks,ws->wk", self._chances, self.sample.world_weights[:, self._homes])
        parents = np.zeros((1, 0, len(LEVELS)), np.int16)
        return Cases(parents, lows, lows + 1, lane_weights.mean(axis=0), lane_weights.astype(np.float32))

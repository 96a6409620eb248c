"""How subjects differ in ways that no column shows: random intercepts, as static variables with a few levels."""

from dataclasses import replace

import numpy as np

from howsure.core.arrays import Floats, Ints
from howsure.core.network import Layout
from howsure.core.schema import Schema, Variable
from howsure.core.steps import Steps
from howsure.fitting.worlds.linked_cells import LinkedCells
from howsure.fitting.worlds.subject_effects import LinearFamily, drawn_effects
from howsure.fitting.worlds.timeline import Timeline
from howsure.io.tables.panel import Panel
from howsure.learning.missing.hidden import with_blanks
from howsure.learning.regression.basis import Kind, bases_of
from howsure.learning.regression.fitter import Cases

_LEVELS = np.linspace(-2.25, 2.25, 7)  # in standard deviations; rounding to them adds a twentieth to the variance
_DENSITIES = np.exp(-(_LEVELS**2) / 2)
# One alone would tie the leanings to a treatment and to its outcome together, and so invent a confounder. Each further
# one makes exact answers seven times dearer.
_MOST_FRAILTIES = 2
_TOLD_SHARE = 0.5  # of a line's information, for the count of rounds; the slow part is done before they start
_MOST_SCORES = 8  # of one variable, in the linear likeness


def _count(steps: Steps) -> int:
    return min(len(steps.series), _MOST_FRAILTIES)


def with_frailties(panel: Panel) -> Panel:
    """As its last variables, which are blank for every subject."""
    data, stem, levels = panel.data, "frailty ", tuple(map(str, range(len(_LEVELS))))
    while any(name.startswith(stem) for name in data.variables):
        stem += " "
    added = (Variable(f"{stem}{number + 1}", levels, declared=True) for number in range(_count(panel.steps)))
    return replace(panel, data=with_blanks(data, Schema((*data.schema, *added))))


class FrailCells(LinkedCells):
    """Of a panel `with_frailties`."""

    def __init__(self, sample: Timeline, schema: Schema) -> None:
        super().__init__(sample, schema)
        self.frailties = tuple(range(len(schema) - _count(sample.steps), len(schema)))
        self._homes = np.flatnonzero(sample.line_steps == 0)
        self._subject_weights = sample.world_weights[:, self._homes].astype(float)
        self._chances = {
            at: np.empty((len(sample.world_weights), len(_LEVELS), len(self._homes))) for at in self.frailties
        }

    def counts(self, variable: int) -> Floats:
        if variable in self.frailties:
            return np.asarray(_DENSITIES / _DENSITIES.sum() * self.sample.weights[self._homes].sum())
        return super().counts(variable)

    def prepare(self, layout: Layout, random: np.random.Generator) -> float:
        """The first levels come from a linear likeness of each world, on the lines that hold a whole family."""
        share, starts, series = super().prepare(layout, random), list[LinearFamily](), list[LinearFamily]()
        scores, subjects = list(map(self._scores, range(len(self.sizes)))), np.cumsum(self.sample.line_steps == 0) - 1
        for variable in layout.children[self.frailties[0]]:
            family = [member for member in layout.family(variable) if member not in self.frailties]
            lines = np.flatnonzero(self.sample.fitted_on[variable] & ~self.unknown[0, family].any(axis=0))
            *parents, child = (scores[member][:, self.codes[0, member, lines]] for member in family)
            linear = LinearFamily(child, np.vstack((child[:0], *parents)), subjects[lines], self._subject_weights)
            (series if self.sample.repeats(variable) else starts).append(linear)
        effects = drawn_effects(starts, series, self._subject_weights + 1e-9, len(self.frailties), random)
        nearest = np.searchsorted((_LEVELS[1:] + _LEVELS[:-1]) / 2, effects)
        for variable, levels in zip(self.frailties, nearest.swapaxes(0, 1), strict=True):
            self._draw(variable, self._homes, np.eye(len(_LEVELS))[levels].swapaxes(1, 2), random)
            self._copy(variable)
        return 1 - (1 - share) * _TOLD_SHARE

    def _scores(self, variable: int) -> Floats:
        """(scores, cells): a number's or a scale's one trend, or the contrasts of states."""
        basis = bases_of(self.schema.variables[variable], self.counts(variable), 1)[0]
        return basis.columns[basis.of_kind(Kind.TREND)[: 1 if basis.of_kind(Kind.BEND) else _MOST_SCORES]].astype(float)

    def _draw(self, variable: int, lines: Ints, chances: Floats, random: np.random.Generator) -> None:
        if variable in self.frailties:
            shares = chances / chances.sum(axis=1, keepdims=True)
            self._chances[variable][..., np.searchsorted(self._homes, lines)] = shares
        super()._draw(variable, lines, chances, random)

    def cases(self, variable: int, first: bool = False) -> Cases:
        """The levels' shares are refitted, or where each subject's level is clear its weight would move nothing.

        They come from the subjects' chances, as draws would let them drift.
        """
        if variable not in self.frailties:
            return super().cases(variable, first)
        lows = np.arange(len(_LEVELS), dtype=np.float32)[None]
        lane_weights = np.einsum("wks,ws->wk", self._chances[variable], self._subject_weights)
        parents = np.zeros((1, 0, len(_LEVELS)), np.int16)
        return Cases(parents, lows, lows + 1, lane_weights.mean(axis=0), lane_weights.astype(np.float32))

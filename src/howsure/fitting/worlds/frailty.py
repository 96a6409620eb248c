"""How subjects differ in a way that no column shows: a random intercept, as a static variable with a few levels."""

from dataclasses import replace

import numpy as np

from howsure.core.arrays import Floats, Ints
from howsure.core.network import Layout
from howsure.core.schema import Schema, Variable
from howsure.fitting.worlds.linked_cells import LinkedCells
from howsure.io.tables.panel import Panel
from howsure.learning.missing.hidden import with_blanks
from howsure.learning.regression.basis import Kind, bases_of
from howsure.learning.regression.fitter import Cases

LEVELS = np.linspace(-2.25, 2.25, 7)  # in standard deviations; rounding to them loses a twentieth of the variance
SHARES = np.exp(-(LEVELS**2) / 2) / np.exp(-(LEVELS**2) / 2).sum()
_MOST_SCORES = 4  # of one variable
_MOST_CORRELATION = 0.8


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
        """(lanes, levels, subjects), from a linear model with a random intercept whose variance is found by moments.

        EM is slowest where subjects are alike, so it must not start from an effect that the data doesn't show.
        """
        residuals, used = self._residuals()
        scores = _leading(residuals, np.add.reduceat(residuals, self._homes, axis=1)) * np.sqrt(used.sum())
        sums, squares, counts = (np.add.reduceat(own, self._homes) for own in (scores, scores**2, used))
        weights = self.sample.world_weights[:, self._homes]
        correlations = weights @ (sums**2 - squares) / np.maximum(weights @ (counts * (counts - 1)), 1e-9)
        variances = correlations.clip(0, _MOST_CORRELATION)[:, None, None]
        means = np.sqrt(variances) * LEVELS[:, None]
        logs = np.log(SHARES)[:, None] + (means * sums - counts * means**2 / 2) / (1 - variances)
        return np.exp(logs - logs.max(axis=1, keepdims=True))

    def _residuals(self) -> tuple[Floats, Floats]:
        """Of least squares on the lines with a whole family, as (the series' scores, lines). And 1 for those lines."""
        layout, found, used = self._layout, [], np.zeros(len(self.sample.weights))
        for variable in filter(self.sample.repeats, layout.children[self._frailty]):
            family = [member for member in layout.family(variable) if member != self._frailty]
            lines = self.sample.fitted_on[variable] & ~self.unknown[0, family].any(axis=0)
            *parents, child = (self._scores(member)[:, lines] for member in family)
            design = np.vstack((np.ones(lines.sum()), *parents)).T
            found.append(np.zeros((len(child), len(lines))))
            found[-1][:, lines] = (child - (design @ np.linalg.lstsq(design, child.T, rcond=None)[0]).T).round(5)
            used[lines] = 1
        return np.vstack(found), used

    def _scores(self, variable: int) -> Floats:
        basis = bases_of(self.schema.variables[variable], self.counts(variable), 0)[0]
        return basis.columns[basis.of_kind(Kind.TREND)[:_MOST_SCORES]][:, self.codes[0, variable]]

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


def _leading(residuals: Floats, sums: Floats) -> Floats:
    """The blend of the residuals, of length 1, whose `sums` within subjects vary most."""
    sizes, shapes = np.linalg.eigh(residuals @ residuals.T)
    if not (kept := sizes > 1e-6 * sizes.max(initial=1)).any():
        return np.zeros(residuals.shape[1])
    whitened = shapes[:, kept] / np.sqrt(sizes[kept])
    blend = whitened @ np.linalg.eigh(whitened.T @ sums @ sums.T @ whitened)[1][:, -1]
    return np.asarray(blend * np.sign(blend[np.abs(blend).argmax()]) @ residuals)  # the same sign on any machine

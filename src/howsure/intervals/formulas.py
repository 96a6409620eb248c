"""Intervals without draws: the delta method, and the paper's three networks. Both work on tables of bins."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.fit import Fit
from howsure.core.network import Layout
from howsure.core.progress import track
from howsure.inference.exact import Question
from howsure.intervals.moments import cell_moments, centres, delta_moments, mixture
from howsure.intervals.settings import IntervalSettings
from howsure.intervals.spread import Spread

_NEAR_ZERO = 1e-12  # at 0 itself, a shifted network could rule the evidence out

Asker: TypeAlias = Callable[[Layout], Question]  # the same question, put to any graph
Bounder: TypeAlias = Callable[[Floats, Floats, tuple[float, float]], tuple[Floats, Floats]]


def delta(fit: Fit, ask: Asker, settings: IntervalSettings, bound: Bounder) -> Spread:
    """`bound` turns the moments into an interval."""
    members = fit.members(settings.fixed_graph)
    groups = range(max(member.groups for member in members))
    by_member = [
        [delta_moments(member.layout, ask(member.layout), centre) for centre in centres(member, groups)]
        for member in track(members, "Finding intervals", len(members))
    ]
    pooled = [mixture(group, [member.weight for member in members]) for group in zip(*by_member, strict=True)]
    means, variances = np.array(pooled).swapaxes(0, 1)
    return Spread(np.sqrt(variances), *bound(means, variances, settings.tails))


def three_networks(fit: Fit, ask: Asker, settings: IntervalSettings, bound: Bounder) -> Spread:
    """Shift each row's first state by z standard deviations; its other states make room in proportion."""
    layout, values = fit.network.layout, fit.network.values
    _, within, between = cell_moments(layout, next(centres(fit.main)))
    firsts = layout.row_starts
    shift = settings.z * np.sqrt(within + between)[firsts] * (layout.row_sizes > 1)
    shifted = np.clip(values[firsts, None] + shift[:, None] * np.array([-1, 0, 1]), _NEAR_ZERO, 1 - _NEAR_ZERO)
    shifted[layout.row_sizes == 1] = 1
    others = values.copy()
    others[firsts] = 0
    others += layout.per_cell(layout.row_sums(others) == 0)
    others[firsts] = 0
    networks = layout.normalize(others)[:, None] * layout.per_cell(1 - shifted)
    networks[firsts] = shifted
    answers = ask(layout).run(np.where(layout.per_cell(fit.main.settled)[:, None], values[:, None], networks))
    low, high = np.fmin.reduce(answers, axis=1)[None], np.fmax.reduce(answers, axis=1)[None]
    return Spread((high - low) / (2 * settings.z), low, high)

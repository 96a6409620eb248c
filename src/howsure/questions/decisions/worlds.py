"""Distributions in the fit's own world and in every plausible one, side by side, so that one formula serves both."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.estimate import Estimate
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.intervals.settings import IntervalSettings
from howsure.intervals.spread import Bounds, estimates, summarize
from howsure.questions import answers
from howsure.questions.asking import distributions
from howsure.questions.requests import Request


@dataclass(frozen=True)
class Worlds:
    """Arrays end in an axis of worlds: the fit's own, and then the draws, in one run for each prior."""

    settings: IntervalSettings
    group_sizes: tuple[int, ...]

    def estimates(
        self, numbers: Floats, warnings: tuple[str, ...] = (), bounds: Bounds = (-np.inf, np.inf)
    ) -> list[Estimate]:
        """From (results, worlds)."""
        found = None
        if self.group_sizes and len(numbers):
            groups = np.split(numbers[:, 1:], np.cumsum(self.group_sizes)[:-1], axis=1)
            found = summarize(groups, self.settings, bounds)
        return estimates(numbers[:, 0], found, self.settings, warnings)


def in_worlds(fit: Fit, requests: Sequence[Request], settings: IntervalSettings) -> tuple[Worlds, list[Floats]]:
    """Each request's (results, worlds), with NaN in a draw that rules its evidence out."""
    asked = list(dict.fromkeys(requests))
    found = dict(zip(asked, distributions(fit, asked, settings), strict=True))
    worlds = Worlds(settings, tuple(group.shape[1] for group in found[asked[0]].groups))
    return worlds, [np.column_stack((found[own].values, *found[own].groups)) for own in requests]


def answer_cautions(
    fit: Fit, target: int, situations: Sequence[Evidence], settings: IntervalSettings
) -> tuple[str, ...]:
    """What `query` would warn of."""
    asked = (answers.answer(fit, (target,), evidence, settings) for evidence in dict.fromkeys(situations))
    return tuple(dict.fromkeys(message for answer in asked for message in answer.warnings))

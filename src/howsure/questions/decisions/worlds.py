"""Distributions in the fit's own world and in every plausible one, side by side, so that one formula serves both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.estimate import Estimate
from howsure.core.fit import Fit
from howsure.inference import exact
from howsure.intervals.cautions import target_cautions
from howsure.intervals.settings import IntervalSettings
from howsure.intervals.spread import Bounds, estimates, summarize
from howsure.questions.answers import question_cautions
from howsure.questions.asking import Distribution, distributions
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
    found = asked_once(fit, requests, settings)
    return side_by_side([found[request] for request in requests], settings)


def asked_once(fit: Fit, requests: Sequence[Request], settings: IntervalSettings) -> dict[Request, Distribution]:
    asked = list(dict.fromkeys(requests))
    return dict(zip(asked, distributions(fit, asked, settings), strict=True))


def side_by_side(found: Sequence[Distribution], settings: IntervalSettings) -> tuple[Worlds, list[Floats]]:
    worlds = Worlds(settings, tuple(group.shape[1] for group in found[0].groups))
    return worlds, [np.column_stack((own.values, *own.groups)) for own in found]


def answer_cautions(fit: Fit, found: Mapping[Request, Distribution], settings: IntervalSettings) -> tuple[str, ...]:
    """What `query` would warn of."""
    messages: list[str] = []
    for request, answer in found.items():
        targets, evidence = request.targets or (), request.evidence
        spread = summarize(answer.groups, settings, (0, 1)) if answer.groups else None
        ask = None if request.measure else partial(exact.joint, targets=targets, evidence=evidence.in_bins(fit.schema))
        messages += question_cautions(fit, answer, spread, settings, ask, request=request)
        messages += target_cautions(fit, targets, evidence)
    return tuple(dict.fromkeys(messages))

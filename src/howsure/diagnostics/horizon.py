"""Which rows are known to lie above a cut, where some numbers are only bounds, and how many rows each stands for."""

import numpy as np

from howsure.core.arrays import Floats, Ints
from howsure.core.dataset import MISSING, Dataset
from howsure.core.errors import HowsureError
from howsure.core.labels import label


def outcomes_at(lines: Dataset, name: str, cut: float) -> tuple[Ints, Floats]:
    """Whether each line is above the cut, and one over its chance of being followed long enough to tell.

    That chance is Kaplan and Meier's for the censoring (Graf et al. 1999). An event comes before a tied censoring.
    """
    numbers, (lows, highs), weights = lines.numbers[name], lines.bounds[name], lines.line_weights
    if (limits := highs[np.isfinite(highs) & (highs > cut)]).size:
        raise HowsureError(
            f"Some values of {name!r} are known only to be below {limits.max():.12g}, so they may lie on either side "
            f"of {label(cut)}. Choose a cut of {limits.max():.12g} or more."
        )
    censored = highs == np.inf
    times = np.where(np.isnan(lows), numbers, np.where(censored, lows, highs))
    lost = censored & (times < cut)
    outcomes = np.where(lost | np.isnan(times), MISSING, censored | (times > cut))
    stops, places = np.unique(times[lost], return_inverse=True)
    known = np.flatnonzero(~np.isnan(times))
    order = known[np.argsort(times[known])]
    ended = np.append(0, np.cumsum(weights[order]))
    leaving, staying = (
        np.bincount(places, weights[lost]),
        ended[-1] - ended[np.searchsorted(times[order], stops, "right")],
    )
    followed = np.append(1, np.cumprod(staying / (staying + leaving)))[np.searchsorted(stops, np.fmin(times, cut))]
    return outcomes, 1 / np.where(followed > 0, followed, 1)

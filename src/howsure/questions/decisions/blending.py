"""Many plausible chances from a few worlds, by their moments.

A count among 64 worlds can't tell a chance of 98% from certainty. So chances are drawn from the multivariate Student
distribution that has the worlds' mean and covariance, as an interval's ends are. That is done on their cube roots,
where a small chance is nearly normal (Wilson and Hilferty 1931).
"""

from functools import lru_cache

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.parallel import generator
from howsure.core.streams import Stream
from howsure.intervals.settings import IntervalSettings

BLENDS = 4096


def blended(chances: Floats, settings: IntervalSettings, blends: slice = slice(None)) -> Floats:
    """From (states, ..., worlds), which add up to 1 over the states, to (states, ..., blends)."""
    roots, possible = np.cbrt(np.nan_to_num(chances)), ~np.isnan(chances)
    means = roots.sum(axis=-1, keepdims=True) / np.maximum(possible.sum(axis=-1, keepdims=True), 1)
    weights = _weights(chances.shape[-1], settings.freedom, settings.seed)[:, blends]
    found = (((roots - means) * possible).reshape(-1, len(weights)) @ weights).reshape(*chances.shape[:-1], -1)
    found += means
    np.maximum(found, 0, out=found)
    found *= found * found
    with np.errstate(invalid="ignore"):
        found /= found.sum(axis=0)
    return found


def shares_of_blends(counts: Floats) -> Floats:
    """From how often each action on the first axis was best. Half a blend more for each keeps any from being sure."""
    return (counts + 0.5) / (counts + 0.5).sum(axis=0)


@lru_cache(maxsize=4)
def _weights(worlds: int, design_freedom: float, seed: int) -> Floats:
    """(worlds, blends), in opposite pairs and exactly uncorrelated, which leaves a chance within about 0.005."""
    random, pairs = generator(seed, Stream.BLENDS), BLENDS // 2
    normals, freedom = random.standard_normal((pairs, worlds)), 1 / (1 / design_freedom + 1 / (worlds - 1))
    if worlds < pairs:
        normals = np.linalg.solve(np.linalg.cholesky(normals.T @ normals / pairs), normals.T).T
    half = normals.T * np.sqrt(freedom / random.chisquare(freedom, pairs) / (worlds - 1))
    return np.hstack((half, -half))

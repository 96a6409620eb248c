"""Draws of rare chances, spread evenly over their distribution.

A chance worth less than a few cases spans orders of magnitude, and the lower end of 4,000 plain draws is then off by a
sixth. Giving each draw the quantile of its rank makes a Latin hypercube, in which that noise is gone.
"""

import numpy as np

from howsure.core.arrays import Floats
from howsure.learning.local.dirichlet import dirichlet

_LEAST_CASES, _MOST_CASES, _LEAST_OTHERS = 0.1, 3.0, 2.0
_FEWEST_LANES = 200  # with fewer, the outermost quantiles would cut the tails short
_KNOTS = np.linspace(-5, 5, 61)  # normal scores, in which the log of a quantile is all but straight between two


def dirichlet_with_even_tails(alphas: Floats, lanes: int, random: np.random.Generator) -> Floats:
    """As `dirichlet`. Only rows of two states change, and cheaply enough for a tree of thousands."""
    draws = dirichlet(alphas, lanes, random)
    if alphas.shape[1:] != (2, 1) or lanes < _FEWEST_LANES:
        return draws
    few, many = alphas[..., 0].min(axis=1), alphas[..., 0].max(axis=1)
    for row in np.flatnonzero((few >= _LEAST_CASES) & (few < _MOST_CASES) & (many >= _LEAST_OTHERS)):
        from scipy.special import betaincinv, ndtr, ndtri

        rare, logs = int(alphas[row].argmin()), np.log(betaincinv(few[row], many[row], ndtr(_KNOTS)))
        quantiles = np.exp(np.interp(ndtri((np.arange(lanes) + 0.5) / lanes), _KNOTS, logs))
        draws[row, rare, draws[row, rare].argsort()] = quantiles
        draws[row, 1 - rare] = 1 - draws[row, rare]
    return draws

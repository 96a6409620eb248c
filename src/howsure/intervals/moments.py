"""Means and variances of the posterior, without drawing from it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.fit import Member
from howsure.core.network import Layout
from howsure.inference.exact import Question

_COMPONENTS, _MOST_CELLS = 200, 2**22


class Centre(NamedTuple):
    """A posterior that is a mixture, with one of its Dirichlets in each lane."""

    values: Floats  # (cells, lanes)
    strengths: Floats  # (table rows, lanes): cases and pseudo-counts


def centres(member: Member, groups: range | None = None) -> Iterator[Centre]:
    """One for each prior that intervals use."""
    layout = member.layout
    components = max(2, min(_COMPONENTS, _MOST_CELLS // layout.cells))
    for group in groups or range(member.groups):
        alphas = member.flat(local.posterior(group, components) for local in member.locals)
        strengths = layout.row_sums(alphas)
        yield Centre(alphas / layout.per_cell(strengths), strengths)


def pseudo_counts(member: Member) -> Floats:
    """(cells, priors)"""
    return np.column_stack(
        [member.flat(local.pseudo(group) for local in member.locals) for group in range(member.groups)]
    )


def case_variances(layout: Layout, values: Floats, gradient: Floats) -> Floats:
    """For each table row, the variance that one case in it brings to a number with this gradient."""
    variances = np.zeros((len(layout.row_sizes), gradient.shape[1]))
    # In a large network, few rows touch any one answer.
    touched = np.logical_or.reduceat(gradient.any(axis=1), layout.row_starts)
    if touched.any():
        cells, sizes = layout.per_cell(touched), layout.row_sizes[touched]
        values, gradient, starts = values[cells], gradient[cells], np.cumsum(sizes) - sizes
        centred = gradient - np.repeat(np.add.reduceat(values * gradient, starts), sizes, axis=0)
        variances[touched] = np.add.reduceat(values * centred**2, starts)
    return variances


def delta_moments(layout: Layout, question: Question, centre: Centre) -> tuple[Floats, Floats]:
    """Each result's mean, and its variance by the delta method."""
    means, variances = np.empty(question.results), np.empty(question.results)
    for result in range(question.results):
        value, gradient = question.gradient(centre.values, result)
        within = (case_variances(layout, centre.values, gradient) / (centre.strengths + 1)).sum(axis=0)
        with np.errstate(invalid="ignore"):  # a ratio can be infinite
            means[result], variances[result] = value.mean(), np.nan_to_num(within.mean() + value.var())
    return means, variances


def cell_moments(layout: Layout, centre: Centre) -> tuple[Floats, Floats, Floats]:
    """Each cell's mean, the variance it would have with no cell missing, and the variance that missing cells add."""
    within = centre.values * (1 - centre.values) / layout.per_cell(centre.strengths + 1)
    return centre.values.mean(axis=1), within.mean(axis=1), centre.values.var(axis=1)


def mixture(moments: Sequence[tuple[Floats, Floats]], weights: Sequence[float]) -> tuple[Floats, Floats]:
    if len(moments) == 1:
        return moments[0]
    means, variances = np.array(moments).swapaxes(0, 1)
    mean = np.average(means, axis=0, weights=weights)
    return mean, np.average(variances + (means - mean) ** 2, axis=0, weights=weights)


def beta_interval(mean: Floats, variance: Floats, tails: tuple[float, float]) -> tuple[Floats, Floats]:
    """The quantiles of the Beta distribution with these moments."""
    from scipy.special import betaincinv

    spread = (variance > 0) & (mean > 0) & (mean < 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        strength = np.maximum(mean * (1 - mean) / variance - 1, 1e-9)
        low, high = (betaincinv(mean * strength, (1 - mean) * strength, tail) for tail in tails)
    return np.where(spread, low, mean), np.where(spread, high, mean)

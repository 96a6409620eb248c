"""Whether the counts behind a model could have come from a reference network."""

from typing import Any

import numpy as np

from howsure.core.arrays import Flags, Floats
from howsure.core.fit import Fit, Member
from howsure.core.network import Layout, Network
from howsure.diagnostics.matching import cell_labels, free_cells, matched
from howsure.inference.exact import family_marginals
from howsure.learning.counts import relabel
from howsure.questions.parameters import information

_NO_CASES = 1e-9


def agreement_columns(fit: Fit, reference: Network, level: float) -> dict[str, Any]:
    """Exact binomial tests and Clopper-Pearson intervals, both with Bonferroni's correction, so that they agree."""
    tally = fit.counted("a check against a reference")
    reference, model = matched(reference, fit.network, ("reference", "model"))
    layout = model.layout
    counts = relabel(tally.counts, tally.layout, layout)
    support = layout.per_cell(layout.row_sums(counts))
    worth = relabel(tally.counts * tally.layout.per_cell(information(fit, tally)), tally.layout, layout)
    expected = _conditionals(reference, layout)
    seen = support > _NO_CASES
    tested = seen & ~np.isnan(expected)
    # The two states of a row make one test.
    tests = max(1, int((tested & (free_cells(layout) | layout.per_cell(layout.row_sizes > 2))).sum()))
    hits, misses = worth[tested], np.maximum(layout.per_cell(layout.row_sums(worth)) - worth, 0)[tested]
    # EM leaves a trace of a case in every cell, which a reference's zero would refuse outright.
    sure_hits, sure_misses = (sure[tested] for sure in _never_empty(fit.main, layout))
    chance, tail = expected[tested], (1 - level) / (2 * tests)
    as_many, least = _one_side(hits, misses, sure_hits, chance, tail)
    as_few, least_missed = _one_side(misses, hits, sure_misses, 1 - chance, tail)
    p_value, low, high = np.full((3, layout.cells), np.nan)
    p_value[tested] = np.minimum(2 * np.minimum(as_many, as_few), 1)
    low[tested], high[tested] = least, 1 - least_missed
    observed = np.divide(counts, support, out=np.full(layout.cells, np.nan), where=seen)
    adjusted = np.minimum(p_value * tests, 1)
    return cell_labels(layout) | {
        "count": counts,
        "support": support,
        "observed": observed,
        "reference": expected,
        "difference": observed - expected,
        "low": low - expected,
        "high": high - expected,
        "p_value": p_value,
        "p_adjusted": adjusted,
        "differs": adjusted < 1 - level,
    }


def _conditionals(reference: Network, layout: Layout) -> Floats:
    """The reference's value for each of the layout's parameters, or NaN where it rules out the condition."""
    shares = family_marginals(reference, layout)
    with np.errstate(invalid="ignore"):
        return np.minimum(shares / layout.per_cell(layout.row_sums(shares)), 1)


def _never_empty(member: Member, layout: Layout) -> tuple[Flags, Flags]:
    """Whether each cell has cases however the blanks are filled in, and whether the rest of its row has."""
    tables = relabel(
        np.hstack([member.completed_counts(group) for group in range(member.groups)]), member.layout, layout
    )
    rest = layout.per_cell(layout.row_sums(tables)) - tables
    return tables.min(axis=1) > _NO_CASES, rest.min(axis=1) > _NO_CASES


def _one_side(hits: Floats, misses: Floats, sure: Flags, chance: Floats, tail: float) -> tuple[Floats, Floats]:
    """The probability of so many hits or more, and the least chance at which that reaches `tail`."""
    from scipy.special import betainc, betaincinv

    some = sure & (hits > _NO_CASES)
    return np.where(some, betainc(hits, misses + 1, chance), 1), np.where(some, betaincinv(hits, misses + 1, tail), 0)

"""The two tests, against enumeration and statsmodels."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency
from statsmodels.stats.contingency_tables import StratifiedTable

from howsure.learning.independence.statistics import (
    association,
    chi_square_tail,
    interaction,
    pearson_moments,
    workspace,
)

cases = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=4, max_size=6)


def p_values(counts):
    """Of both tests."""
    covariance, scratch = workspace()
    return chi_square_tail(*association(counts, covariance, scratch)), chi_square_tail(*interaction(counts, scratch))


def all_tables(lines):
    first, second = np.eye(3)[np.array(lines).T]
    return np.array([first.T @ second[list(order)] for order in permutations(range(len(lines)))])


@given(cases)
def test_pearsons_moments_are_those_of_all_permutations(lines):
    tables = all_tables(lines)
    first, second = tables[0].sum(axis=1), tables[0].sum(axis=0)
    expected = np.outer(first, second) / len(lines)
    statistics = ((tables - expected) ** 2 / np.where(expected > 0, expected, 1)).sum(axis=(1, 2))
    assert pearson_moments(first, second, len(lines)) == pytest.approx((statistics.mean(), statistics.var()), abs=1e-9)


@given(cases)
def test_the_covariance_is_that_of_all_permutations_but_for_the_guard(lines):
    tables = all_tables(lines)
    covariance, scratch = workspace()
    association(tables[:1], covariance, scratch)
    guard = covariance[:4, :4] - np.cov(tables[:, 1:, 1:].reshape(-1, 4).T, ddof=0)
    assert guard == pytest.approx(np.diag(np.diag(guard)), abs=1e-9)
    assert np.diag(guard).min() >= 0


def test_with_even_margins_it_is_the_mantel_haenszel_test():
    counts = np.array([[[30, 20], [20, 30]], [[7, 5], [3, 9]]], float)
    wanted = StratifiedTable(list(counts)).test_null_odds().pvalue
    assert p_values(counts)[0] == pytest.approx(wanted)


def test_one_large_stratum_is_pearsons_test():
    counts = np.array([[900, 1000, 1100], [1000, 1000, 1040]], float)
    assert p_values(counts[None])[1] == pytest.approx(chi2_contingency(counts).pvalue, rel=0.02)


@pytest.mark.parametrize(("rare", "cases"), [(1, 1000), (2, 200), (3, 5000)])
def test_a_coincidence_of_rare_states_counts_for_no_more_than_its_exact_chance(rare, cases):
    counts = np.array([[cases - rare, 0], [0, rare]], float)[None]
    exact = np.prod([(rare - seen) / (cases - seen) for seen in range(rare)])
    assert min(p_values(counts)) >= exact

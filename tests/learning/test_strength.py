import numpy as np
from scipy.special import gammaln

from howsure.learning.local.strength import STRENGTHS, Strengths, log_rising


def test_the_rising_factorial_is_scipys():
    steps = np.array([1e-6, 0.3, 1, 2, 3, 17.5, 1e4, 1e9])
    starts = np.tile(np.geomspace(1e-10, STRENGTHS[-1], 30), (len(steps), 1))
    wanted = gammaln(starts + steps[:, None]) - gammaln(starts)
    assert np.allclose(np.vectorize(log_rising)(starts, steps[:, None]), wanted, rtol=1e-12, atol=1e-8)


def test_a_table_without_cases_favours_no_row():
    found = Strengths.of(np.zeros((3, 2)), np.full((3, 2), 0.5), 0.0)
    assert found.kinds.tolist() == [0, 0, 0]
    assert np.isclose(found.chances.sum(), 1)

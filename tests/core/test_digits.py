import numpy as np
import pytest

import howsure as hs
from howsure.report.markup import brief_chance, chance, chance_range


@pytest.mark.parametrize(
    ("numbers", "shown"),
    [
        ((1511, 1049, 11_200), "1,500 (95% interval 1,000 to 12,000)"),
        ((1511, -4100, 11_200), "1,500 (95% interval -4,100 to 12,000)"),
        ((1e-3, 1.04e-4, 0.0103), "0.0010 (95% interval 0.00010 to 0.011)"),
        ((2.4e-6, 3.19e-8, 7.01e-5), "2.4e-6 (95% interval 3.1e-8 to 0.000071)"),
        ((0.5, 0.1 + 0.2, 0.7), "0.50 (95% interval 0.30 to 0.70)"),
        ((1e-4, -0.104, 0.101), "0.00 (95% interval -0.11 to 0.11)"),
        ((1 - 2e-8, 1 - 9e-8, 1 - 1e-9), "0.999999980 (95% interval 0.999999910 to 0.999999999)"),
        ((1 - 2e-7, None, None), "0.9999998"),
    ],
)
def test_numbers_get_the_digits_that_they_need(numbers, shown):
    assert repr(hs.Estimate(numbers[0], None, *numbers[1:])) == shown


def test_a_printed_interval_holds_the_real_one():
    random = np.random.default_rng(0)
    for _ in range(500):
        low, value, high = sorted(random.normal(random.normal(0, 3), 1, 3) * 10.0 ** random.integers(-20, 20))
        ends = hs.Estimate(value, None, low, high).format_interval().replace(",", "").split(" to ")
        assert low - (high - low) / 10 <= float(ends[0]) <= low
        assert high <= float(ends[1]) <= high + (high - low) / 10


def test_rare_chances_show_on_a_page():
    rare = hs.Estimate(2.4e-6, None, 3.19e-8, 7.01e-5)
    assert (chance(rare), chance_range(rare)) == ("0.00024%", "0.0000031% to 0.0071%")
    assert [brief_chance(own) for own in (0, 2.4e-6, 0.0023, 0.25)] == ["0%", "2e-6", "0.2%", "25%"]

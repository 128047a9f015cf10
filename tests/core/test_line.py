import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsquared.core.markets.lead_lag import median
from rsquared.core.markets.line import fit_line


def coverage(pairs, truth):
    return np.mean([line.low < truth < line.high for line in (fit_line(y, x) for y, x in pairs)])


@pytest.mark.parametrize(("n", "degrees"), [(36, 1e6), (36, 5), (750, 5)])
def test_the_interval_holds_with_heavy_tails(n, degrees):
    random = np.random.default_rng(n)
    draws = random.normal(size=(500, 2, n)) * np.sqrt(degrees / random.chisquare(degrees, (500, 1, n)))
    assert coverage(((0.7**0.5 * x + 0.3**0.5 * noise, x) for x, noise in draws), 0.7) > 0.94


@pytest.mark.parametrize(("n", "least"), [(250, 0.9), (1250, 0.93)])
def test_the_interval_holds_the_long_run_r2_through_spells_of_turbulence(n, least):
    random, variance, index = np.random.default_rng(n), np.ones(600), []
    for _ in range(500 + n):  # GARCH(1, 1), whose long-run variance is 1
        index.append(np.sqrt(variance) * random.normal(size=600))
        variance = 0.02 + 0.1 * index[-1] ** 2 + 0.88 * variance
    assert coverage(((x + random.normal(0, 0.5, n), x) for x in np.array(index[500:]).T), 0.8) > least
    assert coverage(((2 * (x := random.normal(size=n)) + e, x) for e in np.array(index[500:]).T), 0.8) > least - 0.03


def test_normal_months_are_never_surer_than_fisher_says_nor_far_less_sure():
    x, noise = np.random.default_rng(0).normal(size=(2, 1000, 36))
    lines = map(fit_line, 0.7**0.5 * x + 0.3**0.5 * noise, x)
    low, high = np.array([(line.low, line.high) for line in lines if abs(line.r2 - 0.7) < 0.01]).T
    assert (low.max(), high.min()) == pytest.approx((0.49, 0.84), abs=0.015)
    assert np.median(high - low) < 1.5 * (0.84 - 0.49)


def test_one_odd_month_does_not_leave_a_tracker_in_doubt():
    random = np.random.default_rng(0)
    x = random.normal(0, 0.045, 60)
    line = fit_line(x + random.normal(0, 0.0002, 60) + 0.025 * (np.arange(60) == 40), x)
    assert 0.85 < line.low < line.r2 < line.high < 1


@given(st.lists(st.floats(-1e30, 1e30), min_size=1, max_size=300))
def test_the_quick_median_is_numpys(values):
    assert median(np.array(values)) == np.median(values)

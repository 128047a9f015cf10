from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rsquared as rs
from rsquared.core import losses, quantiles
from rsquared.core.merging import all_but_each, merged
from rsquared.core.moments import Moments, Serial
from rsquared.core.multipass import drive
from rsquared.core.solve import solve
from rsquared.core.summary import Summary, shifted

SEEDS = st.integers(0, 10**6)


@given(SEEDS, st.integers(1, 3000), st.sampled_from([0, 1e9]), st.booleans())
def test_merged_equals_whole(seed, size, shift, weighted):
    rng = np.random.default_rng(seed)
    z, w = rng.normal(size=(3000, 4)) + shift, rng.uniform(0.1, 5, 3000) if weighted else np.ones(3000)
    size = max(size, 30)
    cuts = [slice(start, start + size) for start in range(0, 3000, size)]
    summary = merged(Summary.of(z[c, :3], z[c, 3], w[c] if weighted else None) for c in cuts)
    centred = (z - shift) - np.average(z - shift, axis=0, weights=w)
    expected = centred.T @ (centred * w[:, None])
    np.testing.assert_allclose(summary.centred.T @ summary.centred, expected, atol=1e-12 * expected.max())
    assert merged(Moments.of(z[c, 3], w[c]) for c in cuts).squares == pytest.approx(expected[3, 3], rel=1e-12)
    serial = merged(Serial.of(centred[c, 0]) for c in cuts)
    assert serial.durbin_watson == pytest.approx((np.diff(centred[:, 0]) ** 2).sum() / (centred[:, 0] ** 2).sum())


def test_a_constant_has_exactly_no_spread():
    x = np.column_stack([np.full(9000, 0.1), np.random.default_rng(0).normal(size=9000)])
    summary = Summary.of(x[:5000], x[:5000, 0]) + Summary.of(x[5000:], x[5000:, 0])
    assert summary.squares(0) == summary.squares(2) == 0


@pytest.mark.parametrize("gap", [1e-2, 1e-3, 1e-4, 1e-6])
def test_close_columns_of_a_tall_block_lose_no_more_digits_than_in_a_qr(gap):
    whole = np.random.default_rng(0).integers(-(2**30), 2**30, size=(4000, 4))
    x = whole[:, :1] + (gap * whole[:, 1:]).astype(int)
    y = x @ [1, -2, 3] + whole[:, 1] % 1000
    exact = exact_coefficients(np.c_[np.ones(4000, int), x].astype(object), y.astype(object))
    found = solve(Summary.of(x.astype(float), y.astype(float))).coefficients
    np.testing.assert_allclose(found[1:], exact[1:], rtol=1e-14 / gap)


def test_all_but_each():
    assert all_but_each([[1], [2], [3]]) == [[2, 3], [1, 3], [1, 2]]


def test_a_difference_of_large_rounded_columns_is_aliased():
    rng = np.random.default_rng(0)
    start, duration = 1.7e9 + rng.uniform(0, 100, 50), rng.uniform(0, 1, 50)
    x = np.column_stack([start, start + duration, duration, rng.normal(size=50)])
    assert solve(Summary.of(x, rng.normal(size=50))).aliased.tolist() == [2]


def exact_coefficients(x, y):
    rows = [[Fraction(v) for v in row] for row in (x.T @ np.column_stack([x, y]))]
    for k, pivot in enumerate(rows):
        pivot[:] = [v / pivot[k] for v in pivot]
        for row in rows:
            if row is not pivot:
                row[:] = [v - row[k] * p for v, p in zip(row, pivot, strict=True)]
    return [float(row[-1]) for row in rows]


@pytest.mark.parametrize("right", ["poly(x, 8, raw = TRUE)", " + ".join(f"I(x^{k})" for k in range(1, 9))])
def test_an_ill_conditioned_fit_matches_rational_arithmetic(right):
    rng = np.random.default_rng(1)
    x, y = rng.uniform(3, 9, 60), rng.normal(size=60)
    powers = np.array([[Fraction(v) ** k for k in range(9)] for v in x])
    expected = exact_coefficients(powers, np.array([Fraction(v) for v in y]))
    result = rs.fit(f"y ~ {right}", {"x": x, "y": y})
    np.testing.assert_allclose([row.estimate for row in result.coefficients], expected, rtol=1e-13)


@given(SEEDS, st.booleans())
def test_quantiles_of_more_than_can_be_held(seed, ties):
    values = np.random.default_rng(seed).lognormal(0, 3, 5000)
    values, shares = values.round() if ties else values, [0, 0.1, 0.5, 0.77, 1]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(quantiles, "_MOST_HELD", 20)
        passes = quantiles.quantiles(lambda piece: piece, quantiles.Extent.of(values), shares)
        found = drive(passes, lambda ask: merged(map(ask, np.array_split(values, 7))))
    np.testing.assert_allclose(found, np.quantile(values, shares), rtol=1e-14)


@pytest.mark.parametrize("signal", [0, 1, 100])
def test_the_series_for_small_losses_gives_the_exact_interval(signal):
    rng = np.random.default_rng(0)
    noise, x = rng.standard_t(4, 400_000), rng.normal(size=400_000)
    each = np.array([(noise + 0.003 * x) ** 2, (noise + signal * x) ** 2])
    exact = losses.Losses.of(each)
    folded = merged(losses.Losses.of(part, 0.9 * exact.totals) for part in np.array_split(each, 9, axis=1))
    assert sum(part.shape[1] for part in folded.kept) < 50_000
    assert folded.gap(0, 1, 3).bounds() == pytest.approx(exact.gap(0, 1, 3).bounds(), abs=1e-12)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("last", ["plain", "constant", "close"])
def test_a_tall_block_has_the_same_summary_in_either_order_of_memory(order, weighted, last):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2601, 6)), rng.normal(size=(2601, 2))
    x[:, -1] = {"plain": x[:, -1], "constant": 3.0, "close": x[:, 0] + 1e-3 * x[:, -1]}[last]
    weights = rng.uniform(0.5, 2, len(y)) if weighted else None
    summary = Summary.of(np.asarray(x + 1000, order=order), y, weights)
    values = np.column_stack([x + 1000, y])
    expected = np.cov(values.T, aweights=weights, bias=True)
    np.testing.assert_allclose(summary.centred.T @ summary.centred / summary.weight, expected, atol=1e-12)
    np.testing.assert_allclose(summary.means, np.average(values, axis=0, weights=weights), atol=1e-10)


@pytest.mark.parametrize("shape", [(2500,), (2500, 0), (2500, 1), (2500, 3), (5, 2500)])
def test_shifting_is_subtraction_for_any_shape(shape):
    x, shift = np.random.default_rng(0).normal(size=shape), np.arange(shape[-1]) * 1.0
    np.testing.assert_array_equal(shifted(x, shift), x - shift)

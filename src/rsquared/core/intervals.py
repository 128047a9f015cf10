"""The parts of every 95% interval for an R², whatever the model. docs/methods.md has the formulas.

A variance comes from a statistic's values with each unit left out in turn. A unit is a row, a group of rows, or a run
of consecutive rows. The interval is then stretched to allow for extreme rows that the sample happens to lack.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, stdtrit

from rsquared.core.batch import Array

RUNS = 36  # of consecutive rows, each left out in turn
_COSINES = 5
_UNSEEN = 7  # extreme units assumed to be missing for the one that was seen
_EXTRAPOLATED = 150  # rows' worth of error to allow for, were one row to hold all of a predictor's variation


class Variance(NamedTuple):
    """An estimated variance, with the degrees of freedom of that estimate."""

    value: float
    df: float

    def margin(self, extra: float = 0.0) -> float:
        """Half the width of the 95% interval, after adding `extra` to the variance."""
        return float(stdtrit(self.df, 0.975)) * math.sqrt(self.value + extra)


def power_sums(values: Array) -> Array:
    """Return the sums of the first four powers, which add up over batches."""
    squares = values * values
    return np.array([values.sum(), squares.sum(), np.dot(squares, values), np.dot(squares, squares)])


def jackknife_variance(sums: Array, units: int) -> Variance:
    """Return the variance for independent units, from the `power_sums` of the changes on leaving each out.

    The degrees of freedom are Satterthwaite's (1946), and fall when a few units dominate. The variance is NaN if
    a change is infinite.
    """
    mean, second, third, fourth = (sums / units).tolist()
    if units < 2 or not math.isfinite(fourth):
        return Variance(math.nan, math.nan)
    second_central = max(second - mean**2, 0)
    fourth_central = fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4
    excess = fourth_central / second_central**2 - 1 if second_central > 1e-150 else 0
    return Variance((units - 1) * second_central, min(units - 1, 2 * units / excess) if excess > 0 else units - 1)


def ordered_variance(left_out: Array) -> Variance:
    """Return the variance for runs of a series, from the statistic with each run left out, in order.

    It is the larger of two estimates. The cosines' holds for any short memory. That of a first-order autoregression
    takes over when the memory is so long that even the slowest cosines miss part of it.
    """
    runs = len(left_out)
    if runs < 2 or not np.isfinite(left_out).all():
        return Variance(math.nan, math.nan)
    changes = left_out - left_out.mean()
    slow, squares = cosine_variance(changes), float(changes @ changes)
    correlation = float(changes[1:] @ changes[:-1]) / squares if squares else 0.0
    autoregressive = squares * (runs - 1) / runs * (1 + correlation) / (1 - correlation)
    return Variance(max(slow.value * ((runs - 1) / runs) ** 2, autoregressive), slow.df)


def cosine_variance(terms: Array) -> Variance:
    """Return the variance of the sum of a series, from its slowest movements alone.

    This is the equal-weighted cosine estimator of Müller (2007) and of Lazarus, Lewis, Stock and Watson (2018).
    """
    waves = _cosines(len(terms)) @ terms
    return Variance(2 * float(waves @ waves) / len(waves), len(waves))


@cache
def _cosines(length: int) -> Array:
    frequencies = np.arange(1, min(_COSINES, length - 1) + 1)
    return np.cos(np.pi / length * np.outer(frequencies, np.arange(length) + 0.5))


def unseen_amount(largest: float, total: float, units: int, rows_each: float = 1, least: float = 0) -> float:
    """Return how much more of a sum of squares to allow for, given its `total` and the `largest` unit's part of it.

    It is 0 unless that unit exceeds `least`, and the largest to be expected of normal data: a sign of a heavy tail.
    """
    expected = total / units * float(chdtri(rows_each, 1 / units)) / rows_each
    return _UNSEEN * max(largest - max(expected, least), 0.0)


def extrapolation_loss(predictors: Array) -> float:
    """Return how many rows' worth of error to allow for on new rows that lie far beyond these (predictors, rows).

    It is 0 unless one row holds more of a predictor's variation than is usual in normal data. A predictor
    with two values has no tail, however rare one of them is.
    """
    n = predictors.shape[1]
    centred = predictors - predictors.mean(axis=1, keepdims=True)
    lows, highs, totals = centred.min(axis=1), centred.max(axis=1), np.vecdot(centred, centred)
    has_tail = totals < -lows * highs * n * (1 - 1e-9)  # Bhatia and Davis's (2000) bound, which two values reach
    shares = np.maximum(-lows, highs)[has_tail] ** 2 / totals[has_tail]
    return _EXTRAPOLATED * max(float(shares.max(initial=0) - chdtri(1, 0.5 / predictors.size) / n), 0.0)


def allow_for_unseen(low: float, high: float, unexplained: float, explained: float) -> tuple[float, float]:
    """Stretch an interval for R² to hold if there are more rows that nothing predicts, or that the model gets right.

    `unexplained` and `explained` are those rows' `unseen_amount`, as shares of the total sum of squares.
    """
    diluted = 1 + unexplained
    return min(low, low / diluted), 1 - (1 - max(high, high / diluted)) / (1 + explained)

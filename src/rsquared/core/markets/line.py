"""One series of returns on another, with a 95% interval for their long-run R²."""

import math
from typing import NamedTuple

import numpy as np

from rsquared.core.batch import Array
from rsquared.core.intervals import RUNS, allow_for_unseen, cosine_variance, ordered_variance, unseen_amount
from rsquared.core.measures import adjusted

_NORMAL = 1.959964  # the 97.5% point
# Where one run holds nearly all of a close tracker's residual, Fisher's z without it is far away. But a second such
# run would only double the residual, which moves z by this much.
_LARGEST_CHANGE = math.log(2) / 2
_YEAR = 250  # daily returns
_CHANCE = 24  # over the count of returns, the drift that is put down to the noise of short runs
_MOST_DRIFT = 4  # which doubles the margin


class LineFit(NamedTuple):
    r2: float
    low: float
    high: float
    correlation: float
    slope: float
    slope_se: float
    intercept: float
    intercept_se: float
    gap_sd: float  # the standard deviation of y − x


def fit_line(y: Array, x: Array, slopes: int = 1) -> LineFit:
    """Fit least squares with an intercept. Both must vary. `slopes` counts those that went into making `x`."""
    n = len(y)
    mean_x, mean_y = float(x.sum()) / n, float(y.sum()) / n
    terms = np.empty((8, n))  # u, v, u², v², uv, the squared residual, and the sizes of u and of the residual
    u, v = np.subtract(x, mean_x, out=terms[0]), np.subtract(y, mean_y, out=terms[1])
    np.square(terms[:2], out=terms[2:4])
    np.multiply(u, v, out=terms[4])
    slope = float(u.dot(v)) / float(u.dot(u))
    # Taken from the rows: for a close tracker, a difference of the other sums would be mostly rounding.
    residuals = np.subtract(v, slope * u, out=terms[7])
    np.square(residuals, out=terms[5])
    np.abs(u, out=terms[6])
    np.abs(residuals, out=residuals)
    runs = min(n, RUNS)
    edges = np.arange(0, n * runs + 1, n) // runs
    by_run = np.add.reduceat(terms, edges[:-1], axis=1)
    totals = by_run.sum(axis=1, keepdims=True)
    sxx, syy, sxy, rss = totals[2:6, 0].tolist()
    r2, sigma = max(0.0, 1 - rss / syy), math.sqrt(rss / (n - 2))
    correlation = max(-1.0, min(1.0, sxy / (math.sqrt(sxx) * math.sqrt(syy))))
    low = high = r2 if slopes == 1 else max(0.0, adjusted(r2, n, slopes + 1))
    if r2 < 1 - 1e-12:
        # It is never less than the margin for independent normal returns.
        margin = max(_margin(totals - by_run, correlation, n), _NORMAL / math.sqrt(n - slopes - 2))
        z, margin = math.atanh(math.sqrt(low)), margin * _widening_for_spells(by_run[6:] / (edges[1:] - edges[:-1]), n)
        unexplained, explained = (_unseen(terms[row], by_run[row], total) for row, total in ((5, rss), (2, sxx)))
        low, high = math.tanh(max(0.0, z - margin)) ** 2, math.tanh(z + margin) ** 2
        low, high = allow_for_unseen(low, high, unexplained / syy, explained * slope**2 / syy)
    return LineFit(
        r2,
        low,
        high,
        correlation,
        slope,
        sigma / math.sqrt(sxx),
        mean_y - slope * mean_x,
        sigma * math.sqrt(1 / n + mean_x**2 / sxx),
        math.sqrt((rss + (slope - 1) ** 2 * sxx) / (n - 1)),
    )


def _margin(sums: Array, correlation: float, n: int) -> float:
    """Return half the width of the interval for Fisher's (1921) z, from the sums that are left without each run."""
    means = sums[:2] / (n - n / sums.shape[1])
    with np.errstate(invalid="ignore", divide="ignore"):
        squares = sums[2:4] - sums[:2] * means
        z = np.arctanh((sums[4] - sums[0] * means[1]) / np.sqrt(squares[0] * squares[1]))
    changes = np.fmax(np.fmin(z - math.atanh(correlation), _LARGEST_CHANGE), -_LARGEST_CHANGE)
    return ordered_variance(changes).margin()


def _widening_for_spells(sizes: Array, n: int) -> float:
    """Allow for volatility that drifts further than the sample shows, given each run's sizes of x and residual.

    Where either one's size drifts from run to run, the runs are worth fewer, by the ratio of its slow variation to all
    of it. That counts in full for up to a year of days; longer samples show their spells.
    """
    sizes -= sizes.sum(axis=1, keepdims=True) / sizes.shape[1]
    ratio = max(cosine_variance(row).value / (float(row.dot(row)) or 1) for row in sizes) - _CHANCE / n
    return math.sqrt(min(max(ratio, 1), _MOST_DRIFT)) ** min(1, _YEAR / n)


def _unseen(squares: Array, by_run: Array, total: float) -> float:
    """Allow for more returns like the most extreme one, or for more spells like the most turbulent."""
    n, runs = len(squares), len(by_run)
    return max(unseen_amount(float(squares.max()), total, n), unseen_amount(float(by_run.max()), total, runs, n / runs))

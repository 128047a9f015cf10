"""How one series of returns follows another in the same period, and in the periods on either side."""

import math
from typing import NamedTuple

import numpy as np

from rsquared.core.batch import Array


class LeadLag(NamedTuple):
    """The correlations of y with x, and each one's correlation with itself a period earlier."""

    n: int
    same: float
    previous: float  # with the x of the period before
    following: float
    auto_x: float
    auto_y: float

    @classmethod
    def of(cls, y: Array, x: Array) -> "LeadLag":
        """All are 0 if either series is constant."""
        n = len(y)
        u, v = x - x.sum() / n, y - y.sum() / n
        sxx, syy = float(u.dot(u)), float(v.dot(v))
        if min(sxx, syy) < 1e-24:
            return cls(n, 0, 0, 0, 0, 0)
        scale = math.sqrt(sxx * syy)
        across = (float(v.dot(u)) / scale, float(v[1:].dot(u[:-1])) / scale, float(v[:-1].dot(u[1:])) / scale)
        return cls(n, *across, float(u[1:].dot(u[:-1])) / sxx, float(v[1:].dot(v[:-1])) / syy)

    @property
    def long_run(self) -> float:
        """The correlation of returns over long periods, as in Scholes and Williams (1977)."""
        spread = math.sqrt(max(1 + 2 * self.auto_x, 0.25) * max(1 + 2 * self.auto_y, 0.25))
        return max(-1.0, min(1.0, (self.previous + self.same + self.following) / spread))

    def neighbour(self) -> tuple[float, float]:
        """Return what the previous or the next x adds in Dimson's (1979) regression, whichever adds the more.

        That is its semipartial correlation and its t statistic, both positive if it has the whole relation's sign.
        """
        sign = math.copysign(1, self.long_run)
        own = math.sqrt(max(1 - self.auto_x**2, 1e-6))
        parts = [sign * (r - self.auto_x * self.same) / own for r in (self.previous, self.following)]
        unexplained = max(1 - self.same**2 - parts[0] ** 2 - parts[1] ** 2, (1 - self.same**2) / 100, 1e-12)
        return max(parts), max(parts) * math.sqrt(max(self.n - 4, 0) / unexplained)


def winsorised(returns: Array, most: float = 3) -> Array:
    """Pull in the returns beyond `most` robust standard deviations, so that no crash or split decides a correlation."""
    limit = most * robust_sd(returns - (centre := median(returns)))
    return returns.clip(centre - limit, centre + limit)


def median(values: Array) -> float:
    """Return the median of finite values. One partition takes a fraction of the time of numpy's own."""
    parted = np.partition(values, middle := len(values) // 2)
    return float(parted[middle] if len(values) % 2 else (parted[middle] + parted[:middle].max()) / 2)


def robust_sd(deviations: Array) -> float:
    """Estimate a standard deviation from the mean size of all but the largest 2% of the deviations.

    Unlike a median, it stays above 0 where most prices are stale.
    """
    kept = len(deviations) - max(1, len(deviations) // 50)
    return 1.3 * float(np.partition(np.abs(deviations), kept)[:kept].sum()) / kept if kept > 0 else 0.0

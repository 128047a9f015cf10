"""Ridge, lasso and elastic net, from a summary. With b the slopes of the scaled columns, they minimise

ridge:        deviance + strength·Σb²
elastic net:  deviance/(2·Σw) + strength·(l1_ratio·Σ|b| + (1 − l1_ratio)·Σb²/2)
lasso:        the same with l1_ratio 1
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from rsquared.core.batch import Array
from rsquared.core.estimate import Estimate
from rsquared.core.lasso import lasso_path
from rsquared.core.summary import Summary


@dataclass(frozen=True)
class Penalty:
    name: str
    l1_ratio: float
    strength: float | None = None  # None: to be tuned
    standardise: bool = True
    response_scale: float = 1.0  # divides the elastic net's squared part, which then does not depend on y's unit

    def on(self, rows: Summary) -> "Shrinker":
        """Settle the penalty for these training rows. A column that is constant there gets no slope."""
        columns = rows.centred[:, :-1]
        spreads = np.sqrt(np.einsum("ij,ij->j", columns, columns) / rows.weight)
        scales = np.where(spreads > 0, spreads if self.standardise else 1.0, 0.0)
        l1, l2 = self.l1_ratio, (1 - self.l1_ratio) / self.response_scale
        return Shrinker(l1 / (l1 + l2), l2 / (l1 + l2), rows.means[:-1], scales, rows.weight, self.strength is None)


@dataclass(frozen=True)
class Shrinker:
    """A penalty settled for one set of training rows. Its methods take their summary, or a working one."""

    l1_ratio: float
    l2_ratio: float  # 1 − l1_ratio, without the rounding
    means: Array
    scales: Array
    weight: float
    is_tuning: bool

    @property
    def divisors(self) -> Array:
        """The scales, but infinite for a constant column."""
        return np.where(self.scales > 0, self.scales, np.inf)

    def strengths(self, summary: Summary, per_decade: int) -> Array:
        """Return a falling grid, from a strength that leaves no slope, or next to none, to one that hardly matters."""
        columns, y = self._scaled(summary)
        l1, l2 = self._weights(1.0)
        squares, tall = np.einsum("ij,ij->i", columns, columns), summary.count > len(columns)
        top = np.abs(columns @ y).max(initial=0) / l1 if l1 else 100 * squares.sum()
        if not top > 0:
            return np.ones(1)
        bottom = top * (1e-5 if tall else 1e-3) if l1 else 1e-6 * squares[squares > 0].min()
        # The last direction to be set free is that of least variance: a small column, or a gap between close ones.
        lengths = np.sqrt(squares[squares > 0])
        least = np.linalg.svd(columns[squares > 0] / lengths[:, None], compute_uv=False) if tall else np.ones(1)
        least = least[least > 1e-7].min() * lengths.min()
        if l1:
            bottom = min(bottom, 1e-3 * top * least / lengths.max())
        if l2:
            bottom = min(bottom, 1e-2 * least**2 / l2)
        per_decade = per_decade if l1 else math.ceil(per_decade / 2)  # a ridge's error changes more slowly
        grid = top * 10 ** -(np.arange(math.ceil(per_decade * math.log10(top / bottom) - 1e-6) + 1) / per_decade)
        return grid if l1 else np.append(top * np.array([1e3, 1e2, 1e1]), grid)  # no ridge leaves a slope at 0

    def path(self, summary: Summary, strengths: Array, start: Array | None = None) -> Array:
        """Return a row of slopes, in the columns' own units, for each strength."""
        columns, y = self._scaled(summary)
        if not self.l1_ratio:
            left, values, right = np.linalg.svd(columns, full_matrices=False)
            values[values < 1e-13 * values.max(initial=0)] = 0
            return (values * (right @ y) / (values**2 + strengths[:, None])) @ left.T / self.divisors + 0.0  # not −0
        start = np.zeros(len(columns)) if start is None else start * self.scales
        return lasso_path(columns, y, *self._weights(strengths), start, self.is_tuning) / self.divisors + 0.0

    def solve(self, strength: float, summary: Summary, near: Estimate | None) -> Estimate:
        slopes = self.path(summary, np.array([strength]), near.slopes if near else None)[0]
        l1, l2 = self._weights(strength)
        means = summary.means
        return Estimate(means[:-1], float(means[-1]), slopes, np.nan, None, l1 * self.scales, l2 * self.scales**2)

    def df(self, strength: float, summary: Summary, slopes: Array) -> float:
        """Return the trace of the hat matrix of the columns that have a slope, with 1 for the intercept."""
        values = np.linalg.svd(self._scaled(summary)[0][slopes != 0], compute_uv=False)
        squares = values[values > 1e-10 * values.max(initial=0)] ** 2
        return 1 + float((squares / (squares + self._weights(strength)[1])).sum())

    def _weights(self, strength: Any) -> tuple[Any, Any]:
        if not self.l1_ratio:
            return 0.0, strength
        return strength * self.weight * self.l1_ratio, strength * self.weight * self.l2_ratio

    def _scaled(self, summary: Summary) -> tuple[Array, Array]:
        return np.divide(summary.centred[:, :-1].T, self.divisors[:, None], order="C"), summary.centred[:, -1].copy()


def path_losses(path: Array, training: Summary, scored: Summary) -> Array:
    """Return the squared error on the `scored` rows of each row of slopes."""
    factor = scored.about(training.means)
    return ((factor[:, -1] - path @ factor[:, 1:-1].T) ** 2).sum(axis=1)

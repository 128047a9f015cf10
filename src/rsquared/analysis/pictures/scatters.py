"""Scatter plots of any number of rows, from two passes in bounded memory."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rsquared.core.batch import Array, Indices
from rsquared.core.quantiles import Extent
from rsquared.results.pictures import Curve, Scatter

_FEW = 2_000  # rows that are drawn one by one
_NAMED = 3
_COLUMNS, _ROWS = 100, 70
_BANDWIDTH = 0.1
_LEAST_ROWS = 20  # fewer would give a line that follows the noise
_RATE_BINS = 10
_Z = 1.959964

Reduce = Callable[[Callable[[Any], Any]], Any]


@dataclass(frozen=True)
class Points:
    x: Array
    y: Array
    index: Indices
    extremeness: Array  # the highest are named
    weights: Array | None = None

    def take(self, rows: Indices) -> "Points":
        weights = None if self.weights is None else self.weights[rows]
        return Points(self.x[rows], self.y[rows], self.index[rows], self.extremeness[rows], weights)

    def finite(self) -> "Points":
        usable = np.isfinite(self.x) & np.isfinite(self.y)
        return self if usable.all() else self.take(np.flatnonzero(usable))


PointsOf = Callable[[Any], dict[str, Points]]


def scatters(reduce: Reduce, points_of: PointsOf) -> dict[str, Scatter]:
    """Make a scatter for each name that has a finite point."""
    summaries = reduce(partial(_summaries, points_of))
    grids = reduce(partial(_grids, points_of, summaries))
    return {name: _scatter(summary, *grids[name]) for name, summary in summaries.items()}


@dataclass(frozen=True)
class _PointSummary:
    x: Extent
    y: Extent
    binary: bool
    most_extreme: Array  # a column a point: x, y, index and extremeness

    @classmethod
    def of(cls, points: Points) -> "_PointSummary":
        x, y = Extent.of(points.x), Extent.of(points.y)
        binary = y.low >= 0 and y.high <= 1 and not (points.y % 1).any()
        if x.count > _FEW:
            least = np.partition(points.extremeness, -_NAMED)[-_NAMED]
            points = points.take(np.flatnonzero(points.extremeness >= least))
        columns = np.array([points.x, points.y, points.index, points.extremeness])
        return cls(x, y, binary, _most_extreme(columns, x.count))

    def __add__(self, other: "_PointSummary") -> "_PointSummary":
        x = self.x + other.x
        most_extreme = _most_extreme(np.hstack([self.most_extreme, other.most_extreme]), x.count)
        return _PointSummary(x, self.y + other.y, self.binary and other.binary, most_extreme)


def _most_extreme(points: Array, count: int) -> Array:
    return points[:, np.argsort(-points[3], kind="stable")[: _FEW if count <= _FEW else _NAMED]]


def _summaries(points_of: PointsOf, block: Any) -> dict[str, _PointSummary]:
    found = {name: points.finite() for name, points in points_of(block).items()}
    return {name: _PointSummary.of(points) for name, points in found.items() if len(points.x)}


def _grids(points_of: PointsOf, summaries: dict[str, _PointSummary], block: Any) -> dict[str, tuple[Array, Array]]:
    """Count the points in each cell, and sum w, wx and wy in each column of cells, with x from 0 to 1."""
    grids: dict[str, tuple[Array, Array]] = {}
    for name, points in points_of(block).items():
        if summary := summaries.get(name):
            points = points.finite()
            across, up = _scaled(points.x, summary.x), _scaled(points.y, summary.y)
            column, row = _cells(across, _COLUMNS), _cells(up, _ROWS)
            weights = np.ones(len(column)) if points.weights is None else points.weights
            sums = [np.bincount(column, weights * values, _COLUMNS) for values in (1, across, points.y)]
            counts = np.bincount(row * _COLUMNS + column, minlength=_ROWS * _COLUMNS)
            grids[name] = counts.reshape(_ROWS, _COLUMNS).astype(float), np.array(sums)
    return grids


def _span(extent: Extent) -> tuple[float, float]:
    margin = 0.0 if extent.high > extent.low else 0.05 * abs(extent.low) or 0.5
    return extent.low - margin, extent.high + margin


def _scaled(values: Array, extent: Extent) -> Array:
    low, high = _span(extent)
    return (values - low) / (high - low)


def _cells(scaled: Array, cells: int) -> Indices:
    return (scaled * cells).astype(np.intp).clip(0, cells - 1)


def _scatter(summary: _PointSummary, counts: Array, sums: Array) -> Scatter:
    x, y, index, _ = summary.most_extreme
    low, high = _span(summary.x)
    binary = summary.binary and summary.y.low < summary.y.high
    trend = _binned_rates(sums) if binary else _local_line(sums, counts.sum(axis=0))
    return Scatter(
        count=summary.x.count,
        x_range=(low, high),
        y_range=_span(summary.y),
        x=x,
        y=y,
        rows=index.astype(np.int64) + 1,
        density=counts if summary.x.count > _FEW else None,
        trend=Curve(low + trend.x * (high - low), trend.y, trend.low, trend.high),
        binary=binary,
    )


def against_predictions(actual: Array, predicted: Array, index: Indices, weights: Array | None) -> dict[str, Points]:
    errors = actual - predicted if weights is None else (actual - predicted) * np.sqrt(weights)
    return {
        "predicted": Points(predicted, actual, index, np.abs(errors), weights),
        "residuals": Points(predicted, errors, index, np.abs(errors)),
    }


def _local_line(sums: Array, counts: Array) -> Curve:
    """Smooth the sums by local linear regression with a Gaussian kernel, short of the few rows at each end."""
    (weights, x_sums, y_sums), counts = sums[:, counts > 0], counts[counts > 0]
    x, y, below = x_sums / weights, y_sums / weights, np.cumsum(counts)
    few = np.clip(0.025 * counts.sum(), 3, 200)
    inner = x[(below >= few) & (below - counts <= counts.sum() - few)]
    if counts.sum() < _LEAST_ROWS or len(inner) < 2:
        return Curve(np.empty(0), np.empty(0))
    grid = np.linspace(inner[0], inner[-1], 50)
    gaps = x - grid[:, None]
    kernel = weights * np.exp(-0.5 * (gaps / _BANDWIDTH) ** 2)
    kernel /= kernel.sum(axis=1, keepdims=True)
    centre, level = (kernel * gaps).sum(axis=1), kernel @ y
    deviations = gaps - centre[:, None]
    slope = (kernel * deviations) @ y / ((kernel * deviations**2).sum(axis=1) + 1e-4)  # flat where x hardly varies
    return Curve(grid, level - slope * centre)


def _binned_rates(sums: Array) -> Curve:
    """Give the rate of success in bins of equal width, with Wilson's (1927) interval."""
    binned = sums.reshape(3, _RATE_BINS, -1).sum(axis=2)
    trials, x_sums, successes = binned[:, binned[0] > 0]
    share = (successes / trials).clip(0, 1)
    centre = (successes + _Z**2 / 2) / (trials + _Z**2)
    margin = _Z * np.sqrt(trials * share * (1 - share) + _Z**2 / 4) / (trials + _Z**2)
    return Curve(x_sums / trials, share, centre - margin, centre + margin)

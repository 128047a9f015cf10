"""Summaries whose factor has no more rows than the data, which keeps those of very wide data small."""

from collections.abc import Sequence

import numpy as np

from rsquared.core.batch import Array
from rsquared.core.summary import Summary, householder, triangular


class WideSummary(Summary):
    """With fewer rows than columns, only the first column of the factor is triangular."""

    @classmethod
    def of(cls, x: Array, y: Array, weights: Array | None = None) -> "WideSummary":
        if len(x) >= x.shape[1] + 2:
            return cls(**vars(Summary.of(x, y, weights)))
        values = np.column_stack([x, y])
        rows = np.column_stack([np.ones(len(x)), values - values[0]])
        return cls(len(x), values[0], _factor(rows if weights is None else rows * np.sqrt(weights)[:, None]))

    def __add__(self, other: Summary) -> "WideSummary":
        return pooled([self, other])


def pooled(parts: Sequence[Summary]) -> WideSummary:
    """Merge many summaries in one step."""
    shift = parts[0].shift
    stacked = np.concatenate([part.about(shift) for part in parts])
    return WideSummary(sum(part.count for part in parts), shift, _factor(stacked) if parts[1:] else stacked)


def square(summary: Summary) -> Summary:
    """Return the summary with the square, triangular factor that least squares needs."""
    rows, columns = summary.factor.shape
    return Summary(summary.count, summary.shift, householder(summary.factor) if rows < columns else summary.factor)


def _factor(rows: Array) -> Array:
    """Return a factor of the rows. Wide ones are only centred, in place, since a QR would make them no fewer."""
    if len(rows) >= rows.shape[1]:
        return triangular(rows)
    mirror = rows[:, 0].copy()
    mirror[0] += np.copysign(np.linalg.norm(mirror), mirror[0])
    moved = mirror.nonzero()[0]  # of stacked factors, only the first row of each
    mirror = mirror[moved]
    rows[moved] -= np.outer(mirror, np.dot(mirror, rows[moved]) * (2 / np.dot(mirror, mirror)))
    rows[1:, 0] = 0
    return rows

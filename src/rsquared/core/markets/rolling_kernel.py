"""The method of `rolling.py` for large inputs: compiled, on threads, and with no full-size temporaries."""

import operator
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from rsquared.core.batch import Array
from rsquared.core.compiling import kernel
from rsquared.core.markets.rolling import SMALLEST_SUM

_LANES = 128  # columns taken together; their partial sums stay in the cache

_compiled = kernel(error_model="numpy")


def compiled_r2(y: Array, x: Array, window: int, mapper: Callable[..., Iterable[Any]] = map, threads: int = 1) -> Array:
    """Return the R² of each column of `y` on `x`, for the window that ends at each row. `mapper` runs the parts."""
    by_rows = y.flags.c_contiguous and y.shape[1] >= 8
    y = y if by_rows else np.asfortranarray(y)
    x, r2 = np.ascontiguousarray(x), np.empty_like(y)
    anchors = np.arange(0, len(y), window)
    # Each thread writes its own stretch of memory.
    if by_rows:
        jobs = [partial(_fill_rows, y, x, r2, window, own) for own in np.array_split(anchors, threads)]
    else:
        shares = zip(np.array_split(y.T, threads), np.array_split(r2.T, threads), strict=True)
        jobs = [partial(_fill_columns, columns, x, out, window, anchors) for columns, out in shares if len(out)]
    list(mapper(operator.call, jobs))
    r2[: window - 1] = np.nan
    return r2


@_compiled
def _sums(y: Array, u: Array, anchor: int, sums: Array) -> None:
    """Σv, Σv² and Σuv for each window that ends in the block at `anchor`, where v = y − y[anchor]."""
    window = sums.shape[1]
    base, earlier, later = y[anchor], y[max(0, anchor - window) : anchor], y[anchor : anchor + window]
    # Unsigned positions spare numba its test for negative ones.
    plain = squares = products = 0.0
    for step in range(window):
        i = np.uintp(window - 1 - step)
        sums[0, i], sums[1, i], sums[2, i] = plain, squares, products
        v = earlier[i] - base if anchor else 0.0
        plain, squares, products = plain + v, squares + v * v, products + u[i] * v
    plain = squares = products = 0.0
    u_later = u[window:]
    for j in range(len(later)):
        v = later[j] - base
        plain, squares, products = plain + v, squares + v * v, products + u_later[j] * v
        sums[0, j] += plain
        sums[1, j] += squares
        sums[2, j] += products


@_compiled
def _predictor(x: Array, anchor: int, window: int) -> tuple[Array, Array, Array]:
    """u = x − x[anchor] over both blocks, with each window's mean of u and 1/Sxx."""
    u, sums = np.zeros(2 * window), np.empty((3, window))
    for row in range(max(0, anchor - window), min(len(x), anchor + window)):
        u[row - anchor + window] = x[row] - x[anchor]
    _sums(x, u, anchor, sums)
    sxx = sums[1] - sums[0] * sums[0] / window
    return u, sums[0] / window, np.where((sxx > SMALLEST_SUM) & (sxx < np.inf), 1 / sxx, np.nan)


@_compiled
def _r2(plain: float, squares: float, products: float, mean_u: float, per_sxx: float, per_n: float) -> float:
    sxy, syy = products - plain * mean_u, squares - plain * plain * per_n
    r2 = sxy * per_sxx * sxy / (syy if syy > SMALLEST_SUM else np.nan)
    return 1.0 if r2 > 1 else r2


@_compiled
def _fill_columns(columns: Array, x: Array, r2: Array, window: int, anchors: Array) -> None:
    sums = np.empty((3, window))
    for anchor in anchors:
        u, mean_u, per_sxx = _predictor(x, anchor, window)
        for column in range(len(columns)):
            _sums(columns[column], u, anchor, sums)
            out = r2[column, anchor : anchor + window]
            for i in range(len(out)):
                out[i] = _r2(sums[0, i], sums[1, i], sums[2, i], mean_u[i], per_sxx[i], 1 / window)


@_compiled
def _fill_rows(y: Array, x: Array, r2: Array, window: int, anchors: Array) -> None:
    """As `_fill_columns`, with the columns innermost, so that one instruction serves several."""
    lanes = min(_LANES, y.shape[1])
    tails, head = np.zeros((window, 3, lanes)), np.empty((3, lanes))
    for anchor in anchors:
        u, mean_u, per_sxx = _predictor(x, anchor, window)
        for left in range(0, y.shape[1], lanes):
            base = y[anchor, left : left + lanes]
            for i in range(window - 1 if anchor else 0, 0, -1):
                row, later, tail = y[anchor - window + i, left : left + lanes], tails[i], tails[i - 1]
                for j in range(len(base)):
                    v = row[j] - base[j]
                    tail[0, j] = later[0, j] + v
                    tail[1, j] = later[1, j] + v * v
                    tail[2, j] = later[2, j] + u[i] * v
            head[:] = 0.0
            for i in range(min(window, len(y) - anchor)):
                row, out, tail = y[anchor + i, left : left + lanes], r2[anchor + i, left:], tails[i]
                u_i, mean, per = u[window + i], mean_u[i], per_sxx[i]
                for j in range(len(base)):
                    v = row[j] - base[j]
                    plain, squares, products = head[0, j] + v, head[1, j] + v * v, head[2, j] + u_i * v
                    head[0, j], head[1, j], head[2, j] = plain, squares, products
                    out[j] = _r2(plain + tail[0, j], squares + tail[1, j], products + tail[2, j], mean, per, 1 / window)

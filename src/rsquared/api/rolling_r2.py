"""`rolling_r2`: the R² of arrays over a moving window."""

from typing import Any

import numpy as np

from rsquared.core.batch import Array
from rsquared.core.markets.rolling import rolling_fit
from rsquared.engine.passes.workers import CORES, on_threads
from rsquared.errors import DataError
from rsquared.options.declaring import checked_count
from rsquared.sources.prices.dated_table import is_pandas

_WORTH_COMPILING = 200_000  # values; below this, numpy finishes long before numba has loaded


def rolling_r2(y: Any, x: Any, *, window: int) -> Array:
    """Return the R² of `y` on `x`, with an intercept, over the `window` rows that end at each row.

    `y` has shape (n,) or (n, assets), and so has the result. Rows are paired by position and used as they
    are, so pass returns and not prices. The result is NaN until the first window is full, and for a window
    that holds a missing or infinite value or in which `x` or `y` is constant. A value that has left the
    window has no effect, however large it was.

    >>> rolling_r2([1, 2, 3, 3, 3], [1, 2, 3, 4, 5], window=3).round(2).tolist()
    [nan, nan, 1.0, 0.75, nan]
    """
    window = checked_count("--window", window, 2)
    if is_pandas(y) and is_pandas(x) and not y.index.equals(x.index):
        raise DataError("y and x have different indexes. Align them first, or use track(), which matches dates.")
    response, predictor = _numbers(y, "y"), _numbers(x, "x")
    if response.ndim not in (1, 2) or predictor.shape not in ((len(response),), (len(response), 1)):
        shapes = f"{response.shape} and {predictor.shape}"
        raise DataError(f"y must have shape (n,) or (n, assets) and x shape (n,), not {shapes}.")
    if window > len(response) or not response.size:
        return np.full(response.shape, np.nan)
    return _by_column(response.reshape(len(response), -1), predictor.ravel(), window).reshape(response.shape)


def _numbers(values: Any, name: str) -> Array:
    try:
        if is_pandas(values):
            return values.to_numpy(float, na_value=np.nan)
        return values.astype(float).filled(np.nan) if hasattr(values, "filled") else np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise DataError(f"{name} must hold only numbers: {error}.") from error


def _by_column(y: Array, x: Array, window: int) -> Array:
    """Use numpy where `y` is small, and the compiled kernel where it is large."""
    y, x = _rescaled(y), _rescaled(x)
    if y.size < _WORTH_COMPILING:
        return rolling_fit(y, x, window)[0]
    from rsquared.core.markets.rolling_kernel import compiled_r2

    return compiled_r2(y, x, window, on_threads, CORES)


def _rescaled(values: Array) -> Array:
    """Columns whose squares would leave the range of floats are brought near 1, which rounds nothing."""
    powers = np.sort(np.frexp(values[:: len(values) // 9 + 1])[1], axis=0)
    usual = powers[len(powers) // 2]
    extreme = np.abs(usual) > 300
    with np.errstate(over="ignore"):
        return np.ldexp(values, -usual * extreme) if extreme.any() else values

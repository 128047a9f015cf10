"""`r2_score`: a stand-in for scikit-learn's, which gives R² of two arrays as a bare number."""

import math
import warnings
from functools import partial
from typing import Any

import numpy as np

from rsquared.core.batch import Array
from rsquared.core.merging import merged
from rsquared.core.moments import Moments, sum_of_squares
from rsquared.engine.passes.workers import on_threads
from rsquared.errors import DataError, LimitError, OptionError, UndefinedWarning
from rsquared.wording import quoted

_CHUNK = 2**16  # rows whose temporaries stay in the processor's cache
_CHUNKS_A_TASK = 8


def r2_score(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: Any = "uniform_average",
    force_finite: bool = False,
) -> Any:
    """1 − RSS/TSS as a float, computed in float64 whatever the inputs' type.

    It takes scikit-learn's `sample_weight` and `multioutput` ("raw_values" gives an array). Missing values
    and series whose indexes differ are errors. Where the actual values are constant, R² is undefined: the
    result is NaN with an `UndefinedWarning`, or with `force_finite` scikit-learn's 0 or 1.

    >>> round(r2_score([5, 6, 7, 8], [4.5, 6.3, 7.2, 7.9]), 3)
    0.922
    """
    indexes = [column.index for column in (y_true, y_pred, sample_weight) if hasattr(column, "iloc")]
    if not all(indexes[0].equals(other) for other in indexes[1:]):
        raise DataError("The series' indexes differ, so their rows may not match. Align them, or pass .to_numpy().")
    actual, predicted = _numbers(y_true, "y_true"), _numbers(y_pred, "y_pred")
    if actual.shape != predicted.shape or actual.ndim not in (1, 2) or not actual.size:
        shapes = f"y_true has shape {actual.shape} and y_pred {predicted.shape}"
        raise DataError(f"{shapes}; they need the same length, of at least one row, and the same columns.")
    weights = None if sample_weight is None else _weights(sample_weight, len(actual))
    pairs = [(actual, predicted)] if actual.ndim == 1 else zip(actual.T, predicted.T, strict=True)
    sums = [_sums(y, p, weights) for y, p in pairs]
    scores = [1 - rss / tss if tss else float(not rss) if force_finite else math.nan for rss, tss in sums]
    if not (force_finite or all(tss for _, tss in sums)):
        warnings.warn("R² is undefined: the actual values are constant.", UndefinedWarning, stacklevel=2)
    return _combined(scores, [tss for _, tss in sums], multioutput)


def _numbers(values: Any, name: str) -> Any:
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise _missing(name)
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "fiubO":
            raise TypeError
        if array.dtype.kind == "O":
            array = array.astype(float)
    except (TypeError, ValueError):
        raise DataError(f"{name} must hold numbers only, with none missing.") from None
    return array[:, 0] if array.ndim == 2 and array.shape[1] == 1 else array


def _missing(name: str) -> DataError:
    return DataError(f"{name} has missing or infinite values. To drop the rows with gaps, use rsquared.score.")


def _weights(given: Any, rows: int) -> Any:
    weights = _numbers(given, "sample_weight")
    if weights.shape != (rows,):
        raise DataError(f"sample_weight has shape {weights.shape}, but there are {rows:,} rows.")
    if not (weights.min() >= 0 and 0 < weights.max() < math.inf):
        raise DataError("Weights must be finite and not negative, and at least one must be above 0.")
    return weights


def _sums(actual: Any, predicted: Any, weights: Any) -> tuple[float, float]:
    if len(actual) <= _CHUNK:
        rss, moments = _chunk_sums(actual, predicted, weights)
    else:
        step = _CHUNK * _CHUNKS_A_TASK
        rss, moments = merged(on_threads(partial(_task_sums, actual, predicted, weights), range(0, len(actual), step)))
    if not math.isfinite(rss + moments.squares):
        for values, name in ((actual, "y_true"), (predicted, "y_pred")):
            if not np.isfinite(values).all():
                raise _missing(name)
        raise LimitError("The values are too large to square. Change their units.")
    if moments.squares < 1e-280 and 0 < float(actual.max()) - float(actual.min()) < 1e-140:
        raise LimitError("The values differ by less than 1e-140. Change their units.")
    return rss, moments.squares


def _task_sums(actual: Any, predicted: Any, weights: Any, start: int) -> Any:
    stop = min(start + _CHUNK * _CHUNKS_A_TASK, len(actual))
    chunks = (slice(first, first + _CHUNK) for first in range(start, stop, _CHUNK))
    return merged(_chunk_sums(actual[c], predicted[c], None if weights is None else weights[c]) for c in chunks)


@np.errstate(invalid="ignore", over="ignore")
def _chunk_sums(actual: Any, predicted: Any, weights: Any) -> tuple[float, Any]:
    values: Array = actual.astype(float, copy=False)
    weights = None if weights is None else weights.astype(float, copy=False)
    rss = sum_of_squares(values - predicted, weights)
    return rss, Moments.of(values, weights) if weights is None or weights.any() else None


def _combined(scores: list[float], variances: list[float], multioutput: Any) -> Any:
    if not isinstance(multioutput, str):
        shares = np.ones(len(scores)) if multioutput is None else _weights(multioutput, len(scores))
        return float(np.average(scores, weights=shares))
    if multioutput == "uniform_average":
        return sum(scores) / len(scores)
    if multioutput == "raw_values":
        return np.array(scores)
    if multioutput == "variance_weighted":
        return sum(s * v for s, v in zip(scores, variances, strict=True) if v) / (sum(variances) or math.nan)
    choices = '"uniform_average", "raw_values", "variance_weighted" or a weight for each column'
    raise OptionError(f"multioutput is {choices}, not {quoted(multioutput)}.")

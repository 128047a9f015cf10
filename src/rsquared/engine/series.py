"""What judging a model forward in time needs: the naive forecast's error, and how alike its own errors are."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from rsquared.core.batch import Array
from rsquared.core.levels import LevelSums
from rsquared.core.moments import Serial
from rsquared.engine.assess import residual_serial, weighted_residuals
from rsquared.engine.codes import TimeColumn
from rsquared.engine.forecast import Predictor
from rsquared.engine.passes.rows import Block
from rsquared.engine.plans import Forward, Plan


def chance_gain(plan: Plan | None, fitted: Predictor, df: float) -> float:
    """Return the usual gain in log loss from one column of an unrelated series, beyond that of independent rows.

    It is Bartlett's (1935) inflation less 1, over the rows scored: 0 unless the errors of `fitted` are autocorrelated.
    """
    if not isinstance(plan, Forward):
        return 0.0
    if plan.time.orders(plan.rows):
        serial = plan.rows.reduce(partial(residual_serial, fitted))
    else:
        serial = Serial.of(plan.rows.reduce(partial(_residuals_by_time, plan.time, fitted)).sums[0])
    if not serial.is_correlated(plan.rows.count):
        return 0.0
    squared = min(before_fitting(serial.autocorrelation, df, plan.rows.count), 0.99) ** 2
    return 2 * squared / (1 - squared) / (plan.rows.count / 2)


def before_fitting(correlation: float, df: float, rows: int) -> float:
    """Correct the residuals' lag-1 correlation for the slow drift that each fitted column absorbs in a short series."""
    return correlation * (1 + 4 * float(np.fmin(df / rows, 1 / 8)))


def _residuals_by_time(time: TimeColumn, fitted: Predictor, block: Block) -> LevelSums:
    return LevelSums.of(time(block.piece), weighted_residuals(fitted, block)[None])


def previous_value_error(plan: Forward, response: int, centre: float) -> float:
    """Return the mean squared error, on the scored rows, of repeating the response at the time before.

    Rows that share a time count as their mean. `centre` is any value near the responses.
    """
    start = plan.start
    if plan.time.orders(plan.rows):  # then no row need be kept
        loss, weight = plan.rows.reduce(partial(_Successive.of, plan.time, start, response)).sums
        return loss / weight
    weights, totals, squares, times = plan.rows.reduce(partial(_by_time, plan.time, start, response, centre)).sums
    before, scored = (totals / weights)[:-1], times[1:] > 0
    losses = squares[1:] - 2 * before * totals[1:] + before**2 * weights[1:]
    return max(float(losses[scored].sum()), 0) / float(weights[1:][scored].sum())


@dataclass(frozen=True)
class _Successive:
    """For rows in order of time, forwards or backwards. Each of `ends` is a row's time, response and weight."""

    start: float
    ends: Array
    sums: Array  # the loss and the weight of the rows after `start`

    @classmethod
    def of(cls, time: TimeColumn, start: float, response: int, block: Block) -> "_Successive":
        rows = np.array([time(block.piece), block.column(response), block.weighted(np.ones(len(block)))])
        return cls(start, rows[:, [0, -1]], _pair_sums(rows, start))

    def __add__(self, other: "_Successive") -> "_Successive":
        ends = np.hstack([self.ends, other.ends])
        return _Successive(self.start, ends[:, [0, -1]], self.sums + other.sums + _pair_sums(ends[:, 1:3], self.start))


def _pair_sums(rows: Array, start: float) -> Array:
    times, _, weights = np.where(rows[0, 1:] > rows[0, :-1], rows[:, 1:], rows[:, :-1])
    weights = weights * (times > start)
    return np.array([weights @ np.diff(rows[1]) ** 2, weights.sum()])


def _by_time(time: TimeColumn, start: float, response: int, centre: float, block: Block) -> LevelSums:
    times, y = time(block.piece), block.column(response) - centre
    return LevelSums.of(times, block.weighted(np.array([np.ones(len(y)), y, y * y, times > start])))

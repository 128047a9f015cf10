"""Dropping the rows with which a file pads a history before a fund's launch or after its closure."""

import numpy as np

from rsquared.core.markets.periods import written
from rsquared.sources.prices.series import Series, Unit

_SHORTEST = 3  # unchanged periods in a row
_CHANCE = 1e-3  # that the series' own share of unchanged periods would give such a run
_CASH_VOLATILITY = 0.01  # a year; below this, a spell without change is a spell without interest


def without_padding(series: Series) -> Series:
    """Drop the runs of zero returns, or of one unchanged price, at either end. Prices of 0 there go too."""
    values = series.values
    if len(values) < 2 * _SHORTEST:
        return series
    if series.unit is Unit.PRICES:
        series = _without_zero_prices(series)
        values = series.values
        if len(values) < 2 * _SHORTEST or (values[0] != values[1] and values[-1] != values[-2]):
            return series
    elif values[0] and values[-1] and values[0] == values[0] and values[-1] == values[-1]:
        return series
    returns = values[1:] / values[:-1] - 1 if series.unit is Unit.PRICES else values
    moving = np.flatnonzero(np.isfinite(returns) & (returns != 0))
    if len(moving) < 2 or returns[moving].std() * series.frequency.per_year**0.5 < _CASH_VOLATILITY:
        return series
    first, stop = int(moving[0]), int(moving[-1]) + 1
    unchanged = (np.count_nonzero(returns[first:stop] == 0) + 1) / (stop - first + 1)
    usual = float(np.median(np.abs(returns[moving])))
    runs = (np.count_nonzero(run == 0) for run in (returns[:first], returns[stop:]))
    before, after = (length >= _SHORTEST and unchanged**length < _CHANCE for length in runs)
    if series.unit is Unit.PRICES:  # a placeholder from which the price jumps goes too
        first, stop = first + int(abs(returns[first]) > max(30 * usual, 0.3)), stop + 1
    return _trimmed(series, slice(first if before else 0, stop if after else len(values)))


def _without_zero_prices(series: Series) -> Series:
    """A single 0 at the end stays an error, since it may be a total loss or a price that is not yet in."""
    if not series.bad_values:
        return series
    zeros = [bad.day for bad in series.bad_values if bad.is_zero]
    rest = np.flatnonzero(~np.isin(series.days, zeros))
    if not len(rest):
        return series
    stop = int(rest[-1]) + 1
    return _trimmed(series, slice(int(rest[0]), stop if len(series.days) - stop > 1 else len(series.days)))


def _trimmed(series: Series, rows: slice) -> Series:
    kept = series.take(rows)
    if rows.start:
        kept = kept.noting("padding", f"before {written(kept.days[0])}")
    if rows.stop < len(series.days):
        kept = kept.noting("padding", f"after {written(kept.days[-1])}")
    return kept

"""The returns that go into one regression. Prices are joined first and differenced after; nothing is filled in."""

from collections.abc import Sequence
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np

from rsquared.analysis.track.closes import Closes, Timeline
from rsquared.analysis.track.lookup import is_excess
from rsquared.analysis.track.roles import Basket
from rsquared.core.batch import Array
from rsquared.core.markets.periods import DateRange, Days, Frequency, written
from rsquared.errors import DataError
from rsquared.options.track import FEWEST_RETURNS
from rsquared.sources.prices.series import RowSelection, Series, TrackFinding, Unit
from rsquared.wording import counted, listed, quoted

_STALE_YIELD = 45  # days
_ROUNDING = 1e-13  # of a return


class AlignedReturns(NamedTuple):
    """Simple returns of several series over the same periods."""

    frequency: Frequency
    starts: Days  # the close from which each return runs
    days: Days  # on which each return ends
    returns: dict[Series, Array]
    unfinished: Series | None = None  # a series whose last, part period was left out
    bad_value: str | None = None  # the error to raise if these returns are reported

    @property
    def per_year(self) -> int:
        daily = self.frequency is Frequency.DAILY
        trades_all_week = daily and len(self.days) > 0.9 * (self.days[-1] - self.days[0] + 1) >= 20
        return 365 if trades_all_week else self.frequency.per_year

    def take(self, rows: RowSelection) -> "AlignedReturns":
        returns = {series: values[rows] for series, values in self.returns.items()}
        return self._replace(starts=self.starts[rows], days=self.days[rows], returns=returns)


class Regressors(NamedTuple):
    """What an asset is regressed on in one model."""

    baskets: list[Basket]
    risk_free: Series | float | None = None
    are_factors: bool = False  # factors that are stated as returns are in excess of the risk-free rate already
    fewest: int = FEWEST_RETURNS  # returns that the model needs


class ReturnSample(NamedTuple):
    aligned: AlignedReturns
    y: Array  # excess or log returns, where those were asked for
    xs: dict[str, Array]
    plain_y: Array  # simple returns, with nothing taken off
    plain_xs: dict[str, Array]
    findings: tuple[TrackFinding, ...] = ()
    window: int | None = None  # the length of `--window` in these periods

    @property
    def x(self) -> Array:
        return np.column_stack(list(self.xs.values()))

    @property
    def extent(self) -> tuple[int, str, str]:
        """The number of returns, and when the first and the last end."""
        days = self.aligned.days
        first, last = self.aligned.frequency.labels(days[:: len(days) - 1])
        return len(days), first, last


def sample_of(asset: Basket, regressors: Regressors, dates: DateRange, log: bool) -> ReturnSample:
    """Set an asset's returns beside its regressors', less the risk-free rate if there is one."""
    rate = regressors.risk_free
    series = [one for basket in (asset, *regressors.baskets) for one in basket.weights]
    series += [rate] if isinstance(rate, Series) else []
    aligned = align(series, dates)
    if len(aligned.days) < regressors.fewest:
        raise DataError(aligned.bad_value or _too_little(series, aligned, dates, regressors.fewest))
    interest = aligned.returns[rate] if isinstance(rate, Series) else (1 + (rate or 0)) ** (1 / aligned.per_year) - 1

    def plain_and_measured(basket: Basket, is_factor: bool = False) -> tuple[Array, Array]:
        first = next(iter(basket.weights))
        plain = aligned.returns[first]
        if basket.cash or len(basket.weights) > 1:
            plain = sum((w * aligned.returns[s] for s, w in basket.weights.items()), basket.cash * interest + 0 * plain)
        if log and plain.min() <= -1:
            raise DataError(f"{quoted(basket.name)} loses everything in one period, so it has no log return.")
        measured = np.log1p(plain) if log else plain
        if rate is None:
            return plain, measured
        if is_excess(basket.name) or (is_factor and first.unit is not Unit.PRICES):
            return plain + interest, measured
        return plain, measured - (np.log1p(interest) if log else interest)

    plain_y, y = plain_and_measured(asset)
    both = {basket.name: plain_and_measured(basket, regressors.are_factors) for basket in regressors.baskets}
    xs, plain_xs = ({name: pair[which] for name, pair in both.items()} for which in (1, 0))
    return ReturnSample(aligned, y, xs, plain_y, plain_xs)


def is_flat(returns: Array) -> bool:
    return bool(abs(returns[0] - returns[-1]) <= _ROUNDING and np.ptp(returns) <= _ROUNDING)


def align(series: Sequence[Series], dates: DateRange) -> AlignedReturns:
    """Find each series' simple returns over the periods that all of them have, within `dates`."""
    table = _joined(tuple(series), dates.frequency, dates.last_day)
    if dates.first_day is not None:
        table = table.take(table.frequency.periods(table.days) >= table.frequency.periods(dates.first_day))
    if dates.last:
        table = table.take(slice(-dates.last, None))
    return _without_bad_values(table)


def forget_joins() -> None:
    """Let go of the series that the latest joins hold."""
    _joined.cache_clear()


@lru_cache(maxsize=4)  # the corrections and the fit mostly ask for the same join
def _joined(series: tuple[Series, ...], asked: Frequency | None, last_day: int | None) -> AlignedReturns:
    moving = [one for one in series if one.unit is not Unit.YIELD]
    moving = list(dict.fromkeys(moving + [one.exchange_rate for one in moving if one.exchange_rate]))
    frequency = _frequency(moving, asked)
    finest_first = sorted(moving, key=lambda one: one.frequency)
    each = (Closes.of(Timeline.of(one, moving, last_day)) for one in finest_first)
    closes = reduce(Closes.joined, each)
    if not closes.frequency is frequency is Frequency.WEEKLY:  # a holiday can put two weekly closes in one week
        closes = closes.closing(frequency)
    returns, covered = closes.returns(frequency)
    for one in moving:
        if one.exchange_rate:
            returns[one] = (1 + returns[one]) * (1 + returns[one.exchange_rate]) - 1
    table = AlignedReturns(frequency, closes.days[:-1], closes.days[1:], returns, closes.unfinished)
    table = table if isinstance(covered, slice) else table.take(covered)
    return reduce(_with_interest, (rate for rate in series if rate.unit is Unit.YIELD), table)


def _frequency(series: Sequence[Series], asked: Frequency | None) -> Frequency:
    coarsest = max(series, key=lambda one: one.frequency)
    if asked and asked < coarsest.frequency:
        has = coarsest.frequency.word
        raise DataError(f"{quoted(coarsest.name)} is {has}, so has no {asked.word} returns. Use `--frequency {has}`.")
    return asked or coarsest.frequency


def _with_interest(table: AlignedReturns, rate: Series) -> AlignedReturns:
    """Add the returns of a yield. Each period earns the yield in force when it starts."""
    starts = table.frequency.first_days(table.frequency.periods(table.days))
    if not len(rate.days):
        return table.take(slice(0))
    latest = np.searchsorted(rate.days, starts, side="right") - 1
    earned = (1 + rate.values[latest]) ** (1 / table.frequency.per_year) - 1
    in_force = (latest >= 0) & (starts - rate.days[latest] <= _STALE_YIELD + rate.frequency)
    return table._replace(returns=table.returns | {rate: earned}).take(in_force)


def _without_bad_values(table: AlignedReturns) -> AlignedReturns:
    """Drop the returns that a bad value has spoilt, and keep a message about the first."""
    for one in [series for series in table.returns if series.bad_values]:
        sound = np.isfinite(table.returns[one])
        if not sound.all():
            start, end = table.starts[sound.argmin()], table.days[sound.argmin()]
            # A price is used on the day of a close, whatever lies between two closes.
            bad = min(one.bad_values, key=lambda bad: min(abs(bad.day - start), abs(bad.day - end)))
            more = f" It has {len(one.bad_values):,} faults in all." if len(one.bad_values) > 1 else ""
            table = table.take(sound)._replace(bad_value=table.bad_value or f"{quoted(one.name)} {bad.message}{more}")
    return table


def _too_little(series: Sequence[Series], table: AlignedReturns, dates: DateRange, fewest: int) -> str:
    def extent(one: Series) -> str:
        days = one.days[one.values == one.values]
        return f"{written(days[0])} to {written(days[-1])}" if len(days) else "no values"

    found = counted(len(table.days), f"{table.frequency.word} return")
    bounded = "" if dates.first_day is None and dates.last_day is None else " between the dates asked for"
    series = list(dict.fromkeys([*series, *table.returns]))
    names = listed(f"{quoted(one.name)} ({extent(one)})" for one in series)
    if len(series) == 1:
        return f"Too little history: {names} has {found}{bounded}. At least {fewest} are needed."
    return f"Too little overlap: {names} have {found} in common{bounded}. At least {fewest} are needed."

"""Finding the days on which a series' prices were really struck, among the few ways in which dates are stamped."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import Enum

import numpy as np

from rsquared.analysis.track.closes import closing_days
from rsquared.analysis.track.corrections.evidence import NO_FIT, POLLED, Closeness, closeness, shared_returns
from rsquared.core.markets.periods import Days, Frequency
from rsquared.sources.prices.series import Series, Unit
from rsquared.wording import counted

_LONGEST_HOLIDAY = 5  # days
_LEAST_FOR_A_DAY = 0.35  # a weaker correlation with the day before is as likely to come from closing earlier
_NEAR_PERFECT = 0.975  # a correlation that closes on different days do not reach


class Stamping(Enum):
    """Where a price belongs, given its date. The likelier ways come first, and win a tie."""

    AS_READ = ""
    PERIOD_END = "moved to the end of each {period}"
    EXACT = "taken as the days of the prices, not as the starts of {period}s"
    SEVENTH_DAY = "moved to the end of the seven days that each opens"
    NEXT_PERIOD_END = "moved to the end of the next {period}"
    FIRST_TRADING_DAY = "moved to the first trading day of each {period}"
    PREVIOUS_PERIOD_END = "moved to the end of the {period} before"
    DAY_EARLIER = "moved a trading day earlier"
    DAY_LATER = "moved a trading day later"


def shared_stamping(members: Sequence[Series], others: Sequence[Series], are_assets: bool) -> Stamping:
    """Decide for the series of one file, which share their dates, by the vote of those whose returns can tell."""
    votes: Counter[Stamping] = Counter()
    for series in members[: 5 * POLLED]:
        if (vote := _best_stamping(series, others, are_assets)) is not None:
            votes[vote] += 1
            if votes.total() == POLLED:
                break
    return max(Stamping, key=votes.__getitem__)


def own_stamping(series: Series, others: Sequence[Series]) -> Stamping:
    """Decide for one asset. The search is made only if a neighbouring period fits better, which is quick to see."""
    same = neighbouring = 0.0  # the best fit to any of the others
    for other in others:
        if aligned := shared_returns(series, other):
            y, x = aligned.returns[series], aligned.returns[other]
            scale = math.sqrt(y.dot(y) * x.dot(x)) or 1
            same = max(same, abs(y.dot(x)) / scale)
            neighbouring = max(neighbouring, abs(y[1:].dot(x[:-1])) / scale, abs(y[:-1].dot(x[1:])) / scale)
            if series.frequency < aligned.frequency:  # a day is then only a part of a period
                neighbouring = math.inf
    return (_best_stamping(series, others, is_asset=True) if neighbouring > same else None) or Stamping.AS_READ


def restamped(series: Series, stamping: Stamping, others: Sequence[Series]) -> Series:
    """Move a series' dates. `others` supply the trading days."""
    if stamping is Stamping.AS_READ:
        return series
    period = series.frequency.word.removesuffix("ly")
    moved = series if stamping is Stamping.EXACT else _moved(series, stamping, _trading_days(series, others))
    return replace(moved, exact_dates=True).noting("shifted_dates", stamping.value.format(period=period))


def shifted(series: Series, shift: int, others: Sequence[Series]) -> Series:
    """Move a series' dates as `--shift` asks: by trading days if it is daily, and otherwise by calendar days."""
    if not shift or not len(series.days):
        return series
    daily = series.frequency is Frequency.DAILY
    days = _stepped(series.days, shift, _trading_days(series, others, abs(shift))) if daily else series.days + shift
    size = counted(abs(shift), "trading day" if daily else "day")
    return _on_days(series, days, shift < 0).noting("shift", f"moved {size} {'later' if shift > 0 else 'earlier'}")


def _best_stamping(series: Series, others: Sequence[Series], is_asset: bool) -> Stamping | None:
    """Return the decisive winner, which may be the dates as they are read. Return None where nothing fits."""
    if len(series.days) < 3:
        return None
    as_read = closeness(series, others)
    best, winner = as_read, Stamping.AS_READ
    if abs(as_read.r) < 0.998:
        for stamping in _ways(series, is_asset) if as_read.n else [Stamping.PERIOD_END]:
            fit = closeness(restamped(series, stamping, others), others)
            if fit.z > best.z + 0.05 and fit.beats(as_read) and _is_credible(series, fit, as_read):
                best, winner = fit, stamping
    return winner if best.beats(NO_FIT) else None


def _ways(series: Series, is_asset: bool) -> Iterator[Stamping]:
    if series.frequency is not Frequency.DAILY:
        names_periods = closing_days(series.days, series.frequency) is not series.days
        yield Stamping.EXACT if names_periods else Stamping.PERIOD_END
        if series.frequency is Frequency.WEEKLY:
            yield Stamping.SEVENTH_DAY
        yield Stamping.NEXT_PERIOD_END
        if names_periods:
            yield Stamping.FIRST_TRADING_DAY
        yield Stamping.PREVIOUS_PERIOD_END
    if is_asset:  # it takes two to be a day apart, and the asset is the one that moves
        yield from (Stamping.DAY_EARLIER, Stamping.DAY_LATER)


def _is_credible(series: Series, fit: Closeness, as_read: Closeness) -> bool:
    if not as_read.n:
        # The closes fall on different days. Moving them together is right only if the dates opened their periods.
        days, frequency = series.days, series.frequency
        opens = np.median(days - frequency.first_days(frequency.periods(days))) < frequency.slack / 2 - 1
        return frequency is not Frequency.DAILY and (bool(opens) or abs(fit.r) > _NEAR_PERFECT)
    if fit.frequency is Frequency.DAILY and fit.n < 1.1 * as_read.n:
        # Unless the move brings weekend dates into the week, it must leave nothing for the old dates to explain.
        # If it does leave something, the markets only close at different hours.
        left_over = abs(as_read.r - fit.autocorrelation * fit.r)
        return abs(fit.r) > _LEAST_FOR_A_DAY and left_over < max(0.08 * abs(fit.r), 2.5 / math.sqrt(as_read.n))
    return True


def _moved(series: Series, stamping: Stamping, trading_days: Days) -> Series:
    frequency = series.frequency
    if frequency is not Frequency.DAILY and len(series.days) > 2:
        # Yahoo adds a row for the latest day, which no stamping moves.
        gaps = np.diff(series.days[-3:])
        series = series.take(slice(-1)) if gaps[1] < gaps[0] - frequency.slack / 2 else series
    days = series.days
    match stamping:
        case Stamping.DAY_EARLIER | Stamping.DAY_LATER:
            earlier = stamping is Stamping.DAY_EARLIER
            return _on_days(series, _stepped(days, -1 if earlier else 1, trading_days), earlier)
        case Stamping.SEVENTH_DAY:
            return _on_days(series, _stepped(days + 7, -1, trading_days))
        case Stamping.FIRST_TRADING_DAY:
            return _on_days(series, _stepped(days - 1, 1, trading_days))
    step = {Stamping.NEXT_PERIOD_END: 1, Stamping.PREVIOUS_PERIOD_END: -1}.get(stamping, 0)
    ends = frequency.last_days(frequency.periods(days) + step)
    return _on_days(series, ends - 2 if frequency is Frequency.WEEKLY else ends)


def _trading_days(series: Series, others: Sequence[Series], margin: int = 1) -> Days:
    """List the days of the longest daily series among `others`, with weekdays wherever it has no history."""
    known = max((one.days for one in others if one.frequency is Frequency.DAILY), key=len, default=series.days[:0])
    room = 2 * margin + 14
    days = np.arange(series.days[0] - room, series.days[-1] + room)
    place = known.searchsorted(days)
    bounded = np.concatenate([days[:1] - room, known, days[-1:] + room])
    in_gap = (bounded[place + 1] - bounded[place] > _LONGEST_HOLIDAY) | (place == 0) | (place == len(known))
    return days[(bounded[place + 1] == days) | (in_gap & np.is_busday(days.astype("M8[D]")))]


def _stepped(days: Days, steps: int, trading_days: Days) -> Days:
    """Move each day so many trading days on, or back."""
    places = trading_days.searchsorted(days, "right") - 1 if steps > 0 else trading_days.searchsorted(days)
    return trading_days.take(places + steps, mode="clip")


def _on_days(series: Series, days: Days, keep_first: bool = False) -> Series:
    """Give the rows new days. Where several land on one day, the price that moved least stays; returns compound."""
    starts = np.flatnonzero(np.diff(days, prepend=days[0] - 1))
    rows = starts if keep_first else np.append(starts[1:], len(days)) - 1
    moved = replace(series.take(rows), days=days[rows])
    if series.unit is Unit.PRICES or len(rows) == len(days):
        return moved
    return replace(moved, values=np.multiply.reduceat(1 + series.values, np.append(0, rows[:-1] + 1)) - 1)

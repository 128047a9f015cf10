"""From a table's rows, in any order and with any number for a day, to histories with one value a day."""

import numpy as np

from rsquared.core.batch import Array, Indices
from rsquared.core.markets.periods import written
from rsquared.sources.prices.dated_table import DatedTable
from rsquared.sources.prices.headings import ADJUSTED_WORDS, PAYOUT_WORDS, SPLIT_WORDS, VOLUME_WORDS, currency_of, word
from rsquared.sources.prices.series import LARGEST, BadValue, History, QuoteDetails
from rsquared.wording import quoted

_NO_VALUE = (-99.99, -999.0)  # as the French data library writes it


class HistoryMaker:
    """Sorts a table's rows once, for all of its columns."""

    def __init__(self, table: DatedTable) -> None:
        self._table, days = table, table.days
        self._order: slice | Indices = slice(None, None, -1 if days[0] > days[-1] else 1)
        self._starts: Indices | None = None  # of each day's rows, if a day has several
        self._days = np.ascontiguousarray(days[self._order])
        if not (self._days[1:] > self._days[:-1]).all():
            self._order = np.lexsort([days] if table.times is None else [table.times, days])
            self._days, self._starts = np.unique(days[self._order], return_index=True)

    @property
    def is_intraday(self) -> bool:
        return self._table.times is not None and len(self._table.days) > 1.5 * len(self._days)

    def history(self, name: str, heading: str, fields: dict[str, str] | None = None) -> History:
        """Make the history of one column. `fields` maps the asset's other fields, such as "Volume", to headings."""
        values = self._table.numbers[heading][self._order]
        if (values < -99).any():
            values = np.where(np.isin(values, _NO_VALUE), np.nan, values)
        bad_values = [*self._clashes(values), *self._words(heading)]
        values = self._last_of_day(values)
        if word(heading).startswith(("cumul", "cumret")):
            advice = "has a cumulative return. Add 1 to it, or 100 if it is in percent, and name it as a price."
            bad_values = [BadValue(day, advice) for day in self._days.tolist()]
        if bad_values:
            values = np.where(np.isin(self._days, [bad.day for bad in bad_values]), np.inf, values)
        details = self._details(name, heading, values, fields or {})
        return History(name, self._days, values, tuple(bad_values), details)

    def _details(self, name: str, heading: str, prices: Array, fields: dict[str, str]) -> QuoteDetails:
        currency = currency_of(name, heading, self._table.labels if fields else {})
        if not fields:
            return QuoteDetails(currency)
        by_word = {word(field): own for field, own in fields.items()}
        if any(own != heading for known, own in by_word.items() if known in ADJUSTED_WORDS):
            return QuoteDetails(currency, adjusted=True)  # the plain close was asked for, so it stays as it is

        def columns(words: frozenset[str]) -> list[Array]:
            found = (self._table.numbers[own] for field, own in fields.items() if word(field) in words)
            return [self._largest_of_day(values[self._order]) for values in found]

        adjusted = any(known in ADJUSTED_WORDS for known in by_word)
        payouts = () if adjusted else tuple(_reinvested(p, prices) for p in columns(PAYOUT_WORDS) if (p > 0).any())
        splits = (np.log(np.where(ratios > 0, ratios, 1.0).clip(max=1e6)).cumsum() for ratios in columns(SPLIT_WORDS))
        return QuoteDetails(currency, adjusted, payouts, next(splits, None), next(iter(columns(VOLUME_WORDS)), None))

    def _last_of_day(self, values: Array) -> Array:
        if self._starts is None:
            return np.ascontiguousarray(values)
        last = np.maximum.reduceat(np.where(values == values, np.arange(len(values)), -1), self._starts)
        return np.where(last < 0, np.nan, values[last])

    def _largest_of_day(self, values: Array) -> Array:
        return values if self._starts is None else np.fmax.reduceat(values, self._starts)

    def _clashes(self, values: Array) -> list[BadValue]:
        """Find two values for one moment. Intraday returns count too, since a day's last is not the day's return."""
        if self._starts is None:
            return []
        days, starts = self._table.days[self._order], self._starts
        if self._table.times is not None and not (values < 0).any():
            starts = np.union1d(starts, np.flatnonzero(np.diff(self._table.times[self._order])) + 1)
        least, most = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
        return [_clash(days[starts[i]], least[i], most[i]) for i in np.flatnonzero(least < most)]

    def _words(self, heading: str) -> list[BadValue]:
        stray = self._table.stray.get(heading)
        if stray is None:
            return []
        return [_stray_word(day, text) for day, text in zip(self._table.days, stray, strict=True) if text]


def _reinvested(payouts: Array, prices: Array) -> Array:
    """Find the logarithm of what one share becomes if each payout buys more at the next known price."""
    priced = np.flatnonzero(np.isfinite(prices) & (prices > 1 / LARGEST))
    paid = np.diff(np.where(payouts > 0, payouts, 0).clip(max=LARGEST).cumsum()[priced], prepend=0)
    growth = np.zeros(len(prices))
    growth[priced] = np.log1p(paid / prices[priced])
    return growth.cumsum()


def _clash(day: int, least: float, most: float) -> BadValue:
    return BadValue(day, f"has two values for {written(day)}, {least:.12g} and {most:.12g}. Keep one row a date.")


def _stray_word(day: int, text: str) -> BadValue:
    found = f"has {quoted(text)} in place of a number on {written(day)}."
    return BadValue(day, f"{found} Correct it, or pass `--missing {quoted(text)}`.")

"""Finding the series in a table: one asset's quotes, a column an asset, or a row for each date and asset."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from rsquared.core.batch import Array, Indices
from rsquared.core.markets.periods import Days
from rsquared.core.names import find_name
from rsquared.errors import DataError
from rsquared.results.record import Note
from rsquared.sources.prices.dated_table import DatedTable
from rsquared.sources.prices.headings import (
    FIELD_WORDS,
    PAYOUT_WORDS,
    PRICE_WORDS,
    SPLIT_WORDS,
    TICKER_WORDS,
    VAGUE_WORDS,
    could_be_ticker,
    ticker_and_field,
    word,
)
from rsquared.sources.prices.histories import HistoryMaker
from rsquared.sources.prices.series import History, Unit
from rsquared.sources.prices.units import units_of
from rsquared.wording import listed, quoted

_NAME_WORDS = ("schemename", "fundname", "scheme")  # which are what people call a fund that has a code


@dataclass(frozen=True, eq=False)
class PriceTable:
    """The series of one file or frame."""

    main: list[History]
    column: str | None = None  # the heading that was taken for the price, where there was a choice
    spare: Mapping[str, Callable[[], History]] = field(default_factory=dict)  # used only when asked for by name
    intraday: bool = False
    origin: str = ""  # what to call it in a report
    notes: Sequence[Note] = ()

    @cached_property
    def units(self) -> dict[History, Unit]:
        """The likely unit of each of the main series."""
        return dict(zip(self.main, units_of(self.main), strict=True))


def recognise(table: DatedTable, name: str, origin: str, column: str | None) -> PriceTable:
    """Find the series. `name` is for a lone one that the table does not name, and `column` names the price."""
    if not table.numbers or not len(table.days):
        raise DataError(f"There are no prices or returns beside the dates in {origin}.")
    if tickers := _ticker_rows(table):
        return _long(table, tickers, origin, column)
    maker, numbers = HistoryMaker(table), _figures(table)
    layout = partial(PriceTable, intraday=maker.is_intraday)
    if fields := _fields_by_ticker(numbers):
        chosen = {ticker: price for ticker, own in fields.items() if (price := _price_heading(own, column))}
        found = [maker.history(ticker, fields[ticker][price], fields[ticker]) for ticker, price in chosen.items()]
        return layout(found, next(iter(chosen.values())))
    own = {heading: heading for heading in numbers}
    if (price := _quoted_price(numbers, table.days, column)) is None:
        named = [h for h in numbers if word(h) != "volume" and not _is_event(h, numbers[h])] or list(numbers)
        return layout([maker.history(h.strip() or name, h, own if len(named) == 1 else None) for h in named])
    spare = {heading: partial(maker.history, heading, heading) for heading in numbers}
    main = maker.history(_sole_name(table) or name, price, own)
    return layout([main], price if len(numbers) > 1 else None, spare)


def _figures(table: DatedTable) -> dict[str, Array]:
    """Return the columns of numbers, without those that count the rows or hold a fund's code."""
    numbers = {h: v for h, v in table.numbers.items() if not (_counts_rows(v) or _is_code(table, h))}
    return numbers or table.numbers


def _is_code(table: DatedTable, heading: str) -> bool:
    """Tell a fund's code from whole prices under a heading such as Fund: with one row a date, a code stays as it is."""
    values = table.numbers[heading]
    if word(heading) not in TICKER_WORDS or (values % 1 != 0).any():
        return False
    return np.mean(np.diff(values) != 0) < 0.1 or len(np.unique(table.days)) <= 0.9 * len(table.days)


def _is_event(heading: str, values: Array) -> bool:
    """Tell a column of dividends or splits from an asset with such a ticker."""
    if word(heading) not in PAYOUT_WORDS | SPLIT_WORDS:
        return False
    return not could_be_ticker(heading) or bool(np.mean(np.abs(values) > 0) < 0.5)


def _counts_rows(values: Array) -> bool:
    """Tell whether a column only counts the rows, as R and pandas write it."""
    return len(values) > 2 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _price_heading(headings: Mapping[str, object], column: str | None) -> str | None:
    if column is not None:
        asked = [heading for heading in headings if word(heading) == word(column)]
        if asked:
            return column if column in asked else asked[0]
    by_word = {word(heading): heading for heading in reversed(list(headings))}
    return next((by_word[known] for known in PRICE_WORDS if known in by_word), None)


def _fields_by_ticker(numbers: dict[str, Array]) -> dict[str, dict[str, str]]:
    """Map each ticker of headings such as "Close / MSFT" to its fields, and each field to its heading."""
    fields: dict[str, dict[str, str]] = defaultdict(dict)
    plain = 0
    for heading in numbers:
        if parts := ticker_and_field(heading):
            fields[parts[0]][parts[1]] = heading
        elif 2 * (plain := plain + 1) > len(numbers):
            return {}
    prices = [_price_heading(own, None) for own in fields.values()]
    # "Small Value" is a fund's name, and a lone "Fund NAV" beside "Benchmark" is one of two series.
    named = any(price and word(price) not in VAGUE_WORDS for price in prices)
    return fields if named and (not plain or any(len(own) > 1 for own in fields.values())) else {}


def _quoted_price(numbers: dict[str, Array], days: Days, column: str | None) -> str | None:
    """Return the price's heading if the table holds one asset's quotes, or None if each column is a series."""
    price = _price_heading(numbers, column)
    if price and column and word(price) == word(column):
        return price
    if price and (len(numbers) == 1 or _has_fields(numbers)):
        return price
    return _close_of_bars(numbers, days) if 4 <= len(numbers) <= 10 else None


def _has_fields(numbers: dict[str, Array]) -> bool:
    """Headings that could all be tickers are fields only if they mix levels with changes, as NAV and CHG do."""
    fields = [heading for heading in numbers if word(heading) in FIELD_WORDS]
    if len(fields) < max(2, len(numbers) / 4):
        return False
    if not all(map(could_be_ticker, fields)) or any(_is_event(heading, numbers[heading]) for heading in fields):
        return True
    return len({np.mean(numbers[heading] < 0) > 0.1 for heading in fields}) > 1


def _close_of_bars(numbers: dict[str, Array], days: Days) -> str | None:
    """Find the close among open, high, low and close under unknown headings, by how they bound each other."""
    headings, order = list(numbers), np.argsort(days)
    for first in range(len(headings) - 3):
        bars = np.array([numbers[heading][order] for heading in headings[first : first + 4]])
        bars = bars[:, np.isfinite(bars).all(axis=0)]
        highs, lows = bars == bars.max(axis=0), bars == bars.min(axis=0)
        inner = np.flatnonzero(~highs.all(axis=1) & ~lows.all(axis=1))
        if len(inner) == 2 and highs.all(axis=1).any() and lows.all(axis=1).any():
            a, b = bars[inner]
            # Open and close cross all the time, which two assets' prices do not.
            if np.count_nonzero(np.diff(np.sign(a - b))) > max(5, len(a) / 4):
                return headings[first + inner[_which_closes(a, b)]]
    return None


def _which_closes(a: Array, b: Array) -> int:
    """Return 1 if `b` is the close, which the next row's open stays near, and 0 if `a` is."""
    return int(np.abs(a[1:] - b[:-1]).sum() < np.abs(b[1:] - a[:-1]).sum())


def _sole_name(table: DatedTable) -> str | None:
    """Return the ticker or name that every row bears, if there is one."""
    by_word = {word(heading): labels for heading, labels in table.labels.items()}
    named = (by_word[known] for known in (*_NAME_WORDS, *TICKER_WORDS) if known in by_word)
    return next((labels[-1] for labels in named if labels.n_unique() == 1 or word(labels.name) in _NAME_WORDS), None)


def _ticker_rows(table: DatedTable) -> dict[str, Indices] | None:
    """Return each ticker's rows, if the table has a row for each date and asset."""
    numbered = [h for h, values in table.numbers.items() if _is_code(table, h) and not _counts_rows(values)]
    if not (table.labels or numbered):
        return None
    import polars as pl

    columns = table.labels | {h: pl.Series(table.numbers[h].astype(np.int64)).cast(str) for h in numbered}
    known = [heading for wanted in TICKER_WORDS for heading in columns if word(heading) == wanted]
    moments = pl.Series(table.days if table.times is None else table.days * 86_400 + table.times)
    if moments.n_unique() > 0.9 * len(moments):  # few dates repeat, so only a telling heading makes it long
        known = [heading for heading in known if word(heading) in ("ticker", "symbol", "schemecode")]
    elif not known:
        known = [max(columns, key=lambda h: pl.DataFrame({"moment": moments, "by": columns[h]}).n_unique())]
    if not known or columns[known[0]].n_unique() == 1:
        return None
    tickers = pl.DataFrame({"ticker": columns[known[0]].fill_null("(no ticker)")}).with_row_index("row")
    groups = tickers.group_by("ticker", maintain_order=True).agg("row")
    return {name: rows.to_numpy() for name, rows in zip(*groups, strict=True)}


def _long(table: DatedTable, rows: dict[str, Indices], origin: str, column: str | None) -> PriceTable:
    numbers = _figures(table)
    price = next(iter(numbers)) if len(numbers) == 1 else _price_heading(numbers, column)
    if price is None and column is None:
        raise DataError(
            f"It is not clear which of {listed(map(quoted, numbers))} holds the price in {origin}. "
            "Name it with `--column`."
        )
    price, own = price or find_name(str(column), numbers), {heading: heading for heading in numbers}
    # A fund with a numeric code goes by its name, if that is its own, and still answers to the code.
    names = next((labels for heading, labels in table.labels.items() if word(heading) in _NAME_WORDS), None)
    called = {code: names[int(at[-1])] if names is not None and code.isdecimal() else code for code, at in rows.items()}
    if len(set(filter(None, called.values()))) < len(rows):
        called = {code: code for code in rows}
    makers = {code: HistoryMaker(table.take(at)) for code, at in rows.items()}
    found = [maker.history(called[code], price, own) for code, maker in makers.items()]
    spare = {code: partial(maker.history, code, price, own) for code, maker in makers.items() if called[code] != code}
    intraday = any(maker.is_intraday for maker in makers.values())
    return PriceTable(found, price if len(numbers) > 1 else None, spare, intraday)

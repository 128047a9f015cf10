"""Which series plays which part, and in what unit each is taken to be."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from rsquared.analysis.track import lookup
from rsquared.analysis.track.lookup import Amounts, TableEntry, entries_of, find, is_excess, is_risk_free
from rsquared.errors import DataError, OptionError, ReadError, RSquaredError
from rsquared.options.track import TrackOptions, typed_weights
from rsquared.results.record import Note
from rsquared.sources.options import ReadOptions
from rsquared.sources.prices.holdings import read_positions
from rsquared.sources.prices.layouts import PriceTable
from rsquared.sources.prices.loading import PriceLoader
from rsquared.sources.prices.padding import without_padding
from rsquared.sources.prices.series import Series, Unit, as_series
from rsquared.wording import listed, quoted

_TICKER = re.compile(r"\^?[A-Za-z0-9]{1,6}([.=-][A-Z]{1,3})?")
_UNIT_WORDS = {
    Unit.PRICES: "prices",
    Unit.RETURNS: "decimal returns",
    Unit.PERCENT: "percent returns",
    Unit.GROSS: "gross returns, 1 + the return",
    Unit.YIELD: "yields in percent a year",
}


class Basket(NamedTuple):
    """One series, or a portfolio or blend of several that is rebalanced each period."""

    name: str
    weights: dict[Series, float]
    cash: float = 0.0  # the rest of the weight, which earns the risk-free rate

    @classmethod
    def of(cls, series: Series) -> "Basket":
        return cls(series.name, {series: 1.0})

    def changed(self, change: Callable[[Series], Series]) -> "Basket":
        return Basket(self.name, {change(series): weight for series, weight in self.weights.items()}, self.cash)


@dataclass(frozen=True)
class Roles:
    assets: list[Series]
    portfolio: Basket | None
    unread: dict[str, RSquaredError]
    indexes: list[Basket]
    factors: list[Basket]
    styles: list[Basket]
    risk_free: Series | float | None
    exchange_rate: Series | None
    notes: list[Note]

    @property
    def benchmarks(self) -> list[Series]:
        """Every series that the assets are compared with."""
        baskets = (*self.indexes, *self.factors, *self.styles)
        return list(dict.fromkeys(series for basket in baskets for series in basket.weights))


def assign(assets: Any, index: Any, options: TrackOptions, reading: ReadOptions) -> Roles:
    """Read everything that the user gave, and give each series its part."""
    loader = PriceLoader(reading, options.column, local_days=options.finds_dates)
    tables, unread = _asset_tables(assets, options.holdings, loader)
    factors, styles = find(options.factors, "factors", loader), find(options.style, "style", loader)
    indexes, blends = _indexes(index, loader)
    rate = _risk_free(options.risk_free, factors, indexes, loader)
    exchange_rate = None if options.fx is None else lookup.find_one(options.fx, "exchange rate", "--fx", loader)
    factors = [entry for entry in factors if entry != rate and not is_risk_free(entry.name)]
    indexes = [entry for entry in indexes if entry not in (rate, exchange_rate)]
    blended = [entry for blend in blends for entry in blend]
    others = [e for e in (*indexes, *blended, *factors, *styles, rate, exchange_rate) if isinstance(e, TableEntry)]
    amounts = _chosen(options, tables, others, loader)
    maker = _SeriesMaker(tables, options)
    chosen = maker.basket("Portfolio", amounts)

    def singly(entries: list[TableEntry]) -> list[Basket]:
        return [Basket.of(series) for series in maker.distinct(entries, options.index_values)]

    total = sum(amounts.values())
    scaled = Note("weights_scaled", f"The holdings add up to {total:,g}; each counts as its share of that.")
    is_whole = min(abs(total - 1), abs(total / 100 - 1)) < 1e-3
    return Roles(
        assets=list(chosen.weights),
        portfolio=None if options.holdings is None else chosen,
        unread=unread,
        indexes=singly(indexes) + [maker.basket(None, blend, options.index_values) for blend in blends],
        factors=singly(factors),
        styles=singly(styles),
        risk_free=maker.risk_free(rate) if isinstance(rate, TableEntry) else rate,
        exchange_rate=exchange_rate and maker.exchange_rate(exchange_rate),
        notes=[*maker.notes(), *([] if is_whole else [scaled])],  # last, when every series has been made
    )


def _asset_tables(assets: Any, holdings: Any, loader: PriceLoader) -> tuple[list[PriceTable], dict[str, RSquaredError]]:
    """Read the assets. One bad file does not stop a screen, though a mistyped name does."""
    unread = {}
    holdings_are_file = isinstance(holdings, str | os.PathLike) and os.path.isfile(holdings)
    for item in loader.inputs_in(assets):
        if isinstance(item, str) and _TICKER.fullmatch(item) and not os.path.exists(item):
            raise ReadError(f"There is no file {quoted(item)}. {lookup.NO_DOWNLOADS}")
        found = isinstance(item, str | os.PathLike) and os.path.isfile(item)
        try:
            if not (found and holdings_are_file and os.path.samefile(item, holdings)):
                loader.load(item, "asset")
        except RSquaredError as error:
            if not found:
                raise
            unread[os.path.basename(item)] = error
    if not loader.tables:
        raise next(iter(unread.values()), DataError("No assets were given."))
    return loader.tables, unread


def _indexes(given: Any, loader: PriceLoader) -> tuple[list[TableEntry], list[Amounts]]:
    """Find the single indexes, and the parts of each blend."""
    items = [item for item in (given if isinstance(given, list | tuple) else [given]) if item is not None]
    weights = [typed_weights(item) for item in items]
    singles = find([item for item, pairs in zip(items, weights, strict=True) if not pairs], "index", loader)
    return singles, [lookup.amounts_of(lookup.positions_of(pairs), "index", loader) for pairs in weights if pairs]


def _risk_free(
    given: Any, factors: list[TableEntry], indexes: list[TableEntry], loader: PriceLoader
) -> TableEntry | float | None:
    """Return the rate given, or else the RF that comes with factors or with a market's excess return."""
    if given is not None:
        return given if isinstance(given, float) else lookup.find_one(given, "risk-free rate", "--risk-free", loader)
    tables = dict.fromkeys(entry.table for entry in (*factors, *(i for i in indexes if is_excess(i.name))))
    return next((e for table in tables for e in entries_of(table) if is_risk_free(e.name)), None)


def _chosen(options: TrackOptions, tables: list[PriceTable], others: list[TableEntry], loader: PriceLoader) -> Amounts:
    """Find the assets to score, with how much of each the portfolio holds."""
    if options.holdings is not None and not (isinstance(options.holdings, str) and options.holdings == "equal"):
        if options.only:
            raise OptionError("`--holdings` names the assets already. Leave out `--only`.")
        pairs = typed_weights(options.holdings)
        if not pairs and isinstance(options.holdings, str) and "=" in options.holdings and "." not in options.holdings:
            raise OptionError(f"Each holding needs a weight, as in MSFT=60, unlike {quoted(options.holdings)}.")
        positions = lookup.positions_of(pairs) if pairs else read_positions(options.holdings, loader.reading)
        return lookup.amounts_of(positions, "asset", loader)
    if options.only:
        wanted = [options.only] if isinstance(options.only, str) else options.only
        entries = list(dict.fromkeys(entry for names in wanted for entry in lookup.named(str(names), tables)))
    else:
        entries = [entry for table in tables for entry in entries_of(table)]
        entries = [entry for entry in entries if not any(_same(entry, other) for other in others)]
    if not entries:
        raise DataError("No asset is left once the index is set aside. Give the assets' prices too.")
    return dict.fromkeys(entries, 1 / len(entries))


def _same(a: TableEntry, b: TableEntry) -> bool:
    return a.name == b.name and np.array_equal(a.history.values, b.history.values, equal_nan=True)


class _SeriesMaker:
    """Turns entries into series, and remembers what it took each for."""

    def __init__(self, asset_tables: list[PriceTable], options: TrackOptions) -> None:
        self._asset_tables, self._options = set(asset_tables), options
        self._taken: dict[TableEntry, Series] = {}

    def distinct(self, entries: list[TableEntry], unit: str | None = None) -> list[Series]:
        """Make each entry a series. Series of one name, from different files, are numbered."""
        seen: Counter[str] = Counter()
        found = []
        for entry in entries:
            seen[entry.name] += 1
            name = entry.name if seen[entry.name] == 1 else f"{entry.name} ({seen[entry.name]})"
            series = self._series(entry, unit or self._stated(entry) or entry.likely_unit, name)
            found.append(series if "padding" in self._options.as_is else without_padding(series))
        return found

    def basket(self, name: str | None, amounts: Amounts, unit: str | None = None) -> Basket:
        """Scale the amounts to weights that sum to 1. Without a `name`, the basket is named by them."""
        total, entries = sum(amounts.values()), [entry for entry in amounts if entry]
        if total <= 1e-9 * sum(map(abs, amounts.values())) or not entries:
            raise OptionError(
                f"The weights add up to {total:zg}. They must add up to more than 0, and not all be cash."
            )
        weights = dict(zip(self.distinct(entries, unit), (amounts[entry] / total for entry in entries), strict=True))
        parts = (f"{100 * amount / total:.3g}% {entry.name if entry else 'cash'}" for entry, amount in amounts.items())
        return Basket(name or " + ".join(parts), weights, amounts.get(None, 0) / total)

    def risk_free(self, entry: TableEntry) -> Series:
        shared = None if self._stated(entry) == Unit.PRICES else self._stated(entry)
        return self._series(entry, self._options.risk_free_values or shared or lookup.rate_unit(entry), entry.name)

    def exchange_rate(self, entry: TableEntry) -> Series:
        # A rate near 1 can look like a gross return.
        return self._series(entry, Unit.PRICES if entry.likely_unit is Unit.GROSS else entry.likely_unit, entry.name)

    def _stated(self, entry: TableEntry) -> str | None:
        return self._options.values if entry.table in self._asset_tables else None

    def _series(self, entry: TableEntry, unit: str, name: str) -> Series:
        history = entry.history if name == entry.name else replace(entry.history, name=name)
        series = self._taken[entry] = as_series(history, Unit(unit), id(entry.table))
        return replace(series, exact_dates=True) if "dates" in self._options.as_is else series

    def notes(self) -> list[Note]:
        units: dict[PriceTable, dict[Unit, list[Series]]] = defaultdict(lambda: defaultdict(list))
        for entry, series in self._taken.items():
            units[entry.table][series.unit].append(series)
        readings: dict[str, list[str]] = defaultdict(list)
        for table, by_unit in units.items():
            for unit, taken in by_unit.items():
                column = f' (column "{table.column}")' if table.column else ""
                which = f"{listed((s.name for s in taken), most=3)} in " if len(by_unit) > 1 else ""
                readings[_UNIT_WORDS[unit] + column].append(which + table.origin)
        said = "; ".join(f"{listed(origins, most=4)} as {what}" for what, origins in readings.items())
        return [Note("read_as", f"Read {said}. To overrule, see `--values`."), *_file_notes(list(units))]


def _file_notes(tables: list[PriceTable]) -> Iterator[Note]:
    """Repeat what the reader said of each file. Where many files have one kind of note, one stands for them all."""
    by_code: dict[str, dict[tuple[str, str], None]] = defaultdict(dict)
    for table in tables:
        for note in table.notes:
            by_code[note.code][table.origin, note.message] = None
    for code, said in by_code.items():
        (first, message), *others = said
        if len(origins := {origin for origin, _ in others} - {first}) > 2:
            yield Note(code, f"{first}, and likewise {len(origins):,} more files: {message}")
        else:
            yield from (Note(code, f"{origin}: {message}") for origin, message in said)

"""Finding the series that an option means: a file or frame, a name in the files given, FILE:NAME, or a blend."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rsquared.core.markets.periods import Frequency
from rsquared.core.names import find_name, folded
from rsquared.errors import DataError, OptionError
from rsquared.options.track import HIGHEST_RATE, number
from rsquared.sources.prices.headings import word
from rsquared.sources.prices.holdings import Position, is_cash
from rsquared.sources.prices.layouts import PriceTable
from rsquared.sources.prices.loading import PriceLoader
from rsquared.sources.prices.series import History, Unit
from rsquared.sources.prices.units import units_of
from rsquared.wording import listed, quoted

NO_DOWNLOADS = "track reads price files and downloads nothing: save the prices as a file, and give its name."
_LIKE_A_FILE = re.compile(r"^example:\w+$|^-$|\.(csv|tsv|txt|xlsx?|parquet|json|gz|zip)$", re.IGNORECASE)
_YIELD = re.compile(r"^(dtb|dgs|tb|wtb|gs)\d|^(irx|dff|fedfunds|effr|sofr|estr|sonia)$|yield|euribor|libor")


class TableEntry(NamedTuple):
    """One series of a file or frame, before its unit is settled."""

    table: PriceTable
    history: History

    @property
    def name(self) -> str:
        return self.history.name

    @property
    def likely_unit(self) -> Unit:
        return self.table.units.get(self.history) or units_of([self.history])[0]


Amounts = dict[TableEntry | None, float]  # how much is held of each series; None stands for cash


def entries_of(table: PriceTable) -> list[TableEntry]:
    return [TableEntry(table, history) for history in table.main]


def find(given: Any, role: str, loader: PriceLoader) -> list[TableEntry]:
    """Find every series that `given` means, once each."""
    items = [] if given is None else loader.inputs_in(given)
    return list(dict.fromkeys(entry for item in items for entry in _find(item, role, loader)))


def find_one(given: Any, role: str, flag: str, loader: PriceLoader) -> TableEntry:
    """Find the one series that `given` means. Of several for `--risk-free`, that is the column RF."""
    entries = find(given, role, loader)
    entries = [entry for entry in entries if flag == "--risk-free" and is_risk_free(entry.name)][:1] or entries
    if len(entries) != 1:
        names = listed((quoted(entry.name) for entry in entries), joiner="or")
        raise OptionError(f"The {role} could be {names}. Name one, as in `{flag} FILE:NAME`.")
    return entries[0]


def named(wanted: str, tables: Sequence[PriceTable]) -> list[TableEntry]:
    """Find one series, or several with commas between. The ^ of an index's ticker may be left out."""
    spare = {name: table for table in reversed(tables) for name in table.spare}
    main = {entry.name: entry for table in reversed(tables) for entry in entries_of(table)}
    if wanted in main:
        return [main[wanted]]
    keys = {folded(name) for name in (*main, *spare)}
    names = [wanted] if folded(wanted) in keys else [name.strip() for name in wanted.split(",")]
    spelt = [f"^{n}" if folded(n) not in keys and folded(f"^{n}") in keys else n for n in names]
    found = [find_name(name, dict.fromkeys([*main, *spare]), "series") for name in spelt]
    return [main.get(name) or TableEntry(spare[name], spare[name].spare[name]()) for name in found]


def positions_of(pairs: Iterable[tuple[Any, Any]]) -> list[Position]:
    positions = []
    for name, weight in pairs:
        if (parsed := number(weight)) is None:
            raise OptionError(f"{quoted(name)} needs a weight, as in MSFT=60, not {quoted(weight)}.")
        name = str(name).strip()
        positions.append(Position(name, parsed[0] / 100 if parsed[1] else parsed[0], may_be_cash=is_cash(name)))
    return positions


def amounts_of(positions: list[Position], role: str, loader: PriceLoader) -> Amounts:
    """Find each position's series, and value a count of shares at the latest price. Repeats are added up."""
    amounts: Amounts = defaultdict(float)
    unknown: dict[str, DataError] = {}
    for position in (position for position in positions if position.amount != 0):
        try:
            entry, *others = _find(position.name, role, loader)
        except DataError as error:
            if position.may_be_cash:
                amounts[None] += _value(position, None)
            else:
                unknown[position.name] = error
            continue
        if others:
            raise OptionError(f"{quoted(position.name)} holds several series. Name one, as in FILE:NAME=60.")
        amounts[entry] += _value(position, entry)
    if len(unknown) > 1:
        raise DataError(f"There are no prices for {listed(map(quoted, unknown), most=12)}. {NO_DOWNLOADS}")
    if unknown:
        raise next(iter(unknown.values()))
    return {entry: amount for entry, amount in amounts.items() if amount}


def _value(position: Position, entry: TableEntry | None) -> float:
    if position.amount == position.amount:
        return position.amount
    if position.shares != position.shares:
        raise OptionError(f"The holding {quoted(position.name)} has no weight, value or number of shares.")
    if entry is None:
        return position.shares
    prices = entry.history.known().values
    if entry.likely_unit is not Unit.PRICES or not len(prices):
        raise DataError(f"{quoted(entry.name)} has no prices by which to value its shares. Give weights or values.")
    return position.shares * float(prices[-1])


def _find(item: Any, role: str, loader: PriceLoader) -> list[TableEntry]:
    if isinstance(item, str) and "," in item and not os.path.isfile(item):
        parts = [part.strip() for part in item.split(",")]
        if any(map(_is_file, parts)):
            return find(parts, role, loader)
    if not isinstance(item, str) or _is_file(item):
        return entries_of(loader.load(item, role))
    file, _, names = item.rpartition(":")
    if _is_file(file):
        return named(names, [loader.load(file, role)])
    try:
        return named(item, loader.tables)
    except DataError as error:
        if os.path.isdir(item):
            return entries_of(loader.load(item, role))
        raise DataError(f"{error} Nor is {quoted(item)} a file. {NO_DOWNLOADS}") from None


def _is_file(text: str) -> bool:
    return os.path.isfile(text) or bool(_LIKE_A_FILE.search(text))


def is_risk_free(name: str) -> bool:
    return word(name) in ("rf", "riskfree", "riskfreerate")


def is_excess(name: str) -> bool:
    """Tell whether the risk-free rate has already been taken off, as from Mkt-RF."""
    return word(name) in ("mktrf", "rmrf")


def rate_unit(rate: TableEntry) -> Unit:
    """Guess a rate's unit. It moves as slowly as a price, so its name, its neighbours and its size must tell."""
    known = rate.history.known()
    if _YIELD.search(word(rate.name)) or not len(known.days):
        return Unit.YIELD
    if rate.likely_unit is not Unit.PRICES and len(rate.table.main) > 1:
        return rate.likely_unit
    mean = float(known.values.mean())
    if mean > 25 or (known.values[0] >= 1 and np.count_nonzero(np.diff(known.values) > 0) > 0.9 * len(known.days)):
        return Unit.PRICES
    yearly = mean * Frequency.of(known.days).per_year
    if yearly < HIGHEST_RATE:
        return Unit.RETURNS
    if yearly / 100 >= HIGHEST_RATE and mean > HIGHEST_RATE:
        return Unit.YIELD
    if is_risk_free(rate.name) and yearly / 100 < HIGHEST_RATE / 2:
        return Unit.PERCENT
    raise DataError(
        f"The risk-free series {quoted(rate.name)} averages {mean:.3g}, which could be in percent a period or in "
        "percent a year. Pass `--risk-free-values percent` or `--risk-free-values yield`."
    )

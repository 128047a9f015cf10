"""One asset's history in date order: as it was written, and as prices or decimal returns."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple, Self

import numpy as np

from rsquared.core.batch import Array, Indices, Mask
from rsquared.core.markets.periods import Days, Frequency, written

LARGEST = 1e30  # of a price, its inverse or a return: the fourth power of any ratio stays finite

RowSelection = slice | Indices | Mask


class Unit(StrEnum):
    PRICES = "prices"
    RETURNS = "returns"  # as decimals
    PERCENT = "percent"  # returns in percent
    GROSS = "gross"  # 1 + the return
    YIELD = "yield"  # an interest rate, in percent a year


class BadValue(NamedTuple):
    """A value that stops any analysis that uses its day."""

    day: int
    message: str  # to follow the series' name
    is_zero: bool = False


class TrackFinding(NamedTuple):
    """Something that was corrected or noticed, for the report's notes."""

    code: str  # of the note
    name: str  # of the series
    detail: str = ""
    day: int | None = None  # if it concerns one day, it is reported only where that day is used


@dataclass(frozen=True, eq=False)
class QuoteDetails:
    """What a file says beside a price. Each array has a value for each of the price's rows.

    Payouts and splits are the logarithm of what one share has become by then, so that dropping a row loses no event.
    """

    currency: str | None = None
    adjusted: bool = False  # the price's heading says so
    payouts: tuple[Array, ...] = ()  # one for each column of payouts, reinvested
    splits: Array | None = None
    volume: Array | None = None

    def take(self, rows: RowSelection) -> "QuoteDetails":
        splits, volume = (None if values is None else values[rows] for values in (self.splits, self.volume))
        return QuoteDetails(self.currency, self.adjusted, tuple(p[rows] for p in self.payouts), splits, volume)


@dataclass(frozen=True, eq=False)
class History:
    """Values as they were written, one a day, with NaN for none and infinity for each of `bad_values`."""

    name: str
    days: Days
    values: Array
    bad_values: tuple[BadValue, ...]
    details: QuoteDetails

    def take(self, rows: RowSelection) -> Self:
        return replace(self, days=self.days[rows], values=self.values[rows], details=self.details.take(rows))

    def where(self, wanted: Mask) -> Self:
        """Keep the wanted rows. Most histories only start late or end early, and then nothing is copied."""
        count = np.count_nonzero(wanted)
        if count == len(wanted):
            return self
        first = int(wanted.argmax())
        return self.take(slice(first, first + count) if wanted[first : first + count].all() else wanted)

    def known(self) -> Self:
        """Keep the days that have a number."""
        return self.where(np.isfinite(self.values))


@dataclass(frozen=True, eq=False)
class Series(History):
    """Prices, or decimal returns. Returns keep their missing days as NaN, since no later return makes up for them.

    A bad price is NaN and a bad return is infinite, so either spoils exactly the results that use it.
    """

    unit: Unit  # as it was written
    frequency: Frequency
    origin: int  # the same for the series of one file or frame
    exact_dates: bool = False  # even a Monday or a 1st is the day of the price, and does not name a period
    exchange_rate: "Series | None" = None  # which converts its returns
    findings: tuple[TrackFinding, ...] = ()

    def noting(self, code: str, detail: str = "", day: int | None = None) -> "Series":
        """Return the series with one more finding on its record."""
        return replace(self, findings=(*self.findings, TrackFinding(code, self.name, detail, day)))


def as_series(history: History, unit: Unit, origin: int) -> Series:
    """Read the history in this unit. A value that the unit rules out becomes a bad value."""
    filled = history.where(history.values == history.values)
    frequency = Frequency.of(filled.days)
    # The empty rows of a monthly column in a daily table are not missing returns.
    keeps_gaps = unit not in (Unit.PRICES, Unit.YIELD) and Frequency.of(history.days) is frequency
    kept = history if keeps_gaps else filled
    values = kept.values / 100 if unit in (Unit.PERCENT, Unit.YIELD) else kept.values
    values = values - 1 if unit is Unit.GROSS else values
    least, bad_values = 1 / LARGEST if unit is Unit.PRICES else -1, history.bad_values
    if np.count_nonzero(impossible := (values < least) | (values > LARGEST)):
        listed = {bad.day for bad in bad_values}
        rows = (row for row in np.flatnonzero(impossible).tolist() if kept.days[row] not in listed)
        bad_values += tuple(_impossible(kept, row, unit) for row in rows)
        values = np.where(impossible, np.nan if unit is Unit.PRICES else np.inf, values)
    return Series(history.name, kept.days, values, bad_values, kept.details, unit, frequency, origin)


def _impossible(history: History, row: int, unit: Unit) -> BadValue:
    day, value = history.days[row], history.values[row]
    if unit is Unit.PRICES:
        what, rule = "price", "A price must be above 0: correct it, or leave it empty."
    else:
        what, rule = "return", "No loss exceeds 100%: correct it, or set the unit with `--values`."
    rule = rule if -np.inf < value <= 0 else "That is out of range: correct it, or leave it empty."
    return BadValue(day, f"has a {what} of {value:.12g} on {written(day)}. {rule}", value == 0)

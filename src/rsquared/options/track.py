"""The options of `track`, from how they are typed to what they mean."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rsquared.core.markets.periods import DateRange, Frequency, written
from rsquared.errors import OptionError
from rsquared.options.declaring import Options, checked_word, choice, count, option, switch
from rsquared.wording import listed, quoted

FEWEST_RETURNS = 5
HIGHEST_RATE = 0.16  # of interest a year, on average
_FREQUENCIES = [frequency.word for frequency in Frequency]
_PERIODS = dict(zip(("day", "week", "month", "quarter", "year"), _FREQUENCIES, strict=True)) | {"annual": "yearly"}
_UNITS = ["prices", "returns", "percent", "gross"]


def number(given: Any) -> tuple[float, bool] | None:
    """Return the finite number that was given, if one was, and whether it had a percent sign."""
    if not isinstance(given, str | int | float | np.number) or isinstance(given, bool):
        return None
    text = str(given).strip()
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        return None
    return (value, text.endswith("%")) if math.isfinite(value) else None


def typed_weights(given: Any) -> list[tuple[Any, Any]] | None:
    """Return the names and numbers of "A=60,B=40", or of a dict or pandas series of them. Anything else gives None."""
    if isinstance(given, str) and not os.path.exists(given):
        pairs = [part.rpartition("=")[::2] if "=" in part else (part, "") for part in given.split(",") if part.strip()]
    elif isinstance(given, Mapping) or (hasattr(given, "items") and given.ndim == 1 and given.index.dtype.kind == "O"):
        pairs = list(given.items())
    else:
        return None
    return pairs if any(isinstance(name, str) and number(weight) for name, weight in pairs) else None


def _least_r2(flag: str, given: Any) -> float:
    """Read 70, "70%" or 0.7 as 0.7. Only 1 could be on either scale, so it is refused."""
    value, in_percent = number(given) or (math.nan, False)
    if not 0 <= value <= 100:
        raise OptionError(f"`{flag}` is from 0 to 100, such as 70, not {quoted(given)}.")
    if value == 1 and not in_percent:
        raise OptionError(f'`{flag} 1` could be on either scale. Write "1%" or 100.')
    return value / 100 if in_percent or value > 1 else value


def _fee(flag: str, given: Any) -> float:
    """Read "0.75%", 0.75 or 0.0075 as 0.0075. From 0.02 to 0.05, a bare number could be either, so it is refused."""
    value, in_percent = number(given) or (math.nan, False)
    if not 0 <= value <= 20:
        raise OptionError(f'`{flag}` is a fee a year, such as "0.75%", not {quoted(given)}.')
    if not in_percent and 0.02 <= value < 0.05:
        raise OptionError(f'`{flag} {value:g}` is unclear. Write "{value:g}%" or "{100 * value:g}%".')
    return value / 100 if in_percent or value >= 0.05 else value


def _fees(flag: str, given: Any) -> float | dict[str, float]:
    pairs = typed_weights(given)
    return {str(name).strip(): _fee(flag, fee) for name, fee in pairs} if pairs else _fee(flag, given)


def _risk_free(flag: str, given: Any) -> Any:
    """Read "3%", 3 or 0.03 as 0.03. Anything but a number is a series, and is left as it is."""
    if (parsed := number(given)) is None:
        return given
    value, in_percent = parsed
    if not in_percent and HIGHEST_RATE < abs(value) < 1:
        raise OptionError(f'`{flag} {value:g}` is unclear. Write "{value:g}%" or "{100 * value:g}%".')
    rate = value / 100 if in_percent or abs(value) >= 1 else value
    if not -1 < rate <= 10:
        raise OptionError(f'`{flag}` is a rate a year, such as "3%", not {quoted(given)}.')
    return rate


def _days_in(flag: str, given: Any) -> tuple[int, int]:
    """Return the first and last day of a year, a month or a date."""
    found = re.fullmatch(r"(\d{4}(?:-\d\d){0,2})(?:[T ].*)?", str(given).strip())
    try:
        period = np.datetime64(found[1] if found else "?")
    except ValueError:
        raise OptionError(f"`{flag}` is a date such as 2020-03-31, 2020-03 or 2020, not {quoted(given)}.") from None
    first, following = (np.array([0, 1]) + period.astype(int)).astype(period.dtype).astype("M8[D]").astype(int)
    return int(first), int(following) - 1


def _corrections(help: str, *words: str) -> Any:
    """Declare an option that names any of some corrections, in a list or with commas between."""

    def check(flag: str, given: Any) -> frozenset[str]:
        texts = given if isinstance(given, list | tuple | set) else [] if given is None else [given]
        typed = (word.replace("_", "-") for text in texts for word in str(text).split(","))
        return frozenset(checked_word(flag, word, words) for word in typed)

    return option("WORDS", f"{help}: {listed(words, joiner='or')}.", frozenset(), repeatable=True, check=check)


@dataclass(frozen=True)
class TrackOptions(Options):
    frequency: str | None = choice(
        _FREQUENCIES, "The periods of the returns", spellings=_PERIODS | {f"{k}s": v for k, v in _PERIODS.items()}
    )
    from_: tuple[int, int] | None = option(
        "DATE", "The first return's date, month or year, such as 2020-03.", flag="--from", check=_days_in
    )
    to: tuple[int, int] | None = option("DATE", "The last return's date, month or year.", check=_days_in)
    last: int | None = count(FEWEST_RETURNS, "Use only each asset's last so many returns.")
    min_r2: float | None = option(
        "R2", "Keep the assets that reach this R², such as 70, with a beta above 0.", check=_least_r2
    )
    risk_free: Any = option(
        "RATE|SERIES", 'Use excess returns, over a yearly rate such as "3%", or over a series.', check=_risk_free
    )
    holdings: Any = option("WEIGHTS", 'Score a portfolio first: "A=60,B=40", "equal", or a table such as a broker\'s.')
    factors: Any = option("SERIES", "Fit several factors at once. Their RF is the risk-free rate.", repeatable=True)
    lags: int | None = count(0, "The lags of the factors' Newey-West errors.")
    style: Any = option("SERIES", "Find the mix of these, with no short positions, that fits best.", repeatable=True)
    window: int | None = count(3, "Add R² over each run of so many returns. With no index, of price against time.")
    only: Any = option("NAMES", "Score only these assets.", repeatable=True)
    log: bool = switch("Use log returns.")
    fee: float | dict[str, float] | None = option(
        "FEE", 'Say what a yearly fee buys: "0.75%", or "A=0.75%,B=0.2%".', check=_fees
    )
    index_fee: float = option("FEE", "An index fund's yearly fee. The default is 0.1%.", 0.001, check=_fee)
    fx: Any = option("SERIES", "An exchange rate: units of the index's currency for one of the asset's.")
    shift: int | None = count(-366, "Move the assets' dates. 0 stops the search for better ones.", None, 366, "DAYS")
    as_is: frozenset[str] = _corrections(
        "Do not correct", "dates", "splits", "dividends", "padding", "last-period", "fx"
    )
    adjust: frozenset[str] = _corrections("Correct even where in doubt", "splits", "dividends", "fx")
    column: str | None = option("HEADING", "The price's column, in place of the adjusted close.")
    values: str | None = choice(_UNITS, "What the assets' values are, if that is misjudged")
    index_values: str | None = choice(_UNITS, "The same for the index, factors and styles")
    risk_free_values: str | None = choice([*_UNITS, "yield"], "The same for the risk-free series")

    def check_together(self) -> None:
        if self.from_ and self.to and self.from_[0] > self.to[1]:
            raise OptionError(f"`--from {written(self.from_[0])}` is after `--to {written(self.to[1])}`. Swap them.")
        if both := self.as_is & self.adjust:
            raise OptionError(f"Both `--as-is` and `--adjust` name {listed(sorted(both))}. Choose one.")

    @cached_property
    def dates(self) -> DateRange:
        frequency = Frequency[self.frequency.upper()] if self.frequency else None
        return DateRange(frequency, self.from_[0] if self.from_ else None, self.to[1] if self.to else None, self.last)

    @property
    def finds_dates(self) -> bool:
        """Whether dates may be moved to where they seem to belong."""
        return self.shift is None and "dates" not in self.as_is

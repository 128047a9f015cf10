"""Dates as people write them, and those that look like numbers: 202401, 20240131, 01.2024 and Excel's 45322.

Within one shape of cell, each field is always at the same place.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rsquared.core.batch import Array

DAY_FIRST, MONTH_FIRST = "day first", "month first"
DAY = 86_400  # seconds
PIVOT = 50  # two-digit years run from 1950 to 2049

_MONTHS = (
    "january januar janvier enero",
    "february februar février febrero",
    "march märz mrz mars marzo",
    "april avril abril",
    "may mai mayo",
    "june juni juin junio",
    "july juli juillet julio",
    "august août agosto",
    "september septembre septiembre",
    "october oktober octobre octubre",
    "november novembre noviembre",
    "december dezember décembre diciembre",
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_NAME = r"(?P<name>[^\W\d_]{3,10})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DAYS = (
    r"(?P<year>\d{4})(?P<by>[-/.])(?P<month>\d\d?)(?P=by)(?P<day>\d\d?)",
    rf"(?P<first>\d\d?)(?P<by>[-/])(?P<second>\d\d?)(?P=by){_YEAR}",
    r"(?P<first>\d\d?)\. ?(?P<second>\d\d?)\. ?(?P<year>\d{4})",
    r"(?P<first>\d\d)\.(?P<second>\d\d)\.(?P<year>\d\d)",
    rf"{_DAY}\.?[- /]?{_NAME},?[- /]?{_YEAR}",
    rf"{_NAME}[- /]{_DAY}(?:, ?|[- /]){_YEAR}",
    rf"(?P<year>\d{{4}})[- /]{_NAME}[- /]{_DAY}",
    r"(?P<year>\d{4})[年년] ?(?P<month>\d\d?)[月월] ?(?P<day>\d\d?)[日일]",
    r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?=[T ])",
)
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):?(?P<minute>\d\d)(?::?(?P<seconds>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?"
    r" ?(?P<half>[ap]m)?)? ?(?:Z|UTC|GMT)?(?(hour)(?:(?P<side>[-+])(?P<zone>\d\d)(?::?(?P<zone_minute>\d\d))?)?)"
)
_PERIODS = (
    r"(?P<year>\d{4})[-/m](?P<month>\d\d)",
    r"(?P<month>\d\d?)[-/](?P<year>\d{4})",
    rf"{_NAME},?[- /](?P<year>\d{{4}})",
    rf"{_NAME}-(?P<year>\d\d)",
    rf"(?P<year>\d{{4}})[- /]{_NAME}",
    r"(?P<year>\d{4})[-. /]?(?:q(?P<quarter>\d)|[hs](?P<half_year>\d)|w(?P<week>\d\d))",
    r"q(?P<quarter>\d)[- /](?P<year>\d{4})",
    rf"(?P<quarter>\d)q ?{_YEAR}",
)
# These are compiled on first need, since all of them take longer than reading a small file.
_PATTERNS = (*(_WEEKDAY + day + _TIME for day in _DAYS), *_PERIODS)
SERIAL = "Excel's day numbers"

_SERIAL_OF_1970 = 25569
_DATE_WORDS = {"date", "dates", "datum", "fecha", "datetime"}
_PERIOD_WORDS = {"month", "period", "day", "time", "dt", "ym", "ymd", "yyyymm", "yyyymmdd", "yearmonth", "caldt"}
_PERIOD_WORDS |= {"monat", "mois", "mes", "mese", "maand", "periode", "periodo", "zeitraum"}


class Instants(NamedTuple):
    """Times in seconds, so that one instant is one number whatever its offset."""

    seconds: Array  # since 1970 by the clock as written; NaN where there is no such date
    offsets: Array  # of that clock from UTC


@dataclass(frozen=True)
class DateShape:
    """How to read every cell of one shape."""

    found: re.Match[str]
    named_month: int

    @property
    def needs_order(self) -> bool:
        return "first" in self.found.re.groupindex

    @property
    def has_short_year(self) -> bool:
        return len(self.found["year"]) == 2

    def fields(self, cells: list[str]) -> dict[str, NDArray[np.int64]]:
        digits = np.array(cells).view(np.uint32).reshape(len(cells), -1)
        return {
            name: (digits[:, slice(*self.found.span(name))].astype(np.int64) - ord("0"))
            @ 10 ** np.arange(len(text))[::-1]
            for name, text in self.found.groupdict().items()
            if text and text.isdigit()
        }

    def instants(self, cells: list[str], order: str) -> Instants:
        fields: dict[str, Any] = self.fields(cells)
        day, month = ("first", "second") if order == DAY_FIRST else ("second", "first")
        quarter = fields.get("quarter", 2 * fields.get("half_year", 1) - 1)
        days = days_of(
            full_year(fields["year"]) if self.has_short_year else fields["year"],
            fields.get("month", fields.get(month, self.named_month or 3 * quarter - 2)),
            fields.get("day", fields.get(day, 1)),
        )
        if (week := fields.get("week")) is not None:  # ISO 8601: week 1 starts on the Monday on or before 4 January
            days = np.where((week >= 1) & (week <= 53), days + 3 - (days + 6) % 7 + 7 * (week - 1), np.nan)
        offset = (fields.get("zone", 0) * 60 + fields.get("zone_minute", 0)) * 60
        west = self.found.groupdict().get("side") == "-"
        return Instants(days * DAY + self._time_of_day(fields), np.zeros(len(cells)) + (-offset if west else offset))

    def _time_of_day(self, fields: Mapping[str, Any]) -> Any:
        hour, minute, second = (fields.get(name, 0) for name in ("hour", "minute", "seconds"))
        possible = (hour <= 24) & (minute < 60) & (second <= 60)
        written = self.found.groupdict()
        if written.get("half"):
            hour = hour % 12 + 12 * (written["half"].lower() == "pm")
        fraction = fields.get("fraction", 0) / 10 ** len(written.get("fraction") or "")
        return np.where(possible, hour * 3600 + minute * 60 + second + fraction, np.nan)


@dataclass(frozen=True)
class DatePattern:
    """Cells in the user's own `--date-format`."""

    pattern: str
    needs_order = has_short_year = False

    def instants(self, cells: list[str], order: str = "") -> Instants:
        return Instants(*np.array([self._instant(cell) for cell in cells]).T)

    def _instant(self, cell: str) -> tuple[float, float]:
        try:
            moment = datetime.strptime(cell, self.pattern)
        except ValueError:
            return np.nan, 0
        since, offset = moment.replace(tzinfo=None) - datetime(1970, 1, 1), moment.utcoffset()
        return since.total_seconds(), offset.total_seconds() if offset else 0


def date_shape_of(shape: str) -> DateShape | None:
    if len(shape) < 6:
        return None
    for pattern in _PATTERNS:
        if found := re.fullmatch(pattern, shape, re.IGNORECASE):
            name = found.groupdict().get("name")
            month = month_named(name.lower()) if name else 0
            return DateShape(found, month) if month or not name else None
    return None


def days_of(year: Any, month: Any, day: Any) -> Array:
    """Days since 1970, or NaN where there is no such date."""
    start = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    first, following = (m.astype("M8[D]").astype(np.int64) for m in (start, start + np.timedelta64(1, "M")))
    exists = (year >= 1000) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)
    return np.where(exists, first + day - 1, np.nan)


def full_year(year: NDArray[np.int64]) -> NDArray[np.int64]:
    return year + np.where(year < PIVOT, 2000, 1900)


def order_of(date_format: str | None) -> str:
    """The order of day and month that a pattern asks for, if any."""
    day, month = ((date_format or "").find(code) for code in ("%d", "%m"))
    if min(day, month) < 0 or str(date_format).lower().startswith("%y"):
        return ""
    return DAY_FIRST if day < month else MONTH_FIRST


def month_named(name: str) -> int:
    fitting = [i for i, names in enumerate(_MONTHS, 1) if f" {name}" in f" {names}"]
    return fitting[0] if len(fitting) == 1 else 0


def stamp_of(name: str, values: NDArray[Any], date_format: str | None) -> str:
    """The way in which every one of `values` is a date, or ""."""
    first = float(values[0]) if len(values) else 0
    if first != first:
        return stamp_of(name, values[~np.isnan(values)], date_format)
    if 1 < first < 13 and 0.179 < first % 1 < 0.21:
        ways = ["%m.%Y"]
    elif 1800 < first < 2100 and 0 < first % 1 < 0.121:
        ways = ["%Y.%m"]
    elif first < (101 if date_format else 10_000):
        return ""
    elif date_format and re.fullmatch("(%[Yymd]){2,3}", date_format) and "%y" in date_format.lower():
        ways = [date_format]
    else:
        ways = ["%Y%m%d" if first > 1e7 else "%Y%m"] if first % 1 == 0 and first > 180_000 else []
        ways += [SERIAL] if first < 73_051 and _words(name) & _DATE_WORDS else []
    for way in ways:
        # A few rows rule out nearly every column, so the whole is seldom looked at.
        if _fits(values[:16], way) and _fits(values, way):
            return way
    return ""


def is_headed_as_dates(name: str) -> bool:
    return bool(_words(name) & (_DATE_WORDS | _PERIOD_WORDS))


def stamped_days(values: NDArray[Any], way: str) -> Array:
    """Days since 1970, or NaN where there is no such date."""
    values = values.astype(float)
    if way == SERIAL:
        return np.where((values >= 10_000) & (values < 73_051), values - _SERIAL_OF_1970, np.nan)
    if "." in way:
        with np.errstate(all="ignore"):
            shifted = values * (10_000 if way == "%m.%Y" else 100)
            values = np.where(abs(shifted - np.rint(shifted)) < 1e-6, np.rint(shifted), np.nan)
    whole = (values > 0) & (values < 1e8) & (values == np.floor(values))
    rest = np.where(whole, values, 0).astype(np.int64)
    fields = {}
    for code in way.replace(".", "")[::-2]:
        rest, fields[code] = np.divmod(rest, 10_000 if code == "Y" else 100)
    year = fields["Y"] if "Y" in fields else full_year(fields["y"])
    days = days_of(year, fields.get("m", 1), fields.get("d", 1))
    return np.where(whole & (rest == 0) & (year >= 1800) & (year < 2100), days, np.nan)


def _fits(values: NDArray[Any], way: str) -> bool:
    return np.array_equal(np.isnan(stamped_days(values, way)), np.isnan(values))


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}

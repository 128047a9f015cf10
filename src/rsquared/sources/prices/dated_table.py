"""A file or frame as dated rows of numbers and labels, before anything is known of its layout."""

import sys
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rsquared.core.batch import Array, Indices
from rsquared.core.markets.periods import Days, written
from rsquared.errors import DataError
from rsquared.results.record import Note
from rsquared.sources.opening import read_frame
from rsquared.sources.options import ReadOptions
from rsquared.sources.prices.headings import without_spare_quotes, word
from rsquared.sources.prices.price_dates import date_column, times_of_day, without_month_grid
from rsquared.wording import quoted

if TYPE_CHECKING:
    import polars as pl

_LIKE_A_NUMBER = r"^\W*\d[\d\W]*([eE][-+]?\d+)?$"
_HOUR = 3600


@dataclass(frozen=True)
class DatedTable:
    days: Days
    numbers: dict[str, Array]
    times: Array | None = None  # seconds into each day, if the rows have any
    labels: dict[str, "pl.Series"] = field(default_factory=dict)
    stray: dict[str, NDArray[np.object_]] = field(default_factory=dict)  # words among numbers; "" in other rows
    notes: list[Note] = field(default_factory=list)

    def take(self, rows: slice | Indices) -> "DatedTable":
        def of(columns: dict[str, Any]) -> dict[str, Any]:
            return {heading: column[rows] for heading, column in columns.items()}

        times = None if self.times is None else self.times[rows]
        return DatedTable(self.days[rows], of(self.numbers), times, of(self.labels), of(self.stray), self.notes)

    def on_local_days(self) -> "DatedTable":
        """Move evening stamps to the next day, where they are local midnights east of Greenwich written in UTC.

        That shows in weeks that run from Sunday to Thursday, or in stamps that follow Europe's summer time.
        """
        if self.times is None or (self.times % (_HOUR / 4)).any() or (self.times[self.times > 0] < 10 * _HOUR).any():
            return self
        hours, moved = set(np.unique(self.times / _HOUR).tolist()), self.days + (self.times > 0)
        before, after = (np.mean(~np.is_busday(days.astype("M8[D]"))) for days in (self.days, moved))
        in_europe = hours in ({22, 23}, {23, 0}) and after < before + 0.03
        if len(hours) > 2 or not (in_europe or (after == 0 and before > 0.03)):
            return self
        message = "the times are local midnights written in UTC, so each was given its local date. See `--shift`."
        return replace(self, days=moved, times=None, notes=[*self.notes, Note("local_midnights", message)])


def read_dated_table(data: Any, origin: str, options: ReadOptions, prices_only: bool = False) -> DatedTable:
    """Read a file or frame. `origin` is what to call it in a message. `prices_only` skips opens, highs and lows."""
    if is_pandas(data):
        data = _flattened(data)
        dated = getattr(data.index, "dtype", np.dtype(object)).kind == "M" and not data.index.hasnans
        if dated and all(dtype.kind in "fiu" for dtype in data.dtypes):
            columns = np.ascontiguousarray(data.to_numpy(float, na_value=np.nan).T)
            days, times = _days_and_times(data.index.to_numpy())
            return DatedTable(days, dict(zip(data.columns, columns, strict=True)), times)
        data = data.reset_index(drop=type(data.index).__name__ == "RangeIndex" and not data.index.start)
    return _from_polars(*read_frame(data, options, pick=without_spare_quotes if prices_only else list), origin, options)


def is_pandas(data: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.Series | pandas.DataFrame)


def _flattened(data: Any) -> Any:
    """Give a pandas object one row of headings, and the dates that are written on the local clock."""
    frame = data.to_frame("" if data.name is None else data.name) if data.ndim == 1 else data
    headings = [" / ".join(filter(None, map(str, c))) if isinstance(c, tuple) else str(c) for c in frame]
    if len(set(headings)) < len(headings):
        twice = next(heading for heading in headings if headings.count(heading) > 1)
        raise DataError(f"Two columns are named {quoted(twice)}. Rename or drop one.")
    frame = frame.copy(deep=False)
    frame.columns = headings
    if hasattr(frame.index, "to_timestamp"):
        frame.index = frame.index.to_timestamp(how="end")
    elif getattr(frame.index, "tz", None):
        frame.index = frame.index.tz_localize(None)
    return frame


def _days_and_times(moments: NDArray[np.datetime64]) -> tuple[Days, Array | None]:
    days = moments.astype("M8[D]")
    has_times = moments.dtype != days.dtype and (moments != days).any()
    return days.astype(np.int64), (moments - days) / np.timedelta64(1, "s") if has_times else None


def _from_polars(frame: "pl.DataFrame", notes: list[Note], origin: str, options: ReadOptions) -> DatedTable:
    import polars as pl

    if frame.is_empty():
        raise DataError(f"There are no rows in {origin}.")
    frame = without_month_grid(frame)
    dates = date_column(frame, origin)
    frame = frame.drop(dates.name)
    if dates.has_nulls():
        _require_empty(frame.filter(dates.is_null()), dates.dt.date(), origin)
        frame, dates = frame.filter(dates.is_not_null()), dates.drop_nulls()
    days, times = _days_and_times(dates.to_numpy())
    if clock := next((name for name in frame.columns if word(name) in ("time", "uhrzeit", "heure", "hora")), None):
        times, frame = times_of_day(frame[clock]) if times is None else times, frame.drop(clock)
    table = DatedTable(days, {}, times, notes=notes)
    for column in frame.get_columns():
        dtype = column.dtype
        if dtype.is_numeric():
            table.numbers[column.name] = (column if dtype == pl.Float64 else column.cast(float)).to_numpy()
        elif dtype in (pl.String, pl.Categorical, pl.Enum):
            _add_text(table, column.cast(pl.String).str.strip_chars(), options)
    # A word among numbers is reported with its date, and only if that date is used.
    settled = [f"Column {quoted(heading)}" for heading in table.stray]
    troubles = [note for note in notes if note.code == "column_trouble" and note.message.startswith(tuple(settled))]
    return replace(table, notes=[note for note in notes if note not in troubles])


def numbers_among(text: "pl.Series", options: ReadOptions) -> tuple[Array, "pl.Series"] | None:
    """Split a column that is mostly numbers into its numbers and its words. Return None for any other column."""
    numeric = text.str.contains(_LIKE_A_NUMBER).fill_null(False)
    words = text.set(numeric, "").fill_null("")
    if numeric.sum() < max(1, (words != "").sum()):
        return None
    # The general reader knows the separators and signs.
    numbers = read_frame(text.set(~numeric, None).to_frame(), options)[0].to_series()
    return (numbers.cast(float).to_numpy(), words) if numbers.dtype.is_numeric() else None


def _add_text(table: DatedTable, text: "pl.Series", options: ReadOptions) -> None:
    """Numbers spoilt by a few words stay numbers, so that the words can be reported with their dates."""
    if found := numbers_among(text, options):
        table.numbers[text.name], table.stray[text.name] = found[0], found[1].to_numpy()
    else:
        table.labels[text.name] = text


def _require_empty(undated: "pl.DataFrame", dates: "pl.Series", origin: str) -> None:
    """A row without a date may be a blank line or a remark, but it may not hold a number."""
    if any(column.count() for column in undated.get_columns() if column.dtype.is_numeric()):
        before = dates.to_physical().head(dates.is_null().arg_true()[0])
        where = f"after {written(before[-1])}" if len(before) else "at the top"
        raise DataError(f"A row of {origin}, {where}, has values but no date. Add the date or remove the row.")

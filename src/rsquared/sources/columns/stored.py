"""Columns as arrays, series and files hold them, before any text is interpreted."""

import json
import sys
from collections.abc import Iterable, Sequence
from datetime import timedelta
from importlib.util import find_spec
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rsquared.core.batch import Column, Indices, Kind, Labels, Mask

if TYPE_CHECKING:
    import polars as pl

_EXACT = 2**53  # floats hold every whole number up to this


class RawColumn(NamedTuple):
    """A column as it is stored. `kind` is None for text that may yet spell numbers or dates, and TEXT for levels."""

    kind: Kind | None
    values: Column
    numbers: NDArray[Any] | None = None  # beside text, the cells that are stored as numbers; NaN for the rest
    utc: NDArray[Any] | None = None  # beside the local clock of zoned times, their instants
    fault: str = ""  # why the column has no values, as a sentence that follows its name
    ordered: bool = False  # its levels are ranks

    def take(self, rows: slice | Mask | Indices) -> "RawColumn":
        values, numbers, utc = (None if part is None else part[rows] for part in self[1:4])
        if self.kind is None and isinstance(values, Labels):  # text that no row has any more must leave no trace
            used = np.bincount(values.codes + 1, minlength=len(values.names) + 1)[1:] > 0
            if not used.all():
                values = Labels(np.append(used.cumsum() - 1, -1)[values.codes], list(compress(values.names, used)))
        return self._replace(values=values, numbers=numbers, utc=utc)  # type: ignore[arg-type]


class _NotFlat(Exception):
    """A column holds something other than one real value a row."""


def library_of(value: object) -> str:
    """Name the library that an object comes from, such as "pandas", without importing it."""
    for cls in type(value).__mro__:
        library = cls.__module__.partition(".")[0]
        if library in ("numpy", "pandas", "polars", "pyarrow", "dask"):
            return library
    return ""


def stored(column: Any) -> RawColumn:
    """Take in a flat numpy array, list or series. Numbers without gaps are not copied."""
    try:
        if isinstance(column, np.ndarray):
            return _from_numpy(column)
        reader = {"pandas": _from_pandas, "polars": _from_polars, "pyarrow": _from_arrow}
        return reader.get(library_of(column), _from_objects)(column)
    except _NotFlat as error:
        return unusable(len(column), f"holds {error}. Give one real value a row.")


def unusable(size: int, fault: str) -> RawColumn:
    return RawColumn(None, Labels(np.full(size, -1), []), fault=fault)


def labels_of(cells: Sequence[str | None]) -> Labels:
    names = [cell for cell in dict.fromkeys(cells) if cell is not None]
    code_of: dict[str | None, int] = dict(zip(names, range(len(names)), strict=True))
    code_of[None] = -1
    return Labels(np.fromiter(map(code_of.__getitem__, cells), np.int32, len(cells)), names)


def spelled(value: object) -> str:
    """A value as a label, with 2.0 as "2"."""
    return str(value).removesuffix(".0") if isinstance(value, (float, np.floating)) else str(value)


def has_long_integers(values: Column) -> bool:
    """Whether there are whole numbers that floats would merge. Beside a gap, those are kept as text."""
    if isinstance(values, Labels) or values.dtype.kind not in "iu" or not len(values):
        return False
    return max(int(values.max()), -int(values.min())) > _EXACT


def _from_numpy(array: NDArray[Any]) -> RawColumn:
    if type(array) is not np.ndarray and isinstance(array, np.ma.MaskedArray):
        return _masked(array.data, np.ma.getmaskarray(array))
    match array.dtype.kind:
        case "f" | "i" | "u":
            return RawColumn(Kind.NUMBER, array)
        case "b":
            return RawColumn(Kind.BOOLEAN, array.view(np.uint8))
        case "M":
            return RawColumn(Kind.DATE, _in_days(array - np.datetime64("1970-01-01")))
        case "m":
            return RawColumn(Kind.NUMBER, _in_days(array))
        case "c" | "V":
            raise _NotFlat("complex numbers" if array.dtype.kind == "c" else "records")
    return _from_objects(array.tolist())


def _in_days(spans: NDArray[Any]) -> NDArray[np.float64]:
    if np.datetime_data(spans.dtype)[0] in "YM":
        spans = spans.astype("m8[s]")
    return spans / np.timedelta64(1, "D")


def _masked(array: NDArray[Any], gaps: NDArray[np.bool_]) -> RawColumn:
    if not gaps.any():
        return _from_numpy(array)
    if array.dtype.kind in "OUST" or has_long_integers(array):
        return _from_objects(None if gap else item for item, gap in zip(array.tolist(), gaps, strict=True))
    column = _from_numpy(array)
    assert isinstance(column.values, np.ndarray)
    return RawColumn(column.kind, np.where(gaps, np.nan, column.values))


def _from_pandas(series: Any) -> RawColumn:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _from_numpy(series.values)
    if dtype.name == "category":
        return RawColumn(
            Kind.TEXT, Labels(series.array.codes, [spelled(c) for c in dtype.categories]), ordered=dtype.ordered
        )
    if dtype.kind in "iu":
        return _masked(np.asarray(series.fillna(0).to_numpy()), series.isna().to_numpy())
    if dtype.kind in "fb":
        return RawColumn(Kind.BOOLEAN if dtype.kind == "b" else Kind.NUMBER, series.to_numpy(float, na_value=np.nan))
    if getattr(dtype, "tz", None):
        local, utc = (_from_numpy(t.dt.tz_localize(None).values) for t in (series, series.dt.tz_convert("UTC")))
        return local._replace(utc=np.asarray(utc.values))
    if dtype.name.startswith("period"):
        return _from_numpy(series.dt.start_time.values)
    try:
        codes, distinct = sys.modules["pandas"].factorize(series.values)
    except (TypeError, NotImplementedError):
        raise _NotFlat("lists") from None
    items = list(distinct)
    if (codes < 0).any():
        items.append(None)  # which the code -1 then picks
    return _from_objects(items).take(codes)


def _from_polars(series: "pl.Series") -> RawColumn:
    import polars as pl

    dtype = series.dtype
    if dtype.is_float():
        return RawColumn(Kind.NUMBER, series.to_numpy())
    series = series.alias("")  # its methods would take a name such as ^a.*$ for a pattern
    if dtype.is_integer() or (isinstance(dtype, pl.Decimal) and not dtype.scale):
        return _from_polars_integers(series)
    if dtype.is_numeric() or dtype in (pl.Boolean, pl.Null):
        return RawColumn(Kind.BOOLEAN if dtype == pl.Boolean else Kind.NUMBER, series.cast(pl.Float64).to_numpy())
    if isinstance(dtype, pl.Datetime):
        utc = np.asarray(_from_numpy(series.to_numpy()).values) if dtype.time_zone else None
        return _from_numpy(series.dt.replace_time_zone(None).to_numpy())._replace(utc=utc)
    if dtype in (pl.Date, pl.Duration):
        return _from_numpy(series.to_numpy())
    if isinstance(dtype, pl.Enum):
        return as_categorical(series, dtype.categories.to_list(), ordered=True)
    if dtype in (pl.Object, pl.Binary, pl.Time):
        return _from_objects(series.to_list())
    return _from_extension(series) if isinstance(dtype, pl.BaseExtension) else _from_polars_text(series)


def _from_polars_text(series: "pl.Series") -> RawColumn:
    import polars as pl

    dtype = series.dtype
    if dtype.is_nested():
        raise _NotFlat("lists or records")
    text = series.cast(pl.String)
    levels = text.unique(maintain_order=True).drop_nulls().to_list()
    if dtype == pl.Categorical:  # has no order of its own, so its levels sort
        return as_categorical(text, sorted(levels))
    return as_categorical(text, levels)._replace(kind=None)


def _from_extension(series: "pl.Series") -> RawColumn:
    """Read a type of pandas' own from a file. Its periods are counts since 1970, of a length that only it knows."""
    dtype: Any = series.dtype
    if dtype.ext_name() != "pandas.period" or not find_spec("pandas"):
        return _from_polars(series.ext.storage())
    import pandas as pd

    counts = series.ext.storage().fill_null(pd.NaT.value).to_numpy()
    return _from_pandas(pd.Series(pd.PeriodIndex.from_ordinals(counts, freq=json.loads(dtype.ext_metadata())["freq"])))


def _from_polars_integers(series: "pl.Series") -> RawColumn:
    import polars as pl

    if series.dtype in (pl.Decimal, pl.Int128, pl.UInt128):  # which numpy lacks
        narrow = series.cast(pl.Int64, strict=False)
        if narrow.null_count() > series.null_count():
            return _from_polars(series.cast(pl.String))
        series = narrow
    if series.has_nulls():
        return _masked(series.fill_null(0).to_numpy(), series.is_null().to_numpy())
    return RawColumn(Kind.NUMBER, series.to_numpy())


def _from_arrow(array: Any) -> RawColumn:
    import polars as pl

    if hasattr(getattr(array.type, "value_type", None), "extension_name"):
        raise _NotFlat("intervals or records")
    if hasattr(array.type, "extension_name"):  # such as pandas' periods, which only pandas can read
        return stored(array.to_pandas())
    if str(array.type) == "month_day_nano_interval":  # DuckDB's durations, in which a month has 30 days
        spans = np.array([span or (np.nan,) * 3 for span in array.to_pylist()], float).reshape(-1, 3)
        return RawColumn(Kind.NUMBER, spans @ [30, 1, 1 / 86400e9])
    if not hasattr(array.type, "index_type"):
        return _from_polars(pl.Series(array))
    chunks = getattr(array, "chunks", [array])
    levels = dict.fromkeys(level for chunk in chunks for level in chunk.dictionary.drop_null().to_pylist())
    return as_categorical(pl.Series(array.cast(array.type.value_type)), list(levels), array.type.ordered)


def as_categorical(series: "pl.Series", levels: list[Any], ordered: bool = False) -> RawColumn:
    import polars as pl

    if series.dtype in (pl.String, pl.Enum, pl.Categorical):
        codes = series.cast(pl.Enum(levels)).to_physical()
    else:
        codes = series.replace_strict(levels, range(len(levels)), default=None)
    names = levels if series.dtype == pl.String else list(map(spelled, levels))
    return RawColumn(Kind.TEXT, Labels(codes.cast(pl.Int32).fill_null(-1).to_numpy(), names), ordered=ordered)


def _from_objects(items: Iterable[Any]) -> RawColumn:
    """Python values. Anything but a number goes by its spelling, so that it is judged as a file's would be."""
    items = list(items)
    types = set(map(type, items))
    if types <= {str, type(None)} and str in types:
        return RawColumn(None, labels_of(items))
    if not types <= {int, float, bool, str, type(None)}:
        items = [_plain(item) for item in items]
        types = set(map(type, items))
    long = int in types and len(types) > 1 and any(type(v) is int and abs(v) > _EXACT for v in items)
    if str in types or long:
        texts = labels_of([None if v is None or type(v) is float else str(v) for v in items])
        numbers = np.array([v if type(v) is float else np.nan for v in items]) if float in types else None
        return RawColumn(None, texts, numbers)
    if bool in types and all(type(v) is bool or v is None or v != v for v in items):
        return RawColumn(Kind.BOOLEAN, np.array(items, float))
    try:
        return RawColumn(Kind.NUMBER, np.array(items, np.int64 if types == {int} else float))
    except OverflowError:
        return RawColumn(None, labels_of([None if v is None else str(v) for v in items]))


def _plain(item: Any) -> str | float | None:
    if item is None or type(item).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return None
    if isinstance(item, np.number | np.bool_) and not isinstance(item, np.timedelta64):
        item = float(item) if isinstance(item, np.floating) else item.item()
    if type(item) in (str, int, float, bool):
        return item
    if isinstance(item, timedelta | np.timedelta64):
        return float(item / np.timedelta64(1, "D") if isinstance(item, np.timedelta64) else item / timedelta(1))
    if isinstance(item, bytes):
        return item.decode(errors="replace")
    if isinstance(item, complex | list | tuple | dict | set | np.ndarray):
        raise _NotFlat("complex numbers" if isinstance(item, complex) else "lists or records")
    return float(item) if hasattr(item, "as_integer_ratio") else str(item)

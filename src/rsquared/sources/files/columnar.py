"""Parquet and Arrow files."""

import os
import re
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import accumulate
from typing import Any

import polars as pl

from rsquared.sources.columns.stored import RawColumn, as_categorical, stored
from rsquared.sources.files.paths import File
from rsquared.sources.segments import HEAD, Bounds, ColumnRequest, LoadedRows, RawBatch, RawTable

SLICE_ROWS = 500_000  # entering a row group in the middle has a cost, so slices are long
_FILTERED_ROWS, _FILTERED_COLUMNS = 50_000, 100  # fewer rows or more columns are read sooner than a test is planned
_CELLS_AT_ONCE = 22_000_000  # on all cores together

Categoricals = Mapping[str, tuple[list[Any], bool]]  # each one's levels, and whether they are ordered


class _PanicFilter:
    """Within this block, hold back what is written to standard error, and pass it on unless it tells of a panic.

    Over a damaged file polars may panic, and prints that itself before it raises. Threads share the one redirection.
    """

    def __init__(self) -> None:
        self.lock, self.users = threading.Lock(), 0

    def __enter__(self) -> None:
        with self.lock:
            self.users += 1
            if self.users == 1:
                self.original = None
                with suppress(OSError):  # there may be no standard error, or no place for the file
                    self.held = tempfile.TemporaryFile()
                    self.original = os.dup(2)
                    os.dup2(self.held.fileno(), 2)

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users and self.original is not None:
                os.dup2(self.original, 2)
                with self.held, open(self.original, "wb") as original:
                    self.held.seek(0)
                    original.write(re.split(rb"\nthread '.*panicked at", self.held.read())[0])


_without_panics = _PanicFilter()


def columnar_table(file: File) -> RawTable:
    with file.guarded(), _without_panics:
        if file.start.startswith(b"\xff"):  # Arrow's stream format, which has no index
            return LoadedRows(batch_of(pl.read_ipc_stream(file.path)).columns, file.label).table("Arrow")
        schema = _scan(file).collect_schema()
        size = _scan(file).select(pl.len()).collect().item()
        levels = _categoricals(file, schema)
    # pandas stores an index that has no name as a column.
    names = [name for name in schema if not name.startswith("__index_level_")]

    def head() -> Mapping[str, RawColumn]:
        return next(_Slice(file, 0, min(size, HEAD), levels).batches(ColumnRequest(names))).columns

    segments = [_Slice(file, start, rows, levels) for start, rows in slices_of(size)]
    return RawTable(file.label, "Parquet" if _is_parquet(file) else "Arrow", names, head, segments, schema=dict(schema))


def slices_of(size: int) -> list[tuple[int, int]]:
    return [(start, min(SLICE_ROWS, size - start)) for start in range(0, size, SLICE_ROWS)]


def batches_of(
    query: pl.LazyFrame, start: int, size: int, names: Sequence[str], levels: Categoricals
) -> Iterator[RawBatch]:
    """Read some rows of a scan. polars holds a whole row group of each column that it reads, so it gets few at once."""
    rows = max(_CELLS_AT_ONCE // pl.thread_pool_size() // max(len(names), 1), 1000)
    group = max(7, len(names) // 6)
    for offset in range(0, max(size, 1), rows):
        count = min(rows, size - offset)
        part = query.slice(start + offset, count)
        groups = (names[first : first + group] for first in range(0, len(names), group))
        with _without_panics:
            columns = [column for some in groups for column in part.select(pl.selectors.by_name(some)).collect()]
        # Cut where polars has, since numpy can view one chunk but must copy several.
        lengths = columns[0].chunk_lengths() if columns and 0 < columns[0].n_chunks() <= count / 20_000 else [count]
        for first, length in zip(accumulate(lengths, initial=0), lengths, strict=False):
            parts = (column.slice(first, length) for column in columns)
            yield RawBatch(
                length, {c.name: as_categorical(c, *levels[c.name]) if c.name in levels else stored(c) for c in parts}
            )
        del columns  # before the next are read


def batch_of(frame: pl.DataFrame) -> RawBatch:
    return RawBatch(frame.height, {column.name: stored(column) for column in frame.get_columns()})


@dataclass(frozen=True)
class _Slice:
    file: File
    start: int
    size: int
    levels: Categoricals

    def batches(self, request: ColumnRequest) -> Iterator[RawBatch]:
        with self.file.guarded():
            if request.bounds and self.size >= _FILTERED_ROWS and len(request.bounds) <= _FILTERED_COLUMNS:
                yield _outliers(_scan(self.file).slice(self.start, self.size), request.bounds)
            else:
                yield from batches_of(_scan(self.file), self.start, self.size, request.names, self.levels)

    def locate(self, row: int) -> str:
        return f"row {self.start + row + 1} of {self.file.label}"


def _outliers(query: pl.LazyFrame, bounds: Bounds) -> RawBatch:
    """Read the rows with a value out of bounds. polars skips each row group whose recorded range rules that out."""
    # NaN is above all numbers but in no such range, so the second test needs an upper end.
    tests = (
        (pl.nth(j) < low) | pl.nth(j).is_between(high, sys.float_info.max, "right")
        for j, (low, high) in enumerate(bounds.values())
    )
    with _without_panics:
        return batch_of(query.select(pl.selectors.by_name(*bounds)).filter(pl.any_horizontal(tests)).collect())


def _is_parquet(file: File) -> bool:
    return file.start.startswith(b"PAR1")


def _scan(file: File) -> pl.LazyFrame:
    scan = pl.scan_parquet if _is_parquet(file) else pl.scan_ipc
    return scan(file.path, glob=False, hive_partitioning=False)


def _categoricals(file: File, schema: pl.Schema) -> Categoricals:
    """Find the levels that pandas or R gave to each categorical. polars drops them, so this takes pyarrow."""
    suspects = [name for name, dtype in schema.items() if dtype == pl.Categorical or dtype.is_numeric()]
    with file.opened() as stream:
        described = (
            pl.read_parquet_metadata(file.path).get("pandas", "") if _is_parquet(file) else str(stream.read(1 << 20))
        )
    if not (pl.Categorical in schema.values() or '"categorical"' in described) or not find_spec("pyarrow"):
        return {}
    from pyarrow import dataset

    try:
        table = dataset.dataset(file.path, format="parquet" if _is_parquet(file) else "ipc")
    except TypeError:  # pyarrow cannot read back the intervals of pandas.cut()
        return {}
    if {b"pandas", b"r"}.isdisjoint(table.schema.metadata or ()):
        return {}
    ordered = {field.name: field.type.ordered for field in table.schema if hasattr(field.type, "ordered")}
    for column in (table.schema.pandas_metadata or {}).get("columns", ()):  # Parquet stores numeric levels as numbers
        if column["pandas_type"] == "categorical":
            ordered[column["field_name"]] = column["metadata"]["ordered"]
    levels: dict[str, dict[Any, None]] = {name: {} for name in suspects if name in ordered}
    for batch in table.to_batches(columns=list(levels)) if levels else ():
        for name, column in zip(levels, batch.columns, strict=True):
            found = column.dictionary if hasattr(column, "dictionary") else column.unique()
            levels[name] |= dict.fromkeys(found.drop_null().to_pylist())
    in_order = {
        name: list(found) if hasattr(table.schema.field(name).type, "ordered") else sorted(found)
        for name, found in levels.items()
    }
    return {name: (found, ordered[name]) for name, found in in_order.items()}

"""The way in, for anything that can be called data."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rsquared.errors import DataError
from rsquared.results.record import Note
from rsquared.sources.dataset import Mapper, Source
from rsquared.sources.memory import Frame, MemorySource, frame_of, is_lazy, names_files
from rsquared.sources.options import DEFAULTS, ReadOptions
from rsquared.sources.typed import ReadMode, TypedSource

if TYPE_CHECKING:
    import polars as pl


def open_source(data: Any, options: ReadOptions = DEFAULTS) -> Source:
    """A path, glob, folder, list of paths, open file, "-" or "example:NAME"; or a table in memory."""
    return data if isinstance(data, Source) else open_typed(data, options)


def open_typed(data: Any, options: ReadOptions) -> TypedSource:
    if isinstance(data, TypedSource):
        return data
    if data is None:
        raise DataError("There is no data. Give a path, a data frame or a dict of columns.")
    if not (names_files(data) or is_lazy(data)):
        return MemorySource(frame_of(data), options)
    from rsquared.sources.streamed import StreamedSource

    if is_lazy(data):
        from rsquared.sources.lazy import lazy_table

        return StreamedSource([lazy_table(data)], options)
    from rsquared.sources.files.formats import tables_of

    return StreamedSource(tables_of(data, options), options)


def read_frame(
    data: Any,
    options: ReadOptions = DEFAULTS,
    wall_clock: bool = True,
    pick: Callable[[Any], Sequence[str]] = list,
    mapper: Mapper = map,
) -> tuple["pl.DataFrame", list[Note]]:
    """Read the whole table, or the columns that `pick` chooses from their names.

    A column that cannot be used stays text, and a "column_trouble" note says why.
    """
    from rsquared.sources.exporting import to_polars

    source = open_typed(data, options)
    problems: dict[str, str] = {}
    dataset = source.read(pick(source.names), mapper, ReadMode((), problems, wall_clock, exact=not wall_clock))
    return to_polars(dataset), [*dataset.notes, *(Note("column_trouble", told) for told in problems.values())]


def with_columns(table: Any, extra: Mapping[str, Any], options: ReadOptions = DEFAULTS) -> Source:
    """Open a table, or a bare X, with more columns beside it. `extra` keeps its names if the table has the same."""
    if isinstance(table, MemorySource):
        frame = table.frame
    elif isinstance(table, Source) or names_files(table) or is_lazy(table):
        if not extra:
            return open_source(table, options)
        frame = frame_of(read_frame(table, options, wall_clock=False)[0])
    else:
        frame = Frame({}) if table is None else frame_of(table)
    return MemorySource(frame.beside(extra), options)

"""Delimited text at polars' speed. The few records that are not plain rows of data are judged as in a small file."""

from collections.abc import Callable, Collection
from contextlib import suppress

import numpy as np
import polars as pl

from rsquared.core.batch import Indices, Kind, Labels, Mask
from rsquared.sources.columns.stored import RawColumn, stored
from rsquared.sources.files.body import Body
from rsquared.sources.files.layout import TableLayout
from rsquared.sources.segments import ColumnRequest, RawBatch, RowNote

REFUSALS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


def read_in_bulk(
    data: bytes, layout: TableLayout, request: ColumnRequest, judged: Callable[[bytes], Body]
) -> RawBatch | None:
    """Parse whole records in UTF-8, or give None if polars may not split them as the csv module does."""
    separator, has_quotes = layout.separator, b'"' in data
    even = _single_spaced(data) if separator == " " else data
    if not even or (has_quotes and even != data):  # the spaces may have been within a cell
        return None
    data = even
    keys = {name: str(layout.positions[name]) for name in request.names}
    marks = {keys[name]: mark for name, mark in request.numeric.items() if name in keys}
    # With decimal commas, polars would take the 1.234 that means a thousand for a decimal too.
    decimal = "," if "," in marks.values() and separator != "," and b"." not in data else "."
    wanted = {*map(int, keys.values()), 0, *layout.profile.figures[:1], layout.last, *layout.spare}
    # polars notices a row that is too long only when it reads every column.
    some = sorted(wanted) if len(wanted) < layout.width / 2 and not has_quotes else None
    frame = _parse(data, layout, some, {key for key in marks if marks[key] == decimal}, request.markers, decimal)
    # Failing that, all is read as text, and a long row is cut. It may be a comment, and is judged below.
    lenient = frame is None
    if frame is None and (frame := _parse(data, layout, some, lenient=True)) is None:
        return None
    doubtful, notes = _may_be_no_data(frame, layout), list[RowNote]()
    if lenient or doubtful.any() or not _is_regular(frame, data, layout, has_quotes):
        if (found := _rows_of_data(frame, data, layout, doubtful, judged)) is None:
            return None
        frame, notes = found
    return RawBatch(frame.height, {n: as_column(frame[key], request.numeric.get(n)) for n, key in keys.items()}, notes)


def as_column(column: pl.Series, decimal: str | None) -> RawColumn:
    """Given a decimal mark, the cells that are plain numbers become numbers, and only the others stay text."""
    if decimal is None or column.dtype != pl.String:
        return stored(column)
    text = column.str.strip_chars()
    if decimal == ",":
        text = text.str.replace(".", "!", literal=True).str.replace(",", ".", literal=True)
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() == column.null_count():
        return RawColumn(Kind.NUMBER, numbers.to_numpy())
    others = stored(column.set(numbers.is_not_null(), None)).values
    assert isinstance(others, Labels)
    return RawColumn(None, others, numbers.to_numpy())


def cells_with(words: str, data: bytes, separator: str) -> list[str]:
    """The distinct cells that hold one of some words."""
    text = pl.Series([data]).cast(pl.String)
    if not text.str.contains(words).item():
        return []
    rest = f'[^\\x{ord(separator):02x}"\\n]*'
    return text.str.extract_all(f"{rest}(?:{words}){rest}").explode().unique().to_list()


def _single_spaced(data: bytes) -> bytes:
    """Put one space between the cells of each line, and none at its ends."""
    text = np.frombuffer(data.replace(b"\t", b" "), np.uint8)
    text = text[(text != ord(" ")) | np.append(text[1:] > ord(" "), False)]
    return text.tobytes().replace(b"\n ", b"\n").removeprefix(b" ")


def _may_be_no_data(frame: pl.DataFrame, layout: TableLayout) -> Mask:
    """Mark the rows that may be empty, a comment or the header again, or that have a cell under no heading."""
    first, last = frame["0"], frame[str(layout.last)]
    if (doubtful := _holds(last, "")).any():
        doubtful &= first.cast(pl.String).str.contains(r"^\s*($|#|//)").fill_null(True).to_numpy()
    if len(layout.heading) > layout.last and (alike := _holds(last, layout.heading[layout.last])).any():
        doubtful |= alike & _holds(first, layout.heading[0])
    return np.any([doubtful, *(~_holds(frame[str(position)], "") for position in layout.spare)], axis=0)


def _is_regular(frame: pl.DataFrame, data: bytes, layout: TableLayout, has_quotes: bool) -> bool:
    """Whether the parsed cells show that each line was one row, of the table's width."""
    quoted = [column for column in frame.get_columns() if has_quotes and column.dtype == pl.String]
    if any(column.str.contains('["\n]').any() for column in quoted):
        return False
    # polars has refused any long row if it read every column, and a short row has no last cell.
    none_long, none_short = frame.width == layout.width, not _holds(frame[str(layout.last)], "").any()
    if none_long == none_short:
        return none_long
    hidden = sum(int(column.str.count_matches(layout.separator, literal=True).sum()) for column in quoted)
    separators = np.count_nonzero(np.frombuffer(data, np.uint8) == ord(layout.separator))
    return bool(separators - hidden == frame.height * (layout.width - 1))


def _rows_of_data(
    frame: pl.DataFrame, data: bytes, layout: TableLayout, doubtful: Mask, judged: Callable[[bytes], Body]
) -> tuple[pl.DataFrame, list[RowNote]] | None:
    """Find each record's bytes, have the odd ones judged, and drop those that are not data."""
    text = np.frombuffer(data, np.uint8)
    quotes, breaks, separators = (np.flatnonzero(text == ord(mark)) for mark in ('"', "\n", layout.separator))
    breaks = breaks if data.endswith(b"\n") else np.append(breaks, len(data))
    last_lines = np.flatnonzero(np.searchsorted(quotes, breaks) % 2 == 0)
    if not _is_well_quoted(text, quotes, layout.separator) or len(last_lines) != frame.height:
        return None
    bounds, lines = np.append(0, breaks[last_lines] + 1), np.diff(last_lines, prepend=-1)
    before_quotes = np.searchsorted(separators, quotes)
    hidden = np.append(0, np.cumsum(before_quotes[1::2] - before_quotes[::2]))  # the separators within quotes
    marks = np.diff(np.searchsorted(separators, bounds))
    widths = marks - np.diff(hidden[np.searchsorted(quotes, bounds) // 2]) + 1
    may_swallow_rows = (lines > 1) & (marks == lines * (layout.width - 1))
    # Some files have an empty line after every row. No second table starts there if a number comes next.
    figure = frame[str([*layout.profile.figures, 0][0])].cast(pl.String).str.contains(r"^-?[\d.]+$").fill_null(False)
    spacers = doubtful & (np.diff(bounds) <= 2) & (widths < layout.width) & np.append(figure[1:], False)
    in_context = np.convolve(doubtful & ~spacers, np.ones(6))[: frame.height] > 0
    is_odd = (in_context | (widths > layout.width) | may_swallow_rows) & ~spacers
    short = np.flatnonzero((widths <= layout.last) & ~is_odd & ~spacers)
    is_odd[short[:1]] = True  # and it stands for the others
    odd = np.flatnonzero(is_odd)
    body = judged(b"".join(data[start:stop] for start, stop in zip(bounds[odd], bounds[odd + 1], strict=True)))
    is_data = ~spacers
    is_data[odd] = np.isin(lines[odd].cumsum() - lines[odd], list(body.rows))
    return frame.filter(is_data), [*body.notes, *(RowNote("short_rows", "", len(short) - 1) for _ in short[:1])]


def _is_well_quoted(text: np.ndarray, quotes: Indices, separator: str) -> bool:
    """Whether each quote opens a cell, closes one or is doubled. Parsers differ over any other."""
    borders = np.zeros(256, bool)
    borders[list(f'{separator}\r\n"'.encode())] = True
    beside = (text.take(at, mode="clip") for at in (quotes[::2] - 1, quotes[1::2] + 1))
    return len(quotes) % 2 == 0 and all(borders[found].all() for found in beside)


def _parse(
    data: bytes,
    layout: TableLayout,
    columns: list[int] | None,
    floats: Collection[str] = (),
    markers: Collection[str] = (),
    decimal: str = ".",
    lenient: bool = False,
) -> pl.DataFrame | None:
    try:
        return pl.read_csv(
            data,
            has_header=False,
            separator=layout.separator,
            schema={key: pl.Float64 if key in floats else pl.String for key in map(str, range(layout.width))},
            columns=columns,
            quote_char='"' if b'"' in data else None,
            missing_columns="insert",  # or else the first row must be a full one
            extra_columns="ignore" if lenient else "raise",
            truncate_ragged_lines=lenient,
            null_values=dict.fromkeys(floats, *markers) if len(markers) == 1 else None,
            decimal_comma=decimal == ",",
        )
    except REFUSALS:
        return None


def _holds(column: pl.Series, cell: str) -> Mask:
    """Mark the rows in which a parsed column may have been written as `cell`."""
    if column.dtype == pl.String:
        return (column.str.strip_chars().fill_null("") == cell).to_numpy(writable=True)
    with suppress(ValueError):
        return np.equal(float(cell), column.to_numpy())
    return column.is_null().to_numpy(writable=True)

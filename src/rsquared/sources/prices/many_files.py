"""Reading many small price files quickly.

Finding a file's table and judging its columns takes far longer than parsing it. So files with the same header are
joined, read once by the general reader, and cut apart again by their numbers of lines.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from rsquared.errors import RSquaredError
from rsquared.results.record import Note
from rsquared.saving import record_file
from rsquared.sources.options import ReadOptions
from rsquared.sources.prices.dated_table import DatedTable, read_dated_table

_LARGEST_FILE, _LARGEST_JOIN = 1 << 22, 1 << 27  # bytes
_FEWEST = 3  # files that are worth joining
_DATE = re.compile(rb"\d[-/.]\w+[-/.]\d\d|\d{4}-\d\d|\d{8}|\d,? \d{4}")
_STEM = "FILESTEM"  # stands in a header for the file's own name, as in "Date,MSFT"


class _FileRows(NamedTuple):
    path: str
    stem: str
    text: memoryview  # whole lines
    lines: int


def read_together(paths: list[str], options: ReadOptions, prices_only: bool = False) -> dict[str, DatedTable]:
    """Return the tables of those files that could be read together. The caller reads the others one by one."""
    tables: dict[str, DatedTable] = {}
    for batch in _batches(paths):
        by_header = defaultdict(list)
        for header, rows in filter(None, map(_header_and_rows, batch)):
            by_header[header].append(rows)
        for header, files in by_header.items():
            tables |= _read_joined(header, files, options, prices_only)
    return tables


def _batches(paths: list[str]) -> Iterator[list[str]]:
    batch, total = [], 0
    for path in paths:
        readable = path.lower().endswith((".csv", ".tsv", ".txt")) and os.path.isfile(path) and os.access(path, os.R_OK)
        if readable and (size := os.path.getsize(path)) <= _LARGEST_FILE:
            batch.append(path)
            if (total := total + size) > _LARGEST_JOIN:
                yield batch
                batch, total = [], 0
    yield batch


def _header_and_rows(path: str) -> tuple[bytes, _FileRows] | None:
    """Split a file before its first dated line. A file with a footer, or without a header, gives None."""
    record_file(path)
    file = Path(path)
    data = file.read_bytes()
    if not data.endswith(b"\n") or data.count(b"\n", -3) > 1:
        data = data.rstrip() + (b"\r\n" if b"\r\n" in data[:1000] else b"\n")
    first = _DATE.search(data, data.find(b"\n") + 1, 1000)
    start = data.rfind(b"\n", 0, first.start()) + 1 if first else 0
    if not start or _DATE.search(data, 0, start) or not _DATE.search(data, data.rfind(b"\n", 0, -1)):
        return None
    header = data[:start]
    if (stem := os.fsencode(file.stem)) in header:
        header = re.sub(rb"(?<![A-Za-z0-9])%b(?![A-Za-z0-9])" % re.escape(stem), _STEM.encode(), header)
    count = int(np.count_nonzero(np.frombuffer(data, np.uint8, offset=start) == ord("\n")))
    return header, _FileRows(path, file.stem, memoryview(data)[start:], count)


def _read_joined(
    header: bytes, files: list[_FileRows], options: ReadOptions, prices_only: bool
) -> dict[str, DatedTable]:
    """Read the files as one. If they disagree, or some line is no row, try each half."""
    if len(files) < _FEWEST:
        return {}
    try:
        with TemporaryDirectory(prefix="rsquared-") as folder:
            with open(path := os.path.join(folder, "joined.csv"), "wb") as joined:
                joined.writelines([header, *(file.text for file in files)])
            table = read_dated_table(path, path, options, prices_only)
    except (RSquaredError, OSError):
        table = None
    ends = np.cumsum([file.lines for file in files]).tolist()
    if table is None or len(table.days) != ends[-1] or any(n.code == "column_trouble" for n in table.notes):
        middle = len(files) // 2
        halves = (files[:middle], files[middle:]) if middle > _FEWEST else ()
        return {path: own for half in halves for path, own in _read_joined(header, half, options, prices_only).items()}
    table = replace(table, notes=[Note(note.code, note.message.replace(path, "the file")) for note in table.notes])
    return {
        file.path: _with_stem(table.take(slice(end - file.lines, end)), file.stem, header)
        for file, end in zip(files, ends, strict=True)
    }


def _with_stem(table: DatedTable, stem: str, header: bytes) -> DatedTable:
    if _STEM.encode() not in header:
        return table

    def renamed(columns: dict[str, Any]) -> dict[str, Any]:
        return {heading.replace(_STEM, stem): column for heading, column in columns.items()}

    return replace(table, numbers=renamed(table.numbers), labels=renamed(table.labels), stray=renamed(table.stray))

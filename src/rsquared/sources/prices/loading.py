"""From what a user passes (files, folders, patterns, frames, or a list or dict of them) to tables of histories."""

import glob
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

from rsquared.errors import RSquaredError
from rsquared.results.record import Note
from rsquared.sources.options import ReadOptions
from rsquared.sources.prices.dated_table import DatedTable, is_pandas, read_dated_table
from rsquared.sources.prices.headings import asset_name, currency_of
from rsquared.sources.prices.layouts import PriceTable, recognise
from rsquared.wording import quoted

_HISTORY_SHEET = re.compile(r"histori|^(nav|price|kurs|return)", re.IGNORECASE)
_MANY = 20  # files, of which only the price is then read
_WORKBOOK = re.compile(r"\.(xls[xmb]?|ods|xml)$", re.IGNORECASE)


class NamedInput(tuple[str, Any]):
    """An entry of a dict: a name, and the file or series that is to bear it."""


class PriceLoader:
    """Reads each file or frame once, however many parts it plays."""

    def __init__(self, reading: ReadOptions, column: str | None, local_days: bool) -> None:
        self.reading, self._column, self._local_days = reading, column, local_days
        self._loaded: dict[object, tuple[Any, PriceTable]] = {}  # holding the data keeps its id its own
        self._read_ahead: dict[str, DatedTable] = {}

    @property
    def tables(self) -> list[PriceTable]:
        return [table for _, table in self._loaded.values()]

    def inputs_in(self, given: Any) -> list[Any]:
        """List the files, frames and names in `given`. Many files of one form are read now, together."""
        items = [item for entry in each_input(given) for item in self._in_folder(entry)]
        self._read_together(items)
        return items

    def load(self, data: Any, role: str) -> PriceTable:
        """Read one file or frame. `role` names a series in memory that has no name of its own."""
        name, data = data if isinstance(data, NamedInput) else (None, data)
        is_file = isinstance(data, str | PathLike)
        key = (name, os.path.abspath(data) if is_file else id(data))
        if key not in self._loaded:
            origin = os.path.basename(os.path.abspath(data)) if is_file else name or f"the {role} data"
            called = quoted(origin) if is_file or name else origin
            table = self._dated_table(data, called)
            table = table.on_local_days() if self._local_days else table
            stem = asset_name(Path(origin.removesuffix(".gz")).stem) if is_file else role
            prices = recognise(table, stem, called, self._column)
            if name is not None and len(prices.main) == 1:
                (history,) = prices.main
                details = replace(history.details, currency=history.details.currency or currency_of(name, "", {}))
                prices = replace(prices, main=[replace(history, name=name, details=details)])
            intraday = [Note("intraday", "each day's last bar was taken for its close.")] if prices.intraday else []
            self._loaded[key] = data, replace(prices, origin=origin, notes=table.notes + intraday)
        return self._loaded[key][1]

    def _dated_table(self, data: Any, called: str) -> DatedTable:
        path = os.fspath(data) if isinstance(data, str | PathLike) else ""
        if path in self._read_ahead:
            return self._read_ahead[path]
        if self.reading.sheet is None and _WORKBOOK.search(path) and os.path.isfile(path):
            from rsquared.sources.files.formats import sheets_of

            # A fund's workbook puts its holdings and its small print before its prices.
            for sheet in filter(_HISTORY_SHEET.search, sheets := sheets_of(path)):
                table = read_dated_table(data, called, replace(self.reading, sheet=sheet))
                chosen = Note("sheet", f"Read the sheet {quoted(sheet)}. For another, pass `--sheet`.")
                return replace(table, notes=[chosen, *table.notes]) if len(sheets) > 1 else table
        return read_dated_table(data, called, self.reading)

    def _read_together(self, items: Iterable[Any]) -> None:
        files = (item[1] if isinstance(item, NamedInput) else item for item in items)
        paths = {os.fspath(file): None for file in files if isinstance(file, str | PathLike)}
        if len(unread := [path for path in paths if path not in self._read_ahead]) > 2:
            from rsquared.sources.prices.many_files import read_together

            self._read_ahead |= read_together(unread, self.reading, self._column is None and len(unread) > _MANY)

    def _in_folder(self, item: Any) -> list[Any]:
        """List a folder's files, each an asset. A folder that holds the parts of one table stays whole."""
        if not (isinstance(item, str | PathLike) and os.path.isdir(item)):
            return [item]
        from rsquared.sources.files.paths import files_of

        paths = [file.label for file in files_of(item)]
        if "=" in os.path.relpath(os.path.dirname(paths[0]), item) or self._are_parts(paths):
            return [item]
        if len({os.path.basename(path) for path in paths}) == 1 < len(paths):  # as in MSFT/prices.csv
            return [NamedInput((Path(path).parent.name, path)) for path in paths]
        return list(paths)

    def _are_parts(self, paths: list[str]) -> bool:
        """Tell parts by their rows of several tickers, or by names that differ only in digits and dates in sequence."""
        self._read_together(paths)
        try:
            first = self._read_ahead.setdefault(paths[0], self._dated_table(paths[0], paths[0]))
            if first.labels and len(recognise(first, "", "", self._column).main) > 1:
                last = self._dated_table(paths[-1], paths[-1])
                return (first.labels.keys(), first.numbers.keys()) == (last.labels.keys(), last.numbers.keys())
            if len(paths) < 2 or len({re.sub(r"\d+", "", os.path.basename(path)) for path in paths}) > 1:
                return False
            days = (self._dated_table(path, path).days for path in paths)
            return all(a.max() <= b.min() or b.max() <= a.min() for a, b in pairwise(days))
        except (RSquaredError, ValueError):  # which the file's own turn reports
            return False


def each_input(given: Any) -> list[Any]:
    """List the files, frames and names in a list, a dict of them, or a pattern such as "funds/*.csv"."""
    if isinstance(given, list | tuple) and not any(isinstance(item, float) for item in given):
        return [given] if isinstance(given, NamedInput) else [item for entry in given for item in each_input(entry)]
    if isinstance(given, Mapping) and all(map(_is_dated, given.values())):
        return [NamedInput((str(name), data)) for name, data in given.items()]
    if isinstance(given, str) and not os.path.exists(given):
        return sorted(glob.glob(given, recursive=True)) or [given]
    return [given]


def _is_dated(data: Any) -> bool:
    """Tell whether a dict's value stands alone, and is not one column of a table."""
    if is_pandas(data):
        return type(data.index).__name__ != "RangeIndex" or data.ndim == 2
    return isinstance(data, str | PathLike) or hasattr(data, "columns")

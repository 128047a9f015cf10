"""From files to tables: telling each one's format by what is in it, and taking columns from its folders' names."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote

import numpy as np

from rsquared.core.batch import Labels
from rsquared.errors import ReadError
from rsquared.sources.columns.stored import RawColumn
from rsquared.sources.files.delimited import delimited_table
from rsquared.sources.files.paths import File, files_of
from rsquared.sources.files.text import SMALL, TextFile
from rsquared.sources.files.xml_workbooks import is_xml_workbook
from rsquared.sources.options import ReadOptions
from rsquared.sources.segments import ColumnRequest, RawBatch, RawTable, Segment, check_width

# How the files of each statistics package start.
_STATISTICAL = {
    "SPSS": rb"\$FL[23]",
    "Stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "SAS": rb"\0{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*\*\*",
}


def tables_of(data: Any, options: ReadOptions) -> list[RawTable]:
    files = files_of(data)
    # Spark and others leave empty parts among the full ones.
    files = [file for file in files if file.size] or files[:1]
    large = sum(file.size * (5 if file.compression else 1) for file in files) > SMALL
    tables = [_table(file, options, large) for file in files]
    for table in tables:
        check_width(len(table.names), f'The file "{table.label}"')
        if not table.names:
            raise ReadError(f'The file "{table.label}" has no columns.')
    return _with_folder_columns(tables)


def _table(file: File, options: ReadOptions, large: bool) -> RawTable:
    if _is_workbook(file):
        from rsquared.sources.files.workbooks import workbook_table

        return workbook_table(file, options)
    if re.match(rb"PAR1[^ -~]|ARROW1\0|\xff\xff\xff\xff", file.start):
        from rsquared.sources.files.columnar import columnar_table

        return columnar_table(file)
    if maker := next((maker for maker, start in _STATISTICAL.items() if re.match(start, file.start)), None):
        from rsquared.sources.files.labelled import labelled_table

        return labelled_table(file, maker, options)
    text = TextFile(file, options.encoding)
    start, complete = text.start()
    if re.match(r'(?:\s*+(?://|#|```).*+)*+\s*(\[\s*)?\{\s*["}]', text.decoded(start)):
        from rsquared.sources.files.json_lines import json_table

        return json_table(text, start, large)
    return delimited_table(text, start, complete, options, large)


def sheets_of(path: str) -> list[str]:
    """Return the names of a workbook's sheets. Any other file has none."""
    if not _is_workbook(file := File.at(path, path)):
        return []
    from rsquared.sources.files.workbooks import sheet_names

    return sheet_names(file)


def _is_workbook(file: File) -> bool:
    if file.compression != "zipfile":
        return file.start.startswith(b"\xd0\xcf\x11\xe0") or is_xml_workbook(file)
    from zipfile import ZipFile

    with file.guarded(), ZipFile(file.path) as archive:
        return not {"[Content_Types].xml", "content.xml"}.isdisjoint(archive.namelist())


def _with_folder_columns(tables: list[RawTable]) -> list[RawTable]:
    """Make columns of folder names such as year=2024, if every file has them and their values differ."""
    found = [dict(part.split("=", 1) for part in PurePath(t.label).parts[:-1] if "=" in part) for t in tables]
    shared = [name for name in found[0] if name not in tables[0].names and all(name in values for values in found)]
    names = [name for name in shared if len({values[name] for values in found}) > 1]
    cells = [{n: unquote(values[n]).replace("__HIVE_DEFAULT_PARTITION__", "") for n in names} for values in found]
    return list(map(_beside, tables, cells)) if names else tables


@dataclass(frozen=True)
class _InFolder:
    """A segment with the cells that its folders' names add to each row."""

    segment: Segment
    cells: Mapping[str, str]

    @property
    def size(self) -> int | None:
        return self.segment.size

    def batches(self, request: ColumnRequest) -> Iterator[RawBatch]:
        for batch in self.segment.batches(replace(request, names=[n for n in request.names if n not in self.cells])):
            yield batch._replace(columns={**batch.columns, **_repeated(self.cells, batch.size)})

    def locate(self, row: int) -> str:
        return self.segment.locate(row)


def _beside(table: RawTable, cells: Mapping[str, str]) -> RawTable:
    def head() -> Mapping[str, RawColumn]:
        columns = table.head()
        return {**columns, **_repeated(cells, len(columns[table.names[0]].values))}

    segments = [_InFolder(segment, cells) for segment in table.segments]
    return replace(table, names=[*table.names, *cells], head=head, segments=segments)


def _repeated(cells: Mapping[str, str], size: int) -> dict[str, RawColumn]:
    return {name: RawColumn(None, Labels(np.zeros(size, np.int32), [cell])) for name, cell in cells.items()}

"""Excel and OpenDocument workbooks."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import reduce
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from rsquared.core.batch import Kind
from rsquared.core.names import find_name
from rsquared.errors import DataError, LimitError, ReadError
from rsquared.results.record import Note
from rsquared.sources.columns.stored import RawColumn, labels_of, unusable
from rsquared.sources.files.body import body_of, head_of, second_table_note
from rsquared.sources.files.layout import RowProfile, filled, layout_of
from rsquared.sources.files.paths import File
from rsquared.sources.files.records import RowFault
from rsquared.sources.files.xml_workbooks import XmlWorkbook, is_xml_workbook
from rsquared.sources.options import ReadOptions
from rsquared.sources.segments import HEAD, LoadedRows, RawTable
from rsquared.sources.summaries.arithmetic import statistic_in
from rsquared.wording import listed, quoted

MOST_CELLS = 10_000_000
MOST_BYTES = 600_000_000  # once unpacked

Place = tuple[int, int]  # a cell's row and column, from 0


def workbook_table(file: File, options: ReadOptions) -> RawTable:
    book = _opened(file)
    sheets, notes = book.sheet_names, []
    if options.sheet is None:
        sheet, cells = _first_table(file, book)
        if others := listed((quoted(name) for name in sheets if name != sheet), joiner="or"):
            notes.append(Note("sheet", f"Read the sheet {quoted(sheet)}. For {others}, pass `--sheet`."))
    else:
        sheet = _sheet_named(str(options.sheet), sheets)
        cells = _cells(file, book, sheet)
    rows = {place: list(map(_text, cells[place])) for place in _worth_judging(cells)}
    if (top := next((place for place, row in rows.items() if filled(row)), None)) is None:
        raise ReadError(f"The sheet {quoted(sheet)} of {file.name} is empty.")
    layout, said = layout_of(list(rows.values())[top:], file.label)
    start = top + layout.start
    try:
        body = body_of({place: row for place, row in rows.items() if place >= start}, layout, is_last=True)
    except RowFault as fault:
        row = fault.args[0] + 1
        raise ReadError(f"Row {row} of {file.name} has a cell outside the table. Give its column a heading.") from None
    if body.second_table:
        title, first = body.second_table
        count = sum(place not in rows or any(rows[place]) for place in range(first, len(cells)))
        body.notes.append(second_table_note(title, count, layout))
    places = [place for place in range(len(cells))[start : body.end] if place in body.rows or place not in rows]
    columns = {name: _column([cells[place][j] for place in places]) for name, j in layout.positions.items()}
    _, search = head_of(body, layout, options)
    loaded = LoadedRows(columns, file.label, [place + 1 for place in places], body.notes)
    return loaded.table("a workbook", notes=notes + said, unnamed=layout.unnamed, search=search)


def sheet_names(file: File) -> list[str]:
    return _opened(file).sheet_names


def _opened(file: File) -> CalamineWorkbook | XmlWorkbook:
    with file.guarded(), open(file.path, "rb") as stream:  # by content, since the ending may be anything
        if file.compression == "zipfile":
            with ZipFile(file.path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                    raise LimitError(f"The file {file.name} unpacks to over {MOST_BYTES // 10**6} MB. Save it as CSV.")
        return XmlWorkbook(file) if is_xml_workbook(file) else CalamineWorkbook.from_filelike(stream)


class _Uncomputed(str):
    """The address of a formula whose value was never stored."""


def _column(cells: Sequence[Any]) -> RawColumn:
    """Numbers are taken as they are stored, and only the other cells are judged as text."""
    types = set(map(type, cells))
    if _Uncomputed in types:
        first = next(cell for cell in cells if isinstance(cell, _Uncomputed))
        way_out = "Open the file in a spreadsheet program, let it calculate, and save it."
        return unusable(len(cells), f"holds formulas with no stored value, as in cell {first}. {way_out}")
    if types <= {float, int, type(None)}:
        return RawColumn(Kind.NUMBER, np.array(cells, float))
    if time in types:
        cells = [_as_elapsed(cell) for cell in cells]
    numbers = (
        np.array([cell if type(cell) in (float, int) else np.nan for cell in cells]) if types & {float, int} else None
    )
    return RawColumn(None, labels_of([None if type(cell) in (float, int) else _text(cell) for cell in cells]), numbers)


def _as_elapsed(cell: Any) -> Any:
    """A time of 24 hours or more comes as a date early in 1900, where Excel's calendar starts."""
    if isinstance(cell, date) and (cell.year, cell.month) == (1900, 1):
        return datetime.fromisoformat(cell.isoformat()) - datetime(1899, 12, 31)
    return cell


def _text(cell: Any) -> str:
    if type(cell) is float:
        text = repr(cell).removesuffix(".0")
        return text + "0" if text[-4:-3] == "." else text  # 4.707 must not pass for 4,707
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(abs(cell.total_seconds()), 3), 60)
        text = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
        return f"-{text}" if cell.days < 0 else text
    return "" if cell is None else "#N/A" if isinstance(cell, _Uncomputed) else str(cell)


def _worth_judging(cells: Sequence[Sequence[Any]]) -> list[int]:
    """The places of a sheet's rows, less those far from both ends that have numbers where earlier rows had."""
    kinds = [tuple(map(type, row)) for row in cells]
    first_of = dict(zip(reversed(kinds), reversed(range(len(kinds))), strict=True))
    is_odd = np.convolve([True, *(float not in kind for kind in kinds)], np.ones(6))[1 : len(kinds) + 1] > 0
    is_odd[: 2 * HEAD] = is_odd[-HEAD:] = is_odd[list(first_of.values())] = True
    return np.flatnonzero(is_odd).tolist()


def _sheet_named(wanted: str, sheets: list[str]) -> str:
    if wanted not in sheets and wanted.isdecimal():
        if not 1 <= float(wanted) <= len(sheets):
            raise ReadError(f"Sheets are numbered from 1 to {len(sheets)}, so there is no sheet {wanted}.")
        return sheets[int(wanted) - 1]
    try:
        return find_name(wanted, sheets, "sheet")
    except DataError as error:
        raise ReadError(str(error)) from None


def _first_table(file: File, book: CalamineWorkbook | XmlWorkbook) -> tuple[str, list[list[Any]]]:
    """Choose the first visible sheet with rows of figures, since a cover or notes often come before it."""
    seen, sheets = {}, book.sheet_names
    if isinstance(book, CalamineWorkbook):
        shown = SheetVisibleEnum.Visible, SheetTypeEnum.WorkSheet
        sheets = [sheet.name for sheet in book.sheets_metadata if (sheet.visible, sheet.typ) == shown]
    for sheet in sheets:
        seen[sheet] = _cells(file, book, sheet)
        profile = RowProfile.of(rows := [list(map(_text, row)) for row in seen[sheet][:300]])
        if len(profile.used) > 1 and sum(map(profile.is_data, rows)) > 3:
            return sheet, seen[sheet]
    return max(seen.items(), key=lambda sheet: len(sheet[1]), default=("", []))


def _cells(file: File, book: CalamineWorkbook | XmlWorkbook, name: str) -> list[list[Any]]:
    """A sheet's values, with that of a merged cell in every place that it covers."""
    with file.guarded():
        if isinstance(book, XmlWorkbook):
            return book.cells(name)
        xml, uncalculated = _sheet_xml(file, book.sheet_names.index(name))
        _check_size(xml, file)
        is_ods = b"<office:" in xml[:999]
        sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
        cells: list[list[Any]] = sheet.to_python(skip_empty_area=False, empty_as_none=True)
        merged = list(_merged_in_ods(xml, book.sheet_names.index(name))) if is_ods else sheet.merged_cell_ranges
    width = len(cells[0]) if cells else 0
    for address in _uncomputed(xml, uncalculated):
        with suppress(IndexError):
            row, column = _place(address)
            if not any(type(cell) is str and statistic_in(cell) in ("total", "mean", "sd") for cell in cells[row]):
                cells[row][column] = _Uncomputed(address.decode())
    for (top, left), (bottom, right) in merged:
        if top < len(cells) and left < width:
            # A title, a footnote or the heading of a section is one cell, however far it spreads.
            if right > left and cells[top].count(None) == width - 1:
                continue
            for covered in cells[top : bottom + 1]:
                covered[left : right + 1] = [cells[top][left]] * len(covered[left : right + 1])
    return cells


def _sheet_xml(file: File, number: int) -> tuple[bytes, bool]:
    """The XML of a sheet, if the format has any, and whether its writer left the calculating to whoever opens it."""
    if file.compression != "zipfile":
        return b"", False
    with ZipFile(file.path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return archive.read("content.xml") if "content.xml" in archive.namelist() else b"", False
        book, links = (archive.read(f"xl/{part}") for part in ("workbook.xml", "_rels/workbook.xml.rels"))
        sheet = ElementTree.fromstring(book).findall("{*}sheets/{*}sheet")[number]
        link = next(value for key, value in sheet.items() if key.endswith("}id"))
        target = next(found.attrib["Target"] for found in ElementTree.fromstring(links) if found.get("Id") == link)
        return archive.read(target[1:] if target[0] == "/" else f"xl/{target}"), b'fullCalcOnLoad="1"' in book


def _uncomputed(xml: bytes, uncalculated: bool) -> list[bytes]:
    """The addresses of the formulas that have no value, or the 0 that a writer which cannot calculate puts for all."""
    if b"<f" not in xml:
        return []
    formulas = re.findall(rb'<c r="(\w+)"([^>]*)><f(?:[^>]*/>|[^<]*</f>)(?:<v>([^<]*))?', xml)
    if uncalculated and all(value in (b"", b"0") for *_, value in formulas):
        return [address for address, *_ in formulas]
    return [address for address, kind, value in formulas if not value and b't="str"' not in kind]


def _merged_in_ods(xml: bytes, number: int) -> Iterator[tuple[Place, Place]]:
    if b"-spanned=" not in xml:
        return
    space, row = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}", 0
    for line in ElementTree.fromstring(xml).findall(f".//{space}table")[number].iter(f"{space}table-row"):
        column = 0
        for cell in line:
            down, across = (int(cell.get(f"{space}number-{way}-spanned", 1)) for way in ("rows", "columns"))
            if down * across > 1:
                yield (row, column), (row + down - 1, column + across - 1)
            column += int(cell.get(f"{space}number-columns-repeated", 1))
        row += int(line.get(f"{space}number-rows-repeated", 1))


def _place(address: bytes) -> Place:
    letters = address.rstrip(b"0123456789")
    return int(address[len(letters) :]) - 1, reduce(lambda count, letter: 26 * count + letter - 64, letters, 0) - 1


def _check_size(xml: bytes, file: File) -> None:
    """Refuse a sheet that would be held as a vast grid. Cells that have a format but no value are not held."""
    for addresses in (rb'<dimension ref="\w+:([A-Z]+\d+)"', rb'<c r="([A-Z]+\d+)"[^>]*(?<!/)><[^/]'):
        places = [_place(found) for found in re.findall(addresses, xml[: 4096 if b"dim" in addresses else None])]
        if np.prod(np.max([(0, 0), *places], axis=0) + 1) <= MOST_CELLS:
            return
    raise LimitError(f"A sheet of {file.name} spans over the limit of {MOST_CELLS:,} cells. Save it as CSV.")

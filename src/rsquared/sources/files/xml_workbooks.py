"""Excel 2003's XML spreadsheet, in which iShares gives its funds' histories under the ending .xls.

Those files are not well-formed XML: they have bare ampersands and unmatched tags. So they are read by patterns.
"""

import html
import re

from rsquared.errors import LimitError
from rsquared.sources.files.paths import File

_MOST_BYTES, _MOST_CELLS = 200_000_000, 10_000_000
_SHEET = re.compile(r'<(?:\w+:)?Worksheet\b[^<>]*?Name="([^"<>]*)"')
_ELEMENT = re.compile(r"<(?:\w+:)?(Row|Cell)\b([^<>]*)>")
_DATA = re.compile(r"<(?:\w+:)?Data\b([^<>]*)>")
_NUMBER = re.compile(r"-?\d*\.?\d+([eE][-+]?\d+)?")
_TAG = re.compile(r"<[^<>]*>")


def is_xml_workbook(file: File) -> bool:
    if b"<" not in file.start:
        return False
    with file.opened() as stream:
        return bool(re.search(rb"<(\w+:)?Workbook\b[^<>]*office:spreadsheet", stream.read(2000)))


class XmlWorkbook:
    def __init__(self, file: File) -> None:
        self._too_large = LimitError(f"The workbook {file.name} is too large. Save its table as CSV.")
        with file.opened() as stream:
            data = stream.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise self._too_large
        parts = _SHEET.split(data.decode("utf-8", errors="replace"))
        self._sheets = dict(zip(map(html.unescape, parts[1::2]), parts[2::2], strict=True))
        self.sheet_names = list(self._sheets)
        if not self._sheets or "Workbook>" not in parts[-1][-200:]:
            raise ValueError("it has no sheet, or no end")

    def cells(self, sheet: str) -> list[list[str | float | None]]:
        """Return a sheet's rows, with a float for each cell whose type is Number."""
        found: dict[tuple[int, int], str | float] = {}
        row, column = -1, 0
        parts = _ELEMENT.split(self._sheets[sheet])
        for element, attributes, content in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            if element == "Row":
                row, column = _attribute("Index", attributes, row + 2) - 1, 0
                continue
            column = _attribute("Index", attributes, column + 1) - 1
            if data := _DATA.search(content):
                text = _TAG.sub("", re.split(r"</(?:\w+:)?Data>", content[data.end() :], maxsplit=1)[0])
                text = html.unescape(text).strip().removesuffix("T00:00:00.000")
                found[row, column] = float(text) if "Number" in data[1] and _NUMBER.fullmatch(text) else text
            column += 1 + _attribute("MergeAcross", attributes, 0)
        height, width = (max((place[axis] + 1 for place in found), default=0) for axis in (0, 1))
        if height * width > _MOST_CELLS:
            raise self._too_large
        return [[found.get((i, j)) for j in range(width)] for i in range(height)]


def _attribute(name: str, attributes: str, default: int) -> int:
    found = re.search(rf'{name}="(\d{{1,9}})"', attributes) if name in attributes else None
    return int(found[1]) if found else default

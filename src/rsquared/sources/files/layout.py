"""Which cells of a text file or a sheet are the table's columns, and what they are called."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import numpy as np

from rsquared.results.record import Note
from rsquared.sources.columns.stamps import stamp_of
from rsquared.sources.columns.stored import RawColumn, labels_of
from rsquared.sources.files.header import Header, RowProfile, filled, find_header, is_comment
from rsquared.sources.files.records import Row
from rsquared.sources.naming import distinct, tidy
from rsquared.sources.segments import check_width
from rsquared.wording import counted, listed, quoted


@dataclass(frozen=True)
class TableLayout:
    """Where a table lies among the rows of a file."""

    label: str
    separator: str
    start: int  # the position of the first row after the header
    width: int
    positions: Mapping[str, int]
    unnamed: frozenset[str]
    spare: tuple[int, ...]  # columns with neither heading nor data
    heading: tuple[str, ...]  # the header's first row as written, to know it if it comes again
    profile: RowProfile
    ragged: bool  # some of the first rows stop short

    @cached_property
    def last(self) -> int:
        """The position of the last column that has a name."""
        return max(self.positions.values(), default=0)

    def columns(self, rows: Iterable[Row], names: Iterable[str]) -> dict[str, RawColumn]:
        """Take some columns from rows of the table's width."""
        cells = list(zip(*rows, strict=True)) or [()] * self.width
        return {name: RawColumn(None, labels_of(cells[self.positions[name]])) for name in names}


def layout_of(
    rows: Sequence[Row], label: str, separator: str = "", may_lack_first: bool = False
) -> tuple[TableLayout, list[Note]]:
    """Find the table among the first rows, of which one is filled. R `may_lack_first`, the heading of row names."""
    check_width(max(map(len, rows)), f"The file {quoted(label, 200)}")
    profile = RowProfile.of(rows)
    header = find_header(rows, profile)
    headings = [re.sub(r"^Unnamed: \d+$", "", tidy(cell)) for cell in header.headings]
    body = [row for row in rows[header.stop :] if any(row[1:]) or profile.width == 1]
    if may_lack_first and headings and len(headings) == profile.width - 1 and _has_row_names(body, profile):
        headings.insert(0, "")
    overflowing = headings and len(headings) < profile.width and any(filled(row[len(headings) :]) for row in body)
    width = len(headings) if overflowing else max(len(headings), profile.width)
    headings += [""] * (width - len(headings))
    body = list(takewhile(lambda row: len(row) <= width or not filled(row[width:]), body))  # a wider table may follow
    spare = [j for j in range(width) if not headings[j] and not any(row[j : j + 1] and row[j].strip() for row in body)]
    numbered = bool(header.headings) and not headings[0] and width > 1 and _is_row_numbers(body, profile)
    kept = sorted(set(range(numbered, width)) - set(spare))
    default = "column_{}" if header.headings else "x{}"
    names = distinct([headings[j] or default.format(j + 1) for j in kept])
    layout = TableLayout(
        label,
        separator,
        header.stop,
        width,
        dict(zip(names, kept, strict=True)),
        frozenset(name for name, j in zip(names, kept, strict=True) if header.headings and not headings[j]),
        tuple(spare),
        tuple(cell.strip() for cell in rows[header.first]) if header.headings else (),
        profile,
        any(len(row) <= max(kept, default=0) for row in body[:-1]),
    )
    renamed = [name for name, j in layout.positions.items() if headings[j] and name != headings[j]]
    return layout, list(_notes(rows, header, label, numbered, renamed))


def _has_row_names(body: Sequence[Row], profile: RowProfile) -> bool:
    names = [row[0] for row in body]
    return len(set(names)) == len(names) and profile.width - 1 in profile.used


def _is_row_numbers(body: Sequence[Row], profile: RowProfile) -> bool:
    cells = [row[0].strip() for row in body if len(row) >= profile.width and row[0].strip()]
    if not all(re.fullmatch("[0-9]{1,12}", cell) for cell in cells[:-2] or cells):
        return False  # the last rows may be a footer
    numbers = np.array([float(cell) for cell in cells if re.fullmatch("[0-9]{1,12}", cell)])
    are_years = ((numbers >= 1800) & (numbers < 2100)).all()
    return not (are_years or stamp_of("", numbers[:3], None)) and 4 * len(set(numbers)) > len(numbers)


def _notes(rows: Sequence[Row], header: Header, label: str, numbered: bool, renamed: Sequence[str]) -> Iterator[Note]:
    above = [row for row in rows[: header.first] if filled(row) and not is_comment(row)]
    if above:
        skipped = f"{counted(len(above), 'line')} above the table in {label}"
        yield Note("preamble", f"Left out {skipped}, starting with {shown(above[0])}.")
    if not header.headings:
        yield Note("no_header", f"{label} has no header, so its columns are called x1, x2 and so on.")
    if header.spare:
        yield Note("second_header", f"Left out the row under the header of {label}: {shown(header.spare)}.")
    if numbered:
        yield Note("row_numbers", f"Left out the unnamed first column of {label}, which numbers the rows.")
    if renamed:
        yield Note(
            "repeated_headings", f"Headings repeat in {label}, so the later ones are {listed(map(quoted, renamed))}."
        )


def shown(row: Row) -> str:
    return quoted(", ".join(row[position].strip() for position in filled(row)[:30]), 50)

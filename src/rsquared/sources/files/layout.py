"""Which cells of a text file or a sheet are the table's columns: finding the header among titles and comments."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import numpy as np

from rsquared.results.record import Note
from rsquared.sources.columns.cells import INFINITIES, MARKERS, is_figure
from rsquared.sources.columns.dates import stamp_of
from rsquared.sources.columns.stored import RawColumn, labels_of
from rsquared.sources.files.records import Row, usual_width
from rsquared.sources.naming import distinct, joined, tidy
from rsquared.sources.segments import check_width
from rsquared.wording import counted, listed, quoted

_COLUMNS_JUDGED = 40
_ROWS_SEARCHED = 300


def filled(row: Row) -> list[int]:
    return [position for position, cell in enumerate(row) if cell and not cell.isspace()]


def is_comment(row: Row) -> bool:
    return bool(row) and row[0].startswith(("#", "//")) and row[0].strip() not in MARKERS


@dataclass(frozen=True)
class RowProfile:
    """What the rows of data look like."""

    width: int
    used: frozenset[int]  # columns with something in them
    figures: tuple[int, ...]  # columns of numbers or dates, among the first few

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "RowProfile":
        rows = [row for row in rows[:_ROWS_SEARCHED] if any(row)]
        rows = [row for row in rows if not is_comment(row)] or rows
        width = usual_width(rows)
        regular = [(row, filled(row)) for row in [row for row in rows if len(row) == width][-24:]]
        fullest = max((len(cells) for _, cells in regular), default=0)
        body = [(row, cells) for row, cells in regular if 2 * len(cells) > fullest]
        used = frozenset(position for _, cells in body for position in cells)
        figures = []
        for position in sorted(used)[:_COLUMNS_JUDGED]:
            sorts = [_sort_of(row[position]) for row, _ in body[-12:]]
            if "figure" in sorts and sorts.count("figure") >= sorts.count("word"):
                figures.append(position)
        return cls(width, used, tuple(figures))

    def sorts(self, row: Row) -> list[str]:
        """What a row has where the data has figures."""
        return [_sort_of(row[position]) if position < len(row) else "" for position in self.figures]

    def has_figure(self, row: Row) -> bool:
        return any(_sort_of(row[position]) == "figure" for position in self.figures if position < len(row))

    def is_data(self, row: Row) -> bool:
        sorts = self.sorts(row)
        return sorts.count("figure") > sorts.count("word") and not self._has_numbers_for_headings(row)

    def is_headings(self, row: Row) -> bool:
        return (
            not self.figures
            or ("word" in self.sorts(row) and not self.is_data(row))
            or self._has_numbers_for_headings(row)
        )

    def coverage(self, row: Row) -> int:
        """How many columns a row would name. The first is often left unnamed, so it does not count."""
        cells = set(filled(row))
        beyond = sum(position >= self.width for position in cells)
        return len(cells & self.used - {0}) - (beyond if _is_prose(row) else 0)

    def _has_numbers_for_headings(self, row: Row) -> bool:
        """Whether a row holds years, dates, or the 0, 1, 2 of pandas."""
        cells = [row[position].strip() for position in self.figures if position < len(row)]
        numbers = [cell for cell in cells if _sort_of(cell) == "figure"]
        if len(numbers) < 2 or len(set(numbers)) < len(numbers):
            return False
        counting = numbers == [str(i) for i in range(len(numbers))]
        return counting or all(re.fullmatch(r"(19|20)\d\d(-\d\d){0,2}", number) for number in numbers)


@dataclass(frozen=True)
class Header:
    headings: Row  # empty if the file has none
    first: int  # the position of its first row
    stop: int  # and of the row after its last
    spare: Row | None = None  # a row of units or descriptions under it


def find_header(rows: Sequence[Row], profile: RowProfile) -> Header:
    present = [i for i, row in enumerate(rows[:_ROWS_SEARCHED]) if any(map(str.strip, row))]
    start = _after_metadata(rows, profile)
    plain = [i for i in present if i >= start and not is_comment(rows[i])]
    data = next((i for i in plain if _starts_data(rows, i, profile)), len(rows))
    candidates = [i for i in plain if i < data and profile.is_headings(rows[i])]
    top = _best(rows, candidates, profile)
    commented = [i for i in present if i < data and is_comment(rows[i]) and len(rows[i]) >= profile.width > 1]
    commented = [i for i in commented if not _is_prose(rows[i])]
    if commented and (top is None or (not profile.figures and commented[-1] == top - 1 and rows[top - 1][0] == "#")):
        return Header(_uncommented(rows[commented[-1]], profile), commented[-1], commented[-1] + 1)
    if top is not None and not profile.figures and _recurs([rows[i] for i in plain if i >= top]):
        return Header([], top, top)
    if top is not None:
        return _with_neighbours(rows, top, profile)
    first = next((i for i in plain if len(filled(rows[i])) * 2 > len(profile.used)), present[0])
    if "word" in profile.sorts(rows[first]) or not profile.is_data(rows[first]):
        return Header(rows[first], first, first + 1)
    return Header([], first, first)


def _recurs(rows: Sequence[Row]) -> bool:
    """Whether most cells of the first row come again in their columns, as labels do and headings do not."""
    first, *others = rows
    others = [row for row in others if row != first and len(row) == len(first)]
    return 2 * sum(any(row[j] == first[j] for row in others) for j in filled(first)) > len(first)


def _starts_data(rows: Sequence[Row], start: int, profile: RowProfile) -> bool:
    """Whether three full rows start here, which is more than any preamble has."""
    run = rows[start : start + 3]
    return (
        len(run) == 3
        and all(
            profile.is_data(row) and len(row) >= profile.width and 2 * len(filled(row)) > len(profile.used)
            for row in run
        )
        and not any(row[0].rstrip().endswith(":") for row in run)
    )


def _best(rows: Sequence[Row], candidates: Sequence[int], profile: RowProfile) -> int | None:
    """Choose the first row that names the most columns, unless it reads like a title and a later one does not."""
    coverage = {i: profile.coverage(rows[i]) for i in candidates}
    most, wanted = max(coverage.values(), default=0), len(profile.used - {0})
    if not candidates or (wanted and (not most or wanted > 2 * most + 1)):
        return None
    if not profile.figures:
        return next(i for i in candidates if coverage[i] == most or 2 * coverage[i] > most)
    top, *others = (i for i in candidates if coverage[i] == most)
    for later in others:
        if rows[later] == rows[top] or profile.has_figure(rows[later]):
            continue
        set_apart = not filled(rows[later - 1]) and not profile.is_data(rows[top + 1])
        dated = profile.has_figure(rows[top]) and not profile.is_data(rows[later - 1])
        if set_apart or dated or (_is_prose(rows[top]) and not _is_prose(rows[later])):
            top = later
    return top


def _after_metadata(rows: Sequence[Row], profile: RowProfile) -> int:
    """Where the table starts, if a few pairs such as "Year,2024" stand above it, set apart by an empty row."""
    for start in range(2, min(len(rows), 40)):
        sorts = profile.sorts(rows[start])
        if filled(rows[start - 1]) or not sorts or set(sorts) != {"word"} or rows[start] in rows[:start]:
            continue
        following = rows[start + 1 : 3 * start]
        if len(following) == 2 * start - 1 and profile.is_data(following[0]) and all(map(filled, following)):
            return start if len(profile.used) == len(filled(rows[start])) == 2 else 0
    return 0


def _is_prose(row: Row) -> bool:
    cells = [cell.strip() for cell in row[:_COLUMNS_JUDGED] if cell.strip()]
    return bool(cells) and (cells[0].endswith(":") or ": " in cells[0] or any(cell.count(" ") > 3 for cell in cells))


def _with_neighbours(rows: Sequence[Row], top: int, profile: RowProfile) -> Header:
    """A header may have groups above it, and further headings, units or a rule below."""
    stop = top + 1
    while stop < min(len(rows), top + 4) and _continues_header(rows[stop], profile):
        stop += 1
    stack = [row for row in rows[top:stop] if not _is_rule(row)] or [rows[top]]
    if len(stack) > 1 and stop < len(rows) and filled(rows[stop]) == [0] and profile.sorts(rows[stop])[:1] == ["word"]:
        # As pandas writes several levels: their names head the first column, and its own name comes last.
        return Header([rows[stop][0], *_stacked(stack)[1:]], top, stop + 1)
    if len(stack) > 1 and (_has_repeats(stack[0]) or _could_be_names(stack[1], stack[0])):
        return Header(_stacked(stack), top, stop)
    if _has_repeats(rows[top]) and top and len(filled(rows[top - 1])) > 1 and not is_comment(rows[top - 1]):
        groups = _carried_on(rows[top - 1])
        return Header(_stacked([groups, rows[top]]), top - 1, stop)
    return Header(rows[top], top, stop, stack[1] if len(stack) > 1 and stack[1] != stack[0] else None)


def _continues_header(row: Row, profile: RowProfile) -> bool:
    sorts = profile.sorts(row)
    if _is_rule(row) or (len(sorts) > 1 and {cell.strip() for cell in row} - {""} == {"-"}):  # no units
        return True
    bracketed = any(re.fullmatch(r"\(.+\)|\[.+\]", cell.strip()) for cell in row[:_COLUMNS_JUDGED])
    symbols = any(cell.strip() in ("$", "€", "£", "%") for cell in row[:_COLUMNS_JUDGED])
    return "figure" not in sorts and sorts.count("word") >= (1 if bracketed or symbols else 2)


def _could_be_names(row: Row, above: Row) -> bool:
    """Whether a row under the header could hold names too, rather than units or descriptions."""
    plain = all(_sort_of(cell) == "word" and cell.strip()[0] not in "([" for cell in row)
    return plain and row != above and not _has_repeats(row) and not _is_prose(row)


def _is_rule(row: Row) -> bool:
    return "---" in (line := "".join(row).replace("=", "-")) and not line.strip("-:+ ") and "-" not in row


def _has_repeats(row: Row) -> bool:
    cells = [row[position].strip() for position in filled(row)]
    return len(set(cells)) < len(cells)


def _carried_on(row: Row) -> Row:
    """Repeat each heading over the empty cells to its right, as a merged cell would have it."""
    group = ""
    return [group := cell.strip() or group for cell in row]


def _stacked(rows: Sequence[Row]) -> Row:
    return [joined(tidy(row[j]) for row in rows if j < len(row)) for j in range(max(map(len, rows)))]


def _uncommented(row: Row, profile: RowProfile) -> Row:
    """Take off the mark that numpy puts before a header. But "#" and "# of rooms" are headings as they stand."""
    if row[0].strip() == "#":
        return row[1:] if len(row) > profile.width else row
    return row if row[0].startswith("# of ") else [row[0].lstrip("#/ "), *row[1:]]


def _sort_of(cell: str) -> str:
    cell = cell.strip()
    if not cell or cell in MARKERS:
        return ""
    return "figure" if is_figure(cell) or cell.lower() in INFINITIES else "word"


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

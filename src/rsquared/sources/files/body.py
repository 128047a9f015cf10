"""Telling the rows of data from empty rows, comments, footnotes and a second table."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise

from rsquared.sources.columns.cells import MARKERS, is_figure
from rsquared.sources.columns.stored import RawColumn
from rsquared.sources.files.layout import TableLayout, filled, is_comment, shown
from rsquared.sources.files.records import Row, RowFault
from rsquared.sources.options import ReadOptions
from rsquared.sources.segments import HEAD, RowNote
from rsquared.sources.summaries.arithmetic import FIRST_ROWS, KEYWORDS
from rsquared.sources.summaries.search import CHECKED_COLUMNS, SummarySearch

_FOOTNOTE = re.compile(
    r"(sources?|notes?|quelle|fuente|footnotes?)\s*:|copyright\b|©|\*+ ?[^\W\d]|[†‡]|\(\d+ rows?\b", re.IGNORECASE
)


@dataclass
class Body:
    """The rows of data among some rows of a file. A row's position is its first line, or its place in a sheet."""

    rows: dict[int, Row] = field(default_factory=dict)  # by position, each of the table's width
    short: dict[int, Row] = field(default_factory=dict)  # those that lacked cells, as they were
    notes: list[RowNote] = field(default_factory=list)
    end: int | None = None  # where the footnotes or a second table start
    second_table: tuple[Row, int] | None = None  # its first filled row, and the position under its header


def body_of(given: Mapping[int, Row], layout: TableLayout, is_last: bool, follows_data: bool = False) -> Body:
    """Judge rows in order. Plain rows of data need be given only at the end, and just after an empty row."""
    body, positions, rows = Body(), list(given), list(given.values())
    if second := second_table_in(rows, layout, follows_data):
        body.second_table, rows = (rows[second.start], positions[second.stop]), rows[: second.start]
    stop, footnote = _footer_of(rows, layout) if is_last or second else (len(rows), [])
    body.end = positions[stop] if stop < len(positions) else None
    for position, row in zip(positions, rows[:stop], strict=False):
        if not _is_no_data(row, layout):
            body.rows[position] = (
                row if len(row) == layout.width and not layout.spare else _fitted(row, position, layout)
            )
            if len(row) <= layout.last:
                body.short[position] = row
    if body.short:
        what = f"The last cells of {{rows}} of {layout.label} are absent and were read as missing"
        body.notes.append(
            RowNote("short_rows", f"{what}, as in {shown(body.short[min(body.short)])}.", len(body.short))
        )
    body.notes += footnote
    return body


def head_of(
    body: Body, layout: TableLayout, options: ReadOptions
) -> tuple[Callable[[], Mapping[str, RawColumn]], SummarySearch | None]:
    """A way to get the first rows of data without their likely summaries, and a way to find the table's."""
    rows, search = list(islice(body.rows.values(), HEAD)), None
    figures = [name for name, position in layout.positions.items() if position in layout.profile.figures]
    if figures and len(layout.positions) > 1 and options.corrects("totals"):
        names = list(dict.fromkeys([*list(layout.positions)[:20], *figures[:CHECKED_COLUMNS]]))
        search = SummarySearch.of(layout.label, layout.columns(rows[:FIRST_ROWS], names), figures, options)

    def head() -> Mapping[str, RawColumn]:
        doubtful = set()
        if search and (search.in_head or re.search(KEYWORDS, "".join(map("".join, rows)))):
            doubtful = search.likely(layout.columns(rows, search.names))
        return layout.columns([row for i, row in enumerate(rows) if i not in doubtful], layout.positions)

    return head, search


def second_table_note(title: Row, count: int, layout: TableLayout) -> RowNote:
    message = f"Left out {{rows}} of a second table in {layout.label}, which starts with {shown(title)}."
    return RowNote("second_table", message, count)


def _footer_of(rows: Sequence[Row], layout: TableLayout) -> tuple[int, list[RowNote]]:
    """Where the footnotes start among the last rows of a table."""
    stop, notes = len(rows), []
    for position in range(len(rows) - 1, max(len(rows) - 60, -1), -1):
        row = rows[position]
        if not _is_no_data(row, layout):
            if not _is_footnote(row, rows[max(position - 8, 0) : position], layout):
                break
            notes = [RowNote("footnote", f"Left out the text under the table in {layout.label}: {shown(row)}.")]
        stop = position
    return stop, notes


def _is_no_data(row: Row, layout: TableLayout) -> bool:
    first = row[0].strip() if row else ""
    if not first and not filled(row):
        return True
    if is_comment(row) and (len(row) != layout.width or (filled(row) == [0] and layout.width > 1)):
        return True
    return first in layout.heading[:1] and _repeats_header(row, layout)


def _repeats_header(row: Row, layout: TableLayout) -> bool:
    return len(row) == len(layout.heading) > 1 and tuple(map(str.strip, row)) == layout.heading


def _fitted(row: Row, position: int, layout: TableLayout) -> Row:
    if filled(row[layout.width :]) or any(row[j].strip() for j in layout.spare if j < len(row)):
        raise RowFault(
            position,
            f"has more cells than the header has headings: {shown(row)}. "
            "Put quotes around any cell that holds the separator, or check `--sep`",
        )
    return row[: layout.width] + [""] * (layout.width - len(row))


def second_table_in(rows: Sequence[Row], layout: TableLayout, follows_data: bool) -> slice | None:
    """Find the rows from its title to its header: after an empty row come a few titles at most, and then headings."""
    is_filled = [any(map(str.strip, row)) for row in rows]
    for gap in (i for i in range(len(rows)) if not is_filled[i]):
        following = [i for i in range(gap + 1, min(gap + 6, len(rows))) if is_filled[i]]
        for titles, (position, below) in enumerate(pairwise(following)):
            row = rows[position]
            if titles if _repeats_header(row, layout) else _heads_another_table(row, rows[below], layout):
                return slice(following[0], position + 1) if follows_data or any(is_filled[:gap]) else None
            if layout.profile.has_figure(row) or len(filled(row)) > 2:
                break
    return None


def _heads_another_table(row: Row, below: Row, layout: TableLayout) -> bool:
    if layout.profile.has_figure(row) or len(cells := filled(row)) < 2:
        return False
    words = layout.profile.sorts(row).count("word")
    if words > 1 and len(row) >= layout.width - 1 and layout.profile.is_data(below):
        return True
    is_header = cells[-1] == filled(below)[-1] and not any(map(is_figure, row)) and any(map(is_figure, below))
    return is_header and (words > 1 or cells[-1] != layout.last)


def _is_footnote(row: Row, above: Sequence[Row], layout: TableLayout) -> bool:
    cells = filled(row)
    text = row[cells[0]].strip()
    is_full = len(cells) >= len(layout.positions) > 1 and layout.profile.is_data(row)
    if _FOOTNOTE.match(text) and not is_full:
        return True
    if is_figure(text) or text in MARKERS or len(layout.positions) == 1:
        return False
    set_apart = any(not filled(other) for other in above[-3:])
    if layout.profile.has_figure(row):
        return set_apart and len(row) != layout.width and " " in text and text.count(" ") > 1
    if len(row) > layout.width:
        return set_apart or text.count(" ") > 2
    out_of_place = cells[0] in layout.profile.figures and (len(cells) == 1 or text.count(" ") > 1)
    sparse = len(cells) == 1 or len(row) < layout.width
    return out_of_place or (sparse and (set_apart or len(row) == 1 or text.count(" ") > 2))

"""CSV and its relations."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import islice, pairwise

from rsquared.core.batch import Labels
from rsquared.errors import ReadError
from rsquared.sources.files import text as texts
from rsquared.sources.files.aligned import with_headings_in_place
from rsquared.sources.files.body import Body, body_of, head_of, second_table_in, second_table_note
from rsquared.sources.files.layout import TableLayout, filled, layout_of, shown
from rsquared.sources.files.records import NO_SEPARATOR, Row, RowFault, cells_of, lines_of, records, separator_of
from rsquared.sources.files.text import ByteRange, Chunk, TextFile
from rsquared.sources.options import ReadOptions
from rsquared.sources.segments import HEAD, ColumnRequest, RawBatch, RawTable, RowNote
from rsquared.sources.summaries.arithmetic import KEYWORDS, LAST_ROWS
from rsquared.sources.summaries.search import SummarySearch

_TAIL_LINES = 100  # enough for any footer and the rows above it
_FORMATS = {
    ",": "comma-separated text",
    ";": "semicolon-separated text",
    "\t": "tab-separated text",
    " ": "space-separated text",
    NO_SEPARATOR: "text with one cell a line",
}


def delimited_table(text: TextFile, start: bytes, complete: bool, options: ReadOptions, large: bool) -> RawTable:
    """Find the table from the file's first records, `start`, which are all of them if `complete`."""
    file, lines, separator = text.file, lines_of(text.decoded(start)), options.sep
    if declared := re.fullmatch(r'"?sep=([ -~\t])"?[,;\t]*\s*', lines[0] if lines else "", re.IGNORECASE):
        separator, lines[0] = separator or declared[1].replace('"', ","), "\n"
    separator = separator or separator_of(lines)
    try:
        found = list(islice(records(with_headings_in_place(lines) if separator == " " else lines, separator), HEAD + 1))
        rows = [row for _, row in found[:HEAD]]
        if not any(map(filled, rows)):
            raise ReadError(f"The file {file.name} is empty.")
        # Under commas, one cell too many is more often a decimal comma than R's row names, which come quoted.
        layout, notes = layout_of(rows, file.label, separator, separator != "," or lines[0].startswith('"'))
        body = body_of(dict(found[layout.start : HEAD]), layout, is_last=complete and len(found) <= HEAD)
    except RowFault as fault:
        raise text.error_at(0, *fault.args) from None
    head, search = head_of(body, layout, options)
    offset = _offset_of(found[layout.start][0] if layout.start < len(found) else len(lines), start)
    whole = ByteRange(text, offset, is_row=partial(_is_row, layout))
    size, said = texts.CHUNK * min(1 + layout.width // 500, 6), text.notes_on(Chunk(0, start, complete))
    segments = [_Delimited(span, offset, layout, large, said) for span in whole.split(size)]
    words = _FORMATS.get(separator, f'text separated by "{separator}"')
    names = list(layout.positions)
    return RawTable(file.label, words, names, head, segments, notes, layout.unnamed, separator, search=search)


def _offset_of(line: int, data: bytes) -> int:
    return sum(map(len, data.splitlines(keepends=True)[:line]))


def _is_row(layout: TableLayout, line: bytes) -> bool:
    row = cells_of(line.decode(errors="replace"), layout.separator)
    return len(row) > layout.last and (layout.profile.is_data(row) or not layout.profile.figures)


@dataclass(frozen=True)
class _Delimited:
    span: ByteRange
    first: int  # the offset of the table's first row
    layout: TableLayout
    large: bool
    notes: Sequence[RowNote]  # on the lines above that
    size = None

    def batches(self, request: ColumnRequest) -> Iterator[RawBatch]:
        for chunk in self.span.chunks():
            # Text in UTF-8 can be searched and parsed as it is.
            data = chunk.data if chunk.highest < 128 else self.span.text.decoded(chunk.data).encode()
            read = self._in_bulk(data, chunk.is_last, request) if self.large else None
            batch, body = read or self._row_by_row(chunk, request)
            ends_table, search = bool(body.second_table), request.search
            hinted = search and (
                (chunk.highest >= ord("A") and self._has_labels(data, batch, search))
                or ((chunk.is_last or ends_table) and self._may_close(body, search))
            )
            notes = [*self.notes, *self.span.text.notes_on(chunk), *batch.notes]
            yield batch._replace(notes=notes, ends_table=ends_table, may_hold_summaries=bool(hinted))
            if ends_table:
                return

    def locate(self, row: int) -> str:
        return self.span.locate(row, lambda chunk: self._body(chunk).rows)

    def _row_by_row(self, chunk: Chunk, request: ColumnRequest) -> tuple[RawBatch, Body]:
        body = self._body(chunk)
        if body.second_table:
            title, line = body.second_table
            rest = replace(self.span, start=chunk.offset + _offset_of(line, chunk.data), stop=None)
            rows = sum(len(re.findall(rb'(?m)^[\s",;|]*[^\s",;|]', part.data)) for part in rest.chunks())
            body.notes.append(second_table_note(title, rows, self.layout))
        return RawBatch(len(body.rows), self.layout.columns(body.rows.values(), request.names), body.notes), body

    def _in_bulk(self, data: bytes, is_last: bool, request: ColumnRequest) -> tuple[RawBatch, Body] | None:
        """Give the rows, and the last of them as a body. A fault or a second table needs reading row by row."""
        from rsquared.sources.files.bulk import read_in_bulk

        def judged(data: bytes, is_last: bool = False) -> Body:
            body = self._judged(data.decode(), is_last, follows_data=True)
            if body.second_table:
                raise RowFault
            return body

        with suppress(RowFault):
            tail = Body()
            if is_last:
                start = reduce(lambda stop, _: max(data.rfind(b"\n", 0, stop), 0), range(_TAIL_LINES), len(data))
                start += ByteRange(self.span.text).next_record(data[start:]) if start else 0
                if (tail := judged(data[start:], is_last)).end is not None:
                    data = data[: start + _offset_of(tail.end, data[start:])]
            if batch := read_in_bulk(data, self.layout, request, judged):
                return batch._replace(notes=[*batch.notes, *(n for n in tail.notes if n.code == "footnote")]), tail
        return None

    def _body(self, chunk: Chunk) -> Body:
        try:
            return self._judged(self.span.text.decoded(chunk.data), chunk.is_last, chunk.offset > self.first)
        except RowFault as fault:
            raise self.span.text.error_at(chunk.offset, *fault.args) from None

    def _judged(self, text: str, is_last: bool, follows_data: bool) -> Body:
        """Split text into rows, and find those that are data. Both ways of reading leave that to this."""
        lines, layout, rows = lines_of(text), self.layout, dict[int, Row]()
        try:
            rows.update(records(lines, layout.separator))
        except RowFault:  # a quote that is never closed does no harm after the table's end
            if not second_table_in(list(rows.values()), layout, follows_data):
                raise
        body = body_of(rows, layout, is_last, follows_data)
        for line, row in body.short.items() if layout.separator == " " else ():
            raise RowFault(line, f"lacks a cell, and spaces do not show which: {shown(row)}. Write NA for it")
        if is_last and not text.endswith("\n") and not layout.ragged and (line := max(rows, default=0)) in body.short:
            cut_short = f"stops part-way, so the file seems to be cut short: {shown(rows[line])}"
            raise RowFault(line, f"{cut_short}. Complete or remove it")
        for start, stop in pairwise([*rows, len(lines)]) if len(lines) > len(rows) else ():
            if stop > start + 1 and start in body.rows:
                body.notes += _swallowed_rows_note(lines[start:stop], layout)
        return body

    def _has_labels(self, data: bytes, batch: RawBatch, search: SummarySearch) -> bool:
        """Whether some cell has a word such as "total", and names a statistic."""
        if batch.columns.keys() >= set(search.names):  # then their distinct texts are all that need be searched
            columns = (batch.columns[name].values for name in search.names)
            data = "\n".join(text for cells in columns if isinstance(cells, Labels) for text in cells.names).encode()
        if not any(letter in data for letter in b"aAmM") and data.isascii():  # spares numbers such as 1e-5 the search
            return False
        if self.large:
            from rsquared.sources.files.bulk import cells_with

            return any(map(search.is_label, cells_with(KEYWORDS, data, self.layout.separator)))
        text, keyword = data.decode(), re.compile(KEYWORDS)
        cells = re.split(f'[{re.escape(self.layout.separator)}"\n]', text) if keyword.search(text) else []
        return any(map(search.is_label, filter(keyword.search, set(cells))))

    def _may_close(self, body: Body, search: SummarySearch) -> bool:
        """Whether the last rows of the table may be summaries."""
        last = list(body.rows.values())[-LAST_ROWS:]
        suspects = search.suspects(search.runs_of(self.layout.columns(last, search.names)))
        return len(last) < LAST_ROWS or bool((suspects >= 3).any())


def _swallowed_rows_note(lines: Sequence[str], layout: TableLayout) -> list[RowNote]:
    """Say so if each line of a record would be a row of data, were it not for its quotes."""
    rows = [line.replace('"', "").rstrip("\r\n").split(layout.separator) for line in lines]
    if not all(len(row) == layout.width and layout.profile.is_data(row) for row in rows):
        return []
    message = (
        f"Quotes in {layout.label} take in what look like {{rows}} more, starting at {shown(rows[0])}. "
        "Those were read as part of one cell. If they are rows, remove the quotes."
    )
    return [RowNote("swallowed_rows", message, len(rows) - 1)]

"""JSON Lines, and a JSON list of records."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

from rsquared.sources.columns.stored import RawColumn, stored
from rsquared.sources.files import text as texts
from rsquared.sources.files.records import lines_of
from rsquared.sources.files.text import ByteRange, Chunk, TextFile
from rsquared.sources.memory import frame_of
from rsquared.sources.segments import HEAD, ColumnRequest, LoadedRows, RawBatch, RawTable

Record = dict[str, Any]


def json_table(text: TextFile, start: bytes, large: bool) -> RawTable:
    whole = ByteRange(text, quoting=False)
    first_line = next((line.strip() for line in lines_of(text.decoded(start)) if not _is_remark(line)), "")
    is_document = not (first_line.startswith("{") and first_line.endswith("}"))
    data = start if large and not is_document else b"".join(chunk.data for chunk in whole.chunks())
    if is_document:
        with text.file.guarded():
            frame = frame_of(json.loads(text.decoded(data)))
        frame.checked_size()
        return LoadedRows({name: stored(cells) for name, cells in frame.columns.items()}, text.file.label).table("JSON")
    segments = [_Lines(span, large) for span in whole.split(texts.CHUNK)]
    first = list(segments[0].records(Chunk(0, data, False)).values())
    names = list(dict.fromkeys(chain(*first, *(segment.keys() for segment in segments if large))))
    return RawTable(text.file.label, "JSON Lines", names, lambda: _columns(first[:HEAD], names), segments)


@dataclass(frozen=True)
class _Lines:
    span: ByteRange
    large: bool
    size = None

    def batches(self, request: ColumnRequest) -> Iterator[RawBatch]:
        for chunk in self.span.chunks():
            batch = _in_bulk(chunk.data, request) if self.large and request.names else None
            if batch is None:
                records = self.records(chunk).values()
                batch = RawBatch(len(records), _columns(records, request.names))
            yield batch._replace(notes=self.span.text.notes_on(chunk))

    def keys(self) -> Iterator[str]:
        """Give the keys of every line, since one may first appear on any."""
        import polars as pl

        for chunk in self.span.chunks():
            try:
                yield from pl.scan_ndjson(chunk.data, infer_schema_length=None).collect_schema()
            except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
                yield from chain(*self.records(chunk).values())

    def locate(self, row: int) -> str:
        return self.span.locate(row, self.records)

    def records(self, chunk: Chunk) -> dict[int, Record]:
        """Parse line by line, and give each record under its line."""
        records = {}
        for position, line in enumerate(lines_of(self.span.text.decoded(chunk.data))):
            if not _is_remark(line):
                with suppress(ValueError, RecursionError):
                    records[position] = json.loads(line)
                if not isinstance(records.get(position), dict):
                    problem = "is not a whole JSON object. Correct it, or remove it"
                    raise self.span.text.error_at(chunk.offset, position, problem)
        return records


def _is_remark(line: str) -> bool:
    return line.isspace() or line.lstrip().startswith(("//", "#", "```"))


def _columns(records: Iterable[Record], names: Sequence[str]) -> dict[str, RawColumn]:
    return {name: stored([record.get(name) for record in records]) for name in names}


def _in_bulk(data: bytes, request: ColumnRequest) -> RawBatch | None:
    import polars as pl

    from rsquared.sources.files.bulk import REFUSALS, as_column

    # Read as text, because polars turns a word among numbers into a gap.
    try:
        frame = pl.read_ndjson(data, schema=dict.fromkeys(request.names, pl.String))
    except REFUSALS:
        return None
    return RawBatch(frame.height, {c.name: as_column(c, request.numeric.get(c.name)) for c in frame.get_columns()})

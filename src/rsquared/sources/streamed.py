"""Tables read in segments: a survey of the rows settles the types, and then any worker can read any segment."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate
from typing import Any

from rsquared.core.batch import Batch, Kind
from rsquared.errors import ReadError
from rsquared.results.record import Note
from rsquared.sources.columns.evidence import SORTS, SPELLING, Evidence
from rsquared.sources.columns.rule import ColumnRule
from rsquared.sources.columns.stored import RawColumn
from rsquared.sources.dataset import Dataset, Mapper
from rsquared.sources.options import ReadOptions
from rsquared.sources.segments import ColumnRequest, RawBatch, RawTable, Segment
from rsquared.sources.survey import (
    columns_with_codes,
    is_known_to_be_large,
    merged_evidence,
    merged_notes,
    survey_tables,
)
from rsquared.sources.typed import ReadMode, TypedSource, by_code, fields_of, notes_of
from rsquared.wording import listed, quoted

_FILES_COMPARED = 10  # and one for each separator


@dataclass(frozen=True)
class _SegmentPartition:
    """A segment whose columns are read by their rules."""

    segment: Segment
    size: int
    request: ColumnRequest
    rules: Mapping[str, ColumnRule]
    kept: Sequence[Batch] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"kept": None}

    def batches(self) -> Iterator[Batch]:
        if self.kept is not None:
            yield from self.kept
            return
        size = 0
        for batch in self.segment.batches(self.request):
            size += batch.size
            yield self.typed(batch)
        if size != self.size:
            raise ReadError(f"The data changed while it was being read, near {self.segment.locate(0)}.")

    def typed(self, batch: RawBatch) -> Batch:
        return Batch(batch.size, {n: rule.apply(batch.columns[n]) for n, rule in self.rules.items()})


class StreamedSource(TypedSource):
    def __init__(self, tables: Sequence[RawTable], options: ReadOptions) -> None:
        first = tables[0]
        super().__init__(first.names, options)
        self.unnamed, self.separator, self.titles = first.unnamed, first.separator, first.titles
        self.headerless = any(note.code == "no_header" for note in first.notes)
        for table in tables[1:]:
            _check_same_columns(first, table)
        self.tables = list(tables)
        self.asides = _few_of_each(n for table in tables for n in table.notes if n.code == "row_numbers")
        self.left_out = {"the unnamed first column": "a row number"} if self.asides else {}
        self.n_files = sum(table.label != table.format for table in tables)  # a lazy frame has only a format
        self.format = listed(dict.fromkeys(table.format for table in tables))

    def __getstate__(self) -> dict[str, Any]:
        # The first rows travel in place of the functions that read them.
        return self.__dict__ | {"_head": self._head, "tables": [replace(t, head=dict) for t in self.tables]}

    @cached_property
    def _head(self) -> Mapping[str, RawColumn]:
        for table in self.tables:
            head = table.head()
            if len(head[self.names[0]].values):
                break
        return head

    def head(self, name: str) -> RawColumn:
        return self._head[name]

    def read(self, names: Sequence[str], mapper: Mapper, mode: ReadMode) -> Dataset:
        plain, request = self._plain_rules(names, mode, mapper), self._request(names, mode)
        undecided = {name: self.options_for(name) for name in names if name not in plain}
        while True:
            surveyed = survey_tables(self.tables, request, undecided, mapper)
            self.tables[:] = [table for table, _ in surveyed]  # so that every reading has the same rows
            segments = [segment for table in self.tables for segment in table.segments]
            surveys = [survey for _, own in surveyed for survey in own]
            evidence = {name: merged_evidence(surveys, name) for name in undecided}
            numeric = {n: mark for n, mark in request.numeric.items() if n in plain or self._vouch(n, evidence[n])}
            if numeric == request.numeric:
                break
            request = replace(request, numeric=numeric)
        locate = partial(_locate, segments, [survey.size for survey in surveys])
        rules = {name: plain.get(name) or self.rule(name, evidence[name], mode, locate) for name in names}
        if len(self.tables) > 1 and not self.options.decimal:
            self._check_same_marks(rules)
        numeric = {name: mark for name, mark in numeric.items() if rules[name].field.kind is not Kind.TEXT}
        keep = numeric == request.numeric and all(survey.kept is not None for survey in surveys)
        partitions = []
        for segment, survey in zip(segments, surveys, strict=True):
            rows = _SegmentPartition(segment, survey.size, replace(request, numeric=numeric), rules)
            batches, survey.kept = survey.kept or [], None
            partitions.append(replace(rows, kept=list(map(rows.typed, batches))) if keep else rows)
        layout = (note for table, own in surveyed for note in (*table.notes, *merged_notes(own)))
        notes = [*_few_of_each(note for note in layout if note.code != "row_numbers"), *notes_of(rules.values())]
        return Dataset(fields_of(rules), [rows for rows in partitions if rows.size], notes, keep, locate)

    def _vouch(self, name: str, evidence: Evidence) -> bool:
        """Add how the first rows are written to the evidence, or say False if the later ones may be written otherwise.

        Text that was parsed straight to floats has left no trace of whether 7 was "007", or 1.5 was "1.500".
        """
        head, found = self.head_evidence(name), evidence.extremes
        if head["stored"] or not evidence["stored"]:
            return True
        numbers = evidence.sort(Kind.NUMBER).cells
        is_new = any(evidence[question].keys() - head[question].keys() for question in SPELLING)
        others = evidence.sort(*SORTS[1:]).cells
        may_be_labels = 4 * others > numbers or (others and not head.sort(Kind.NUMBER).varied)
        # With no decimal mark known, 1.085 is a thousand and more if it stands among whole numbers.
        has_mark = any(head["decimal"]) or self.options.decimal or self.conventions.decimal
        mixed = 100 * found.whole > numbers and not head["digits"] if head["doubtful"] else found.whole < numbers
        width = min(head["digits"]) if len(head["digits"]) == 1 and found.whole == numbers else 0
        if is_new or may_be_labels or (mixed and not has_mark) or (width > 1 and 0 <= found.least < 10 ** (width - 1)):
            return False
        for question in SPELLING:
            evidence.findings[question] |= head[question]
        return True

    def _check_same_marks(self, rules: Mapping[str, ColumnRule]) -> None:
        """Refuse files in which 1.001 may be a thousand and one in the first, and about one in the next."""
        by_separator = {table.separator: table for table in self.tables}
        tables = {table.label: table for table in [*self.tables[:_FILES_COMPARED], *by_separator.values()]}
        files = {label: StreamedSource([t], self.options) for label, t in tables.items() if t.separator}
        for name in (name for name, rule in rules.items() if rule.field.kind is Kind.NUMBER):
            marks: set[str] = set()
            for label, file in files.items():
                evidence = file.head_evidence(name)
                if any(evidence["decimal"]) or not evidence["doubtful"]:
                    continue
                marks |= evidence["doubtful"].keys()
                alone = file.head_rule(name)
                has_a_say = (file.conventions.decimal or len(by_separator) > 1) and not alone.problem
                if len(marks) > 1 or (has_a_say and alone.decimal != rules[name].decimal):
                    example = next(iter(evidence["doubtful"].values())).first
                    raise ReadError(
                        f"The files write the numbers of {quoted(name)} in different ways, so {example} in "
                        f"{label} can be read in two. Save them all with the same decimal mark."
                    )

    def _plain_rules(self, names: Sequence[str], mode: ReadMode, mapper: Mapper) -> dict[str, ColumnRule]:
        schema = self.tables[0].schema
        if schema is None or any(table.schema != schema for table in self.tables):
            return {}
        # Labels get a survey, since any later row may hold one that is too long for a float.
        names = [name for name in names if name not in mode.as_labels]
        rules = {name: rule for name in names if (rule := self.plain_rule(name, self.head(name), mode.exact))}
        # So do the numbers of a file, which may hold a code for a gap. In a large file most can be cleared sooner.
        numbers = {name: rule for name, rule in rules.items() if self.n_files and rule.field.kind is Kind.NUMBER}
        is_large = numbers and is_known_to_be_large(self.tables, names)
        doubtful = columns_with_codes(self.tables, numbers, mapper) if is_large else numbers
        return {name: rule for name, rule in rules.items() if name not in doubtful}

    def _request(self, names: Sequence[str], mode: ReadMode) -> ColumnRequest:
        numeric = {}
        for name in names:
            rule = self.head_rule(name)
            if name in mode.as_labels or rule.problem or not (rule.stamp or rule.field.kind is Kind.NUMBER):
                continue
            if mode.exact and self.head_evidence(name).is_of_long_integers():
                continue
            evidence = self.head_evidence(name)
            if evidence["stored"]:
                numeric[name] = "."
            elif evidence["unit"].keys() <= {""} and not rule.unit:
                proven = any(evidence["decimal"]) or evidence["doubtful"]
                numeric[name] = rule.decimal if proven else self.options.decimal or self.conventions.decimal or "."
        return ColumnRequest(names, numeric, self.conventions.markers | self.options.missing_words if numeric else ())


def _locate(segments: Sequence[Segment], sizes: Sequence[int], row: int) -> str:
    starts = list(accumulate(sizes[:-1], initial=0))
    position = bisect_right(starts, row) - 1
    return segments[position].locate(row - starts[position])


def _few_of_each(notes: Iterable[Note]) -> list[Note]:
    """Keep three notes of each kind, since a thousand files laid out alike need not say so a thousand times."""
    return [note for same in by_code(notes).values() for note in same[:3]]


def _check_same_columns(first: RawTable, other: RawTable) -> None:
    for one, two in ((first, other), (other, first)):
        present = set(two.names)
        if lacking := [quoted(name) for name in one.names if name not in present]:
            raise ReadError(
                f"The files disagree on their columns: {quoted(two.label, 200)} lacks {listed(lacking)}, "
                f"which {quoted(one.label, 200)} has. Read only files with the same columns together."
            )

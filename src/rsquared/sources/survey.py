"""The pass that counts the rows of each segment, gathers what decides the types, and finds the summary rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate, islice
from typing import Any

import numpy as np

from rsquared.core.batch import Indices, Labels
from rsquared.core.merging import merged
from rsquared.errors import ReadError
from rsquared.results.record import Note
from rsquared.sources.columns.evidence import Evidence, evidence_of
from rsquared.sources.columns.extremes import Extremes
from rsquared.sources.columns.rule import ColumnRule
from rsquared.sources.dataset import Mapper
from rsquared.sources.options import ReadOptions
from rsquared.sources.segments import Bounds, ColumnRequest, RawBatch, RawTable, RowNote, Segment
from rsquared.sources.summaries.arithmetic import Runs
from rsquared.sources.summaries.search import SummarySearch
from rsquared.wording import counted

KEPT_BYTES = 200_000_000  # rows that come to less are parsed once only
KEPT_ROWS = 1_000_000  # of a table whose size and types are known; so many are in memory at once in any case


@dataclass
class Survey:
    """What a pass over one segment found."""

    size: int = 0
    evidence: dict[str, Evidence] = field(default_factory=dict)
    notes: list[RowNote] = field(default_factory=list)
    kept: list[RawBatch] | None = None
    ends_table: bool = False
    may_hold_summaries: bool = False
    error: ReadError | None = None  # raised only if the segment turns out to be part of the table


class _MemoryBudget:
    """The memory in which a survey may keep what it has parsed. On another machine there is none."""

    def __init__(self, left: int) -> None:
        self.left = left

    def __reduce__(self) -> tuple[Any, ...]:
        return _MemoryBudget, (-1,)

    def covers(self, batch: RawBatch) -> bool:
        texts = (column.values for column in batch.columns.values() if isinstance(column.values, Labels))
        self.left -= 8 * batch.size * len(batch.columns) + 64 * sum(len(labels.names) for labels in texts)
        return self.left >= 0


def survey_tables(
    tables: Sequence[RawTable], request: ColumnRequest, undecided: Mapping[str, ReadOptions], mapper: Mapper
) -> list[tuple[RawTable, list[Survey]]]:
    """Each table, cut down to its rows of data, with a survey of each of its segments."""
    budget = _MemoryBudget(KEPT_BYTES)
    if is_known_to_be_large(tables, request.names):
        if not undecided:
            return [(table, [Survey(segment.size or 0) for segment in table.segments]) for table in tables]
        request, budget = replace(request, names=list(undecided)), _MemoryBudget(-1)
    work = partial(_survey, request, undecided, budget)
    found = iter(list(mapper(work, [(segment, table.search) for table in tables for segment in table.segments])))
    surveyed = []
    for table in tables:
        surveys = list(islice(found, len(table.segments)))
        del surveys[next((i + 1 for i, survey in enumerate(surveys) if survey.ends_table), len(surveys)) :]
        for survey in surveys:
            if survey.error:
                raise survey.error
        segments, notes = list(table.segments[: len(surveys)]), table.notes
        if table.search and _hint_at_summaries(table.search, surveys):
            dropped, said = _summary_rows(table.search, segments, surveys, mapper)
            again = mapper(work, [(_Revisited(segments[i], surveys[i].kept, dropped[i]), None) for i in dropped])
            for i, survey in zip(dropped, again, strict=True):
                segments[i], surveys[i] = _Revisited(segments[i], None, dropped[i]), survey
            notes = [*notes, *said]
        surveyed.append((replace(table, segments=segments, notes=notes, search=None), surveys))
    return surveyed


def is_known_to_be_large(tables: Sequence[RawTable], names: Sequence[str]) -> bool:
    sizes = [segment.size for table in tables for segment in table.segments]
    return None not in sizes and sum(filter(None, sizes)) > min(KEPT_ROWS, KEPT_BYTES / 8 / max(len(names), 1))


def columns_with_codes(tables: Sequence[RawTable], rules: Mapping[str, ColumnRule], mapper: Mapper) -> set[str]:
    """Those columns of stored numbers that may hold a code for a gap. Only the first segment need be read whole."""
    first, *others = (segment for table in tables for segment in table.segments)
    start = _extremes_in(rules, {}, first)
    bounds = {name: start[name].bounds for name in rules}
    found = merged([start, *mapper(partial(_extremes_in, rules, bounds), others)])
    return {name for name, (low, high) in bounds.items() if any(not low <= code <= high for code in found[name].codes)}


def _extremes_in(rules: Mapping[str, ColumnRule], bounds: Bounds, segment: Segment) -> dict[str, Extremes]:
    found = dict.fromkeys(rules, Extremes())
    for batch in segment.batches(ColumnRequest(list(rules), bounds=bounds)):
        for name, rule in rules.items():
            found[name] += Extremes.of(np.asarray(rule.apply(batch.columns[name])))
    return found


def merged_evidence(surveys: Sequence[Survey], name: str) -> Evidence:
    evidence, *later = [survey.evidence[name] for survey in surveys if survey.evidence] or [Evidence()]
    for following in later:
        evidence.extend(following)
    return evidence


def merged_notes(surveys: Sequence[Survey]) -> list[Note]:
    """The notes on the rows of one table, one for each code."""
    first: dict[str, RowNote] = {}
    for note in (note for survey in surveys for note in survey.notes):
        known = first.get(note.code)
        first[note.code] = known._replace(rows=known.rows + note.rows) if known else note
    return [Note(code, message.replace("{rows}", counted(rows, "row"), 1)) for code, message, rows in first.values()]


def _survey(
    request: ColumnRequest,
    undecided: Mapping[str, ReadOptions],
    budget: _MemoryBudget,
    task: tuple[Segment, SummarySearch | None],
) -> Survey:
    segment, search = task
    survey = Survey(kept=[])
    try:
        for batch in segment.batches(replace(request, search=search)):
            for name, options in undecided.items():
                found = evidence_of(name, batch.columns[name], options)
                if survey.evidence.setdefault(name, found) is not found:
                    survey.evidence[name].extend(found)
            survey.size += batch.size
            survey.notes += batch.notes
            survey.ends_table = batch.ends_table
            survey.may_hold_summaries |= batch.may_hold_summaries
            if survey.kept is not None:
                survey.kept = [*survey.kept, batch] if budget.covers(batch) else None
    except ReadError as error:
        survey.error = error
    return survey


def _hint_at_summaries(search: SummarySearch, surveys: Sequence[Survey]) -> bool:
    columns = ([s.evidence[name].extremes for s in surveys if name in s.evidence] for name in search.figures)
    hinted = search.in_head or any(survey.may_hold_summaries for survey in surveys)
    return hinted or any(sum(own, Extremes()).may_hold_total for own in columns)


def _summary_rows(
    search: SummarySearch, segments: Sequence[Segment], surveys: Sequence[Survey], mapper: Mapper
) -> tuple[dict[int, Indices], list[Note]]:
    """Take a pass over the numbers, and give the summary rows of each segment that has any, by its position."""
    hints = [search.in_head, *(search.recurring or survey.may_hold_summaries for survey in surveys)]
    # Labels are read only where they are likely, which includes the neighbours, since a block can straddle two.
    tasks = [(_Revisited(segment, surveys[i].kept), any(hints[i : i + 3])) for i, segment in enumerate(segments)]
    parts = [runs for found in mapper(partial(_runs_in, search), tasks) for runs in found]
    rows, notes = search.decide(Runs.joined(parts))
    starts = list(accumulate((survey.size for survey in surveys), initial=0))
    own = np.split(rows, np.searchsorted(rows, starts[1:-1]))
    return {i: some - starts[i] for i, some in enumerate(own) if len(some)}, notes


def _runs_in(search: SummarySearch, task: tuple[Segment, bool]) -> list[Runs]:
    segment, with_labels = task
    names = search.names if with_labels else list(dict.fromkeys([search.names[0], *search.figures]))
    request = ColumnRequest(names, dict.fromkeys(search.numeric, search.decimal))
    return [search.runs_of(batch.columns, with_labels) for batch in segment.batches(request)]


@dataclass(frozen=True)
class _Revisited:
    """A segment without the rows that are `dropped`. It is not parsed again for columns that a survey has `kept`."""

    segment: Segment
    kept: Sequence[RawBatch] | None
    dropped: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    size = None

    def batches(self, request: ColumnRequest) -> Iterator[RawBatch]:
        start, kept = 0, self.kept
        for batch in kept if kept and kept[0].columns.keys() >= set(request.names) else self.segment.batches(request):
            stays = ~np.isin(np.arange(start, start + batch.size), self.dropped)
            start += batch.size
            columns = batch.columns if stays.all() else {name: c.take(stays) for name, c in batch.columns.items()}
            yield batch._replace(size=int(stays.sum()), columns=columns)

    def locate(self, row: int) -> str:
        rows_before = self.dropped - np.arange(len(self.dropped))
        return self.segment.locate(row + int(np.searchsorted(rows_before, row, side="right")))

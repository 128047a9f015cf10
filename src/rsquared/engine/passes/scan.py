"""Passes over the usable rows of a dataset."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, starmap
from typing import Any

import numpy as np

from rsquared.core.batch import Batch, Indices, Mask
from rsquared.core.merging import merge, merged
from rsquared.core.seeded import Keys, row_keys
from rsquared.design.variables import BadRow
from rsquared.engine.passes.progress import progress
from rsquared.engine.passes.row_filter import WHERE, LocatedFault, Piece, RowFilter, RowRule, Tally
from rsquared.engine.passes.workers import on_threads, one_blas_thread
from rsquared.errors import DataError
from rsquared.results.record import Note
from rsquared.sources.dataset import Dataset, Mapper, Partition
from rsquared.wording import counted, listed, quoted

_TALLIED_ROWS = 2**16  # counting copies nothing, so its pieces need not fit the cache
_KEPT_CELLS = 2**22  # of a table this small, the rows without gaps are picked out only once
_PIECE_CELLS = 400_000  # a piece this large stays in the processor's cache
_Sifted = dict[tuple[int, int], tuple[Piece, Tally]]  # by the start and size of the batch


@dataclass(frozen=True)
class _Task:
    rows: Partition
    start: int
    whole: bool = False  # an earlier pass found every row usable
    before: int = 0  # the usable rows that it found in the tasks before this one
    ranks_from: Indices | None = None  # the next rank in each stratum


class Scan:
    row_name: str | None = None  # what `--where` calls a row's number, if that can be used

    def __init__(
        self, dataset: Dataset, required: Sequence[str], weights: str | None = None, mapper: Mapper = on_threads
    ) -> None:
        if weights and not dataset.fields[weights].has_numbers:
            raise DataError(f"Weights are numbers, but column {quoted(weights)} is text.")
        self.dataset = dataset
        self.mapper: Mapper = mapper if not dataset.in_memory else on_threads if _is_worth_threads(dataset) else map
        self.row_filter = RowFilter(tuple(dict.fromkeys([*required, *filter(None, [weights])])), weights)
        self._tasks = list(_tasks(dataset))
        self._tallies: list[Tally] | None = None
        is_small = dataset.in_memory and dataset.size * len(dataset.fields) <= _KEPT_CELLS
        self._sifted: _Sifted | None = {} if is_small else None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"mapper": on_threads, "_sifted": None}  # a connection to a cluster does not travel

    @property
    def tallies(self) -> list[Tally]:
        """One for each task, as any pass finds them."""
        if self._tallies is None:
            merged(self.stream(bool, _TALLIED_ROWS))
        return self._tallies or []

    @property
    def tally(self) -> Tally:
        return merged(self.tallies) or Tally(0, {}, 0)

    @property
    def wanted(self) -> int:
        """How many rows `--where` leaves."""
        return self.dataset.size - (self.tally.missing.get(WHERE, 0) if WHERE in self.row_filter.required else 0)

    def with_rules(self, rules: Sequence[RowRule]) -> "Scan":
        """Return a fresh scan of the same columns, which also drops the rows that these rule out."""
        scan = Scan(self.dataset, self.row_filter.required, self.row_filter.weights, self.mapper)
        scan.row_filter = replace(scan.row_filter, rules=(*self.row_filter.rules, *rules))
        return scan

    def expect_width(self, width: int) -> None:
        """A factor or a basis can make much work of few columns."""
        if self.dataset.in_memory and self.dataset.size * width >= 2**21:
            self.mapper = on_threads

    def threading(self, width: int = 1) -> AbstractContextManager[Any]:
        """Return a context that keeps BLAS to one thread, so that its idle threads do not slow the passes."""
        return one_blas_thread() if len(self._tasks) > 1 and width < 500 else nullcontext()

    def reduce(self, work: Callable[[Piece], Any], rows: int | None = None) -> Any:
        """Return the merge, in order, of `work` on every piece of at most `rows` rows."""
        result = merged(self.stream(work, rows))
        self._check_some_are_used()
        return result

    def _check_some_are_used(self) -> None:
        if not self.tally.used:
            reasons = f"Of {counted(self.dataset.size, 'row')}, {self._reasons()}"
            raise DataError(f"No usable rows. {reasons if self.dataset.size else 'The table is empty'}.")

    def stream(self, work: Callable[[Piece], Any], rows: int | None = None) -> Iterator[Any]:
        """Yield the merge of `work` for each task in turn, or None for a task with no usable rows."""
        rows = rows or max(_PIECE_CELLS // max(len(self.dataset.fields), 1), 1024)
        tallies = []
        try:
            with progress("Reading rows", len(self._tasks)) as report:
                for result, tally in self.mapper(partial(_run, self.row_filter, self._sifted, work, rows), self._tasks):
                    tallies.append(tally)
                    report(len(tallies))
                    yield result
        except LocatedFault as fault:
            row, problem, advice = fault.args
            raise DataError(f"{problem}, on {self.dataset.locate(row)}. {advice}") from None
        if self._tallies not in (None, tallies):
            raise DataError("The data changed between two passes over it. Run this again.")
        if self._tallies is None:
            self._tallies = tallies
            befores = accumulate((tally.used for tally in tallies), initial=0)
            self._tasks = [
                replace(task, whole=tally.used == task.rows.size, before=before)
                for task, tally, before in zip(self._tasks, tallies, befores, strict=False)
            ]

    def number(self, second_stratum: Callable[[Batch], Mask] | None = None) -> None:
        """Give later pieces `ranks`: 0, 1, ... over the usable rows, the second stratum after the first."""
        seconds = [0] * len(self._tasks)
        if second_stratum is not None:
            seconds = [count or 0 for count in self.stream(lambda p: int(second_stratum(p.batch).sum()))]
        self._check_some_are_used()
        counts = np.array([[t.used - second, second] for t, second in zip(self.tallies, seconds, strict=True)])
        starts = np.cumsum(counts, axis=0) - counts + [0, counts[:, 0].sum()]
        self._tasks = [replace(task, ranks_from=start) for task, start in zip(self._tasks, starts, strict=True)]
        self.row_filter = replace(self.row_filter, second_stratum=second_stratum)

    def keys(self, names: Sequence[str]) -> Keys:
        """Return a hash of these columns for each usable row."""
        return np.concatenate(self.reduce(lambda p: [row_keys((p.batch[name] for name in names), p.batch.size)]))

    def notes(self) -> list[Note]:
        used, size = self.tally.used, self.dataset.size
        dropped = [Note("dropped_rows", f"{used:,} of {size:,} rows used; {self._reasons()}.")] if used < size else []
        return [*dropped, *self.dataset.notes]

    def _reasons(self) -> str:
        tally = self.tally
        counts = [(count, f"no {name}") for name, count in tally.missing.items() if name != WHERE]
        counts += [(tally.weightless, "a weight of 0"), *((count, why) for why, count in tally.ruled_out.items())]
        reasons = sorted((reason for reason in counts if reason[0]), key=lambda reason: (-reason[0], reason[1]))
        phrases = [f"{count:,} {'has' if count == 1 else 'have'} {lack}" for count, lack in reasons]
        if unwanted := tally.missing.get(WHERE):
            phrases.insert(0, f"{unwanted:,} {'is' if unwanted == 1 else 'are'} left out by `--where`")
        return listed(phrases if len(phrases) <= 4 else [*phrases[:3], f"{len(phrases) - 3} more columns have gaps"])


def _is_worth_threads(dataset: Dataset) -> bool:
    """On fewer cells, threads spend more on waiting for Python's lock than they save."""
    return dataset.size * len(dataset.fields) >= 2**19


def _tasks(dataset: Dataset) -> Iterator[_Task]:
    if not dataset.in_memory:
        yield from starmap(_Task, dataset.positioned())
        return
    # Eight equal tasks share out evenly, and their number never depends on the machine.
    is_short = dataset.size < 2**13 or (dataset.size < 2**15 and not _is_worth_threads(dataset))
    start, step = 0, dataset.size if is_short else min(-(-dataset.size // 8), 2**18)
    for batch in (batch for partition in dataset.partitions for batch in partition.batches()):
        for offset, part in _cut(batch, step):
            yield _Task(part, start + offset)
        start += batch.size


def _cut(batch: Batch, rows: int) -> Iterator[tuple[int, Batch]]:
    """Yield equal parts of at most `rows` rows, each with its start."""
    if 0 < batch.size <= rows:
        yield 0, batch
    elif batch.size:
        step = -(-batch.size // -(-batch.size // rows))
        yield from ((start, batch.take(slice(start, start + step))) for start in range(0, batch.size, step))


def _run(
    row_filter: RowFilter, sifted: _Sifted | None, work: Callable[[Piece], Any], rows: int, task: _Task
) -> tuple[Any, Tally]:
    result, tally, start = None, Tally(0, {}, 0), task.start
    next_ranks = None if task.ranks_from is None else task.ranks_from.copy()
    for batch in task.rows.batches():
        for offset, part in _cut(batch, rows):
            key, before = (start + offset, part.size), task.before + tally.used
            if sifted and key in sifted:
                piece, counts = replace(sifted[key][0], before=before), sifted[key][1]
            else:
                piece, counts = row_filter.apply(part, start + offset, task.whole, before)
                if sifted is not None and piece.kept is not None:
                    sifted[key] = piece, counts
            tally += counts
            if not counts.used:
                continue
            try:
                result = merge(result, work(piece if next_ranks is None else row_filter.ranked(piece, next_ranks)))
            except BadRow as fault:
                raise LocatedFault(int(piece.index[fault.row]), fault.problem, fault.advice) from None
        start += batch.size
    return result, tally

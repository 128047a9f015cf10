"""A table of counts, as the rows that it stands for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rsquared.core.batch import Batch, Field, Kind
from rsquared.errors import DataError, LimitError
from rsquared.results.record import Note
from rsquared.sources.dataset import Dataset, DerivedSource, Mapper, Partition, Source
from rsquared.wording import counted, quoted

MOST_ROWS = 200_000_000
_BATCH_CELLS = 2**22


class WrittenOut(DerivedSource):
    """Each row is repeated as often as the column `counts` says, a batch at a time. A row with no count stays once."""

    def __init__(self, source: Source, counts: str) -> None:
        super().__init__(source)
        self.counts = counts

    def following(self, fields: Mapping[str, Field]) -> Source:
        return WrittenOut(self.source.following(fields), self.counts)

    def select(self, names: Sequence[str], mapper: Mapper = map, as_labels: Sequence[str] = ()) -> Dataset:
        labels = [name for name in as_labels if name != self.counts]
        dataset = self.source.select(list(dict.fromkeys([*names, self.counts])), mapper, labels)
        if dataset.fields[self.counts].kind not in (Kind.NUMBER, Kind.BOOLEAN):
            raise DataError(f"Frequencies are numbers, but column {quoted(self.counts)} is not.")
        totals = list((map if dataset.in_memory else mapper)(partial(_total, self.counts), dataset.partitions))
        if sum(totals) > MOST_ROWS:
            raise LimitError(
                f"The frequencies add up to {sum(totals):,.0f}, and the limit is {MOST_ROWS:,}. As `--weights` they "
                "give the same coefficients and training R²."
            )
        rows = max(_BATCH_CELLS // len(dataset.fields), 1)
        parts = [
            _Repeated(part, self.counts, int(size), rows) for part, size in zip(dataset.partitions, totals, strict=True)
        ]
        stand_for = f"The {counted(dataset.size, 'row')} stand for {sum(totals):,.0f}, as counted by {self.counts}."
        return replace(
            dataset,
            partitions=parts,
            notes=[*dataset.notes, Note("frequencies", stand_for)],
            in_memory=dataset.in_memory and sum(totals) <= max(rows, dataset.size),
            locate=partial(_locate, dataset, self.counts),
            is_written_out=True,
        )


@dataclass(frozen=True)
class _Repeated:
    partition: Partition
    counts: str
    size: int
    batch_rows: int

    def batches(self) -> Iterator[Batch]:
        for batch in self.partition.batches():
            ends = np.cumsum(_times(batch, self.counts).astype(np.intp))
            for start in range(0, int(ends[-1]) if batch.size else 0, self.batch_rows):
                yield batch.take(ends.searchsorted(np.arange(start, min(start + self.batch_rows, ends[-1])), "right"))


def _times(batch: Batch, counts: str) -> np.ndarray:
    return np.where(np.isnan(values := np.asarray(batch[counts], float)), 1, values)


def _total(counts: str, partition: Partition) -> float:
    total = 0.0
    for batch in partition.batches():
        times = _times(batch, counts)
        if len(wrong := times[(times < 0) | (times != np.floor(times))]):
            raise DataError(
                f"Frequencies are whole numbers from 0 up, but {quoted(counts)} has {wrong[0]:g}. "
                "For other numbers, use `--weights`."
            )
        total += times.sum()
    return total


def _locate(dataset: Dataset, counts: str, row: int) -> str:
    times = [_times(batch, counts) for partition in dataset.partitions for batch in partition.batches()]
    return dataset.locate(int(np.concatenate(times).cumsum().searchsorted(row, "right")))

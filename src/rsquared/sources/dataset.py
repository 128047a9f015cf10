"""What every source promises the engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any, Protocol

from rsquared.core.batch import Array, Batch, Column, Field
from rsquared.results.record import Note

# Like the built-in `map`: results come in order, but may be computed on threads or on a cluster.
Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
# A further column: all of its values, or a function of a batch and the position of that batch's first row.
AddedColumn = Array | Callable[[Batch, int], Column]


class Partition(Protocol):
    """A picklable share of the rows that any worker can read, as often as it likes."""

    @property
    def size(self) -> int: ...

    def batches(self) -> Iterator[Batch]: ...


@dataclass(frozen=True)
class Dataset:
    """Some columns of a source, their types settled by all of its rows."""

    fields: Mapping[str, Field]
    partitions: Sequence[Partition]
    notes: Sequence[Note]  # decisions about these columns that a user may want to check
    in_memory: bool
    locate: Callable[[int], str]  # from a row's position, counted from 0, to "line 61 of a.csv" or "row 60"
    is_written_out: bool = False  # from a table of counts

    @property
    def size(self) -> int:
        return sum(partition.size for partition in self.partitions)

    def positioned(self) -> Iterator[tuple[Partition, int]]:
        """Give each partition with the position of its first row."""
        return zip(self.partitions, accumulate((part.size for part in self.partitions), initial=0), strict=False)

    def extended(self, added: Sequence[tuple[Field, AddedColumn]]) -> "Dataset":
        """Return the dataset with more columns, or with other values in its own. Each may use those before it."""
        parts = [
            _ExtendedPartition(
                part, start, [(f.name, c if callable(c) else c[start : start + part.size]) for f, c in added]
            )
            for part, start in self.positioned()
        ]
        return (
            replace(self, fields={**self.fields, **{f.name: f for f, _ in added}}, partitions=parts) if added else self
        )

    def renamed(self, spelling: Mapping[str, str]) -> "Dataset":
        """Return the dataset under other headings. `spelling` goes from each of those to the dataset's own."""
        fields = {new: replace(self.fields[old], name=new) for new, old in spelling.items()}
        copies = [(fields[new], partial(_column, old)) for new, old in spelling.items() if new != old]
        return replace(self.extended(copies), fields=fields) if copies else self


def _column(name: str, batch: Batch, start: int) -> Column:
    return batch[name]


@dataclass(frozen=True)
class _ExtendedPartition:
    partition: Partition
    start: int
    added: Sequence[tuple[str, AddedColumn]]  # an array has this partition's values alone

    @property
    def size(self) -> int:
        return self.partition.size

    def batches(self) -> Iterator[Batch]:
        at = 0
        for own in self.partition.batches():
            columns, inside = dict(own.columns), dict(own.matrix_names)
            batch = Batch(own.size, columns, own.matrix, inside)
            for name, column in self.added:
                columns[name] = column(batch, self.start + at) if callable(column) else column[at : at + own.size]
                inside.pop(name, None)
            yield batch
            at += own.size


class Source(ABC):
    """A table whose headings are known, and whose columns are read only when asked for."""

    names: Sequence[str]
    headerless = False  # so `names` are x1, x2 and so on
    left_out: Mapping[str, str] = {}  # columns that are not among `names`, each with the reason

    def following(self, fields: Mapping[str, Field]) -> "Source":
        """The same table, read as those columns of another were wherever its own cells leave a doubt."""
        return self

    @abstractmethod
    def glance(self) -> tuple[Mapping[str, Field], Batch]:
        """Every column's likely type and first rows. Cheap, and never raises over what a column holds."""

    @abstractmethod
    def select(self, names: Sequence[str], mapper: Mapper = map, as_labels: Sequence[str] = ()) -> Dataset:
        """The named columns. Those in `as_labels` only tell rows apart, so words may mix with numbers."""


class DerivedSource(Source):
    """Another source, whose `select` adds columns or rows."""

    def __init__(self, source: Source) -> None:
        self.source, self.names, self.left_out = source, source.names, source.left_out

    def glance(self) -> tuple[Mapping[str, Field], Batch]:
        return self.source.glance()

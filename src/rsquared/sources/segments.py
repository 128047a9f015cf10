"""What each format gives the reader: a table in segments that can be read apart."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from rsquared.errors import LimitError
from rsquared.results.record import Note
from rsquared.sources.columns.stored import RawColumn
from rsquared.sources.summaries.search import SummarySearch

HEAD = 1000  # the rows from which types are first guessed
MOST_COLUMNS = 50_000

Bounds = Mapping[str, tuple[float, float]]


@dataclass(frozen=True)
class ColumnRequest:
    names: Sequence[str]
    # The columns that seem to hold plain numbers, with their decimal marks. Text formats try these as floats.
    numeric: Mapping[str, str] = field(default_factory=dict)
    markers: Collection[str] = ()  # what seems to stand for their gaps
    search: SummarySearch | None = None  # if given, each batch says whether it may hold summary rows
    # If given, a segment may leave out the rows in which each of these columns lies within its bounds.
    bounds: Bounds = field(default_factory=dict)


class RowNote(NamedTuple):
    """A note about some rows of a batch. Those with one code become one note, with the count in place of "{rows}"."""

    code: str
    message: str
    rows: int = 0


class RawBatch(NamedTuple):
    size: int
    columns: Mapping[str, RawColumn]
    notes: Sequence[RowNote] = ()
    ends_table: bool = False  # what follows in the file is another table
    may_hold_summaries: bool = False


class Segment(Protocol):
    """A share of a table's rows. It can be pickled, and holds no data where the rows can be read again."""

    @property
    def size(self) -> int | None:
        """The number of rows, if that and the types are known without reading them."""

    def batches(self, request: ColumnRequest) -> Iterator[RawBatch]: ...

    def locate(self, row: int) -> str: ...


@dataclass(frozen=True)
class RawTable:
    label: str
    format: str  # in words
    names: Sequence[str]
    head: Callable[[], Mapping[str, RawColumn]]
    segments: Sequence[Segment]
    notes: Sequence[Note] = ()
    unnamed: Collection[str] = ()
    separator: str = ""
    schema: object = None  # equal in tables whose columns are stored alike
    search: SummarySearch | None = None  # until its summary rows have been looked for
    titles: Mapping[str, str] = field(default_factory=dict)  # variable labels


@dataclass(frozen=True)
class LoadedRows:
    """All the rows of a format that can only be read whole."""

    columns: Mapping[str, RawColumn]
    label: str
    rows: Sequence[int] | None = None  # as the file numbers them
    notes: Sequence[RowNote] = ()
    size = None

    def batches(self, request: ColumnRequest) -> Iterator[RawBatch]:
        size = len(next(iter(self.columns.values())).values)
        yield RawBatch(size, {name: self.columns[name] for name in request.names}, self.notes, may_hold_summaries=True)

    def locate(self, row: int) -> str:
        return f"row {row + 1 if self.rows is None else self.rows[row]} of {self.label}"

    def head(self) -> dict[str, RawColumn]:
        return {name: column.take(slice(HEAD)) for name, column in self.columns.items()}

    def table(self, format: str, **details: Any) -> RawTable:
        return RawTable(self.label, format, list(self.columns), self.head, [self], **details)


def check_width(columns: int, what: str) -> None:
    if columns > MOST_COLUMNS:
        raise LimitError(f"{what} has {columns:,} columns, and the limit is {MOST_COLUMNS:,}.")

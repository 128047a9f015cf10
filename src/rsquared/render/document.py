"""The format-neutral document that views build and writers print. All text in it is plain, never markup."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from rsquared.results.record import Note

# These limit what a prompt or a notebook shows.
_MOST_ROWS = 60
_MOST_PARTS = 20
UNDEFINED = "n/a"


@dataclass(frozen=True)
class Number:
    """A value with its rounded spelling: people read `text`, spreadsheets get `value`."""

    value: float
    text: str


Cell = str | Number
T = TypeVar("T")
Columns = dict[str, Callable[[T], Cell]]  # each heading, with what a record shows under it


@dataclass(frozen=True)
class LazyRows(Sequence[Sequence[Cell]]):
    """Rows that are worded only if they are shown, for a table that may have millions."""

    size: int
    row: Callable[[int], Sequence[Cell]]

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, at: Any) -> Any:
        rows = range(self.size)[at]
        return [self.row(i) for i in rows] if isinstance(at, slice) else self.row(rows)


@dataclass(frozen=True)
class Table:
    """Columns that hold a `Number` align right; the rest align left and may wrap."""

    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    title: str = ""
    name: str = ""  # a title that a terminal can do without
    centred: bool = False  # numbers, as in a table with stars and parentheses
    footer: int = 0  # how many of the last rows stand under a rule

    @classmethod
    def of(cls, columns: Columns[T], records: Iterable[T], title: str = "", name: str = "") -> "Table":
        """Make a row of each record."""
        return cls(list(columns), [[cell(record) for cell in columns.values()] for record in records], title, name)

    def without_blanks(self) -> "Table":
        """Leave out the columns in which every cell is empty or undefined."""
        columns = enumerate(zip(*self.rows, strict=True))
        if not (used := [c for c, cells in columns if set(map(text_of, cells)) - {"", UNDEFINED}]):
            return self
        headings, *rows = ([row[c] for c in used] for row in (self.headings, *self.rows))
        return replace(self, headings=list(map(text_of, headings)), rows=rows)

    def is_numeric(self, column: int) -> bool:
        return any(isinstance(row[column], Number) for row in self.rows)

    def texts(self) -> Iterator[list[str]]:
        """Yield the headings, then each row."""
        yield list(self.headings)
        yield from ([text_of(cell) for cell in row] for row in self.rows)


@dataclass(frozen=True)
class Paragraph:
    text: str
    title: str = ""


@dataclass(frozen=True)
class Verbatim:
    """Text whose line breaks and spacing matter, such as worked arithmetic."""

    lines: Sequence[str]
    title: str = ""


Part = Paragraph | Table | Verbatim


@dataclass(frozen=True)
class Document:
    title: str  # what was asked; a terminal leaves it out
    headline: str  # the answer
    parts: Sequence[Part]
    notes: Sequence[Note]
    # The next three are for a report that is sent to someone.
    methods: str = ""  # definitions, rows, folds and seed
    sentence: str = ""  # the result as a paper would put it
    command: str = ""  # what was typed to get it
    brief_parts: Sequence[Part] | None = None  # for a terminal or notebook, where `parts` would run to pages

    def closing(self) -> list[Part]:
        """List the sections that follow the notes."""
        prose = {"For a paper": self.sentence, "Methods": self.methods}
        sections: list[Part] = [Paragraph(text, title) for title, text in prose.items() if text]
        return [*sections, Verbatim([self.command], "To reproduce")] if self.command else sections

    def briefly(self) -> "Document":
        return self if self.brief_parts is None else replace(self, parts=self.brief_parts, brief_parts=None)

    def abridged(self) -> "Document":
        if self.brief_parts is not None:
            return self.briefly()
        parts = [short for part in self.parts[:_MOST_PARTS] for short in _abridged(part)]
        if (hidden := len(self.parts) - _MOST_PARTS) > 0:
            parts.append(Paragraph(f"{hidden:,} more parts are not shown. save() writes them all."))
        return replace(self, parts=parts)


def _abridged(part: Part) -> list[Part]:
    if not isinstance(part, Table) or len(part.rows) <= _MOST_ROWS:
        return [part]
    head, tail = part.rows[:20], part.rows[-max(part.footer, 5) :]
    hidden = f"{len(part.rows) - len(head) - len(tail):,} of these {len(part.rows):,} rows are not shown"
    gap = ["…", *[""] * (len(part.headings) - 1)]
    return [replace(part, rows=[*head, gap, *tail]), Paragraph(f"{hidden}. save() writes them all.")]


def text_of(cell: Cell) -> str:
    return cell if isinstance(cell, str) else cell.text

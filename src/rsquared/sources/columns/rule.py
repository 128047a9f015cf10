"""How a column is read, and all that bears on it: its own cells, the table's other columns, and the training rows."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rsquared.core.batch import Array, Column, Field, Kind, Labels
from rsquared.core.names import same_level
from rsquared.errors import DataError, ReadError, RSquaredError
from rsquared.results.record import Note
from rsquared.sources.columns.cells import TRUTHS, number_in, sort_cells
from rsquared.sources.columns.dates import DAY, DAY_FIRST, MONTH_FIRST, stamped_days
from rsquared.sources.columns.evidence import YEARS, CellCount, Evidence
from rsquared.sources.columns.numerals import SECONDS, Compound, Numeral, compound_of
from rsquared.sources.columns.stored import RawColumn, labels_of, spelled
from rsquared.sources.options import ReadOptions
from rsquared.wording import quoted

# Units that change how the cells are read.
FIRST_YEARS, MULTIPLES = "runs of years", "thousands and millions"


class ColumnProblem(NamedTuple):
    """Why a column cannot be used. Finding a row's line can be slow, so that waits until it is told."""

    what: str
    row: int | None = None
    way_out: str = ""
    error: type[RSquaredError] = DataError

    def told(self, locate: Callable[[int], str]) -> str:
        if self.row is None:
            return self.what
        place = locate(self.row)
        return f"{self.what} {'on' if place.startswith('line') else 'in'} {place}. {self.way_out}"


class ColumnRule(NamedTuple):
    """How to turn a column's cells into values."""

    field: Field
    options: ReadOptions
    decimal: str = "."
    unit: str = ""
    gap_codes: tuple[float, ...] = ()
    order: str = DAY_FIRST
    in_utc: bool = False
    stamp: str = ""
    gaps: frozenset[str] = frozenset()  # the markers that are missing, among labels
    aliases: Mapping[str, str] = {}  # from a spelling in lower case to its level
    codes: Mapping[str, float] | None = None  # what the levels of a coded column stand for, if not what they spell
    notes: tuple[Note, ...] = ()
    problem: ColumnProblem | None = None

    def with_note(self, code: str, message: str) -> "ColumnRule":
        return self._replace(notes=(*self.notes, Note(code, f"In {quoted(self.field.name)}, {message}")))

    def with_problem(self, what: str, cells: CellCount, way_out: str, unclear: bool = False) -> "ColumnRule":
        """Mark the column as unusable: as wrong, or if `unclear` as open to two readings."""
        told = f"Column {quoted(self.field.name)} {what} {cells.first}"
        return self._replace(problem=ColumnProblem(told, cells.row, way_out, ReadError if unclear else DataError))

    def apply(self, column: RawColumn) -> Column:
        if self.field.kind is Kind.TEXT:
            return self._labels(column)
        values = column.utc if self.in_utc and column.utc is not None else column.values
        if isinstance(values, Labels):
            values = self._values(values)[values.codes] if values.numbers is None else np.asarray(values)
        if column.numbers is not None:
            values = np.where(np.isnan(column.numbers), values, column.numbers)
        if self.stamp or self.field.kind is Kind.NUMBER:
            for code in (*self.options.missing_numbers, *self.gap_codes):
                if (marked := values == code).any():
                    values = np.where(marked, np.nan, values)
        return stamped_days(values, self.stamp) if self.stamp else values

    def _values(self, labels: Labels) -> Array:
        """The value of each name, and then NaN for the code -1."""
        cells = sort_cells(labels.names, self.options)
        if self.unit == FIRST_YEARS:
            return np.array(
                [float(found[1]) if found else np.nan for found in map(YEARS.fullmatch, [*cells.plain, ""])]
            )
        values = np.full(len(labels.names) + 1, np.nan)
        numeric = bool(self.stamp) or self.field.kind is Kind.NUMBER
        for form, positions in cells.forms:
            if isinstance(form, Numeral | Compound) != numeric:
                continue
            if self.unit == SECONDS and isinstance(form, Numeral):
                form = compound_of(cells.plain[positions[0]]) or form
            if isinstance(form, Numeral):
                values[positions] = form.values(cells.at(positions), self.decimal, self.unit == MULTIPLES)
            elif isinstance(form, Compound):
                scale = DAY if (form.unit, self.unit) == ("days", SECONDS) else 1  # "1 day, 2:00:00" beside "9:00:00"
                values[positions] = np.multiply(form.values(cells.at(positions)), scale)
            else:
                seconds, offsets = form.instants(cells.at(positions), self.order)
                values[positions] = (seconds - offsets if self.in_utc else seconds) / DAY
        for position in cells.words:
            word = cells.plain[position]
            values[position] = TRUTHS.get(word.lower(), number_in(word))
        return values

    def _level(self, name: str) -> str:
        level = self.aliases.get(name.casefold(), name)
        return level if self.codes is not None or same_level(name, level) else name

    def _labels(self, column: RawColumn) -> Labels:
        labels = all_as_text(column)
        gaps = self.gaps | self.options.missing_words
        names = list(labels.names)
        if column.kind is None:
            names = [unicodedata.normalize("NFC", name.strip()) for name in names]
            gaps |= {""}
        if self.aliases and column.kind is not Kind.TEXT:
            names = [name if name in gaps else self._level(name) for name in names]
        if names != labels.names or not gaps.isdisjoint(names) or len(set(names)) < len(names):
            merged = labels_of([None if name in gaps else name for name in names])
            labels = Labels(np.append(merged.codes, np.int32(-1))[labels.codes], merged.names)
        if self.codes is None:
            return labels
        numbers = [self.codes.get(name, name if name.isdecimal() else np.nan) for name in labels.names]
        return Labels(labels.codes, labels.names, np.array(numbers, float))


def all_as_text(column: RawColumn) -> Labels:
    """Spell out the cells that are stored as numbers."""
    values = column.values
    labels, numbers = (values, column.numbers) if isinstance(values, Labels) else (labels_of([]), values)
    if numbers is None:
        return labels
    distinct, codes = np.unique(numbers, return_inverse=True)
    names = [*labels.names, *map(spelled, distinct[~np.isnan(distinct)].tolist())]
    return Labels(np.where(np.isnan(numbers), labels.codes if len(labels) else -1, codes + len(labels.names)), names)


class TableConventions(NamedTuple):
    """What a table's columns have in common, which settles what one column alone leaves open."""

    separator: str = ""
    decimal: str = ""
    order: str = ""
    markers: frozenset[str] = frozenset()  # those that stand for missing numbers


class TrainingFormat(NamedTuple):
    """What the training rows settled about a column, which holds wherever new rows leave it open."""

    kind: Kind | None = None  # None for the training rows themselves
    decimal: str = ""
    unit: str = ""
    largest: float = 0  # the size of the largest number, if that is known
    order: str = ""
    stamp: str = ""
    gap_codes: tuple[float, ...] = ()
    levels: frozenset[str] = frozenset()  # the markers, such as NA, that were levels
    gaps: frozenset[str] = frozenset()  # and those that were not
    aliases: Mapping[str, str] = {}  # as in `ColumnRule`
    codes: Mapping[str, float] | None = None

    @property
    def bears_on_numbers(self) -> bool:
        """Whether even new cells that are stored as numbers need a decision."""
        return self.unit == "%" or bool(self.gap_codes) or self.codes is not None


class ColumnContext(NamedTuple):
    """One column whose rule is to be decided."""

    field: Field  # as it would be for numbers
    evidence: Evidence
    options: ReadOptions
    conventions: Callable[[], TableConventions]  # worked out only if needed
    training: TrainingFormat
    may_have_gap_codes: bool  # as the measurements in a file may, but not labels or the numbers in a frame

    def rule(self, kind: Kind) -> ColumnRule:
        return ColumnRule(self.field if kind is self.field.kind else replace(self.field, kind=kind), self.options)


def conventions_of(columns: Iterable[Evidence], separator: str) -> TableConventions:
    decimals: set[str] = set()
    ruled_out: set[str] = set()
    markers: set[str] = set()
    thousands = False
    for evidence in columns:
        if evidence.sort(Kind.NUMBER, Kind.DATE).cells > evidence.sort("word", "code", "measure").cells:
            decimals |= set() if evidence["stamp"] else evidence["decimal"].keys() - {""}
            ruled_out |= evidence["rules out"].keys()
            markers |= evidence["marker"].keys()
            thousands |= points_mark_thousands(evidence)
    decimal = "," if thousands and not decimals else _only(decimals)
    return TableConventions(separator, decimal, _only({DAY_FIRST, MONTH_FIRST} - ruled_out), frozenset(markers))


def points_mark_thousands(evidence: Evidence) -> bool:
    """Whether 1.085 stands among whole numbers such as 870, and nothing else in the column has a decimal mark."""
    points, hundreds = evidence["doubtful"].get("."), evidence["digits"].get(3)
    if not points or not hundreds or any(evidence["decimal"]) or max(evidence["digits"]) > 3:
        return False
    return 100 * hundreds.cells > evidence.size and any("." in cell[:3] for cell in points.examples)


def _only(choices: set[str]) -> str:
    return choices.pop() if len(choices) == 1 else ""

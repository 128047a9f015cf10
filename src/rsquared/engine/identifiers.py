"""Columns that only tell rows apart, or tell nothing: those that "." leaves out."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rsquared.core.batch import Batch, Column, Field, Kind, Labels
from rsquared.design.variables import as_levels, tallied
from rsquared.engine.passes.row_filter import gaps_in
from rsquared.engine.passes.scan import Scan
from rsquared.sources.dataset import Mapper, Source

MOST_COUNTED = 100_000  # levels of a column
_MOST_USEFUL = 20_000  # far more than a factor may have
_ID = re.compile(r"(?i:(.*[\W_])?(id|uid|uuid|nr)|(row|user|case|patient|subject|customer)id)|.*[a-z]I[dD]")
_UNNAMED = re.compile(r"(?i)|unnamed\W*\d*|\.\.\.\d+|row\W?_?names?|__index_level_\d+__")
_COUNTER = re.compile(r"(?i)#|(.*[\W_])?(no|num|number)\.?|index|idx|row|obs|observation|case|record|subject|s/?no?")
_SUBJECT = re.compile(r"(?i)subject|subj|participant|patient|person|individual|cluster|group|school|site|firm")
_TIME = re.compile(r"(?i)year|yr|quarter|qtr|month|week|day|hour|date|time|period|season|decade|wave")

IDENTIFIER, ROW_NUMBER, CONSTANT, EMPTY = "an identifier", "a row number", "constant", "empty"


def useless_columns(
    source: Source, glance: tuple[Mapping[str, Field], Batch], names: Sequence[str], mapper: Mapper
) -> dict[str, str]:
    """Return those of `names` that are no use as predictors, each with the reason."""
    fields, head = glance
    if head.size < 2:
        return {}
    # The first rows clear most columns; only the rest are worth a pass.
    doubtful = {name: column for name in names if not _is_measured(column := head[name])}
    reasons = {name: ROW_NUMBER for name, column in doubtful.items() if numbers_rows(fields[name], column)}
    suspects = [name for name, column in doubtful.items() if name not in reasons and _is_suspect(column)]
    if suspects:
        dataset = source.select(suspects, mapper)
        seen = Scan(dataset, [], mapper=mapper).reduce(
            lambda piece: {n: ColumnValues.of(piece.batch[n]) for n in suspects}
        )
        reasons |= {name: reason for name in suspects if (reason := _uselessness(seen[name]))}
    return {name: reasons[name] for name in names if name in reasons}


def group_candidates(fields: Mapping[str, Field], head: Batch) -> list[str]:
    """Return the columns that might name the subjects that rows were measured on."""
    return [
        name
        for name, field in fields.items()
        if field.kind is Kind.TEXT
        or (field.kind is Kind.NUMBER and (_ID.fullmatch(name) or _SUBJECT.fullmatch(name)) and _whole(head[name]))
    ]


def label_candidates(fields: Mapping[str, Field], head: Batch) -> list[str]:
    """Return the columns of text or whole numbers that are not, by their names or their values, times."""

    def is_label(field: Field, column: Any) -> bool:
        if field.kind is not Kind.NUMBER:
            return field.kind is Kind.TEXT
        return _whole(column) and not 1600 <= np.nanmin(column) <= np.nanmax(column) <= 2200

    return [name for name, field in fields.items() if not _TIME.search(name) and is_label(field, head[name])]


def sorting_columns(fields: Mapping[str, Field], head: Batch, fewest_runs: int = 4) -> list[str]:
    """Return the columns, other than times, that the first rows are sorted by: each value is one run of rows."""
    found = []
    for name in label_candidates(fields, head):
        codes = as_levels(head[name])[1]
        runs = 1 + np.count_nonzero(np.diff(codes))
        if fewest_runs <= runs <= len(codes) / 2 and runs == len(np.unique(codes)):
            found.append(name)
    return found


def is_sorted_by_label(source: Source) -> bool:
    """Return whether the table's first rows come one species, site or other group after another."""
    return bool(sorting_columns(*source.glance(), fewest_runs=2))


def _whole(column: Any) -> bool:
    present = column[~gaps_in(column)]
    return len(present) > 0 and bool((present == np.floor(present)).all())


def numbers_rows(field: Field, column: Any) -> bool:
    surely = field.unnamed or _UNNAMED.fullmatch(field.name) or _ID.fullmatch(field.name)
    if field.kind is not Kind.NUMBER or not (surely or _COUNTER.fullmatch(field.name)) or not _whole(column):
        return False
    values = np.unique(column[~gaps_in(column)])
    if len(values) < 0.9 * len(column) or (1800 <= values[0] <= values[-1] <= 2200 and not _ID.fullmatch(field.name)):
        return False
    return bool(surely or np.median(np.diff(values)) == 1)


def _is_measured(column: Column) -> bool:
    """Whether the ends of a column already show that it is neither constant nor a count of the rows."""
    return not isinstance(column, Labels) and (first := column.item(0)) % 1 > 0 and abs(first - column.item(-1)) > 0


def _is_suspect(column: Any) -> bool:
    if isinstance(column, Labels):
        return not 1 < np.count_nonzero(np.bincount(column.codes + 1)[1:]) <= (column.codes >= 0).sum() / 4
    return not (column[0] < column[-1] or np.fmin.reduce(column) < np.fmax.reduce(column))


@dataclass(frozen=True)
class ColumnValues:
    """How many values a column has, and their levels or their range."""

    count: int = 0
    levels: frozenset[str] = frozenset()  # no more are added once there are over MOST_COUNTED
    low: float = math.inf
    high: float = -math.inf

    @classmethod
    def of(cls, column: Column) -> "ColumnValues":
        present = column[~gaps_in(column)]
        if isinstance(present, Labels):
            return cls(len(present), frozenset(tallied(*as_levels(present))))
        return cls(len(present), frozenset(), present.min().item(), present.max().item()) if len(present) else cls()

    def __add__(self, other: "ColumnValues") -> "ColumnValues":
        levels = self.levels if len(self.levels) > MOST_COUNTED else self.levels | other.levels
        return ColumnValues(self.count + other.count, levels, min(self.low, other.low), max(self.high, other.high))


def _uselessness(values: ColumnValues) -> str | None:
    count, distinct = values.count, len(values.levels)
    if distinct <= 1 and not values.low < values.high:
        return CONSTANT if count else EMPTY
    # In a handful of rows, a true factor can also have more levels than half of them.
    return IDENTIFIER if distinct > min(count / 2, _MOST_USEFUL) and (distinct > 5 or distinct == count > 2) else None

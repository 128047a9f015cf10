"""How a table was understood."""

from dataclasses import dataclass

from rsquared.results.record import Record, Records, Result


@dataclass(frozen=True)
class ColumnSummary(Record):
    name: str
    kind: str  # "number", "date", "boolean" or "text"
    n_missing: int
    low: float | str | None  # of numbers, or of dates in ISO form
    high: float | str | None
    n_levels: int | None  # of text; None where there are too many to count
    levels: list[str]  # the first few
    problem: str | None  # the error that a job using this column would stop with
    label: str | None  # the variable label of an SPSS, Stata or SAS file


@dataclass(frozen=True, kw_only=True, repr=False)
class Inspection(Result):
    _view = "inspect"

    n: int
    n_complete: int  # rows with no gap
    format: str
    n_files: int
    columns: Records[ColumnSummary]

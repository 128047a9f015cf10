"""Seeing a table as every other call sees it."""

import warnings
from typing import TYPE_CHECKING, Any

from rsquared.api.keywords import takes_options
from rsquared.engine.passes.workers import on_threads
from rsquared.results.inspect import Inspection
from rsquared.sources.opening import open_typed, read_frame
from rsquared.sources.options import ReadOptions

if TYPE_CHECKING:
    import polars as pl


@takes_options
def read(data: Any, **reading: Any) -> "pl.DataFrame":
    """Return the table as it was understood, as a polars DataFrame.

    `data` is a path, a glob, a folder, a list of paths, "-", "example:NAME" or a table in memory. The options
    settle what the file leaves open.

    Numbers are Float64, or Int64 if too long for a float. Dates are Date or Datetime, true and false are Boolean,
    a categorical is an Enum, and every gap is null. A column that cannot be used, such as numbers with one stray
    word, stays text and gives a warning; a job that needs it raises an error. `inspect` lists the other decisions.

    >>> import rsquared as rs
    >>> penguins = rs.read("example:penguins")
    >>> penguins.shape, penguins["sex"].null_count()
    ((344, 8), 11)
    """
    frame, notes = read_frame(data, ReadOptions.among(reading), wall_clock=False, mapper=on_threads)
    for note in notes:
        if note.code == "column_trouble":
            warnings.warn(f"{note.message} The column was left as text.", stacklevel=4)
    return frame


@takes_options
def inspect(data: Any, **reading: Any) -> Inspection:
    """Return how a table was understood: its rows, each column's type, gaps and range, and what was decided.

    Takes what `read` takes, and streams files of any size. It does not raise over what a column holds:
    the error that a job would stop with is that column's `problem`.

    >>> import rsquared as rs
    >>> found = rs.inspect({"price": ["$1,200.50", "N/A", "$980.00"]})
    >>> price = found.columns[0]
    >>> price.kind, price.n_missing, price.high
    ('number', 1, 1200.5)
    """
    from rsquared.analysis import inspect as analysis

    return analysis.inspect(open_typed(data, ReadOptions.among(reading)))

"""A run of rows as typed columns: what sources produce and designs consume."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


class Kind(StrEnum):
    NUMBER = "number"
    DATE = "date"  # held as days since 1970-01-01
    BOOLEAN = "boolean"  # held as 0 and 1
    TEXT = "text"  # held as Labels


@dataclass(frozen=True)
class Field:
    """What a column holds, the same in every batch."""

    name: str
    kind: Kind
    levels: tuple[str, ...] | None = None  # a categorical's own order
    unnamed: bool = False  # the file gave it no heading, as R and pandas do for row numbers
    coded: bool = False  # text whose levels stand for numbers, as value labels and zero-padded codes do
    scale_problem: str = ""  # why those numbers are no scale
    title: str = ""  # the variable label of an SPSS, Stata or SAS file
    training_format: Any = field(default=None, compare=False, repr=False)  # the reader's record of how it was written
    ordered: bool = False  # its `levels` run from low to high

    @property
    def has_numbers(self) -> bool:
        """Whether arithmetic can be done on the column."""
        return self.kind is not Kind.TEXT or self.coded


@dataclass(frozen=True)
class Labels:
    """Text as positions in `names`, with -1 for missing. Each batch may have its own `names`."""

    codes: NDArray[np.signedinteger]
    names: Sequence[str]
    numbers: Array | None = None  # what each name stands for, in a `coded` column

    def __getitem__(self, rows: slice | Mask | Indices) -> "Labels":
        return Labels(self.codes[rows], self.names, self.numbers)

    def __len__(self) -> int:
        return len(self.codes)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        """Give numpy the numbers that the rows of a coded column stand for."""
        assert self.numbers is not None
        return np.append(self.numbers, np.nan)[self.codes]


# Numbers keep whatever real dtype they came in, so that nothing is copied whole; NaN is missing.
Column = NDArray[Any] | Labels


@dataclass(frozen=True)
class Batch:
    """Columns of equal length. Those that arrived side by side stay so, in `matrix`."""

    size: int
    columns: Mapping[str, Column]
    matrix: NDArray[Any] | None = None
    matrix_names: Mapping[str, int] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Column:
        if self.matrix is not None and name in self.matrix_names:
            return self.matrix[:, self.matrix_names[name]]
        return self.columns[name]

    def batches(self) -> Iterator["Batch"]:
        """Serve as a partition of a dataset."""
        yield self

    def take(self, rows: slice | Indices) -> "Batch":
        return Batch(
            len(range(self.size)[rows] if isinstance(rows, slice) else rows),
            {name: column[rows] for name, column in self.columns.items()},
            None if self.matrix is None else rows_of(self.matrix, rows),
            self.matrix_names,
        )


def rows_of(matrix: NDArray[Any], rows: slice | Indices) -> NDArray[Any]:
    """Return some rows of a matrix, by the route that is quickest for its order in memory."""
    if isinstance(rows, slice) or not (matrix.flags.c_contiguous or matrix.flags.f_contiguous):
        return matrix[rows]
    return matrix.T.take(rows, axis=1).T if matrix.flags.f_contiguous else matrix.take(rows, axis=0)

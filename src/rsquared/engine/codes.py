"""Numbers that put rows together: by a column's values, by a formula's grouping, or by blocks of time."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rsquared.core.batch import Array, Indices
from rsquared.core.intervals import RUNS
from rsquared.core.levels import Distinct
from rsquared.core.moments import Steps
from rsquared.core.multipass import drive
from rsquared.core.quantiles import Extent, ranked
from rsquared.design.groups import Grouping
from rsquared.engine.passes.row_filter import Piece
from rsquared.engine.passes.rows import Rows
from rsquared.engine.passes.scan import Scan
from rsquared.errors import DataError
from rsquared.wording import quoted

Labeller = Callable[[Piece], Indices]


@dataclass(frozen=True, eq=False)
class Codes:
    """Gives each row of a piece its position in `levels`."""

    name: str
    levels: Sequence[Any] | Array
    label: Labeller
    ordered: bool = False  # the levels follow each other in time
    are_copies: bool = False  # which, unlike declared groups, leave open whether the rows are a series

    @classmethod
    def learn(cls, scan: Scan, name: str, needed_by: str = "") -> "Codes":
        """Number a column's values in sorted order. The option `needed_by` takes no fewer than two of them."""
        grouping = Grouping([name], scan.dataset.fields)
        drive(grouping.learn(), lambda ask: scan.reduce(lambda piece: ask(piece.batch), 2**18))
        if needed_by and len(grouping) < 2:
            raise DataError(f"`{needed_by}` needs at least two different values, but {quoted(name)} has one.")
        return cls(name, np.asarray(grouping.levels, object).tolist(), partial(_of_grouping, grouping))

    @classmethod
    def of(cls, grouping: Grouping) -> "Codes":
        return cls(grouping.name, grouping.levels, partial(_of_grouping, grouping))

    def __len__(self) -> int:
        return len(self.levels)

    def __call__(self, piece: Piece) -> Indices:
        return self.label(piece)

    def paired_with(self, other: "Codes", piece: Piece) -> Indices:
        """Return a number for each row's pair of codes."""
        return self(piece) * len(other) + other(piece)

    def is_within(self, other: "Codes", scan: Scan) -> bool:
        """Return whether each of these levels goes with just one of the other's."""
        pairs = scan.reduce(lambda piece: Distinct.of(self.paired_with(other, piece))).keys
        return bool(np.diff(pairs // len(other)).all())


def looked_up(index: Indices, labels: Indices, piece: Piece) -> Indices:
    """Return the labels of a piece's rows, given those of the rows at the positions `index`."""
    return labels[np.searchsorted(index, piece.index)]


@dataclass(frozen=True)
class TimeColumn:
    """Each row's time: a column's value or, with no name, its place in the file."""

    name: str | None = None

    def __call__(self, piece: Piece) -> Array:
        return np.asarray(piece.index if self.name is None else piece.batch[self.name], dtype=float)

    def check(self, scan: Scan) -> None:
        if self.name is not None and not scan.dataset.fields[self.name].has_numbers:
            raise DataError(
                f"`--time` needs dates or numbers, but {quoted(self.name)} is text. "
                "If it holds dates, say how they are written with `--date-format`."
            )

    def orders(self, rows: Rows) -> bool:
        """Return whether each row has a time of its own, and they run one way."""
        if self.name is None:
            return True
        steps = rows.scan.reduce(lambda piece: Steps.of(self(piece)[:, None]))
        return max(steps.ups[0], steps.downs[0]) == rows.scan.tally.used - 1

    def blocks(self, scan: Scan, last_ranks: Callable[[int], Iterable[int]]) -> Codes:
        """Cut the rows, in order of time, after the ranks that are given for their count.

        Rows that share a time share a block, or the present would predict itself. A level is its block's last time.
        """
        self.check(scan)
        extent = scan.reduce(lambda piece: Extent.of(self(piece)))
        last_times = np.unique(drive(ranked(self, extent, list(last_ranks(extent.count))), scan.reduce))
        return Codes(self.name or "", last_times, partial(_block_of, self, last_times), ordered=True)

    def runs(self, scan: Scan, count: int = RUNS) -> Codes:
        """Return blocks of about equal size."""
        return self.blocks(scan, lambda rows: ((rows * run - 1) // count for run in range(1, count + 1)))


def _of_grouping(grouping: Grouping, piece: Piece) -> Indices:
    return grouping.codes(piece.batch)


def _block_of(time: TimeColumn, last_times: Array, piece: Piece) -> Indices:
    return np.searchsorted(last_times, time(piece))

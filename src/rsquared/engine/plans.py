"""Which rows are held out, and which rows predict them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np

from rsquared.core.batch import Array, Column, Indices, Labels, Mask
from rsquared.core.levels import Distinct
from rsquared.core.merging import all_but_each, merge, merged
from rsquared.core.moments import Steps
from rsquared.core.multipass import drive
from rsquared.core.quantiles import Extent, ranked
from rsquared.core.seeded import uniform
from rsquared.core.summary import Summary
from rsquared.design.groups import Grouping
from rsquared.design.variables import tallied
from rsquared.engine.passes.row_filter import Piece
from rsquared.engine.passes.rows import Block, Rows, checked
from rsquared.engine.passes.scan import Scan
from rsquared.errors import DataError
from rsquared.wording import quoted

T = TypeVar("T")
Labeller = Callable[[Piece], Indices]
TIME_BLOCKS = 10


@dataclass(frozen=True)
class Codes:
    """The values of a column, numbered in sorted order."""

    name: str
    levels: Sequence[Any]

    @classmethod
    def learn(cls, scan: Scan, name: str) -> "Codes":
        return cls(name, sorted(scan.reduce(lambda piece: _distinct(piece.batch[name]), 2**18)))

    def __len__(self) -> int:
        return len(self.levels)

    def __call__(self, piece: Piece) -> Indices:
        column = piece.batch[self.name]
        if isinstance(column, Labels):
            return np.array([self._positions.get(name, -1) for name in column.names], np.intp)[column.codes]
        if len(self) < 10_000:
            return np.searchsorted(self._numbers, column)
        present, codes = np.unique(column, return_inverse=True)  # searching in order stays in the cache
        return np.searchsorted(self._numbers, present)[codes]

    def is_within(self, other: "Codes", scan: Scan) -> bool:
        """Return whether each of these values goes with just one of the other column's."""
        pairs = scan.reduce(lambda piece: Distinct.of(self(piece) * len(other) + other(piece))).keys
        return bool(np.diff(pairs // len(other)).all())

    @cached_property
    def _positions(self) -> dict[Any, int]:
        return {level: i for i, level in enumerate(self.levels)}

    @cached_property
    def _numbers(self) -> Array:
        return np.array(self.levels)


@dataclass(frozen=True)
class GroupingCodes(Codes):
    """The levels of one of a formula's groupings, which the design has learnt already."""

    grouping: Grouping

    @classmethod
    def of(cls, grouping: Grouping) -> "GroupingCodes":
        return cls(grouping.name, range(len(grouping)), grouping)

    def __call__(self, piece: Piece) -> Indices:
        return self.grouping.codes(piece.batch)


def _distinct(column: Column) -> set[Any]:
    if isinstance(column, Labels):
        return set(tallied(column.names, column.codes))
    values = np.sort(column)
    return set(values[np.append(True, values[1:] != values[:-1])].tolist())


def dealt(ranks: Indices, folds: int, seed: int) -> Indices:
    """Deal ranks to folds like cards, each round from a seeded random fold, so that sizes differ by 1 at most."""
    rounds = ranks // folds
    first, last = rounds.min(), rounds.max()
    draws = (
        uniform(np.arange(first, last + 1), seed)[rounds - first]
        if last - first < len(ranks)
        else uniform(rounds, seed)
    )
    turned = ranks + (draws * folds).astype(np.intp)
    return turned - turned // folds * folds  # numpy divides by a constant far faster than it takes remainders


def ranks_of(piece: Piece) -> Indices:
    assert piece.ranks is not None, "the scan must be numbered first"
    return piece.ranks


@dataclass(frozen=True)
class RandomFolds:
    ranks: Labeller
    folds: int
    seed: int

    def __call__(self, piece: Piece) -> Indices:
        return dealt(self.ranks(piece), self.folds, self.seed)


@dataclass(frozen=True)
class Trainer:
    """For models that need the rows themselves: which of a block's rows train each of some scored folds."""

    fold: Labeller | None
    trains: Callable[[Indices, int], Mask]

    def __call__(self, block: Block, scored: Iterable[int]) -> Iterator[tuple[int, Mask]]:
        folds = np.zeros(len(block), np.intp) if self.fold is None else self.fold(block.piece)
        return ((k, self.trains(folds, k)) for k in scored)


class Plan:
    """Folds numbered from 0, each predicted from all the others."""

    _trains: np.ufunc = np.not_equal  # of a row's fold and the fold that is scored
    _only: int | None = None

    def __init__(
        self,
        rows: Rows,
        method: str,
        description: str,
        folds: int = 1,
        fold: Labeller | None = None,
        groups: Codes | None = None,
    ) -> None:
        self.rows = self.scored_rows = rows
        self.method, self.description = method, description
        self.folds, self.fold = folds, fold
        # The interval's independent units, if they are not rows.
        self.unit: Labeller | None = groups
        self.units = len(groups or ())
        self.units_are_copies = False  # which, unlike declared groups, leave open whether the rows are a series

    def by_fold(self, work: Callable[[Block], T]) -> dict[int, T]:
        """Return the merge of `work` over each fold's rows."""
        return dict(sorted(self.rows.reduce(partial(_each_fold, self.fold, work), self.folds).items()))

    def training(self, parts: dict[int, T]) -> dict[int, T]:
        """Return, for each fold that can be scored, the merge of the parts that train it."""
        return dict(zip(parts, all_but_each(list(parts.values())), strict=True))

    def scored_training(self, parts: dict[int, T]) -> dict[int, T]:
        """Return the same for only those folds that this plan scores."""
        return {k: rest for k, rest in self.training(parts).items() if self._only in (None, k)}

    @property
    def scored_folds(self) -> list[int]:
        return list(self.scored_training(dict.fromkeys(range(self.folds), 0)))

    @property
    def trainer(self) -> Trainer:
        return Trainer(self.fold, self._trains)

    def without(self, row: int) -> "Plan":
        """Return the same plan with one of the scored rows left out, by its position in the dataset."""
        return self._scoring(self.scored_rows.without(row))

    def of_one_fold(self, fold: int, rows: Rows) -> "Plan":
        """Return the plan that scores just one of these folds, on the same rows with other values."""
        plan = self._scoring(rows)
        plan._only = fold
        return plan

    def _scoring(self, rows: Rows) -> "Plan":
        plan = copy(self)
        plan.scored_rows = rows
        if self.scored_rows is self.rows:
            plan.rows = rows
            for cached in ("summaries", "training_summaries"):
                vars(plan).pop(cached, None)
        return plan

    def summarise(self) -> None:
        """Summarise each fold, and merge them, so that the fit to all rows needs no pass of its own."""
        self.rows.summary = checked(merged(self.summaries.values()))

    @cached_property
    def summaries(self) -> dict[int, Summary]:
        return {0: self.rows.summary} if self.fold is None else self.by_fold(Block.summary)

    @cached_property
    def training_summaries(self) -> dict[int, Summary]:
        return self.scored_training(self.summaries)


class LeaveOneOut(Plan):
    """One fold, in which a model predicts each row from all the others by a shortcut of its own."""

    def __init__(self, rows: Rows) -> None:
        super().__init__(rows, "loo", "leave-one-out")


class TestSet(Plan):
    """One fold of other rows, predicted from all of these."""

    _trains = np.equal

    def __init__(self, rows: Rows, test: Rows) -> None:
        super().__init__(rows, "test", "test set")
        self.scored_rows = test

    def training(self, parts: dict[int, T]) -> dict[int, T]:
        return parts


class Forward(Plan):
    """Fold 0 is the earlier half. The rest is cut into blocks, each predicted from all before it."""

    _trains = np.less

    def __init__(self, rows: Rows, time: "TimeColumn", description: str) -> None:
        time.check(rows.scan)
        self.time = time
        extent = rows.scan.reduce(lambda piece: Extent.of(time(piece)))
        half = (extent.count + 1) // 2
        ends = [half - 1 + (extent.count - half) * i // TIME_BLOCKS for i in range(TIME_BLOCKS + 1)]
        # Rows that share a time share a block, or the present would predict itself.
        self.last_times = np.unique(drive(ranked(time, extent, ends), rows.scan.reduce))
        super().__init__(rows, "time", description, len(self.last_times), partial(block_of, time, self.last_times))
        self.unit, self.units = self.fold, self.folds

    def training(self, parts: dict[int, T]) -> dict[int, T]:
        return dict(zip(list(parts)[1:], accumulate(parts.values(), merge), strict=False))


def block_of(time: Callable[[Piece], Array], last_times: Array, piece: Piece) -> Indices:
    return np.searchsorted(last_times, time(piece))


@dataclass(frozen=True)
class TimeColumn:
    """Each row's time: a column's value or, with no name, its place in the file."""

    name: str | None = None

    def orders(self, rows: Rows) -> bool:
        """Return whether each row has a time of its own, and they run one way."""
        if self.name is None:
            return True
        steps = rows.scan.reduce(lambda piece: Steps.of(self(piece)[:, None]))
        return max(steps.ups[0], steps.downs[0]) == rows.scan.tally.used - 1

    def check(self, scan: Scan) -> None:
        if self.name is not None and not scan.dataset.fields[self.name].has_numbers:
            raise DataError(
                f"`--time` needs dates or numbers, but {quoted(self.name)} is text. "
                "If it holds dates, say how they are written with `--date-format`."
            )

    def __call__(self, piece: Piece) -> Array:
        return np.asarray(piece.index if self.name is None else piece.batch[self.name], dtype=float)


def split(fold: Labeller | None, block: Block) -> Iterator[tuple[int, Block]]:
    if fold is None:
        yield 0, block
        return
    for k, rows in rows_by_label(fold(block.piece)):
        yield k, block.take(rows)


def rows_by_label(labels: Indices) -> Iterator[tuple[int, Indices]]:
    """Yield each label below 2¹⁶ that occurs, with its rows in order."""
    order = np.argsort(labels.astype(np.uint16), kind="stable")  # a radix sort, for 16 bits
    counts = np.bincount(labels)
    ends = np.cumsum(counts)
    return ((k, order[ends[k] - counts[k] : ends[k]]) for k in np.flatnonzero(counts).tolist())


def _each_fold(fold: Labeller | None, work: Callable[[Block], T], block: Block) -> dict[int, T]:
    return {k: work(part) for k, part in split(fold, block)}

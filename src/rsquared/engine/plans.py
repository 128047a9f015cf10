"""Which rows are held out, and which rows predict them."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate
from typing import TypeVar

import numpy as np

from rsquared.core.batch import Indices, Mask
from rsquared.core.merging import all_but_each, merge, merged
from rsquared.core.seeded import uniform
from rsquared.core.summary import Summary
from rsquared.engine.codes import Codes, Labeller, TimeColumn
from rsquared.engine.passes.row_filter import Piece
from rsquared.engine.passes.rows import Block, Rows, checked

T = TypeVar("T")
TIME_BLOCKS = 10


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
        units: Codes | None = None,
    ) -> None:
        self.rows = self.scored_rows = rows
        self.method, self.description = method, description
        self.folds, self.fold = folds, fold
        self.units = units  # the interval's independent units, if they are not rows

    @property
    def groups(self) -> Codes | None:
        """The groups that are held out whole, if there are any."""
        return None if self.units is None or self.units.ordered else self.units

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

    def __init__(self, rows: Rows, time: TimeColumn, description: str) -> None:
        self.time, blocks = time, time.blocks(rows.scan, _last_ranks)
        self.start = float(blocks.levels[0])  # the last time that is not scored
        super().__init__(rows, "time", description, len(blocks), blocks, blocks)

    def training(self, parts: dict[int, T]) -> dict[int, T]:
        return dict(zip(list(parts)[1:], accumulate(parts.values(), merge), strict=False))


def _last_ranks(rows: int) -> Iterator[int]:
    half = (rows + 1) // 2
    return (half - 1 + (rows - half) * i // TIME_BLOCKS for i in range(TIME_BLOCKS + 1))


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

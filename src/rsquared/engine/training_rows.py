"""Many passes over all the rows, or over the training rows of each fold."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from rsquared.core.batch import Indices, Mask
from rsquared.core.merging import merged
from rsquared.core.multipass import Passes, adapted, drive, together
from rsquared.engine.passes.rows import Block, Rows
from rsquared.engine.passes.workers import on_threads
from rsquared.engine.plans import Plan, Trainer
from rsquared.errors import LimitError

T = TypeVar("T")
# Runs a function on every part of some rows, and merges the results.
Reducer = Callable[[Callable[[Any], Any]], Any]
MOST_HELD = 5 * 10**8  # numbers, which take 4 GB
_WORTH_THREADS = 30_000  # rows


class RepeatedPasses:
    """Rows that are `held` are read once and kept in memory while they are fitted. Otherwise each pass reads them."""

    def __init__(self, rows: Rows, held: bool) -> None:
        self.rows, self.held = rows, held

    def reducer(self, prepare: Callable[[Block], Any] = Block.detached) -> Reducer:
        """Return a way to make passes over what `prepare` makes of each block."""
        if self.held:
            return _over(list(self.rows.stream(Block.detached)), prepare)
        return lambda work: self.rows.reduce(partial(_prepared, prepare, work))

    def fold_reducers(self, plan: Plan, prepare: Callable[[Block], Any]) -> Iterator[tuple[int, Reducer]]:
        """Yield the same for the training rows of each fold in turn."""
        trainer = plan.trainer
        blocks = list(plan.rows.stream(partial(_with_folds, trainer))) if self.held else []
        for k in plan.scored_folds:
            if self.held:
                yield k, _over([block.take(np.flatnonzero(trainer.trains(own, k))) for block, own in blocks], prepare)
            else:
                yield k, partial(_read_again, plan.rows, partial(_trains, trainer, k), prepare)

    def fit_each_fold(self, plan: Plan, calculation: Callable[[], Passes[T]]) -> dict[int, T]:
        """Make a calculation on each fold's training rows. If they must be read, all the folds share each pass."""
        if self.held:
            return {k: drive(calculation(), reduce) for k, reduce in self.fold_reducers(plan, Block.detached)}
        each = [restricted(calculation(), partial(_trains, plan.trainer, k)) for k in plan.scored_folds]
        return dict(zip(plan.scored_folds, drive(together(each), plan.rows.reduce), strict=True))


def can_hold(rows: Rows) -> bool:
    return rows.count <= _most_rows(rows)


def check_can_hold(rows: Rows, what: str, advice: str) -> None:
    """Refuse, before any fitting, a model that needs more rows in memory than the limit allows."""
    if not can_hold(rows):
        limit = f"with these columns the limit is {_most_rows(rows):,} rows, and there are {rows.count:,}"
        raise LimitError(f"{what} the rows in memory: {limit}. {advice}")


def _most_rows(rows: Rows) -> int:
    return MOST_HELD // (rows.design.width + 2 * len(rows.design.groupings) + 3)


def restricted(calculation: Passes[T], chosen: Callable[[Block], Mask]) -> Passes[T]:
    """Make a calculation on only those rows of each block that `chosen` marks."""
    return adapted(calculation, partial(_on_chosen, chosen))


def _on_chosen(chosen: Callable[[Block], Mask], work: Callable[[Block], Any], block: Block) -> Any:
    rows = np.flatnonzero(chosen(block))
    return work(block if len(rows) == len(block) else block.take(rows)) if len(rows) else None


def _over(blocks: Sequence[Block], prepare: Callable[[Block], Any]) -> Reducer:
    blocks = [block for block in blocks if len(block)]
    # Each part sums over all the levels, so they are few. Their number never depends on the machine.
    size = -(-len(blocks) // min(sum(map(len, blocks)) // _WORTH_THREADS + 1, 8))
    groups = [blocks[start : start + size] for start in range(0, len(blocks), size)]
    parts = list(on_threads(lambda group: prepare(Block.joined(list(group)) if group[1:] else group[0]), groups))
    return lambda work: merged(on_threads(work, parts))


def _prepared(prepare: Callable[[Block], Any], work: Callable[[Any], Any], block: Block) -> Any:
    return work(prepare(block))


def _read_again(rows: Rows, chosen: Callable[[Block], Mask], prepare: Callable[[Block], Any], work: Any) -> Any:
    return rows.reduce(partial(_on_chosen, chosen, partial(_prepared, prepare, work)))


def _with_folds(trainer: Trainer, block: Block) -> tuple[Block, Indices]:
    return block.detached(), np.zeros(len(block), np.intp) if trainer.fold is None else trainer.fold(block.piece)


def _trains(trainer: Trainer, fold: int, block: Block) -> Mask:
    return next(trainer(block, [fold]))[1]

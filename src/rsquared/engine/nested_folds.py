"""Rows cut by the fold that scores them and by the fold that tunes on them. A training set is some cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rsquared.core.batch import Array, Indices, Mask, rows_of
from rsquared.core.merging import merged
from rsquared.core.moments import Moments
from rsquared.core.multipass import Passes, drive
from rsquared.core.wide_summary import WideSummary, pooled
from rsquared.design.layout import Layout
from rsquared.engine.codes import Labeller
from rsquared.engine.passes.row_filter import Piece
from rsquared.engine.passes.rows import Block, Rows, checked
from rsquared.engine.plans import Forward, Plan, RandomFolds, ranks_of, rows_by_label

T = TypeVar("T")
CellSet = tuple[int, ...] | None  # cells; None stands for all
_CellOf = Callable[[Piece], Indices | None]

TUNING_FOLDS = 10
_TIME_BLOCKS = 20  # also the most tuning folds of any kind


class Observations(NamedTuple):
    """One model's view of a block."""

    x: Array
    y: Array
    offset: Array | None
    weights: Array | None
    cells: Indices | None = None

    @classmethod
    def of(cls, layout: Layout, block: Block, cells: Indices | None = None) -> "Observations":
        offset = None if layout.offset is None else block.column(layout.offset)
        return cls(block.columns(layout.columns), block.column(layout.response), offset, block.weights, cells)

    @classmethod
    def joined(cls, parts: Sequence["Observations"]) -> "Observations":
        return cls(*(None if each[0] is None else np.concatenate(each) for each in zip(*parts, strict=True)))  # type: ignore[arg-type]

    def take(self, rows: Indices) -> "Observations":
        x = rows_of(self.x, rows)
        return Observations(x, *(None if column is None else column[rows] for column in self[1:4]))  # type: ignore[arg-type]

    def of_columns(self, columns: Indices) -> "Observations":
        """Return the same rows with only some of the columns, which are given in order."""
        if len(columns) == self.x.shape[1]:
            return self
        return self._replace(x=self.x.take(columns, axis=1) if self.x.flags.c_contiguous else self.x[:, columns])

    def within(self, chosen: CellSet) -> "Observations":
        if chosen is None or self.cells is None:
            return self
        return self.take(self.is_within(chosen).nonzero()[0])

    def is_within(self, chosen: tuple[int, ...]) -> Mask:
        assert self.cells is not None
        wanted = np.zeros(max(chosen[-1], self.cells.max()) + 1, bool)
        wanted[list(chosen)] = True
        return wanted[self.cells]

    def plus_offset(self, linear: Array) -> Array:
        return linear if self.offset is None else linear + self.offset

    def less_offset(self, linear: Array) -> Array:
        return linear if self.offset is None else linear - self.offset

    def weighted(self, values: Array) -> Array:
        return values if self.weights is None else values * self.weights

    def total(self, values: Array) -> float:
        return float(values.sum() if self.weights is None else np.dot(values, self.weights))


@dataclass(frozen=True)
class TuningFolds:
    fold: Labeller
    forward: bool = False

    @classmethod
    def like(cls, plan: Plan | None, rows: Rows, seed: int) -> "TuningFolds":
        """Return folds that keep to whatever the plan keeps to: time, given folds or groups."""
        if isinstance(plan, Forward):
            return cls(plan.time.runs(rows.scan, _TIME_BLOCKS), forward=True)
        if plan is not None and plan.method == "folds" and plan.fold is not None and plan.folds > 2:
            return cls(RandomFolds(plan.fold, TUNING_FOLDS, seed))
        if plan is not None and plan.groups:
            return cls(RandomFolds(plan.groups, TUNING_FOLDS, seed))
        return cls(RandomFolds(ranks_of, TUNING_FOLDS, seed))


class NestedFolds:
    is_checked = False  # the response is known to be within the family's range

    def __init__(self, rows: Rows, layout: Layout, plan: Plan | None, tuning: TuningFolds | None) -> None:
        self.rows, self.layout, self.plan, self.tuning = rows, layout, plan, tuning
        self._label = partial(_cell_of, plan.fold if plan else None, tuning.fold if tuning else None)
        self._parts = max(plan.folds if plan else 1, TUNING_FOLDS if tuning else 1)

    def run(self, passes: Passes[T]) -> T:
        """Make the passes, whose questions are functions of a `Observations`."""
        return drive(passes, self.reduce)

    def reduce(self, work: Callable[[Observations], Any], parts: int = 1) -> Any:
        return self.rows.reduce(partial(_on_table, self.layout, self._label, work), parts)

    @cached_property
    def summaries(self) -> dict[int, WideSummary]:
        """Of the columns, and the response less any offset."""
        if self.layout.columns or self.layout.offset is not None:
            self.summaries = dict(sorted(self.reduce(partial(each_cell, _summary), self._parts).items()))
        else:
            self.summaries = {cell: WideSummary.of_moments(moments) for cell, moments in self.responses.items()}
        checked(self._whole)
        return self.summaries

    @cached_property
    def responses(self) -> dict[int, Moments]:
        if self.layout.offset is not None or not self.layout.columns:
            return dict(sorted(self.reduce(_responses).items()))
        return {cell: summary.moments(len(self.layout.columns)) for cell, summary in self.summaries.items()}

    def survey(self, check: Callable[[Array], None], stride: int) -> Observations | None:
        """In one pass, check the response, find `responses`, and gather one row in `stride`, unless that is 0."""
        responses, parts = self.rows.reduce(partial(_survey, self.layout, self._label, check, stride))
        self.responses = dict(sorted(responses.items()))
        return Observations.joined(parts) if parts else None

    def of_response_alone(self) -> "NestedFolds":
        """Return the same cells for a model with no columns or offset, which then needs no pass of its own."""
        folds = NestedFolds(self.rows, self.layout.without_terms(offset=False), self.plan, self.tuning)
        folds.responses, folds.is_checked = self.responses, True
        return folds

    def summary(self, chosen: CellSet) -> WideSummary:
        return pooled([self.summaries[cell] for cell in chosen]) if chosen else self._whole

    @cached_property
    def _whole(self) -> WideSummary:
        return pooled(list(self.summaries.values()))

    def response(self, chosen: CellSet) -> Moments:
        return merged(self.responses[cell] for cell in chosen or self.responses)

    def training_sets(self) -> dict[int, CellSet]:
        assert self.plan is not None
        if self.plan.fold is None:
            return {0: None}
        folds = _grouped(list(self.responses), lambda cell: cell // _TIME_BLOCKS)
        return {k: tuple(sorted(cells)) for k, cells in self.plan.scored_training(folds).items()}

    def tuning_splits(self, chosen: CellSet) -> list[tuple[CellSet, CellSet]]:
        """Return, for each tuning fold within a training set, the cells to fit and the cells to score."""
        assert self.tuning is not None
        folds = list(_grouped(chosen or list(self.summaries), lambda cell: cell % _TIME_BLOCKS).values())
        splits: list[tuple[CellSet, CellSet]] = []
        for i in range(len(folds) // 2 if self.tuning.forward else 0, len(folds)):
            if others := folds[:i] + ([] if self.tuning.forward else folds[i + 1 :]):
                splits.append((tuple(sorted(merged(others))), tuple(folds[i])))
        return splits


def _grouped(cells: Sequence[int], key: Callable[[int], int]) -> dict[int, list[int]]:
    groups: dict[int, list[int]] = {}
    for cell in cells:
        groups.setdefault(key(cell), []).append(cell)
    return dict(sorted(groups.items()))


def _cell_of(outer: Labeller | None, inner: Labeller | None, piece: Piece) -> Indices | None:
    if outer is None:
        return None if inner is None else inner(piece)
    return outer(piece) * _TIME_BLOCKS + (0 if inner is None else inner(piece))


def _on_table(layout: Layout, label: _CellOf, work: Callable[[Observations], Any], block: Block) -> Any:
    return work(Observations.of(layout, block, label(block.piece)))


def _survey(
    layout: Layout, label: _CellOf, check: Callable[[Array], None], stride: int, block: Block
) -> tuple[dict[int, Moments], list[Observations]]:
    data = Observations.of(layout, block, label(block.piece))
    check(data.y)
    sample = [data.take(np.flatnonzero(block.index % stride == 0))] if stride else []
    return _responses(data), [part for part in sample if len(part.y)]


def each_cell(work: Callable[[Observations], T], data: Observations) -> dict[int, T]:
    if data.cells is None:
        return {0: work(data)}
    return {cell: work(data.take(rows)) for cell, rows in rows_by_label(data.cells)}


def _summary(data: Observations) -> WideSummary:
    return WideSummary.of(data.x, data.less_offset(data.y), data.weights)


def _responses(data: Observations) -> dict[int, Moments]:
    return each_cell(lambda part: Moments.of(part.y, part.weights), data._replace(x=data.x[:, :0]))

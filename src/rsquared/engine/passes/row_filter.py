"""Sifting a batch down to its usable rows: those with every value, and with a weight above 0."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rsquared.core.batch import Array, Batch, Indices, Labels, Mask
from rsquared.core.merging import merge
from rsquared.wording import quoted

WHERE = "(where)"  # a computed column that has a gap in each row that `--where` leaves out
_NOT_MISSING = "That is not the same as missing: correct it, or leave it empty."


@dataclass(frozen=True)
class Piece:
    """Some usable rows, in order."""

    batch: Batch
    weights: Array | None
    start: int  # the position in the dataset of the batch that they came from
    kept: Indices | None  # their positions in that batch, unless they are all of it
    before: int = 0  # how many usable rows come before these; known from a scan's second pass on
    ranks: Indices | None = None  # from `Scan.number`

    @property
    def index(self) -> Indices:
        """Each row's position in the dataset."""
        return self.start + (np.arange(self.batch.size) if self.kept is None else self.kept)

    def where(self, usable: Mask) -> "Piece":
        """Return the piece with only the rows that are marked."""
        if usable.all():
            return self
        rows = np.flatnonzero(usable)
        weights = None if self.weights is None else self.weights[rows]
        ranks = None if self.ranks is None else self.ranks[rows]
        kept = rows if self.kept is None else self.kept[rows]
        return Piece(self.batch.take(rows), weights, self.start, kept, self.before, ranks)


@dataclass(frozen=True)
class Tally:
    used: int
    missing: dict[str, int]
    weightless: int
    ruled_out: dict[str, int] = field(default_factory=dict)  # by a `RowRule`'s reason

    def __add__(self, other: "Tally") -> "Tally":
        missing, ruled_out = merge(self.missing, other.missing), merge(self.ruled_out, other.ruled_out)
        return Tally(self.used + other.used, missing, self.weightless + other.weightless, ruled_out)


@dataclass(frozen=True)
class RowRule:
    """A further reason to drop rows that have all their values."""

    reason: str  # to follow "3 have"
    drops: Callable[[Batch], Mask]


class LocatedFault(Exception):
    """A BadRow whose row is a position in the dataset."""


@dataclass(frozen=True)
class RowFilter:
    required: tuple[str, ...]
    weights: str | None
    second_stratum: Callable[[Batch], Mask] | None = None
    rules: tuple[RowRule, ...] = ()

    def apply(self, batch: Batch, start: int, whole: bool, before: int = 0) -> tuple[Piece, Tally]:
        """Sift a batch, unless it is known to be `whole`. `start` and `before` are as in a `Piece`."""
        weights = None if self.weights is None else np.asarray(batch[self.weights], dtype=float)
        piece = Piece(batch, weights, start, None, before)
        if whole:
            return piece, Tally(batch.size, {}, 0)
        piece, tally = self._complete(piece)
        for rule in self.rules:
            if tally.used and (left := (piece := piece.where(~rule.drops(piece.batch))).batch.size) < tally.used:
                tally = replace(tally, used=left, ruled_out=tally.ruled_out | {rule.reason: tally.used - left})
        return piece, tally

    def _complete(self, piece: Piece) -> tuple[Piece, Tally]:
        batch = piece.batch
        names, rows = self._doubtful(piece)
        if not len(rows):
            return piece, Tally(batch.size, {}, 0)
        columns, places = {name: batch[name][rows] for name in names}, piece.start + rows
        gaps = {name: gaps_in(column) for name, column in columns.items()}
        if WHERE in gaps:  # those rows' other gaps are of no interest
            gaps = {name: gap if name == WHERE else gap & ~gaps[WHERE] for name, gap in gaps.items()}
        weights = np.ones(len(rows)) if piece.weights is None else piece.weights[rows]
        complete = ~np.any([np.zeros(len(rows), bool), *gaps.values()], axis=0)
        kept, usable = complete & (weights != 0), np.ones(batch.size, bool)
        for name, column in columns.items():
            if not isinstance(column, Labels):
                _refuse(np.isinf(column) & kept, places, f"Column {quoted(name)} is infinite", _NOT_MISSING)
        negative = (weights < 0) & ~gaps.get(WHERE, np.False_)
        _refuse(negative, places, f"The weight in {quoted(self.weights)} is negative", "Weights are 0 or more.")
        usable[rows] = kept
        missing = {name: count for name, gap in gaps.items() if (count := int(np.count_nonzero(gap)))}
        return piece.where(usable), Tally(int(np.count_nonzero(usable)), missing, int((complete & ~kept).sum()))

    def ranked(self, piece: Piece, next_ranks: Indices) -> Piece:
        ranks = np.arange(piece.batch.size) + next_ranks[0]
        seconds = 0
        if self.second_stratum is not None:
            second = self.second_stratum(piece.batch)
            so_far = np.cumsum(second)
            ranks, seconds = np.where(second, so_far - 1 + next_ranks[1], ranks - so_far), so_far[-1]
        next_ranks += [piece.batch.size - seconds, seconds]
        return replace(piece, ranks=ranks)

    @np.errstate(all="ignore")
    def _doubtful(self, piece: Piece) -> tuple[list[str], Indices]:
        """Return the columns and the rows that may hold a gap, an infinity or a weight that is not above 0.

        Products are the fastest way to read the columns.
        """
        batch, matrix = piece.batch, piece.batch.matrix
        names, apart, clear = [], list(self.required), [] if piece.weights is None else [piece.weights > 0]
        if matrix is not None and matrix.shape[1] <= 4 * len(apart):
            apart = [name for name in apart if name not in batch.matrix_names]
            sums = np.dot(matrix, np.ones(matrix.shape[1], matrix.dtype)) if matrix.dtype.kind == "f" else 0
            if not (finite := np.isfinite(sums)).all():
                names, clear = [name for name in self.required if name in batch.matrix_names], [*clear, finite]
        for name in apart:
            if not _is_whole(column := batch[name]):
                names.append(name)
                clear.append(column.codes >= 0 if isinstance(column, Labels) else np.isfinite(column))
        return names, np.flatnonzero(~np.all(clear, axis=0)) if clear else np.empty(0, np.intp)


def _is_whole(column: Any) -> bool:
    if isinstance(column, Labels):
        return column.codes.min() >= 0
    return column.dtype.kind != "f" or math.isfinite(np.dot(column, column))


def gaps_in(column: Any) -> Mask:
    return column.codes < 0 if isinstance(column, Labels) else np.isnan(column)


def _refuse(faulty: Mask, places: Indices, problem: str, advice: str) -> None:
    if faulty.any():
        raise LocatedFault(int(places[faulty.argmax()]), problem, advice)

"""A scan seen through a design: blocks of numbers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from rsquared.core.batch import Array, Batch, Indices, Mask, rows_of
from rsquared.core.seeded import row_keys
from rsquared.core.summary import Summary
from rsquared.design.design import Design
from rsquared.design.groups import Grouping
from rsquared.engine.passes.row_filter import Piece
from rsquared.engine.passes.scan import Scan
from rsquared.errors import LimitError

_KEPT_CELLS = 2**23  # a design this small is encoded once
_LARGEST = 1e140
_RUN = 64  # the neighbouring rows that a sample takes together
_SAMPLE_ROWS, _SAMPLE_CELLS = 2**13, 2**18  # wide rows cost more to check, so fewer are taken


@dataclass(frozen=True)
class Block:
    """Rows of the design: all of a piece, or those of it at `chosen`."""

    x: Array
    y: Array  # responses and offsets
    weights: Array | None
    piece: Piece
    chosen: Indices | None = None
    codes: Indices | None = None  # (groupings, rows); −1 is a level that training did not have

    def __len__(self) -> int:
        return len(self.y)

    @property
    def index(self) -> Indices:
        return self.piece.index if self.chosen is None else self.piece.index[self.chosen]

    @property
    def batch(self) -> Batch:
        """The table's own columns, for these rows."""
        return self.piece.batch if self.chosen is None else self.piece.batch.take(self.chosen)

    def column(self, number: int | None) -> Array:
        """Return a response or offset, by its number in a layout. An offset that it does not have is 0."""
        return np.broadcast_to(0.0, len(self)) if number is None else self.y[:, number - self.x.shape[1]]

    def columns(self, numbers: list[int]) -> Array:
        if numbers == list(range(len(numbers))):
            return self.x[:, : len(numbers)]
        return self.x[:, numbers]

    def levels(self, grouping: Grouping) -> Indices:
        assert self.codes is not None
        return self.codes[grouping.place]

    def take(self, rows: Indices) -> "Block":
        weights = None if self.weights is None else self.weights[rows]
        chosen = rows if self.chosen is None else self.chosen[rows]
        codes = None if self.codes is None else self.codes.take(rows, axis=1)
        return Block(rows_of(self.x, rows), rows_of(self.y, rows), weights, self.piece, chosen, codes)

    def detached(self) -> "Block":
        """Return the same numbers without the batch that they came from, light enough to return from a worker."""
        piece = Piece(Batch(len(self), {}), self.weights, 0, self.index)
        return Block(self.x, self.y, self.weights, piece, None, self.codes)

    @classmethod
    def joined(cls, blocks: list["Block"]) -> "Block":
        """Return detached blocks as one, which shares no memory with the table."""
        index = np.concatenate([block.index for block in blocks])
        x, y = (np.concatenate([getattr(block, name).T for block in blocks], axis=1).T for name in "xy")
        weights, codes = (
            None if getattr(blocks[0], name) is None else np.hstack([getattr(block, name) for block in blocks])
            for name in ("weights", "codes")
        )
        return cls(x, y, weights, Piece(Batch(len(y), {}), weights, 0, index), None, codes)

    def summary(self) -> Summary:
        return Summary.of(self.x, self.y, self.weights)

    def weighted(self, values: Any) -> Array:
        return values if self.weights is None else values * self.weights


class Rows:
    """Work is a function of a block. It may run on any thread or machine, so it returns all that it finds."""

    def __init__(self, scan: Scan, design: Design, has_response: bool = True, omitted: int | None = None) -> None:
        self.scan, self.design, self._omitted = scan, design, omitted
        small = scan.dataset.in_memory and scan.dataset.size * (design.width + 1) <= _KEPT_CELLS
        scan.expect_width(design.width)
        self._encoder = _Encoder(design, has_response, {} if small else None, omitted)
        self.is_sorted_by_label: Callable[[], bool] = bool  # a study, which sees the whole table, can tell
        self._wants_sample = False

    @property
    def count(self) -> int:
        return self.scan.tally.used - (self._omitted is not None)

    def without(self, row: int) -> "Rows":
        """Return all but one of these rows, by its position in the dataset. The others keep their folds."""
        return Rows(self.scan, self.design, self._encoder.has_response, row)

    def changed_by(self, change: Callable[[Piece], Piece]) -> "Rows":
        """Return the same rows with other values."""
        rows = Rows(self.scan, self.design, self._encoder.has_response, self._omitted)
        rows._encoder = replace(rows._encoder, change=change)
        return rows

    @cached_property
    def summary(self) -> Summary:
        return checked(self.reduce(Block.summary))

    @cached_property
    def log_weights(self) -> float:
        """Σ ln w, which a normal likelihood needs."""
        if self.scan.row_filter.weights is None:
            return 0.0
        return self.reduce(lambda block: float(np.log(block.weighted(1.0)).sum()))

    def reduce(self, work: Callable[[Block], Any], parts: int = 1) -> Any:
        """Return the merge of `work` on every block. Work that splits blocks into `parts` gets larger ones."""
        if self._wants_sample:
            self._wants_sample = False
            size = min(max(_SAMPLE_CELLS // (self.design.width + 1), _SAMPLE_ROWS // 4), _SAMPLE_ROWS)
            period = _RUN * max(self.scan.dataset.size // size, 1)
            result, taken = self.reduce(lambda block: (work(block), [_sampled(block, period).detached()]), parts)
            block = Block.joined(taken)
            self.sample = RowSample(block, (np.diff(block.index // period) == 0) | (period == _RUN))
            return result
        return self.scan.reduce(partial(self._encoder.apply, work), self._block_rows(parts))

    def want_sample(self) -> None:
        """Make the next pass take `sample` too, which saves a pass of its own."""
        self._wants_sample = "sample" not in vars(self)

    @cached_property
    def sample(self) -> "RowSample":
        self._wants_sample = True
        self.reduce(bool)
        return self.sample

    @property
    def is_tabulated(self) -> bool:
        """Whether the rows are a table of counts written out, whose neighbours are alike without being a series."""
        if self.scan.dataset.is_written_out:
            return True
        block = self.sample.block
        keys = row_keys([*block.x.T, *block.y.T], len(block))
        runs = 1 + np.count_nonzero(np.diff(keys))
        # A series of a few states also repeats its rows, but it keeps returning to each.
        return bool(runs < len(keys) / 2 and runs <= 4 * len(np.unique(keys)))

    def stream(self, work: Callable[[Block], Any], parts: int = 1) -> Iterator[Any]:
        """Yield the results of `work`, block by block and in order, for outputs with a value a row."""
        listing = partial(self._encoder.apply, lambda block: [work(block)])
        for results in self.scan.stream(listing, self._block_rows(parts)):
            yield from results or []

    def _block_rows(self, parts: int) -> int:
        # Small enough to stay in cache, yet tall enough that merging factors is a small part of the work.
        width = self.design.width + 2
        cached = min(400_000 * parts, 1_200_000) // width
        return min(max(cached, 64 * width * parts), max(3_000_000 // width, 2 * width))


@dataclass(frozen=True)
class RowSample:
    """Rows for checks that need not see them all: runs of neighbours, spread evenly by position."""

    block: Block
    follows: Mask  # for each row after the first, whether it is in the same run as the one before


def _sampled(block: Block, period: int) -> Block:
    """Return the runs that start at each multiple of `period`."""
    if period == _RUN:
        return block
    if block.piece.kept is not None:
        return block.take(np.flatnonzero(block.index % period < _RUN))
    places = (np.arange(-(block.piece.start % period), len(block), period)[:, None] + np.arange(_RUN)).ravel()
    return block.take(places[(places >= 0) & (places < len(block))])


@dataclass(frozen=True)
class _Encoder:
    design: Design
    has_response: bool
    kept: dict[tuple[int, int], tuple[Array, Array, Indices | None]] | None
    omitted: int | None
    change: Callable[[Piece], Piece] | None = None

    def apply(self, work: Callable[[Block], Any], piece: Piece) -> Any:
        if self.omitted is not None and not (piece := piece.where(piece.index != self.omitted)).batch.size:
            return None
        piece = self.change(piece) if self.change else piece
        key = (piece.start, piece.batch.size)
        encoded = (self.kept or {}).get(key) or (
            self.design.x(piece.batch),
            self.design.y(piece.batch, not self.has_response),
            self.design.codes(piece.batch),
        )
        if self.kept is not None:
            self.kept[key] = encoded
        x, y, codes = encoded
        return work(Block(x, y, piece.weights, piece, None, codes))


def checked(summary: Summary) -> Summary:
    """Refuse values whose squares float64 cannot hold."""
    sizes = np.abs(summary.factor).max(axis=0)
    sizes = sizes[sizes != 0]
    if not 1 / _LARGEST < sizes.min() <= sizes.max() < _LARGEST:
        raise LimitError("A column varies by more than 1e140 or by less than 1e-140. Change its units.")
    return summary

"""The bins from which bootstrap samples (Efron, 1979) are drawn, so that one pass over the rows serves them all.

Rows, or whole groups, go at random into a few hundred bins, and each bin is summarised. A sample draws bins with
replacement, so with no more rows than bins this is the ordinary bootstrap. Rows in time order stay in blocks.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from rsquared.core.batch import Array, Indices
from rsquared.core.multipass import drive
from rsquared.core.quantiles import Extent, ranked
from rsquared.core.seeded import uniform
from rsquared.engine.passes.row_filter import Piece
from rsquared.engine.passes.rows import Rows
from rsquared.engine.plans import Codes, Labeller, Plan, block_of, ranks_of

MOST_BINS = 500


def random_bins(rows: Rows, groups: Codes | None, seed: int) -> Plan:
    """Make random bins of whole `groups`, or of single rows if there are none."""
    if groups is None:
        rows.scan.number()
    unit, units = (ranks_of, rows.count) if groups is None else (groups, len(groups))
    return _bins(rows, unit if units <= MOST_BINS else partial(_scattered, unit, seed), min(units, MOST_BINS))


def blocks_in_time(rows: Rows, time: Callable[[Piece], Array]) -> Plan:
    """Make about √n runs of √n rows, so that both grow with the data (Carlstein, 1986)."""
    extent = rows.scan.reduce(lambda piece: Extent.of(time(piece)))
    count = min(math.isqrt(extent.count), MOST_BINS)
    ends = [extent.count * (block + 1) // count - 1 for block in range(count)]
    last_times = np.unique(drive(ranked(time, extent, ends), rows.scan.reduce))
    return _bins(rows, partial(block_of, time, last_times), len(last_times))


def _bins(rows: Rows, bin_of: Labeller, count: int) -> Plan:
    return Plan(rows, "bootstrap", "bootstrap", count, bin_of)


def _scattered(unit: Labeller, seed: int, piece: Piece) -> Indices:
    # Bins of equal size, like folds, would make the bins of a sorted file too much alike.
    return (uniform(unit(piece), seed) * MOST_BINS).astype(np.intp)

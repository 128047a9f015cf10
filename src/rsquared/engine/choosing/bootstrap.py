"""The bins from which bootstrap samples (Efron, 1979) are drawn, so that one pass over the rows serves them all.

Rows, or whole groups, go at random into a few hundred bins, and each bin is summarised. A sample draws bins with
replacement, so with no more rows than bins this is the ordinary bootstrap. Rows in time order stay in blocks.
"""

import math
from functools import partial

import numpy as np

from rsquared.core.batch import Indices
from rsquared.core.seeded import uniform
from rsquared.engine.codes import Codes, Labeller, TimeColumn
from rsquared.engine.passes.row_filter import Piece
from rsquared.engine.passes.rows import Rows
from rsquared.engine.plans import Plan, ranks_of

MOST_BINS = 500


def random_bins(rows: Rows, groups: Codes | None, seed: int) -> Plan:
    """Make random bins of whole `groups`, or of single rows if there are none."""
    if groups is None:
        rows.scan.number()
    unit, units = (ranks_of, rows.count) if groups is None else (groups, len(groups))
    return _bins(rows, unit if units <= MOST_BINS else partial(_scattered, unit, seed), min(units, MOST_BINS))


def blocks_in_time(rows: Rows, time: TimeColumn) -> Plan:
    """Make about √n runs of √n rows, so that both grow with the data (Carlstein, 1986)."""
    runs = time.runs(rows.scan, min(math.isqrt(rows.count), MOST_BINS))
    return _bins(rows, runs, len(runs))


def _bins(rows: Rows, bin_of: Labeller, count: int) -> Plan:
    return Plan(rows, "bootstrap", "bootstrap", count, bin_of)


def _scattered(unit: Labeller, seed: int, piece: Piece) -> Indices:
    # Bins of equal size, like folds, would make the bins of a sorted file too much alike.
    return (uniform(unit(piece), seed) * MOST_BINS).astype(np.intp)

"""The bins from which bootstrap samples (Efron, 1979) are drawn, so that one pass over the rows serves them all.

Rows, or whole groups, go at random into a few hundred bins, and each bin is summarised. A sample draws bins with
replacement, so with no more rows than bins this is the ordinary bootstrap. Rows in time order stay in blocks.
"""

import math
from functools import partial

import numpy as np

from rsquared.core.batch import Indices
from rsquared.core.seeded import uniform
from rsquared.engine.codes import Codes, Labeller
from rsquared.engine.passes.row_filter import Piece
from rsquared.engine.passes.rows import Rows
from rsquared.engine.plans import Forward, Plan, ranks_of

MOST_BINS = 500


def bootstrap_bins(rows: Rows, plan: Plan | None, group: str | None, seed: int) -> tuple[Plan, str]:
    """Return the bins as a plan's folds, and what they hold. `plan` is the one by which the rows were validated."""
    if isinstance(plan, Forward):
        # There are about √n runs of √n rows, so that both grow with the data (Carlstein, 1986).
        runs = plan.time.runs(plan.rows.scan, min(math.isqrt(plan.rows.count), MOST_BINS))
        return Plan(plan.rows, "bootstrap", "bootstrap", len(runs), runs), "blocks of time"
    groups = None if group is None else Codes.learn(rows.scan, group)
    if groups is None:
        rows.scan.number()
    unit, units = (ranks_of, rows.count) if groups is None else (groups, len(groups))
    bin_of = unit if units <= MOST_BINS else partial(_scattered, unit, seed)
    bins = Plan(rows, "bootstrap", "bootstrap", min(units, MOST_BINS), bin_of)
    return bins, "rows" if group is None else f"groups of {group}"


def _scattered(unit: Labeller, seed: int, piece: Piece) -> Indices:
    # Bins of equal size, like folds, would make the bins of a sorted file too much alike.
    return (uniform(unit(piece), seed) * MOST_BINS).astype(np.intp)

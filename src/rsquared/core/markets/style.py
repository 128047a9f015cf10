"""Sharpe's (1992) style weights."""

import numpy as np

from rsquared.core.batch import Array
from rsquared.core.summary import triangular


def style_weights(y: Array, x: Array) -> Array:
    """Weights of at least 0 that sum to 1 and minimise the variance of y − x·weights."""
    from scipy.optimize import nnls

    # As the weights sum to 1, y − x·w = gaps·w. Minimising ‖gaps·v‖² + (Σv − 1)² over v ≥ 0 gives a multiple
    # of that w, exactly and with no penalty to tune (Lawson and Hanson's least-distance problem).
    gaps = y[:, None] - x
    gaps = triangular(gaps - gaps.mean(axis=0))  # which has the same norms, in a few rows
    gaps /= np.linalg.norm(gaps) or 1
    multiple, _ = nnls(np.vstack([gaps, np.ones(x.shape[1])]), np.r_[np.zeros(len(gaps)), 1])
    return multiple / multiple.sum()

"""Every subset's RSS, by plane rotations applied to many factors at once (after Smith and Bremner, 1989).

A triangular factor gives the factors both with and without its first column. To take the column in, strike out the
first row and column. To leave it out, rotate the first row into the others. Most subsets differ only in the last few
terms, where the factors are tiny, so a subset costs a few dozen operations.
"""

from collections.abc import Sequence

import numpy as np

from rsquared.core.batch import Array, Indices, Mask
from rsquared.core.subsets.terms import Terms

CACHED_CELLS = 1 << 17
_FEW = 20  # factors for each column of a term, below which a QR of each is quicker than rotating them together


def every_rss(factors: Array, widths: Indices) -> Array:
    """Turn (problems, m, m) factors into the (2^terms, problems) RSS. Bit t of a row's number is term t."""
    return _descend(np.moveaxis(factors, 0, -1), widths.tolist())


def work_of(widths: Indices) -> float:
    """Count the pairs of cells that `every_rss` rotates for one problem."""
    left = widths.sum() - np.cumsum(widths) + 1.0
    return float(np.ldexp(widths * left * (left + 1) / 2, np.arange(len(widths)).clip(max=100)).sum())


def allowed(terms: Terms) -> Mask:
    """Mark the subsets that hold everything that their terms need."""
    table = np.ones((2,) * len(terms), dtype=bool)
    for pair in np.argwhere(terms.needs):
        np.moveaxis(table.T, pair, (0, 1))[1, 0] = False
    return table.ravel()


def _descend(states: Array, widths: Sequence[int]) -> Array:
    count = states.shape[-1]
    if len(widths) <= 1:  # nothing follows, so only y's column matters
        without = np.einsum("ij,ij->j", states[:, -1], states[:, -1])
        return np.stack([without, np.square(states[-1, -1])][: len(widths) + 1])
    if count > 1 and states.size > CACHED_CELLS:
        halves = np.array_split(states, 2, axis=-1)
        return np.concatenate([_descend(half, widths) for half in halves], axis=-1)
    return _descend(branched(states, widths[0]), widths[1:]).reshape(-1, count)


def branched(states: Array, width: int) -> Array:
    """Return the factors without the first term, then those with it. Cells below the diagonal are never read."""
    size, count = len(states) - width, states.shape[-1]
    branches = np.empty((size, size, 2 * count))
    for row in range(size):
        branches[row, row:, :count] = branches[row, row:, count:] = states[width + row, width + row :]
    if count < _FEW * width:
        rows = np.triu(np.moveaxis(states, -1, 0))[..., width:]
        branches[..., :count] = np.asarray(np.linalg.qr(rows, mode="r")).transpose(1, 2, 0)
        return branches
    for spare in states[:width, width:].copy():
        for row in range(size):
            _rotate(branches[row, row:, :count], spare[row:])
    return branches


def _rotate(row: Array, spare: Array) -> None:
    """Rotate the pair in place so that `row` takes up the first cell of `spare`."""
    length = np.sqrt(np.square(row[0]) + np.square(spare[0]))
    if len(row) > 1:
        cosine, sine = row[0] / length, spare[0] / length
        given = sine * row[1:]
        row[1:] *= cosine
        row[1:] += sine * spare[1:]
        spare[1:] *= cosine
        spare[1:] -= given
    row[0] = length

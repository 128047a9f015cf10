"""All that least squares needs to know about some rows, in a size that does not depend on their number."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from rsquared.core.batch import Array, Indices, Mask
from rsquared.core.moments import Moments

# Cross-products lose about 1/λ of float64's precision, λ being the least eigenvalue of their unit-diagonal form.
_SAFE_EIGENVALUE = 2e-4
_MENDABLE_EIGENVALUE = 1e-9  # down to this, a second round wins the digits back
_MANY_ROWS = 2048  # from which that is quicker than a QR
_NARROW, _RUN = 32, 512  # up to this many columns are multiplied in runs of this many rows
_TILE = 64  # rows
_FEW_CELLS = 4096  # below this a QR costs less than checking whether it can be avoided


@dataclass(frozen=True)
class Summary:
    """The upper-triangular `factor` R of √w·[1, x − shift, y − shift]: R'R is the rows' cross-product.

    Columns are numbered as in [x, y], so column j is `factor[:, j + 1]`. A constant column is shifted by
    its value, which makes the factor's column exactly zero when, and only when, the column is constant.
    """

    count: int
    shift: Array
    factor: Array

    @classmethod
    def of(cls, x: Array, y: Array, weights: Array | None = None) -> "Summary":
        """Summarise at least one row. `y` is one column or several."""
        y = y.reshape(len(y), -1)
        # A row that outweighs all the others together is where the means are.
        sample: slice | list[int] = slice(None, None, max(1, len(y) // 5))
        if weights is not None and 2 * weights.max() > weights.sum():
            sample = [int(weights.argmax())]
        shift, width = np.concatenate([_middle(x[sample]), _middle(y[sample])]), x.shape[1]
        x, sides = shifted(x, shift[:width]), np.ones((1 + y.shape[1], len(y)))
        np.subtract(y.T, shift[width:, None], out=sides[1:])
        if weights is not None:
            roots = np.sqrt(weights)
            x *= roots[:, None]
            sides *= roots
        return cls(len(y), shift, triangular(x, sides))

    @classmethod
    def of_moments(cls, moments: Moments) -> Self:
        """Return the summary of one column."""
        root = math.sqrt(moments.weight)
        factor = np.array([[root, root * moments.excess], [0, math.sqrt(moments.squares)]])
        return cls(moments.count, np.array([moments.shift]), factor)

    def __add__(self, other: "Summary") -> "Summary":
        heavier, lighter = (self, other) if self.weight >= other.weight else (other, self)
        stacked = np.concatenate([heavier.factor, lighter.about(heavier.shift)])
        return Summary(self.count + other.count, heavier.shift, triangular(stacked))

    @property
    def weight(self) -> float:
        return float(self.factor[0, 0] ** 2)

    @property
    def means(self) -> Array:
        return self.shift + self.factor[0, 1:] / self.factor[0, 0]

    @property
    def centred(self) -> Array:
        """The factor of the columns about their weighted means."""
        return self.factor[1:, 1:]

    def about(self, shift: Array | float) -> Array:
        """Return the factor for another shift; 0 gives that of the raw columns."""
        factor = self.factor.copy()
        factor[0, 1:] += factor[0, 0] * (self.shift - shift)
        return factor

    def squares(self, column: int, about: float | None = None) -> float:
        """Return Σw(v − about)² of one column, by default about its mean."""
        spread = self.factor[1:, column + 1]
        if about is None:
            return float(spread @ spread)
        gap = self.factor[0, column + 1] + self.factor[0, 0] * (self.shift[column] - about)
        return float(spread @ spread + gap**2)

    def moments(self, column: int) -> Moments:
        excess = float(self.factor[0, column + 1] / self.factor[0, 0])
        return Moments(self.count, self.weight, float(self.shift[column]), excess, self.squares(column))

    def pick(self, columns: Sequence[int] | Indices, target: int, offset: int | None = None) -> "Summary":
        """Return the summary of these columns followed by `target`, less the `offset` column if there is one."""
        wanted = [*columns, target]
        if offset is None and wanted == list(range(len(self.factor) - 1)) and len(wanted) == len(self.shift):
            return self
        chosen = np.array([-1, *wanted])
        factor, shift = self.factor[:, chosen + 1], self.shift[chosen[1:]]
        if offset is not None:
            factor[:, -1] -= self.factor[:, offset + 1]
            shift[-1] -= self.shift[offset]
        return Summary(self.count, shift, householder(factor))


def householder(matrix: Array) -> Array:
    """Return the square triangular factor of any matrix."""
    width = matrix.shape[1]
    factor, reflected = np.zeros((width, width)), np.linalg.qr(matrix, mode="raw")[0].T[:width]
    np.copyto(factor[: len(reflected)], reflected, where=_upper_triangle(width)[: len(reflected)])
    return factor


@lru_cache(maxsize=8)
def _upper_triangle(width: int) -> Mask:
    return ~np.tri(width, k=-1, dtype=bool)


def shifted(x: Array, shift: Array) -> Array:
    """Return x − shift. Many rows of a C array are taken at a time, as numpy is slow to loop over each short one."""
    if len(x) < _MANY_ROWS or x.size <= len(x) or not x.flags.c_contiguous:
        return x - shift
    result, tiled, rest = np.empty(x.shape), np.tile(shift, _TILE), len(x) % _TILE
    np.subtract(x[:rest], shift, out=result[:rest])
    np.subtract(x[rest:].reshape(-1, len(tiled)), tiled, out=result[rest:].reshape(-1, len(tiled)))
    return result


def triangular(matrix: Array, sides: Array | None = None) -> Array:
    """Return the same factor as `householder`, from the cross-product where that is safe.

    The first row of `sides` is a column that comes before the matrix's own, and the others come after. They are kept
    apart because joining them to a C array takes longer than the cross-product does.
    """
    sides = np.empty((0, len(matrix))) if sides is None else sides
    rows, width = len(matrix), matrix.shape[1] + len(sides)
    if rows * width < _FEW_CELLS or rows <= width:
        return householder(_joined(matrix, sides))
    with np.errstate(over="ignore", invalid="ignore"):
        cross = _bordered(_cross_product(matrix), np.dot(sides, matrix), np.dot(sides, sides.T))
    empty = np.flatnonzero(cross.diagonal() == 0)
    if len(empty):  # a sum of squares can also be 0 by underflow
        matrix, sides = _joined(matrix, sides), sides[:0]
        if matrix[:, empty].any():
            return householder(matrix)
    if (factor := _cholesky(cross, empty, _SAFE_EIGENVALUE)) is not None:
        return factor
    matrix, is_tall = _joined(matrix, sides), rows >= max(_MANY_ROWS, 10 * width)
    if not is_tall or len(empty) or (rough := _cholesky(cross, empty, _MENDABLE_EIGENVALUE)) is None:
        return householder(matrix)
    # The rough factor makes the columns nearly orthonormal, and theirs is safe (Yamamoto and others, 2015).
    whitened = np.dot(np.linalg.inv(rough).T, matrix.T).T
    return np.dot(np.linalg.cholesky(_cross_product(whitened)).T, rough)


def _joined(matrix: Array, sides: Array) -> Array:
    return np.concatenate([sides[:1], matrix.T, sides[1:]]).T if len(sides) else matrix


def _bordered(middle: Array, between: Array, corners: Array) -> Array:
    """Return the cross-product of `_joined`, from those of the matrix, of the sides with it, and of the sides."""
    if not len(corners):
        return middle
    return _joined(_joined(middle, between).T, _joined(between, corners))


def _middle(rows: Array) -> Array:
    return np.sort(rows, axis=0)[len(rows) // 2]


def _cross_product(matrix: Array) -> Array:
    rows, width = matrix.shape
    rest = rows % _RUN if 1 < width <= _NARROW and rows >= _MANY_ROWS else rows
    # np.dot lets other threads run, which the @ operator does not do for one small output.
    cross = np.dot(matrix[:rest].T, matrix[:rest])
    if rest < rows:
        # BLAS has far quicker code for small general products than for narrow symmetric ones, so a row is kept apart.
        runs, first = matrix[rest:].T.reshape(width, -1, _RUN).transpose(1, 0, 2), matrix[:, 0]
        cross[1:] += (runs[:, 1:] @ runs.mT).sum(axis=0)
        cross[0] = np.append(np.dot(first, first), cross[1:, 0])
    return cross


def _cholesky(cross: Array, empty: Indices, least_eigenvalue: float) -> Array | None:
    cross[empty, empty] = 1
    if not 1e-280 < cross.diagonal().min() <= cross.diagonal().max() < 1e280:
        return None
    lowered = cross.copy()
    lowered.flat[:: len(cross) + 1] *= 1 - least_eigenvalue
    try:
        np.linalg.cholesky(lowered)  # succeeds only if every eigenvalue is above the least
    except np.linalg.LinAlgError:
        return None
    factor = np.asarray(np.linalg.cholesky(cross).T, float)
    factor[empty, empty] = 0
    return factor

"""Least squares from a summary."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rsquared.core.batch import Array, Indices, Mask
from rsquared.core.summary import Summary, householder, shifted

# A column depends on earlier ones when they leave less than this share of its length about its mean...
_DEPENDENT = 1e-10
# ...or, below this share, no more than the rounding of the raw values would leave.
_SUSPECT = 1e-4
_ROUNDING = 2 * np.finfo(float).eps


@dataclass(frozen=True)
class Solution:
    """The fit of a summary's last column on its others. Methods take x with those other columns."""

    count: int
    intercept: bool
    shift: Array  # of x and y: about their means with an intercept, 0 without
    kept: Indices  # the columns of x that do not depend on earlier ones
    factor: Array  # triangular, of [1 if intercept, kept x, y] less the shift
    solved: Array  # the coefficients of that factor's columns
    inverse: Array  # of the factor without y
    aliases: Array  # (factor's columns, other columns of x): how the former make up the latter
    alias_scale: Array  # how far a row may stray from that by rounding

    @property
    def rank(self) -> int:
        return len(self.solved)

    @property
    def rss(self) -> float:
        return float(self.factor[-1, -1] ** 2)

    @property
    def effects(self) -> Array:
        """Each kept column's sum of squares, given those before it."""
        return self.factor[self.intercept : -1, -1] ** 2

    @cached_property
    def aliased(self) -> Indices:
        return _others(self.kept, len(self.shift) - 1)

    @cached_property
    def positions(self) -> Indices:
        """Where each coefficient stands in a list of the intercept and all the columns."""
        return np.concatenate([[0], self.kept + 1])[not self.intercept :]

    def placed(self, values: Array, missing: float = np.nan) -> Array:
        """Spread a value for each coefficient over the intercept and all the columns."""
        spread = np.full(len(self.shift), missing, float)
        spread[self.positions] = values
        return spread

    @cached_property
    def coefficients(self) -> Array:
        """The intercept, if any, then the kept columns' slopes."""
        coefficients = self._unshifted(self.solved)
        coefficients[: self.intercept] += self.shift[-1]
        return coefficients

    @cached_property
    def covariance_root(self) -> Array:
        """W, with WW' the coefficients' covariance for an error variance of 1."""
        return self._unshifted(self.inverse)

    def predict(self, x: Array) -> Array:
        return self.shift[-1] + self._apply(self.solved, x)

    def residuals(self, x: Array, y: Array) -> Array:
        return (y - self.shift[-1]) - self._apply(self.solved, x)

    def whitened(self, x: Array) -> Array:
        """Return the rows, as (rank, n), in the basis in which the training columns are orthonormal."""
        return self._apply(self.inverse, x)

    def residuals_and_leverage(self, x: Array, y: Array) -> tuple[Array, Array]:
        """Return both, from one product. The leverage is that of a row of weight 1."""
        matrix, level, constant = self._influence
        product = matrix @ self._inputs(x).T
        leverage = np.einsum("ij,ij->j", product[2:], product[2:])
        leverage += product[1]
        leverage += constant
        residuals = y - self.shift[-1]
        residuals -= product[0]
        residuals -= level
        return residuals, leverage

    def estimable(self, x: Array) -> Mask:
        """Return whether each row obeys the dependencies of the training rows; if not, its prediction is arbitrary."""
        allowed = self.alias_scale[:, None] + 1e-7 * np.abs(x[:, self.aliased] - self.shift[self.aliased]).T
        return np.asarray((np.abs(self.alias_gaps(x)) <= allowed).all(axis=0))

    def alias_gaps(self, x: Array) -> Array:
        """Return how far each aliased column is, in each row, from what the kept columns make it in training."""
        return (x[:, self.aliased] - self.shift[self.aliased]).T - self._apply(self.aliases, x)

    @cached_property
    def _influence(self) -> tuple[Array, float, float]:
        # ‖c + W'x‖² = ‖W'x‖² + 2(Wc)'x + ‖c‖² saves adding c to a whole block.
        root, solved, first = (self._for_inputs(self.inverse), self._for_inputs(self.solved), int(self.intercept))
        constant, level = root[:first].sum(axis=0), solved[:first].sum()
        rows = [solved[first:], 2 * root[first:] @ constant], root[first:, first:].T
        return np.concatenate(rows), float(level), float(constant @ constant)

    @cached_property
    def _needs_shift(self) -> bool:
        """Shifting a block is a slow copy. It gains nothing while 0 is so few deviations from the means that the
        cancellation is no worse than the rounding of a sum over the rows."""
        if not self.intercept:
            return False
        deviations = math.hypot(*self.covariance_root[0].tolist()) * abs(float(self.factor[0, 0]))
        return deviations > max(10, 2 * math.sqrt(self.count))

    def _inputs(self, x: Array) -> Array:
        x = x if len(self.kept) == x.shape[1] else x[:, self.kept]
        return shifted(x, self.shift[self.kept]) if self._needs_shift else x

    def _for_inputs(self, values: Array) -> Array:
        return values if self._needs_shift else self._unshifted(values)

    def _apply(self, values: Array, x: Array) -> Array:
        """Each column of `values` holds coefficients of the factor's columns, and gives a row of the result."""
        matrix = self._for_inputs(values).T
        product = np.dot(matrix[..., self.intercept :], self._inputs(x).T)
        if self.intercept:
            product += matrix[..., :1]
        return product

    def _unshifted(self, values: Array) -> Array:
        values = values.copy()
        if self.intercept:
            values[0] -= self.shift[self.kept] @ values[1:]
        return values


def solve(summary: Summary, intercept: bool = True, floors: Array | None = None) -> Solution:
    """Fit the last column on the others, dropping the later of any that depend on each other, as R does.

    A column of which the earlier ones leave no more than its entry in `floors` is taken to depend on them too.
    """
    shift = summary.means if intercept else np.zeros_like(summary.shift)
    matrix = summary.about(shift) if intercept else householder(summary.about(0)[:, 1:])
    lengths, root_weight = column_lengths(matrix[:, :-1]), abs(float(summary.factor[0, 0]))
    raw_lengths, least = lengths.copy(), np.zeros(len(lengths))
    raw_lengths[intercept:] += root_weight * np.abs(shift[:-1])
    if floors is not None:
        least[intercept:] = floors
    if (np.abs(matrix.diagonal()[:-1]) > _SUSPECT * lengths + _ROUNDING * raw_lengths + least).all():
        kept, factor, aliases, alias_scale = np.arange(len(lengths)), matrix, matrix[:-1, :0], least[:0]
    else:
        spreads = np.append([0] * intercept, column_lengths(summary.centred[:, :-1]))
        kept = _eliminate(matrix, lengths, _DEPENDENT * spreads + least, raw_lengths)
        factor, aliased = householder(matrix[:, np.append(kept, -1)]), _others(kept, len(lengths))
        aliases = inverted(matrix[: len(kept), kept]) @ matrix[: len(kept), aliased]
        alias_scale = (1e-7 * lengths + 1e-13 * raw_lengths + 100 * least)[aliased] / root_weight
    inverse, kept = inverted(factor[:-1, :-1]), kept[intercept:] - intercept
    solved = inverse @ factor[:-1, -1]
    return Solution(summary.count, intercept, shift, kept, factor, solved, inverse, aliases, alias_scale)


def column_lengths(matrix: Array) -> Array:
    """Return each column's Euclidean length, without the argument checks of numpy's norm."""
    return np.sqrt(np.add.reduce(matrix * matrix))


def _others(kept: Indices, count: int) -> Indices:
    return kept[:0] if len(kept) == count else np.delete(np.arange(count), kept)


def spans_constant(summary: Summary) -> bool:
    """Return whether the columns make up an intercept without having one, as those of `0 + group` do."""
    return solve(summary, True).rank == solve(summary, False).rank


def inverted(triangle: Array, often: bool = False) -> Array:
    """Return the inverse of an upper triangle. Unless that is done `often`, a small one is not worth an import."""
    if len(triangle) <= (16 if often else 128):  # a general inverse takes under 0.2 ms, and scipy.linalg 30 ms
        return np.asarray(np.linalg.inv(triangle), float)
    from scipy.linalg.lapack import dtrtri

    return np.asarray(dtrtri(triangle)[0])


def _eliminate(matrix: Array, lengths: Array, floors: Array, raw_lengths: Array) -> Indices:
    """Find the independent columns of a triangular matrix, reflecting it in place so that they are triangular."""
    kept: list[int] = []
    for column in range(len(lengths)):
        rank = len(kept)
        remainder = matrix[rank : column + 1, column]
        left = float(np.linalg.norm(remainder))
        floor = floors[column] + _ROUNDING * raw_lengths[column]
        if floor < left < _SUSPECT * lengths[column]:
            recipe = np.linalg.solve(matrix[:rank, kept], matrix[:rank, column])
            floor += 4 * _ROUNDING * np.abs(recipe) @ raw_lengths[kept]
        if left <= floor:
            continue
        if len(remainder) > 1:
            mirror = remainder.copy()
            mirror[0] += np.copysign(left, mirror[0])
            mirror /= np.linalg.norm(mirror)
            band = matrix[rank : column + 1, column:]
            band -= 2 * np.outer(mirror, mirror @ band)
            remainder[1:] = 0
        kept.append(column)
    return np.array(kept, dtype=np.intp)

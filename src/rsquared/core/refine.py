"""Least squares to full float64 accuracy where the ordinary route would lose digits.

The cross-products are summed exactly, as integers, by splitting each number into slices (Ozaki, Ogita, Oishi and Rump,
2012). They are then solved in 80-digit decimals.
"""

from dataclasses import dataclass, replace
from decimal import Decimal, localcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsquared.core.batch import Array
from rsquared.core.solve import Solution, column_lengths

_EPSILON = 2.0**-52
_WIDEST = 60  # the decimal solve is cubic in the columns
_CHEAP_CELLS = 50_000
# Products of 18-bit slices, summed over 2¹⁵ rows, are exact in float64. Six slices hold 108 bits.
_BITS, _SLICES, _ROWS = 18, 6, 2**15


@dataclass(frozen=True)
class Refined:
    solution: Solution
    coefficients: Array
    variances: Array  # for an error variance of 1


def is_worth_refining(solution: Solution) -> bool:
    """Say whether rounding may show in the 13th digit of a small fit, or in the 10th of a large one."""
    if not 0 < solution.rank <= _WIDEST:
        return False
    lengths = column_lengths(solution.factor)
    condition = float(np.linalg.norm(solution.inverse * lengths[:-1, None]))
    if solution.count * solution.rank > _CHEAP_CELLS:
        return condition * _EPSILON > 1e-10
    # First-order bounds: from perturbing the columns, and from the residual seen through that perturbation.
    residual = abs(solution.factor[-1, -1])
    fitted = lengths[-1] + lengths[:-1] @ np.abs(solution.solved)
    errors = column_lengths(solution.covariance_root.T) * (fitted + condition * residual)
    errors[: solution.intercept] += abs(solution.shift[-1])
    doubtful = errors * _EPSILON > 5e-13 * np.abs(solution.coefficients)
    return bool(doubtful.any() or fitted * _EPSILON > 5e-13 * residual)


def exact_cross_product(columns: Array, tails: Array, bounds: Array) -> NDArray[Any]:
    """Return Z'Z as Python integers, where Z = columns + tails is in units of 2⁻¹⁰⁸ of the powers of two `bounds`."""
    total: Any = 0
    width = columns.shape[1]
    places = np.array([1 << _BITS * (_SLICES - 1 - i) for i in range(_SLICES)], dtype=object)
    for start in range(0, len(columns), _ROWS):
        slices = _sliced(columns[start : start + _ROWS] / bounds)
        if tails.any():
            slices += _sliced(tails[start : start + _ROWS] / bounds)
        products = np.dot(slices.T, slices).astype(np.int64).reshape(_SLICES, width, _SLICES, width)
        total = total + np.dot(np.dot(products.transpose(1, 3, 0, 2).astype(object), places), places)
    return total


def _sliced(values: Array) -> Array:
    slices = []
    for _ in range(_SLICES):
        values = values * 2.0**_BITS
        slices.append(np.rint(values))
        values -= slices[-1]
    return np.hstack(slices)


def refine(solution: Solution, cross: NDArray[Any], bounds: Array) -> Refined:
    """Solve again, from the exact cross-product of the raw [1 if intercept, kept x, y]."""
    rank = solution.rank
    with localcontext(prec=80):
        units = _decimals(bounds) / 2 ** (_BITS * _SLICES)
        swept = cross * units[:, None] * units
        y_squares = swept[-1, -1]
        for k in range(rank):  # Gauss-Jordan: leaves the inverse, the coefficients and the RSS
            pivot, column = swept[k, k], swept[:, k].copy()
            if pivot <= 0:
                return Refined(solution, solution.coefficients, (solution.covariance_root**2).sum(axis=1))
            swept[:, k], swept[k, k], column[k] = Decimal(0), Decimal(1), Decimal(0)
            swept[k] /= pivot
            swept -= column[:, None] * swept[k]
        coefficients = swept[:-1, -1]
        solved = coefficients.copy()
        if solution.intercept:
            solved[0] += _decimals(solution.shift[solution.kept]) @ solved[1:] - Decimal(solution.shift[-1])
        rss = swept[-1, -1] if swept[-1, -1] > y_squares * Decimal("1e-55") else Decimal(0)
    factor = solution.factor.copy()
    factor[-1, -1] = float(rss.sqrt())
    better = replace(solution, factor=factor, solved=solved.astype(float))
    return Refined(better, coefficients.astype(float), swept.diagonal()[:-1].astype(float))


def _decimals(values: Array) -> NDArray[Any]:
    return np.array([Decimal(value) for value in values.tolist()], dtype=object)


def power_tail(base: Array, exponent: int, rounded: Array) -> Array:
    """Return what float64 dropped from base^exponent in giving `rounded`."""
    high, low = base, np.zeros_like(base)
    for _ in range(exponent - 1):
        high, error = exact_product(high, base)
        low = low * base + error
    return (high - rounded) + low


def exact_product(a: Array, b: Array) -> tuple[Array, Array]:
    """Return a·b rounded, and its rounding error (Dekker, 1971)."""
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    product = a * b
    return product, ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low


def _halves(values: Array) -> tuple[Array, Array]:
    stretched = values * (2.0**27 + 1)
    high = stretched - (stretched - values)
    return high, values - high

"""Natural cubic splines on [0, 1], given by their second derivatives at the knots."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rsquared.core.batch import Array, Indices

_SLOTS = 2**14  # a power of 2, so that finding a slot involves no rounding


@dataclass(frozen=True)
class Splines:
    """Curves that are 0 at both ends and straight beyond them. For any mix b of them, ∫f″² is ‖b‖²."""

    knots: Array
    pieces: Array  # (powers from the cube down, curves, knots), for the piece that starts at each knot

    @classmethod
    def all_on(cls, knots: Array) -> "Splines":
        """Return mgcv's cubic regression spline, which spans every natural spline on these knots."""
        return cls._spanning(knots, np.eye(len(knots))[:, 1:-1])

    @classmethod
    def smoothest_on(cls, knots: Array, size: int) -> "Splines":
        """Return mgcv's thin plate spline (Wood, 2003), which has `size` curves with a constant and a line."""
        distances = np.abs(knots[:, None] - knots)
        values, vectors = np.linalg.eigh(distances**3)
        leading = vectors[:, np.argsort(-np.abs(values))[:size]]
        lines = leading.T @ np.vander(knots, 2)
        return cls._spanning(knots, distances @ leading @ np.linalg.qr(lines, mode="complete").Q[:, 2:])

    @classmethod
    def _spanning(cls, knots: Array, bends: Array) -> "Splines":
        gaps = np.diff(knots)[:, None]
        # f″ runs straight from a to b over a gap, so its square averages ((a + b)/2)² + (a − b)²/12.
        roots = np.vstack([(bends[1:] + bends[:-1]) / 2 * gaps**0.5, np.diff(bends, axis=0) * (gaps / 12) ** 0.5])
        bends = bends @ np.linalg.inv(np.linalg.qr(roots, mode="r"))
        start, end, zero = bends[:-1], bends[1:], np.zeros((1, bends.shape[1]))
        slopes = np.vstack([zero, np.cumsum(gaps * (start + end) / 2, axis=0)])
        heights = np.vstack([zero, np.cumsum(gaps * (slopes[:-1] + gaps * (2 * start + end) / 6), axis=0)])
        cubes, squares = np.vstack([(end - start) / gaps / 6, zero]), np.vstack([start / 2, zero])
        pieces = [cubes, squares, slopes - heights[-1], heights - knots[:, None] * heights[-1]]
        return cls(knots, np.array([piece.T for piece in pieces]))

    def __call__(self, x: Array) -> Array:
        """Return each curve's height at each value, as (curves, values)."""
        at = self._piece_by_slot[(np.fmin(np.fmax(x, 0), 1) * _SLOTS).astype(np.intp)]
        unsure = (at < 0).nonzero()[0]
        at[unsure] = self._piece_of(x[unsure])
        along = x - self.knots[at]
        inside, values = np.maximum(along, 0), self.pieces[0].take(at, axis=1)
        for distance, coefficients in zip((inside, inside, along), self.pieces[1:], strict=True):
            values *= distance
            values += coefficients.take(at, axis=1)
        return values

    def _piece_of(self, x: Array) -> Indices:
        return np.maximum(np.searchsorted(self.knots, x, side="right") - 1, 0)

    @cached_property
    def _piece_by_slot(self) -> Indices:
        """For equal slots of [0, 1], the piece that holds all of each, or −1. It is far quicker than a search."""
        ends = self._piece_of(np.arange(_SLOTS + 2) / _SLOTS)
        return np.where(ends[:-1] == ends[1:], ends[:-1], -1)

"""Variables that expand a number into a basis learnt from the training rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rsquared.core.batch import Array, Batch
from rsquared.core.multipass import Passes
from rsquared.core.quantiles import Extent, quantiles
from rsquared.core.refine import power_tail
from rsquared.core.summary import Summary
from rsquared.design.syntax import Node
from rsquared.design.variables import Variable
from rsquared.errors import DataError


class Basis(Variable):
    width: int

    def suffixes(self) -> list[str]:
        return [str(i + 1) for i in range(self.width)]

    def tail(self, batch: Batch, position: int) -> Array | float:
        return 0.0

    def extent(self, batch: Batch) -> Extent:
        return Extent.of(self.values(batch))

    def summary(self, batch: Batch) -> Summary:
        return Summary.of(np.empty((batch.size, 0)), self.values(batch))


class Powers(Basis):
    """The plain powers of a number, as poly(x, d, raw = TRUE) gives them."""

    width = 0

    def encode(self, batch: Batch) -> list[Array]:
        x = self.values(batch)
        with np.errstate(over="ignore"):
            return [self.finite(x**power, batch) for power in range(1, self.width + 1)]

    def tail(self, batch: Batch, position: int) -> Array:
        x = self.values(batch)
        return power_tail(x, position + 1, x ** (position + 1))


class Polynomial(Basis):
    """R's orthonormal polynomials. Every degree of one argument shares one of these."""

    width = 0

    def learn(self) -> Passes[None]:
        summary, distinct = yield self._survey
        if len(distinct) <= self.width:
            raise DataError(
                f"poly() of degree {self.width} needs {self.width + 1} distinct values, "
                f"but {self.node.text} has {len(distinct)}. Ask for a lower degree."
            )
        self.middle, self.scale = summary.means[0], np.sqrt(summary.squares(0) / summary.count)
        # Each step orthogonalises x times the last column; powers or a fixed basis would lose skewed data.
        self.first = summary.count**-0.5
        self.steps: list[tuple[float, float]] = []
        while len(self.steps) < self.width:
            centre, squares = yield self._moments
            self.steps.append((centre, np.sqrt(max(squares - centre**2, 1e-16 * squares))))

    def encode(self, batch: Batch) -> list[Array]:
        return self._recurrence(batch)[0][1:]

    def _survey(self, batch: Batch) -> tuple[Summary, set[float]]:
        x = self.values(batch)
        distinct = np.unique(x[:1000])
        enough = distinct if len(distinct) > self.width else np.unique(x)
        return self.summary(batch), set(enough[: self.width + 1].tolist())

    def _moments(self, batch: Batch) -> Array:
        columns, following = self._recurrence(batch)
        return np.array([np.dot(following, columns[-1]), np.dot(following, following)])

    def _recurrence(self, batch: Batch) -> tuple[list[Array], Array]:
        x = (self.values(batch) - self.middle) / self.scale
        columns, following = [np.full(batch.size, self.first)], x * self.first
        for centre, length in self.steps:
            following -= centre * columns[-1]
            following *= 1 / length
            columns.append(following)
            following = x * following
            following -= length * columns[-2]
        return columns, following


class Standardised(Basis):
    """scale(x). As in R, a column that is not centred is scaled by its root mean square."""

    width = 1

    def __init__(self, node: Node, centres: bool, scales: bool) -> None:
        super().__init__(node)
        self.centres, self.scales = centres, scales

    def learn(self) -> Passes[None]:
        summary = yield self.summary
        self.mean = summary.means[0] if self.centres else 0.0
        squares = summary.squares(0, None if self.centres else 0)
        self.sd = np.sqrt(squares / max(summary.count - 1, 1)) if self.scales and squares else 1

    def encode(self, batch: Batch) -> list[Array]:
        return [(self.values(batch) - self.mean) / self.sd]


class NaturalSpline(Basis):
    """R's ns(): cubic between the knots and straight beyond the outer ones."""

    def __init__(self, node: Node, df: int, knots: Sequence[float] | None, ends: Sequence[float] | None) -> None:
        super().__init__(node)
        self.width = df if knots is None else len(knots) + 1
        self.knots, self.ends = knots, ends

    def learn(self) -> Passes[None]:
        span = yield self.extent
        low, high = self.ends = sorted(self.ends or (span.low, span.high))
        knots: Any = self.knots
        if knots is None:
            if (span.low < low or span.high > high) and (span := (yield self._inner_extent)) is None:
                raise DataError(f"{self.node.text} has no values between the boundary knots.")
            knots = yield from quantiles(self._inner, span, np.linspace(0, 1, self.width + 1)[1:-1].tolist())
        if low == high or not all(low < knot < high for knot in knots):
            raise DataError(
                f"ns() needs its knots strictly inside the range of {self.node.text}, {low:g} to {high:g}. "
                "Ask for a lower df, or give other knots."
            )
        self.spline = natural_splines(np.sort(knots), low, high)

    def encode(self, batch: Batch) -> Array:
        return continued_straight(self.spline, self.values(batch)).T

    def _inner(self, batch: Batch) -> Array:
        assert self.ends is not None
        x = self.values(batch)
        return x[(x >= self.ends[0]) & (x <= self.ends[1])]

    def _inner_extent(self, batch: Batch) -> Extent | None:
        inner = self._inner(batch)
        return Extent.of(inner) if len(inner) else None


def natural_splines(knots: Array, low: float, high: float) -> Any:
    """Return the B-splines but the first, combined so that their second derivatives vanish at both ends."""
    from scipy.interpolate import BSpline

    sequence = np.concatenate([[low] * 4, knots, [high] * 4])
    plain = np.eye(len(knots) + 4)[:, 1:]
    curvature = BSpline(sequence, plain, 3)([low, high], nu=2)
    return BSpline(sequence, plain @ np.linalg.qr(curvature.T, mode="complete").Q[:, 2:], 3)


def continued_straight(spline: Any, x: Array) -> Array:
    inside = np.clip(x, spline.t[0], spline.t[-1])
    values, beyond = spline(inside), np.flatnonzero(x != inside)
    values[beyond] += (x - inside)[beyond, None] * spline(inside[beyond], nu=1)
    return values

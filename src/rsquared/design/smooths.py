"""s(x): a natural cubic spline with more knots than it needs, for a penalty on its roughness to tame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rsquared.core.batch import Array, Batch, Indices
from rsquared.core.multipass import Passes
from rsquared.core.quantiles import Extent, quantiles
from rsquared.core.smoothing.splines import Splines
from rsquared.design.bases import Basis
from rsquared.design.layout import Layout, Term
from rsquared.design.syntax import Node
from rsquared.errors import DataError

DEFAULT_SIZE = 10
_THIN_PLATE_KNOTS = 300
_MOST_DISTINCT = 20_000


@dataclass(frozen=True)
class _FewValues:
    values: Array | None  # None once there are too many to hold

    @classmethod
    def of(cls, values: Array) -> "_FewValues":
        distinct = np.unique(values)
        return cls(distinct if len(distinct) <= _MOST_DISTINCT else None)

    def __add__(self, other: "_FewValues") -> "_FewValues":
        if self.values is None or other.values is None:
            return _FewValues(None)
        return _FewValues.of(np.concatenate([self.values, other.values]))


class Smooth(Basis):
    """The first column is a straight line. ∫f″² is the sum of the others' squared coefficients. All average 0."""

    def __init__(self, node: Node, size: int, thin_plate: bool, knots: Sequence[float] | None) -> None:
        """`size` is mgcv's k, which counts the constant."""
        super().__init__(node)
        self.size, self.thin_plate, self.given = size, thin_plate, knots

    def learn(self) -> Passes[None]:
        self.span, distinct = yield self._survey
        count = _MOST_DISTINCT if distinct.values is None else len(distinct.values)
        if count < 3:
            raise DataError(
                f"s() needs 3 distinct values or more, but {self.node.text} has {count}. Use it as a plain term."
            )
        self.knots = np.unique((yield from self._knots(distinct.values)))
        # Knots that rounding merges once they are scaled count as one.
        self.knots = self.knots[np.diff(self._scaled(self.knots), append=2) > 0]
        if len(self.knots) < 3:
            raise DataError(
                f"Beside its extremes, the values of {self.node.text} are too close together for s() to tell apart. "
                "Try its logarithm."
            )
        scaled, size = self._scaled(self.knots), min(self.size, len(self.knots))
        self._splines = Splines.smoothest_on(scaled, size) if self.thin_plate else Splines.all_on(scaled)
        self.width = self._splines.pieces.shape[1] + 1
        self.is_complete = self.width + 1 >= count
        self._means = np.zeros((self.width, 1))
        sums, rows = yield self._sums
        self._means = sums[:, None] / rows

    def suffixes(self) -> list[str]:
        return [f".{i + 1}" for i in range(self.width)]

    def encode(self, batch: Batch) -> Array:
        return self.at(self.values(batch))

    def at(self, x: Array) -> Array:
        """Evaluate the basis at `x`, with a row for each of its columns."""
        scaled = self._scaled(x)
        basis = np.vstack([scaled, self._splines(scaled)])
        basis -= self._means
        return basis

    def _knots(self, distinct: Array | None) -> Passes[Array]:
        """Place the knots at evenly spaced quantiles of the distinct values, as mgcv does."""
        if self.given is not None:
            return np.array(self.given)
        count = _THIN_PLATE_KNOTS if self.thin_plate else self.size
        shares = np.linspace(0, 1, count)
        if distinct is not None:
            return distinct if len(distinct) <= count else np.quantile(distinct, shares)
        # Of too many to hold, a few quantiles of all the rows, with even steps between them.
        few = np.unique((yield from quantiles(self.values, self.span, np.linspace(0, 1, 10).tolist())))
        return np.quantile(few, shares)

    def _scaled(self, x: Array) -> Array:
        return (x - self.knots[0]) / (self.knots[-1] - self.knots[0])

    def _survey(self, batch: Batch) -> tuple[Extent, _FewValues]:
        x = self.values(batch)
        return Extent.of(x), _FewValues.of(x)

    def _sums(self, batch: Batch) -> tuple[Array, int]:
        return self.encode(batch).sum(axis=1), batch.size


def smooth_terms(layout: Layout) -> list[tuple[Term, Smooth]]:
    return [(term, v) for term in layout.terms for v in term.variables.values() if isinstance(v, Smooth)]


def curve_of_columns(layout: Layout) -> Indices:
    """Return, for each column, the number of the smooth whose roughness it adds to, or −1."""
    curves = np.full(len(layout.columns), -1)
    for i, (term, _) in enumerate(smooth_terms(layout)):
        curves[term.positions[1:]] = i
    return curves

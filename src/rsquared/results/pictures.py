"""What pictures need to know about the rows, in a size that does not grow with them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Values = NDArray[Any]


@dataclass(frozen=True)
class Curve:
    x: Values
    y: Values
    low: Values = field(default_factory=lambda: np.empty(0))  # with `high`, a 95% interval, if there is one
    high: Values = field(default_factory=lambda: np.empty(0))


@dataclass(frozen=True)
class Scatter:
    """Pairs of values: each of them if they are few, and otherwise how many fall in each cell of a grid."""

    count: int
    x_range: tuple[float, float]
    y_range: tuple[float, float]
    x: Values  # with `y` and `rows`, the most unusual first; beside a density, only the first few
    y: Values
    rows: Values  # counted from 1
    density: Values | None  # indexed [y, x] over the two ranges
    trend: Curve  # the local mean of y; if y is binary, by bins and with intervals
    binary: bool  # every y is 0 or 1


@dataclass(frozen=True)
class FittedCurve:
    """A model of one numeric column, drawn over its rows."""

    column: str
    dates: bool  # x counts days from 1970
    scatter: Scatter
    mean: Curve
    single: Curve  # with the interval for one new row


@dataclass(frozen=True)
class EffectCurve:
    """An effect at one value of any second column, with the partial residuals of the rows nearest that value."""

    label: str
    mean: Curve
    residuals: Curve


@dataclass(frozen=True)
class Effect:
    """How the linear predictor moves with a column, about its average, while the others keep typical values."""

    column: str
    by: str | None  # the column that it interacts with, if there is a curve for each of several of its values
    levels: list[str]  # if the column is a factor, what x = 0, 1, ... stand for
    dates: bool  # x counts days from 1970
    curves: list[EffectCurve]
    scale: str  # of the linear predictor, such as "log(price)"
    binned: bool  # the residuals are means of bins, because single ones would only show yes or no
    is_partial: bool  # some rows or levels are not shown


# By the column's name, or by "a:b" for an interaction. Each is computed only when it is called.
Effects = Mapping[str, Callable[[], Effect]]


class Pictures(Protocol):
    """The data behind a result's charts. Each property takes passes over the rows when it is first read."""

    @property
    def held_out(self) -> bool:
        """Whether `predicted` is of held-out predictions, and not of fitted values."""

    @property
    def weighted(self) -> bool: ...

    @property
    def predicted(self) -> Scatter:
        """Actual values against predictions."""

    @property
    def residuals(self) -> Scatter:
        """√weight × residual, against fitted values."""

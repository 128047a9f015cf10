"""Small mergeable statistics of one column."""

import math
from dataclasses import dataclass

import numpy as np

from rsquared.core.batch import Array, Mask
from rsquared.core.measures import ratio


@dataclass(frozen=True)
class Moments:
    """A weighted mean and sum of squares, merged as by Chan, Golub and LeVeque (1979).

    The shift is one of the values, so a constant has exactly no spread.
    """

    count: int
    weight: float
    shift: float
    excess: float  # the mean less the shift
    squares: float

    @classmethod
    def of(cls, values: Array, weights: Array | None = None) -> "Moments":
        shift = float(values[0 if weights is None else weights.argmax()])
        gaps = values - shift
        weight = len(values) if weights is None else float(weights.sum())
        excess = float(gaps.sum() if weights is None else np.dot(weights, gaps)) / weight
        about_shift = sum_of_squares(gaps, weights)
        squares = about_shift - weight * excess * excess
        if squares < 0.05 * about_shift:  # the shift was an outlier, and the subtraction lost digits
            squares = sum_of_squares(gaps - excess, weights)
        return cls(len(values), weight, shift, excess, squares)

    @property
    def mean(self) -> float:
        return self.shift + self.excess

    def about(self, value: float) -> float:
        """Return the weighted sum of squared distances from `value`."""
        return self.squares + self.weight * ((self.shift - value) + self.excess) ** 2

    def __add__(self, other: "Moments") -> "Moments":
        weight = self.weight + other.weight
        gap = (other.shift - self.shift) + (other.excess - self.excess)
        squares = self.squares + other.squares + gap * gap * self.weight * (other.weight / weight)
        return Moments(self.count + other.count, weight, self.shift, self.excess + gap * other.weight / weight, squares)


@dataclass(frozen=True)
class Serial:
    """The sums behind a series' lag-1 autocorrelation and its Durbin-Watson statistic."""

    first: float
    last: float
    cross: float  # the sum of each value times the one before it
    squares: float

    @classmethod
    def of(cls, values: Array) -> "Serial":
        cross = float(np.dot(values[1:], values[:-1]))
        return cls(float(values[0]), float(values[-1]), cross, sum_of_squares(values))

    @property
    def autocorrelation(self) -> float:
        return ratio(self.cross, self.squares)

    def is_correlated(self, count: int) -> bool:
        """Return whether neighbours among `count` values are alike by enough to matter, and by more than chance."""
        return self.autocorrelation > max(0.2, 2.5 / math.sqrt(count))

    def less(self, mean: float, count: int) -> "Serial":
        """Return the same series of `count` values, with its `mean` taken from each."""
        first, last, squares = self.first - mean, self.last - mean, self.squares - count * mean * mean
        if squares <= 1e-12 * self.squares:  # constant, but for rounding
            return Serial(0.0, 0.0, 0.0, 0.0)
        return Serial(first, last, self.cross - (count - 1) * mean * mean + mean * (first + last), squares)

    @property
    def durbin_watson(self) -> float:
        return 2 - ratio(2 * self.cross + self.first**2 + self.last**2, self.squares)

    def __add__(self, other: "Serial") -> "Serial":
        cross = self.cross + other.cross + self.last * other.first
        return Serial(self.first, other.last, cross, self.squares + other.squares)


@dataclass(frozen=True)
class Zeros:
    """Where a column is 0, and the series of its other values."""

    count: int
    switches: int  # from 0 to another value, or back
    others: tuple[Moments, Serial] | None

    @classmethod
    def of(cls, values: Array) -> "Zeros":
        others, switches = values[values != 0], int(np.diff(values == 0).sum())
        return cls(
            len(values) - len(others), switches, (Moments.of(others), Serial.of(others)) if len(others) else None
        )

    @property
    def are_set_apart(self) -> bool:
        """Whether many zeros stand together at one end, and the other values are in no order."""
        if self.switches != 1 or self.others is None:
            return False
        moments, serial = self.others
        is_series = serial.less(moments.mean, moments.count).is_correlated(moments.count)
        return self.count >= 0.1 * moments.count and not is_series

    def then(self, later: "Zeros", switches: bool) -> "Zeros":
        """Return these rows followed by `later`. `switches` says whether just one of the rows that meet is 0."""
        a, b = self.others, later.others
        others = (a[0] + b[0], a[1] + b[1]) if a and b else a or b
        return Zeros(self.count + later.count, self.switches + later.switches + switches, others)


@dataclass(frozen=True)
class Steps:
    """How often each column rises and falls from one row to the next."""

    first: Array
    last: Array
    ups: Array
    downs: Array
    tied: Array  # the last column's rises and falls between rows that are alike in all the others
    zeros: Zeros  # of the last column
    classes: int = 0  # how many the last column codes, if its values are only their names

    @classmethod
    def of(cls, rows: Array, classes: int = 0) -> "Steps":
        return cls(rows[0].copy(), rows[-1].copy(), *_moves(rows), Zeros.of(rows[:, -1]), classes)

    @property
    def monotone(self) -> Mask:
        """For each column, whether it moves, and only one way."""
        return (self.ups > 0) != (self.downs > 0)

    @property
    def is_sorted_by_last(self) -> bool:
        """Whether the last column runs about one way while no other does. A trend in time would carry others too."""
        against, moves = np.minimum(self.ups, self.downs), self.ups + self.downs
        one_way = (against <= 0.1 * moves) & (moves > 0)
        one_way[-1] |= 0 < moves[-1] < self.classes  # one class after another, in whatever order
        one_way[-1] |= self.zeros.are_set_apart  # such as those who work, and then those who do not
        one_way[-1] |= self.tied.sum() >= max(20, 10 * self.tied.min())  # within each cell of an experiment
        return bool(one_way[-1] and not (one_way & (moves > 2))[:-1].any())

    def __add__(self, other: "Steps") -> "Steps":
        ups, downs, tied = _moves(np.array([self.last, other.first]))
        moves = self.ups + other.ups + ups, self.downs + other.downs + downs, self.tied + other.tied + tied
        zeros = self.zeros.then(other.zeros, bool((self.last[-1] == 0) != (other.first[-1] == 0)))
        return Steps(self.first, other.last, *moves, zeros, self.classes)


def _moves(rows: Array) -> tuple[Array, Array, Array]:
    moves = rows[1:] > rows[:-1], rows[1:] < rows[:-1]
    are_alike = (rows[1:, :-1] == rows[:-1, :-1]).all(axis=1)
    ups, downs = (each.sum(axis=0) for each in moves)
    return ups, downs, np.array([np.count_nonzero(each[:, -1] & are_alike) for each in moves])


def sum_of_squares(values: Array, weights: Array | None = None) -> float:
    return float(np.dot(values, values if weights is None else weights * values))

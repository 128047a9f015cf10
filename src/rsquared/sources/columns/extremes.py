"""The ends of a column of numbers, and the codes among them that stand for gaps, such as -9999."""

import math
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Nines, the 97 and 88 of surveys, small and round negatives, and the largest numbers that machines hold.
_CODE = re.compile(
    r"-?(9{2,}\.?9*|9+[678]|7{3,}|8{3,}|3276[78]|1e\+[23]\d)|-([1789]|9\.9+|0\.99+|66+|77|88|999\.\d+|[1-9]00+)"
)


def looks_like_code(value: float) -> bool:
    return bool(_CODE.fullmatch(f"{value:.7g}"))


@dataclass
class Extremes:
    """The range of a column's ordinary values, and how often each value that looks like a code lies beyond it."""

    low: float = math.inf
    high: float = -math.inf
    codes: Counter[float] = field(default_factory=Counter)
    whole: int = 0  # how many values of either sort are whole numbers
    count: int = 0  # of the ordinary values
    total: float = 0  # and their sum

    @classmethod
    def of(cls, values: NDArray[Any]) -> "Extremes":
        """Find the ends of some values, passing over any NaN."""
        found = cls(whole=int(np.count_nonzero(values == np.rint(values))))
        while len(values):
            low, high = float(values.min()), float(values.max())
            if math.isnan(low):
                values = values[~np.isnan(values)]
                continue
            code = next(filter(looks_like_code, (low, high)), None)
            if code is None:
                with np.errstate(all="ignore"):
                    return cls(low, high, found.codes, found.whole, len(values), float(values.sum(dtype=float)))
            others = values[values != code]
            found.codes[code], values = len(values) - len(others), others
        return found

    def __add__(self, other: "Extremes") -> "Extremes":
        low, high = min(self.low, other.low), max(self.high, other.high)
        codes = self.codes + other.codes if other.codes else self.codes
        return Extremes(low, high, codes, self.whole + other.whole, self.count + other.count, self.total + other.total)

    @property
    def may_hold_total(self) -> bool:
        """Whether the largest value makes up so much of the sum that it may total others."""
        return self.count > 50 and 5 * self.high > self.total and self.high > -20 * self.low and self.high > 0

    @property
    def least(self) -> float:
        return min([self.low, *self.codes])

    @property
    def bounds(self) -> tuple[float, float]:
        """The range in which no value is a code for a gap, whatever further values come."""
        if self.low > self.high:
            return 0, 0
        margin = 1.5 * (self.high - self.low)
        return max(self.low - margin, 0) if self.low >= 0 else self.low - margin, self.high + margin

    def gap_codes(self) -> dict[float, int]:
        """The codes that lie too far from the other values to be measurements, each with its count."""
        found: dict[float, int] = {}
        if self.low < self.high:
            for beyond in ([c for c in self.codes if c < self.low], [c for c in self.codes if c > self.high]):
                # Going outwards, a code that is no gap is data, and widens the range that the next must clear.
                low, high = self.low, self.high
                for code in sorted(beyond, key=lambda code: abs(code - self.low)):
                    if self._is_far(code, low, high):
                        found[code] = self.codes[code]
                    else:
                        low, high = min(low, code), max(high, code)
        return found

    def _is_far(self, code: float, low: float, high: float) -> bool:
        distance, span = max(low - code, code - high), high - low
        nines = f"{code:.7g}".count("9")
        if self.codes[code] < 2 and (nines < 3 or code > 0):
            return False  # a lone 9999 may be where an instrument stops
        if code > 0:
            priced = f"{high:g}".endswith("99") or f"{low:g}"[-1] == f"{high:g}"[-1] == "9"
            return distance > 1.5 * span and not priced
        # A -1 could be the foot of a scale, but not if it piles up below a wide range that stops short of zero.
        piles_up = low > 1 and span >= 10 and 5 <= self.codes[code] < self.count
        is_only_negative = low >= 0 and (nines > 0 or code <= -200 or piles_up)
        return is_only_negative or distance > max(1.5 * span, 0 if nines else 5)

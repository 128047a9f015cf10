"""Calendar periods. A day is a count from 1970-01-01; a period is numbered so that the next is one more."""

from bisect import bisect_left
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

Days = NDArray[np.int64]


class Frequency(IntEnum):
    """Each value is the period's usual length in days, so that the coarser frequency is the greater."""

    DAILY = 1
    WEEKLY = 7
    MONTHLY = 30
    QUARTERLY = 91
    YEARLY = 365

    @classmethod
    def of(cls, days: Days) -> "Frequency":
        """Find the finest frequency that these sorted days fill, judged by their median gap."""
        stride = len(days) // 64 | 1
        gaps = np.sort(days[1::stride] - days[:-1:stride])
        gap = gaps[(len(gaps) - 1) // 2] if len(gaps) else 1
        return _FREQUENCIES[bisect_left(_LONGEST_GAPS, int(gap))]

    @property
    def word(self) -> str:
        return self.name.lower()

    @property
    def per_year(self) -> int:
        return 252 if self is Frequency.DAILY else 365 // self

    @property
    def slack(self) -> int:
        """By how many days weekends and holidays can move a period's last close."""
        return min(self // 2, 7)

    def periods(self, days: Any) -> Any:
        """Number the period of each day. Weeks run from Monday to Sunday."""
        if self <= Frequency.WEEKLY:
            return days if self is Frequency.DAILY else (days + 3) // 7
        return np.asarray(days).astype("M8[D]").astype("M8[M]").astype(np.int64) // (self // 30)

    def first_days(self, periods: Any) -> Any:
        if self <= Frequency.WEEKLY:
            return periods if self is Frequency.DAILY else periods * 7 - 3
        return np.asarray(periods * (self // 30)).astype("M8[M]").astype("M8[D]").astype(np.int64)

    def last_days(self, periods: Any) -> Any:
        return self.first_days(periods + 1) - 1

    def labels(self, days: Any) -> Any:
        """Write days as ISO dates, or as months for periods of a month or more."""
        unit: Any = "D" if self <= Frequency.WEEKLY else "M"
        return np.datetime_as_string(np.asarray(days).astype("M8[D]"), unit).tolist()


_FREQUENCIES, _LONGEST_GAPS = list(Frequency), (4, 10, 45, 135)  # days; any longer gap is yearly


@dataclass(frozen=True)
class DateRange:
    """Which returns count: those that end from `first_day` to `last_day`, and of those the `last` so many."""

    frequency: Frequency | None = None
    first_day: int | None = None
    last_day: int | None = None
    last: int | None = None


def written(day: int) -> str:
    return str(np.datetime64(int(day), "D"))

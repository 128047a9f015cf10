"""What the corrections judge by: how well one series fits another, over all the dates that they share."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from rsquared.analysis.track.sample import AlignedReturns, align
from rsquared.core.markets.lead_lag import LeadLag, winsorised
from rsquared.core.markets.periods import DateRange, Frequency
from rsquared.errors import DataError
from rsquared.sources.prices.series import Series

POLLED = 8  # series that are asked about something that a whole file or screen shares
ALL_DATES = DateRange()
FEWEST_TO_JUDGE = 10  # returns
_REAL, _BETTER = 3.8, 2.5  # standard errors by which a fit must beat none at all, and its rival


class Closeness(NamedTuple):
    """How closely a series follows the best of some others, on Fisher's scale."""

    z: float = 0.0
    n: int = 0
    r: float = 0.0  # the correlation itself, with its sign
    autocorrelation: float = 0.0  # of that other series
    frequency: Frequency = Frequency.DAILY

    def beats(self, other: "Closeness") -> bool:
        """Tell whether this fit is more than the best of a few tries by chance, and clearly better than `other`."""
        se = 1 / math.sqrt(max(self.n - 3, 1))
        return self.n >= FEWEST_TO_JUDGE and self.z > _REAL * se and self.z - other.z > max(_BETTER * se, 0.15)


NO_FIT = Closeness()


def shared_returns(series: Series, other: Series, dates: DateRange = ALL_DATES) -> AlignedReturns | None:
    """Align two series. Return None if they cannot be aligned, or share too little to judge by."""
    try:
        aligned = align([series, other], dates)
    except DataError:
        return None
    return aligned if len(aligned.days) >= FEWEST_TO_JUDGE else None


def closeness(series: Series, others: Sequence[Series], dates: DateRange = ALL_DATES) -> Closeness:
    """Measure the best fit of `series` to any of `others`, with either sign and without regard to outliers."""
    fits = [NO_FIT]
    for other in others:
        if aligned := shared_returns(series, other, dates):
            found = LeadLag.of(winsorised(aligned.returns[series]), winsorised(aligned.returns[other]))
            z = math.atanh(min(abs(found.same), 1 - 1e-9))
            fits.append(Closeness(z, found.n, found.same, found.auto_x, aligned.frequency))
    return max(fits)

"""What an investor asks beside R²: what the fund earned against its index, and what its fee buys."""

import math
from datetime import date
from functools import lru_cache
from typing import Any

from rsquared.analysis.track.sample import AlignedReturns, ReturnSample
from rsquared.core.batch import Array
from rsquared.core.markets.periods import Frequency
from rsquared.core.measures import ratio
from rsquared.options.track import FEWEST_RETURNS
from rsquared.results.track import FeeCost
from rsquared.sources.prices.series import Unit

HORIZONS = (3, 5, 10)  # years
_EPOCH = date(1970, 1, 1).toordinal()
# A closet indexer moves like its index, and by as much, and costs clearly more than an index fund.
_CLOSET_R2, _CLOSET_BETAS, _CLOSET_EXTRA_FEE = 0.95, (0.8, 1.2), 0.003


def returns_against(sample: ReturnSample, index: str, gap_sd: float | None) -> dict[str, Any]:
    """Compare plain returns as R's PerformanceAnalytics 2.0.8 does, after Bacon (2008).

    `gap_sd` is the standard deviation of their difference, if it is known already.
    """
    own, theirs = sample.plain_y, sample.plain_xs[index]
    years = _years(sample.aligned)
    growths = float((1 + own).prod()), float((1 + theirs).prod())
    annual, index_annual = (_annualised(growth, years) for growth in growths)
    tracking_error = (gap_sd or float((own - theirs).std(ddof=1))) * math.sqrt(sample.aligned.per_year)
    up = (theirs > 0).astype(float)
    own_up, their_up = float(own.dot(up)), float(theirs.dot(up))
    down = float(own.sum()) - own_up, float(theirs.sum()) - their_up
    return {
        "total_return": growths[0] - 1,
        "index_total_return": growths[1] - 1,
        "return_annual": annual,
        "index_return_annual": index_annual,
        "return_difference": annual - index_annual,
        "information_ratio": (annual - index_annual) / tracking_error if tracking_error > 1e-12 else math.nan,
        "up_capture": ratio(own_up, their_up),
        "down_capture": down[0] / down[1] if down[1] < -1e-12 else math.nan,
    }


def recent_r2(sample: ReturnSample, index: str) -> dict[str, float]:
    """Find R² over the last 3, 5 and 10 years, for each of those that the history covers."""
    aligned, found = sample.aligned, {}
    for years in HORIZONS:
        start = _years_before(int(aligned.days[-1]), years, aligned.frequency)
        if aligned.starts[0] > start + 5:  # a history may start just after a holiday
            break
        first = int(aligned.days.searchsorted(start, "right"))
        if len(aligned.days) - first >= FEWEST_RETURNS:
            found[f"r2_{years}y"] = _r2(sample.y[first:], sample.xs[index][first:])
    return found


def fee_cost(fee: float, index_fee: float, r2: float, beta: float) -> FeeCost:
    """Split a fund into an index fund and an active part, and charge the rest of the fee to that part.

    The method is from Miller (2007), "Measuring the true cost of active management by mutual funds".
    """
    active = math.sqrt(1 - r2) / (math.sqrt(r2) + math.sqrt(1 - r2))
    like_index = r2 >= _CLOSET_R2 and _CLOSET_BETAS[0] <= beta <= _CLOSET_BETAS[1]
    # A fund that costs no more than an index fund, or moves against the index, is not one with an active part on top.
    active_fee = index_fee + ratio(fee - index_fee, active) if fee > index_fee and beta > 0 else math.nan
    return FeeCost(fee, index_fee, active, active_fee, like_index and fee - index_fee >= _CLOSET_EXTRA_FEE - 1e-12)


def _years(aligned: AlignedReturns) -> float:
    """Count the periods, unless so many prices are missing that the returns plainly span more time than that."""
    counted, elapsed = len(aligned.days) / aligned.per_year, int(aligned.days[-1] - aligned.starts[0]) / 365.25
    has_gaps = elapsed > 1.05 * counted + 0.02 and all(one.unit is Unit.PRICES for one in aligned.returns)
    return elapsed if has_gaps else counted


def _annualised(growth: float, years: float) -> float:
    if growth <= 0:
        return -1.0 if growth == 0 else math.nan
    return math.expm1(rate) if (rate := math.log(growth) / years) < 700 else math.nan


@lru_cache(maxsize=64)
def _years_before(day: int, years: int, frequency: Frequency) -> int:
    """Return the close from which the last so many years of returns run."""
    if frequency >= Frequency.MONTHLY:
        return int(frequency.last_days(frequency.periods(day) - years * frequency.per_year))
    end = date.fromordinal(day + _EPOCH)
    day_of_month = min(end.day, 28) if end.month == 2 else end.day
    return date(max(end.year - years, 1), end.month, day_of_month).toordinal() - _EPOCH


def _r2(y: Array, x: Array) -> float:
    u, v = x - x.sum() / len(x), y - y.sum() / len(y)
    sxx, syy = float(u.dot(u)), float(v.dot(v))
    return min(float(u.dot(v)) ** 2 / (sxx * syy), 1.0) if min(sxx, syy) > 1e-24 else math.nan

"""How closely each asset follows its index."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import nan
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rsquared.errors import OptionError
from rsquared.results.record import Record, Records, Result

if TYPE_CHECKING:
    import polars as pl
    from numpy.typing import NDArray

BANDS = {"high": 0.7, "average": 0.4, "low": float("-inf")}  # the least R² of each
# The code of each correction's note, and a few words for it.
CORRECTIONS = {
    "different_hours": "different closing hours",
    "shifted_dates": "misplaced dates",
    "shift": "the shift of dates asked for",
    "split": "a split",
    "dividends": "dividends",
    "padding": "padding",
    "unfinished_period": "an unfinished last period",
    "fx": "the exchange rate",
    "fx_inverted": "the inverted exchange rate",
}


class ReturnPairs(NamedTuple):
    """The returns that were regressed: in excess of the risk-free rate, if there was one."""

    dates: "NDArray[np.datetime64]"  # the day on which each ends
    asset: "NDArray[np.float64]"
    benchmark: "NDArray[np.float64]"  # the index, or what the factors or the style mix give; for a trend, the prices

    def growth(self, log: bool) -> "NDArray[np.float64]":
        """Return what 1 becomes in the asset and in the benchmark, from before the first return."""
        returns = np.array([np.append(0, self.asset), np.append(0, self.benchmark)])
        with np.errstate(over="ignore"):
            return np.exp(returns.cumsum(axis=1)) if log else (1 + returns).cumprod(axis=1)


@dataclass(frozen=True)
class IndexCandidate(Record):
    index: str
    r2: float


@dataclass(frozen=True)
class Loading(Record):
    """`t` and `p` use the Newey-West error."""

    term: str
    estimate: float
    se: float
    se_newey_west: float
    t: float
    p: float


@dataclass(frozen=True)
class FactorFit(Record):
    frequency: str
    n: int
    first: str
    last: str
    r2: float
    adj_r2: float
    lags: int
    loadings: Records[Loading]  # "alpha", per period, and then each factor


@dataclass(frozen=True)
class StyleFit(Record):
    frequency: str
    n: int
    first: str
    last: str
    r2: float  # 1 − var(asset − mix)/var(asset)
    r2_unconstrained: float
    selection_return: float  # the mean of asset − mix, per period
    weights: dict[str, float]


@dataclass(frozen=True, eq=False)
class Rolling(Record):
    """One entry for each full window, dated by its last return. For a trend, `beta` is the price's slope."""

    window: int
    dates: list[str]
    r2: "NDArray[np.float64]"
    beta: "NDArray[np.float64]"


@dataclass(frozen=True)
class Trend(Record):
    """How the price moves against time in the latest window."""

    slope: float  # a period
    direction: str  # "up", "down" or "flat"
    random_walk_r2: float  # which a random walk passes in 5% of windows
    share_above: float  # of this asset's windows that pass it


@dataclass(frozen=True)
class FeeCost(Record):
    """What a yearly fee buys. All are shares, such as 0.0075 for 0.75%."""

    fee: float
    index_fee: float
    active_weight: float  # the part of the fund that differs from the index
    active_fee: float  # on that part, if the rest costs what an index fund does
    closet_indexer: bool


@dataclass(frozen=True)
class Tracked(Record):
    """One asset. Where it could not be scored, `reason` says why and the figures are NaN."""

    asset: str
    index: str | None = None
    frequency: str | None = None
    n: int = 0
    first: str | None = None
    last: str | None = None
    r2: float = nan
    low: float = nan
    high: float = nan
    adj_r2: float = nan
    correlation: float = nan
    beta: float = nan
    beta_se: float = nan
    alpha: float = nan
    alpha_se: float = nan
    alpha_annual: float = nan
    tracking_error: float = nan
    tracking_error_annual: float = nan
    r2_3y: float = nan
    r2_5y: float = nan
    r2_10y: float = nan
    total_return: float = nan
    index_total_return: float = nan
    return_annual: float = nan
    index_return_annual: float = nan
    return_difference: float = nan
    information_ratio: float = nan
    up_capture: float = nan
    down_capture: float = nan
    band: str | None = None
    keep: bool | None = None
    reason: str | None = None
    corrections: list[str] = field(default_factory=list)  # the codes of their notes
    fee: FeeCost | None = None
    candidates: Records[IndexCandidate] | None = None
    factors: FactorFit | None = None
    style: StyleFit | None = None
    rolling: Rolling | None = None
    trend: Trend | None = None
    _inverse: bool = field(default=False, repr=False)  # its beta, market loading or trend is negative
    # Worked out again when called, so that a large screen does not hold every return.
    _pairs: Callable[[], ReturnPairs] | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True, kw_only=True, repr=False)
class Track(Result):
    """`results` are in the order given, after the portfolio if there are `holdings`.

    With a window and nothing to compare with, each row has a `trend` and its `rolling` series.
    """

    _view = "track"

    frequency: str  # "mixed" where the assets differ
    excess: bool
    log: bool
    min_r2: float | None
    holdings: dict[str, float] | None
    results: Records[Tracked]

    def rolling_table(self) -> "pl.DataFrame":
        """Return the rolling series: a row for each date, and columns such as "r2 MSFT" and "beta MSFT".

        For a trend, "slope MSFT" takes the place of beta.
        """
        import polars as pl

        slope = "slope" if any(row.trend for row in self.results) else "beta"

        def columns(asset: str, rolling: Rolling) -> dict[str, Any]:
            return {"date": rolling.dates, f"r2 {asset}": rolling.r2, f"{slope} {asset}": rolling.beta}

        frames = [pl.DataFrame(columns(row.asset, row.rolling)) for row in self.results if row.rolling]
        if not frames:
            raise OptionError("There is no rolling series. Give a `--window` no longer than the history.")
        dates = pl.concat(frame.select("date") for frame in frames).unique().sort("date")
        aligned = (dates.join(f, on="date", how="left", maintain_order="left").drop("date") for f in frames)
        return dates.hstack([column for frame in aligned for column in frame]).fill_nan(None)

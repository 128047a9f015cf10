"""The words and rounded figures of the reports and charts of `track`. R² is on the investor's scale of 0 to 100."""

import math

import numpy as np

from rsquared.core.batch import Array
from rsquared.render.document import UNDEFINED, Number
from rsquared.render.numbers import fixed
from rsquared.results.track import BANDS, Track, Tracked
from rsquared.wording import listed

EVERY_DATE = "For every date's figures, use --rolling-out FILE.csv, or rolling_table() in Python."
_BARS = "▁▂▃▄▅▆▇█"
_SPARK = 24  # characters


def ranked(result: Track) -> list[Tracked]:
    """List the assets that were scored: any portfolio, then the highest R² first."""
    scored = [row for row in result.results if row.reason is None]
    lead = scored[:1] if result.holdings and result.results[0].reason is None else []
    return lead + sorted(scored[len(lead) :], key=lambda row: (math.isnan(row.r2), -row.r2))


def benchmark_of(rows: list[Tracked]) -> str:
    indexes = {row.index for row in rows}
    if len(indexes) > 1:
        return "the best-fitting index"
    factors = rows[0].factors
    return rows[0].index or (listed(term.term for term in factors.loadings[1:]) if factors else "the style mix")


def kind_of_return(result: Track, row: Tracked) -> str:
    return f"{row.frequency}{' excess' if result.excess else ''}{' log' if result.log else ''} return"


def score_of(r2: float, min_r2: float | None = None) -> Number:
    """Round an R² to the scale of 0 to 100, but never up to a threshold that it does not reach."""
    shown = fixed(100 * r2, 1)
    for threshold in (1, min_r2, *BANDS.values()):
        if threshold and r2 < threshold - 1e-12 and round(100 * r2, 1) >= round(100 * threshold, 9):
            return Number(shown.value, fixed(math.floor(1000 * r2) / 10, 1).text)
    return shown


def interval_of(row: Tracked) -> str:
    if math.isnan(row.low):
        return UNDEFINED
    if row.high - row.low < 0.02 or row.high >= 0.995:
        return f"{score_of(row.low).text} to {score_of(row.high).text}"
    return f"{100 * row.low:.0f} to {100 * row.high:.0f}"


def kept_of(row: Tracked) -> str:
    return {True: "yes", False: "no", None: UNDEFINED}[row.keep]


def spark_of(r2: Array) -> str:
    """Draw a series of R² as a row of bars, from an even sample of its dates."""
    shown = r2[np.linspace(0, len(r2) - 1, min(_SPARK, len(r2))).round().astype(int)]
    return "".join("." if math.isnan(v) else _BARS[min(int(v * len(_BARS)), len(_BARS) - 1)] for v in shown)


def spans_a_year(row: Tracked) -> bool:
    """A shorter history is not annualised in a report, since that would magnify its luck."""
    return row.n >= {"daily": 245, "weekly": 52, "monthly": 12, "quarterly": 4}.get(str(row.frequency), 1)


def earned(row: Tracked, yearly: bool) -> list[Number]:
    own, theirs = (row.return_annual, row.index_return_annual) if yearly else (row.total_return, row.index_total_return)
    return [as_percent(own), as_percent(theirs), as_percent(own - theirs, "+", 2)]


def as_percent(share: float, sign: str = "", places: int = 1) -> Number:
    return Number(share, fixed(100 * share, places, sign).text + ("%" if math.isfinite(share) else ""))


def as_fee(share: float) -> Number:
    return as_percent(share, places=2)

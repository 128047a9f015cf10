"""`track`: does this fund follow its index?"""

from typing import Any

from rsquared.analysis.track.roles import assign
from rsquared.analysis.track.screen import screen
from rsquared.api.keywords import takes_options
from rsquared.options.track import TrackOptions
from rsquared.results.track import Track
from rsquared.sources.options import ReadOptions


@takes_options
def track(assets: Any, index: Any = None, **options: Any) -> Track:
    """Find how much of each asset's movement is its index: the R² of return = alpha + beta × index return.

    `assets` are prices or returns with dates: a file, a folder, a glob, a pandas or polars object, or a list or dict
    of them. `index`, and any option that takes a series, may also be a name in `assets`, or "FILE:NAME". Of several
    indexes the best fit is used, and "Stocks=60,Bonds=40" or a dict of weights is a blend.

    Each asset's prices are joined with the index's on common dates, and returns are taken after that. Nothing is
    filled in. Misplaced dates, different closing hours, splits, dividends and padding are corrected where the returns
    show them, and each row lists its `corrections`. An asset with a bad value on a date that is used, or under 5
    returns in common, is listed with its `reason`; if no asset is left, that is raised. R² is NaN where returns are
    constant.

    >>> result = track("example:funds", "Market", frequency="monthly", last=36, min_r2=70)
    >>> [row.asset for row in result.results if row.keep]
    ['Tracker', 'Growth', 'Newcomer']
    """
    chosen = TrackOptions.among(options)
    return screen(assign(assets, index, chosen, ReadOptions.among(options)), chosen)

"""Putting right what downloads get wrong. Each correction leaves a finding, from which the report states it.

`Corrector` applies the first three to the benchmarks, judged by a few of the assets, and then to each asset.

    currency.py  converts an asset into its index's currency
    dates.py     moves dates that are stamped at the start of a period, or a day out
    prices.py    undoes splits and adds dividends
    periods.py   then chooses the periods of each regression: longer ones, or without an unfinished last one
    evidence.py  has what they all judge by

Padding and local midnights need no second series to show them, so `sources/prices` deals with those.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rsquared.analysis.track.corrections.currency import converted, with_currency_noted
from rsquared.analysis.track.corrections.dates import Stamping, own_stamping, restamped, shared_stamping, shifted
from rsquared.analysis.track.corrections.evidence import POLLED
from rsquared.analysis.track.corrections.prices import adjusted
from rsquared.analysis.track.roles import Roles
from rsquared.core.markets.periods import Frequency
from rsquared.options.track import TrackOptions
from rsquared.sources.prices.series import Series


class Corrector:
    """`roles` has the corrected benchmarks, and `asset` gives each corrected asset when its turn comes."""

    def __init__(self, roles: Roles, options: TrackOptions) -> None:
        self._options = options
        benchmarks = roles.benchmarks
        if roles.exchange_rate:
            assets = converted(roles.assets, benchmarks, roles.exchange_rate, options)
        else:
            assets = [with_currency_noted(asset, benchmarks) for asset in roles.assets]
        assets = [shifted(asset, options.shift or 0, benchmarks) for asset in assets]
        self._assets = dict(zip(roles.assets, assets, strict=True))
        witnesses = assets[:POLLED]
        stampings = self._stampings(benchmarks, witnesses, are_assets=False)
        corrected = {
            series: adjusted(restamped(series, stampings[series], witnesses), witnesses, options, is_asset=False)
            for series in benchmarks
        }
        self._benchmarks = list(corrected.values())
        self._asset_stampings = self._stampings(assets, self._benchmarks, are_assets=True)
        indexes, factors, styles = (
            [basket.changed(corrected.__getitem__) for basket in baskets]
            for baskets in (roles.indexes, roles.factors, roles.styles)
        )
        self.roles = replace(roles, indexes=indexes, factors=factors, styles=styles)

    def asset(self, given: Series) -> Series:
        series = self._assets[given]
        stamping = self._asset_stampings[series]
        if stamping is Stamping.AS_READ and self._options.finds_dates:
            stamping = own_stamping(series, self._benchmarks)
        return adjusted(restamped(series, stamping, self._benchmarks), self._benchmarks, self._options, is_asset=True)

    def _stampings(self, members: list[Series], others: Sequence[Series], are_assets: bool) -> dict[Series, Stamping]:
        """Decide how each file of weeks or months is stamped. Only a finer series, or one as fine, can show that."""
        stampings = dict.fromkeys(members, Stamping.AS_READ)
        alike: dict[tuple[int, Frequency, int], list[Series]] = defaultdict(list)
        for series in members:
            if series.frequency is not Frequency.DAILY and self._options.finds_dates:
                alike[_date_pattern(series)].append(series)
        for pattern, own in alike.items():
            judges = [one for one in others if one.frequency <= own[0].frequency and _date_pattern(one) != pattern]
            if judges:
                stampings |= dict.fromkeys(own, shared_stamping(own, judges, are_assets))
        return stampings


def _date_pattern(series: Series) -> tuple[int, Frequency, int]:
    """Return what series with the same stamps share: their file, their frequency and their dates' place in a period."""
    frequency, days = series.frequency, series.days[-13:]
    places = np.sort(days - frequency.first_days(frequency.periods(days)))
    usual = int(places[len(places) // 2]) if len(places) else 0
    return series.origin, frequency, usual if frequency is Frequency.WEEKLY else usual // 12

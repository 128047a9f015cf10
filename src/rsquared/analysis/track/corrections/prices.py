"""Undoing splits and adding dividends, where the residuals show that the prices are not adjusted for them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rsquared.analysis.track.closes import days_of_closes
from rsquared.analysis.track.corrections.evidence import ALL_DATES, shared_returns
from rsquared.core.batch import Array, Indices
from rsquared.core.markets.lead_lag import median, robust_sd, winsorised
from rsquared.core.markets.periods import DateRange, Frequency, written
from rsquared.options.track import TrackOptions
from rsquared.sources.prices.series import LARGEST, Series, Unit
from rsquared.wording import counted

_WHOLE = [Fraction(n) for n in (*range(2, 9), 10, 15, 20, 25, 30, 40, 50, 100)]  # 100 is also pence for pounds
_FRACTIONAL = [Fraction(5, 4), Fraction(4, 3), Fraction(3, 2), Fraction(5, 2)]
_RARE = [*map(Fraction, (*range(9, 50), 60, 75, 80, 150, 200, 250, 500, 1000, "11/10", "6/5", "7/5", "5/3", "7/4"))]
# New shares for each old one, and the size of residual, in daily standard deviations, from which such a split is
# likelier than a real move. Real moves of size k become rarer as k⁻⁴, so a ratio 16 times as rare needs twice the size.
_SPLITS = (
    {ratio**sign: 80 for ratio in _RARE + _FRACTIONAL for sign in (1, -1)}
    | dict.fromkeys(_FRACTIONAL, 40)
    | {ratio**sign: 30 for ratio in _WHOLE for sign in (1, -1)}
)
_RATIOS, _NEEDED = list(_SPLITS), np.array(list(_SPLITS.values()))
_LOG_RATIOS = np.log(np.array(_RATIOS, float))
# No one company's news moves a diversified fund by a fifth, so there any but a rare ratio needs far less.
_NEEDED_IN_A_FUND = np.array([10 if max(ratio, 1 / ratio) in _WHOLE + _FRACTIONAL else 80 for ratio in _RATIOS])
_FUND_SD, _FUND_UNEXPLAINED = 0.09, 0.4  # such a fund's most residual: a year, and as a share of its variance
_NARROW_FUND_SD = 0.135  # up to which, as in a sector fund, such a jump is only pointed out
_JUMP = 60  # the size from which a move that is no split is pointed out
_ORDINARY = 10  # a smaller residual is never looked into
_DOUBT = 2.5  # times that size, where the file itself speaks against a split
_LEAST_STEP = 1.08  # a smaller move of the price is never looked into
_NEIGHBOURS = 10  # periods on either side of a jump that show how volatile its time was
_LONG_WEEKEND = 3  # days
_CRASH = 0.26  # a log return; October 1987, in the S&P 500, was a little less
_HIGHEST_YIELD = 0.15  # a year; a column that pays more than this on every row holds yearly figures


class Residuals(NamedTuple):
    """A series' log returns, less the part that one other series explains."""

    frequency: Frequency
    starts: Indices  # the series' rows between which each period runs
    ends: Indices
    values: Array
    sd: float
    unexplained: float  # the share of the series' variance

    @classmethod
    def of(cls, series: Series, other: Series, dates: DateRange = ALL_DATES) -> "Residuals | None":
        """Against itself, a series keeps its whole returns. Return None if the two share too little."""
        if (aligned := shared_returns(series, other, dates)) is None:
            return None
        y, x = aligned.returns[series], aligned.returns[other]
        u, beta = winsorised(x) - median(x), 0.0
        if other is not series and u.any():
            for _ in range(2):  # the second step takes out what is left of a jump's pull
                beta += float(winsorised(y - beta * x) @ u / (u @ u))
        # Leverage multiplies the plain return. In logarithms, a leveraged fund's crash would leave a residual.
        own, explained = np.log1p(np.maximum([y, beta * x], -1 + 1e-9))
        own, values = (each - median(each) for each in (own, own - explained))
        sd, own_sd = (max(robust_sd(each), 1e-5) for each in (values, own))
        # A week's or month's price may be dated in the weekend after its close.
        closes, late = days_of_closes(series), min(series.frequency.slack, _LONG_WEEKEND)
        starts, ends = ((closes.searchsorted(days + late, "right") - 1).clip(0) for days in aligned[1:3])
        return cls(aligned.frequency, starts, ends, values, sd, (sd / own_sd) ** 2)

    def period_with(self, row: int) -> int | None:
        """Find the period that holds the series' step to a row."""
        period = int(self.ends.searchsorted(row))
        return period if period < len(self.ends) and self.starts[period] < row else None

    def size_of(self, residual: float, sd: float) -> float:
        """Count a residual in standard deviations. It counts for more in a longer period, whose tails are thinner."""
        return abs(residual) / sd * self.frequency**0.2

    def sd_around(self, period: int) -> float:
        """Find the usual residual near a period. A crash comes in a turbulent spell or starts one; a split does not."""
        sides = (self.values[:period][-_NEIGHBOURS:], self.values[period + 1 :][:_NEIGHBOURS])
        return max(self.sd, *(robust_sd(side) for side in sides))


class _Explanations:
    """The residuals of one series against each of some others, and against none. They are found when first needed."""

    def __init__(self, series: Series, others: Sequence[Series]) -> None:
        self._series, self._others = series, others

    @cached_property
    def each(self) -> list[Residuals]:
        found: list[Residuals] = []
        for other in (*self._others, self._series):
            # The series' own returns can add something only where the others are coarser, or absent.
            if other is self._series and any(each.frequency is other.frequency for each in found):
                break
            if residuals := Residuals.of(self._series, other):
                found.append(residuals)
        return found

    @cached_property
    def _closely(self) -> list[Residuals]:
        """The residuals against those that explain most of the series. In months, closing hours do not add to them."""
        months = (Residuals.of(self._series, other, DateRange(Frequency.MONTHLY)) for other in self._others)
        return [each for each in [*filter(None, months)] or self.each if each.unexplained < _FUND_UNEXPLAINED]

    def sd_as_a_fund(self, row: int, residual: float) -> float:
        """Return the yearly residual against an index that the series follows, and that had no such move that month."""
        found = ((each, each.values[period]) for each in self._closely if (period := each.period_with(row)) is not None)
        alone = (each for each, lasting in found if abs(lasting - residual) < abs(residual) / 2)
        return min((each.sd * each.frequency.per_year**0.5 for each in alone), default=math.inf)

    def on(self, row: int) -> tuple[Residuals, float, float] | None:
        """Return the closest explanation of the step to a row, with its residual and the usual one then.

        Return None if no period holds it, or if its residual is plainly ordinary.
        """
        found, least_sd = [], min((residuals.sd for residuals in self.each), default=0)
        for residuals in self.each:
            if (period := residuals.period_with(row)) is not None:
                residual = float(residuals.values[period])
                if residuals.sd == least_sd and residuals.size_of(residual, residuals.sd) < _ORDINARY:
                    return None
                found.append((residuals, residual, residuals.sd_around(period)))
        return min(found, key=lambda figures: figures[2], default=None)


def adjusted(series: Series, others: Sequence[Series], options: TrackOptions, is_asset: bool) -> Series:
    """Adjust a series of prices for splits and then for dividends. The latest price stays as it is."""
    if series.unit is not Unit.PRICES or len(series.days) < 2:
        return series
    if "splits" not in options.as_is:
        series = _without_splits(series, others, "splits" in options.adjust, is_asset)
    if "dividends" not in options.as_is:
        for shares in series.details.payouts:
            series = _with_payouts(series, shares, others, "dividends" in options.adjust)
    return series


def _without_splits(series: Series, others: Sequence[Series], undo_doubtful: bool, is_asset: bool) -> Series:
    steps = series.values[1:] / series.values[:-1]
    if np.fmin.reduce(steps) > 1 / _LEAST_STEP and np.fmax.reduce(steps) < _LEAST_STEP:
        return series
    explanations, values = _Explanations(series, others), series.values.copy()
    rows = np.flatnonzero((steps < 1 / _LEAST_STEP) | (steps > _LEAST_STEP)) + 1
    for row in rows[np.argsort(-np.abs(np.log(steps[rows - 1])))[:40]].tolist():
        day, step = int(series.days[row]), float(steps[row - 1])
        ratio, certainty = _stated_split(series, row, step) or _likely_split(series, row, step, explanations, is_asset)
        when = f"on {written(day)}"
        if ratio and certainty >= (0.5 if undo_doubtful else 1):
            values[:row] /= float(ratio)
            series = series.noting("split", f"{ratio.numerator} for {ratio.denominator} {when}", day)
        elif certainty >= (0.5 if ratio and not series.details.adjusted else 1):
            series = series.noting("possible_split" if ratio else "jump", f"{step - 1:+,.0%} {when}", day)
    return replace(series, values=values) if series.findings else series


def _stated_split(series: Series, row: int, step: float) -> tuple[Fraction, float] | None:
    """Return the split that the file's own column gives, if the price jumps by it."""
    shares = series.details.splits
    if shares is None or shares[row] == shares[row - 1]:
        return None
    size = abs(float(shares[row] - shares[row - 1]))
    if size < 0.15 or abs(abs(math.log(step)) - size) > size / 2:
        return None
    return Fraction(math.exp(size)).limit_denominator(1000) ** (1 if step < 1 else -1), math.inf


def _likely_split(
    series: Series, row: int, step: float, explanations: _Explanations, is_asset: bool
) -> tuple[Fraction | None, float]:
    """Return the usual split that would leave an ordinary residual, and the jump's size as a share of that needed."""
    paid = sum(shares[row] - shares[row - 1] for shares in series.details.payouts)
    if paid > abs(math.log(step)) / 2 or (found := explanations.on(row)) is None:
        return None, 0
    residuals, residual, sd = found
    size = residuals.size_of(residual, sd)
    if not _is_own_jump(math.log(step), residual, is_asset, residuals.frequency is series.frequency):
        return None, 0
    details, volume = series.details, series.details.volume
    # People rush to trade on news, and not on a split.
    turnover = np.zeros(2) if volume is None else (volume * series.values)[max(row - 20, 0) : row + 1]
    if details.adjusted or details.splits is not None or turnover[-1] > 4 * np.median(turnover[:-1]) > 0:
        size /= _DOUBT
    misses = np.abs(residual + _LOG_RATIOS) / (sd + 0.003 * abs(residual))
    best = int((misses**2 / 2 + 4 * np.log(_NEEDED)).argmin())
    certainty, in_a_fund = size / _NEEDED[best], size / _NEEDED_IN_A_FUND[best]
    fund_sd = explanations.sd_as_a_fund(row, residual) if in_a_fund > certainty and misses[best] < 3.5 else math.inf
    strength = in_a_fund if fund_sd < _NARROW_FUND_SD else certainty
    if misses[best] >= (3.5 if strength >= 1 else 2):
        return None, size / _JUMP
    return _RATIOS[best], strength if fund_sd < _FUND_SD else max(certainty, min(strength, 0.5))


def _is_own_jump(move: float, residual: float, is_asset: bool, same_period: bool) -> bool:
    """Tell whether a residual comes from this move, and not from the other series' jump or from another day's."""
    if is_asset and same_period:
        return abs(move - residual) < max(abs(move), _CRASH)
    return abs(move - residual) < abs(residual) / 3 and (is_asset or abs(move) > _CRASH)


def _with_payouts(series: Series, shares: Array, others: Sequence[Series], always: bool) -> Series:
    """Reinvest one column of payouts, if the price falls by them. `shares` is as in `QuoteDetails`."""
    count = int(np.count_nonzero(np.diff(shares)))
    yearly = (shares[-1] - shares[0]) / len(shares) * series.frequency.per_year
    if not count or shares[-1] - shares[0] > math.log(LARGEST):
        return series
    is_yearly_figure = count > 0.9 * len(shares) and yearly > _HIGHEST_YIELD
    if always or (not is_yearly_figure and _log_odds_of_falls(series, shares, others) > 0):
        reinvested = replace(series, values=series.values * np.exp(shares - shares[-1]))
        return reinvested.noting("dividends", counted(count, "payout"))
    return series.noting("dividends_included")


def _log_odds_of_falls(series: Series, shares: Array, others: Sequence[Series]) -> float:
    """Weigh the price's falling by each payout against its not falling, by the explanation that can tell best."""
    # Where the returns cannot tell, custom does: yfinance, whose files have a column of splits, adjusts its closes.
    prior = 2.0 if series.details.splits is None else -2.0
    information, evidence = 0.0, 0.0
    for residuals in _Explanations(series, others).each:
        paid = shares[residuals.ends] - shares[residuals.starts]
        paid, sd = (paid - paid.mean()) / residuals.sd, residuals.sd
        seen = np.clip((residuals.values - residuals.values.mean()) / sd, -np.abs(paid) - 3, 3)
        if paid @ paid > information:
            information, evidence = float(paid @ paid), -float(paid @ (seen + paid / 2))
    return prior + evidence

"""Choosing the periods of one regression, so that an asset's return and its index's cover the same time."""

import math
from dataclasses import replace

import numpy as np

from rsquared.analysis.track.closes import days_of_closes
from rsquared.analysis.track.corrections.evidence import FEWEST_TO_JUDGE
from rsquared.analysis.track.roles import Basket
from rsquared.analysis.track.sample import Regressors, ReturnSample, sample_of
from rsquared.core.batch import Array
from rsquared.core.markets.lead_lag import LeadLag, winsorised
from rsquared.core.markets.periods import DateRange, Frequency
from rsquared.errors import DataError
from rsquared.options.track import FEWEST_RETURNS, TrackOptions
from rsquared.sources.prices.series import Series, TrackFinding, Unit

_FEWEST_MONTHS = 24
_FEWEST_WEEKS = 8
_DECISIVE_T, _LIKELY_T = 4, 3.3  # the second is enough where the same day shows the two to be related
_MUCH = 0.12  # a correlation; a thinly traded fund in its index's own market stays below it
_LEAST_GAIN = 0.03  # in R², from daily returns to long ones


def comparable_sample(asset: Basket, regressors: Regressors, options: TrackOptions) -> ReturnSample:
    """Return the sample to report: of longer periods, or without the last, if the returns show the need."""
    dates, window, findings = options.dates, options.window, []
    sample = sample_of(asset, regressors, dates, options.log)
    may_lengthen = dates.frequency is None and sample.aligned.frequency <= Frequency.WEEKLY
    if may_lengthen and (other := _closes_apart(sample, options.finds_dates)):
        dates, window = _longer_periods(sample, dates, window)
        r2 = LeadLag.of(sample.y, sample.xs[other]).same ** 2
        before = f"{sample.aligned.frequency.word} R² is {100 * r2:.0f} against {other}"
        if dates.frequency:
            sample = sample_of(asset, regressors, dates, options.log)
            findings.append(TrackFinding("different_hours", asset.name, f"{dates.frequency.word}; {before}"))
        else:
            findings.append(TrackFinding("different_hours_kept", asset.name))
    unfinished = sample.aligned.unfinished if dates.last_day is None else None
    if not unfinished and "last-period" not in options.as_is and (unfinished := _unfinished(sample, regressors)):
        frequency = sample.aligned.frequency
        dates = replace(dates, last_day=int(frequency.first_days(frequency.periods(sample.aligned.days[-1]))) - 1)
        sample = sample_of(asset, regressors, dates, options.log)
    if unfinished:
        findings.append(TrackFinding("unfinished_period", unfinished.name))
    if sample.aligned.bad_value:
        raise DataError(sample.aligned.bad_value)
    return sample._replace(findings=tuple(findings), window=window)


def _closes_apart(sample: ReturnSample, finds_dates: bool) -> str | None:
    """Name a regressor whose previous or next period explains so much of the asset's return that R² misleads.

    Where the same period explains nothing, the dates are a whole period out. If the user has set them, they stand.
    """
    # Outliers can fake the signs of it, so what passes a quick look is tried again without them.
    suspects = (name for name, x in sample.xs.items() if _misleads(LeadLag.of(sample.y, x), leniency=2))
    trials = ((name, LeadLag.of(winsorised(sample.y), winsorised(sample.xs[name]))) for name in suspects)
    found = {name: trial.long_run**2 for name, trial in trials if _misleads(trial) and (finds_dates or _related(trial))}
    return max(found, key=found.__getitem__, default=None)


def _misleads(found: LeadLag, leniency: float = 1) -> bool:
    (part, t), gain = found.neighbour(), found.long_run**2 - found.same**2
    # A close tracker is hurt by a small part too, if that accounts for most of what is unexplained.
    is_much = leniency * part > _MUCH or leniency * gain > 2 / 3 * (1 - found.same**2)
    return leniency * t > (_LIKELY_T if _related(found) else _DECISIVE_T) and leniency * gain > _LEAST_GAIN and is_much


def _related(found: LeadLag) -> bool:
    return abs(found.same) * math.sqrt(found.n) > _DECISIVE_T


def _longer_periods(sample: ReturnSample, dates: DateRange, window: int | None) -> tuple[DateRange, int | None]:
    """Choose months, or weeks if there are too few months. `--last` and `--window` keep their length in time."""
    aligned = sample.aligned
    for frequency, fewest in ((Frequency.MONTHLY, _FEWEST_MONTHS), (Frequency.WEEKLY, _FEWEST_WEEKS)):
        periods = frequency.periods(aligned.days[[0, -1]])
        count, share = int(periods[1] - periods[0]), frequency.per_year / aligned.per_year
        rolled = window and max(round(window * share), FEWEST_RETURNS)
        has_window = frequency is Frequency.WEEKLY or not rolled or rolled >= fewest / 2
        if frequency > aligned.frequency and count >= max(fewest, 2 * len(sample.xs) + FEWEST_RETURNS) and has_window:
            return replace(dates, frequency=frequency, last=dates.last and round(dates.last * share)), rolled
    return dates, window


def _unfinished(sample: ReturnSample, regressors: Regressors) -> Series | None:
    """Find a weekly or monthly series whose last row seems to stop within its period, whatever its date."""
    frequency, days = sample.aligned.frequency, sample.aligned.days
    if frequency is Frequency.DAILY or len(days) < FEWEST_TO_JUDGE + len(sample.xs) or not sample.xs:
        return None
    rates = {regressors.risk_free, *(one.exchange_rate for one in sample.aligned.returns)}
    compared = [one for one in sample.aligned.returns if one not in rates]
    end = int(frequency.last_days(frequency.periods(days[-1])))
    ending = [one for one in compared if one.frequency is not Frequency.DAILY and one.days[-1] <= end]
    if not ending or len({one.origin for one in compared}) == 1:
        return None
    residual, unexplained = _last_residual(sample.y, sample.x)
    can_tell = unexplained < 0.25
    for one in ending:
        # A download of prices whose dates name their periods ends with the period in which it was made.
        names_periods = days_of_closes(one)[-1] != one.days[-1]
        outlived = any(other.days[-1] > end + frequency.slack for other in compared)
        if one.unit is Unit.PRICES and names_periods and outlived and not (can_tell and residual < 2):
            return one
    return ending[0] if can_tell and residual > 3.5 else None


def _last_residual(y: Array, x: Array) -> tuple[float, float]:
    """Fit all but the last return. Return that one's miss in standard errors, and the share that is unexplained."""
    design = np.column_stack([np.ones(len(y)), x])
    errors = y - design @ np.linalg.lstsq(design[:-1], y[:-1])[0]
    variance = float(errors[:-1] @ errors[:-1]) / (len(y) - 1 - design.shape[1])
    return abs(errors[-1]) / max(math.sqrt(variance), 1e-6), variance / max(float(y[:-1].var()), 1e-30)

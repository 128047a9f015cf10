"""Wording what was corrected, and the signs that a figure says more about the data than about the asset."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from rsquared.analysis.track.closes import LONGEST_CLOSURE
from rsquared.analysis.track.lookup import is_excess
from rsquared.analysis.track.roles import Roles
from rsquared.analysis.track.sample import ReturnSample
from rsquared.core.markets.periods import DateRange, written
from rsquared.options.track import TrackOptions
from rsquared.results.record import Note
from rsquared.results.track import CORRECTIONS, Tracked
from rsquared.sources.prices.series import Series, TrackFinding
from rsquared.wording import listed, quoted

# By code, in the order of a report. Each is filled with a list of names and their details.
_MESSAGES = {
    "different_hours": "The index's previous or next period explains much of the return of {}. Markets that close at "
    "different hours do that, and so do stale prices, so longer periods were measured. `--frequency` overrules.",
    "shifted_dates": "The fit is far better with other dates for {}. `--shift 0` overrules.",
    "shift": "As asked, the dates were changed for {}.",
    "split": "An unadjusted split was undone for {}. `--as-is splits` overrules.",
    "dividends": "Dividends were added to the returns of {}, since the price does not seem to include them. "
    "`--as-is dividends` overrules.",
    "padding": "Prices that never move, or are 0, were left out as padding for {}. `--as-is padding` overrules.",
    "unfinished_period": "The last period was left out, since {} seems to stop before its end. Where the dates do "
    "not show that, `--as-is last-period` overrules.",
    "fx": "The returns were converted for {}.",
    "fx_inverted": "The exchange rate was turned upside down to convert {}. `--as-is fx` overrules.",
    "two_currencies": "The symbols or headings show two currencies: {}. Moves of the exchange rate then lower R². "
    "Give `--fx` a file of that rate, in units of the index's currency for one of the asset's.",
    "dividends_included": "The dividends of {} were not added, since the price seems to include them already. "
    "`--adjust dividends` overrules.",
    "possible_split": "A jump could be an unadjusted split, or a real move: {}. It was kept, and one such day can "
    "ruin R². `--adjust splits` undoes it.",
    "jump": "One move dwarfs all the others: {}. Check it for a wrong price or an unadjusted payout.",
    "different_hours_kept": "The index's previous or next period explains much of the return of {}, so R² is too "
    "low. There are too few longer periods to measure instead: use a longer history.",
    "different_units": "The moves of {} and of the index differ in size about a hundredfold. If only one is in "
    "percent, beta and alpha are wrong: set `--values` or `--index-values`.",
    "gaps": "There are gaps in the dates of {}. Nothing was filled in.",
    "shared_dates": "The indexes are compared on the dates that they share, so history is left out: {}.",
    "short_history": "There are fewer returns than `--last` asks for: {}.",
    "no_window": "There are fewer returns than one `--window` for {}.",
    "flat_window": "Rolling R² is undefined for {} in windows where the asset or the index did not move.",
    "aliased": "A factor that the others add up to has no loading: {}.",
    "inverse": "R² has no sign, and beta is negative for {}: the movement is against the index. Such an asset never "
    "passes `--min-r2`.",
    "low_r2": "R² is low for {}, so alpha and beta say little there: the benchmark does not describe the asset.",
}


def notes_of(findings: Iterable[TrackFinding]) -> list[Note]:
    """Write one note for each kind of finding, however many assets share it."""
    details: dict[str, dict[str, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
    for finding in findings:
        details[finding.code][finding.name][finding.detail] = None

    def cases(code: str) -> Iterator[str]:
        for name, own in details[code].items():
            yield f"{name} ({said})" if (said := listed(filter(None, own), most=4)) else name

    return [Note(code, text.format(listed(cases(code), most=4))) for code, text in _MESSAGES.items() if code in details]


def corrections_among(findings: Iterable[TrackFinding]) -> list[str]:
    return list(dict.fromkeys(finding.code for finding in findings if finding.code in CORRECTIONS))


def on_sample(name: str, sample: ReturnSample, dates: DateRange) -> Iterator[TrackFinding]:
    """List what was found in the series of one regression, on the dates that it uses."""
    frequency, starts, days = sample.aligned[:3]
    yield from sample.findings
    for series in sample.aligned.returns:
        yield from (found for found in series.findings if found.day is None or starts[0] < found.day <= days[-1])
    if dates.last and len(days) < dates.last and "different_hours" not in (found.code for found in sample.findings):
        yield TrackFinding("short_history", name, f"{len(days):,}")
    steps = days[1:] - days[:-1]
    if steps[longest := steps.argmax()] > max(LONGEST_CLOSURE, 1.5 * frequency):
        before, after = frequency.labels(days[longest : longest + 2])
        yield TrackFinding("gaps", name, f"the longest between {before} and {after}")


def on_figures(row: Tracked, options: TrackOptions) -> Iterator[TrackFinding]:
    codes = {
        "low_r2": row.band == "low" and (row.index or row.factors),
        "inverse": row._inverse and row.band in ("high", "average"),
        "different_units": row.index and row.r2 > 0.1 and not 1 / 50 < abs(row.beta) / math.sqrt(row.r2) < 50,
        "no_window": options.window and row.rolling is None,
        "flat_window": row.rolling and np.isnan(row.rolling.r2).any(),
    }
    yield from (TrackFinding(code, row.asset) for code, found in codes.items() if found)
    if row.factors:
        yield from (TrackFinding("aliased", term.term) for term in row.factors.loadings if math.isnan(term.estimate))


def on_indexes(roles: Roles, dates: DateRange) -> Iterator[TrackFinding]:
    """Find an index that cuts the others short by more than a month or so."""
    indexes = [series for basket in roles.indexes for series in basket.weights if len(series.days)]
    if len(indexes) < 2:
        return
    first, last = min(index.days[0] for index in indexes), max(index.days[-1] for index in indexes)
    for index in indexes:
        if not dates.last and index.days[0] > max(first, dates.first_day or first) + 45:
            yield TrackFinding("shared_dates", f"{index.name} starts on {written(index.days[0])}")
        if index.days[-1] < min(last, dates.last_day or last) - 45:
            yield TrackFinding("shared_dates", f"{index.name} ends on {written(index.days[-1])}")


def general_notes(roles: Roles, rows: list[Tracked], frequency: str) -> Iterator[Note]:
    if unscored := [row for row in rows if row.reason]:
        yield Note("not_scored", f"Not scored: {listed(row.asset for row in unscored)}. {unscored[0].reason}")
    if not roles.indexes and roles.benchmarks:
        yield Note("no_beta", "There is no beta, which is the slope on one index. Give `--index` for it.")
    rate = roles.risk_free
    if rate is not None:
        what = f"the series {quoted(rate.name)}" if isinstance(rate, Series) else f"{100 * rate:g}% a year"
        yield Note("risk_free", f"R², alpha and beta are of returns in excess of {what}.")
    elif roles.factors or any(is_excess(index.name) for index in roles.indexes):
        yield Note("no_risk_free", "There is no risk-free rate, so alpha includes it. Give `--risk-free`.")
    if rate is None and any(basket.cash for basket in (roles.portfolio, *roles.indexes) if basket):
        yield Note("idle_cash", "Cash earns nothing here. Give `--risk-free` for its interest.")
    if frequency == "mixed":
        advice = "R² is not quite comparable across them: set `--frequency` to the coarsest."
        yield Note("mixed_frequency", f"The assets are measured at different frequencies. {advice}")

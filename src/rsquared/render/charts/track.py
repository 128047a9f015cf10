"""The charts of `track`. R² is on the investor's scale of 0 to 100."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from rsquared.core.batch import Array
from rsquared.render.chart import (
    TONES,
    Axis,
    Bars,
    Chart,
    Charts,
    Dots,
    Intervals,
    Line,
    Mark,
    ReferenceLine,
    Stripe,
    Tone,
    only_some,
)
from rsquared.render.views.track.cells import benchmark_of, kind_of_return, ranked, score_of
from rsquared.render.views.track.trend import parts_of
from rsquared.results.track import BANDS, ReturnPairs, Track, Tracked

_MOST_NAMED = 30
_WINDOWS = 20  # of a trend, that fit across a chart before their R² becomes a blur
_MOST_DETAILED = 4  # of a larger screen, only the first asset has charts of its own
_R2_SCALE = (-2, 103)
_TONES: list[Tone] = [*TONES, "ink"]


def charts(result: Track) -> Charts:
    rows = ranked(result)
    if any(row.trend for row in rows):
        shown = rows[:_MOST_DETAILED]
        return {"trend" if row is rows[0] else f"trend:{row.asset}": partial(_trend, result, row) for row in shown}
    found: Charts = {"screen": partial(_screen, result, rows)} if len(rows) > 1 else {}
    if len(rows) > _MOST_NAMED:
        found["ranks"] = partial(_ranks, result, rows)
    if styled := [row for row in rows if row.style]:
        found["style"] = partial(_style, styled)
    rolled = [row for row in rows if row.rolling]
    for row in rows if len(rows) <= _MOST_DETAILED else rows[:1]:
        of = "" if row is rows[0] else f":{row.asset}"
        found[f"returns{of}"] = partial(_returns, result, row)
        together = rolled if row.rolling and not of else [row]
        kind = "rolling" if row.rolling else "growth"
        found[kind + of] = partial(_growth, result, together[: len(_TONES)], len(together))
    return found


def _bands(upright: bool, least: float | None = None, labelled: bool = True) -> list[Mark]:
    high, average = 100 * BANDS["high"], 100 * BANDS["average"]
    marks: list[Mark] = [
        Stripe(high, 100, upright, tone="third", label="High" if labelled else ""),
        Stripe(average, high, upright, tone="quiet", label="Average" if labelled else ""),
    ]
    if least is not None:
        at = (100 * least, None) if upright else (None, 100 * least)
        marks.append(ReferenceLine(*at, tone="ink", label=f"Keep from {100 * least:g}"))
    return marks


def _screen(result: Track, rows: Sequence[Tracked]) -> Chart:
    shown = rows[:_MOST_NAMED]
    r2, low, high = 100 * np.array([(row.r2, row.low, row.high) for row in shown]).T
    places = range(len(shown))
    marks = [*_bands(True, result.min_r2), Intervals(places, low, high), Dots(r2, places)]
    names = Axis(names=[row.asset for row in shown], values=[score_of(row.r2, result.min_r2).text for row in shown])
    some = only_some("first", len(shown), len(rows))
    caption = "R² is how much of an asset's movement its benchmark explains. Lines are 95% intervals."
    x = Axis(f"R² against {benchmark_of(list(rows))}", limits=_R2_SCALE)
    return Chart("Which follow most closely", x, names, marks, caption + some)


def _ranks(result: Track, rows: Sequence[Tracked]) -> Chart:
    r2 = sorted((100 * row.r2 for row in rows), reverse=True)
    marks = [*_bands(False, result.min_r2), Line(range(1, len(r2) + 1), r2)]
    caption = "Where the line crosses a level, its place along the bottom counts the assets that reach it."
    return Chart(f"All {len(rows):,} assets", Axis("Rank", "whole"), Axis("R²", limits=_R2_SCALE), marks, caption)


def _pairs_of(row: Tracked) -> ReturnPairs:
    assert row._pairs is not None, "every asset that was scored has them"
    return row._pairs()


def _days_of(pairs: ReturnPairs) -> Array:
    """List the days of the closes. The first return starts a period before its date."""
    days = pairs.dates.astype("datetime64[D]").astype(float)
    return np.append(2 * days[0] - days[1], days)


def _returns(result: Track, row: Tracked) -> Chart:
    pairs, benchmark = _pairs_of(row), benchmark_of([row])
    marks: list[Mark] = [ReferenceLine(x=0, tone="quiet"), ReferenceLine(y=0, tone="quiet")]
    marks.append(Dots(100 * pairs.benchmark, 100 * pairs.asset, faint=True))
    if np.isfinite(row.beta):
        ends = np.array([pairs.benchmark.min(), pairs.benchmark.max()])
        marks.append(Line(100 * ends, 100 * (row.alpha + row.beta * ends), tone="second", label=f"Beta {row.beta:.2f}"))
    caption = f"Each point is a {kind_of_return(result, row)}. The tighter they lie along a line, the higher R² is."
    return Chart(f"Returns of {row.asset}", Axis(f"{benchmark}, %"), Axis(f"{row.asset}, %"), marks, caption)


def _growth(result: Track, rows: Sequence[Tracked], total: int) -> Chart:
    """Draw what each asset and the first one's benchmark grew to, above their rolling R² if they have one."""
    days, (_, benchmark) = _days_of(pairs := _pairs_of(rows[0])), 100 * pairs.growth(result.log)
    marks = [Line(days, benchmark, tone="quiet", label=benchmark_of([rows[0]]))]
    rolling: list[Mark] = _bands(False, labelled=len(rows) == 1)
    for row, tone in zip(rows, _TONES, strict=False):
        own_days, (growth, _) = _days_of(pairs := _pairs_of(row)), pairs.growth(result.log)
        growth = growth * np.interp(own_days[0], days, benchmark)  # one that starts later starts from the benchmark
        marks.append(Line(own_days, growth, tone=tone, label=row.asset))
        if row.rolling:
            dates = np.array(row.rolling.dates, "datetime64[D]").astype(float)
            rolling.append(Line(dates, 100 * row.rolling.r2, "plain" if len(dates) > 1 else "marked", tone=tone))
    least, most = min(line.y.min() for line in marks), max(line.y.max() for line in marks)
    y = Axis("Growth of 100", "log" if 0 < 5 * least < most else "linear")
    caption = "The returns above the risk-free rate, compounded." if result.excess else "The returns, compounded."
    if rows[0].rolling is None:
        return Chart(f"Growth of {rows[0].asset}", Axis(scale="date"), y, marks, caption)
    caption += f" Below, R² over the {rows[0].rolling.window:,} returns up to each date."
    below = Chart("", Axis(scale="date"), Axis("Rolling R²", limits=_R2_SCALE), rolling, "")
    title = f"{rows[0].asset} over time" if len(rows) == 1 else "Growth and rolling R²"
    return Chart(title, Axis(scale="date"), y, marks, caption + only_some("first", len(rows), total), below)


def _style(rows: Sequence[Tracked]) -> Chart:
    """Draw a bar for each style of one asset, or a stack of styles for each of several assets."""
    mixes = {row.asset: row.style.weights for row in rows[:_MOST_NAMED] if row.style}
    styles, weights = list(next(iter(mixes.values()))), 100 * np.array([[*mix.values()] for mix in mixes.values()])
    caption = "The mix of styles, with no short positions, whose returns are followed best."
    x = Axis("Weight, %", limits=(0, 100))
    if len(mixes) == 1:
        names = Axis(names=styles, values=[f"{weight:.1f}%" for weight in weights[0]])
        return Chart(f"Style of {rows[0].asset}", x, names, [Bars(weights[0])], caption)
    if len(styles) > len(_TONES) + 1:
        largest = np.sort(np.argsort(-weights.sum(axis=0))[: len(_TONES)])
        styles = [*(styles[i] for i in largest), "Others"]
        weights = np.column_stack([weights[:, largest], 100 - weights[:, largest].sum(axis=1)])
    starts = weights.cumsum(axis=1) - weights
    tones: list[Tone] = [*_TONES, "quiet"]
    marks = [Bars(weights[:, i], starts=starts[:, i], tone=tones[i], label=name) for i, name in enumerate(styles)]
    caption += only_some("first", len(mixes), len(rows))
    return Chart("Style weights", x, Axis(names=list(mixes)), marks, caption)


def _trend(result: Track, row: Tracked) -> Chart:
    (rolling, trend), pairs = parts_of(row), _pairs_of(row)
    shown = min(len(pairs.benchmark), max(_WINDOWS * rolling.window, 120))
    days, prices = _days_of(pairs)[-shown:], pairs.benchmark[-shown:]
    latest = prices[-rolling.window :]
    line = trend.slope * (np.arange(rolling.window) - (rolling.window - 1) / 2)
    line = np.exp(np.log(latest).mean() + line) if result.log else latest.mean() + line
    above = [Line(days, prices, tone="quiet", label="Price")]
    above.append(Line(days[-rolling.window :], line, tone="ink", label="Latest trend"))
    r2, rising = 100 * rolling.r2[-shown:], rolling.beta[-shown:] > 0
    # Each stretch takes in the point before it, so that the line is unbroken where the slope changes sign.
    up, down = (np.where(own | np.append(own[1:], False), r2, np.nan) for own in (rising, ~rising))
    below: list[Mark] = [
        Line(days[-len(r2) :], up, "plain" if len(r2) > 1 else "marked", label="Rising"),
        Line(days[-len(r2) :], down, "plain" if len(r2) > 1 else "marked", tone="second", label="Falling"),
        ReferenceLine(y=100 * trend.random_walk_r2, tone="ink", label="Random walk, 5%"),
    ]
    caption = (
        f"Below the price, its R² against time over the {rolling.window:,} prices up to each date. A random walk "
        f"passes the dashed line, {score_of(trend.random_walk_r2).text}, in 5% of windows."
    )
    if shown < len(pairs.benchmark):
        caption += f" These are the latest {shown:,} of {len(pairs.benchmark):,} prices."
    lower = Chart("", Axis(scale="date"), Axis("R² against time", limits=_R2_SCALE), below, "")
    y = Axis("Price", "log" if result.log else "linear")
    return Chart(f"Trend of {row.asset}", Axis(scale="date"), y, above, caption, lower)

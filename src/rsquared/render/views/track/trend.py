"""The parts of the report of `track` with no index, which says how straight each price's trend is."""

import math

from rsquared.render.document import Columns, Number, Paragraph, Part, Table
from rsquared.render.numbers import percent, significant
from rsquared.render.views.track.cells import EVERY_DATE, kept_of, score_of, spark_of
from rsquared.results.track import Rolling, Track, Tracked, Trend
from rsquared.wording import counted, listed

METHODS = (
    "R² is that of least squares of price on time, in each window of prices. The random walk's level is the exact "
    "95th percentile of that R² for a walk with independent normal steps and no drift."
)


def parts_of(row: Tracked) -> tuple[Rolling, Trend]:
    assert row.rolling and row.trend, "every trend that was scored has both"
    return row.rolling, row.trend


def headline(result: Track, rows: list[Tracked]) -> str:
    row, (rolling, trend) = rows[0], parts_of(rows[0])
    level = f"the {score_of(trend.random_walk_r2).text} that a random walk passes 5% of the time"
    over = f"Over the latest {rolling.window:,} {row.frequency} prices"
    if len(rows) > 1 and not result.holdings:
        passing = [f"{row.asset} ({parts_of(row)[1].direction})" for row in rows if row.r2 > trend.random_walk_r2]
        count = f"{len(passing):,} of {counted(len(rows), 'asset')} {'has' if len(passing) == 1 else 'have'}"
        return f"{over}, {count} an R² against time above {level}" + (f": {listed(passing)}." if passing else ".")
    if math.isnan(row.r2):
        return f"{over}, {row.asset} has not moved, so its R² against time is undefined."
    side = "above" if row.r2 > trend.random_walk_r2 else "below"
    slope = "is level" if trend.direction == "flat" else f"slopes {trend.direction}"
    score = score_of(row.r2).text
    return f"{over}, {row.asset} {slope}, with an R² against time of {score}. That is {side} {level}."


def parts(result: Track, rows: list[Tracked]) -> list[Part]:
    columns: Columns[Tracked] = {
        "Asset": lambda row: row.asset,
        "R²": lambda row: score_of(row.r2, result.min_r2),
        "Trend": lambda row: parts_of(row)[1].direction,
        "Slope": lambda row: significant(parts_of(row)[1].slope, 3),
        "Oldest to latest": lambda row: spark_of(parts_of(row)[0].r2),
        "Above": lambda row: Number(share := parts_of(row)[1].share_above, percent(share)),
        "Keep": kept_of,
    }
    if len(ends := {row.last for row in rows}) > 1:
        columns["Ends"] = lambda row: str(row.last)
    until = f", to {ends.pop()}" if len(ends) == 1 else ""
    rolling, trend = parts_of(rows[0])
    meaning = Paragraph(
        f"R² runs from 0 to 100, and says how close the {'log ' if result.log else ''}price has kept to a straight "
        f"line. It says nothing of what comes next. A random walk passes {score_of(trend.random_walk_r2).text} "
        f'in 5% of windows of {rolling.window:,} prices; "Above" is the share of windows in which the asset did.'
    )
    table = Table.of(columns, rows, f"Price against time in the latest window{until}").without_blanks()
    return [table, meaning, Paragraph(EVERY_DATE)]

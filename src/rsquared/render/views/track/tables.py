"""The tables of the report of `track`."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from rsquared.render.document import Cell, Columns, Number, Paragraph, Part, Table
from rsquared.render.numbers import fixed, p_value, whole
from rsquared.render.views.track.cells import (
    EVERY_DATE,
    as_fee,
    as_percent,
    earned,
    interval_of,
    kept_of,
    kind_of_return,
    score_of,
    spans_a_year,
    spark_of,
)
from rsquared.results.track import Loading, Rolling, Track, Tracked
from rsquared.wording import counted, listed

_MEANING = (
    "R² runs from 0 to 100: high from 70, average from 40. It measures following the benchmark, not performance. "
    "Alpha and tracking error (TE) are annualised."
)
_RETURNS_MEANING = (
    "IR, the information ratio, is the yearly difference over the tracking error. Up and down are capture: the "
    "asset's returns as a share of the index's, where that rose and where it fell."
)


def full_parts(result: Track, rows: list[Tracked]) -> list[Part]:
    if not rows:
        return []
    summary = Table.of(_main_columns(result, rows), rows, _title(result, rows)).without_blanks()
    parts = [*_returns(rows), *_recent(rows), *_fees(rows), *_histories(rows), *_holdings(result), *_candidates(rows)]
    return [summary, Paragraph(_MEANING), *parts, *_factors(rows), *_style(rows), *_rolling(rows)]


def brief_parts(result: Track, rows: list[Tracked], shown: int) -> list[Part]:
    """Fit a large screen on a page."""
    if not rows:
        return []
    columns, few = _main_columns(result, rows), rows[:5]
    del columns["Adj. R²"], columns["Band"]
    if len({row.index for row in rows}) > 1:
        columns["Best fit"] = lambda row: str(row.index)
    summary = Table.of(columns, rows[:shown], _title(result, rows)).without_blanks()
    details = [*_fees(few), *_style(few), *_rolling(few), *_factors(few[:1])] or [*_returns(few)]
    return [summary, Paragraph(_MEANING), *(part for part in details if isinstance(part, Table))]


def _main_columns(result: Track, rows: list[Tracked]) -> Columns[Tracked]:
    # Only the odd ones out are marked, to keep the table narrow.
    usual = Counter(row.frequency for row in rows).most_common(1)[0][0]
    return {
        "Asset": lambda row: row.asset if row.frequency == usual else f"{row.asset} ({row.frequency})",
        "R²": lambda row: score_of(row.r2, result.min_r2),
        "95% interval": interval_of,
        "Adj. R²": lambda row: score_of(row.adj_r2),
        "Beta": lambda row: fixed(row.beta, 2),
        "Alpha": lambda row: as_percent(row.alpha_annual, "+"),
        "TE": lambda row: as_percent(row.tracking_error_annual),
        "Band": lambda row: row.band or "",
        "Keep": kept_of,
    }


def _title(result: Track, rows: list[Tracked]) -> str:
    periods = {f"{counted(row.n, kind_of_return(result, row))}, {row.first} to {row.last}" for row in rows}
    return periods.pop() if len(periods) == 1 else "Each asset over its own history"


def _histories(rows: list[Tracked]) -> Iterator[Table]:
    if len({(row.frequency, row.n, row.first, row.last) for row in rows}) > 1:
        cells: list[list[Cell]] = [
            [row.asset, str(row.frequency), whole(row.n), str(row.first), str(row.last)] for row in rows
        ]
        yield Table(["Asset", "Frequency", "Returns", "From", "To"], cells, "Histories")


def _holdings(result: Track) -> Iterator[Table]:
    if result.holdings:
        weights: list[list[Cell]] = [[name, as_percent(weight)] for name, weight in result.holdings.items()]
        yield Table(["Holding", "Weight"], weights, "Portfolio, rebalanced each period")


def _returns(rows: list[Tracked]) -> Iterator[Part]:
    if not (rows := [row for row in rows if not math.isnan(row.total_return)]):
        return
    yearly = any(map(spans_a_year, rows))
    cells: list[list[Cell]] = [
        [
            f"{row.asset} (in all)" if yearly and not spans_a_year(row) else row.asset,
            *earned(row, spans_a_year(row)),
            fixed(row.information_ratio, 2),
            *(as_percent(capture, places=0) for capture in (row.up_capture, row.down_capture)),
        ]
        for row in rows
    ]
    headings = ["Asset", "Return", "Index", "Difference", "IR", "Up", "Down"]
    yield Table(headings, cells, "Returns a year" if yearly else "Returns in all")
    yield Paragraph(_RETURNS_MEANING)


def _recent(rows: list[Tracked]) -> Iterator[Table]:
    if rows := [row for row in rows if not math.isnan(row.r2_3y) or not math.isnan(row.r2_5y)]:
        cells: list[list[Cell]] = [[row.asset, *map(score_of, (row.r2_3y, row.r2_5y, row.r2_10y))] for row in rows]
        yield Table(["Asset", "3 years", "5 years", "10 years"], cells, "R² over the last years").without_blanks()


def _fees(rows: list[Tracked]) -> Iterator[Table]:
    if costs := {row.asset: row.fee for row in rows if row.fee}:
        cells: list[list[Cell]] = []
        for asset, cost in costs.items():
            active = as_percent(cost.active_weight, places=0), as_fee(cost.active_fee)
            cells.append([asset, as_fee(cost.fee), *active, "yes" if cost.closet_indexer else "no"])
        title = f"What the fee buys, if an index fund costs {as_fee(next(iter(costs.values())).index_fee).text} a year"
        yield Table(["Asset", "Fee", "Active part", "Fee on that part", "Closet indexer"], cells, title)


def _candidates(rows: list[Tracked]) -> Iterator[Table]:
    if rows[0].candidates:
        cells: list[list[Cell]] = [
            [row.asset, str(row.index), *(score_of(option.r2) for option in row.candidates or ())] for row in rows
        ]
        headings = ["Asset", "Best fit", *(option.index for option in rows[0].candidates)]
        yield Table(headings, cells, "R² against each index, on the dates that all of them have")


def _factors(rows: list[Tracked]) -> Iterator[Table]:
    for row in rows:
        if fit := row.factors:
            alpha, *loadings = fit.loadings
            cells = [_loading("alpha, a period", alpha, partial(as_percent, places=3))]
            cells += [_loading(loading.term, loading, fixed) for loading in loadings]
            title = (
                f"{row.asset} on the factors: R² {score_of(fit.r2).text}, adjusted {score_of(fit.adj_r2).text} "
                f"({counted(fit.n, 'return')}, {fit.first} to {fit.last})"
            )
            yield Table(["Factor", "Loading", f"Newey-West SE, {counted(fit.lags, 'lag')}", "t", "p"], cells, title)


def _loading(name: str, term: Loading, shown: Callable[[float], Number]) -> list[Cell]:
    return [name, shown(term.estimate), shown(term.se_newey_west), fixed(term.t, 2), p_value(term.p)]


def _style(rows: list[Tracked]) -> Iterator[Table]:
    if fits := {row.asset: row.style for row in rows if row.style}:
        cells: list[list[Cell]] = [
            [asset, *map(as_percent, fit.weights.values()), score_of(fit.r2), whole(fit.n)]
            for asset, fit in fits.items()
        ]
        headings = ["Asset", *next(iter(fits.values())).weights, "R²", "Returns"]
        yield Table(headings, cells, "Style: the mix, with no short positions, that each asset follows best")


def _rolling(rows: list[Tracked]) -> Iterator[Part]:
    if series := {row.asset: row.rolling for row in rows if row.rolling}:
        cells = [[asset, *_rolling_cells(rolling)] for asset, rolling in series.items()]
        windows = {f"{row.rolling.window:,} {row.frequency}": None for row in rows if row.rolling}
        title = f"Rolling R² over {listed(windows, joiner='or')} returns"
        yield Table(["Asset", "Oldest to latest", "Lowest", "Highest", "Latest", "Latest beta"], cells, title)
        yield Paragraph(EVERY_DATE)


def _rolling_cells(rolling: Rolling) -> list[Cell]:
    r2 = rolling.r2
    extremes = (score_of(float(pick.reduce(r2))) for pick in (np.fmin, np.fmax))
    return [spark_of(r2), *extremes, score_of(float(r2[-1])), fixed(float(rolling.beta[-1]), 2)]

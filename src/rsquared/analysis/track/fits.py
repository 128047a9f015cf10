"""The four models: the best single index, several factors, a mix of styles, and a price's own trend."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from rsquared.analysis.track.lookup import is_excess
from rsquared.analysis.track.performance import recent_r2, returns_against
from rsquared.analysis.track.sample import ReturnSample, is_flat
from rsquared.core.batch import Array
from rsquared.core.covariance import LaggedProducts, standard_errors, two_sided_p
from rsquared.core.markets.line import fit_line
from rsquared.core.markets.random_walk import trend_r2_level
from rsquared.core.markets.rolling import rolling_fit
from rsquared.core.markets.style import style_weights
from rsquared.core.measures import adjusted, r_squared, ratio
from rsquared.core.solve import solve
from rsquared.core.summary import Summary
from rsquared.results.record import Records
from rsquared.results.track import FactorFit, IndexCandidate, Loading, Rolling, StyleFit, Trend
from rsquared.sources.prices.series import Unit
from rsquared.wording import listed, quoted


class BenchmarkFit(NamedTuple):
    figures: dict[str, Any]  # fields of `Tracked`
    benchmark: Array  # the returns that the asset is set against; for a trend, its prices


def index_fit(sample: ReturnSample) -> BenchmarkFit:
    """Fit whichever index has the highest R², all being measured on the same dates."""
    lines = {name: fit_line(sample.y, x) for name, x in sample.xs.items() if not is_flat(x)}
    if not lines:
        return undefined(sample.xs)
    index = max(lines, key=lambda name: lines[name].r2)
    line, x = lines[index], sample.xs[index]
    figures = {
        "index": index,
        "r2": line.r2,
        "low": line.low,
        "high": line.high,
        "adj_r2": adjusted(line.r2, len(x), 2),
        "correlation": line.correlation,
        "beta": line.slope,
        "_inverse": line.slope < 0,
        "beta_se": line.slope_se,
        "alpha": line.intercept,
        "alpha_se": line.intercept_se,
        "tracking_error": line.gap_sd,
    }
    figures |= returns_against(sample, index, line.gap_sd if sample.y is sample.plain_y else None)
    figures |= recent_r2(sample, index)
    if len(sample.xs) > 1:
        scores = (IndexCandidate(name, lines[name].r2 if name in lines else math.nan) for name in sample.xs)
        figures["candidates"] = Records(scores)
    if (window := sample.window) and window <= len(x):
        r2, beta = (values[window - 1 :, 0] for values in rolling_fit(sample.y[:, None], x, window))
        dates = sample.aligned.frequency.labels(sample.aligned.days[window - 1 :])
        figures["rolling"] = Rolling(window, dates, r2, beta)
    return BenchmarkFit(figures, x)


def factor_fit(sample: ReturnSample, lags: int | None) -> BenchmarkFit:
    """Fit all the factors at once. A factor that depends on earlier ones has no loading."""
    x, y, n = sample.x, sample.y, len(sample.y)
    summary = Summary.of(x, y)
    solution = solve(summary)
    if solution.rank == 1:
        return undefined(sample.xs)
    lags = int(0.75 * np.cbrt(n)) if lags is None else lags  # Stock and Watson's rule of thumb
    meat = LaggedProducts.of(solution.whitened(x) * solution.residuals(x, y), min(lags, 100 * n)).meat
    df, newey_west = n - solution.rank, standard_errors(solution.covariance_root, meat)
    plain = np.linalg.norm(solution.covariance_root, axis=1) * math.sqrt(solution.rss / df)
    columns = np.full((x.shape[1] + 1, 3), np.nan)
    columns[np.r_[0, solution.kept + 1]] = np.c_[solution.coefficients, plain, newey_west]
    loadings = Records(
        Loading(term, estimate, se, robust, t := ratio(estimate, robust), float(two_sided_p(np.array(t), df)))
        for term, (estimate, se, robust) in zip(["alpha", *sample.xs], columns.tolist(), strict=True)
    )
    r2, fitted, alpha = r_squared(solution.rss, summary.squares(x.shape[1])), solution.predict(x), loadings[0]
    line = fit_line(y, fitted, slopes=solution.rank - 1)
    model = FactorFit(sample.aligned.frequency.word, *sample.extent, r2, adjusted(r2, n, solution.rank), lags, loadings)
    markets = (each for each in loadings[1:] if len(sample.xs) == 1 or is_excess(each.term))
    figures = {"factors": model, "r2": r2, "low": line.low, "high": line.high, "adj_r2": model.adj_r2}
    figures |= {"alpha": alpha.estimate, "alpha_se": alpha.se, "_inverse": any(each.estimate < 0 for each in markets)}
    return BenchmarkFit(figures, fitted - alpha.estimate)


def style_fit(sample: ReturnSample) -> BenchmarkFit:
    """Find the mix of styles that the asset follows best, as in Sharpe (1992)."""
    x, y = sample.x, sample.y
    weights = style_weights(y, x)
    mix = x @ weights
    gap, summary = y - mix, Summary.of(x, y)
    model = StyleFit(
        sample.aligned.frequency.word,
        *sample.extent,
        r2=r_squared(float(gap.var()), float(y.var())),
        r2_unconstrained=r_squared(solve(summary).rss, summary.squares(x.shape[1])),
        selection_return=float(gap.mean()),
        weights=dict(zip(sample.xs, weights.tolist(), strict=True)),
    )
    figures = {"style": model, "r2": model.r2, "alpha": model.selection_return}
    return BenchmarkFit(figures | {"tracking_error": float(gap.std(ddof=1))}, mix)


def trend_fit(sample: ReturnSample, window: int, log: bool) -> BenchmarkFit:
    """Regress the price on time in each window of so many prices. The row's R² is that of the latest."""
    aligned, prices = sample.aligned, _prices(sample)
    fitted = rolling_fit((np.log(prices) if log else prices)[:, None], np.arange(len(prices), dtype=float), window)
    r2, slope = (values[window - 1 :, 0] for values in fitted)
    level = trend_r2_level(window)
    direction = "flat" if math.isnan(r2[-1]) or not slope[-1] else "up" if slope[-1] > 0 else "down"
    figures = {
        "r2": float(r2[-1]),
        "_inverse": direction == "down",
        "rolling": Rolling(window, aligned.frequency.labels(aligned.days[window - 2 :]), r2, slope),
        "trend": Trend(float(slope[-1]), direction, level, float(np.mean(r2 > level))),
    }
    return BenchmarkFit(figures, prices)


def _prices(sample: ReturnSample) -> Array:
    """Compound the returns back to prices. They end at the asset's own price if it has one, and else start at 100."""
    growth = np.append(1, 1 + sample.plain_y).cumprod()
    series, *others = sample.aligned.returns
    if others or series.unit is not Unit.PRICES:
        return 100 * growth
    return growth / growth[-1] * series.values[max(series.days.searchsorted(sample.aligned.days[-1], "right") - 1, 0)]


def undefined(constant: Iterable[str]) -> BenchmarkFit:
    reason = f"R² is undefined: the returns of {listed(map(quoted, constant))} are constant."
    return BenchmarkFit({"reason": reason}, np.empty(0))

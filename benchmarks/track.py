"""Rolling R², and screens of 3,000 assets in a frame, of 400 in files and of 500 on factors."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import polars as pl
import statsmodels.api as sm

import rsquared as rs
from benchmarks.race import Race


def simulated_returns(days, assets):
    random = np.random.default_rng(0)
    market = random.normal(0.0003, 0.01, days)
    return market[:, None] * random.uniform(0.3, 1.5, assets) + random.normal(0, 0.01, (days, assets)), market


def rolling_race(order):
    y, x = simulated_returns(5000, 500)
    y = np.asarray(y, order=order)
    frame = pl.DataFrame(y, orient="row").with_columns(x=x)
    squared = [pl.rolling_corr(name, "x", window_size=252) ** 2 for name in frame.columns[:-1]]
    return Race(
        f"`rolling_r2`, 5,000 days × 500 assets, window 252, {order} order",
        "polars `rolling_corr`",
        5,
        lambda: rs.rolling_r2(y, x, window=252)[-1],
        lambda: frame.select(squared).row(-1),
    )


def screen_race():
    y, x = simulated_returns(5040, 3000)
    days = pd.bdate_range("2005-01-03", periods=len(x))
    levels = 100 * np.cumprod(1 + y, axis=0)
    for asset in range(0, y.shape[1], 3):  # a third start late
        levels[:asset, asset] = np.nan
    prices = pd.DataFrame(levels, days).add_prefix("A")
    index = pd.Series(100 * np.cumprod(1 + x), days, name="Index")

    return Race(
        "`track`, 3,000 assets × 20 years of daily prices",
        "a pandas and statsmodels loop",
        10,
        lambda: figures_of(rs.track(prices, index)),
        lambda: [by_pandas(prices[name], index) for name in prices],
    )


def files_race(folder):
    y, x = simulated_returns(2520, 400)
    days = pd.bdate_range("2015-01-01", periods=len(x), name="Date")
    paths = [Path(folder, f"{name}.csv") for name in ("Index", *(f"F{i:03}" for i in range(y.shape[1])))]
    for path, close in zip(paths, 100 * np.cumprod(1 + np.column_stack([x, y]), axis=0).T, strict=True):
        bars = {"Open": close, "High": 1.01 * close, "Low": 0.99 * close, "Close": close, "Adj Close": close}
        pd.DataFrame(bars | {"Volume": 123_456}, days).to_csv(path, float_format="%.6f")

    def read(path):
        return pd.read_csv(path, index_col="Date", usecols=["Date", "Adj Close"], parse_dates=True)["Adj Close"]

    def loop():
        index = read(paths[0])
        return [by_pandas(read(path), index) for path in paths[1:]]

    return Race(
        "`track`, 400 files of 10 years of daily quotes",
        "a pandas and statsmodels loop",
        2,
        lambda: figures_of(rs.track(paths[1:], paths[0])),
        loop,
    )


def factors_race():
    y, market = simulated_returns(2520, 500)
    days = pd.bdate_range("2015-01-01", periods=len(y))
    x = np.column_stack([market, np.random.default_rng(1).normal(0, 0.005, (len(y), 3))])
    prices, factors = (pd.DataFrame(100 * np.cumprod(1 + each, axis=0), days) for each in (y, x))
    factors = factors.add_prefix("F")

    def by_statsmodels(asset):
        returns = pd.concat([asset, factors], axis=1, sort=True).dropna().pct_change().dropna()
        model = sm.OLS(returns.iloc[:, 0], sm.add_constant(returns.iloc[:, 1:]))
        fit = model.fit(cov_type="HAC", cov_kwds={"maxlags": 10})
        return fit.rsquared, fit.bse["F0"]

    def ours():
        rows = rs.track(prices, factors=factors, lags=10).results
        return [(row.r2, row.factors.loadings["F0"].se_newey_west) for row in rows]

    work, peer = "`track`, 500 assets × 10 years on four factors", "a pandas and statsmodels loop"
    return Race(work, peer, 2, ours, lambda: [by_statsmodels(prices[name]) for name in prices])


def figures_of(result):
    return [
        (row.r2, row.beta, row.tracking_error, row.information_ratio, row.up_capture, row.down_capture, row.r2_5y)
        for row in result.results
    ]


def by_pandas(asset, index):
    returns = pd.concat([asset, index], axis=1, keys=["y", "x"], sort=True).dropna().pct_change().dropna()
    y, x = returns["y"], returns["x"]
    fit, spread = sm.OLS(y, sm.add_constant(x)).fit(), (y - x).std()
    annual, up = (1 + returns).prod() ** (252 / len(returns)), x > 0
    recent = returns[returns.index > returns.index[-1] - pd.DateOffset(years=5)]
    captures = (y[rows].sum() / x[rows].sum() for rows in (up, ~up))
    information_ratio = (annual["y"] - annual["x"]) / (spread * 252**0.5)
    return fit.rsquared, fit.params["x"], spread, information_ratio, *captures, recent["y"].corr(recent["x"]) ** 2


def races():
    yield rolling_race("C")
    yield rolling_race("F")
    yield screen_race()
    yield factors_race()
    with TemporaryDirectory() as folder:
        yield files_race(folder)

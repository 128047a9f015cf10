"""What downloads get wrong is put right, is stated, and can be overruled. What they get right is left alone."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fund_data import (
    AFTERNOON,
    DAYS,
    INDEX,
    LONDON,
    MARKET,
    MORNING,
    STOCK,
    TRACKER,
    codes,
    last_of,
    noise,
    prices,
    prose,
    r2_of,
)
from hypothesis import given
from hypothesis import strategies as st

import rsquared as rs

CASES = Path(__file__).parents[1] / "cases" / "funds"
funds = pytest.mark.parametrize("fund", [TRACKER, STOCK], ids=["tracker", "stock"])


def row_of(*series, **options):
    return rs.track(*series, **options).results[0]


@pytest.mark.parametrize("case", json.loads((CASES / "cases.json").read_text()), ids=lambda case: case["id"])
def test_cases(cli, monkeypatch, case):
    monkeypatch.chdir(CASES)
    row = json.loads(cli(*case["args"], "--json").stdout)["results"][0]
    for key, expected in case["expect"].items():
        assert row[key.removeprefix("results.0.")] == pytest.approx(expected, abs=case["tolerance"])


# Closing hours


@pytest.mark.parametrize(
    ("fund", "index"),
    [
        (LONDON, INDEX),
        (INDEX.rename("Fund"), LONDON.rename("Index")),
        (prices(0.25 * MARKET + 0.75 * np.append(0, MARKET[:-1]) + noise(0.008)), INDEX),
        (prices(MORNING + np.append(0, AFTERNOON[:-1]) / 2), prices(MORNING + AFTERNOON / 2, "Index")),
        (prices(-LONDON.pct_change().fillna(0).to_numpy()), INDEX),
    ],
    ids=["earlier", "later", "Asia", "an hour earlier", "inverse"],
)
def test_different_hours_are_measured_monthly(fund, index):
    result = rs.track(fund, index)
    assert (result.frequency, result.results[0].corrections) == ("monthly", ["different_hours"])
    assert result.results[0].r2 == pytest.approx(r2_of(fund, index, period="M"))
    assert "That allows for different closing hours" in prose(result)
    assert row_of(fund, index, frequency="daily").r2 == pytest.approx(r2_of(fund, index))


def test_a_short_history_is_measured_weekly():
    assert row_of(LONDON["2023":], INDEX).r2 == pytest.approx(r2_of(LONDON["2023":], INDEX, period="W"))
    assert row_of(LONDON, INDEX, from_=2023).frequency == "weekly"


def test_weekly_closes_a_day_apart_are_measured_monthly():
    assert row_of(TRACKER[DAYS.day_of_week == 0], last_of(INDEX, "W")).r2 > 0.85


def test_counts_keep_their_length_in_time():
    row = row_of(LONDON, INDEX, last=756, window=252)
    assert (row.frequency, row.n, row.rolling.window) == ("monthly", 36, 12)
    assert row_of(LONDON, INDEX, window=63).rolling.window == 13


def test_hours_do_not_mislead_best_fit_style_factors_or_screens():
    local = prices(LONDON.pct_change().fillna(0).to_numpy() + noise(0.007, 1), "Local")
    cash = prices(1e-4 + noise(1e-5, 2), "Cash")
    assert row_of(LONDON, [local, INDEX], frequency="daily").index == "Local"
    assert row_of(LONDON, [local, INDEX]).index == "Index"
    assert row_of(LONDON, style=[INDEX, cash]).style.weights["Index"] > 0.93
    assert row_of(LONDON, factors=[INDEX, prices(noise(0.005, 3), "Size")]).r2 > 0.93
    screen = rs.track({"London": LONDON, "Home": TRACKER}, INDEX, min_r2=70)
    assert [(row.frequency, row.keep) for row in screen.results] == [("monthly", True), ("daily", True)]


def test_an_index_that_reverts_is_not_taken_for_other_hours():
    market = MORNING - 0.3 * np.append(0, MORNING[:-1])
    for sign in (1, -1):
        assert not codes(rs.track(prices(market + noise(0.002)), prices(market, "Index")))
        market = AFTERNOON + sign * 0.3 * np.append(0, AFTERNOON[:-1])


# Dates


def stamped(series, period, dates):
    closes = last_of(series, period)
    return closes.set_axis(dates(closes.index.to_period(period))), closes


def days(count):
    return pd.Timedelta(days=count)


def first_of(series, period):
    return series.groupby(series.index.to_period(period)).head(1)


# Each gives a fund's prices as a file stamps them, and on the days when they were struck.
STAMPINGS = {
    "the Sunday before": lambda s: stamped(s, "W", lambda weeks: weeks.start_time - days(1)),
    "the Saturday before": lambda s: stamped(s, "W", lambda weeks: weeks.start_time - days(2)),
    "the Tuesday that opens seven days": lambda s: stamped(s, "W-MON", lambda weeks: weeks.start_time),
    "the Wednesday that opens seven days": lambda s: stamped(s, "W-TUE", lambda weeks: weeks.start_time),
    "the Monday after": lambda s: stamped(s, "W", lambda weeks: weeks.start_time + days(7)),
    "the week's first trading day": lambda s: (last_of(s, "W").set_axis(first_of(s, "W").index), last_of(s, "W")),
    "struck on Mondays": lambda s: (s[s.index.day_of_week == 0],) * 2,
    "the month's first trading day": lambda s: (last_of(s, "M").set_axis(first_of(s, "M").index), last_of(s, "M")),
    "the 1st of the month after": lambda s: stamped(s, "M", lambda months: (months + 1).start_time),
    "the end of the month before": lambda s: stamped(s, "M", lambda months: months.start_time - days(1)),
    "struck as the month opens": lambda s: (
        first_of(s, "M").set_axis(first_of(s, "M").index.to_period("M").start_time),
        first_of(s, "M"),
    ),
    "the next trading day": lambda s: (s.shift().dropna(), s[:-1]),
    "the trading day before": lambda s: (s.shift(-1).dropna(), s[1:]),
    "the next day": lambda s: (s.shift(1, "D"), s),
    "the day before": lambda s: (s.shift(-1, "D"), s),
}


@funds
@pytest.mark.parametrize("as_returns", [False, True])
@pytest.mark.parametrize("stamping", STAMPINGS)
def test_misplaced_dates_are_found(stamping, fund, as_returns):
    written, struck = STAMPINGS[stamping](fund)
    result = rs.track(written.pct_change().dropna() if as_returns else written, INDEX)
    # A stock's months cannot tell the first trading day from the day before it.
    allowed = 0.004 if fund is TRACKER else 0.06 if stamping == "struck as the month opens" else 0.03
    assert result.results[0].r2 == pytest.approx(r2_of(struck, INDEX), abs=allowed)
    assert result.results[0].corrections[0] == "shifted_dates"


@pytest.mark.parametrize("stamping", list(STAMPINGS)[:11])
def test_an_index_with_misplaced_dates_is_moved(stamping):
    written, struck = STAMPINGS[stamping](INDEX)
    result = rs.track(TRACKER, written)
    assert result.results[0].r2 == pytest.approx(r2_of(TRACKER, struck), abs=0.004)
    assert "other dates for Index" in prose(result)


@pytest.mark.parametrize(
    ("asset", "index"),
    [
        (STAMPINGS["the Sunday before"](STOCK), stamped(INDEX, "W", lambda weeks: weeks.start_time)),
        ((last_of(STOCK, "W"),) * 2, STAMPINGS["the Sunday before"](INDEX)),
        (STAMPINGS["the month's first trading day"](STOCK), (last_of(INDEX, "M"),) * 2),
    ],
)
def test_two_coarse_files_are_brought_together(asset, index):
    assert row_of(asset[0], index[0]).r2 == pytest.approx(r2_of(asset[1], index[1]), abs=0.01)


def test_a_holiday_that_moves_a_weekly_close_loses_no_week():
    written, struck = STAMPINGS["the Tuesday that opens seven days"](TRACKER[:"2023-12-18"])
    result = rs.track(written, INDEX)
    assert (result.results[0].n, codes(result)) == (len(struck) - 1, {"shifted_dates"})


def test_the_columns_of_one_file_move_together():
    table = pd.DataFrame({"Unrelated": prices(noise(0.01, 5)), "Tracker": TRACKER})
    result = rs.track(STAMPINGS["the Sunday before"](table)[0], INDEX)
    assert [row.corrections for row in result.results] == [["shifted_dates"]] * 2


def test_series_with_other_stamps_do_not_move_with_them():
    sundays, fridays = STAMPINGS["the Sunday before"](TRACKER)[0].rename("A"), last_of(TRACKER, "W").rename("B")
    for assets in ([sundays, fridays], pd.concat([sundays, fridays], axis=1, sort=True)):
        assert [row.r2 > 0.99 for row in rs.track(assets, INDEX).results] == [True, True]


def test_shift_overrules_the_search():
    late, sundays = STAMPINGS["the next trading day"](TRACKER), STAMPINGS["the Sunday before"](TRACKER)
    assert row_of(late[0], INDEX, shift=0).r2 == pytest.approx(r2_of(late[0], INDEX))
    assert row_of(late[0], INDEX, shift=-1).r2 == pytest.approx(r2_of(late[1], INDEX))
    assert row_of(TRACKER.shift(-3).dropna(), INDEX, shift=3).r2 == pytest.approx(r2_of(TRACKER[3:], INDEX))
    assert row_of(sundays[0], INDEX, shift=0).r2 < 0.05
    assert row_of(sundays[0], INDEX, shift=5).r2 == pytest.approx(r2_of(sundays[1], INDEX))
    mondays = STOCK[DAYS.day_of_week == 0]
    assert row_of(mondays, INDEX, as_is="dates").r2 == pytest.approx(r2_of(mondays, INDEX))


@given(st.integers(0, 10_000), st.sampled_from(list(STAMPINGS)), st.sampled_from([300, 1500]))
def test_nothing_is_found_in_unrelated_series(seed, stamping, length):
    fund = prices(np.random.default_rng(seed).standard_t(4, len(DAYS)) / 100)[-length:]
    assert set(row_of(STAMPINGS[stamping](fund)[0], INDEX).corrections) <= {"unfinished_period"}


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Europe/London", "Asia/Tokyo", "Asia/Kolkata", "Australia/Sydney"])
def test_local_midnights_in_utc_need_no_fit_to_be_found(zone, tmp_path):
    fund = prices(noise(0.01, 6))
    in_utc = fund.tz_localize(zone).tz_convert("UTC")
    in_utc.to_csv(tmp_path / "text.csv")
    in_utc.set_axis(in_utc.index.as_unit("s").astype(int)).to_csv(tmp_path / "seconds.csv")
    for given_as in (in_utc, tmp_path / "text.csv", tmp_path / "seconds.csv"):
        assert row_of(given_as, INDEX).r2 == pytest.approx(r2_of(fund, INDEX))


def test_evening_closes_keep_their_dates():
    in_utc = STOCK.shift(16, "h").tz_localize("America/New_York").tz_convert("UTC")
    assert not codes(rs.track(in_utc, INDEX))
    assert not codes(rs.track(in_utc.tz_convert("Europe/Athens"), INDEX))


# The last period


def named_months(series):
    return stamped(series, "M", lambda months: months.start_time)[0]


@funds
@pytest.mark.parametrize("stop", ["2023-10-03", "2023-10-16"])
def test_a_month_named_by_its_first_day_may_be_unfinished(fund, stop):
    for asset, index in [(fund, named_months(INDEX[:stop])), (named_months(fund[:stop]), named_months(INDEX))]:
        result = rs.track(asset, index)
        assert (result.results[0].last, codes(result)) == ("2023-09", {"unfinished_period"})
        assert row_of(asset, index, as_is="last-period").last == "2023-10"


def test_a_part_month_dated_at_its_end_shows_in_the_residual():
    assert row_of(TRACKER[:"2023-10-03"].resample("ME").last(), INDEX).last == "2023-09"


def test_a_month_that_the_fit_shows_to_be_whole_stays():
    assert row_of(named_months(TRACKER[:"2023-10"]), INDEX).last == "2023-10"
    assert row_of(last_of(STOCK[:"2023-10"], "M"), INDEX).last == "2023-10"


@pytest.mark.parametrize(
    ("period", "stop", "last"), [("M", "2023-10-27", "2023-09"), ("W", "2023-10-26", "2023-10-20")]
)
def test_daily_prices_that_stop_just_short(period, stop, last):
    assert row_of(STOCK[:stop], last_of(INDEX, period)).last == last


# Splits, dividends and padding

SPLIT_DAY = "2021-06-15"


def split(series, ratio):
    return series.mask(series.index >= SPLIT_DAY, series / ratio)


@pytest.mark.parametrize(
    ("fund", "ratio"),
    [(TRACKER, r) for r in (11 / 10, 5 / 4, 4 / 3, 3 / 2, 2, 1 / 4, 1 / 35, 100)]
    + [(STOCK, r) for r in (2, 7, 20, 1 / 10)],
)
def test_splits_are_undone(fund, ratio):
    result = rs.track(split(fund, ratio), INDEX)
    assert result.results[0].r2 == pytest.approx(r2_of(fund, INDEX))
    assert SPLIT_DAY in prose(result)
    assert row_of(split(fund, ratio), INDEX, as_is="splits").r2 == pytest.approx(r2_of(split(fund, ratio), INDEX))


def test_a_split_is_judged_by_the_residual():
    rally = MARKET + 0.09 * (DAYS == SPLIT_DAY)
    fund, index = prices(rally + noise(0.0007)), prices(rally, "Index")
    assert row_of(split(fund, 4 / 3), index).r2 == pytest.approx(r2_of(fund, index))
    assert not codes(rs.track(split(TRACKER, 2), split(INDEX, 2)))  # both halve, so it is a crash


DIVERSIFIED = prices(MARKET + noise(0.0045))
USUAL_RATIOS = [5 / 4, 4 / 3, 3 / 2, 4 / 5, 3 / 4, 2 / 3]


@pytest.mark.parametrize("ratio", USUAL_RATIOS)
@pytest.mark.parametrize(("fund", "period"), [(DIVERSIFIED, None), (last_of(DIVERSIFIED, "M"), "M"), (LONDON, "M")])
def test_a_diversified_fund_needs_less_evidence_of_a_split(fund, period, ratio):
    assert row_of(split(fund, ratio), INDEX).r2 == pytest.approx(r2_of(fund, INDEX, period=period))


@pytest.mark.parametrize("ratio", [5 / 4, 4 / 3, 2])
def test_a_trackers_split_is_undone_under_an_adjusted_heading(ratio):
    fund = last_of(prices(MARKET + noise(0.0015)), "M").rename("Adj Close")
    assert row_of(split(fund, ratio), INDEX).r2 == pytest.approx(r2_of(fund, INDEX, period="M"))


def test_a_sector_funds_small_split_is_pointed_out_in_monthly_prices():
    fund = last_of(prices(MARKET + noise(0.007)), "M")
    assert not codes(rs.track(fund, INDEX))
    assert codes(rs.track(split(fund, 5 / 4), INDEX)) == {"possible_split"}
    assert row_of(split(fund, 5 / 4), INDEX, adjust="splits").r2 == pytest.approx(r2_of(fund, INDEX, period="M"))


@pytest.mark.parametrize("rule", ["ME", "MS", "W-SUN"])
def test_a_split_is_found_in_a_period_that_ends_at_a_weekend(rule):
    whole, halved = (fund.resample(rule).last() for fund in (TRACKER, TRACKER.mask(DAYS > "2021-07-28", TRACKER / 2)))
    assert row_of(halved, INDEX).r2 == pytest.approx(row_of(whole, INDEX).r2)


def crashed(fall):
    return np.where(DAYS == SPLIT_DAY, -fall, MARKET)


@pytest.mark.parametrize("ratio", USUAL_RATIOS)
@pytest.mark.parametrize("months", [None, "fund", "index"])
def test_a_split_in_the_month_of_a_crash_is_undone_once_and_in_the_fund(ratio, months):
    market = crashed(0.12) * ((DAYS < "2021-06-01") | (DAYS > "2021-06-30") | (DAYS == SPLIT_DAY))
    fund, index = prices(market + noise(0.0007)), prices(market, "Index")
    fund, index = (last_of(one, "M") if months == role else one for one, role in [(fund, "fund"), (index, "index")])
    day = "2021-06-03" if months else SPLIT_DAY
    found, truth = row_of(fund.mask(fund.index >= day, fund / ratio), index), row_of(fund, index)
    assert [found.r2, found.total_return] == pytest.approx([truth.r2, truth.total_return])


@pytest.mark.parametrize(
    "returns",
    [3 * crashed(0.2), -2 * crashed(0.2), 0.3 * crashed(0.2) + 0.7 * np.roll(crashed(0.2), 1)],
    ids=["leveraged", "inverse", "closes earlier"],
)
def test_a_market_crash_is_no_split(returns):
    assert "split" not in codes(rs.track(prices(returns + noise(0.0005)), prices(crashed(0.2), "Index")))


@pytest.mark.parametrize("returns", [MARKET + noise(0.007), noise(0.007)], ids=["quiet stock", "unrelated"])
def test_a_fall_by_a_fifth_stays_in_what_is_no_diversified_fund(returns):
    assert "split" not in codes(rs.track(split(prices(returns), 5 / 4), INDEX))


def test_splits_elsewhere():
    assert row_of(TRACKER, split(INDEX, 3)).r2 == pytest.approx(r2_of(TRACKER, INDEX))
    assert row_of(split(last_of(TRACKER, "M"), 3 / 2), INDEX).r2 == pytest.approx(r2_of(TRACKER, INDEX, period="M"))
    assert row_of(split(LONDON, 2), INDEX).r2 == pytest.approx(r2_of(LONDON, INDEX, period="M"))
    assert row_of(split(TRACKER, 2).shift().dropna(), INDEX).r2 == pytest.approx(r2_of(TRACKER[:-1], INDEX))
    in_pounds_for_a_day = STOCK.mask(DAYS == SPLIT_DAY, STOCK / 100)
    assert row_of(in_pounds_for_a_day, INDEX).r2 == pytest.approx(r2_of(STOCK, INDEX))
    assert not codes(rs.track(split(TRACKER, 2), INDEX, from_=2022))


@pytest.mark.parametrize(
    "columns",
    [
        {"Close": split(prices(MARKET + noise(0.02)), 4 / 3)},
        {"Adj Close": split(STOCK, 2)},
        {"Close": split(STOCK, 2), "Volume": 1e6 * (1 + 30 * (DAYS == SPLIT_DAY))},
        {"Close": split(STOCK, 1.4), "Stock Splits": 0.0},
    ],
)
def test_real_crashes_stay(columns):
    result = rs.track(pd.DataFrame(columns), INDEX)
    assert result.results[0].r2 == pytest.approx(r2_of(next(iter(columns.values())), INDEX))
    assert "split" not in codes(result)


def test_a_crash_in_adjusted_prices_is_not_even_pointed_out():
    assert codes(rs.track(split(STOCK, 2).rename("Adj Close"), INDEX)) <= {"low_r2"}


def test_a_doubtful_split_is_pointed_out_and_undone_on_request():
    result = rs.track(split(STOCK, 4 / 3), INDEX)
    assert "R² may be too low because of an unadjusted split" in prose(result)
    assert row_of(split(STOCK, 4 / 3), INDEX, adjust="splits").r2 == pytest.approx(r2_of(STOCK, INDEX))


@pytest.mark.parametrize("close", [STOCK, split(STOCK, 4 / 3)])
def test_a_column_of_splits_counts_only_where_the_price_jumps(close):
    quotes = pd.DataFrame({"Close": close, "Split Factor": np.where(DAYS == SPLIT_DAY, 4 / 3, 1)})
    assert row_of(quotes, INDEX).r2 == pytest.approx(r2_of(STOCK, INDEX))


def paying(total_return, share, every):
    """The price of a fund that pays out this share of itself, and the payouts."""
    rates = share * (np.arange(len(total_return)) % every == every - 1)
    close = total_return / np.cumprod(1 + rates)
    return close, close * rates


@pytest.mark.parametrize(
    ("fund", "share", "every"), [(TRACKER, 0.004, 63), (TRACKER, 0.1, 250), (STOCK, 0.02, 63), (LONDON, 0.03, 126)]
)
@pytest.mark.parametrize("heading", ["Dividends", "Ex-Dividends", "Capital Gains", "Income Distribution per Share"])
def test_payouts_are_added_only_to_a_close_that_falls_by_them(fund, share, every, heading):
    close, paid = paying(fund, share, every)
    truth = row_of(fund, INDEX)
    for price, code in [(close, "dividends"), (fund, "dividends_included")]:
        result = rs.track(pd.DataFrame({"Close": price, heading: paid}), INDEX)
        assert [result.results[0].r2, result.results[0].alpha] == pytest.approx([truth.r2, truth.alpha])
        assert code in codes(result)


def test_payouts_in_other_layouts_and_overruled():
    close, paid = paying(TRACKER, 0.01, 63)
    quotes = pd.DataFrame({"Close": close, "Dividends": paid.replace(0, np.nan)})
    for table in (
        quotes[::-1].rename(columns={"Close": "My fund"}),
        pd.concat({"A": quotes, "B": quotes}, axis=1),
        pd.concat([quotes.assign(ticker="A"), quotes.assign(ticker="B")]),
        quotes.assign(**{"Adj Close": TRACKER}),
    ):
        assert row_of(table, INDEX).r2 == pytest.approx(r2_of(TRACKER, INDEX))
    assert row_of(INDEX, quotes).r2 == pytest.approx(r2_of(TRACKER, INDEX))
    assert row_of(quotes, INDEX, as_is="dividends").r2 == pytest.approx(r2_of(close, INDEX))
    assert row_of(quotes.assign(Close=TRACKER), INDEX, adjust="dividends").corrections == ["dividends"]


def test_where_returns_cannot_tell_a_yfinance_close_is_adjusted():
    close, paid = paying(STOCK, 0.001, 63)
    quotes = pd.DataFrame({"Close": close, "Dividends": paid})
    assert row_of(quotes, INDEX).corrections == ["dividends"]
    assert row_of(quotes.assign(**{"Stock Splits": 0.0}), INDEX).corrections == []


LIFE = STOCK["2020-03-02":"2022-09-30"]


@pytest.mark.parametrize(
    "padded",
    [
        LIFE.reindex(DAYS).ffill().bfill(),
        LIFE.reindex(DAYS, fill_value=0),
        LIFE.reindex(DAYS[LIFE.index[-1] >= DAYS], fill_value=10),
        LIFE.pct_change().reindex(DAYS).fillna(0),
    ],
    ids=["first and last price", "zero prices", "a placeholder", "zero returns"],
)
def test_padding_is_not_history(padded):
    result = rs.track(padded, INDEX)
    assert (result.results[0].n, result.results[0].r2) == (len(LIFE) - 1, pytest.approx(r2_of(LIFE, INDEX)))
    assert codes(result) == {"padding"}


def test_what_only_looks_like_padding_stays():
    padded = LIFE.reindex(DAYS).ffill().bfill()
    assert row_of(padded, INDEX, as_is="padding").n == len(DAYS) - 1
    seldom_traded = STOCK[::6].reindex(DAYS).ffill()
    assert row_of(seldom_traded, INDEX, frequency="daily").n == len(DAYS) - 1
    cash = prices(1e-4 * (DAYS.year < 2021), "Cash")
    assert row_of(STOCK, style=[INDEX, cash]).n == len(DAYS) - 1


# Currency, signs and bad values

RATE = 1.3 * prices(noise(0.006, 7), "GBPUSD") / 100


@pytest.mark.parametrize("rate", [RATE, 1 / RATE, RATE.drop(DAYS[5::50])], ids=["as asked", "inverted", "own holidays"])
@pytest.mark.parametrize("period", ["D", "M"])
def test_an_exchange_rate_converts_the_asset(rate, period):
    expected = r2_of(last_of(TRACKER, period)[lambda s: s.index.isin(rate.index)], INDEX)
    assert row_of(last_of(TRACKER / RATE, period), INDEX, fx=rate).r2 == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("foreign", "home"), [("VUSA.L", "IVV"), ("First fund", "Second fund")])
def test_an_asset_in_the_currency_of_the_index_is_not_converted(foreign, home):
    rows = rs.track({foreign: TRACKER / RATE, home: TRACKER}, {"SPY": INDEX}, fx=RATE).results
    assert [row.r2 for row in rows] == pytest.approx([r2_of(TRACKER, INDEX)] * 2)


def test_one_rate_cannot_convert_two_currencies():
    with pytest.raises(rs.OptionError, match="EUR and GBP"):
        rs.track({"VUSA.L": TRACKER, "SXR8.DE": TRACKER}, {"SPY": INDEX}, fx=RATE)


def test_an_exchange_rate_with_other_hours_and_other_assets():
    assets = {"VUSA.L": LONDON / RATE, "IVV (USD)": TRACKER}
    london, home = rs.track(assets, {"^GSPC": INDEX}, fx=RATE).results
    assert [london.r2, home.r2] == pytest.approx([r2_of(LONDON, INDEX, period="M"), r2_of(TRACKER, INDEX)])
    assert row_of(TRACKER / RATE, INDEX, fx=1 / RATE, as_is="fx").r2 == pytest.approx(r2_of(TRACKER / RATE**2, INDEX))


@pytest.mark.parametrize(
    ("asset", "index", "suggested"),
    [
        ({"VUSA.L": STOCK}, "VOO", True),
        (STOCK.rename("Close (EUR)"), "^GSPC", True),
        (pd.DataFrame({"NAV": STOCK, "Currency": "GBP"}), "S&P 500", True),
        ({"vusa_uk_d": STOCK}, "spy_us_d", True),
        ({"MSFT": STOCK}, "^GDAXI", True),
        ({"ISF.L": STOCK}, "^FTSE", False),
        ({"BRK.B": STOCK}, "SPY", False),
        ({"VUSA.L": STOCK}, "My index", False),
    ],
)
def test_two_currencies_are_pointed_out(asset, index, suggested, tmp_path):
    INDEX.rename("Close").to_csv(tmp_path / f"{index}.csv")
    assert ("two_currencies" in codes(rs.track(asset, tmp_path / f"{index}.csv"))) == suggested


def test_a_negative_beta_never_passes():
    inverse = prices(-MARKET)
    assert "so it is not kept" in prose(rs.track(inverse, INDEX, min_r2=70))
    result = rs.track({"Short": inverse, "Long": TRACKER}, INDEX, min_r2=70)
    assert [row.keep for row in result.results] == [False, True]
    assert "That leaves out Short" in prose(result)


@pytest.mark.parametrize("bad", ["0", "-3", "halted"])
@pytest.mark.parametrize("spelling", ["{:.6f}", "${:,.6f}"])
def test_a_bad_value_counts_only_on_a_date_that_is_used(bad, spelling, tmp_path):
    (10 * STOCK).map(spelling.format).mask(DAYS == "2019-06-12", bad).to_csv(path := tmp_path / "fund.csv")
    assert row_of(path, INDEX["2020":]).r2 == pytest.approx(r2_of(STOCK, INDEX["2020":]))
    assert row_of(path, INDEX.drop("2019-06-12")).r2 == pytest.approx(r2_of(STOCK, INDEX.drop("2019-06-12")))
    assert row_of(path, INDEX, frequency="monthly").r2 == pytest.approx(r2_of(STOCK, INDEX, period="M"))
    with pytest.raises(rs.DataError, match="2019-06-12"):
        rs.track(path, INDEX)


def test_a_bad_return_spoils_its_month():
    returns = STOCK.pct_change().mask(DAYS == "2019-06-12", -7)
    assert row_of(returns, INDEX["2020":]).n == len(INDEX["2020":]) - 1
    with pytest.raises(rs.DataError, match="2019-06-12"):
        rs.track(returns, INDEX, frequency="monthly")


def test_dates_a_day_out_are_found_by_the_one_index_of_several_that_fits():
    indexes = {"Wild": prices(noise(0.04, seed=1)), "Index": INDEX, "Calm": prices(noise(0.001, seed=2))}
    row = row_of(TRACKER.shift().dropna(), indexes)
    assert (row.index, row.r2) == ("Index", pytest.approx(r2_of(TRACKER[:-1], INDEX)))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_negative_loading_on_the_market_never_passes(sign):
    size = noise(0.003, seed=3)
    fund, factors = prices(sign * MARKET - size), {"SMB": prices(size), "Mkt-RF": INDEX}
    for result in (rs.track(fund, factors=each, min_r2=70) for each in (factors, INDEX)):
        assert result.results[0].r2 > 0.8
        assert result.results[0].keep is (sign > 0)
        assert ("moves the opposite way" in prose(result)) is (sign < 0)

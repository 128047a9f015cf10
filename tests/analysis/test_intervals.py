"""The intervals of a fit, on rows that are ordered, grouped, heavy-tailed or of high leverage."""

import brute
import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import rsquared as rs


def series(rng, memory, shape):
    shocks = rng.normal(size=(shape[0] + 100, *shape[1:]))
    return lfilter([(1 - memory**2) ** 0.5], [1, -memory], shocks, axis=0)[100:]


def covered(fit, y, noise_variance=1):
    """For y = the first of some standard predictors + noise: whether each interval holds its truth."""
    miss = np.array([row.estimate for row in fit.coefficients]) - np.eye(len(fit.coefficients))[1]
    on_new_rows = 1 - (noise_variance + miss @ miss) / (1 + noise_variance + y.mean() ** 2)
    return fit.heldout.low <= on_new_rows <= fit.heldout.high, fit.adj_low <= 1 / (1 + noise_variance) <= fit.adj_high


@pytest.mark.parametrize(("memory", "how"), [(0.9, "loo"), (0, "loo"), (0.9, "kfold"), (0.9, "time")])
def test_a_series_is_covered(memory, how):
    rng, hits = np.random.default_rng(0), []
    for _ in range(120):
        x = series(rng, 0.9, (300, 2))
        y, order = x[:, 0] + series(rng, memory, (300,)), rng.permutation(300)
        fit = rs.fit(x[order], y[order], time=order) if how == "time" else rs.fit(x, y, cv=5 if how == "kfold" else how)
        hits.append(covered(fit, y))
    assert np.mean(hits, axis=0).min() > 0.9


def test_skewed_errors_are_covered():
    rng, hits = np.random.default_rng(0), []
    for _ in range(200):
        x = rng.normal(size=(200, 2))
        y = x[:, 0] + (rng.lognormal(size=200) - np.exp(0.5)) / (np.e * (np.e - 1)) ** 0.5
        hits.append(covered(rs.fit(x, y), y))
    assert np.mean(hits, axis=0).min() > 0.92


def test_a_line_that_fails_far_out_along_a_skewed_predictor_is_covered():
    rng, hits = np.random.default_rng(0), []
    x = rng.lognormal(size=(50_000, 1))
    y = np.log(x[:, 0]) + rng.normal(size=len(x))
    for rows in rng.integers(len(x), size=(300, 50)):
        fit = rs.fit(x[rows], y[rows])
        errors = y - fit.coefficients[0].estimate - fit.coefficients[1].estimate * x[:, 0]
        hits.append(fit.heldout.low <= 1 - np.mean(errors**2) / np.mean((y - y[rows].mean()) ** 2) <= fit.heldout.high)
    assert np.mean(hits) > 0.85


def test_a_rare_zero_or_one_is_no_tail_and_a_basis_changes_no_interval():
    rng = np.random.default_rng(0)
    table = {"x": rng.lognormal(size=80), "rare": np.arange(80) % 27 == 0, "y": rng.normal(size=80)}
    table["number"] = table["rare"] * 0.1
    for pair in [("rare", "number"), ("poly(x, 2)", "poly(x, 2, raw = TRUE)")]:
        first, second = (brute.figures(rs.fit(f"y ~ {term}", table).heldout) for term in pair)
        assert first == pytest.approx(second)


@pytest.mark.parametrize("between", [0, 0.5])
def test_groups_are_covered(between):
    rng, hits, group = np.random.default_rng(0), [], np.repeat(np.arange(12), 30)

    def values(columns):
        return (
            rng.normal(size=(12, columns))[group] * between**0.5
            + rng.normal(size=(360, columns)) * (1 - between) ** 0.5
        )

    for _ in range(100):
        x = values(2)
        y = x[:, 0] + values(1)[:, 0]
        hits.append(covered(rs.fit(x, y, group=group), y))
    assert np.mean(hits, axis=0).min() > 0.92


def test_a_few_large_groups_that_are_alike_give_a_narrow_interval():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4000, 10))
    fit = rs.fit(x, x[:, 0] + rng.normal(size=4000), group=np.arange(4000) // 1000)
    assert 0.42 < fit.heldout.low < 0.5 < fit.heldout.high < 0.58
    assert 0.42 < fit.adj_low < 0.5 < fit.adj_high < 0.58


def test_a_row_of_high_leverage_hardly_widens_the_adjusted_interval():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(88, 3))
    y = x @ [1, 1, 0.3] + rng.normal(size=88)
    before = rs.fit(x, y)
    x[0, 2] = 30  # which also shows that the earlier fit needs its rows no more
    after = rs.fit(x, y)
    assert after.heldout.low < 0 < before.heldout.low
    assert after.adj_high - after.adj_low < 1.25 * (before.adj_high - before.adj_low)


@pytest.mark.parametrize("column", [0, 2])
def test_sorting_by_a_predictor_or_the_response_changes_no_interval(column):
    table = np.random.default_rng(0).normal(size=(200, 3))
    table[:, 2] += 2 * table[:, 0]
    fits = [rs.fit(rows[:, :2], rows[:, 2]) for rows in (table, table[table[:, column].argsort()])]
    shuffled, in_order = ([fit.adj_low, fit.adj_high, *brute.figures(fit.heldout)] for fit in fits)
    assert in_order == pytest.approx(shuffled)


def test_rows_with_gaps_do_not_move_the_runs():
    x, noise = series(np.random.default_rng(0), 0.99, (20_000, 2)).T
    y = np.where(np.arange(20_000) < 15_000, np.nan, x + noise)
    fits = [rs.fit("y ~ x", {"x": x[start:], "y": y[start:]}) for start in (0, 15_000)]
    assert brute.figures(fits[0].heldout) == pytest.approx(brute.figures(fits[1].heldout))
    assert fits[0].adj_low == pytest.approx(fits[1].adj_low)


def test_a_table_sorted_by_species_or_written_out_from_counts_is_no_series():
    assert not rs.fit("body_mass_g ~ flipper_length_mm", "example:penguins").heldout.series
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 60))
    counts = {"x": x, "y": x + noise, "count": rng.integers(1, 9, 60)}
    assert not rs.fit("y ~ x", counts, frequencies="count").heldout.series


def test_sorting_by_the_response_within_each_cell_makes_no_series():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.choice(list("pqr"), 200) for name in "ab"}).assign(y=rng.normal(size=200))
    shuffled, by_cell = (rs.fit("y ~ a + b", each) for each in (table, table.sort_values(["a", "b", "y"])))
    assert (by_cell.errors, by_cell.heldout_ordered) == ("classical", None)
    assert brute.figures(by_cell.heldout) == pytest.approx(brute.figures(shuffled.heldout))


def test_the_report_says_when_the_interval_is_for_a_series():
    fit = rs.fit("mpg ~ horsepower", "example:auto")  # its rows run from 1970 to 1982
    assert fit.heldout.series
    assert "interval for a series" in str(fit)


def test_a_series_with_a_repeated_stretch_is_still_a_series():
    x, noise = series(np.random.default_rng(0), 0.95, (400, 2))[np.r_[:400, 100:200]].T
    fit = rs.fit(x, x + noise)
    assert "copied_rows" in brute.codes(fit)
    assert fit.heldout.series
    assert fit.adj_high - fit.adj_low > 0.3

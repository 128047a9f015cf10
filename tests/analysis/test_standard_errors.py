import brute
import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from model_data import matrix, table
from references import assert_close
from scipy import signal, stats

import rsquared as rs
from rsquared.core.covariance import LaggedProducts
from rsquared.core.levels import LevelSums
from rsquared.core.merging import merged

DATA = table()
N, X = len(DATA), sm.add_constant(matrix(DATA))
KINDS = {
    "least squares": ("y", {}, sm.families.Gaussian()),
    "logit": ("won", {"family": "binomial"}, sm.families.Binomial()),
    "probit": ("won", {"link": "probit"}, sm.families.Binomial(sm.families.links.Probit())),
    "poisson": ("count", {"family": "poisson"}, sm.families.Poisson()),
    "gamma": ("cost", {"family": "gamma"}, sm.families.Gamma(sm.families.links.Log())),
}


def same(column):
    values = DATA[column].to_numpy()
    return 1.0 * (values[:, None] == values)


def bartlett(times, lags):
    return np.maximum(1 - np.abs(times[:, None] - times) / (lags + 1), 0)


def cluster_factor(count):
    return count / (count - 1) * (N - 1) / (N - 4)


# For each kind: the options, the weight of each pair of rows' scores, and the degrees of freedom of t.
SANDWICHES = {
    "hc3": ({"hc3": True}, None, N - 4),
    "group": ({"group": "team"}, same("team") * cluster_factor(8), 7),
    "cluster": ({"cluster": "team"}, same("team") * cluster_factor(8), 7),
    "lags": ({"lags": 5}, bartlett(np.arange(N), 5) * N / (N - 4), N - 4),
    "lags in time": ({"lags": 5, "time": "day"}, bartlett(DATA["day"].to_numpy(), 5) * N / (N - 4), N - 4),
    "shared times": ({"lags": 2, "time": "team"}, bartlett(DATA["team"].to_numpy(), 2) * N / (N - 4), 7),
}


def sandwich(name, pairs):
    """The coefficients and their covariance, by the definition, from statsmodels' fit."""
    response, _, family = KINDS[name]
    y, w = DATA[response].to_numpy(), DATA["w"].to_numpy()
    fit = sm.GLM(y, X, family, var_weights=w).fit(tol=1e-14, tol_criterion="params", maxiter=80)
    slope, variance = 1 / family.link.deriv(fit.mu), family.variance(fit.mu)
    information = w * slope**2 / variance
    bread = np.linalg.inv(X.T * information @ X)
    scores = X.T * (w * (y - fit.mu) * slope / variance)
    if pairs is None:
        pairs = np.diag((1 - information * np.einsum("ij,jk,ik->i", X, bread, X)) ** -2)
    return fit, bread @ scores @ pairs @ scores.T @ bread


def wald(estimates, covariance, tested):
    return estimates[tested] @ np.linalg.solve(covariance[np.ix_(tested, tested)], estimates[tested])


@pytest.mark.parametrize("errors", SANDWICHES)
@pytest.mark.parametrize("name", KINDS)
def test_errors_and_tests_follow_their_definition(name, errors):
    (response, kind, _), (options, pairs, df) = KINDS[name], SANDWICHES[errors]
    theirs, covariance = sandwich(name, pairs)
    fit = rs.fit(f"{response} ~ a + b + c", DATA, weights="w", **kind, **options)
    se, uses_t = np.sqrt(covariance.diagonal()), name in ("least squares", "gamma")
    p = 2 * (stats.t(df) if uses_t else stats.norm).sf(np.abs(theirs.params / se))
    classical = np.sqrt(np.diag(theirs.normalized_cov_params) * theirs.scale)
    assert_close([(row.se, row.p, row.se_classical) for row in fit.coefficients], np.c_[se, p, classical], 1e-6)
    margin = (stats.t(df) if uses_t else stats.norm).isf(0.025) * np.sqrt(np.diag(X[:5] @ covariance @ X[:5].T))
    assert_close(fit.predict(DATA[:5]).ci_high, KINDS[name][2].link.inverse(X[:5] @ theirs.params + margin), 1e-6)
    # The smaller model's columns are not among the larger's, but are spanned by them.
    step = rs.compare([f"{response} ~ I(2 * a + 7)", f"{response} ~ a + b + c"], DATA, weights="w", **kind, **options)
    for result, tested in ((fit, [1, 2, 3]), (step.models[1], [2, 3])):
        chi, q = wald(theirs.params, covariance, tested), len(tested)
        expected = (chi / q, stats.f.sf(chi / q, q, df)) if uses_t else (chi, stats.chi2.sf(chi, q))
        assert_close((result.f, result.f_p) if uses_t else (result.lr, result.lr_p), expected, 1e-6)
    assert_close([row.se for row in step.coefficients[1]], se, 1e-6)


def test_two_way_clusters_against_statsmodels():
    rng = np.random.default_rng(1)
    firm, year = rng.integers(0, 40, 2000), rng.integers(0, 25, 2000)
    x, y = (rng.normal(size=40)[firm] + rng.normal(size=25)[year] + rng.normal(size=2000) for _ in range(2))
    theirs = sm.OLS(y, sm.add_constant(x)).fit()
    one_way = [
        theirs.get_robustcov_results("cluster", groups=keys, use_correction=False).cov_params()
        for keys in (firm, year, np.unique(firm * 25 + year, return_inverse=True)[1])
    ]
    expected = np.sqrt(np.diag(one_way[0] + one_way[1] - one_way[2]) * 25 / 24 * 1999 / 1998)
    fit = rs.fit(x[:, None], y, cluster=[firm, year], cv=None)
    assert_close([row.se for row in fit.coefficients], expected)
    assert (fit.errors, fit.df_errors) == ("cluster", 24)


@pytest.mark.parametrize("formula", ["y ~ 0 + a + b", "y ~ 0 + result + a"])
def test_the_robust_f_test_without_an_intercept(formula):
    won = DATA["won"].to_numpy()
    x, tested = (X[:, 1:3], [0, 1]) if "result" not in formula else (np.c_[X[:, :2], won], [1, 2])
    theirs = sm.OLS(DATA["y"].to_numpy(), x).fit(cov_type="HC3")
    assert_close(rs.fit(formula, DATA, hc3=True).f, wald(theirs.params, theirs.cov_params(), tested) / 2)


@given(st.lists(st.integers(1, 30), min_size=1, max_size=6), st.integers(0, 40), st.integers(0, 99))
def test_blocks_merge_to_the_whole(sizes, lags, seed):
    rng, n = np.random.default_rng(seed), sum(sizes)
    scores, keys, cuts = rng.normal(size=(3, n)), rng.integers(0, 7, n), np.cumsum(sizes)[:-1]
    blocks = np.split(scores, cuts, axis=1)
    lagged = merged(LaggedProducts.of(block, lags) for block in blocks)
    assert_close(lagged.meat, scores @ bartlett(np.arange(n), lags) @ scores.T)
    sums = merged(map(LevelSums.of, np.split(keys, cuts), blocks)).sums
    assert_close(sums.T, [scores[:, keys == key].sum(axis=1) for key in np.unique(keys)])


def series(rng, n, rho):
    return signal.lfilter([1], [1, -rho], rng.normal(size=n + 100))[100:]


def textbook(rng, n):
    x = rng.normal(size=(n, 3))
    return x, x[:, 0] + rng.normal(size=n), {}


def unequal(rng, n):
    x = rng.normal(size=(n, 3))
    return x, x[:, 0] + rng.normal(size=n) * np.abs(x[:, 0]), {}


def autocorrelated(rng, n):
    x = series(rng, n, 0.8)
    return x[:, None], x + series(rng, n, 0.8), {}


def counts(rng, n):
    x = rng.normal(size=(n, 2)) / 2
    return x, rng.poisson(np.exp(x[:, 0] + 0.3)), {"family": "poisson"}


def overdispersed(rng, n):
    x = rng.normal(size=(n, 2)) / 2
    return x, rng.poisson(np.exp(x[:, 0] + 1.5) * rng.gamma(1, size=n)), {"family": "poisson"}


@pytest.mark.parametrize(
    ("draw", "kind"),
    [
        (textbook, "classical"),
        (counts, "classical"),
        (unequal, "hc3"),
        (overdispersed, "hc3"),
        (autocorrelated, "newey-west"),
    ],
)
def test_the_default_suits_the_data_and_covers(draw, kind):
    rng = np.random.default_rng(5)
    fits = [rs.fit(x, y, cv=None, **options) for x, y, options in (draw(rng, 300) for _ in range(200))]
    assert np.mean([fit.errors == kind for fit in fits]) > 0.9
    assert np.mean([fit.coefficients[1].ci_low < 1 < fit.coefficients[1].ci_high for fit in fits]) > 0.88


@pytest.mark.parametrize("draw", [unequal, autocorrelated, textbook])
def test_a_sample_of_many_rows_shows_the_same(draw):
    x, y, _ = draw(np.random.default_rng(0), 70_000)
    expected = {unequal: "hc3", autocorrelated: "newey-west", textbook: "classical"}[draw]
    assert rs.fit(x, y, cv=None).errors == rs.fit(x, y, cv=5).errors == expected


def test_rows_sorted_by_the_response_are_not_a_series():
    x, y, _ = textbook(np.random.default_rng(0), 300)
    assert rs.fit(x[y.argsort()], np.sort(y)).errors == rs.fit(x, y).errors != "newey-west"


def test_a_level_with_one_row_does_not_cost_the_default_its_errors():
    x, y, _ = unequal(np.random.default_rng(0), 300)
    alone = np.c_[x, np.arange(300) == 0]
    fit, without = rs.fit(alone, y), rs.fit(x[1:], y[1:], hc3=True)
    assert_close([row.se for row in fit.coefficients[:4]], [row.se for row in without.coefficients])
    assert np.isnan([row.se for row in rs.fit(alone, y, hc3=True).coefficients]).all()


def test_what_few_clusters_cannot_tell_is_undefined():
    data = DATA.with_columns(pair=pl.col("team") % 2)
    fit = rs.fit("y ~ a + b + c", data, cluster="pair")
    assert np.isnan(fit.f) and {"few_clusters", "undefined"} <= set(brute.codes(fit))
    nested = rs.fit("y ~ a + factor(team)", data, cluster="team")
    assert [np.isnan(row.se) for row in nested.coefficients] == [True, False, *[True] * 7]


def test_the_report_names_the_kind_and_shows_the_classical_error(cli):
    report = cli("fit", "example:auto", "mpg ~ weight", "--cluster", "year", "--cluster", "origin").stdout
    assert "standard errors are clustered by year and origin" in report and "Wald F(1, 2)" in report
    assert "Classical" in report and "0.0002580" in report
    assert "Classical" not in cli("fit", "example:auto", "mpg ~ weight", "--classical").stdout
    fit = rs.fit("mpg ~ weight", "example:auto", group="year")
    assert f"F(1, 12) = {fit.f:.2f}" in fit.to_apa() and "clustered by year" in fit.to_apa()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hc3": True, "lags": 2}, "each choose the standard errors"),
        ({"cluster": ["team", "fold", "day"]}, "one column or two"),
        ({"cluster": np.zeros(N)}, "at least two different"),
        ({"cluster": "teams"}, "team"),
        ({"lags": N}, "only 240 rows"),
        ({"lags": -1}, "whole number"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(rs.RSquaredError, match=message):
        rs.fit("y ~ a", DATA, **options)

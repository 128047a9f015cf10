import brute
import numpy as np
import pytest
from model_data import estimates, refitted, table
from references import assert_close
from scipy.interpolate import make_smoothing_spline

import rsquared as rs
from rsquared.core.smoothing.criteria import Gcv, KnownScale, Reml
from rsquared.design import smooths

DATA = table()


def test_against_mgcv():
    """From gam(..., weights = cylinders, method = "REML") and its predict(), in mgcv 1.8-41."""
    formula = "mpg ~ s(horsepower, bs = 'cr') + s(weight, bs = 'cr', k = 6) + year"
    fit = rs.fit(formula, "example:auto", weights="cylinders", smoothing="reml", cv=None, classical=True)
    assert_close([*(s.edf for s in fit.smooths), fit.r2], [3.732119527, 3.485668935, 0.8729810152])
    assert_close(estimates(fit), [-32.35533108, 0.7343886315])
    assert_close([row.se for row in fit.coefficients], [3.361360063, 0.04422144315])
    assert_close(fit.smooths[0].effect[::50], [4.325087632, -1.674393548, -0.626906746])
    assert_close(fit.smooths[0].se[::50], [0.9335315302, 0.4152706901, 1.044711981])
    new = fit.predict({"horsepower": [100, 260], "weight": [3000, 5500], "year": [76, 76]})
    assert_close(new.predicted, [21.24368688, 15.0495607])


def test_the_defaults_are_mgcvs():
    fit = rs.fit("mpg ~ s(horsepower) + s(weight)", "example:auto", cv=None)
    assert (round(fit.r2, 4), round(fit.adj_r2, 4)) == (0.7616, 0.7555)


def test_a_poisson_gam_is_close_to_mgcvs():
    formula = "horsepower ~ s(acceleration, bs = 'cr') + offset(log(weight))"
    fit = rs.fit(formula, "example:auto", family="poisson", cv=None)
    assert_close([fit.pseudo_r2.deviance, fit.smooths[0].edf], [0.594247459, 3.4486827], 2e-4)


@pytest.mark.parametrize("basis", ["tp", "cr"])
def test_with_a_knot_at_every_value_it_is_the_smoothing_spline(basis):
    data = DATA[:25].sort("a")
    fit = rs.fit(f"curved ~ s(a, k = 30, bs = '{basis}')", data, weights="w", cv=None)
    theirs = make_smoothing_spline(data["a"], data["curved"], data["w"], fit.smooths[0].strength)
    assert_close(fit.fitted, theirs(data["a"]), 1e-7)


@pytest.mark.parametrize("response", ["curved", "result"])
def test_smoothness_is_chosen_again_in_each_fold(response):
    formula = f"{response} ~ s(a, knots = c(-3, -1, -0.3, 0.3, 1, 3)) + c"
    expected = refitted(
        brute.by_label(DATA["fold"]), 240, lambda train, test: rs.fit(formula, DATA[train], cv=None).predict(DATA[test])
    )
    assert_close(rs.fit(formula, DATA, folds="fold").heldout_predictions, expected, 1e-7)


def test_the_interval_allows_for_tuning():
    fit, y = rs.fit("curved ~ s(a) + c", DATA, folds="fold"), DATA["curved"].to_numpy()
    means = refitted(brute.by_label(DATA["fold"]), 240, lambda train, _: y[train].mean())
    losses = (y - fit.heldout_predictions) ** 2, (y - means) ** 2
    assert_close(brute.figures(fit.heldout), brute.r2_interval(*losses, 2 * fit.df, predictors=DATA[["a", "c"]]))


@pytest.mark.parametrize("kind", [Gcv, Reml, KnownScale])
def test_derivatives_match_differences(kind):
    factor = np.triu(np.random.default_rng(0).normal(size=(7, 7)))
    criterion, at = kind(factor, np.eye(2).repeat(3, axis=0), np.ones(2), 30, 0), np.array([-1, 0.5])
    for i, step in enumerate(np.eye(2) * 1e-5):
        up, down = criterion(at + step), criterion(at - step)
        assert_close((up.value - down.value) / 2e-5, criterion(at).gradient[i], 1e-6)
        assert_close((up.gradient - down.gradient) / 2e-5, criterion(at).hessian[i], 1e-6)


@pytest.mark.parametrize("smoothing", ["gcv", "reml"])
def test_a_straight_line_stays_straight(smoothing):
    fit = rs.fit("I(2 * a + 1) ~ s(a)", DATA, smoothing=smoothing)
    assert_close([fit.smooths[0].edf, fit.r2, fit.heldout.r2], [1, 1, 1], 1e-6)


def test_shifts_units_and_a_repeated_line_change_nothing():
    fits = [rs.fit(f"curved ~ {terms}", DATA) for terms in ("s(a)", "s(I(1e5 - a * 1e3))", "a + s(a)")]
    assert_close([[fit.r2, fit.df, fit.heldout.r2] for fit in fits], [[fits[0].r2, fits[0].df, fits[0].heldout.r2]] * 3)


def test_few_values_many_values_and_few_rows(monkeypatch):
    assert rs.fit("y ~ s(fold)", DATA).smooths[0].k == 5
    assert rs.fit("curved ~ s(a) + s(b) + s(c)", DATA[:15]).df < 15
    whole = rs.fit("curved ~ s(a)", DATA, cv=None)
    monkeypatch.setattr(smooths, "_MOST_DISTINCT", 100)
    assert rs.fit("curved ~ s(a)", DATA, cv=None).r2 == pytest.approx(whole.r2, abs=0.005)


@pytest.mark.parametrize("basis", ["tp", "cr"])
def test_values_that_rounding_merges_are_one_knot(basis):
    x = np.r_[np.geomspace(1e-40, 1e-20, 20), np.linspace(-3, 3, 60)]
    data, formula = {"x": x, "y": np.sin(x) + np.cos(np.arange(80)) / 20}, f'y ~ s(x, bs = "{basis}", k = 40)'
    fit, merged = (rs.fit(formula, data | {"x": each}, cv=None) for each in (x, x.round(12)))
    assert_close(fit.fitted, merged.fitted, abs=0.01)
    with pytest.raises(rs.DataError, match="too close together"):
        rs.fit(formula, data | {"x": np.r_[x[1:], -1e50]})


def test_a_basis_that_is_too_small_is_noted():
    x = np.linspace(0, 1, 500)
    data = {"x": x, "y": np.sin(25 * x) + np.random.default_rng(0).normal(size=500) / 5}
    assert "small_basis" in brute.codes(rs.fit("y ~ s(x)", data, cv=None))
    assert "small_basis" not in brute.codes(rs.fit("y ~ s(x, k = 40)", data, cv=None))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ s(won)", "3 distinct values"),
        ("y ~ s(result)", "is text"),
        ("y ~ s(a, b)", "one variable"),
        ("y ~ s(a):b", "interaction"),
        ("y ~ s(a, bs = 'ps')", "thin plate"),
        ("y ~ s(a, k = 2)", "from 3"),
        ("y ~ s(a, knots = c(0, 1))", "3 different knots"),
    ],
)
def test_refusals(formula, message):
    with pytest.raises(rs.RSquaredError, match=message):
        rs.fit(formula, DATA)

import json

import brute
import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from model_data import estimates, matrix, refitted, table
from references import assert_close
from scipy.linalg import null_space, orth
from scipy.optimize import linprog
from scipy.special import expit

import rsquared as rs
from rsquared.models import irls, pilot

DATA = table()
X = sm.add_constant(matrix(DATA))
FAMILIES = {
    "logit": ("won", {"family": "binomial"}, sm.families.Binomial()),
    "probit": ("won", {"link": "probit"}, sm.families.Binomial(sm.families.links.Probit())),
    "poisson": ("count", {"family": "poisson"}, sm.families.Poisson()),
    "gamma": ("cost", {"family": "gamma"}, sm.families.Gamma(sm.families.links.Log())),
}
SPLITS = {
    "folds": ("fold", brute.by_label(DATA["fold"])),
    "group": ("team", brute.by_label(DATA["team"])),
    "time": ("day", brute.forward(DATA["day"].to_numpy())),
}


def their_fit(y, x, family, **extra):
    gamma = isinstance(family, sm.families.Gamma)
    return sm.GLM(y, x, family, **extra).fit(tol=1e-14, tol_criterion="params", maxiter=60, use_t=gamma)


@pytest.mark.parametrize("name", FAMILIES)
def test_weights_and_offsets_against_statsmodels(name):
    response, options, family = FAMILIES[name]
    fit = rs.fit(
        f"{response} ~ a + b + c + offset(log(exposure))", DATA, weights="w", cv=None, classical=True, **options
    )
    extra = {"offset": np.log(DATA["exposure"].to_numpy()), "var_weights": DATA["w"].to_numpy()}
    theirs, null = (their_fit(DATA[response].to_numpy(), x, family, **extra) for x in (X, X[:, :1]))
    rows = [[row.estimate, row.se, row.t, row.p, row.ci_low, row.ci_high] for row in fit.coefficients]
    assert_close(rows, np.c_[theirs.params, theirs.bse, theirs.tvalues, theirs.pvalues, theirs.conf_int()])
    assert_close([fit.deviance, fit.null_deviance], [theirs.deviance, null.deviance])
    assert_close(fit.fitted, theirs.fittedvalues)
    influence = theirs.get_influence(observed=False)
    assert_close(fit.leverage, influence.hat_matrix_diag)
    assert_close(fit.cooks_distance, influence.cooks_distance[0])


@pytest.mark.parametrize("role", SPLITS)
@pytest.mark.parametrize("name", FAMILIES)
def test_held_out_figures_equal_refits(name, role):
    (response, options, family), (column, splits) = FAMILIES[name], SPLITS[role]
    formula = f"{response} ~ a + b + c + offset(log(exposure))"
    fit = rs.fit(formula, DATA, weights="w", **{role: column}, **options)
    y, w, offset = DATA[response].to_numpy(), DATA["w"].to_numpy(), np.log(DATA["exposure"].to_numpy())

    def by(x):
        def predict(train, test):
            fitted = their_fit(y[train], x[train], family, offset=offset[train], var_weights=w[train])
            return fitted.predict(x[test], offset=offset[test])

        return refitted(splits, len(y), predict)

    model, null = by(X), by(X[:, :1])
    mean = refitted(splits, len(y), lambda train, _: np.average(y[train], weights=w[train]))
    assert_close(fit.heldout_predictions, model)
    scored = ~np.isnan(model)
    y, w, model, null, mean = (each[scored] for each in (y, w, model, null, mean))
    assert_close(fit.heldout.r2, 1 - w @ (y - model) ** 2 / (w @ (y - mean) ** 2))
    assert_close(fit.heldout.deviance_r2, 1 - family.deviance(y, model, w) / family.deviance(y, null, w))
    assert fit.heldout.deviance_low < fit.heldout.deviance_r2 < fit.heldout.deviance_high


@pytest.mark.parametrize("name", FAMILIES)
def test_the_interval_is_that_of_least_squares(name):
    (response, options, _), splits = FAMILIES[name], SPLITS["folds"][1]
    fit, y = rs.fit(f"{response} ~ a + b + c", DATA, folds="fold", **options), DATA[response].to_numpy()
    means = refitted(splits, len(y), lambda train, _: y[train].mean())
    losses = (y - fit.heldout_predictions) ** 2, (y - means) ** 2
    numbers = None if fit.family == "binomial" else DATA[["a", "b", "c"]]  # a probability cannot run away
    assert_close(brute.figures(fit.heldout), brute.r2_interval(*losses, 3, predictors=numbers))


def test_a_test_set_and_new_rows():
    new = table(50, 1)
    fit = rs.fit("result ~ a + b + c", DATA, test=new, predict=new.drop("result"))
    theirs = their_fit(DATA["won"].to_numpy(), X, sm.families.Binomial())
    frame = theirs.get_prediction(sm.add_constant(matrix(new))).summary_frame()
    found = fit.predictions
    assert_close(np.c_[found.predicted, found.ci_low, found.ci_high], frame.drop(columns="mean_se"))
    y, deviance = new["won"].to_numpy(), sm.families.Binomial().deviance
    expected = 1 - deviance(y, frame["mean"].to_numpy()) / deviance(y, np.full(50, DATA["won"].mean()))
    assert_close(fit.heldout.deviance_r2, expected)


def test_text_with_two_values_is_binomial_and_the_later_is_success():
    fit = rs.fit("result ~ a", DATA)
    assert (fit.family, fit.success, fit.heldout.description) == ("binomial", "won", "10 folds")
    assert_close(estimates(fit), estimates(rs.fit("won ~ a", DATA, family="binomial")))
    assert rs.fit("won ~ a", DATA).family == rs.fit("result ~ a", DATA, family="gaussian").family == "gaussian"


def test_random_folds_share_out_the_successes():
    """Then every training set has the same mean, and a model of the mean predicts it for every row."""
    y = np.random.default_rng(0).permutation(np.repeat([0, 1], [180, 20]))
    assert_close(rs.fit("y ~ 1", {"y": y}, family="binomial").heldout_predictions, np.full(200, 0.1))


def test_proportions_are_their_trials():
    fit = rs.fit("share ~ a", DATA, family="binomial", weights="trials", cv=None)
    trials, wins = DATA["trials"].to_numpy(), (DATA["share"] * DATA["trials"]).round().to_numpy()
    assert_close(fit.loglik, their_fit(np.c_[wins, trials - wins], X[:, :2], sm.families.Binomial()).llf)
    each = {
        "a": np.repeat(DATA["a"], trials),
        "y": np.concatenate([np.arange(n) < k for n, k in zip(trials, wins, strict=True)]),
    }
    expanded = rs.fit("y ~ a", each, family="binomial", cv=None)
    assert_close(estimates(fit), estimates(expanded))
    for name in ("tjur", "mckelvey_zavoina"):
        assert_close(getattr(fit.pseudo_r2, name), getattr(expanded.pseudo_r2, name))


def test_pseudo_r2_by_their_definitions():
    fit, y, n = rs.fit("result ~ a + b + c", DATA, cv=None), DATA["won"].to_numpy(), len(DATA)
    theirs, null = (their_fit(y, x, sm.families.Binomial()) for x in (X, X[:, :1]))
    chance, spread, cox_snell = (
        theirs.fittedvalues,
        np.var(X @ theirs.params),
        1 - np.exp(2 * (null.llf - theirs.llf) / n),
    )
    expected = {
        "deviance": 1 - theirs.deviance / null.deviance,
        "mcfadden": 1 - theirs.llf / null.llf,
        "mcfadden_adj": 1 - (theirs.llf - 4) / null.llf,
        "cox_snell": cox_snell,
        "nagelkerke": cox_snell / (1 - np.exp(2 * null.llf / n)),
        "tjur": chance[y == 1].mean() - chance[y == 0].mean(),
        "efron": 1 - np.mean((y - chance) ** 2) / y.var(),
        "mckelvey_zavoina": spread / (spread + np.pi**2 / 3),
    }
    assert fit.pseudo_r2.to_dict() == {name: pytest.approx(value, rel=1e-9) for name, value in expected.items()} | {
        "deviance_within": None
    }


@pytest.mark.parametrize(("response", "family"), [("share", "binomial"), ("exposure", "poisson")])
def test_fractions_have_a_deviance_but_no_likelihood(response, family):
    fit = rs.fit(f"{response} ~ a", DATA, family=family)
    assert np.isnan([fit.aic, fit.pseudo_r2.mcfadden]).all() and "undefined" in brute.codes(fit)
    assert np.isfinite([fit.pseudo_r2.deviance, fit.heldout.deviance_r2]).all()


def test_overdispersion_is_noted():
    assert "overdispersion" in brute.codes(rs.fit("I(5 * count) ~ a", DATA, family="poisson"))
    assert "overdispersion" not in brute.codes(rs.fit("count ~ a + offset(log(exposure))", DATA, family="poisson"))


def test_shifts_units_and_copies_change_nothing():
    plain = rs.fit("result ~ a + b", DATA)
    awkward = rs.fit("result ~ I(a + 1e6) + I(b * 1e-30) + I(2 * b)", DATA)
    assert "aliased" in brute.codes(awkward) and np.isnan(awkward.coefficients[-1].estimate)
    assert_close([awkward.deviance, awkward.heldout.r2], [plain.deviance, plain.heldout.r2])
    assert_close([row.t for row in awkward.coefficients[1:3]], [row.t for row in plain.coefficients[1:]])


def test_columns_that_span_a_constant_are_an_intercept():
    with_one, without = (rs.fit(f"result ~ {start} factor(fold) + a", DATA) for start in ("", "0 +"))
    assert without.intercept and not rs.fit("result ~ 0 + a", DATA).intercept
    assert_close([without.lr_p, without.heldout.deviance_r2], [with_one.lr_p, with_one.heldout.deviance_r2])


def separated_rows(x, y):
    """By linear programming: the rows that some direction fits better while it fits none worse."""
    signed, n = sm.add_constant(x, has_constant="add") * (2 * y - 1.0)[:, None], len(y)
    bounds = [(None, None)] * signed.shape[1] + [(0, 1)] * n
    best = linprog(np.r_[np.zeros(signed.shape[1]), -np.ones(n)], np.c_[-signed, np.eye(n)], np.zeros(n), bounds=bounds)
    return best.x[-n:] > 0.5


@given(
    st.integers(0, 10**6), st.integers(8, 60), st.integers(1, 4), st.booleans(), st.sampled_from(["logit", "probit"])
)
def test_complete_separation_is_refused_and_partial_separation_is_fitted(seed, n, p, whole, link):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, p)).round(0 if whole else 8)
    y = np.append(rng.random(n - 2) < expit(4 * x[:-2].sum(axis=1)), [0, 1])
    rest = ~separated_rows(x, y)
    if not rest.any():
        with pytest.raises(rs.DataError, match="perfect separation"):
            rs.fit(x, y, link=link, cv=None)
        return
    fit, columns = rs.fit(x, y, link=link, cv=None), sm.add_constant(x, has_constant="add")
    assert ("separation" in brute.codes(fit)) == (not rest.all())
    basis = orth(columns[rest])
    assert_close(fit.deviance, their_fit(y[rest] * 1.0, basis, FAMILIES[link][2]).deviance, 1e-7, 1e-8)
    if np.linalg.matrix_rank(columns) == p + 1:
        free = np.abs(null_space(columns[rest])).sum(axis=1) > 1e-9
        assert np.isnan(estimates(fit)).tolist() == free.tolist()


@pytest.mark.parametrize("team", [0, 3])
@pytest.mark.parametrize("name", ["logit", "probit", "poisson"])
def test_a_level_that_is_always_0_leaves_the_fit_of_the_other_rows(name, team):
    response, options, _ = FAMILIES[name]
    data, formula = DATA.with_columns(pl.col(response) * (pl.col("team") != team)), f"{response} ~ a + factor(team)"
    fit = rs.fit(formula, data, classical=True, **options)
    others = rs.fit(formula, data.filter(pl.col("team") != team), classical=True, **options)
    slopes = [(each.coefficients["a"].estimate, each.coefficients["a"].se, each.deviance) for each in (fit, others)]
    assert_close(*slopes)
    assert np.isnan(estimates(fit)).sum() == (8 if team == 0 else 1) and "unbounded" in str(fit)
    assert "aliased" not in brute.codes(fit) and np.isfinite(fit.heldout.deviance_r2)
    new = fit.predict({"a": [0, 0], "team": [team, 1]})
    assert new.predicted[0] < 1e-12 and np.isnan(new.ci_low[0])
    assert_close(new.ci_low[1], others.predict({"a": [0], "team": [1]}).ci_low[0])


def test_one_wild_value_is_not_separation():
    """The row is predicted with certainty, so the fit is that of the others."""
    wild = DATA.with_columns(
        a=pl.when(day=0).then(999_999_999).otherwise("a"), won=pl.when(day=0).then(1).otherwise("won")
    )
    fits = [rs.fit("won ~ a + c", data, family="binomial", cv=None) for data in (wild, DATA.filter(pl.col("day") > 0))]
    assert_close(*map(estimates, fits), 1e-6)


def test_a_fold_that_is_separated_gets_a_faint_ridge():
    data = {"x": np.arange(30.0), "y": np.r_[np.zeros(14), 1, 0, np.ones(14)], "fold": np.arange(30) % 3}
    fit = rs.fit("y ~ x", data, family="binomial", folds="fold")
    assert "separated_folds" in brute.codes(fit)
    rest = pl.DataFrame(data).filter(pl.col("fold") != 0)
    faint = rs.fit("y ~ x", rest, family="binomial", penalty="ridge", strength=0.16, cv=None)
    assert_close(fit.heldout_predictions[::3], faint.predict(data)[::3])


def test_a_fold_that_takes_every_success_cannot_be_predicted():
    data = DATA.with_columns(pl.col("won") * (pl.col("fold") == 0))
    fit = rs.fit("won ~ c", data, family="binomial", folds="fold")
    assert fit.heldout.n == 192 and "unpredictable_rows" in brute.codes(fit)


def test_failure_to_converge_is_an_error(monkeypatch):
    monkeypatch.setattr(irls, "MOST_STEPS", 2)
    with pytest.raises(rs.DataError, match="did not converge"):
        rs.fit("result ~ a", DATA)


@pytest.mark.parametrize("formula", ["{} ~ a + b + c", "{} ~ 0 + a + I(b + 1e4)", "{} ~ a + I(day < 8) + I(2 * a)"])
@pytest.mark.parametrize("name", FAMILIES)
def test_a_pilot_fit_changes_nothing(name, formula, monkeypatch):
    (response, options, _), data = FAMILIES[name], table(6000)
    fits = []
    for rows in (10**6, 1500):
        monkeypatch.setattr(pilot, "_ROWS", rows)
        fits.append(rs.fit(formula.format(response), data, weights="w", cv=None, **options))
    assert_close(*([(row.estimate, row.se) for row in fit.coefficients] for fit in fits))


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("count ~ a", {"family": "binomial"}, r"count is \d+, outside the family's range, on row \d+"),
        ("y ~ a", {"family": "poisson"}, r"y is -[\d.]+, outside the family's range"),
        ("won ~ a", {"family": "binomial", "test": {"won": [0, 2], "a": [1, 1]}}, "won is 2, outside"),
        ("I(0 * y) ~ a", {"family": "poisson"}, "is 0 in every row"),
        ("result ~ a", {"family": "poisson"}, "not counts"),
        ("won ~ a", {"family": "tweedie"}, '"binomial", .*not "tweedie"'),
        ("count ~ a", {"family": "gamma"}, "count is 0, outside.*above 0"),
        ("count ~ a", {"family": "poisson", "link": "logit"}, "takes the link log"),
        ("result ~ a", {"hc3": True, "penalty": "ridge"}, "no standard errors"),
    ],
)
def test_refusals(formula, options, message):
    with pytest.raises(rs.RSquaredError, match=message):
        rs.fit(formula, DATA, **options)


def test_the_command(cli):
    report = cli("fit", "example:default", "default ~ balance", "--details").stdout
    assert report.startswith("Explains 45% of the deviance in default here. Expect about 45% on new rows.")
    assert all(name in report for name in ("McFadden", "Cox-Snell", "Nagelkerke", "Tjur", "McKelvey-Zavoina"))
    found = json.loads(cli("fit", "example:default", "default ~ balance", "--link", "probit", "--json").stdout)
    assert (found["link"], found["pseudo_r2"]["efron"]) == ("probit", found["r2"])


def test_the_odds_ratio_of_a_two_by_two_table():
    data = {"y": [1] * 30 + [0] * 10 + [1] * 20 + [0] * 40, "treated": [1] * 40 + [0] * 60}
    assert rs.fit("y ~ treated", data, family="Logistic").ratios["treated"].ratio == pytest.approx(3 / 0.5)


def test_a_level_with_a_tiny_mean_converges_too():
    data = {"f": ["a"] * 20 + ["b"] * 20, "c": [10**10] * 20 + [0, 0, 0, 1] * 5}
    assert rs.fit("c ~ f", data, family="poisson").coefficients["fb"].estimate == pytest.approx(np.log(0.25e-10))


@pytest.mark.parametrize("formula", ["y ~ a + b + offset(o)", "y ~ 0 + a + b", "y ~ a + rare"])
@pytest.mark.parametrize("family", ["binomial", "poisson", "gamma"])
def test_folds_of_many_rows_predict_as_their_own_fits_do(formula, family):
    """At this size the folds are refitted together. `rare` is not 0 only in rows of two folds."""
    rng, n = np.random.default_rng(0), 15_000
    a, b, o = rng.normal(size=(3, n)) / 2
    mean = np.exp(a - b + o)
    y = {"binomial": rng.random(n) < mean / (1 + mean), "poisson": rng.poisson(mean), "gamma": rng.gamma(3, mean)}
    columns = {"a": 50 * a + 20, "b": b, "o": o, "w": rng.integers(1, 4, n), "fold": np.arange(n) % 4}
    data = pl.DataFrame(columns | {"y": y[family] * 1.0, "rare": (np.arange(n) < 60) * (columns["fold"] < 2) * 1.0})
    fit, test = rs.fit(formula, data, family=family, weights="w", folds="fold"), columns["fold"] == 1
    alone = rs.fit(formula, data.filter(~test), family=family, weights="w", cv=None)
    assert_close(fit.heldout_predictions[test], alone.predict(data.filter(test)).predicted, 1e-8)

"""Kinds of model in `compare`, those that other commands refuse, and fits that come from statsmodels."""

import json
import subprocess
import sys

import brute
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from model_data import estimates, table
from references import assert_close
from scipy.stats import chi2
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeRegressor

import rsquared as rs

DATA = table()
FRAME = DATA.to_pandas()


@pytest.mark.parametrize("holding", [{"cv": 10}, {"group": "team", "cv": 4}, {"time": "day"}, {"test": table(60, 1)}])
def test_each_model_scores_as_it_does_alone(holding):
    models = ["curved ~ a + c", "penalty=lasso", "penalty=ridge, strength=30", "curved ~ s(a) + c"]
    result = rs.compare([*models, ("curved ~ a + c", LinearRegression())], DATA, weights="w", **holding)
    options = [{}, {"penalty": "lasso"}, {"penalty": "ridge", "strength": 30}, {}, {}]
    for model, own in zip(result.models, options, strict=True):
        alone = rs.fit(model.formula, DATA, weights="w", **holding, **own)
        assert_close([model.r2, model.heldout.r2], [alone.r2, alone.heldout.r2])
        if model.kind != "LinearRegression":
            assert_close([model.df - 1, model.aic, model.heldout.low], [alone.df_model, alone.aic, alone.heldout.low])
    assert [m.kind for m in result.models] == ["least squares", "lasso", "ridge 30", "GAM", "LinearRegression"]
    assert result.recommended == result.best == 3


def test_nested_glms_get_likelihood_ratio_tests():
    result = rs.compare(["result ~ a", "+ b + c", "link=probit", "- c"], DATA)
    small, large = (smf.glm(f, FRAME, family=sm.families.Binomial()).fit() for f in ("won ~ a", "won ~ a + b + c"))
    gain = small.deviance - large.deviance
    assert_close([result.models[1].lr, result.models[1].lr_p], [gain, chi2.sf(gain, 2)], 1e-7)
    assert [model.nested for model in result.models] == [False, True, False, True]
    alone = rs.fit("result ~ a + b + c", DATA)
    assert result.measure == "deviance_r2" and result.models[1].heldout.to_dict() == pytest.approx(
        alone.heldout.to_dict()
    )
    assert_close(result.models[1].deviance_r2, alone.pseudo_r2.deviance)
    scores = [model.heldout.deviance_r2 for model in result.models]
    assert_close([model.gap for model in result.models], np.subtract(scores, max(scores)))
    assert_close([row.se for row in result.coefficients[1]], large.bse, 1e-6)


def test_a_mix_of_families_is_ranked_by_squared_error():
    result = rs.compare(["result ~ a + b", "family=gaussian", LogisticRegression(C=np.inf, tol=1e-12)], DATA)
    assert result.measure == "r2" and "mixed_families" in brute.codes(result)
    assert_close(result.models[2].heldout.r2, result.models[0].heldout.r2, 1e-4)
    assert not result.models[1].nested


@pytest.mark.parametrize("options", [{"family": "poisson"}, {"penalty": "lasso"}])
def test_groups_that_were_not_declared_are_found(options):
    data = DATA.with_columns(subject=DATA["team"].cast(str) + "s", count=DATA["count"] + 2 * DATA["team"])
    told = rs.fit("count ~ a", data, group="subject", **options).heldout
    assert rs.fit("count ~ a", data, **options).heldout_grouped == told
    assert rs.compare(["count ~ a", "count ~ a"], data, **options).heldout_grouped == told


def test_shared_options_and_changes():
    models = ["count ~ a", "+ b, penalty=lasso, strength=0.1", "+ c", ("+ w", {"penalty": None}), "count ~ c"]
    result = rs.compare(models, DATA, family="poisson", cv=None)
    assert [model.kind for model in result.models] == ["Poisson", *["Poisson lasso 0.1"] * 2, "Poisson", "Poisson"]
    assert result.models[3].formula == "count ~ a + b + c + w"


def test_a_smooth_of_a_logarithm_is_brought_back():
    data = DATA.with_columns(size=DATA["curved"].exp())
    result = rs.compare(["size ~ s(a) + c", "log(size) ~ s(a) + c"], data)
    own = rs.fit("log(size) ~ s(a) + c", data, cv=None)
    assert_close(result.models[1].r2, rs.r2_score(data["size"], np.exp(own.fitted) * np.exp(own.residuals).mean()))


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        (["count ~ a", "family=poisson"], {"cv": None}, "cannot compare different families"),
        (["y ~ a", DecisionTreeRegressor()], {"cv": None}, "outside estimators"),
        (["penalty=lasso", "y ~ a"], {}, "there is none"),
        (["y ~ a", "y ~ a, alpha=1"], {}, '"alpha" is not among them'),
        (["y ~ a", 3], {}, "list of formulas"),
        (["w ~ a", ("log(w) ~ a", LinearRegression())], {}, "cannot be brought back"),
        (["result ~ a", "+ won"], {}, "Model 2: There is perfect separation"),
    ],
)
def test_what_compare_refuses(models, options, message):
    with pytest.raises(rs.RSquaredError, match=message):
        rs.compare(models, DATA, **options)


def test_kinds_mix_on_the_command_line(cli):
    found = json.loads(
        cli("compare", "example:auto", "mpg ~ weight", "penalty=ridge", "mpg ~ s(weight)", "--json").stdout
    )
    assert [model["kind"] for model in found["models"]] == ["least squares", "ridge", "GAM"]
    report = cli("compare", "example:default", "default ~ balance", "+ student").stdout
    assert report.startswith("Use model 2 (held-out deviance R² 0.46") and "Likelihood-ratio" in report


@pytest.mark.parametrize("command", [rs.select, rs.shares])
@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ s(a) + b", {}),
        ("y ~ a", {"penalty": "lasso"}),
    ],
)
def test_commands_for_plain_models_refuse_other_kinds(command, formula, options):
    with pytest.raises(rs.RSquaredError, match="is for plain models"):
        command(formula, DATA, **options)


def test_no_kind_imports_a_heavy_library():
    script = """import sys, scipy.special, rsquared as rs
needed = set(sys.modules)
rs.compare(["mpg ~ weight", "penalty=lasso", "mpg ~ s(weight), family=poisson"], "example:auto")
print(*{"sklearn", "numba", "scipy.stats", "scipy.linalg", "pandas"} & set(sys.modules) - needed)"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"


WINS = (DATA["share"] * DATA["trials"]).round().to_numpy()
ONES_LAST = sm.add_constant(FRAME[["a", "b"]], prepend=False)
FITTED = {
    "ols": lambda: smf.ols("y ~ a * C(fold) + np.log(w)", FRAME).fit(),
    "hc3": lambda: smf.ols("y ~ 0 + a", FRAME).fit(cov_type="HC3"),
    "wls": lambda: sm.WLS(FRAME["y"].to_numpy(), ONES_LAST.to_numpy(), FRAME["w"]).fit(),
    "gaussian": lambda: smf.glm("y ~ a", FRAME, var_weights=FRAME["w"]).fit(),
    "poisson": lambda: smf.glm("count ~ a", FRAME, family=sm.families.Poisson(), exposure=FRAME["exposure"]).fit(),
    "trials": lambda: sm.GLM(np.c_[WINS, DATA["trials"] - WINS], ONES_LAST, sm.families.Binomial()).fit(),
    "text": lambda: smf.glm("result ~ a", FRAME, family=sm.families.Binomial()).fit(),
    "logit": lambda: smf.logit("won ~ a + b", FRAME).fit(disp=0),
}


@pytest.mark.parametrize("name", FITTED)
def test_a_statsmodels_fit_gives_our_report(name):
    theirs = FITTED[name]()
    fit = rs.fit(theirs, group=FRAME["team"])
    assert_close(np.sort(estimates(fit)), np.sort(theirs.params), 1e-6)
    assert_close(sorted(row.se for row in rs.fit(theirs).coefficients), np.sort(theirs.bse), 1e-4)
    assert fit.errors == "cluster" and fit.heldout.method == "group" and fit.n == 240


@pytest.mark.parametrize(
    ("fitted", "message"),
    [
        (lambda: smf.glm("w ~ a", FRAME, family=sm.families.Gamma()).fit(), "gamma GLM"),
        (lambda: smf.rlm("y ~ a", FRAME).fit(), "RLM is not supported"),
        (lambda: smf.ols("y ~ a", FRAME).fit_regularized(alpha=1), "penalised"),
        (lambda: smf.glm("y ~ a + b", FRAME).fit_constrained("a = b"), "constrained"),
        (lambda: smf.ols("y ~ a", FRAME), "fitted statsmodels"),
        (lambda: "y ~ a", "Pass a formula and a table"),
    ],
)
def test_statsmodels_fits_that_are_refused(fitted, message):
    with pytest.raises(rs.OptionError, match=message):
        rs.fit(fitted())


def test_a_statsmodels_fit_is_never_quietly_another_model():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 2))
    y, with_ones = x @ [1, 2] + rng.normal(size=100), sm.add_constant(x)
    fitted = sm.OLS(y, with_ones).fit()
    np.testing.assert_allclose(rs.fit(fitted).predict(x), fitted.fittedvalues)
    with pytest.raises(rs.DataError, match="more columns"):
        rs.fit(fitted).predict(with_ones)
    with pytest.raises(rs.OptionError, match="penalised"):
        rs.fit(sm.OLS(y, with_ones).fit_regularized(alpha=1.2, refit=True))
    with pytest.raises(rs.OptionError, match="same name"):
        rs.fit(sm.OLS(y, pd.DataFrame(x, columns=["a", "a"])).fit())
    assert rs.fit(sm.OLS(pd.Series(y, name=2), with_ones).fit()).r2 == pytest.approx(fitted.rsquared)
    assert brute.codes(rs.fit(sm.OLS(y, with_ones).fit(cov_type="HC1"))) == ["other_errors"]


@pytest.mark.parametrize("name", ["date", "month", "timestamp", "x"])
def test_a_statsmodels_column_that_looks_like_dates_stays_numbers(name):
    days = pd.date_range("2020-01-15", periods=240)
    stamps = {"date": days.strftime("%Y%m%d"), "x": days.strftime("%Y%m%d"), "month": days.strftime("%Y%m")}
    frame = FRAME.assign(**{name: np.array(stamps.get(name, 1_600_000_000 + 86_400 * np.arange(240)), dtype=int)})
    theirs = smf.ols(f"y ~ I(a) + {name}", frame.assign(a=FRAME["a"] * 1e3)).fit()
    fit = rs.fit(theirs)
    slope = np.linalg.lstsq(sm.add_constant(frame[["a", name]] - frame[["a", name]].mean()), frame["y"])[0][2]
    assert_close(fit.coefficients[-1].estimate, slope, 1e-6, 0)
    new = pd.DataFrame(theirs.model.exog, columns=theirs.model.exog_names)
    assert_close(fit.predict(new).predicted, fit.fitted)


@pytest.mark.parametrize(
    "fitted",
    [
        lambda: smf.glm("count ~ a", FRAME, family=sm.families.Poisson()).fit(scale="X2"),
        lambda: smf.glm("won ~ a", FRAME, family=sm.families.Binomial()).fit(scale="dev"),
        lambda: smf.glm("y ~ a", FRAME).fit(scale=2.5),
        lambda: smf.wls("y ~ a", FRAME, weights=FRAME["w"]).fit(cov_type="fixed scale"),
    ],
)
def test_a_statsmodels_fit_keeps_its_scale(fitted):
    theirs = fitted()
    fit = rs.fit(theirs)
    assert_close([row.se for row in fit.coefficients], theirs.bse, 1e-4)
    assert "given_scale" in brute.codes(fit)


@pytest.mark.parametrize("option", ["group", "cluster"])
def test_a_series_is_matched_to_a_statsmodels_fit_by_its_index(option):
    frame = FRAME.assign(a=FRAME["a"].mask(FRAME.index % 9 == 0)).sample(frac=1, random_state=0)
    theirs = smf.ols("y ~ a", frame).fit()
    fit, expected = rs.fit(theirs, **{option: FRAME["team"]}), rs.fit("y ~ a", frame, **{option: "team"})
    assert_close([fit.heldout.r2, fit.coefficients[1].se], [expected.heldout.r2, expected.coefficients[1].se])
    with pytest.raises(rs.DataError, match="index"):
        rs.fit(theirs, **{option: FRAME["team"].set_axis(FRAME.index + 1000)})

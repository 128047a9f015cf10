import brute
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model_data import estimates, matrix, refitted, table
from references import assert_close
from sklearn.linear_model import ElasticNet, Lasso, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rsquared as rs

DATA = table()
X, Y, W = matrix(DATA), DATA["y"].to_numpy(), DATA["w"].to_numpy()
FORMULA = "y ~ a + b + c"
THEIRS = {
    "ridge": Ridge,
    "lasso": lambda strength: Lasso(strength, tol=1e-13, max_iter=10**5),
    "elastic-net": lambda strength, **mix: ElasticNet(strength, **mix, tol=1e-13, max_iter=10**5),
}


def their_predictions(penalty, strength, train, test, x=X, y=Y, w=W, **mix):
    scaler = StandardScaler().fit(x[train], sample_weight=w[train])
    model = THEIRS[penalty](strength, **mix).fit(scaler.transform(x[train]), y[train], sample_weight=w[train])
    return model.predict(scaler.transform(x[test]))


@pytest.mark.parametrize("penalty", THEIRS)
def test_a_given_strength_with_scaling_redone_in_each_fold(penalty):
    fit, rows = rs.fit(FORMULA, DATA, penalty=penalty, strength=0.2, weights="w", folds="fold"), slice(None)
    assert_close(fit.fitted, their_predictions(penalty, 0.2, rows, rows))
    splits = brute.by_label(DATA["fold"])
    assert_close(fit.heldout_predictions, refitted(splits, len(Y), lambda *s: their_predictions(penalty, 0.2, *s)))
    means = refitted(splits, len(Y), lambda train, _: np.average(Y[train], weights=W[train]))
    losses = (W * (Y - predicted) ** 2 for predicted in (fit.heldout_predictions, means))
    numbers = DATA[[each.term for each in fit.coefficients[1:] if each.estimate]]
    assert_close(brute.figures(fit.heldout), brute.r2_interval(*losses, 2 * fit.df, predictors=numbers))
    assert "effective_df" in brute.codes(fit)


@pytest.mark.parametrize("penalty", THEIRS)
def test_tuning_takes_the_least_cross_validated_error(penalty):
    tuned = rs.fit(FORMULA, DATA, penalty=penalty, weights="w", folds="fold").penalty
    splits = brute.by_label(DATA["fold"])
    mix = {"l1_ratio": tuned.l1_ratio} if penalty == "elastic-net" else {}
    for step in tuned.path[::12]:
        predicted = refitted(splits, len(Y), lambda *s, at=step.strength: their_predictions(penalty, at, *s, **mix))
        assert_close(step.error, np.average((Y - predicted) ** 2, weights=W))
    assert tuned.strength == min(tuned.path, key=lambda step: step.error).strength


@pytest.mark.parametrize(
    ("formula", "penalty"), [*((FORMULA, name) for name in THEIRS), ("result ~ a + b + c", "lasso")]
)
def test_tuning_is_redone_in_each_fold(formula, penalty):
    fit = rs.fit(formula, DATA, penalty=penalty, folds="fold")
    train, test = brute.by_label(DATA["fold"])[2]
    alone = rs.fit(formula, DATA[train], penalty=penalty, folds="fold")
    assert_close(fit.heldout_predictions[test], alone.predict(DATA[test]).predicted)


@pytest.mark.parametrize("role", ["folds", "group", "time"])
@pytest.mark.parametrize(("response", "family"), [("y", "gaussian"), ("count", "poisson")])
def test_a_fold_never_sees_its_own_responses(role, response, family):
    column = {"folds": "fold", "group": "team", "time": "day"}[role]
    scored = DATA[column].to_numpy() >= (228 if role == "time" else DATA[column].max())
    spoilt = DATA.with_columns(pl.Series(response, np.where(scored, 9 + DATA["c"] ** 2, DATA[response])))
    fits = [rs.fit(f"{response} ~ a + c", d, penalty="ridge", family=family, **{role: column}) for d in (DATA, spoilt)]
    assert_close(*(fit.heldout_predictions[scored] for fit in fits), 1e-12)


def test_tuning_keeps_groups_whole_and_time_in_order():
    by_team, by_day = (rs.fit(FORMULA, DATA, penalty="ridge", **role) for role in ({"group": "team"}, {"time": "day"}))
    ones = np.ones(len(Y))
    for fit, splits in ((by_team, brute.by_label(DATA["team"])), (by_day, brute.forward(DATA["day"].to_numpy()))):
        at = fit.penalty.path[20]
        predicted = refitted(splits, len(Y), lambda *s, at=at: their_predictions("ridge", at.strength, *s, w=ones))
        assert_close(at.error, np.nanmean((Y - predicted) ** 2))


def test_rows_found_to_be_in_time_order_are_tuned_in_time_order():
    walks = np.random.default_rng(0).normal(size=(3, 120)).cumsum(axis=1)
    data = pl.DataFrame({"y": walks[0], "a": walks[1], "b": walks[2], "day": np.arange(120).astype("datetime64[D]")})
    found, told = (rs.fit("y ~ a + b", data, penalty="ridge", **time) for time in ({}, {"time": "day"}))
    assert "time_order" in brute.codes(found) and (found.penalty, found.heldout) == (told.penalty, told.heldout)
    assert_close(rs.compare(["y ~ a + b", "penalty=ridge"], data).models[1].r2, told.r2)


def test_with_no_success_to_tune_on_no_slope_is_kept():
    data = DATA.with_columns(won=pl.col("day") > 236)
    assert rs.fit("won ~ a + c", data, family="binomial", penalty="lasso", time="day").penalty.nonzero == 0


def test_the_fit_does_not_depend_on_how_it_is_scored():
    fits = [rs.fit(FORMULA, DATA[:40], penalty="lasso", cv=cv) for cv in (None, 3, 10, "loo")]
    assert_close([estimates(fit) for fit in fits], [estimates(fits[0])] * 4)


@given(st.integers(0, 10**6), st.integers(3, 30), st.integers(1, 40), st.floats(-3, 0), st.sampled_from([0.3, 1]))
def test_slopes_meet_the_conditions_for_a_minimum(seed, n, p, power, mix):
    """With more columns than rows, copies, sums and constants among them."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    x, y, strength = np.c_[x, -x[:, 0], x[:, :2].sum(axis=1)], x[:, 0] + rng.normal(size=n), 10**power
    fit = rs.fit(x, y, penalty="elastic-net", l1_ratio=mix, strength=strength, cv=None)
    slopes = estimates(fit)[1:] * x.std(axis=0)
    pull = (fit.residuals @ x / x.std(axis=0) / n - strength * (1 - mix) * slopes) / (strength * mix)
    assert np.abs(pull).max() < 1 + 1e-7
    assert_close(pull[slopes != 0], np.sign(slopes[slopes != 0]), 1e-7)


@pytest.mark.parametrize("penalty", THEIRS)
def test_more_columns_than_rows(penalty):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 150))
    y, folds = 3 * x[:, 0] - 2 * x[:, 1] + rng.normal(size=40), np.arange(40) % 4
    fit = rs.fit(x, y, penalty=penalty, strength=0.3, folds=folds)
    expected = refitted(brute.by_label(folds), 40, lambda *s: their_predictions(penalty, 0.3, *s, x, y, np.ones(40)))
    assert_close(fit.heldout_predictions, expected)
    assert fit.df < 40 and (penalty == "ridge" or rs.fit(x, y, penalty=penalty, cv=4).heldout.r2 > 0.5)


@pytest.mark.parametrize("mix", [1, 0.5])
@pytest.mark.parametrize("shape", [(150, 90), (40, 400)])
def test_every_step_of_a_large_path_is_a_minimum(shape, mix):
    """At this size the path is compiled. Some columns are copies or sums of others."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=shape).cumsum(axis=1)
    x = np.c_[x, -x[:, 3], x[:, 5] + x[:, 60]]
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    assert_each_step_is_a_minimum(x, x[:, 3] - x[:, 60] + rng.normal(size=len(x)), mix)


def assert_each_step_is_a_minimum(x, y, mix):
    tuned = rs.fit(x, y, penalty="elastic-net", l1_ratio=mix, cv=None).penalty
    for step in tuned.path:
        slopes, l1 = np.array(step.slopes), step.strength * tuned.l1_ratio
        pull = ((y - x @ slopes) @ x / len(x) - (step.strength - l1) * slopes) / l1
        assert np.abs(pull).max() < 1 + 1e-6
        assert_close(pull[slopes != 0], np.sign(slopes[slopes != 0]), 1e-6)


@given(st.integers(0, 10**6), st.integers(1, 12), st.sampled_from([0.3, 1]))
@settings(max_examples=15)
def test_every_step_of_a_small_path_is_a_minimum(seed, width, mix):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(40, width)).cumsum(axis=1)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    assert_each_step_is_a_minimum(x, x[:, 0] + rng.normal(size=40), mix)


@pytest.mark.parametrize(("width", "mix"), [(25, 0.5), (90, 0.5), (90, 1)])
def test_powers_that_are_dependent_but_for_rounding_have_a_finite_path(width, mix):
    rng = np.random.default_rng(7)
    x = rng.random((150, 1)) ** np.arange(1, width + 1)
    y = x[:, 0] - x[:, -1] + rng.normal(size=150) / 10
    fit = rs.fit(x, y, penalty="elastic-net", l1_ratio=mix, cv=None)
    assert np.isfinite([step.error for step in fit.penalty.path]).all()
    assert fit.r2 == pytest.approx(1 - 0.01 / y.var(), abs=0.04)


@pytest.mark.parametrize(("signal", "mix"), [(2, 1), (2, 0.5), (0, 1)])
def test_leaving_out_far_columns_changes_no_step_of_a_wide_glm(monkeypatch, signal, mix):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 130)) + rng.normal(size=(60, 1))
    y = (signal * (x[:, 0] - x[:, 1]) + rng.logistic(size=60) > 0).astype(float)
    x, paths = np.c_[x * 50 + 1e6, np.ones(60)], []
    monkeypatch.setattr("rsquared.models.tuning._ROUGH", 1e-7)
    for least in (100, 1000):
        monkeypatch.setattr("rsquared.models.tuning._COLUMNS_TO_SCREEN", least)
        fit = rs.fit(x, y, family="binomial", penalty="elastic-net", l1_ratio=mix, cv=None)
        paths.append([[step.error, *step.slopes] for step in fit.penalty.path])
    assert_close(*paths, 1e-6, 1e-9)


def test_only_a_penalised_fit_takes_very_many_columns():
    x = np.random.default_rng(0).normal(size=(30, 6000))
    y, everything = 3 * x[:, 5999] + x[:, 0], slice(None)
    fit = rs.fit(x, y, penalty="lasso", strength=0.5, cv=3)
    assert_close(fit.fitted, their_predictions("lasso", 0.5, everything, everything, x, y, np.ones(30)))
    with pytest.raises(rs.LimitError, match="5,000 columns"):
        rs.fit(x, y)


def test_effective_df_is_the_trace_of_the_hat_matrix():
    fit = rs.fit(FORMULA, DATA, penalty="ridge", strength=80, cv=None)
    hat = make_pipeline(StandardScaler(), Ridge(80)).fit(X, np.eye(len(Y))).predict(X)
    assert_close([fit.df, fit.adj_r2], [hat.trace(), 1 - (1 - fit.r2) * 239 / (240 - hat.trace())])


@pytest.mark.parametrize(("response", "family"), [("won", "binomial"), ("count", "poisson")])
def test_a_penalised_glm_meets_the_conditions_for_a_minimum(response, family):
    formula = f"{response} ~ a + b + c + offset(log(exposure))"
    fit = rs.fit(formula, DATA, family=family, penalty="lasso", strength=0.1, weights="w", standardise=False, cv=None)
    pull, slopes = (W * fit.residuals) @ brute.with_ones(X) / W.sum() / 0.1, estimates(fit)[1:]
    assert 0 < fit.penalty.nonzero < 3 and np.abs(pull).max() < 1 + 1e-8
    assert_close([pull[0], *pull[1:][slopes != 0]], [0, *np.sign(slopes[slopes != 0])], abs=1e-8)


@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
def test_shifts_and_units_leave_r2_alone(penalty):
    plain = rs.fit(FORMULA, DATA, penalty=penalty)
    moved = rs.fit("I(1e6 + 1000 * y) ~ I(a + 1e6) + I(b / 1e9) + c + I(0 * c)", DATA, penalty=penalty)
    assert_close([moved.r2, moved.heldout.r2], [plain.r2, plain.heldout.r2])


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        (FORMULA, {"penalty": "l1"}, '"ridge", "lasso" or "elastic-net"'),
        (FORMULA, {"strength": 1}, "Add `penalty`"),
        (FORMULA, {"penalty": "lasso", "strength": -1}, "above 0"),
        (FORMULA, {"penalty": "lasso", "l1_ratio": 0.5}, 'belongs to `penalty="elastic-net"`'),
        (FORMULA, {"penalty": "elastic-net", "l1_ratio": 2}, "at most 1"),
        ("y ~ 0 + a", {"penalty": "ridge"}, "needs an intercept"),
        ("y ~ s(a)", {"penalty": "ridge"}, "penalty of its own"),
        (FORMULA, {"penalty": "ridge", "group": "result"}, "Give a `strength`"),
    ],
)
def test_refusals(formula, options, message):
    with pytest.raises(rs.RSquaredError, match=message):
        rs.fit(formula, DATA, **options)


def test_the_command(cli):
    flags = ("--penalty", "elastic-net", "--strength", 2, "--l1-ratio", 0.9, "--no-standardise")
    report = " ".join(cli("fit", "example:auto", "mpg ~ weight + year", *flags).stdout.split())
    assert "on unscaled columns, with strength 2 and L1 ratio 0.9" in report and "effective df" in report


def test_unscaled_tuning_reaches_the_small_columns():
    x = np.random.default_rng(0).normal(size=(100, 4))
    y, x = x @ [1, 2, 0, 1], x[:, :3] * [1, 1, 1e8]
    assert rs.fit(x, y, penalty="lasso", standardise=False).r2 == pytest.approx(rs.fit(x, y).r2, abs=0.02)


@pytest.mark.parametrize("penalty", THEIRS)
@given(power=st.integers(-12, 14), standardise=st.booleans())
@settings(max_examples=6)
def test_tuning_does_not_depend_on_the_responses_unit(penalty, power, standardise):
    usual, scaled = (rs.fit(X, Y * unit, penalty=penalty, standardise=standardise, cv=3) for unit in (1, 10.0**power))
    assert_close([scaled.r2, scaled.heldout.r2], [usual.r2, usual.heldout.r2])


def test_a_tuned_elastic_net_is_that_of_the_standardised_response_and_can_be_given_back():
    fit, rows = rs.fit(X, 1000 * Y, penalty="elastic-net", l1_ratio=0.2, cv=None), slice(None)
    strength, l1_ratio, deviation = fit.penalty.strength, fit.penalty.l1_ratio, 1000 * Y.std()
    standard = {"y": Y / Y.std(), "w": np.ones(len(Y)), "l1_ratio": 0.2}
    theirs = their_predictions("elastic-net", strength * l1_ratio / 0.2 / deviation, rows, rows, **standard)
    assert_close(fit.fitted, deviation * theirs)
    given_back = rs.fit(X, 1000 * Y, penalty="elastic-net", strength=strength, l1_ratio=l1_ratio, cv=None)
    assert_close(given_back.fitted, fit.fitted)
    assert "standardised_response" in brute.codes(fit)


@pytest.mark.parametrize("penalty", THEIRS)
@pytest.mark.parametrize("case", ["little noise", "gaussian", "binomial", "poisson"])
def test_the_grid_reaches_past_the_best_strength(penalty, case):
    """The signal lies in the gap between two close columns, or the noise is so small that any penalty shows."""
    rng = np.random.default_rng(1)
    a, gap, noise = rng.normal(size=(3, 200))
    x, y, family = {
        "little noise": (np.c_[a, gap], a + gap + 1e-6 * noise, "gaussian"),
        "gaussian": (np.c_[a, a + 1e-4 * gap], a + gap + 0.3 * noise, case),
        "binomial": (np.c_[a, a + 1e-4 * gap], a + 2 * gap + noise > 0, case),
        "poisson": (np.c_[a, a + 1e-4 * gap], rng.poisson(np.exp(1 + 0.3 * a + 0.5 * gap)), case),
    }[case]
    tuned, plain = (rs.fit(x, y, family=family, penalty=each, cv=None) for each in (penalty, None))
    assert tuned.penalty.strength > tuned.penalty.path[-1].strength
    assert tuned.deviance < 1.05 * plain.deviance


def test_a_ridge_on_noise_can_leave_no_slope():
    x = np.random.default_rng(0).normal(size=(300, 7))
    y = np.linalg.qr(np.c_[np.ones(300), x]).Q[:, -1]  # unrelated to every column
    assert rs.fit(x[:, :6], y + 0.003 * x[:, 0], penalty="ridge", cv=None).df < 1.001

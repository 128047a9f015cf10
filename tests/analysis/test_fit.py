import json
import math
import pickle

import brute
import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_diabetes
from statsmodels.stats.stattools import durbin_watson

import rsquared as rs


def sample(n=80, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"a": rng.normal(size=n), "b": rng.normal(size=n), "g": rng.choice(list("pqr"), n)})
    return data.assign(y=1 + 2 * data.a + (data.g == "q") + rng.normal(size=n), w=rng.uniform(0.5, 2, n))


def test_hitters():
    result = rs.fit("Salary ~ .", "example:hitters")
    assert str(result).startswith("Explains 55% of the variance in Salary here. Expect about 42% on new rows.\n")
    assert np.round([result.adj_low, result.adj_high], 2).tolist() == [0.21, 0.70]
    x = rs.read("example:hitters").to_pandas().dropna()
    y, numbers = x.pop("Salary").to_numpy(float), x.select_dtypes("number")
    columns = brute.with_ones(numbers, *(brute.dummies(x[name]) for name in ("League", "Division", "NewLeague")))
    expected = brute.r2_interval(*brute.losses(columns, y, brute.by_label(x.index)), 19, predictors=numbers)
    assert brute.figures(result.heldout) == pytest.approx(expected)
    assert (result.n, result.n_dropped, result.r2_chance) == (263, 59, 19 / 262)


def test_the_published_interval_for_diabetes():
    x, y = load_diabetes(return_X_y=True)
    low = 0.425150 - (1 - 0.496080) * brute.extrapolation(x) / len(y)
    assert brute.figures(rs.fit(x, y).heldout) == pytest.approx((0.496080, low, 0.558259), abs=1e-6)


@pytest.mark.parametrize("weights", [None, "w"])
def test_agrees_with_statsmodels(weights):
    data, new = sample(), sample(5, seed=1).assign(w=1.5)
    w = data.w if weights else np.ones(len(data))
    ours, theirs = (rs.fit("y ~ g + a + b", data, weights=weights), smf.wls("y ~ g + a + b", data, weights=w).fit())
    table = ours.coefficients.to_pandas()
    np.testing.assert_allclose(table[["estimate", "se", "p"]].T, [theirs.params, theirs.bse, theirs.pvalues])
    np.testing.assert_allclose(table[["ci_low", "ci_high"]], theirs.conf_int())
    got = [ours.r2, ours.adj_r2, ours.f, ours.aic - 2, ours.durbin_watson]
    np.testing.assert_allclose(
        got, [theirs.rsquared, theirs.rsquared_adj, theirs.fvalue, theirs.aic, durbin_watson(theirs.wresid)]
    )
    robust = rs.fit("y ~ g + a + b", data, weights=weights, hc3=True)
    np.testing.assert_allclose([row.se for row in robust.coefficients], theirs.HC3_se)
    np.testing.assert_allclose(ours.residuals, theirs.resid)
    np.testing.assert_allclose(ours.residual_quartiles, np.quantile(theirs.wresid, [0, 0.25, 0.5, 0.75, 1]))
    frame = theirs.get_prediction(new, weights=1.5 if weights else None).summary_frame(alpha=0.1)
    np.testing.assert_allclose(ours.predict(new, level=0.9).to_pandas(), frame.drop(columns="mean_se"))


def test_influence_and_betas():
    data = sample()
    ours, influence = rs.fit("y ~ a + b", data), smf.ols("y ~ a + b", data).fit().get_influence()
    np.testing.assert_allclose(
        [ours.leverage, ours.cooks_distance], [influence.hat_matrix_diag, influence.cooks_distance[0]]
    )
    scaled = smf.ols("y ~ a + b", data[["y", "a", "b"]].apply(lambda v: v / v.std())).fit()
    np.testing.assert_allclose([row.beta for row in ours.coefficients[1:]], scaled.params[1:])
    assert ours.coefficients[1].vif == pytest.approx(1 / (1 - data.a.corr(data.b) ** 2))


@given(st.integers(0, 1000), st.floats(-1e6, 1e6), st.sampled_from([1e-9, 1, -1e9]))
def test_order_shifts_and_units_leave_r2_alone(seed, shift, unit):
    data = sample(30, seed)
    moved = data.sample(frac=1, random_state=seed).assign(a=lambda d: (d.a + shift) * unit, y=lambda d: d.y * unit)
    before, after = rs.fit("y ~ a + b", data), rs.fit("y ~ a + b", moved)
    assert (after.r2, *brute.figures(after.heldout)) == pytest.approx(
        (before.r2, *brute.figures(before.heldout)), abs=1e-8
    )
    assert rs.fit("y ~ a", data).r2 <= before.r2


def test_the_held_out_interval_covers_the_truth():
    rng, covered = np.random.default_rng(0), []
    for n, p, slope in [(30, 2, 0.65), (100, 10, 0.65), (100, 2, 2), (500, 10, 0)] * 250:
        x, truth = rng.normal(size=(n, p)), np.eye(p + 1)[1] * slope
        y = slope * x[:, 0] + rng.normal(size=n)
        result = rs.fit(x, y)
        miss = np.array([row.estimate for row in result.coefficients]) - truth
        covered.append(
            result.heldout.low <= 1 - (1 + miss @ miss) / (1 + slope**2 + y.mean() ** 2) <= result.heldout.high
        )
    assert all(0.92 <= rate <= 0.99 for rate in np.reshape(covered, (-1, 4)).mean(axis=0))


def test_a_clean_fit_has_no_notes_and_its_attributes_are_its_json():
    result = rs.fit("y ~ a + g", sample(200))
    assert result.notes == []
    plain = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert all(hasattr(result, key) for key in plain)
    assert plain["heldout"]["r2"] == result.heldout.r2
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


@pytest.mark.parametrize(
    ("formula", "change", "code"),
    [
        ("y ~ a + c", lambda d: d.assign(c=2 * d.a), "aliased"),
        ("y ~ a", lambda d: d.assign(y=(d.y > 1) * 1), "binary_response"),
        ("y ~ 0 + a", lambda d: d, "no_intercept"),
        ("y ~ a", lambda d: d.assign(a=d.a.mask(d.index == 3)), "dropped_rows"),
        ("y ~ poly(a, 3) * b * g", lambda d: d.assign(y=d.w), "overfitting"),
        ("y ~ a", lambda d: d.assign(y=d.y.mask(d.index == 3, 60)), "dominant_row"),
        ("y ~ a + c", lambda d: d.assign(c=(2 * d.y).round(1)), "copies_response"),
        ("y ~ a", lambda d: d.assign(y=0.1), "undefined"),
        ("y ~ a + g", lambda d: d.assign(g=d.g.mask(d.index == 3, "z")), "unpredictable_rows"),
    ],
)
def test_notes(formula, change, code):
    assert code in brute.codes(rs.fit(formula, change(sample())))


def test_what_is_undefined_is_nan_with_its_reason():
    saturated = rs.fit("y ~ a + b", sample(3))
    assert saturated.r2 == 1
    assert all(math.isnan(v) for v in (saturated.adj_r2, saturated.heldout.r2, saturated.f, saturated.aic))
    assert brute.codes(saturated) == ["undefined", "undefined"]
    assert rs.fit("y ~ a", sample().assign(y=0.1)).to_dict()["r2"] is None


def test_a_far_outlier_is_refitted_rather_than_dropped():
    data = sample(20)
    data.loc[0, "a"] = 1e7
    expected = brute.r2_interval(
        *brute.losses(brute.with_ones(data.a), data.y.to_numpy(), brute.by_label(data.index)), 1
    )
    result = rs.fit("y ~ a", data)
    assert (result.heldout.n, result.heldout.r2) == (20, pytest.approx(expected[0], rel=1e-7))


def test_a_test_set_teaches_the_formula_nothing():
    train, test = sample(), sample(40, seed=1).assign(a=lambda d: 3 * d.a).rename(columns=str.upper)
    result = rs.fit("y ~ ns(a, 3) + scale(b)", train, test=test)
    alone = rs.fit("y ~ ns(a, 3) + scale(b)", train)
    errors = test.Y - alone.predict(test).predicted
    losses = (errors**2).to_numpy(), ((test.Y - train.y.mean()) ** 2).to_numpy()
    expected = brute.r2_interval(*losses, 0, predictors=test[["A", "B"]])
    assert brute.figures(result.heldout) == pytest.approx(expected)
    assert result.coefficients[1].estimate == alone.coefficients[1].estimate


def test_arrays_with_options_as_arrays():
    data = sample()
    x, y = data[["a", "b"]].to_numpy(), data.y.to_numpy()
    by_arrays = rs.fit(x, y, weights=data.w.to_numpy(), group=data.g.tolist())
    by_names = rs.fit("y ~ a + b", data, weights="w", group="g")
    assert brute.figures(by_arrays.heldout) == pytest.approx(brute.figures(by_names.heldout))
    np.testing.assert_allclose(by_arrays.predict(x), by_arrays.fitted)
    assert rs.fit(x, y, test=(x, y)).heldout.r2 == pytest.approx(rs.fit(x, y).r2)


def test_random_folds_are_even_seeded_and_exact():
    data = sample(83)
    result = rs.fit("y ~ a", data, cv=5)
    assert result.heldout == rs.fit("y ~ a", data, cv=5).heldout != rs.fit("y ~ a", data, cv=5, seed=1).heldout
    assert rs.fit("y ~ a", data, cv=83).heldout.r2 == pytest.approx(rs.fit("y ~ a", data).heldout.r2)
    # The mean's held-out predictions take one value a fold, which shows the folds.
    folds = np.unique(rs.fit("y ~ 1", data, cv=5).heldout_predictions.round(9), return_inverse=True)[1]
    assert sorted(np.bincount(folds)) == [16, 16, 17, 17, 17]
    expected = brute.r2_interval(*brute.losses(brute.with_ones(data.a), data.y.to_numpy(), brute.by_label(folds)), 1)
    assert brute.figures(result.heldout) == pytest.approx(expected)


def test_new_rows_keep_their_places():
    result = rs.fit("y ~ a + c", sample().assign(c=lambda d: 2 * d.a))
    predictions = result.predict({"a": [1, None, 1], "c": [2, 2, 3]})
    assert np.isnan(predictions.predicted).tolist() == [False, True, True]
    assert brute.codes(predictions) == ["dropped_rows", "undefined"]


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_rows_are_written_as_they_are_returned(tmp_path, ending):
    result = rs.fit("Salary ~ Hits", "example:hitters", cv=5)
    result.save_rows(tmp_path / f"rows.{ending}")
    assert getattr(pl, f"read_{ending}")(tmp_path / f"rows.{ending}").equals(result.rows())
    assert result.rows()["row"][0] == 2


def test_values_changed_after_the_fit_are_noticed():
    x = np.random.default_rng(0).normal(size=(50, 2))
    result = rs.fit(x, x[:, 0] + np.sin(np.arange(50)))
    x[:] = x[::-1].copy()
    with pytest.raises(rs.DataError, match="changed"):
        _ = result.residuals


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda d: d.assign(a=d.a.mask(d.index == 4, np.inf)), {}, '"a" is infinite, on row 5'),
        (lambda d: d.assign(w=-d.w), {"weights": "w"}, "negative"),
        (lambda d: d.assign(a=np.nan), {}, "No usable rows.*80 have no a"),
        (lambda d: d.assign(a=d.a * 1e200), {}, "units"),
        (lambda d: d, {"weights": [1, 2]}, "length|rows|values"),
        (lambda d: d, {"weights": pd.Series(np.ones(80), range(1, 81))}, "index"),
        (lambda d: d, {"test": sample().assign(g="new")}, '"new".*never seen in training'),
        (lambda d: d, {"test": sample().drop(columns="a")}, 'test set: There is no column "a"'),
        (lambda d: d, {"cv": 81}, "80 rows cannot make 81 folds"),
        (lambda d: d, {"cv": 1}, "`cv`"),
        (lambda d: d, {"cv": 5, "time": "b"}, "Choose one"),
        (lambda d: d, {"time": "g"}, "is text"),
        (lambda d: d, {"weight": "w"}, "Did you mean weights"),
        (lambda d: d.assign(y="a"), {}, "in every row"),
    ],
)
def test_bad_input(change, options, message):
    with pytest.raises(rs.RSquaredError, match=message):
        rs.fit("y ~ a + g", change(sample()), **options)


def test_a_fit_from_a_file_pickles():
    result = rs.fit("Salary ~ Hits + League", "example:hitters", cv=5)
    copy = pickle.loads(pickle.dumps(result))
    assert copy.to_dict() == result.to_dict()
    np.testing.assert_array_equal(copy.predict("example:hitters"), result.predict("example:hitters"))


@pytest.mark.parametrize(("formula", "shift"), [("y ~ 0 + g + x", 1.7e12), ("y ~ g + x", 1e15)])
def test_a_huge_shift_loses_no_column(formula, shift):
    i = np.arange(12)
    data = {"x": i % 3, "g": list("ab") * 6, "y": i % 3 + i % 5 / 10}
    result = rs.fit(formula, data | {"x": shift + i % 3})
    assert (result.r2, result.notes) == (pytest.approx(rs.fit("y ~ g + x", data).r2, rel=1e-9), [])


def test_a_column_that_is_constant_but_for_rounding_is_aliased():
    data = sample()
    shares = np.random.default_rng(0).dirichlet(np.ones(4), len(data))
    assert rs.fit("y ~ a + total", data.assign(total=shares.sum(axis=1))).rank == 2


def test_one_overwhelming_weight_pins_the_line():
    data = sample(20)
    pinned = rs.fit("y ~ 0 + a + b", data[["y", "a", "b"]] - data[["y", "a", "b"]].iloc[7])
    heavy = rs.fit("y ~ a + b", data, weights=np.where(data.index == 7, 1e24, 1))
    assert heavy.r2 == pytest.approx(pinned.r2_uncentered, rel=1e-10)


def test_robust_errors_in_extreme_units():
    data = sample()
    scaled = rs.fit("y ~ a", data.assign(a=data.a * 1e-100, y=data.y * 1e100), hc3=True)
    assert scaled.coefficients["a"].t == pytest.approx(rs.fit("y ~ a", data, hc3=True).coefficients["a"].t)


def test_new_rows_must_be_like_the_old():
    data = sample().assign(flag=lambda d: d.b > 0, k=lambda d: d.index % 3)
    x = data[["a", "b", "w"]].to_numpy()
    for result, new, message in [
        (rs.fit(x[:, 1:], data.y), x, "more columns"),
        (rs.fit("y ~ flag", data), {"flag": [2]}, "never seen"),
        (rs.fit("y ~ factor(k):a + k", data), {"k": ["one"], "a": [1]}, "text"),
    ]:
        with pytest.raises(rs.RSquaredError, match=message):
            result.predict(new)

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn import model_selection as splitters
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import StackingClassifier, StackingRegressor, VotingRegressor
from sklearn.feature_selection import RFE
from sklearn.linear_model import LassoCV, LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

import rsquared as rs

rng = np.random.default_rng(0)
X = rng.normal(size=(90, 3))
Y = X[:, 0] + rng.normal(size=90)
TREE = DecisionTreeRegressor(max_depth=3, random_state=0)
GROUPS, WEIGHTS = rng.integers(0, 15, 90), rng.uniform(0.5, 2, 90)


@pytest.mark.parametrize(
    "options",
    [
        {"cv": 5, "weights": WEIGHTS},
        {"cv": "loo"},
        {"cv": 5, "group": GROUPS},
        {"folds": GROUPS % 3},
        {"time": GROUPS},
        {"test": (X[:30] * 2, Y[:30])},
    ],
)
def test_least_squares_from_outside_equals_ours(options):
    outside, ours = rs.validate(LinearRegression(), X, Y, **options), rs.fit(X, Y, **options)
    assert (outside.r2, outside.heldout.r2) == pytest.approx((ours.r2, ours.heldout.r2))
    assert outside.heldout.low - 1e-12 <= ours.heldout.low < ours.heldout.high <= outside.heldout.high + 1e-12


def test_the_interval_covers_an_unstable_model():
    def draw(n):
        x = rng.normal(size=(n, 2))
        return x, 2 * x[:, 0] + rng.normal(size=n)

    rng, covered = np.random.default_rng(0), 0
    new_x, new_y = draw(2000)
    for _ in range(100):
        x, y = draw(100)
        heldout, errors = rs.validate(TREE, x, y).heldout, new_y - TREE.fit(x, y).predict(new_x)
        covered += heldout.low <= 1 - (errors**2).sum() / ((new_y - y.mean()) ** 2).sum() <= heldout.high
    assert covered >= 90


@pytest.mark.parametrize("splitter", [splitters.KFold(4, shuffle=True, random_state=0), splitters.TimeSeriesSplit(4)])
def test_splitters_are_pooled(splitter):
    def loss(estimator):
        fits = ((estimator.fit(X[train], Y[train]), test) for train, test in splitter.split(X))
        return sum(((Y[test] - fit.predict(X[test])) ** 2).sum() for fit, test in fits)

    with joblib.parallel_config("threading"):
        result = rs.validate(KNeighborsRegressor(), X, Y, cv=splitter, n_jobs=2)
    assert result.heldout.r2 == pytest.approx(1 - loss(KNeighborsRegressor()) / loss(DummyRegressor()))


def test_a_pipeline_gets_the_frame_as_it_is():
    frame = pd.DataFrame({"a": X[:, 0], "g": rng.choice(list("pq"), 90)})
    y = pd.Series(Y, name="price").mask(frame.index < 2)
    encode = make_column_transformer((OneHotEncoder(), ["g"]), remainder="passthrough")
    result = rs.validate(make_pipeline(encode, LinearRegression()), frame, y)
    assert (result.n, result.heldout.r2) == (88, pytest.approx(rs.fit(frame, y, cv=10).heldout.r2))
    assert "in price here" in str(result)


def test_sparse_inputs_and_probabilities():
    labels = np.where(Y > 0, "yes", "no")
    result = rs.validate(LogisticRegression(), sparse.csr_array(X), labels, folds=GROUPS % 3)
    split = splitters.PredefinedSplit(GROUPS % 3)
    expected = splitters.cross_val_predict(LogisticRegression(), X, labels, cv=split, method="predict_proba")
    np.testing.assert_allclose(result.heldout_predictions, expected[:, 1], atol=1e-8)


@pytest.mark.parametrize(
    ("estimator", "y", "options", "message"),
    [
        (LinearRegression, Y, {}, "such as Ridge"),
        (SVC(), Y > 0, {}, "predict_proba"),
        (KNeighborsRegressor(), Y, {"weights": WEIGHTS}, "sample_weight"),
        (LinearRegression(), Y[:5], {}, "90 rows"),
        (LinearRegression(), Y, {"cv": splitters.GroupKFold(3)}, "group"),
    ],
)
def test_refusals(estimator, y, options, message):
    with pytest.raises(rs.RSquaredError, match=message):
        rs.validate(estimator, X, y, **options)


def test_a_column_with_a_role_is_kept_from_the_model():
    frame = pd.DataFrame({"a": X[:, 0], "w": np.exp(Y)})
    assert rs.validate(LinearRegression(), frame, Y, weights="w").r2 == pytest.approx(rs.fit(frame, Y, weights="w").r2)
    for weights, message in ((frame.w[::-1], "indexes"), (np.zeros(90), "No usable rows")):
        with pytest.raises(rs.DataError, match=message):
            rs.validate(LinearRegression(), frame, Y, weights=weights)


@pytest.mark.parametrize("form", ["indices", "masks", "generator", "predefined"])
@pytest.mark.parametrize("cause", ["y", "weights"])
def test_fixed_splits_keep_their_rows_when_others_are_dropped(form, cause):
    folds, kept = np.arange(90) // 15, ~np.isin(np.arange(90), [3, 40, *range(75, 90)])
    masks = [(folds != k, folds == k) for k in range(6)]
    indices = [tuple(map(np.flatnonzero, pair)) for pair in masks]
    cv = {
        "indices": indices,
        "masks": masks,
        "generator": iter(indices),
        "predefined": splitters.PredefinedSplit(folds),
    }
    y, weights = (np.where(kept, Y, np.nan), None) if cause == "y" else (Y, kept * 1.0)
    result = rs.validate(LinearRegression(), X, y, cv=cv[form], weights=weights)
    expected = splitters.cross_val_predict(
        LinearRegression(), X[kept], Y[kept], cv=splitters.PredefinedSplit(folds[kept])
    )
    np.testing.assert_allclose(result.heldout_predictions, expected)


def refitted(fit, predict="predict"):
    """Each row's prediction by `fit(training rows)`, on three folds that keep GROUPS whole."""
    predicted = np.empty(90)
    for k in range(3):
        test = k == GROUPS % 3
        predicted[test] = getattr(fit(~test), predict)(X[test]).reshape(test.sum(), -1)[:, -1]
    return predicted


def search(model, name="alpha", **options):
    return splitters.GridSearchCV(model, {name: [1, 10, 30, 100]}, **options)


@pytest.mark.filterwarnings("ignore:.*sample_weight:UserWarning")
@pytest.mark.parametrize(
    ("model", "keyword"),
    [
        (StackingRegressor([("a", Ridge()), ("b", TREE)]), "sample_weight"),
        (VotingRegressor([("a", Ridge()), ("b", TREE)]), "sample_weight"),
        (search(Ridge()), "sample_weight"),
        (search(make_pipeline(StandardScaler(), Ridge()), "ridge__alpha"), "ridge__sample_weight"),
        (TransformedTargetRegressor(transformer=StandardScaler()), "sample_weight"),
        (make_pipeline(TransformedTargetRegressor(RFE(Ridge()))), "transformedtargetregressor__sample_weight"),
    ],
)
def test_weights_reach_a_model_inside_another(model, keyword):
    result = rs.validate(model, X, Y, weights=WEIGHTS, folds=GROUPS % 3)
    expected = refitted(lambda rows: model.fit(X[rows], Y[rows], **{keyword: WEIGHTS[rows]}))
    np.testing.assert_allclose(result.heldout_predictions, expected)


def test_weights_follow_metadata_routing_and_are_refused_where_they_would_be_lost():
    with sklearn.config_context(enable_metadata_routing=True):
        routed = rs.validate(make_pipeline(Ridge().set_fit_request(sample_weight=True)), X, Y, weights=WEIGHTS)
    assert routed.heldout.r2 == pytest.approx(rs.validate(Ridge(), X, Y, weights=WEIGHTS).heldout.r2)
    with pytest.raises(rs.OptionError, match="KNeighborsRegressor takes no sample_weight"):
        rs.validate(search(KNeighborsRegressor(), "leaf_size"), X, Y, weights=WEIGHTS)


def test_a_stack_of_classifiers_is_scored_on_its_probabilities():
    stack = StackingClassifier([("a", LogisticRegression())])
    expected = refitted(lambda rows: stack.fit(X[rows], Y[rows] > 0), "predict_proba")
    np.testing.assert_allclose(rs.validate(stack, X, Y > 0, folds=GROUPS % 3).heldout_predictions, expected)


@pytest.mark.parametrize("inner", [lambda cv: search(Ridge(), cv=cv), lambda cv: LassoCV(cv=cv)])
@pytest.mark.parametrize("wrap", [lambda model: model, lambda model: make_pipeline(TransformedTargetRegressor(model))])
def test_an_inner_splitter_gets_the_groups(inner, wrap):
    def fit(rows):
        return inner(list(splitters.GroupKFold(3).split(X[rows], groups=GROUPS[rows]))).fit(X[rows], Y[rows])

    model, options = wrap(inner(splitters.GroupKFold(3))), {"group": GROUPS, "folds": GROUPS % 3}
    result = rs.validate(model, X, Y, **options)
    np.testing.assert_allclose(result.heldout_predictions, refitted(fit))
    table = {"y": Y, "a": X[:, 0], "b": X[:, 1], "c": X[:, 2]}
    compared = rs.compare(["y ~ a", ("y ~ a + b + c", model)], table, **options)
    assert compared.models[1].heldout.r2 == pytest.approx(result.heldout.r2)


def test_the_table_starts_with_the_estimator_and_its_training_figures():
    columns = rs.validate(TREE, X, Y).to_polars().columns
    assert columns[:8] == ["estimator", "response", "seed", "n", "n_dropped", "r2", "rmse", "heldout_method"]

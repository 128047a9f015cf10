"""A scikit-learn estimator as a model. It cannot learn from summaries, so its rows are gathered in memory."""

import inspect
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from scipy.sparse import issparse
from sklearn import get_config
from sklearn.base import clone, is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from rsquared.core.batch import Array, Indices
from rsquared.core.moments import sum_of_squares
from rsquared.core.seeded import Keys, row_keys
from rsquared.design.layout import Layout
from rsquared.engine.codes import Codes, Labeller, looked_up
from rsquared.engine.forecast import Forecast, Predictor
from rsquared.engine.passes.rows import Block, Rows
from rsquared.engine.plans import Plan, TestSet
from rsquared.errors import DataError, OptionError
from rsquared.models.base import Model

Split = tuple[Indices, Indices]  # the training and the test rows, as positions among the rows used


@dataclass(frozen=True)
class EstimatorRows:
    index: Indices
    x: Any
    y: Array
    weights: Array | None
    groups: Indices | None

    @classmethod
    def of(cls, rows: Rows, layout: Layout, table: Any = None, groups: Codes | None = None) -> "EstimatorRows":
        """`table` has a row for each of the dataset's, and stands in for the layout's columns."""

        def parts(block: Block) -> tuple[Any, ...]:
            weights = block.weighted(np.ones(len(block)))
            return block.index, block.columns(layout.columns), block.column(layout.response), weights

        index, x, y, weights = map(np.concatenate, zip(*rows.stream(parts), strict=True))
        if table is not None:
            x = table if len(index) == rows.scan.dataset.size else _safe_indexing(table, index)
        labels = None if groups is None else labels_of(rows, groups)
        return cls(index, x, y, weights if rows.scan.row_filter.weights else None, labels)

    def take(self, rows: Indices) -> "EstimatorRows":
        weights = None if self.weights is None else self.weights[rows]
        groups = None if self.groups is None else self.groups[rows]
        return EstimatorRows(self.index[rows], _safe_indexing(self.x, rows), self.y[rows], weights, groups)


@dataclass(frozen=True)
class Lookup:
    """Forecasts that were made beforehand."""

    index: Indices
    predicted: Array
    error: Array

    def __call__(self, block: Block) -> Forecast:
        at = np.searchsorted(self.index, block.index)
        return Forecast(self.predicted[at], self.error[at])


class SplitterPlan(Plan):
    """A scikit-learn splitter's splits. A row's fold is the first that tests it, or 0 if none does."""

    def __init__(self, rows: Rows, index: Indices, splits: list[Split], name: str, groups: Codes | None) -> None:
        self.splits, first = splits, np.zeros(len(index), np.intp)
        for k, (train, test) in reversed(list(enumerate(splits, 1))):
            if np.intersect1d(train, test).size or not len(train):
                raise OptionError(f"Split {k} of {name} trains on no rows, or on rows that it tests.")
            first[test] = k
        first = np.unique(np.append(first, 0), return_inverse=True)[1][:-1].clip(max=2**16 - 1)
        fold = partial(looked_up, index, first)
        super().__init__(rows, "folds", f"{name}, {len(splits)} splits", int(first.max()) + 1, fold, groups)
        if len(splits) > 1 and all(train.max() < test.min() for train, test in splits):
            self.method, self.units = "time", Codes("", range(self.folds), fold, ordered=True)


def labels_of(rows: Rows, labeller: Labeller) -> Indices:
    return np.concatenate(list(rows.stream(lambda block: labeller(block.piece))))


class Estimator(Model):
    """`tables` are the training and test inputs as the user has them; without them it gets the layout's columns."""

    df = math.nan

    def __init__(
        self,
        rows: Rows,
        layout: Layout,
        estimator: Any,
        n_jobs: int | None = None,
        tables: tuple[Any, Any] = (None, None),
        groups: Codes | None = None,
    ) -> None:
        if isinstance(estimator, type) or not all(_has_method(estimator, name) for name in ("fit", "predict")):
            raise OptionError("An estimator is an object with fit and predict methods, such as Ridge().")
        if layout.offset is not None:
            raise OptionError("An outside estimator cannot take an offset.")
        super().__init__(rows, layout)
        self.estimator, self.n_jobs, self.tables, self.groups = estimator, n_jobs, tables, groups
        self.name = type(estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator).__name__
        rows.scan.reduce(bool)  # refuses data with no usable row
        self.sample = EstimatorRows.of(rows, layout, tables[0], groups)
        self.is_classifier = _is_classifier(estimator)
        if self.is_classifier and len(np.unique(self.sample.y)) != 2:
            raise OptionError("R² suits a classifier only if the response has two values.")

    def input_keys(self, rows: Rows) -> Keys:
        if (table := self.tables[rows is not self.rows]) is None:
            return super().input_keys(rows)
        x = EstimatorRows.of(rows, self.layout, table).x
        if issparse(x):
            x = x @ np.random.default_rng(0).random((x.shape[1], 2))
        values = np.asarray(x, dtype=object if isinstance(x, list) else None)
        values = values.reshape(len(values), -1)
        if values.dtype.kind not in "biuf":
            values = np.array([[hash(tuple(map(str, row))) % 2**53] for row in values])
        return row_keys(values.T, len(values))

    def mean_model(self, plan: Plan) -> Model:
        if isinstance(plan, SplitterPlan):  # its training sets are not unions of folds
            return Estimator(plan.rows, self.layout, DummyRegressor())
        return super().mean_model(plan)

    @property
    def depends_on_filler(self) -> bool:
        return bool(self.layout.formula.filled)

    def interval_columns(self, mse: float) -> float:
        """Return twice the count of least-squares columns that would overfit as much.

        Least squares on p columns has a training error about 2p/n below its held-out error. The doubling is
        for unstable models, whose fits differ from fold to fold by more than their overfitting shows.
        """
        n, weights = len(self.sample.y), self.sample.weights
        shape = getattr(self.sample.x, "shape", None) or np.shape(self.sample.x[:1])
        training_mse = self.rss / (n if weights is None else weights.sum())
        optimism = 1 - training_mse / mse if mse > 0 else 0
        return min(max(shape[1] if len(shape) > 1 else 1, n * optimism), n / 2)

    @cached_property
    def whole(self) -> Any:
        """The estimator fitted to every row."""
        return _fitted(self.estimator, self.sample)

    @cached_property
    def fitted(self) -> Lookup:
        return _lookup(self.whole, self.sample)

    @cached_property
    def rss(self) -> float:
        return sum_of_squares(self.fitted.error, self.sample.weights)

    def held_out(self, plan: Plan) -> Mapping[int, Predictor]:
        if isinstance(plan, TestSet):
            return {0: _lookup(self.whole, EstimatorRows.of(plan.scored_rows, self.layout, self.tables[1]))}
        sample = self.sample
        if plan.rows is not self.rows:
            sample = EstimatorRows.of(plan.rows, self.layout, self.tables[0], self.groups)
        scored, splits = _splits(plan)
        work = (delayed(_predicted_without)(self.estimator, sample, split) for split in splits)
        times, predicted, squares = np.zeros((3, len(sample.y)))
        for test, values in Parallel(self.n_jobs, return_as="generator")(work):
            times[test] += 1
            predicted[test] += values
            squares[test] += (sample.y[test] - values) ** 2
        # A row that several splits test counts once, with the mean of its losses.
        predicted, squares = np.array([predicted, squares]) / np.maximum(times, 1)
        return dict.fromkeys(scored, Lookup(sample.index, predicted, np.copysign(squares**0.5, sample.y - predicted)))


def _splits(plan: Plan) -> tuple[Iterable[int], Iterable[Split]]:
    if isinstance(plan, SplitterPlan):
        return range(1, plan.folds), plan.splits
    if plan.fold is None:
        raise OptionError("An outside estimator has no leave-one-out shortcut. Pass cv=10.")
    folds, trains = labels_of(plan.rows, plan.fold), plan.trainer.trains
    scored = [k for k in plan.scored_folds if k in folds and trains(folds, k).any()]
    return scored, ((np.flatnonzero(trains(folds, k)), np.flatnonzero(folds == k)) for k in scored)


def _has_method(estimator: Any, name: str) -> bool:
    """Look in the class too, because a StackingRegressor hides `predict` until it is fitted."""
    return hasattr(estimator, name) or hasattr(type(estimator), name)


def _is_classifier(estimator: Any) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and is_classifier(estimator)


def _fitted(estimator: Any, sample: EstimatorRows) -> Any:
    fresh = clone(estimator, safe=False)
    if sample.groups is not None:
        _split_by_groups(fresh, sample)
    extra = {} if sample.weights is None else {_weight_parameter(fresh): sample.weights}
    fresh.fit(sample.x, sample.y, **extra)
    return fresh


def _split_by_groups(estimator: Any, sample: EstimatorRows) -> None:
    """Replace an inner splitter that wants groups by its splits, since few estimators can pass groups on to it."""
    if isinstance(estimator, Pipeline):
        for _, step in estimator.steps:
            _split_by_groups(step, sample)
    elif isinstance(estimator, TransformedTargetRegressor):
        _split_by_groups(estimator.regressor, sample)
    elif hasattr(splitter := getattr(estimator, "cv", None), "split"):
        kind = type(splitter)
        if "Group" in kind.__name__ or not kind.__module__.startswith("sklearn."):
            estimator.cv = list(estimator.cv.split(sample.x, sample.y, sample.groups))


def _weight_parameter(estimator: Any) -> str:
    """Return the keyword of `fit` under which weights reach the innermost model."""
    # An ensemble passes them to each of its `estimators`. With routing, each part says itself whether it wants them.
    direct = has_fit_parameter(estimator, "sample_weight") or hasattr(estimator, "estimators")
    if direct or get_config()["enable_metadata_routing"]:
        return "sample_weight"
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_parameter(last)}"
    if isinstance(estimator, TransformedTargetRegressor):
        return "sample_weight" if estimator.regressor is None else _weight_parameter(estimator.regressor)
    if hasattr(estimator, "estimator") and inspect.getfullargspec(inspect.unwrap(estimator.fit)).varkw:
        return _weight_parameter(estimator.estimator)
    raise OptionError(f"{type(estimator).__name__} takes no sample_weight, so it cannot be fitted with weights.")


def _predicted(fitted: Any, x: Any, rows: int) -> Array:
    if not hasattr(fitted, method := "predict_proba" if _is_classifier(fitted) else "predict"):
        raise OptionError(f"This {type(fitted).__name__} has no {method} method, which its R² needs.")
    if _is_classifier(fitted):
        values = np.asarray(fitted.predict_proba(x), float) @ np.asarray(fitted.classes_, float)
    else:
        values = np.asarray(fitted.predict(x), float).reshape(-1)
    if len(values) != rows or not np.isfinite(values).all():
        raise DataError(f"{type(fitted).__name__} must predict one finite number for each row, but did not.")
    return values


def _lookup(fitted: Any, sample: EstimatorRows) -> Lookup:
    predicted = _predicted(fitted, sample.x, len(sample.y))
    return Lookup(sample.index, predicted, sample.y - predicted)


def _predicted_without(estimator: Any, sample: EstimatorRows, split: Split) -> tuple[Indices, Array]:
    train, test = split
    return test, _predicted(_fitted(estimator, sample.take(train)), _safe_indexing(sample.x, test), len(test))

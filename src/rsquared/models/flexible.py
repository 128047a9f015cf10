"""Boosting and extra trees as models, to show how much a flexible method gets from the same columns."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from sklearn import ensemble
from threadpoolctl import threadpool_limits

from rsquared.core.batch import Array, Indices
from rsquared.core.families import Family
from rsquared.design.layout import Layout
from rsquared.engine.forecast import Forecast, Predictor
from rsquared.engine.passes.progress import progress
from rsquared.engine.passes.rows import Block
from rsquared.engine.passes.workers import on_threads
from rsquared.engine.plans import Plan, TestSet
from rsquared.models.base import Model
from rsquared.models.improving.limits import StandIns
from rsquared.models.improving.pool import TermPool, columns_of

MOST_ROWS = 10_000
KINDS = ("boosting", "extra trees")


@dataclass(frozen=True)
class _Trees:
    """A fitted estimator. With an offset it has learnt the response less the offset or, under a log link, the rate."""

    estimator: Any
    family: Family
    level: float  # the mean of what it learnt

    @classmethod
    def of(cls, kind: str, family: Family, seed: int, x: Array, y: Array, weights: Array, offset: Array) -> "_Trees":
        if family.is_linear:
            y = y - offset
        elif family.link.name == "log":
            y, weights = y / np.exp(offset), weights * np.exp(offset)
        if kind != "boosting":  # a leaf of one row would give a probability of 0, and so an infinite deviance
            estimator = ensemble.ExtraTreesRegressor(min_samples_leaf=1 if family.is_linear else 5)
        elif family.is_binary and set(np.unique(y).tolist()) == {0, 1}:
            estimator = ensemble.HistGradientBoostingClassifier()
        else:
            loss = "poisson" if family.link.name == "log" and y.any() else "squared_error"
            estimator = ensemble.HistGradientBoostingRegressor(loss=loss)
        with threadpool_limits(1, "openmp"):  # the folds have a thread each
            estimator.set_params(random_state=seed % 2**32).fit(x, y, weights if np.ptp(weights) else None)
        return cls(estimator, family, float(np.average(y, weights=weights)))

    def means(self, x: Array, offset: Array) -> Array:
        with threadpool_limits(1, "openmp"):
            is_classifier = hasattr(self.estimator, "predict_proba")
            means = self.estimator.predict_proba(x)[:, 1] if is_classifier else self.estimator.predict(x)
        if self.family.is_linear:
            return means + offset
        means = 0.99 * means.clip(*self.family.bounds) + 0.01 * self.level  # which keeps the deviance finite
        return means * np.exp(offset) if self.family.link.name == "log" else means


class Flexible(Model):
    """It learns from at most `MOST_ROWS` of the pool's rows, and only those are scored, but for a test set."""

    df = math.nan
    depends_on_filler = False  # the pool is encoded once, for all the folds

    def __init__(self, kind: str, start: Model, pool: TermPool, seed: int) -> None:
        super().__init__(start.rows, start.layout)
        self.name, self.family, self.start, self.pool, self.seed = kind, start.family, start, pool, seed
        size = len(pool.sample.block)
        self.taken = np.sort(np.random.default_rng(seed).permutation(size)[:MOST_ROWS])
        self.terms = pool.inputs
        self.rss = start.rss  # the scorer wants only its rough size, which is not worth another fit

    @cached_property
    def fitted(self) -> Predictor:
        return partial(self._on_any_rows, self._trees(self.taken), StandIns.of(self.pool, self.terms))

    def interval_columns(self, mse: float) -> float:
        return len(self.terms)

    def held_out(self, plan: Plan) -> Mapping[int, Predictor]:
        if isinstance(plan, TestSet):
            return {0: self.fitted}
        block, scored = self.pool.sample.block, self.start.held_out(plan)
        splits = [[np.intersect1d(side, self.taken) for side in split[1:]] for split in self.pool.sample.splits(plan)]
        splits = [split for split in splits if all(map(len, split))]
        means = np.full(len(block), np.nan)
        with progress(f"Fitting {self.name}", len(splits)) as report:
            for done, (test, values) in enumerate(on_threads(self._without_fold, splits), 1):
                means[test] = values
                report(done)
        return dict.fromkeys(scored, partial(_looked_up, self.layout, self.family, block.index, means))

    def _without_fold(self, split: list[Indices]) -> tuple[Indices, Array]:
        train, test = split
        return test, self._trees(train).means(self._x(test), self.pool.sample.block.column(self.layout.offset)[test])

    def _trees(self, train: Indices) -> _Trees:
        block = self.pool.sample.block.take(train)
        y, offset = map(block.column, (self.layout.response, self.layout.offset))
        return _Trees.of(self.name, self.family, self.seed, self._x(train), y, block.weighted(np.ones(len(y))), offset)

    def _x(self, rows: Indices) -> Array:
        return columns_of(self.terms, self.pool.x)[:, rows].T

    def _on_any_rows(self, trees: _Trees, stand_ins: StandIns, block: Block) -> Forecast:
        x = self.pool.encode(self.terms, stand_ins.applied(block.batch)).T
        return _forecast(self.layout, self.family, block, trees.means(x, block.column(self.layout.offset)))


def _looked_up(layout: Layout, family: Family, index: Indices, means: Array, block: Block) -> Forecast:
    places = np.searchsorted(index, block.index).clip(max=len(index) - 1)
    return _forecast(layout, family, block, np.where(index[places] == block.index, means[places], np.nan))


def _forecast(layout: Layout, family: Family, block: Block, means: Array) -> Forecast:
    with np.errstate(divide="ignore"):
        return Forecast(means, block.column(layout.response) - means, linked=family.link.linear(means))

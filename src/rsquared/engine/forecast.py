"""All that the engine needs of a model: functions from a block of rows to their forecasts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from rsquared.core.batch import Array
from rsquared.core.families import Family
from rsquared.design.layout import Layout
from rsquared.engine.codes import Labeller
from rsquared.engine.passes.rows import Block
from rsquared.engine.plans import Plan, split


class Forecast(NamedTuple):
    """NaN marks a row that cannot be predicted."""

    predicted: Array  # or, for a response with several classes, their probabilities as (classes, rows)
    error: Array  # actual less predicted, but without the rounding of a large mean
    residual: Array | None = None  # of the fit to all rows, where it came for free
    linked: Array | None = None  # the prediction on the scale of the link, unless that is the identity
    squares: Array | None = None  # the squared error, where it is not the square of `error`
    family: Family | None = None  # as fitted, if the deviance depends on its shape

    @property
    def linear(self) -> Array:
        return self.predicted if self.linked is None else self.linked


# It travels to the workers, so it holds coefficients and never rows.
Predictor = Callable[[Block], Forecast]


@dataclass(frozen=True)
class ByFold:
    """Each row's forecast from its own fold's predictor; NaN for a row of a fold that has none."""

    fold: Labeller | None
    predictors: Mapping[int, Predictor]

    def predicted(self, block: Block) -> Array:
        return self._gathered(block, "predicted")

    def linear(self, block: Block) -> Array:
        return self._gathered(block, "linear")

    def _gathered(self, block: Block, part: str) -> Array:
        folds = [(k, rows) for k, rows in split(self.fold, block) if k in self.predictors]
        parts = [getattr(self.predictors[k](rows), part) for k, rows in folds]
        values = np.full((*(parts[0].shape[:-1] if parts else ()), len(block)), np.nan)
        for (_, rows), own in zip(folds, parts, strict=True):
            values[..., slice(None) if rows.chosen is None else rows.chosen] = own
        return values


class NeedsRefit(Exception):
    """A row decides part of the fit alone. Call `refit_high_leverage` on the models, and make the pass again."""


class Forecaster(Protocol):
    """The members of `models.base.Model` that scoring uses."""

    layout: Layout
    classes: Sequence[str]

    @property
    def rss(self) -> float: ...

    @property
    def fitted(self) -> Predictor: ...

    def fold_predictors(self, plan: Plan) -> Mapping[int, Predictor]: ...

    def refit_high_leverage(self) -> None: ...

"""All that the engine needs of a model: functions from a block of rows to their forecasts."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

from rsquared.core.batch import Array
from rsquared.core.families import Family
from rsquared.design.layout import Layout
from rsquared.engine.passes.rows import Block
from rsquared.engine.plans import Plan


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


class NeedsRefit(Exception):
    """A row decides part of the fit alone. Call `refit_high_leverage` on the models, and make the pass again."""


class Forecaster(Protocol):
    """The members of `models.base.Model` that scoring uses."""

    layout: Layout
    classes: Sequence[str]
    refilled_folds: dict[Plan, Mapping[int, Predictor]]

    @property
    def depends_on_filler(self) -> bool: ...

    @property
    def rss(self) -> float: ...

    @property
    def fitted(self) -> Predictor: ...

    def held_out(self, plan: Plan) -> Mapping[int, Predictor]: ...

    def tuned_by(self, plan: Plan) -> "Forecaster": ...

    def refit_high_leverage(self) -> None: ...

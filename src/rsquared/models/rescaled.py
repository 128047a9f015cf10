"""Models of log(y) or sqrt(y), brought back to y so that they can be compared with models of y."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from rsquared.core.batch import Array, Mask
from rsquared.design.groups import Grouping
from rsquared.design.layout import Layout
from rsquared.design.syntax import Node
from rsquared.engine.forecast import Forecast, Predictor
from rsquared.engine.passes.rows import Block
from rsquared.engine.plans import LeaveOneOut, Plan, Trainer
from rsquared.errors import FormulaError
from rsquared.models.base import Model
from rsquared.results.record import Note
from rsquared.wording import listed

_LOGARITHMS = {"log": 1.0, "log1p": 1.0, "log2": math.log(2), "log10": math.log(10)}


@dataclass(frozen=True)
class Scale:
    """The response is sqrt(outcome + added), or else log(outcome + added) / `unit`."""

    outcome: Node
    unit: float | None
    added: float

    @classmethod
    def of(cls, response: Node) -> "Scale | None":
        node = response.bare()
        if not node.is_call("sqrt", *_LOGARITHMS) or len(node.operands) > 1:
            return None
        inner, added = node.operands[0].bare(), float(node.value == "log1p")
        if inner.kind == "sum" and inner.labels == ("+", "+"):
            number, other = sorted(inner.operands, key=lambda operand: operand.kind != "number")
            if number.kind == "number":
                inner, added = other.bare(), added + float(number.value)
        return cls(inner, _LOGARITHMS.get(node.value), added)

    def forward(self, outcome: Array) -> Array:
        return np.sqrt(outcome + self.added) if self.unit is None else np.log(outcome + self.added) / self.unit

    def smear(self, residuals: Array) -> Array:
        """Return what Duan's correction averages over the training rows."""
        return residuals**2 if self.unit is None else np.exp(self.unit * residuals)

    def back(self, predicted: Array, smear: Array | float) -> Array:
        with np.errstate(over="ignore"):
            raised = predicted**2 + smear if self.unit is None else np.exp(self.unit * predicted) * smear
        return np.minimum(raised, 1e150) - self.added

    def inverse(self, response: Array) -> Array:
        """Return the outcome that has this response, as for the end of an interval."""
        return self.back(np.maximum(response, 0), 0.0) if self.unit is None else self.back(response, 1.0)

    def mean_smear(self, model: Model) -> float:
        """Return Duan's correction for a model of the response."""
        total, weight = model.rows.reduce(partial(_smear_sums, self, model.fitted))
        return float(total / weight)

    def predictions(self, values: Array, smear: float) -> Array:
        """Bring back a prediction and the ends of its two intervals. A single row's ends need no correction."""
        means, singles = np.split(np.maximum(values, 0) if self.unit is None else values, [3])
        return np.vstack([self.back(means, smear), self.inverse(singles)])

    def log_slope(self, response: Array) -> Array:
        """Return ln(d response / d outcome), which puts a likelihood on the outcome's scale."""
        if self.unit is not None:
            return -self.unit * response - math.log(self.unit)
        return -np.log(np.where(response > 0, 2 * response, np.nan))


def common_outcome(responses: Sequence[Node]) -> Node:
    """Return what all the responses are, or are transformations of."""
    choices = [{node.bare().text: node.bare()} for node in responses]
    for choice, node in zip(choices, responses, strict=True):
        if scale := Scale.of(node):
            choice[scale.outcome.text] = scale.outcome
    for text, node in choices[0].items():
        if all(text in choice for choice in choices):
            return node
    raise FormulaError(
        f"The models explain different things ({listed(dict.fromkeys(node.text for node in responses))}), so their "
        "R² cannot be compared. Only y, log(y) and sqrt(y) can be put on one scale."
    )


@dataclass(frozen=True)
class _BackTransformed:
    inner: Predictor
    scale: Scale
    outcome: int
    sums: Array  # of the training rows' weighted smears, and of their weights
    without_own: bool = False

    def __call__(self, block: Block) -> Forecast:
        forecast = self.inner(block)
        total, weight = self.sums
        if self.without_own and forecast.residual is not None:
            total = np.maximum(total - block.weighted(self.scale.smear(forecast.residual)), 0)
            weight = weight - block.weighted(1.0)
        predicted = self.scale.back(forecast.predicted, total / weight)
        return Forecast(predicted, block.column(self.outcome) - predicted)


class Rescaled(Model):
    """A model whose forecasts are of the outcome, with the smearing correction of Duan (1983)."""

    def __init__(self, model: Model, scale: Scale, outcome: int) -> None:
        super().__init__(model.rows, replace(model.layout, response=outcome))
        self.inner, self.scale, self.name = model, scale, model.full_name

    @classmethod
    def to(cls, outcome: Layout, model: Model) -> Model:
        """Return the model as one of the outcome's response, which it may be already."""
        response, wanted = model.layout.formula.response, outcome.formula.response
        scale = Scale.of(response)
        if scale is None or response.bare().text == wanted.bare().text:
            return model
        if math.isnan(model.df) or not model.family.is_linear:
            raise FormulaError(
                f"A {model.name} model of {response.text} cannot be brought back to {wanted.text}. "
                "Give it the same response as the others."
            )
        return cls(model, scale, outcome.response)

    @property
    def original(self) -> Model:
        return self.inner

    @property
    def df(self) -> float:
        return self.inner.df

    @cached_property
    def fitted(self) -> _BackTransformed:
        sums = self.rows.reduce(partial(_smear_sums, self.scale, self.inner.fitted))
        return _BackTransformed(self.inner.fitted, self.scale, self.layout.response, sums)

    @cached_property
    def loglik(self) -> float:
        scale, response = self.scale, self.inner.layout.response
        return self.inner.loglik + self.rows.reduce(lambda block: float(scale.log_slope(block.column(response)).sum()))

    def held_out(self, plan: Plan) -> Mapping[int, Predictor]:
        inner = self.inner.held_out(plan)
        if isinstance(plan, LeaveOneOut):
            return {0: replace(self.fitted, inner=inner[0], without_own=True)}
        sums = plan.rows.reduce(partial(_training_sums, self.scale, inner, plan.trainer))
        return {k: _BackTransformed(inner[k], self.scale, self.layout.response, sums[k]) for k in inner}

    def tuned_by(self, plan: Plan) -> Model:
        return Rescaled(self.inner.tuned_by(plan), self.scale, self.layout.response)

    @property
    def shrunken_df(self) -> float:
        return self.inner.shrunken_df

    @property
    def outermost_grouping(self) -> Grouping | None:
        return self.inner.outermost_grouping

    @property
    def depends_on_filler(self) -> bool:
        return self.inner.depends_on_filler

    def interval_columns(self, mse: float) -> float:
        return self.inner.interval_columns(mse)

    def refit_high_leverage(self) -> None:
        self.inner.refit_high_leverage()

    def notes(self) -> Iterator[Note]:
        yield from self.inner.notes()
        if math.isnan(self.loglik) and not math.isnan(self.inner.loglik):
            yield Note("undefined", "AIC and BIC are undefined, because sqrt() has no slope at 0.")

    def fold_notes(self, plan: Plan) -> Iterator[Note]:
        return self.inner.fold_notes(plan)


def _smear_sums(scale: Scale, predictor: Predictor, block: Block, counted: Mask | float = 1.0) -> Array:
    weights = block.weighted(counted * np.ones(len(block)))
    residuals = np.where(weights > 0, predictor(block).error, 0)
    return np.array([np.dot(weights, scale.smear(residuals)), weights.sum()])


def _training_sums(scale: Scale, inner: Mapping[int, Predictor], trainer: Trainer, block: Block) -> dict[int, Array]:
    return {k: _smear_sums(scale, inner[k], block, trains) for k, trains in trainer(block, inner)}

"""What a fit keeps of its rows, to answer questions that take another pass and so wait until they are asked."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from rsquared.analysis.fit.adjusted_interval import adjusted_interval
from rsquared.analysis.fit.predict import likeliest, predict
from rsquared.analysis.study import Study
from rsquared.analysis.validation.validating import Validation
from rsquared.core.batch import Array
from rsquared.core.moments import Serial, sum_of_squares
from rsquared.core.multipass import drive
from rsquared.core.quantiles import Extent, quantiles
from rsquared.engine.assess import residual_serial, weighted_residuals
from rsquared.engine.forecast import ByFold, Predictor
from rsquared.engine.passes.rows import Block, Rows
from rsquared.errors import DataError, OptionError
from rsquared.models.linearisation import Covariance
from rsquared.results.predictions import Predictions

Describer = Callable[[Block], dict[str, Array]]


class FittedRows:
    """Each pass checks that the data still gives the fitted RSS."""

    def __init__(self, study: Study, validation: Validation, covariance: Covariance | None = None) -> None:
        self.covariance = covariance
        self.study, self.model, self.losses = study, validation.model, validation.losses
        self.assessment = self.losses.assessment if self.losses else None

    def column(self, name: str) -> Any:
        if name not in self._columns:
            raise OptionError(f"{name} is not available for a {self.model.name} fit.")
        return self._columns[name]

    def chunks(self) -> Iterator[dict[str, Any]]:
        plan = self.assessment.plan if self.assessment else None
        rows, held_out, rss = self.study.rows, ByFold(None, {}), 0.0
        if plan is not None and plan.scored_rows is plan.rows:
            rows, held_out = plan.rows, ByFold(plan.fold, self.model.fold_predictors(plan))
        for chunk, squares in rows.stream(partial(_per_row, self.model.actual, self.describe(), held_out)):
            rss += squares
            yield _with_classes(chunk, self.model.classes) if self.model.classes else chunk
        self._check_unchanged(rss)

    def describe(self) -> Describer:
        """Return the function that gives a block's fitted values and residuals, and its influence if there is any."""
        local = self.model.linearisation
        return partial(_fitted_values, self.model.fitted) if local is None else local.influence

    def predict(self, data: Any, level: float) -> Predictions:
        return predict(self.study, self.model, self.covariance, data, level)

    def group_effects(self) -> dict[str, list[Any]]:
        if (effects := self.model.group_effects()) is None:
            raise OptionError('Only a formula with "|", such as "y ~ x | firm", has a table of effects.')
        return effects

    @cached_property
    def adjusted_interval(self) -> tuple[float, float]:
        return adjusted_interval(self.model, self.losses, self._check_unchanged)

    def durbin_watson(self) -> float:
        return self._serial.durbin_watson if self.model.rss else math.nan

    def residual_quartiles(self) -> list[float]:
        rows, values = self.study.rows, partial(weighted_residuals, self.model.fitted)
        extent = rows.reduce(lambda block: Extent.of(values(block)))
        return drive(quantiles(values, extent, [0, 0.25, 0.5, 0.75, 1]), rows.reduce).tolist()

    def predicting(self, held_out: bool) -> tuple[Rows, Callable[[Block], Array]]:
        """Return the rows that are scored, and how to predict them: without having seen them, if so asked and able."""
        if held_out and self.assessment:
            plan = self.assessment.plan
            return plan.scored_rows, ByFold(plan.fold, self.model.fold_predictors(plan)).predicted
        return self.study.rows, ByFold(None, {0: self.model.fitted}).predicted

    @cached_property
    def _serial(self) -> Serial:
        if self.assessment and self.assessment.serial:
            return self.assessment.serial
        serial = self.study.rows.reduce(partial(residual_serial, self.model.fitted))
        self._check_unchanged(serial.squares)
        return serial

    @cached_property
    def _columns(self) -> dict[str, Any]:
        chunks = list(self.chunks())
        return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}

    def _check_rows(self) -> None:
        afresh = Rows(self.study.rows.scan, self.study.design)  # without what was encoded before
        self._check_unchanged(afresh.reduce(partial(residual_serial, self.model.fitted)).squares)

    def _check_unchanged(self, rss: float) -> None:
        tss, expected = self.model.response.squares, self.model.residual_squares
        if tss and not abs(rss - expected) <= 1e-6 * expected + 1e-10 * tss:
            raise DataError("The data has changed since it was fitted. Fit it again.")


def _per_row(
    actual: Callable[[Block], Array], describe: Describer, held_out: ByFold, block: Block
) -> tuple[dict[str, Any], float]:
    own = describe(block)
    columns = {"row": block.index + 1, "actual": actual(block), **own, "heldout": held_out.predicted(block)}
    return columns, sum_of_squares(own["residual"], block.weights)


def _with_classes(columns: dict[str, Any], classes: Sequence[str]) -> dict[str, Any]:
    """Name the likeliest class in place of each set of probabilities, and give those a column each at the end."""
    chances = {
        name: np.broadcast_to(columns[name], columns["actual"].shape) for name in ("actual", "fitted", "heldout")
    }
    each = {
        f"{name}:{level}": row
        for name in ("fitted", "heldout")
        for level, row in zip(classes, chances[name], strict=True)
    }
    return columns | {name: likeliest(classes, values) for name, values in chances.items()} | each


def _fitted_values(fitted: Predictor, block: Block) -> dict[str, Array]:
    forecast = fitted(block)
    return {"fitted": forecast.predicted, "residual": forecast.error}

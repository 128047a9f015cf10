"""Ordinal and multinomial regression."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from rsquared.core import measures
from rsquared.core.batch import Array, Kind
from rsquared.core.families.classes import ClassFamily
from rsquared.core.moments import Moments, sum_of_squares
from rsquared.core.multipass import Passes, together
from rsquared.core.solve import solve
from rsquared.core.wide_summary import square
from rsquared.design.layout import Layout
from rsquared.design.variables import level_name
from rsquared.engine.nested_folds import CellSet, NestedFolds, Observations
from rsquared.engine.passes.rows import Block, Rows
from rsquared.engine.plans import Plan
from rsquared.errors import LimitError
from rsquared.models.base import Model, remembered
from rsquared.models.class_fits import ClassFit, maximised, newton_sums
from rsquared.models.class_linearisation import ClassLinearisation
from rsquared.models.glm_faults import FAINT_STRENGTH, constant_response, separated_folds_note
from rsquared.models.likelihood import FitTotals, LikelihoodModel, pseudo_r2
from rsquared.models.linearisation import Covariance
from rsquared.results.record import Note
from rsquared.wording import listed

MOST_CLASSES = 50
MOST_COEFFICIENTS = 2_000


class Categorical(LikelihoodModel):
    """Squared errors are summed over the classes' indicators, and the baseline is the classes' frequencies."""

    is_plain = True
    family: ClassFamily

    def __init__(self, rows: Rows, layout: Layout, family: ClassFamily, plan: Plan | None = None) -> None:
        super().__init__(rows, layout)
        self.family, self.name = family, family.label
        self.folds = NestedFolds(rows, layout, plan, None)

    # Fitting.

    @remembered
    def _class_weights(self, folds: NestedFolds) -> dict[tuple[int, float], float]:
        """Return the total weight of each value of the response in each cell."""
        return folds.reduce(partial(_class_weights, self.layout.response_name))

    @cached_property
    def values(self) -> Array:
        values = np.unique([value for _, value in self._class_weights(self.folds)])
        _check_count(self.layout.response_name, len(values))
        if len(values) < 2:
            raise constant_response(self.layout, values[0])
        return values

    @cached_property
    def classes(self) -> list[str]:  # type: ignore[override]
        names = self.layout.classes
        return [names[int(value)] if names else level_name(value, Kind.NUMBER) for value in self.values.tolist()]

    def _shares(self, folds: NestedFolds, cells: CellSet) -> Array:
        weights = [(*key, weight) for key, weight in self._class_weights(folds).items()]
        _, values, amounts = np.array([each for each in weights if cells is None or each[0] in cells]).T
        return np.bincount(np.searchsorted(self.values, values), amounts, len(self.values)) / amounts.sum()

    def _fit(self, folds: NestedFolds, cells: CellSet, near: ClassFit | None) -> Passes[ClassFit]:
        shares, basis = self._shares(folds, cells), solve(square(folds.summary(cells)))
        present = np.flatnonzero(shares)
        theta = self.family.constant_fit(shares[present], basis.rank)
        fit = ClassFit(self.layout, self.family, self.values, present, basis, theta)
        if fit.basis.rank == 1 or len(fit.present) == 1:
            return fit
        if near is not None and near.separated:  # and so is any part of its rows
            return (yield from self._faintly_shrunk(fit, cells))
        found = yield from maximised(fit.started_from(near) if near else fit, cells)
        return (yield from self._faintly_shrunk(fit, cells)) if near and found.separated else found

    def _faintly_shrunk(self, start: ClassFit, cells: CellSet) -> Passes[ClassFit]:
        factor = start.basis.factor
        deviations = start.basis.placed(np.linalg.norm(factor[1:, :-1], axis=0) / abs(factor[0, 0]), 0)
        columns = self.family.columns_of(len(start.present), len(deviations))
        standardised = start.to_own_units * deviations[columns, None]
        fit = yield from maximised(start, cells, FAINT_STRENGTH * standardised.T @ standardised)
        return replace(fit, separated=True)

    @cached_property
    def fitted(self) -> ClassFit:
        if (count := len(self.coefficient_names)) > MOST_COEFFICIENTS:
            raise LimitError(f"That model has {count:,} coefficients, and the limit is {MOST_COEFFICIENTS:,}.")
        return replace(self.folds.run(self._fit(self.folds, None, None)), checks_rows=False)

    @cached_property
    def predictor(self) -> ClassFit:
        if self.fitted.separated:  # the limit would be certain of rows that it has never seen
            return self.folds.run(self._fit(self.folds, None, self.fitted))
        return replace(self.fitted, checks_rows=True)

    @property
    def df(self) -> float:
        return len(self.fitted.theta)

    @property
    def df_model(self) -> float:
        return self.df - (len(self.values) - 1)

    # Validation.

    @remembered
    def held_out(self, plan: Plan) -> Mapping[int, ClassFit]:
        folds = self.folds if plan is self.folds.plan else NestedFolds(plan.rows, self.layout, plan, None)
        sets = folds.training_sets()
        fits = folds.run(together([self._fit(folds, cells, self.fitted) for cells in sets.values()]))
        return dict(zip(sets, fits, strict=True))

    @remembered
    def mean_model(self, plan: Plan | None) -> Model:
        layout = self.layout.without_terms(offset=False)
        return Categorical(plan.rows if plan else self.rows, layout, self.family, plan)

    def null_model(self, plan: Plan | None, offset: bool) -> Model:
        return self.mean_model(plan)

    def interval_columns(self, mse: float) -> float:
        return self.rank - 1

    def actual(self, block: Block) -> Array:
        return (super().actual(block) == self.values[:, None]).astype(float)

    # Figures on the training rows.

    @cached_property
    def response(self) -> Moments:
        shares, weight = self._shares(self.folds, None), sum(self._class_weights(self.folds).values())
        return Moments(self.rows.count, weight, math.nan, 0.0, weight * float(shares @ (1 - shares)))

    @cached_property
    def _sums(self) -> tuple[float, float, float]:
        return self.rows.reduce(partial(_sums, self.fitted))

    @cached_property
    def totals(self) -> FitTotals:
        (squares, _, deviance), weight = self._sums, self.response.weight
        variance = self.family.linear_variance(self.fitted.theta, self.rank)
        linear = None if self.fitted.separated else Moments(self.n, weight, 0.0, 0.0, weight * variance)
        return FitTotals(deviance, squares, math.nan, 0.0, linear=linear)

    @property
    def residual_squares(self) -> float:
        return self._sums[1]

    @property
    def null_deviance(self) -> float:
        shares = self._shares(self.folds, None)
        return -2 * self.response.weight * float(shares @ np.log(shares))

    @property
    def gain_over_null(self) -> float:
        return self.null_deviance - self.deviance

    @property
    def adj_r2(self) -> float:
        return measures.adjusted(self.r2, self.n, self.rank)

    # Coefficients.

    @property
    def rank(self) -> int:
        return self.fitted.basis.rank

    @cached_property
    def coefficient_names(self) -> list[str]:
        return [name for name, _ in self.family.coefficients(self.classes, super().coefficient_names)]

    @cached_property
    def column_of(self) -> list[int]:
        return self.family.columns_of(len(self.values), len(self.layout.columns) + 1)

    @property
    def estimates(self) -> Array:
        estimates = self.fitted.to_own_units @ self.fitted.theta
        estimates[np.isin(self.column_of, self.fitted.basis.aliased + 1)] = estimates[self.unbounded] = np.nan
        return estimates

    @cached_property
    def shifts(self) -> list[tuple[int, int, float]]:
        change = np.zeros((len(self.layout.columns) + 1,) * 2)
        for row, column, weight in self.layout.shifts:
            change[row, column] += weight
        change = self.family.expanded(change, len(self.values))
        return [(row, column, change[row, column]) for row, column in np.argwhere(change).tolist()]

    @property
    def tabulated(self) -> list[int]:
        return list(range(len(self.column_of)))

    @property
    def column_squares(self) -> Array:
        return np.full(len(self.layout.columns), np.nan)

    @cached_property
    def _curvature(self) -> tuple[Array, Array, int]:
        """The eigenvalues and axes of the observed information, and how many of them separation leaves flat."""
        values, axes = np.linalg.eigh(self.folds.reduce(partial(newton_sums, self.fitted, None))[2])
        return values, axes, int((values < 1e-9 * self.response.weight).sum()) if self.fitted.separated else 0

    @cached_property
    def unbounded(self) -> list[int]:
        if not self.fitted.separated:
            return []
        (_, axes, flat), change = self._curvature, self.fitted.to_own_units
        free = np.linalg.norm(change @ axes[:, :flat], axis=1) > 1e-5 * np.linalg.norm(change, axis=1)
        return np.flatnonzero(free).tolist()

    @cached_property
    def linearisation(self) -> ClassLinearisation:
        (values, axes, flat), fit = self._curvature, self.fitted
        return ClassLinearisation(
            self.layout,
            self.family,
            information=fit.basis,
            predictor=fit,
            parameters=self.df,
            dispersion=1.0,
            axes=axes[:, flat:],
            curvatures=values[flat:],
        )

    # The report.

    def details(self, covariance: Covariance | None) -> dict[str, Any]:
        return {"pseudo_r2": pseudo_r2(self, self.totals), "classes": self.classes}

    def notes(self) -> Iterator[Note]:
        yield from super().notes()
        if self.unbounded:
            names = listed(self.coefficient_names[at] for at in self.unbounded)
            yield Note(
                "separation",
                f"The predictors rule out some classes for some rows (separation), so there is no finite estimate for "
                f"{names}. The training figures are at their limits, and predictions use a faint ridge penalty. "
                "For finite estimates, merge rare levels or drop a term.",
            )

    def report_notes(self) -> Iterator[Note]:
        absent = "Pearson's dispersion, the uncentred R² and the held-out figures against a fold's own mean or the last"
        yield Note("not_applicable", f"{absent} value need a response that is a number.")

    def fold_notes(self, plan: Plan) -> Iterator[Note]:
        fits = self.held_out(plan).values()
        if (count := sum(fit.separated for fit in fits)) and not self.fitted.separated:
            yield separated_folds_note(count, len(fits))


def _check_count(response: str, count: int) -> None:
    if count > MOST_CLASSES:
        raise LimitError(
            f"{response} has more than {MOST_CLASSES} different values, the limit for an ordinal or multinomial "
            "response. Merge some, or model it as a number."
        )


def _class_weights(response: str, data: Observations) -> dict[tuple[int, float], float]:
    values = np.unique(data.y)
    _check_count(response, len(values))
    keys = np.searchsorted(values, data.y) + (0 if data.cells is None else data.cells * len(values))
    weights = np.bincount(keys, data.weights).astype(float)
    return {(key // len(values), values[key % len(values)]): weights[key] for key in np.flatnonzero(weights).tolist()}


def _sums(fit: ClassFit, block: Block) -> tuple[float, float, float]:
    forecast = fit(block)
    squares, logs = (float(block.weighted(each).sum()) for each in (forecast.squares, forecast.linear))
    return squares, sum_of_squares(forecast.error, block.weights), -2 * logs

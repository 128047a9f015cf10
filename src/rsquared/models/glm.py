"""Generalised linear models (Nelder and Wedderburn, 1972). Penalised models and GAMs differ only in the solver."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from rsquared.core.batch import Array
from rsquared.core.estimate import Estimate, Solver, unpenalised
from rsquared.core.families import GAUSSIAN, Family
from rsquared.core.moments import Moments
from rsquared.core.multipass import Passes, together
from rsquared.core.smoothing.smoothness import solve_penalised
from rsquared.core.solve import spans_constant
from rsquared.core.summary import Summary
from rsquared.core.wide_summary import square
from rsquared.design.layout import Layout
from rsquared.engine.forecast import Forecast, Predictor
from rsquared.engine.nested_folds import CellSet, NestedFolds, Observations
from rsquared.engine.passes.rows import Block, Rows
from rsquared.engine.plans import Plan
from rsquared.models.base import Model, remembered
from rsquared.models.glm_faults import (
    FAINT_RIDGE,
    check_range,
    constant_response,
    failure,
    separated_folds_note,
    separation_note,
)
from rsquared.models.irls import IrlsResult, maximise, with_shape
from rsquared.models.likelihood import FitTotals, LikelihoodModel, pseudo_r2
from rsquared.models.linearisation import Covariance, Linearisation
from rsquared.models.pilot import from_pilot, pilot_stride
from rsquared.models.shared_refits import ROWS_A_COLUMN, refit_together
from rsquared.models.tuning import has_variety, shrink
from rsquared.results.record import Note


@dataclass(frozen=True)
class GlmPredictor:
    """An estimate applied to its layout's columns, and taken through the link."""

    layout: Layout
    family: Family
    estimate: Estimate
    checks_rows: bool = True  # training rows obey their own dependencies, so they need no check

    def __call__(self, block: Block) -> Forecast:
        data, estimate = Observations.of(self.layout, block), self.estimate
        departures = data.plus_offset(estimate.departures(data.x))
        if self.checks_rows and estimate.solution is not None and len(estimate.solution.aliased):
            departures[~estimate.solution.estimable(data.x)] = np.nan
        linear = estimate.level + departures
        if self.family.is_linear:
            return Forecast(linear, (data.y - estimate.level) - departures)
        mean = self.family.link.mean(linear)
        return Forecast(mean, data.y - mean, linked=linear, family=self.family if self.family.has_shape else None)


class Glm(LikelihoodModel):
    """`plan` is the one by which the model will be scored, so that one pass can serve the fit and its folds."""

    is_plain = True
    method = ""  # the rest of its name, after the family's

    def __init__(self, rows: Rows, layout: Layout, family: Family, plan: Plan | None = None) -> None:
        super().__init__(rows, layout)
        self.family, self.name = family, f"{family.label} {self.method}".strip()
        self.folds = self._nested_folds(rows, plan)
        self._fitted_families: dict[Plan | None, dict[CellSet, Family]] = {}  # with each training set's shape held
        self._given_families: dict[CellSet, Family] = {}  # those of the model whose null model this is
        self._separated_folds: dict[Plan, int] = {}

    # Fitting. A subclass overrides some of the first four.

    def _nested_folds(self, rows: Rows, plan: Plan | None) -> NestedFolds:
        return NestedFolds(rows, self.layout, plan, None)

    def _solver(self) -> Solver:
        """Return a fresh function from a working summary to coefficients."""
        return lambda summary, near: unpenalised(self.layout.intercept, square(summary), near)

    def _fit_all(self) -> Passes[IrlsResult]:
        sample = self._check_response(pilot_stride(self.rows.scan.dataset.size, len(self.layout.columns)))
        if sample is None:
            return (yield from self._fit(self.folds, None, None))
        result = yield from from_pilot(self.family, self._solver(), sample, self.rows.count)
        return (yield from with_shape(self.response.mean, self.family, None, self._solver(), result))

    def _fit_fold(self, folds: NestedFolds, cells: CellSet) -> Passes[IrlsResult]:
        return self._fit(folds, cells, self.estimate)

    def _fit(self, folds: NestedFolds, cells: CellSet, start: Estimate | None) -> Passes[IrlsResult]:
        layout, family = self.layout, self._given_families.get(cells, self.family)
        if layout.intercept and not layout.columns and layout.offset is None and not family.is_linear:
            level = Summary.of(np.empty((1, 0)), np.atleast_1d(self.family.link.linear(folds.response(cells).mean)))
            flat = IrlsResult(self._solver()(level, None), level)
            return (yield from with_shape(folds.response(cells).mean, family, cells, self._solver(), flat))
        return (yield from maximise(folds, family, cells, self._solver(), start))

    def _check_response(self, stride: int = 0) -> Observations | None:
        """Refuse a response that the family cannot fit. The same pass takes one row in `stride` for a pilot fit."""
        if self.family.is_linear or self.folds.is_checked:
            return None
        sample = self.folds.survey(partial(check_range, self.layout, self.family), stride)
        if not has_variety(self.folds, self.family, None):
            raise constant_response(self.layout, self.response.mean)
        return sample

    @cached_property
    def result(self) -> IrlsResult:
        result = self.folds.run(self._fit_all())
        if not result.converged and (result.separation is None or result.separation.complete):
            raise failure(self.layout, result, self.folds.summary(None))
        self.family = result.family or self.family
        return result

    @property
    def estimate(self) -> Estimate:
        return self.result.estimate

    @property
    def df(self) -> float:
        return self.estimate.df

    @property
    def fitted(self) -> GlmPredictor:
        return replace(self.predictor, checks_rows=False)

    @property
    def predictor(self) -> GlmPredictor:
        return self._predictor_of(self.result, None)

    def _predictor_of(self, result: IrlsResult, cells: CellSet) -> GlmPredictor:
        return GlmPredictor(self.layout, result.family or self._given_families.get(cells, self.family), result.estimate)

    # Validation.

    @remembered
    def held_out(self, plan: Plan) -> Mapping[int, Predictor]:
        if plan.scored_rows is not plan.rows and self.family.response_rule:
            check = partial(check_range, self.layout, self.family)
            NestedFolds(plan.scored_rows, self.layout, None, None).survey(check, 0)
        folds = self.folds if plan is self.folds.plan else self._nested_folds(plan.rows, plan)
        sets, self._separated_folds[plan] = folds.training_sets(), 0
        ready = self._refit_together(folds, [cells for cells in sets.values() if cells is not None])
        predictors = folds.run(together([self._refit(folds, plan, c, ready.get(c)) for c in sets.values()]))
        self._fitted_families[plan] = {c: p.family.held() for c, p in zip(sets.values(), predictors, strict=True)}
        return dict(zip(sets, predictors, strict=True))

    def _refit_together(self, folds: NestedFolds, sets: list[tuple[int, ...]]) -> dict[CellSet, IrlsResult]:
        family, width = self.family, len(self.layout.columns)
        is_large = sets and width and self.rows.count >= ROWS_A_COLUMN * (width + 10)
        if not (is_large and self.is_plain) or family.is_linear or family.has_shape or self.result.separation:
            return {}
        return folds.run(refit_together(family, self.estimate, self.layout.intercept, sets))

    def _refit(self, folds: NestedFolds, plan: Plan, cells: CellSet, ready: IrlsResult | None) -> Passes[GlmPredictor]:
        if cells is None:
            return self.predictor
        if not has_variety(folds, self.family, cells):
            return GlmPredictor(self.layout, self.family, Estimate.constant(np.nan, len(self.layout.columns)))
        result = self.result if self.result.separation else ready or (yield from self._fit_fold(folds, cells))
        if not result.converged:
            self._separated_folds[plan] += 1
            result = (yield from shrink(folds, self.family, FAINT_RIDGE, cells)).result
        return self._predictor_of(result, cells)

    def mean_model(self, plan: Plan) -> Model:
        return self._without_terms(GAUSSIAN, plan, offset=False)

    def null_model(self, plan: Plan | None, offset: bool) -> Model | None:
        return None if self.family.is_linear else self._intercept_only(plan, offset)

    def _intercept_only(self, plan: Plan | None, offset: bool) -> "Glm":
        """The null model's deviance is measured with this model's shape, as fitted to the same rows."""
        null = self._without_terms(self.fitted.family.held(), plan, offset)
        if plan is not None and null.family.has_shape:
            self.held_out(plan)
            null._given_families = self._fitted_families[plan]
        return null

    def _without_terms(self, family: Family, plan: Plan | None, offset: bool) -> "Glm":
        model = Glm(plan.rows if plan else self.rows, self.layout.without_terms(offset), family, plan)
        if plan is self.folds.plan and model.layout.offset is None and "result" in vars(self):
            model.folds = self.folds.of_response_alone()
        return model

    # Figures on the training rows.

    @cached_property
    def response(self) -> Moments:
        return self.folds.response(None)

    @cached_property
    def totals(self) -> FitTotals:
        if self.family.is_linear:
            rss = self.estimate.squares(self.result.working)
            return FitTotals(rss, rss, rss, self.rows.log_weights, information=self.result.working)
        totals = self.folds.reduce(partial(FitTotals.of, self.fitted.family, self.result))
        if self.result.separation and totals.information is None:  # every row is separated after all
            raise failure(self.layout, self.result, self.folds.summary(None))
        # The predictor joins afterwards: as an exact mix of the columns, it would send each block the slow way.
        return replace(totals, information=totals.information and self.estimate.as_response_of(totals.information))

    @cached_property
    def null_deviance(self) -> float:
        if self.layout.offset is not None:
            return self._intercept_only(None, offset=True).deviance
        if self.family.is_linear or self.response.squares == 0:
            return self.response.squares
        # The loss is linear in y, so that of a constant fit needs only the mean.
        mean = np.array([self.response.mean])
        loss = float(self.fitted.family.loss(mean, self.family.link.linear(mean))[0])
        return self.response.weight * loss - self.totals.least_loss

    def deviance_in(self, family: Family) -> float:
        return (
            self.folds.reduce(partial(FitTotals.of, family, self.result)).deviance
            if family.has_shape
            else self.deviance
        )

    @property
    def gain_over_null(self) -> float:
        return self.null_deviance - self.deviance if self.is_plain and self.has_intercept else math.nan

    # Coefficients.

    @cached_property
    def has_intercept(self) -> bool:
        return self.layout.intercept or spans_constant(square(self.folds.summary(None)))

    @property
    def rank(self) -> int:
        solution = self.estimate.solution
        return solution.rank if solution else 1 + int(np.count_nonzero(self.estimate.slopes))

    @property
    def estimates(self) -> Array:
        estimates = np.append(self.estimate.intercept, self.estimate.slopes)
        if self.estimate.solution is not None:
            estimates[self.estimate.solution.aliased + 1] = np.nan
        estimates[self.unbounded] = np.nan
        return estimates

    @cached_property
    def unbounded(self) -> list[int]:
        """Those that the rows which are not separated leave free."""
        solution, information = self.estimate.solution, self.totals.information
        if self.result.separation is None or solution is None or information is None:
            return []
        kept, l2 = solution.kept, self.estimate.l2 + np.zeros(len(self.layout.columns))
        rest = solve_penalised(information.pick(kept, len(l2)), l2[kept], solution.intercept)
        sizes = np.abs(self.folds.summary(None).about(0)[:, kept + 1]).max(axis=0) / math.sqrt(self.response.weight)
        # The intercept is the prediction at 0, and a slope is the change on moving one column.
        probes = np.vstack([np.zeros(len(kept)), rest.shift[:-1] + np.diag(sizes)])
        return np.append(0, kept + 1)[~rest.estimable(probes)].tolist()

    @property
    def column_squares(self) -> Array:
        return ((self.totals.information or self.result.working).centred[:, :-1] ** 2).sum(axis=0)

    @cached_property
    def linearisation(self) -> Linearisation | None:
        estimate, information = self.estimate, self.totals.information
        if estimate.solution is None or information is None:
            return None
        solution = solve_penalised(square(information), estimate.l2, self.layout.intercept)
        dispersion = self.known_dispersion or (self.dispersion if self.family.has_dispersion else 1.0)
        return Linearisation(self.layout, self.family, self.fitted, solution, self.df, dispersion, estimate.l2)

    # The report.

    def details(self, covariance: Covariance | None) -> dict[str, Any]:
        if self.family.is_linear:
            return {}
        return {"pseudo_r2": pseudo_r2(self, self.totals), "theta": self.family.theta}

    def notes(self) -> Iterator[Note]:
        yield from super().notes()
        if self.unbounded:
            yield separation_note(self.layout, self.unbounded)
        if self.family.theta == math.inf:
            cause = f"{self.layout.response_name} varies no more than a Poisson model allows"
            yield Note("poisson_limit", f"θ is infinite: {cause}, so this is the Poisson fit.")
        yield from self.totals.notes(self.layout, self.family)

    def report_notes(self) -> Iterator[Note]:
        absent = "ANOVA and the interval for adjusted R² are only for least squares, and tests only for plain models."
        if not self.family.is_linear and not self.family.is_binary:
            absent += " Tjur's and McKelvey-Zavoina's R² need a binomial response."
        yield Note("not_applicable", absent)

    def fold_notes(self, plan: Plan) -> Iterator[Note]:
        if not self.family.is_linear and (folds := len(self.held_out(plan))) and self._separated_folds[plan]:
            yield separated_folds_note(self._separated_folds[plan], folds)

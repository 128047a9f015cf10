"""Ridge (Hoerl and Kennard, 1970), the lasso (Tibshirani, 1996) and the elastic net (Zou and Hastie, 2005)."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rsquared.core.batch import Array
from rsquared.core.families import Family
from rsquared.core.multipass import Passes
from rsquared.core.penalties import Penalty
from rsquared.design.layout import Layout
from rsquared.engine.nested_folds import CellSet, NestedFolds, TuningFolds
from rsquared.engine.passes.rows import Rows
from rsquared.engine.plans import Plan
from rsquared.models.glm import Glm
from rsquared.models.irls import IrlsResult
from rsquared.models.linearisation import Covariance
from rsquared.models.tuning import SquaresTuning, shrink, tune_squares
from rsquared.results.fit_parts import Shrinkage, TuningStep
from rsquared.results.record import Note, Records


class Penalised(Glm):
    """A strength that is not given is tuned on folds of the same sort as the plan's, and again inside each fold."""

    is_plain, is_penalised = False, True

    def __init__(self, rows: Rows, layout: Layout, family: Family, plan: Plan | None, penalty: Penalty, seed: int):
        self.penalty, self.method, self.seed = penalty, penalty.name, seed
        self._tunings: dict[NestedFolds, dict[CellSet, SquaresTuning]] = {}  # of folds that are yet to be fitted
        super().__init__(rows, layout, family, plan)

    def _nested_folds(self, rows: Rows, plan: Plan | None) -> NestedFolds:
        tuning = TuningFolds.like(plan, rows, self.seed) if self.penalty.strength is None else None
        return NestedFolds(rows, self.layout, plan, tuning)

    def _fit_all(self) -> Passes[IrlsResult]:
        self._check_response()
        self._shrunk = yield from shrink(self.folds, self.family, self.penalty, None)
        return self._shrunk.result

    def _fit_fold(self, folds: NestedFolds, cells: CellSet) -> Passes[IrlsResult]:
        if self.family.is_linear and self.penalty.strength is None and folds not in self._tunings:
            self._tunings[folds] = tune_squares(folds, self.penalty, list(folds.training_sets().values()))
        tuned = self._tunings.get(folds, {}).pop(cells, None)
        return (yield from shrink(folds, self.family, self.penalty, cells, tuned)).result

    def tuned_by(self, plan: Plan) -> "Penalised":
        if self.penalty.strength is not None:
            return self
        return Penalised(plan.rows, self.layout, self.family, plan, self.penalty, self.seed)

    def interval_columns(self, mse: float) -> float:
        return 2 * self.df  # tuning adds noise of its own, even when it ends with no slope at all

    @property
    def full_name(self) -> str:
        return self.name if self.penalty.strength is None else f"{self.name} {self.penalty.strength:g}"

    def details(self, covariance: Covariance | None) -> dict[str, Any]:
        nonzero = int(np.count_nonzero(self.estimate.slopes))
        path = self._shrunk.path
        steps = zip(path.strengths.tolist(), path.errors.tolist(), path.slopes.tolist(), strict=True) if path else ()
        shrinkage = Shrinkage(
            name=self.penalty.name,
            strength=self._shrunk.strength,
            l1_ratio=self._shrunk.shrinker.l1_ratio,
            standardise=self.penalty.standardise,
            tuned=path is not None,
            nonzero=nonzero,
            scales=self._shrunk.shrinker.scales.tolist(),
            path=Records(TuningStep(strength=at, error=error, slopes=slopes) for at, error, slopes in steps),
            _slopes_at=self._slopes_at,
        )
        return super().details(covariance) | {"penalty": shrinkage}

    def _slopes_at(self, strength: float) -> Array:
        penalty = replace(self.penalty, strength=strength)
        return self.folds.run(shrink(self.folds, self.family, penalty, None)).result.estimate.slopes

    def report_notes(self) -> Iterator[Note]:
        yield Note(
            "effective_df",
            f"Adjusted R², AIC and BIC use {self.df:.1f} effective degrees of freedom. "
            "Shrunken coefficients have no standard errors or p-values.",
        )
        if not math.isclose(l1_ratio := self._shrunk.shrinker.l1_ratio, self.penalty.l1_ratio):
            yield Note(
                "standardised_response",
                f"It was tuned with L1 ratio {self.penalty.l1_ratio:g} on {self.layout.response_name} standardised, so "
                f"that its unit cannot matter. In that unit, the same fit is `--strength {self._shrunk.strength:.6g}` "
                f"with `--l1-ratio {l1_ratio:.12g}`.",
            )
        yield from super().report_notes()

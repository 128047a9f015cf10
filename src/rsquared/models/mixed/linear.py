"""A linear mixed model, by REML or maximum likelihood. One pass serves the fit, and one more all of a plan's folds."""

import math
from collections import Counter
from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from rsquared.core.batch import Array
from rsquared.core.families import GAUSSIAN
from rsquared.core.mixed.estimates import MixedEstimate, MixedOptimum
from rsquared.core.mixed.gaussian import GaussianPoint, GaussianProblem, GroupedProducts
from rsquared.core.mixed.minimising import Minimum
from rsquared.core.mixed.structure import EffectStructure
from rsquared.design.layout import Layout
from rsquared.engine.passes.rows import Block, Rows
from rsquared.engine.plans import Plan
from rsquared.engine.training_rows import check_can_hold
from rsquared.errors import DataError
from rsquared.models.linearisation import Covariance
from rsquared.models.mixed.base import Mixed
from rsquared.models.mixed.predictors import MixedBasis


class LinearMixed(Mixed):
    name = "linear mixed"

    def __init__(self, rows: Rows, layout: Layout, reml: bool) -> None:
        super().__init__(rows, layout, GAUSSIAN)
        self.reml = reml
        if layout.random[1:]:
            check_can_hold(rows, "Two random groupings or more may keep", "One grouping has no limit.")
        for effects in layout.random:
            if (count := len(effects.grouping) * max(Counter(effects.terms).values())) >= rows.count:
                raise DataError(
                    f"{rows.count:,} rows cannot tell {count:,} random effects of {effects.grouping.name} from the "
                    "residuals. Use fewer random slopes, or a grouping with more rows in each level."
                )
        if self.basis.plain.rss <= 1e-26 * self.response.squares or not self.response.squares:
            raise DataError(f"The fixed terms fit {layout.response_name} exactly, so no variance is left to share out.")

    @cached_property
    def _found(self) -> tuple[GaussianPoint, Minimum]:
        products = self.rows.reduce(partial(_products, self.basis))
        structure = EffectStructure(self.basis.counts, self.basis.free, products.cells())
        return GaussianProblem(structure, products, self.reml).fit()

    @cached_property
    def optimum(self) -> MixedOptimum:
        point, minimum = self._found
        return point.optimum(minimum)

    def _refitted(self, plan: Plan) -> Mapping[int, MixedEstimate]:
        training = plan.scored_training(plan.by_fold(partial(_products, self.basis)))
        structure, near = self.optimum.structure, self.optimum.minimum
        return {k: GaussianProblem(structure, each, self.reml).fit(near)[0].estimate for k, each in training.items()}

    @property
    def dispersion(self) -> float:
        return self.optimum.dispersion

    @property
    def sigma(self) -> float:
        return math.sqrt(self.dispersion)

    @property
    def residual_variance(self) -> float:
        """That of a row of average weight."""
        return self.dispersion * self.n / self.response.weight

    @property
    def loglik(self) -> float:
        # REML's depends on the units of the fixed columns, so it is put back into theirs.
        units = np.log(np.abs(self.basis.plain.factor.diagonal()[:-1]) / self.basis.scale).sum() if self.reml else 0
        return (self.rows.log_weights - self.optimum.criterion) / 2 - float(units)

    @property
    def coefficient_df(self) -> Array:
        combinations = self.basis.fixed.copy()
        for row, column, weight in self.layout.shifts:
            combinations[row] += weight * self.basis.fixed[column]
        return self._found[0].satterthwaite(combinations, self.optimum.minimum)

    @property
    def full_name(self) -> str:
        return f"{self.name}, {'REML' if self.reml else 'ML'}"

    def details(self, covariance: Covariance | None) -> dict[str, Any]:
        return super().details(covariance) | {"reml": self.reml}


def _products(basis: MixedBasis, block: Block) -> GroupedProducts:
    return GroupedProducts.of(basis.arrays(block), basis.counts)

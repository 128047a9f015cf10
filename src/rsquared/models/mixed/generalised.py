"""Binomial and Poisson mixed models, by Laplace's approximation."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from itertools import combinations
from typing import Any

import numpy as np

from rsquared.core.batch import Array
from rsquared.core.families import Family
from rsquared.core.levels import Distinct
from rsquared.core.mixed.estimates import MixedEstimate, MixedOptimum
from rsquared.core.mixed.laplace import CellRows, LaplaceProblem
from rsquared.core.mixed.structure import EffectStructure, Pair
from rsquared.design.layout import INTERCEPT, Layout
from rsquared.engine.passes.rows import Block, Rows
from rsquared.engine.plans import Plan
from rsquared.engine.training_rows import RepeatedPasses, can_hold, check_can_hold
from rsquared.errors import DataError
from rsquared.models.glm import Glm
from rsquared.models.glm_faults import FAINT_STRENGTH, separated_folds_note
from rsquared.models.grouped_glm import GroupedGlm
from rsquared.models.likelihood import pseudo_r2
from rsquared.models.linearisation import Covariance
from rsquared.models.mixed.base import Mixed
from rsquared.models.mixed.predictors import MixedBasis
from rsquared.results.record import Note
from rsquared.wording import listed

_FAR = 8  # a fold that moves some row's fixed linear predictor by more than this is taken to be separated


class GeneralisedMixed(GroupedGlm, Mixed):
    def __init__(self, rows: Rows, layout: Layout, family: Family) -> None:
        self.plain = Glm(rows, replace(layout, random=()), family)
        if self.plain.result.separation is not None:
            names = listed([INTERCEPT, *layout.names][at] for at in self.plain.unbounded)
            raise DataError(
                f"There is separation: no finite value of {names} fits best, since in some rows that it picks out, "
                f"{layout.response_name} never varies. Drop the term, or merge rare levels."
            )
        super().__init__(rows, layout, family)
        if layout.random[1:]:
            check_can_hold(rows, "Two random groupings or more keep", "One grouping has no limit.")
        self.name, self.training = f"{family.label} mixed", RepeatedPasses(rows, held=can_hold(rows))
        self._separated_folds: dict[Plan, int] = {}

    @cached_property
    def optimum(self) -> MixedOptimum:
        basis, kept = self.basis, self.basis.plain.positions
        cells = self.rows.reduce(partial(_cells, basis)) if self.layout.random[1:] else {}
        structure = EffectStructure(basis.counts, basis.free, {pair: each.keys for pair, each in cells.items()})
        start = np.asarray(np.linalg.solve(basis.fixed[kept], np.nan_to_num(self.plain.estimates[kept])), float)
        reduce = self.training.reducer(partial(_cell_rows, basis, structure))
        return LaplaceProblem(structure, self.family, reduce).fit(start)

    def _refitted(self, plan: Plan) -> Mapping[int, MixedEstimate]:
        found, whole, self._separated_folds[plan] = {}, self.optimum.estimate.fixed, 0
        for k, reduce in self.training.fold_reducers(plan, partial(_cell_rows, self.basis, self.optimum.structure)):
            problem = LaplaceProblem(self.optimum.structure, self.family, reduce)
            found[k] = problem.fit(whole, self.optimum.minimum).estimate
            if reduce(partial(_count_far, found[k].fixed - whole)):
                self._separated_folds[plan] += 1
                problem.ridge = FAINT_STRENGTH
                found[k] = problem.fit(0 * whole).estimate
        return found

    # Figures on the training rows, with the predicted effects.

    @property
    def loglik(self) -> float:
        totals = self.totals
        return self.family.loglik(self.optimum.criterion - totals.least_loss, totals.likelihood_constant, self.response)

    @property
    def column_squares(self) -> Array:
        return np.full(len(self.layout.columns), np.nan)

    @cached_property
    def residual_variance(self) -> float:
        """For counts, the log-normal approximation of Nakagawa, Johnson and Schielzeth (2017), at the mean exposure."""
        if self.family.is_binary:
            return self.family.link.latent_variance
        layout = self.layout
        null = self
        if layout.columns or not layout.intercept:
            null = GeneralisedMixed(self.rows, layout.groupings_only(), self.family)
        exposure = 1 if layout.offset is None else self.rows.reduce(partial(_exposure, layout.offset)) / self.n
        return float(np.logaddexp(0, -(null.estimates[0] + null.explained[1] / 2 + math.log(exposure))))

    # The report.

    def details(self, covariance: Covariance | None) -> dict[str, Any]:
        # These two would take the fit with predicted effects for a likelihood.
        pseudo = replace(pseudo_r2(self, self.totals), cox_snell=math.nan, nagelkerke=math.nan)
        return super().details(covariance) | {"pseudo_r2": pseudo}

    def report_notes(self) -> Iterator[Note]:
        has_one_variance = self.family.is_binary and not self.totals.least_loss
        if not has_one_variance and self.dispersion > 1.1 + 2.5 * math.sqrt(2 / max(self.df_residual, 1)):
            cause = f"{self.layout.response_name} varies {self.dispersion:,.2g} times as much as the model assumes"
            advice = "Add a random intercept for each row, as (1 | row), with a column that numbers them."
            yield Note("overdispersion", f"{cause}, so the standard errors are too small. {advice}")

    def fold_notes(self, plan: Plan) -> Iterator[Note]:
        if count := self._separated_folds.get(plan):
            yield separated_folds_note(count, len(self.held_out(plan)))


def _cells(basis: MixedBasis, block: Block) -> dict[Pair, Distinct]:
    rows = basis.arrays(block)
    return {pair: Distinct.of(rows.pair_keys(pair, basis.counts)) for pair in combinations(range(len(rows.z)), 2)}


def _cell_rows(basis: MixedBasis, structure: EffectStructure, block: Block) -> CellRows:
    return CellRows.of(structure, basis.arrays(block))


def _count_far(change: Array, part: CellRows) -> int:
    return int((np.abs(np.dot(change, part.rows.x)) > _FAR).sum())


def _exposure(offset: int, block: Block) -> float:
    return float(np.exp(block.column(offset)).sum())

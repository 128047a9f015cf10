"""Poisson regression with absorbed effects, by reweighted least squares (Correia, Guimarães and Zylkin, 2020)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from rsquared.core import measures
from rsquared.core.batch import Array, Mask
from rsquared.core.families import Family
from rsquared.core.levels import LevelSums
from rsquared.core.multipass import Passes, drive
from rsquared.core.quantiles import Extent
from rsquared.design.layout import Layout
from rsquared.engine.forecast import ByFold
from rsquared.engine.passes.rows import Block, Rows
from rsquared.engine.plans import Plan
from rsquared.engine.training_rows import restricted
from rsquared.errors import DataError
from rsquared.models.absorbed.linear import Absorbed, AbsorbedFit
from rsquared.models.absorbed.within import AbsorbedPredictor, EffectSpace, Estimability, WithinFit, fit_within
from rsquared.models.base import remembered
from rsquared.models.glm import Glm
from rsquared.models.grouped_glm import GroupedGlm
from rsquared.models.irls import MOST_STEPS
from rsquared.models.likelihood import FitTotals, pseudo_r2
from rsquared.models.linearisation import Covariance
from rsquared.results.record import Note
from rsquared.wording import counted, listed

_ZERO = -700.0  # the linear predictor of a mean of 0
_RUNNING = 0.01  # a row that the last step moved by more is on its way to a mean of 0, or of infinity


@dataclass(frozen=True)
class _Limits:
    """What becomes of new rows where the likelihood has no finite maximum."""

    space: EffectSpace
    estimability: Estimability
    zero_levels: Array  # 1 for a level whose training responses are all 0; NaN for an unseen one; otherwise 0
    drift: Array | None  # the last step that took some training rows on towards 0

    def __call__(self, block: Block, linear: Array) -> None:
        moves = np.zeros(len(block)) if self.drift is None else self.space.departures(self.drift, block)
        linear[moves < -_RUNNING] = _ZERO
        linear[moves > _RUNNING] = np.nan
        self.estimability(block, linear)
        is_known = (self.space.codes(block) >= 0).all(axis=0)
        linear[is_known & (self.space.summed(self.zero_levels, block) > 0)] = _ZERO


class AbsorbedPoisson(GroupedGlm, Absorbed):
    def __init__(self, rows: Rows, layout: Layout, family: Family) -> None:
        super().__init__(rows, layout, family)
        self.name = family.label
        self.plain = Glm(rows, layout.without_terms(offset=True), family)
        self.plain.result  # noqa: B018  (refuses a response that is no count)

    def _fit(self, start: AbsorbedFit | None = None) -> Passes[AbsorbedFit]:
        space, bare = self.space, self.space.without_columns()
        by_level, positive = yield partial(_survey, space)
        counts, sums = np.hstack([each.for_codes(len(g)) for each, g in zip(by_level, space.groupings, strict=True)])
        zero_levels = np.where(counts > 0, sums == 0, np.nan)
        if positive is None:
            raise DataError(f"{self.layout.response_name} is 0 in all the training rows of a fold. Use more folds.")

        def fitted(space: EffectSpace, start: Array | None) -> Passes[tuple[WithinFit, AbsorbedPredictor]]:
            steps = _maximise(space, self.family, start, positive.low)
            within, coefficients, drift = yield from restricted(steps, partial(_can_be_positive, space, zero_levels))
            limits = _Limits(space, within.estimability(), zero_levels, drift)
            return within, AbsorbedPredictor(space, self.family, coefficients, limits)

        _, alone = yield from fitted(bare, _start(start and start.effects_only))
        begun = _start(start and start.predictor)
        if begun is None and _drift(alone) is None:
            begun = np.append(np.zeros(space.width), alone.coefficients)
        return AbsorbedFit(*(yield from fitted(space, begun)), alone)

    @cached_property
    def result(self) -> AbsorbedFit:
        result, columns = drive(self._fit(), self.training.reducer()), self.layout.columns
        if (drift := _drift(result.predictor)) is not None:
            ranges = np.linalg.norm(self.rows.summary.centred[:, columns], axis=0) / math.sqrt(self.response.weight)
            if names := [self.layout.names[at] for at in np.flatnonzero(np.abs(drift[: len(columns)]) * ranges > 1e-4)]:
                raise DataError(
                    f"There is separation: with the effects, {listed(names)} can pick out some rows in which "
                    f"{self.layout.response_name} is always 0, so no finite slope fits best. Drop it, or those rows."
                )
        return result

    # Validation.

    def has_finite_deviance(self, plan: Plan) -> bool:
        return not self._count_misses(plan)

    @remembered
    def _count_misses(self, plan: Plan) -> int:
        """Count the held-out rows that were predicted to be 0 and are not. Each has an infinite deviance."""
        work = partial(_misses, self.layout.response, ByFold(plan.fold, self.fold_predictors(plan)))
        return plan.scored_rows.reduce(work, plan.folds)

    def fold_notes(self, plan: Plan) -> Iterator[Note]:
        yield from super().fold_notes(plan)
        if count := self._count_misses(plan):
            cause = f"the training rows predict exactly 0 for {counted(count, 'row')} in which it is not"
            yield Note("undefined", f"Held-out deviance R² of {self.layout.response_name} is undefined: {cause}.")

    # Figures on the training rows.

    @cached_property
    def within_deviance(self) -> float:
        work = partial(FitTotals.of_predictor, self.layout, self.family, self.effects_only.fitted)
        deviance = self.rows.reduce(work).deviance
        return deviance if deviance > 1e-12 * self.null_deviance else 0.0

    @property
    def gain_over_null(self) -> float:
        return self.within_deviance - self.deviance

    @property
    def column_squares(self) -> Array:
        solution = self.result.within.solution
        return solution.placed((solution.factor[:, :-1] ** 2).sum(axis=0))[1:]

    def details(self, covariance: Covariance | None) -> dict[str, Any]:
        within = measures.r_squared(self.deviance, self.within_deviance)
        pseudo = replace(pseudo_r2(self, self.totals), deviance_within=within)
        return super().details(covariance) | {"pseudo_r2": pseudo}

    def notes(self) -> Iterator[Note]:
        yield from super().notes()
        if _drift(self.predictor) is not None:
            cause = f"Together the effects pick out some rows in which {self.layout.response_name} is always 0"
            yield Note("separation", f"{cause}. Those are fitted as 0, so some effects are unbounded. The slopes hold.")


def _maximise(
    space: EffectSpace, family: Family, start: Array | None, least: float
) -> Passes[tuple[WithinFit, Array, Array | None]]:
    """Return the last working problem, the coefficients and any drift. `least` is the least positive response."""
    if start is None:
        start = (yield from fit_within(space, partial(_working_problem, space, family, None))).coefficients
    current, drift, was_running = start, None, False
    loss, _, _ = yield partial(_after_step, space, family, least, current, 0 * current)
    for _ in range(MOST_STEPS):
        # Solving for the step, not the coefficients, corrects whatever the last solution left inexact.
        within = yield from fit_within(space, partial(_working_problem, space, family, current))
        step = within.coefficients
        for _ in range(60):
            new_loss, moves, weighty = yield partial(_after_step, space, family, least, current + step, step)
            if new_loss <= loss + 1e-10 * abs(loss):
                break
            step = step / 2
        current, loss = current + step, new_loss
        # Separated rows fall by about 1 at each step, while the rest stand still, until they are too light to notice.
        is_running = weighty.high < 1e-3 and moves.low < -0.5
        drift, was_running = step if is_running and was_running else drift, is_running
        if weighty.high < 1e-7:
            return within, current, drift
    raise DataError(f"The fit did not converge in {MOST_STEPS} steps. Look for extreme values in the predictors.")


def _working_problem(space: EffectSpace, family: Family, start: Array | None, block: Block) -> tuple[Array, Array]:
    """Return the target and the weights whose fit is the step from `start` or, without one, the first coefficients."""
    y, offset = block.column(space.layout.response), block.column(space.layout.offset)
    linear = family.start(y) if start is None else space.linear(start, block)
    _, score, curvature = family.derivatives(y, linear)
    curvature = np.maximum(curvature, 1e-6 * np.abs(score))  # changes the steps, but not where they end
    return score / curvature + (linear - offset if start is None else 0), block.weighted(curvature)


def _after_step(
    space: EffectSpace, family: Family, least: float, coefficients: Array, step: Array, block: Block
) -> tuple[float, Extent, Extent]:
    """Return the loss, the rows' moves, and their sizes discounted where a mean has all but reached 0."""
    y, linear = block.column(space.layout.response), space.linear(coefficients, block)
    (loss, _, mean), moves = family.derivatives(y, linear), space.departures(step, block)
    weighty = np.abs(moves) * np.minimum(np.maximum(mean, y) * (10 / least), 1)
    return float(block.weighted(loss).sum()), Extent.of(moves), Extent.of(weighty)


def _survey(space: EffectSpace, block: Block) -> tuple[tuple[LevelSums, ...], Extent | None]:
    y = block.column(space.layout.response)
    by_level = tuple(LevelSums.of_codes(block.levels(each), [None, y], len(each)) for each in space.groupings)
    return by_level, Extent.of(y[y > 0]) if y.any() else None


def _can_be_positive(space: EffectSpace, zero_levels: Array, block: Block) -> Mask:
    return space.summed(zero_levels, block) == 0


def _drift(predictor: AbsorbedPredictor) -> Array | None:
    assert isinstance(predictor.check, _Limits)
    return predictor.check.drift


def _start(predictor: AbsorbedPredictor | None) -> Array | None:
    """Coefficients that have run far already would hide that they are running."""
    return predictor.coefficients if predictor and _drift(predictor) is None else None


def _misses(response: int, held_out: ByFold, block: Block) -> int:
    return int(((held_out.linear(block) == _ZERO) & (block.column(response) > 0)).sum())

"""Least squares with absorbed effects. Every figure equals that of the same model with factor() terms."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from rsquared.core import measures
from rsquared.core.batch import Array, Mask
from rsquared.core.families import GAUSSIAN, Family
from rsquared.core.multipass import Passes, drive
from rsquared.design.groups import Grouping
from rsquared.design.layout import INTERCEPT, Layout
from rsquared.engine.forecast import Forecast, NeedsRefit, Predictor
from rsquared.engine.passes.rows import Block, Rows
from rsquared.engine.plans import LeaveOneOut, Plan
from rsquared.engine.training_rows import RepeatedPasses, check_can_hold, restricted
from rsquared.models.absorbed import has_exact_leverage
from rsquared.models.absorbed.within import AbsorbedPredictor, EffectSpace, WithinFit, fit_within
from rsquared.models.base import Model, remembered
from rsquared.models.linearisation import Covariance, Linearisation
from rsquared.results.fit_parts import AbsorbedEffect
from rsquared.results.record import Note, Records
from rsquared.wording import listed


class AbsorbedFit(NamedTuple):
    within: WithinFit  # the last least-squares problem
    predictor: AbsorbedPredictor
    effects_only: AbsorbedPredictor


class Absorbed(Model):
    name = "least squares"
    is_plain = True

    def __init__(self, rows: Rows, layout: Layout, family: Family = GAUSSIAN) -> None:
        super().__init__(rows, layout)
        if several := len(layout.absorbed) > 1:
            check_can_hold(rows, "Two absorbed effects or more keep", "Absorb one, and write factor() for the rest.")
        self.family, self.training = family, RepeatedPasses(rows, held=several)
        self.leaves_one_out = family.is_linear and has_exact_leverage(layout)
        means = rows.summary.means
        level = means[layout.response] - (0 if layout.offset is None else means[layout.offset])
        self.space = EffectSpace(layout, np.append(means[layout.columns], level if family.is_linear else 0))
        self._refitted: dict[int, float] = {}

    # Fitting.

    def _fit(self, start: AbsorbedFit | None = None) -> Passes[AbsorbedFit]:
        space = self.space
        within = yield from fit_within(space, partial(_response, space))
        check, bare = within.estimability(), space.without_columns()
        alone = AbsorbedPredictor(bare, self.family, within.effects[-1], replace(check, aliased=None))
        return AbsorbedFit(within, AbsorbedPredictor(space, self.family, within.coefficients, check), alone)

    @cached_property
    def result(self) -> AbsorbedFit:
        return drive(self._fit(), self.training.reducer())

    @property
    def fitted(self) -> AbsorbedPredictor:
        return self.result.predictor.unchecked()

    @property
    def predictor(self) -> AbsorbedPredictor:
        return self.result.predictor

    @cached_property
    def df(self) -> int:
        return self.effects_rank + self.result.within.solution.rank

    @property
    def df_model(self) -> int:
        return self.result.within.solution.rank

    @cached_property
    def effects_rank(self) -> int:
        return self.result.within.rank_of(self.layout.absorbed)

    def absorbed_df(self, without: Sequence[Grouping] = ()) -> int:
        others = [grouping for grouping in self.layout.absorbed if grouping not in without]
        return self.result.within.rank_of(others) if without else self.effects_rank

    # Validation.

    def held_out(self, plan: Plan) -> Mapping[int, Predictor]:
        return {k: pair[0] for k, pair in self.fold_pairs(plan).items()}

    def tuned_by(self, plan: Plan) -> "Absorbed":
        """Leave-one-out follows from the fit itself, so on other rows it needs another fit."""
        return type(self)(plan.rows, self.layout) if isinstance(plan, LeaveOneOut) else self

    @remembered
    def fold_pairs(self, plan: Plan) -> Mapping[int, tuple[Predictor, Predictor]]:
        """Return each fold's predictors: the model's, and that of its effects alone."""
        if isinstance(plan, LeaveOneOut):
            local, alone = self.linearisation, self.result.effects_only.unchecked()
            return {0: (_AbsorbedLeftOut(local, self.fitted, self._refitted), _AbsorbedLeftOut(local, alone))}
        if plan.scored_rows is not plan.rows:
            return {0: self.result[1:]}
        return self.training.fit_each_fold(plan, self._fit_fold)

    def _fit_fold(self) -> Passes[tuple[Predictor, Predictor]]:
        return (yield from self._fit(self.result))[1:]

    def refit_high_leverage(self) -> None:
        """Only a slope can call for this, so there are few such rows."""
        find = _AbsorbedLeftOut(self.linearisation, self.fitted).doubtful_rows
        for row in self.rows.reduce(find) if self.leaves_one_out else []:
            position = int(row.index[0])
            others = drive(restricted(self._fit(), partial(_is_not, position)), self.training.reducer())
            self._refitted[position] = float(others.predictor(row).error[0])

    @cached_property
    def effects_only(self) -> Model:
        return _EffectsOnly(self)

    def fold_notes(self, plan: Plan) -> Iterator[Note]:
        columns = {name for grouping in self.layout.absorbed for name in grouping.columns}
        if plan.method == "group" and plan.groups and (name := plan.groups.name) in columns:
            mixed = self.layout.formula.with_random_intercepts(self.layout.formula.absorbed)
            reason = f"An absorbed effect says nothing about a new {name}"
            yield Note("new_groups", f'{reason}. To judge on new ones, fit the mixed model "{mixed}".')

    # Figures on the training rows.

    @cached_property
    def rss(self) -> float:
        rss = self.result.within.solution.rss
        return 0.0 if self.df_residual <= 0 or rss <= self._rounding else rss

    @cached_property
    def within_deviance(self) -> float:
        """The deviance of the effects alone."""
        squares = self.rss + float(self.result.within.solution.effects.sum())
        return squares if squares > self._rounding else 0.0

    @property
    def _rounding(self) -> float:
        return self.response.squares * (1e-18 if self.layout.absorbed[1:] else 1e-28)

    @property
    def gain_over_null(self) -> float:
        return float(self.result.within.solution.effects.sum())

    # Coefficients.

    @property
    def estimates(self) -> Array:
        estimates = np.append(np.nan, self.fitted.coefficients[: self.space.width])
        estimates[self.result.within.solution.aliased + 1] = np.nan
        return estimates

    @property
    def tabulated(self) -> list[int]:
        return super().tabulated[1:]

    @cached_property
    def linearisation(self) -> "AbsorbedLinearisation":
        within, dispersion = self.result.within, self.dispersion if self.family.has_dispersion else 1.0
        within = within if has_exact_leverage(self.layout) else replace(within, equations=None)
        return AbsorbedLinearisation(
            self.layout, self.family, within.solution, self.df, dispersion, predictor=self.fitted, within=within
        )

    def group_effects(self) -> dict[str, list[Any]]:
        """As fixest gives them: the first grouping holds the level, and the others are 0 at a reference."""
        within, space, coefficients = self.result.within, self.space, self.fitted.coefficients
        effects = within.with_references(coefficients[space.width :])
        effects[self.layout.absorbed[0]] += space.shift[-1] - space.shift[:-1] @ coefficients[: space.width]
        table: dict[str, list[Any]] = {"grouping": [], "level": [], "term": [], "estimate": []}
        for grouping in self.layout.absorbed:
            used = np.flatnonzero(within.totals_of(grouping))
            table["grouping"] += [grouping.name] * len(used)
            table["level"] += np.array(grouping.level_names(), object)[used].tolist()
            table["term"] += [INTERCEPT] * len(used)
            table["estimate"] += effects[grouping][used].tolist()
        return table

    # The report.

    def details(self, covariance: Covariance | None) -> dict[str, Any]:
        within, r2 = self.result.within, measures.r_squared(self.rss, self.effects_only.rss)
        levels = [int(np.count_nonzero(within.totals_of(grouping))) for grouping in self.layout.absorbed]
        return {
            "r2_within": r2,
            "adj_r2_within": 1 - (1 - r2) * measures.ratio(self.n - self.effects_rank, self.df_residual),
            "absorbed": Records(map(AbsorbedEffect, (each.name for each in self.layout.absorbed), levels)),
        }

    def notes(self) -> Iterator[Note]:
        yield from super().notes()
        if self.effects_only and self.response.squares and not self.within_deviance:
            yield Note("undefined", f"Within R² is undefined: the effects alone fit {self.layout.response_name}.")

    def report_notes(self) -> Iterator[Note]:
        names = listed(grouping.name for grouping in self.layout.absorbed)
        if not has_exact_leverage(self.layout):
            message = f"More than one of {names} has thousands of levels, so leverage is only a lower bound"
            message += " and predictions have no intervals."
            if self.layout.absorbed[2:]:
                message += " The effects' rank is an upper bound, so tests may be a little cautious."
            yield Note("many_levels", message)
        sets = np.count_nonzero(self.result.within.totals) - self.effects_rank
        if len(self.layout.absorbed) == 2 and sets > 1:
            cause = f"The levels of {names} fall into {sets:,} sets that no row joins"
            yield Note("disconnected", f"{cause}, so effects can be compared only within a set.")


class _EffectsOnly(Model):
    """The baseline of within R², which is fitted along with the model."""

    def __init__(self, model: Absorbed) -> None:
        super().__init__(model.rows, model.layout.groupings_only())
        self.model, self.name, self.family = model, model.name, model.family

    @property
    def df(self) -> float:
        return self.model.effects_rank

    @property
    def fitted(self) -> Predictor:
        return self.model.result.effects_only.unchecked()

    def held_out(self, plan: Plan) -> Mapping[int, Predictor]:
        return {k: pair[1] for k, pair in self.model.fold_pairs(plan).items()}

    @cached_property
    def rss(self) -> float:
        return self.model.within_deviance if self.family.is_linear else super().rss


@dataclass(frozen=True, kw_only=True)
class AbsorbedLinearisation(Linearisation):
    within: WithinFit
    predictor: AbsorbedPredictor

    @property
    def effects(self) -> Array:
        return self.information.factor[:-1, :-1] @ self.predictor.coefficients[self.information.kept]

    def inputs(self, block: Block) -> Array:
        return self.within.space.within(self.within.effects[:-1], block).T

    def group_variance(self, block: Block) -> Array:
        return self.within.variances(block)

    def intervals(self, predictor: Predictor, errors: Covariance, level: float, weight: float, block: Block) -> Array:
        found = Linearisation.intervals(self, predictor, errors, level, weight, block)
        if not has_exact_leverage(self.layout):
            found[1:] = np.nan
        return found


@dataclass(frozen=True)
class _AbsorbedLeftOut:
    """Each row's residual over 1 − leverage. A row that alone joins two sets of levels cannot be predicted."""

    local: AbsorbedLinearisation
    fitted: AbsorbedPredictor
    refitted: dict[int, float] | None = None  # by position, the errors of rows whose leverage is near 1

    def __call__(self, block: Block) -> Forecast:
        residuals, (rest, doubtful) = self.fitted(block).error, self._one_less_leverage(block)
        error = residuals / np.where(doubtful, np.nan, rest)
        if doubtful.any():
            if not self.refitted:
                raise NeedsRefit
            error[doubtful] = [self.refitted.get(row, math.nan) for row in block.index[doubtful].tolist()]
        return Forecast(block.column(self.local.layout.response) - error, error, residuals)

    def doubtful_rows(self, block: Block) -> list[Block]:
        return [block.take(row).detached() for row in np.argwhere(self._one_less_leverage(block)[1])]

    def _one_less_leverage(self, block: Block) -> tuple[Array, Mask]:
        """Also mark the rows in which the slopes' part of the leverage leaves too few digits."""
        of_effects = 1 - block.weighted(self.local.group_variance(block))
        rest = of_effects = np.where(of_effects > 1e-9, of_effects, np.nan)
        if self.fitted.space.width:
            rest = of_effects - block.weighted((self.local.whitened(block) ** 2).sum(axis=0))
        return rest, rest < 1e-4 * of_effects


def _response(space: EffectSpace, block: Block) -> tuple[Array, Array | None]:
    return block.column(space.layout.response) - space.shift[-1] - block.column(space.layout.offset), block.weights


def _is_not(position: int, block: Block) -> Mask:
    return block.index != position

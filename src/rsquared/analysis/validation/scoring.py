"""The one scorer: any models, on the same held-out rows, against the baselines that they name."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from rsquared.core.batch import Array
from rsquared.core.discrimination import OutcomesByOdds
from rsquared.core.families import Family
from rsquared.core.intervals import extrapolation_loss
from rsquared.core.losses import Gap
from rsquared.core.measures import r_squared
from rsquared.engine.assess import Assessment, assess, squared_errors
from rsquared.engine.codes import Codes
from rsquared.engine.forecast import ByFold, Forecast
from rsquared.engine.passes.rows import Block, Rows
from rsquared.engine.plans import Forward, Plan
from rsquared.engine.series import previous_value_error
from rsquared.models.base import Model
from rsquared.results.heldout import HeldOut

_MANY_ROWS = 5_000  # among more, the allowance for extrapolation is too slight to be worth a pass
_FEWEST_UNITS = 20  # fewer levels would give an interval too few degrees of freedom


@dataclass(frozen=True)
class PairedLosses:
    """The assessment's rows of losses are the models' squared errors and then the mean's. If the models share a family
    with a deviance of its own, their deviances and the null model's follow, and are what ranks them."""

    assessment: Assessment
    models: Sequence[Model]
    has_deviance: bool
    baseline: Model | None = None  # if it is not the mean

    @property
    def plan(self) -> Plan:
        return self.assessment.plan

    @property
    def totals(self) -> list[float]:
        """Each model's total of the loss that ranks them, and then the baseline's."""
        assert self.assessment.losses is not None
        return self.assessment.losses.totals[self._first_ranking :].tolist()

    @cached_property
    def heldout(self) -> HeldOut:
        """The first model's figures."""
        return self.heldout_of(0)

    def heldout_of(self, model: int) -> HeldOut:
        record, own = self._figures(model), self.models[model]
        if own.effects_only is None:
            return record
        within = _score_within(self.plan, own, own.effects_only, self.has_deviance)._figures(0)
        record = replace(record, r2_within=within.r2, within_low=within.low, within_high=within.high)
        return replace(
            record,
            deviance_within=within.deviance_r2,
            deviance_within_low=within.deviance_low,
            deviance_within_high=within.deviance_high,
        )

    def _figures(self, model: int) -> HeldOut:
        record = self._against_baseline(model, 0)
        if outcomes := self.outcomes.get(model):
            record = replace(record, **outcomes.figures())  # type: ignore[arg-type]
        if not self.has_deviance:
            return record
        if self.models[model].classes:  # these measure from a mean or a value of the response itself
            record = replace(record, predicted_r2=math.nan, mean_fold_r2=None, r2_vs_last=None)
        deviance = self._against_baseline(model, self._first_ranking)
        return replace(record, deviance_r2=deviance.r2, deviance_low=deviance.low, deviance_high=deviance.high)

    @cached_property
    def outcomes(self) -> dict[int, OutcomesByOdds]:
        """The outcomes at each held-out log-odds, for the models of successes. It takes a pass of its own."""
        families = {at: model.family for at, model in enumerate(self.models) if model.counts_successes}
        if not families or self.assessment.losses is None:
            return {}
        plan, response = self.plan, self.models[0].layout.response
        held_out = [ByFold(plan.fold, model.fold_predictors(plan)) for model in self.models]
        work = partial(_outcomes, families, held_out, response, self.assessment.response.count)
        return plan.scored_rows.reduce(work, plan.folds) or {}

    def gap(self, challenger: int, reference: int, columns_apart: float) -> Gap:
        return self.assessment.gap(self._first_ranking + challenger, self._first_ranking + reference, columns_apart)

    def interval_columns(self, model: int) -> float:
        """Return the q of that model's interval."""
        if self.assessment.losses is None:
            return 0
        mse = float(self.assessment.losses.totals[model]) / self.assessment.response.weight
        columns = self.models[model].interval_columns(mse)
        if self.baseline is not None:
            return columns - (self.baseline.df - 1)
        return columns if self.plan.groups else columns + self.models[model].shrunken_df

    @property
    def _first_ranking(self) -> int:
        return len(self.models) + 1 if self.has_deviance else 0

    def _against_baseline(self, model: int, first: int) -> HeldOut:
        assessment, plan, own, baseline = self.assessment, self.plan, first + model, first + len(self.models)
        group = plan.groups.name if plan.groups else None
        record = partial(HeldOut, method=plan.method, description=plan.description, group=group or None)
        if assessment.losses is None:
            return record(n=0, r2=math.nan, low=math.nan, high=math.nan, rmse=math.nan, predicted_r2=math.nan)
        scored, totals = assessment.response, assessment.losses.totals.tolist()
        low, high = assessment.r2_bounds(own, baseline, self.interval_columns(model))
        if extra := _extrapolation_loss(plan.scored_rows, self.models[model].original):
            low -= (1 - r_squared(totals[own], totals[baseline])) * extra / assessment.losses.effective_rows(baseline)
        fold_r2 = [r_squared(float(losses[own]), moments.squares) for moments, losses in assessment.folds.values()]
        return record(
            n=scored.count,
            r2=r_squared(totals[own], totals[baseline]),
            series=plan.method != "time" and assessment.losses.is_ordered,
            low=low,
            high=high,
            rmse=math.sqrt(totals[own] / scored.weight),
            predicted_r2=r_squared(totals[own], scored.squares),
            mean_fold_r2=sum(fold_r2) / len(fold_r2) if plan.folds > 1 and math.isfinite(sum(fold_r2)) else None,
            r2_vs_last=None if self._last_value_loss is None else r_squared(totals[own], self._last_value_loss),
        )

    @cached_property
    def _last_value_loss(self) -> float | None:
        if not isinstance(plan := self.plan, Forward):
            return None
        scored = self.assessment.response
        return previous_value_error(plan, self.models[0].layout.response, scored.mean) * scored.weight


def score(plan: Plan, *models: Model) -> PairedLosses:
    """Make the pass that scores the models, which all forecast the same response."""
    null, mean = shared_null_model(models, plan), models[0].mean_model(plan)
    if null is None:
        # Adjusted R²'s interval needs the training losses, and gathering them now saves a pass.
        training = len(models) == 1 and models[0].leaves_one_out and plan.method not in ("time", "test")
        return PairedLosses(assess(plan, [*models, mean], training=training), models, False)
    loss = partial(_with_deviances, [model.family for model in (*models, null)], mean.layout.response)
    rough = np.repeat([mean.rss, null.response.weight], len(models) + 1)
    return PairedLosses(assess(plan, [*models, mean, null], loss, rough, len(models)), models, True)


def _extrapolation_loss(rows: Rows, model: Model) -> float:
    if rows.count > _MANY_ROWS or not (variables := model.extrapolated):
        return 0.0
    parts = rows.scan.reduce(lambda piece: [np.array([variable.values(piece.batch) for variable in variables])])
    return extrapolation_loss(np.hstack(parts))


def _score_within(plan: Plan, model: Model, effects: Model, has_deviance: bool) -> PairedLosses:
    """Score a model against its absorbed effects alone. The rows of a level share its error, so they count as one."""
    largest = max(model.layout.absorbed, key=len)
    units = Codes.of(largest) if len(largest) >= _FEWEST_UNITS else None
    if not has_deviance:
        return PairedLosses(assess(plan, [model, effects], units=units), [model], False, effects)
    loss = partial(_with_deviances, [model.family] * 2, model.layout.response)
    rough = np.repeat([effects.rss, model.response.weight], 2)
    return PairedLosses(assess(plan, [model, effects, effects], loss, rough, 1, units=units), [model], True, effects)


def shared_null_model(models: Sequence[Model], plan: Plan | None) -> Model | None:
    """Return what deviance is measured against, if the models are of one family. It keeps an offset that they share."""
    if len({model.family.deviance_name for model in models}) > 1:
        return None
    if plan is not None and not all(model.has_finite_deviance(plan) for model in models):
        return None
    fullest = max(models, key=lambda model: model.df)  # whose shape, if the family has one, then serves for all
    return fullest.null_model(plan, offset=len({model.layout.offset for model in models}) == 1)


def _with_deviances(families: Sequence[Family], response: int, block: Block, forecasts: Sequence[Forecast]) -> Array:
    *models, mean, null = forecasts
    y = block.column(response)
    deviances = [
        (null.family or family).deviance(y, each.linear) for family, each in zip(families, (*models, null), strict=True)
    ]
    return np.concatenate([squared_errors(block, [*models, mean]), block.weighted(np.array(deviances))])


def _outcomes(
    families: Mapping[int, Family], held_out: Sequence[ByFold], response: int, all_rows: int, block: Block
) -> dict[int, OutcomesByOdds] | None:
    linear = np.array([each.linear(block) for each in held_out])
    scored = ~np.isnan(linear).any(axis=0)
    y, weights = block.column(response)[scored], None if block.weights is None else block.weights[scored]
    log_odds = {at: family.link.log_odds(linear[at, scored]) for at, family in families.items()}
    return {at: OutcomesByOdds.of(y, each, weights, all_rows) for at, each in log_odds.items()} if len(y) else None

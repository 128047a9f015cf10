"""The pass that scores models on rows that they have not seen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rsquared.core.batch import Array, Indices
from rsquared.core.losses import Gap, Losses, UnitSums
from rsquared.core.merging import merged
from rsquared.core.moments import Moments, Serial, Steps
from rsquared.design.layout import Layout
from rsquared.engine.codes import Codes, Labeller
from rsquared.engine.forecast import Forecast, Forecaster, NeedsRefit, Predictor
from rsquared.engine.passes.rows import Block, Rows
from rsquared.engine.plans import Plan, TestSet, split
from rsquared.wording import quoted

# From a block and each model's forecast, to rows of losses: one for each model, or more.
LossFunction = Callable[[Block, Sequence[Forecast]], Array]
_Gathered = tuple[Losses, UnitSums | None, UnitSums | None]  # by row, by the plan's unit, and by run


def squared_errors(block: Block, forecasts: Sequence[Forecast]) -> Array:
    losses = np.empty((len(forecasts), len(block)))
    for row, forecast in zip(losses, forecasts, strict=True):
        if forecast.squares is None:
            np.square(forecast.error, out=row)
        else:
            row[:] = forecast.squares
    return block.weighted(losses)


@dataclass(frozen=True)
class Worst:
    """The first model's largest loss, of the kind that ranks the models."""

    loss: float
    row: int

    def __add__(self, other: "Worst") -> "Worst":
        return other if other.loss > self.loss else self


@dataclass(frozen=True)
class Unscored:
    """Rows that some model could not predict, and so that none is scored on."""

    count: int
    examples: list[tuple[int, str]]  # a row, and its rarest level

    def __add__(self, other: "Unscored") -> "Unscored":
        return Unscored(self.count + other.count, sorted(self.examples + other.examples)[:3])


@dataclass(frozen=True)
class Assessment:
    """Models are numbered in the order given. `losses` is None if no row could be scored."""

    plan: Plan
    losses: Losses | None
    folds: dict[int, tuple[Moments, Array]]  # of each fold's scored rows: the response, and the total losses
    worst: Worst | None
    unscored: Unscored | None
    serial: Serial | None  # of the first model's training residuals; not for a test set
    training: Losses | None  # if asked for: the squared residuals of the first model and of the baseline

    @property
    def response(self) -> Moments:
        return merged(moments for moments, _ in self.folds.values())

    def gap(self, challenger: int, reference: int, columns: float) -> Gap:
        """`columns` counts those that only one of the two has."""
        if self.losses is None:
            return Gap(np.nan, np.nan, np.nan)
        return self.losses.gap(challenger, reference, self._shared(columns))

    def r2_bounds(self, model: int, baseline: int, columns: float) -> tuple[float, float]:
        """Return the 95% interval for a model's held-out R². `columns` counts its predictors."""
        return self.losses.r2_bounds(model, baseline, self._shared(columns)) if self.losses else (np.nan, np.nan)

    def _shared(self, columns: float) -> float:
        return 0 if isinstance(self.plan, TestSet) else columns  # test rows have no part in each other's fits


def assess(
    plan: Plan,
    models: Sequence[Forecaster],
    loss: LossFunction = squared_errors,
    rough: Array | None = None,
    baseline: int = -1,
    training: bool = False,
    units: Codes | None = None,
) -> Assessment:
    """Score the models, of which the one at `baseline` is the mean. Any after it serve only the `loss` function.

    `rough` is the size of each row of losses' total; by default, the models' training RSS. `training` asks for the
    training losses too. `units` are those within which rows depend on each other, if the plan has none.
    """
    rows, baseline = plan.scored_rows, baseline % len(models)
    rough = np.array([model.rss for model in models]) if rough is None else rough
    units = plan.units or (units if rows is plan.rows else None)
    sums = LossSums.of(rows, units, rough * rows.scan.dataset.size / plan.rows.scan.dataset.size)
    scorer = _LossPass(
        predictors=[model.fold_predictors(plan) for model in models],
        baseline=baseline,
        loss=loss,
        layouts=[model.layout for model in models],
        fitted=None if isinstance(plan, TestSet) else models[0].fitted,
        fitted_baseline=models[baseline].fitted if training else None,
        fold=plan.fold,
        sums=sums,
    )
    try:
        gathered = rows.reduce(scorer, plan.folds)
    except NeedsRefit:  # rows with leverage 1 are rare, so they are only looked for once one has turned up
        for model in models:
            model.refit_high_leverage()
        gathered = rows.reduce(scorer, plan.folds)
    held_out, folds, worst, unscored, serial, trained = gathered
    losses = held_out and sums.finished(rows, models[baseline], held_out, baseline)
    if trained:  # the rows depend on each other in the same way for both
        by_row, by_unit, by_run = trained
        trained = by_row.within(*filter(None, [by_unit, by_run if losses and losses.is_ordered else None]))
    return Assessment(plan, losses, folds, worst, unscored, serial, trained)


def training_losses(rows: Rows, model: Forecaster, baseline: Forecaster, units: Codes | None) -> Losses:
    """Make a pass for the squared residuals of a model, and those of its baseline."""
    sums, fitted = LossSums.of(rows, units, np.array([model.rss, baseline.rss])), (model.fitted, baseline.fitted)
    gathered = rows.reduce(lambda block: sums.of_residuals(block, [weighted_residuals(f, block) for f in fitted]))
    return sums.finished(rows, baseline, gathered)


@dataclass(frozen=True)
class LossSums:
    """Gathers what an interval needs from each block. Unless `units` say how rows depend, it seeks a series."""

    units: Codes | None
    count: int  # of all the rows
    scale: Array | None

    @classmethod
    def of(cls, rows: Rows, units: Codes | None, rough_totals: Array) -> "LossSums":
        return cls(units, rows.scan.tally.used, Losses.scale_for(rows.scan.dataset.size, rough_totals))

    def of_block(self, block: Block, losses: Array, errors: Array, at: Indices | None) -> _Gathered:
        """`at` gives the rows' places in the block, unless they are all of it."""
        by_unit = by_run = None
        if self.units is not None:
            labels = self.units(block.piece)[slice(None) if at is None else at]
            by_unit = UnitSums.of(losses, errors, labels, len(self.units), self.units.ordered)
        if self.units is None or self.units.are_copies:
            by_run = UnitSums.of_runs(losses, errors, block.piece.before, self.count, at)
        return Losses.of(losses, self.scale), by_unit, by_run

    def of_residuals(self, block: Block, residuals: list[Array]) -> _Gathered:
        errors = np.array(residuals)
        return self.of_block(block, errors * errors, errors, None)

    def finished(self, rows: Rows, mean: Forecaster, gathered: _Gathered, baseline: int = 1) -> Losses:
        losses, by_unit, by_run = gathered
        losses = losses.within(by_unit) if by_unit else losses
        # With groupings in the formula, new rows of the known groups are independent however the groups are ordered.
        if by_run is None or any(layout.formula.groupings for layout in rows.design.layouts):
            return losses
        steps = partial(rows.reduce, partial(_steps, mean.layout.response, len(mean.classes)))
        judged = losses.within_if_series(by_run, baseline, steps, rows.is_sorted_by_label)
        return losses if judged is losses or rows.is_tabulated else judged


def _steps(response: int, classes: int, block: Block) -> Steps:
    return Steps.of(np.column_stack([block.x, block.column(response)]), classes)


@dataclass(frozen=True)
class _LossPass:
    predictors: Sequence[Mapping[int, Predictor]]
    baseline: int
    loss: LossFunction
    layouts: list[Layout]
    fitted: Predictor | None
    fitted_baseline: Predictor | None
    fold: Labeller | None
    sums: LossSums

    def __call__(self, block: Block) -> tuple[Any, ...]:
        folds, parts, unscored, residuals = {}, [], [], []
        for k, part in split(self.fold, block):
            if k not in self.predictors[0]:
                continue
            forecasts = [by_fold[k](part) for by_fold in self.predictors]
            residuals = [forecast.residual for forecast in forecasts]
            lost = self.loss(part, forecasts)
            errors = _root_weighted(part, np.array([each.error for each in forecasts[: self.baseline + 1]]))
            if np.isnan(totals := lost.sum(axis=1)).any():
                failed = np.isnan(lost).any(axis=0)
                unscored.append(self._unscored(part.take(np.flatnonzero(failed))))
                part, lost, errors = part.take(np.flatnonzero(~failed)), lost[:, ~failed], errors[:, ~failed]
                totals = lost.sum(axis=1)
            if len(part):
                folds[k] = (Moments.of(part.column(self.layouts[-1].response), part.weights), totals)
                parts.append((lost, errors, part.chosen))
        held_out, worst = self._pooled(block, parts) if parts else (None, None)
        return held_out, folds, worst, merged(unscored), *self._training(block, residuals or [None])

    def _pooled(self, block: Block, parts: list[tuple[Array, Array, Any]]) -> tuple[_Gathered, Worst]:
        """Join the folds' losses, errors and places in the block."""
        losses, errors, chosen = parts[0] if len(parts) == 1 else map(np.hstack, zip(*parts, strict=True))
        ranking = losses[(self.baseline + 1) % len(losses)]  # its deviances if they follow, or else its squares
        at = int(ranking.argmax())
        worst = Worst(float(ranking[at]), int(block.index[at if chosen is None else chosen[at]]))
        return self.sums.of_block(block, losses, errors, chosen), worst

    def _training(self, block: Block, known: list[Any]) -> tuple[Serial | None, _Gathered | None]:
        """`known` has each model's residuals, where its forecast gave them for free."""
        if self.fitted is None:
            return None, None
        residuals = weighted_residuals(self.fitted, block, known[0])
        if self.fitted_baseline is None:
            return Serial.of(residuals), None
        both = [residuals, weighted_residuals(self.fitted_baseline, block, known[-1])]
        return Serial.of(residuals), self.sums.of_residuals(block, both)

    def _unscored(self, failed: Block) -> Unscored:
        assert failed.chosen is not None
        factors = [factor for layout in self.layouts for factor in layout.factors]
        examples = []
        for row, at in zip(failed.index[:3].tolist(), failed.chosen.tolist(), strict=False):
            levels = [(*factor.level_at(failed.piece.batch, at), factor.node.text) for factor in factors]
            _, level, name = min(levels, default=(0, "", ""))
            examples.append((row, name and f"{name} {quoted(level)}"))
        return Unscored(len(failed), examples)


def residual_serial(fitted: Predictor, block: Block, residuals: Array | None = None) -> Serial:
    return Serial.of(weighted_residuals(fitted, block, residuals))


def weighted_residuals(fitted: Predictor, block: Block, residuals: Array | None = None) -> Array:
    return _root_weighted(block, fitted(block).error if residuals is None else residuals)


def _root_weighted(block: Block, errors: Array) -> Array:
    return errors if block.weights is None else errors * np.sqrt(block.weights)

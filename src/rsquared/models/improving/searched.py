"""The search as a model: it is made again, from the start, without each fold."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rsquared.core.batch import Array, Indices
from rsquared.core.families import Family
from rsquared.core.solve import Solution
from rsquared.engine.assess import weighted_residuals
from rsquared.engine.forecast import Forecast, Predictor
from rsquared.engine.passes.progress import progress
from rsquared.engine.passes.rows import Block
from rsquared.engine.plans import Forward, Plan, TestSet
from rsquared.models.base import Model, remembered
from rsquared.models.improving.limits import Caps, StandIns
from rsquared.models.improving.pool import PoolEncoder, TermPool, Terms
from rsquared.models.improving.search import FormulaSearch, TrialFormula
from rsquared.models.improving.shapes import logarithm_of
from rsquared.models.improving.trials import TrainingRows
from rsquared.models.rescaled import Scale

_SPLITS = 5


@dataclass(frozen=True)
class FoundPredictor:
    """A formula that the search found, applied to any rows."""

    encode: PoolEncoder
    terms: Terms
    solution: Solution
    family: Family
    scale: Scale | None
    smear: float
    caps: Caps
    stand_ins: StandIns

    @classmethod
    def of(cls, search: FormulaSearch, found: TrialFormula) -> "FoundPredictor":
        assert found.fit.solution is not None
        limits = Caps.of(search, found), StandIns.of(search.pool, found.terms)
        fit = found.fit.solution, search.rows.family, found.scale, found.smear
        return cls(search.pool.encode, found.terms, *fit, *limits)

    def __call__(self, block: Block) -> Forecast:
        layout, batch = self.encode.layout, self.caps.applied(self.stand_ins.applied(block.batch))
        linear = self.solution.predict(self.encode(self.terms, batch).T) + block.column(layout.offset)
        if self.scale is not None:
            linear = self.scale.back(linear, self.smear)
        mean = self.family.link.mean(linear)
        return Forecast(mean, block.column(layout.response) - mean, linked=linear)


class Searched(Model):
    """`plan` says how the rows depend on each other, which the search respects when it judges a change."""

    name = "search"
    depends_on_filler = False  # its pool of terms is encoded once, for all the folds

    def __init__(self, start: Model, pool: TermPool, least_response: float, plan: Plan | None) -> None:
        super().__init__(start.rows, start.layout)
        self.start, self.pool, self.least_response, self.plan = start, pool, least_response, plan
        self.family = start.family

    @cached_property
    def search(self) -> FormulaSearch:
        return self._search_on(np.arange(len(self.pool.sample.block)))

    @cached_property
    def found(self) -> TrialFormula | None:
        """The formula that all the rows give, or None if that is the start."""
        return self.search.run(self._scales(self.search))

    @property
    def df(self) -> float:
        return len(self.found.fit.basis) if self.found else self.start.df

    @cached_property
    def fitted(self) -> Predictor:
        return FoundPredictor.of(self.search, self.found) if self.found else self.start.fitted

    @cached_property
    def rss(self) -> float:
        return super().rss if self.found else self.start.rss

    @remembered
    def held_out(self, plan: Plan) -> Mapping[int, Predictor]:
        if isinstance(plan, TestSet):
            return {0: self.fitted} if self.found else self.start.held_out(plan)
        predictors = dict(self.start.fold_predictors(plan))
        with progress("Searching without each fold", plan.folds) as report:
            for k, training, _ in self.pool.sample.splits(plan):
                search = self._search_on(training)
                if k in predictors and (found := search.run(self._scales(search))):
                    predictors[k] = FoundPredictor.of(search, found)
                report(k + 1)
        return predictors

    def sampled_residuals(self) -> Array:
        """The sample holds only the start's columns, so this takes a pass."""
        fitted, index = self.fitted, self.rows.sample.block.index
        parts = self.rows.reduce(lambda block: [weighted_residuals(fitted, block)[np.isin(block.index, index)]])
        return np.concatenate(parts)

    def tuned_by(self, plan: Plan) -> "Searched":
        return Searched(self.start, self.pool, self.least_response, plan)

    def mean_model(self, plan: Plan) -> Model:
        return self.start.mean_model(plan)

    def null_model(self, plan: Plan | None, offset: bool) -> Model | None:
        return self.start.null_model(plan, offset)

    def _search_on(self, taken: Indices) -> FormulaSearch:
        block, layout = self.pool.sample.block.take(taken), self.layout
        rows = TrainingRows(block.column(layout.response), block.weights, block.column(layout.offset), self.family)
        if self._units is not None:
            rows = _split(rows, self._units[taken], isinstance(self.plan, Forward))
        return FormulaSearch(self.pool, rows, taken)

    @cached_property
    def _units(self) -> Array | None:
        """Each sampled row's time or group, if it has one."""
        plan = self.plan
        labeller = plan.time if isinstance(plan, Forward) else getattr(plan, "unit", None)
        return self.pool.sample.labels(plan, labeller) if plan is not None and labeller is not None else None

    def _scales(self, search: FormulaSearch) -> list[Scale]:
        """List the scales worth trying for the response: a root and a logarithm, if it is an amount."""
        y, response = search.rows.y, self.layout.formula.response
        if not self.family.is_linear or self.layout.offset is not None or self.least_response < 0 or Scale.of(response):
            return []
        if np.isin(y, (y.min(), y.max())).all() or not logarithm_of("", y, self.least_response):
            return []
        return [Scale(response, None, 0.0), Scale(response, 1.0, float(self.least_response == 0))]


def _split(rows: TrainingRows, labels: Array, in_order: bool) -> TrainingRows:
    """Give the rows splits that hold out whole groups, or blocks of the later half in turn."""
    units = np.unique(labels, return_inverse=True)[1]
    count = int(units.max()) + 1
    if in_order:
        units = np.maximum(units * 4 * _SPLITS // count - 2 * _SPLITS + 1, 0)
        sides = [(units < k, units == k) for k in range(1, 2 * _SPLITS + 1)]
    else:
        sides = [(units % _SPLITS != k, units % _SPLITS == k) for k in range(_SPLITS)]
    splits = [(np.flatnonzero(train), np.flatnonzero(test)) for train, test in sides if train.any() and test.any()]
    return replace(rows, splits=splits, units=units) if splits else rows

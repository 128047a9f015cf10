"""What a GLM with absorbed or random effects takes from the plain GLM, and from its own predictions."""

from collections.abc import Iterator
from functools import cached_property, partial

from rsquared.engine.plans import Plan
from rsquared.models.base import Model
from rsquared.models.glm import Glm
from rsquared.models.likelihood import FitTotals, LikelihoodModel
from rsquared.results.record import Note


class GroupedGlm(LikelihoodModel):
    plain: Glm  # without the effects; it checks the response, and names the baselines

    def mean_model(self, plan: Plan) -> Model:
        return self.plain.mean_model(plan)

    def null_model(self, plan: Plan | None, offset: bool) -> Model | None:
        return self.plain.null_model(plan, offset)

    @property
    def null_deviance(self) -> float:
        return self.plain.null_deviance

    @cached_property
    def totals(self) -> FitTotals:
        return self.rows.reduce(partial(FitTotals.of_predictor, self.layout, self.family, self.fitted))

    def notes(self) -> Iterator[Note]:
        yield from super().notes()
        yield from self.totals.notes(self.layout, self.family)

"""Choosing the terms of a GLM by deviance, with the folds and the rules of least squares."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rsquared.core.batch import Array
from rsquared.core.families import Family
from rsquared.core.subsets.refitting import best_subsets, remembering, stepwise_subsets
from rsquared.core.subsets.search import OnProgress
from rsquared.engine.choosing.searches import FoldSearches, SearchResult
from rsquared.engine.forecast import Predictor
from rsquared.engine.passes.rows import Block
from rsquared.engine.plans import Plan, TestSet
from rsquared.errors import FormulaError
from rsquared.models.base import Model, remembered
from rsquared.models.glm import GlmPredictor
from rsquared.models.glm_faults import common_theta_note
from rsquared.models.selection import Selection
from rsquared.models.subset_glms import DevianceFits, in_memory, subset_glms
from rsquared.results.record import Note


@dataclass(frozen=True)
class DevianceSearches(FoldSearches):
    """A search by deviance among `Observations`. The best subsets of the working problem are its first guesses."""

    family: Family

    is_small = False

    @property
    def is_worth_threads(self) -> bool:
        """Subsets with classes are fitted one by one, in steps that are too short for threads unless rows are many."""
        return not self.family.has_classes or self.count > 3000

    def search(self, summary: Any, budget: float, on_progress: OnProgress = lambda work: True) -> SearchResult:
        glms, told = subset_glms(self.family, self.terms, summary), 0.0
        problem, method = (remembering(glms.deviances), self.terms, self.rules.kept, self.rules.most), self.rules.method
        if method != "exact":
            members = stepwise_subsets(*problem, method == "forward")
            return SearchResult(glms.fits(members), 1, False, glms.work)

        def go_on() -> bool:
            nonlocal told
            since, told = glms.work - told, glms.work
            return on_progress(since) and glms.work < budget

        guesses = super().search(glms.working, budget / 10, on_progress).fits.members  # Lawless and Singhal (1978)
        if self.family.has_classes:  # no one least-squares problem stands for their likelihood
            guesses[: self.rules.most + 1] = stepwise_subsets(*problem, forward=True)
        members, finished = best_subsets(*problem, guesses, go_on)
        return SearchResult(glms.fits(members), len(members) if finished else 1, finished, glms.work)


class GlmSelection(Selection):
    """The rows are held in memory, because each subset needs a fit of its own."""

    def _prepared(self) -> tuple[FoldSearches, Any, Callable[[Sequence[int]], Any]]:
        if not self.intercept:
            raise FormulaError(f'Subsets of a {self.family.label} model need an intercept. Drop "0 +" or "- 1".')
        data = in_memory(self.rows, self.layout, self.family, self.plan.fold if self.plan else None)
        searches = DevianceSearches(self.candidates.terms, True, self.rules, len(data.y), self.family)
        return searches, data, lambda places: data.within(tuple(self._folds[place] for place in places))

    def _most_repeats(self) -> int:
        return 1

    @property
    def fits(self) -> DevianceFits:
        assert isinstance(self.found.fits, DevianceFits)
        return self.found.fits

    @property
    def fitted(self) -> Predictor:
        return self._predictor(self.fits, self.choice)

    def held_out(self, plan: Plan) -> Mapping[int, Predictor]:
        if isinstance(plan, TestSet):
            return {0: self.fitted}
        return {fold: self._predictor(*choice) for fold, choice in self.choices_by_fold.items()}

    def heldout_by_subset(self) -> dict[str, list[float]]:
        totals = np.sum([self._fits[t].both_losses(self._rows(scored)) for t, scored in self._outer], axis=0)  # type: ignore[attr-defined]
        r2 = 1 - totals[:, :-1] / np.where(totals[:, -1:] > 0, totals[:, -1:], np.nan)
        return dict(zip(("heldout_r2", "heldout_deviance_r2"), r2.tolist(), strict=True))

    def figures_of(self, subset: int) -> dict[str, float]:
        return {"rss": float(self.fits.squares[subset]), "loglik": self.fits.loglik(subset)}

    @property
    def null_deviance(self) -> float:
        return self.fits.null_deviance

    def mean_model(self, plan: Plan) -> Model:
        return self._for_baselines(plan).mean_model(plan)

    def null_model(self, plan: Plan | None, offset: bool) -> Model | None:
        return self._for_baselines(plan).null_model(plan, offset)

    def report_notes(self) -> Iterator[Note]:
        if self.fits.separated[self.choice]:
            yield Note(
                "separation",
                "The chosen terms fit some rows exactly (separation), so some coefficients have no finite value. "
                "Held-out predictions use a faint ridge penalty wherever that happens.",
            )
        if math.isnan(self.fits.constant):
            cause = f"{self.layout.response_name} {self.family.no_likelihood}"
            yield Note("undefined", f"AIC and BIC are undefined: {cause}. As criteria, they use the scaled deviance.")
        if self.family.has_shape:
            yield common_theta_note(self.fits.family)

    def _for_baselines(self, plan: Plan | None) -> Model:
        """Return the simplest model that has the same null model, which needs every term only for a shape."""
        return self.model_of(np.full(len(self.candidates.names), self.family.has_shape), plan)

    def _predictor(self, fits: Any, subset: int) -> GlmPredictor:
        return GlmPredictor(self.layout, fits.family, fits.estimate(subset))


class ClassSelection(GlmSelection):
    """The response has several classes, so the chosen terms predict as a model of their own."""

    def _prepared(self) -> tuple[FoldSearches, Any, Callable[[Sequence[int]], Any]]:
        null = self._for_baselines(None)  # which refuses too many classes before any search
        self.classes, self.response = null.classes, null.response
        return super()._prepared()

    def actual(self, block: Block) -> Array:
        return self._chosen_model.actual(block)

    @property
    def fitted(self) -> Predictor:
        return self._chosen_model.fitted

    def held_out(self, plan: Plan) -> Mapping[int, Predictor]:
        chosen = {0: self.chosen} if isinstance(plan, TestSet) else self.chosen_by_fold
        return {k: self._fits_in_folds(plan, tuple(members))[k] for k, members in chosen.items()}

    @cached_property
    def _chosen_model(self) -> Model:
        return self.model_of(self.chosen, None)

    @remembered
    def _fits_in_folds(self, plan: Plan, members: tuple[bool, ...]) -> Mapping[int, Predictor]:
        return self.model_of(np.array(members), plan).held_out(plan)

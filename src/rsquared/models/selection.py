"""Choosing terms as a model: the search and the choice of size are both made again without each fold."""

import math
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from rsquared.core.batch import Array, Mask
from rsquared.core.measures import gaussian_loglik, r_squared
from rsquared.core.subsets.fits import SubsetFits, simplest_within_noise
from rsquared.core.summary import Summary
from rsquared.core.summary_stack import SummaryStack
from rsquared.design.layout import Layout
from rsquared.engine.choosing.candidates import Candidates
from rsquared.engine.choosing.searches import FoldSearches, SelectionRules
from rsquared.engine.forecast import Predictor
from rsquared.engine.passes.rows import Block, Rows
from rsquared.engine.plans import TIME_BLOCKS, Forward, Plan, RandomFolds, TestSet
from rsquared.engine.series import chance_gain
from rsquared.models.base import Model
from rsquared.models.linear_predictors import LinearPredictor
from rsquared.models.spec import ModelSpec

# More folds than this are bundled for the choice of size, or the searches would number their square.
_BUNDLES = TIME_BLOCKS + 1
_FEWEST_REPEATS, _MOST_REPEATS = 10, 50
_ROUND = 5  # repeats, which are searched together
_REPEATS_WORK = 5e9  # operations, which take about a second
_SEED_STEP = 2**40  # so that nearby seeds share no repeat


class _Split(NamedTuple):
    """The folds that train and those that are scored, by their places among the folds that have rows."""

    training: tuple[int, ...]
    scored: tuple[int, ...]


class _FoldLosses(NamedTuple):
    """How the subsets that were found without each fold did on it."""

    losses: Array  # (subsets, folds), with a last row for all the terms
    ranks: Array  # each subset's mean over the folds
    baseline: float = math.nan  # the total loss of the training rows' mean

    @classmethod
    def of(cls, folds: list[tuple[SubsetFits, Summary]]) -> "_FoldLosses":
        losses = np.column_stack([fits.losses(scored) for fits, scored in folds])
        return cls(losses, np.mean([fits.parameters for fits, _ in folds], axis=0))


def _simplest(repeats: list[_FoldLosses], chance: float = 0) -> int:
    losses = np.array([repeat.losses[:-1] for repeat in repeats])
    return simplest_within_noise(losses, np.mean([repeat.ranks for repeat in repeats], axis=0), chance)


def _is_settled(repeats: list[_FoldLosses]) -> bool:
    """Say whether 39 of 40 bootstrap samples of the repeats make the same choice."""
    if len(repeats) < _FEWEST_REPEATS:
        return False
    samples = np.random.default_rng(0).integers(len(repeats), size=(40, len(repeats)))
    return np.bincount([_simplest([repeats[i] for i in sample]) for sample in samples]).max() >= 39


class Selection(Model):
    """The search and the choice of a subset. `plan` gives the folds that the size is chosen on, if there are any."""

    name = "best subset"

    def __init__(
        self, rows: Rows, spec: ModelSpec, candidates: Candidates, rules: SelectionRules, plan: Plan | None
    ) -> None:
        super().__init__(rows, candidates.layout)
        self.spec, self.family, self.candidates, self.rules, self.plan = spec, spec.family, candidates, rules, plan
        self.intercept = candidates.has_intercept(candidates.summary(rows.summary))
        self._folds = list(plan.summaries) if plan else []
        self._searches, whole, self._rows = self._prepared()
        self._scored = cache(self._rows)
        self._outer = self._splits([[place] for place in range(len(self._folds))])
        self._inner = self._inner_splits() if rules.criterion == "heldout" else {}
        # Two folds share the one search that leaves out both.
        sets = sorted({split.training for splits in (self._outer, *self._inner.values()) for split in splits})
        parts: list[Callable[[], Any]] = [lambda: whole, *(partial(self._rows, training) for training in sets)]
        (self.found, *in_folds), self.interrupted = self._searches.run(parts)
        self.folds_finished = all(found.finished for found in in_folds)
        self._fits = {training: found.fits for training, found in zip(sets, in_folds, strict=True)}

    def _prepared(self) -> tuple[FoldSearches, Any, Callable[[Sequence[int]], Any]]:
        """Return the search, all the rows as it takes them, and what gives those of the folds at some places."""
        whole = self.candidates.summary(self.rows.summary)
        parts = [self.candidates.summary(part) for part in self.plan.summaries.values()] if self.plan else [whole]
        searches = FoldSearches(self.candidates.terms, self.intercept, self.rules, whole.count)
        return searches, whole, SummaryStack.of(parts).merged

    @cached_property
    def choice(self) -> int:
        """The place of the chosen subset among those found."""
        if self.rules.criterion == "heldout" and self._outer:
            return _simplest(self.repeats, self.chance_gain)
        return self._choose(self.found.fits, [])

    @cached_property
    def repeats(self) -> list[_FoldLosses]:
        """The losses on the plan's folds, and on fresh sets of random folds until the choice is settled."""
        assert self.plan is not None
        repeats = [self._losses(self._outer)._replace(baseline=self._baseline(self.plan.summaries))]
        most = self._most_repeats()
        while len(repeats) < most and not _is_settled(repeats):
            repeats += self._repeated(range(len(repeats), min(len(repeats) // _ROUND * _ROUND + _ROUND, most)))
        return repeats

    @property
    def chosen(self) -> Mask:
        return self.found.fits.members[self.choice]

    @cached_property
    def choices_by_fold(self) -> dict[int, tuple[SubsetFits, int]]:
        """What the search finds in the rows that train each fold, and the place of the choice that is made there."""
        found = {place: self._fits[training] for training, (place,) in self._outer}
        return {self._folds[at]: (fits, self._choose(fits, self._inner.get(at, []))) for at, fits in found.items()}

    @property
    def chosen_by_fold(self) -> dict[int, Mask]:
        return {fold: fits.members[choice] for fold, (fits, choice) in self.choices_by_fold.items()}

    def heldout_by_subset(self) -> dict[str, list[float]]:
        """Return each subset's held-out R² when every fold makes its own search and, last, that of all the terms."""
        losses = np.sum([repeat.losses.sum(axis=1) for repeat in self.repeats], axis=0)
        baseline = sum(repeat.baseline for repeat in self.repeats)
        return {"heldout_r2": [r_squared(loss, baseline) for loss in losses.tolist()]}

    def figures_of(self, subset: int) -> dict[str, float]:
        """Return the RSS and the log-likelihood of one of the subsets that were found."""
        rss = float(self.found.fits.rss[subset])
        return {"rss": rss, "loglik": gaussian_loglik(rss, self.n, self.rows.log_weights)}

    def model_of(self, members: Mask, plan: Plan | None) -> Model:
        """Return the plain model of some of the terms."""
        return replace(self.spec, layout=self.layout_of(members)).fit(plan.rows if plan else self.rows, plan, 0)

    @cached_property
    def rss(self) -> float:
        return self.figures_of(self.choice)["rss"]

    @property
    def df(self) -> int:
        return int(self.found.fits.parameters[self.choice])

    @property
    def fitted(self) -> Predictor:
        return replace(LinearPredictor.of(self.rows.summary, self.layout_of(self.chosen)), checks_rows=False)

    def held_out(self, plan: Plan) -> Mapping[int, Predictor]:
        chosen = {0: self.chosen} if isinstance(plan, TestSet) else self.chosen_by_fold
        return {k: LinearPredictor.of(rows, self.layout_of(chosen[k])) for k, rows in plan.training_summaries.items()}

    def tuned_by(self, plan: Plan) -> "Selection":
        return type(self)(plan.rows, self.spec, self.candidates, self.rules, plan)

    def interval_columns(self, mse: float) -> float:
        return len(self.layout.columns)

    def _splits(self, parts: list[list[int]]) -> list[_Split]:
        """Apply the plan's way of holding out to these parts."""
        if self.plan is None or len(parts) < 2:
            return []
        training = self.plan.training(dict(enumerate(parts)))
        return [_Split(tuple(sorted(places)), tuple(parts[i])) for i, places in training.items()]

    def _inner_splits(self) -> dict[int, list[_Split]]:
        """List, for each fold, the splits among the folds that train it."""
        count = len(self._folds)
        bundles = [list(range(first, count, _BUNDLES)) for first in range(min(count, _BUNDLES))]
        inner: dict[int, list[_Split]] = {}
        for training, scored in self._splits(bundles):
            inner |= dict.fromkeys(scored, self._splits([bundle for bundle in bundles if bundle[0] in training]))
        return inner

    @cached_property
    def chance_gain(self) -> float:
        """What one column of an unrelated series would usually gain, if the rows are a series."""
        if not isinstance(self.plan, Forward) or self.rules.criterion != "heldout" or not self._outer:
            return 0.0
        likely = self.model_of(self.found.fits.members[_simplest(self.repeats)], None)
        return chance_gain(self.plan, likely.fitted, likely.df)

    def _choose(self, fits: SubsetFits, splits: list[_Split]) -> int:
        if self.rules.criterion != "heldout":
            return fits.best_by(self.rules.criterion)
        if not splits:
            return fits.best_by(self.rules.fallback)
        return _simplest([self._losses(splits)], self.chance_gain)

    def _losses(self, splits: list[_Split]) -> _FoldLosses:
        return _FoldLosses.of([(self._fits[split.training], self._scored(split.scored)) for split in splits])

    def _most_repeats(self) -> int:
        """Count the sets of folds that are worth their time: 1, unless the folds are random and the data is small."""
        plan, folds = self.plan, len(self._folds)
        if not (plan and isinstance(plan.fold, RandomFolds) and folds < (len(plan.units or ()) or self.rows.count)):
            return 1
        if self.rules.criterion != "heldout" or self.interrupted or not self.folds_finished:
            return 1
        # Each repeat takes a pass, and in each fold a search and some algebra.
        width = len(self.layout.columns)
        work = 300 * self.rows.count * (width + 10) + folds * (self.found.work + 30 * (width + 30) ** 3)
        affordable = int(_REPEATS_WORK // work)
        return min(affordable, _MOST_REPEATS) if affordable >= 3 else 1

    def _repeated(self, numbers: range) -> list[_FoldLosses]:
        """Return the losses on some fresh sets of random folds."""
        assert self.plan is not None and isinstance(self.plan.fold, RandomFolds)
        plan, drawn = copy(self.plan), []
        for number in numbers:
            plan.fold = replace(self.plan.fold, seed=self.plan.fold.seed + number * _SEED_STEP)
            drawn.append(plan.by_fold(Block.summary))
        scored = [{k: self.candidates.summary(part) for k, part in parts.items()} for parts in drawn]
        training = [rows for parts in scored for rows in plan.training(parts).values()]
        searched = iter(self._searches.search_each(training))
        losses = [_FoldLosses.of([(next(searched).fits, rows) for rows in parts.values()]) for parts in scored]
        return [each._replace(baseline=self._baseline(parts)) for each, parts in zip(losses, drawn, strict=True)]

    def _baseline(self, parts: dict[int, Summary]) -> float:
        assert self.plan is not None
        response = self.layout.response
        return sum(parts[k].squares(response, rows.means[response]) for k, rows in self.plan.training(parts).items())

    def layout_of(self, members: Mask) -> Layout:
        layout = self.layout.with_terms(np.flatnonzero(members).tolist())
        return layout.with_intercept() if self.intercept else layout

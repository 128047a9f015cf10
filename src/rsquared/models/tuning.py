"""Fitting with a penalty, whose strength is given or else chosen by cross-validation within the training rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from rsquared.core.batch import Array, Indices
from rsquared.core.estimate import Estimate, level_only
from rsquared.core.families import Family
from rsquared.core.merging import merged
from rsquared.core.multipass import Passes, adapted, together
from rsquared.core.penalties import Penalty, Shrinker, path_losses
from rsquared.core.summary import Summary
from rsquared.engine.nested_folds import CellSet, NestedFolds, Observations
from rsquared.engine.passes.workers import on_threads
from rsquared.errors import DataError
from rsquared.models.irls import IrlsResult, irls, maximise

_PER_DECADE = 12  # strengths
_GLM_PER_DECADE = 5  # each takes passes of its own
_FURTHER_DECADES = 8  # the most by which a grid grows while its error still falls
_ROUGH = 1e-2  # a last Newton step this small leaves an error too small to sway the choice
_COLUMNS_FOR_THREADS = 80  # with fewer, threads only wait for Python's lock
_COLUMNS_TO_SCREEN = 100
_NEAR = 0.9  # the share of the pull that would give a column a slope, from which it is included
_HOPELESS = 1.25  # a GLM's path ends when its error is this many times the least


@dataclass(frozen=True)
class TuningPath:
    """From the strongest penalty to the weakest."""

    strengths: Array
    errors: Array  # the mean deviance, which for least squares is the squared error, of the tuning folds
    slopes: Array  # (strengths, columns), from all the training rows; a fold's may end at the best


def _best(errors: Array) -> int:
    """Return the position of the least error. Of strengths that tie to six digits, it is the strongest."""
    return int(np.argmax(errors <= errors.min() * (1 + 1e-6) + 1e-14 * errors[0]))


def _further(strengths: Array, errors: Array) -> Array:
    """Return a decade of weaker strengths if the error is still falling at the grid's end, and otherwise none."""
    if len(errors) < 2 or _best(errors) < len(errors) - 1:
        return strengths[:0]
    step = strengths[-1] / strengths[-2]
    return strengths[-1] * step ** np.arange(1, round(-1 / math.log10(step)) + 1)


@dataclass
class SquaresTuning:
    """The search for one training set's strength in least squares. It has an error for each strength tried so far."""

    summary: Summary
    penalty: Penalty
    shrinker: Shrinker
    strengths: Array
    errors: Array

    @classmethod
    def begun(cls, folds: NestedFolds, penalty: Penalty, cells: CellSet) -> "SquaresTuning":
        summary = folds.summary(cells)
        if 0 < penalty.l1_ratio < 1:
            # The absolute part of the penalty grows with y's unit and the squared part does not, so one strength can
            # tune both only if y is standardised, as glmnet does (Friedman, Hastie and Tibshirani, 2010).
            deviation = math.sqrt(summary.squares(len(summary.shift) - 1) / summary.weight)
            penalty = replace(penalty, response_scale=deviation or 1.0)
        shrinker = penalty.on(summary)
        return cls(summary, penalty, shrinker, shrinker.strengths(summary, _PER_DECADE), np.empty(0))

    @property
    def untried(self) -> Array:
        return self.strengths[len(self.errors) :]


@dataclass(frozen=True)
class Shrunk:
    result: IrlsResult
    strength: float
    shrinker: Shrinker
    path: TuningPath | None


def shrink(
    folds: NestedFolds, family: Family, penalty: Penalty, cells: CellSet, tuned: SquaresTuning | None = None
) -> Passes[Shrunk]:
    """Fit some cells. `tuned` is for least squares whose tuning was done beforehand, with that of other cells."""
    strength, path, near = penalty.strength, None, None
    if strength is None and family.is_linear:
        tuned = tuned or tune_squares(folds, penalty, [cells])[cells]
        summary, shrinker, best = tuned.summary, tuned.shrinker, _best(tuned.errors)
        count = len(tuned.errors) if cells is None else best + 1  # only the whole fit's path is reported
        path = TuningPath(tuned.strengths, tuned.errors, shrinker.path(summary, tuned.strengths[:count]))
        strength, near = float(path.strengths[best]), replace(level_only(summary, None), slopes=path.slopes[best])
    else:
        shrinker = penalty.on(folds.summary(cells))
    if strength is None:
        path, estimates = yield from _glm_path(folds, family, penalty, cells)
        strength, near = float(path.strengths[_best(path.errors)]), estimates[_best(path.errors)]
    result = yield from maximise(folds, family, cells, partial(shrinker.solve, strength), near, may_separate=False)
    df = shrinker.df(strength, result.working, result.estimate.slopes)
    return Shrunk(replace(result, estimate=replace(result.estimate, df=df)), strength, shrinker, path)


def has_variety(folds: NestedFolds, family: Family, cells: CellSet) -> bool:
    """Whether a finite intercept fits these rows: they are not all failures, say."""
    response = folds.response(cells)
    return response.squares > 0 or response.mean not in family.bounds


def _splits(folds: NestedFolds, cells: CellSet) -> list[tuple[CellSet, CellSet]]:
    if not (splits := folds.tuning_splits(cells)):
        raise DataError(
            "There are too few rows, groups or times to tune the penalty inside each fold. Give a `--strength`."
        )
    return splits


def tune_squares(folds: NestedFolds, penalty: Penalty, sets: Sequence[CellSet]) -> dict[CellSet, SquaresTuning]:
    """Tune least squares within each of several training sets.

    The rows that tune fold i's penalty on fold j are often those that tune fold j's on fold i. Their path is then
    followed once, through the strengths of both, and each fold sees only its own.
    """
    _ = folds.summaries  # the pass that finds them cannot be made from a worker
    mapper = on_threads if len(folds.layout.columns) >= _COLUMNS_FOR_THREADS else map
    tunings = dict(zip(sets, mapper(partial(SquaresTuning.begun, folds, penalty), sets), strict=True))

    def losses(shared: tuple[CellSet, Penalty]) -> dict[CellSet, tuple[Array, float]]:
        training, found = folds.summary(shared[0]), {}
        grid = np.unique(np.concatenate([tunings[cells].untried for cells in scoring[shared]]))
        path = shared[1].on(training).path(training, grid[::-1], ends.get(shared))[::-1]
        ends[shared] = path[0].copy()
        for cells, others in scoring[shared].items():
            own, scored = path[np.searchsorted(grid, tunings[cells].untried)], folds.summary(others)
            found[cells] = path_losses(own, training, scored), scored.weight
        return found

    scoring: dict[tuple[CellSet, Penalty], dict[CellSet, CellSet]] = {}
    ends: dict[tuple[CellSet, Penalty], Array] = {}  # the slopes from which a path goes on, if its grid grows
    for further in reversed(range(_FURTHER_DECADES + 1)):
        scoring.clear()
        for cells, tuning in tunings.items():
            for fitted, scored in _splits(folds, cells) if len(tuning.untried) else ():
                scoring.setdefault((fitted, tuning.penalty), {})[cells] = scored
        for cells, (total, weight) in (merged(mapper(losses, list(scoring))) or {}).items():
            tuning = tunings[cells]
            tuning.errors = np.append(tuning.errors, total / weight)
            if further:
                tuning.strengths = np.append(tuning.strengths, _further(tuning.strengths, tuning.errors))
    return tunings


def _glm_path(
    folds: NestedFolds, family: Family, penalty: Penalty, cells: CellSet
) -> Passes[tuple[TuningPath, list[Estimate]]]:
    # Where no tuning fold can be fitted, nothing speaks for a slope, and the strongest penalty is taken.
    splits = [split for split in _splits(folds, cells) if has_variety(folds, family, split[0])]
    sets, scored = [*(fitted for fitted, _ in splits), cells], [each for _, each in splits]
    shrinkers = [penalty.on(folds.summary(each)) for each in sets]
    weight = sum(folds.response(each).weight for each in scored) or 1
    flat = yield from irls(family, cells, level_only, None, may_separate=False)
    strengths = shrinkers[-1].strengths(flat.working, _GLM_PER_DECADE)
    weakest = strengths[-1] / 10**_FURTHER_DECADES
    last, estimates, errors = flat.estimate, [flat.estimate] * len(splits), []
    own: list[Estimate] = []
    while len(own) < len(strengths):
        strength = float(strengths[len(own)])
        fits = [partial(_rough_fit, family, strength, *each) for each in zip(sets, shrinkers, strict=True)]
        whole = yield from fits[-1](last)
        # From one strength to the next a fold moves much as the whole does, so one step from there is often enough.
        move, last = whole.step_from(last), whole
        estimates = yield from together([fit(_moved(start, move)) for fit, start in zip(fits, estimates, strict=False)])
        errors.append((yield partial(_deviance, family, list(zip(scored, estimates, strict=True)))) / weight)
        own.append(whole)
        if errors[-1] > _HOPELESS * min(errors):
            break
        if len(own) == len(strengths) and strength > weakest:
            strengths = np.append(strengths, _further(strengths, np.array(errors))[:1])
    return TuningPath(strengths[: len(own)], np.array(errors), np.array([each.slopes for each in own])), own


def _rough_fit(
    family: Family, strength: float, cells: CellSet, shrinker: Shrinker, start: Estimate
) -> Passes[Estimate]:
    """Of many columns, the steps see only those that have a slope or are pulled towards one. A pass checks the rest."""
    if not shrinker.l1_ratio or len(start.slopes) < _COLUMNS_TO_SCREEN:
        return (yield from irls(family, cells, partial(shrinker.solve, strength), start, _ROUGH, False)).estimate
    estimate, is_near = start, start.slopes != 0
    resistance = strength * shrinker.weight * shrinker.l1_ratio * shrinker.divisors
    while True:
        pulls = np.abs((yield partial(_pulls, family, cells, shrinker.means, estimate))) / resistance
        if estimate is not start and not (pulls[~is_near] > 1).any():
            return estimate
        is_near |= pulls > _NEAR
        near = np.flatnonzero(is_near)
        solver = partial(replace(shrinker, scales=shrinker.scales[near]).solve, strength)
        steps = irls(family, cells, solver, _among(near, estimate), _ROUGH, may_separate=False)
        found = (yield from adapted(steps, partial(_on_columns, near))).estimate
        centre, slopes = (np.bincount(near, each, len(is_near)).astype(float) for each in (found.centre, found.slopes))
        estimate = Estimate(centre, found.level, slopes, math.nan)


def _among(columns: Indices, estimate: Estimate) -> Estimate:
    return Estimate(estimate.centre[columns], estimate.level, estimate.slopes[columns], math.nan)


def _on_columns(columns: Indices, work: Callable[[Observations], Any], data: Observations) -> Any:
    return work(data.of_columns(columns))


def _pulls(family: Family, cells: CellSet, means: Array, estimate: Estimate, data: Observations) -> Array:
    """Return the gradient of the log-likelihood along each column, taken about its mean."""
    used = estimate.slopes.nonzero()[0]
    is_sparse = len(used) < len(means) / 4  # so that picking its columns is quicker than using them all
    linear = _among(used, estimate).predict(data.of_columns(used).x) if is_sparse else estimate.predict(data.x)
    scores = data.weighted(family.score(data.y, data.plus_offset(linear)))
    if cells is not None:
        scores = np.where(data.is_within(cells), scores, 0)
    return np.dot(scores, data.x) - scores.sum() * means


def _moved(estimate: Estimate, move: Estimate) -> Estimate:
    """Return the estimate after the move, or as it is if a slope would change sign: the path bends there."""
    slopes = estimate.slopes + move.slopes
    if (slopes * estimate.slopes < 0).any():
        return estimate
    return replace(estimate, level=estimate.level + float(move.predict(estimate.centre)), slopes=slopes)


def _deviance(family: Family, folds: list[tuple[CellSet, Estimate]], data: Observations) -> float:
    parts = ((data.within(cells), estimate) for cells, estimate in folds)
    return sum(part.total(family.deviance(part.y, part.plus_offset(e.predict(part.x)))) for part, e in parts)

"""How good are these predictions?"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

from rsquared.analysis.compare.verdicts import rank, verdict
from rsquared.analysis.pictures.score import ScorePictures
from rsquared.core.accuracy import Accuracy
from rsquared.core.discrimination import OutcomesByOdds
from rsquared.core.losses import Losses
from rsquared.core.measures import adjusted, r_squared
from rsquared.core.merging import merged
from rsquared.core.moments import Moments
from rsquared.design.variables import level_name
from rsquared.engine.codes import Codes, TimeColumn
from rsquared.engine.given_predictions import Measured, ScoredColumns, measure
from rsquared.engine.identifiers import is_sorted_by_label
from rsquared.engine.passes.scan import Scan
from rsquared.errors import DataError, LimitError
from rsquared.results.compare import ComparedModel, Comparison
from rsquared.results.heldout import HeldOut
from rsquared.results.record import Note, Records
from rsquared.results.score import AgainstBaseline, AllRows, GroupScore, Score, Scores
from rsquared.sources.dataset import Source
from rsquared.wording import listed, quoted

MOST_GROUPS = 10_000
_MOST_SUMS = 5_000_000  # one for each pair of a group of `by` and a unit


@dataclass
class ScoredTable:
    """The rows to score. `scan` has those with every prediction, and `all_rows` those that lack some too."""

    source: Source
    scan: Scan
    all_rows: Scan
    columns: ScoredColumns
    by: str | None = None
    group: str | None = None
    time: str | None = None

    def unpredicted(self) -> tuple[Moments | None, ...]:
        """Return, for each set of predictions, the actual values of the rows that it leaves blank, if there are any."""
        nothing = (None,) * len(self.columns.predicted)
        if self.scan.tally.missing.keys().isdisjoint(self.columns.predicted):
            return nothing
        return merged(self.all_rows.stream(self.columns.unpredicted)) or nothing

    @cached_property
    def units(self) -> list[Codes]:
        units = [Codes.learn(self.all_rows, self.group, "--group")] if self.group else []
        if self.time:
            units.append(TimeColumn(self.time).runs(self.all_rows))
            if len(units[-1]) < 2:
                raise DataError(f"`--time` needs at least two different values, but {quoted(self.time)} has one.")
        return units

    def measure(self, baselines: Sequence[float] = (), by: Codes | None = None) -> list[Measured]:
        """Measure the rows that have every prediction."""
        return measure(self.scan, self.columns, self.units, self._is_sorted_by_label, baselines, by)

    @cached_property
    def _is_sorted_by_label(self) -> Callable[[], bool]:
        return cache(partial(is_sorted_by_label, self.source))

    def measure_all_rows(self) -> Measured:
        """Measure every row, with the mean of the actual values standing in for each missing prediction."""
        mean = self.all_rows.reduce(self.columns.actual_moments).mean
        return measure(self.all_rows, replace(self.columns, stand_in=mean), self.units, self._is_sorted_by_label)[0]

    def outcomes(self, actual: Moments) -> OutcomesByOdds | None:
        """Return the outcomes by their predicted odds, if they are 0 and 1 and the predictions are probabilities."""
        if not (actual.squares and math.isclose(actual.squares, actual.weight * actual.mean * (1 - actual.mean))):
            return None
        outcomes, faults = self.scan.reduce(partial(self.columns.outcomes, actual.count))
        return None if faults else outcomes

    def series_notes(self, losses: Losses) -> list[Note]:
        if self.units or not losses.units:
            return []
        message = (
            "Neighbouring rows are alike, so the interval is the wider one for a series. If they are repeated "
            "subjects, pass `--group`. If their order means nothing, shuffle them."
        )
        return [Note("ordered_rows", message)]


def score_one(table: ScoredTable, p: int | None, baseline: float | None) -> Score:
    scan, columns = table.scan, table.columns
    (((accuracy,), losses),) = table.measure([] if baseline is None else [baseline])
    (unpredicted,) = table.unpredicted()
    result = from_accuracy(accuracy, unpredicted, losses, columns, p, scan.dataset.size - accuracy.actual.count)
    if result.all_rows:
        low, high = _bounds(table.measure_all_rows().losses, 0, 1)
        result = replace(result, all_rows=replace(result.all_rows, low=low, high=high))
    notes = [*scan.notes(), *result.notes, *table.series_notes(losses)]
    if outcomes := table.outcomes(accuracy.actual):
        result = replace(result, **outcomes.figures())  # type: ignore[arg-type]
        if fault := outcomes.slope_fault:
            notes.append(Note("undefined", f"The calibration slope is undefined: {fault}."))
    against = None
    if baseline is not None:
        low, high = losses.r2_bounds(0, 2, 0)
        r2 = r_squared(accuracy.rss, accuracy.actual.about(baseline))
        against = AgainstBaseline(value=baseline, r2=r2, low=low, high=high)
    groups = _by_group(table, table.by) if table.by else Records()
    if flat := [group.group for group in groups if math.isnan(group.r2)]:
        notes.append(Note("undefined", f"R² is undefined for {listed(flat)}: the actual values there are constant."))
    return replace(
        result,
        weights=scan.row_filter.weights,
        group=table.group,
        time=table.time,
        baseline=against,
        by=table.by,
        groups=groups,
        notes=notes,
        _pictures=ScorePictures(scan, columns.actual, columns.predicted[0], accuracy.rss),
    )


def from_accuracy(
    accuracy: Accuracy,
    unpredicted: Moments | None,
    losses: Losses | None,
    columns: ScoredColumns,
    p: int | None,
    dropped: int,
) -> Score:
    """All that one pass over the rows can give and, with `losses`, the interval."""
    figures = _figures(accuracy, losses)
    result = Score(
        actual=columns.actual,
        predicted=columns.predicted[0],
        n_dropped=dropped,
        p=p,
        adj_r2=None if p is None else adjusted(figures["r2"], figures["n"], p + 1),
        all_rows=_all_rows(accuracy, unpredicted) if unpredicted else None,
        notes=[],
        **figures,
    )
    return replace(result, notes=list(_notes(result, accuracy, has_interval=losses is not None)))


def _all_rows(accuracy: Accuracy, unpredicted: Moments) -> AllRows:
    actual = accuracy.actual + unpredicted
    rss = accuracy.rss + unpredicted.about(actual.mean)
    r2, rmse = r_squared(rss, actual.squares), math.sqrt(rss / actual.weight)
    return AllRows(actual.count, unpredicted.count, r2, math.nan, math.nan, rmse, rss, actual.squares)


def score_several(table: ScoredTable, p: int | None) -> Comparison:
    """Rank sets of predictions on all the rows, so that none gains by leaving the hard ones blank."""
    columns, shared = table.columns, merged(table.scan.stream(table.columns.accuracy))
    blanks = table.unpredicted()
    scan = table.all_rows if any(blanks) else table.scan
    accuracies, losses = table.measure_all_rows() if any(blanks) else table.measure()[0]
    mean, n = len(accuracies), accuracies[0].actual.count
    *totals, tss = losses.totals.tolist()
    if accuracies[0].actual.squares == 0:
        raise DataError(f"{columns.actual} is constant, so R² is undefined for every set of predictions.")
    ranking = rank(totals, tss, [0] * mean, lambda a, b: losses.gap(a, b, 0))
    models: Records[ComparedModel] = Records()
    for i, (name, accuracy) in enumerate(zip(columns.predicted, accuracies, strict=True)):
        r2, (low, high) = r_squared(accuracy.rss, accuracy.actual.squares), _bounds(losses, i, mean)
        rmse = math.sqrt(accuracy.rss / accuracy.actual.weight)
        shared_r2 = r_squared(shared[i].rss, shared[i].actual.squares) if shared else math.nan
        models.append(
            ComparedModel(
                label=name,
                formula=name,
                change=name,
                r2=shared_r2,
                adj_r2=math.nan if p is None else adjusted(shared_r2, table.scan.tally.used, p + 1),
                heldout=HeldOut(
                    method="given", description="as given", n=n, r2=r2, low=low, high=high, rmse=rmse, predicted_r2=r2
                ),
                verdict=verdict(losses.gap(i, i - 1, 0)) if i else None,
                **ranking.gaps[i],
            )
        )
    return Comparison(
        n=n,
        n_dropped=scan.dataset.size - n,
        response=columns.actual,
        weights=scan.row_filter.weights,
        recommended=ranking.recommended,
        best=ranking.best,
        clear_winner=ranking.clear_winner,
        models=models,
        notes=[*scan.notes(), *_blank_notes(table, blanks), *table.series_notes(losses)],
    )


def score_outputs(outputs: Sequence[Score]) -> Scores:
    """Gather the scores of several outputs, with the two averages that scikit-learn's r2_score offers."""
    sums = [(o.all_rows._rss, o.all_rows._tss) if o.all_rows else (o.rss, o.tss) for o in outputs]
    common = [note for note in outputs[0].notes if all(note in output.notes for output in outputs)]
    own = [Note(n.code, f"{output.actual}: {n.message}") for output in outputs for n in output.notes if n not in common]
    weighted = r_squared(*map(sum, zip(*sums, strict=True)))
    mean = sum(output.overall_r2 for output in outputs) / len(outputs)
    return Scores(r2=mean, r2_weighted=weighted, outputs=Records(outputs), notes=[*common, *own])


def gated(result: Score | Scores | Comparison, least: float) -> Score | Scores | Comparison:
    """Say in the result whether each of its scores, over all rows, reaches `least`. One that is undefined does not."""
    if isinstance(result, Comparison):
        figures = [(model.label, model.heldout.r2) for model in result.models if model.heldout]
    else:
        figures = [(each.predicted, each.overall_r2) for each in getattr(result, "outputs", [result])]
    note = Note("min_r2", f"Passed: R² is at least {least:g}.", _headline="start")
    if short := [f"{name} ({r2:.6g})" for name, r2 in figures if not r2 >= least]:
        note = Note("min_r2", f"Failed: R² does not reach {least:g} for {listed(short)}.", _headline="start")
    return replace(result, passed=not short, notes=[note, *result.notes])


def _blank_notes(table: ScoredTable, blanks: Sequence[Moments | None]) -> Iterator[Note]:
    lacks = [f"{name} lacks {of.count:,}" for name, of in zip(table.columns.predicted, blanks, strict=True) if of]
    if lacks:
        yield Note(
            "missing_predictions",
            f"The mean of {table.columns.actual} stands in for each missing prediction: {listed(lacks)}. "
            f"Of the {table.all_rows.tally.used:,} rows, {table.scan.tally.used:,} are shared by every set.",
        )


def _by_group(table: ScoredTable, by: str) -> Records[GroupScore]:
    codes = Codes.learn(table.scan, by)
    if len(codes) > MOST_GROUPS:
        raise LimitError(f"{quoted(by)} has {len(codes):,} groups; the limit for `--by` is {MOST_GROUPS:,}.")
    if (sums := len(codes) * sum(map(len, table.units))) > _MOST_SUMS:
        raise LimitError(f"`--by` and `--group` make {sums:,} pairs of groups; the limit is {_MOST_SUMS:,}.")
    kind, measured = table.scan.dataset.fields[by].kind, table.measure(by=codes)
    return Records(
        GroupScore(group=level_name(level, kind), **_figures(accuracy, losses))
        for level, ((accuracy,), losses) in zip(codes.levels, measured, strict=True)
    )


def _bounds(losses: Losses, model: int, mean: int) -> tuple[float, float]:
    """Two rows lie equally far from their own mean, which leaves the jackknife nothing to go by."""
    return losses.r2_bounds(model, mean, 0) if losses.count > 2 else (math.nan, math.nan)


def _figures(accuracy: Accuracy, losses: Losses | None) -> dict[str, Any]:
    actual = accuracy.actual
    low, high = _bounds(losses, 0, 1) if losses and actual.squares else (math.nan, math.nan)
    return {
        "n": actual.count,
        "r2": r_squared(accuracy.rss, actual.squares),
        "low": low,
        "high": high,
        "rss": accuracy.rss,
        "tss": actual.squares,
        "rmse": math.sqrt(accuracy.rss / actual.weight),
        "mae": accuracy.absolute / actual.weight,
        "bias": accuracy.error.mean,
        "squared_correlation": accuracy.correlation**2,
        "explained_variance": r_squared(accuracy.error.squares, actual.squares),
    }


def _notes(score: Score, accuracy: Accuracy, has_interval: bool) -> Iterator[Note]:
    if math.isnan(score.r2):
        reason = "the actual values are constant" if score.n > 1 else "one row has no variance"
        yield Note("undefined", f"R² is undefined: {reason}.")
        return
    if math.isnan(score.low):
        reason = (
            "too few rows or groups hold the error or the variance"
            if has_interval
            else "it needs a second pass; use score"
        )
        yield Note("undefined", f"There is no interval: {reason}.")
    if score.adj_r2 is not None and math.isnan(score.adj_r2):
        yield Note("undefined", f"Adjusted R² is undefined: {score.p} predictors leave no residual degrees of freedom.")
    if math.isnan(score.squared_correlation):
        yield Note("constant_predictions", "The predictions are constant, so their correlation is undefined.")
    elif (shortfall := score.squared_correlation - score.r2) > 0.05:
        from_bias = score.bias**2 * accuracy.actual.weight / score.tss
        if accuracy.slope < 0:
            cause = "they move the wrong way"
        elif from_bias > shortfall / 2:
            cause = f"they run too {'high' if score.bias > 0 else 'low'} by {abs(score.bias):.4g} on average"
        else:
            amount = "much" if accuracy.slope < 1 else "little"
            cause = f"they vary too {amount} (actual on predicted has slope {accuracy.slope:.3g})"
        yield Note(
            "correlation_differs",
            f"The squared correlation is {score.squared_correlation:.3f}, well above R². It forgives predictions "
            f"for being shifted or stretched, and R² does not: {cause}.",
        )

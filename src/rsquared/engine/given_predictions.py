"""The passes that measure predictions which come in columns, beside the actual values."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple, TypeVar

import numpy as np

from rsquared.core.accuracy import Accuracy
from rsquared.core.batch import Array, Indices
from rsquared.core.discrimination import OutcomesByOdds
from rsquared.core.links import Logit
from rsquared.core.losses import Losses, UnitSums
from rsquared.core.moments import Moments, Steps
from rsquared.design.variables import BadRow
from rsquared.engine.codes import Codes
from rsquared.engine.passes.row_filter import Piece
from rsquared.engine.passes.scan import Scan
from rsquared.engine.plans import rows_by_label
from rsquared.errors import DataError, LimitError
from rsquared.wording import quoted

T = TypeVar("T")
_PIECE = 2**17  # rows whose temporaries stay in the processor's cache
_ALL = slice(None)


@dataclass(frozen=True)
class ScoredColumns:
    """The names of the actual values and of each set of predictions. `stand_in` replaces a missing prediction."""

    actual: str
    predicted: Sequence[str]
    stand_in: float | None = None

    def check(self, scan: Scan) -> None:
        for name in (self.actual, *self.predicted):
            if not scan.dataset.fields[name].has_numbers:
                raise DataError(f"R² needs numbers, but {quoted(name)} is text.")

    def values(self, piece: Piece, rows: Indices | slice = _ALL) -> tuple[Array, list[Array], Array | None]:
        """Return the actual values, each set of predictions, and the weights."""
        actual, *predicted = (np.asarray(piece.batch[name][rows], float) for name in (self.actual, *self.predicted))
        if self.stand_in is not None:
            predicted = [np.where(np.isnan(column), self.stand_in, column) for column in predicted]
        return actual, predicted, None if piece.weights is None else piece.weights[rows]

    def accuracy(self, piece: Piece, rows: Indices | slice = _ALL) -> tuple[Accuracy, ...]:
        actual, predicted, weights = self.values(piece, rows)
        with np.errstate(over="ignore", invalid="ignore"):
            return tuple(Accuracy.of(actual, column, weights) for column in predicted)

    def unpredicted(self, piece: Piece) -> tuple[Moments | None, ...]:
        """Return, for each set of predictions, the actual values of the rows that it leaves blank."""
        actual, predicted, weights = self.values(piece)
        for name, column in zip(self.predicted, predicted, strict=True):
            if (infinite := np.isinf(column)).any():
                raise BadRow(int(infinite.argmax()), f"Column {quoted(name)} is infinite", "Correct it, or blank it.")
        return tuple(
            Moments.of(actual[blank], None if weights is None else weights[blank]) if blank.any() else None
            for blank in map(np.isnan, predicted)
        )

    def outcomes(self, all_rows: int, piece: Piece) -> tuple[OutcomesByOdds | None, int]:
        """Return the outcomes by the first predictions, and 1 in their place unless those are probabilities."""
        actual, (predicted, *_), weights = self.values(piece)
        if not (np.isin(actual, (0, 1)).all() and 0 <= predicted.min() <= predicted.max() <= 1):
            return None, 1
        return OutcomesByOdds.of(actual, Logit().linear(predicted), weights, all_rows), 0

    def actual_moments(self, piece: Piece) -> Moments:
        actual, _, weights = self.values(piece)
        return Moments.of(actual, weights)

    def steps(self, piece: Piece, rows: Indices | slice) -> Steps:
        actual, predicted, _ = self.values(piece, rows)
        return Steps.of(np.array([*predicted, actual]).T)


class Measured(NamedTuple):
    """The rows of `losses` are each set of predictions, then the mean of the actual values, then any baselines."""

    accuracies: tuple[Accuracy, ...]
    losses: Losses


def measure(
    scan: Scan,
    columns: ScoredColumns,
    units: Sequence[Codes],
    is_sorted_by_label: Callable[[], bool],
    baselines: Sequence[float] = (),
    by: Codes | None = None,
) -> list[Measured]:
    """Return one result for all the rows, or one for each group in `by`.

    Without `units`, rows are checked for a series.
    """
    accuracies, counts = scan.reduce(partial(_first_pass, columns, by), _PIECE)
    before = dict(zip(counts, np.cumsum([np.zeros(len(accuracies), np.intp), *counts.values()], axis=0), strict=False))
    plans = {k: _LossPlan.of(each, baselines, scan.dataset.size) for k, each in accuracies.items()}
    gathered = scan.reduce(partial(_second_pass, columns, by, units, plans, before), _PIECE)
    steps = cache(lambda: scan.reduce(partial(_each_group, by, columns.steps), _PIECE))

    def finished(k: int) -> Measured:
        losses, runs, *declared = gathered[k]
        # A group of `by` may lie within one unit, and then only its own rows can speak for it.
        if spanned := [sums for sums in declared if np.count_nonzero(sums.counts) > 1]:
            return Measured(accuracies[k], losses.within(*spanned))
        mean = len(columns.predicted)
        return Measured(accuracies[k], losses.within_if_series(runs, mean, lambda: steps()[k], is_sorted_by_label))

    return [finished(k) for k in sorted(accuracies)]


class _LossPlan(NamedTuple):
    """What the second pass needs to know of a group from the first."""

    constants: list[float]  # each is taken as a prediction of every row
    rows: int
    scale: Array | None

    @classmethod
    def of(cls, accuracies: Sequence[Accuracy], baselines: Sequence[float], size: int) -> "_LossPlan":
        actual = accuracies[0].actual
        constants = [actual.mean, *baselines]
        totals = np.array([*(accuracy.rss for accuracy in accuracies), *map(actual.about, constants)])
        if not totals.max() < 1e280 or (totals.max() < 1e-280 and (actual.excess or accuracies[0].absolute)):
            raise LimitError("The values differ by more than 1e140 or by less than 1e-140. Change their units.")
        return cls(constants, actual.count, Losses.scale_for(size, totals))


def _groups(by: Codes | None, piece: Piece) -> Iterator[tuple[int, Indices | slice]]:
    return iter([(0, _ALL)]) if by is None else rows_by_label(by(piece))


def _each_group(by: Codes | None, work: Callable[[Piece, Indices | slice], T], piece: Piece) -> dict[int, T]:
    return {k: work(piece, rows) for k, rows in _groups(by, piece)}


def _first_pass(
    columns: ScoredColumns, by: Codes | None, piece: Piece
) -> tuple[dict[int, tuple[Accuracy, ...]], dict[int, Indices]]:
    """Return each group's accuracies, and its count of rows in this piece, under the piece's start."""
    accuracies = _each_group(by, columns.accuracy, piece)
    counts = np.zeros(1 if by is None else len(by), np.intp)
    counts[list(accuracies)] = [each[0].actual.count for each in accuracies.values()]
    return accuracies, {piece.start: counts}


def _second_pass(
    columns: ScoredColumns,
    by: Codes | None,
    units: Sequence[Codes],
    plans: dict[int, _LossPlan],
    before: dict[int, Indices],
    piece: Piece,
) -> dict[int, tuple[Losses | UnitSums, ...]]:
    """Return each group's losses, their sums by run of its rows, and their sums by each of the declared units."""
    labels = [each(piece) for each in units]
    gathered: dict[int, tuple[Losses | UnitSums, ...]] = {}
    for k, rows in _groups(by, piece):
        plan, (actual, predicted, weights) = plans[k], columns.values(piece, rows)
        errors = np.empty((len(predicted) + len(plan.constants), len(actual)))
        for row, guess in zip(errors, [*predicted, *plan.constants], strict=True):
            np.subtract(actual, guess, out=row)  # type: ignore[call-overload]
        if weights is not None:
            errors *= np.sqrt(weights)
        losses = errors * errors
        gathered[k] = (
            Losses.of(losses, plan.scale),
            UnitSums.of_runs(losses, errors, int(before[piece.start][k]), plan.rows),
            *(UnitSums.of(losses, errors, of[rows], len(u), u.ordered) for u, of in zip(units, labels, strict=True)),
        )
    return gathered

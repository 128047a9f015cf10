"""`score` and `RunningScore`: how good are these predictions?"""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np

from rsquared.analysis.score import ScoredTable, from_accuracy, gated, score_one, score_outputs, score_several
from rsquared.api.keywords import takes_options
from rsquared.api.opening import mapper_of
from rsquared.core.accuracy import Accuracy
from rsquared.core.merging import merge, merged
from rsquared.core.moments import Moments
from rsquared.core.names import find_name, folded
from rsquared.design.syntax import Node
from rsquared.engine.codes import Codes
from rsquared.engine.computed import ComputedColumns
from rsquared.engine.given_predictions import ScoredColumns
from rsquared.engine.passes.scan import Scan
from rsquared.errors import DataError, OptionError
from rsquared.options.table import ScoreOptions
from rsquared.results.record import Note
from rsquared.results.score import Score
from rsquared.sources.dataset import Dataset, Mapper, Source
from rsquared.sources.joining import joined
from rsquared.sources.opening import open_source, open_typed, with_columns
from rsquared.sources.options import ReadOptions
from rsquared.wording import quoted

_Named = tuple[str, Any]  # a column, as its values or its name in the table, with what to call it
_STATE_VERSION = 1  # of a pickled RunningScore


@takes_options
def score(actual: Any, predicted: Any, *, data: Any = None, **options: Any) -> Any:
    """Give R² with its 95% interval, RMSE, MAE and bias, for predictions from any model.

    `actual` and `predicted` each take values, or the name of a column of `data`.
    Rows with a gap are left out of `r2`, with a note. Where predictions are missing, `all_rows` scores every row,
    with the mean in their place. Several sets of predictions (a list of names, a dict or a frame) give a paired
    `Comparison`, over all rows, in place of a `Score`. Several columns of `actual`, each with its own predictions,
    give `Scores`. A yes-or-no `actual` with probabilities also gets `auc`, `brier` and `calibration_slope`.

    >>> result = score([5, 6, 7, 8], [4.5, 6.3, 7.2, 7.9], p=1)
    >>> round(result.r2, 3), round(result.adj_r2, 3)
    (0.922, 0.883)
    """
    asked, reading = ScoreOptions.among(options), ReadOptions.among(options)
    if actual is None or predicted is None:
        raise OptionError("score needs both the actual values and the predictions.")
    actuals, sets, notes = _columns_of(actual, "actual"), _columns_of(predicted, "predicted"), list[Note]()
    if actuals[1:] and len(sets) != len(actuals):
        raise OptionError(f"There are {len(actuals):,} outputs, so give one column of predictions for each, in order.")
    if asked.truth is not None:
        data, sets, notes = _joined(actuals, sets, data, asked, reading)
    elif all(isinstance(column, str | None) for column in (*dict(actuals + sets).values(), *_roles(asked).values())):
        data = data if data is None else open_source(data, reading)  # once, for all the outputs
    if actuals[1:]:
        pairs = zip(actuals, _paired(actuals, sets), strict=True)
        result = score_outputs([_scored(_open(own, [its], data, asked, reading), asked) for own, its in pairs])
    else:
        result = _scored(_open(actuals[0], sets, data, asked, reading), asked)
    result = replace(result, notes=[*notes, *result.notes])
    return result if asked.min_r2 is None else gated(result, asked.min_r2)


def _scored(table: ScoredTable, asked: ScoreOptions) -> Any:
    several = len(table.columns.predicted) > 1
    if several and (asked.by is not None or asked.baseline is not None):
        raise OptionError("`--by` and `--baseline` take one set of predictions at a time.")
    with table.scan.threading():
        return score_several(table, asked.p) if several else score_one(table, asked.p, asked.baseline)


class RunningScore:
    """A score that is fed a batch at a time, in constant memory. It pickles, and merges in any order.

    >>> first, second = RunningScore(), RunningScore()
    >>> _ = first.update([5, 6], [4.5, 6.3]), second.update([7, 8], [7.2, 7.9])
    >>> round(first.merge(second).result().r2, 3)
    0.922
    """

    def __init__(self) -> None:
        self._accuracy: Accuracy | None = None
        self._unpredicted: Moments | None = None  # the actual values of the rows with no prediction
        self._rows = 0

    def __getstate__(self) -> dict[str, Any]:
        """Keep only numbers and dicts, so that no change of a name inside the package can break a stored score."""
        accuracy, unpredicted = (part and asdict(part) for part in (self._accuracy, self._unpredicted))
        return {"version": _STATE_VERSION, "rows": self._rows, "accuracy": accuracy, "unpredicted": unpredicted}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "version" not in state:  # 0.1.0 stored the attributes as they were
            self._accuracy, self._unpredicted, self._rows = state["_accuracy"], None, state["_rows"]
            return
        if state["version"] > _STATE_VERSION:
            raise DataError("This RunningScore was saved by a later version of rsquared. Upgrade to load it.")
        accuracy, unpredicted, self._rows = state["accuracy"], state["unpredicted"], state["rows"]
        self._unpredicted = unpredicted and Moments(**unpredicted)
        self._accuracy = accuracy and Accuracy(
            **accuracy | {name: Moments(**accuracy[name]) for name in ("actual", "predicted", "error")}
        )

    def update(self, actual: Any, predicted: Any, weights: Any = None) -> Self:
        """Add a batch. Rows with a gap are dropped and counted."""
        table = _open(
            ("actual", actual), [("predicted", predicted)], None, ScoreOptions(weights=weights), ReadOptions()
        )
        (accuracy,) = merged(table.scan.stream(table.columns.accuracy)) or (None,)
        return self._add(accuracy, table.unpredicted()[0], table.scan.dataset.size)

    def merge(self, other: "RunningScore") -> Self:
        """Add all that `other` has seen, leaving it as it is."""
        return self._add(other._accuracy, other._unpredicted, other._rows)

    def _add(self, accuracy: Accuracy | None, unpredicted: Moments | None, rows: int) -> Self:
        self._accuracy, self._unpredicted = merge((self._accuracy, self._unpredicted), (accuracy, unpredicted))
        self._rows += rows
        return self

    def result(self, *, p: int | None = None) -> Score:
        """Return what `score` would for all the rows so far, without the intervals, which take a second pass."""
        p = ScoreOptions(p=p).p
        if self._accuracy is None:
            raise DataError("No usable rows yet. Call update first.")
        dropped = self._rows - self._accuracy.actual.count
        columns = ScoredColumns("actual", ["predicted"])
        result = from_accuracy(self._accuracy, self._unpredicted, None, columns, p, dropped)
        message = f"{result.n:,} of {self._rows:,} rows used; the rest have a gap or a weight of 0."
        return replace(result, notes=[Note("dropped_rows", message), *result.notes]) if dropped else result


def _open(actual: _Named, sets: list[_Named], data: Any, asked: ScoreOptions, reading: ReadOptions) -> ScoredTable:
    arrays: dict[str, Any] = {}

    def place(value: Any, name: str) -> Any:
        if value is None or isinstance(value, str):
            if value is not None and data is None:
                raise OptionError(f"{quoted(value)} names a column, so pass the table too, as data=.")
            return value
        name = name if data is None and name not in arrays else f"({name})"
        arrays[name] = value
        return name

    names = [place(value, name) for name, value in (actual, *sets)]
    roles = {role: place(value, role) for role, value in _roles(asked).items()}
    weights = roles.pop("weights", None)
    mapper = mapper_of(asked.client)
    source = with_columns(data, arrays, reading) if arrays else open_source(data, reading)
    *names, weights = (name and find_name(name, source.names) for name in (*names, weights))
    roles = {role: find_name(name, source.names) for role, name in roles.items()}
    numbers = [name for name in (*names, weights, roles.get("time")) if name]
    labels = [name for name in dict.fromkeys(roles.values()) if name not in numbers]
    dataset = source.select([*dict.fromkeys(numbers), *labels], mapper, labels)
    if not dataset.fields[names[0]].has_numbers:
        dataset, names[0] = _with_successes(dataset, names[0], mapper)
    scan, all_rows = (Scan(dataset, [*needed, *roles.values()], weights, mapper) for needed in (names, names[:1]))
    table = ScoredTable(source, scan, all_rows, ScoredColumns(names[0], names[1:]), **roles)
    table.columns.check(scan)
    return table


def _roles(asked: ScoreOptions) -> dict[str, Any]:
    return {role: given for role in ("weights", "by", "group", "time") if (given := getattr(asked, role)) is not None}


def _with_successes(dataset: Dataset, name: str, mapper: Mapper) -> tuple[Dataset, str]:
    """Add a column that marks the later of two text values, and return its name. Other text is left to be refused."""
    seen = Codes.learn(Scan(dataset, [name], None, mapper), name).levels
    if len(seen) != 2:
        return dataset, name
    success = [level for level in dataset.fields[name].levels or seen if level in seen][-1]
    test = Node("binary", "==", 0, (Node("name", name, 0), Node("string", success, 0)))
    return ComputedColumns({test.text: (test, test.text)}).added_to(dataset, [test.text], mapper), test.text


def _columns_of(given: Any, role: str) -> list[_Named]:
    """Split a list of names, a dict, a frame or a matrix into its columns."""
    given = [given] if isinstance(given, str) else given
    if isinstance(given, list | tuple) and given and all(isinstance(name, str) for name in given):
        return [(name, name) for name in given]
    if (isinstance(given, Mapping) and given) or len(getattr(given, "columns", ())) > 1:
        return [(str(name), given[name]) for name in getattr(given, "columns", given)]
    is_nested = isinstance(given, list | tuple) and given and isinstance(given[0], list | tuple)
    rows = list(zip(*given, strict=True)) if is_nested and len(set(map(np.size, given))) == 1 else []
    columns = given.T if getattr(given, "ndim", 1) == 2 and not hasattr(given, "columns") else rows
    return [(f"{role} {i}", column) for i, column in enumerate(columns, 1)] if len(columns) > 1 else [(role, given)]


def _paired(actuals: list[_Named], sets: list[_Named]) -> list[_Named]:
    """Order the predictions as the outputs are: by name if they have the same names, and otherwise as they come."""
    by_name = {name: (f"predicted {name}", value) for name, value in sets}
    is_by_name = by_name.keys() == dict(actuals).keys() and not isinstance(sets[0][1], str)
    return [by_name[name] for name, _ in actuals] if is_by_name else sets


def _joined(
    actuals: list[_Named], sets: list[_Named], data: Any, asked: ScoreOptions, reading: ReadOptions
) -> tuple[Source, list[_Named], list[Note]]:
    """Return the joined table, the predictions' names in it, and the notes on its keys."""
    roles = _roles(asked)
    if data is None or not all(isinstance(name, str) for name in (*dict(actuals + sets).values(), *roles.values())):
        raise OptionError("With `--truth`, pass the table of predictions as data=, and give each column by its name.")
    truth = open_typed(asked.truth, reading)
    in_truth = {name for name in roles.values() if folded(name) in map(folded, truth.names)} | dict(actuals).keys()
    taken = set(map(folded, in_truth))
    predicted = [(f"predicted {name}" if folded(name) in taken else name, name) for name, _ in sets]
    others = {name: name for name in roles.values() if name not in in_truth}
    labels = [roles[role] for role in ("by", "group") if role in roles]
    columns = {name: name for name in sorted(in_truth)}, dict(predicted) | others
    frame, notes = joined(truth, open_typed(data, reading), asked.on, columns, labels)
    return open_source(frame), [(name, name) for name, _ in predicted], notes

"""How was this table understood?"""

import numpy as np

from rsquared.core.batch import Field, Kind
from rsquared.core.merging import merged
from rsquared.engine.identifiers import MOST_COUNTED, ColumnValues
from rsquared.engine.passes.row_filter import Piece, gaps_in
from rsquared.engine.passes.scan import Scan
from rsquared.engine.passes.workers import on_threads
from rsquared.results.inspect import ColumnSummary, Inspection
from rsquared.results.record import Records
from rsquared.sources.typed import ReadMode, TypedSource

_LEVELS_SHOWN = 8


def inspect(source: TypedSource) -> Inspection:
    problems: dict[str, str] = {}
    dataset = source.read(source.names, on_threads, ReadMode(problems=problems))
    fields = dataset.fields

    def look_at(piece: Piece) -> tuple[int, dict[str, ColumnValues]]:
        incomplete = np.any([gaps_in(piece.batch[name]) for name in fields], axis=0)
        return int((~incomplete).sum()), {name: ColumnValues.of(piece.batch[name]) for name in fields}

    complete, seen = merged(Scan(dataset, []).stream(look_at, 2**18)) or (0, dict.fromkeys(fields, ColumnValues()))
    return Inspection(
        n=dataset.size,
        n_complete=complete,
        format=source.format,
        n_files=source.n_files,
        columns=Records(_summary(fields[name], seen[name], dataset.size, problems.get(name)) for name in fields),
        notes=[*source.asides, *dataset.notes],
    )


def _summary(column: Field, seen: ColumnValues, size: int, problem: str | None) -> ColumnSummary:
    levels = [level for level in column.levels if level in seen.levels] if column.levels else sorted(seen.levels)
    count = len(levels) if column.kind is Kind.TEXT and len(levels) <= MOST_COUNTED else None
    low, high = (_bound(value, column.kind) if seen.low <= seen.high else None for value in (seen.low, seen.high))
    shown, title = levels[:_LEVELS_SHOWN], column.title or None
    return ColumnSummary(column.name, column.kind.value, size - seen.count, low, high, count, shown, problem, title)


def _bound(value: float, kind: Kind) -> float | str:
    if kind is not Kind.DATE:
        return float(value)
    return str(np.datetime64(round(value * 86400), "s")).removesuffix("T00:00:00").replace("T", " ")

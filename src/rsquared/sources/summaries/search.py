"""Looking for the summary rows of a table, batch by batch."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from rsquared.core.batch import Field, Indices, Kind, Labels
from rsquared.results.record import Note
from rsquared.sources.columns.evidence import evidence_of
from rsquared.sources.columns.rule import ColumnRule, all_as_text, conventions_of
from rsquared.sources.columns.stored import RawColumn
from rsquared.sources.options import DEFAULTS, ReadOptions
from rsquared.sources.summaries.arithmetic import (
    CLOSING_ROWS,
    FIRST_ROWS,
    LAST_ROWS,
    Runs,
    labelled_runs,
    needs_company,
    runs_around,
    statistic_in,
    summary_runs,
)
from rsquared.wording import counted, quoted

CHECKED_COLUMNS = 12


@dataclass(frozen=True)
class SummarySearch:
    """How to look for the summary rows of one table."""

    label: str
    numeric: Sequence[str]  # the columns of numbers or dates
    names: Sequence[str]  # those that may hold a label
    decimal: str
    ordinary: frozenset[str] = frozenset()  # labels that the first rows show to be data, such as the rating "Average"
    in_head: bool = False  # some of the first rows may be summaries
    recurring: bool = False  # they are in several places, so each group may have its own

    @property
    def figures(self) -> Sequence[str]:
        """The columns whose arithmetic is checked."""
        return self.numeric[:CHECKED_COLUMNS]

    @classmethod
    def of(
        cls, label: str, head: Mapping[str, RawColumn], numeric: Sequence[str], options: ReadOptions
    ) -> "SummarySearch":
        samples = (evidence_of(name, head[name].take(slice(LAST_ROWS)), DEFAULTS) for name in numeric[:CHECKED_COLUMNS])
        search = cls(label, numeric, list(head), options.decimal or conventions_of(samples, "").decimal or ".")
        runs = search.runs_of(head)
        kept = Counter(np.array(runs.labels, object)[~(summaries := summary_runs(runs))])
        if ordinary := frozenset(label for label, count in kept.items() if label and count > 2):
            runs = (search := replace(search, ordinary=ordinary)).runs_of(head)
            summaries = summary_runs(runs)
        blocks = int((summaries & ~np.append(False, summaries[:-1])).sum())
        return replace(search, in_head=blocks > 0 or len(search.suspects(runs)) > 0, recurring=blocks > 1)

    def is_label(self, cell: str) -> bool:
        return bool(statistic_in(cell)) and cell.strip() not in self.ordinary

    def likely(self, columns: Mapping[str, RawColumn]) -> set[int]:
        """Among the first rows of a table, those that are likely to be summaries."""
        runs = self.runs_of(columns)
        return set(runs.starts[summary_runs(runs) | labelled_runs(runs)].tolist())

    def suspects(self, runs: Runs) -> Indices:
        """Among the first or last rows of a table, those that are worth checking against all the others."""
        values = np.nan_to_num(abs(runs.stats[:, 1]))
        others = values.sum(axis=0) - values
        towers = (values > 0.9 * others) & (values == values.max(axis=0, initial=0)) & (others > 0)
        unnamed = np.array([not name for name in runs.names], bool) & (runs.starts >= runs.size - CLOSING_ROWS)
        at_end = (runs.starts < 3) | (runs.starts >= runs.size - 3)
        single = np.diff(runs.starts, append=runs.size) == 1
        return runs.starts[single & ((towers.sum(axis=1) > 1) | unnamed | (labelled_runs(runs) & at_end))]

    def runs_of(self, columns: Mapping[str, RawColumn], with_labels: bool = True) -> Runs:
        """Reduce a batch to runs. It has the `figures` and the first of `names`, or `with_labels` all of them."""
        columns = {**columns, **{name: self._parsed(columns[name]) for name in self.numeric if name in columns}}
        rule = ColumnRule(Field("", Kind.NUMBER), DEFAULTS, self.decimal)
        numbers = np.array([rule.apply(columns[name]) for name in self.figures], float)
        if not (size := numbers.shape[1]):
            return Runs(np.empty(0, np.intp), np.empty((0, 5, len(numbers))), [], [], [], 0)
        labels = self._labels(columns) if with_labels else {}
        starts, stats = runs_around(numbers, [*labels, *range(size if self.recurring else min(size, FIRST_ROWS))])
        found = [labels.get(row, ("", "")) for row in starts.tolist()]
        names = [label or cell for (label, _), cell in zip(found, _cells(columns[self.names[0]], starts), strict=True)]
        return Runs(starts, stats, [label for label, _ in found], [place for _, place in found], names, size)

    def decide(self, runs: Runs) -> tuple[Indices, list[Note]]:
        """The positions of a whole table's summary rows, and what to say of them."""
        found = summary_runs(runs, self.figures)
        if found.any():
            rows, first = counted(int(found.sum()), "row"), runs.names[found.argmax()]
            which = f"such as {quoted(first)}" if found.sum() > 1 else quoted(first)
            what = f"{rows} of {self.label} summing up other rows, {which if first else 'with no label'}"
            return runs.starts[found], [
                Note("totals_row", f"Left out {what}. If that is data, pass `--as-written totals`.")
            ]
        ends = [runs.labels[i] for i in (0, -1) if runs.size > 1 and runs.labels.count(runs.labels[i]) == 1]
        kept = [label for label in ends if statistic_in(label) in ("total", "mean")]
        message = "Kept the row {} of {} as data, since it does not add up."
        return runs.starts[:0], [Note("not_totals", message.format(quoted(label), self.label)) for label in kept]

    def _parsed(self, column: RawColumn) -> RawColumn:
        """Turn text that is all plain numbers into them, which spares judging each cell."""
        if isinstance(cells := column.values, Labels) and column.numbers is None:
            names = cells.names if self.decimal == "." else [n.replace(".", "!").replace(",", ".") for n in cells.names]
            with suppress(ValueError):
                return RawColumn(Kind.NUMBER, np.array([*map(float, names), np.nan])[cells.codes])
        return column

    def _labels(self, columns: Mapping[str, RawColumn]) -> dict[int, tuple[str, str]]:
        """For each row that names a statistic, that label and its column."""
        labels: dict[int, tuple[str, str]] = {}
        for place in self.names:
            if isinstance(cells := columns[place].values, Labels):
                codes = [i for i, cell in enumerate(cells.names) if cell.strip("0123456789.,-") and self.is_label(cell)]
                for row in np.flatnonzero(np.isin(cells.codes, codes)).tolist() if codes else ():
                    if row not in labels or needs_company(labels[row][0]):
                        labels[row] = cells.names[cells.codes[row]].strip(), place
        return labels


def _cells(column: RawColumn, rows: Indices) -> list[str]:
    """Some cells of a column as text."""
    if not isinstance(column.values, Labels):
        return [f"{value:g}" if value == value else "" for value in column.values[rows].tolist()]
    labels = all_as_text(column.take(rows))
    return [labels.names[code].strip() if code >= 0 else "" for code in labels.codes.tolist()]

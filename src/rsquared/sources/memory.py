"""Tables that are already in memory."""

from collections.abc import Sequence

from rsquared.core.batch import Batch, Column
from rsquared.sources.columns.evidence import evidence_of
from rsquared.sources.columns.rule import ColumnRule
from rsquared.sources.columns.stored import RawColumn, library_of, stored
from rsquared.sources.dataset import Dataset, Mapper
from rsquared.sources.frames import Frame
from rsquared.sources.options import ReadOptions
from rsquared.sources.segments import HEAD
from rsquared.sources.typed import ReadMode, TypedSource, fields_of, notes_of


class MemorySource(TypedSource):
    def __init__(self, frame: Frame, options: ReadOptions) -> None:
        super().__init__(list(frame.columns), options)
        self.frame, self.size = frame, frame.checked_size()
        self._heads: dict[str, RawColumn] = {}

    def head(self, name: str) -> RawColumn:
        if name not in self._heads:
            column = self.frame.columns[name]
            if self.size > HEAD:
                column = (column.iloc if library_of(column) == "pandas" else column)[:HEAD]
            self._heads[name] = stored(column)
        return self._heads[name]

    def plain_rule(self, name: str, column: RawColumn, exact: bool = False) -> ColumnRule | None:
        # The columns of a matrix are numbers, whatever they look like.
        inside = name in self.frame.matrix_names
        return super().plain_rule(name, RawColumn(column.kind, column.values[:0]) if inside else column, exact)

    def read(self, names: Sequence[str], mapper: Mapper, mode: ReadMode) -> Dataset:
        rules: dict[str, ColumnRule] = {}
        columns: dict[str, Column] = {}
        inside = {}
        for name in names:
            column = stored(self.frame.columns[name]) if self.size > HEAD else self.head(name)
            rule = self.plain_rule(name, column, mode.exact)
            rules[name] = rule or self.rule(name, evidence_of(name, column, self.options_for(name)), mode, locate_row)
            values = rules[name].apply(column)
            if values is column.values and name in self.frame.matrix_names:
                inside[name] = self.frame.matrix_names[name]
            else:
                columns[name] = values
        batch = Batch(self.size, columns, self.frame.matrix if inside else None, inside)
        return Dataset(fields_of(rules), [batch], notes_of(rules.values()), True, locate_row)


def locate_row(row: int) -> str:
    return f"row {row + 1}"

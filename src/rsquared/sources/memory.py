"""Tables in memory: the many things that Python users call one, as named columns of one length."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from importlib import import_module
from importlib.util import find_spec
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsquared.core.batch import Batch, Column, Field, Kind
from rsquared.errors import DataError
from rsquared.sources.columns.evidence import evidence_of
from rsquared.sources.columns.rule import ColumnRule
from rsquared.sources.columns.stored import RawColumn, library_of, stored
from rsquared.sources.dataset import Dataset, Mapper
from rsquared.sources.naming import distinct, joined, unused
from rsquared.sources.options import ReadOptions
from rsquared.sources.segments import HEAD
from rsquared.sources.typed import ReadMode, TypedSource, notes_of
from rsquared.wording import counted, quoted


@dataclass(frozen=True)
class Frame:
    columns: Mapping[str, Any]  # each a flat array, list or series
    indexes: Mapping[str, Any] = field(default_factory=dict)  # the pandas index of those that have one
    matrix: NDArray[Any] | None = None
    matrix_names: Mapping[str, int] = field(default_factory=dict)

    def beside(self, extra: Mapping[str, Any]) -> "Frame":
        if not extra:
            return self
        added = _from_mapping(extra)
        taken = {*self.columns, *added.columns}
        new = {name: unused(name, taken) for name in added.columns if name in self.columns}

        def renamed(by_name: Mapping[str, Any]) -> dict[str, Any]:
            return {new.get(name, name): value for name, value in by_name.items()}

        return replace(
            self,
            columns=renamed(self.columns) | dict(added.columns),
            indexes=renamed(self.indexes) | dict(added.indexes),
            matrix_names=renamed(self.matrix_names),
        )

    def checked_size(self) -> int:
        """The number of rows, if the columns agree on what their rows are."""
        if not self.columns:
            raise DataError("The table has no columns.")
        (first, column), *others = self.columns.items()
        for name, other in others:
            if len(other) != len(column):
                raise DataError(
                    f"Columns must be of one length, but {quoted(first)} has {counted(len(column), 'value')} "
                    f"and {quoted(name)} has {len(other):,}."
                )
        indexed = list(self.indexes.items())
        for name, index in indexed[1:]:
            if index is not indexed[0][1] and not index.equals(indexed[0][1]):
                raise DataError(
                    f"The pandas indexes of {quoted(indexed[0][0])} and {quoted(name)} differ, so their rows may "
                    "not match. Align them with .reindex(), or pair rows by position with .to_numpy()."
                )
        return len(column)


def names_files(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return bool(data) and all(isinstance(item, str | PathLike) for item in data)
    return isinstance(data, str | PathLike) or hasattr(type(data), "read")


def is_lazy(data: Any) -> bool:
    """Whether the data is a polars LazyFrame, an Arrow dataset or a Dask DataFrame."""
    cls = type(data)
    if library_of(data) == "pyarrow":
        return hasattr(cls, "scanner")
    return hasattr(cls, "columns") and (hasattr(cls, "sink_parquet") or hasattr(cls, "to_delayed"))


def frame_of(data: Any) -> Frame:
    if isinstance(data, Mapping):
        return _from_mapping(data)
    if library_of(data) == "pyarrow" and hasattr(data, "scan_batches"):
        data = data.to_table()
    is_query = "duckdb" in type(data).__module__ or hasattr(type(data), "read_next_batch")
    if is_query and hasattr(data, "__arrow_c_stream__"):  # which is run once, and held
        data = import_module("pyarrow").table(data) if find_spec("pyarrow") else import_module("polars").DataFrame(data)
    if hasattr(type(data), "columns"):
        return _from_data_frame(data)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _from_mapping({name: data[name] for name in data.dtype.names})
    if library_of(data) in ("pandas", "polars", "pyarrow"):
        name = getattr(data, "name", None)
        return _from_mapping({name if isinstance(name, str) and name else "x1": data})
    if isinstance(data, list | tuple) or not hasattr(data, "__array__"):
        return _from_rows(_listed("the table", data))
    return _from_array(np.asarray(data) if isinstance(data, np.matrix) else np.asanyarray(data))


def _named(headings: Iterable[Any], columns: Iterable[Any]) -> dict[str, Any]:
    names = [joined(map(str, name)) if isinstance(name, tuple) else str(name) for name in headings]
    return dict(zip(distinct(names), columns, strict=True))


def _from_mapping(mapping: Mapping[Any, Any]) -> Frame:
    columns = _named(mapping, [_flat(str(name), column) for name, column in mapping.items()])
    given = zip(columns, mapping.values(), strict=True)
    return Frame(columns, {name: column.index for name, column in given if hasattr(type(column), "iloc")})


def _from_data_frame(data: Any) -> Frame:
    match library_of(data):
        case "pandas":
            headings = data.columns.tolist()
            if headings == list(range(len(headings))):  # made from a bare array
                headings = [f"x{j + 1}" for j in headings]
            columns = _named(headings, [column for _, column in data.items()])
            return Frame(columns, dict.fromkeys(list(columns)[:1], data.index))
        case "polars":
            return Frame(_named(data.columns, data.get_columns()))
        case "pyarrow":
            return Frame(_named(data.column_names, data.columns))
    return _from_mapping({name: np.asarray(data[name]) for name in data.columns})


def _from_array(array: NDArray[Any]) -> Frame:
    if array.ndim not in (1, 2):
        raise DataError(f"A table has rows and columns, but this array has the shape {array.shape}.")
    array = array[:, None] if array.ndim == 1 else array
    positions = {f"x{j + 1}": j for j in range(array.shape[1])}
    columns = {name: array[:, j] for name, j in positions.items()}
    if array.dtype.kind in "fiu" and not hasattr(array, "mask"):
        return Frame(columns, {}, array, positions)
    return Frame(columns)


def _from_rows(rows: list[Any]) -> Frame:
    if rows and hasattr(rows[0], "_asdict"):
        rows = [row._asdict() for row in rows]
    if rows and all(isinstance(row, Mapping) for row in rows):
        keys = dict.fromkeys(key for row in rows for key in row)
        return _from_mapping({key: [row.get(key) for row in rows] for key in keys})
    if not rows or not _is_row(rows[0]):
        return Frame({"x1": rows})
    for position, row in enumerate(rows):
        if not _is_row(row) or len(row) != len(rows[0]):
            found = f"row {position + 1} has {len(row) if _is_row(row) else 1:,}"
            raise DataError(f"Rows must be of one length, but row 1 has {counted(len(rows[0]), 'value')} and {found}.")
    return Frame({f"x{j + 1}": column for j, column in enumerate(zip(*rows, strict=True))})


def _is_row(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def _flat(name: str, column: Any) -> Any:
    library = library_of(column)
    if library in ("pandas", "polars", "pyarrow") and not hasattr(type(column), "columns"):
        if library != "pandas" or hasattr(column, "iloc"):
            return column
        import pandas as pd  # an index, a Categorical or another bare array

        return pd.Series(column)
    if hasattr(type(column), "columns") and len(column.columns) == 1:
        return next(iter(_from_data_frame(column).columns.values()))
    if not hasattr(column, "__array__"):
        values = _listed(quoted(name), column)
        wrapped = values and _is_row(values[0]) and all(_is_row(row) and len(row) == 1 for row in values)
        return [row[0] for row in values] if wrapped else values
    array = np.asarray(column) if isinstance(column, np.matrix) else np.asanyarray(column)
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
        raise DataError(f"{quoted(name)} must have one value a row, but it has the shape {array.shape}.")
    return array[:, 0] if array.ndim == 2 else array


def _listed(what: str, values: Any) -> list[Any]:
    if hasattr(values, "toarray"):
        raise DataError(f"Sparse matrices are not supported. Call .toarray() on {what}.")
    if isinstance(values, str | bytes | Set | Mapping) or not isinstance(values, Iterable):
        raise DataError(f"Expected rows of values for {what}, but got {type(values).__name__} {quoted(values)}.")
    return list(values)


class MemorySource(TypedSource):
    def __init__(self, frame: Frame, options: ReadOptions) -> None:
        super().__init__(list(frame.columns), options)
        self.frame, self.size = frame, frame.checked_size()
        self._heads: dict[str, RawColumn] = {}
        self._bare = {} if options.missing else {name: Field(name, Kind.NUMBER) for name in frame.matrix_names}

    def head(self, name: str) -> RawColumn:
        if name not in self._heads:
            column = self.frame.columns[name]
            if self.size > HEAD:
                column = (column.iloc if library_of(column) == "pandas" else column)[:HEAD]
            self._heads[name] = stored(column)
        return self._heads[name]

    def glance(self) -> tuple[Mapping[str, Field], Batch]:
        rules = {name: self.head_rule(name) for name in self.names if not self._is_bare(name)}
        columns = {name: rule.apply(self.head(name)) for name, rule in rules.items()}
        fields, batch = self._with_matrix(self.names, rules, columns)
        return fields, batch.take(slice(HEAD)) if self.size > HEAD else batch

    def plain_rule(self, name: str, column: RawColumn, exact: bool = False) -> ColumnRule | None:
        # The columns of a matrix are numbers, whatever they look like.
        inside = name in self.frame.matrix_names
        return super().plain_rule(name, RawColumn(column.kind, column.values[:0]) if inside else column, exact)

    def read(self, names: Sequence[str], mapper: Mapper, mode: ReadMode) -> Dataset:
        rules, columns = dict[str, ColumnRule](), dict[str, Column]()
        for name in (name for name in names if not self._is_bare(name)):
            column = stored(self.frame.columns[name]) if self.size > HEAD else self.head(name)
            rule = self.plain_rule(name, column, mode.exact)
            rules[name] = rule or self.rule(name, evidence_of(name, column, self.options_for(name)), mode, locate_row)
            columns[name] = rules[name].apply(column)
        fields, batch = self._with_matrix(names, rules, columns)
        return Dataset(fields, [batch], notes_of(rules.values()), True, locate_row)

    def _is_bare(self, name: str) -> bool:
        """Whether a column stays in the matrix just as it is, and so needs no rule."""
        training = self._training.get(name)
        return name in self._bare and not (training and training.bears_on_numbers)

    def _with_matrix(
        self, names: Sequence[str], rules: Mapping[str, ColumnRule], columns: Mapping[str, Column]
    ) -> tuple[dict[str, Field], Batch]:
        """Put the bare columns among `names` beside those that were read by `rules`."""
        fields = {name: rules[name].field if name in rules else self._bare[name] for name in names}
        inside = {name: self.frame.matrix_names[name] for name in names if name not in rules}
        return fields, Batch(self.size, columns, self.frame.matrix if inside else None, inside)


def locate_row(row: int) -> str:
    return f"row {row + 1}"

"""Columns that are computed before any row is dropped, because they look at gaps, at other rows or at positions."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy.special import ndtri

from rsquared.core.batch import Array, Batch, Field, Indices, Kind
from rsquared.core.names import folded, same_level
from rsquared.core.seeded import uniform
from rsquared.design.arithmetic import SHIFTS, arguments, check_numeric, evaluate, kind_of, texts_sought
from rsquared.design.formula import Formula, computed_in, read_expression
from rsquared.design.parser import pointing_into
from rsquared.design.registry import whole
from rsquared.design.syntax import FormulaFault, Node
from rsquared.engine.codes import Codes, TimeColumn
from rsquared.engine.passes.row_filter import WHERE
from rsquared.engine.passes.scan import Scan
from rsquared.errors import DataError, LimitError
from rsquared.options.table import RowOptions
from rsquared.results.record import Note
from rsquared.sources.dataset import AddedColumn, Dataset, DerivedSource, Mapper, Source
from rsquared.wording import listed, quoted

MOST_SHIFTED_ROWS = 50_000_000


@dataclass(frozen=True)
class ComputedColumns:
    """`expressions` has each column's tree and the text that it was read from, after those that it uses."""

    expressions: Mapping[str, tuple[Node, str]] = field(default_factory=dict)
    position: str | None = None  # the name that stands for the row's number
    time: str | None = None
    group: str | None = None
    fills: Mapping[str, float] = field(default_factory=dict)  # for the gaps of some of the table's own columns

    @classmethod
    def of(cls, formulas: Sequence[Formula], names: Collection[str], options: RowOptions) -> "ComputedColumns":
        """Gather what some formulas over the columns `names`, and the test of `where`, need."""
        found = {
            node.value: (node.meaning or node, formula.source) for formula in formulas for node in formula.computed
        }
        position = ".row" if "row" in map(folded, names) else "row"
        if options.where is not None:
            test = read_expression(options.where, [*names, position])
            found |= {node.value: (node.meaning or node, options.where) for node in computed_in(test)}
            found[WHERE] = test, options.where
        for trials in filter(None, map(formulas[0].trials, (None, options.weights))):  # a test set may lack weights
            found[trials.text] = trials, formulas[0].source
        return cls(found, position, options.time, options.group)

    @property
    def has_shifts(self) -> bool:
        return any(node.is_call(*SHIFTS) for node, _ in self.expressions.values())

    def without(self, names: Iterable[str]) -> "ComputedColumns":
        """Leave out those that another table has already."""
        return replace(
            self, expressions={name: self.expressions[name] for name in self.expressions if name not in names}
        )

    def inputs(self, names: Iterable[str]) -> list[str]:
        """Return the table's own columns that these need."""
        return [name for name in self._needed(names) if name not in self.expressions and name != self.position]

    def added_to(self, dataset: Dataset, names: Iterable[str], mapper: Mapper) -> Dataset:
        """Return a dataset of the `inputs` of some columns, with those columns too."""
        needed, fields, added = self._needed(names), dict(dataset.fields), list[tuple[Field, AddedColumn]]()

        def add(field: Field, values: AddedColumn) -> None:
            fields[field.name] = field
            added.append((field, values))

        if self.position in needed:
            add(Field(self.position, Kind.NUMBER), _row_numbers)
        for name, (node, text) in self.expressions.items():
            if name in needed:
                with pointing_into(text):
                    if node.is_call(*SHIFTS):
                        values, kind = self._shifted(node, dataset.extended(added), mapper)
                        add(Field(name, kind), values)
                    else:
                        add(Field(name, kind_of(node, fields)), partial(_passing if name == WHERE else _values, node))
                    if name == WHERE and fields[name].kind is not Kind.BOOLEAN:
                        raise FormulaFault('`--where` is a test, such as price < 5000 or sex == "male".', node.at)
        filled = [(fields[name], partial(_filled, name, fill)) for name, fill in self.fills.items() if name in fields]
        return dataset.extended([*added, *filled])

    def notes(self, scan: Scan) -> Iterator[Note]:
        """Name any value that `where` looks for and that no row has, which is probably misspelt."""
        dataset, sought = scan.dataset, dict[str, list[str]]()
        for name, text in texts_sought(self.expressions[WHERE][0]) if WHERE in self.expressions else ():
            sought.setdefault(name, []).append(text)
        for name in (name for name in sought if dataset.fields[name].kind is Kind.TEXT):
            levels = Codes.learn(Scan(dataset, [name], None, scan.mapper), name).levels
            if absent := [quoted(text) for text in sought[name] if not any(same_level(each, text) for each in levels)]:
                has = f"no row has it. It has {listed(map(quoted, levels))}"
                yield Note("unmatched_value", f"`--where` looks for {listed(absent)} in {name}, but {has}.")

    def _needed(self, names: Iterable[str]) -> dict[str, None]:
        needed = dict.fromkeys(names)
        for name, (node, _) in reversed(list(self.expressions.items())):
            if name in needed:
                order = filter(None, (self.time, self.group) if node.is_call(*SHIFTS) else ())
                needed |= dict.fromkeys([*node.columns(), *order])
        return needed

    def _shifted(self, call: Node, dataset: Dataset, mapper: Mapper) -> tuple[Array, Kind]:
        """Return lag() or diff() for every row, and what kind of value that is."""
        given = arguments(call, "x / n" if call.value == "lag" else "x / lag")
        x, back = given.pop("x"), whole(given.popitem()[1], 1, 10**6) if given else 1
        kind = kind_of(x, dataset.fields)
        check_numeric(x, dataset.fields, f"is text, but {call.value}() takes a number.")
        if dataset.size > MOST_SHIFTED_ROWS:
            raise LimitError(
                f"{call.value}() holds its column in memory, so it takes up to {MOST_SHIFTED_ROWS:,} rows."
            )
        values = np.concatenate(Scan(dataset, [], None, mapper).reduce(lambda piece: [evaluate(x, piece.batch)]))
        rows, groups = self._in_order(dataset, mapper)
        same, earlier = groups[back:] == groups[:-back], np.full(dataset.size, np.nan)
        earlier[rows[back:][same]] = values[rows[:-back][same]]
        if call.value == "diff":
            return values - earlier, Kind.NUMBER
        return earlier, Kind.NUMBER if kind is Kind.TEXT else kind

    def _in_order(self, dataset: Dataset, mapper: Mapper) -> tuple[Indices, Indices]:
        """Return the positions of the rows that have a time and a group, in order of both, and their groups."""
        scan, time = Scan(dataset, list(filter(None, (self.time, self.group))), None, mapper), TimeColumn(self.time)
        time.check(scan)
        group = Codes.learn(scan, self.group) if self.group else lambda piece: np.zeros(piece.batch.size, np.intp)
        parts = scan.reduce(lambda piece: ([piece.index], [time(piece)], [group(piece)]))
        rows, times, groups = map(np.concatenate, parts)
        order = np.lexsort((times, groups))
        rows, times, groups = rows[order], times[order], groups[order]
        if len(ties := np.flatnonzero((times[1:] == times[:-1]) & (groups[1:] == groups[:-1]))):
            both = " and ".join(dataset.locate(row) for row in rows[ties[0] : ties[0] + 2].tolist())
            advice = (
                "Keep one row for each." if self.group else "If there are several series, name them with `--group`."
            )
            raise DataError(
                f"lag() and diff() need one row for each time, but {both} share a {quoted(self.time)}. {advice}"
            )
        return rows, groups


class WithComputed(DerivedSource):
    def __init__(self, source: Source, computed: ComputedColumns) -> None:
        super().__init__(source)
        self.computed = computed

    def select(self, names: Sequence[str], mapper: Mapper = map, as_labels: Sequence[str] = ()) -> Dataset:
        computed, inputs = self.computed, self.computed.inputs(names)
        as_values = {name for node, _ in computed.expressions.values() for name in node.columns()}
        labels = [name for name in as_labels if name in inputs and name not in as_values]
        return computed.added_to(self.source.select(inputs, mapper, labels), names, mapper)


class WithNoise(DerivedSource):
    """A source with more columns, of seeded normal noise."""

    def __init__(self, source: Source, noise: Sequence[str], *seeds: int) -> None:
        super().__init__(source)
        self.names, self.seeds = [*source.names, *noise], {name: (*seeds, i) for i, name in enumerate(noise)}

    def select(self, names: Sequence[str], mapper: Mapper = map, as_labels: Sequence[str] = ()) -> Dataset:
        noise = [(Field(name, Kind.NUMBER), partial(_noise, self.seeds[name])) for name in names if name in self.seeds]
        return self.source.select([name for name in names if name not in self.seeds], mapper, as_labels).extended(noise)


def _row_numbers(batch: Batch, start: int) -> Array:
    return np.arange(start + 1, start + 1 + batch.size, dtype=float)


def _values(node: Node, batch: Batch, start: int) -> Array:
    return np.array(evaluate(node, batch))


def _passing(test: Node, batch: Batch, start: int) -> Array:
    return np.where(evaluate(test, batch) == 1, 1.0, np.nan)


def _filled(name: str, fill: float, batch: Batch, start: int) -> Array:
    return np.where(np.isnan(values := np.asarray(batch[name], float)), fill, values)


def _noise(seeds: Sequence[int], batch: Batch, start: int) -> Array:
    return ndtri(uniform(np.arange(start, start + batch.size), *seeds))

"""What every question about formulas starts from: the source opened, the rows settled, the design learnt."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from rsquared.core.batch import Batch, Field, Kind
from rsquared.core.names import find_name
from rsquared.design.design import WIDEST, Design
from rsquared.design.formula import Formula, read_formula
from rsquared.design.layout import Layout
from rsquared.engine.computed import ComputedColumns, WithComputed
from rsquared.engine.gap_filling import Filling, fillable
from rsquared.engine.gappy_columns import gappy_columns, may_lose_most_rows
from rsquared.engine.identifiers import is_sorted_by_label, useless_columns
from rsquared.engine.passes.frequencies import WrittenOut
from rsquared.engine.passes.row_filter import WHERE, RowRule
from rsquared.engine.passes.rows import Rows
from rsquared.engine.passes.scan import Scan
from rsquared.engine.passes.workers import on_threads, one_blas_thread
from rsquared.errors import DataError, ReadError
from rsquared.options.table import ErrorOptions, RowOptions
from rsquared.results.record import Note
from rsquared.sources.dataset import Mapper, Source
from rsquared.sources.options import DEFAULTS, ReadOptions
from rsquared.wording import listed, quoted

_MANY_LOST = 0.1  # of the rows
ROLES = ("weights", "frequencies", "folds", "group", "time")


@dataclass(frozen=True)
class Settings(RowOptions):
    """The options once the data is open: columns are given by name, and `test` is a `Source`."""

    errors: ErrorOptions = field(default_factory=ErrorOptions)
    reading: ReadOptions = DEFAULTS
    given_x: bool = False  # the predictors came as X, so all of them are wanted
    by_position: bool = False  # X was a bare array, so other rows must be as wide
    penalised: bool = False  # so that few rows may have very many columns
    reserved: tuple[str, ...] = ()  # columns that "." passes over

    @property
    def role_columns(self) -> list[str]:
        """The columns that the options name."""
        return [name for name in (*(getattr(self, role) for role in ROLES), *self.errors.cluster) if name is not None]

    def spelled_as(self, names: Collection[str]) -> "Settings":
        """Return the settings with each column named as the table names it."""
        roles = {role: find_name(name, names) for role in ROLES if (name := getattr(self, role)) is not None}
        errors = replace(self.errors, cluster=tuple(find_name(name, names) for name in self.errors.cluster))
        return replace(self, errors=errors, **roles)  # type: ignore[arg-type]


class Study:
    """All the formulas get the same rows: those that every one of them can use."""

    more_columns: Sequence[str] = ()  # that its rows have, beside those of the formulas

    def __init__(self, formulas: Sequence[str], source: Source, settings: Settings, mapper: Mapper = on_threads):
        self._names = dict.fromkeys(source.names)
        self.settings = settings.spelled_as(self._names)
        self._given_source, self.mapper = source, mapper
        self._filling = Filling()
        self._compute(ComputedColumns())
        self._left_out: dict[str, str] = {}
        self._dotted: set[str] = set()  # the columns that "." stands for
        scan = self._read(formulas)
        if self.settings.gaps == "fill":
            scan = self._filled(scan)
        elif self._dotted and not settings.given_x and may_lose_most_rows(scan, self.glance[1], self._in_use()):
            self._leave_out_gappy_columns(formulas)
            scan = self._read(formulas)
        # A penalised fit keeps no more rows of its summary than the data has, so the limit is on their cells.
        widest = max(WIDEST, WIDEST**2 // max(scan.dataset.size, 500)) if settings.penalised else WIDEST
        with scan.threading():
            self.design = Design(
                self.formulas, scan.dataset.fields, lambda ask: scan.reduce(lambda p: ask(p.batch)), widest
            )
        self.rows = Rows(scan, self.design)
        self.rows.is_sorted_by_label = partial(is_sorted_by_label, self.source)
        if self.settings.weights is not None:
            self.rows.want_sample()  # for `notes`

    def _read(self, formulas: Sequence[str]) -> Scan:
        self.formulas: list[Formula] = [read_formula(text, self._names, self._dot) for text in formulas]
        self._compute(self._computed_columns())
        self.settings.check_one_way(self._computed.has_shifts)
        return self._scan(self._required())

    @property
    def columns(self) -> list[str]:
        """Those that the formulas use, with any that are computed in the place of their inputs."""
        return list(
            dict.fromkeys([*(name for formula in self.formulas for name in formula.columns()), *self.more_columns])
        )

    def _required(self) -> list[str]:
        return [*self.columns, *self.settings.role_columns, *[WHERE] * (self.settings.where is not None)]

    def _computed_columns(self) -> ComputedColumns:
        return ComputedColumns.of(self.formulas, self._names, self.settings)

    def _compute(self, computed: ComputedColumns) -> None:
        source, counts = WithComputed(self._given_source, computed), self.settings.frequencies
        self._computed, self.source = computed, source if counts is None else WrittenOut(source, counts)

    def _fillable(self, scan: Scan) -> tuple[list[str], set[str]]:
        names, categories = fillable(self.formulas, scan.dataset.fields)
        return [name for name in names if name not in self.settings.role_columns], categories

    def _filled(self, scan: Scan) -> Scan:
        names, categories = self._fillable(scan)
        needed = [name for name in self._required() if name not in names]
        self._filling = Filling.learn(self._scan(needed, names), names, categories)
        self.formulas = [self._filling.with_indicators(formula) for formula in self.formulas]
        self._compute(replace(self._computed_columns(), fills=self._filling.means))
        return self._scan(self._required())

    def _in_use(self) -> list[str]:
        return [name for name in self.columns if name in self._dotted]

    def _leave_out_gappy_columns(self, formulas: Sequence[str]) -> None:
        named = {name for text in formulas for name in read_formula(text, self._names, lambda _: []).columns()}
        if optional := [name for name in self._in_use() if name not in named]:
            needed = [name for name in self._required() if name not in optional]
            for name, share in gappy_columns(self._scan(needed, optional), optional).items():
                self._left_out[name] = f"missing in {min(share, 0.99):.0%} of rows"

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"mapper": on_threads}  # a connection to a cluster does not travel

    @property
    def layouts(self) -> list[Layout]:
        return self.design.layouts

    @cached_property
    def glance(self) -> tuple[Mapping[str, Field], Batch]:
        return self.source.glance()

    def threading(self) -> AbstractContextManager[Any]:
        if self.settings.penalised and min(self.rows.scan.dataset.size, self.design.width) < 500:
            return one_blas_thread()  # the tuning folds have a thread each
        if any(layout.random for layout in self.layouts):
            import scipy.linalg  # noqa: F401  (its own BLAS can be limited only once it is loaded)

            # Crossed effects take hundreds of factors, and on a busy machine threads make a small one far slower.
            return one_blas_thread() if sum(sorted(map(len, self.design.groupings))[:-1]) < 1000 else nullcontext()
        return self.rows.scan.threading(self.design.width)

    def figures(self) -> dict[str, Any]:
        """Return the fields that every result of a study has."""
        n, size = self.rows.count, self.rows.scan.dataset.size
        return {"n": n, "n_dropped": size - n, "weights": self.settings.weights, "seed": self.settings.seed}

    def notes(self) -> list[Note]:
        """Return what was dropped, left out or guessed."""
        left_out = [f"{name} ({why})" for name, why in self._left_out.items() if name not in self.columns]
        notes = [*self.rows.scan.notes()]
        if left_out:
            notes.append(Note("left_out", f'"." leaves out {listed(left_out, most=12)}.'))
        fields = self.rows.scan.dataset.fields
        if titles := [f"{name} is {quoted(fields[name].title)}" for name in self.columns if fields[name].title]:
            notes.append(Note("variable_labels", f"By the file's labels, {listed(titles, most=20)}."))
        notes += [*self._computed.notes(self.rows.scan), *self._filling.notes(), *self._gap_notes()]
        tally, size = self.rows.scan.tally, self.rows.scan.wanted
        if tally.missing.keys() - {WHERE} and tally.used + tally.weightless < size / 2:
            message = f"Only {tally.used:,} of the {size:,} rows have no gaps and could be used."
            notes.append(Note("most_rows_lost", message, _headline="start"))
        if self._has_counts_as_weights():
            advice = f"If each counts identical rows, pass `--frequencies {self.settings.weights}` instead."
            notes.append(
                Note("weights_like_counts", f"The weights are whole numbers, and were taken as precisions. {advice}")
            )
        return notes

    def _gap_notes(self) -> Iterator[Note]:
        scan = self.rows.scan
        if self.settings.gaps == "fill" or not scan.tally.missing:
            return
        names, tally = self._fillable(scan)[0], scan.tally
        # At least these rows have gaps only where they can be filled.
        lost = (
            scan.dataset.size
            - tally.used
            - tally.weightless
            - sum(n for name, n in tally.missing.items() if name not in names)
        )
        if min(lost, sum(tally.missing.get(name, 0) for name in names)) >= _MANY_LOST * scan.wanted:
            yield Note("gaps_dropped", "To keep the rows that lack only some predictors, pass `--gaps fill`.")

    def _has_counts_as_weights(self) -> bool:
        if self.settings.weights is None or self.settings.frequencies is not None or self.formulas[0].trials():
            return False
        block = self.rows.sample.block
        y, weights = block.column(self.layouts[0].response), block.weighted(1.0)
        is_share = y.min() >= 0 and y.max() <= 1 and (y % 1).any()  # then they are its trials
        return not is_share and weights.max() > 1 and not (weights % 1).any()

    def with_widest_factor_absorbed(self) -> "Study | None":
        if (design := self.design.with_widest_factor_absorbed()) is None:
            return None
        study = copy(self)
        study.design, study.rows = design, Rows(self.rows.scan, design)
        study.rows.is_sorted_by_label = self.rows.is_sorted_by_label
        return study

    def drop_rows(self, rules: Sequence[RowRule]) -> None:
        """Call before anything is planned or fitted."""
        if rules:
            self.rows = Rows(self.rows.scan.with_rules(rules), self.design)

    def of_formula(self, formula: str) -> "Study":
        """Return the study of another formula, with the same table and options."""
        return Study([formula], self._given_source, self.settings, self.mapper)

    def rows_with(self, names: Sequence[str], required: bool) -> Rows:
        """Return the rows with more columns to hand; if they are `required`, less the rows that lack them."""
        needed = [*self.rows.scan.row_filter.required, *self._filling.levelled, *(names if required else ())]
        return Rows(self._scan(needed, names).with_rules(self.rows.scan.row_filter.rules), self.design)

    def rows_if_readable(self, names: Sequence[str]) -> Rows | None:
        """Return the rows with columns that the models do not use, and whose faults must stop nothing."""
        try:
            return self.rows_with(names, required=False)
        except (DataError, ReadError):
            return None

    def other_rows(self, source: Source, names: Sequence[str], weights: str | None, what: str) -> Rows:
        """Return the rows of another table, encoded by what was learnt from this one."""
        if self.settings.by_position and (extra := [name for name in source.names if name not in self._names]):
            raise DataError(f"There are more columns in {what} than X had: {listed(extra)}.")
        if source.headerless:
            # Its columns are x1, x2 and so on by their places, which must be where training had those names.
            responses = {name for formula in self.formulas for name in formula.response.columns()}
            if list(source.names) not in (list(self._names), [name for name in self._names if name not in responses]):
                raise DataError(
                    f"There is no header in {what}, so their columns cannot be matched to those of the training "
                    f"rows ({listed(self._names)}). Add a header."
                )
        has_response, computed = set(names) >= set(self.columns), self._computed.without(source.names)
        if has_response and (trials := self.formulas[0].trials(weights)):
            weights = trials.text
        wanted = [*names, *filter(None, [weights])]
        try:
            spelling = {name: find_name(name, source.names) for name in computed.inputs(wanted)}
        except DataError as error:
            raise DataError(f"In {what}: {error}") from None
        known = self.rows.scan.dataset.fields
        computed_on = {name for layout in self.layouts for name in layout.arithmetic_columns}
        computed_on |= {name for node, _ in computed.expressions.values() for name in node.columns()}
        labels = [spelling[name] for name in spelling if known[name].kind is Kind.TEXT]
        source = source.following({theirs: known[name] for name, theirs in spelling.items()})
        dataset = source.select(list(spelling.values()) or source.names[:1], self.mapper, labels)
        for name, theirs in spelling.items():
            ours, kind = known[name].kind, dataset.fields[theirs].kind
            numeric = {ours, kind} == {Kind.NUMBER, Kind.BOOLEAN}
            if kind is not ours and not numeric and (name in computed_on or Kind.DATE in (ours, kind)):
                raise DataError(f"Column {quoted(name)} holds {ours} values in training, but {kind} in {what}.")
        dataset = computed.added_to(dataset.renamed(spelling), wanted, self.mapper)
        required = [name for name in names if name not in self._filling.levelled]
        return Rows(Scan(dataset, required, weights, self.mapper), self.design, has_response=has_response)

    def _scan(self, required: Sequence[str], extra: Sequence[str] = ()) -> Scan:
        weights = trials.text if (trials := self.formulas[0].trials(self.settings.weights)) else self.settings.weights
        names = list(dict.fromkeys([*required, *extra, *filter(None, [weights])]))
        as_values = {self.settings.weights, self.settings.time}.union(*(f.value_columns() for f in self.formulas))
        dataset = self.source.select(names, self.mapper, [name for name in names if name not in as_values])
        scan = Scan(dataset, [name for name in required if name not in self._filling.levelled], weights, self.mapper)
        scan.row_name = self._computed.position if self.settings.frequencies is None else None
        return scan

    def _dot(self, response: set[str]) -> list[str]:
        taken = {*response, *self.settings.role_columns, *self.settings.reserved}
        names = [name for name in self._names if name not in taken]
        unjudged = [name for name in names if name not in self._left_out and name not in self._dotted]
        self._left_out |= {**self.source.left_out, **useless_columns(self.source, self.glance, unjudged, self.mapper)}
        self._dotted.update(name for name in unjudged if name not in self._left_out)
        return [name for name in names if name not in self._left_out]

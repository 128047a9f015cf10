"""What tables in memory and tables in files share: from the cells of a column to its rule."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rsquared.core.batch import Batch, Field, Kind
from rsquared.core.names import find_name
from rsquared.results.record import Note
from rsquared.sources.columns.dates import stamp_of
from rsquared.sources.columns.deciding import decide, format_of, needs_its_spelling
from rsquared.sources.columns.evidence import Evidence, evidence_of
from rsquared.sources.columns.rule import ColumnContext, ColumnRule, TableConventions, TrainingFormat, conventions_of
from rsquared.sources.columns.stored import RawColumn, has_long_integers
from rsquared.sources.columns.text import as_text
from rsquared.sources.dataset import Dataset, Mapper, Source
from rsquared.sources.options import ReadOptions
from rsquared.sources.segments import check_width

_NOT_FOLLOWING = TrainingFormat()


@dataclass(frozen=True)
class ReadMode:
    """How a caller wants its columns."""

    as_labels: Collection[str] = ()
    # If given, a column that cannot be used is read as text, and what would have been its error goes here.
    problems: dict[str, str] | None = None
    wall_clock: bool = False  # times stay as written, whatever their offsets
    exact: bool = False  # whole numbers too long for a float are read as text


class TypedSource(Source):
    """A source that decides each column's rule from its cells."""

    format, n_files = "a table in memory", 0
    asides: Sequence[Note] = ()  # decisions that change no result
    unnamed: Collection[str] = ()
    titles: Mapping[str, str] = {}
    separator = ""

    def __init__(self, names: Sequence[str], options: ReadOptions) -> None:
        check_width(len(names), "The table")
        self.names, self.options, self._own_options = names, options, options.by_column(names)
        self._head_evidence: dict[str, Evidence] = {}
        self._head_rules: dict[str, ColumnRule] = {}
        self._training: dict[str, TrainingFormat] = {}

    def following(self, fields: Mapping[str, Field]) -> Source:
        source = copy(self)
        source._training = {name: field.training_format or TrainingFormat(field.kind) for name, field in fields.items()}
        source._head_rules = {}
        return source

    @abstractmethod
    def head(self, name: str) -> RawColumn:
        """The first rows of a column."""

    @abstractmethod
    def read(self, names: Sequence[str], mapper: Mapper, mode: ReadMode) -> Dataset:
        """Read some columns, given their exact names."""

    def glance(self) -> tuple[Mapping[str, Field], Batch]:
        rules = {name: self.head_rule(name) for name in self.names}
        columns = {name: rule.apply(self.head(name)) for name, rule in rules.items()}
        return fields_of(rules), Batch(len(next(iter(columns.values()), ())), columns)

    def select(self, names: Sequence[str], mapper: Mapper = map, as_labels: Sequence[str] = ()) -> Dataset:
        if not self._training:  # new rows may lack a column that the options name
            self.options.by_column(self.names, strict=True)
        return self.read(self._found(names), mapper, ReadMode(self._found(as_labels)))

    def options_for(self, name: str) -> ReadOptions:
        return self._own_options.get(name, self.options)

    def head_rule(self, name: str) -> ColumnRule:
        """The rule that a column's first rows suggest."""
        if name not in self._head_rules:
            rule = self.plain_rule(name, self.head(name))
            self._head_rules[name] = rule or decide(self._context(name, self.head_evidence(name)))
        return self._head_rules[name]

    def head_evidence(self, name: str) -> Evidence:
        if name not in self._head_evidence:
            self._head_evidence[name] = evidence_of(name, self.head(name), self.options_for(name))
        return self._head_evidence[name]

    def plain_rule(self, name: str, column: RawColumn, exact: bool = False) -> ColumnRule | None:
        """The rule for a column whose stored type leaves nothing to decide."""
        kind, values, training = column.kind, column.values, self._training.get(name)
        if kind is None or not isinstance(values, np.ndarray) or column.utc is not None:
            return None
        if (exact and has_long_integers(values)) or (training and training.bears_on_numbers):
            return None
        if kind is Kind.NUMBER and stamp_of(name, values, self.options.date_format):
            return None
        return ColumnRule(self._field(name, kind), self.options_for(name))

    def rule(self, name: str, evidence: Evidence, mode: ReadMode, locate: Callable[[int], str]) -> ColumnRule:
        """The rule that all of a column's rows call for."""
        column = self._context(name, evidence, name in mode.as_labels)
        rule = decide(column)
        too_long = mode.exact and not rule.problem and evidence.is_of_long_integers() and not rule.field.coded
        if too_long or (name in mode.as_labels and needs_its_spelling(column, rule)):
            rule = as_text(column)._replace(notes=())
        elif rule.problem:
            if mode.problems is None:
                raise rule.problem.error(rule.problem.told(locate))
            mode.problems[name] = rule.problem.told(locate)
            rule = as_text(column)._replace(notes=())
        field = replace(rule.field, training_format=format_of(column, rule))
        return rule._replace(field=field, in_utc=rule.in_utc and not mode.wall_clock)

    @cached_property
    def conventions(self) -> TableConventions:
        written = [name for name in self.names if self.head(name).kind is None]
        return conventions_of(map(self.head_evidence, written), self.separator)

    def _field(self, name: str, kind: Kind) -> Field:
        return Field(name, kind, unnamed=name in self.unnamed, title=self.titles.get(name, ""))

    def _context(self, name: str, evidence: Evidence, as_labels: bool = False) -> ColumnContext:
        training = self._training.get(name, _NOT_FOLLOWING)
        options = self.options_for(name)
        return ColumnContext(
            self._field(name, Kind.NUMBER),
            evidence,
            options,
            lambda: self.conventions,
            training,
            self.n_files > 0 and not as_labels,
        )

    def _found(self, names: Sequence[str]) -> list[str]:
        known = dict.fromkeys(self.names)
        return list(dict.fromkeys([find_name(name, known) for name in names]))


def fields_of(rules: Mapping[str, ColumnRule]) -> dict[str, Field]:
    return {name: rule.field for name, rule in rules.items()}


def by_code(notes: Iterable[Note]) -> dict[str, list[Note]]:
    grouped: dict[str, list[Note]] = {}
    for note in dict.fromkeys(notes):
        grouped.setdefault(note.code, []).append(note)
    return grouped


def notes_of(rules: Iterable[ColumnRule]) -> list[Note]:
    """Gather the rules' notes, telling only once a decision that was made for many columns."""
    told = []
    for code, notes in by_code(note for rule in rules for note in rule.notes).items():
        if len(notes) > 3 and code not in ("marker_level", "marker_missing"):
            notes = [Note(code, f"{notes[0].message} The same goes for {len(notes) - 1:,} more columns.")]
        told += notes
    return told

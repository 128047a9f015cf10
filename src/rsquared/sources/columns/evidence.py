"""What some rows say about a column, small enough to send between workers and to merge."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rsquared.core.batch import Kind, Labels
from rsquared.sources.columns.cells import TRUTHS, number_in, sort_cells
from rsquared.sources.columns.dates import DAY, DAY_FIRST, MONTH_FIRST, DatePattern, DateShape, stamp_of, stamped_days
from rsquared.sources.columns.extremes import Extremes
from rsquared.sources.columns.numerals import EITHER, Compound, Numeral
from rsquared.sources.columns.stored import RawColumn, has_long_integers, spelled
from rsquared.sources.options import ReadOptions
from rsquared.wording import quoted

FEW = 12  # distinct values are counted up to one more than this
MOST_SPELLINGS = 5_000  # as many as a factor may have levels
TOO_LONG = "too long for a float"
_MOST_FINDINGS = 300

# What a filled cell can be. A measure is "12 kg", a word has no digit, and a code is anything else.
SORTS = (Kind.NUMBER, Kind.DATE, Kind.BOOLEAN, "measure", "word", "code")
# The questions that only the text of a number can answer, and a float cannot.
SPELLING = ("decimal", "doubtful", "unit", "written", "digits")
YEARS = re.compile(r"(?:FY ?)?((?:1[6-9]|20)\d\d)(?: ?[-/] ?(\d\d|\d{4}))?", re.IGNORECASE)  # 1990-91 or FY1990


class CellCount(NamedTuple):
    """How many of a column's cells have something in common, with the first few."""

    cells: int = 0
    row: int = 0  # of the first
    examples: tuple[str, ...] = ()  # distinct, and starting with the first

    @property
    def varied(self) -> bool:
        return len(self.examples) > FEW

    @property
    def first(self) -> str:
        return quoted(self.examples[0])


def together(counts: Sequence[CellCount]) -> CellCount:
    if len(counts) < 2:
        return counts[0] if counts else CellCount()
    ordered = sorted(counts, key=lambda count: count.row)
    examples = dict.fromkeys(example for count in ordered for example in count.examples)
    return CellCount(sum(count.cells for count in ordered), ordered[0].row, tuple(examples)[: FEW + 1])


@dataclass
class Evidence:
    """What a column's cells show. `findings` has the cells that answer a question, as "," answers "decimal"."""

    size: int = 0
    findings: defaultdict[str, dict[Any, CellCount]] = field(default_factory=lambda: defaultdict(dict))
    levels: dict[str, float | None] = field(default_factory=dict)  # of a categorical, in order, with any codes
    spellings: Counter[str] | None = field(default_factory=Counter)  # of cells of text; None if there are too many
    extremes: Extremes = field(default_factory=Extremes)

    def __getitem__(self, question: str) -> dict[Any, CellCount]:
        return self.findings.get(question, {})

    def sort(self, *sorts: str) -> CellCount:
        return together([count for sort, count in self["sort"].items() if sort in sorts])

    def is_of_long_integers(self) -> bool:
        plain = "dressed" not in self["written"] and not self["doubtful"] and not any(self["decimal"])
        return plain and TOO_LONG in self["written"]

    def add(self, question: str, answer: Any, count: CellCount) -> None:
        answers = self.findings[question]
        if count.cells and (answer in answers or len(answers) < _MOST_FINDINGS):
            answers[answer] = together([answers[answer], count]) if answer in answers else count

    def extend(self, following: "Evidence") -> None:
        for question, answers in following.findings.items():
            for answer, count in answers.items():
                self.add(question, answer, count._replace(row=count.row + self.size))
        if self.spellings is not None:
            self.spellings.update(following.spellings)
            if following.spellings is None or len(self.spellings) > MOST_SPELLINGS:
                self.spellings = None
        self.levels |= following.levels
        self.extremes += following.extremes
        self.size += following.size


def evidence_of(name: str, column: RawColumn, options: ReadOptions) -> Evidence:
    evidence, values = Evidence(len(column.values)), column.values
    if column.fault:
        evidence.add("fault", column.fault, CellCount(1))
    elif not isinstance(values, Labels):
        assert column.kind is not None
        _survey_values(evidence, name, column.kind, values, options)
        if column.utc is not None and (values % 1 > 0).any():
            evidence.add("clock", "timed", CellCount(1))
    elif column.kind is Kind.TEXT:
        codes = [None] * len(values.names) if values.numbers is None else values.numbers.tolist()
        evidence.levels = dict(zip(values.names, codes, strict=True))
        evidence.add("ordered", column.ordered, CellCount(1))
    else:
        _TextSurvey(evidence, values, options).run(name)
        if column.numbers is not None:
            _survey_values(evidence, name, Kind.NUMBER, column.numbers, options)
    return evidence


def _survey_values(evidence: Evidence, name: str, kind: Kind, values: NDArray[Any], options: ReadOptions) -> None:
    gaps = np.isnan(values)
    if kind is Kind.NUMBER and options.missing_numbers:
        gaps |= np.isin(values, options.missing_numbers)
    filled = values[~gaps] if gaps.any() else values
    if not len(filled):
        return
    # Whether the values are varied matters only beside text, so elsewhere the first few will do.
    examples = list(dict.fromkeys(filled[: None if evidence["sort"] else 2 * FEW].tolist()))[: FEW + 1]
    count = CellCount(len(filled), int(gaps.argmin()), tuple(map(spelled, examples)))
    evidence.add("sort", kind, count)
    evidence.add("stored", kind, count)
    if has_long_integers(values):
        evidence.add("written", TOO_LONG, count)
    if kind is Kind.NUMBER:
        evidence.extremes += Extremes.of(filled)
        _survey_stamps(evidence, name, filled, count, options)


def _survey_stamps(evidence: Evidence, name: str, values: NDArray[Any], count: CellCount, options: ReadOptions) -> None:
    if way := stamp_of(name, values, options.date_format):
        evidence.add("stamp", way, count)
        days = np.unique(stamped_days(np.unique(values), way)).astype(np.int64).astype("M8[D]")
        for question, periods in (("stamped day", days), ("stamped month", np.unique(days.astype("M8[M]")))):
            for period in periods[: FEW + 1].tolist():
                evidence.add(question, period, count)


class _TextSurvey:
    def __init__(self, evidence: Evidence, labels: Labels, options: ReadOptions) -> None:
        self.evidence, self.options = evidence, options
        self.cells = sort_cells(labels.names, options)
        self.counts = np.bincount(labels.codes + 1, minlength=len(labels.names) + 1)[1:]
        self.rows = np.zeros(len(labels.names) + 1, np.intp)
        self.rows[labels.codes[::-1]] = np.arange(len(labels))[::-1]
        self.values = np.full(len(labels.names), np.nan)  # of plain numbers, with a doubtful mark as a decimal one
        self.answers: defaultdict[tuple[str, Any], list[int]] = defaultdict(list)

    def count(self, positions: Sequence[int] | NDArray[np.intp]) -> CellCount:
        if not len(positions):
            return CellCount()
        positions = np.asarray(positions)
        first = positions[np.argsort(self.rows[positions], kind="stable")[: FEW + 1]].tolist()
        examples = tuple(dict.fromkeys(self.cells.texts[position] for position in first))
        return CellCount(int(self.counts[positions].sum()), int(self.rows[first[0]]), examples)

    def run(self, name: str) -> None:
        cells, answers = self.cells, self.answers
        self.evidence.spellings = self._spellings() if len(cells.texts) <= MOST_SPELLINGS else None
        for position in cells.markers:
            answers["marker", cells.texts[position]].append(position)
        for position in cells.words:
            word = cells.plain[position]
            sort = Kind.BOOLEAN if word.lower() in TRUTHS else "word" if number_in(word) is None else Kind.NUMBER
            answers["sort", sort].append(position)
        answers["sort", "code"] += cells.codes
        self._periods(cells.codes)
        for form, positions in cells.forms:
            if isinstance(form, Numeral):
                self.values[positions] = form.values(cells.at(positions), form.mark or ".")
                for finding in _findings_of(form, cells.plain[positions[0]]):
                    answers[finding] += positions
            elif isinstance(form, Compound):
                self._compounds(form, positions)
            else:
                self._dates(form, positions)
        counts: dict[tuple[int, ...], CellCount] = {}  # most answers are given by the same cells
        for (question, answer), positions in answers.items():
            if (key := tuple(positions)) not in counts:
                counts[key] = self.count(positions)
            self.evidence.add(question, answer, counts[key])
        self._numbers(name)

    def _spellings(self) -> Counter[str]:
        spellings = Counter[str]()
        for text, count in zip(self.cells.texts, self.counts.tolist(), strict=True):
            spellings[text] = spellings.get(text, 0) + count  # some may differ only in their padding
        return spellings

    def _numbers(self, name: str) -> None:
        numbers = self.answers["sort", Kind.NUMBER]
        if numbers:
            values = np.repeat(self.values[numbers], self.counts[numbers])
            named = self.options.missing_numbers
            self.evidence.extremes = Extremes.of(values[~np.isin(values, named)] if named else values)
        if numbers and len(self.answers["written", "bare"]) == len(numbers):
            _survey_stamps(self.evidence, name, self.values[numbers], self.evidence["sort"][Kind.NUMBER], self.options)

    def _periods(self, positions: list[int]) -> None:
        """Find the cells that name a run of years, each under the length of that run."""
        for position in positions if len(positions) <= MOST_SPELLINGS else ():
            if found := YEARS.fullmatch(self.cells.plain[position]):
                start, end = found[1], found[2] or found[1]
                self.answers["years", (int(end) - int(start)) % 10 ** len(end)].append(position)

    def _compounds(self, form: Compound, positions: list[int]) -> None:
        possible = ~np.isnan(form.values(self.cells.at(positions)))
        self.answers["sort", "code"] += np.array(positions)[~possible].tolist()
        for finding in (("sort", Kind.NUMBER), ("unit", form.unit), ("compound", form.style), ("written", "dressed")):
            self.answers[finding] += np.array(positions)[possible].tolist()

    def _dates(self, form: DateShape | DatePattern, positions: list[int]) -> None:
        add, texts, count = self.evidence.add, self.cells.at(positions), self.count(positions)
        orders = (DAY_FIRST, MONTH_FIRST) if form.needs_order else (DAY_FIRST,)
        readings = [form.instants(texts, order) for order in orders]
        impossible = np.isnan([reading.seconds for reading in readings])
        where = np.array(positions)
        self.answers["sort", Kind.DATE] += where[~impossible.all(axis=0)].tolist()
        self.answers["sort", "code"] += where[impossible.all(axis=0)].tolist()
        if len(texts[0]) == len("2011-12"):
            self._periods(positions)
        add("year", "short" if form.has_short_year else "full", count)
        add("clock", "timed" if (readings[0].seconds % DAY > 0).any() else "midnight", count)
        if isinstance(form, DateShape) and form.needs_order:
            for order, rules_out in zip(orders, impossible, strict=True):
                add("rules out", order, self.count(where[rules_out & ~impossible.all(axis=0)]))
            add("order matters", True, self.count(where[readings[0].seconds != readings[1].seconds]))
            add("dotted", "." in texts[0][:3], count)
            fields = form.fields(texts)
            for name in ("first", "second", "year"):
                for value in np.unique(fields[name])[:2].tolist():
                    add(f"{name} field", value, count)


def _findings_of(form: Numeral, example: str) -> Iterator[tuple[str, Any]]:
    yield "sort", "measure" if form.unit and not form.symbol else Kind.NUMBER
    yield "written", "bare" if form.bare else "dressed"
    if example != "0":  # zero is the same in any unit
        yield "unit", form.symbol or form.unit
    yield ("doubtful", form.mark) if form.decimal == EITHER else ("decimal", form.decimal)
    if form.flag:
        yield "written", "flagged"
    if example.isdigit():
        yield "digits", len(example)
        if example[0] == "0" != example:
            yield "written", "padded"
    if not form.decimal and len(example) > 15:
        yield "written", TOO_LONG

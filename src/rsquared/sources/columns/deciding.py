"""From all that a column's rows say, to the rule for reading it."""

import re

from rsquared.core.batch import Kind
from rsquared.sources.columns.amounts import as_numbers, is_measured, largest_in
from rsquared.sources.columns.cells import MARKERS
from rsquared.sources.columns.dates import DAY_FIRST, MONTH_FIRST, PIVOT, SERIAL, is_headed_as_dates, order_of
from rsquared.sources.columns.evidence import FEW, SORTS, TOO_LONG, CellCount, Evidence
from rsquared.sources.columns.rule import FIRST_YEARS, ColumnContext, ColumnProblem, ColumnRule, TrainingFormat
from rsquared.sources.columns.text import as_levels, as_text, with_codes
from rsquared.wording import counted, quoted

# Headings under which 01 is the first of something, rather than a code.
_COUNTING = re.compile(
    r"(?i)(?<![a-z])(years?|y+r?|months?|mo|mm|weeks?|wk|days?|dd|doy|hours?|hh|hr|min\w*|age|time)(?![a-z])"
)
_OTHER = {DAY_FIRST: MONTH_FIRST, MONTH_FIRST: DAY_FIRST}


def decide(column: ColumnContext) -> ColumnRule:
    """Choose a column's rule. One that cannot be used gets its likely kind, and `problem` says why."""
    evidence, training = column.evidence, column.training
    for fault in evidence["fault"]:
        return column.rule(Kind.TEXT)._replace(problem=ColumnProblem(f"Column {quoted(column.field.name)} {fault}"))
    if evidence.levels:
        return as_levels(column)
    if training.codes is not None or evidence["marker"].keys() & training.levels:
        return as_text(column)
    if evidence["sort"].keys() == {Kind.BOOLEAN}:
        return column.rule(Kind.BOOLEAN)
    if years := _runs_of_years(column):
        rule = column.rule(Kind.NUMBER)._replace(unit=FIRST_YEARS)
        return rule.with_note("periods_as_years", f"periods such as {years.first} were read as their first year.")
    dated = evidence.sort(Kind.DATE).cells > evidence.sort(Kind.NUMBER, "measure").cells
    sorts = [Kind.DATE] if dated else [Kind.NUMBER, "measure"] if is_measured(column) else [Kind.NUMBER]
    usual, strays = evidence.sort(*sorts), evidence.sort(*(sort for sort in SORTS if sort not in sorts))
    if strays.cells and _are_labels(evidence, usual, strays):
        return as_text(column)
    rule = as_dates(column) if dated else as_stamps(column) or _as_padded_codes(column) or as_numbers(column)
    if not strays.cells:
        return rule
    way_out = f"Correct it, or pass `--missing {strays.first}`."
    if strays.cells > 1:
        way_out += f" There are {counted(strays.cells, 'such cell')}."
    return rule.with_problem(f"{'holds dates' if dated else 'is numeric'} except for", strays, way_out)


def needs_its_spelling(column: ColumnContext, rule: ColumnRule) -> bool:
    """Whether a column that only tells rows apart would lose levels, or their names, if it were read by `rule`."""
    evidence = column.evidence
    if evidence["fault"] or rule.field.kind is Kind.TEXT:
        return False
    if rule.problem or TOO_LONG in evidence["written"]:
        return True
    spellings = {*(evidence.spellings or ()), *column.training.aliases}
    fractions = [cell for cell in spellings if re.fullmatch(r"\d+\.0*[1-9]\d*", cell)]
    named = rule.unit == FIRST_YEARS or evidence["compound"] or evidence.sort("measure").cells
    return bool(named) or len(set(map(float, fractions))) < len(fractions)  # as versions 3.1 and 3.10 would


def format_of(column: ColumnContext, rule: ColumnRule) -> TrainingFormat:
    """Record what new rows need to know, to be read as these were."""
    evidence, kind = column.evidence, rule.field.kind
    if kind is Kind.TEXT:
        markers = MARKERS.intersection([*evidence["marker"], *evidence.levels])
        return TrainingFormat(kind, levels=markers - rule.gaps, gaps=rule.gaps, aliases=rule.aliases, codes=rule.codes)
    if kind is Kind.DATE:
        ordered = evidence["rules out"] or evidence["order matters"]
        return TrainingFormat(kind, order=rule.order if ordered else "", stamp=rule.stamp)
    decimal = rule.decimal if evidence["doubtful"] or any(evidence["decimal"]) else column.conventions().decimal
    return TrainingFormat(kind, decimal, rule.unit, largest_in(evidence.extremes), gap_codes=rule.gap_codes)


def _are_labels(evidence: Evidence, usual: CellCount, strays: CellCount) -> bool:
    """Whether a column that mixes figures with other cells is text, rather than figures with mistakes."""
    if strays.varied and strays.cells > usual.cells / 4:
        return True
    if usual.varied:
        return strays.cells > 20 * usual.cells
    graded = not evidence.sort("word", Kind.BOOLEAN).cells and strays.cells >= max(3, usual.cells / 20)
    return graded or strays.cells > usual.cells or not usual.cells  # graded: 0, 1, 2, 3+


def _runs_of_years(column: ColumnContext) -> CellCount | None:
    """The cells, if each is a run of years of one length. 2011-12 alone is December."""
    for length, cells in column.evidence["years"].items():
        doubtful = cells.cells == column.evidence.sort(Kind.DATE).cells and len(cells.examples) < 3
        if cells.cells == column.evidence.sort(*SORTS).cells and length <= 10:
            return None if doubtful and column.training.unit != FIRST_YEARS else cells
    return None


def _as_padded_codes(column: ColumnContext) -> ColumnRule | None:
    """Digits that are padded with zeros to one width, or that all start with zero, are codes such as zip codes."""
    evidence = column.evidence
    padded, widths = evidence["written"].get("padded"), evidence["digits"]
    if not padded or column.training.kind or _COUNTING.search(column.field.name):
        return None
    if evidence.sort(*SORTS).cells not in (padded.cells, max(cells.cells for cells in widths.values())):
        return None
    rule = column.rule(Kind.TEXT)._replace(gaps=frozenset(evidence["marker"]))
    codes = {cell: float(cell) for cell in evidence.spellings or () if cell.isdecimal()}
    message = f"codes such as {padded.first} were read as levels. If they are amounts, use as.numeric()."
    return with_codes(rule, codes).with_note("padded_codes", message)


def as_stamps(column: ColumnContext) -> ColumnRule | None:
    """Read numbers as dates, given a heading or a long run of months: prices and identifiers can look alike."""
    numbers = column.evidence.sort(Kind.NUMBER)
    way = next((way for way, cells in column.evidence["stamp"].items() if cells.cells == numbers.cells), "")
    if not way or column.training.kind is Kind.NUMBER:
        return None
    months = len(column.evidence["stamped month"])
    calendar = len(column.evidence["stamped day"]) > FEW and months > 1 and "%Y" in way
    if way == "%m.%Y":  # an exchange rate can stay near 1.2019, but its whole part does not go through the months
        calendar &= len({month.month for month in column.evidence["stamped month"]}) > 3
    asked = way == column.training.stamp or (way == column.options.date_format and "%Y" in way)
    if not (column.field.unnamed or is_headed_as_dates(column.field.name) or calendar or asked):
        return None
    rule = column.rule(Kind.DATE)._replace(stamp=way)
    written = way if way == SERIAL else way.replace("%Y", "YYYY").replace("%m", "MM").replace("%d", "DD")
    if way == column.options.date_format:
        return rule
    return rule.with_note("numbers_as_dates", f"numbers such as {numbers.examples[0]} were read as dates ({written}).")


def as_dates(column: ColumnContext) -> ColumnRule:
    evidence = column.evidence
    rule = _with_order(column, column.rule(Kind.DATE))
    if "short" in evidence["year"]:
        rule = rule.with_note("short_years", f"two-digit years were read as {1900 + PIVOT} to {1999 + PIVOT}.")
    # Midnights stand for days, whatever their offsets. Times of day are instants.
    return rule._replace(in_utc="timed" in evidence["clock"])


def _with_order(column: ColumnContext, rule: ColumnRule) -> ColumnRule:
    ruled_out, given = column.evidence["rules out"], order_of(column.options.date_format)
    if given or ruled_out:
        order = given or _OTHER[max(ruled_out, key=lambda order: ruled_out[order].cells)]
        rule = rule._replace(order=order)
        if order not in ruled_out:
            return rule
        way_out = "Correct it, or check `--date-format`."
        return rule.with_problem(f"has dates with the {order}, except for", ruled_out[order], way_out, unclear=True)
    if not column.evidence["order matters"]:
        return rule
    cells = column.evidence["order matters"][True]
    if order := column.training.order or _likely_order(column):
        message = f"dates such as {cells.first} were read with the {order}. If not, pass `--date-format`."
        return rule._replace(order=order).with_note("date_order", message)
    way_out = 'Pass `--date-format "%d/%m/%Y"` for day first, or "%m/%d/%Y" for month first.'
    return rule.with_problem("has dates that can be read in two ways, such as", cells, way_out, unclear=True)


def _likely_order(column: ColumnContext) -> str:
    """The order of day and month in dates that have no field above 12, or "" if nothing settles it."""
    first, second, years = (column.evidence[f"{name} field"].keys() for name in ("first", "second", "year"))
    for day, month, order in ((first, second, DAY_FIRST), (second, first, MONTH_FIRST)):
        if len(day) == 1 and len(month) > 1 and (1 in day or len(years) > 1):  # the same day of each month
            return order
    return column.conventions().order or (DAY_FIRST if True in column.evidence["dotted"] else "")

"""Deciding about a column of numbers: its decimal mark, its unit, and the codes that stand for its gaps."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace

from rsquared.core.batch import Kind
from rsquared.sources.columns.cells import STATUS_FLAGS
from rsquared.sources.columns.evidence import CellCount, together
from rsquared.sources.columns.extremes import Extremes
from rsquared.sources.columns.numerals import CURRENCY_WORDS, MAGNITUDES, SECONDS, compound_of
from rsquared.sources.columns.rule import MULTIPLES, ColumnContext, ColumnRule, points_mark_thousands
from rsquared.wording import counted, listed, quoted

_OTHER = {".": ",", ",": "."}
_MARK_NAMES = {".": "point", ",": "comma"}
_SYMBOLS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹"}
_FLAG = re.compile(rf"[{STATUS_FLAGS}]{{1,3}}|[EPR]")
_ORDINALS = {"st", "nd", "rd", "th"}


def is_measured(column: ColumnContext) -> bool:
    """Whether cells such as "12.5 kg", "2K" and "31200 p" are amounts, rather than labels such as "2B" and "4th"."""
    evidence = column.evidence
    if column.training.kind is Kind.NUMBER or "measure" not in evidence["sort"]:
        return column.training.kind is Kind.NUMBER
    measures, units = evidence.sort("measure"), _units(column)
    spaced = all(" " in example for example in measures.examples)
    many = evidence.sort(Kind.NUMBER, "measure").varied
    if evidence["compound"]:
        return len(units) == 1
    if units.keys() <= {"", MULTIPLES}:  # every letter is a flag or a magnitude
        return spaced or (MULTIPLES in units and (many or any(evidence["decimal"])))
    if measures.cells < evidence.sort(Kind.NUMBER, "word", "code").cells or not _ORDINALS.isdisjoint(units):
        return False
    if re.match(CURRENCY_WORDS, measures.examples[0]) and _are_numbered(evidence.spellings or measures.examples):
        return False
    if measures.varied:
        return len(units) == 1 or (len(units) <= 4 and (spaced or "." in evidence["decimal"]))
    unit = next(iter(units))
    is_unit = spaced or any(evidence["decimal"]) or not (unit.isupper() and len(unit) == 1)
    return len(units) == 1 and is_unit and len(evidence.sort(Kind.NUMBER, "measure").examples) > 2


def _are_numbered(cells: Iterable[str]) -> bool:
    """Whether some distinct cells count in ones or are padded with zeros, as labels are and amounts are not."""
    digits = [found[1] for cell in cells if (found := re.fullmatch(r"\D+(\d+)", cell))]
    numbers = sorted(map(int, digits))
    return len(digits) > 2 and (numbers[-1] - numbers[0] < 2 * len(digits) or any(d[0] == "0" != d for d in digits))


def _units(column: ColumnContext) -> dict[str, CellCount]:
    """The units that the cells are in, where "" is none. Plurals, flags and magnitudes make no difference."""
    found = column.evidence["unit"]
    letters = [unit for unit in found if unit.rstrip(".").isalpha()]
    varies = len(found) > 1 or (column.training.kind is Kind.NUMBER and column.training.unit in ("", MULTIPLES))
    flagged = varies and all(map(_FLAG.fullmatch, letters)) and ("" in found or not {"p", "e"}.isdisjoint(found))
    multiplied = varies and not flagged and all(unit.lower() in MAGNITUDES for unit in letters)
    # 5 m and 5 mm are lengths, and 5 M and 5 mM concentrations.
    multiplied &= bool({"k", "K", "B", "bn", "million"} & found.keys()) or found.keys() <= {"M", ""}
    timed = column.training.unit == SECONDS or (bool(column.evidence["compound"]) and SECONDS in found)
    units: dict[str, list[CellCount]] = {}
    for unit, cells in found.items():
        if flagged and unit in letters:
            unit = ""
        elif timed and compound_of(f"9{unit}"):
            unit = SECONDS  # as 2h is beside 1h 30m
        elif multiplied and letters and (unit in letters or not unit):
            unit = MULTIPLES
        units.setdefault(unit.removesuffix("s") if len(unit) > 2 and unit[:-1] in found else unit, []).append(cells)
    return {unit: together(counts) for unit, counts in units.items()}


def as_numbers(column: ColumnContext) -> ColumnRule:
    rule = _with_decimal(column, column.rule(Kind.NUMBER))
    if not rule.problem and ("dressed" in column.evidence["written"] or column.training.unit):
        rule = _with_unit(column, rule)
    return _with_gap_codes(column, rule) if column.evidence.extremes.codes or column.training.gap_codes else rule


def _with_unit(column: ColumnContext, rule: ColumnRule) -> ColumnRule:
    evidence, units = column.evidence, _units(column)
    if len(units) > 1 and not any(unit[-1:].isalpha() or unit == "%" for unit in units):
        units.pop("", None)  # sheets often show the currency on the first row alone
    if len(units) > 1 or evidence["compound"].keys() >= {"9:99", "clock"}:
        usual, *others = sorted((units if len(units) > 1 else evidence["compound"]).values(), key=lambda c: -c.cells)
        return rule.with_problem(f"mixes units: {usual.first}, but", together(others), "Write all of it in one unit.")
    unit, cells = next(iter(units.items()), ("", evidence.sort(Kind.NUMBER)))
    rule, before = rule._replace(unit=unit), column.training.unit
    if column.training.kind and cells.cells and _differs_from_training(column, unit):
        was = f"is in {quoted(before)}" if before else "has no unit"
        return rule.with_problem(f"{was} in training, but holds", cells, "Write both in one unit.")
    if "flagged" in evidence["written"] or (not unit and evidence.sort("measure").cells):
        flagged = evidence["written"].get("flagged") or evidence.sort("measure")
        rule = rule.with_note("flags_dropped", f"flags such as that of {flagged.first} were left off the numbers.")
    if unit == "%":
        return rule.with_note("percent", "percentages were read as fractions: 5% is 0.05.")
    if evidence["compound"]:
        hours = evidence["compound"].keys() == {"9:99"}
        read = "seconds (or minutes, if it is hours and minutes)" if hours else unit
        return rule.with_note("compound_units", f"cells such as {cells.first} were read as a number of {read}.")
    if unit == MULTIPLES:
        return rule.with_note("magnitudes", f"letters as in {evidence.sort('measure').first} were read as {unit}.")
    if unit and evidence.sort("measure").cells:
        return rule.with_note("unit_dropped", f"the unit {quoted(unit)} was left off the numbers.")
    return rule


def _differs_from_training(column: ColumnContext, unit: str) -> bool:
    before, largest = column.training.unit, column.training.largest
    if {unit, before} != {"%", ""}:
        same = {_SYMBOLS.get(each, each).removesuffix("s") for each in (unit, before)}
        return bool(unit and before and len(same) > 1)
    # Beside 7.5%, a bare 0.075 is the same, and a bare 7.5 is not. The sizes of the numbers tell which is meant.
    now = largest_in(column.evidence.extremes)
    return not largest or (now * 10 < largest if unit else now > 10 * largest or (now > 1 and now > 3 * largest))


def largest_in(extremes: Extremes) -> float:
    return max((abs(v) for v in (extremes.low, extremes.high, *extremes.codes) if math.isfinite(v)), default=0)


def _with_gap_codes(column: ColumnContext, rule: ColumnRule) -> ColumnRule:
    extremes, found = column.evidence.extremes, {}
    if column.evidence["doubtful"].keys() - {rule.decimal} or column.evidence.sort("measure").cells:
        extremes = replace(extremes, high=math.inf)  # 1,500 and 2K were taken for less than they are
    if column.training.kind:
        rule = rule._replace(gap_codes=column.training.gap_codes)
        found = {code: extremes.codes[code] for code in rule.gap_codes if code in extremes.codes}
    elif column.may_have_gap_codes and column.options.corrects("gaps"):
        found = extremes.gap_codes()
    if not found:
        return rule
    codes = listed(f"{code:g} ({counted(count, 'row')})" for code, count in sorted(found.items()))
    message = f"{codes}, far outside the other values, counted as missing. If that is data, pass `--as-written gaps`."
    return rule._replace(gap_codes=(*rule.gap_codes, *found)).with_note("gap_code", message)


def _with_decimal(column: ColumnContext, rule: ColumnRule) -> ColumnRule:
    proven = {mark: cells for mark, cells in column.evidence["decimal"].items() if mark}
    given = column.options.decimal
    if given or proven:
        mark = given or max(proven, key=lambda mark: proven[mark].cells)
        rule = rule if mark == rule.decimal else rule._replace(decimal=mark)
        if _OTHER[mark] not in proven:
            return rule
        what = f"{'is to have' if given else 'has'} a decimal {_MARK_NAMES[mark]}, but holds"
        return rule.with_problem(what, proven[_OTHER[mark]], "Correct it, or check `--decimal`.", unclear=True)
    return _with_doubtful_decimal(column, rule) if column.evidence["doubtful"] else rule


def _with_doubtful_decimal(column: ColumnContext, rule: ColumnRule) -> ColumnRule:
    """Every mark in the column has three digits after it, as in 1,234."""
    evidence = column.evidence
    doubtful, conventions = evidence["doubtful"], column.conventions()
    mark = "," if "," in doubtful else "."
    cells = doubtful[mark]
    known = conventions.decimal or column.training.decimal
    if not known and len(doubtful) > 1:
        what = f"has both {doubtful['.'].first} and"
        return rule.with_problem(what, cells, "Write all of it one way, or pass `--decimal`.", unclear=True)
    if mark == ".":
        decimal = known or ("," if points_mark_thousands(evidence) else ".")
    else:  # decimals would not have exactly three places in many cells and none in others
        decimal = known or ("." if conventions.separator == "," or (cells.varied and "" in evidence["decimal"]) else "")
    if not decimal:
        way_out = 'Pass `--decimal ","` if that is a decimal comma, or `--decimal "."` if it marks thousands.'
        return rule.with_problem("can be read in two ways, as with", cells, way_out, unclear=True)
    rule = rule._replace(decimal=decimal)
    if mark == decimal and (known or conventions.separator != ";"):
        return rule
    role = f"a decimal {_MARK_NAMES[mark]}" if mark == decimal else "marking thousands"
    other = quoted(_OTHER[decimal])
    message = f"the {_MARK_NAMES[mark]} of {cells.first} was read as {role}. If not, pass `--decimal {other}`."
    return rule.with_note("decimal_mark", message)

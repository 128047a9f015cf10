"""Deciding about a column of labels: which spellings are one level, and whether NA is a gap or Namibia."""

import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from rsquared.core.batch import Kind
from rsquared.core.names import same_level
from rsquared.sources.columns.cells import MARKERS, PLAIN_MARKERS
from rsquared.sources.columns.evidence import SORTS
from rsquared.sources.columns.extremes import looks_like_code
from rsquared.sources.columns.rule import ColumnContext, ColumnRule
from rsquared.sources.columns.stored import spelled
from rsquared.wording import counted, listed, quoted

_REGIONS = {"EU", "EMEA", "APAC", "LATAM"}


def as_text(column: ColumnContext) -> ColumnRule:
    evidence, training = column.evidence, column.training
    rule = column.rule(Kind.TEXT)
    rule = rule._replace(gaps=frozenset(marker for marker in evidence["marker"] if _is_gap(marker, column)))
    for marker, cells in evidence["marker"].items():
        found = f"{quoted(marker)} ({counted(cells.cells, 'row')})"
        if marker in rule.gaps:
            message = f'{found} was read as missing. If it is a level, pass `--missing ""`.'
            rule = rule.with_note("marker_missing", message)
        elif marker not in training.levels and "" not in column.options.missing_words:
            message = f"{found} was kept as a level. If it is a gap, pass `--missing {quoted(marker)}`."
            rule = rule.with_note("marker_level", message)
    if training.codes is not None:
        return with_codes(rule, dict(training.codes))
    stray = evidence.sort(*SORTS[1:])
    if 0 < stray.cells < evidence.sort(Kind.NUMBER).cells:
        rule = rule.with_note("numbers_as_labels", f"the numbers were read as labels, because of {stray.first}.")
    return _with_one_spelling(column, rule)


def with_codes(rule: ColumnRule, codes: dict[str, float]) -> ColumnRule:
    """Let levels stand for numbers, and those numbers for the levels."""
    aliases = {spelled(code): level for level, code in codes.items() if spelled(code) not in codes}
    return rule._replace(field=replace(rule.field, coded=True), codes=codes, aliases=aliases)


def as_levels(column: ColumnContext) -> ColumnRule:
    """The rule for a column whose levels are stored as such, perhaps with the codes that they label."""
    stored, gaps = column.evidence.levels, column.options.missing_words
    levels = {level: code for level, code in stored.items() if level not in gaps}
    rule = column.rule(Kind.TEXT)
    rule = rule._replace(field=replace(rule.field, levels=tuple(levels), ordered=True in column.evidence["ordered"]))
    codes = {level: code for level, code in levels.items() if code is not None}
    if codes and column.training.kind is Kind.NUMBER:
        return column.rule(Kind.NUMBER)
    if not codes:
        return rule if column.training.codes is None else with_codes(rule, dict(column.training.codes))
    for level in _off_the_scale(codes) if column.options.corrects("gaps") else ():
        name, code = rule.field.name, spelled(codes[level])
        problem = (
            f"In {quoted(name)}, the code {code} ({quoted(level)}) lies outside the scale. If it is a gap, pass "
            f"`--missing {quoted(f'{name}={code}')}`. If not, pass `--as-written gaps`."
        )
        rule = rule._replace(field=replace(rule.field, scale_problem=problem))
    return with_codes(rule, codes)


def _off_the_scale(codes: dict[str, float]) -> list[str]:
    """The levels whose codes, such as 9 or -1, stand apart from a scale that counts in ones."""
    ordered = sorted(codes.values())
    steps = np.split(ordered, np.flatnonzero(np.diff(ordered) != 1) + 1)
    scale = max(steps, key=len)
    others = [level for level, code in codes.items() if code not in scale]
    return others if len(scale) > 2 and all(codes[o] in (8, 9, 88) or looks_like_code(codes[o]) for o in others) else []


def _is_gap(marker: str, column: ColumnContext) -> bool:
    if "" in column.options.missing_words or marker in column.training.levels:
        return False
    if marker in column.training.gaps:
        return True
    words = set(column.evidence.spellings or ()) - MARKERS - {""}
    # Among other capitals, NA may be Namibia or North America.
    if marker == "NA" and words and all(word.isupper() and word.isalpha() for word in words):
        two_letters = all(len(word) == 2 for word in words)
        placed = re.search("countr|nation|iso|continent|region", column.field.name, re.IGNORECASE)
        if words & _REGIONS or (placed and two_letters):
            return False
        if two_letters:
            return marker in column.conventions().markers
    return marker in PLAIN_MARKERS or marker in column.conventions().markers


def _with_one_spelling(column: ColumnContext, rule: ColumnRule) -> ColumnRule:
    """Make one level of a word in several letter cases, under its most frequent spelling."""
    spellings: Counter[str] = Counter()
    for text, count in (column.evidence.spellings or {}).items():
        if text not in rule.gaps and text not in column.options.missing_words:
            spellings[unicodedata.normalize("NFC", text)] += count
    by_letters = defaultdict(list)
    for text, _ in spellings.most_common():
        by_letters[text.casefold()].append(text)
    twins = [group for group in by_letters.values() if len(group) > 1]
    # Where "aBc" stands beside "abc", the column is of codes, in which each letter's case has a meaning.
    if not any(len(t) < 5 and t not in (t.lower(), t.upper(), t.title()) for group in twins for t in group):
        commonest = {key: group[0] for key, group in by_letters.items()} if column.options.corrects("case") else {}
        rule = rule._replace(aliases=column.training.aliases if column.training.kind else commonest)
    if merged := [group for group in twins if group[0].casefold() in rule.aliases and same_level(*group[:2])]:
        advice = "To keep them apart, pass `--as-written case`."
        rule = rule.with_note("levels_merged", f"{listed(map(quoted, merged[0]))} were read as one level. {advice}")
    if (apart := [group for group in twins if group not in merged]) and column.options.corrects("case"):
        rule = rule.with_note("levels_by_case", f"{listed(map(quoted, apart[0]))} are different levels.")
    return rule

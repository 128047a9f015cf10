"""Between a formula and the page's list of predictors, in which each column is ticked or not."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from rsquared.api.opening import open_study
from rsquared.design.formula import Formula, read_formula
from rsquared.design.syntax import Node, spelled
from rsquared.errors import FormulaError, RSquaredError
from rsquared.results.inspect import Inspection

_MOST_SPELLED_OUT = 12  # terms of a first formula; more are left as "."


def first_formula(response: str, table: Inspection, data: str, options: Mapping[str, Any]) -> str:
    """Explain the response by every column that "." stands for, less those that could not be read."""
    unread = [spelled(column.name) for column in table.columns if column.problem and column.name != response]
    text = " - ".join([f"{spelled(response)} ~ .", *unread])
    formula = understood(text, table, data, options)
    return formula.expanded if len(formula.terms) <= _MOST_SPELLED_OUT else text


def understood(text: str, table: Inspection, data: str, options: Mapping[str, Any]) -> Formula:
    """Parse a formula. Only the rows can tell what "." leaves out, so they are read if it has one."""
    if not text.strip():
        raise FormulaError('Choose a column to explain, or write a formula such as "y ~ x + z".')
    names, has_dot = [column.name for column in table.columns], False

    def every_other(response: set[str]) -> list[str]:
        nonlocal has_dot
        has_dot = True
        return [name for name in names if name not in response]

    formula = read_formula(text, names, every_other)
    if has_dot:
        with suppress(RSquaredError):  # the fit will report it, and the ticks are a way out
            formula = open_study(text, data, options).formulas[0]
    return replace(formula, terms=[term for term in formula.terms if term[0] not in formula.gap_marks])


def ticked_columns(formula: Formula) -> list[str]:
    """List the table's columns that the predictors use, looking inside calls such as lag(x)."""
    inside = {node.value: columns_in([node]) for node in formula.computed}
    return list(dict.fromkeys(column for name in formula.predictor_columns() for column in inside.get(name, [name])))


def with_ticks(formula: Formula, ticked: Sequence[str]) -> str:
    """Drop the terms that use a column that is not ticked, and add a term for each ticked one that is then unused."""
    allowed = set(ticked)

    def kept(terms: list[tuple[Node, ...]]) -> list[tuple[Node, ...]]:
        return [term for term in terms if allowed.issuperset(columns_in(term))]

    random = [replace(each, terms=kept(each.terms)) for each in formula.random if allowed.issuperset(each.grouping)]
    rest = replace(
        formula,
        terms=kept(formula.terms),
        offsets=[offset for offset in formula.offsets if allowed.issuperset(columns_in([offset]))],
        absorbed=[grouping for grouping in formula.absorbed if allowed.issuperset(grouping)],
        random=[each for each in random if each.effects],
    )
    used = {*columns_in([rest.response]), *ticked_columns(rest)}
    added = [(Node("name", name, 0),) for name in ticked if name not in used]
    return replace(rest, terms=[*rest.terms, *added]).expanded


def columns_in(nodes: Iterable[Node]) -> list[str]:
    return [each.value for node in nodes for each in node.walk() if each.kind == "name" and not each.meaning]

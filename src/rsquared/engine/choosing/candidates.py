"""A formula's terms as the things that are chosen among, or that share out R²."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from rsquared.core.batch import Mask
from rsquared.core.names import find_name
from rsquared.core.solve import spans_constant
from rsquared.core.subsets.terms import Terms
from rsquared.core.summary import Summary
from rsquared.design.layout import Layout
from rsquared.design.syntax import Node
from rsquared.errors import FormulaError, LimitError, OptionError

MOST_COLUMNS = 1_000

_BETWEEN_TERMS = re.compile(r"[+,](?![^(]*\))(?=[^`]*(?:`[^`]*`[^`]*)*$)")  # outside parentheses and backticks


class Candidates:
    def __init__(self, layout: Layout) -> None:
        # A factor with one level has no column, and nothing to choose or to share.
        layout = replace(layout, terms=[term for term in layout.terms if term.positions])
        for mark in layout.formula.gap_marks:
            layout = _with_mark_joined(layout, mark)
        if not layout.terms:
            raise FormulaError(f'"{layout.formula.text}" has no terms. Name some, or write "." for all.')
        if len(layout.columns) > MOST_COLUMNS:
            raise LimitError(
                f"The terms make {len(layout.columns):,} columns, and the limit is {MOST_COLUMNS:,}. "
                "To thin them out first, use fit with `--penalty lasso`."
            )
        self.layout = layout
        self.names = [term.name for term in layout.terms]
        # An interaction needs each term whose variables are some of its own.
        variables = [frozenset(term.variables) for term in layout.terms]
        needs = np.array([[other < own for other in variables] for own in variables])
        self.terms = Terms([np.array(term.positions, dtype=np.intp) for term in layout.terms], needs)

    def summary(self, of_design: Summary) -> Summary:
        """Pick the terms' columns and the response, less any offset, from a summary of the whole design."""
        return of_design.pick(self.layout.columns, self.layout.response, self.layout.offset)

    def has_intercept(self, summary: Summary) -> bool:
        """Return whether the terms have an intercept, or span a constant as "0 + group" does."""
        return self.layout.intercept or spans_constant(summary)

    def named(self, members: Mask) -> list[str]:
        return [self.names[term] for term in np.flatnonzero(members)]

    def find(self, texts: str | Iterable[str]) -> Mask:
        """Mark the terms that a user has named, one by one or as "a + b" or "a, b"."""
        places = {":".join(term.name.split(":")[::-1]): i for i, term in enumerate(self.layout.terms)}
        places |= {name.replace("`", ""): i for i, name in enumerate(self.names)}
        members = np.zeros(len(self.names), dtype=bool)
        for text in texts if isinstance(texts, Iterable) and not isinstance(texts, str) else [texts]:
            if not isinstance(text, str):
                raise OptionError(f'Terms are named by text such as "{self.names[0]}", not by {text!r}.')
            for name in [text] if text in places else _BETWEEN_TERMS.split(text):
                members[places[find_name(name.strip().replace("`", ""), places, "term")]] = True
        return members


def _with_mark_joined(layout: Layout, mark: Node) -> Layout:
    """Make the term that marks a column's gaps part of the first term that uses it, so that the two move together."""
    places = {term.name: at for at, term in enumerate(layout.terms)}
    if (own := places.get(mark.text)) is None:
        return layout
    column = next(mark.walk()).value
    uses = (
        at for at, term in enumerate(layout.terms) if any(column in v.node.columns() for v in term.variables.values())
    )
    host, order = next(uses), [at for at in places.values() if at != own]
    place = order.index(host)
    layout = layout.with_terms([*order[: place + 1], own, *order[place + 1 :]])
    first, second = layout.terms[place : place + 2]
    joined = first._replace(positions=range(first.positions.start, second.positions.stop))
    return replace(layout, terms=[*layout.terms[:place], joined, *layout.terms[place + 2 :]])

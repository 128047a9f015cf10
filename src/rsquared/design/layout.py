"""Where one model's columns lie in a design, and what R calls them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

from rsquared.core.batch import Field
from rsquared.design.formula import Formula
from rsquared.design.groups import FactorGrouping, Grouping, RandomEffects
from rsquared.design.variables import Factor, Variable

INTERCEPT = "(Intercept)"
WIDE = 200  # columns of one factor


class Term(NamedTuple):
    name: str
    positions: range  # in its layout's `columns`
    variables: dict[str, Variable]  # by their text in the formula


@dataclass(frozen=True)
class Layout:
    """Columns are numbered as in a summary of the design's [x, y]."""

    formula: Formula
    terms: list[Term]
    names: list[str]
    columns: list[int]
    response: int
    offset: int | None
    classes: tuple[str, ...]  # of a text response: the levels coded 0, 1 and so on
    shifts: tuple[tuple[int, int, float], ...] = ()  # if some columns are centred; see `Centring`
    class_field: Field | None = None  # that response's, which tells whether the classes have an order
    absorbed: tuple[Grouping, ...] = ()
    random: tuple[RandomEffects, ...] = ()

    @property
    def intercept(self) -> bool:
        return self.formula.intercept

    @property
    def groupings(self) -> list[Grouping]:
        return [*self.absorbed, *(effects.grouping for effects in self.random)]

    @property
    def factors(self) -> list[Factor]:
        variables = dict.fromkeys(variable for term in self.terms for variable in term.variables.values())
        variables |= {each.factor: None for each in self.absorbed if isinstance(each, FactorGrouping)}
        return [variable for variable in variables if isinstance(variable, Factor)]

    @property
    def wide_factors(self) -> list[Term]:
        """The terms that are one factor with very many levels."""
        alone = (term for term in self.terms if len(term.variables) == 1 and len(term.positions) >= WIDE)
        return [term for term in alone if isinstance(next(iter(term.variables.values())), Factor)]

    @property
    def arithmetic_columns(self) -> set[str]:
        """The columns whose values are computed with, and not only matched to levels."""
        variables = [variable for term in self.terms for variable in term.variables.values()]
        nodes = [v.node for v in variables if not (isinstance(v, Factor) and v.node.bare().kind == "name")]
        nodes += self.formula.offsets if self.classes else [*self.formula.offsets, self.formula.response]
        return {name for node in nodes for name in node.columns()}

    @property
    def response_name(self) -> str:
        node = self.formula.response
        node = node.operands[0] if node.only_labels() else node
        return node.value if node.kind == "name" else node.text

    def spans(self, other: "Layout") -> bool:
        """Return whether it plainly has all that the other has: each column, absorbed effect and random term."""
        has_columns = set(self.columns) >= set(other.columns) and self.intercept >= other.intercept
        own = [(set(term.grouping), set(term.effects)) for term in self.formula.random]
        has_random = all(
            any(columns == set(term.grouping) and effects >= set(term.effects) for columns, effects in own)
            for term in other.formula.random
        )
        return has_columns and has_random and set(self.absorbed) >= set(other.absorbed)

    def with_intercept(self) -> "Layout":
        return self if self.intercept else replace(self, formula=replace(self.formula, intercept=True))

    def with_terms(self, kept: Sequence[int]) -> "Layout":
        """Return the layout of some of the terms, each with the columns that it has here."""
        places = [at for term in kept for at in self.terms[term].positions]
        ends = accumulate(len(self.terms[term].positions) for term in kept)
        terms = [
            self.terms[at]._replace(positions=range(end - len(self.terms[at].positions), end))
            for at, end in zip(kept, ends, strict=True)
        ]
        names, columns = [self.names[at] for at in places], [self.columns[at] for at in places]
        return replace(self, terms=terms, names=names, columns=columns, shifts=())

    def without_terms(self, offset: bool) -> "Layout":
        """Return the layout of the intercept alone, with or without any offset."""
        formula, kept = self.with_intercept().formula, self.offset if offset else None
        return Layout(formula, [], [], [], self.response, kept, self.classes, class_field=self.class_field)

    def groupings_only(self) -> "Layout":
        """Return the layout of the intercept, any offset, and the absorbed or random effects."""
        return replace(self.with_intercept(), terms=[], names=[], columns=[], shifts=())

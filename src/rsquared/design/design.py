"""The numeric columns of one or more formulas: learnt once from the training rows, then applied to any batch."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from rsquared.core.batch import Array, Batch, Field, Indices
from rsquared.core.multipass import drive, together
from rsquared.design.centring import Centred, Centring, Recipe, centred_if_far
from rsquared.design.formula import Formula
from rsquared.design.groups import FactorGrouping, Grouping, RandomEffects
from rsquared.design.layout import INTERCEPT, WIDE, Layout, Term
from rsquared.design.parser import pointing_into
from rsquared.design.registry import VariableRegistry, VariableUse
from rsquared.design.variables import CODES, Factor, Variable
from rsquared.errors import DataError, LimitError
from rsquared.wording import quoted

WIDEST = 5_000

# Runs a function on every batch of training rows and merges the results.
Scanner = Callable[[Callable[[Batch], Any]], Any]


class Design:
    """x holds the union of the formulas' predictor columns; y holds their responses and offsets."""

    def __init__(
        self, formulas: Sequence[Formula], fields: Mapping[str, Field], scan: Scanner, widest: int = WIDEST
    ) -> None:
        self._widest = widest
        registry = VariableRegistry(fields)
        parts, slopes = [], []
        for formula in formulas:
            with pointing_into(formula.source):
                terms = [[registry.use(node) for node in term] for term in formula.terms]
                offsets = [registry.use(registry.numeric(node)) for node in formula.offsets]
                parts.append((formula, registry.response(formula.response), terms, offsets))
                slopes.append([[list(map(registry.use, term)) for term in each.terms] for each in formula.random])
        grouped = dict.fromkeys(columns for formula in formulas for columns in formula.groupings)
        self.groupings = {columns: Grouping(columns, fields, place) for place, columns in enumerate(grouped)}
        multiplied = list(dict.fromkeys(each for formula, _, terms, _ in parts for each in _multiplied(formula, terms)))
        learning = [
            *map(centred_if_far, multiplied),
            *(v.learn() for v in registry.variables.values() if type(v) is not Variable),
        ]
        learning += [grouping.learn() for grouping in self.groupings.values()]
        learnt = zip(multiplied, drive(together(learning), scan), strict=False)
        self._centred = {variable: centred for variable, centred in learnt if centred}
        self._x: dict[Recipe, int] = {}
        self._y: dict[Recipe, int] = {}
        placed = [self._place(terms, formula.intercept, self._centred) for formula, _, terms, _ in parts]
        random = list(map(self._random_effects, formulas, slopes))
        self.width = len(self._x)
        self.layouts = [
            replace(self._layout(formula, response, offsets, *columns), random=effects)
            for (formula, response, _, offsets), columns, effects in zip(parts, placed, random, strict=True)
        ]

    @cached_property
    def _plain_names(self) -> list[str]:
        plain = [r[0][0].node for r in self._x if len(r) == 1 and type(r[0][0]) is Variable]
        return [node.value for node in plain if node.kind == "name"]

    def with_widest_factor_absorbed(self) -> "Design | None":
        """Return the design of its one formula with codes for a factor of very many levels, if it has such a term."""
        (layout,) = self.layouts
        if self.width < WIDE or layout.groupings or layout.shifts or layout.offset is not None or not layout.intercept:
            return None
        uses = Counter(variable for term in layout.terms for variable in term.variables.values())
        free = [term for term in layout.wide_factors if uses[next(iter(term.variables.values()))] == 1]
        if not free:
            return None
        term, design, recipes = max(free, key=lambda term: len(term.positions)), copy(self), list(self._x)
        (factor,), (start, stop) = term.variables.values(), (term.positions.start, term.positions.stop)
        assert isinstance(factor, Factor)
        grouping = FactorGrouping(factor, term.name, layout.names[start:stop], start)
        rest = layout.with_terms([at for at, other in enumerate(layout.terms) if other is not term])
        design._x = {recipes[column]: at for at, column in enumerate(rest.columns)}
        design.width, design.groupings = len(design._x), {grouping.columns: grouping}
        columns, response = list(range(design.width)), layout.response - self.width + design.width
        design.layouts = [replace(rest, columns=columns, response=response, absorbed=(grouping,))]
        vars(design).pop("_plain_names", None)
        return design

    def x(self, batch: Batch) -> Array:
        if not len(self._plain_names) == self.width > 0:
            return _encoded(list(self._x), batch, np.multiply)
        if batch.matrix is not None:
            places = [batch.matrix_names.get(name, -1) for name in self._plain_names]
            if min(places) >= 0:
                in_order = places == list(range(places[0], places[-1] + 1))
                chosen = slice(places[0], places[-1] + 1) if in_order else places
                return np.asarray(batch.matrix[:, chosen], dtype=float)
        return np.array([batch[name] for name in self._plain_names], dtype=float).T

    def x_at(self, columns: Sequence[int], batch: Batch) -> Array:
        """Return only some columns of x, for which the batch needs only their own variables."""
        recipes = list(self._x)
        return _encoded([recipes[column] for column in columns], batch, np.multiply)

    def y(self, batch: Batch, offsets_only: bool = False) -> Array:
        """Encode the responses and offsets. `offsets_only` leaves the responses at 0, for rows that have none."""
        responses = {layout.response - self.width for layout in self.layouts} if offsets_only else set()
        return _encoded([() if i in responses else recipe for recipe, i in self._y.items()], batch, np.add)

    def codes(self, batch: Batch) -> Indices | None:
        """Return each row's level of each grouping, as (groupings, rows), if there are any."""
        return np.array([grouping.codes(batch) for grouping in self.groupings.values()]) if self.groupings else None

    def x_tails(self, batch: Batch) -> Array:
        """What rounding to float64 took from the columns that are whole powers."""
        tails = np.zeros((batch.size, self.width))
        for ((variable, position), *others), i in self._x.items():
            if not others:
                tails[:, i] = variable.tail(batch, position)
        return tails

    def _place(
        self, terms: list[list[VariableUse]], intercept: bool, centred: Mapping[Variable, Centred]
    ) -> tuple[list[Term], list[str], list[int], Centring]:
        placed: list[Term] = []
        names: list[str] = []
        columns: list[int] = []
        centring = Centring(centred, intercept)
        for term, dropped in zip(terms, _dropped_levels(terms, intercept), strict=True):
            variables, start = {use.text: use.variable for use in term}, len(names)
            name = ":".join(variables)
            for recipe, label in _crossed(term, dropped):
                if max(len(self._x), len(names) + 1) > self._widest:
                    raise LimitError(f"With {name} the model passes {self._widest:,} columns, which is the limit.")
                columns.append(self._x.setdefault(centring.applied(recipe, len(names) + 1), len(self._x)))
                names.append(label)
            placed.append(Term(name, range(start, len(names)), variables))
        return placed, names, columns, centring

    def _random_effects(self, formula: Formula, slopes: list[list[list[VariableUse]]]) -> tuple[RandomEffects, ...]:
        found: dict[frozenset[str], RandomEffects] = {}
        for number, (term, uses) in enumerate(zip(formula.random, slopes, strict=True)):
            _, names, columns, _ = self._place(uses, term.intercept, {})
            own = found.setdefault(frozenset(term.grouping), RandomEffects(self.groupings[term.grouping], [], [], []))
            own.names.extend([INTERCEPT] * term.intercept + names)
            own.columns.extend([None] * term.intercept + columns)
            own.terms.extend([number] * (term.intercept + len(names)))
        return tuple(found.values())

    def _layout(
        self,
        formula: Formula,
        response: Variable,
        offsets: list[VariableUse],
        terms: list[Term],
        names: list[str],
        columns: list[int],
        centring: Centring,
    ) -> Layout:
        def place(recipe: Recipe) -> int:
            return self.width + self._y.setdefault(recipe, len(self._y))

        classes = tuple(response.suffixes()) if isinstance(response, Factor) else ()
        if len(classes) == 1:
            raise DataError(
                f"{formula.response.text} is {quoted(classes[0])} in every row, so there is nothing to explain."
            )
        field = response.field if isinstance(response, Factor) else None
        at = place(((response, CODES if classes else 0),))
        offset = place(tuple((use.variable, 0) for use in offsets)) if offsets else None
        absorbed = tuple(self.groupings[each] for each in formula.absorbed)
        return Layout(formula, terms, names, columns, at, offset, classes, tuple(centring.shifts), field, absorbed)


def _multiplied(formula: Formula, terms: list[list[VariableUse]]) -> list[Variable]:
    """List the numbers in interactions and, where a factor stands for the intercept, all the others."""
    by_factor = not formula.intercept and any(isinstance(use.variable, Factor) for term in terms for use in term)
    return [use.variable for term in terms if by_factor or term[1:] for use in term if type(use.variable) is Variable]


def _encoded(recipes: list[Recipe], batch: Batch, combine: np.ufunc) -> Array:
    columns = np.empty((len(recipes), batch.size))
    encoded: dict[Variable, Any] = {}
    for column, recipe in zip(columns, recipes, strict=True):
        if not recipe:
            column[:] = 0
        for i, (variable, position) in enumerate(recipe):
            if variable not in encoded:
                encoded[variable] = variable.encode(batch)
            if i:
                combine(column, encoded[variable][position], out=column)
            else:
                column[:] = encoded[variable][position]
    return columns.T


def _crossed(term: list[VariableUse], dropped: list[int]) -> Iterator[tuple[Recipe, str]]:
    """Yield each of a term's columns with its name. As in R, the first variable changes fastest."""
    last, skipped = term[-1], dropped[-1]
    for position, name in enumerate(last.names()[skipped:], skipped):
        if len(term) == 1:
            yield ((last.variable, position),), name
        else:
            for recipe, label in _crossed(term[:-1], dropped[:-1]):
                yield (*recipe, (last.variable, position)), f"{label}:{name}"


def _dropped_levels(terms: list[list[VariableUse]], intercept: bool) -> Iterator[list[int]]:
    """R's rule: a factor leaves out its first level when an earlier term covers the rest of this one."""
    needs_constant = not intercept
    texts = [{use.text for use in term} for term in terms]
    for at, term in enumerate(terms):
        dropped = [0] * len(term)
        for place, use in enumerate(term):
            if isinstance(use.variable, Factor):
                rest = texts[at] - {use.text}
                is_covered = not rest or any(rest <= earlier for earlier in texts[:at])
                dropped[place], needs_constant = int(is_covered and not needs_constant), False
        yield dropped

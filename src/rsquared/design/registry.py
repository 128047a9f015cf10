"""From a node of a formula to the variable that it stands for, shared by every model that uses it."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rsquared.core.batch import Batch, Field, Kind
from rsquared.design.arithmetic import arguments, check_numeric, constant, evaluate, kind_of, listed_in
from rsquared.design.bases import Basis, NaturalSpline, Polynomial, Powers, Standardised
from rsquared.design.cuts import Cut
from rsquared.design.smooths import DEFAULT_SIZE, Smooth
from rsquared.design.syntax import FACTORS, FormulaFault, Node
from rsquared.design.variables import Factor, Variable

HIGHEST_DEGREE = 30
MOST_KNOTS = 200
_CATEGORICAL = Kind.TEXT, Kind.BOOLEAN
_FACTOR_PARAMETERS = {"relevel": "x ref", "ordered": "x / levels"}


class VariableUse(NamedTuple):
    """A variable as one formula names it. poly(x, 2) uses the first two columns of poly(x, 5)'s variable."""

    text: str
    variable: Variable
    width: int | None = None

    def names(self) -> list[str]:
        suffixes = self.variable.suffixes()[: self.width]
        if isinstance(self.variable, Basis) and len(suffixes) == 1:
            return [self.text]
        return [self.text + suffix for suffix in suffixes]


class VariableRegistry:
    def __init__(self, fields: Mapping[str, Field]) -> None:
        self.fields = fields
        self.variables: dict[Hashable, Variable] = {}

    def use(self, node: Node) -> VariableUse:
        if node.is_call("poly"):
            return self._polynomial(node)
        if node.text not in self.variables:
            self.variables[node.text] = self._build(node)
        return VariableUse(node.text, self.variables[node.text])

    def response(self, node: Node) -> Variable:
        """Build the response as a predictor would be, but take true and false, and coded levels, as numbers."""
        if node.is_call("poly", "ns", "s", "offset"):
            raise FormulaFault(f"{node.value}() cannot be the response.", node.at)
        field = self.fields[node.bare().value] if node.bare().kind == "name" else None
        if field and field.coded and len(field.levels or ()) != 2:
            return self.variables.setdefault(("number", node.text), Variable(self.numeric(node)))
        variable = self.use(node).variable
        if isinstance(variable, Factor) and variable.field.kind is Kind.BOOLEAN and variable.baseline is None:
            return self.variables.setdefault(("number", node.text), Variable(variable.node))
        return variable

    def numeric(self, node: Node) -> Node:
        if kind_of(node, self.fields) is Kind.TEXT:
            check_numeric(node, self.fields, "is text, but a number belongs here.")
        return node

    def _build(self, node: Node) -> Variable:
        if node.kind == "call" and (variable := self._called(node)):
            return variable
        field = self._field(node)
        return Factor(node, field, implied=True) if field.kind in _CATEGORICAL else Variable(node)

    def _called(self, node: Node) -> Variable | None:
        if node.is_call(*FACTORS):
            return self._factor(node)
        if node.is_call("cut"):
            return self._cut(node)
        if node.is_call("ns"):
            return self._spline(node)
        if node.is_call("s"):
            return self._smooth(node)
        if node.is_call("scale"):
            given = arguments(node, "x / center scale")
            return Standardised(self.numeric(given["x"]), _flag(given, "center", True), _flag(given, "scale", True))
        return None

    def _field(self, node: Node) -> Field:
        if (bare := node.bare()).kind == "name":
            return self.fields[bare.value]
        if not any(True for _ in node.columns()) and kind_of(node, self.fields) is Kind.TEXT:
            raise FormulaFault("Put a column's name in `backticks`, not in quotes.", node.at)
        return Field(node.text, kind_of(node, self.fields))

    def _factor(self, node: Node) -> Factor:
        given = arguments(node, _FACTOR_PARAMETERS.get(node.value, "x / ref levels ordered"))
        if "ref" in given and given["ref"].is_call("c") and "ref" not in node.labels:  # R's second argument
            given["levels"] = given.pop("ref")
        inner = given["x"]
        if inner.is_call("factor", "as.factor", "C"):
            inner = arguments(inner, "x")["x"]
        baseline = None
        if reference := given.get("ref"):
            baseline = _label(reference)
        is_ordered = node.value == "ordered" or _flag(given, "ordered", False)
        order = [_label(item) for item in listed_in(given["levels"])] if "levels" in given else None
        field = self._field(inner)
        return Factor(inner, replace(field, ordered=field.ordered or is_ordered), baseline, order=order)

    def _cut(self, node: Node) -> Cut:
        given = arguments(node, "x breaks / labels include.lowest right")
        items = listed_in(given["breaks"])
        breaks = np.unique([_number(item) for item in items]) if items[1:] else whole(items[0], 2, MOST_KNOTS)
        if items[1:] and not len(items) == np.size(breaks) <= MOST_KNOTS:
            raise FormulaFault(f"cut() takes up to {MOST_KNOTS} breaks, all different.", given["breaks"].at)
        labels = [_label(item) for item in listed_in(given["labels"])] if "labels" in given else []
        if labels and len(labels) != (len(items) - 1 or breaks):
            raise FormulaFault('Give one label for each interval, as in c("low", "high").', given["labels"].at)
        ends = _flag(given, "right", True), _flag(given, "include.lowest", False)
        return Cut(self.numeric(given["x"]), breaks, labels, *ends)

    def _polynomial(self, node: Node) -> VariableUse:
        given = arguments(node, "x / degree raw")
        degree = whole(given["degree"], 1, HIGHEST_DEGREE) if "degree" in given else 1
        kind = Powers if "raw" in given and constant(given["raw"]) else Polynomial
        x = self.numeric(given["x"])
        variable = self.variables.setdefault((kind, x.text), kind(x))
        assert isinstance(variable, Basis)
        variable.width = max(variable.width, degree)
        return VariableUse(node.text, variable, degree)

    def _spline(self, node: Node) -> NaturalSpline:
        given = arguments(node, "x / df knots Boundary.knots")
        knots, ends = (_numbers(given[key]) if key in given else None for key in ("knots", "Boundary.knots"))
        if ends is not None and len(ends) != 2:
            raise FormulaFault("Boundary.knots takes two numbers, as in c(0, 100).", given["Boundary.knots"].at)
        df = whole(given["df"], 1, MOST_KNOTS) if "df" in given else 1
        return NaturalSpline(self.numeric(given["x"]), df, knots, ends)

    def _smooth(self, node: Node) -> Smooth:
        given = arguments(node, "x / k bs knots")
        if "k" in given and any(True for _ in given["k"].columns()):
            raise FormulaFault("s() takes one variable. Give each its own, as in s(a) + s(b).", given["k"].at)
        basis = given["bs"].value if "bs" in given else "cr" if "knots" in given else "tp"
        if basis not in ("tp", "cr"):
            raise FormulaFault('The basis is "tp", for thin plate, or "cr", for cubic regression.', given["bs"].at)
        knots = _numbers(given["knots"]) if "knots" in given else None
        if knots is not None and len(set(knots)) < 3:
            raise FormulaFault("s() needs 3 different knots or more, the ends among them.", given["knots"].at)
        size = whole(given["k"], 3, MOST_KNOTS) if "k" in given else DEFAULT_SIZE
        return Smooth(self.numeric(given["x"]), size, basis == "tp", knots)


def whole(node: Node, least: int, most: int) -> int:
    value = constant(node)
    if not value.is_integer() or not least <= value <= most:
        raise FormulaFault(f"A whole number from {least} to {most} belongs here.", node.at)
    return int(value)


def _numbers(node: Node) -> list[float]:
    if len(node.operands) > MOST_KNOTS:
        raise FormulaFault(f"The limit is {MOST_KNOTS} knots.", node.at)
    return [constant(item) for item in listed_in(node)]


def _number(node: Node) -> float:
    """Return a constant that may be infinite."""
    return float(evaluate(node, Batch(1, {}))[0]) if node.text in ("Inf", "-Inf") else constant(node)


def _label(node: Node) -> str:
    return node.value if node.kind == "string" else node.text


def _flag(given: Mapping[str, Node], name: str, default: bool) -> bool:
    if name in given and given[name].kind != "constant":
        raise FormulaFault(f"{name} is TRUE or FALSE.", given[name].at)
    return bool(constant(given[name])) if name in given else default

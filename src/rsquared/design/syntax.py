"""The tree of a formula, and R's way of spelling it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

PLAIN_NAME = re.compile(r"(?:[^\W\d]|\.(?!\d))[\w.]*")
FACTORS = ("factor", "as.factor", "C", "relevel", "ordered")
_TIGHT = {"^", "/", ":", "%%", "%/%"}


@dataclass(unsafe_hash=True)
class Node:
    """A part of a formula, which is never changed. `value` is its name, literal, operator or function."""

    kind: Literal["name", "number", "string", "constant", "dot", "group", "sum", "unary", "binary", "call"]
    value: str
    at: int  # where it starts in the formula
    operands: tuple["Node", ...] = ()
    labels: tuple[str, ...] = ()  # a sum's signs, or a call's keywords with "" where there is none
    meaning: "Node | None" = None  # of a name that stands for a call, whose column is computed before rows are dropped

    def __post_init__(self) -> None:
        self.text: str = spelled(self.value) if self.kind == "name" and not self.meaning else self._written()

    def _written(self) -> str:
        parts = [operand.text for operand in self.operands]
        match self.kind:
            case "number":
                return f"{float(self.value):.15g}"
            case "string":
                return f'"{self.value}"'
            case "group":
                return f"({parts[0]})"
            case "unary":
                return self.value + parts[0]
            case "binary":
                return (self.value if self.value in _TIGHT else f" {self.value} ").join(parts)
            case "sum":
                return " ".join(f"{sign} {part}" for sign, part in zip(self.labels, parts, strict=True))[2:]
            case "call":
                arguments = (f"{k} = {part}" if k else part for k, part in zip(self.labels, parts, strict=True))
                return f"{self.value}({', '.join(arguments)})"
        return self.value

    @cached_property
    def depth(self) -> int:
        return 1 + max((operand.depth for operand in self.operands), default=0)

    def columns(self) -> Iterator[str]:
        if self.kind == "name":
            yield self.value
        for operand in self.operands:
            yield from operand.columns()

    def with_names(self, resolve: Callable[["Node"], "Node | None"]) -> "Node":
        """Return the tree with each node that `resolve` knows as a name replaced."""
        if (found := resolve(self)) or not self.operands:
            return found or self
        return replace(self, operands=tuple(node.with_names(resolve) for node in self.operands))

    def walk(self) -> Iterator["Node"]:
        """Yield every node, with those that names stand for, each after the nodes that it needs."""
        for operand in (self.meaning,) if self.meaning else self.operands:
            yield from operand.walk()
        yield self

    def only_labels(self) -> bool:
        """Return whether it makes categories of a column, whose values then only tell rows apart."""
        return self.is_call(*FACTORS) and (self.operands[0].kind == "name" or self.operands[0].only_labels())

    def is_call(self, *functions: str) -> bool:
        return self.kind == "call" and self.value in functions

    def bare(self) -> "Node":
        """Return the node without any I() and parentheses around it."""
        wrapped = self.kind == "group" or (self.is_call("I") and len(self.operands) == 1)
        return self.operands[0].bare() if wrapped else self


def computed(call: Node) -> Node:
    """Return the name that stands for a call's column."""
    return Node("name", call.text, call.at, meaning=call)


def spelled(name: str) -> str:
    """A column's name as a formula must write it."""
    if PLAIN_NAME.fullmatch(name) and name != ".":
        return name
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


class FormulaFault(Exception):
    """A fault at a place in a formula. Whoever knows the formula's text turns it into a FormulaError."""

    def __init__(self, problem: str, at: int) -> None:
        super().__init__(problem, at)
        self.problem, self.at = problem, at

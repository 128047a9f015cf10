"""What a formula's operators mean: its response, its terms in R's order, its intercept and its offsets."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from rsquared.core.names import find_name, folded
from rsquared.design.arithmetic import CONSTANTS, SHIFTS, WHOLE_TERMS, is_function
from rsquared.design.bars import Columns, RandomTerm, grouping_text, groupings, is_bar, is_random, without_absorbed
from rsquared.design.parser import parse, parse_expression, pointing_into
from rsquared.design.syntax import FormulaFault, Node, computed, spelled
from rsquared.errors import DataError, FormulaError, LimitError

MOST_TERMS = 5_000  # from one crossing
_MOST_ADDED = 50_000

_Terms = dict[frozenset[str], None]  # an ordered set of sets of variables


@dataclass(frozen=True)
class Formula:
    source: str  # as typed, for pointing at faults
    text: str  # tidied, with the columns' own spelling
    response: Node
    terms: list[tuple[Node, ...]]
    intercept: bool
    offsets: list[Node]
    absorbed: list[Columns] = field(default_factory=list)
    random: list[RandomTerm] = field(default_factory=list)
    computed: tuple[Node, ...] = field(default=(), kw_only=True)  # the names that stand for calls
    gap_marks: tuple[Node, ...] = field(default=(), kw_only=True)  # the is.na() terms that filling gaps has added
    filled: tuple[str, ...] = field(default=(), kw_only=True)  # the numeric columns whose gaps are filled

    @property
    def expanded_terms(self) -> list[str]:
        terms = [":".join(node.text for node in term) for term in self.terms]
        return terms + [each.text for each in self.offsets] + [each.text for each in self.random]

    @property
    def expanded(self) -> str:
        """The formula with each term written out."""
        terms = self.expanded_terms if self.intercept else ["0", *self.expanded_terms]
        text = f"{self.response.text} ~ {' + '.join(terms) or 1}"
        return f"{text} | {' + '.join(map(grouping_text, self.absorbed))}" if self.absorbed else text

    @property
    def groupings(self) -> list[Columns]:
        return list(dict.fromkeys([*self.absorbed, *(term.grouping for term in self.random)]))

    @property
    def combines_filled(self) -> bool:
        """Whether a filled column meets another in one term, where is.na() cannot make up for the filler's value."""
        terms = ({name for node in term for name in node.columns()} for term in self.terms)
        return bool(self.filled) and any(len(names) > 1 and not names.isdisjoint(self.filled) for names in terms)

    def with_random_intercepts(self, groupings: Sequence[Columns]) -> str:
        """Return the text of the mixed model that has these in place of any absorbed effects."""
        fixed = min(
            replace(self, absorbed=[]).expanded, self.text.rpartition(" | ")[0] if self.absorbed else self.text, key=len
        )
        return " + ".join([fixed, *(RandomTerm([], True, columns).text for columns in groupings)])

    def trials(self, weights: str | None = None) -> Node | None:
        """Return a row's trials, times any column of weights, if the response is cbind(successes, failures)."""
        if not self.response.is_call("cbind"):
            return None
        at, counts = self.response.at, self.response.operands
        trials = Node("group", "", at, (Node("sum", "", at, counts, ("+",) * len(counts)),))
        return trials if weights is None else Node("binary", "*", at, (trials, Node("name", weights, at)))

    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.response.columns(), *self._predictor_columns]))

    def value_columns(self) -> set[str]:
        """Return the columns whose values count, and not only which rows share them, as under factor()."""
        nodes = [self.response, *self._variables]
        return {name for node in nodes if not node.only_labels() for name in node.columns()}

    def predictor_columns(self) -> list[str]:
        return list(self._predictor_columns)

    @cached_property
    def _predictor_columns(self) -> dict[str, None]:
        names = [name for node in self._variables for name in node.columns()]
        return dict.fromkeys([*names, *(name for columns in self.groupings for name in columns)])

    @cached_property
    def _variables(self) -> list[Node]:
        terms = [*self.terms, *(term for each in self.random for term in each.terms)]
        return [*(variable for term in terms for variable in term), *self.offsets]


def read_formula(source: str, names: Collection[str], dot: Callable[[set[str]], Sequence[str]]) -> Formula:
    """Parse a formula over some columns. Given those of the response, `dot` gives those that "." stands for."""
    if not isinstance(source, str):
        raise FormulaError(f'A formula is text such as "y ~ x", not {type(source).__name__}.')
    source = _with_headings_whole(with_backticks(source, names), names)
    with pointing_into(source):
        response, right = (side.with_names(lambda node: _resolved(node, names)) for side in parse(source))
        if response.kind in ("dot", "sum") or not any(True for _ in response.columns()):
            raise FormulaFault("The response is one column, or an expression such as log(y) or I(a - b).", response.at)
        fixed, absorbed = without_absorbed(right)
        taken = {node.value for node in response.walk() if node.kind == "name"} | _grouping_columns(right)
        terms, intercept = _expanded(fixed, response, lambda: dot(taken))
        firsts = [term[0] for term in terms if term[0].operands]
        offsets, bars = [node for node in firsts if node.is_call("offset")], list(filter(is_random, firsts))
        random = _random_terms([node.operands[0] for node in bars], response)
        if absorbed and random:
            raise FormulaFault("Effects are absorbed or random, not both. Write factor(g) for a fixed one.", right.at)
        if response.kind == "name" and response.value in _grouping_columns(right):
            raise FormulaFault(f"{response.text} is the response, so it cannot be a grouping too.", response.at)
    apart = {node.text for node in (*offsets, *bars)}
    terms = [term for term in terms if term[0].text not in apart]
    text, own = f"{response.text} ~ {right.text}", computed_in(response, right)
    return Formula(source, text, response, terms, intercept or bool(absorbed), offsets, absorbed, random, computed=own)


def _expanded(node: Node, response: Node, dot: Callable[[], Sequence[str]]) -> tuple[list[tuple[Node, ...]], bool]:
    """Return the terms in R's order, and whether there is an intercept."""
    expansion = _Expansion(dot)
    found = sorted(expansion.terms(node), key=len)
    place = {text: i for i, text in enumerate(expansion.variables)}
    terms = [tuple(expansion.variables[text] for text in sorted(texts, key=place.__getitem__)) for texts in found]
    for term in terms:
        _check(term, response)
    return terms, expansion.intercept


def _grouping_columns(node: Node) -> set[str]:
    own = set(node.operands[1].columns()) if is_bar(node) else set()
    return own if node.kind == "call" else own.union(*map(_grouping_columns, node.operands))


def _random_terms(bars: list[Node], response: Node) -> list[RandomTerm]:
    found: list[RandomTerm] = []
    for bar in bars:
        terms, intercept = _expanded(bar.operands[0], response, list)
        if not (terms or intercept) or any(t[0].is_call("offset", "s") or is_random(t[0]) for t in terms):
            raise FormulaFault('Before "|" comes 1, or terms whose slopes vary, as in (1 + x | g).', bar.at)
        parts = [(terms, intercept)]
        if bar.value == "||":
            parts = [([], True)] * intercept + [([term], False) for term in terms]
        for term in (RandomTerm(*part, grouping) for grouping in groupings(bar.operands[1]) for part in parts):
            if any(set(t.grouping) == set(term.grouping) and set(t.effects) & set(term.effects) for t in found):
                advice = "For a slope that is independent of the intercept, write (1 + x || g)."
                raise FormulaFault(f"An earlier term has an effect of {term.text} already. {advice}", bar.at)
            found.append(term)
    return found


def read_expression(source: str, names: Collection[str]) -> Node:
    """Parse arithmetic over some columns."""
    with pointing_into(source):
        return parse_expression(source).with_names(lambda node: _resolved(node, names))


def computed_in(*trees: Node) -> tuple[Node, ...]:
    return tuple(node for tree in trees for node in tree.walk() if node.meaning)


def with_backticks(source: str, names: Collection[str]) -> str:
    """Add backticks to a formula that is only a column's name, whatever that name holds."""
    is_name = ("~" not in source or source in names) and folded(source) in map(folded, names)
    return spelled(find_name(source, names)) if is_name else source


def _with_headings_whole(source: str, names: Collection[str]) -> str:
    """Put backticks around a heading such as price/m2. One such as post-pre, beside post and pre, is refused."""
    key = folded(source)
    for name in sorted((n for n in names if re.search(r"\w ?[-+*/^] ?\w", n) and folded(n) in key), key=len)[::-1]:
        letters = r"\s*".join(map(re.escape, "".join(name.split())))
        pattern = rf"""`[^`]*`|"[^"]*"|'[^']*'|(?<![\w.])(?P<heading>{letters})(?![\w.(])"""
        parts = re.findall(r"[^-+*/^()]+", name)
        columns = [part for part in parts if not re.fullmatch(r"[\d.\s]+", part)]
        is_formula = columns and all(folded(part) in map(folded, names) or is_function(part) for part in columns)
        for found in reversed([found for found in re.finditer(pattern, source, re.IGNORECASE) if found["heading"]]):
            in_call = re.search(r"\w\((?:[^()]|\([^()]*\))*$", source[: found.start()][-200:])
            if not is_formula and (columns or not in_call):
                source = source[: found.start()] + spelled(name) + source[found.end() :]
            elif not in_call and "(" not in name and (re.search("[-/]", name) or found[0] == name):
                both = f"For the column, write {spelled(name)}. For the operator, put ({parts[0].strip()}) in brackets."
                with pointing_into(source):
                    raise FormulaFault(
                        f"{name} is both a column's heading and a piece of formula. {both}", found.start()
                    )
    return source


def _resolved(node: Node, names: Collection[str]) -> Node | None:
    sees_gaps = node.kind == "call" and not node.is_call(*WHOLE_TERMS) and any(n.is_call("is.na") for n in node.walk())
    if (sees_gaps or node.is_call(*SHIFTS)) and node.text in names:
        return Node("name", node.text, node.at)
    if sees_gaps or node.is_call(*SHIFTS):
        operands = tuple(each.with_names(lambda inner: _resolved(inner, names)) for each in node.operands)
        return computed(replace(node, operands=operands))
    if node.kind == "call" and not is_function(node.value):
        with suppress(DataError):  # a heading such as "Sleep (hours)"
            return Node("name", find_name(node.text.replace("`", ""), names), node.at)
    if node.kind != "name" or node.value in names:
        return None
    if node.value in CONSTANTS:
        return Node("constant", node.value, node.at)
    if node.value == "NA" and "na" not in map(folded, names):
        raise FormulaFault("To test for a gap, write is.na(x).", node.at)
    try:
        return Node("name", find_name(node.value, names), node.at)
    except DataError as error:
        unjoined = " " in node.value and folded(node.value.partition(" ")[0]) in map(folded, names)
        raise FormulaFault(
            'An operator is missing here. Join terms with "+".' if unjoined else str(error), node.at
        ) from None


def _check(term: tuple[Node, ...], response: Node) -> None:
    for variable in term:
        if variable.text == response.text:
            raise FormulaFault(f"{response.text} is the response, so it cannot be a predictor too.", variable.at)
        if not variable.operands:
            continue
        if variable.is_call("c"):
            raise FormulaFault("A test is wrapped in I(), as in I(x %in% c(1, 2)).", variable.at)
        if variable.is_call("cbind"):
            raise FormulaFault('cbind() is for the response. Join terms with "+".', variable.at)
        if variable.is_call("offset") and len(term) > 1:
            raise FormulaFault("An offset cannot be part of an interaction.", variable.at)
        if is_random(variable) and len(term) > 1:
            raise FormulaFault('A random term cannot be part of an interaction. Add it with "+".', variable.at)
        if variable.is_call("s") and len(term) > 1:
            raise FormulaFault("s() cannot be part of an interaction, but ns() can.", variable.at)


class _Expansion:
    def __init__(self, dot: Callable[[], Sequence[str]]) -> None:
        self.dot = dot
        self.variables: dict[str, Node] = {}
        self.intercept = True

    def terms(self, node: Node, adding: bool = True) -> _Terms:
        match node.kind:
            case "name" | "call":
                return self.single([node])
            case "dot":
                return self.single(Node("name", name, node.at) for name in self.dot())
            case "group":
                return self.single([node]) if is_random(node) else self.terms(node.operands[0], adding)
            case "number" if float(node.value) in (0, 1):
                self.intercept = adding == bool(float(node.value))
                return {}
            case "unary" if node.value != "!":
                return self.sum(node.operands, [node.value], adding)
            case "sum":
                return self.sum(node.operands, node.labels, adding)
            case "binary" if node.value in (":", "*", "/", "%in%", "^"):
                return self.product(node, adding)
            case "string":
                raise FormulaFault("Put a column's name in `backticks`, not in quotes.", node.at)
            case "binary" if is_bar(node):
                raise FormulaFault('A random term has one "|", as in (1 + x | g).', node.at)
        raise FormulaFault("This is arithmetic, not a term. Wrap it in I(), as in I(2 * x).", node.at)

    def single(self, nodes: Iterable[Node]) -> _Terms:
        return {frozenset([self.variables.setdefault(n.text, n).text]): None for n in nodes}

    def sum(self, operands: Sequence[Node], signs: Sequence[str], adding: bool) -> _Terms:
        total: _Terms = {}
        for sign, operand in zip(signs, operands, strict=True):
            if sign == "+":
                total |= self.terms(operand, adding)
            else:
                for term in self.terms(operand, not adding):
                    total.pop(term, None)
        return _limited(total, _MOST_ADDED)

    def product(self, node: Node, adding: bool) -> _Terms:
        left = self.terms(node.operands[0], adding)
        if node.value == "^":
            return self.power(node, left)
        if any(operand.kind == "number" for operand in node.operands):
            raise FormulaFault("This is arithmetic, not a term. Wrap it in I(), as in I(2 * x).", node.at)
        right = self.terms(node.operands[1], adding)
        if node.value == "/":
            return _limited(left | _crossed({frozenset().union(*left): None}, right))
        if node.value == "%in%":
            return _crossed(left, {frozenset().union(*right): None})
        return _limited(left | right | _crossed(left, right)) if node.value == "*" else _crossed(left, right)

    def power(self, node: Node, base: _Terms) -> _Terms:
        operand, exponent = node.operands
        if len(base) == 1 and operand.kind != "dot":
            # R quietly fits x for x^2, which nobody means.
            raise FormulaFault(f'In a formula "^" crosses terms. For a power, write I({node.text}).', node.at)
        if exponent.kind != "number" or not float(exponent.value).is_integer() or float(exponent.value) < 1:
            raise FormulaFault('Terms can only be crossed a whole number of times, as in "(a + b)^2".', exponent.at)
        result = base
        for _ in range(min(int(float(exponent.value)), len(base)) - 1):
            result = _crossed(base, result)
        return result


def _crossed(left: _Terms, right: _Terms) -> _Terms:
    result: _Terms = {}
    for first in left:
        result.update((first | second, None) for second in right)
        _limited(result)
    return result


def _limited(terms: _Terms, most: int = MOST_TERMS) -> _Terms:
    if len(terms) > most:
        raise LimitError(f"The formula has more than {most:,} terms, which is the limit.")
    return terms

"""Keeping the rows that have gaps in their predictors, by the missing-indicator method (Cohen and Cohen, 1975)."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from rsquared.core.batch import Array, Field, Kind
from rsquared.design.design import Design
from rsquared.design.formula import Formula
from rsquared.design.syntax import Node, computed
from rsquared.design.variables import MISSING
from rsquared.engine.forecast import Forecast, Predictor
from rsquared.engine.passes.row_filter import Piece, gaps_in
from rsquared.engine.passes.rows import Block
from rsquared.engine.passes.scan import Scan
from rsquared.engine.plans import Plan
from rsquared.errors import LimitError
from rsquared.results.record import Note
from rsquared.wording import listed

MOST_FOLDS = 200  # that are each filled afresh, which takes time by the square of their number


@dataclass(frozen=True)
class Filling:
    """What fills each column's gaps in the fit to all the rows."""

    gaps: Mapping[str, int] = field(default_factory=dict)  # in each column that is filled
    means: Mapping[str, float] = field(default_factory=dict)  # of the numbers among them; the rest get a level

    @classmethod
    def learn(cls, scan: Scan, names: Sequence[str], categories: Collection[str]) -> "Filling":
        """Look at the rows of a scan that does not require `names`."""
        sums = zip(names, scan.reduce(partial(_sums, names, categories)).tolist(), strict=True)
        found = {name: (gaps, total) for name, (gaps, total) in sums if gaps}
        rows = scan.tally.used
        means = {name: total / max(rows - gaps, 1) for name, (gaps, total) in found.items() if name not in categories}
        return cls({name: int(gaps) for name, (gaps, _) in found.items()}, means)

    @property
    def levelled(self) -> list[str]:
        return [name for name in self.gaps if name not in self.means]

    def with_indicators(self, formula: Formula) -> Formula:
        used = tuple(name for name in formula.predictor_columns() if name in self.means)
        new = [node for node in map(_indicator, used) if node.value not in formula.expanded_terms]
        terms = sorted([*formula.terms, *((node,) for node in new)], key=len)
        return replace(formula, terms=terms, computed=(*formula.computed, *new), gap_marks=tuple(new), filled=used)

    def notes(self) -> Iterator[Note]:
        ways = {"by the mean, with a term that marks them": self.means, f"by the level {MISSING}": self.levelled}
        phrases = [
            f"in {listed(f'{name} ({self.gaps[name]:,})' for name in names)} {way}"
            for way, names in ways.items()
            if names
        ]
        if phrases:
            caution = "That suits prediction, but it can bias the coefficients."
            yield Note("filled_gaps", f"Gaps were filled {', and '.join(phrases)}. {caution}")


def refilled_predictors(
    plan: Plan, names: Sequence[str], held_out: Callable[[Plan], Mapping[int, Predictor]]
) -> dict[int, Predictor]:
    """Fit each fold alone, with the gaps of these columns filled by the means of its training rows."""
    if plan.folds > MOST_FOLDS:
        limit = f"so the limit is {MOST_FOLDS} folds, not {plan.folds:,}"
        raise LimitError(f"This model's gaps must be filled afresh for each fold, {limit}. Try `--cv 10`.")
    marks, predictors = {name: _indicator(name).value for name in names}, dict[int, Predictor]()
    for k, (totals, counts) in plan.training(plan.by_fold(partial(_known_sums, marks))).items():
        refill = partial(_refilled, marks, totals / np.maximum(counts, 1))
        for predictor in held_out(plan.of_one_fold(k, plan.rows.changed_by(refill))).values():
            predictors[k] = partial(_on_refilled, plan.rows.design, refill, predictor)
    return predictors


def _indicator(name: str) -> Node:
    return computed(Node("call", "is.na", 0, (Node("name", name, 0),), ("",)))


def _known_sums(marks: Mapping[str, str], block: Block) -> Array:
    """Return each column's total and count, over the block's rows that have a value."""
    batch = block.batch
    values, gaps = (np.array([batch[name] for name in names], float) for names in (marks, marks.values()))
    return np.array([(values * (1 - gaps)).sum(axis=1), (1 - gaps).sum(axis=1)])


def _refilled(marks: Mapping[str, str], means: Array, piece: Piece) -> Piece:
    batch = piece.batch
    columns = {
        name: np.where(batch[mark], mean, batch[name]) for (name, mark), mean in zip(marks.items(), means, strict=True)
    }
    return replace(piece, batch=replace(batch, columns={**batch.columns, **columns}))


def _on_refilled(design: Design, refill: Callable[[Piece], Piece], predictor: Predictor, block: Block) -> Forecast:
    block = replace(block, piece=refill(block.piece))
    return predictor(replace(block, x=design.x(block.batch)))


def fillable(formulas: Sequence[Formula], fields: Mapping[str, Field]) -> tuple[list[str], set[str]]:
    """Return the columns whose gaps can be filled, which only the terms use, and which columns are categories."""
    nodes = [node for formula in formulas for term in formula.terms for node in term]
    names = dict.fromkeys(name for node in nodes for name in node.columns())
    fixed = {name for formula in formulas for name in replace(formula, terms=[]).columns()}
    fixed |= {node.value for formula in formulas for node in formula.computed}
    computed_on = {name for node in nodes if not _is_category(node, fields) for name in node.columns()}
    fixed |= {name for name in computed_on if fields[name].kind is Kind.TEXT}
    return [name for name in names if name not in fixed], names.keys() - computed_on


def _is_category(node: Node, fields: Mapping[str, Field]) -> bool:
    return node.only_labels() or (node.kind == "name" and fields[node.value].kind in (Kind.TEXT, Kind.BOOLEAN))


def _sums(names: Sequence[str], categories: Collection[str], piece: Piece) -> Array:
    """Return each column's count of gaps and, for a number, the sum of its other values."""
    sums = np.zeros((len(names), 2))
    for row, name in zip(sums, names, strict=True):
        values = np.asarray([] if name in categories else piece.batch[name], float)
        row[:] = gaps_in(piece.batch[name]).sum(), values[np.isfinite(values)].sum()
    return sums

"""Finding a column, outside the model, whose groups of rows share their errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import fdtrc

from rsquared.analysis.study import Study
from rsquared.core.batch import Array, Indices, Labels
from rsquared.core.levels import LevelKeys, LevelSums
from rsquared.core.seeded import name_keys
from rsquared.design.variables import as_levels
from rsquared.engine.assess import weighted_residuals
from rsquared.engine.forecast import Predictor
from rsquared.engine.identifiers import group_candidates
from rsquared.engine.passes.row_filter import gaps_in
from rsquared.engine.passes.rows import Block
from rsquared.models.base import Model

_FEWEST_GROUPS = 8
_GROUPS_TESTED = 5_000
_LARGEST_SHARE = 0.3


def grouping_column(study: Study, model: Model, sorted_by: list[str]) -> str | None:
    """Return the column outside the model whose groups' residuals are most alike, if any are.

    The candidates are the identifiers, and the columns that the rows are `sorted_by`.
    """
    fields, head = study.glance
    modelled = {name for factor in model.layout.factors for name in factor.node.columns()}
    modelled |= {*model.layout.formula.response.columns(), *study.settings.role_columns}
    size = study.rows.scan.dataset.size
    candidates = dict.fromkeys([*group_candidates(fields, head), *sorted_by])
    names = [name for name in candidates if name not in modelled and _may_repeat(head[name], size)]
    if not names or (rows := study.rows_if_readable(names)) is None:
        return None
    sums = rows.reduce(partial(_sums_by_group, model.fitted, list(map(_ResidualsBy, names))), parts=3)
    strength, name = max(zip((group.intraclass_correlation() for group in sums), names, strict=True))
    return name if strength > 0.1 else None


def _may_repeat(head: Any, size: int) -> bool:
    distinct = len(np.unique(as_levels(head)[1]))
    if len(head) >= size:
        return _FEWEST_GROUPS <= distinct < size
    # A pass over very many rows is only worth it if the first of them repeat.
    return distinct < len(head) or size < 200_000


@dataclass(frozen=True)
class _GroupSums:
    """The count, Σe and Σe² of each group; of very many, those with the least keys."""

    keys: LevelKeys
    sums: Array

    @classmethod
    def of(cls, keys: LevelKeys, values: Any) -> "_GroupSums":
        present, sums = LevelSums.of(keys, values).compacted()
        return cls(present[:_GROUPS_TESTED], sums[:, :_GROUPS_TESTED])

    def __add__(self, other: "_GroupSums") -> "_GroupSums":
        return self.of(np.concatenate([self.keys, other.keys]), np.hstack([self.sums, other.sums]))

    def intraclass_correlation(self) -> float:
        """Return it from a one-way ANOVA; 0 unless the groups repeat, none dominates, and they differ at p < 0.01."""
        counts, totals, squares = self.sums
        groups, n = len(counts), counts.sum()
        if groups < _FEWEST_GROUPS or n < 1.5 * groups or counts.max() > _LARGEST_SHARE * n:
            return 0
        between = (counts * (totals / counts - totals.sum() / n) ** 2).sum() / (groups - 1)
        within = max((squares - totals**2 / counts).sum(), 1e-300) / (n - groups)
        if not between > 0 or fdtrc(groups - 1, n - groups, between / max(within, 1e-12 * between)) >= 0.01:
            return 0
        typical_size = (n - (counts**2).sum() / n) / (groups - 1)
        return (between - within) / (between + (typical_size - 1) * within)


@dataclass
class _ResidualsBy:
    """Sums a block's residuals by one column. Text is keyed by a hash of each name, which is the same in any batch."""

    name: str
    hashed: tuple[Sequence[str], Indices] = ((), name_keys(()))  # the pieces of one batch share their names

    def __call__(self, block: Block, residuals: Array) -> _GroupSums:
        column = block.piece.batch[self.name]
        if (gaps := gaps_in(column)).any():
            column, residuals = column[~gaps], residuals[~gaps]
        powers = [None, residuals, residuals * residuals]
        if not isinstance(column, Labels):
            return _GroupSums.of(column, powers)
        if (hashed := self.hashed)[0] is not column.names:
            self.hashed = hashed = column.names, name_keys(column.names)
        codes, sums = LevelSums.of(column.codes, powers).compacted()
        return _GroupSums.of(hashed[1][codes], sums)


def _sums_by_group(fitted: Predictor, columns: list[_ResidualsBy], block: Block) -> tuple[_GroupSums, ...]:
    residuals = weighted_residuals(fitted, block)
    return tuple(column(block, residuals) for column in columns)

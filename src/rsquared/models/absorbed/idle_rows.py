"""Rows that say nothing about the slopes, and are dropped before any folding (Correia, 2015)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rsquared.core.batch import Batch, Indices, Mask
from rsquared.core.levels import LevelSums
from rsquared.design.groups import Grouping
from rsquared.design.layout import Layout
from rsquared.engine.passes.row_filter import RowRule
from rsquared.engine.passes.rows import Block, Rows
from rsquared.wording import listed


@dataclass(frozen=True)
class _InLevels:
    """Marks the rows that are in any of some levels."""

    levels: dict[Grouping, Mask]

    def __call__(self, batch: Batch) -> Mask:
        return np.logical_or.reduce([chosen[grouping.codes(batch)] for grouping, chosen in self.levels.items()])


def idle_row_rules(rows: Rows, groupings: Sequence[Grouping], counts: Layout | None) -> list[RowRule]:
    """Return rules that drop singletons and, given a model of `counts`, the levels in which they are all 0."""
    response = counts.response if counts else None
    found = rows.reduce(partial(_tallies, groupings, response))
    tallies = {grouping: sums.for_codes(len(grouping)) for grouping, sums in zip(groupings, found, strict=True)}
    zero = {grouping: tally[-1] == 0 for grouping, tally in tallies.items()}
    lone = {grouping: tally[0] == 1 for grouping, tally in tallies.items()}
    if groupings[1:] and any(levels.any() for levels in (*zero.values(), *lone.values())):
        zero, lone = _until_none_is_left(rows, groupings, response)
    rules = []
    for levels, lack in (
        (zero, lambda names: f"a level of {names} in which {counts and counts.response_name} is always 0"),
        (lone, lambda names: f"no other usable row with the same {names}"),
    ):
        if levels := {grouping: chosen for grouping, chosen in levels.items() if chosen.any()}:
            rules.append(RowRule(lack(listed((each.name for each in levels), joiner="or")), _InLevels(levels)))
    return rules


def _until_none_is_left(
    rows: Rows, groupings: Sequence[Grouping], response: int | None
) -> tuple[dict[Grouping, Mask], dict[Grouping, Mask]]:
    """Dropping the rows of one grouping's level can leave another's with a single row, or with only zeros."""
    parts = rows.stream(lambda block: ([block.levels(each) for each in groupings], _counts(response, block)))
    codes, positive = (np.hstack(each) for each in zip(*parts, strict=True))
    zero = {grouping: np.zeros(len(grouping), bool) for grouping in groupings}
    kept, before = np.ones(len(positive), bool), -1
    while before != (before := int(kept.sum())):
        for own, grouping in zip(codes, groupings, strict=True):
            count, positives = (np.bincount(own[each], minlength=len(grouping)) for each in (kept, kept & positive))
            zero[grouping] |= (count > 0) & (positives == 0)
            kept &= ~zero[grouping][own]
        kept = without_singletons(codes, kept)
    return zero, {g: np.bincount(own[kept], minlength=len(g)) == 0 for own, g in zip(codes, groupings, strict=True)}


def without_singletons(codes: Indices, kept: Mask) -> Mask:
    """Drop each level's only row from those `kept`, and again, until none is left. `codes` is (groupings, rows)."""
    kept, rows = kept.copy(), np.flatnonzero(kept)
    counts = [np.bincount(each[rows]) for each in codes]
    # Once a level has one row, the sum of its rows' numbers names that row. So a round costs only what it drops.
    sums = [np.bincount(each[rows], rows) for each in codes]
    alone = [total[count == 1] for count, total in zip(counts, sums, strict=True)]
    while len(rows := np.unique(np.concatenate(alone)).astype(np.intp)):
        kept[rows], alone = False, []
        for levels, count, total in zip(codes[:, rows], counts, sums, strict=True):
            np.subtract.at(count, levels, 1)
            np.subtract.at(total, levels, rows.astype(float))
            alone.append(total[levels[count[levels] == 1]])
    return kept


def _counts(response: int | None, block: Block) -> Mask:
    return np.ones(len(block), bool) if response is None else block.column(response) != 0


def _tallies(groupings: Sequence[Grouping], response: int | None, block: Block) -> tuple[LevelSums, ...]:
    values: list[Any] = [None] if response is None else [None, _counts(response, block)]
    return tuple(LevelSums.of_codes(block.levels(grouping), values, len(grouping)) for grouping in groupings)

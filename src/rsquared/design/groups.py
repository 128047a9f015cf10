"""Grouping variables, such as firms or subjects. Each gives a row a code, and never a column for each level."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rsquared.core.batch import Array, Batch, Column, Field, Indices, Labels
from rsquared.core.levels import Distinct, LevelKeys, numbered, table_places
from rsquared.core.multipass import Passes, together
from rsquared.design.variables import Factor, as_levels, level_name


class Grouping:
    """The levels of a column in the training rows, or the combinations of several columns' levels, in sorted order."""

    def __init__(self, columns: Sequence[str], fields: Mapping[str, Field], place: int = 0) -> None:
        self.name, self.columns, self.field = ":".join(columns), tuple(columns), fields[columns[0]]
        self.place = place  # its row in a block's codes
        self._pair = [Grouping(part, fields) for part in (columns[:-1], columns[-1:])] if columns[1:] else []
        self.levels: Any = []
        self._last_labels: tuple[Sequence[str], Indices] = ((), np.empty(0, np.intp))

    def __len__(self) -> int:
        return len(self.levels)

    def learn(self) -> Passes[None]:
        yield from together([part.learn() for part in self._pair])
        found = yield self._distinct
        self.levels = sorted(found) if isinstance(found, set) else found.keys

    def codes(self, batch: Batch) -> Indices:
        """Return the position of each row's level, or −1 for one that training did not have."""
        column = self._column(batch)
        if isinstance(column, Labels) or isinstance(self.levels, list):
            return self._by_name(column)
        if self._table is not None and (places := table_places(column, 2**50)) is not None:
            places += int(column.min()) - int(self.levels[0]) + 1
            return self._table.take(places, mode="clip")
        present, codes = numbered(column)  # searching in order stays in the cache
        at = np.searchsorted(self.levels, present).clip(max=len(self) - 1)
        return np.where(self.levels[at] == present, at, -1)[codes]

    def level_names(self) -> list[str]:
        if not self._pair:
            return [level_name(level, self.field.kind) for level in np.asarray(self.levels, object).tolist()]
        first, second = (part.level_names() for part in self._pair)
        return [f"{first[key // len(second)]}:{second[key % len(second)]}" for key in self.levels.tolist()]

    def _column(self, batch: Batch) -> Column:
        if not self._pair:
            return batch[self.name]
        first, second = (part.codes(batch) for part in self._pair)
        return np.where((first < 0) | (second < 0), -1, first * len(self._pair[1]) + second)

    def _distinct(self, batch: Batch) -> set[str] | Distinct:
        if isinstance(column := self._column(batch), Labels):
            return {column.names[code] for code in np.flatnonzero(np.bincount(column.codes)).tolist()}
        return Distinct.of(column)

    def _by_name(self, column: Column) -> Indices:
        """Match text, or numbers to text: another file may hold the level "1" as a number."""
        levels, codes = as_levels(column)
        known, positions = self._last_labels
        if levels is not known:  # the pieces of one batch share their names
            names = levels if isinstance(column, Labels) else [level_name(level, self.field.kind) for level in levels]
            positions = np.array([self._positions.get(name, -1) for name in names], np.intp)
            self._last_labels = levels, positions
        return positions[codes]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.level_names())}

    @cached_property
    def _table(self) -> Indices | None:
        """The position of each whole number from just below the least key to just above the greatest."""
        keys: LevelKeys = self.levels
        if (places := table_places(keys, 16 * len(keys) + 2**16)) is None:
            return None
        table = np.full(places[-1] + 3, -1)
        table[places + 1] = np.arange(len(keys))
        return table


class FactorGrouping(Grouping):
    """An ordinary factor, with codes in the place of its columns."""

    def __init__(self, factor: Factor, name: str, column_names: list[str], columns_before: int) -> None:
        self.factor, self.name, self.columns, self.place = factor, name, tuple(factor.node.columns()), 0
        self.column_names, self.columns_before, self.levels = column_names, columns_before, factor.levels

    def codes(self, batch: Batch) -> Indices:
        return self.factor.encode(batch).codes


@dataclass(frozen=True)
class RandomEffects:
    """All that varies from level to level of one grouping."""

    grouping: Grouping
    names: list[str]
    columns: list[int | None]  # of the design's x; None for an intercept
    terms: list[int]  # the term that each effect came from; only effects of one term may be correlated

    def values(self, x: Array) -> Array:
        """Return what each effect multiplies, as (effects, rows)."""
        return np.array([np.ones(len(x)) if column is None else x[:, column] for column in self.columns])

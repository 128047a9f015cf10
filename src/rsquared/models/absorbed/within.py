"""Least squares on columns from which the effects have been taken out (Frisch and Waugh, 1933; Lovell, 1963)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from rsquared.core.batch import Array, Indices
from rsquared.core.families import Family
from rsquared.core.levels import LevelSums
from rsquared.core.multipass import Passes
from rsquared.core.solve import Solution, solve
from rsquared.core.summary import Summary
from rsquared.design.groups import Grouping
from rsquared.design.layout import Layout
from rsquared.engine.forecast import Forecast
from rsquared.engine.passes.rows import Block
from rsquared.engine.passes.workers import on_threads

if TYPE_CHECKING:
    from rsquared.core.absorbing.equations import EffectEquations

_EXPLAINED = 1e-7  # a column is aliased if the effects and the earlier columns leave less than this share of it
# From a block, to what is regressed and the rows' weights.
Target = Callable[[Block], tuple[Array, Array | None]]


@dataclass(frozen=True)
class EffectSpace:
    """A model's columns and effects. Its coefficients are one array: the slopes, then each grouping's effects."""

    layout: Layout
    shift: Array  # of the columns, and last of the linear predictor

    @cached_property
    def groupings(self) -> list[Grouping]:
        """The one with most levels first."""
        return sorted(self.layout.absorbed, key=len, reverse=True)

    @property
    def width(self) -> int:
        return len(self.layout.columns)

    def without_columns(self) -> "EffectSpace":
        return EffectSpace(self.layout.groupings_only(), self.shift[-1:])

    def codes(self, block: Block) -> Indices:
        return np.array([block.levels(grouping) for grouping in self.groupings])

    def by_grouping(self, effects: Array) -> list[Array]:
        return np.split(effects, np.cumsum([len(grouping) for grouping in self.groupings[:-1]], dtype=int), axis=-1)

    def summed(self, effects: Array, block: Block) -> Array:
        """Return the sum of each row's effects, for one array of them or for several."""
        total, start = effects.take(block.levels(self.groupings[0]), axis=-1), 0
        for before, grouping in pairwise(self.groupings):
            start += len(before)
            total += effects.take(block.levels(grouping) + start, axis=-1)
        return total

    def centred(self, block: Block, target: Array | None = None) -> Array:
        """Return the shifted columns, and any target after them, as (columns, rows)."""
        columns = np.empty((self.width + (target is not None), len(block)))
        np.subtract(block.columns(self.layout.columns).T, self.shift[:-1, None], out=columns[: self.width])
        if target is not None:
            columns[-1] = target
        return columns

    def within(self, effects: Array, block: Block, target: Array | None = None) -> Array:
        """Return the same less their effects."""
        columns = self.centred(block, target)
        columns -= self.summed(effects, block)
        return columns

    def departures(self, coefficients: Array, block: Block) -> Array:
        """Return the linear predictor less its shift, without any offset."""
        return np.dot(coefficients[: self.width], self.centred(block)) + self.summed(coefficients[self.width :], block)

    def linear(self, coefficients: Array, block: Block) -> Array:
        """Return the same with the offset."""
        return self.departures(coefficients, block) + block.column(self.layout.offset)


@dataclass(frozen=True)
class WithinFit:
    space: EffectSpace
    solution: Solution  # on the columns less their effects
    effects: Array  # those that best fit each column and, last, the target
    totals: Array  # each level's weight
    equations: "EffectEquations | None"  # for two groupings or more

    @property
    def coefficients(self) -> Array:
        slopes = self.solution.placed(self.solution.coefficients, 0)[1:]
        return np.concatenate([slopes, self.effects[-1] - slopes @ self.effects[:-1]])

    def estimability(self) -> "Estimability":
        idle = 0.0 if self.equations is None else self.equations.idle_effects()
        aliased = (self.solution, self.effects[:-1]) if len(self.solution.aliased) else None
        return Estimability(self.space, np.where(self.totals > 0, idle, np.nan), aliased)

    def variances(self, block: Block) -> Array:
        """Return the variance of the sum of each row's effects, which for a training row of weight 1 is their leverage.

        Without `equations` it is the greatest of the groupings' own: exact for one, and otherwise a lower bound.
        """
        if self.equations is not None:
            return self.equations.variances(self.space.codes(block))
        own = zip(self.space.by_grouping(self.totals), self.space.codes(block), strict=True)
        least = np.array([totals[codes] for totals, codes in own])
        return 1 / np.where(least > 0, least, np.inf).min(axis=0)

    def totals_of(self, grouping: Grouping) -> Array:
        return self.space.by_grouping(self.totals)[self.space.groupings.index(grouping)]

    def rank_of(self, groupings: Sequence[Grouping]) -> int:
        """Return the rank of some of the effects, with a constant."""
        if self.equations is None or len(groupings) < 2:
            return int(np.count_nonzero(self.totals_of(groupings[0]))) if groupings else 1
        return self.equations.rank(sorted(map(self.space.groupings.index, groupings)))

    def with_references(self, effects: Array) -> dict[Grouping, Array]:
        """Move effects to the formula's first grouping, until each other's first level in each connected set has 0."""
        order, (first, *others) = self.space.groupings, self.space.layout.absorbed
        found = dict(zip(order, self.space.by_grouping(effects.copy()), strict=True))
        for other in others:
            assert self.equations is not None
            sets = self.equations.sets(order.index(first), order.index(other))
            labels, at = np.unique(sets[len(first) :], return_index=True)
            moved = np.zeros(len(sets))
            moved[labels] = found[other][at]
            found[first] += moved[sets[: len(first)]]
            found[other] -= moved[sets[len(first) :]]
        return found


@dataclass(frozen=True)
class Estimability:
    """Blanks, in place, the linear predictor of each row that the training rows do not settle."""

    space: EffectSpace
    idle_effects: Array  # they sum to 0 in such a row, and are NaN for a level that training did not have
    aliased: tuple[Solution, Array] | None  # with the columns' effects

    def __call__(self, block: Block, linear: Array) -> None:
        space = self.space
        settled = (np.abs(space.summed(self.idle_effects, block)) < 1e-5) & (space.codes(block) >= 0).all(axis=0)
        if self.aliased is not None:
            solution, effects = self.aliased
            settled &= solution.estimable(space.within(effects, block).T)
        linear[~settled] = np.nan


@dataclass(frozen=True)
class AbsorbedPredictor:
    space: EffectSpace
    family: Family
    coefficients: Array
    # Changes the linear predictor of new rows, in place. Training rows need no such check.
    check: Callable[[Block, Array], None] | None = None

    def __call__(self, block: Block) -> Forecast:
        space, y = self.space, block.column(self.space.layout.response)
        departures = space.linear(self.coefficients, block)
        if self.check is not None:
            self.check(block, departures)
        linear = space.shift[-1] + departures
        if self.family.is_linear:
            return Forecast(linear, (y - space.shift[-1]) - departures)
        mean = self.family.link.mean(linear)
        return Forecast(mean, y - mean, linked=linear)

    def unchecked(self) -> "AbsorbedPredictor":
        return replace(self, check=None)


def fit_within(space: EffectSpace, target: Target) -> Passes[WithinFit]:
    """One pass finds the effects of each column, and a second regresses what they leave."""
    by_level, squares, rows = yield partial(_level_sums, space, target)
    sums = np.hstack([each.for_codes(len(grouping)) for each, grouping in zip(by_level, space.groupings, strict=True)])
    totals, lengths, equations = sums[0], np.sqrt(squares), None
    if rows:
        from rsquared.core.absorbing.equations import EffectEquations

        codes: Any = np.concatenate([own for own, _ in rows], axis=1, dtype=np.int32)  # for faster products
        weights = np.concatenate([own for _, own in rows])
        equations = EffectEquations(codes, weights, space.by_grouping(totals))
        effects = equations.solve(sums[1:], lengths, on_threads if len(weights) > 50_000 else map)
    else:
        effects = sums[1:] / np.where(totals > 0, totals, np.inf)
    summary = yield partial(_within_summary, space, target, effects)
    floors = _EXPLAINED * lengths[:-1] + 1e-15 * np.abs(space.shift[:-1]) * np.sqrt(summary.weight)
    return WithinFit(space, solve(summary, False, floors), effects, totals, equations)


def _level_sums(space: EffectSpace, target: Target, block: Block) -> tuple[Any, ...]:
    values, weights = target(block)
    columns, codes = space.centred(block, values), space.codes(block)
    weighted = columns if weights is None else columns * weights
    sums = tuple(
        LevelSums.of_codes(own, [weights, *weighted], len(grouping))
        for own, grouping in zip(codes, space.groupings, strict=True)
    )
    weights = np.ones(len(block)) if weights is None else weights
    rows = [(codes, weights) if weights.all() else (codes[:, weights > 0], weights[weights > 0])]
    return sums, np.einsum("ij,ij->i", weighted, columns), rows if len(codes) > 1 else []


def _within_summary(space: EffectSpace, target: Target, effects: Array, block: Block) -> Summary:
    values, weights = target(block)
    within = space.within(effects, block, values)
    return Summary.of(within[:-1].T, within[-1], weights)

"""A generalised linear mixed model by Laplace's approximation, as lme4's glmer fits it, with the exact gradient."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rsquared.core.batch import Array, Indices
from rsquared.core.families import Family
from rsquared.core.levels import sums_by_code
from rsquared.core.mixed.cholesky import Cholesky
from rsquared.core.mixed.estimates import (
    MixedEstimate,
    MixedOptimum,
    independent_directions,
    snapped,
    starting_parameters,
)
from rsquared.core.mixed.minimising import Minimum, minimise
from rsquared.core.mixed.structure import CellBlocks, EffectStructure, GroupedArrays, Pair

_MOST_STEPS = 100  # for the modes


@dataclass(frozen=True)
class CellRows:
    """Some rows, each with its cell in each pair of groupings."""

    rows: GroupedArrays
    cells: dict[Pair, Indices]

    @classmethod
    def of(cls, structure: EffectStructure, rows: GroupedArrays) -> "CellRows":
        keys = {pair: rows.pair_keys(pair, structure.counts) for pair in structure.keys}
        return cls(
            rows, {(a, b): k if a == b else np.searchsorted(structure.keys[a, b], k) for (a, b), k in keys.items()}
        )

    def linear(self, structure: EffectStructure, fixed: Array, effects: Array) -> Array:
        linear = np.dot(fixed, self.rows.x) + self.rows.offset
        for own, codes, z in zip(structure.parts(effects), self.rows.codes, self.rows.z, strict=True):
            for effect, values in zip(own, z, strict=True):
                linear += effect.take(codes) * values
        return linear

    def level_sums(self, structure: EffectStructure, values: Array) -> Array:
        """Return Z′ times the values."""
        each = zip(self.rows.codes, self.rows.z, structure.counts, strict=True)
        return structure.joined([sums_by_code(codes, z * values, count) for codes, z, count in each])

    def cross(self, structure: EffectStructure, weights: Array) -> CellBlocks:
        return {
            pair: structure.blocks(
                pair, sums_by_code(cells, self.rows.products(pair, weights), len(structure.keys[pair]))
            )
            for pair, cells in self.cells.items()
        }


class LaplaceProblem:
    """Its parameters are those of the variances, and then the fixed coefficients."""

    def __init__(
        self, structure: EffectStructure, family: Family, reduce: Callable[[Callable[[CellRows], Any]], Any]
    ) -> None:
        """`reduce` runs a function on all the rows, a part at a time, and merges its results."""
        self.structure, self.family, self.reduce = structure, family, reduce
        self.settled, self.unsettled = independent_directions(reduce(_column_products))
        self.variances = len(structure.is_diagonal)
        self.ridge = 0.0  # on the fixed coefficients
        self._spherical = np.zeros(structure.size)  # the last modes found, from which the next search starts

    def fit(self, fixed: Array, near: Minimum | None = None) -> MixedOptimum:
        """Start from these coefficients, and from any minimum for similar rows."""
        count, structure = self.variances, self.structure
        start = np.append(
            starting_parameters(structure, near.parameters[:count] if near else None), fixed @ self.settled
        )
        hessian = near.hessian if near and len(near.hessian) == len(start) else None
        minimum = minimise(self._objective, start, np.ones(len(start)), hessian)
        roots, fixed = structure.roots(snapped(minimum.parameters[:count])), self.settled @ minimum.parameters[count:]
        mode = self._mode(roots, fixed)
        effects, transposed = structure.times(roots, mode.spherical), [root.T for root in roots]
        by_level = self.reduce(partial(_column_sums, structure, self.family, fixed, effects))
        return MixedOptimum(
            structure,
            MixedEstimate(fixed, list(structure.parts(effects)), roots, structure.seen(mode.fisher), self.unsettled),
            minimum,
            mode.criterion,
            1.0,
            2 * minimum.inverse_hessian[count:, count:],
            mode.fisher_factor,
            structure.times(roots, mode.fisher_factor.solve(structure.times(transposed, by_level))),
        )

    def _objective(self, parameters: Array) -> tuple[float, Array]:
        """The determinant depends on the modes through the weights. One more solve gives all that follows from that."""
        structure, own = self.structure, parameters[: self.variances]
        roots, fixed = structure.roots(own), self.settled @ parameters[self.variances :]
        mode = self._mode(roots, fixed)
        effects, covariances = structure.times(roots, mode.spherical), structure.covariances(roots, mode.fisher_factor)
        work = partial(_determinant_slopes, structure, self.family, fixed, effects, covariances)
        of_fixed, of_effects, by_level = self.reduce(work)
        adjoint = mode.factor.solve(structure.times([root.T for root in roots], of_effects))
        moved = structure.times(roots, adjoint)
        of_fixed += 2 * self.ridge * fixed - by_level @ moved
        of_effects -= 2 * mode.scores + structure.matrix(mode.cross) @ moved
        gradients = structure.determinant_gradients(mode.fisher, roots, mode.fisher_factor)
        each = map(structure.parts, (of_effects, mode.spherical, mode.scores, adjoint))
        for gradient, slopes, spherical, scores, turned in zip(gradients, *each, strict=True):
            gradient += slopes @ spherical.T + scores @ turned.T
        value = mode.criterion + float(self.ridge * fixed @ fixed)
        return value, np.append(structure.chained(own, gradients), of_fixed @ self.settled)

    def _mode(self, roots: list[Array], fixed: Array) -> "_Mode":
        """Find the likeliest random effects, by Newton's method."""
        structure, spherical, step, before = self.structure, self._spherical, None, np.inf
        for _ in range(_MOST_STEPS):
            work = partial(_derivatives, structure, self.family, fixed, structure.times(roots, spherical))
            loss, scores, cross, fisher = self.reduce(work)
            loss += spherical @ spherical
            if step is not None and not loss <= before + 1e-11 * abs(before):
                step /= 2
                spherical = spherical - step
                continue
            factor = structure.factor(cross, roots)
            step = factor.solve(structure.times([root.T for root in roots], scores) - spherical)
            if np.abs(step).max() < 1e-10:
                self._spherical = spherical + step
                fisher_factor = structure.factor(fisher, roots) if fisher else factor
                criterion = loss + fisher_factor.log_determinant
                return _Mode(spherical, criterion, scores, cross, factor, fisher or cross, fisher_factor)
            spherical, before = spherical + step, loss
        raise np.linalg.LinAlgError


@dataclass(frozen=True)
class _Mode:
    """The steps use the observed curvature, and the determinant the expected. For a canonical link they are one."""

    spherical: Array
    criterion: float
    scores: Array  # summed for each random effect
    cross: CellBlocks
    factor: Cholesky
    fisher: CellBlocks
    fisher_factor: Cholesky


def _column_products(part: CellRows) -> Array:
    return np.dot(part.rows.weighted(part.rows.x), part.rows.x.T)


def _derivatives(structure: EffectStructure, family: Family, fixed: Array, effects: Array, part: CellRows) -> Any:
    rows, linear = part.rows, part.linear(structure, fixed, effects)
    loss, score, curvature = map(rows.weighted, family.derivatives(rows.y, linear))
    is_canonical = family.link.name == family.canonical_link
    fisher = {} if is_canonical else part.cross(structure, rows.weighted(family.information(linear)))
    return float(loss.sum()), part.level_sums(structure, score), part.cross(structure, curvature), fisher


def _determinant_slopes(
    structure: EffectStructure, family: Family, fixed: Array, effects: Array, covariances: CellBlocks, part: CellRows
) -> tuple[Array, Array, Array]:
    """With the modes held still, return the criterion's gradient in β, the determinant's in the effects, and X′WZ."""
    rows, linear = part.rows, part.linear(structure, fixed, effects)
    _, score, curvature = family.derivatives(rows.y, linear)
    variances = np.zeros(len(linear))
    for (a, b), cells in part.cells.items():
        blocks = covariances[a, b].reshape(-1, covariances[a, b].shape[-1]) * (1 if a == b else 2)
        for entry, product in zip(blocks, rows.products((a, b), None), strict=True):
            variances += entry.take(cells) * product
    slopes = rows.weighted(variances * (family.information(linear + 1e-4) - family.information(linear - 1e-4)) / 2e-4)
    of_fixed = np.dot(rows.x, slopes - 2 * rows.weighted(score))
    return of_fixed, part.level_sums(structure, slopes), _sums_of_columns(structure, rows.weighted(curvature), part)


def _column_sums(structure: EffectStructure, family: Family, fixed: Array, effects: Array, part: CellRows) -> Array:
    weights = part.rows.weighted(family.information(part.linear(structure, fixed, effects)))
    return _sums_of_columns(structure, weights, part).T


def _sums_of_columns(structure: EffectStructure, weights: Array, part: CellRows) -> Array:
    sums = [part.level_sums(structure, column * weights) for column in part.rows.x]
    return np.reshape(sums, (len(sums), structure.size))

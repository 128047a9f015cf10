"""A linear mixed model from cross-products alone, as in MixedModels.jl, with the exact gradient of its deviance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rsquared.core.batch import Array
from rsquared.core.levels import LevelKeys, LevelSums
from rsquared.core.merging import merge
from rsquared.core.mixed.estimates import (
    MixedEstimate,
    MixedOptimum,
    independent_directions,
    snapped,
    starting_parameters,
)
from rsquared.core.mixed.minimising import Minimum, minimise
from rsquared.core.mixed.structure import EffectStructure, GroupedArrays, Pair, pairs_of
from rsquared.errors import DataError


@dataclass(frozen=True)
class GroupedProducts:
    """The cross-products of Z and D = [X, y] over some rows."""

    count: int
    dense: Array  # D′WD
    by_level: tuple[LevelSums, ...]  # Z′WD, for each grouping
    by_cell: dict[Pair, LevelSums]  # Z′WZ

    @classmethod
    def of(cls, rows: GroupedArrays, counts: Sequence[int]) -> "GroupedProducts":
        columns = np.vstack([rows.x, rows.y])
        weighted = rows.weighted(columns)
        by_level = tuple(
            LevelSums.of_codes(codes, [one * other for one in z for other in weighted], count)
            for codes, z, count in zip(rows.codes, rows.z, counts, strict=True)
        )
        by_cell = {}
        for a, b in pairs_of(len(counts)):
            keys, products = rows.pair_keys((a, b), counts), rows.products((a, b), rows.weights)
            by_cell[a, b] = LevelSums.of_codes(keys, products, counts[a]) if a == b else LevelSums.of(keys, products)
        return cls(len(rows.y), np.dot(weighted, columns.T), by_level, by_cell)

    def __add__(self, other: "GroupedProducts") -> "GroupedProducts":
        by_level, by_cell = merge((self.by_level, self.by_cell), (other.by_level, other.by_cell))
        return GroupedProducts(self.count + other.count, self.dense + other.dense, by_level, by_cell)

    def cells(self) -> dict[Pair, LevelKeys]:
        """Return the cells of each two groupings that have rows."""
        return {(a, b): sums.compacted()[0] for (a, b), sums in self.by_cell.items() if a != b}


class GaussianProblem:
    """With `reml`, the criterion is that of Patterson and Thompson (1971)."""

    def __init__(self, structure: EffectStructure, products: GroupedProducts, reml: bool) -> None:
        self.structure, self.reml = structure, reml
        self.cross = {
            pair: structure.blocks(pair, sums.at(structure.keys[pair])) for pair, sums in products.by_cell.items()
        }
        self.matrix = structure.matrix(self.cross)
        self.settled, self.unsettled = independent_directions(products.dense[:-1, :-1])
        basis = np.pad(self.settled, (0, 1))
        basis[-1, -1] = 1
        shapes = zip(products.by_level, structure.widths, structure.counts, strict=True)
        by_level = [sums.for_codes(count).reshape(width, -1, count).mT for sums, width, count in shapes]
        self.by_level, self.dense = structure.joined(by_level) @ basis, basis.T @ products.dense @ basis
        self.df = products.count - reml * self.settled.shape[1]
        if products.count <= self.settled.shape[1]:
            raise DataError("The training rows are too few to estimate any variance beside the fixed terms.")
        # A fold's fixed terms may fit it exactly. Any variance then gives the same estimates, and 0 has no logarithm.
        squares, crossed = self.dense[-1, -1], self.dense[-1, :-1]
        if crossed @ np.linalg.solve(self.dense[:-1, :-1], crossed) >= (1 - 1e-10) * squares:
            self.dense[-1, -1] += squares or 1

    def fit(self, near: Minimum | None = None) -> tuple["GaussianPoint", Minimum]:
        """Given the minimum for similar rows, start from it."""
        start = starting_parameters(self.structure, near.parameters if near else None)
        minimum = minimise(self._objective, start, np.full(len(start), 0.01), near.hessian if near else None)
        return GaussianPoint(self, snapped(minimum.parameters)), minimum

    def _objective(self, parameters: Array) -> tuple[float, Array]:
        point = GaussianPoint(self, parameters)
        return point.criterion, point.gradient


class GaussianPoint:
    """The model at some values of the variances, with the coefficients and σ² at their best for those."""

    def __init__(self, problem: GaussianProblem, parameters: Array) -> None:
        self.problem, self.parameters = problem, parameters
        structure = problem.structure
        self.roots = structure.roots(parameters)
        self.factor = structure.factor(problem.cross, self.roots)
        scaled = structure.times([root.T for root in self.roots], problem.by_level)
        self.spherical = self.factor.solve(scaled)  # u, for each column of D as the response
        self.shrunk = structure.times(self.roots, self.spherical)
        # This is the factor of D′V⁻¹D. The last row of its inverse is (−β, 1) over the root of the penalised RSS.
        triangle = np.linalg.cholesky(problem.dense - scaled.T @ self.spherical)
        self.inverse, self.pivots = np.linalg.inv(triangle), triangle.diagonal()

    @property
    def dispersion(self) -> float:
        return float(self.pivots[-1] ** 2 / self.problem.df)

    @property
    def criterion(self) -> float:
        fixed = 2 * np.log(self.pivots[:-1]).sum() if self.problem.reml else 0
        return self.factor.log_determinant + fixed + self.problem.df * (1 + math.log(2 * math.pi * self.dispersion))

    @property
    def gradient(self) -> Array:
        problem = self.problem
        own = problem.structure.determinant_gradients(problem.cross, self.roots, self.factor)
        *fixed, residual = self.form_gradients(self.inverse if problem.reml else self.inverse[-1:])
        return problem.structure.chained(self.parameters, own) + sum(fixed) + problem.df * residual

    def form_gradients(self, vectors: Array) -> Array:
        """Return the gradient of t′D′V⁻¹Dt for each row t of `vectors`."""
        structure = self.problem.structure
        sides = (structure.parts(each @ vectors.T) for each in (self._residual_sums, self.spherical))
        gradients = [-2 * sums.transpose(2, 0, 1) @ u.transpose(2, 1, 0) for sums, u in zip(*sides, strict=True)]
        return structure.chained(self.parameters, gradients)

    @cached_property
    def _residual_sums(self) -> Array:
        """Z′V⁻¹D."""
        return self.problem.by_level - self.problem.matrix @ self.shrunk

    @property
    def estimate(self) -> MixedEstimate:
        problem, residual = self.problem, self.inverse[-1] * self.pivots[-1]
        fixed, seen = problem.settled @ -residual[:-1], problem.structure.seen(problem.cross)
        effects = list(problem.structure.parts(self.shrunk @ residual))
        return MixedEstimate(fixed, effects, self.roots, seen, problem.unsettled)

    def optimum(self, minimum: Minimum) -> MixedOptimum:
        root, found = self.inverse[:-1, :-1], (self.problem.structure, self.estimate, minimum, self.criterion)
        return MixedOptimum(*found, self.dispersion, root.T @ root, self.factor, self.shrunk[:, :-1])

    def satterthwaite(self, combinations: Array, minimum: Minimum) -> Array:
        """Return the degrees of freedom of each row of `combinations` times the coefficients (Satterthwaite, 1946).

        They are 2 over the variance of the logarithm of its estimated variance, by the delta method with the observed
        Hessian, as in lmerTest. Once σ² is measured from its best value, it is independent of the other parameters.
        """
        root = self.inverse[:-1]
        whitened = combinations @ root[:, :-1].T
        whitened /= np.maximum(np.linalg.norm(whitened, axis=1, keepdims=True), 1e-300)
        gradients = self.form_gradients(self.inverse[-1:]) - self.form_gradients(whitened @ root)
        variances = 2 * ((gradients @ minimum.inverse_hessian) * gradients).sum(axis=1)
        return 2 / (2 / self.problem.df + variances)

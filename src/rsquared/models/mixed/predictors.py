"""A mixed model's view of a block of rows, its predictions for them, and how sure those are."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from rsquared.core.batch import Array, Indices, Mask
from rsquared.core.families import Family
from rsquared.core.links import Link, Log
from rsquared.core.mixed.estimates import MixedEstimate, MixedOptimum
from rsquared.core.mixed.structure import GroupedArrays
from rsquared.core.solve import Solution
from rsquared.core.summary import Summary, householder
from rsquared.design.groups import RandomEffects
from rsquared.design.layout import Layout
from rsquared.engine.forecast import Forecast, Predictor
from rsquared.engine.passes.rows import Block
from rsquared.errors import DataError
from rsquared.models.linear_predictors import LinearPredictor
from rsquared.models.linearisation import Covariance, Linearisation


@dataclass(frozen=True)
class MixedBasis:
    """Orthonormal versions of the fixed columns, and of each random term's. They give the same model as the columns
    themselves, and a search that does not depend on their units."""

    layout: Layout
    family: Family
    plain: Solution  # least squares without the random effects
    scale: float  # which gives its orthonormal columns a mean square of 1
    random: list[Array]  # for each grouping, from effects in this basis to those of its own columns

    @classmethod
    def of(cls, layout: Layout, family: Family, summary: Summary) -> "MixedBasis":
        # A normal response's weights have no unit of their own, so only their ratios may matter.
        columns = summary.about(0) / math.sqrt(summary.count if family.is_linear else summary.weight)
        random = [_orthonormal(effects, columns) for effects in layout.random]
        return cls(layout, family, LinearPredictor.of(summary, layout).solution, math.sqrt(summary.weight), random)

    @property
    def counts(self) -> list[int]:
        return [len(effects.grouping) for effects in self.layout.random]

    @property
    def free(self) -> list[Mask]:
        return [np.tril(np.equal.outer(effects.terms, effects.terms)) for effects in self.layout.random]

    @property
    def fixed(self) -> Array:
        """From coefficients in this basis to the intercept and the columns' slopes."""
        matrix = np.zeros((len(self.plain.shift), self.plain.rank))
        matrix[self.plain.positions] = self.scale * self.plain.covariance_root
        return matrix

    def arrays(self, block: Block) -> GroupedArrays:
        """A normal response is given less its least-squares fit, which keeps the cross-products small."""
        layout, columns = self.layout, block.columns(self.layout.columns)
        y, offset = block.column(layout.response), block.column(layout.offset)
        if self.family.is_linear:
            y, offset = self.plain.residuals(columns, y - offset), block.column(None)
        codes = [block.levels(effects.grouping) for effects in layout.random]
        z = [
            np.dot(basis.T, effects.values(block.x)) for effects, basis in zip(layout.random, self.random, strict=True)
        ]
        return GroupedArrays(self.scale * self.plain.whitened(columns), y, offset, block.weights, codes, z)


def _orthonormal(effects: RandomEffects, columns: Array) -> Array:
    own = columns[:, [0 if column is None else column + 1 for column in effects.columns]]
    triangle = np.zeros((len(effects.names),) * 2)
    for term in set(effects.terms):
        at = np.flatnonzero(np.equal(effects.terms, term))
        triangle[np.ix_(at, at)] = householder(own[:, at])
    for name, left, length in zip(effects.names, triangle.diagonal(), np.linalg.norm(own, axis=0), strict=True):
        if abs(left) <= 1e-13 * length:
            reason = "it is constant, or a combination of the effects before it"
            raise DataError(f"The slope of {name} cannot vary by {effects.grouping.name}: {reason}.")
    return np.asarray(np.linalg.inv(triangle), float)


@dataclass(frozen=True)
class MixedPredictor:
    """A known level has its predicted effects. For a new one, the mean is averaged over all that they might be."""

    basis: MixedBasis
    estimate: MixedEstimate
    averages: bool = True  # if not, a new level's effects are 0

    def __call__(self, block: Block) -> Forecast:
        basis, estimate, link = self.basis, self.estimate, self.basis.family.link
        rows, y = basis.arrays(block), block.column(basis.layout.response)
        linear = np.dot(estimate.fixed, rows.x) + rows.offset
        for effects, (codes, z, _) in zip(estimate.effects, self.known(rows), strict=True):
            linear += np.einsum("ij,ij->j", effects.take(codes, axis=1), z)
        linear[np.abs(np.dot(estimate.unsettled.T, rows.x)).max(axis=0, initial=0) > 1e-6] = np.nan
        if len(basis.plain.aliased):
            linear[~basis.plain.estimable(block.columns(basis.layout.columns))] = np.nan
        if basis.family.is_linear:
            return Forecast(y - (rows.y - linear), rows.y - linear)
        if self.averages and (new := np.flatnonzero(variances := self.variance_of_new(rows))).size:
            linear[new] = _averaged(link, linear[new], variances[new])
        return Forecast(link.mean(linear), y - link.mean(linear), linked=linear)

    def known(self, rows: GroupedArrays) -> Iterator[tuple[Indices, Array, Mask]]:
        """Yield each grouping's codes, its z with 0 for rows of a new level, and which rows are of a known one."""
        for codes, z, seen in zip(rows.codes, rows.z, self.estimate.seen, strict=True):
            is_known = seen[codes] & (codes >= 0)
            yield (codes, z, is_known) if is_known.all() else (codes * is_known, z * is_known, is_known)

    def variance_of_new(self, rows: GroupedArrays) -> Array:
        """Return z′Gz, summed over the groupings in which a row's level is new, over the dispersion."""
        each = zip(self.estimate.roots, rows.z, self.known(rows), strict=True)
        return np.sum([(np.dot(root.T, z) ** 2).sum(axis=0) * ~known[2] for root, z, known in each], axis=0)


def _averaged(link: Link, linear: Array, variances: Array) -> Array:
    """Return the link of the mean response, over a normal linear predictor."""
    if isinstance(link, Log):
        return linear + variances / 2
    # The trapezium rule, whose error here is below 1e-9. The rarer outcome keeps its digits.
    spreads, rarer = np.sqrt(variances), -np.abs(linear)
    nodes = np.linspace(-8, 8, 2 * math.ceil(12 * min(max(spreads.max(), 1), 30)) + 1)
    weights = np.exp(-(nodes**2) / 2)
    mean = sum(w * link.mean(rarer + node * spreads) for node, w in zip(nodes, weights / weights.sum(), strict=True))
    return -np.sign(linear) * link.linear(np.maximum(mean, 1e-300))


@dataclass(frozen=True, kw_only=True)
class MixedLinearisation(Linearisation):
    """The fixed and the random effects together solve Henderson's (1975) equations, at the estimated variances."""

    predictor: MixedPredictor
    optimum: MixedOptimum

    @cached_property
    def _basis_root(self) -> Array:
        variances, axes = np.linalg.eigh(self.optimum.covariance)
        return axes * np.sqrt(np.maximum(variances, 0))

    @property
    def root(self) -> Array:
        return self.predictor.basis.fixed @ self._basis_root

    def whitened(self, block: Block) -> Array:
        rows = self.predictor.basis.arrays(block)
        return self._basis_root.T @ (rows.x - (self._effect_rows(rows, None) @ self.optimum.shrunk_columns).T)

    def group_variance(self, block: Block) -> Array:
        rows = self.predictor.basis.arrays(block)
        known = self.optimum.factor.quadratic_forms(self._effect_rows(rows, self.predictor.estimate.roots))
        return known + self.predictor.variance_of_new(rows)

    def intervals(self, predictor: Predictor, errors: Covariance, level: float, weight: float, block: Block) -> Array:
        """The variance of a new level's effects is known only from the levels, so t has their degrees of freedom."""
        typical, rows = replace(self.predictor, averages=False), self.predictor.basis.arrays(block)
        found = Linearisation.intervals(self, typical, errors, level, weight, block)
        each = zip(self.optimum.structure.counts, self.predictor.known(rows), strict=True)
        for count, (_, _, is_known) in sorted(each, key=lambda pair: -pair[0]):
            if not is_known.all():
                few = replace(self, parameters=self.information.count - (count - 1))
                wider = Linearisation.intervals(few, typical, replace(errors, df=few.df), level, weight, block)
                found[:, ~is_known] = wider[:, ~is_known]
        found[0] = predictor(block).predicted
        return found

    def _effect_rows(self, rows: GroupedArrays, roots: list[Array] | None) -> sparse.csr_array:
        """Return the rows of Z, or of ZΛ, for the known levels."""
        known, structure = list(self.predictor.known(rows)), self.optimum.structure
        places = np.vstack([structure.places(at, codes) for at, (codes, _, _) in enumerate(known)])
        values = np.vstack([z if roots is None else np.dot(roots[at].T, z) for at, (_, z, _) in enumerate(known)])
        starts = np.arange(len(rows.y) + 1) * len(places)
        return sparse.csr_array((values.T.ravel(), places.T.ravel(), starts), (len(rows.y), structure.size))

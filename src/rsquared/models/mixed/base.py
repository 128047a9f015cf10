"""What every mixed model has, whatever its family."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from itertools import combinations
from typing import Any

import numpy as np

from rsquared.core.batch import Array
from rsquared.core.families import Family
from rsquared.core.measures import ratio
from rsquared.core.mixed.estimates import MixedEstimate, MixedOptimum
from rsquared.core.moments import Moments
from rsquared.design.groups import Grouping
from rsquared.design.layout import Layout
from rsquared.engine.forecast import Predictor
from rsquared.engine.passes.rows import Block, Rows
from rsquared.engine.plans import Plan
from rsquared.errors import DataError
from rsquared.models.base import Model, remembered
from rsquared.models.linearisation import Covariance
from rsquared.models.mixed.predictors import MixedBasis, MixedLinearisation, MixedPredictor
from rsquared.results.fit_parts import RandomEffect
from rsquared.results.record import Note, Records
from rsquared.wording import listed

_FEW_LEVELS = 5


class Mixed(Model):
    """`df` counts the fixed coefficients and the variance parameters, as lme4 does for AIC."""

    is_plain = True

    def __init__(self, rows: Rows, layout: Layout, family: Family) -> None:
        super().__init__(rows, layout)
        for grouping in layout.groupings:
            if len(grouping) < 2:
                raise DataError(f"A random effect needs at least two levels, but {grouping.name} has one.")
        self.family, self.basis = family, MixedBasis.of(layout, family, rows.summary)

    @property
    @abstractmethod
    def optimum(self) -> MixedOptimum: ...

    @abstractmethod
    def _refitted(self, plan: Plan) -> Mapping[int, MixedEstimate]:
        """Fit everything again, the variances too, to the training rows of each fold."""

    @property
    @abstractmethod
    def residual_variance(self) -> float:
        """The variance of one row about its groups' effects, on the scale of the link."""

    @property
    def fitted(self) -> MixedPredictor:
        return MixedPredictor(self.basis, self.optimum.estimate)

    @property
    def df(self) -> int:
        return self.rank + len(self.optimum.structure.is_diagonal)

    @property
    def rank(self) -> int:
        return self.basis.plain.rank

    @property
    def df_model(self) -> int:
        return self.rank - self.has_intercept

    @property
    def r2(self) -> float:
        return 0.0 if abs(r2 := super().r2) < 1e-14 else r2

    @property
    def adj_r2(self) -> float:
        return math.nan

    def gain_over(self, smaller: Model) -> float:
        return 2 * (self.loglik - smaller.loglik)

    # Validation.

    @remembered
    def held_out(self, plan: Plan) -> Mapping[int, Predictor]:
        estimates = self._refitted(plan) if plan.scored_rows is plan.rows else {0: self.optimum.estimate}
        return {k: MixedPredictor(self.basis, estimate) for k, estimate in estimates.items()}

    @property
    def outermost_grouping(self) -> Grouping:
        structure, groupings = self.optimum.structure, self.layout.groupings
        inner = {
            max(pair, key=structure.counts.__getitem__)
            for pair in combinations(range(len(groupings)), 2)
            if len(structure.keys[pair]) == max(structure.counts[at] for at in pair)
        }
        return next(grouping for at, grouping in enumerate(groupings) if at not in inner)

    @cached_property
    def shrunken_df(self) -> float:
        factor = self.optimum.factor
        return float(self.optimum.structure.size - factor.inverse[factor.sparsity.diagonal].sum())

    # Coefficients.

    @property
    def estimates(self) -> Array:
        plain = self.basis.plain
        start = plain.coefficients if self.family.is_linear else np.zeros(plain.rank)
        return plain.placed(start) + self.basis.fixed @ self.optimum.estimate.fixed

    @cached_property
    def linearisation(self) -> MixedLinearisation:
        plain, optimum = self.basis.plain, self.optimum
        return MixedLinearisation(
            self.layout, self.family, plain, self.rank, optimum.dispersion, predictor=self.fitted, optimum=optimum
        )

    @cached_property
    def covariances(self) -> list[Array]:
        """G for each grouping, in the units of its own columns."""
        roots = [basis @ root for basis, root in zip(self.basis.random, self.optimum.estimate.roots, strict=True)]
        return [self.optimum.dispersion * root @ root.T for root in roots]

    def group_effects(self) -> dict[str, list[Any]]:
        """Each `se` is the effect's standard deviation given the rows and the coefficients, as lme4's ranef has it."""
        optimum, table = self.optimum, {name: list[Any]() for name in ("grouping", "level", "term", "estimate", "se")}
        blocks = self.optimum.structure.covariances(optimum.estimate.roots, optimum.factor)
        for at, (effects, basis) in enumerate(zip(self.layout.random, self.basis.random, strict=True)):
            levels, variances = effects.grouping.level_names(), np.einsum("ij,jkl,ik->il", basis, blocks[at, at], basis)
            table["grouping"] += [effects.grouping.name] * variances.size
            table["level"] += levels * len(effects.names)
            table["term"] += [name for name in effects.names for _ in levels]
            table["estimate"] += (basis @ optimum.estimate.effects[at]).ravel().tolist()
            table["se"] += np.sqrt(optimum.dispersion * variances.clip(0)).ravel().tolist()
        return table

    # The report.

    @cached_property
    def explained(self) -> tuple[float, float]:
        """The variance of Xβ over the rows, and the mean of z′Gz (Johnson, 2014)."""
        slopes = np.nan_to_num(self.estimates[1:])
        fixed, random = self.rows.reduce(partial(_variance_parts, self.basis, slopes, self.optimum.estimate.roots))
        return fixed.squares / (self.n - 1), self.optimum.dispersion * random / self.n

    @property
    def singular_groupings(self) -> list[str]:
        roots = zip(self.layout.groupings, self.optimum.estimate.roots, strict=True)
        return [grouping.name for grouping, root in roots if not root.diagonal().all()]

    def details(self, covariance: Covariance | None) -> dict[str, Any]:
        """The R² are those of Nakagawa and Schielzeth (2013)."""
        (fixed, random), residual = self.explained, self.residual_variance
        variances: dict[str, Any] = {}
        table: Records[RandomEffect] = Records()
        for effects, matrix, free in zip(self.layout.random, self.covariances, self.basis.free, strict=True):
            names, spreads = effects.names, np.sqrt(matrix.diagonal()).tolist()
            own = variances[effects.grouping.name] = dict(zip(names, matrix.diagonal().tolist(), strict=True))
            for i, name in enumerate(names):
                earlier = np.flatnonzero(free[i, :i]).tolist()
                own |= {f"{names[j]},{name}": float(matrix[i, j]) for j in earlier}
                correlations = {names[j]: ratio(float(matrix[i, j]), spreads[i] * spreads[j]) for j in earlier}
                levels = len(effects.grouping)
                table.append(RandomEffect(effects.grouping.name, levels, name, own[name], spreads[i], correlations))
        return {
            "r2_marginal": ratio(fixed, fixed + random + residual),
            "r2_conditional": ratio(fixed + random, fixed + random + residual),
            "icc": ratio(random, random + residual),
            "variances": variances | {"residual": self.dispersion if self.family.is_linear else residual},
            "singular": bool(self.singular_groupings),
            "random_effects": table,
        }

    def notes(self) -> Iterator[Note]:
        yield from super().notes()
        if names := self.singular_groupings:
            yield Note(
                "singular",
                f"The fit is singular: for {listed(names)}, a variance is 0 or a correlation is ±1. The figures hold, "
                "but these rows give no support to that part of the model, and a simpler one would do as well.",
            )
        if few := [grouping.name for grouping in self.layout.groupings if len(grouping) < _FEW_LEVELS]:
            advice = "A fixed effect, with factor(), needs none."
            yield Note(
                "few_levels", f"With under {_FEW_LEVELS} levels, the variance of {listed(few)} is rough. {advice}"
            )


def _variance_parts(basis: MixedBasis, slopes: Array, roots: list[Array], block: Block) -> tuple[Moments, float]:
    each = zip(basis.layout.random, basis.random, roots, strict=True)
    random = sum(float((np.dot((own @ root).T, effects.values(block.x)) ** 2).sum()) for effects, own, root in each)
    return Moments.of(np.dot(block.columns(basis.layout.columns), slopes)), random

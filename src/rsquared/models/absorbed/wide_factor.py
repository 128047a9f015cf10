"""Least squares with an ordinary factor of very many levels. It is absorbed, and reported as if it had its columns."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from rsquared.core import measures
from rsquared.core.batch import Array
from rsquared.core.levels import LevelSums
from rsquared.design.groups import FactorGrouping
from rsquared.design.layout import Layout
from rsquared.engine.passes.rows import Block, Rows
from rsquared.engine.plans import Plan
from rsquared.models.absorbed import NeedsColumns
from rsquared.models.absorbed.linear import Absorbed, AbsorbedLinearisation
from rsquared.models.least_squares import LeastSquares
from rsquared.models.linearisation import Covariance
from rsquared.results.fit_parts import AnovaRow
from rsquared.results.record import Note, Records


class WideFactor(Absorbed):
    """Its coefficients are the intercept, the columns' slopes, and then each level's difference from the first."""

    effects_only = None  # type: ignore[assignment]

    def __init__(self, rows: Rows, layout: Layout) -> None:
        super().__init__(rows, layout)
        (factor,) = layout.absorbed
        assert isinstance(factor, FactorGrouping)
        self.factor, self.plain = factor, LeastSquares(rows, replace(layout, absorbed=()))
        if self.result.within.solution.rank < self.plain.rank - 1:  # which column is aliased depends on their order
            raise NeedsColumns

    @property
    def df_model(self) -> int:
        return self.df - 1

    @property
    def gain_over_null(self) -> float:
        return self.null_deviance - self.rss

    def fold_notes(self, plan: Plan) -> Iterator[Note]:
        yield from ()

    def report_notes(self) -> Iterator[Note]:
        return self.plain.report_notes()

    def group_effects(self) -> None:  # type: ignore[override]
        return None

    # Coefficients.

    @property
    def estimates(self) -> Array:
        space, (slopes, effects) = self.space, np.split(self.fitted.coefficients, [self.space.width])
        level = space.shift[-1] - space.shift[:-1] @ slopes + effects[0]
        return np.concatenate([[level], super().estimates[1:], effects[1:] - effects[0]])

    @property
    def coefficient_names(self) -> list[str]:
        return [*super().coefficient_names, *self.factor.column_names]

    @property
    def column_of(self) -> list[int]:
        return list(range(self.space.width + len(self.factor)))

    @property
    def tabulated(self) -> list[int]:
        width, at = self.space.width + 1, self.factor.columns_before + 1
        return [*range(at), *range(width, width + len(self.factor) - 1), *range(at, width)]

    @property
    def wide_factors(self) -> dict[str, range]:
        width = self.space.width + 1
        return super().wide_factors | {self.factor.name: range(width, width + len(self.factor) - 1)}

    @property
    def column_squares(self) -> Array:
        totals = self.result.within.totals
        return np.append(super().column_squares, totals[1:] * (1 - totals[1:] / totals.sum()))

    @cached_property
    def linearisation(self) -> "_LevelLinearisation":
        return _LevelLinearisation(**vars(super().linearisation))

    def completed(self, covariance: Covariance, kind: str) -> Covariance:
        if covariance.nested:
            reason = "each of its levels lies within one cluster"
            note = Note("undefined", f"The standard errors of {self.factor.name} are undefined: {reason}.")
            unjudged = [0, *covariance.unjudged, *self.wide_factors[self.factor.name]]
            return replace(covariance, unjudged=unjudged, notes=[note], overall=math.nan)
        if kind != "hc3" or covariance.meat is None:
            raise NeedsColumns
        local = self.linearisation
        sums = self.rows.reduce(partial(_jackknife_sums, local, self.factor)).for_codes(len(self.factor))
        variances, shared = sums[0] / local.within.totals**2, (sums[1:] / local.within.totals).T
        overall = _wald(self.result.within.effects[-1], local.effects, variances, shared, covariance.meat)
        return _LevelCovariance(**vars(replace(covariance, overall=overall)), variances=variances, shared=shared)

    def details(self, covariance: Covariance | None) -> dict[str, Any]:
        return {"r2_chance": measures.chance_r2(self.n, self.df), "anova": Records(self._anova_rows())}

    def _anova_rows(self) -> Iterator[AnovaRow]:
        """The terms before the factor add what they would without it, and those after it what they add within it."""
        plain, within, before = self.plain.solution, self.result.within.solution, self.factor.columns_before
        raw, effects = plain.factor[1:-1, 1:-1], np.where(plain.kept < before, plain.effects, within.effects)
        rows = []
        for term in self.layout.terms:
            if (own := np.isin(plain.kept, term.positions)).any():
                sides = raw[:, own].T, within.inverse[own]
                log_gvif = sum(np.linalg.slogdet(side @ side.T)[1] for side in sides)
                rows.append((term.positions.start, term.name, int(own.sum()), float(effects[own].sum()), log_gvif))
        log_gvif = 2 * np.log(np.abs(raw.diagonal() / within.factor.diagonal()[:-1])).sum()
        own_ss = self.gain_over_null - float(effects.sum())
        rows.append((before - 0.5, self.factor.name, len(self.factor) - 1, own_ss, log_gvif))  # type: ignore[arg-type]
        for _, name, df, ss, log_gvif in sorted(rows):
            f, p = measures.f_test(ss, df, self.rss, self.df_residual) if self.rss else (math.nan, math.nan)
            yield AnovaRow(name, df, ss, ss / df, f, p, math.exp(min(log_gvif, 700)))
        yield AnovaRow("Residuals", int(self.df_residual), self.rss, self.dispersion, *[math.nan] * 3)


@dataclass(frozen=True, kw_only=True)
class _LevelLinearisation(AbsorbedLinearisation):
    """A level's effect is its mean response, which is independent of the slopes, less its mean row's prediction."""

    @property
    def root(self) -> Array:
        slopes, shift = super().root[1:], self.predictor.space.shift[:-1]
        means = self.within.effects[:-1].T
        return np.vstack([-(means[0] + shift) @ slopes, slopes, (means[0] - means[1:]) @ slopes])

    @property
    def variances(self) -> Array:
        return super().variances + self.placed(1 / self.within.totals, 1)

    def placed(self, by_level: Array, sign: int) -> Array:
        """Give the intercept the first level's value, and each other level its own plus `sign` times that."""
        slopes = np.zeros((self.within.space.width, *by_level.shape[1:]))
        return np.concatenate([by_level[:1], slopes, by_level[1:] + sign * by_level[0]])


@dataclass(frozen=True, kw_only=True)
class _LevelCovariance(Covariance):
    """HC3, with what it says of each level's mean response."""

    linearisation: _LevelLinearisation
    variances: Array
    shared: Array  # its covariances with the scores

    @property
    def errors(self) -> Array:
        local = self.linearisation
        return self._with_levels(local.root, local.placed(self.variances, 1), local.placed(self.shared, -1))

    def of_means(self, block: Block) -> Array:
        (codes,) = self.linearisation.predictor.space.codes(block)
        return self._with_levels(self.linearisation.whitened(block).T, self.variances[codes], self.shared[codes])

    def _with_levels(self, directions: Array, variances: Array, shared: Array) -> Array:
        return np.sqrt(self.along(directions) ** 2 + 2 * (directions * shared).sum(axis=1) + variances)


def _jackknife_sums(local: _LevelLinearisation, factor: FactorGrouping, block: Block) -> LevelSums:
    whitened = local.whitened(block)
    squares = local.jackknife_sizes(block, whitened, local.dispersion) ** 2
    return LevelSums.of_codes(block.levels(factor), [squares, *(whitened * squares)], len(factor))


def _wald(means: Array, slopes: Array, variances: Array, shared: Array, meat: Array) -> float:
    """Return Wald's χ² for the levels' means being equal and the slopes 0, eliminating the levels first."""
    if not (np.isfinite(meat).all() and variances.min() > 1e-20 * variances.max()):
        return math.nan
    by_level = np.array([means, np.ones(len(means))]) / variances
    left = np.array([slopes, 0 * slopes]) - by_level @ shared
    forms = by_level * variances @ by_level.T + left @ np.linalg.pinv(meat - shared.T / variances @ shared) @ left.T
    return float(forms[0, 0] - forms[0, 1] ** 2 / forms[1, 1])

"""What a GAM's smoothing parameters minimise, as functions of ln(λ/units), each with its gradient and Hessian."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rsquared.core.batch import Array
from rsquared.core.summary import householder


class CriterionValue(NamedTuple):
    value: float
    gradient: Array
    hessian: Array

    def plus(self, other: "CriterionValue") -> "CriterionValue":
        return CriterionValue(self.value + other.value, self.gradient + other.gradient, self.hessian + other.hessian)

    def log_times(self, times: float) -> "CriterionValue":
        gradient = self.gradient / self.value
        hessian = self.hessian / self.value - np.outer(gradient, gradient)
        return CriterionValue(times * math.log(self.value), times * gradient, times * hessian)


class _RidgeFit(NamedTuple):
    """The fit of the wiggly columns, each divided by its √λ so that the penalty is ‖slopes‖²."""

    slopes: Array
    covariance: Array
    rss: float
    log_determinant: float


@dataclass(frozen=True)
class Criterion:
    factor: Array  # of the wiggly columns and y, less what the unpenalised columns explain
    members: Array  # (columns, curves)
    units: Array
    df: int  # the rows less the unpenalised columns
    rounding: float  # a sum of squares that is as good as 0

    def __call__(self, logs: Array) -> CriterionValue:
        size = len(self.members)
        scaled = self.factor / np.append(np.sqrt(self.members @ (self.units * np.exp(logs))), 1)
        factor = householder(np.concatenate([scaled, np.eye(size, size + 1)]))
        inverse = np.linalg.inv(factor[:-1, :-1])
        slopes = inverse @ factor[:-1, -1]
        rss = float(((scaled @ np.append(-slopes, 1)) ** 2).sum()) + self.rounding
        return self._of(_RidgeFit(slopes, inverse @ inverse.T, rss, 2 * np.log(np.abs(factor.diagonal()[:-1])).sum()))

    def _of(self, fit: _RidgeFit) -> CriterionValue:
        raise NotImplementedError


class KnownScale(Criterion):
    """−2 × the restricted log-likelihood when the error variance is 1, as in the working problem of a GLM."""

    def _of(self, fit: _RidgeFit) -> CriterionValue:
        return self._penalised_rss(fit).plus(self._log_determinant(fit))

    def _penalised_rss(self, fit: _RidgeFit) -> CriterionValue:
        each = self.members * fit.slopes[:, None]
        roughness = fit.slopes @ each
        return CriterionValue(
            fit.rss + roughness.sum(), roughness, np.diag(roughness) - 2 * each.T @ fit.covariance @ each
        )

    def _log_determinant(self, fit: _RidgeFit) -> CriterionValue:
        traces = fit.covariance.diagonal() @ self.members
        hessian = np.diag(traces) - self.members.T @ fit.covariance**2 @ self.members
        return CriterionValue(fit.log_determinant, traces - self.members.sum(axis=0), hessian)


class Reml(KnownScale):
    """The same with the error variance estimated."""

    def _of(self, fit: _RidgeFit) -> CriterionValue:
        return self._penalised_rss(fit).log_times(self.df).plus(self._log_determinant(fit))


class Gcv(Criterion):
    """Generalised cross-validation, RSS/(n − df)², as a multiple of its logarithm."""

    def _of(self, fit: _RidgeFit) -> CriterionValue:
        left = self._residual_df(fit)
        if left.value < 1:  # a curve through every row would score 0/0
            return CriterionValue(math.inf, 0 * left.gradient, 0 * left.hessian)
        return self._rss(fit).log_times(self.df).plus(left.log_times(-2 * self.df))

    def _rss(self, fit: _RidgeFit) -> CriterionValue:
        each = self.members * fit.slopes[:, None]
        moves = fit.covariance @ each
        gradient = fit.slopes @ moves
        crossed = (self.members * moves.sum(axis=1)[:, None]).T @ moves
        hessian = (each - moves).T @ moves - crossed - crossed.T + np.diag(gradient)
        return CriterionValue(fit.rss, 2 * gradient, 2 * hessian)

    def _residual_df(self, fit: _RidgeFit) -> CriterionValue:
        covariance, members = fit.covariance, self.members
        spread = covariance - covariance @ covariance
        gradient = spread.diagonal() @ members
        hessian = np.diag(gradient) - 2 * members.T @ (covariance * spread) @ members
        return CriterionValue(self.df - len(members) + covariance.trace(), gradient, hessian)

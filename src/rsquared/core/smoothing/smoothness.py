"""Choosing how smooth each curve is, from a summary.

A curve's wiggly columns are built so that its roughness is the sum of their squared coefficients.
"""

from dataclasses import dataclass, replace

import numpy as np

from rsquared.core.batch import Array, Indices
from rsquared.core.estimate import Estimate
from rsquared.core.smoothing.criteria import Criterion
from rsquared.core.solve import Solution, solve
from rsquared.core.summary import Summary, householder

# For ln λ, about the size of a curve's columns: from no smoothing, to a line straight within rounding.
_LOWEST, _HIGHEST = -40.0, 25.0
_LONGEST_STEP = 4.0


@dataclass(frozen=True)
class Smoother:
    curves: Indices  # for each column, the curve whose roughness it adds to, or −1
    intercept: bool
    criterion: type[Criterion]

    def solve(self, summary: Summary, near: Estimate | None) -> Estimate:
        return self.solve_with(self._choose(summary, near), summary)

    def solve_with(self, l2: Array | float, summary: Summary) -> Estimate:
        """Fit with the given smoothing parameters, one for each column."""
        estimate = replace(Estimate.of(solve_penalised(summary, l2, self.intercept)), l2=l2)
        return replace(estimate, df=self.intercept + float(column_df(estimate).sum()))

    def _choose(self, summary: Summary, near: Estimate | None) -> Array:
        free, wiggly = np.flatnonzero(self.curves < 0), np.flatnonzero(self.curves >= 0)
        response = len(self.curves)
        straight = solve(summary.pick(free, response), self.intercept)
        order = summary.pick([*free[straight.kept], *wiggly], response)
        factor = order.factor if self.intercept else householder(order.about(0)[:, 1:])
        members = np.eye(self.curves.max() + 1)[self.curves[wiggly]]
        sizes = (summary.centred[:, wiggly] ** 2).sum(axis=0) @ members
        units = np.where(sizes > 0, sizes, 1)
        # What the unpenalised columns leave.
        rest = factor[straight.rank :, straight.rank :]
        df, rounding = max(summary.count - straight.rank, 1), 1e-24 * summary.squares(response) + 1e-300
        criterion = self.criterion(rest, members, units, df, rounding)
        if near is not None and np.any(near.l2):
            start = np.log(np.asarray(near.l2)[wiggly] @ members / members.sum(axis=0) / units)
        else:
            start = min((np.full(len(units), at) for at in np.arange(2.0, -21, -3)), key=lambda at: criterion(at)[0])
        l2 = np.zeros(response)
        l2[wiggly] = members @ (units * np.exp(_minimise(criterion, np.clip(start, _LOWEST, _HIGHEST))))
        return l2


def solve_penalised(summary: Summary, l2: Array | float, intercept: bool) -> Solution:
    """Least squares with Σ l2·b² added, as one more row for each penalised column."""
    roots = np.pad(np.sqrt(l2 + np.zeros(len(summary.shift) - 1)), 1)
    factor = householder(np.concatenate([summary.factor, np.diag(roots)[roots > 0]]))
    return solve(Summary(summary.count, summary.shift, factor), intercept)


def column_df(estimate: Estimate) -> Array:
    """Return each column's part of the hat matrix's trace."""
    solution = estimate.solution
    assert solution is not None
    df = np.zeros(len(estimate.slopes))
    l2 = (estimate.l2 + df)[solution.kept]
    df[solution.kept] = 1 - l2 * (solution.inverse[solution.intercept :] ** 2).sum(axis=1)
    return df


def _minimise(criterion: Criterion, logs: Array) -> Array:
    """Newton's method within the bounds, made to go downhill."""
    value, gradient, hessian = criterion(logs)
    for _ in range(100):
        free = np.where(gradient < 0, logs < _HIGHEST, logs > _LOWEST) & (np.abs(gradient) > 1e-11)
        curvatures, axes = np.linalg.eigh(hessian[free][:, free])
        step = np.zeros(len(logs))
        step[free] = -axes @ (gradient[free] @ axes / np.maximum(np.abs(curvatures), 1e-12))
        longest = np.abs(step).max()
        if longest < 1e-6:
            return logs + step
        step *= min(1, _LONGEST_STEP / longest)
        for _ in range(20):
            moved = np.clip(logs + step, _LOWEST, _HIGHEST)
            found = criterion(moved)
            if found[0] <= value + 1e-12 * (abs(value) + criterion.df):
                break
            step /= 2
        else:
            break
        logs, (value, gradient, hessian) = moved, found
    return logs

"""Coefficients found from a summary, with or without a penalty."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rsquared.core.batch import Array
from rsquared.core.solve import Solution, solve
from rsquared.core.summary import Summary, shifted


@dataclass(frozen=True)
class Estimate:
    """The linear predictor level + (x − centre)·slopes, which minimises deviance + `cost`."""

    centre: Array
    level: float
    slopes: Array  # 0 for a column that is left out
    df: float
    solution: Solution | None = None  # where there is one to tell the covariance, and what is aliased
    l1: Array | float = 0.0  # for each column
    l2: Array | float = 0.0

    @classmethod
    def of(cls, solution: Solution) -> "Estimate":
        slopes = np.zeros(len(solution.shift) - 1)
        slopes[solution.kept] = solution.solved[solution.intercept :]
        level = solution.shift[-1] + solution.solved[: solution.intercept].sum()
        return cls(solution.shift[:-1], float(level), slopes, solution.rank, solution)

    @classmethod
    def constant(cls, level: float, width: int) -> "Estimate":
        return cls(np.zeros(width), level, np.zeros(width), 1)

    @property
    def intercept(self) -> float:
        return self.level - float(self.centre @ self.slopes)

    def predict(self, x: Array) -> Array:
        return self.level + self.departures(x)

    def departures(self, x: Array) -> Array:
        """Return each row's linear predictor less `level`."""
        if self._cancels:
            return np.dot(shifted(x, self.centre), self.slopes)
        return np.dot(x, self.slopes) - self.centre @ self.slopes

    def cost(self, of: "Estimate") -> float:
        """Return this estimate's penalty, applied to the slopes of another."""
        return float((2 * self.l1 * np.abs(of.slopes) + self.l2 * of.slopes**2).sum())

    def step_from(self, other: "Estimate") -> "Estimate":
        level = self.level - other.level - float((self.centre - other.centre) @ other.slopes)
        return Estimate(self.centre, level, self.slopes - other.slopes, 0)

    def halfway_from(self, other: "Estimate") -> "Estimate":
        step = self.step_from(other)
        return replace(self, level=self.level - step.level / 2, slopes=self.slopes - step.slopes / 2)

    def squares(self, summary: Summary, target: float = 1.0) -> float:
        """Return Σw(target × y − prediction)² over a summary's rows: the RSS, or with 0 the predictor's size."""
        factor = summary.about(np.concatenate([self.centre, [self.level]]))
        gaps = factor @ np.concatenate([[(target - 1) * self.level], -self.slopes, [target]])
        return float(gaps @ gaps)

    def as_response_of(self, summary: Summary) -> Summary:
        """Return the summary with this linear predictor in the place of its last column."""
        shift, factor = summary.shift[:-1], summary.factor[:, :-1]
        level = self.level + float((shift - self.centre) @ self.slopes)
        return Summary(summary.count, np.append(shift, level), np.column_stack([factor, factor[:, 1:] @ self.slopes]))

    @cached_property
    def _cancels(self) -> bool:
        """Whether centring is worth a copy of the rows."""
        return bool(np.abs(self.centre) @ np.abs(self.slopes) > 100)


# From a summary, and an estimate close to the answer if there is one.
Solver = Callable[[Summary, Estimate | None], Estimate]


def unpenalised(intercept: bool, summary: Summary, near: Estimate | None) -> Estimate:
    return Estimate.of(solve(summary, intercept))


def level_only(summary: Summary, near: Estimate | None) -> Estimate:
    return Estimate.constant(float(summary.means[-1]), len(summary.shift) - 1)

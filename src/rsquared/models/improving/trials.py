"""A fit on rows in memory that can tell quickly what any change of its columns would do to its held-out loss."""

from collections.abc import Sequence, Sized
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rsquared.core.batch import Array, Indices
from rsquared.core.families import Family
from rsquared.core.solve import Solution, solve
from rsquared.core.summary import Summary

_MOST_STEPS = 14


@dataclass(frozen=True)
class TrainingRows:
    y: Array
    weights: Array | None
    offset: Array
    family: Family
    # For rows that cannot be left out one at a time: pairs of training and test places, and each row's unit.
    splits: Sequence[tuple[Indices, Indices]] = ()
    units: Indices | None = None

    def losses(self, linear: Array) -> Array:
        losses = np.square(self.y - linear) if self.family.is_linear else self.family.deviance(self.y, linear)
        return losses if self.weights is None else losses * self.weights

    @cached_property
    def level(self) -> Array:
        """The linear predictor that stands in for a row which no other rows can predict."""
        mean = np.average(self.y, weights=self.weights)
        return np.full(len(self.y), self.family.link.linear(mean)) + self.offset - np.mean(self.offset)

    @cached_property
    def null_loss(self) -> float:
        return float(self.losses(self.level).sum())


@dataclass(frozen=True)
class TrialFit:
    """The weighted least-squares problem that a fit solves at its optimum, in an orthonormal basis."""

    rows: TrainingRows
    target: Array  # the working response
    roots: Array  # of the working weights
    basis: Array  # (rank, rows)
    residuals: Array  # of the target, times `roots`
    leverage: Array
    solution: Solution | None = None  # unless columns have been added since it was solved

    @classmethod
    def of(cls, rows: TrainingRows, x: Array, near: Array | None = None, intercept: bool = True) -> "TrialFit | None":
        """Fit the columns, which are the rows of `x`. Return None if they separate the rows.

        Without a linear predictor to start `near`, that is allowed. Rows that were separated there may stay so.
        """
        family, target, weights = rows.family, rows.y, rows.weights
        linear = family.start(rows.y) if near is None else near
        moving = True if near is None or family.is_linear else family.information(near) > 1e-4
        for steps_left in reversed(range(_MOST_STEPS)):
            if not family.is_linear:
                _, score, curvature = family.derivatives(rows.y, linear)
                curvature = np.maximum(curvature, 1e-10)
                target = linear + score / curvature
                weights = curvature if rows.weights is None else curvature * rows.weights
            solution = solve(Summary.of(x.T, target - rows.offset, weights), intercept)
            residuals = solution.residuals(x.T, target - rows.offset)
            previous, linear = linear, target - residuals
            if (
                family.is_linear
                or (np.abs(linear - previous) * moving).max() < 0.05
                or (near is None and not steps_left)
            ):
                roots = np.ones(len(linear)) if weights is None else np.sqrt(weights)
                basis = solution.whitened(x.T) * roots
                return cls(rows, target, roots, basis, residuals * roots, np.einsum("ij,ij->j", basis, basis), solution)
        return None

    @property
    def linear(self) -> Array:
        return self.target - self.residuals / self.roots

    def new_parts(self, x: Array) -> Array:
        """Return what the basis leaves of these columns, once each is weighted and has length 1."""
        x = x * self.roots
        x /= np.sqrt(np.einsum("ij,ij->i", x, x))[:, None] + 1e-300
        x -= (x @ self.basis.T) @ self.basis
        return x

    def plus(self, directions: Array) -> "TrialFit":
        """Return the least-squares fit with these orthonormal directions added to the basis."""
        residuals = self.residuals - (directions @ self.residuals) @ directions
        leverage = self.leverage + np.einsum("ij,ij->j", directions, directions)
        basis = np.concatenate([self.basis, directions])
        return TrialFit(self.rows, self.target, self.roots, basis, residuals, leverage)

    def losses_with(self, blocks: Sequence[Array]) -> Array:
        """Return each row's leave-one-out loss, for each block of orthonormal directions that might be added."""
        directions, owners = np.concatenate(blocks), block_sums(blocks)
        residuals = self.residuals - (owners * (directions @ self.residuals)) @ directions
        return self.rows.losses(self._left_out(residuals, self.leverage + owners @ np.square(directions)))

    def losses_without(self, blocks: Sequence[Array]) -> Array:
        """The same for blocks that might be taken out, each given by its coordinates in the basis."""
        coordinates, owners = np.concatenate(blocks), block_sums(blocks)
        directions = coordinates @ self.basis
        effects = directions @ ((self.target - self.rows.offset) * self.roots)
        residuals = self.residuals + (owners * effects) @ directions
        return self.rows.losses(self._left_out(residuals, self.leverage - owners @ np.square(directions)))

    @cached_property
    def losses(self) -> Array:
        """Each row's leave-one-out loss."""
        return self.rows.losses(self._left_out(self.residuals, self.leverage))

    @cached_property
    def held_out(self) -> Array:
        """Each row's linear predictor without it, or without its split; NaN for a row that no split tests."""
        if not self.rows.splits:
            return self._left_out(self.residuals, self.leverage)
        errors = np.full(len(self.target), np.nan)
        for train, test in self.rows.splits:
            known = self.basis[:, train]
            change = np.linalg.solve(known @ known.T + 1e-9 * np.eye(len(known)), known @ self.residuals[train])
            errors[test] = self.residuals[test] - change @ self.basis[:, test]
        return self.target - errors / self.roots

    def _left_out(self, residuals: Array, leverage: Array) -> Array:
        """Exact for least squares (Allen, 1974), and one Newton step otherwise (Rad and Maleki, 2020)."""
        rest = 1 - leverage
        if rest.min() > 1e-6:
            return self.target - residuals / (rest * self.roots)
        return np.where(rest > 1e-6, self.target - residuals / (np.maximum(rest, 1e-6) * self.roots), self.rows.level)


def block_sums(blocks: Sequence[Sized]) -> Array:
    """Return the matrix that sums the rows of each block."""
    return np.repeat(np.eye(len(blocks)), [len(block) for block in blocks], axis=1)

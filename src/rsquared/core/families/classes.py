"""The families of a response that is one of several classes (Agresti, 2013, chapter 8).

Their methods take coefficients `theta`, columns `z` of shape (columns, rows), of which the first is all 1, and each
row's class as a code from 0.
"""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from rsquared.core.batch import Array, Indices
from rsquared.core.families.base import Family
from rsquared.core.links import Logit, ProbabilityLink, Probit

_FAR = 1e100  # the cut points below the first class and above the last
_LEAST = 1e-300


class ClassFamily(Family):
    """What stands for a row's linear predictor is the log-probability of its own class."""

    outcome = deviance_name = "classes"
    ratio_names, has_classes = {"logit": "Odds ratio"}, True

    def variance(self, mean: Array) -> Array:
        return mean * (1 - mean)

    def loss(self, y: Array, linear: Array) -> Array:
        return -2 * linear

    def least_loss(self, y: Array) -> float:
        return 0.0

    def likelihood_constant(self, y: Array, weights: Array | None) -> float:
        return 0.0

    @abstractmethod
    def coefficients(self, classes: Sequence[str], columns: Sequence[str]) -> list[tuple[str, int]]:
        """Return each coefficient's name and the position of its column, given names that start with the constant's."""

    def columns_of(self, classes: int, columns: int) -> list[int]:
        """Return only those positions."""
        return [column for _, column in self.coefficients([""] * classes, [""] * columns)]

    @abstractmethod
    def expanded(self, change: Array, classes: int) -> Array:
        """Turn a linear map of one equation's intercept and slopes into the same map of all the coefficients."""

    @abstractmethod
    def constant_fit(self, shares: Array, columns: int) -> Array:
        """Return the coefficients that give every row these probabilities."""

    @abstractmethod
    def log_probabilities(self, theta: Array, z: Array) -> Array:
        """Return an array of (classes, rows)."""

    @abstractmethod
    def scores(self, theta: Array, z: Array, codes: Indices) -> Array:
        """Return the gradient of each row's log-probability, as (coefficients, rows)."""

    @abstractmethod
    def newton_sums(self, theta: Array, z: Array, codes: Indices, weights: Array) -> tuple[float, Array, Array]:
        """Return the deviance, the gradient of the log-likelihood, and the observed information."""

    def linear_variance(self, theta: Array, columns: int) -> float:
        """Return the variance of the one linear predictor, if there is just one, for orthonormal columns."""
        return np.nan


class Multinomial(ClassFamily):
    """An equation for the log-odds of each class against the first."""

    name, links = "multinomial", {Logit(): "multinomial logistic"}

    def coefficients(self, classes: Sequence[str], columns: Sequence[str]) -> list[tuple[str, int]]:
        return [(f"{level}:{name}", at) for level in classes[1:] for at, name in enumerate(columns)]

    def expanded(self, change: Array, classes: int) -> Array:
        return np.kron(np.eye(classes - 1), change).astype(float)

    def constant_fit(self, shares: Array, columns: int) -> Array:
        return np.outer(np.log(shares[1:] / shares[0]), np.eye(1, columns)).ravel()

    def log_probabilities(self, theta: Array, z: Array) -> Array:
        linear = np.vstack([np.zeros(z.shape[1]), np.dot(theta.reshape(-1, len(z)), z)])
        linear -= linear.max(axis=0)
        return linear - np.log(np.exp(linear).sum(axis=0))

    def scores(self, theta: Array, z: Array, codes: Indices) -> Array:
        chances = np.exp(self.log_probabilities(theta, z)[1:])
        return _by_equation(_indicators(codes, len(chances) + 1)[1:] - chances, z)

    def newton_sums(self, theta: Array, z: Array, codes: Indices, weights: Array) -> tuple[float, Array, Array]:
        logs, roots = self.log_probabilities(theta, z), np.sqrt(weights)
        chances, rooted = np.exp(logs[1:]), z * roots
        gradient = np.dot((_indicators(codes, len(logs))[1:] - chances) * roots, rooted.T).ravel()
        spread = _by_equation(chances, rooted)
        information, own = -np.dot(spread, spread.T), np.dot(spread, rooted.T)
        for start in range(0, len(theta), len(z)):
            equation = slice(start, start + len(z))
            information[equation, equation] += own[equation]
        return -2 * float(weights @ logs[codes, np.arange(len(codes))]), gradient, information


class Ordinal(ClassFamily):
    """The cumulative link model of McCullagh (1980): link(P(y ≤ j)) = cutⱼ − xβ. The cut points come first."""

    name, links = "ordinal", {Logit(): "ordinal logistic", Probit(): "ordinal probit"}
    needs_order = True
    link: ProbabilityLink

    def coefficients(self, classes: Sequence[str], columns: Sequence[str]) -> list[tuple[str, int]]:
        cuts = [(f"{below}|{above}", 0) for below, above in pairwise(classes)]
        return cuts + [(name, at) for at, name in enumerate(columns) if at]

    def expanded(self, change: Array, classes: int) -> Array:
        cuts = np.hstack([change[0, 0] * np.eye(classes - 1), np.tile(-change[0, 1:], (classes - 1, 1))])
        return np.vstack([cuts, np.hstack([np.zeros((len(change) - 1, classes - 1)), change[1:, 1:]])])

    def constant_fit(self, shares: Array, columns: int) -> Array:
        return np.append(self.link.linear(np.cumsum(shares)[:-1]), np.zeros(columns - 1))

    def log_probabilities(self, theta: Array, z: Array) -> Array:
        cuts, linear = self._parts(theta, z)
        return np.log(self._between(cuts[1:, None] - linear, cuts[:-1, None] - linear))

    def scores(self, theta: Array, z: Array, codes: Indices) -> Array:
        cuts, linear = self._parts(theta, z)
        ends = cuts[codes + 1] - linear, cuts[codes] - linear
        upper, lower = (self.link.slope(end) / self._between(*ends) for end in ends)
        return np.vstack([_at_cuts(codes, len(cuts) - 1, upper, -lower), (lower - upper) * z[1:]])

    def newton_sums(self, theta: Array, z: Array, codes: Indices, weights: Array) -> tuple[float, Array, Array]:
        cuts, linear = self._parts(theta, z)
        if (np.diff(cuts) <= 0).any():
            return np.inf, np.zeros(len(theta)), np.zeros((len(theta), len(theta)))
        top, bottom, classes, x = cuts[codes + 1] - linear, cuts[codes] - linear, len(cuts) - 1, z[1:]
        chance = self._between(top, bottom)
        upper, lower = self.link.slope(top) / chance, self.link.slope(bottom) / chance
        # Minus the second derivatives in a row's two ends: each alone, and the two together.
        of_top = weights * upper * (upper - self.link.bend(top))
        of_bottom = weights * lower * (lower + self.link.bend(bottom))
        of_both = -weights * upper * lower
        sums = [np.bincount(codes, each, classes) for each in (weights * upper, weights * lower, of_top, of_bottom)]
        gradient = np.append(sums[0][:-1] - sums[1][1:], np.dot(x, weights * (lower - upper)))
        neighbours = np.diag(np.bincount(codes, of_both, classes)[1:-1], 1)
        among_cuts = np.diag(sums[2][:-1] + sums[3][1:]) + neighbours + neighbours.T
        across = -np.dot(_at_cuts(codes, classes, of_top + of_both, of_bottom + of_both), x.T)
        among_slopes = np.dot(x * (of_top + of_bottom + 2 * of_both), x.T)
        return (
            -2 * float(weights @ np.log(chance)),
            gradient,
            np.block([[among_cuts, across], [across.T, among_slopes]]),
        )

    def linear_variance(self, theta: Array, columns: int) -> float:
        return float((theta[len(theta) - columns + 1 :] ** 2).sum())

    def _parts(self, theta: Array, z: Array) -> tuple[Array, Array]:
        """Return the cut points, with one more at each end, and the rows' linear predictor."""
        cuts, slopes = np.split(theta, [len(theta) - len(z) + 1])
        return np.concatenate([[-_FAR], cuts, [_FAR]]), np.dot(slopes, z[1:])

    def _between(self, top: Array, bottom: Array) -> Array:
        side = np.copysign(1, -(top + bottom))  # the lower tail is the exact one
        return np.maximum(side * (self.link.mean(side * top) - self.link.mean(side * bottom)), _LEAST)


def _indicators(codes: Indices, classes: int) -> Array:
    return (codes == np.arange(classes)[:, None]).astype(float)


def _by_equation(factors: Array, z: Array) -> Array:
    """Return the columns times each equation's factor, stacked in the order of the coefficients."""
    return (factors[:, None] * z).reshape(-1, z.shape[1])


def _at_cuts(codes: Indices, classes: int, above: Array, below: Array) -> Array:
    """Return an array of (cut points, rows) that holds each row's values at the two ends of its class."""
    placed, rows = np.zeros((classes + 1, len(codes))), np.arange(len(codes))
    placed[codes + 1, rows], placed[codes, rows] = above, below
    return placed[1:-1]

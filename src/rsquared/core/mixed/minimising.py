"""Minimising a smooth function of a few parameters, given its gradient (Nocedal and Wright, 2006, chapters 3 and 6)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from rsquared.core.batch import Array
from rsquared.errors import DataError

Objective = Callable[[Array], tuple[float, Array]]  # to a deviance and its gradient
MOST_STEPS = 500
_NOISE = 1e-5  # a fall in deviance this small is no reason to go on, once rounding stops any step from making it


@dataclass(frozen=True)
class Minimum:
    parameters: Array
    hessian: Array

    @property
    def inverse_hessian(self) -> Array:
        """Less any direction in which the deviance is flat, as it is in some when a variance is 0."""
        sizes = np.sqrt(np.maximum(self.hessian.diagonal(), 1e-3))
        curvatures, axes = np.linalg.eigh(self.hessian / sizes / sizes[:, None])
        return axes / np.where(curvatures > 1e-7, curvatures, np.inf) @ axes.T / sizes / sizes[:, None]


def minimise(objective: Objective, start: Array, sizes: Array, hessian: Array | None = None) -> Minimum:
    """Take quasi-Newton steps. `sizes` says what is small for each parameter.

    Given a `hessian`, as from a fit to similar rows, it only finds the minimum. Without one, it measures the Hessian at
    the end, and leaves a point where that is not positive: a variance of 0 is always stationary, but may be a maximum.
    """
    objective, thorough = partial(_or_infinite, objective), hessian is None
    at, (value, gradient) = start, objective(start)
    hessian, is_measured = (_measured(objective, at, gradient, sizes), True) if hessian is None else (hessian, False)
    for _ in range(MOST_STEPS if math.isfinite(value) else 0):
        curvatures, axes = np.linalg.eigh(hessian)
        floor = 1e-12 * np.abs(curvatures).max() + 1e-300
        step = -axes @ (gradient @ axes / np.maximum(np.abs(curvatures), floor))
        expected = -float(gradient @ step)
        found = _line_search(objective, at, value, step, expected) if expected > (1e-11 if thorough else 1e-9) else None
        if found is None and not is_measured and (thorough or expected > _NOISE):
            hessian, is_measured = _measured(objective, at, gradient, sizes), True
            continue
        if found is None and curvatures[0] < -1e-6 * max(curvatures[-1], 1):
            found = _line_search(objective, at, value - 1e-7, 0.1 * axes[:, 0], -0.01 * curvatures[0])
        if found is None:
            if expected > _NOISE + 1e-9 * abs(value):
                break
            return Minimum(at + step if np.abs(step).max() < 1e-4 else at, hessian)
        moved, value, new_gradient = found
        hessian = _updated(axes * np.maximum(np.abs(curvatures), floor) @ axes.T, moved - at, new_gradient - gradient)
        at, gradient, is_measured = moved, new_gradient, False
    raise DataError(
        "The mixed model did not converge. The random effects may fit the response all but exactly; "
        "if not, try fewer random slopes, or independent ones, as in (1 + x || g)."
    )


def _or_infinite(objective: Objective, at: Array) -> tuple[float, Array]:
    try:
        return objective(at)
    except np.linalg.LinAlgError:  # so far out that rounding has spoilt a factor
        return math.inf, np.zeros(len(at))


def _measured(objective: Objective, at: Array, gradient: Array, sizes: Array) -> Array:
    steps = 1e-5 * (np.abs(at) + sizes)
    hessian = np.array([objective(at + step)[1] - gradient for step in np.diag(steps)]) / steps[:, None]
    return (hessian + hessian.T) / 2


def _line_search(
    objective: Objective, at: Array, value: float, step: Array, fall: float
) -> tuple[Array, float, Array] | None:
    """Halve the step until it gains enough (Armijo, 1966), or until rounding would hide the `fall` that it promises."""
    share = 1 / max(np.abs(step).max(), 1)
    for _ in range(20):
        new_value, gradient = objective(moved := at + share * step)
        if new_value < value - 1e-4 * share * fall:
            return moved, new_value, gradient
        if (share := share / 2) * fall < 1e-13 * abs(value):
            break
    return None


def _updated(hessian: Array, step: Array, change: Array) -> Array:
    """BFGS, with Powell's damping, which keeps it positive."""
    foreseen = hessian @ step
    before, now = step @ foreseen, step @ change
    if now < 0.2 * before:
        share = 0.8 * before / (before - now)
        change, now = share * change + (1 - share) * foreseen, 0.2 * before
    return hessian + np.outer(change, change) / now - np.outer(foreseen, foreseen) / before

"""The exact lasso and elastic net, by an active set (Osborne, Presnell and Turlach, 2000)."""

from typing import NamedTuple

import numpy as np

from rsquared.core.batch import Array, Indices
from rsquared.core.compiling import compiled
from rsquared.core.solve import inverted

_LARGE = 80**2  # cells, from which a path is worth compiling
_MOST_NEAR = 200
_SLACK = 1 + 1e-9  # a column enters when it is pulled this many times as hard as the penalty resists
# With dependent columns, this trace of a ridge sends a step along the dependency until one of them leaves.
_TRACE = 1e-13
_NEARLY_DEPENDENT = 1e6  # with a variance inflated this much, each step must mend the rounding of the last
_SLOWEST = 0.1  # a root is made afresh when the corrections for another l2 shrink by less than this factor


class _ActiveSet(NamedTuple):
    """The columns that have a slope. The arrays are padded with zeros, so that more can enter."""

    numbers: Indices
    columns: Array
    slopes: Array
    signs: Array
    root: Array  # root'root is the inverse of the columns' cross-product plus `l2`
    l2: float


def lasso_path(columns: Array, y: Array, l1: Array, l2: Array, start: Array, is_tuning: bool) -> Array:
    """Return, for each pair of falling penalties, the b that minimises ‖y − b·columns‖²/2 + l1·Σ|b| + l2·‖b‖²/2.

    Each row of `columns` is a predictor. Only tuning does enough work to be worth compiling.
    """
    follow, path, slopes, done, end = _follow, np.zeros((len(l1), len(columns))), start, 0, len(l1)
    if is_tuning and columns.size >= _LARGE:
        follow = compiled(_follow, _descend, _newton_step, _enter, _leave)
    elif len(l1) > 1 and len(columns) <= len(y):
        end -= len(tail := _tail(columns, y, l1, l2))
        path[end:] = tail
    pulls = np.abs(np.dot(columns, y - np.dot(slopes, columns)))
    while done < end:
        active, size = _active_set(columns, slopes, float(l2[done]), follow is not _follow)
        done += follow(columns, y, l1[done:end], l2[done:end], active, size, pulls, path[done:])
        slopes = np.bincount(active.numbers, active.slopes, len(columns)).astype(float)
    return path


def _tail(columns: Array, y: Array, l1: Array, l2: Array) -> Array:
    """Return, all at once, the last answers: those in which every slope has the sign that least squares gives it."""
    (values, axes), pulls = np.linalg.eigh(np.dot(columns, columns.T)), np.dot(columns, y)
    if not (len(values) and values[0] > 1e-6 * values[-1]):  # too few digits would be left
        return np.empty((0, len(columns)))
    signs = np.sign(axes @ (pulls @ axes / values))
    path = ((pulls - l1[:, None] * signs) @ axes / (values + l2[:, None])) @ axes.T
    fails = np.append(True, (path * signs <= 0).any(axis=1))
    return path[np.flatnonzero(fails)[-1] :]


def _active_set(columns: Array, slopes: Array, l2: float, often: bool) -> tuple[_ActiveSet, int]:
    numbers = slopes.nonzero()[0]
    size = len(numbers)
    room = min(len(columns) + 1, size + size // 4 + 48)
    rows, root = np.zeros((room, columns.shape[1])), np.zeros((room, room))
    active = _ActiveSet(np.zeros(room, np.intp), rows, np.zeros(room), np.zeros(room), root, l2)
    active.numbers[:size], rows[:size], active.slopes[:size] = numbers, columns[numbers], slopes[numbers]
    np.sign(active.slopes, active.signs)
    cross = np.dot(rows[:size], rows[:size].T)
    cross.flat[:: size + 1] = cross.diagonal() * (1 + _TRACE * (1 + size / 100)) + l2
    root[:size, :size] = inverted(np.linalg.cholesky(cross).T, often).T
    return active, size


def _follow(
    columns: Array, y: Array, l1: Array, l2: Array, active: _ActiveSet, size: int, pulls: Array, path: Array
) -> int:
    """Fill rows of `path` until the active set needs more room or a new root, and return how many.

    Each answer is found from the one before, among the columns whose `pulls` are near to letting them enter
    (Tibshirani and others, 2012), and is then checked against all the others.
    """
    for at in range(len(l1)):
        objective = np.inf
        while True:
            pulls[active.numbers[:size]] = 0
            near = (pulls > 0.8 * l1[at]).nonzero()[0]
            while len(near) > _MOST_NEAR and pulls[near].mean() < pulls[near].max() / _SLACK:
                near = near[pulls[near] > pulls[near].mean()]
            size, residuals = _descend(columns[near], near, y, l1[at], l2[at], active, size)
            if not len(residuals) or size == len(active.numbers):
                return at
            np.abs(np.dot(columns, residuals), pulls)
            pulls[active.numbers[:size]] = 0
            if not (pulls > _SLACK * l1[at]).any():
                break
            cost = np.dot(active.slopes, 2 * l1[at] * active.signs + l2[at] * active.slopes)
            before, objective = objective, np.dot(residuals, residuals) + cost
            if not objective < before:  # the pulls that are left are only rounding
                break
        path[at][active.numbers[:size]] = active.slopes[:size]
    return len(l1)


def _descend(
    candidates: Array, numbers: Indices, y: Array, l1: float, l2: float, active: _ActiveSet, size: int
) -> tuple[int, Array]:
    """Update the active set in place. Return its size and the residuals, or no residuals if it needs a new root.

    With the signs fixed the objective is a quadratic. Go to its minimum, unless a slope reaches 0 on the way and
    leaves; there, let in the candidate that the residuals pull hardest. Each round lowers the objective.
    """
    slopes, waiting, is_exact = active.slopes, np.ones(len(numbers)), True
    step = _newton_step(y, l1, l2, active, size)
    while len(step):
        crossing = ((slopes + step) * active.signs < 0).nonzero()[0]
        if len(crossing):
            shares = -slopes[crossing] / step[crossing]
            slopes += shares.min() * step
            size = _leave(active, size, crossing[shares.argmin()])
            step, is_exact = _newton_step(y, l1, l2, active, size), True
            continue
        slopes += step
        residuals = y - np.dot(slopes[:size], active.columns[:size])
        pulls = np.dot(candidates, residuals) * waiting
        hardest = np.abs(pulls).max() if len(pulls) else 0.0
        if hardest > _SLACK * l1 and size < len(slopes):
            best = (np.abs(pulls) >= hardest * (1 - 1e-10)).argmax()  # of copies of a column, the first
            _enter(active, size, candidates[best])
            active.numbers[size], active.signs[size], waiting[best] = numbers[best], np.sign(pulls[best]), 0
            row, size, is_exact = active.root[size], size + 1, l2 == active.l2
            # At a minimum only the new column has a gradient, so the step needs only the root's new row.
            step = row * (row[size - 1] * (pulls[best] - l1 * active.signs[size - 1]))
            if np.dot(row, row) * np.dot(candidates[best], candidates[best]) > _NEARLY_DEPENDENT:
                step, is_exact = _newton_step(y, l1, l2, active, size), True
        elif is_exact:
            return size, residuals
        else:
            step, is_exact = _newton_step(y, l1, l2, active, size), True
    return size, step


def _newton_step(y: Array, l1: float, l2: float, active: _ActiveSet, size: int) -> Array:
    """Return the step to the minimum with the signs fixed, or an empty one if the root's l2 is too far from this one.

    With H the matrix that the root inverts and d the fall in l2, (H − d)⁻¹ is the sum of H⁻¹, d·H⁻², d²·H⁻³ and so on.
    """
    columns, root = active.columns[:size], active.root[:size]
    gradient = -l2 * active.slopes - l1 * active.signs
    gradient[:size] += np.dot(columns, y - np.dot(active.slopes[:size], columns))
    step = term = np.dot(np.dot(root, gradient), root)
    if l2 != active.l2:
        square, negligible = np.dot(step, step), 1e-24 * np.dot(active.slopes, active.slopes)
        while square > negligible:
            term = np.dot(np.dot(root, term) * (active.l2 - l2), root)
            before, square, step = square, np.dot(term, term), step + term
            if square > _SLOWEST**2 * before:
                return step[:0]
    return step


def _enter(active: _ActiveSet, size: int, column: Array) -> None:
    """Give the root a row for one more column."""
    root, cross = active.root, np.zeros(len(active.root))
    np.dot(active.columns[:size], column, cross[:size])
    along = np.dot(root[:size], cross)
    square = np.dot(column, column) + active.l2
    np.dot(-along, root[:size], root[size])
    root[size, size] = 1
    root[size] /= np.sqrt(max(square - np.dot(along, along), _TRACE * square))
    active.columns[size] += column


def _leave(active: _ActiveSet, size: int, leaving: int) -> int:
    """Reflect the root so that only its last row involves the column that leaves, whose place the last one takes."""
    numbers, columns, slopes, signs, root, _ = active
    mirror, last = root[:size, leaving].copy(), size - 1
    mirror[-1] += np.copysign(np.sqrt(np.dot(mirror, mirror)), mirror[-1])
    root[:size] -= np.outer(mirror, np.dot(mirror, root[:size]) * (2 / np.dot(mirror, mirror)))
    numbers[leaving], slopes[leaving], signs[leaving] = numbers[last], slopes[last], signs[last]
    columns[leaving], root[:, leaving] = columns[last], root[:, last]
    slopes[last] = signs[last] = columns[last] = root[last] = root[:, last] = 0
    return last

"""Terms as groups of columns, and the triangular factor on which their subsets are compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rsquared.core.batch import Array, Indices, Mask
from rsquared.core.solve import solve
from rsquared.core.summary import Summary, householder

# Far enough above rounding that rounding explains nothing, and too small to cost a real fit anything.
_TINY_PIVOT = 1e-10


@dataclass(frozen=True)
class Terms:
    """Each term's columns in a summary. `needs[t, u]` says that t enters only after u, and is transitive."""

    groups: Sequence[Indices]
    needs: Mask

    def __len__(self) -> int:
        return len(self.groups)

    @cached_property
    def widths(self) -> Indices:
        return np.array([len(group) for group in self.groups], dtype=np.intp)

    @cached_property
    def columns(self) -> Indices:
        return np.concatenate([np.arange(0), *self.groups])

    @cached_property
    def owners(self) -> Indices:
        """Give the term to which each of `columns` belongs."""
        return np.repeat(np.arange(len(self)), self.widths)

    def take(self, positions: Indices) -> "Terms":
        return Terms([self.groups[t] for t in positions], self.needs[np.ix_(positions, positions)])

    def joined(self, membership: Mask) -> "Terms":
        """Make one term of each row of `membership`. Terms that need each other in a circle need themselves."""
        needs = (membership @ self.needs @ membership.T) & ~np.eye(len(membership), dtype=bool)
        for middle in range(len(needs)):
            needs |= np.outer(needs[:, middle], needs[middle])
        return Terms([self.columns_of(members) for members in membership], needs)

    def columns_of(self, members: Mask) -> Indices:
        return self.columns[members[self.owners]]

    def reordered(self, factors: Array, order: Indices) -> Array:
        """Turn factors of `columns` and y into those of just these terms, in this order, and y."""
        columns = np.concatenate([*(np.flatnonzero(self.owners == term) for term in order), [-1]])
        return np.asarray(np.linalg.qr(factors[..., columns], mode="r"))

    def addable(self, members: Mask) -> Mask:
        return ~members & ~self.needs[:, ~members].any(axis=1)

    def droppable(self, members: Mask) -> Mask:
        return members & ~self.needs[members].any(axis=0)


def full_rank_factor(summary: Summary, intercept: bool, columns: Indices) -> Array:
    """Return the factor of these columns and y (the summary's last), each of length 1, with no zero pivot.

    A column that depends on others gets a tiny pivot in a direction of its own, in which y has no part. That leaves
    every subset's RSS as it was, so nothing that uses the factor has to decide a rank.
    """
    solution = solve(summary, intercept)
    fitted = solution.factor[intercept:, intercept:]
    rank, aliased = len(solution.kept), solution.aliased
    matrix = np.zeros((len(solution.shift), len(solution.shift)))
    matrix[: rank + 1, np.append(solution.kept, -1)] = fitted
    matrix[:rank, aliased] = fitted[:-1, :-1] @ solution.aliases[intercept:]
    lengths = np.linalg.norm(matrix, axis=0)
    matrix /= np.where(lengths > 0, lengths, 1)
    matrix[np.arange(rank + 1, len(matrix)), aliased] = _TINY_PIVOT
    return householder(matrix[:, np.append(columns, -1)])

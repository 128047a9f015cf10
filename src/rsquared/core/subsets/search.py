"""The best subset of every size, by whichever route suits the job."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from rsquared.core.batch import Array, Indices, Mask
from rsquared.core.subsets import exhaustive, stepwise
from rsquared.core.subsets.pruned import best_of_each_size
from rsquared.core.subsets.terms import Terms

if TYPE_CHECKING:
    from rsquared.core.subsets.kernel import Tree


# It is called with the amount of each slice of work, and returns whether to go on.
OnProgress = Callable[[float], bool]

_SMALL_WORK = 6e6  # 20 terms of one column
_SLICE = 2e8  # a few hundredths of a second
_STACK_CELLS = 1 << 24


@dataclass(frozen=True)
class BestSubsets:
    """Row k of `members` is the best subset found of size k. The first `proven` rows have no better."""

    members: Mask
    proven: int


@dataclass(frozen=True)
class Search:
    """A search for the best subset of each size up to `largest`, which can be run on many sets of rows."""

    terms: Terms
    largest: int
    method: str = "exact"
    by_columns: bool = False  # size is a cap on the number of columns, not the number of terms

    @property
    def sizes(self) -> Indices:
        return self.terms.widths if self.by_columns else np.ones(len(self.terms), dtype=np.intp)

    @cached_property
    def is_small(self) -> bool:
        """Say whether an exact search takes less time as it stands than loading the compiled one does."""
        return self.method == "exact" and exhaustive.work_of(self.terms.widths) < _SMALL_WORK

    def run(self, factor: Array, budget: float = 1e18, on_progress: OnProgress = lambda work: True) -> BestSubsets:
        """Search a factor of `terms.columns` from `full_rank_factor`, for at most `budget` operations."""
        if self.is_small:
            return self.run_together([factor])[0]
        best_rss = np.full(self.largest + 1, np.inf)
        best_members = np.zeros((self.largest + 1, len(self.terms)), dtype=bool)
        self._try_steps(factor, best_rss, best_members)
        proven = self._prove(factor, best_rss, best_members, budget, on_progress) if self.method == "exact" else 1
        return BestSubsets(self._filled(best_members), proven)

    def run_together(self, factors: Sequence[Array]) -> list[BestSubsets]:
        """Make a small search of several factors, which costs little more than that of one."""
        bests = best_of_each_size(np.array(factors), self.terms, self.sizes, self.largest)
        return [BestSubsets(self._filled(members), len(members)) for members in bests]

    def _try_steps(self, factor: Array, best_rss: Array, best_members: Mask) -> None:
        if self.method == "backward":
            order = stepwise.backward(factor, self.terms)[: self.largest]
        else:
            order = stepwise.forward(factor, self.terms, min(self.largest, len(self.terms)))
        rss = np.cumsum(self.terms.reordered(factor, order)[::-1, -1] ** 2)[::-1]
        members = np.zeros(len(self.terms), dtype=bool)
        for step in range(len(order) + 1):
            members[order[:step]] = True
            size = self.sizes @ members
            best_rss[size:], best_members[size:] = rss[self.terms.widths @ members], members

    def _prove(self, factor: Array, best_rss: Array, best_members: Mask, budget: float, on_progress: OnProgress) -> int:
        """Improve the subsets by branch and bound, and return how many sizes are proven best.

        If half the budget does not settle them all, the rest goes to the smallest, which matter most.
        """
        factor = _with_orthonormal_terms(factor, self.terms)
        variance_bounds = cache(partial(_variance_bounds, factor, self.terms))

        def settles(count: int, allowance: float) -> bool:
            nonlocal budget
            if allowance <= 0 or count * factor.size > _STACK_CELLS or not on_progress(0):
                return False
            from rsquared.core.subsets.kernel import advance

            tree = self._tree(factor, variance_bounds(), best_rss[:count], best_members[:count])
            waiting, reserve = 1, budget - allowance
            while waiting and budget > reserve:
                waiting, work = advance(tree, waiting, min(_SLICE, budget - reserve))
                budget = budget - work if on_progress(work) else 0
            return not waiting

        if settles(len(best_rss), budget / 2):
            return len(best_rss)
        proven = 1
        while proven < len(best_rss) and settles(proven + 1, budget):
            proven += 1
        for size in range(proven, len(best_rss)):
            if best_rss[size - 1] < best_rss[size]:
                best_rss[size], best_members[size] = best_rss[size - 1], best_members[size - 1]
        return proven

    def _tree(self, factor: Array, variance_bounds: Array, best_rss: Array, best_members: Mask) -> "Tree":
        from rsquared.core.subsets.kernel import Tree

        count, columns = len(self.terms), len(factor) - 1
        places = min(len(best_rss), count) + 2  # stacked nodes differ in their number of fixed terms
        factors, owners = np.zeros((places, *factor.shape)), np.zeros((places, columns), dtype=np.intp)
        factors[0], owners[0] = factor, self.terms.owners
        return Tree(
            widths=self.terms.widths,
            sizes=self.sizes,
            needs=np.ascontiguousarray(self.terms.needs),
            hierarchical=bool(self.terms.needs.any()),
            variance_bounds=variance_bounds,
            best_rss=best_rss,
            best_members=best_members,
            factors=factors,
            owners=owners,
            fixed=np.zeros((places, count), dtype=bool),
            starts=np.zeros(places, dtype=np.intp),
            block=np.zeros(factor.shape),
            slopes=np.zeros(columns),
            variances=np.zeros(columns),
            lone_costs=np.zeros(count),
            joint_costs=np.zeros(count),
            priorities=np.zeros(count),
            cheapest=np.zeros(columns),
        )

    def _filled(self, best_members: Mask) -> Mask:
        """Give each size its full count of terms, even where one more term gains nothing."""
        if self.by_columns:
            return best_members
        for size in np.flatnonzero(best_members.sum(axis=1) < np.arange(len(best_members))):
            best_members[size] = best_members[size - 1]
            best_members[size, np.argmax(self.terms.addable(best_members[size]))] = True
        return best_members


def _with_orthonormal_terms(factor: Array, terms: Terms) -> Array:
    """Make each term's columns orthonormal among themselves. That changes no subset's RSS, and tightens the bounds."""
    factor = factor.copy()
    for end, width in zip(np.cumsum(terms.widths), terms.widths, strict=True):
        if width > 1:
            factor[:end, end - width : end] = np.linalg.qr(factor[:end, end - width : end]).Q
    return factor


def _variance_bounds(factor: Array, terms: Terms) -> Array:
    """Find a diagonal D, by term, that is no less than V = (X'X)⁻¹.

    Dropping columns with slopes b raises the RSS by b'V⁻¹b, over their block of V, which is at least Σb²/D. V only
    shrinks as other columns leave, so one D serves the whole search.
    """
    inverse = np.linalg.inv(factor[:-1, :-1])
    variances = np.zeros(len(terms))
    np.maximum.at(variances, terms.owners, np.square(inverse).sum(axis=1))
    inverse /= np.sqrt(variances)[terms.owners, None]
    return variances * np.linalg.eigvalsh(inverse @ inverse.T)[-1] * 1.001  # a margin for rounding

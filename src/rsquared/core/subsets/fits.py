"""The fits of a list of subsets, and the rules that choose among them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rsquared.core import measures
from rsquared.core.batch import Array, Indices, Mask
from rsquared.core.measures import beyond_chance
from rsquared.core.solve import solve
from rsquared.core.subsets.terms import Terms
from rsquared.core.summary import Summary

_ROUNDING = 1e-27  # an RSS below this share of the total is that of a perfect fit


@dataclass(frozen=True)
class SubsetFits:
    """The least-squares fits of several subsets, one for each row of `members`, to the same rows."""

    members: Mask
    count: int
    rss: Array  # or, for a GLM, the deviance
    ranks: Indices
    parameters: Indices  # the same, unless the response has several classes
    shift: Array
    # A row for each subset and a last for all the terms, about the shift; 0 where absent or aliased.
    coefficients: Array
    variance: float  # of the errors in the model with every term; NaN if that fits perfectly

    @classmethod
    def of(cls, summary: Summary, intercept: bool, terms: Terms, members: Mask) -> "SubsetFits":
        """Fit each subset to a summary whose last column is the response."""
        subsets = np.vstack([members, np.ones(len(terms), dtype=bool)])
        rss, ranks = np.empty(len(subsets)), np.empty(len(subsets), dtype=np.intp)
        coefficients = np.zeros((len(subsets), len(summary.shift)))
        for run, columns, ends in _nested_runs(terms, subsets):
            # One solve serves them all: the leading part of a triangular factor is that of the leading columns.
            solution = solve(summary.pick(columns, len(summary.shift) - 1), intercept)
            ranks[run] = intercept + np.searchsorted(solution.kept, ends)
            effects = solution.factor[:, -1]
            rss[run] = np.cumsum(effects[::-1] ** 2)[::-1][ranks[run]]
            places = np.append(np.arange(intercept), columns[solution.kept] + 1)
            used = np.arange(solution.rank) < ranks[run, None]
            coefficients[run, places] = (used * effects[:-1]) @ solution.inverse.T
        total = summary.squares(len(summary.shift) - 1, None if intercept else 0)
        rss[(rss <= _ROUNDING * total) | (ranks >= summary.count)] = 0
        variance = measures.ratio(rss[-1] or math.nan, summary.count - ranks[-1])
        shift = summary.means if intercept else np.zeros_like(summary.shift)
        return cls(members, summary.count, rss[:-1], ranks[:-1], ranks[:-1], shift, coefficients, variance)

    @property
    def cp(self) -> Array:
        return self.rss / self.variance - self.count + 2 * self.parameters  # Mallows (1973)

    def losses(self, unseen: Summary) -> Array:
        """Return each subset's sum of squared errors on other rows and, last, that of all the terms together."""
        factor = unseen.about(self.shift)
        return np.square(factor[:, -1] - self.coefficients @ factor[:, :-1].T).sum(axis=1)

    def best_by(self, criterion: str) -> int:
        """Return the place of the subset that a criterion prefers. Of perfect fits that is the smallest."""
        subsets = np.flatnonzero(self.parameters < self.count)
        if criterion == "cp" and math.isnan(self.variance):
            criterion = "ebic"
        if not self.rss[subsets].all():
            subsets = subsets[self.rss[subsets] == 0]
            return int(subsets[np.argmin(self.ranks[subsets])])
        scores = np.array([self._score(criterion, subset) for subset in subsets.tolist()])
        return int(subsets[np.argmax(scores <= scores.min() + 1e-7)]) if len(subsets) else 0

    def _score(self, criterion: str, subset: int) -> float:
        n, rss, rank = self.count, self.rss[subset], self.parameters[subset]
        if criterion == "cp":
            return self.cp[subset]
        if criterion == "adj_r2":
            return n * math.log(rss / (n - rank))
        loglik = self._fit_score(subset)
        if criterion == "ebic":
            # Chen and Chen (2008) also charge for the number of subsets of this size; we do more so as rows run out.
            choices = math.comb(self.members.shape[1], int(self.members[subset].sum()))
            return -2 * loglik + (rank * math.log(n) + 2 * math.log(choices)) * n / (n - rank)
        return measures.aic(loglik, rank) if criterion == "aic" else measures.bic(loglik, rank, n)

    def _fit_score(self, subset: int) -> float:
        """Return the log-likelihood, up to a constant."""
        return measures.gaussian_loglik(self.rss[subset], self.count)


def simplest_within_noise(losses: Array, ranks: Array, chance: float = 0) -> int:
    """Pick the subset of least rank within one paired standard error of the lowest loss (Breiman et al., 1984).

    `losses` is (repeats, subsets, folds). The error is that of one set of folds, from a jackknife of the logarithm of
    the losses' ratio, so repeats steady the choice without making it bolder.
    In a series, a larger subset must also gain more than columns that each gain `chance` would.
    """
    losses = losses + _ROUNDING * losses[0, 0].sum() + 1e-300  # so that perfect fits tie
    totals, folds = losses.sum(axis=(0, 2)), losses.shape[2]
    lowest, variances = totals.argmin(), np.zeros(len(totals))
    if folds > 1:
        without_each = np.log(losses @ (1 - np.eye(folds)))
        variances = (folds - 1) * (without_each - without_each[:, [lowest]]).var(axis=2).mean(axis=0)
    noise = np.maximum(np.sqrt(variances), beyond_chance(chance, ranks[lowest] - ranks))
    order = np.argsort(ranks, kind="stable")
    return int(order[np.argmax((np.log(totals / totals[lowest]) <= noise + 1e-9)[order])])


def _nested_runs(terms: Terms, subsets: Mask) -> Iterator[tuple[slice, Indices, Indices]]:
    """Yield each run of nested subsets, its columns in order of entry, and how many of them each subset has."""
    breaks = [0, *(np.flatnonzero((subsets[:-1] & ~subsets[1:]).any(axis=1)) + 1).tolist(), len(subsets)]
    for run in map(slice, breaks, breaks[1:]):
        present = subsets[run][:, terms.owners]
        ends = present.sum(axis=1)
        yield run, terms.columns[np.argsort(-present.sum(axis=0), kind="stable")[: ends[-1]]], ends

"""Which changes to a formula are allowed, and which of them are worth a trial."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from rsquared.core.batch import Array, Indices
from rsquared.models.improving.pool import SearchTerm, TermPool, Terms, columns_of
from rsquared.models.improving.trials import TrialFit, block_sums

_SHORTLIST = 8  # shapes, and as many interactions
_WIDEST_MAIN = 8  # columns of a term that may join an interaction
_WIDEST_PRODUCT = 24
_PRODUCT_CHARGE = 8.0


class Move(NamedTuple):
    added: Terms  # a shape; or an interaction, after any of its main effects that are not there yet
    removed: Terms = ()

    def search_charge(self, pool: TermPool) -> float:
        """Return what it must gain beyond its columns' worth, in rows' losses, for being the best of many like it.

        For an interaction that grows with the number of pairs, as in Foster and George (1994).
        """
        shape = self.added[-1].shape
        return shape.search_charge if shape else max(_PRODUCT_CHARGE, 1 + 2 * math.log(1 + len(pool.straight) ** 2 / 2))

    def applied(self, terms: Terms) -> Terms:
        return (*(term for term in terms if term not in self.removed), *self.added)


def moves_to_add(terms: Terms, additions: Iterable[Terms]) -> Iterator[Move]:
    """Yield the moves that make these additions and take out what they make redundant, for those that are allowed."""
    spanned, present = spanned_by(terms), {frozenset(term.variables) for term in terms}
    for *mains, new in additions:
        if new.name in spanned or frozenset(new.variables) in present:
            continue
        if new.shape is not None:
            move = Move((new,), tuple(term for term in terms if term.name in new.shape.spans))
            if keeps_main_effects(terms, move):
                yield move
        # Beside a factor, a spline will not do for its straight line.
        elif not new.has_factor or all(main in terms or main.name not in spanned for main in mains):
            yield Move((*(main for main in mains if main.name not in spanned), new))


def keeps_main_effects(terms: Terms, move: Move) -> bool:
    """Say whether the interactions can do without what the move takes out."""
    if not move.removed:
        return True
    left = spanned_by(move.applied(terms))
    for term in terms:
        if len(term.variables) > 1 and term not in move.removed:
            # The coding of a factor follows the terms as they are written. Elsewhere, a spline will do for its line.
            lost = [old for old in move.removed if set(old.variables) < set(term.variables)]
            if any(term.has_factor or old.name not in left for old in lost):
                return False
            if term.second is not None and not left.issuperset(term.variables):
                return False
    return True


def spanned_by(terms: Sequence[SearchTerm]) -> set[str]:
    return {term.name for term in terms}.union(*(term.shape.spans for term in terms if term.shape))


def shortlist(pool: TermPool, terms: Terms, fit: TrialFit, x: Array, taken: Indices) -> list[Move]:
    """Return the shapes and the interactions that follow the residuals most closely. `x` is the pool's at `taken`."""
    scores = fit.residuals * fit.roots / (np.sqrt(np.mean(fit.residuals**2)) or 1)
    shapes = moves_to_add(terms, _promising_shapes(pool, scores / np.sqrt(np.mean(fit.roots**2)), taken))
    products = moves_to_add(terms, _promising_products(pool, terms, scores, fit.roots**2, x))
    return [*islice(shapes, _SHORTLIST), *islice(products, _SHORTLIST)]


def _promising_shapes(pool: TermPool, scores: Array, taken: Indices) -> Iterator[Terms]:
    """Rank the shapes by a score test that ignores the other terms. A column gets two bends and three others."""
    spread = np.zeros(pool.x.shape[1], np.float32)
    spread[taken] = scores * (len(spread) / len(taken)) ** 0.5
    promise = np.bincount(pool.screen_owners, (pool.screen @ spread) ** 2 - 2, len(pool.shaped))
    seen: Counter[tuple[frozenset[str], float]] = Counter()
    for at in np.argsort(-promise)[: np.count_nonzero(promise > -1)].tolist():
        term = pool.shaped[at]
        assert term.shape is not None
        seen[kind := (term.columns, term.shape.search_charge)] += 1
        if seen[kind] <= (2 if term.shape.search_charge else 3):
            yield (term,)


def _promising_products(pool: TermPool, terms: Terms, scores: Array, weights: Array, x: Array) -> Iterator[Terms]:
    """Rank the products of two main effects in the same way. A column may enter for the sake of a product."""
    mains = [term for term in terms if len(term.variables) == 1 and 0 < len(term.first) <= _WIDEST_MAIN]
    mains += [term for term in pool.straight.values() if len(term.first) == 1 and term not in terms]
    if len(mains) < 2:
        return
    x = columns_of(mains, x)
    x /= np.abs(x).max(axis=1, keepdims=True) + 1e-300
    weighted = x * np.sqrt(weights)
    squares = weighted * x
    variation = squares @ squares.T - (weighted @ weighted.T) ** 2 / weights.sum()
    sums = block_sums([term.first for term in mains])
    promise = np.triu(sums @ (((x * scores) @ x.T) ** 2 / np.maximum(variation, 1e-9) - 2) @ sums.T + 1, 1).ravel()
    for at in np.argsort(-promise)[: np.count_nonzero(promise > 0)].tolist():
        a, b = (mains[i] for i in divmod(at, len(mains)))
        if a.columns.isdisjoint(b.columns) and len(a.first) * len(b.first) <= _WIDEST_PRODUCT:
            yield a, b, pool.product(a, b)

"""The best subsets of a few terms, for many sets of rows at once, without compiled code.

It walks the tree of `exhaustive`, a term at a time, and drops each branch that could not beat the best subset so far
even with all its remaining terms (Furnival and Wilson, 1974).
"""

import numpy as np

from rsquared.core.batch import Array, Indices, Mask
from rsquared.core.subsets.exhaustive import CACHED_CELLS, branched
from rsquared.core.subsets.stepwise import TIE, forward
from rsquared.core.subsets.terms import Terms


def best_of_each_size(factors: Array, terms: Terms, sizes: Indices, largest: int) -> Mask:
    """Return, as (problems, largest + 1, terms), the best subset of each size or less. `sizes` are the terms'."""
    order = forward(factors[0], terms, len(terms))  # strong terms first prune most, and each follows what it needs
    factors = terms.reordered(factors, order)
    bits, count = 1 << np.arange(len(terms)), len(factors)

    # The least RSS so far of each size or less starts as that of the leading terms. No subset is as large as the last.
    nested_rss = np.cumsum(factors[:, ::-1, -1] ** 2, axis=1)[:, ::-1]
    fitting = np.searchsorted(np.cumsum(sizes[order]), np.arange(largest + 1), side="right")
    least = np.column_stack([nested_rss[:, np.append(0, np.cumsum(terms.widths[order]))[fitting]], -np.ones(count)])

    # A branch's labels are its problem, the size of its subset and that subset's bits.
    roots = np.stack([np.arange(count), *np.zeros((2, count), np.intp)])
    found, waiting = [(roots, nested_rss[:, 0])], [(0, np.moveaxis(factors, 0, -1), roots)]
    while waiting:
        depth, states, labels = waiting.pop()
        if depth == len(terms) or not labels.size:
            continue
        if states.size > 4 * CACHED_CELLS and labels.shape[1] > 1:
            waiting += zip([depth] * 2, np.array_split(states, 2, -1), np.array_split(labels, 2, -1), strict=True)
            continue
        term, needed = order[depth], bits[terms.needs[order[depth]]].sum()
        states, grown = branched(states, terms.widths[term]), labels + np.array([[0], [sizes[term]], [bits[term]]])
        may_grow = (grown[1] <= largest) & (labels[2] & needed == needed)
        effects = states[:, -1, labels.shape[1] :]
        tried, rss = grown[:, may_grow], np.einsum("ij,ij->j", effects, effects)[may_grow]
        is_close = _is_as_good(rss, least[tried[0], tried[1]])
        found.append((tried[:, is_close], rss[is_close]))
        np.minimum.at(least, tuple(tried[:2, is_close]), rss[is_close])
        least = np.minimum.accumulate(least, axis=1)

        labels = np.hstack([labels, grown])
        to_beat = least[labels[0], np.minimum(labels[1], largest) + 1]
        is_open = _is_as_good(states[-1, -1] ** 2, to_beat)
        is_open[len(may_grow) :] &= may_grow
        waiting.append((depth + 1, states.compress(is_open, axis=-1), labels[:, is_open]))
    labels, rss = map(np.hstack, zip(*found, strict=True))
    return _first_of_the_best(labels, rss, least[:, :-1])[..., None] & bits > 0


def _is_as_good(rss: Array, other: Array) -> Mask:
    return rss <= other * (1 + TIE) + TIE**2


def _first_of_the_best(labels: Indices, rss: Array, least: Array) -> Indices:
    """Of subsets that tie, take the one with the earliest terms. A size with none takes that of the size before."""
    none = np.iinfo(np.intp).max
    ties, firsts = _is_as_good(rss, least[labels[0], labels[1]]), np.full(least.shape, none)
    np.minimum.at(firsts, tuple(labels[:2, ties]), labels[2, ties])
    is_own = (firsts < none) & (np.diff(least, axis=1, prepend=np.inf) < 0)
    return np.take_along_axis(firsts, np.maximum.accumulate(is_own * np.arange(least.shape[1]), axis=1), axis=1)

"""Shapley (LMG) shares of R²: a term's gain in R², averaged over the orders in which the terms can enter.

The measure is Lindeman, Merenda and Gold's (1980); see Grömping (2007). Orders in which a term comes before one that it
needs are left out, since an interaction's gain before its main effects depends on where their scales start.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from rsquared.core.batch import Array, Indices, Mask
from rsquared.core.subsets import exhaustive
from rsquared.core.subsets.terms import Terms

MOST_EXACT = 24
MARGIN = 5e-4  # sampling stops when every share is this close, with 95% confidence

_EXACT_WORK = 1e10
_SAMPLING_WORK = 3e10
_LEAST_PAIRS, _BATCH_PAIRS = 128, 32
_SWEEPS = 100
_MOST_CELLS = 1 << 20


def can_be_exact(terms: Terms) -> bool:
    return len(terms) <= MOST_EXACT and exhaustive.work_of(np.sort(terms.widths)[::-1]) <= _EXACT_WORK


def exact_shares(factors: Array, terms: Terms) -> Array:
    """Turn (problems, m, m) full-rank factors of `terms.columns` into (problems, terms) shares."""
    # The first terms are rotated least often, so the widest go there.
    order = np.argsort(-terms.widths, kind="stable")
    rss = exhaustive.every_rss(terms.reordered(factors, order), terms.widths[order]).T
    return shares_of(rss, terms.take(order))[:, np.argsort(order)]


def shares_of(losses: Array, terms: Terms) -> Array:
    """Turn (problems, 2^terms) losses, where bit t of a subset's number is term t, into shares. It overwrites them."""
    return (_hierarchical_shares(losses, terms) if terms.needs.any() else _free_shares(losses, len(terms))).clip(min=0)


class SampledShares(NamedTuple):
    shares: Array
    margins: Array  # with 95% confidence
    done: float  # the part of the job, from 0 to 1


def sampled_shares(
    gains_in: Callable[[Indices], Array], terms: Terms, seed: int, work: float
) -> Iterator[SampledShares]:
    """Yield ever better estimates from random orders, until all are within MARGIN or the work runs out.

    `gains_in` gives the terms' gains in each of some orders, and `work` is what it spends on a pair of them.
    """
    random = np.random.default_rng(seed)
    pairs, done = np.empty((0, len(terms))), 0.0
    while done < 1:
        found = gains_in(random_orders(terms, _BATCH_PAIRS, random))
        pairs = np.concatenate([pairs, found.reshape(2, _BATCH_PAIRS, -1).mean(axis=0)])
        margins = 1.96 * pairs.std(axis=0, ddof=1) / math.sqrt(len(pairs))
        needed = max(_LEAST_PAIRS, len(pairs) * (margins.max() / MARGIN) ** 2)
        done = len(pairs) / min(needed, _SAMPLING_WORK / work)
        yield SampledShares(pairs.mean(axis=0), margins, min(done, 1))


def random_orders(terms: Terms, pairs: int, random: np.random.Generator) -> Indices:
    """Draw allowed orders, all equally likely. The second half is antithetic to the first, to cancel error."""
    times = random.random((len(terms), pairs))
    times = np.hstack([times, 1 - times])
    # Terms that wait for others, or are waited for, start in a valid order and are mixed by Gibbs sampling.
    linked = np.flatnonzero(terms.needs.any(axis=0) | terms.needs.any(axis=1))
    depths = terms.needs.sum(axis=1)
    times[linked] = (times[linked] + depths[linked, None]) / (depths.max() + 1)
    for term in np.tile(linked, _SWEEPS):
        earliest = times[terms.needs[term]].max(axis=0, initial=0)
        times[term] = random.uniform(earliest, times[terms.needs[:, term]].min(axis=0, initial=1))
    return np.argsort(times.T)


def gains(factor: Array, terms: Terms, orders: Indices) -> Array:
    """Return each term's gain in R² when it enters, in each order, as (orders, terms)."""
    if len(orders) > 1 and len(orders) * factor.size > _MOST_CELLS:
        return np.concatenate([gains(factor, terms, half) for half in np.array_split(orders, 2)])
    columns = np.argsort(np.argsort(orders)[:, terms.owners], kind="stable")
    stacked = factor.T[np.pad(columns, ((0, 0), (0, 1)), constant_values=-1)]
    # The raw form holds R transposed, so y's effects are its last row.
    effects = np.linalg.qr(stacked.mT, mode="raw")[0][:, -1, :-1]
    by_column = np.take_along_axis(effects**2, np.argsort(columns), axis=1)
    return np.add.reduceat(by_column, np.cumsum(terms.widths) - terms.widths, axis=1)


def gain_after(factor: Array, terms: Terms, term: int, earlier: Mask) -> tuple[float, float, float]:
    """Return what a term adds to R² after the `earlier` terms, what they left, and the sign of its last slope."""
    first = terms.widths @ earlier
    corner = terms.reordered(factor, np.append(np.flatnonzero(earlier), term))[first:, first:]
    squares = corner[:, -1] ** 2
    return float(squares[:-1].sum()), float(squares.sum()), float(np.sign(corner[-2, -2] * corner[-2, -1]))


def _free_shares(rss: Array, count: int) -> Array:
    """Compute the shares when every order is allowed. This overwrites `rss`, which may be very large."""
    # With w(s) = s!(p − s − 1)!/p!, term t's share is Σ w(|S|)·RSS(S) over the sets without t, less
    # Σ w(|S| − 1)·RSS(S) over those with it: a constant, less Σ (w(|S|) + w(|S| − 1))·RSS(S) over the latter.
    w = np.array([0, *(1 / (count * math.comb(count - 1, size)) for size in range(count)), 0])
    r2 = rss[:, :1] - rss[:, -1:]
    # A subset's size is that of its high bits and its low bits, which spares a table of every size.
    low, high = (np.bitwise_count(np.arange(1 << bits)) for bits in (count // 2, count - count // 2))
    weights = (w[1:] + w[:-1])[np.arange(high[-1] + 1)[:, None] + low]
    for row, size in enumerate(high):
        rss[:, row * len(low) : (row + 1) * len(low)] *= weights[size]
    shares = np.empty((len(rss), count))
    for term in reversed(range(count)):
        without, within = rss[:, : 1 << term], rss[:, 1 << term : 2 << term]
        shares[:, term] = -within.sum(axis=1)
        without += within
    return shares + (r2 - shares.sum(axis=1, keepdims=True)) / count


def _hierarchical_shares(rss: Array, terms: Terms) -> Array:
    # Orders in which t follows exactly S: the ways to build S, times the ways to finish from S and t.
    allowed = exhaustive.allowed(terms)
    building, finishing = _ways(allowed), _ways(allowed[::-1])[::-1]
    shares = np.empty((len(rss), len(terms)))
    for term in range(len(terms)):
        shape = (-1, 2, 1 << term)
        orders = building.reshape(shape)[:, 0] * finishing.reshape(shape)[:, 1]
        split = rss.reshape(len(rss), *shape)
        shares[:, term] = np.tensordot(split[:, :, 0] - split[:, :, 1], orders)
    return shares / building[-1]


def _ways(allowed: Mask) -> Array:
    """Count the ways to build each subset, a term at a time, through allowed subsets."""
    count = len(allowed).bit_length() - 1
    subsets = np.flatnonzero(allowed)
    sizes = np.bitwise_count(subsets)
    ways = np.zeros(len(allowed))
    ways[0] = 1
    for size in range(1, count + 1):
        layer = subsets[sizes == size]
        # Clearing a bit that is not set leads back to this layer, which is still 0.
        ways[layer] = sum(ways[layer & ~(1 << term)] for term in range(count))
    return ways

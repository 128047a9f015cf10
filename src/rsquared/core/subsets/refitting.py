"""Searches among subsets whose loss takes a fit of its own, as a GLM's deviance does."""

from collections.abc import Callable

import numpy as np

from rsquared.core.batch import Array, Mask
from rsquared.core.subsets.terms import Terms

# From rows that mark some subsets' terms, to their losses. A term never raises the loss.
LossOfSubsets = Callable[[Mask], Array]

_NODES = 64  # that are branched together
_TIE = 1e-9  # as a share of the largest loss


def remembering(loss: LossOfSubsets) -> LossOfSubsets:
    """Return the same loss, but one that fits no subset twice, and none that holds a perfect fit."""
    known: dict[bytes, float] = {}
    perfect: list[Mask] = []

    def remembered(members: Mask) -> Array:
        if perfect:
            known.update((subset.tobytes(), 0.0) for subset in members[~(~members @ np.transpose(perfect)).all(axis=1)])
        if new := {key: subset for subset in members if (key := subset.tobytes()) not in known}:
            known.update(zip(new, loss(np.array(list(new.values()))), strict=True))
            perfect.extend(subset for key, subset in new.items() if not known[key])
        return np.array([known[subset.tobytes()] for subset in members])

    return remembered


def stepwise_subsets(loss: LossOfSubsets, terms: Terms, kept: Mask, most: int, forward: bool) -> Mask:
    """Return the subsets on the greedy path that hold `kept` and from 0 to `most` more."""
    path = [kept if forward else np.ones_like(kept)]
    for _ in range(most if forward else int((~kept).sum())):
        movable = terms.addable(path[-1]) if forward else terms.droppable(path[-1]) & ~kept
        steps = path[-1] ^ np.eye(len(terms), dtype=bool)[movable]
        losses = loss(steps)
        tied = np.flatnonzero(losses <= losses.min() * (1 + _TIE))  # of which the earlier term is preferred
        path.append(steps[tied[0 if forward else -1]])
    return np.array(path if forward else path[::-1][: most + 1])


def best_subsets(
    loss: LossOfSubsets, terms: Terms, kept: Mask, most: int, guesses: Mask, go_on: Callable[[], bool]
) -> tuple[Mask, bool]:
    """Improve some guesses by branch and bound (Furnival and Wilson, 1974), and say whether they are proven best.

    Row k of `guesses` has k terms beside those `kept`, up to `most`. Any further rows have up to 0, 1, ... columns.
    A node is a subset, some of whose terms are fixed. Its loss is a bound for each subset of it that holds those.
    """
    best, lowest, free = guesses.copy(), loss(guesses), np.flatnonzero(~kept)
    counts, widths, margin = (~kept).astype(int), terms.widths * ~kept, _TIE * lowest.max()

    def offer(members: Mask) -> Array:
        losses, sizes = loss(members), members @ counts
        allowed = ~(members @ terms.needs & ~members).any(axis=1) & (sizes <= most)
        by_columns = members @ widths <= np.arange(len(best) - most - 1)[:, None]
        entries = np.where(allowed & np.vstack([sizes == np.arange(most + 1)[:, None], by_columns]), losses, np.inf)
        better = entries.min(axis=1) < lowest - margin
        best[better], lowest[better] = members[entries.argmin(axis=1)[better]], entries.min(axis=1)[better]
        return losses

    def to_beat(fixed: Mask) -> Array:
        """Return the highest of the losses that a subset which holds each row of `fixed` could replace."""
        highest = [np.maximum.accumulate(np.append(part, 0)[::-1])[::-1] for part in np.split(lowest, [most + 1])]
        by_terms, by_columns = (
            highest[0].take(fixed @ counts, mode="clip"),
            highest[1].take(fixed @ widths, mode="clip"),
        )
        return np.maximum(by_terms, by_columns * (fixed @ counts <= most)) - margin

    if not (len(free) and go_on()):
        return best, not len(free)
    # Dropping the strongest terms first gives the largest branches the highest bounds.
    order = free[np.argsort(-offer(~np.eye(len(terms), dtype=bool)[free]), kind="stable")]
    fixable = kept | np.tri(len(order), k=-1, dtype=bool) @ np.eye(len(terms), dtype=bool)[order]
    waiting = [(np.ones((1, len(terms)), bool), np.zeros(1, int), np.zeros(1))]  # subsets, first place to drop, losses
    while waiting and go_on():
        members, firsts, losses = waiting.pop()
        parents, places = np.nonzero(np.arange(len(order)) >= firsts[:, None])
        children = members[parents]
        children[np.arange(len(places)), order[places]] = False
        fixed = children & fixable[places]
        is_full = fixed @ counts == most  # nothing but the fixed terms themselves can be an answer
        children[is_full], places[is_full] = fixed[is_full], len(order)
        is_open = (losses[parents] < to_beat(fixed)) & ~(fixed @ terms.needs & ~children).any(axis=1)
        if is_open.any():
            nodes = children[is_open], places[is_open] + 1, offer(children[is_open])
            waiting += [tuple(each[at : at + _NODES] for each in nodes) for at in range(0, is_open.sum(), _NODES)]  # type: ignore[misc]
    return best, not waiting

"""What a model's terms add to its R² after any others, which is all that their shares need."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from rsquared.core import shapley
from rsquared.core.batch import Array, Indices, Mask
from rsquared.core.subsets import exhaustive
from rsquared.core.subsets.terms import Terms, full_rank_factor
from rsquared.core.summary import Summary
from rsquared.core.summary_stack import SummaryStack
from rsquared.design.layout import Layout
from rsquared.engine.passes.progress import progress
from rsquared.engine.passes.workers import on_threads
from rsquared.engine.plans import Plan
from rsquared.models.base import Model
from rsquared.models.subset_glms import SubsetGlms, in_memory, subset_glms

_EXACT_WORK = 4e10  # in one Newton step for every subset: 18 terms on 1,000 rows
_STEPS = 4  # that a fit usually takes
_SUBSETS = 2**10  # for one thread at a time
_QUICK_TERMS, _QUICK_WORK = 7, 3e5  # the most for exact shares in a bootstrap sample; the latter is 16 columns' work
_SAMPLES = 20  # for one thread at a time


class TermGains(ABC):
    terms: Terms
    can_be_exact: bool
    work_of_a_pair: float  # of orders
    pairs_to_resample: int  # the pairs of orders that a bootstrap sample tries, or 0 if it can afford all

    @abstractmethod
    def exact_shares(self) -> Array: ...

    @abstractmethod
    def in_orders(self, orders: Indices) -> Array:
        """Return each term's gain when it enters, as (orders, terms)."""

    @abstractmethod
    def after(self, term: int, earlier: Mask) -> tuple[float, float, float]:
        """Return a term's gain after the `earlier` ones, what they left, and the sign of its correlation or NaN."""

    @abstractmethod
    def _drawer(self, bins: Plan) -> tuple[int, Callable[[Indices], "TermGains"]]:
        """Return the number of the plan's folds that have rows, and what gives the gains in any draw of those."""

    def _exact_shares_of(self, samples: Iterable[Any]) -> Array:
        return np.array([sample.exact_shares() for sample in samples])

    def resampled(self, bins: Plan, shares: Array, samples: int, seed: int) -> Array:
        """Return the shares in each bootstrap sample of the plan's folds, as (samples, terms)."""
        count, drawer = self._drawer(bins)

        def batch(start: int) -> Array:
            random = np.random.default_rng([seed, start])
            drawn = map(drawer, random.integers(count, size=(min(_SAMPLES, samples - start), count)))
            if not self.pairs_to_resample:
                return self._exact_shares_of(drawn)
            # With many terms, a few orders, tried on both, show how far a sample moves the shares from the data's.
            orders = shapley.random_orders(self.terms, self.pairs_to_resample, random)
            before, *after = (each.in_orders(orders).mean(axis=0) for each in chain([self], drawn))
            return (shares + np.array(after) - before).clip(0, 1)

        batches = []
        with progress("Resampling", samples) as report:
            for found in on_threads(batch, range(0, samples, _SAMPLES)):
                batches.append(found)
                report(len(batches) * _SAMPLES)
        return np.concatenate(batches)


def gains_of(model: Model, terms: Terms) -> TermGains:
    if model.family.is_linear:
        return _SquaresGains(model.layout, terms, _own_columns(model.layout, model.rows.summary))
    model.deviance  # noqa: B018  (fits it now, which settles any shape)
    family = model.family.held()
    return _DevianceGains(model.layout, subset_glms(family, terms, in_memory(model.rows, model.layout, family, None)))


def _own_columns(layout: Layout, summary: Summary) -> Summary:
    return summary.pick(layout.columns, layout.response)


class _SquaresGains(TermGains):
    def __init__(self, layout: Layout, terms: Terms, summary: Summary) -> None:
        self.layout, self.terms, self.factor = layout, terms, full_rank_factor(summary, True, terms.columns)
        self.can_be_exact, self.work_of_a_pair = shapley.can_be_exact(terms), (len(self.factor) + 30) ** 3
        self.pairs_to_resample = 0 if exhaustive.work_of(terms.widths) <= _QUICK_WORK else 64

    def exact_shares(self) -> Array:
        return shapley.exact_shares(self.factor[None], self.terms)[0]

    def in_orders(self, orders: Indices) -> Array:
        return shapley.gains(self.factor, self.terms, orders)

    def after(self, term: int, earlier: Mask) -> tuple[float, float, float]:
        return shapley.gain_after(self.factor, self.terms, term, earlier)

    def _drawer(self, bins: Plan) -> tuple[int, Callable[[Indices], TermGains]]:
        stack = SummaryStack.of([_own_columns(self.layout, summary) for summary in bins.summaries.values()])
        return len(stack), lambda drawn: _SquaresGains(self.layout, self.terms, stack.merged(drawn))

    def _exact_shares_of(self, samples: Iterable[Any]) -> Array:
        return shapley.exact_shares(np.array([sample.factor for sample in samples]), self.terms)


class _DevianceGains(TermGains):
    """Every subset is fitted again."""

    def __init__(self, layout: Layout, glms: SubsetGlms) -> None:
        self.layout, self.glms, self.terms = layout, glms, glms.terms
        self.pairs_to_resample = 0 if len(self.terms) <= _QUICK_TERMS else 8
        self.can_be_exact = len(self.terms) <= min(math.log2(_EXACT_WORK / glms.work_of_a_step), 20)
        self.work_of_a_pair = 2 * len(self.terms) * _STEPS * glms.work_of_a_step

    def exact_shares(self) -> Array:
        subsets, losses = np.flatnonzero(exhaustive.allowed(self.terms)), np.zeros(2 ** len(self.terms))
        parts = np.array_split(subsets, len(subsets) // _SUBSETS + 1)
        with progress("Fitting subsets", len(subsets)) as report:
            for part, found in zip(parts, (on_threads if parts[1:] else map)(self._numbered, parts), strict=True):
                losses[part] = found
                report(int(np.searchsorted(subsets, part[-1])))
        return shapley.shares_of(losses[None], self.terms)[0]

    def in_orders(self, orders: Indices) -> Array:
        places = np.argsort(orders)
        entered = places[:, None] < np.arange(len(self.terms) + 1)[:, None]
        subsets, each = np.unique(entered.reshape(-1, len(self.terms)), axis=0, return_inverse=True)
        return np.take_along_axis(-np.diff(self._left(subsets)[each].reshape(len(orders), -1)), places, axis=1)

    def after(self, term: int, earlier: Mask) -> tuple[float, float, float]:
        before, left = self._left(np.array([earlier, earlier | (np.arange(len(earlier)) == term)])).tolist()
        return max(before - left, 0), before, math.nan

    def _drawer(self, bins: Plan) -> tuple[int, Callable[[Indices], TermGains]]:
        data = in_memory(bins.rows, self.layout, self.glms.family, bins.fold)
        present, cells = np.unique(np.asarray(data.cells), return_inverse=True)

        def gains_in(drawn: Indices) -> TermGains:
            times = np.bincount(drawn, minlength=len(present))[cells]
            rows = data._replace(weights=data.weighted(times.astype(float))).take(np.flatnonzero(times))
            return _DevianceGains(self.layout, subset_glms(self.glms.family, self.terms, rows))

        return len(present), gains_in

    @cached_property
    def _null_deviance(self) -> float:
        return float(self.glms.deviances(np.zeros((1, len(self.terms)), bool))[0]) or math.inf

    def _left(self, members: Mask) -> Array:
        """Return the share of the null deviance that each subset leaves."""
        return self.glms.deviances(members) / self._null_deviance

    def _numbered(self, subsets: Indices) -> Array:
        return self._left((subsets[:, None] >> np.arange(len(self.terms)) & 1).astype(bool))

"""Running one search on many sets of rows: on threads, within a budget, and until Ctrl-C."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from types import FrameType
from typing import Any

import numpy as np

from rsquared.core.batch import Array, Mask
from rsquared.core.subsets.fits import SubsetFits
from rsquared.core.subsets.search import BestSubsets, OnProgress, Search
from rsquared.core.subsets.terms import Terms, full_rank_factor
from rsquared.core.summary import Summary
from rsquared.engine.passes.progress import progress
from rsquared.engine.passes.workers import on_threads


@dataclass(frozen=True)
class SelectionRules:
    method: str
    criterion: str
    fallback: str  # the criterion for rows that cannot be split any further
    kept: Mask
    most: int  # terms besides the kept
    budget: float


@dataclass(frozen=True)
class SearchResult:
    """The fits start with one subset of each size. The first `proven` of those have no better."""

    fits: SubsetFits
    proven: int
    finished: bool
    work: float  # the operations that branch and bound took


@dataclass(frozen=True)
class FoldSearches:
    """One search, to be run on the whole data, which has `count` rows, and on parts of it."""

    terms: Terms
    intercept: bool
    rules: SelectionRules
    count: int

    def run(self, sets: Sequence[Callable[[], Any]]) -> tuple[list[SearchResult], bool]:
        """Search the first set of rows with the budget and the others with as much again, and say whether Ctrl-C cut
        that short. Each set is made when it is wanted, as it can be large."""
        count, budget = len(sets), self.rules.budget
        if self.is_small:
            return self.search_each([rows() for rows in sets]), False
        budgets = np.array([budget, *[budget / max(count - 1, 1)] * (count - 1)])
        spent = np.zeros(count)
        stop, showing = threading.Event(), threading.Lock()

        def one(job: int) -> SearchResult:
            def on_progress(work: float) -> bool:
                with showing:
                    spent[job] = min(spent[job] + work, budgets[job])
                    report(spent.sum())
                return not stop.is_set()

            found = self.search(sets[job](), budgets[job], on_progress)
            on_progress(budgets[job])
            return found

        is_exact, mapper = self.rules.method == "exact", on_threads if self.is_worth_threads else map
        with progress("Searching", budgets.sum()) as report, _on_ctrl_c(stop) if is_exact else nullcontext():
            results = list(mapper(one, range(count)))
        if stop.is_set() and all(found.finished for found in results):
            raise KeyboardInterrupt  # it cut nothing short, so it was meant for whatever runs this
        return results, stop.is_set()

    @property
    def is_small(self) -> bool:
        """Whether all the sets of rows can be held, and searched, at once."""
        return self._searches[0].is_small and len(self.terms.columns) <= 150

    @property
    def is_worth_threads(self) -> bool:
        """Python holds its lock through the many short steps of a narrow search, so threads would only queue."""
        return len(self.terms.columns) > 30

    @cached_property
    def _searches(self) -> list[Search]:
        """Search by number of terms, and by columns too if they differ, lest a wide factor crowd out the rest."""
        free = self.terms.take(np.flatnonzero(~self.rules.kept))
        sizes = [self.rules.most]
        if self.rules.method == "exact" and len(set(free.widths)) > 1:
            sizes.append(min(int(np.sort(free.widths)[::-1][: self.rules.most].sum()), self.count))
        return [Search(free, largest, self.rules.method, bool(i)) for i, largest in enumerate(sizes)]

    def search(self, summary: Summary, budget: float, on_progress: OnProgress = lambda work: True) -> SearchResult:
        """Search one set of rows."""
        slices: list[float] = []

        def counting(work: float) -> bool:
            slices.append(work)
            return on_progress(work)

        free = self._free_factor(summary)
        bests = [search.run(free, budget / len(self._searches), counting) for search in self._searches]
        return self._result(summary, bests, sum(slices))

    def search_each(self, summaries: Sequence[Summary]) -> list[SearchResult]:
        """Search several sets of rows, all at once if the search is small."""
        if not self.is_small:
            return [self.search(summary, self.rules.budget) for summary in summaries]
        factors = [self._free_factor(summary) for summary in summaries]
        found = zip(summaries, *(search.run_together(factors) for search in self._searches), strict=True)
        return [self._result(summary, bests, 0) for summary, *bests in found]

    def _free_factor(self, summary: Summary) -> Array:
        fixed, free = map(self.terms.columns_of, (self.rules.kept, ~self.rules.kept))
        factor = full_rank_factor(summary, self.intercept, np.append(fixed, free))
        return factor[len(fixed) :, len(fixed) :]

    def _result(self, summary: Summary, bests: list[BestSubsets], work: float) -> SearchResult:
        subsets = np.concatenate([best.members for best in bests])
        for subset in np.flatnonzero(subsets.sum(axis=1) > self.rules.most):
            subsets[subset] = subsets[subset - 1]
        members = np.tile(self.rules.kept, (len(subsets), 1))
        members[:, ~self.rules.kept] = subsets
        finished = all(best.proven == len(best.members) for best in bests)
        return SearchResult(
            SubsetFits.of(summary, self.intercept, self.terms, members), bests[0].proven, finished, work
        )


@contextmanager
def _on_ctrl_c(stop: threading.Event) -> Iterator[None]:
    """Let a first Ctrl-C set `stop` in place of raising KeyboardInterrupt. A second interrupts as usual."""
    usual = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(usual):
        yield
        return

    def handle(number: int, frame: FrameType | None) -> None:
        signal.signal(signal.SIGINT, usual)
        try:
            usual(number, frame)
        except KeyboardInterrupt:
            stop.set()

    signal.signal(signal.SIGINT, handle)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)

"""Running one search on many sets of rows: on threads, within a budget, and until Ctrl-C."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from types import FrameType

import numpy as np

from rsquared.core.batch import Array, Indices, Mask
from rsquared.core.subsets.fits import SubsetFits
from rsquared.core.subsets.search import BestSubsets, OnProgress, Search
from rsquared.core.subsets.terms import Terms, full_rank_factor
from rsquared.core.summary import Summary
from rsquared.engine.passes.progress import progress
from rsquared.engine.passes.workers import on_threads


@dataclass(frozen=True)
class SearchResult:
    """The fits start with one subset of each size. The first `proven` of those have no better."""

    fits: SubsetFits
    proven: int
    finished: bool
    work: float  # the operations that branch and bound took


@dataclass(frozen=True)
class FoldSearches:
    """One search, run on the `whole` data and its `parts`. A subset holds the `kept` terms and at most `most` more."""

    terms: Terms
    intercept: bool
    kept: Mask
    most: int
    method: str
    whole: Summary
    parts: Sequence[Callable[[], Summary]]  # made when wanted, as they can be large

    def run(self, budget: float) -> tuple[list[SearchResult], bool]:
        """Search the whole with the budget and the parts with as much again, and say whether Ctrl-C cut that short."""
        count = 1 + len(self.parts)
        if self.is_small:
            return self.search_each([self.rows_of(job) for job in range(count)], budget), False
        budgets = np.array([budget, *[budget / max(count - 1, 1)] * (count - 1)])
        spent = np.zeros(count)
        stop, showing = threading.Event(), threading.Lock()

        def one(job: int) -> SearchResult:
            def on_progress(work: float) -> bool:
                with showing:
                    spent[job] = min(spent[job] + work, budgets[job])
                    report(spent.sum())
                return not stop.is_set()

            found = self.search(self.rows_of(job), budgets[job], on_progress)
            on_progress(budgets[job])
            return found

        is_exact, mapper = self.method == "exact", on_threads if self.is_worth_threads else map
        with progress("Searching", budgets.sum()) as report, _on_ctrl_c(stop) if is_exact else nullcontext():
            results = list(mapper(one, range(count)))
        if stop.is_set() and all(found.finished for found in results):
            raise KeyboardInterrupt  # it cut nothing short, so it was meant for whatever runs this
        return results, stop.is_set()

    def rows_of(self, job: int) -> Summary:
        return self.parts[job - 1]() if job else self.whole

    @property
    def is_small(self) -> bool:
        """Whether all the sets of rows can be held, and searched, at once."""
        return self._searches[0].is_small and len(self.terms.columns) <= 150

    @property
    def is_worth_threads(self) -> bool:
        """Python holds its lock through the many short steps of a narrow search, so threads would only queue."""
        return len(self.terms.columns) > 30

    @cached_property
    def _free(self) -> Indices:
        return np.flatnonzero(~self.kept)

    @cached_property
    def _searches(self) -> list[Search]:
        """Search by number of terms, and by columns too if they differ, lest a wide factor crowd out the rest."""
        free = self.terms.take(self._free)
        sizes = [self.most]
        if self.method == "exact" and len(set(free.widths)) > 1:
            sizes.append(min(int(np.sort(free.widths)[::-1][: self.most].sum()), self.whole.count))
        return [Search(free, largest, self.method, bool(i)) for i, largest in enumerate(sizes)]

    def search(self, summary: Summary, budget: float, on_progress: OnProgress = lambda work: True) -> SearchResult:
        """Search one set of rows."""
        slices: list[float] = []

        def counting(work: float) -> bool:
            slices.append(work)
            return on_progress(work)

        free = self._free_factor(summary)
        bests = [search.run(free, budget / len(self._searches), counting) for search in self._searches]
        return self._result(summary, bests, sum(slices))

    def search_each(self, summaries: Sequence[Summary], budget: float) -> list[SearchResult]:
        """Search several sets of rows, all at once if the search is small."""
        if not self.is_small:
            return [self.search(summary, budget) for summary in summaries]
        factors = [self._free_factor(summary) for summary in summaries]
        found = zip(summaries, *(search.run_together(factors) for search in self._searches), strict=True)
        return [self._result(summary, bests, 0) for summary, *bests in found]

    def _free_factor(self, summary: Summary) -> Array:
        fixed = self.terms.columns_of(self.kept)
        factor = full_rank_factor(summary, self.intercept, np.append(fixed, self.terms.columns_of(~self.kept)))
        return factor[len(fixed) :, len(fixed) :]

    def _result(self, summary: Summary, bests: list[BestSubsets], work: float) -> SearchResult:
        subsets = np.concatenate([best.members for best in bests])
        for subset in np.flatnonzero(subsets.sum(axis=1) > self.most):
            subsets[subset] = subsets[subset - 1]
        members = np.tile(self.kept, (len(subsets), 1))
        members[:, self._free] = subsets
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

"""Many summaries, kept so that any selection of them merges in one step."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rsquared.core.batch import Array, Indices
from rsquared.core.summary import Summary, triangular


@dataclass(frozen=True)
class SummaryStack:
    factor_rows: Array  # of all the summaries, less those that are zero
    owners: Indices  # the summary that each belongs to
    shifts: Array
    counts: Indices

    @classmethod
    def of(cls, summaries: Sequence[Summary]) -> "SummaryStack":
        factors = np.array([summary.factor for summary in summaries])
        filled = factors.any(axis=2)
        shifts = np.array([summary.shift for summary in summaries])
        return cls(factors[filled], np.nonzero(filled)[0], shifts, np.array([s.count for s in summaries]))

    def __len__(self) -> int:
        return len(self.counts)

    def merged(self, drawn: Sequence[int] | Indices) -> Summary:
        """Merge the summaries at these places. One that is drawn twice counts twice."""
        times = np.bincount(drawn, minlength=len(self))
        present = times[self.owners] > 0
        owners, shift = self.owners[present], self.shifts[drawn[0]]
        rows = self.factor_rows[present] * np.sqrt(times)[owners, None]
        rows[:, 1:] += rows[:, :1] * (self.shifts - shift)[owners]
        return Summary(int(times @ self.counts), shift, triangular(rows))

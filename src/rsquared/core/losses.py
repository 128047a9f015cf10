"""Several models' losses on the same rows, and the interval for the ratio of any two totals."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache

import numpy as np
from scipy.special import chdtri

from rsquared.core.batch import Array, Indices
from rsquared.core.intervals import (
    RUNS,
    Variance,
    allow_for_unseen,
    cosine_variance,
    jackknife_variance,
    ordered_variance,
    power_sums,
    unseen_amount,
)
from rsquared.core.merging import merge
from rsquared.core.moments import Serial, Steps
from rsquared.core.summary import householder, triangular

# A row below this share of every total enters the jackknife by its series, which is then exact to 1e-10.
_SMALL_SHARE = 1e-5
_LEAST_EXTREME = 1e-4  # no row below this share of the baseline's total is extreme, so all that are have been kept
_MOST_KEPT = 2**22
_FEWEST_IN_ORDER = 10  # rows; fewer cannot show that they are a series


@dataclass(frozen=True)
class Gap:
    """A challenger's total loss over a reference's, and how sure its logarithm is."""

    ratio: float
    se: float  # of the logarithm
    margin: float  # half the width of the logarithm's 95% interval

    @property
    def gain(self) -> float:
        return -math.log(self.ratio) if self.ratio else math.inf

    def bounds(self, ratio: float | None = None) -> tuple[float, float]:
        """Return the 95% interval for 1 − ratio."""
        ratio = self.ratio if ratio is None else ratio
        return 1 - ratio * math.exp(min(self.margin, 700)), 1 - ratio * math.exp(-self.margin)


@dataclass(frozen=True)
class UnitSums:
    """Losses and signed errors, summed over units whose rows may depend on each other: groups, or runs in order.

    Where each model has several rows of losses, they come in rounds: row i belongs to model i modulo their number.
    """

    counts: Array
    losses: Array  # (rows of losses, units)
    errors: Array  # (models, units); each error is multiplied by the root of its weight
    serial: tuple[Serial, ...]  # of each model's errors
    ordered: bool

    @classmethod
    def of(cls, losses: Array, errors: Array, labels: Indices, units: int, ordered: bool = False) -> "UnitSums":
        """`labels` gives each row's unit, from 0 to `units` − 1."""
        sums = np.array([np.bincount(labels, row, units) for row in (None, *losses, *errors)], float)
        return cls._from(sums, errors, ordered)

    @classmethod
    def of_runs(cls, losses: Array, errors: Array, before: int, total: int, at: Indices | None = None) -> "UnitSums":
        """Sum rows that follow `before` others, of the `total` that are cut into equal runs.

        `at` gives their places from there on, if they come out of order or with some left out.
        """
        starts = _run_starts(total) - before
        if at is None:
            edges = np.minimum(np.maximum(starts, 0), losses.shape[1])
        else:
            places = np.full(at.max() + 1, -1)
            places[at] = np.arange(len(at))
            order = places[places >= 0]
            losses, errors = losses.take(order, axis=1), errors.take(order, axis=1)
            edges = np.searchsorted(at[order], starts)
        sums = np.zeros((1 + len(losses) + len(errors), len(edges) - 1))
        met = np.subtract(edges[1:], edges[:-1], out=sums[0]).nonzero()[0]
        sums[1:, met] = np.concatenate([np.add.reduceat(each, edges[met], axis=1) for each in (losses, errors)])
        return cls._from(sums, errors, True)

    @classmethod
    def _from(cls, sums: Array, errors: Array, ordered: bool) -> "UnitSums":
        return cls(sums[0], sums[1 : -len(errors)], sums[-len(errors) :], tuple(map(Serial.of, errors)), ordered)

    def __add__(self, other: "UnitSums") -> "UnitSums":
        sums = self.counts + other.counts, self.losses + other.losses, self.errors + other.errors
        return UnitSums(*sums, merge(self.serial, other.serial), self.ordered)

    def changes(self, challenger: int, reference: int) -> Array:
        """Return the change in ln(A/B) on leaving out each unit that has rows."""
        a, b = self.losses[challenger], self.losses[reference]
        with np.errstate(invalid="ignore"):
            return (_log_rest(a, a.sum()) - _log_rest(b, b.sum()))[self.counts > 0]

    def variance(self, challenger: int, reference: int) -> Variance:
        """Return the variance of ln(A/B), if the units alone are independent."""
        changes = self.changes(challenger, reference)
        return ordered_variance(changes) if self.ordered else jackknife_variance(power_sums(changes), len(changes))

    def effective_rows(self, row: int) -> float:
        """Return n over Kish's design effect: the independent rows that tell as much about a model's mean error."""
        model, used, n = row % len(self.errors), self.counts > 0, float(self.counts.sum())
        total, units = float(self.errors[model].sum()), int(used.sum())
        if units < 2:
            return 1.0
        sums = (self.errors[model] - self.counts * (total / n))[used]
        of_sum = cosine_variance(sums).value if self.ordered else float(sums @ sums) * units / (units - 1)
        return n * self.serial[model].squares / of_sum if of_sum > self.serial[model].squares else n

    def errors_correlate(self, row: int) -> bool:
        """Return whether a model's errors on neighbouring rows are clearly alike."""
        model, n = row % len(self.errors), int(self.counts.sum())
        return self.serial[model].less(float(self.errors[model].sum()) / n, n).is_correlated(n)


@dataclass(frozen=True)
class Losses:
    """Each row's loss under each model. Of very many rows, only those with large losses are kept one by one."""

    totals: Array
    count: int
    kept: list[Array]  # each (models, rows)
    bulk: Array | None = None  # the factor of 1, the others' shares of `scale`, and those shares' products
    scale: Array | None = None
    units: tuple[UnitSums, ...] = ()  # each way in which the rows depend on each other
    _logs: dict[int, list[Array]] = field(default_factory=dict, repr=False, compare=False)
    _variances: dict[tuple[int, int], Variance] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def of(cls, losses: Array, scale: Array | None = None) -> "Losses":
        """`losses` has a row for each model. `scale`, from `scale_for`, keeps the memory flat."""
        totals, count = losses.sum(axis=1), losses.shape[1]
        if scale is None:
            return cls(totals, count, [losses])
        models = len(losses)
        first, second = _pairs(models)
        features = np.empty((1 + models + len(first), count))
        shares = np.multiply(losses, 1 / scale[:, None], out=features[1 : 1 + models])
        large = np.flatnonzero((shares > _SMALL_SHARE).any(axis=0)) if shares.max() > _SMALL_SHARE else first[:0]
        features[0] = 1
        features[: 1 + models, large] = 0
        for product, i, j in zip(features[1 + models :], first, second, strict=True):
            np.multiply(shares[i], shares[j], out=product)
        return cls(totals, count, [losses[:, large]] if len(large) else [], triangular(features.T), scale)

    @staticmethod
    def scale_for(rows: int, rough_totals: Array) -> Array | None:
        """Return None if all the rows fit in memory, and otherwise the totals, which need only be rough."""
        return None if rows * len(rough_totals) <= _MOST_KEPT else np.maximum(rough_totals, 1e-300)

    def __add__(self, other: "Losses") -> "Losses":
        bulk = None if self.bulk is None or other.bulk is None else householder(np.vstack([self.bulk, other.bulk]))
        return Losses(self.totals + other.totals, self.count + other.count, self.kept + other.kept, bulk, self.scale)

    def within(self, *units: UnitSums) -> "Losses":
        """Return the same losses, for rows that are known to depend on each other within these units."""
        return replace(self, units=(*self.units, *units))

    @property
    def is_ordered(self) -> bool:
        return any(units.ordered for units in self.units)

    def within_if_series(
        self, runs: UnitSums, baseline: int, steps: Callable[[], Steps], is_sorted_by_label: Callable[[], bool]
    ) -> "Losses":
        """Return the losses `within` the runs if the rows behave as a series. Models come before the `baseline`.

        A table that was merely sorted can look like one. The two functions tell them apart, and are called only then,
        because they read rows. `steps` is of the predictors and, last, the response.
        """
        model = int(self.totals[:baseline].argmin())
        if self.count < _FEWEST_IN_ORDER or not self.totals[model] > 1e-20 * self.totals[baseline] > 0:
            return self
        in_errors = runs.errors_correlate(model)
        if not (in_errors or runs.errors_correlate(baseline) or self._come_in_spells(runs, model, baseline)):
            return self
        order = steps()
        if order.is_sorted_by_last:
            return self
        # Sorting by a predictor, or by groups, makes the response drift and yet leaves a good model's errors alone.
        return self if not in_errors and (order.monotone.any() or is_sorted_by_label()) else self.within(runs)

    def _come_in_spells(self, runs: UnitSums, model: int, baseline: int) -> bool:
        """Return whether the runs' losses vary more than those of independent rows would once in 1,000 times."""
        changes = runs.changes(model, baseline)
        df = len(changes) - 1
        if not (df > 0 and np.isfinite(changes).all()):  # one run may hold all of a total
            return False
        return df * df * changes.var() > self._variance(model, baseline).value * chdtri(df, 0.001)

    def gap(self, challenger: int, reference: int, columns: float, of_r2: bool = False) -> Gap:
        """Compare two models, or with `of_r2` a model and the mean. `columns` counts those that only one has."""
        a, b = float(self.totals[challenger]), float(self.totals[reference])
        if b <= 0:
            return Gap(1.0 if a <= 0 else math.inf, 0.0, 0.0)
        if a == 0:
            return Gap(0.0, 0.0, 0.0)
        # The jackknife takes the fits as given. The terms in 1/n² are the variance that fitting them adds.
        by_rows = self._variance(challenger, reference)
        variances, margins = [by_rows.value], [by_rows.margin(4 * columns / self.count**2)]
        better, worse = (challenger, reference) if a < b else (reference, challenger)
        for units in self.units:
            n_better, n_worse = units.effective_rows(better), units.effective_rows(worse)
            value, df = units.variance(challenger, reference)
            if not units.ordered:  # a few groups can agree by chance, so take at least the variance of normal data
                value = max(value, 2 * (1 - min(a, b) / max(a, b)) / n_worse)
            variances.append(value)
            fitting = 4 * columns / n_better**2 + 4 / n_worse**2
            # Two models share most of their fitting. The rest shows in the units, whose variance it at most doubles.
            margins.append(Variance(value, df).margin(fitting if of_r2 else min(fitting, value)))
        if math.isnan(sum(margins)):  # one row or unit holds all of a total
            return Gap(a / b, math.nan, math.nan)
        return Gap(a / b, math.sqrt(max(variances)), max(margins))

    def r2_bounds(self, model: int, baseline: int, columns: float, r2: float | None = None) -> tuple[float, float]:
        """Return the 95% interval for a model's R², allowing for unseen rows. `r2` replaces 1 − A/B as its centre."""
        total = float(self.totals[baseline])
        if not total > 0:
            return math.nan, math.nan
        low, high = self.gap(model, baseline, columns, of_r2=True).bounds(None if r2 is None else 1 - r2)
        a, b = (max((float(losses[row].max()) for losses in self.kept), default=0.0) for row in (model, baseline))
        least, explained = _LEAST_EXTREME * total, 0.0
        if b > least:
            gains = (np.maximum(np.sqrt(losses[baseline]) - np.sqrt(losses[model]), 0) for losses in self.kept)
            largest, sums = zip(*((float(each.max()) ** 2, float(each @ each)) for each in gains), strict=True)
            explained = unseen_amount(max(largest), sum(sums), self.count, least=least)
        unexplained = unseen_amount(a, float(self.totals[model]), self.count, least=least)
        return allow_for_unseen(low, high, unexplained / total, explained / total)

    def effective_rows(self, row: int) -> float:
        """Return the number of independent rows that would tell as much about a model's mean error."""
        return min([self.count, *(units.effective_rows(row) for units in self.units)])

    def _variance(self, challenger: int, reference: int) -> Variance:
        """Return the variance of ln(A/B), if the rows are independent."""
        pair = min(challenger, reference), max(challenger, reference)
        if pair not in self._variances:
            with np.errstate(invalid="ignore"):
                self._variances[pair] = jackknife_variance(sum(self._power_sums(*pair), np.zeros(4)), self.count)
        return self._variances[pair]

    def _power_sums(self, challenger: int, reference: int) -> Iterator[Array]:
        """Σd to Σd⁴ in parts, d being the change in ln(A/B) on leaving a row out."""
        for row in {challenger, reference} - self._logs.keys():
            self._logs[row] = [_log_rest(losses[row], self.totals[row]) for losses in self.kept]
        yield from map(power_sums, map(np.subtract, self._logs[challenger], self._logs[reference]))
        if self.bulk is not None:
            ones, d, squared = self._series(challenger, reference) @ self.bulk.T
            yield np.array([ones @ d, d @ d, squared @ d, squared @ squared])

    def _series(self, challenger: int, reference: int) -> Array:
        """1, d ≈ v − u + (v² − u²)/2 and d² ≈ (v − u)², as combinations of the bulk's columns."""
        assert self.scale is not None
        models = len(self.totals)
        u, v = np.diag(self.scale / self.totals)[[challenger, reference]]
        first, second = _pairs(models)

        def square(of: Array) -> Array:
            return of[first] * of[second] * np.where(first == second, 1, 2)

        d = np.concatenate([[0], v - u, (square(v) - square(u)) / 2])
        squared = np.concatenate([np.zeros(1 + models), square(v - u)])
        return np.array([np.eye(len(d))[0], d, squared])


@np.errstate(divide="ignore", invalid="ignore")
def _log_rest(losses: Array, total: float) -> Array:
    """Return the change in the logarithm of the total on leaving out each of its losses."""
    return np.log1p(losses / -total)


@lru_cache(maxsize=16)
def _run_starts(rows: int) -> Indices:
    runs = min(rows, RUNS)
    return -(-np.arange(runs + 1) * rows // runs)


@cache
def _pairs(models: int) -> tuple[Indices, ...]:
    return np.triu_indices(models)

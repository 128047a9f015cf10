"""Slow, plain versions of the methods, written from their definitions, to test the real ones against."""

import numpy as np
from scipy import fft, stats


def with_ones(*columns):
    return np.column_stack([np.ones(len(columns[0])), *columns])


def dummies(labels):
    return (np.asarray(labels)[:, None] == np.unique(labels)[1:]).astype(float)


def coefficients(x, y, w):
    return np.linalg.lstsq(x * np.sqrt(w)[:, None], y * np.sqrt(w), rcond=1e-11)[0]


def r2(x, y, w=None):
    w = np.ones(len(y)) if w is None else w
    return 1 - w @ (y - x @ coefficients(x, y, w)) ** 2 / (w @ (y - np.average(y, weights=w)) ** 2)


def losses(x, y, splits, w=None):
    return errors(x, y, splits, w) ** 2


def errors(x, y, splits, w=None):
    """Each row's held-out error and that of the training mean; NaN where it is not scored or cannot be."""
    w = np.ones(len(y)) if w is None else w
    a, b = np.full((2, len(y)), np.nan)
    for train, test in splits:
        unseen = x[test] - x[test] @ np.linalg.pinv(x[train], 1e-11) @ x[train]
        test = test[np.abs(unseen).max(axis=1) < 1e-6]
        a[test] = y[test] - x[test] @ coefficients(x[train], y[train], w[train])
        b[test] = y[test] - np.average(y[train], weights=w[train])
    return np.array([a, b]) * np.sqrt(w)


def by_label(labels):
    labels = np.asarray(labels)
    return [(np.flatnonzero(labels != k), np.flatnonzero(labels == k)) for k in np.unique(labels)]


def forward(times):
    """The later half in ten blocks, with equal times kept together."""
    n, ordered = len(times), np.sort(times)
    half = (n + 1) // 2
    ends = np.unique([ordered[half - 1 + (n - half) * i // 10] for i in range(11)])
    return [
        (np.flatnonzero(times <= start), np.flatnonzero((times > start) & (times <= stop)))
        for start, stop in zip(ends, ends[1:], strict=False)  # noqa: RUF007
    ]


def jackknife(a, b):
    """The variance of ln(A/B), its degrees of freedom, and each unit's deviation."""
    n, theta = len(a), np.log((a.sum() - a) / (b.sum() - b))
    d = theta - theta.mean()
    kurtosis = np.mean(d**4) / np.mean(d**2) ** 2
    return (n - 1) * np.mean(d**2), min(n - 1, 2 * n / (kurtosis - 1)) if kurtosis > 1 else n - 1, d


def interval(a, b, q, least_margin=0):
    """1 − A/B and its paired 95% interval, for independent rows."""
    a, b = a[~np.isnan(a)], b[~np.isnan(a)]
    variance, freedom, _ = jackknife(a, b)
    w = max(stats.t.ppf(0.975, freedom) * np.sqrt(variance + 4 * q / len(a) ** 2), least_margin)
    ratio = a.sum() / b.sum()
    return 1 - ratio, 1 - ratio * np.exp(w), 1 - ratio * np.exp(-w)


def _slow_variance(values):
    return len(values) * np.mean(fft.dct(values, norm="ortho")[1:6] ** 2)


def effective_rows(errors, units, ordered):
    """The number of scored rows over the design effect of their errors."""
    scored = ~np.isnan(errors)
    errors, codes = errors[scored], np.unique(np.asarray(units)[scored], return_inverse=True)[1]
    sums = np.bincount(codes, errors - errors.mean())
    return len(errors) / max((_slow_variance(sums) if ordered else len(sums) * sums.var(ddof=1)) / (errors @ errors), 1)


def margin_by_units(both_errors, q, units, ordered):
    """Half the width of the interval for ln(A/B), when only groups or blocks of time are independent."""
    scored = ~np.isnan(both_errors[0])
    codes = np.unique(np.asarray(units)[scored], return_inverse=True)[1]
    better, worse = sorted(both_errors[:, scored], key=lambda each: each @ each)
    m = codes.max() + 1
    variance, freedom, d = jackknife(np.bincount(codes, better**2), np.bincount(codes, worse**2))
    n_a, n_b = (effective_rows(each, codes, ordered) for each in (better, worse))
    if ordered:
        rho = d[1:] @ d[:-1] / (d @ d)
        variance, freedom = max(_slow_variance(d * (m - 1) / m), variance * (1 + rho) / (1 - rho)), min(5, m - 1)
    else:
        variance = max(variance, 2 * (1 - better @ better / (worse @ worse)) / n_b)
    return stats.t.ppf(0.975, freedom) * np.sqrt(variance + 4 * q / n_a**2 + 4 / n_b**2)


def allowing_for_unseen(figures, a, b):
    """The interval, were there 7 more rows like the most extreme one, in so far as normal data lack it."""
    r2, low, high = figures
    a, b = a[~np.isnan(a)], b[~np.isnan(a)]
    explained = np.where(b > a, (b**0.5 - a**0.5) ** 2, 0)
    missed, hit = (7 * max(v.max() - v.mean() * stats.norm.isf(0.5 / len(v)) ** 2, 0) / b.sum() for v in (a, explained))
    low, high = (pick(end, 1 - (1 - end + missed) / (1 + missed)) for pick, end in ((min, low), (max, high)))
    return r2, low, 1 - (1 - high) / (1 + hit)


def extrapolation(predictors):
    """The rows' worth of error that the most outlying value of any numeric predictor calls for."""
    x = np.asarray(predictors, float)
    farthest = max(np.max(stats.zscore(column) ** 2) for column in x.T if len(set(column)) > 2)
    return 150 * max(farthest - stats.norm.isf(0.25 / x.size) ** 2, 0) / len(x)


def r2_interval(a, b, q, least_margin=0, predictors=None, effective_rows=None):
    """Held-out R² and its interval."""
    r2, low, high = allowing_for_unseen(interval(a, b, q, least_margin), a, b)
    if predictors is not None:
        low -= (1 - r2) * extrapolation(predictors) / (effective_rows or np.isfinite(a).sum())
    return r2, low, high


def figures(heldout):
    return heldout.r2, heldout.low, heldout.high


def codes(result):
    return [note.code for note in result.notes]

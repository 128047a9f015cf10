"""Checking that rows do summarise others. A label alone is no proof, since Total is also a company and Max a name.

A table of any size is first reduced to runs: each row that could be a summary, and the statistics of the rows between.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache, reduce
from itertools import chain
from typing import NamedTuple

import numpy as np

from rsquared.core.batch import Array, Indices, Mask

# A long file is searched for these words. Shorter ones count beside them, or at an end of the table.
_WORDS = "total totaal sum gesamt mean average avg median minimum maximum mittelwert moyenne promedio"
_WORDS += " итого всего 合计 合計 总计"
KEYWORDS = "|".join(dict.fromkeys(f"{_WORDS} {_WORDS.title()} {_WORDS.upper()}".split()))
_LABELS = {
    "subtotal": r"(grand |sub-? ?)totals?\b.*|(zwischen|gesamt)summe",
    "total": r"(.* )?totals?( (for|of|all) .*)?|total[ei]|totaal|sum(a|me)?|(ins)?gesamt|итого|всего|合计|合計|总计",
    "all": r"all( \w+)?|overall|both sexes",
    "mean": r"(\w+ )?(mean|average|avg)( (for|of|all) .*)?|mittelwert|moyenne|promedio|media",
    "median": r"median[ae]?",
    "sd": r"s\.?[de]\.?m?|st(d|andard)?\.? ?(dev(iation)?|err(or)?)?(\.?[sp])?|var(iance)?|écart.type",
    "extreme": r"(m[ií]n(im(um|o))?|m[aá]x(im(um|o))?|lowest|highest|smallest|largest)( values?)?",
    "other": r"[nm]|count|range|mode|iqr|q[13]|(25|50|75)%|%? ?(cv|rsd) ?%?|.*\bci\b.*",
}
_LABEL = r"(?i)(?:{})\.?(?: ?\(.*\))? ?[:=]?".format("|".join(f"(?P<{kind}>{_LABELS[kind]})" for kind in _LABELS))
_NEEDS_COMPANY = re.compile(r"min|max|st|.*est", re.IGNORECASE)  # as do all the "other" labels
FIRST_ROWS, LAST_ROWS = 300, 25  # a summary with no label must show among these, unless it is a large sum
_LARGEST_ROWS = 16  # among which subtotals are sought in any order
CLOSING_ROWS = 6  # the most rows of statistics under a table whose labels are not known


@lru_cache(maxsize=1024)
def statistic_in(cell: str) -> str:
    """The key in `_LABELS` of the statistic that a cell names, or ""."""
    found = re.fullmatch(_LABEL, cell.strip()) if len(cell) < 80 else None
    return str(found.lastgroup) if found else ""


def needs_company(label: str) -> bool:
    """Whether a label is so common as data that it counts only beside another."""
    return statistic_in(label) == "other" or bool(_NEEDS_COMPANY.fullmatch(label))


class Runs(NamedTuple):
    """Consecutive rows, in order. A row that could be a summary is a run of its own."""

    starts: Indices  # each run's first row
    stats: Array  # for each run: its count, sum, sum of squares, minimum and maximum, in each column of numbers
    labels: list[str]  # of a row that names a statistic
    places: list[str]  # the column that holds the label
    names: list[str]  # of any single row: its first cell, for a message
    size: int

    @classmethod
    def joined(cls, parts: Sequence["Runs"]) -> "Runs":
        offsets = np.cumsum([0, *(part.size for part in parts)])
        starts = np.concatenate([part.starts + offset for part, offset in zip(parts, offsets, strict=False)])
        labels, places, names = (list(chain(*texts)) for texts in zip(*(part[2:5] for part in parts), strict=True))
        return cls(starts, np.concatenate([part.stats for part in parts]), labels, places, names, int(offsets[-1]))


@np.errstate(over="ignore", invalid="ignore")
def runs_around(numbers: Array, rows: Sequence[int]) -> tuple[Indices, Array]:
    """The `starts` and `stats` of some columns' runs, in which these rows, the last and the largest stand alone."""
    finite = np.isfinite(numbers)
    numbers, filled = (numbers if finite.all() else np.where(finite, numbers, gap) for gap in (np.nan, 0))
    sizes = abs(filled)
    alone = (sizes > sizes.sum(axis=1, keepdims=True) / 200).any(axis=0)
    alone[rows] = alone[-CLOSING_ROWS:] = True
    starts = np.flatnonzero(alone | np.append(True, alone[:-1]))
    sums = (
        np.add.reduceat(part, starts, axis=1, dtype=float) for part in (finite, filled, np.square(sizes, out=sizes))
    )
    ends = (end.reduceat(numbers, starts, axis=1) for end in (np.fmin, np.fmax))
    return starts, np.array([*sums, *ends]).transpose(2, 0, 1)


def labelled_runs(runs: Runs) -> Mask:
    """The runs whose label counts. One such as "Max" or "N" needs another above or below it."""
    cells = [("", ""), *zip(runs.labels, runs.places, strict=True), ("", "")]
    return np.array(
        [
            bool(label) and (not needs_company(label) or any(at == place and text != label for text, at in beside))
            for (label, place), *beside in zip(cells[1:], cells, cells[2:], strict=False)
        ],
        bool,
    )


def _pooled(stats: Array, starts: Iterable[int] = (0,)) -> Array:
    """The statistics of the runs from each of `starts` to the next."""
    at = np.array(starts)
    ends = (np.fmin.reduceat(stats[:, 3:4], at), np.fmax.reduceat(stats[:, 4:], at))
    return np.concatenate([np.add.reduceat(stats[:, :3], at), *ends], axis=1)


@np.errstate(all="ignore")
def summary_runs(runs: Runs, figures: Sequence[str] = ()) -> Mask:
    """Mark the runs that are summary rows."""
    labelled = labelled_runs(runs)
    found = np.zeros(len(labelled), bool)
    if labelled.any() and not labelled.all():
        found[labelled] = _labelled_summaries(runs, labelled, figures)
    lengths = np.diff(runs.starts, append=runs.size)
    single, rest = lengths == 1, np.flatnonzero(~found)
    for sums_among in (_sums_of_neighbours, _scattered_sums, _sums_of_neighbours):
        while sums := sums_among(np.nan_to_num(runs.stats[rest, 1]), lengths[rest]):
            found[rest[sums]], rest = True, np.delete(rest, sums)
    closing = min(CLOSING_ROWS, len(rest) - 5, int(np.append(single[rest][::-1], False).argmin()))
    for count in range(closing, 0, -1):
        if _are_statistics(runs.stats[rest[-count:], 3], _pooled(runs.stats[rest[:-count]])[0]):
            found[rest[-count:]] = True
            break
    sizes = np.where((single & ~found)[:, None], np.nan_to_num(abs(runs.stats[:, 1])), 0)
    towering = sizes.max(axis=0, initial=0) > sizes.sum(axis=0) / 3
    for i in set(sizes.argmax(axis=0)[towering].tolist()) if len(found) > 2 else ():
        others = ~found & (np.arange(len(found)) != i)
        if single[i] and others.any():
            found[i] |= _is_grand_total(runs.stats[i, 3], _pooled(runs.stats[others])[0], not runs.names[i])
    return found


def _scattered_sums(values: Array, lengths: Indices) -> list[int]:
    """The largest row and a few that exactly sum to it, if the others do so again: a country and its regions."""
    totals, rows = values.sum(axis=0), np.flatnonzero(lengths == 1)
    top = values[rows].max(axis=0, initial=0)
    columns = np.flatnonzero((values >= 0).all(axis=0) & (totals > 2.99 * top) & (totals < 4.5 * top))
    if len(columns) < 2 or len(rows) < 8:
        return []
    # The rows that are large in every such column come first, and subset k holds those whose bits are set in k.
    shares = np.median(values[rows][:, columns] / top[columns], axis=1)
    whole, *parts = rows[np.argsort(-shares)[: min(_LARGEST_ROWS, len(rows) // 2)]].tolist()
    odds, hits = np.ones(2 ** len(parts)), np.zeros(2 ** len(parts))
    for column in np.unique(values[[whole, *parts]][:, columns], axis=1).T:
        sums = reduce(lambda sums, value: np.append(sums, sums + value), column[1:], np.zeros(1))
        exact = abs(sums - column[0]) < 1e-9 * column[0]
        odds[exact] *= column[0] / _step(column)
        hits += exact
    subsets = np.flatnonzero((hits > 1) & (odds > 1e5 * len(odds))).tolist()
    subset = min((k for k in subsets if k.bit_count() > 1), key=int.bit_count, default=0)
    return [whole, *(row for bit, row in enumerate(parts) if subset >> bit & 1)] if subset else []


def _sums_of_neighbours(values: Array, lengths: Indices) -> list[int]:
    """The rows that exactly sum some rows just below them, or just above, as a region does its districts."""
    for order in (np.arange(len(values)), np.arange(len(values))[::-1]) if len(values) > 3 else ():
        filled, found, covered = values[order], list[int](), np.zeros(len(values), bool)
        for (row, end), columns in _exact_sums(filled, lengths[order]).items():
            if len(columns) > 1 and math.prod(columns.values()) > 1e6:
                found.append(row)
                # A country may stand above its regions, and those above all their states.
                later = np.isclose(filled[end + 1 :].cumsum(axis=0), filled[row], rtol=1e-9) & (filled[row] > 0)
                again = np.flatnonzero(later.sum(axis=1) >= len(columns))
                if len(again) and again[0] >= end - row:
                    found += range(row + 1, end + 1)
                    end += again[0] + 1
                covered[row : end + 1] = True
        # A 10-piece meal is a 4-piece and a 6-piece too, but such sums take in few of a table's rows.
        if covered.mean() > 0.5:
            return [row for row in order[sorted(set(found))].tolist() if lengths[row] == 1]
    return []


def _exact_sums(values: Array, lengths: Indices) -> dict[tuple[int, int], dict[float, float]]:
    """For each row and the end of a run below it, the numbers that are the run's sums, with the odds against chance."""
    odds: defaultdict[tuple[int, int], dict[float, float]] = defaultdict(dict)
    single, counts = lengths == 1, lengths.cumsum()
    for column in values.T[(values >= 0).all(axis=0)]:
        totals = column.cumsum()
        ends = np.searchsorted(totals, totals + column * (1 - 1e-9)).clip(max=len(totals) - 1)
        terms = ends - np.arange(len(ends))
        rows = np.flatnonzero(
            (abs(totals[ends] - totals - column) < 1e-9 * column) & (counts[ends] - counts > 1) & single
        )
        chances = column[rows] / terms[rows] / (_step(column[single]) if len(rows) else 1)
        for row, chance in zip(rows[chances > 20].tolist(), chances[chances > 20].tolist(), strict=True):
            odds[row, int(ends[row])][column[row]] = chance
    return odds


def _are_statistics(rows: Array, stats: Array) -> bool:
    """Whether each of some rows is one statistic of the rest in every column, one too exactly for chance."""
    count, total, squares, low, high = stats
    sd = np.sqrt((squares - total**2 / count) / (count - 1))
    gaps = np.isnan(rows)
    if not ((np.fmin(abs(rows - total / count), abs(rows - sd)) <= sd / 4) | gaps).all(axis=1).any():
        return False
    near = _Rounded(rows, sd)
    agree = [
        (near(exact, loosely=False) | gaps).all(axis=1)
        for exact in (total / count, sd, sd / np.sqrt(count), total, low, high)
    ]
    odds = np.nanprod(np.fmax(sd / near.slack / 2, 1), axis=1)
    return bool(
        np.any(agree, axis=0).all() and ((agree[0] | agree[1]) & (odds > 3000) & ((~gaps).sum(axis=1) > 1)).any()
    )


def _labelled_summaries(runs: Runs, labelled: Mask, figures: Sequence[str]) -> Mask:
    """Check each labelled row against the whole table, and against the rows just above and just below it."""
    changes = np.r_[True, labelled[1:] != labelled[:-1]]
    block = (np.cumsum(changes) - 1)[labelled]
    blocks = _pooled(runs.stats, np.flatnonzero(changes))
    blocks = np.concatenate([blocks, np.full_like(blocks[:1], np.nan)])
    labels, places = (np.array(texts, object)[labelled] for texts in (runs.labels, runs.places))
    kinds, values = np.array(list(map(statistic_in, labels))), runs.stats[labelled, 3]
    of_all = _agrees(kinds, values, _pooled(runs.stats[~labelled]))
    agrees = of_all | _agrees(kinds, values, blocks[block - 1]) | _agrees(kinds, values, blocks[block + 1])
    misplaced = np.isin(places, figures) | np.isnan(values).all(axis=1) & (kinds == "total")
    certain = (kinds == "subtotal") | (misplaced & np.isin(kinds, ["total", "mean"]))
    # Chance explains a few agreements and rounding a few failures, so rows with one kind of label go together.
    alike = defaultdict(list)
    for i, (kind, label) in enumerate(zip(kinds.tolist(), labels, strict=True)):
        alike[label if kind == "all" else kind].append(i)
    counts = Counter(labels)
    found = certain | (of_all & np.array([counts[label] == 1 for label in labels]))
    for rows in alike.values():
        found[rows] |= 2 * np.count_nonzero((agrees | certain)[rows]) > len(rows)
    # A label such as "N" is taken on trust, in a block with a summary and in the same column.
    trusted = set(zip(block[found].tolist(), places[found], strict=True))
    return found | np.array([pair in trusted for pair in zip(block.tolist(), places, strict=True)])


def _agrees(kinds: np.ndarray, values: Array, stats: Array) -> Mask:
    """Whether each row of `values` holds the statistic that it names, of the rows that `stats` describes."""
    count, total, squares, low, high = stats.transpose(1, 0, 2)
    variance = (squares - total**2 / count) / (count - 1)
    given, near = np.nan_to_num(values) != 0, _Rounded(values, np.sqrt(variance))
    inside = (low <= values) & (values <= high)

    def share(cells: Mask) -> Array:
        return np.count_nonzero(cells & given, axis=1) / np.count_nonzero(given, axis=1)

    def is_telling(cells: Mask) -> Mask:
        """Whether more agrees than one whole number, which can do so by chance."""
        return (cells & given).sum(axis=1) + (cells & given & (values % 1 != 0)).sum(axis=1) > 1

    # Rates have no sum, and a total may cover rows that were left out of the table.
    sums = near(total) | ((count > 10) & (low >= 0) & (values > 0.9 * total) & (values > high))
    is_total = (share(sums) == 1) | ((share(sums & ~inside) > 0) & (share(sums | inside) >= 0.5))
    means, variances = near(total / count) & (low < high), [variance, variance * (1 - 1 / count), variance / count]
    spreads = np.any([near(np.sqrt(v)) for v in variances] + [near(variance)], axis=0)
    by_kind = {
        "mean": is_telling(means) & (share(means | (low == high)) >= 0.5),
        "median": share(abs(values - total / count) <= np.sqrt(variance) / 2) == 1,
        "sd": is_telling(spreads) & (share(spreads) >= 0.5),
        "extreme": (share(near(low)) == 1) | (share(near(high)) == 1),
        "other": np.zeros(len(values), bool),
    }
    is_total |= (share(means & (count > 4)) == 1) & (np.count_nonzero(given, axis=1) > 1)
    return np.select([kinds == kind for kind in by_kind], list(by_kind.values()), is_total)


def _is_grand_total(values: Array, stats: Array, unnamed: bool) -> bool:
    """Whether a row with no label sums all the others, in a way that chance would not explain."""
    count, total, squares, low, high = stats
    sd = np.sqrt((squares - total**2 / count) / (count - 1))
    given, near, largest = np.nan_to_num(values) != 0, _Rounded(values, sd), np.fmax(-low, high)
    varied = (count > 4) & (low < high) & ~np.isclose(values, 2 * high)  # each term of a doubling sums those before
    sums = given & near(total) & (abs(values) > largest * np.where(varied, 1, 10))
    fitting = (sums | ((low <= values) & (values <= high)))[given]
    return bool(np.count_nonzero(sums) > (0 if unnamed else 1) and 2 * np.count_nonzero(fitting) > len(fitting))


def _last_digit(values: Array) -> Array:
    """The worth of each value's last digit, such as 0.01 for 3.25, and 1 for any whole number."""
    shifted = values[..., None] * 10.0 ** np.arange(9)
    return 0.1 ** np.count_nonzero(abs(shifted - np.rint(shifted)) > 1e-12 * abs(shifted), axis=-1)


def _step(values: Array) -> float:
    """The largest unit of which every value is a multiple, such as 500 for round prices."""
    digit = _last_digit(values).min()
    return float(digit * max(np.gcd.reduce(np.rint(values / digit).clip(max=2**53).astype(np.int64)), 1))


class _Rounded:
    """Tells which of some values equal others, but for the rounding that their digits show."""

    def __init__(self, values: Array, sd: Array) -> None:
        self.values, self.sd, self.slack = values, sd, np.fmin(0.51 * _last_digit(values), sd / 4)

    def __call__(self, exact: Array, loosely: bool = True) -> Mask:
        # A sum of rounded numbers strays further, but a mean must stay close for the spread of its column.
        return abs(self.values - exact) <= np.fmax(
            self.slack, np.fmin(abs(exact) / 1000, self.sd / 4) if loosely else 0
        )

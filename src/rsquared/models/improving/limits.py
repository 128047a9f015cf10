"""What keeps a found formula safe on new rows: caps where a curve would fly off, and stand-ins for odd values."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from rsquared.core.batch import Array, Batch, Column, Labels
from rsquared.core.names import find_name
from rsquared.design.formula import Formula
from rsquared.design.syntax import Node
from rsquared.models.improving.pool import TermPool, Terms
from rsquared.models.improving.search import FormulaSearch, TrialFormula
from rsquared.results.record import Note
from rsquared.wording import listed

_PROBES = 12  # rows that are moved past each end of each column
_TAIL = 5  # the rows at an end whose mean distance from the next measures how far new rows will stray
_LONG_TAIL = 0.4  # as a share of the span of the middle four fifths
# How many tails past the end a row is moved, and how far its prediction may then pass both the response's range and
# the start's prediction, as a share of that range. An exponential must also survive a row that is far out.
_NEAR, _FAR = (8, 0.3), (40, 5.0)


class _Probe(NamedTuple):
    column: str
    end: float
    beyond: float
    allowance: float


@dataclass(frozen=True)
class Caps:
    """Values of columns past which a formula is flat. They lie beyond the training rows, so they change no fit."""

    low: Mapping[str, float] = field(default_factory=dict)
    high: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, search: FormulaSearch, found: TrialFormula) -> "Caps":
        """Move some rows past the ends of each column, and cap the ends where the predictions go wild."""
        probes = list(_probes(search, found))
        if not probes or search.start is None:
            return cls()
        places = np.tile(np.linspace(0, len(search.taken) - 1, _PROBES).astype(int), len(probes))
        batch = search.pool.sample.batch.take(search.taken[places])
        moved = {probe.column: np.array(batch[probe.column], float) for probe in probes}
        for i, probe in enumerate(probes):
            moved[probe.column][i * _PROBES : (i + 1) * _PROBES] = probe.beyond
        y, offset = search.rows.y, search.rows.offset[places]
        ours, theirs = (_means(search, each, _with(batch, moved), offset) for each in (found, search.start))
        excess = np.maximum(ours - np.maximum(theirs, y.max()), np.minimum(theirs, y.min()) - ours)
        worst = excess.reshape(-1, _PROBES).max(axis=1) / np.ptp(y)
        wild = [probe for probe, share in zip(probes, worst, strict=True) if share > probe.allowance][::-1]
        return cls(
            {name: _round_past(end, beyond) for name, end, beyond, _ in wild if beyond < end},
            {name: _round_past(end, beyond) for name, end, beyond, _ in wild if beyond > end},
        )

    def applied(self, batch: Batch) -> Batch:
        limits = {name: (self.low.get(name, -np.inf), self.high.get(name, np.inf)) for name in {*self.low, *self.high}}
        return _with(batch, {name: np.asarray(batch[name], float).clip(*ends) for name, ends in limits.items()})

    def notes(self) -> Iterator[Note]:
        if names := sorted({*self.low, *self.high}):
            capped = f"The formula caps {listed(names)} just past the data, with pmin() or pmax()"
            yield Note("capped", f"{capped}, so that it cannot fly off on new rows. That changes no fitted value.")

    def written(self, formula: Formula) -> list[str]:
        """Write the formula's terms with each capped column inside pmin() or pmax()."""
        return [":".join(node.with_names(self._capped).text for node in term) for term in formula.terms]

    def _capped(self, node: Node) -> Node | None:
        if node.kind != "name":
            return None
        name = node.value
        for function, limits in (("pmax", self.low), ("pmin", self.high)):
            if name in limits:
                node = Node("call", function, 0, (node, Node("number", repr(limits[name]), 0)), ("", ""))
        return node


def _probes(search: FormulaSearch, found: TrialFormula) -> Iterator[_Probe]:
    """Yield values that new rows might reach, past the ends of the numeric columns whose part in the model changed."""
    start, terms = search.pool.start, found.terms
    reshaped = {name for term in terms if term not in start and not term.is_straight for name in term.columns}
    # Factors and the user's own expressions may be undefined between or beyond the values that they know.
    fixed = {name for t in (*terms, *start) if t.second is None and (t.has_factor or not t.shape) for name in t.columns}
    changed = {name for term in terms for name in term.columns} if found.scale else reshaped
    is_exponential = (found.scale and found.scale.unit) or search.rows.family.link.name == "log"
    for name in sorted(changed - fixed):
        values = np.sort(np.asarray(search.pool.sample.batch[name], float)[search.taken])
        middle = values[-1 - len(values) // 10] - values[len(values) // 10]
        for ordered in (values, values[::-1]) if len(values) > _TAIL else ():
            end, tail = float(ordered[0]), float(np.mean(ordered[:_TAIL] - ordered[_TAIL]))
            if not reshaped and abs(tail) < _LONG_TAIL * middle:  # straight lines on a new scale need no more
                continue
            for tails, allowance in (_NEAR, _FAR) if is_exponential else (_NEAR,):
                # An amount that has never been negative will not become so.
                beyond = max(end + tails * tail, values[0] / 10 if values[0] >= 0 else -math.inf)
                if beyond != end:
                    yield _Probe(name, end, beyond, allowance)


def _means(search: FormulaSearch, formula: TrialFormula, batch: Batch, offset: Array) -> Array:
    solution = formula.fit.solution
    assert solution is not None
    x = search.pool.encode(formula.terms, batch)
    if not solution.intercept:
        x += search.pool.encode.means[: len(x), None]
    linear = solution.predict(x.T) + offset
    return formula.scale.back(linear, formula.smear) if formula.scale else search.rows.family.link.mean(linear)


def _round_past(end: float, beyond: float) -> float:
    """Return a round number a little past the end, on the way to `beyond`."""
    step = 10.0 ** math.floor(math.log10(abs(beyond - end) / 4))
    return float(f"{(math.ceil if beyond > end else math.floor)(end / step) * step:.15g}")


@dataclass(frozen=True)
class StandIns:
    """For values on which an added term is undefined, the nearest that it knows or, for text, the commonest."""

    floors: Mapping[str, float]  # of the columns under a logarithm
    levels: Mapping[str, list[Any]]  # of the factors, the commonest first

    @classmethod
    def of(cls, pool: TermPool, terms: Terms) -> "StandIns":
        shapes = [term.shape for term in terms if term.shape and term not in pool.start]
        factors = {shape.column: pool.factors[shape.text] for shape in shapes if shape.text in pool.factors}
        return cls(
            {shape.column: pool.least[shape.column] for shape in shapes if shape.is_logarithm},
            {name: sorted(each.levels, key=each.counts.get, reverse=True) for name, each in factors.items()},
        )

    @property
    def columns(self) -> list[str]:
        return list({**self.floors, **self.levels})

    def spelled_as(self, names: Collection[str]) -> "StandIns":
        """Return the same for a table that may spell its headings differently."""
        floors = {find_name(name, names): floor for name, floor in self.floors.items()}
        return StandIns(floors, {find_name(name, names): levels for name, levels in self.levels.items()})

    def applied(self, batch: Batch) -> Batch:
        return _with(batch, {name: self.column(name, batch[name]) for name in self.columns})

    def count(self, name: str, column: Column) -> int:
        """Return how many of a column's values get a stand-in."""
        mended = self.column(name, column)
        if isinstance(column, Labels) and isinstance(mended, Labels):
            return int(np.append(np.not_equal(column.names, mended.names), False)[column.codes].sum())
        return int(np.count_nonzero(np.abs(np.subtract(mended, column, dtype=float)) > 0))

    def column(self, name: str, column: Column) -> Column:
        """Return a column's values with the stand-ins in place."""
        if isinstance(column, Labels) != isinstance(self.levels.get(name, [0])[0], str):
            return column  # of another kind than in training, which its reader will refuse
        if isinstance(column, Labels):
            known = set(self.levels[name])
            return replace(column, names=[level if level in known else self.levels[name][0] for level in column.names])
        if name not in self.levels:
            return np.where(column <= 0, self.floors[name], column)
        levels = np.sort(self.levels[name])
        return np.where(np.isnan(column), np.nan, levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, column)])


def _with(batch: Batch, columns: Mapping[str, Column]) -> Batch:
    if not columns:
        return batch
    return Batch(batch.size, {name: batch[name] for name in (*batch.columns, *batch.matrix_names)} | dict(columns))

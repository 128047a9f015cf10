"""Each column's effect in a fitted model, over its partial residuals (Larsen and McCleary, 1972).

All the terms of a column are drawn together, with the other columns at their medians or commonest levels (Breheny and
Burchett, 2017). An interaction is drawn as the effect of one column at a few values of the other.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial

import numpy as np

from rsquared.core.batch import Array, Batch, Column, Indices, Kind, Labels
from rsquared.core.covariance import critical_value
from rsquared.design.layout import Term
from rsquared.design.smooths import smooth_terms
from rsquared.design.variables import BadRow, Factor, as_levels, level_name
from rsquared.engine.forecast import Predictor
from rsquared.engine.passes.rows import Block
from rsquared.engine.random_sample import RandomSample
from rsquared.models.base import Model
from rsquared.models.linearisation import Covariance
from rsquared.results.pictures import Curve, Effect, EffectCurve, Effects

_MOST_CHARTS = 30
_MOST_ROWS, _MOST_BINNED = 1_000, 20_000
_MOST_LEVELS, _MOST_CURVES = 20, 4
_BINS = 12


def effects_of(model: Model, covariance: Covariance | None) -> Effects:
    """List the effects that can be drawn. Past a limit, those of the terms that move the fit least are left out."""
    layout = model.layout
    if model.classes or model.unbounded or not np.isfinite(model.estimates[1:]).any():
        return {}
    inputs = {term.name: _inputs(term) for term in layout.terms if term.positions}
    # A smooth has a chart of its own, and a variable made of several columns cannot be held at a typical value.
    barred = {name for term, *_ in smooth_terms(layout) for name in inputs[term.name]}
    for term in (term for term in layout.terms if term.positions):
        is_plain = len(term.variables) == len(term.positions) == 1 and not _has_factor(term)
        if not is_plain and not set(inputs[term.name]) <= model.rows.scan.dataset.fields.keys():
            barred |= set(inputs[term.name])
    wanted = [(name,) for names in inputs.values() for name in names] + [n for n in inputs.values() if len(n) == 2]
    wanted = [names for names in {frozenset(names): names for names in wanted}.values() if barred.isdisjoint(names)]
    if len(wanted) > _MOST_CHARTS:
        sizes = np.nan_to_num(model.estimates[1:]) ** 2 * model.column_squares
        moved = {frozenset(inputs[term.name]): sizes[term.positions].sum() for term in layout.terms if term.positions}
        kept = sorted(wanted, key=lambda names: -moved.get(frozenset(names), 0))[:_MOST_CHARTS]
        wanted = [names for names in wanted if names in kept]
    maker = _EffectMaker(model, covariance)
    return {":".join(names): partial(maker.effect, *names) for names in wanted}


def _inputs(term: Term) -> tuple[str, ...]:
    """Name each variable of a term by its column or, if it has several, by its own text."""
    columns = {text: set(variable.node.columns()) for text, variable in term.variables.items()}
    return tuple(dict.fromkeys(min(names) if len(names) == 1 else text for text, names in columns.items()))


def _has_factor(term: Term) -> bool:
    return any(isinstance(variable, Factor) for variable in term.variables.values())


class _EffectMaker:
    def __init__(self, model: Model, covariance: Covariance | None) -> None:
        self.model, self.covariance, self.layout = model, covariance, model.layout
        self.fields, self._slopes = model.rows.scan.dataset.fields, np.nan_to_num(model.estimates[1:])

    @cached_property
    def sample(self) -> RandomSample:
        return RandomSample.of(self.model.rows, _MOST_BINNED if self.model.family.is_binary else _MOST_ROWS, 0)

    @cached_property
    def residuals(self) -> tuple[Array, Array]:
        """The sampled rows' working residuals, and the weights that go with them."""
        model, block = self.model, self.sample.block
        linear = self.sample.values(model.rows, partial(_linear, model.fitted))
        errors = block.column(self.layout.response) - model.family.link.mean(linear)
        return errors / model.family.link.slope(linear), block.weighted(model.family.information(linear))

    def effect(self, name: str, by: str | None = None) -> Effect:
        if by is not None and self._is_discrete(name) and self._count(name) < self._count(by):
            name, by = by, name  # the one with more values runs along the axis
        terms = [term for term in self.layout.terms if not {name, by}.isdisjoint(_inputs(term))]
        positions = np.array([at for term in terms for at in term.positions], np.intp)
        encode = partial(self._encoded, positions)
        batch, every = self.sample.batch, np.arange(self.sample.batch.size)
        column = batch[name] if name in self.fields else self.sample.block.x[:, self.layout.columns[positions[0]]]
        own = {name: column} | ({by: batch[by]} if by else {})
        centre = encode(own).mean(axis=0)
        grid, x, places, levels = self._axis(name, column, lambda values: encode({name: values}))
        curves, shown = [], 0
        for label, row, near in self._values_of(by) if by else [("", 0, every)]:

            def contrasts(values: Column, row: int = row) -> Array:
                return encode({name: values} | ({by: batch[by][np.full(len(values), row)]} if by else {})) - centre

            near = near[np.isfinite(places[near])]
            shown += len(near)
            if len(near):
                # A curve is drawn only as far as its rows go, to the next point of the grid.
                span = slice(x.searchsorted(places[near].min(), "right") - 1, x.searchsorted(places[near].max()) + 1)
                mean = self._mean(x[span], contrasts(grid[span]), positions)
                dots = self._partial_residuals(places[near], contrasts(column[near]) @ self._slopes[positions], near)
                curves.append(EffectCurve(label, mean, dots))
        link, response = self.model.family.link.name, self.layout.response_name
        return Effect(
            column=name,
            by=by,
            levels=levels,
            dates=name in self.fields and self.fields[name].kind is Kind.DATE and not levels,
            curves=curves,
            scale=response if link == "identity" else f"{link}({response})",
            binned=self.model.family.is_binary,
            is_partial=shown < self.model.n,
        )

    def _encoded(self, positions: Indices, given: Mapping[str, Column]) -> Array:
        """Return some of the model's columns, for rows with these values and typical ones elsewhere."""
        values = next(iter(given.values()))
        if not given.keys() <= self.fields.keys():  # a term such as I(a / b), which is its own column
            return np.asarray(values)[:, None]
        columns = {name: self.sample.batch[name][np.full(len(values), row)] for name, row in self._typical.items()}
        wanted = [self.layout.columns[at] for at in positions]
        return self.model.rows.design.x_at(wanted, Batch(len(values), columns | dict(given)))

    @cached_property
    def _typical(self) -> dict[str, int]:
        """For each column, a sampled row that has its commonest level or its median."""
        names = self.layout.formula.predictor_columns()
        return {n: self._levels(n, 1)[0][1] if self._is_discrete(n) else self._quantile_row(n, 0.5) for n in names}

    def _quantile_row(self, name: str, share: float) -> int:
        order = np.argsort(np.asarray(self.sample.batch[name]), kind="stable")
        return int(order[int(share * (len(order) - 1))])

    def _is_discrete(self, name: str) -> bool:
        if name not in self.fields or isinstance(column := self.sample.batch[name], Labels):
            return name in self.fields
        nodes = [factor.node.bare() for factor in self.layout.factors]
        return any(node.kind == "name" and node.value == name for node in nodes) or len(np.unique(column)) <= 2

    def _count(self, name: str) -> float:
        """Count the values of a discrete column; any other has endless values."""
        return len(as_levels(self.sample.batch[name])[0]) if self._is_discrete(name) else math.inf

    def _levels(self, name: str, most: int) -> list[tuple[str, int, Indices]]:
        """List the commonest levels in their own order, each with its name, one of its rows, and them all."""
        values, codes = as_levels(self.sample.batch[name])
        field, counts = self.fields[name], np.bincount(codes)
        order = {level: i for i, level in enumerate(field.levels or ())}
        common = np.argsort(-counts, kind="stable")[:most].tolist()
        common.sort(key=lambda code: (order.get(values[code], 0), values[code]))
        rows = {code: np.flatnonzero(codes == code) for code in common}
        return [(level_name(values[code], field.kind), int(own[0]), own) for code, own in rows.items()]

    def _values_of(self, name: str) -> Sequence[tuple[str, int, Indices]]:
        """List a few values of the second column of an interaction, as `_levels` does, with the rows nearest each."""
        if isinstance(self.sample.batch[name], Labels) or len(self._levels(name, _MOST_CURVES + 1)) <= _MOST_CURVES:
            return self._levels(name, _MOST_CURVES)
        column, kind = np.asarray(self.sample.batch[name], float), self.fields[name].kind
        rows = list({column[row]: row for row in (self._quantile_row(name, q) for q in (0.1, 0.5, 0.9))}.values())
        rows = rows if len(rows) > 1 else [int(column.argmin()), int(column.argmax())]
        nearest = np.abs(column - column[rows, None]).argmin(axis=0)

        def label(v: float) -> str:
            return level_name(v, kind) if kind is Kind.DATE else f"{v:.4g}" if abs(v) < 1e3 else f"{v:.0f}"

        return [(label(column[row]), row, np.flatnonzero(nearest == i)) for i, row in enumerate(rows)]

    def _axis(
        self, name: str, column: Column, encode: Callable[[Array], Array]
    ) -> tuple[Column, Array, Array, list[str]]:
        """Return the values to draw the effect at, their places on the axis, the rows' places, and any levels."""
        if self._is_discrete(name):
            levels, places = self._levels(name, _MOST_LEVELS), np.full(len(column), np.nan)
            for place, (_, _, rows) in enumerate(levels):
                places[rows] = place
            grid = column[np.array([row for _, row, _ in levels])]
            return grid, np.arange(float(len(levels))), places, [label for label, *_ in levels]
        places = np.asarray(column, float)
        even = np.linspace(places.min(), places.max(), 120)
        try:
            encode(even)
        except BadRow:  # 1/x and log(x^2 − 1) have gaps between the rows
            even = np.unique(places)
        return even, even, places, []

    def _mean(self, x: Array, contrasts: Array, positions: Indices) -> Curve:
        effect, covariance = contrasts @ self._slopes[positions], self.covariance
        if covariance is None or not set(covariance.unjudged).isdisjoint((positions + 1).tolist()):
            return Curve(x, effect)
        margin = critical_value(0.95, covariance.df) * covariance.errors_of(contrasts, positions + 1)
        return Curve(x, effect, effect - margin, effect + margin)

    def _partial_residuals(self, x: Array, effect: Array, rows: Indices) -> Curve:
        residuals, weights = (each[rows] for each in self.residuals)
        if not self.model.family.is_binary:
            return Curve(x, effect + residuals)
        # Each bin holds as much of the information, and so of the rarer outcome.
        order = np.argsort(x, kind="stable")
        shares = np.cumsum(weights[order]) / weights.sum()
        edges = x[order][shares.searchsorted(np.arange(1, _BINS) / _BINS)]
        bins = np.unique(edges.searchsorted(x), return_inverse=True)[1]
        sums = np.array([np.bincount(bins, weights * values) for values in (1, x, effect + residuals)])
        return Curve(sums[1] / sums[0], sums[2] / sums[0])


def _linear(fitted: Predictor, block: Block) -> Array:
    return fitted(block).linear

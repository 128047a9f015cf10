"""The shapes that a column may take in a formula: itself, a logarithm, a bend, a spline or a factor."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rsquared.core.batch import Array
from rsquared.design.syntax import spelled

_BENDS = 10  # at the deciles
_BEND_CHARGE = 2.0
_SPLINES = (2, 4, 8)  # their knots are the median, the quartiles and the octiles, so each spans the one before
_ROWS_A_KNOT = 12
_MOST_LEVELS, _ROWS_A_LEVEL = 24, 4  # for a number to be tried as a factor


@dataclass(frozen=True)
class Shape:
    text: str  # as a formula writes it
    column: str
    spans: frozenset[str] = frozenset()  # the shapes that it makes redundant
    is_logarithm: bool = False
    search_charge: float = 0.0  # see `Move.search_charge`


def shapes_of(column: str, values: Array, least: float, curves_only: bool) -> list[Shape]:
    """List the shapes of a numeric column. `values` may be a sample, but `least` is the least of all its values."""
    name, ordered = spelled(column), np.sort(values)
    counts = np.diff(np.flatnonzero(np.diff(ordered, prepend=-np.inf, append=np.inf)))
    shapes = [Shape(name, column)]
    if len(counts) < 3:
        return shapes
    shapes += _splines(name, column, ordered, len(counts))
    if curves_only:
        return shapes
    if logarithm := logarithm_of(name, ordered, least):
        shapes.append(Shape(logarithm, column, is_logarithm=True))
    shapes += [Shape(f"pmax({name}, {knot:.15g})", column, search_charge=_BEND_CHARGE) for knot in _knots(ordered)]
    if len(counts) <= _MOST_LEVELS and counts.min() >= _ROWS_A_LEVEL:
        shapes.append(Shape(f"factor({name})", column, frozenset(shape.text for shape in shapes)))
    return shapes


def logarithm_of(name: str, values: Array, least: float) -> str | None:
    """Return the logarithm that suits a column, unless it would be undefined or all but straight."""
    if least > 0:
        return f"log({name})" if values.max() > 2 * least else None
    return f"log1p({name})" if least == 0 and values.max() > 4 else None


def _splines(name: str, column: str, ordered: Array, distinct: int) -> Iterator[Shape]:
    spans = frozenset([name])
    for df in _SPLINES:
        knots = np.arange(1, df) * (len(ordered) - 1) // df
        slack = len(ordered) // 50 + 1  # rows outside a sample may move a knot
        if distinct <= 2 * df or len(ordered) < _ROWS_A_KNOT * df or not np.diff(ordered[knots]).all():
            return
        if ordered[knots[0] - slack] == ordered[0] or ordered[knots[-1] + slack] == ordered[-1]:
            return
        yield Shape(text := f"ns({name}, df = {df})", column, spans)
        spans |= {text}


def _knots(ordered: Array) -> list[float]:
    """Return round numbers near some quantiles, each with enough rows on both sides."""
    near = ordered[np.arange(1, _BENDS) * (len(ordered) - 1) // _BENDS]
    if near[0] == near[-1]:
        return []
    step = max(np.median(np.diff(np.unique(near))), 1e-300)
    knots = np.unique(np.round(near, -math.floor(math.log10(step / 2)))) + 0.0
    below, above = np.searchsorted(ordered, knots), len(ordered) - np.searchsorted(ordered, knots, "right")
    return knots[np.minimum(below, above) >= _ROWS_A_KNOT // 2].tolist()

"""R² with its intervals: several measures of one model, or the same measures along a row of models."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from rsquared.render.chart import Axis, Chart, Dots, Intervals, Line, Mark, PointLabels, ReferenceLine, Tone
from rsquared.render.numbers import fixed
from rsquared.results.heldout import ModelResult

Limits = tuple[float, float]
_FLOOR = -1.0  # one wild figure must not flatten the rest


class LabelledR2(NamedTuple):
    name: str
    tone: Tone
    r2: float
    low: float = math.nan
    high: float = math.nan


def heldout_estimates(result: ModelResult) -> list[LabelledR2]:
    given = result.on_deviance().heldouts
    names = [f"Held-out, {heldout.description}" for heldout in given] if len(given) > 1 else ["Held-out"]
    return [LabelledR2(name, "main", h.r2, h.low, h.high) for name, h in zip(names, given, strict=False)]


def estimates_chart(
    estimates: Sequence[LabelledR2], caption: str, title: str = "How much is explained", measure: str = "R²"
) -> Chart:
    lowest = min((v for e in estimates for v in (e.r2, e.low) if math.isfinite(v)), default=0)
    left = max(min(lowest, 0), _FLOOR)
    marks: list[Mark] = [ReferenceLine(x=0, tone="quiet")]
    for place, estimate in enumerate(estimates):
        marks.append(Intervals([place], [max(estimate.low, 2 * _FLOOR)], [estimate.high], tone=estimate.tone))
        marks.append(Dots([estimate.r2], [place], tone=estimate.tone))
        if estimate.r2 < left:
            marks.append(PointLabels([left], [place - 0.25], ["← off the scale"], tone="quiet"))
    rows = Axis(names=[e.name for e in estimates], values=[fixed(e.r2).text for e in estimates])
    return Chart(title, Axis(measure, limits=(left - 0.03, 1.03)), rows, marks, caption)


def r2_lines(places: Sequence[float], models: Iterable[Sequence[float | None]]) -> tuple[list[Line], Limits, str]:
    """Draw each model's training, adjusted and held-out R² as lines, less any that is undefined throughout.

    Return them with what `scale_for` gives.
    """
    r2, adjusted, heldout = np.array(list(models), float).T.tolist()
    lines = [
        Line(places, r2, "marked", tone="quiet", label="Training"),
        Line(places, adjusted, "marked", tone="second", label="Adjusted"),
        Line(places, heldout, "marked", tone="main", label="Held-out"),
    ]
    return [line for line in lines if np.isfinite(line.y).any()], *scale_for(r2, [*adjusted, *heldout])


def scale_for(r2: Iterable[float], others: Iterable[float]) -> tuple[Limits, str]:
    """Choose limits that show the training figures and the rest, and say for the caption if some fall outside."""
    r2 = [value for value in r2 if math.isfinite(value)] or [0.0]
    values = [*r2, *(value for value in others if math.isfinite(value))]
    low, high = max(min(values), min(min(r2), 0) - 0.5), max(values)
    margin = 0.07 * (high - low) or 0.05
    cut = f" The scale stops at {fixed(low - margin, 1).text}; some figures are lower."
    return (low - margin, high + margin), cut if min(values) < low - margin else ""

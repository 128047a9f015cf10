"""The charts of each column's effect, and of each interaction."""

from collections.abc import Callable
from functools import partial

import numpy as np

from rsquared.render.chart import TONES, Axis, Band, Chart, Charts, Dots, Intervals, Line, Mark, Tone
from rsquared.results.pictures import Effect, EffectCurve, Effects


def effect_charts(effects: Effects) -> Charts:
    return {f"effect:{name}": partial(_chart, effect) for name, effect in effects.items()}


def _chart(compute: Callable[[], Effect]) -> Chart:
    effect, marks = compute(), []
    count = len(effect.curves)
    for i, (curve, tone) in enumerate(zip(effect.curves, TONES, strict=False)):
        dots = tone if effect.by and not effect.levels else "quiet"
        if effect.levels:
            shift, jitter = 0.8 * (i + 0.5) / count - 0.4, 0 if effect.binned else 0.5 / count
            marks += _level_marks(curve, tone, dots, shift, jitter)
        else:
            marks += _curve_marks(curve, tone, dots)
    change = Axis(f"Change in {effect.scale}", limits=_limits(effect))
    title = f"{effect.column}, by {effect.by}" if effect.by else f"The effect of {effect.column}"
    if effect.levels:
        return Chart(title, change, Axis(names=effect.levels), marks, _caption(effect))
    return Chart(title, Axis(effect.column, "date" if effect.dates else "linear"), change, marks, _caption(effect))


def _curve_marks(curve: EffectCurve, tone: Tone, dots: Tone) -> list[Mark]:
    mean, residuals = curve.mean, curve.residuals
    line = Line(mean.x, mean.y, "plain" if tone == "main" else "dashed", tone=tone, label=curve.label)
    band = [Band(mean.x, mean.low, mean.high, tone=tone)] if len(mean.low) else []
    return [Dots(residuals.x, residuals.y, faint=True, tone=dots), *band, line]


def _level_marks(curve: EffectCurve, tone: Tone, dots: Tone, shift: float, jitter: float) -> list[Mark]:
    mean, residuals = curve.mean, curve.residuals
    scattered = residuals.x + shift + jitter * (np.arange(len(residuals.x)) * 0.618034 % 1 - 0.5)
    intervals = [Intervals(mean.x + shift, mean.low, mean.high, tone=tone)] if len(mean.low) else []
    estimates = Dots(mean.y, mean.x + shift, tone=tone, label=curve.label)
    return [Dots(residuals.y, scattered, faint=True, tone=dots), *intervals, estimates]


def _limits(effect: Effect) -> tuple[float | None, float | None]:
    """Keep a few wild residuals from flattening the effect."""
    dots = np.concatenate([curve.residuals.y for curve in effect.curves])
    values = np.concatenate([*(curve.mean.y for curve in effect.curves), np.quantile(dots, [0.02, 0.98])])
    low, high = values.min() - 0.6 * np.ptp(values), values.max() + 0.6 * np.ptp(values)
    return (float(low) if dots.min() < low else None, float(high) if dots.max() > high else None)


def _caption(effect: Effect) -> str:
    sentences = ["Other columns are held at typical values."]
    if effect.by:
        sentences.append(f"Each colour is a value of {effect.by}; with no interaction, they would keep in step.")
    if len(effect.curves[0].mean.low):
        sentences.append("Lines are 95% intervals." if effect.levels else "The band is a 95% interval.")
    dots = "means of partial residuals" if effect.binned else "partial residuals"
    sentences.append(f"Faint dots are {dots}: the effect, plus what the model misses.")
    if effect.is_partial or _limits(effect) != (None, None):
        sentences.append("Not every row is shown.")
    return " ".join(sentences)

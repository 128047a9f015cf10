"""The charts of a fit."""

import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from rsquared.core.families import FAMILIES
from rsquared.render.chart import TONES, Axis, Band, Chart, Charts, Dots, Line, Mark, ReferenceLine, only_some
from rsquared.render.charts.effects import effect_charts
from rsquared.render.charts.grouped import grouped_charts
from rsquared.render.charts.r2 import LabelledR2, estimates_chart, heldout_estimates
from rsquared.render.charts.rows import density_key, prediction_charts, residuals_chart, scatter_marks
from rsquared.results.fit import Fit
from rsquared.results.fit_parts import PseudoR2, Shrinkage, SmoothTerm

if TYPE_CHECKING:
    from rsquared.analysis.fit.pictures import ModelPictures

_MOST_PATHS = 60
_STRENGTH = Axis("Strength of the penalty", "log")


def charts(result: Fit) -> Charts:
    pictures, pseudo = result._row_wise.pictures, result.pseudo_r2
    found: Charts = {}
    if pseudo and not math.isnan(pseudo.deviance):
        found["r2"] = partial(_deviance_r2, result, pseudo)
    elif not math.isnan(result.r2):
        found["r2"] = partial(_r2, result)
    found |= grouped_charts(result)
    if pictures.sole_predictor:
        found["curve"] = partial(_curve, pictures, result.response)
    found |= {smooth.term: partial(_smooth, result, smooth) for smooth in result.smooths}
    found |= _penalty_charts(result, result.penalty) if result.penalty else {}
    found |= prediction_charts(pictures, "each class" if result.classes else result.response, "Fitted value")
    if result.classes:  # the residuals of classes have no scale to draw
        return {kind: found[kind] for kind in ("r2", "actual") if kind in found}
    if pseudo:
        found["residuals"] = partial(_glm_residuals, result)
    if FAMILIES[result.family].is_binary:  # two stripes, of which calibration tells more
        del found["residuals"]
    if result.errors and result.sigma > 0:
        if not pseudo:  # nothing says that a GLM's errors are normal
            found["qq"] = partial(_normal_quantiles, pictures)
        found["leverage"] = partial(_leverage, pictures)
    return found if pictures.sole_predictor else found | effect_charts(pictures.effects)


def _r2(result: Fit) -> Chart:
    estimates = [
        LabelledR2("Training", "quiet", result.r2),
        LabelledR2("Adjusted", "second", result.adj_r2, result.adj_low, result.adj_high),
        *heldout_estimates(result),
    ]
    caption = "Lines are 95% intervals. Adjusted R² estimates what these terms explain in the population."
    unseen = " Held-out R² is what to expect of this fit on new rows." if result.heldout else ""
    return estimates_chart(estimates, caption + unseen)


def _curve(pictures: "ModelPictures", response: str) -> Chart:
    fitted = pictures.curve
    mean, single, scatter = fitted.mean, fitted.single, fitted.scatter
    marks = [*scatter_marks(scatter, named=0), Line(mean.x, mean.y, tone="second", label="Fit")]
    caption = "The model's prediction, over the rows."
    if np.isfinite(mean.low).any():
        marks.append(Band(mean.x, mean.low, mean.high, tone="second", label="Mean"))
        caption += " The band is the 95% interval for the mean."
    if np.isfinite(single.low).any():
        marks.append(Band(single.x, single.low, single.high, tone="quiet", label="New row"))
        caption += " The wider one is for a single new row."
    if scatter.binary:
        marks.append(Dots(scatter.trend.x, scatter.trend.y, label="Observed rate"))
    x = Axis(fitted.column, "date" if fitted.dates else "linear")
    return Chart("The fitted curve", x, Axis(response), marks, caption + density_key(scatter))


def _normal_quantiles(pictures: "ModelPictures") -> Chart:
    points = pictures.normal_quantiles
    marks = [Dots(points.x, points.y, faint=True), ReferenceLine(0, 0, tone="ink", label="Normal errors")]
    caption = "Ends that peel away from the line mean skewed or heavy-tailed errors, and less trust in the intervals."
    return Chart("Normal Q-Q", Axis("Normal quantile"), Axis("Standardised residual"), marks, caption)


def _leverage(pictures: "ModelPictures") -> Chart:
    scatter = pictures.leverage
    marks: list[Mark] = [*scatter_marks(scatter), ReferenceLine(y=0, tone="ink")]
    low, high = 1.15 * min(scatter.y_range[0], -2), 1.15 * max(scatter.y_range[1], 2)
    contour = pictures.cooks_contour
    if contour.y[-1] < 0.8 * max(-low, high):
        marks.append(Line(contour.x, contour.y, "dashed", tone="second", label="Cook's distance 0.5"))
        marks.append(Line(contour.x, -contour.y, "dashed", tone="second"))
    caption = f"Rows far right and far from 0 pull the fit most; the strongest are named.{density_key(scatter)}"
    x, y = (Axis("Leverage", limits=(0, 1.06 * scatter.x_range[1])), Axis("Standardised residual", limits=(low, high)))
    return Chart("Influence", x, y, marks, caption)


def _deviance_r2(result: Fit, pseudo: PseudoR2) -> Chart:
    estimates = [LabelledR2("Training", "quiet", pseudo.deviance), *heldout_estimates(result)]
    unseen = " The held-out figure, with its 95% interval, is what to expect on new rows." if result.heldout else ""
    caption = f"The share of the deviance of a constant prediction that the model removes.{unseen}"
    return estimates_chart(estimates, caption, measure="Deviance R²")


def _glm_residuals(result: Fit) -> Chart:
    chart = residuals_chart(result._row_wise.pictures, "Fitted value")
    spread = f"The spread of {result.family} errors changes with the fitted value"
    return replace(chart, caption=f"{spread}, so look at the local mean: it should stay near 0.")


def _smooth(result: Fit, smooth: SmoothTerm) -> Chart:
    effect, margin = np.array(smooth.effect), 2 * np.array(smooth.se)
    marks = [
        ReferenceLine(y=0, tone="ink"),
        Line(smooth.x, effect, label="Effect"),
        Band(smooth.x, effect - margin, effect + margin, label="± 2 SE"),
    ]
    scale = result.response if result.link == "identity" else f"{result.link}({result.response})"
    caption = f"With the other terms held still. Its effective df is {smooth.edf:.1f}; a straight line's is 1."
    return Chart(f"The curve {smooth.term}", Axis(smooth.variable), Axis(f"Change in {scale}"), marks, caption)


def _penalty_charts(result: Fit, penalty: Shrinkage) -> Charts:
    found: Charts = {"path": partial(_path, result, penalty)} if penalty.scales else {}
    return found | {"tuning": partial(_tuning, result, penalty)} if penalty.path else found


def _path(result: Fit, penalty: Shrinkage) -> Chart:
    strengths, path = [step.strength for step in penalty.path], [step.slopes for step in penalty.path]
    if not penalty.tuned:
        strengths = (penalty.strength * np.geomspace(100, 0.01, 21)).tolist()
        path = list(map(penalty._slopes_at, strengths))
    slopes = (np.array(path) * penalty.scales).T
    rows = result.coefficients[-len(slopes) :]
    sizes = np.abs([row.estimate for row in rows]) * penalty.scales
    order = np.lexsort((-np.abs(slopes).max(axis=1), -sizes))[:_MOST_PATHS].tolist()
    marks: list[Mark] = [Line(strengths, slopes[at], "thin", tone="quiet") for at in order[len(TONES) :]]
    marks += [
        Line(strengths, slopes[at], "plain" if tone == "main" else "dashed", tone=tone, label=rows[at].term)
        for at, tone in zip(order, TONES, strict=False)
    ]
    marks.append(ReferenceLine(x=penalty.strength, tone="ink", label="Chosen" if penalty.tuned else "Given"))
    some = only_some("largest", len(order), len(slopes))
    caption = f"A stronger penalty shrinks the slopes. The largest in this fit are named.{some}"
    y = Axis("Slope per standard deviation" if penalty.standardise else "Slope")
    return Chart("The path of the slopes", _STRENGTH, y, marks, caption)


def _tuning(result: Fit, penalty: Shrinkage) -> Chart:
    errors = Line([step.strength for step in penalty.path], [step.error for step in penalty.path])
    y = Axis("Mean squared error" if result.pseudo_r2 is None else "Mean deviance")
    caption = "The error on the tuning folds. Too weak a penalty fits noise; too strong a one misses signal."
    marks = [errors, ReferenceLine(x=penalty.strength, tone="ink", label="Chosen")]
    return Chart("Choosing the strength", _STRENGTH, y, marks, caption)

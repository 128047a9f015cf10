"""The charts of absorbed effects and of mixed models."""

from functools import cache, partial
from typing import Any

import numpy as np

from rsquared.render.chart import Axis, Band, Chart, Charts, Dots, Intervals, Line, Mark, ReferenceLine
from rsquared.render.charts.r2 import LabelledR2, estimates_chart, heldout_estimates
from rsquared.render.views.grouped import groupings_of, on_within, training_within
from rsquared.results.fit import Fit

_MOST_NAMED = 40  # levels
_MOST_CHARTS = 6


def grouped_charts(result: Fit) -> Charts:
    """Return the chart of R², and one of the levels' effects for each grouping and term."""
    if not (result.absorbed or result.random_effects):
        return {}
    found: Charts = {"r2": partial(_within_r2 if result.absorbed else _mixed_r2, result)}
    effects = cache(result.effects)
    each = [(row.grouping, row.term) for row in result.random_effects] or [(r.grouping, "") for r in result.absorbed]
    for at, (grouping, term) in enumerate(each[:_MOST_CHARTS]):
        kind = f"effects:{grouping}" if term in ("", "(Intercept)") else f"effects:{grouping}:{term}"
        found[kind if at else "effects"] = partial(_effects, effects, grouping, term)
    return found


def _within_r2(result: Fit) -> Chart:
    within, overall, what = training_within(result)
    estimates = [LabelledR2("Within, training", "quiet", within)]
    heldout = result.heldout and result.heldout.on_deviance()
    if result.pseudo_r2 and heldout and heldout.deviance_r2 is None:
        heldout = None
    if heldout:
        own = on_within(heldout)
        estimates.append(LabelledR2("Within, held-out", "main", own.r2, own.low, own.high))
    estimates.append(LabelledR2("With effects, training", "quiet", overall))
    if heldout:
        estimates.append(LabelledR2("With effects, held-out", "second", heldout.r2, heldout.low, heldout.high))
    caption = f"Within R² is the terms' share of the {what} that the effects of {groupings_of(result)} leave."
    return estimates_chart(estimates, f"{caption} Lines are 95% intervals.")


def _mixed_r2(result: Fit) -> Chart:
    marginal = LabelledR2("Marginal", "quiet", result.r2_marginal)
    estimates = [marginal, LabelledR2("Conditional", "second", result.r2_conditional), *heldout_estimates(result)]
    scales = f" They are on the {result.link} scale, and held-out figures are by deviance." if result.pseudo_r2 else ""
    caption = f"Marginal R² is the fixed terms' share; conditional R² adds the groups'.{scales}"
    return estimates_chart(estimates, f"{caption} Lines are 95% intervals.")


def _effects(effects: Any, grouping: str, term: str) -> Chart:
    table = effects().filter(grouping=grouping, **({"term": term} if term else {})).sort("estimate", descending=True)
    values = table["estimate"].to_numpy()
    margins = 1.96 * table["se"].to_numpy() if term else np.full(len(values), np.nan)
    what = "Effect" if term in ("", "(Intercept)") else f"Slope of {term}"
    axis = Axis(f"{what}, less the average" if term else what)
    caption = "Each level's own estimate."
    if term:
        caption = "Each level's predicted effect, which is shrunk towards 0, with its 95% interval."
    if len(values) <= _MOST_NAMED:
        places = np.arange(len(values))
        marks: list[Mark] = [Intervals(places, values - margins, values + margins), Dots(values, places)]
        marks += [ReferenceLine(x=0, tone="quiet")] if term else []
        return Chart(f"{what} by {grouping}", axis, Axis(names=table["level"].to_list()), marks, caption)
    shown = np.unique(np.linspace(0, len(values) - 1, 1_000).astype(int))
    values, margins = values[::-1][shown], margins[::-1][shown]
    marks = [Line(shown + 1, values)]
    if term:
        marks += [Band(shown + 1, values - margins, values + margins), ReferenceLine(y=0, tone="quiet")]
    return Chart(f"{what} by {grouping}", Axis(f"Rank of {grouping}", "whole"), axis, marks, caption)

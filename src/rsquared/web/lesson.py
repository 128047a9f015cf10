"""The three R² of a fit, and how they have moved over the models that the user has tried."""

import json
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from rsquared.render import html
from rsquared.render.chart import Axis, Chart, Tone
from rsquared.render.charts.r2 import r2_lines
from rsquared.render.numbers import fixed
from rsquared.results.fit import Fit

_MOST_SHOWN = 20  # models


class TriedModel(NamedTuple):
    """What the page keeps of a fit, as JSON, and sends back with each question."""

    response: str
    family: str
    measure: str
    n: int
    training: float
    adjusted: float
    heldout: float


def models_tried(records: Sequence[str], fit: Fit) -> list[TriedModel]:
    """List the earlier models whose R² measures the same thing as this fit's, and then this one."""
    heldout = fit.heldout.on_deviance().r2 if fit.heldout else math.nan
    figures = (fit.pseudo_r2.deviance, math.nan) if fit.pseudo_r2 else (fit.r2, fit.adj_r2)
    measure = "deviance R²" if fit.pseudo_r2 else "R²"
    latest = TriedModel(
        fit.response, fit.family, measure, int(fit.n), *(round(each, 9) for each in (*figures, heldout))
    )
    is_repeat = list(records[-1:]) == [json.dumps(latest)]
    earlier = [TriedModel(*json.loads(record)) for record in (records[:-1] if is_repeat else records)]
    return [*(each for each in earlier if (each.response, each.family) == (fit.response, fit.family)), latest]


def scores(fit: Fit, tried: Sequence[TriedModel]) -> dict[str, Any]:
    """Describe the page's bars, each with its change from the model before."""
    now, before = tried[-1], tried[-2] if len(tried) > 1 else None
    bars = [_bar("Training", "quiet", now.training, before and before.training, "On the rows that it was fitted to.")]
    if not fit.pseudo_r2:
        bars.append(_bar("Adjusted", "second", now.adjusted, before and before.adjusted, "Less what chance explains."))
    for heldout in fit.heldouts:
        old = before.heldout if before and heldout is fit.heldout else None
        bars.append(_bar("Held-out", "main", heldout.on_deviance().r2, old, f"On unseen rows: {heldout.description}."))
    return {"measure": now.measure, "bars": bars, "record": json.dumps(now)}


def trail(tried: Sequence[TriedModel]) -> str:
    """Draw the three R² along the latest models, if there are at least two."""
    if len(tried) < 2:
        return ""
    places, shown = range(1, len(tried) + 1)[-_MOST_SHOWN:], tried[-_MOST_SHOWN:]
    lines, limits, caption = r2_lines(places, ((each.training, each.adjusted, each.heldout) for each in shown))
    if len({each.n for each in shown}) > 1:
        caption += " These models did not all use the same rows. Compare puts two on the same rows."
    x, y = Axis("Model, in the order tried", "whole"), Axis(shown[-1].measure, limits=limits)
    chart = Chart("The models you have tried", x, y, lines, caption.strip())
    return str(html.figure(chart, "trail"))


def _bar(name: str, tone: Tone, r2: float, before: Any, meaning: str) -> dict[str, Any]:
    change = math.nan if before is None else r2 - before
    return {
        "name": name,
        "tone": tone,
        "text": fixed(r2).text,
        "length": float(r2) if r2 > 0 else 0.0,
        "change": fixed(change, sign="+").text.replace("+0.000", "±0.000") if math.isfinite(change) else "",
        "meaning": meaning,
    }

"""The charts of a search for a better formula."""

import math
from functools import partial
from itertools import accumulate

from rsquared.render.chart import Axis, Bars, Chart, Charts, Intervals, Mark, ReferenceLine
from rsquared.render.charts.effects import effect_charts
from rsquared.render.numbers import fixed
from rsquared.render.views.improve import measure_of
from rsquared.results.heldout import HeldOut
from rsquared.results.improve import Improvement


def charts(result: Improvement) -> Charts:
    found: Charts = {}
    if result.start and result.heldout and not math.isnan(result.start.r2):
        found["steps"] = partial(_steps, result, result.start.on_deviance(), result.heldout.on_deviance())
    return found | effect_charts(result._recommended.effects)


def _steps(result: Improvement, start: HeldOut, heldout: HeldOut) -> Chart:
    """Draw a waterfall: the start, each step from where the last ended, the result, and the ceiling."""
    gains = [step.gain for step in result.steps]
    wholes = {0: ("Your model", start), len(gains) + 1: ("After the search", heldout)}
    if result.ceiling:
        wholes[len(gains) + 2] = (str(result.ceiling_model).capitalize(), result.ceiling.on_deviance())
    rows = {at: (name, fixed(figure.r2).text) for at, (name, figure) in wholes.items()}
    rows |= {at: (step.change, fixed(step.gain, sign="+").text) for at, step in enumerate(result.steps, 1)}
    names, values = zip(*(rows[at] for at in sorted(rows)), strict=True)
    lengths = [wholes[at][1].r2 if at in wholes else 0 for at in range(len(rows))]
    figures = [figure for _, figure in wholes.values()]
    marks: list[Mark] = [
        Bars(lengths, faint=True),
        Bars([0, *gains], starts=[0, *accumulate([start.r2, *gains])][:-1], tone="second"),
        Intervals(list(wholes), [figure.low for figure in figures], [figure.high for figure in figures]),
    ]
    caption = "All figures are on rows held out, and lines are 95% intervals."
    if result.ceiling:
        marks.append(ReferenceLine(x=figures[-1].r2, tone="ink", label="Flexible model"))
        caption += " The flexible model is a benchmark, not a bound."
    x = Axis(measure_of(result), limits=(max(min(0, *lengths), -1), 1))
    title = "From your model to the ceiling" if result.ceiling else "What each change adds"
    return Chart(title, x, Axis(names=names, values=values), marks, caption)

"""The charts of a set of predictions, or of those of several outputs."""

import math
from functools import partial

from rsquared.render.chart import Chart, Charts, only_some
from rsquared.render.charts.r2 import LabelledR2, estimates_chart
from rsquared.render.charts.rows import prediction_charts
from rsquared.render.numbers import significant
from rsquared.results.score import Score, Scores

_MOST_ROWS = 30


def charts(result: Score | Scores) -> Charts:
    if isinstance(result, Scores):
        return _outputs(result)
    found: Charts = {} if math.isnan(result.r2) else {"r2": partial(_r2, result)}
    if result._pictures is not None:
        found |= prediction_charts(result._pictures, result.actual, result.predicted)
    if result.groups:
        found["groups"] = partial(_groups, result)
    return found


def _r2(result: Score) -> Chart:
    estimates = [LabelledR2("Predictions", "main", result.r2, result.low, result.high)]
    if every := result.all_rows:
        predicted = LabelledR2(f"The {result.n:,} predicted", "quiet", result.r2, result.low, result.high)
        estimates = [LabelledR2(f"All {every.n:,} rows", "main", every.r2, every.low, every.high), predicted]
    if result.adj_r2 is not None:
        estimates.append(LabelledR2("Adjusted", "second", result.adj_r2))
    if base := result.baseline:
        estimates.append(LabelledR2(f"Against {significant(base.value).text}", "third", base.r2, base.low, base.high))
    caption = "The line is the 95% interval. 1 is perfect, and 0 is no better than the mean."
    return estimates_chart(estimates, caption)


def _groups(result: Score) -> Chart:
    largest = sorted(result.groups, key=lambda group: -group.n)[:_MOST_ROWS]
    largest.sort(key=lambda group: math.inf if math.isnan(group.r2) else -group.r2)
    estimates = [LabelledR2(group.group, "main", group.r2, group.low, group.high) for group in largest]
    some = only_some("largest", len(largest), len(result.groups))
    return estimates_chart(estimates, f"Each group against its own mean, with 95% intervals.{some}", f"By {result.by}")


def _outputs(result: Scores) -> Charts:
    scored = [(output.actual, output.all_rows or output) for output in result.outputs]
    shown = [LabelledR2(name, "main", s.r2, s.low, s.high) for name, s in scored if not math.isnan(s.r2)][:_MOST_ROWS]
    caption = f"Lines are 95% intervals.{only_some('first', len(shown), len(scored))}"
    return {"r2": partial(estimates_chart, shown, caption, "How much of each output is explained")} if shown else {}

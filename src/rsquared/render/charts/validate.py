"""The charts of a model from another library."""

import math
from functools import partial

from rsquared.render.chart import Chart, Charts
from rsquared.render.charts.r2 import LabelledR2, estimates_chart, heldout_estimates
from rsquared.render.charts.rows import prediction_charts
from rsquared.results.validate import Validated


def charts(result: Validated) -> Charts:
    found: Charts = {} if math.isnan(result.r2) else {"r2": partial(_r2, result)}
    return found | prediction_charts(result._row_wise.pictures, result.response, "Fitted value")


def _r2(result: Validated) -> Chart:
    estimates = [LabelledR2("Training", "quiet", result.r2), *heldout_estimates(result)]
    caption = "Held-out R², shown with its 95% interval, is what to expect on new rows."
    return estimates_chart(estimates, caption)

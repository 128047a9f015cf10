"""The interval for the population R², which adjusted R² estimates."""

import math
from collections.abc import Callable

import numpy as np

from rsquared.analysis.validation.scoring import PairedLosses
from rsquared.engine.assess import training_losses
from rsquared.engine.plans import Forward, LeaveOneOut
from rsquared.models.base import Model


def adjusted_interval(
    model: Model, losses: PairedLosses | None, check_rss: Callable[[float], None]
) -> tuple[float, float]:
    """It comes from the squared residuals, in the groups or the order of time by which the rows were held out.

    Held-out errors would not do: a row of high leverage has a huge one, however well the population's line fits it.
    """
    if not model.leaves_one_out or math.isnan(model.adj_r2):
        return math.nan, math.nan
    training = losses.assessment.training if losses else None
    if training is None:
        plan = losses.plan if losses else LeaveOneOut(model.rows)
        # A forward plan's blocks cover only the later half, but every row has a residual.
        units = plan.time.runs(plan.rows.scan) if isinstance(plan, Forward) else plan.units
        training = training_losses(plan.rows, model, model.mean_model(plan), units)
        check_rss(float(training.totals[0]))
    low, high = np.clip(training.r2_bounds(0, 1, max(model.df - 1, 0), model.adj_r2), 0, 1).tolist()
    return low, high

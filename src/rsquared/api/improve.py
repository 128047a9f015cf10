"""`improve`: is this R² good, and what would raise it?"""

from typing import Any

from rsquared.analysis.improve.assemble import improve_model
from rsquared.api.keywords import takes_options
from rsquared.api.opening import open_study
from rsquared.models.spec import ModelSpec
from rsquared.options.table import ImproveOptions, ModelOptions
from rsquared.results.improve import Improvement


@takes_options
def improve(formula: Any, data: Any, **options: Any) -> Improvement:
    """Search for a formula that predicts better, score it honestly, and set it beside a flexible model.

    Call it as `improve(formula, data)` or `improve(X, y)`, for least squares or a GLM without a penalty. The search
    tries a logarithm or root of the response, curves and bends, numbers as factors, two-way interactions, the table's
    other columns, and dropping terms. To keep a column out, subtract it: "y ~ x - z". `heldout` repeats the whole
    search without each of 10 folds, and `start` is the starting model on the same rows. If the search does hardly
    better there, `steps` is empty and `formula` is the starting one. `predict` is on the response's own scale.

    >>> import rsquared as rs
    >>> result = rs.improve("mpg ~ horsepower + weight + year", "example:auto", ceiling=False)
    >>> round(result.start.r2, 1), round(result.heldout.r2, 1)
    (0.8, 0.9)
    """
    model_options, asked = ModelOptions.among(options), ImproveOptions.among(options)
    study = open_study(formula, data, options)
    with study.threading():
        return improve_model(study, ModelSpec.of(study.layouts[0], model_options), asked)

"""`fit`: how good is this model?"""

from dataclasses import replace
from typing import Any

from rsquared.analysis.fit.assemble import assemble_fit
from rsquared.api.keywords import takes_options
from rsquared.api.opening import open_study
from rsquared.models.spec import ModelSpec
from rsquared.options.table import FitOptions, ModelOptions
from rsquared.results.fit import Fit


@takes_options
def fit(formula: Any, data: Any = None, **options: Any) -> Fit:
    """Fit a regression, and give its training, adjusted and held-out R².

    Call it as `fit(formula, data)`, with R's notation and a path or a table, as `fit(X, y)`, or with a fitted
    statsmodels model alone. R² is 1 − RSS/TSS with TSS about the mean, even without an intercept. Held-out R² is
    exact leave-one-out for least squares and from 10 folds for other models, unless an option says otherwise.
    A response of text with two values is binomial, and the later of them is the success. With arrays, `test` is
    `(X_test, y_test)`. `s(x)` in a formula is a curve whose smoothness is chosen from the data. Rows with a gap in a
    column that is used are dropped; that, and any statistic that is undefined and so NaN, is explained in `notes`.

    >>> import rsquared as rs
    >>> result = rs.fit("Salary ~ .", "example:hitters")
    >>> round(result.r2, 3), round(result.adj_r2, 3), round(result.heldout.r2, 3)
    (0.546, 0.511, 0.422)
    >>> result = rs.fit("default ~ balance", "example:default")
    >>> result.family, round(result.pseudo_r2.deviance, 2), round(result.heldout.deviance_r2, 2)
    ('binomial', 0.45, 0.45)
    """
    if data is None:
        from rsquared.api.statsmodels_fits import open_fitted

        study, spec, notes = open_fitted(formula, options)
    else:
        model_options = ModelOptions.among(options)
        study, notes = open_study(formula, data, options), []
        spec = ModelSpec.of(study.layouts[0], model_options)
    with study.threading():
        result = assemble_fit(study, spec)
    result.notes.extend(notes)
    new_rows = FitOptions.among(options).predict
    return result if new_rows is None else replace(result, predictions=result.predict(new_rows))

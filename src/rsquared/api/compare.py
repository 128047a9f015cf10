"""`compare`: is the bigger model better?"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from rsquared.analysis.compare import ladders
from rsquared.analysis.compare.assemble import compare_models
from rsquared.analysis.compare.proposals import proposals
from rsquared.api.keywords import takes_options
from rsquared.api.opening import open_table
from rsquared.engine.computed import WithNoise
from rsquared.errors import OptionError
from rsquared.options.table import CompareOptions, ModelOptions
from rsquared.results.compare import Comparison


@takes_options
def compare(formulas: str | Sequence[Any], data: Any, **options: Any) -> Comparison:
    """Judge several models on the same rows and folds, and recommend one.

    The recommended model is the simplest whose held-out error is within one paired standard error of the
    lowest (more, in a series); with `cv=None` it is the one with the lowest BIC. A formula such as "+ age"
    or "- hip" changes the one before it. Models of log(y) or sqrt(y) are scored on y when others explain y;
    other differences in the response are refused.

    Kinds can be mixed. Give a model options of its own, as in "y ~ x, penalty=lasso" or `("y ~ x", {"penalty":
    "lasso"})`, or a scikit-learn estimator, as in `("y ~ x", Ridge())`. Without a formula, either takes the one
    before. GLMs of one family are ranked by held-out deviance, and any other mix by held-out squared error.

    >>> import rsquared as rs
    >>> result = rs.compare("mpg", "example:auto", degrees="horsepower:1-10")
    >>> result.models[result.recommended].formula
    'mpg ~ poly(horsepower, 2)'
    """
    listed = [formulas] if isinstance(formulas, str) or not isinstance(formulas, Iterable) else list(formulas)
    asked, shared = CompareOptions.among(options), ModelOptions.among(options)
    degrees, noise = asked.degrees, asked.noise
    source, settings, mapper = open_table(data, options)
    if noise is not None:
        junk = ladders.noise_names(noise, source.names)
        listed += [f"+ {name}" for name in junk]
        source = WithNoise(source, junk, settings.seed)
        test = settings.test and WithNoise(settings.test, junk, settings.seed, 1)
        settings = replace(settings, test=test, reserved=tuple(junk))
    models = proposals(listed, shared, source.names)
    if degrees is None:
        labelled = {f"model {i}": model for i, model in enumerate(models, 1)}
    elif len(models) == 1:
        ladder = ladders.by_degree(models[0].formula, degrees, source.names)
        labelled = {label: replace(models[0], formula=text) for label, text in ladder.items()}
    else:
        raise OptionError("`--degrees` builds the models from one formula, so give only one, and no `--noise`.")
    if len(labelled) < 2:
        raise OptionError("compare needs two models or more: add a formula, `--degrees` or `--noise`.")
    result = compare_models(labelled, source, settings, mapper)
    return result if asked.estimates is None else _showing(result, asked.estimates)


def _showing(result: Comparison, estimates: str) -> Comparison:
    if estimates == "ratios" and not all(model._ratio_name for model in result.models):
        raise OptionError("`--estimates ratios` needs every model to have the logit or the log link.")
    if estimates == "beta" and all(math.isnan(row.beta) for table in result.coefficients for row in table):
        raise OptionError("`--estimates beta` is for slopes of a normal response. For a GLM, try `--estimates ratios`.")
    return replace(result, _estimates=estimates)

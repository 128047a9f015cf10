"""`select`: which variables should stay?"""

from typing import Any

from rsquared.analysis.select import select_terms
from rsquared.api.keywords import takes_options
from rsquared.api.opening import open_study
from rsquared.models.spec import spec_for_subsets
from rsquared.options.table import FamilyOptions, SelectOptions
from rsquared.results.select import Select


@takes_options
def select(formula: Any, data: Any, **options: Any) -> Select:
    """Find the best subset of terms of every size, choose one, and say what to expect of it on new rows.

    Call it as `select(formula, data)` or `select(X, y)`. The best subset of a size is the one with the least
    RSS or, for a GLM, deviance. A factor's columns move together, and an interaction enters only with its main
    effects. `heldout` repeats both the search and the choice of size without each of 10 folds, so it is not
    flattered by them. `chosen` is empty when no term beats the mean. Terms may be collinear, and may outnumber
    the rows.

    The criterion "heldout", the default, takes the simplest size within a standard error of the lowest held-out
    error. Without validation the default is "bic", or "ebic" if the candidates together fit every row. The folds
    together get as much budget again. When it runs out, or on Ctrl-C, the result holds the best subsets found and
    `exact` is False. Forward and backward search are quicker, but may miss the best subsets.

    >>> import rsquared as rs
    >>> result = rs.select("Salary ~ .", "example:hitters", cv=None)
    >>> result.chosen
    ['AtBat', 'Hits', 'Walks', 'CRBI', 'Division', 'PutOuts']
    >>> result.by_size[1].terms, round(result.by_size[1].r2, 3)
    (['Hits', 'CRBI'], 0.425)
    """
    asked = SelectOptions.among(options)
    study = open_study(formula, data, options)
    spec = spec_for_subsets(study.layouts[0], FamilyOptions.among(options), "select")
    with study.threading():
        return select_terms(study, spec, asked)

"""`shares`: what is each variable worth?"""

from typing import Any

from rsquared.analysis.shares import share_out
from rsquared.api.keywords import takes_options
from rsquared.api.opening import open_study
from rsquared.models.spec import spec_for_subsets
from rsquared.options.table import FamilyOptions, SharesOptions
from rsquared.results.shares import Shares


@takes_options
def shares(formula: Any, data: Any, **options: Any) -> Shares:
    """Share out a model's R², or a GLM's deviance R², among its terms.

    Call it as `shares(formula, data)` or `shares(X, y)`. A term's share is its Shapley (LMG) value: its gain
    in R², averaged over every order in which the terms could enter, with interactions after their main
    effects. Shares are never negative and sum to R². A factor is one term, and copies of a column share
    equally. Beyond 24 terms the orders are sampled, `exact` is False and each share has an `error`.

    `together` is `{"bill": ["bill_length_mm", "bill_depth_mm"]}`, or a list of lists. `bootstrap=True` means 1,000
    samples. They are of rows, of whole groups with `group`, or of blocks of neighbouring rows with `time`.

    >>> import rsquared as rs
    >>> result = rs.shares("body_mass_g ~ flipper_length_mm + species + sex", "example:penguins")
    >>> [(row.term, round(row.share, 3), round(row.unique, 3)) for row in result.terms]
    [('flipper_length_mm', 0.384, 0.02), ('species', 0.36, 0.061), ('sex', 0.123, 0.08)]
    """
    asked = SharesOptions.among(options)
    study = open_study(formula, data, options)
    spec = spec_for_subsets(study.layouts[0], FamilyOptions.among(options), "shares")
    with study.threading():
        return share_out(study, spec, asked.together or (), asked.bootstrap)

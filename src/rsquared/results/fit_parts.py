"""The tables and records within the result of `fit`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rsquared.results.record import Record, Records


@dataclass(frozen=True)
class Coefficient(Record):
    """A row of the coefficient table. Its figures are all NaN for a column that is aliased or unbounded."""

    term: str
    estimate: float
    se: float
    t: float
    p: float
    ci_low: float
    ci_high: float
    beta: float  # the estimate with the column and the response each scaled to a standard deviation of 1
    vif: float
    se_classical: float
    df: float  # of t, as Satterthwaite has it for a mixed model; infinite where `t` is a z statistic
    _absence: str = field(default="aliased", repr=False, kw_only=True)  # why there is no estimate, if there is none
    _is_slope: bool = field(default=True, repr=False, kw_only=True)  # and not an intercept or a cut point
    _wide_factor: str = field(default="", repr=False, kw_only=True)  # if its term is too long to print


@dataclass(frozen=True)
class AnovaRow(Record):
    """A term's sum of squares given the terms before it, as in R's anova()."""

    term: str
    df: int
    ss: float
    ms: float
    f: float
    p: float
    gvif: float


@dataclass(frozen=True)
class TermTest(Record):
    """What a term adds to all the others that do not contain it. With robust errors the test is Wald's."""

    term: str
    df: int
    drop: float  # in RSS or deviance; NaN with robust errors
    f: float
    lr: float  # χ², in place of F for a family with no dispersion
    p: float


@dataclass(frozen=True, kw_only=True)
class PseudoR2(Record):
    """On the training rows. The null model has an intercept and any offset; ℓ is a log-likelihood."""

    deviance: float  # 1 − deviance / null deviance
    mcfadden: float  # 1 − ℓ/ℓ₀
    mcfadden_adj: float  # 1 − (ℓ − df)/ℓ₀
    cox_snell: float  # 1 − exp(2(ℓ₀ − ℓ)/n)
    nagelkerke: float  # Cox-Snell / (1 − exp(2ℓ₀/n))
    tjur: float  # the mean fitted probability of successes less that of failures
    efron: float  # 1 − RSS/TSS, which is `r2`
    mckelvey_zavoina: float  # v/(v + π²/3), or v/(v + 1) for probit; v is the linear predictor's variance
    deviance_within: float = math.nan  # against the absorbed effects alone, if there are any


@dataclass(frozen=True, kw_only=True)
class TuningStep(Record):
    strength: float
    error: float  # on the tuning folds: the mean squared error or, for a GLM, the mean deviance
    slopes: list[float]  # from all the rows, in the order of `coefficients` after the intercept


@dataclass(frozen=True, kw_only=True)
class Shrinkage(Record):
    name: str  # "ridge", "lasso" or "elastic-net"
    strength: float
    l1_ratio: float
    standardise: bool
    tuned: bool
    nonzero: int  # slopes
    scales: list[float]  # what each column was divided by, so slope × scale is what is penalised
    path: Records[TuningStep]  # strongest first; empty unless tuned
    _slopes_at: Callable[[float], Any] = field(compare=False, repr=False)  # fits again with another strength


@dataclass(frozen=True, kw_only=True)
class SmoothTerm(Record):
    term: str
    variable: str
    edf: float  # 1 is a straight line
    strength: float  # the multiple of ∫f″², with x in its own units, that is added to the deviance
    k: int  # the size of its basis, counting the constant; edf is below it
    knots: list[float]
    # The curve on a grid, on the scale of the link and averaging 0 over the rows.
    x: list[float]
    effect: list[float]
    se: list[float]


@dataclass(frozen=True)
class Ratio(Record):
    """exp(coefficient): what one more unit multiplies the odds, the rate or the mean by."""

    term: str
    ratio: float
    ci_low: float
    ci_high: float

    @classmethod
    def of(cls, row: Coefficient) -> "Ratio":
        with np.errstate(over="ignore"):
            return cls(row.term, *np.exp([row.estimate, row.ci_low, row.ci_high]).tolist())


@dataclass(frozen=True)
class AbsorbedEffect(Record):
    grouping: str
    levels: int  # among the rows used


@dataclass(frozen=True)
class RandomEffect(Record):
    """How much an intercept or a slope varies from level to level of a grouping."""

    grouping: str
    levels: int
    term: str
    variance: float
    sd: float
    correlations: dict[str, float]  # with the earlier effects of the same term

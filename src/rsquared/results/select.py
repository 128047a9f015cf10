"""Which terms should stay."""

import math
from dataclasses import dataclass, replace
from typing import Self

from rsquared.results.heldout import ModelResult
from rsquared.results.record import Record, Records


@dataclass(frozen=True, kw_only=True)
class Subset(Record):
    size: int  # in terms: a factor is one
    terms: list[str]  # in the formula's order
    rank: int  # coefficients, with the intercept
    rss: float
    r2: float
    adj_r2: float
    deviance: float  # which for least squares is the RSS
    deviance_r2: float  # NaN for least squares
    cp: float
    aic: float
    bic: float
    heldout_r2: float | None = None  # of searching for this size in each fold; None without validation
    heldout_deviance_r2: float | None = None  # the same, for a GLM
    exact: bool  # no subset of this size has a lower deviance


@dataclass(frozen=True, kw_only=True)
class CandidateTerm(Record):
    term: str
    chosen: bool
    frequency: float | None  # the share of folds whose own search and choice took it


@dataclass(frozen=True, kw_only=True, repr=False)
class Select(ModelResult):
    """`r2`, `adj_r2` and `formula` are the chosen model's. `heldout` is that of the whole procedure."""

    _view = "select"

    family: str
    link: str
    search: str
    criterion: str
    exact: bool
    keep: list[str]
    chosen: list[str]
    formula: str
    r2: float
    adj_r2: float
    deviance_r2: float  # NaN for least squares
    heldout_r2_all: float | None = None  # of the model with every term
    heldout_deviance_r2_all: float | None = None
    repeats: int  # the sets of folds over which that and the sizes' held-out R² are averaged
    _allows_for_series: bool  # the choice also had to pass what an unrelated series would gain
    by_size: Records[Subset]
    candidates: Records[CandidateTerm]  # every term, in the formula's order

    def on_deviance(self) -> Self:
        """Return the result with a GLM's deviance R² in the place of each R²."""
        if math.isnan(self.deviance_r2):
            return self
        sizes = (replace(s, r2=s.deviance_r2, adj_r2=math.nan, heldout_r2=s.heldout_deviance_r2) for s in self.by_size)
        result = replace(super().on_deviance(), r2=self.deviance_r2, adj_r2=math.nan, by_size=Records(sizes))
        return replace(result, heldout_r2_all=self.heldout_deviance_r2_all)

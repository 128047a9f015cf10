"""What each term is worth."""

from dataclasses import dataclass, replace
from typing import Self

from rsquared.results.fit_parts import PseudoR2
from rsquared.results.heldout import ModelResult
from rsquared.results.record import Record, Records


@dataclass(frozen=True, kw_only=True)
class Share(Record):
    term: str
    members: list[str]  # the formula's terms that it stands for
    share: float  # of R², on R²'s scale: the shares sum to it
    fraction: float  # share / R²
    alone: float  # its R² when it enters first
    unique: float  # what it adds when it enters last
    partial_r: float  # signed for one column; for several, the root of the partial R²; NaN for a GLM
    part_r: float  # the root of `unique`, signed likewise
    error: float  # 95% margin from sampling the orders; 0 when exact
    low: float | None  # 95% bootstrap interval for the share
    high: float | None


@dataclass(frozen=True, kw_only=True, repr=False)
class Shares(ModelResult):
    """`heldout` is that of the model with every term."""

    _view = "shares"

    formula: str
    family: str
    link: str
    r2: float
    adj_r2: float
    pseudo_r2: PseudoR2 | None  # for a GLM, whose shares are of the deviance R² there
    exact: bool
    bootstrap: int  # samples drawn
    resampled: str | None  # what was drawn: "rows", "groups of ..." or "blocks of time"
    terms: Records[Share]  # in the formula's order

    def on_deviance(self) -> Self:
        """Return the result with a GLM's deviance R² in the place of each R²."""
        return replace(super().on_deviance(), r2=self.pseudo_r2.deviance) if self.pseudo_r2 else self

"""How a model does on rows that it has not seen."""

import math
from dataclasses import dataclass, field, replace
from typing import Self, final

from rsquared.results.record import Record, Result


@final
@dataclass(frozen=True, kw_only=True)
class HeldOut(Record):
    method: str  # "loo", "kfold", "folds", "group", "time" or "test"
    description: str
    n: int  # rows scored
    r2: float  # 1 − pooled loss / that of the training rows' mean
    low: float
    high: float
    rmse: float
    predicted_r2: float  # 1 − pooled loss / TSS of the rows scored
    mean_fold_r2: float | None = None  # what other tools print for folds; not a fair summary
    r2_vs_last: float | None = None  # in time order: against the previous row's response, not the mean
    group: str | None = None  # the column whose groups were held out whole
    series: bool = False  # the rows were found to be a series, and the interval is the wider one for that
    # For a GLM: 1 − pooled deviance / that of the training rows' intercept, with any offset.
    deviance_r2: float | None = None
    deviance_low: float | None = None
    deviance_high: float | None = None
    # For a yes-or-no response, from the pooled held-out probabilities.
    auc: float | None = None
    brier: float | None = None
    calibration_slope: float | None = None
    # With absorbed effects: the same two, against a fit of those effects alone.
    r2_within: float | None = None
    within_low: float | None = None
    within_high: float | None = None
    deviance_within: float | None = None
    deviance_within_low: float | None = None
    deviance_within_high: float | None = None
    _changes_answer: bool = field(default=False, compare=False, repr=False)  # for a figure that rests on a guess

    def on_deviance(self) -> "HeldOut":
        """Return the record with a GLM's deviance figures in the place of those from squared error."""
        if self.deviance_r2 is None or self.deviance_low is None or self.deviance_high is None:
            return self
        return replace(self, r2=self.deviance_r2, low=self.deviance_low, high=self.deviance_high)

    def leading(self) -> tuple[str, float]:
        """Return the name and the value of the figure that a report leads with."""
        figures = {
            "within deviance R²": self.deviance_within,
            "within R²": self.r2_within,
            "deviance R²": self.deviance_r2,
        }
        known = ((name, value) for name, value in figures.items() if value is not None and not math.isnan(value))
        return next(known, ("R²", self.r2))


@dataclass(frozen=True, kw_only=True, repr=False)
class ModelResult(Result):
    """What the results about one model share: its rows, and how it does on those that it has not seen."""

    response: str
    n: int
    n_dropped: int
    weights: str | None
    seed: int
    heldout: HeldOut | None
    heldout_ordered: HeldOut | None  # forward in row order, if the rows look to be in time order
    heldout_grouped: HeldOut | None  # on new groups, if the rows look to come in groups

    @property
    def heldouts(self) -> list[HeldOut]:
        """Those of the three held-out records that there are."""
        return [each for each in (self.heldout, self.heldout_ordered, self.heldout_grouped) if each]

    def on_deviance(self) -> Self:
        """Return the result with each held-out record `on_deviance`."""
        names = ("heldout", "heldout_ordered", "heldout_grouped")
        return replace(self, **{name: each.on_deviance() for name in names if (each := getattr(self, name))})

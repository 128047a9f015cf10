"""The result of `improve`."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from rsquared.results.heldout import HeldOut, ModelResult
from rsquared.results.predictions import Predictions
from rsquared.results.record import Record, Records
from rsquared.saving import records_inputs

if TYPE_CHECKING:
    from rsquared.analysis.improve.final_model import FinalModel


@dataclass(frozen=True, kw_only=True)
class FormulaStep(Record):
    change: str  # such as "+ log(age)", "- height" or "log(price) as the response"
    gain: float  # its part of the whole gain, given the steps before it
    replaces: list[str]  # what it takes the place of


@dataclass(frozen=True)
class Finding(Record):
    """Something besides the formula that bears on the figure. `code` is stable, and says what `value` is."""

    code: str
    message: str
    value: float
    rows: list[int] = field(default_factory=list)  # that it is about, counted from 1


@dataclass(frozen=True, kw_only=True, repr=False)
class Improvement(ModelResult):
    """All figures are on the scale of the starting model's response. For a GLM, gains are in deviance R².

    `heldout` is that of the whole search, made again without each fold.
    """

    _view = "improve"

    formula: str  # the starting formula, if nothing beats it
    start_formula: str
    family: str
    link: str
    n_searched: int  # fewer than `n` if the search saw a sample
    start: HeldOut | None
    gain: float | None  # of `heldout` over `start`, with its paired 95% interval
    gain_low: float | None
    gain_high: float | None
    ceiling: HeldOut | None = None
    ceiling_model: str | None = None  # "boosting" or "extra trees", whichever did better
    n_ceiling: int | None = None  # the rows that it learnt from
    steps: Records[FormulaStep]
    findings: Records[Finding]
    _recommended: "FinalModel" = field(compare=False)

    @records_inputs
    def predict(self, data: Any, *, level: float = 0.95) -> Predictions:
        """Predictions by `formula` for new rows, on the response's own scale, with intervals as for `fit`."""
        return self._recommended.predict(data, level)

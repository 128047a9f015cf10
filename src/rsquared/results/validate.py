"""The result of `validate`."""

from dataclasses import dataclass, field
from typing import Any

from rsquared.results.heldout import HeldOut, ModelResult


@dataclass(frozen=True, kw_only=True, repr=False)
class Validated(ModelResult):
    _view = "validate"

    estimator: str
    r2: float
    rmse: float
    heldout: HeldOut
    _row_wise: Any = field(compare=False)

    @property
    def heldout_predictions(self) -> Any:
        """Each used row's prediction by a fit that had not seen it; NaN for a row that was not scored."""
        return self._row_wise.column("heldout")

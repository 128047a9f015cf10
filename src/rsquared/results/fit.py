"""The result of `fit`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar

from numpy.typing import NDArray

from rsquared.results.fit_parts import (
    AbsorbedEffect,
    AnovaRow,
    Coefficient,
    PseudoR2,
    RandomEffect,
    Ratio,
    Shrinkage,
    SmoothTerm,
    TermTest,
)
from rsquared.results.heldout import ModelResult
from rsquared.results.predictions import Predictions
from rsquared.results.record import Records
from rsquared.saving import records_inputs

if TYPE_CHECKING:
    import polars as pl

    from rsquared.analysis.fit.follow_ups import FollowUps


@dataclass(frozen=True, kw_only=True, repr=False)
class Fit(ModelResult):
    """`coefficients` leaves out the columns of smooths. A field that does not apply to the kind is NaN or empty."""

    _view = "fit"
    _derived: ClassVar[tuple[str, ...]] = ("adj_low", "adj_high", "durbin_watson", "hc3", "ratios")

    formula: str
    kind: str  # such as "least squares", "logistic", "lasso" or "Poisson GAM"
    family: str
    link: str
    success: str | None  # the value of a text response that counts as 1
    intercept: bool  # also when the columns span a constant, as those of 0 + group do
    rank: int
    df: float  # with the intercept; effective, under a penalty or with smooths
    df_model: float
    df_residual: float
    r2: float
    adj_r2: float
    r2_uncentered: float
    r2_chance: float = math.nan
    rss: float
    tss: float
    rmse: float
    adj_rmse: float  # sigma, for weights that average 1
    sigma: float
    deviance: float
    null_deviance: float
    dispersion: float  # Pearson's
    # The test of all the slopes: F if the family has a dispersion, else χ². Unless errors are classical, it is Wald's.
    f: float = math.nan
    f_p: float = math.nan
    lr: float = math.nan
    lr_p: float = math.nan
    loglik: float
    aic: float
    bic: float
    errors: str | None  # "classical", "hc3", "cluster" or "newey-west"; None under a penalty
    cluster: list[str]
    lags: int | None
    df_errors: float  # of t, and of F's denominator; infinite where `t` is a z statistic
    coefficients: Records[Coefficient]
    anova: Records[AnovaRow] = field(default_factory=Records)
    theta: float = math.nan  # the negative binomial's; infinite where the fit is Poisson
    classes: list[str] = field(default_factory=list)  # of an ordinal or multinomial response, in order
    pseudo_r2: PseudoR2 | None = None
    penalty: Shrinkage | None = None
    smoothing: str | None = None  # what chose the smoothness: "gcv" or "reml"
    smooths: Records[SmoothTerm] = field(default_factory=Records)
    # With absorbed effects: against the effects alone, in place of the mean.
    r2_within: float = math.nan
    adj_r2_within: float = math.nan
    absorbed: Records[AbsorbedEffect] = field(default_factory=Records)
    # For a mixed model.
    r2_marginal: float = math.nan
    r2_conditional: float = math.nan
    icc: float = math.nan
    variances: dict[str, Any] = field(default_factory=dict)  # by grouping and effect, and "residual"
    random_effects: Records[RandomEffect] = field(default_factory=Records)
    singular: bool | None = None
    reml: bool | None = None
    predictions: Predictions | None = None
    _ratio_name: str | None
    _term_tests: Callable[[], Records[TermTest]] = field(compare=False)
    _row_wise: "FollowUps" = field(compare=False)  # what takes another pass, and so waits until it is asked for

    @property
    def adj_low(self) -> float:
        """With `adj_high`, the 95% interval for the population R²."""
        return self._row_wise.adjusted_interval[0]

    @property
    def adj_high(self) -> float:
        return self._row_wise.adjusted_interval[1]

    @property
    def hc3(self) -> bool:
        return self.errors == "hc3"

    @property
    def ratios(self) -> Records[Ratio]:
        """Odds ratios for a logistic model, ratios of rates or means under a log link, and otherwise none."""
        return Records(map(Ratio.of, self.coefficients if self._ratio_name else []))

    @cached_property
    def term_tests(self) -> Records[TermTest]:
        """Type II tests of whole terms, from a fit each. Empty under a penalty, with smooths or past 200 terms."""
        return self._term_tests()

    @property
    def durbin_watson(self) -> float:
        return self._row_wise.durbin_watson()

    @property
    def residual_quartiles(self) -> list[float]:
        """The least, the three quartiles and the greatest of √weight × residual, as R's summary prints."""
        return self._row_wise.residual_quartiles()

    @property
    def fitted(self) -> NDArray[Any]:
        """One value for each row used, as are `residuals`, `leverage` and `cooks_distance`."""
        return self._row_wise.column("fitted")

    @property
    def residuals(self) -> NDArray[Any]:
        return self._row_wise.column("residual")

    @property
    def leverage(self) -> NDArray[Any]:
        return self._row_wise.column("leverage")

    @property
    def cooks_distance(self) -> NDArray[Any]:
        return self._row_wise.column("cooks_distance")

    @property
    def heldout_predictions(self) -> NDArray[Any]:
        """Each row's prediction by a fit that had not seen it; NaN for a row that was not scored."""
        return self._row_wise.column("heldout")

    def rows(self) -> "pl.DataFrame":
        """All the per-row values as a table. `row` counts the input's rows from 1."""
        import polars as pl

        return pl.concat(map(pl.DataFrame, self._row_wise.chunks())).fill_nan(None)

    def save_rows(self, path: str | PathLike[str]) -> None:
        """Write `rows()` to a .csv or .parquet file, without holding them all in memory."""
        from rsquared.render.row_files import save_rows

        save_rows(self._row_wise.chunks, path, self._inputs)

    def effects(self) -> "pl.DataFrame":
        """Return each level's absorbed effect, or its predicted random effects, as a table."""
        import polars as pl

        return pl.DataFrame(self._row_wise.group_effects())

    def save_effects(self, path: str | PathLike[str]) -> None:
        """Write `effects()` to a .csv or .parquet file."""
        from rsquared.render.row_files import save_rows

        effects = self._row_wise.group_effects()
        save_rows(lambda: iter([effects]), path, self._inputs)

    @records_inputs
    def predict(self, data: Any, *, level: float = 0.95) -> Predictions:
        """Predictions for new rows, given as for `fit`, with intervals for the mean and for a single row."""
        return self._row_wise.predict(data, level)

"""The result of `score`."""

from dataclasses import dataclass, field

from rsquared.results.pictures import Pictures
from rsquared.results.record import Record, Records, Result


@dataclass(frozen=True, kw_only=True)
class Figures(Record):
    """How close some predictions are, on the rows that have one."""

    n: int
    r2: float
    low: float
    high: float
    rss: float
    tss: float
    rmse: float
    mae: float
    bias: float  # the mean of predicted less actual
    squared_correlation: float
    explained_variance: float  # R² with the bias taken out


@dataclass(frozen=True, kw_only=True)
class GroupScore(Figures):
    """Each group is measured against its own mean."""

    group: str


@dataclass(frozen=True, kw_only=True)
class AgainstBaseline(Record):
    """R² against a given value, such as the training rows' mean: 1 − RSS/Σ(actual − value)²."""

    value: float
    r2: float
    low: float
    high: float


@dataclass(frozen=True)
class AllRows(Record):
    """The score on every row with an actual value, their mean standing in for each missing prediction."""

    n: int
    n_missing: int
    r2: float
    low: float
    high: float
    rmse: float
    _rss: float = field(repr=False)
    _tss: float = field(repr=False)


@dataclass(frozen=True, kw_only=True, repr=False)
class Score(Result, Figures):
    _view = "score"

    actual: str
    predicted: str
    n_dropped: int
    weights: str | None = None
    group: str | None = None  # the columns by which rows depend on each other, for the intervals
    time: str | None = None
    all_rows: AllRows | None = None  # if some predictions are missing
    # If the actual values are yes or no, and the predictions are probabilities.
    auc: float | None = None
    brier: float | None = None
    calibration_slope: float | None = None
    passed: bool | None = None  # whether `overall_r2` reaches `min_r2`
    p: int | None = None
    adj_r2: float | None = None
    baseline: AgainstBaseline | None = None
    by: str | None = None
    groups: Records[GroupScore] = field(default_factory=Records)
    _pictures: Pictures | None = field(default=None, compare=False)

    @property
    def overall_r2(self) -> float:
        """The R² that leaving rows unpredicted cannot raise."""
        return (self.all_rows or self).r2


@dataclass(frozen=True, kw_only=True, repr=False)
class Scores(Result):
    """The scores of several outputs, each on its own rows."""

    _view = "score"

    r2: float  # the mean of their `overall_r2`
    r2_weighted: float  # by each output's sum of squares, which suits outputs in one unit
    passed: bool | None = None  # whether every output reaches `min_r2`
    outputs: Records[Score]

"""The options of the questions that take a formula or predictions, and which question takes which."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from rsquared.core.families import FAMILIES, LINKS
from rsquared.errors import OptionError
from rsquared.options.declaring import Options, checked_count, choice, count, option, positive, switch
from rsquared.options.track import TrackOptions
from rsquared.wording import listed, quoted

MOST_MODELS = 51  # in one comparison
PENALTIES = {"ridge": 0.0, "lasso": 1.0, "elastic-net": 0.5}  # each with its L1 ratio
_WEIGHTS = "Precision weights. A row of weight 0 counts nowhere."
_CLUSTER = "Make the passes over files on this Dask cluster."


@dataclass(frozen=True)
class FamilyOptions(Options):
    """How the response is distributed."""

    family: str | None = choice(
        FAMILIES,
        "The response's distribution",
        spellings={
            "logistic": "binomial",
            "normal": "gaussian",
            "negbin": "negative-binomial",
            "quasipoisson": "quasi-poisson",
            "quasibinomial": "quasi-binomial",
        },
    )
    link: str | None = choice(LINKS, "The family's link")


@dataclass(frozen=True)
class ModelOptions(FamilyOptions):
    """Which kind of model to fit."""

    penalty: str | None = choice(
        PENALTIES, "Shrink the slopes", spellings={"elasticnet": "elastic-net", "elastic_net": "elastic-net"}
    )
    strength: float | None = positive("The penalty's strength, as scikit-learn's alpha. By default it is tuned.")
    l1_ratio: float | None = positive("The lasso's share in an elastic net. The default is 0.5.", most=1)
    standardise: bool = switch("Put the penalty on unscaled columns.", True)
    smoothing: str | None = choice(("gcv", "reml"), "What chooses the smoothness of s() terms")
    reml: bool = switch("Use maximum likelihood, not REML, in a Gaussian mixed model.", True)

    def check_together(self) -> None:
        if self.penalty is None and (self.strength is not None or not self.standardise):
            raise OptionError("`--strength` and `--no-standardise` belong to a penalty. Add `--penalty`.")
        if self.l1_ratio is not None and self.penalty != "elastic-net":
            raise OptionError("`--l1-ratio` belongs to `--penalty elastic-net`.")


def _clusters(flag: str, given: Any) -> tuple[Any, ...]:
    """Return one or two columns, each as a name or as a value for each row."""
    several = isinstance(given, list | tuple) and all(hasattr(each, "__len__") for each in given)
    if several and len(given) <= 2:
        return tuple(given)
    if several and len(given) == len(set(map(str, given))):
        raise OptionError(f"`{flag}` takes one column or two, not {len(given):,}.")
    return () if given is None else (given,)


@dataclass(frozen=True)
class ErrorOptions(Options):
    """Which standard errors to give. With none of these, the data decides."""

    classical: bool = switch("Use the textbook's standard errors, whatever the residuals show.")
    hc3: bool = switch("Use standard errors that allow unequal spread.")
    cluster: tuple[Any, ...] = option(
        "COLUMN", "Cluster the standard errors by one column, or by two.", (), repeatable=True, check=_clusters
    )
    lags: int | None = count(0, "Use Newey-West standard errors with this many lags.")

    @property
    def given(self) -> list[str]:
        """The flags of those that are set."""
        chosen = {"classical": self.classical, "hc3": self.hc3, "cluster": self.cluster, "lags": self.lags is not None}
        return [f"`--{name}`" for name, value in chosen.items() if value]

    def check_together(self) -> None:
        if len(self.given) > 1:
            raise OptionError(f"{listed(self.given)} each choose the standard errors. Keep one.")


def _cv(flag: str, given: Any) -> str | int | None:
    if hasattr(given, "get_n_splits"):
        raise OptionError("A scikit-learn splitter is for validate. Here, pass a number as cv, or labels as folds.")
    cv = (int(given) if given.isdecimal() else given.lower()) if isinstance(given, str) else given
    if cv is None or cv is False or (isinstance(cv, str) and cv in ("none", "auto", "loo")):
        return cv if cv in ("auto", "loo") else None
    if not isinstance(cv, Integral) or int(cv) < 2:
        raise OptionError(f'`{flag}` is "loo", "none" or a number of folds from 2 up, not {quoted(given)}.')
    return int(cv)


def _test(flag: str, given: Any) -> str:
    if not (isinstance(given, str) and given.strip()):
        raise OptionError(f'`{flag}` is a test written as text, such as "price < 5000".')
    return given


@dataclass(frozen=True)
class RowOptions(Options):
    """How much each row counts, and which rows are held out. In Python, a column may also be a value for each row."""

    weights: Any = option("COLUMN", _WEIGHTS)
    frequencies: Any = option("COLUMN", "Counts of identical rows. The result is that of the rows written out.")
    where: str | None = option(
        "TEST", "Use only the rows that pass a test, such as 'price < 5000 & row != 12'.", check=_test
    )
    gaps: str = choice(("drop", "fill"), "What to do with rows that have gaps in their predictors", "drop")
    cv: str | int | None = option(
        "loo|K|none", "Hold out each row, K random folds, or nothing. The default is loo or 10.", "auto", check=_cv
    )
    folds: Any = option("COLUMN", "Hold out the folds that this column labels.")
    group: Any = option("COLUMN", "Hold out whole groups, such as subjects.")
    time: Any = option("COLUMN", "Predict later rows from earlier ones.")
    test: Any = option("FILE", "Score on these other rows, given as the data is.")
    seed: int = count(0, "Settles the random folds. The default is 0.", 0)
    client: Any = option("ADDRESS", _CLUSTER, flag="--scheduler")

    def check_one_way(self, has_shifts: bool) -> None:
        """Refuse two ways to hold rows out. With lag() or diff(), `time` and `group` may serve only to order rows."""
        only_order = has_shifts and (self.cv is None or self.test is not None)
        ways = [f"`--{name}`" for name in ("folds", "time", "test") if getattr(self, name) is not None]
        ways = [way for way in ways if not (only_order and way == "`--time`")]
        if self.group and not has_shifts and (self.time is not None or self.test is not None or self.cv is None):
            ways.append("`--group`")
        if self.cv != "auto" and ways:
            ways.append(f"`--cv {self.cv or 'none'}`")
        if len(ways) > 1:
            raise OptionError(f"{listed(ways)} each say which rows to hold out. Choose one.")


@dataclass(frozen=True)
class FitOptions(Options):
    predict: Any = option("FILE", "Predict these new rows, with intervals.")


@dataclass(frozen=True)
class ImproveOptions(Options):
    ceiling: bool = switch("Skip the flexible model, which takes most of the time.", True)


@dataclass(frozen=True)
class CompareOptions(Options):
    degrees: Any = option("COLUMN:1-10", 'One model for each degree of polynomial, as in "horsepower:1-10".')
    noise: int | None = count(
        1, "Add this many junk predictors to the last model, one at a time.", most=MOST_MODELS - 1
    )
    estimates: str | None = choice(
        ("raw", "beta", "ratios"),
        "Show the models side by side, with these coefficients",
        spellings={"ratio": "ratios"},
    )


@dataclass(frozen=True)
class SelectOptions(Options):
    keep: Any = option("TERMS", 'Terms that every subset holds, as in "a + b".', repeatable=True)
    max_size: int | None = count(1, "The most terms in a subset, counting those kept.")
    search: str = choice(("exact", "forward", "backward"), "How to search", "exact")
    criterion: str | None = choice(("heldout", "adj_r2", "cp", "aic", "bic", "ebic"), "What chooses the size")
    budget: float = positive("Stop the exact search after this many billion operations. The default is 40.", 40, 1e9)


def _baseline(flag: str, given: Any) -> float:
    if not (isinstance(given, Real) and abs(float(given)) < 1e140):
        raise OptionError(f"`{flag}` is a number, the training rows' mean, not {quoted(given)}.")
    return float(given)


def _keys(flag: str, given: Any) -> tuple[str, ...]:
    names = tuple(given) if isinstance(given, list | tuple) else () if given is None else (given,)
    if not all(isinstance(name, str) for name in names):
        raise OptionError(f"`{flag}` names a column that both tables have, or a list of them.")
    return names


def _least_r2(flag: str, given: Any) -> float:
    if not (isinstance(given, Real) and -1e300 < float(given) <= 1):
        raise OptionError(f"`{flag}` is a number up to 1, such as 0.8, not {quoted(given)}.")
    return float(given)


@dataclass(frozen=True)
class ScoreOptions(Options):
    p: int | None = count(0, "How many predictors the model has, for adjusted R² on its own rows.", metavar="COUNT")
    by: Any = option("COLUMN", "Score each group too.")
    group: Any = option("COLUMN", "Make the intervals allow for groups of like rows, such as subjects.")
    time: Any = option("COLUMN", "Make the intervals allow for a series in this order.")
    baseline: float | None = option(
        "MEAN", "Also measure against the training rows' mean.", type=float, check=_baseline
    )
    truth: Any = option("FILE", "Take the actual values from this other table, joined on a key.")
    on: tuple[str, ...] = option("COLUMN", "The key that both tables have.", (), repeatable=True, check=_keys)
    min_r2: float | None = option(
        "R2", "The least R² that passes. Below it, the command's exit status is 1.", type=float, check=_least_r2
    )
    weights: Any = option("COLUMN", _WEIGHTS)
    client: Any = option("ADDRESS", _CLUSTER, flag="--scheduler")

    def check_together(self) -> None:
        if (self.truth is None) == bool(self.on):
            raise OptionError(
                "`--truth` and `--on` go together: the table of actual values, and the key to join it by."
            )


def _samples(flag: str, given: Any) -> int:
    return 1_000 if given is True else checked_count(flag, given, 100, 100_000) if given else 0


@dataclass(frozen=True)
class SharesOptions(Options):
    together: Any = option("[NAME=]TERMS", "Terms that count as one.", repeatable=True)
    bootstrap: int = option(
        "N", "Give 95% intervals from this many samples, such as 1000.", 0, type=int, check=_samples
    )


# The keywords of each call, the flags of its command and the fields of its form. All also take `ReadOptions`.
OPTIONS_OF: dict[str, tuple[type[Options], ...]] = {
    "fit": (ModelOptions, ErrorOptions, FitOptions, RowOptions),
    "improve": (ImproveOptions, FamilyOptions, ErrorOptions, RowOptions),
    "score": (ScoreOptions,),
    "compare": (CompareOptions, ModelOptions, ErrorOptions, RowOptions),
    "select": (SelectOptions, FamilyOptions, RowOptions),
    "shares": (SharesOptions, FamilyOptions, RowOptions),
    "track": (TrackOptions,),
    "inspect": (),
    "read": (),
}

"""What every kind of model says about itself. Nothing outside this layer needs to know which kind it has."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial, wraps
from typing import Any, TypeVar, cast

import numpy as np

from rsquared.core import measures
from rsquared.core.batch import Array
from rsquared.core.families import GAUSSIAN, Family
from rsquared.core.moments import Moments, sum_of_squares
from rsquared.core.seeded import Keys
from rsquared.design.groups import Grouping
from rsquared.design.layout import INTERCEPT, Layout
from rsquared.design.variables import Factor, Variable
from rsquared.engine.assess import weighted_residuals
from rsquared.engine.forecast import Predictor
from rsquared.engine.gap_filling import refilled_predictors
from rsquared.engine.passes.rows import Block, Rows
from rsquared.engine.plans import Plan
from rsquared.models.linearisation import Covariance, Linearisation
from rsquared.results.record import Note
from rsquared.wording import counted, listed

_Method = TypeVar("_Method", bound=Callable[..., Any])


def remembered(method: _Method) -> _Method:
    """Make a model's method work out its answer once for each plan, or other arguments. The model holds the answers."""

    @wraps(method)
    def once(self: Any, *arguments: Any) -> Any:
        answers, key = vars(self).setdefault("_answers", {}), (method.__qualname__, arguments)
        if key not in answers:
            answers[key] = method(self, *arguments)
        return answers[key]

    return cast(_Method, once)


class Model(ABC):
    """A model fitted to all of `rows`. A new kind must give the three abstract members, and may override the rest."""

    name: str
    family: Family = GAUSSIAN
    classes: Sequence[str] = ()  # of the response, if a forecast is a probability for each
    is_plain = False  # the span of its columns settles the fit, so nested models can be tested against each other
    leaves_one_out = False  # it has a shortcut for predicting each row from all the others
    is_penalised = False  # its slopes are shrunk towards 0
    is_classifier = False  # it is another library's, whose own score is not an R²
    known_dispersion: float | None = None

    def __init__(self, rows: Rows, layout: Layout) -> None:
        self.rows, self.layout = rows, layout

    @property
    @abstractmethod
    def df(self) -> float:
        """The rank, or the effective degrees of freedom, with the intercept; NaN if there is no such count."""

    @property
    @abstractmethod
    def fitted(self) -> Predictor:
        """The fit to all rows, for use on those rows."""

    @abstractmethod
    def held_out(self, plan: Plan) -> Mapping[int, Predictor]:
        """Return, for each fold that is scored, the model as fitted without it."""

    @property
    def predictor(self) -> Predictor:
        """The fit to all rows, for new rows. It gives NaN for a row that the training rows cannot speak for."""
        return self.fitted

    # Figures on the training rows.

    @cached_property
    def response(self) -> Moments:
        return self.rows.summary.moments(self.layout.response)

    @property
    def n(self) -> int:
        return self.response.count

    @property
    def counts_successes(self) -> bool:
        """Whether each row is one or more trials that succeed or fail, and not just a share between 0 and 1."""
        if not (self.family.is_binary and self.family.has_dispersion):
            return self.family.is_binary
        share = self.response.mean
        is_zero_or_one = math.isclose(self.response.squares, self.response.weight * share * (1 - share))
        return is_zero_or_one or self.layout.formula.response.is_call("cbind")

    def actual(self, block: Block) -> Array:
        """Return what a forecast's `predicted` aims at."""
        return block.column(self.layout.response)

    @property
    def df_model(self) -> float:
        """How many more parameters it has than the null model."""
        return self.df - self.has_intercept

    @property
    def df_residual(self) -> float:
        return self.n - self.df

    @cached_property
    def rss(self) -> float:
        return self.rows.reduce(partial(_squared_error, self.fitted))

    @property
    def residual_squares(self) -> float:
        """The sum of the squares of the fit's `error`, by which a later pass can tell that the data is unchanged."""
        return self.rss

    @property
    def r2(self) -> float:
        return measures.r_squared(self.rss, self.response.squares)

    @property
    def adj_r2(self) -> float:
        return measures.adjusted(self.r2, self.n, self.df)

    @property
    def deviance(self) -> float:
        return self.rss

    def deviance_in(self, family: Family) -> float:
        """Return the deviance as it would be with the shape of another model's family."""
        return self.deviance

    def gain_over(self, smaller: "Model") -> float:
        """Return the drop in deviance from a model that this one spans, or twice the rise in log-likelihood."""
        gain = smaller.deviance - self.deviance
        return 2 * (self.loglik - smaller.loglik) if self.family.has_shape else gain

    @property
    def null_deviance(self) -> float:
        """The deviance of the intercept alone, with any offset."""
        if self.layout.offset is None:
            return self.response.squares
        return self.rows.summary.pick([], self.layout.response, self.layout.offset).squares(0)

    @property
    def gain_over_null(self) -> float:
        """The drop in deviance that the overall test judges; NaN where there is no such test."""
        return math.nan

    @property
    def dispersion(self) -> float:
        """Pearson's χ² for each residual degree of freedom, which for a normal response is σ²."""
        return measures.ratio(self.rss, self.df_residual)

    @property
    def sigma(self) -> float:
        return math.sqrt(measures.ratio(self.rss, self.df_residual))

    @property
    def loglik(self) -> float:
        return self.family.loglik(self.deviance, self.rows.log_weights, self.response)

    @property
    def aic(self) -> float:
        return measures.aic(self.loglik, self.df + self.family.own_parameters)

    @property
    def bic(self) -> float:
        return measures.bic(self.loglik, self.df + self.family.own_parameters, self.n)

    # Coefficients.

    @property
    def has_intercept(self) -> bool:
        """Whether the columns span a constant."""
        return self.layout.intercept

    @property
    def rank(self) -> int:
        return int(self.df)

    @property
    def estimates(self) -> Array:
        """The intercept, then a slope for each of the layout's columns; NaN where one is aliased.

        It is empty for a kind that has no coefficients.
        """
        return np.empty(0)

    @property
    def coefficient_names(self) -> list[str]:
        return [INTERCEPT, *self.layout.names]

    @property
    def column_of(self) -> list[int]:
        """For each of `estimates`, the layout's column that it multiplies, counted from 1; 0 for a constant."""
        return list(range(len(self.layout.columns) + 1))

    @property
    def shifts(self) -> Sequence[tuple[int, int, float]]:
        """The layout's `shifts`, for the positions in `estimates`."""
        return self.layout.shifts

    @property
    def unbounded(self) -> list[int]:
        """The positions in `estimates` of coefficients that have no finite best value."""
        return []

    @property
    def tabulated(self) -> list[int]:
        """The positions in `estimates` that the coefficient table shows."""
        return list(range(not self.layout.intercept, len(self.estimates)))

    @property
    def column_squares(self) -> Array:
        """Each column's sum of squares about its mean, under the weights of the fit."""
        return (self.rows.summary.centred[:, self.layout.columns] ** 2).sum(axis=0)

    @property
    def linearisation(self) -> Linearisation | None:
        """What standard errors, influence and intervals for predictions follow from, if the model has them."""
        return None

    def with_scale(self, scale: float | None) -> "Model":
        """Make standard errors, tests and intervals take this dispersion as known, and return the model."""
        self.known_dispersion = scale
        return self

    @property
    def coefficient_df(self) -> Array | None:
        """The degrees of freedom of each estimate's t, if they differ."""
        return None

    @property
    def wide_factors(self) -> dict[str, range]:
        """The positions in `estimates` of each factor that has too many levels to print."""
        wide = self.layout.wide_factors if not self.classes else []
        return {term.name: range(term.positions.start + 1, term.positions.stop + 1) for term in wide}

    def completed(self, covariance: Covariance, kind: str) -> Covariance:
        """Extend a sandwich to any coefficients that have no scores."""
        return covariance

    def absorbed_df(self, without: Sequence[Grouping] = ()) -> int:
        """Return the rank of any absorbed effects, less some of them but with their constant."""
        return 0

    def group_effects(self) -> dict[str, list[Any]] | None:
        """Return the columns of a table with each level's absorbed or random effects, if there are any."""
        return None

    def refined(self) -> "Model":
        """Return the model, after any extra work that makes its coefficients exact to the last digits."""
        return self

    # Validation.

    @property
    def original(self) -> "Model":
        """The model on the scale of its own response."""
        return self

    def tuned_by(self, plan: Plan) -> "Model":
        """Return the model as it would be if `plan` held rows out, for a kind that tunes itself on similar folds."""
        return self

    @remembered
    def fold_predictors(self, plan: Plan) -> Mapping[int, Predictor]:
        """Return `held_out`, with any gaps filled by the means of each fold's own training rows."""
        if plan.fold is None or not self.depends_on_filler:
            return self.held_out(plan)
        return refilled_predictors(plan, self.layout.formula.filled, lambda own: self.tuned_by(own).held_out(own))

    @property
    def depends_on_filler(self) -> bool:
        """Whether the value that fills gaps changes the predictions. Usually is.na() makes up for it."""
        formula = self.layout.formula
        return bool(formula.filled) and (self.is_penalised or formula.combines_filled)

    def sampled_residuals(self) -> Array:
        """Return √weight × residual for the rows of `rows.sample`."""
        return weighted_residuals(self.fitted, self.rows.sample.block)

    def input_keys(self, rows: Rows) -> Keys:
        """Return a number for each of these rows that is the same where all of the model's inputs are."""
        return rows.scan.keys(self.layout.formula.predictor_columns())

    def mean_model(self, plan: Plan) -> "Model":
        """Return what held-out R² measures against: the mean of the training rows."""
        from rsquared.models.least_squares import LeastSquares

        return LeastSquares(plan.rows, self.layout.without_terms(offset=False))

    def null_model(self, plan: Plan | None, offset: bool) -> "Model | None":
        """Return what deviance R² measures against, or None where the deviance is the squared error."""
        return None

    def has_finite_deviance(self, plan: Plan) -> bool:
        """Return whether no held-out row is one that its prediction rules out altogether."""
        return True

    @property
    def effects_only(self) -> "Model | None":
        """What within R² measures against, if any effects are absorbed."""
        return None

    @property
    def outermost_grouping(self) -> Grouping | None:
        """The grouping to hold out whole for a second figure, if the model can predict for its new levels."""
        return None

    @property
    def shrunken_df(self) -> float:
        """The effective number of random effects, which count as predictors for the rows of known groups."""
        return 0

    def interval_columns(self, mse: float) -> float:
        """Return what the held-out interval takes for the count of predictors, given its mean squared error."""
        return max(self.df - 1, 0)

    @property
    def extrapolated(self) -> list[Variable]:
        """The numbers along which predictions grow without bound, which are those of the terms that have a slope."""
        if self.family.is_binary or self.classes:
            return []
        sloped = set(np.flatnonzero(np.abs(self.estimates[1:]) > 0).tolist())
        terms = (term for term in self.layout.terms if not sloped.isdisjoint(term.positions))
        return list(dict.fromkeys(v for term in terms for v in term.variables.values() if not isinstance(v, Factor)))

    def refit_high_leverage(self) -> None:  # noqa: B027
        """Answer `NeedsRefit`, for a kind whose predictors raise it."""

    # The report.

    @property
    def full_name(self) -> str:
        """The name, with any setting that tells two models of one kind apart."""
        return self.name

    def details(self, covariance: Covariance | None) -> dict[str, Any]:
        """Return the fields of a `Fit` that only this kind has."""
        return {}

    def notes(self) -> Iterator[Note]:
        """Yield what a user should know wherever the model appears."""
        layout, missing, column_of = self.layout, np.isnan(self.estimates).tolist(), self.column_of
        absent = {column_of[at] for at in self.tabulated if missing[at] and at not in self.unbounded}
        aliased = [layout.names[column - 1] for column in sorted(absent) if column]
        if names := aliased + [term.name for term in layout.terms if not term.positions]:
            reason = "constant on these rows, or a combination of earlier columns"
            verb = "adds" if len(names) == 1 else "add"
            yield Note("aliased", f"{listed(names)} {verb} nothing ({reason}); no coefficient is estimated.")
        if self.response.squares == 0:
            yield Note("undefined", f"R² is undefined: {layout.response_name} is constant, so it has no variance.")
        elif self.df_residual <= 0:
            yield Note(
                "undefined",
                f"{counted(round(self.df), 'coefficient')} fit {counted(self.n, 'row')} exactly, whatever the data. "
                "With no residual degrees of freedom, adjusted R², standard errors and tests are undefined.",
            )
        elif self.deviance == 0 and self.family.has_dispersion and not math.isnan(self.df):
            yield Note("perfect_fit", "The fit is exact, so t tests, AIC and BIC are undefined.")

    def report_notes(self) -> Iterator[Note]:
        """Yield what a user should also know when reading the model's own report."""
        yield from ()

    def fold_notes(self, plan: Plan) -> Iterator[Note]:
        """Yield what a user should know about the fits without each of the plan's folds."""
        yield from ()


def _squared_error(fitted: Predictor, block: Block) -> float:
    return sum_of_squares(fitted(block).error, block.weights)

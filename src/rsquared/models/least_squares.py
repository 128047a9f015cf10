"""Ordinary and weighted least squares."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from rsquared.core import measures, refine
from rsquared.core.batch import Array
from rsquared.core.solve import column_lengths, spans_constant
from rsquared.design.design import Design
from rsquared.design.layout import Layout
from rsquared.engine.forecast import Predictor
from rsquared.engine.passes.rows import Block, Rows
from rsquared.engine.plans import LeaveOneOut, Plan
from rsquared.models.base import Model
from rsquared.models.linear_predictors import LinearPredictor, OneLeftOut
from rsquared.models.linearisation import Covariance, Linearisation
from rsquared.results.fit_parts import AnovaRow
from rsquared.results.record import Note, Records


class LeastSquares(Model):
    name = "least squares"
    is_plain = leaves_one_out = True

    def __init__(self, rows: Rows, layout: Layout) -> None:
        super().__init__(rows, layout)
        self.solution = LinearPredictor.of(rows.summary, layout).solution
        self._refined: refine.Refined | None = None

    @property
    def df(self) -> int:
        return self.solution.rank

    @property
    def fitted(self) -> LinearPredictor:
        return LinearPredictor(self.layout, self.solution, checks_rows=False)

    @property
    def predictor(self) -> LinearPredictor:
        return LinearPredictor(self.layout, self.solution)

    def held_out(self, plan: Plan) -> Mapping[int, Predictor]:
        if isinstance(plan, LeaveOneOut):
            return {0: self._one_left_out}
        return {k: LinearPredictor.of(summary, self.layout) for k, summary in plan.training_summaries.items()}

    def tuned_by(self, plan: Plan) -> "LeastSquares":
        """Leave-one-out follows from the fit itself, so on other rows it needs another fit."""
        return LeastSquares(plan.rows, self.layout) if isinstance(plan, LeaveOneOut) else self

    def refit_high_leverage(self) -> None:
        self._one_left_out.refit(self.rows)

    @cached_property
    def _one_left_out(self) -> OneLeftOut:
        return OneLeftOut(self.fitted)

    @cached_property
    def rss(self) -> float:
        """Exactly 0 for a fit that is perfect but for rounding."""
        solution = self.solution
        noise = 4e-32 * solution.count * float(solution.effects.sum())
        exact = solution.count <= solution.rank or (not self._refined and solution.rss <= noise)
        return 0.0 if exact else solution.rss

    @property
    def r2(self) -> float:
        # With an intercept and no offset, only rounding could take it below 0.
        return max(super().r2, 0.0) if self.layout.intercept and self.layout.offset is None else super().r2

    @property
    def gain_over_null(self) -> float:
        """Against the mean or, without an intercept, against zero, as in R."""
        solution = self.solution
        if self.has_intercept and not self.layout.intercept:
            solution = LinearPredictor.of(self.rows.summary, self.layout.with_intercept()).solution
        return float(solution.effects.sum())

    @cached_property
    def has_intercept(self) -> bool:
        layout = self.layout
        return layout.intercept or spans_constant(self.rows.summary.pick(layout.columns, layout.response))

    @property
    def estimates(self) -> Array:
        return self.solution.placed((self._refined or self.solution).coefficients)

    @cached_property
    def linearisation(self) -> Linearisation:
        exact = self.solution.placed(self._refined.variances, 0) if self._refined else None
        dispersion = self.known_dispersion or self.dispersion
        return Linearisation(self.layout, self.family, self.fitted, self.solution, self.df, dispersion, 0.0, exact)

    def refined(self) -> "LeastSquares":
        if not self._refined and refine.is_worth_refining(self.solution):
            exact = partial(_exact_columns, self.rows.design, self.fitted)
            largest = self.rows.reduce(lambda block: _Largest(np.abs(exact(block)[0]).max(axis=0)))
            bounds = 2.0 ** np.frexp(largest.values)[1]
            cross = self.rows.reduce(lambda block: refine.exact_cross_product(*exact(block), bounds))
            self._refined = refine.refine(self.solution, cross, bounds)
            self.solution = self._refined.solution
            vars(self).pop("linearisation", None)
        return self

    def details(self, covariance: Covariance | None) -> dict[str, Any]:
        chance = measures.chance_r2(self.n, self.df) if self.has_intercept else math.nan
        return {"r2_chance": chance, "anova": Records(self._anova_rows())}

    def _anova_rows(self) -> Iterator[AnovaRow]:
        terms, effects, df_residual = self.layout.terms, self.solution.effects.tolist(), self.n - self.df
        starts = np.searchsorted(self.solution.kept, [term.positions.start for term in terms]).tolist()
        for term, start, stop in zip(terms, starts, [*starts[1:], len(effects)], strict=False):
            if df := stop - start:
                ss = sum(effects[start:stop])
                f, p = measures.f_test(ss, df, self.rss, df_residual) if self.rss else (math.nan, math.nan)
                yield AnovaRow(term.name, df, ss, ss / df, f, p, self._gvif(slice(start, stop)))
        yield AnovaRow("Residuals", df_residual, self.rss, self.dispersion, *[math.nan] * 3)

    def _gvif(self, own: slice) -> float:
        """Return the generalised variance inflation of some kept columns (Fox and Monette, 1992)."""
        if not self.layout.intercept:
            return math.nan
        columns, rows = self.solution.factor[1:-1, 1:-1][:, own], self.solution.inverse[1:, 1:][own]
        if len(rows) == 1:
            return float(np.vdot(columns, columns) * np.vdot(rows, rows))
        log_gvif = np.linalg.slogdet(columns.T @ columns)[1] + np.linalg.slogdet(rows @ rows.T)[1]
        return math.exp(min(log_gvif, 700))

    def report_notes(self) -> Iterator[Note]:
        layout, response = self.layout, self.response
        if response.squares == 0 or self.df_residual == 0:
            return
        if not self.has_intercept:
            uncentred = measures.r_squared(self.rss, response.about(0))
            yield Note(
                "no_intercept",
                "There is no intercept. R² still compares with the mean, so it can be negative. R and statsmodels "
                f"compare with 0 and print {uncentred:.3f}, the uncentred R². F tests against 0 too.",
            )
        if layout.offset is not None:
            net = measures.r_squared(self.rss, self.null_deviance)
            counts = f"R² counts what the offset explains. Of the variance that it leaves, the terms explain {net:.3f}."
            yield Note("offset", counts if math.isfinite(net) else "The offset explains all of the variance.")
        share, variance = response.mean, response.squares / response.weight
        if not layout.classes and math.isclose(variance, share * (1 - share), rel_tol=1e-12) and self.n >= 10:
            advice = "For a logistic fit, use `--family binomial`."
            yield Note("binary_response", f"{layout.response_name} is 0 or 1. {advice}")
        yield from self._copy_notes()

    def _copy_notes(self) -> Iterator[Note]:
        """Name a predictor that alone explains nearly everything, which is often the response in disguise."""
        layout, centred = self.layout, self.rows.summary.centred
        if not layout.columns or self.n < 10:
            return
        x, y = centred[:, layout.columns], centred[:, layout.response]
        lengths = column_lengths(x) * math.sqrt(y @ y)
        alone = (y @ x / np.where(lengths > 0, lengths, np.inf)) ** 2
        best = int(alone.argmax())
        # With one variable, a tight line is the finding itself.
        if alone[best] > (0.97 if len(layout.formula.predictor_columns()) > 1 else 0.999):
            yield Note(
                "copies_response",
                f"{layout.names[best]} alone all but copies {layout.response_name} (R² {alone[best]:.4f}). "
                "If one was computed from the other, leave it out.",
            )


@dataclass(frozen=True)
class _Largest:
    values: Array

    def __add__(self, other: "_Largest") -> "_Largest":
        return _Largest(np.maximum(self.values, other.values))


def _exact_columns(design: Design, fitted: LinearPredictor, block: Block) -> tuple[Array, Array]:
    """Return √w·[1, kept x, y], and what float64 could not hold of it."""
    x, target = fitted.inputs(block)
    kept, intercept = fitted.solution.kept, fitted.solution.intercept
    columns = np.column_stack([np.ones((len(block), int(intercept))), x[:, kept], target])
    tails = np.zeros_like(columns)
    tails[:, intercept:-1] = design.x_tails(block.piece.batch)[:, fitted.layout.columns][:, kept]
    if block.weights is None:
        return columns, tails
    roots = np.sqrt(block.weights)[:, None]
    columns, rounding = refine.exact_product(columns, roots)
    return columns, tails * roots + rounding

"""The figures that other tools call R²: what each means, who prints it, and their report."""

import math
from collections.abc import Iterator

from rsquared.errors import OptionError
from rsquared.render.document import Cell, Document, Table
from rsquared.render.numbers import fixed
from rsquared.results.fit import Fit
from rsquared.results.heldout import HeldOut
from rsquared.results.record import Records, Result
from rsquared.results.rivals import Rival, Rivals, Trait
from rsquared.results.score import Score
from rsquared.results.validate import Validated

# By code: the name and the meaning.
_WORDS = {
    "r2": ("R²", "1 − RSS/TSS, about the mean"),
    "adj_r2": ("Adjusted R²", "R² less what this many predictors get by chance"),
    "r2_uncentered": ("Uncentred R²", "1 − RSS/Σy², about 0"),
    "adj_r2_uncentered": ("Uncentred, adjusted", "the same, adjusted with n in place of n − 1"),
    "squared_correlation": ("Squared correlation", "of actual and predicted; forgives bias and scale"),
    "explained_variance": ("Explained variance", "R² with the bias taken out"),
    "deviance": ("Deviance R²", "1 − deviance/null deviance"),
    "mcfadden": ("McFadden's", "1 − log-likelihood/that of the null model"),
    "cox_snell": ("Cox and Snell's", "from the likelihood ratio; cannot reach 1"),
    "nagelkerke": ("Nagelkerke's", "Cox and Snell's over its highest value"),
    "tjur": ("Tjur's", "the gap in mean probability between the classes"),
    "mckelvey_zavoina": ("McKelvey and Zavoina's", "variance of a latent response"),
    "heldout_r2": ("Held-out R²", "held-out errors, against the training rows' mean"),
    "predicted_r2": ("Predicted R²", "1 − PRESS/TSS, by leave-one-out"),
    "pooled_r2": ("Pooled held-out R²", "held-out errors, against the scored rows' own mean"),
    "heldout_squared_correlation": ("Held-out squared correlation", "of actual and held-out prediction"),
    "mean_fold_r2": ("Mean of per-fold R²", "each of these folds against its own mean; runs low"),
    "mean_unshuffled_fold_r2": ("Mean R² of 5 unshuffled folds", "the same for 5 runs of rows; very low if sorted"),
}

_OLS = Trait.LEAST_SQUARES | Trait.NO_OFFSET
_PLAIN_OLS = _OLS | Trait.INTERCEPT | Trait.UNWEIGHTED
_REGRESSOR = Trait.REGRESSOR | Trait.NO_OFFSET
_UNWEIGHTED = Trait.PREDICTIONS | Trait.UNWEIGHTED
_BINARY = Trait.GLM | Trait.BINARY | Trait.UNWEIGHTED
_COUNTS = Trait.GLM | Trait.POISSON | Trait.UNWEIGHTED
_USUAL = Trait.INTERCEPT | Trait.NO_OFFSET

# A tool, the figures that it prints, and the traits that a fit needs for those to be our very numbers.
_TOOLS = [
    ("rsquared", "r2 adj_r2 deviance heldout_r2", Trait(0)),
    ("R's lm", "r2 adj_r2", _OLS | Trait.INTERCEPT),
    ("R's lm", "r2_uncentered adj_r2_uncentered", _OLS | Trait.NO_INTERCEPT),
    ("statsmodels", "r2", _OLS | Trait.CONSTANT),
    ("statsmodels", "adj_r2", _OLS | Trait.CONSTANT | Trait.SAME_N),
    ("statsmodels", "r2_uncentered", _OLS | Trait.NO_CONSTANT),
    ("statsmodels", "adj_r2_uncentered", _OLS | Trait.NO_CONSTANT | Trait.SAME_N),
    ("statsmodels' Logit", "mcfadden", _BINARY | Trait.LOGIT),
    ("statsmodels' Probit", "mcfadden", _BINARY | Trait.PROBIT),
    ("statsmodels' Poisson", "mcfadden", _COUNTS),
    *(
        ("statsmodels' GLM", "cox_snell", Trait.GLM | Trait.SAME_N | each)
        for each in (Trait.LOGIT, Trait.PROBIT, Trait.POISSON)
    ),
    ("scikit-learn's score", "r2", _REGRESSOR),
    *(
        ("scikit-learn's score", "deviance", Trait.GLM | Trait.NO_OFFSET | each)
        for each in (Trait.POISSON, Trait.GAMMA)
    ),
    ("scikit-learn's d2_log_loss_score", "deviance", Trait.GLM | Trait.BINARY | Trait.NO_OFFSET),
    ("scikit-learn's r2_score of these predictions", "r2 pooled_r2", Trait.PREDICTIONS),
    ("scikit-learn's r2_score of these predictions", "predicted_r2", Trait.PREDICTIONS | Trait.BY_LOO),
    ("scikit-learn's explained_variance_score", "explained_variance", Trait.PREDICTIONS),
    (
        "scikit-learn's cross_val_score, given these folds",
        "mean_fold_r2",
        _REGRESSOR | Trait.UNWEIGHTED | Trait.BY_FOLDS,
    ),
    ("scikit-learn's cross_val_score, by default", "mean_unshuffled_fold_r2", _OLS | Trait.UNWEIGHTED),
    ("SPSS", "r2 adj_r2", _OLS | Trait.INTERCEPT),
    ("SPSS", "cox_snell nagelkerke", _BINARY | _USUAL | Trait.LOGIT),
    ("SAS", "cox_snell nagelkerke", _BINARY | _USUAL),
    ("Stata", "r2 adj_r2", _OLS | Trait.INTERCEPT),
    ("Stata", "r2_uncentered", _OLS | Trait.NO_INTERCEPT | Trait.UNWEIGHTED),
    *(("Stata's Pseudo R2", "mcfadden", each | _USUAL) for each in (_BINARY, _COUNTS)),
    ("Excel", "r2 adj_r2", _PLAIN_OLS),
    ("Excel's LINEST", "r2_uncentered", _OLS | Trait.NO_INTERCEPT | Trait.UNWEIGHTED),
    ("Excel's RSQ; caret's postResample; yardstick's rsq", "squared_correlation", _UNWEIGHTED),
    ("caret's postResample of these predictions", "heldout_squared_correlation", _UNWEIGHTED),
    ("Minitab's R-sq(pred)", "predicted_r2", _PLAIN_OLS | Trait.LEFT_OUT),
    ("olsrr; JMP's Press RSquare", "predicted_r2", _PLAIN_OLS | Trait.LEFT_OUT),
    ("mgcv's deviance explained", "deviance", Trait.GLM),
    ("glmnet's dev.ratio", "deviance", Trait.GLM | Trait.INTERCEPT),
    ("glmnet's dev.ratio, at the same penalty", "deviance", Trait.PENALISED),
    ("rms's lrm", "nagelkerke", _BINARY | Trait.LOGIT | Trait.INTERCEPT),
    ("easystats' r2", "tjur", _BINARY | Trait.LOGIT),
    ("easystats' r2", "nagelkerke", _BINARY | Trait.PROBIT | Trait.INTERCEPT),
    ("easystats' r2_mckelvey", "mckelvey_zavoina", _BINARY),
]


def explain(result: Result) -> Rivals:
    figures, traits = _figures(result)
    rivals = Records(
        Rival(code, name, figures[code], meaning, "; ".join(_tools(code, figures[code], traits)))
        for code, (name, meaning) in _WORDS.items()
        if math.isfinite(figures.get(code, math.nan))
    )
    return Rivals(rivals=rivals, notes=[note for note in result.notes if note.code == "undefined"])


def _tools(code: str, value: float, traits: Trait) -> Iterator[str]:
    for tool, codes, needs in _TOOLS:
        # Minitab prints 0 in place of a negative figure.
        if code in codes.split() and needs in traits and (value >= 0 or not tool.startswith("Minitab")):
            yield tool


def _figures(result: Result) -> tuple[dict[str, float], Trait]:
    if isinstance(result, Score):
        figures = {code: getattr(result, code) for code in ("r2", "squared_correlation", "explained_variance")}
        return figures, Trait.PREDICTIONS if result.weights else _UNWEIGHTED
    if not isinstance(result, Fit | Validated):
        raise OptionError("Rival figures are for one model or one set of predictions: use fit, score or validate.")
    figures = {"r2": result.r2, **dict(_held_out(result.heldout) if result.heldout else ())}
    if isinstance(result, Fit):
        squares = {"adj_r2": result.adj_r2, "r2_uncentered": result.r2_uncentered}
        figures |= vars(result.pseudo_r2) if result.pseudo_r2 else squares
    further, traits = result._row_wise.rival_figures(result.heldout)
    return figures | further, traits


def _held_out(heldout: HeldOut) -> Iterator[tuple[str, float]]:
    yield "heldout_r2", heldout.r2
    yield "predicted_r2" if heldout.method == "loo" else "pooled_r2", heldout.predicted_r2
    if heldout.mean_fold_r2 is not None:
        yield "mean_fold_r2", heldout.mean_fold_r2


def view(result: Rivals) -> Document:
    rows: list[list[Cell]] = [
        [row.name, fixed(row.value, 4), row.meaning, row.printed_by or "no usual tool, for this fit"]
        for row in result.rivals
    ]
    question = "Why does another tool print another number?"
    table = Table(("Figure", "Value", "What it is", "Who prints it"), rows, question)
    return Document("Rival figures", _headline(result), [table], result.notes)


def _headline(result: Rivals) -> str:
    values = [row.value for row in result.rivals if row.printed_by]
    if not values:
        return "R² is undefined here, whatever a tool prints."
    low, high = fixed(min(values)).text, fixed(max(values)).text
    return f"Every tool's R² is {low} here." if low == high else f"Here, what tools call R² runs from {low} to {high}."

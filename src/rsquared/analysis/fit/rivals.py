"""Why does my other tool print another number?"""

import math
from collections.abc import Callable, Iterator
from functools import partial, reduce
from operator import or_

import numpy as np

from rsquared.analysis.fit.fitted_rows import FittedRows
from rsquared.analysis.validation.scoring import score
from rsquared.core.accuracy import Accuracy
from rsquared.core.batch import Array, Indices
from rsquared.core.measures import r_squared, ratio
from rsquared.design.smooths import smooth_terms
from rsquared.engine.passes.row_filter import Piece
from rsquared.engine.passes.rows import Block
from rsquared.engine.plans import LeaveOneOut, Plan, ranks_of
from rsquared.models.base import Model
from rsquared.results.heldout import HeldOut
from rsquared.results.rivals import Trait

_SKLEARN_FOLDS = 5


def rival_figures(row_wise: FittedRows, heldout: HeldOut | None) -> tuple[dict[str, float], Trait]:
    """Return the figures that a model's own record lacks, by the codes of `render.views.rivals`, and its traits."""
    model, traits = row_wise.model, _traits(row_wise.model, heldout)
    if model.classes:  # probabilities of several classes have no correlation with the response
        return {}, Trait(0)
    figures = {"squared_correlation": _accuracy(row_wise, held_out=False).correlation ** 2}
    if heldout and heldout.n:
        figures["heldout_squared_correlation"] = _accuracy(row_wise, held_out=True).correlation ** 2
    if Trait.LEAST_SQUARES in traits:
        left_out = heldout if heldout and heldout.method == "loo" else score(LeaveOneOut(model.rows), model).heldout
        figures |= {"predicted_r2": left_out.predicted_r2, **dict(_least_squares_figures(model))}
        traits |= Trait.LEFT_OUT if left_out.n == model.n else Trait(0)
    return figures, traits


def _traits(model: Model, heldout: HeldOut | None) -> Trait:
    family, layout, response = model.family, model.layout, model.response
    weighted, is_glm = model.rows.scan.row_filter.weights is not None, family.name in ("binomial", "poisson", "gamma")
    method = heldout.method if heldout and heldout.n == model.n else None
    has_plain_terms = not (layout.formula.groupings or smooth_terms(layout))
    is_unshrunk = has_plain_terms and model.is_plain
    holds = {
        Trait.PREDICTIONS: family.is_linear or is_glm,
        Trait.LEAST_SQUARES: is_unshrunk and family.is_linear,
        Trait.REGRESSOR: has_plain_terms and family.is_linear and not model.is_classifier,
        Trait.GLM: is_unshrunk and is_glm,
        Trait.PENALISED: model.is_penalised and is_glm,
        Trait.LOGIT: family.link.name == "logit",
        Trait.PROBIT: family.link.name == "probit",
        Trait.POISSON: family.name == "poisson",
        Trait.GAMMA: family.name == "gamma" and family.link.name == "log",
        Trait.BINARY: family.is_binary and math.isclose(response.about(0), response.weight * response.mean),
        Trait.INTERCEPT if layout.intercept else Trait.NO_INTERCEPT: True,
        Trait.CONSTANT if model.has_intercept else Trait.NO_CONSTANT: True,
        Trait.NO_OFFSET: layout.offset is None,
        Trait.UNWEIGHTED: not weighted,
        Trait.SAME_N: not weighted or model.n == model.rows.scan.dataset.size,
        Trait.BY_LOO: method == "loo",
        Trait.BY_FOLDS: method in ("kfold", "folds", "group"),
    }
    return reduce(or_, (trait for trait, is_true in holds.items() if is_true))


def _accuracy(row_wise: FittedRows, held_out: bool) -> Accuracy:
    rows, predicting = row_wise.predicting(held_out)
    return rows.reduce(partial(_block_accuracy, row_wise.model.layout.response, predicting))


def _block_accuracy(response: int, predicting: Callable[[Block], Array], block: Block) -> Accuracy | None:
    predicted = predicting(block)
    scored = np.flatnonzero(np.isfinite(predicted))
    weights = None if block.weights is None else block.weights[scored]
    return Accuracy.of(block.column(response)[scored], predicted[scored], weights) if len(scored) else None


def _least_squares_figures(model: Model) -> Iterator[tuple[str, float]]:
    rows, n = model.rows, model.n
    if not model.layout.intercept:
        yield "adj_r2_uncentered", r_squared(ratio(model.rss, n - model.df), model.response.about(0) / n)
    if n >= 2 * _SKLEARN_FOLDS:
        rows.scan.number()
        heldout = score(Plan(rows, "kfold", "", _SKLEARN_FOLDS, partial(_fold_in_row_order, n)), model).heldout
        if heldout.n == n and heldout.mean_fold_r2 is not None:  # scikit-learn would score every row
            yield "mean_unshuffled_fold_r2", heldout.mean_fold_r2


def _fold_in_row_order(n: int, piece: Piece) -> Indices:
    """Cut the rows as scikit-learn's KFold does: the first folds take the rows left over."""
    sizes = n // _SKLEARN_FOLDS + (np.arange(_SKLEARN_FOLDS) < n % _SKLEARN_FOLDS)
    return np.searchsorted(np.cumsum(sizes), ranks_of(piece), side="right")

"""The methods paragraph: definitions, rows, folds, seed and version."""

from collections.abc import Iterator

from rsquared import __version__
from rsquared.render.views.fit_parts import errors_phrase
from rsquared.render.views.grouped import fitting_method, groupings_of
from rsquared.render.views.select import CRITERIA, allowance
from rsquared.results.compare import Comparison
from rsquared.results.fit import Fit
from rsquared.results.heldout import HeldOut, ModelResult
from rsquared.results.record import Result
from rsquared.results.score import Score
from rsquared.results.select import Select
from rsquared.results.shares import Shares
from rsquared.results.validate import Validated
from rsquared.wording import counted, listed

_R2 = "R² is 1 − RSS/TSS, with TSS about the mean."
_ADJUSTED = "Adjusted R² is 1 − (RSS/(n − k))/(TSS/(n − 1)), where k counts the coefficients."
_DEVIANCE = "Deviance R² is the same with deviance for squared error, against a model with only an intercept."
_INTERVAL = "Its 95% interval is approximate, from a jackknife of the logarithm of that ratio, widened for heavy tails."


def methods(result: Result) -> str:
    return " ".join([*_sentences(result), f"Computed with rsquared {__version__}."])


def _sentences(result: Result) -> Iterator[str]:
    match result:
        case Fit():
            yield from _fit(result)
        case Score():
            yield f"The predictions in {result.predicted} were scored against {result.actual} on {_rows(result)}."
            if result.all_rows:
                yield f"Over all {result.all_rows.n:,} rows, the mean stood in for each missing prediction."
            yield from (_R2, _INTERVAL, "Bias is the mean of predicted less actual.")
        case Comparison():
            yield from _comparison(result)
        case Select():
            yield from _selection(result)
        case Shares():
            yield from _shares(result)
        case Validated():
            yield f"{result.estimator} was fitted to {_rows(result)}, and fitted afresh for each held-out part."
            yield from (_R2, *_held_out(result.heldout, result.seed))


def _rows(result: ModelResult | Comparison | Score) -> str:
    dropped = f" ({result.n_dropped:,} more were left out)" if result.n_dropped else ""
    weights = f", weighted by {result.weights}" if result.weights else ""
    return f"{counted(result.n, 'row')}{dropped}{weights}"


def _errors(errors: str | None, cluster: list[str], lags: int | None = None) -> Iterator[str]:
    if phrase := errors_phrase(errors, cluster, lags):
        yield f"Standard errors are {phrase}, and tests are Wald tests with them."


def _fit(result: Fit) -> Iterator[str]:
    is_least_squares = result.kind == "least squares"
    if is_least_squares:
        yield f"The model {result.formula} was fitted by least squares to {_rows(result)}."
    else:
        family = f"a {result.family} response and the {result.link} link"
        yield f"The model {result.formula} ({result.kind}), with {family}, was fitted to {_rows(result)}."
    yield from _grouped(result)
    yield from _errors(result.errors, result.cluster, result.lags)
    if penalty := result.penalty:
        scale = "standardised" if penalty.standardise else "unscaled"
        how = f"tuned by cross-validation (seed {result.seed})" if penalty.tuned else "given"
        size = f"L1 ratio {penalty.l1_ratio:g} and strength {penalty.strength:.4g}"
        yield f"The penalty, on {scale} columns, has {size}, {how}."
    if result.smooths:
        yield "Smooths are penalised cubic splines, with their smoothness chosen from the data."
    yield _R2
    if is_least_squares:
        yield from (_ADJUSTED, "Its interval is for the R² of the population.")
    elif result.pseudo_r2 is None and not result.random_effects:
        yield "Adjusted R² is 1 − (RSS/(n − k))/(TSS/(n − 1)), where k is the effective degrees of freedom."
    yield from _held_out(result.heldout, result.seed)
    if result.pseudo_r2 is not None:
        yield _DEVIANCE
    if result.heldout and (result.penalty or result.smooths):
        yield "Any scaling and tuning was redone without the rows being predicted."


def _comparison(result: Comparison) -> Iterator[str]:
    heldout = result.models[0].heldout
    if heldout and heldout.method == "given":
        yield f"Each set of predictions was scored against {result.response} on the same {_rows(result)}."
        yield from (note.message for note in result.notes if note.code == "missing_predictions")
        yield from (_R2, _INTERVAL, "Gaps between sets have paired intervals, made the same way.")
        return
    is_mixed = len({model.kind for model in result.models}) > 1
    kind = "" if is_mixed else f"{result.models[0].kind} "
    yield f"Every {kind}model was fitted to the same {_rows(result)}:"
    models = [f"{m.label} is {m.formula}" + (f" ({m.kind})" if is_mixed else "") for m in result.models]
    yield ("; ".join(models if len(models) <= 6 else [*models[:2], f"and so on as listed, until {models[-1]}"]) + ".")
    yield from (_R2, _ADJUSTED, *_held_out(heldout, result.seed))
    yield from _errors(result.errors, result.cluster)
    if result.measure == "deviance_r2":
        yield _DEVIANCE
    rule = f"is the simplest within {allowance(result)} of the lowest held-out error"
    yield f"The recommended model {rule if heldout else 'has the lowest BIC'}."


def _selection(result: Select) -> Iterator[str]:
    way = f"{result.search} stepwise search" if result.search != "exact" else "branch and bound"
    stopped = result.search == "exact" and not result.exact
    cut_short = ", which stopped before it could prove them the best" if stopped else ""
    yield (
        f"Subsets of each size, from {counted(len(result.candidates), 'term')}, "
        f"were fitted {_method(result)} and found by {way} on {_rows(result)}{cut_short}."
    )
    if result.keep:
        yield f"Every subset has {listed(result.keep, most=30)}."
    rule = f"the simplest within {allowance(result)} of the lowest held-out error"
    if result.repeats > 1:
        rule += f", averaged over {result.repeats} sets of random folds"
    yield f"The size is {f'the best by {CRITERIA[result.criterion]}' if result.criterion in CRITERIA else rule}."
    yield from (_R2, _ADJUSTED, *_held_out(result.heldout, result.seed))
    if result.heldout:
        yield "The search and the choice of size were repeated without the rows being predicted."


def _method(result: Select | Shares) -> str:
    if result.link == "identity":
        return "by least squares"
    return f"with a {result.family} response and the {result.link} link, and judged by deviance,"


def _shares(result: Shares) -> Iterator[str]:
    yield from (f"The model {result.formula} was fitted {_method(result)} to {_rows(result)}.", _R2)
    orders = "every order" if result.exact else f"random orders (seed {result.seed})"
    yield f"A term's share is its Shapley (LMG) value: its gain in R², averaged over {orders} of entering the terms."
    if result.bootstrap:
        yield f"Intervals are from {result.bootstrap:,} bootstrap samples of {result.resampled} (seed {result.seed})."
    yield from _held_out(result.heldout, result.seed)


def _held_out(heldout: HeldOut | None, seed: int) -> Iterator[str]:
    if heldout is None:
        yield "No rows were held out."
        return
    random = heldout.method == "kfold" or (heldout.method == "group" and heldout.description[0].isdecimal())
    how = f"{heldout.description}, drawn at random with seed {seed}" if random else heldout.description
    yield (
        f"Held-out R² is 1 − A/B over {counted(heldout.n, 'row')} ({how}). A sums the squared errors "
        "of fits that had not seen the row, and B those of their training rows' mean."
    )
    yield _INTERVAL
    if heldout.series:
        yield "Neighbouring rows are alike, so the jackknife left out runs of rows."


def _grouped(result: Fit) -> Iterator[str]:
    if result.absorbed:
        idle = " and levels whose response is always 0" if result.pseudo_r2 else ""
        yield f"The effects of {groupings_of(result)} were absorbed, after dropping all singletons{idle}."
        yield "Within R² measures against a fit of those effects alone, in place of the mean."
    elif result.random_effects:
        tests = "Wald z tests" if result.reml is None else "t tests with Satterthwaite's degrees of freedom"
        yield f"It was estimated by {fitting_method(result)}, and its coefficients have {tests}."
        yield "Marginal and conditional R² are those of Nakagawa and Schielzeth, with Johnson's term for random slopes."
        if result.heldout:
            yield "The variances were estimated again without the rows being predicted."

"""The result in a sentence or two, with the statistics as APA style writes them."""

import math
import re
from itertools import pairwise

from rsquared.render.numbers import BOUNDLESS, fixed, is_boundless, percent, whole
from rsquared.render.views.compare import measure_of, on_its_measure
from rsquared.render.views.fit_parts import errors_phrase
from rsquared.render.views.grouped import groupings_of, on_within, training_within
from rsquared.render.views.track.cells import benchmark_of, ranked
from rsquared.results.compare import ComparedModel, Comparison
from rsquared.results.fit import Fit
from rsquared.results.heldout import HeldOut
from rsquared.results.record import Result
from rsquared.results.score import Score
from rsquared.results.select import Select
from rsquared.results.shares import Shares
from rsquared.results.track import Track, Tracked
from rsquared.results.validate import Validated
from rsquared.wording import counted, listed


def sentence(result: Result) -> str:
    """Write the result as a paper would, or nothing if there is nothing to report."""
    if math.isnan(getattr(result, "r2", 0)):
        return ""
    match result:
        case Fit() if result.random_effects or (result.absorbed and result.df_model and result.r2_within >= 0):
            return _within(result) if result.absorbed else _mixed(result)
        case Fit():
            return _fit(result)
        case Score():
            return _score(result)
        case Comparison():
            return _comparison(result)
        case Select():
            return _select(result)
        case Shares():
            return _shares(result)
        case Validated():
            training = f"{_explained(result.r2, result.response)}, R² = {bare(result.r2)}, N = {result.n:,}"
            return f"On its training data the model {training}.{_held_out(result.heldout)}"
        case Track():
            rows = ranked(result)
            others = f" The table gives the other {len(rows) - 3:,}." if len(rows) > 3 else ""
            return " ".join(map(_tracking, rows[:3])) + others
    return ""


def _fit(result: Fit) -> str:
    if pseudo := result.pseudo_r2:
        opening = f"The {result.kind} model {_explained(pseudo.deviance, result.response, 'deviance')}"
        shares = {"deviance R²": pseudo.deviance, "Nagelkerke's R²": pseudo.nagelkerke}
    else:
        opening = f"The model {_explained(result.r2, result.response)}"
        shares = {"R²": result.r2, "adjusted R²": result.adj_r2}
    figures = [f"{name} = {bare(value)}" for name, value in shares.items() if not math.isnan(value)]
    if not math.isnan(result.f):
        figures.append(_f_test(result.f, result.df_model, result.df_errors, result.f_p))
    if not math.isnan(result.lr):
        figures.append(f"χ²({result.df_model:.0f}) = {fixed(result.lr, 2).text}, {_p(result.lr_p)}")
    errors = _errors(result.errors, result.cluster, result.lags)
    return f"{', '.join([opening, *figures])}, N = {result.n:,}.{errors}{_held_out(result.heldout)}"


def _mixed(result: Fit) -> str:
    figures = f"marginal R² = {bare(result.r2_marginal)}, conditional R² = {bare(result.r2_conditional)}"
    heldouts = "".join(map(_held_out, (result.heldout, result.heldout_grouped)))
    return f"In the {result.kind} model, {figures}, ICC = {bare(result.icc)}, N = {result.n:,}.{heldouts}"


def _within(result: Fit) -> str:
    within, overall, what = training_within(result)
    figures = f"within R² = {bare(within)}, R² with the effects = {bare(overall)}, N = {result.n:,}"
    share = _explained(max(within, 0), result.response, what)
    heldout = _held_out(result.heldout and on_within(result.heldout.on_deviance()), "within ")
    return f"Within {groupings_of(result)}, the model {share}, {figures}.{heldout}"


def _select(result: Select) -> str:
    kept = f"{listed(result.chosen, most=30) or 'none'} of {counted(len(result.candidates), 'candidate term')}"
    figures = f"R² = {bare(result.r2)}, adjusted R² = {bare(result.adj_r2)}, N = {result.n:,}"
    if not math.isnan(result.deviance_r2):
        figures = f"deviance R² = {bare(result.deviance_r2)}, N = {result.n:,}"
    return f"Subset selection for {result.response} kept {kept}, {figures}.{_held_out(result.heldout)}"


def _shares(result: Shares) -> str:
    largest = sorted(result.terms, key=lambda row: -row.share)[:5]
    shares = listed(f"{row.term} ({bare(row.share)})" for row in largest)
    whole_model = f"{_explained(result.r2, result.response)}, R² = {bare(result.r2)}, N = {result.n:,}"
    if result.pseudo_r2:
        whole_model = f"had a deviance R² of {bare(result.pseudo_r2.deviance)}, N = {result.n:,}"
    return f"The model {whole_model}. The largest Shapley shares of R² were those of {shares}."


def _score(result: Score) -> str:
    scored = result.all_rows or result
    figures = f"R² = {_with_interval(scored.r2, scored.low, scored.high)}, N = {scored.n:,}"
    if result.all_rows:
        figures += f", with the mean in place of {counted(result.all_rows.n_missing, 'missing prediction')}"
    return f"The predictions {_explained(scored.r2, result.actual)}, {figures}."


def _errors(errors: str | None, cluster: list[str], lags: int | None = None) -> str:
    phrase = errors_phrase(errors, cluster, lags)
    return f" Tests used standard errors that are {phrase}." if phrase else ""


def _comparison(result: Comparison) -> str:
    result = on_its_measure(result)
    chosen = result.models[result.recommended]
    steps = [_step(*pair) for pair in pairwise(result.models)]
    among = f"Of {len(result.models)} models of {result.response} (N = {result.n:,}), {chosen.label} was preferred"
    if chosen.heldout and chosen.heldout.method == "given":
        return f"{among}, R² = {_with_interval(chosen.heldout.r2, chosen.heldout.low, chosen.heldout.high)}."
    adjusted = "" if math.isnan(chosen.adj_r2) else f", adjusted R² = {bare(chosen.adj_r2)}"
    near = steps if len(steps) <= 4 else steps[max(result.recommended - 1, 0) : result.recommended + 1]
    tests = "".join(near) + (_errors(result.errors, result.cluster) if any(near) else "")
    return f"{among}, {measure_of(result)} = {bare(chosen.r2)}{adjusted}.{_held_out(chosen.heldout)}{tests}"


def _step(before: ComparedModel, after: ComparedModel) -> str:
    if not math.isnan(after.lr):
        test = f"χ²({abs(after.df_change):.0f}) = {fixed(after.lr, 2).text}, {_p(after.lr_p)}"
        return f" From {before.label} to {after.label}, {test}."
    if math.isnan(after.f):
        return ""
    test = _f_test(after.f, abs(after.df_change), after.df_errors, after.f_p)
    return f" From {before.label} to {after.label}, ΔR² = {bare(after.r2_change, 3)}, {test}."


def _tracking(row: Tracked) -> str:
    if row.trend and row.rolling:
        prices = f"the last {row.rolling.window:,} {row.frequency} prices of {row.asset}"
        return "" if math.isnan(row.r2) else f"A linear trend {_explained(row.r2, prices)}, R² = {bare(row.r2)}."
    share = _explained(row.r2, f"the {row.frequency} returns of {row.asset}")
    return f"{benchmark_of([row])} {share}, R² = {_with_interval(row.r2, row.low, row.high)}, N = {row.n:,}."


def _explained(r2: float, response: str, what: str = "variance") -> str:
    if r2 < 0:
        return f"did worse than the mean of {response}"
    return f"explained {percent(r2)} of the {what} in {response}"


def _held_out(heldout: HeldOut | None, within: str = "") -> str:
    if heldout is None or math.isnan(heldout.r2):
        return ""
    measure = within + ("R²" if heldout.deviance_r2 is None else "deviance R²")
    heldout = heldout if within else heldout.on_deviance()
    figure = _with_interval(heldout.r2, heldout.low, heldout.high)
    return f" On held-out data ({heldout.description}), {measure} = {figure}."


def _with_interval(value: float, low: float, high: float) -> str:
    places = 3 if high - low < 0.02 else 2
    spread = "" if math.isnan(low) else f", 95% CI [{bare(low, places)}, {bare(high, places)}]"
    if is_boundless(low, high):
        spread = f", 95% CI [{BOUNDLESS.replace('-', '−')}, {bare(round(high, places), places)}]"
    return bare(value, places) + spread


def _f_test(f: float, df_model: float, df_residual: float, p: float) -> str:
    df = ", ".join(whole(df).text.replace(",", "") for df in (df_model, df_residual))
    return f"F({df}) = {fixed(f, 2).text}, {_p(p)}"


def _p(p: float) -> str:
    return "p < .001" if p < 0.001 else f"p = {bare(p, 3)}"


def bare(value: float, places: int = 2) -> str:
    """Round a figure that cannot pass 1, with no zero before the point. One short of 1 is never rounded up to it."""
    while places < 6 and value < 1 - 1e-12 and round(value, places) == 1:
        places += 1
    return re.sub(r"^(-?)0\.", r"\1.", fixed(value, places).text).replace("-", "−")

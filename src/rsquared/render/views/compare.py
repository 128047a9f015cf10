"""The report on a comparison."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rsquared.render.document import Columns, Document, Paragraph, Part, Table
from rsquared.render.numbers import fixed, interval, p_value, significant, whole
from rsquared.render.views.fit_parts import errors_phrase
from rsquared.render.views.heldout import changes_answer, expectation, rows_used
from rsquared.render.views.side_by_side import side_by_side
from rsquared.results.compare import ComparedModel, Comparison
from rsquared.results.record import Records
from rsquared.wording import listed


def view(asked: Comparison) -> Document:
    result = on_its_measure(asked)
    used, notes = rows_used(result.n, result.notes)
    heldout = result.models[0].heldout
    how = f" Held-out: {heldout.description}." if heldout and heldout.method != "given" else ""
    kinds = {model.kind for model in result.models} - {"", "least squares"}
    kind = f" Each is {kinds.pop()}." if len({model.kind for model in result.models}) == len(kinds) == 1 else ""
    gap = " Gap: the distance from the best, with its paired 95% interval." if heldout else ""
    parts: list[Part] = [_scores(result), Paragraph(f"* recommended.{gap} {used}{how}{kind}")]
    if disagreement := _disagreement(result):
        parts.append(Paragraph(disagreement))
    parts += _details(result)
    if asked._estimates:
        parts += side_by_side(asked)
    return Document(f"Models of {result.response}", headline(result), parts, notes)


def on_its_measure(result: Comparison) -> Comparison:
    """Return the comparison with deviance R² in the place of R², if that is what ranks the models."""
    if result.measure != "deviance_r2":
        return result
    models = Records(
        replace(m, r2=m.deviance_r2, adj_r2=math.nan, heldout=m.heldout and m.heldout.on_deviance())
        for m in result.models
    )
    ordered, grouped = (h and h.on_deviance() for h in (result.heldout_ordered, result.heldout_grouped))
    return replace(result, models=models, heldout_ordered=ordered, heldout_grouped=grouped)


def measure_of(result: Comparison) -> str:
    return "deviance R²" if result.measure == "deviance_r2" else "R²"


def headline(result: Comparison) -> str:
    chosen, best = result.models[result.recommended], result.models[result.best]
    if chosen.heldout is None:
        return f"Use {chosen.label}: it has the lowest BIC. Nothing was held out to check that."
    measure = "R²" if chosen.heldout.method == "given" else f"held-out {measure_of(result)}"
    advice = f"Use {chosen.label} ({measure} {fixed(chosen.heldout.r2).text})."
    if best is not chosen and best.heldout:
        lead = f"{_capital(best.label)} scores highest ({fixed(best.heldout.r2).text}), but its lead is within noise."
    elif result.clear_winner:
        lead = "It is clearly the best."
    else:
        close = [m.label for m in result.models if m is not chosen and not m.gap_high < 0]
        rivals = listed(close) if len(close) < 3 else f"{len(close)} others"
        lead = f"It scores highest, though its lead over {rivals} is not certain."
    if changes_answer(result.heldout_ordered, result.heldout_grouped):
        return f"{advice} {expectation(chosen.heldout, result.heldout_ordered, result.heldout_grouped)} {lead}"
    useless = " None predicts better than the mean." if best.heldout and best.heldout.r2 <= 0 else ""
    return f"{advice} {lead}{useless}"


def _capital(text: str) -> str:
    return text[0].upper() + text[1:] if text.startswith(("model ", "degree ")) else text


def _table(
    result: Comparison, columns: Columns[ComparedModel], models: Sequence[ComparedModel], title: str = ""
) -> Table:
    chosen = result.models[result.recommended]
    names: Columns[ComparedModel] = {"": lambda m: m.label.removeprefix("model ") + (" *" if m is chosen else "")}
    return Table.of(names | columns, models, title)


def _heldout_interval(model: ComparedModel) -> str:
    return interval(model.heldout.low, model.heldout.high) if model.heldout else ""


def _scores(result: Comparison) -> Table:
    first, best = result.models[0], result.models[result.best]
    given = bool(first.heldout and first.heldout.method == "given")
    is_mixed = len({model.kind for model in result.models}) > 1
    blanks = any(note.code == "missing_predictions" for note in result.notes)
    columns: Columns[ComparedModel] = {
        "Model": lambda m: m.change if first.label.startswith("model ") and not given else "",
        "Kind": lambda m: m.kind if is_mixed else "",
        "Shared" if blanks else measure_of(result).replace("dev", "Dev"): lambda m: fixed(m.r2),
        "Adjusted": lambda m: fixed(m.adj_r2),
        "All rows": lambda m: fixed(m.heldout and m.heldout.r2) if blanks else "",
        "Held-out": lambda m: "" if given else fixed(m.heldout and m.heldout.r2),
        "95% interval": lambda m: _heldout_interval(m) if given else "",
        "RMSE": lambda m: significant(m.heldout.rmse) if m.heldout and given else "",
        "Gap": lambda m: "best" if m is best and m.heldout else fixed(m.gap),
        "Gap's interval": lambda m: "" if m is best else interval(m.gap_low, m.gap_high, 3),
    }
    return _table(result, columns, result.models).without_blanks()


def _details(result: Comparison) -> Iterator[Table]:
    if all(math.isnan(model.df) for model in result.models):
        return
    criteria: Columns[ComparedModel] = {
        "df": lambda m: whole(m.df),
        "AIC": lambda m: fixed(m.aic, 1),
        "BIC": lambda m: fixed(m.bic, 1),
    }
    if result.models[0].heldout:
        criteria |= {"Held-out interval": _heldout_interval, "Against the one before": lambda m: m.verdict or ""}
    yield _table(result, criteria, result.models, "Each model in detail; df counts its coefficients")
    tests: Columns[ComparedModel] = {"df": lambda m: fixed(m.df_change, 0, "+")}
    kind = errors_phrase(result.errors, result.cluster)
    errors = f"; standard errors are {kind}" if kind else ""
    if by_chi := [model for model in result.models if not math.isnan(model.lr)]:
        title = f"{'Wald' if kind else 'Likelihood-ratio'} tests against the model before{errors}"
        yield _table(result, tests | {"χ²": lambda m: fixed(m.lr, 2), "p": lambda m: p_value(m.lr_p)}, by_chi, title)
    if by_f := [model for model in result.models if not (math.isnan(model.f) and math.isnan(model.partial_r2))]:
        tests |= {
            "R² change": lambda m: fixed(m.r2_change, 4, "+"),
            "F change": lambda m: fixed(m.f, 2),
            "p": lambda m: p_value(m.f_p),
            "Partial R²": lambda m: fixed(m.partial_r2),
            "f²": lambda m: fixed(m.f2),
        }
        yield _table(result, tests, by_f, f"Nested steps, each against the model before it{errors}").without_blanks()


def _disagreement(result: Comparison) -> str:
    models = result.models
    if models[0].heldout is None or any(model.kind != "least squares" for model in models):
        return ""
    by_r2 = max(models, key=lambda model: round(model.r2, 12))
    by_adjusted = max(models, key=lambda model: -math.inf if math.isnan(model.adj_r2) else round(model.adj_r2, 12))
    by_heldout = models[result.best]
    if by_r2 is by_adjusted is by_heldout:
        return ""
    return (
        f"The measures disagree. R² favours {by_r2.label}; adjusted R², {by_adjusted.label}; held-out R², "
        f"{by_heldout.label}. R² never falls when a term is added, and adjusted R² rises for any term with F above 1; "
        "only held-out R² is measured on rows that the fit has not seen."
    )

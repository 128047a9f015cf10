"""The report on a fit of any kind. A part appears if the result has the figures for it."""

import math
from dataclasses import replace

from rsquared.core.families import FAMILIES
from rsquared.render.document import Cell, Document, Paragraph, Part, Table
from rsquared.render.numbers import fixed, interval, p_phrase, percent, significant
from rsquared.render.views import grouped
from rsquared.render.views.fit_parts import coefficient_tables, detail_tables, model_sentence
from rsquared.render.views.heldout import R2_HEADINGS, discrimination, explained, heldout_rows, outlook, rows_used
from rsquared.render.views.predictions import prediction_tables
from rsquared.results.fit import Fit
from rsquared.wording import counted


def view(result: Fit, details: bool = False) -> Document:
    used, notes = rows_used(result.n, [note for note in result.notes if note.code != "not_applicable"])
    sentences = [used, model_sentence(result), grouped.method_sentence(result)]
    parts: list[Part] = [_r2_table(result), Paragraph(" ".join(filter(None, sentences)))]
    if result.heldout and result.heldout.auc is not None:
        parts.append(Paragraph(f"Held out: {discrimination(result.heldout)}"))
    parts += [*coefficient_tables(result, details), *grouped.variance_parts(result), Paragraph(_tests(result))]
    if details:
        parts += detail_tables(result)
    if result.predictions is not None:
        parts += prediction_tables(result.predictions)
        notes += [replace(note, message=f"New rows: {note.message}") for note in result.predictions.notes]
    return Document(result.formula, headline(result), parts, notes)


def headline(result: Fit) -> str:
    r2, here = result.r2, explained(result.r2, result.response)
    if result.absorbed and not math.isnan(r2):
        return grouped.within_headline(result)
    if result.random_effects:
        here = grouped.mixed_summary(result)
    elif result.pseudo_r2 is not None and not math.isnan(r2 := result.pseudo_r2.deviance):
        here = f"Explains {percent(r2)} of the deviance in {result.response} here."
        if r2 < -1e-9:
            here = f"Fits {result.response} worse than a constant does (deviance R² {fixed(r2, 2).text})."
    return here if math.isnan(result.r2) else here + outlook(result.on_deviance())


def _r2_table(result: Fit) -> Table:
    rows: list[list[Cell]]
    if result.absorbed:
        return grouped.within_table(result)
    if result.pseudo_r2 is not None:
        rows = [["Training", fixed(result.pseudo_r2.deviance), "", fixed(result.r2), "", ""]]
        for heldout in result.heldouts:
            cells = [(fixed(h.r2), interval(h.low, h.high)) for h in (heldout.on_deviance(), heldout)]
            rows.append(["Held-out", *cells[0], *cells[1], heldout.description])
        return Table(("", "Deviance R²", "95% interval", "R²", "Its interval", ""), rows)
    if result.random_effects:
        return Table(R2_HEADINGS, [*grouped.mixed_rows(result), *heldout_rows(result)])
    effective = result.penalty is not None or bool(result.smooths)
    size = f"{result.df:.1f} effective df" if effective else counted(int(result.df_model), "predictor")
    population = "" if effective else interval(result.adj_low, result.adj_high)
    rows = [
        ["Training", fixed(result.r2), "", significant(result.rmse), ""],
        ["Adjusted", fixed(result.adj_r2), population, significant(result.adj_rmse), f"for {size}"],
    ]
    return Table(R2_HEADINGS, [*rows, *heldout_rows(result)])


def _tests(result: Fit) -> str:
    robust = result.errors != "classical"
    sentences = []
    if not math.isnan(result.f):
        f = f"F({result.df_model:.0f}, {result.df_errors:.0f}) = {fixed(result.f, 2).text}"
        sentences.append(f"{'Wald ' if robust else ''}{f}, {p_phrase(result.f_p)}.")
    if not math.isnan(result.lr):
        chi = f"{'Wald χ²' if robust else 'Likelihood ratio'} {fixed(result.lr, 2).text} on {result.df_model:.0f} df"
        sentences.append(f"{chi}, {p_phrase(result.lr_p)}.")
    if result.r2_chance > 0 and not math.isnan(result.r2):
        chance = fixed(result.r2_chance).text
        sentences.append(f"By chance alone, R² would be about {chance}; adjusted R² takes that out.")
    misfit = f"Residual SE {significant(result.sigma).text}"
    if result.random_effects:
        misfit = f"{'REML log' if result.reml else 'Log'}-likelihood {fixed(result.loglik, 1).text}"
    elif result.pseudo_r2 is not None:
        misfit = f"Deviance {fixed(result.deviance, 1).text}; null {fixed(result.null_deviance, 1).text}"
        if FAMILIES[result.family].has_dispersion:
            misfit += f"; dispersion {significant(result.dispersion).text}"
        if math.isfinite(result.theta):
            misfit += f"; θ {significant(result.theta).text}"
        if math.isnan(result.aic):
            return " ".join([*sentences, f"{misfit}."])
    return " ".join([*sentences, f"{misfit}; AIC {fixed(result.aic, 1).text}; BIC {fixed(result.bic, 1).text}."])

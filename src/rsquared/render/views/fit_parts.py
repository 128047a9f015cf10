"""The sentences and tables of a fit's report that depend on its kind."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from rsquared.core.families import FAMILIES
from rsquared.render.document import Cell, Columns, Number, Paragraph, Part, Table
from rsquared.render.numbers import fixed, p_value, significant, whole
from rsquared.results.fit import Fit
from rsquared.results.fit_parts import Coefficient, PseudoR2, Ratio, Shrinkage, TermTest
from rsquared.results.record import Records
from rsquared.wording import counted, listed, quoted

_PSEUDO = {
    "mcfadden": ("McFadden", "share of the null log-likelihood gained"),
    "mcfadden_adj": ("McFadden, adjusted", "the same, less 1 for each coefficient"),
    "cox_snell": ("Cox-Snell", "from the likelihood ratio; cannot reach 1"),
    "nagelkerke": ("Nagelkerke", "Cox-Snell over its highest possible value"),
    "tjur": ("Tjur", "mean probability of successes less that of failures"),
    "efron": ("Efron", "1 - RSS/TSS on the response, which is R² above"),
    "mckelvey_zavoina": ("McKelvey-Zavoina", "variance explained in an unseen continuous response"),
}


def model_sentence(result: Fit) -> str:
    """Say which kind of model it is, unless it is least squares or the linear mixed model, which has its own words."""
    if result.kind == "least squares" or (result.random_effects and not result.pseudo_r2):
        return ""
    name = result.kind[0].upper() + result.kind[1:] + ("" if result.penalty or result.smooths else " regression")
    outcome = f" for {result.response} = {quoted(result.success)}" if result.success else ""
    if result.response.startswith("cbind("):
        outcome = " for successes against failures"
    if result.classes and FAMILIES[result.family].needs_order:
        outcome = f" for {' < '.join(result.classes)}; a positive slope favours the higher classes"
    elif result.classes:
        outcome = f" for each class against {quoted(result.classes[0])}"
    if result.smoothing:
        outcome += f", with smoothness chosen by {result.smoothing.upper()}"
    return f"{name}{outcome}{_strength(result.penalty) if result.penalty else ''}."


def _strength(penalty: Shrinkage) -> str:
    mix = f" and L1 ratio {penalty.l1_ratio:g}" if penalty.name == "elastic-net" else ""
    scale = "standardised" if penalty.standardise else "unscaled"
    how = ", tuned by cross-validation" if penalty.tuned else ""
    return f" on {scale} columns, with strength {penalty.strength:.4g}{mix}{how}"


def errors_phrase(errors: str | None, cluster: list[str], lags: int | None = None) -> str:
    """Say what kind the standard errors are, as the end of "Standard errors are ..."; "" for the classical kind."""
    return {
        "hc3": "robust to unequal spread (HC3)",
        "cluster": f"clustered by {listed(cluster)}",
        "newey-west": "Newey-West" if lags is None else f"Newey-West, with {counted(lags, 'lag')}",
    }.get(errors or "", "")


def coefficient_tables(result: Fit, details: bool) -> Iterator[Part]:
    if not result.coefficients:
        return
    if result.errors is None:
        intercept, *slopes = result.coefficients
        kept = [row for row in slopes if row.estimate]
        title = f"{len(kept):,} of {len(slopes):,} slopes are not 0" if len(kept) < len(slopes) else ""
        yield Table(("Term", "Estimate"), [[row.term, significant(row.estimate)] for row in (intercept, *kept)], title)
    else:
        wide = Counter(row._wide_factor for row in result.coefficients if row._wide_factor and not details)
        result = replace(result, coefficients=Records(r for r in result.coefficients if r._wide_factor not in wide))
        yield _tested_coefficients(result, details)
        for name, count in wide.items():
            yield Paragraph(
                f"{name} has {count:,} more coefficients, one for each level. The details and the JSON list them."
            )
    if result._ratio_name and (result.errors or details):
        ratios = [Ratio.of(row) for row in result.coefficients if row._is_slope and not math.isnan(row.estimate)]
        if cells := [[r.term, *map(significant, (r.ratio, r.ci_low, r.ci_high))] for r in ratios]:
            name = result._ratio_name
            yield Table(("Term", name, "95% low", "95% high"), cells, name=f"{name} for one more unit")  # type: ignore[arg-type]
    if result.smooths:
        rows: list[list[Cell]] = [[s.term, fixed(s.edf, 2), whole(s.k - 1)] for s in result.smooths]
        yield Table(("Smooth", "Effective df", "Most possible"), rows)


def _tested_coefficients(result: Fit, details: bool) -> Table:
    kind = errors_phrase(result.errors, result.cluster, result.lags)
    columns: Columns[Coefficient] = {
        "Estimate": lambda row: significant(row.estimate),
        "HC3 SE" if result.hc3 else "SE": lambda row: significant(row.se),
    }
    if kind:
        columns["Classical"] = lambda row: significant(row.se_classical)
    if result.reml is not None:
        columns["df"] = lambda row: fixed(row.df, 1)
    if details or not (kind or "df" in columns):  # there is no room for both in a terminal
        columns["z" if result.df_errors == math.inf else "t"] = lambda row: fixed(row.t, 2)
    columns["p"] = lambda row: p_value(row.p)
    columns |= {"95% low": lambda row: significant(row.ci_low), "95% high": lambda row: significant(row.ci_high)}
    rows: list[list[Cell]] = [
        [row.term, Number(math.nan, row._absence), *[""] * (len(columns) - 1)]
        if math.isnan(row.estimate)
        else [row.term, *(cell(row) for cell in columns.values())]
        for row in result.coefficients
    ]
    return Table(("Term", *columns), rows, kind and f"Coefficients; standard errors are {kind}", name="Coefficients")


def _term_table(result: Fit) -> Table:
    columns: Columns[TermTest] = {
        "Term": lambda row: row.term,
        "df": lambda row: whole(row.df),
        "SS": lambda row: significant(row.drop) if result.anova else "",
        "F": lambda row: fixed(row.f, 2),
        "χ²": lambda row: fixed(row.lr, 2),
        "p": lambda row: p_value(row.p),
    }
    kind = "Type II" if result.errors == "classical" else "Type II Wald"
    title = f"{kind} tests, each term given all that do not contain it"
    return Table.of(columns, result.term_tests, title).without_blanks()


def _pseudo_table(pseudo: PseudoR2) -> Table:
    known = {key: words for key, words in _PSEUDO.items() if not math.isnan(getattr(pseudo, key))}
    rows: list[list[Cell]] = [[name, fixed(getattr(pseudo, key)), meaning] for key, (name, meaning) in known.items()]
    return Table(("", "", ""), rows, "What other tools call R², all on the training rows")


def detail_tables(result: Fit) -> Iterator[Table]:
    if result.pseudo_r2 is not None:
        yield _pseudo_table(result.pseudo_r2)
    if result.term_tests:
        yield _term_table(result)
    if slopes := [row for row in result.coefficients if not (math.isnan(row.beta) and math.isnan(row.vif))]:
        yield _scaled_table(slopes)
    if result.anova:
        yield from (_anova_table(result), _residual_table(result))
    if result.penalty is not None and result.penalty.path:
        rows: list[list[Cell]] = [
            [significant(step.strength), significant(step.error), whole(sum(map(bool, step.slopes)))]
            for step in result.penalty.path
        ]
        yield Table(("Strength", "Error", "Slopes"), rows, "Tuning")


def _scaled_table(slopes: list[Coefficient]) -> Table:
    table = Table(("Term", "Beta", "VIF"), [[r.term, fixed(r.beta), fixed(r.vif, 2)] for r in slopes]).without_blanks()
    meanings = {"Beta": "standardised coefficients", "VIF": "variance inflation"}
    return replace(table, title=listed(meanings[heading] for heading in table.headings[1:]).capitalize())


def _anova_table(result: Fit) -> Table:
    rows: list[list[Cell]] = []
    for row in result.anova:
        tests: list[Cell] = [fixed(row.f, 2), p_value(row.p), fixed(row.gvif, 2)]
        rows.append([row.term, whole(row.df), significant(row.ss), significant(row.ms), *tests])
    rows[-1][-3:] = [""] * 3
    return Table(("Term", "df", "SS", "MS", "F", "p", "GVIF"), rows, "ANOVA, each term given those above it")


def _residual_table(result: Fit) -> Table:
    names = ("Least", "Lower quartile", "Median", "Upper quartile", "Greatest")
    rows: list[list[Cell]] = [[n, significant(q)] for n, q in zip(names, result.residual_quartiles, strict=True)]
    return Table(("", ""), [*rows, ["Durbin-Watson", fixed(result.durbin_watson, 2)]], "Residuals")

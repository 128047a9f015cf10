"""The report on a choice of terms."""

import math
from itertools import pairwise

from rsquared.core.families import FAMILIES, LINKS
from rsquared.render.document import Cell, Columns, Document, Number, Paragraph, Part, Table
from rsquared.render.numbers import fixed, percent
from rsquared.render.views.heldout import R2_HEADINGS, changes_answer, heldout_row, outlook, rows_used
from rsquared.results.compare import Comparison
from rsquared.results.select import Select, Subset
from rsquared.wording import counted, listed

CRITERIA = {"adj_r2": "adjusted R²", "cp": "Cp", "aic": "AIC", "bic": "BIC", "ebic": "extended BIC"}
_ROWS = 25  # sizes shown, unless the choice lies beyond
_SPELLED_OUT = 3  # terms; a larger subset is given by how it differs from the one above


def view(result: Select) -> Document:
    result = result.on_deviance()
    used, notes = rows_used(result.n, result.notes)
    if label := FAMILIES[result.family](LINKS[result.link]).label:
        used += f" The models are {label}, and each R² here is of the deviance."
    parts: list[Part] = [Paragraph(result.formula), _r2_table(result), Paragraph(used), *_sizes(result)]
    if result.heldout is not None:
        parts.append(Paragraph(_frequencies(result)))
    return Document(f"Which terms predict {result.response}?", headline(result), parts, notes)


def measure_of(result: Select) -> str:
    return "R²" if math.isnan(result.deviance_r2) else "Deviance R²"


def headline(result: Select) -> str:
    candidates = len(result.candidates)
    if not result.chosen:
        reason = f"no subset clearly beats the mean of {result.response}"
        return f"Keep none of the {counted(candidates, 'term')}: {reason}.{_all_terms_do_better(result)}"
    keep = f"Keep {len(result.chosen)} of {counted(candidates, 'term')}: {listed(result.chosen, most=12)}."
    if result.heldout is None:
        return f"{keep} Training R² is {fixed(result.r2).text}, which the search flatters."
    return keep + outlook(result) + _all_terms_do_better(result)


def _all_terms_do_better(result: Select) -> str:
    """Say so if the model with every term predicts better than the choice, by enough to show in whole percentages."""
    whole, heldout, count = result.heldout_r2_all, result.heldout, len(result.candidates)
    if whole is None or heldout is None or len(result.chosen) == count:
        return ""
    if not round(whole, 2) > (max(round(heldout.r2, 2), 0) if result.chosen else 0):
        return ""
    where = " on new rows like these" if changes_answer(result.heldout_ordered, result.heldout_grouped) else ""
    terms = {1: "it", 2: "both"}.get(count, f"all {count}")
    return f" Keeping {terms} predicts better{where}: about {percent(whole)}."


def _r2_table(result: Select) -> Table:
    own = {"Training": result.r2} | ({"Adjusted": result.adj_r2} if math.isnan(result.deviance_r2) else {})
    rows: list[list[Cell]] = [[name, fixed(r2), "", "", "flattered by the search"] for name, r2 in own.items()]
    rows += map(heldout_row, result.heldouts)
    if result.heldout_r2_all is not None and len(result.chosen) < len(result.candidates):
        rows.append(["Held-out", fixed(result.heldout_r2_all), "", "", "with every term kept"])
    return Table(("", measure_of(result), *(R2_HEADINGS[2:] if result.heldout else [""] * 3)), rows)


def _sizes(result: Select) -> list[Part]:
    shown = [subset for subset in result.by_size if subset.size <= max(_ROWS, len(result.chosen) + 5)]
    score = result.criterion if result.criterion in ("cp", "aic") else "bic"
    above = {subset.size: before for before, subset in pairwise(shown)}
    columns: Columns[Subset] = {
        "Size": lambda s: Number(s.size, f"* {s.size}" if s.terms == result.chosen else str(s.size)),
        "R²": lambda s: fixed(s.r2),
        "Adjusted": lambda s: fixed(s.adj_r2),
        "Deviance": lambda s: "" if math.isnan(result.deviance_r2) else fixed(s.deviance, 1),
        "Held-out": lambda s: fixed(s.heldout_r2),
        CRITERIA[score]: lambda s: fixed(getattr(s, score), 1),
        "Terms": lambda s: _terms(s, above.get(s.size)),
    }
    best = "The best subset" if result.exact else "The best subset found"
    title = f"{best} of each size" if result.search == "exact" else f"The steps of {result.search} search"
    hidden = len(result.by_size) - len(shown)
    more = f" `--json` gives {counted(hidden, 'larger size')} too." if hidden else ""
    return [Table.of(columns, shown, title).without_blanks(), Paragraph(_reason(result) + more)]


def _terms(subset: Subset, above: Subset | None) -> str:
    if above is None or subset.size <= _SPELLED_OUT:
        return ", ".join(subset.terms)
    changes = [f"+{term}" for term in subset.terms if term not in above.terms]
    return " ".join(changes + [f"-{term}" for term in above.terms if term not in subset.terms])


def allowance(result: Select | Comparison) -> str:
    """Say how much more held-out error than the lowest the choice may have."""
    series = ", or what an unrelated series would gain," if result._allows_for_series else ""
    return f"one paired standard error{series}"


def _reason(result: Select) -> str:
    marked = any(subset.terms == result.chosen for subset in result.by_size)
    lead = "* Chosen" if marked else "The choice is"
    if result.criterion != "heldout":
        return f"{lead} by {CRITERIA[result.criterion]}."
    reason = f"{lead} by held-out error: the simplest within {allowance(result)} of the best"
    best = max(result.by_size, key=lambda subset: subset.heldout_r2 or 0, default=None)
    if best and (best.heldout_r2 or 0) > 0 and best.size != len(result.chosen):
        reason += f", which is size {best.size}"
    if result.repeats > 1:
        reason += f", over {result.repeats} sets of random folds"
    if result.heldout is not None and result.heldout.method == "test":
        return f"{reason}. That was on folds of the training rows, so the test rows had no say."
    return f"{reason}. Each fold made its own search; the figure at the top repeats the choice of size too."


def _frequencies(result: Select) -> str:
    by_frequency: dict[float, list[str]] = {}
    for row in sorted(result.candidates, key=lambda row: -(row.frequency or 0)):
        if row.frequency or row.chosen:
            by_frequency.setdefault(row.frequency or 0, []).append(row.term)
    if not by_frequency:
        return "No fold chose any term."
    phrases = [f"{listed(terms, most=12)} {percent(share)}" for share, terms in by_frequency.items()]
    return f"How often the folds chose each term: {'; '.join(phrases)}."

"""The report on a search for a better formula."""

import math

from rsquared.render.document import Cell, Document, Paragraph, Part, Table
from rsquared.render.numbers import fixed, interval, percent
from rsquared.render.views.heldout import changes_answer, heldout_row, rows_used
from rsquared.results.heldout import HeldOut
from rsquared.results.improve import FormulaStep, Improvement
from rsquared.wording import counted, listed

_FINDINGS = {
    "leak": "Likely leak",
    "costly_rows": "Costly rows",
    "unequal_spread": "Spread",
    "overdispersion": "Spread",
    "more_rows": "More data",
}
_METHODS = (
    "Starting from {start}, terms were added, reshaped or dropped one at a time while that clearly lowered the error "
    "on rows left out. The held-out figure repeats that whole search without each fold, and is on the scale of "
    "{response}. The gain is shared among the steps in proportion to what each adds on the rows that were searched. "
    "The flexible model is the better of scikit-learn's gradient boosting and extra trees."
)


def view(result: Improvement) -> Document:
    used, notes = rows_used(result.n, result.notes)
    parts: list[Part] = []
    if result.steps:
        rows: list[list[Cell]] = [[step_text(step), fixed(step.gain, sign="+")] for step in result.steps]
        parts += [Table(("Change", "Gain"), rows, name="The changes"), Paragraph(result.formula)]
    if result.start and result.heldout:
        parts.append(_r2_table(result, result.start, result.heldout))
    parts.append(Paragraph(" ".join([used, *_explanations(result)])))
    if result.findings:
        parts.append(Table(("", ""), [[_FINDINGS[each.code], each.message] for each in result.findings], "Findings"))
    methods = _METHODS.format(start=result.start_formula, response=result.response)
    return Document(f"What would raise R² for {result.response}?", headline(result), parts, notes, methods)


def step_text(step: FormulaStep) -> str:
    is_term = step.change.startswith("+")
    return f"{step.change} in place of {listed(step.replaces)}" if step.replaces and is_term else step.change


def measure_of(result: Improvement) -> str:
    return "R²" if result.heldout is None or result.heldout.deviance_r2 is None else "Deviance R²"


def headline(result: Improvement) -> str:
    changes = counted(len(result.steps), "change")
    if not (result.start and result.heldout) or math.isnan(result.start.r2):
        if not result.steps:
            return "Nothing clearly beats your model."
        return f"The search made {changes}. No rows were held out, so the gains are flattered by it."
    start, heldout = result.start.on_deviance(), result.heldout.on_deviance()
    where = {"time": "on later rows", "test": "on the test rows"}.get(start.method, "on new rows")
    where = f"for a new {start.group}" if start.group else where
    what = "" if measure_of(result) == "R²" else " of the deviance"
    sentences = [f"Your model explains {_share(start)}{what} {where}."]
    if result.ceiling:
        sentences.append(f"A flexible model gets {_share(result.ceiling.on_deviance())} from the same table.")
    if not result.steps:
        sentences.append("No change to the formula clearly beats your model.")
    elif heldout.r2 < start.r2:
        sentences.append(f"The search made {changes} that helped on the training rows, but fall to {_share(heldout)}.")
    else:
        doubt = "" if (result.gain_low or 0) > 0 else ", though the gain may be chance"
        sentences.append(f"With {changes}, yours reaches {_share(heldout)}{doubt}.")
    if (ordered := result.heldout_ordered) and changes_answer(ordered):
        sentences.append(f"If the rows are in time order, expect {_share(ordered.on_deviance())} on later rows.")
    if (grouped := result.heldout_grouped) and changes_answer(grouped):
        sentences.append(f"For a new {grouped.group}, expect {_share(grouped.on_deviance())}.")
    return " ".join(sentences)


def _share(heldout: HeldOut) -> str:
    return percent(heldout.r2) if heldout.r2 > 0 else "none"


def _r2_table(result: Improvement, start: HeldOut, heldout: HeldOut) -> Table:
    figures = [("Your model", start), ("After the search", heldout)]
    figures += [("", each) for each in result.heldouts[1:]]
    if result.ceiling:
        figures.append((str(result.ceiling_model).capitalize(), result.ceiling))
    rows = [heldout_row(each.on_deviance(), label) for label, each in figures]
    return Table(("", measure_of(result), "95% interval", "RMSE", ""), rows, name="On rows held out")


def _explanations(result: Improvement) -> list[str]:
    sentences = []
    if result.heldout and result.gain and math.isfinite(result.gain):
        spread = interval(result.gain_low or 0, result.gain_high or 0)
        how = "The search" if result.heldout.method == "test" else "Made again without each fold, the search"
        sentences.append(f"{how} gains {fixed(result.gain).text} (95% interval {spread}).")
    if result.ceiling:
        sample = f", from a random {result.n_ceiling:,} rows" if result.n_ceiling != result.n else ""
        sentences.append(f"The flexible model is a benchmark{sample}, not a bound.")
    return sentences

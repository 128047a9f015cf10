"""Wording and table rows for held-out figures, shared by every view that has them."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from rsquared.render.document import Cell
from rsquared.render.numbers import fixed, interval, percent, significant
from rsquared.results.heldout import HeldOut, ModelResult
from rsquared.results.record import Note

R2_HEADINGS = ("", "R²", "95% interval", "RMSE", "")


def heldout_row(heldout: HeldOut, label: str = "Held-out") -> list[Cell]:
    spread = interval(heldout.low, heldout.high)
    how = f"{heldout.description}; interval for a series" if heldout.series else heldout.description
    return [label, fixed(heldout.r2), spread, significant(heldout.rmse), how]


def heldout_rows(result: ModelResult) -> Iterator[list[Cell]]:
    for heldout in result.heldouts:
        yield heldout_row(heldout)
        if heldout.r2_vs_last is not None:
            yield ["", fixed(heldout.r2_vs_last), "", "", "against the previous value"]
        if _baselines_part(heldout):
            yield ["", fixed(heldout.predicted_r2), "", "", "against the test rows' own mean"]


def explained(r2: float, response: str) -> str:
    """Say what a model does on its own rows."""
    if math.isnan(r2):
        return f"R² is undefined: {response} is constant."
    if r2 <= -0.005:
        return f"Fits {response} worse than its mean does (R² {fixed(r2, 2).text})."
    return f"Explains {percent(max(r2, 0))} of the variance in {response} here."


def outlook(result: ModelResult) -> str:
    """Give the `expectation` of a result as a further sentence, if any rows were held out."""
    return f" {expectation(result.heldout, result.heldout_ordered, result.heldout_grouped)}" if result.heldout else ""


def expectation(heldout: HeldOut, ordered: HeldOut | None = None, grouped: HeldOut | None = None) -> str:
    """Say what to expect on new rows; with both conditions, if the rows' order or groups would change the answer."""
    if math.isnan(heldout.r2):
        return "How it would do on new rows cannot be measured."
    if ordered and ordered._changes_answer:
        return (
            f"If the rows are in time order, expect {_amount(ordered)} on later rows; "
            f"if their order is incidental, {_amount(heldout)} on new rows."
        )
    if grouped and grouped._changes_answer:
        known = f"on new rows of a known {grouped.group}"
        return f"Expect {_amount(heldout)} {known}, and {_amount(grouped)} for a new one."
    if heldout.method == "test":
        score = f"explains {percent(heldout.r2)}" if heldout.r2 >= 0 else "does worse than the training mean"
        if not _baselines_part(heldout):
            return f"On the test rows it {score}."
        score += ", measured against the training mean" if heldout.r2 >= 0 else ""
        own = f"explains {percent(heldout.predicted_r2)}" if heldout.predicted_r2 >= 0 else "does worse"
        return (
            f"On the test rows it {score}. Against their own mean it {own} (R² {fixed(heldout.predicted_r2, 2).text})."
        )
    where = "on later rows" if heldout.method == "time" else "on new rows"
    where = f"for a new {heldout.group}" if heldout.group else where
    doubt = ", though it may be no better than the mean" if heldout.low < 0 and heldout.r2 >= 0.005 else ""
    return f"Expect {_amount(heldout)} {where}{doubt}."


def changes_answer(*second: HeldOut | None) -> bool:
    return any(heldout and heldout._changes_answer for heldout in second)


def _baselines_part(heldout: HeldOut) -> bool:
    """Return whether the test rows lie so far from the training mean that scikit-learn would print another figure."""
    return heldout.method == "test" and heldout.deviance_r2 is None and heldout.r2 - heldout.predicted_r2 > 0.05


def _amount(heldout: HeldOut) -> str:
    if math.isnan(heldout.r2):
        return "a share that cannot be measured"
    if heldout.r2 < 0.005:
        return "no better than the mean" if heldout.r2 > -0.05 else "worse than the mean"
    return f"about {percent(heldout.r2)}"


def discrimination(figures: Any) -> str:
    """Word the AUC, the Brier score and the calibration slope of a record that has them."""
    slope = fixed(figures.calibration_slope, 2).text
    return (
        f"AUC {fixed(figures.auc).text} (chance is 0.5); Brier score {significant(figures.brier, 3).text}; "
        f"calibration slope {slope} (1 is right; less is overconfident)."
    )


def rows_used(n: int, notes: Sequence[Note]) -> tuple[str, list[Note]]:
    """Return the sentence on how many rows were used, and the notes that are left once it has taken its own."""
    used = next((note.message for note in notes if note.code == "dropped_rows"), f"All {n:,} rows used.")
    return used, [note for note in notes if note.code != "dropped_rows"]

"""Why a GLM cannot be fitted, or only in part."""

import numpy as np

from rsquared.core.batch import Array
from rsquared.core.families import Family
from rsquared.core.penalties import Penalty
from rsquared.core.summary import Summary
from rsquared.design.layout import Layout
from rsquared.design.smooths import smooth_terms
from rsquared.design.variables import BadRow
from rsquared.errors import DataError
from rsquared.models.irls import MOST_STEPS, IrlsResult
from rsquared.results.record import Note
from rsquared.wording import listed, quoted

# For a fold that has no finite fit: a normal prior, of standard deviation 2.5, on each standardised slope.
FAINT_STRENGTH = 1 / 2.5**2
FAINT_RIDGE = Penalty("ridge", 0.0, FAINT_STRENGTH)


def check_range(layout: Layout, family: Family, y: Array) -> None:
    allowed = family.allows(y)
    if not allowed.all():
        row = int(allowed.argmin())
        raise BadRow(row, f"{layout.response_name} is {y[row]:g}, outside the family's range", family.response_rule)


def constant_response(layout: Layout, value: float) -> DataError:
    return DataError(f"{layout.response_name} is {value:g} in every row, so there is nothing to explain.")


def failure(layout: Layout, result: IrlsResult, columns: Summary) -> DataError:
    separation, response = result.separation, layout.response_name
    steady = "use plain terms with `--penalty ridge`" if smooth_terms(layout) else "pass `--penalty ridge`"
    if separation is None:
        return DataError(
            f"The fit did not converge in {MOST_STEPS} steps. Look for extreme values or nearly dependent "
            f"predictors, or {steady}."
        )
    sizes = np.abs(separation.direction.slopes) * np.linalg.norm(columns.centred[:, :-1], axis=0)
    moving = sizes > 1e-4 * sizes.max()
    names = [
        layout.names[term.positions[moving[term.positions].argmax()]]
        if moving[term.positions].sum() == 1
        else term.name
        for term in layout.terms
        if moving[term.positions].any()
    ]
    who = f"{listed(names)} {'picks' if len(names) == 1 else 'together pick'} out"
    what = f"exactly the rows in which {response} is {quoted(layout.classes[1]) if layout.classes else 1}"
    return DataError(
        f"There is perfect separation: {who} {what}. No finite coefficients fit best, and any pseudo-R² would "
        f"only show where the search stopped. Drop a term or merge rare levels, or {steady}."
    )


def separation_note(layout: Layout, unbounded: list[int]) -> Note:
    names = [layout.names[at - 1] if at else "the intercept" for at in unbounded]
    return Note(
        "separation",
        f"Some rows in which {layout.response_name} never varies are fitted exactly (partial separation), so there "
        f"is no finite estimate for {listed(names)}. The deviance and the other coefficients are at their limits. "
        "For finite estimates, merge rare levels or pass `--penalty ridge`.",
    )


def separated_folds_note(count: int, folds: int) -> Note:
    return Note(
        "separated_folds",
        f"In {count} of the {folds} folds a few rows decide some coefficient, which has no finite value. "
        "A faint ridge penalty was used for those held-out predictions.",
    )


def common_theta_note(family: Family) -> Note:
    return Note("common_theta", f"Every subset has the θ of the fit with all the terms, {family.theta:.4g}.")

"""What else stands between a model and a better figure: a few costly rows, unequal spread, or too few rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from rsquared.analysis.fit.residual_checks import ResidualSample
from rsquared.core.batch import Array
from rsquared.engine.forecast import ByFold
from rsquared.engine.passes.rows import Block
from rsquared.engine.plans import Plan
from rsquared.models.base import Model
from rsquared.results.improve import Finding
from rsquared.wording import counted, listed

_MOST_COSTLY = 10


@dataclass(frozen=True)
class _Costliest:
    totals: Array  # the count of rows, the model's loss and the baseline's
    rows: Array  # a column a row: its position, and those two losses

    def __add__(self, other: "_Costliest") -> "_Costliest":
        return _Costliest.of(self.totals + other.totals, np.hstack([self.rows, other.rows]))

    @classmethod
    def of(cls, totals: Array, rows: Array) -> "_Costliest":
        return cls(totals, rows[:, np.argsort(-rows[1], kind="stable")[:_MOST_COSTLY]])


def costly_rows(model: Model, plan: Plan) -> Finding | None:
    """Name the rows whose held-out losses are far beyond what normal errors give, if they make a tenth of the total."""
    baseline = model.null_model(plan, offset=True) or model.mean_model(plan)
    work = partial(
        _costliest, model.original, [ByFold(plan.fold, each.fold_predictors(plan)) for each in (model, baseline)]
    )
    found = plan.scored_rows.reduce(work, plan.folds)
    (n, total, null), (places, losses, nulls) = found.totals, found.rows[:, : max(int(found.totals[0]) // 20, 1)]
    usual = (total - np.cumsum(losses)) / np.maximum(n - 1 - np.arange(len(losses)), 1)
    # The largest of n squared normal errors passes this about once in 200 samples.
    count = int(np.flatnonzero(np.append(True, losses > usual * (2 * math.log(max(n, 1)) + 8)))[-1])
    cost, rest = losses[:count].sum(), null - nulls[:count].sum()
    if n < 20 or not cost > max(0.1 * total, 0.01 * null) or rest <= 0:
        return None
    without = float(1 - (total - cost) / rest)
    located = [plan.scored_rows.scan.dataset.locate(at).partition(" of ") for at in places[:count].astype(int).tolist()]
    in_one_file = len({file for *_, file in located}) == 1
    where = listed((line if in_one_file else "".join((line, *file)) for line, *file in located), most=5)
    where += "".join(located[0][1:]) if in_one_file else ""
    verb, them = ("makes", "it") if count == 1 else ("make", "them")
    message = f"{counted(count, 'row')} {verb} {cost / total:.0%} of the held-out error: {where}."
    rows = (places[:count].astype(int) + 1).tolist()
    return Finding("costly_rows", f"{message} Without {them} the figure is {without:.2f}.", without, rows)


def _costliest(model: Model, both: Sequence[ByFold], block: Block) -> _Costliest:
    y = block.column(model.layout.response)
    rows = np.array([block.index, *(block.weighted(model.family.deviance(y, each.linear(block))) for each in both)])
    rows = rows[:, np.isfinite(rows).all(axis=0)]
    return _Costliest.of(np.array([rows.shape[1], *rows[1:].sum(axis=1)]), rows)


def unequal_spread(model: Model) -> Finding | None:
    """Compare the errors in the highest and the lowest third of the predictions, if a test says that they differ."""
    sample, name = ResidualSample(model), model.layout.response_name
    if (dispersion := sample.dispersion()) and dispersion > 1:
        cause = f"{name} varies {dispersion:,.1f} times as much as a {model.family.label} model assumes"
        return Finding("overdispersion", f"{cause}, so some of what is left is not chance.", dispersion)
    if not sample.is_spread_unequal():
        return None
    ordered = sample.residuals[sample.judged][np.argsort(sample.fitted[sample.judged])]
    low, _, high = (float(np.sqrt(np.mean(third**2))) for third in np.array_split(ordered, 3))
    if not max(low, high) > 1.25 * min(low, high) > 0:
        return None
    ratio, larger, smaller = (high / low, "highest", "lowest") if high > low else (low / high, "lowest", "highest")
    message = f"Errors in {name} are {ratio:.1f} times as large for the {larger} third of predictions as for the"
    return Finding("unequal_spread", f"{message} {smaller}, so one figure for the error misleads.", ratio)


def more_rows(training_r2: float, heldout_r2: float, plan: Plan) -> Finding | None:
    """Estimate the gain from twice the rows.

    With p coefficients, training and held-out error lie about p/n below and above that of endless rows (Akaike,
    1970), so doubling n recovers a quarter of the gap between them.
    """
    if plan.method == "time" or not math.isfinite(gain := max(training_r2 - heldout_r2, 0) / 4) or heldout_r2 < -0.5:
        return None
    what = "groups" if plan.method == "group" else "rows"
    amount = f"about {gain:.2f}" if gain >= 0.005 else "less than 0.01"
    return Finding("more_rows", f"Twice the {what} would add {amount} with these terms.", gain)

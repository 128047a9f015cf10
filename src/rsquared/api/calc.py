"""`calc` and `adjusted_r2`: what do these sums give?"""

import math
import warnings
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from rsquared.core import measures
from rsquared.core.batch import Array
from rsquared.core.moments import Moments
from rsquared.core.population import r2_interval
from rsquared.errors import DataError, LimitError, OptionError, UndefinedWarning
from rsquared.results.calc import Calc, CalcRow
from rsquared.results.record import Note, Records
from rsquared.wording import quoted

_LONGEST_LIST = 10_000


def calc(
    *,
    rss: float | None = None,
    tss: float | None = None,
    r2: float | None = None,
    actual: Any = None,
    predicted: Any = None,
    n: int | None = None,
    p: int | None = None,
    steps: bool = False,
) -> Calc:
    """R² from `rss` and `tss`, from `r2` itself, or from short lists of `actual` and `predicted` values.

    With `n` rows and `p` predictors (the intercept not counted) it adds adjusted R², the F test and the exact
    interval for the population R² of normal data. `steps` makes the report show the arithmetic.

    >>> result = calc(rss=0.39, tss=5, n=4, p=1)
    >>> round(result.r2, 3), round(result.adj_r2, 3)
    (0.922, 0.883)
    """
    inputs = {"rss": rss, "tss": tss, "r2": r2, "actual": actual, "predicted": predicted}
    match [name for name, value in inputs.items() if value is not None]:
        case ["rss", "tss"]:
            result = _from_sums(rss, tss)
        case ["r2"] if p is not None:
            result = _from_r2(r2)
        case ["actual", "predicted"]:
            result = _from_lists(actual, predicted)
        case _:
            raise OptionError("Give `--rss` and `--tss`; or `--r2`, `--n` and `--p`; or `--actual` and `--predicted`.")
    return replace(_with_counts(result, n, p), steps=steps)


def adjusted_r2(r2: float, *, n: int, p: int) -> float:
    """1 − (1 − R²)(n − 1)/(n − p − 1), for `n` rows and `p` predictors beside the intercept.

    An exact fit with no residual degrees of freedom gives NaN and a warning; impossible inputs are errors.

    >>> round(adjusted_r2(0.922, n=4, p=1), 3)
    0.883
    """
    value = _with_counts(_from_r2(r2), n, p, tests=False).adj_r2
    if value is None or math.isnan(value):
        warnings.warn("Adjusted R² is undefined: no residual degrees of freedom.", UndefinedWarning, stacklevel=2)
        return math.nan
    return value


def _from_r2(r2: Any) -> Calc:
    r2 = _number("--r2", r2)
    if r2 > 1:
        hint = f" For {r2:g}%, write {r2 / 100:g}." if r2 <= 100 else ""
        raise DataError(f"R² cannot be above 1, but it is {r2:g}.{hint}")
    return Calc(r2=r2, rows=Records(), notes=[])


def _from_sums(rss: Any, tss: Any) -> Calc:
    rss, tss = _number("--rss", rss), _number("--tss", tss)
    if min(rss, tss) < 0:
        raise DataError(f"A sum of squares cannot be negative, but {'RSS' if rss < 0 else 'TSS'} is {min(rss, tss):g}.")
    notes = [] if tss else [Note("undefined", "R² is undefined: TSS is 0, so the actual values are constant.")]
    return Calc(r2=measures.r_squared(rss, tss), rss=rss, tss=tss, rows=Records(), notes=notes)


def _from_lists(actual: Any, predicted: Any) -> Calc:
    y, predictions = _numbers("--actual", actual), _numbers("--predicted", predicted)
    if len(y) != len(predictions):
        raise DataError(f"The lists differ in length: {len(y)} actual values and {len(predictions)} predicted.")
    moments = Moments.of(y)
    errors = (y - predictions) ** 2
    rows = Records(CalcRow(*row) for row in np.array([y, predictions, errors, (y - moments.mean) ** 2]).T.tolist())
    return replace(_from_sums(math.fsum(errors), moments.squares), mean=moments.mean, n=len(y), rows=rows)


def _with_counts(calc: Calc, n: Any, p: Any, tests: bool = True) -> Calc:
    """Add what follows from the numbers of rows and predictors."""
    if n is not None and calc.n not in (None, n):
        raise DataError(f"`--n` is {n}, but the lists have {calc.n} values.")
    n = calc.n or (None if n is None else _count("--n", n, 2))
    if p is None:
        return replace(calc, n=n)
    if n is None:
        raise OptionError("Adjusted R² needs the number of rows too. Pass `--n`.")
    p, r2 = _count("--p", p, 0), calc.r2
    if p >= n or (p == n - 1 and r2 < 1 - 1e-9 and not calc.rows):
        raise DataError(
            f"Adjusted R² needs more rows than coefficients: with {p} predictors, n must be at least {p + 2}."
        )
    if p == 0 and r2 > 1e-9 and not calc.rows:
        raise DataError(f"With no predictors, least squares gives an R² of 0, not {r2:g}. Check `--p`.")
    notes = list(calc.notes)
    f = f_p = low = high = math.nan
    if p == n - 1:
        notes.append(Note("undefined", "Adjusted R² and F are undefined: there are no residual degrees of freedom."))
    elif r2 < 0 or (p == 0 and r2 >= 0):
        reason = "least squares with an intercept never gives R² below 0" if r2 < 0 else "there is no predictor to test"
        notes.append(Note("undefined", f"F and the interval are undefined: {reason}."))
    elif r2 >= 0 and tests:
        f, f_p = measures.f_test(r2, p, 1 - r2, n - p - 1)
        if r2 == 1:
            notes.append(Note("perfect_fit", "The fit is exact, so F is infinite."))
        low, high = map(float, r2_interval(r2, n, p))
    adj_r2, chance = measures.adjusted(r2, n, p + 1), measures.chance_r2(n, p + 1)
    return replace(calc, n=n, p=p, adj_r2=adj_r2, low=low, high=high, r2_chance=chance, f=f, f_p=f_p, notes=notes)


def _number(flag: str, value: Any) -> float:
    try:
        number = float(value.replace("−", "-") if isinstance(value, str) else value)
    except (TypeError, ValueError):
        number = math.nan
    if not abs(number) < 1e140:
        raise DataError(f"`{flag}` needs finite numbers, below 1e140, but has {quoted(value)}.")
    return number


def _count(flag: str, value: Any, least: int) -> int:
    if not isinstance(value, Real) or value < least or not value < 1e15 or not float(value).is_integer():
        raise DataError(f"`{flag}` is a whole number from {least} up, not {quoted(value)}.")
    return int(float(value))


def _numbers(flag: str, values: Any) -> Array:
    if isinstance(values, str):
        text = values.strip().strip("[]()")
        # With semicolons between the values, a comma can only be a decimal mark.
        values = (text.replace(",", ".").replace(";", " ") if ";" in text else text.replace(",", " ")).split()
    items = np.ravel(values).tolist()
    if len(items) > _LONGEST_LIST:
        raise LimitError(f"calc takes lists of up to {_LONGEST_LIST:,} values. For more, use score.")
    if not items:
        raise DataError(f"`{flag}` has no values. Write them as 5,6,7,8.")
    return np.array([_number(flag, item) for item in items])

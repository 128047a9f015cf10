"""How numbers are rounded for people."""

import math

from rsquared.render.document import UNDEFINED, Number

BOUNDLESS = "below -100"


def fixed(value: float | None, places: int = 3, sign: str = "") -> Number:
    """Round to a fixed number of decimals, for values on a known scale such as R²."""
    if value is None or not abs(value) < 1e6:
        return significant(math.nan if value is None else value, 3)
    return Number(value, f"{value:{sign}z.{places}f}")


def significant(value: float, digits: int = 4) -> Number:
    """Round to significant digits, for values in the user's own units."""
    if not math.isfinite(value):
        return Number(value, UNDEFINED if math.isnan(value) else str(value))
    if value == 0:
        return Number(value, "0")
    exponent = int(f"{value:.{digits - 1}e}".partition("e")[2])
    if -4 <= exponent < 8:
        return Number(value, f"{value:.{max(0, digits - 1 - exponent)}f}")
    return Number(value, f"{value:.{digits - 1}e}")


def whole(value: float) -> Number:
    """Write a count, or an effective count with one decimal."""
    return Number(value, f"{value:,.0f}" if float(value).is_integer() else fixed(value, 1).text)


def p_value(value: float) -> Number:
    return Number(value, "<0.001") if value < 0.001 else fixed(value)


def p_phrase(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {fixed(value).text}"


def percent(share: float) -> str:
    """Write a share as a whole percentage that reaches 100% only when the share does."""
    if 0.995 <= share < 1 - 1e-12:
        return f"{min(share, 0.999):.1%}"
    return f"{share:z,.0%}" if math.isfinite(share) else UNDEFINED


def interval(low: float, high: float, places: int = 2) -> str:
    """Write "0.18 to 0.59", with more decimals where the ends would otherwise read the same."""
    if math.isnan(low) or math.isnan(high):
        return UNDEFINED
    while places < 5 and 0 < high - low < 2 * 10**-places:
        places += 1
    return f"{BOUNDLESS if is_boundless(low, high) else fixed(low, places).text} to {fixed(high, places).text}"


def is_boundless(low: float, high: float) -> bool:
    """Tell whether an interval for R² runs so far down, as one from two groups can, that its digits say nothing."""
    return low < -100 and high > -10

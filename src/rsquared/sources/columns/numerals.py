"""Numbers as people write them.

A cell is judged by its shape, in which each digit is a 9 but for a leading zero: "$9,999.99".
"""

import re
from dataclasses import dataclass

import numpy as np

EITHER = "either"
SECONDS = "seconds"
# The power of ten that each of these letters stands for after an amount.
MAGNITUDES = dict.fromkeys(["k", "thousand"], 3) | dict.fromkeys(["m", "mm", "mn", "mio", "mio.", "million"], 6)
MAGNITUDES |= dict.fromkeys(["b", "bn", "mrd", "mrd.", "billion"], 9) | dict.fromkeys(["t", "tn", "trillion"], 12)
_CURRENCY_CODES = "USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|INR|SEK|NOK|DKK|PLN"
CURRENCY = rf"(?:(?:US|AU?|CA?|NZ|HK|R|S)?\$|[¢£¤¥₠-₿]|{_CURRENCY_CODES}|kr\.?|zł|Kč|R[sp](?:\.|(?= )))"
# Labels such as Rp1 start with these too. So they are taken for a unit, which the whole column must bear out.
CURRENCY_WORDS = "Rp|Rs|RM|K[Ss]h|Tk|AED|BRL|CZK|HKD|HUF|IDR|KES|KRW|MXN|MYR|NGN|NZD|PHP|PKR|RUB|SAR|SGD|THB|TRY|ZAR"
_NUMERAL = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])? ?(?:(?P<before>{CURRENCY})|(?P<word>{CURRENCY_WORDS}))? *"
    r"(?(open)|(?P<late_open>\()?)(?(sign)|(?P<late_sign>[-+])?)"
    r"(?P<digits>\d(?:[\d.,' ]*\d)?\.?|[.,]\d+)(?P<exponent>[eE][-+]?\d{1,3})?"
    r"(?P<close>\))? ?(?P<unit>(?:(?i:sq|square|cu|cubic|fl)\.? )?"
    r"[°µ]?[^\W\d_]{1,10}(?:(?<=m)\d|\.)?(?:/(?:999 ?)?[^\W\d_]{1,4}\d?)?|[°‰])??"
    rf" ?(?P<after>{CURRENCY}|%)?(?(close)|(?P<late_close>\))?)(?P<trailing>-)?"
    r" ?(?P<flag>[*†‡#]{1,3}|\([a-zA-Z]{1,3}\)|(?:\[[a-z\d]{1,3}\])+)?"
)
_WITH_MARK = {
    mark: re.compile(
        rf"(?:\d*|9\d{{0,2}}(?P<by>[{other}' ])\d{{3}}(?:(?P=by)\d{{3}})*|9\d?(?:,\d\d)+,\d{{3}})(?:[{mark}]\d*)?"
    )
    for mark, other in (".,", ",.")
}


@dataclass(frozen=True)
class Numeral:
    """How to read every cell of one shape."""

    digits: slice
    exponent: slice
    negative: bool
    decimal: str  # the decimal mark that the shape proves; "" if it needs none, EITHER for 1,234 or 1.234
    mark: str  # the mark in doubt
    symbol: str  # a currency or "%"
    unit: str  # letters beside the number, which may as well be part of a label
    flag: str  # a mark of status, such as "*" or "(p)"
    bare: bool  # any parser of numbers would take it

    def values(self, cells: list[str], decimal: str, magnitudes: bool = False) -> list[float]:
        """Read the cells. With `magnitudes`, K and M are thousands and millions even with no currency."""
        if self.bare and "," not in (decimal, self.decimal):
            return list(map(float, cells))
        mark = decimal if self.decimal in ("", EITHER) else self.decimal
        if mark == "," and re.fullmatch(r"-?\d+,\d+", cells[0]):
            return list(map(float, " ".join(cells).replace(",", ".").split()))
        plain = str.maketrans(dict.fromkeys(".,' ") | {mark: "."})
        sign, shift = "-" if self.negative else "", -2 if self.symbol == "%" else 0
        if magnitudes or self.symbol:
            shift += MAGNITUDES.get(self.unit.lower(), 0)
        # Moving the exponent rounds once, where dividing by 100 would round twice.
        return [
            float(f"{sign}{cell[self.digits].translate(plain)}e{int(cell[self.exponent] or 0) + shift}")
            for cell in cells
        ]


def numeral_of(shape: str) -> Numeral | None:
    found = _NUMERAL.fullmatch(shape)
    if not found or not _is_balanced(found):
        return None
    digits = found["digits"]
    marks = [mark for mark, pattern in _WITH_MARK.items() if pattern.fullmatch(digits)]
    if not marks:
        return None
    mark = digits.strip("09' ")[:1] if len(marks) == 2 and re.search("[.,]", digits) else ""
    start, stop = found.span("exponent")
    return Numeral(
        digits=slice(*found.span("digits")),
        exponent=slice(start + 1, stop) if found["exponent"] else slice(0, 0),
        negative=bool(found["trailing"] or re.match(r"\D*[-(]", shape)),
        decimal=marks[0] if len(marks) == 1 else mark and EITHER,
        mark=mark,
        symbol=found["before"] or found["after"] or "",
        unit=found["word"] or found["unit"] or "",
        flag=found["flag"] or "",
        bare=bool(re.fullmatch(r"[-+]?\d*\.?\d*(?:[eE][-+]?\d+)?", shape)),
    )


def _is_balanced(found: re.Match[str]) -> bool:
    """Brackets come in pairs, and there is one sign and one symbol at most."""
    opened = bool(found["open"] or found["late_open"])
    signs = opened + bool(found["sign"] or found["late_sign"]) + bool(found["trailing"])
    paired = opened == bool(found["close"] or found["late_close"])
    symbols = bool(found["before"] or found["word"]) + bool(found["after"])
    # Beside a currency, letters can only be a magnitude.
    unit = (found["unit"] or "").lower()
    return (
        paired and signs <= 1 and symbols <= 1 and not (symbols and unit and (found["word"] or unit not in MAGNITUDES))
    )


@dataclass(frozen=True)
class Compound:
    """How to read every cell of a shape with several units, such as 1:02:03, 2h 30m or 5'11"."""

    parts: tuple[tuple[slice, float], ...]  # each number's place, and its worth in the smallest unit
    unit: str  # the unit of the result
    style: str = ""  # for times with colons: "9:99" or "9:99:99", or "clock" if the first number is surely hours
    sign: int = 1
    half: str = ""  # "a" or "p" on a 12-hour clock

    def values(self, cells: list[str]) -> list[float]:
        """Read the cells, giving NaN for a time such as 1:80."""
        first, *rest = (np.array([cell[place].replace(",", ".") for cell in cells], float) for place, _ in self.parts)
        if self.half:
            first = np.where(first > 12, np.nan, first % 12 + (12 if self.half == "p" else 0))
        if self.style:
            rest = [np.where(numbers < 60, numbers, np.nan) for numbers in rest]
        total = sum(numbers * worth for numbers, (_, worth) in zip([first, *rest], self.parts, strict=True))
        return (self.sign * np.asarray(total)).tolist()


_PART = r"(\d+(?:[.,]\d+)?)"
_SPANS = ("d|days?", "h|hrs?|hours?", "m|mins?|minutes?", "s|secs?|seconds?")
# Each pattern, the worth of its groups, and the unit of their sum.
_COMPOUNDS = (
    (rf"[-+]?(\d+):(\d\d):{_PART}(?: ?[ap]\.?m\.?)?|(\d\d)\.(\d\d)\.(\d\d)", (3600, 60, 1) * 2, SECONDS),
    (r"(\d\d?):(\d\d) ?[ap]\.?m\.?", (3600, 60), SECONDS),
    (r"[-+]?(\d+):(\d\d(?:[.,]\d+)?)", (60, 1), SECONDS),
    (rf"(-?\d+) days?,? \+?(\d+):(\d\d):{_PART}", (1, 1 / 24, 1 / 1440, 1 / 86400), "days"),
    (
        r"(?:pt|p(?=\d+dt))?" + "".join(f"(?:{_PART} ?(?:{unit})(?:,? ?|,? and |t))?" for unit in _SPANS),
        (86400, 3600, 60, 1),
        SECONDS,
    ),
    (rf"(\d) ?(?:'|ft) ?{_PART} ?(?:\"|''|in)?", (12, 1), "inches"),
)


def compound_of(shape: str) -> Compound | None:
    if not re.match(r"[-+\dPp]", shape):  # which spares compiling the patterns for a heading
        return None
    for pattern, worths, unit in _COMPOUNDS:
        if found := re.fullmatch(pattern, shape, re.IGNORECASE):
            parts = tuple((slice(*found.span(i)), worth) for i, worth in enumerate(worths, 1) if found[i])
            if unit != SECONDS or not (":" in shape or shape[2::3] == ".."):
                return Compound(parts, unit)
            half = "".join(re.findall("[ap]", shape.lower()))
            is_clock = half or (re.match(r"\d\d[:.]\d\d[:.]\d\d", shape) and len(parts) == 3)
            style = "clock" if is_clock else "9:99" if len(parts) == 2 else "9:99:99"
            return Compound(parts, unit, style, -1 if shape[0] == "-" else 1, half)
    return None

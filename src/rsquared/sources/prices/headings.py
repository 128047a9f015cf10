"""What the headings and symbols of price files mean, whatever the vendor or language."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

# In order of preference. Adjusted prices count dividends and undo splits.
_ADJUSTED = "adjclose totalreturnindex fundreturnseries"
_CLOSE = """splitadjclose close closelast closeprice closingprice closing pxlast schluss schlusskurs zamkniecie cloture
    cierre chiusura fechamento slot slotkoers slutkurs stangning sluttkurs 終値 收盘 收盘价 종가 last lastprice
    zuletzt letzter dernier ultimo ostatnio nav navpershare netassetvalue unitprice shareprice price
    kurs cours precio prezzo preco koers"""
_RETURN = "totalreturn return returns ret dailyreturn monthlyreturn rendite"
_UNADJUSTED = "prc"  # CRSP's, which its RET improves on
_VAGUE = "value level indexlevel indexvalue wert"  # a price only where nothing else could be
_SPLIT = "stocksplits stocksplit splits split splitfactor splitcoefficient splitratio"
_VOLUME = "volume vol volumen wolumen sharestraded"
_QUOTE = """open high low change chg changepercent pctchange repurchaseprice saleprice adjopen adjhigh adjlow
    adjvolume vwap turnover trades openint openinterest bid ask marketcap sharesoutstanding totalnetassets prevclose
    previousclose openprice highprice lowprice eroffnung erster hoch tief umsatz stucke otwarcie
    najwyzszy najnizszy ouverture ouv haut bas plushaut plusbas variation apertura abertura maximo
    minimo maxima minima massimo minimo var"""
_TICKER = """ticker symbol tic permno schemecode amficode fundcode isin cusip ric code asset fund security stock
    instrument series schemename fundname scheme name id"""
_DATE = "date datum data fecha day month period time timestamp datetime year asof yyyymm yyyymmdd"

PRICE_WORDS = tuple(f"{_ADJUSTED} {_CLOSE} {_RETURN} {_UNADJUSTED} {_VAGUE}".split())
VAGUE_WORDS = frozenset(_VAGUE.split())
ADJUSTED_WORDS = frozenset(_ADJUSTED.split())
PAYOUT_WORDS = frozenset(["payout"])
SPLIT_WORDS = frozenset(_SPLIT.split())
VOLUME_WORDS = frozenset(_VOLUME.split())
FIELD_WORDS = frozenset((*PRICE_WORDS, *PAYOUT_WORDS, *SPLIT_WORDS, *VOLUME_WORDS, *_QUOTE.split()))
TICKER_WORDS = tuple(_TICKER.split())
DATE_WORDS = frozenset(_DATE.split())

_ASIDE = re.compile(r"^\d+\. |\(.*?\)|\[.*?\]|\b(?:in )?(?:usd|eur|gbp|chf|jpy|cad|aud)$")
_ADJUSTMENT = re.compile(r"adj(?:usted)?|bereinigt(?:er)?|ajust(?:e|ado)")
_OF_A_CLOSE = re.compile(
    f"(?:{'|'.join(_CLOSE.split())}|cls|px|value|daily|splits?|div(?:idends?)?|distributions|capitalgain|for|and|or)*"
)
_PAYOUT = re.compile(
    r"(?:ex|cash|income|total|gross|net|[sl]t|(?:short|long)term)*(?:div(?:idend[eo]?)?|distribution|capitalgain|payout"
    r"|ausschuttung)s?(?:amount|paid|cash|distributions?|per(?:share|unit))*"
)
_NAMES_A_TICKER = re.compile(r" / |^[A-Z]+[._][A-Za-z][a-z]")  # as CLS.Adjusted does
_JOINT = re.compile(r" / |[._ :-]")
_VENDOR_WORDS = re.compile(r"^HistoricalData_|( Stock Price History| Historical Data|_fund)$")

# For each currency: the endings of its exchanges' symbols at Yahoo and Stooq, and then some well-known indexes.
_MARKETS = {
    "USD": ("us", "gspc spx sp500 sp500tr spy dji djia ixic ndx nasdaq qqq rut"),
    "GBP": ("l uk", "ftse ftse100 ftas ftmc ukx"),
    "EUR": ("de f pa as mi mc br vi ls he ir", "gdaxi dax fchi cac40 stoxx50e stoxx aex"),
    "CHF": ("sw", "ssmi smi"),
    "JPY": ("t jp", "n225 nikkei nikkei225 topix"),
    "CAD": ("to", "gsptse"),
    "AUD": ("ax", "axjo"),
    "HKD": ("hk", "hsi"),
    "INR": ("ns bo", "nsei bsesn nifty nifty50 sensex"),
    "CNY": ("ss sz", ""),
    "KRW": ("ks", "ks11 kospi"),
    "SEK": ("st", ""),
    "NOK": ("ol", ""),
    "DKK": ("co", ""),
    "BRL": ("sa", "bvsp"),
}
_BY_ENDING = {ending: code for code, (endings, _) in _MARKETS.items() for ending in endings.split()}
_BY_INDEX = {name: code for code, (_, names) in _MARKETS.items() for name in names.split()}
_BY_SIGN = {"£": "GBP", "€": "EUR", "US$": "USD", "GBX": "GBP"}
_CODE = re.compile(rf"(?i)(?<![a-z])({'|'.join(_MARKETS)}|GBX)(?![a-z])|£|€|US\$")
_ENDING = re.compile(r"\.([A-Z]{1,2})$|[._](us|uk|de|jp|hk)(?:_[dwm])?$")
_CURRENCY_WORDS = ("currency", "ccy", "wahrung", "devise", "valuta")


@cache
def word(heading: str) -> str:
    """Reduce a heading to its letters, so that "5. Close (adj.)" is "adjclose". Any kind of dividend is "payout"."""
    heading = heading.strip().casefold()
    bare = _letters(_ASIDE.sub("", heading))
    with_asides = bare + "".join(filter(_ADJUSTMENT.search, map(_letters, _ASIDE.findall(heading))))
    rest, adjusted = _ADJUSTMENT.subn("", with_asides)
    if adjusted and _OF_A_CLOSE.fullmatch(rest):
        return "splitadjclose" if "split" in rest and "div" not in rest else "adjclose"
    return "payout" if _PAYOUT.fullmatch(bare) else bare


def _letters(text: str) -> str:
    return unicodedata.normalize("NFC", "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text))))


def could_be_ticker(heading: str) -> bool:
    """Tell whether a heading could be a ticker, as LOW, OPEN and NAV could."""
    return heading.isupper() and len(heading) <= 4 and word(heading) != _UNADJUSTED


@cache
def ticker_and_field(heading: str) -> tuple[str, str] | None:
    """Split "Close / MSFT", "MSFT.Adjusted" or "MSFT_adj_close". Return None for a heading without such parts."""
    if word(heading) in FIELD_WORDS and not _NAMES_A_TICKER.search(heading):
        return None
    halves = [(heading[: joint.start()], heading[joint.end() :]) for joint in _JOINT.finditer(heading)]
    readings = [
        (ticker.strip(), field)
        for pair in halves
        for ticker, field in (pair, pair[::-1])
        if word(field) in FIELD_WORDS and word(ticker)
    ]
    # LOW and OPEN are tickers too, but a field is rarely in capitals.
    return max(readings, key=lambda r: (not r[1].isupper(), len(r[1])), default=None)


def without_spare_quotes(headings: Sequence[str]) -> list[str]:
    """Leave out the quotes that no analysis uses, if the headings are plainly a date and one asset's fields."""
    words = {heading: word(heading) for heading in headings}
    prices = [known for known in PRICE_WORDS if known in words.values()]
    if not prices or not set(words.values()) <= FIELD_WORDS | DATE_WORDS or all(map(could_be_ticker, headings)):
        return list(headings)
    return [heading for heading, known in words.items() if known not in (*_QUOTE.split(), *prices[1:])]


def asset_name(file_stem: str) -> str:
    return _VENDOR_WORDS.sub("", file_stem) or file_stem


def currency_of(name: str, heading: str, labels: Mapping[str, Any]) -> str | None:
    """Return a three-letter code, or None. What the file states comes before what the symbol suggests."""
    stated = [str(column[0]) for own, column in labels.items() if word(own) in _CURRENCY_WORDS]
    if found := _CODE.search(" ".join([*stated, heading, name])):
        return _BY_SIGN.get(found[0].upper(), found[0].upper())
    if ending := _ENDING.search(name):
        return _BY_ENDING.get((ending[1] or ending[2]).lower())
    return _BY_INDEX.get(word(name))

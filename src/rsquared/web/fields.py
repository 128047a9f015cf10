"""The fields of the page's forms, made from the declarations of the options."""

from collections.abc import Iterator, Mapping
from typing import Any

from rsquared.errors import OptionError
from rsquared.options.declaring import Option, Options, declared
from rsquared.options.table import ErrorOptions, ImproveOptions, ModelOptions, RowOptions, SelectOptions, SharesOptions
from rsquared.options.track import TrackOptions
from rsquared.sources.options import ReadOptions
from rsquared.wording import quoted

# Text is offered only for these kinds of value, so that a new option that names a path or an address never is.
# A SERIES could name a file, so `questions` takes only those that the uploads hold.
_KINDS_OF_TEXT = {
    *("CHAR", "COLUMN", "DATE", "FEE", "HEADING", "NAME", "NAMES", "PATTERN", "R2", "TERMS", "TEST", "TEXT"),
    *("WHAT", "WORDS", "loo|K|none", "SERIES", "RATE|SERIES"),
}
# Where an option's name alone would say too little.
_LABELS = {
    "as_is": "Leave as is",
    "as_written": "Leave as written",
    "ceiling": "Flexible model",
    "classical": "Classical errors",
    "column": "Price column",
    "cv": "Cross-validation",
    "decimal": "Decimal mark",
    "fx": "Exchange rate",
    "hc3": "HC3 errors",
    "last": "Last returns",
    "log": "Log returns",
    "min_r2": "Least R²",
    "missing": "Missing value",
    "reml": "REML",
    "risk_free": "Risk-free rate",
    "sep": "Separator",
    "where": "Only rows where",
}


Entered = dict[Option, list[str]]  # the fields that are filled in, each with its texts


def label_of(option: Option) -> str:
    return _LABELS.get(option.name) or option.name.replace("_", " ").strip().capitalize()


def offered(*groups: type[Options]) -> list[Option]:
    """List the options of these groups that cannot name a path or an address."""
    return [each for each in declared(*groups) if each.type in (bool, int, float) or each.metavar in _KINDS_OF_TEXT]


def entered(form: Mapping[str, list[str]], *groups: type[Options]) -> Entered:
    """Return what a form holds for the options that these groups offer. `TrackOptions` brings the index with it."""
    options = [INDEX, *offered(*groups)] if TrackOptions in groups else offered(*groups)
    texts = {option: [text for text in form.get(option.name, []) if text] for option in options}
    return {option: given if option.repeatable else given[:1] for option, given in texts.items() if given}


def as_keywords(given: Entered) -> dict[str, Any]:
    values = {option: tuple(_value(option, text) for text in texts) for option, texts in given.items()}
    return {option.name: own if option.repeatable else own[0] for option, own in values.items()}


def as_flags(given: Entered) -> Iterator[str]:
    for option, texts in given.items():
        for text in texts:
            if option.type is bool:
                yield option.typed_flag
            else:
                yield from [f"{option.flag}={text}"] if text.startswith("-") else [option.flag, text]


def _value(option: Option, text: str) -> Any:
    """Read what was entered. A switch is sent only if it is not at its default."""
    try:
        return not option.default if option.type is bool else option.type(text)
    except ValueError:
        kind = "a whole number" if option.type is int else "a number"
        raise OptionError(f"`{option.flag}` is {kind}, not {quoted(text)}.") from None


_INDEX_HELP = "The benchmark. Choose several to find the one that fits best."
INDEX = Option(_INDEX_HELP, "SERIES", repeatable=True, flag="--index", name="index")
_USUAL_FOR_FUNDS = ("frequency", "last", "min_r2", "fee")

SECTIONS = {
    "reading": offered(ReadOptions),
    "table": {
        "Kind of model": offered(ModelOptions),
        "Weights and held-out rows": offered(RowOptions),
        "Standard errors": offered(ErrorOptions),
        "Improve, select and shares": offered(ImproveOptions, SelectOptions, SharesOptions),
    },
    "index": [INDEX],
    "usual": [field for field in offered(TrackOptions) if field.name in _USUAL_FOR_FUNDS],
    "funds": {"More options": [field for field in offered(TrackOptions) if field.name not in _USUAL_FOR_FUNDS]},
}

"""The options that settle how a file is read."""

import codecs
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from rsquared.core.names import find_name
from rsquared.errors import DataError, OptionError
from rsquared.options.declaring import Options, checked_word, option
from rsquared.wording import quoted

CORRECTIONS = ("totals", "gaps", "case")  # those that `as_written` can turn off
_SEPARATOR_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "comma": ",",
    "semicolon": ";",
    "bar": "|",
    "space": " ",
    "whitespace": " ",
}


def _separator(flag: str, given: str) -> str:
    separator = _SEPARATOR_NAMES.get(str(given).lower(), str(given))
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        raise OptionError(f'`{flag}` is one character, "tab" or "space", not {quoted(given)}.')
    return separator


def _encoding(flag: str, given: str) -> str:
    try:
        "a".encode(given)
    except (LookupError, TypeError, ValueError):
        raise OptionError(f"The `{flag}` {quoted(given)} is not known. Try utf-8, utf-16 or cp1252.") from None
    return codecs.lookup(given).name


def _date_format(flag: str, given: str) -> str:
    from datetime import UTC, datetime

    with suppress(ValueError, TypeError, re.error):
        datetime.strptime(datetime(2024, 12, 31, tzinfo=UTC).strftime(given), given)
        if "%" in given:
            return given
    raise OptionError(f'`{flag}` is a pattern such as "%d/%m/%Y", not {quoted(given)}.')


def _several(given: Any) -> tuple[Any, ...]:
    """Return one value, several, or a mapping from columns to either, as a tuple in which age=99 names a column."""
    if isinstance(given, Mapping):
        return tuple(f"{name}={value}" for name, values in given.items() for value in _several(values))
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(given)
    return () if given is None else (given,)


@dataclass(frozen=True)
class ReadOptions(Options):
    """How a file is to be read. An option that is not given leaves the matter to the reader."""

    sep: str | None = option("CHAR", 'The separator of a text file, or "tab" or "space".', check=_separator)
    decimal: str | None = option(
        "CHAR", 'The decimal mark: "." or ",".', check=lambda f, v: checked_word(f, v, [".", ","])
    )
    encoding: str | None = option("NAME", "The encoding of a file's text, such as cp1250.", check=_encoding)
    date_format: str | None = option("PATTERN", 'How dates are written, such as "%d/%m/%Y".', check=_date_format)
    missing: tuple[str | float, ...] = option(
        "TEXT", "A value that means missing, as 99 or age=99.", (), repeatable=True, check=lambda _, v: _several(v)
    )
    sheet: str | int | None = option("NAME", "The sheet of a workbook, by name or number.")
    as_written: tuple[str, ...] = option(
        "WHAT",
        'Leave "totals", "gaps" or "case" uncorrected.',
        (),
        repeatable=True,
        check=lambda flag, given: tuple(checked_word(flag, word, CORRECTIONS) for word in _several(given)),
    )

    def corrects(self, what: str) -> bool:
        """Whether the reader may make one of the `CORRECTIONS`."""
        return what not in self.as_written

    def by_column(self, names: Collection[str], strict: bool = False) -> dict[str, "ReadOptions"]:
        """The options of the columns that `missing` names, as "age=99" does. If `strict`, each must exist."""
        options: dict[str, ReadOptions] = {}
        for found in filter(None, (re.fullmatch(r"([^=<>]+)=(.*)", word, re.DOTALL) for word in self.missing_words)):
            try:
                name = find_name(found[1], names)
            except DataError as error:
                if strict:
                    raise OptionError(f"In `--missing {quoted(found[0])}`: {error}") from None
            else:
                options[name] = replace(self, missing=(*options.get(name, self).missing_words, found[2]))
        return options

    @cached_property
    def missing_words(self) -> frozenset[str]:
        return frozenset(str(marker).strip() for marker in self.missing)

    @cached_property
    def missing_numbers(self) -> tuple[float, ...]:
        """The markers that are numbers, so that -999 also stands for -999.00."""
        numbers = []
        for word in self.missing_words:
            with suppress(ValueError):
                numbers.append(float(word.replace(self.decimal or ".", ".")))
        return tuple(numbers)


DEFAULTS = ReadOptions()

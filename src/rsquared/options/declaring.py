"""How options are declared: as the fields of an `Options` class, each made by one of the functions here."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache
from numbers import Integral, Real
from typing import Any, Self, cast

from rsquared.errors import OptionError
from rsquared.wording import listed, quoted

Check = Callable[[str, Any], Any]  # from the flag and the value given, to the value that is kept


@dataclass(frozen=True, eq=False)
class Option:
    """What a command line, a docstring or a form needs to know in order to offer an option."""

    help: str
    metavar: str = ""  # what stands for its value in the command's help
    default: Any = None
    type: type = str
    choices: Collection[str] = ()
    repeatable: bool = False
    flag: str = ""  # by default, its name with hyphens
    check: Check | None = None
    name: str = ""  # its keyword, which is the name of its field

    @property
    def typed_flag(self) -> str:
        """The flag as the command takes it. A switch that is on by default can only be turned off."""
        return f"--no-{self.flag[2:]}" if self.default is True else self.flag


@dataclass(frozen=True)
class Options:
    """A group of options, checked one by one when it is made, and then against each other."""

    def __post_init__(self) -> None:
        for option in declared(type(self)):
            if option.check and (value := getattr(self, option.name)) is not option.default:
                object.__setattr__(self, option.name, option.check(option.flag, value))
        self.check_together()

    def check_together(self) -> None:
        """Refuse options that are at odds with each other."""

    @classmethod
    def among(cls, keywords: Mapping[str, Any], **others: Any) -> Self:
        """Make the group from those of `keywords` that belong to it."""
        return cls(**{each.name: keywords[each.name] for each in declared(cls) if each.name in keywords} | others)


def declared(*groups: type[Options]) -> list[Option]:
    """List the options of these groups, each with its name and its flag."""
    found = [(each.name, each.metadata["option"]) for group in groups for each in fields(group) if each.metadata]
    return [replace(option, name=name, flag=option.flag or "--" + name.replace("_", "-")) for name, option in found]


declared = cast(Any, cache(declared))  # each call makes several groups


def option(metavar: str, help: str, default: Any = None, **traits: Any) -> Any:
    """Declare an option. `traits` are the other fields of `Option`."""
    return field(default=default, metadata={"option": Option(help, metavar, default, **traits)})


def switch(help: str, default: bool = False, flag: str = "") -> Any:
    """Declare an option that is on or off. `help` says what the value other than the default does."""
    return option("", help, default, type=bool, flag=flag, check=lambda _, value: bool(value))


def choice(words: Collection[str], help: str, default: Any = None, spellings: Mapping[str, str] | None = None) -> Any:
    """Declare an option that is one of some words. `spellings` are other names for them."""
    text = f"{help}: {listed(words, most=20, joiner='or')}."
    return option("NAME", text, default, choices=words, check=lambda f, v: checked_word(f, v, words, spellings))


def count(least: int, help: str, default: Any = None, most: float = math.inf, metavar: str = "N") -> Any:
    """Declare an option that is a whole number."""
    return option(metavar, help, default, type=int, check=lambda flag, value: checked_count(flag, value, least, most))


def positive(help: str, default: Any = None, most: float = math.inf) -> Any:
    """Declare an option that is a number above 0."""

    def check(flag: str, value: Any) -> float:
        if isinstance(value, Real) and 0 < float(value) <= most and math.isfinite(value):
            return float(value)
        limit = f" and at most {most:g}" if most < math.inf else ""
        raise OptionError(f"`{flag}` is a number above 0{limit}, not {quoted(value)}.")

    return option("X", help, default, type=float, check=check)


def checked_word(flag: str, value: Any, words: Collection[str], spellings: Mapping[str, str] | None = None) -> str:
    """Return the one of `words` that `value` names, in any letter case."""
    word = value.strip().lower() if isinstance(value, str) else ""
    word = (spellings or {}).get(word, word)
    if word not in words:
        raise OptionError(f"`{flag}` is {listed(map(quoted, words), most=20, joiner='or')}, not {quoted(value)}.")
    return word


def checked_count(flag: str, value: Any, least: int, most: float = math.inf) -> int:
    """Return `value` if it is a whole number in the range."""
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        top = f"to {most:,}" if most < math.inf else "up"
        raise OptionError(f"`{flag}` is a whole number from {least:,} {top}, not {quoted(value)}.")
    return int(value)

"""The keywords of public calls: their documentation and checks, from the declarations of the options."""

from collections.abc import Callable, Collection
from difflib import get_close_matches
from functools import wraps
from inspect import Parameter, cleandoc, signature
from typing import Any, TypeVar, cast

from rsquared.errors import OptionError
from rsquared.options.declaring import declared
from rsquared.options.table import OPTIONS_OF
from rsquared.saving import records_inputs
from rsquared.sources.options import ReadOptions
from rsquared.wording import quoted

# What other tools call them.
_SYNONYMS = {
    "alpha": ["strength"],
    "benchmark": ["index"],
    "by": ["group"],
    "delimiter": ["sep"],
    "end": ["to"],
    "group": ["by"],
    "groups": ["group", "by"],
    "na_values": ["missing"],
    "output": ["out"],
    "random_state": ["seed"],
    "rf": ["risk_free"],
    "robust": ["hc3"],
    "rolling": ["window"],
    "sample_weight": ["weights"],
    "start": ["from_", "from"],
    "weights": ["holdings"],
}


F = TypeVar("F", bound=Callable[..., Any])


def takes_options(call: F) -> F:
    """Make a call's `**options` those that are declared for it, in its signature and docstring, and no others.

    Its result remembers the files that it read.
    """
    groups = OPTIONS_OF[call.__name__]
    options = declared(*groups, ReadOptions)
    parameters = [each for each in signature(call).parameters.values() if each.kind is not each.VAR_KEYWORD]
    parameters += [Parameter(each.name, Parameter.KEYWORD_ONLY, default=each.default) for each in options]
    known = [each.name for each in parameters]

    @wraps(call)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        for name in keywords.keys() - set(known):
            if name in ("family", "link", "penalty") and "cv" in known:
                raise OptionError(f"This is for plain models, so it takes no {name}. Use fit or compare.")
            hint = "".join(f" Did you mean {option}?" for option in probably_meant(name, known))
            raise OptionError(f"There is no option {quoted(name)}.{hint}")
        return call(*arguments, **keywords)

    checked.__signature__ = signature(call).replace(parameters=parameters)  # type: ignore[attr-defined]
    lines = [f"    {each.name}{'=False' if each.default is True else ''}: {each.help}" for each in options]
    if groups:
        lines += ["", "An option that takes a column takes its name, or a value for each row."]
    checked.__doc__ = "\n".join([cleandoc(call.__doc__ or ""), "", "Options:", *lines])
    return cast(F, records_inputs(checked))


def probably_meant(name: str, known: Collection[str]) -> list[str]:
    synonyms = [synonym for synonym in _SYNONYMS.get(name, ()) if synonym in known]
    return (synonyms or [option for option in known if option.startswith(name)] or get_close_matches(name, known))[:1]

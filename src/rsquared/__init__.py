"""How good is this regression, really? Training, adjusted and held-out R² in one call."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rsquared.errors import (
    ClusterError,
    DataError,
    FormulaError,
    LimitError,
    OptionError,
    ReadError,
    RSquaredError,
    UndefinedWarning,
)

if TYPE_CHECKING:
    from rsquared.api.calc import adjusted_r2, calc
    from rsquared.api.compare import compare
    from rsquared.api.estimators import BestSubset, adjusted_r2_scorer
    from rsquared.api.fit import fit
    from rsquared.api.improve import improve
    from rsquared.api.r2_score import r2_score
    from rsquared.api.read import inspect, read
    from rsquared.api.rolling_r2 import rolling_r2
    from rsquared.api.score import RunningScore, score
    from rsquared.api.select import select
    from rsquared.api.shares import shares
    from rsquared.api.track import track
    from rsquared.api.validate import validate

__version__ = "0.2.0"

__all__ = [
    "BestSubset",
    "ClusterError",
    "DataError",
    "FormulaError",
    "LimitError",
    "OptionError",
    "RSquaredError",
    "ReadError",
    "RunningScore",
    "UndefinedWarning",
    "adjusted_r2",
    "adjusted_r2_scorer",
    "calc",
    "compare",
    "fit",
    "improve",
    "inspect",
    "r2_score",
    "read",
    "rolling_r2",
    "score",
    "select",
    "shares",
    "track",
    "validate",
]

# A call is imported on first use, so that each pays only for the libraries it needs.
_HOME = {
    "BestSubset": "estimators",
    "RunningScore": "score",
    "adjusted_r2": "calc",
    "adjusted_r2_scorer": "estimators",
    "inspect": "read",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'rsquared' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"rsquared.api.{_HOME.get(name, name)}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__

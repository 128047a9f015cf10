"""The format-neutral chart: marks on a pair of axes. All text in it is plain, never markup."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

# What a colour means; the writers choose it. "main" carries the answer, and "quiet" its context.
Tone = Literal["main", "second", "third", "fourth", "quiet", "ink"]
TONES: tuple[Tone, ...] = ("main", "second", "third", "fourth")  # for several series, in order
Numbers = Any  # a sequence or an array


@dataclass(frozen=True, kw_only=True)
class Mark:
    tone: Tone = "main"
    label: str = ""  # for the legend


@dataclass(frozen=True)
class Dots(Mark):
    x: Numbers
    y: Numbers
    faint: bool = False  # rows of data, not estimates


@dataclass(frozen=True)
class Density(Mark):
    counts: Numbers  # indexed [y, x]
    x_range: tuple[float, float]
    y_range: tuple[float, float]


@dataclass(frozen=True)
class Line(Mark):
    x: Numbers
    y: Numbers
    style: Literal["plain", "marked", "thin", "dashed"] = "plain"


@dataclass(frozen=True)
class Band(Mark):
    x: Numbers
    low: Numbers
    high: Numbers


@dataclass(frozen=True)
class Intervals(Mark):
    at: Numbers
    low: Numbers
    high: Numbers
    upright: bool = False


@dataclass(frozen=True)
class Bars(Mark):
    """Bars that run rightwards from `starts`, one for each of the y axis's names."""

    lengths: Numbers
    faint: bool = False
    narrow: bool = False  # to lie within another
    starts: Numbers = 0


@dataclass(frozen=True)
class Tiles(Mark):
    """Filled cells of a grid, centred on whole numbers."""

    x: Numbers
    y: Numbers
    faint: bool = False


@dataclass(frozen=True)
class ReferenceLine(Mark):
    """A reference line across the whole chart: upright at x, level at y, or with both the diagonal through them."""

    x: float | None = None
    y: float | None = None


@dataclass(frozen=True)
class Stripe(Mark):
    """A tint across the whole chart, between two values."""

    low: float
    high: float
    upright: bool = False


@dataclass(frozen=True)
class PointLabels(Mark):
    """Words beside points. One that would cover an earlier one is left out."""

    x: Numbers
    y: Numbers
    texts: Sequence[str]


@dataclass(frozen=True)
class Axis:
    label: str = ""
    scale: Literal["linear", "log", "whole", "date"] = "linear"  # a date counts days from 1970
    limits: tuple[float | None, float | None] = (None, None)
    names: Sequence[str] = ()  # for positions 0, 1, ...; down a y axis from the top
    values: Sequence[str] = ()  # written opposite a y axis's names


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    caption: str  # how to read it
    below: "Chart | None" = None  # a second panel on the same x axis


# The keys are kinds, in a report's order. A chart is built only when it is wanted, since that may read the data again.
Charts = dict[str, Callable[[], Chart]]


def only_some(which: str, shown: int, total: int) -> str:
    """Say for a caption that a chart has room for only the first, best or largest few, if that is so."""
    return f" These are the {which} {shown} of {total:,}." if shown < total else ""

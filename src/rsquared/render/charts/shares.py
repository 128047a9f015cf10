"""The chart of the shares of R²."""

from functools import partial

from rsquared.render.chart import Axis, Bars, Chart, Charts, Intervals, Mark, only_some
from rsquared.render.numbers import fixed
from rsquared.results.shares import Shares

_MOST_TERMS = 30


def charts(result: Shares) -> Charts:
    result = result.on_deviance()
    return {"shares": partial(_bars, result)} if result.r2 > 0 else {}


def _bars(result: Shares) -> Chart:
    ranked = sorted(result.terms, key=lambda row: -row.share)[:_MOST_TERMS]
    marks: list[Mark] = [
        Bars([row.share for row in ranked], faint=True, label="Share"),
        Bars([row.unique for row in ranked], narrow=True, label="Unique part"),
    ]
    if result.bootstrap:
        lows, highs = [row.low for row in ranked], [row.high for row in ranked]
        marks.append(Intervals(range(len(ranked)), lows, highs, tone="ink", label="95% interval"))
    rows = Axis(names=[row.term for row in ranked], values=[fixed(row.share).text for row in ranked])
    some = only_some("largest", len(ranked), len(result.terms))
    caption = (
        f"The shares add up to R², {fixed(result.r2).text}. The unique part is what R² would lose "
        f"without the term; any share beyond it overlaps with other terms.{some}"
    )
    return Chart("Each term's share of R²", Axis("Deviance R²" if result.pseudo_r2 else "R²"), rows, marks, caption)

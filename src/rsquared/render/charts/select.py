"""The charts of a choice of terms."""

from functools import partial

from rsquared.render.chart import Axis, Bars, Chart, Charts, ReferenceLine, Tiles, only_some
from rsquared.render.charts.r2 import r2_lines
from rsquared.render.numbers import percent
from rsquared.render.views.select import measure_of
from rsquared.results.select import Select

_MOST_TERMS = 30


def charts(result: Select) -> Charts:
    if not result.by_size:
        return {}
    result = result.on_deviance()
    found: Charts = {"r2": partial(_by_size, result), "terms": partial(_grid, result)}
    return found | {"folds": partial(_frequencies, result)} if any(c.frequency for c in result.candidates) else found


def _by_size(result: Select) -> Chart:
    figures = ((subset.r2, subset.adj_r2, subset.heldout_r2) for subset in result.by_size)
    lines, limits, cut = r2_lines([subset.size for subset in result.by_size], figures)
    marks = [*lines, ReferenceLine(x=len(result.chosen), tone="ink", label="Chosen")]
    fair = " Held-out R² repeats the search in each fold; where it levels off, more terms only fit noise."
    caption = f"The search flatters training and adjusted R².{fair if result.heldout else ''}{cut}"
    y = Axis(measure_of(result), limits=limits)
    return Chart("R² against model size", Axis("Terms", "whole"), y, marks, caption)


def _grid(result: Select) -> Chart:
    subsets = [subset for subset in result.by_size if subset.size <= max(_MOST_TERMS, len(result.chosen))]
    entering = list(dict.fromkeys(term for subset in subsets for term in subset.terms))
    shown = {*result.chosen[: 2 * _MOST_TERMS], *entering[:_MOST_TERMS]}
    rows = {term: row for row, term in enumerate(term for term in entering if term in shown)}

    def tiles(chosen: bool, label: str) -> Tiles:
        wanted = [subset for subset in subsets if (subset.terms == result.chosen) == chosen]
        cells = [(subset.size, rows[term]) for subset in wanted for term in subset.terms if term in rows]
        return Tiles([x for x, _ in cells], [y for _, y in cells], faint=not chosen, label=label if cells else "")

    some = only_some("first", len(rows), len(result.candidates))
    caption = f"Each column is the best subset{'' if result.exact else ' found'} of its size.{some}"
    sizes = [subset.size for subset in subsets] or [1]
    x = Axis("Terms", "whole", limits=(max(sizes[0], 1) - 0.6, sizes[-1] + 0.6))
    marks = [tiles(True, "Chosen"), tiles(False, "Other sizes")]
    return Chart("Which terms are in", x, Axis(names=list(rows)), marks, caption)


def _frequencies(result: Select) -> Chart:
    often = sorted((c for c in result.candidates if c.frequency or c.chosen), key=lambda c: -(c.frequency or 0))
    often = often[:_MOST_TERMS]
    marks = [
        Bars([100 * (c.frequency or 0) * (c.chosen == chosen) for c in often], faint=not chosen, label=label)
        for chosen, label in ((True, "Chosen"), (False, "Left out"))
        if any(c.chosen == chosen for c in often)
    ]
    rows = Axis(names=[c.term for c in often], values=[percent(c.frequency or 0) for c in often])
    caption = "Each fold made its own choice. A term that few of them took owes its place to these very rows."
    return Chart("How stable the choice is", Axis("% of folds that chose it", limits=(0, 100)), rows, marks, caption)

"""The charts of a comparison."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

from rsquared.render.chart import Axis, Chart, Charts, Dots, Intervals, Mark, ReferenceLine, Stripe, only_some
from rsquared.render.charts.r2 import LabelledR2, estimates_chart, r2_lines, scale_for
from rsquared.render.numbers import fixed
from rsquared.render.views.compare import measure_of, on_its_measure
from rsquared.results.compare import ComparedModel, Comparison

_MOST_NAMED = 15


def charts(result: Comparison) -> Charts:
    result = on_its_measure(result)
    heldout = result.models[0].heldout
    found: Charts = {"r2": partial(_given if heldout and heldout.method == "given" else _by_size, result)}
    if heldout and len(result.models) > 1:
        found["gaps"] = partial(_gaps, result)
    return found


def _names(models: Sequence[ComparedModel]) -> list[str]:
    def name(model: ComparedModel) -> str:
        number = model.label.removeprefix("model ")
        change = f"{model.kind}: {model.change}" if len({other.kind for other in models}) > 1 else model.change
        return f"{number}. {change}" if number.isdecimal() and model.kind else model.label

    return [name(model) for model in models]


def _measure(result: Comparison) -> str:
    return measure_of(result).replace("dev", "Dev")


def _given(result: Comparison) -> Chart:
    estimates = [
        LabelledR2(model.label, "main" if i == result.recommended else "quiet", held.r2, held.low, held.high)
        for i, model in enumerate(result.models)
        if (held := model.heldout)
    ]
    return estimates_chart(estimates, "Lines are 95% intervals.")


def _by_size(result: Comparison) -> Chart:
    """Plot R² against size if that grows from each model to the next, and otherwise model by model."""
    models = result.models
    sizes = [model.df for model in models]
    numbers = [model.label.rpartition(" ")[2] for model in models]
    if all(model.label.startswith("degree ") for model in models):
        x, places = Axis("Degree", "whole"), [float(number) for number in numbers]
    elif len({model.kind for model in models}) == 1 and all(a < b for a, b in pairwise(sizes)):
        x, places = Axis("Model size, in coefficients", "whole"), sizes
    else:
        return _by_name(result)
    lines, limits, cut = r2_lines(places, map(_figures, models))
    chosen = ReferenceLine(x=places[result.recommended], tone="ink", label=f"Use {models[result.recommended].label}")
    caption = f"Training R² flatters larger models. Where held-out R² turns down, the model is fitting noise.{cut}"
    if not models[0].heldout:
        caption = f"Training R² flatters larger models, and nothing was held out to check them.{cut}"
    return Chart("R² against model size", x, Axis(_measure(result), limits=limits), [*lines, chosen], caption)


def _by_name(result: Comparison) -> Chart:
    models, some = _closest(result)
    lines, limits, cut = r2_lines(range(len(models)), map(_figures, models))
    marks: list[Mark] = [
        Dots(line.y, [place + nudge for place in line.x], tone=line.tone, label=line.label)
        for line, nudge in zip(lines, (-0.2, 0, 0.2), strict=False)
    ]
    caption = f"The further a model's held-out R² is to the left of its training R², the more it overfits.{some}{cut}"
    x, rows = Axis(_measure(result), limits=limits), Axis(names=_names(models))
    return Chart("R² of each model", x, rows, [*marks, _recommended(result, models)], caption)


def _gaps(result: Comparison) -> Chart:
    (models, some), best = _closest(result), result.models[result.best]
    gaps = [0.0 if model is best else model.gap for model in models]
    lows, highs = [model.gap_low for model in models], [model.gap_high for model in models]
    limits, cut = scale_for([0.0], [*gaps, *lows, *highs])
    places = range(len(models))
    marks = [ReferenceLine(x=0, tone="ink"), Intervals(places, lows, highs), Dots(gaps, places)]
    values = ["best" if model is best else fixed(model.gap).text for model in models]
    rows = Axis(names=_names(models), values=values)
    caption = f"Lines are paired 95% intervals. A model whose line reaches 0 cannot be told from the best.{some}{cut}"
    x = Axis(f"{_measure(result)} less the best model's", limits=limits)
    return Chart("The gap to the best", x, rows, [*marks, _recommended(result, models)], caption)


def _closest(result: Comparison) -> tuple[list[ComparedModel], str]:
    """Return as many models as a chart has rows for, and what its caption must then say."""
    models = result.models
    ranked = sorted(range(len(models)), key=lambda i: (i not in (result.recommended, result.best), -models[i].gap))
    some = only_some("best", _MOST_NAMED, len(models))
    return [models[i] for i in sorted(ranked[:_MOST_NAMED])], some


def _recommended(result: Comparison, shown: Sequence[ComparedModel]) -> Stripe:
    place = next(i for i, model in enumerate(shown) if model is result.models[result.recommended])
    return Stripe(place - 0.45, place + 0.45, tone="third", label="Recommended")


def _figures(model: ComparedModel) -> tuple[float, float, float | None]:
    return model.r2, model.adj_r2, model.heldout and model.heldout.r2

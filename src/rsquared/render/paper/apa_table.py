"""The regression table of the APA's Publication Manual (7th edition, section 7.21), for one model or for steps."""

import math
from collections.abc import Iterator, Sequence

from rsquared.render.document import Cell, Number, Paragraph, Part, Table
from rsquared.render.numbers import fixed, significant
from rsquared.render.paper.apa import bare, sentence
from rsquared.render.views.compare import measure_of, on_its_measure
from rsquared.results.compare import Comparison
from rsquared.results.fit import Fit
from rsquared.results.fit_parts import Coefficient, Ratio
from rsquared.results.record import Result


def apa_table(result: Result) -> list[Part]:
    """Return the table and its note, or nothing for a result that has no coefficients."""
    if isinstance(result, Fit) and result.coefficients:
        ratio_name, rows = result._ratio_name, list(_rows(result.coefficients, result._ratio_name))
        headings = _headings(ratio_name)
    elif isinstance(result, Comparison) and any(result.coefficients):
        names = {model._ratio_name for model in result.models}
        ratio_name = None if len(names) > 1 else names.pop()
        measure = measure_of(result)
        headings = [*_headings(ratio_name), measure[:1].upper() + measure[1:], "ΔR²"]
        rows = list(_steps(on_its_measure(result), ratio_name))
    else:
        return []
    rows = [[*row, *[""] * (len(headings) - len(row))] for row in rows]
    table = Table(headings, rows, f"Regression coefficients for {result.response}", centred=True).without_blanks()
    key = f"CI = confidence interval for {f'the {ratio_name.lower()}' if ratio_name else 'B'}."
    return [table, Paragraph(f"Note. {sentence(result)} {key}")]


def _headings(ratio_name: str | None) -> list[str]:
    return ["Variable", "B", "SE", ratio_name or "β", "95% CI", "p"]


def _steps(result: Comparison, ratio_name: str | None) -> Iterator[list[Cell]]:
    before = 0.0
    for step, (model, coefficients) in enumerate(zip(result.models, result.coefficients, strict=True)):
        p = model.f_p if math.isnan(model.lr_p) else model.lr_p
        change = _bare(model.r2 - before if model.nested or not step else math.nan)
        yield [model.label[:1].upper() + model.label[1:], "", "", "", "", _p(p), _bare(model.r2), change]
        yield from ([f"  {row[0]}", *row[1:]] for row in _rows(coefficients, ratio_name))
        before = model.r2


def _rows(coefficients: Sequence[Coefficient], ratio_name: str | None) -> Iterator[list[Cell]]:
    for row in coefficients:
        if math.isnan(row.estimate):
            yield [row.term, Number(math.nan, row._absence)]
            continue
        effect, ends = _bare(row.beta, 2), (row.ci_low, row.ci_high)
        if ratio_name and row._is_slope:
            ratio = Ratio.of(row)
            effect, ends = _number(ratio.ratio), (ratio.ci_low, ratio.ci_high)
        interval: Cell = ""
        if not math.isnan(row.ci_low) and (row._is_slope or not ratio_name):
            interval = Number(math.nan, f"[{_text(ends[0])}, {_text(ends[1])}]")
        yield [row.term, _number(row.estimate), _number(row.se), effect, interval, _p(row.p)]


def _text(value: float) -> str:
    """Give two decimals, or as many as keep three digits."""
    return (fixed(value, 2) if abs(value) >= 1.1 else significant(value, 3 + (abs(value) >= 1))).text.replace("-", "−")


def _number(value: float) -> Cell:
    return "" if math.isnan(value) else Number(value, _text(value))


def _bare(value: float, places: int = 3) -> Cell:
    return "" if math.isnan(value) else Number(value, bare(value, places))


def _p(p: float) -> Cell:
    return Number(p, "< .001") if p < 0.001 else "" if math.isnan(p) else Number(p, fixed(p).text.removeprefix("0"))

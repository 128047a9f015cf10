"""The table of a hierarchical regression: a column for each model."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from rsquared.render.document import Cell, Number, Paragraph, Part, Table
from rsquared.render.numbers import fixed, p_value, significant, whole
from rsquared.results.compare import ComparedModel, Comparison
from rsquared.results.fit_parts import Coefficient, Ratio

_ABREAST = 6
_POLYNOMIAL = re.compile(r"poly\(([^,()]+), ?(?:degree ?= ?)?\d+(, ?raw ?= ?\w+)?\)(\d*)")
_KEYS = {
    "raw": "Estimates, with standard errors in parentheses.",
    "beta": "Standardised coefficients (β), with standard errors in parentheses.",
    "ratios": "{}, with its 95% interval in brackets.",
}
_STARS = "* p < 0.05, ** p < 0.01, *** p < 0.001."
_FIGURES: dict[str, Callable[[ComparedModel], Number]] = {
    "R²": lambda model: fixed(model.r2),
    "Adjusted R²": lambda model: fixed(model.adj_r2),
    "Held-out R²": lambda model: fixed(model.heldout and model.heldout.r2),
    "Deviance R²": lambda model: fixed(model.deviance_r2),
    "Held-out deviance R²": lambda m: fixed(None if math.isnan(m.deviance_r2) else m.heldout and m.heldout.deviance_r2),
    "Held-out AUC": lambda model: fixed(model.heldout and model.heldout.auc),
    "R² change": lambda model: fixed(model.r2_change),
    "F change": lambda model: fixed(model.f, 2),
    "χ² of the change": lambda model: fixed(model.lr, 2),
    "p of the change": lambda model: p_value(model.f_p if math.isnan(model.lr) else model.lr_p),
}


def side_by_side(result: Comparison) -> list[Part]:
    if not any(result.coefficients):
        return []
    shown = result._estimates or "raw"
    tables = [
        {_row_name(row.term): _cells(row, shown) for row in table if row._is_slope or shown == "raw"}
        for table in result.coefficients
    ]
    parts: list[Part] = []
    for start in range(0, len(tables), _ABREAST):
        models, coefficients = result.models[start : start + _ABREAST], tables[start : start + _ABREAST]
        figures: list[list[Cell]] = [["n", *[whole(result.n)] * len(models)], *_figure_rows(models)]
        headings = ["", *(model.label[:1].upper() + model.label[1:] for model in models)]
        title = "The models side by side, continued" if start else "The models side by side"
        rows = [*_coefficient_rows(coefficients), *figures]
        parts.append(Table(headings, rows, title, centred=True, footer=len(figures)))
    ratio_names = dict.fromkeys(str(model._ratio_name) for model in result.models)
    key = _KEYS[shown].format(" or ".join(ratio_names).capitalize())
    rescaled = any(note.code == "rescaled" for note in result.notes)
    scales = " Coefficients are on the scale of each model's own response." if rescaled else ""
    return [*parts, Paragraph(f"{key} {_STARS}{scales}")]


def _row_name(term: str) -> str:
    """A polynomial's columns are the same whatever its degree, so poly(x, 2)1 and poly(x, 3)1 share a row."""
    return _POLYNOMIAL.sub(lambda found: f"poly({found[1]}{found[2] or ''}){found[3] or 1}", term)


def _coefficient_rows(models: Sequence[Mapping[str, tuple[Cell, Cell]]]) -> Iterator[list[Cell]]:
    for term in dict.fromkeys(term for model in models for term in model):
        estimates, errors = zip(*(model.get(term, ("", "")) for model in models), strict=True)
        yield [term, *estimates]
        if any(errors):
            yield ["", *errors]


def _cells(row: Coefficient, shown: str) -> tuple[Cell, Cell]:
    """Return the figure with its stars, and what stands below it."""
    if math.isnan(row.estimate):
        return Number(math.nan, row._absence), ""
    value, se = row.estimate, row.se
    if shown == "beta":
        value, se = row.beta, se * row.beta / (value or math.nan)
    below = f"({significant(se, 3).text})"
    if shown == "ratios":
        ratio = Ratio.of(row)
        value, below = ratio.ratio, f"[{significant(ratio.ci_low, 3).text}, {significant(ratio.ci_high, 3).text}]"
    stars = "*" * sum(row.p < level for level in (0.05, 0.01, 0.001))
    return Number(value, significant(value, 3).text + stars), "" if math.isnan(se) else Number(se, below)


def _figure_rows(models: Sequence[ComparedModel]) -> Iterator[list[Cell]]:
    for name, figure in _FIGURES.items():
        numbers = [figure(model) for model in models]
        if not all(math.isnan(number.value) for number in numbers):
            yield [name, *("" if math.isnan(number.value) else number for number in numbers)]

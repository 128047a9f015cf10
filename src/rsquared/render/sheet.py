"""The one table that stands for a result in a spreadsheet or a data frame: unrounded, with JSON's names."""

import io
from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any

import polars as pl

from rsquared.render.document import Cell, Document, LazyRows, Table
from rsquared.render.numbers import significant
from rsquared.results.calc import Calc
from rsquared.results.compare import Comparison
from rsquared.results.fit import Fit
from rsquared.results.fit_parts import Coefficient, PseudoR2
from rsquared.results.predictions import Predictions
from rsquared.results.record import Records, Result
from rsquared.results.score import Score, Scores
from rsquared.results.select import Select
from rsquared.results.track import Track, Tracked
from rsquared.results.validate import Validated

Row = dict[str, Any]

_STARTS_A_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])"
# Each figure of a fit gets a row, which it shares with these other figures.
_FIT_FIGURES: dict[str, dict[str, str]] = {
    "r2": {},
    "adj_r2": {"ci_low": "adj_low", "ci_high": "adj_high"},
    **{
        f"{heldout}_r2": {"ci_low": f"{heldout}_low", "ci_high": f"{heldout}_high"}
        for heldout in ("heldout", "heldout_ordered", "heldout_grouped", "heldout_deviance")
    },
    "heldout_r2_within": {"ci_low": "heldout_within_low", "ci_high": "heldout_within_high"},
    **{name: {} for name in ("r2_within", "adj_r2_within", "r2_marginal", "r2_conditional", "icc")},
    **{f"pseudo_r2_{field.name}": {} for field in fields(PseudoR2)},
    "f": {"p": "f_p"},
    "lr": {"p": "lr_p"},
    **{name: {} for name in ("n", "df_model", "df_residual", "rmse", "sigma", "aic", "bic", "penalty_strength")},
    **{name: {} for name in ("theta", "heldout_auc", "heldout_brier", "heldout_calibration_slope")},
}


def table_of(result: Result) -> pl.DataFrame:
    if isinstance(result, Fit) and result.predictions is not None:
        result = result.predictions
    if isinstance(result, Predictions):
        return result.to_polars()
    return pl.DataFrame([dict(flattened(row)) for row in _rows(result)], infer_schema_length=None)


def with_safe_text(table: pl.DataFrame) -> pl.DataFrame:
    """Give text that a spreadsheet would run as a formula an apostrophe, which marks it as text."""
    safe = table.with_columns(_marked_as_text(pl.selectors.string()))
    safe.columns = _marked_as_text(pl.Series(table.columns, dtype=pl.String)).to_list()
    return safe


def write(table: pl.DataFrame) -> bytes:
    with_safe_text(table).write_csv(file := io.BytesIO())
    content = file.getvalue()
    return content if content.isascii() else b"\xef\xbb\xbf" + content  # without the mark, Excel misreads UTF-8


def document_of(records: Records[Any]) -> Document:
    """Make a document of one table and nothing else, for a notebook."""
    headings = list(dict(flattened(records[0].to_dict()))) if records else [""]

    def cells(i: int) -> list[Cell]:
        row = dict(flattened(records[i].to_dict()))
        values = (row.get(name) for name in headings)
        return [significant(v) if isinstance(v, float) else "" if v is None else str(v)[:200] for v in values]

    return Document("", "", [Table(headings, LazyRows(len(records), cells))], [])


def _marked_as_text(texts: Any) -> Any:
    return texts.str.replace(_STARTS_A_FORMULA, "'${1}")


def flattened(row: Row, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """`heldout.r2` becomes `heldout_r2`, and a list of names one cell. Tables within are left out."""
    for name, value in row.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{name}_")
        elif not isinstance(value, list):
            yield prefix + name, value
        elif all(isinstance(item, str) for item in value):
            yield prefix + name, "; ".join(value)


def _rows(result: Result) -> list[Row]:
    match result:
        case Fit():
            return _fit_rows(result.to_dict())
        case Comparison():
            marks = [{"n": result.n, "recommended": i == result.recommended} for i in range(len(result.models))]
            return [model.to_dict() | mark for model, mark in zip(result.models, marks, strict=True)]
        case Select():
            return [subset.to_dict() | {"chosen": subset.terms == result.chosen} for subset in result.by_size]
        case Track():
            return [_asset_row(row) for row in result.results]
        case Score() if result.groups:
            whole = _figures(result)
            return [{"group": None} | whole, *(group.to_dict() for group in result.groups)]
        case Scores():
            return [_figures(output) for output in result.outputs]
        case Score() | Calc():
            return [_figures(result)]
        case Validated():
            return [dict.fromkeys(["estimator", "response", "seed", "n", "n_dropped", "r2", "rmse"]) | _figures(result)]
    tables = (value for name, value in vars(result).items() if name != "notes" and isinstance(value, Records))
    return [row.to_dict() for row in next(tables, [])] or [_figures(result)]


def _figures(result: Result) -> Row:
    """Give the result's single figures. Undefined ones keep their columns; those not asked for have none."""
    given = {name: value for name, value in result.to_dict().items() if getattr(result, name) is not None}
    return {name: value for name, value in given.items() if not isinstance(value, list)}


def _asset_row(asset: Tracked) -> Row:
    """Give an asset's row, with a column for each index, factor and style, but without its rolling series."""
    row = replace(asset, rolling=None).to_dict()
    row["candidates"] = {f"r2_{option.index}": option.r2 for option in asset.candidates or ()}
    if asset.factors:
        row["factors"]["loadings"] = {loading.pop("term"): loading for loading in row["factors"]["loadings"]}
    return row | {name: row[name] or {} for name in ("fee", "factors", "style", "rolling", "trend")}


def _fit_rows(fit: Row) -> list[Row]:
    """List the coefficients, then the figures of the whole fit in the same columns."""
    columns = dict.fromkeys(["part", *(field.name for field in fields(Coefficient))])
    rows = [columns | row | {"part": "coefficient"} for row in fit["coefficients"]]
    rows += [{"part": "smooth_edf", "term": s["term"], "estimate": s["edf"]} for s in fit.get("smooths", [])]
    variances = flattened(fit["variances"])
    rows += [{"part": "variance", "term": name, "estimate": value} for name, value in variances]
    flat = dict(flattened(fit))
    for name, beside in _FIT_FIGURES.items():
        if flat.get(name) is not None or name == "r2":
            others = {column: flat[key] for column, key in beside.items()}
            rows.append(columns | {"part": "fit", "term": name, "estimate": flat[name]} | others)
    return rows

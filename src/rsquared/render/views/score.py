"""The report on a set of predictions, or on those of several outputs."""

import math

from rsquared.render.document import Cell, Document, Paragraph, Part, Table
from rsquared.render.numbers import fixed, interval, percent, significant, whole
from rsquared.render.views.heldout import discrimination, rows_used
from rsquared.results.score import Figures, Score, Scores
from rsquared.wording import listed


def view(result: Score | Scores) -> Document:
    if isinstance(result, Scores):
        return _outputs_view(result)
    used, notes = rows_used(result.n, result.notes)
    rows: list[list[Cell]] = [["Predictions", *_figures(result)]]
    if every := result.all_rows:
        rows[0][0] = f"The {result.n:,} predicted"
        spread, rmse = interval(every.low, every.high), significant(every.rmse)
        rows.insert(0, [f"All {every.n:,} rows", fixed(every.r2), spread, rmse, "", ""])
        used = f"Over all rows, the mean stands in for a missing prediction. Elsewhere, {used}"
    units = {"groups": result.group, "the order": result.time}
    if dependence := listed(f"{unit} of {column}" for unit, column in units.items() if column):
        used += f" Intervals allow for {dependence}."
    if result.adj_r2 is not None:
        rows.append([f"Adjusted for p = {result.p}", fixed(result.adj_r2), *[""] * 4])
    if against := result.baseline:
        label = f"Against {significant(against.value).text}"
        rows.append([label, fixed(against.r2), interval(against.low, against.high), *[""] * 3])
    headings = ("R²", "95% interval", "RMSE", "MAE", "Bias")
    parts: list[Part] = [Table(("", *headings), rows), Paragraph(used)]
    if result.auc is not None:
        parts.append(Paragraph(discrimination(result)))
    if result.groups:
        groups: list[list[Cell]] = [[group.group, whole(group.n), *_figures(group)] for group in result.groups]
        parts.append(Table((result.by or "", "n", *headings), groups, "Each group against its own mean"))
    return Document(f"{result.predicted} against {result.actual}", _headline(result), parts, notes)


def _figures(figures: Figures) -> list[Cell]:
    errors = map(significant, (figures.rmse, figures.mae, figures.bias))
    return [fixed(figures.r2), interval(figures.low, figures.high), *errors]


def _headline(result: Score) -> str:
    subject = "the actual values" if result.actual == "actual" else result.actual
    every = result.all_rows
    r2 = every.r2 if every else result.r2
    if math.isnan(r2):
        return f"R² is undefined: there is no variance in {subject}."
    opening = f"Over all {every.n:,} rows, the predictions" if every else "The predictions"
    answer = f"{opening} explain {percent(r2)} of the variance in {subject}."
    if r2 < 0:
        answer = f"{opening} are worse than the mean of {subject} (R² {fixed(r2, 2).text})."
    if every:
        lack = f"{every.n_missing:,} {'has' if every.n_missing == 1 else 'have'} no prediction"
        answer += f" {lack}; on the other {result.n:,}, R² is {fixed(result.r2).text}."
    if result.baseline:
        answer += f" Against the training mean, R² {'there ' if every else ''}is {fixed(result.baseline.r2).text}."
    return answer


def _outputs_view(result: Scores) -> Document:
    rows: list[list[Cell]] = []
    for output in result.outputs:
        scored = output.all_rows or output
        figures = fixed(scored.r2), interval(scored.low, scored.high), significant(scored.rmse)
        rows.append([output.actual, output.predicted, whole(scored.n), *figures])
    table = Table(("Actual", "Predicted", "n", "R²", "95% interval", "RMSE"), rows)
    pooled = f"Weighted by each output's variance, R² is {fixed(result.r2_weighted).text}."
    if any(output.all_rows for output in result.outputs):
        pooled += " An output's mean stands in for each of its missing predictions."
    title = f"Predictions of {len(rows):,} outputs"
    return Document(title, _outputs_headline(result), [table, Paragraph(pooled)], result.notes)


def _outputs_headline(result: Scores) -> str:
    if math.isnan(result.r2):
        return "The mean R² is undefined, because an output is constant."
    worst = min(result.outputs, key=lambda output: output.overall_r2)
    lowest = f"The lowest is that of {worst.actual}, {fixed(worst.overall_r2).text}."
    return f"Over {len(result.outputs):,} outputs, the mean R² is {fixed(result.r2).text}. {lowest}"

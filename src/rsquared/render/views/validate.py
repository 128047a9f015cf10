"""The report on a model from another library."""

from rsquared.render.document import Cell, Document, Paragraph, Table
from rsquared.render.numbers import fixed, significant
from rsquared.render.views.heldout import R2_HEADINGS, explained, heldout_rows, outlook, rows_used
from rsquared.results.validate import Validated


def view(result: Validated) -> Document:
    used, notes = rows_used(result.n, result.notes)
    rows: list[list[Cell]] = [["Training", fixed(result.r2), "", significant(result.rmse), ""], *heldout_rows(result)]
    headline = explained(result.r2, result.response) + outlook(result)
    return Document(result.estimator, headline, [Table(R2_HEADINGS, rows), Paragraph(used)], notes)

"""The report of `track`. headline.py and tables.py word a fit to a benchmark, and trend.py the fit to time."""

from rsquared.render.document import Document, Paragraph, Part, Table
from rsquared.render.views.track import tables, trend
from rsquared.render.views.track.cells import ranked
from rsquared.render.views.track.headline import caveats, headline
from rsquared.results.track import Track
from rsquared.wording import listed

_MOST_IN_FULL, _SHOWN = 30, 15  # assets; of any more, a terminal shows only the first few
_METHODS = (
    "Prices are joined on common dates before returns are taken, and nothing is filled in. R² is that of least "
    "squares with an intercept. Its 95% interval is for the long-run R²: Fisher's, widened by a jackknife over 36 runs "
    "of dates and for extreme returns that the sample may lack. Alpha is annualised by the number of periods in a "
    "year, and tracking error by its square root. Yearly returns are compounded."
)


def view(result: Track) -> Document:
    rows, names = ranked(result), listed((row.asset for row in result.results), most=4)
    if is_trend := any(row.trend for row in rows):
        title, answer, methods = f"Trend: {names}", trend.headline(result, rows) + caveats(result, rows), trend.METHODS
    else:
        title, answer, methods = f"Tracking: {names}", headline(result, rows), _METHODS
    parts = [*(trend.parts if is_trend else tables.full_parts)(result, rows), *_last_parts(result)]
    brief = None
    if len(result.results) > _MOST_IN_FULL:
        brief = trend.parts(result, rows[:_SHOWN]) if is_trend else tables.brief_parts(result, rows, _SHOWN)
        some = f"These are the first {len(rows[:_SHOWN])} of {len(result.results):,} assets."
        brief.insert(1, Paragraph(f"{some} For every row, use --out FILE.csv, or save() in Python."))
        brief += _last_parts(result, most=3)
    notes = [note for note in result.notes if note.code not in ("not_scored", "read_as")]
    return Document(title, answer, parts, notes, methods, brief_parts=brief)


def _last_parts(result: Track, most: int | None = None) -> list[Part]:
    """List the assets that were not scored, and say how the files were read."""
    cells = [[row.asset, row.reason] for row in result.results if row.reason][:most]
    unscored = [Table(["Asset", "Reason"], cells, "Not scored")] if cells else []
    return [*unscored, *(Paragraph(note.message) for note in result.notes if note.code == "read_as")]

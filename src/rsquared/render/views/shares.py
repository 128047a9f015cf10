"""The report on the shares of R²."""

from rsquared.render.document import Columns, Document, Number, Paragraph, Part, Table
from rsquared.render.numbers import fixed, interval, percent
from rsquared.render.views.heldout import outlook, rows_used
from rsquared.results.shares import Share, Shares
from rsquared.wording import listed

_KEY = (
    "Share: the gain in R², averaged over the orders in which terms could enter. "
    "Alone: the gain when it enters first. Unique: when it enters last."
)
_COLUMNS: Columns[Share] = {
    "Term": lambda row: row.term,
    "Share": lambda row: fixed(row.share),
    "95% interval": lambda row: "" if row.low is None or row.high is None else interval(row.low, row.high),
    "Of R²": lambda row: Number(row.fraction, percent(row.fraction)),
    "Alone": lambda row: fixed(row.alone),
    "Unique": lambda row: fixed(row.unique),
    "Partial r": lambda row: fixed(row.partial_r),
    "Part r": lambda row: fixed(row.part_r),
}


def view(result: Shares) -> Document:
    result = result.on_deviance()
    used, notes = rows_used(result.n, result.notes)
    ranked = sorted(result.terms, key=lambda row: -row.share)
    table = Table.of(_COLUMNS, ranked).without_blanks()
    parts: list[Part] = [table, Paragraph(_KEY), Paragraph(" ".join([used, *_context(result)]))]
    return Document(result.formula, _headline(result, ranked), parts, notes)


def _headline(result: Shares, ranked: list[Share]) -> str:
    r2 = f"{'Deviance R²' if result.pseudo_r2 else 'R²'} is {fixed(result.r2).text}"
    if not result.r2 >= 0.0005:
        return f"{r2}: there is next to nothing to share out."
    if len(ranked) == 1:
        return f"{r2}, all of it from {ranked[0].term}."
    first, *next_ones = ranked[:3]
    others = listed(f"{row.term} ({fixed(row.share).text})" for row in next_ones)
    return f"{r2}. The largest share is that of {first.term} ({fixed(first.share).text}), then {others}."


def _context(result: Shares) -> list[str]:
    sentences = []
    if result.bootstrap:
        sentences.append(f"Intervals are from {result.bootstrap:,} bootstrap samples of {result.resampled}.")
    if result.heldout is not None:
        measure = "deviance R²" if result.pseudo_r2 else "R²"
        sentences.append(f"The shares are of training {measure}, which is {percent(result.r2)}.{outlook(result)}")
    return sentences

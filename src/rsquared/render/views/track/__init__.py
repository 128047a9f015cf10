"""The report of `track`. Its first lines are here; tables.py has the rest, or trend.py if there is no benchmark."""

import math
from collections import Counter

from rsquared.render.document import Document, Paragraph, Part, Table
from rsquared.render.views.track import tables, trend
from rsquared.render.views.track.cells import as_fee, benchmark_of, earned, interval_of, ranked, score_of, spans_a_year
from rsquared.results.track import BANDS, CORRECTIONS, Track, Tracked
from rsquared.wording import counted, listed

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
        title, answer, methods = f"Trend: {names}", trend.headline(result, rows) + _caveats(result, rows), trend.METHODS
    else:
        title, answer, methods = f"Tracking: {names}", _headline(result, rows), _METHODS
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


def _headline(result: Track, rows: list[Tracked]) -> str:
    if not rows:
        return str(result.results[0].reason)
    if len(rows) == 1 or (result.holdings and rows[0] is result.results[0]):
        return _about_one(result, rows[0], _caveats(result, rows))
    if result.min_r2 is not None:
        kept = [row.asset for row in rows if row.keep]
        reach = f"{len(kept):,} of {counted(len(rows), 'asset')} {'reaches' if len(kept) == 1 else 'reach'}"
        names = f": {listed(kept)}" if kept else ""
        answer = f"{reach} an R² of {100 * result.min_r2:g} against {benchmark_of(rows)}{names}."
        if inverse := [row.asset for row in rows if not row.keep and row.r2 >= result.min_r2]:
            answer += f" That leaves out {listed(inverse, most=3)}, whose beta is negative."
    else:
        bands = Counter(row.band for row in rows)
        spread = listed(f"{band} for {bands[band]:,}" for band in BANDS if bands[band])
        best = next((row for row in rows if not row._inverse), rows[0])
        verb = "moves against" if best._inverse else "follows"
        answer = f"{best.asset} {verb} {benchmark_of([best])} most closely, with an R² of {score_of(best.r2).text}."
        answer += f"{_latest(best)} Of the {counted(len(rows), 'asset')}, R² is {spread}."
    closets = [row.asset for row in rows if row.fee and row.fee.closet_indexer]
    verdict = "is a closet indexer" if len(closets) == 1 else "are closet indexers"
    return answer + _caveats(result, rows) + (f" {listed(closets)} {verdict}." if closets else "")


def _caveats(result: Track, rows: list[Tracked]) -> str:
    """Say what a reader of the first lines must know: what was corrected, what may be wrong, and what is missing."""
    said = ""
    if codes := Counter(code for row in rows for code in row.corrections):
        alike = all(row.corrections == rows[0].corrections for row in rows)
        which = "That allows" if alike else f"For {sum(bool(row.corrections) for row in rows):,} of them that allows"
        said += f" {which} for {listed(CORRECTIONS[code] for code in codes)} (see the notes)."
    doubts = {
        "two_currencies": "a difference of currency",
        "possible_split": "an unadjusted split",
        "different_hours_kept": "different closing hours",
    }
    if found := [doubts[note.code] for note in result.notes if note.code in doubts]:
        said += f" R² may be too low because of {listed(found)} (see the notes)."
    unscored = len(result.results) - len(rows)
    return said + (f" {unscored:,} could not be scored." if unscored else "")


def _about_one(result: Track, row: Tracked, caveats: str) -> str:
    within = "" if math.isnan(row.low) else f"95% interval {interval_of(row)}; "
    score = score_of(row.r2, result.min_r2).text
    said = f"{row.asset} has an R² of {score} against {benchmark_of([row])} ({within}{row.band}).{caveats}"
    if row._inverse and (row.band != "low" or row.r2 >= (result.min_r2 or 1)):
        said += " But it moves the opposite way" + ("." if result.min_r2 is None else ", so it is not kept.")
    elif result.min_r2:
        said += f" It {'reaches' if row.keep else 'is below'} {100 * result.min_r2:g}."
    said += _latest(row)
    if row.style:
        weights = sorted(row.style.weights.items(), key=lambda pair: -pair[1])
        said += f" Its style is {listed(f'{weight:.0%} {name}' for name, weight in weights if weight >= 0.005)}."
    if not math.isnan(row.total_return):
        yearly = spans_a_year(row)
        own, theirs, _ = (figure.text for figure in earned(row, yearly))
        said += f" It returned {own} {'a year' if yearly else 'in all'}, and the index {theirs}."
    if (cost := row.fee) and not math.isnan(cost.active_fee):
        said += " It is a closet indexer:" if cost.closet_indexer else " It is not a closet indexer:"
        said += f" {100 * cost.active_weight:.0f}% of it differs from the index, and its fee of {as_fee(cost.fee).text}"
        said += f" comes to {as_fee(cost.active_fee).text} a year on that part."
    elif cost and cost.fee <= cost.index_fee:
        said += f" Its fee of {as_fee(cost.fee).text} is no more than an index fund's."
    return said


def _latest(row: Tracked) -> str:
    if row.rolling is None or math.isnan(r2 := float(row.rolling.r2[-1])):
        return ""
    return f" Over the latest {row.rolling.window:,} returns its R² is {score_of(r2).text}."

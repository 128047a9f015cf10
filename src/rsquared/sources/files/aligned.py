"""The lines above a space-separated table, where a space may part two headings or two words of a sentence."""

import re
from collections.abc import Sequence
from itertools import pairwise

from rsquared.sources.files.layout import RowProfile
from rsquared.sources.files.records import Row, cells_of
from rsquared.sources.naming import joined

_WORD = re.compile(r'"[^"]*"|\S+')
_SENTENCE = re.compile(r"[,:] |\w\w[.:]$| (the|an|of|in|on|at|by|for|from|and|is|are|was|were|with) ", re.IGNORECASE)


def with_headings_in_place(lines: Sequence[str]) -> list[str]:
    """Rewrite the lines above the data: each heading over its own column, and each sentence as one cell."""
    rows = [cells_of(line, " ") for line in lines[:300]]
    profile = RowProfile.of(rows)
    data = [i for i, row in enumerate(rows) if len(row) == profile.width and profile.is_data(row) and row[0][:1] != "#"]
    first = next((i for i in data if i + 1 in data or i == data[-1]), 0)
    columns = _columns([lines[i] for i in data if i >= first][:20], profile.width)
    rewritten, below, in_header = list(lines), list[tuple[int, Row]](), True
    for i in reversed(range(first)):
        line = lines[i].rstrip().expandtabs()
        if not line.strip("# "):
            in_header &= not below
            continue
        if not below and len(rows[i]) == profile.width - 1 and line[0] not in "# ":  # R gives row names no heading
            return rewritten
        cells = _headings(line, columns, profile.width, bool(below)) if in_header else None
        if cells and below and line.startswith("#"):  # in a comment, a heading may run over several lines
            rewritten[i] = "\n"
            i, lower = below.pop()
            cells = list(map(joined, zip(cells, lower, strict=True)))
        if in_header := bool(cells):
            below.append((i, cells or []))
        rewritten[i] = " ".join('"{}"'.format(cell.replace('"', '""')) for cell in cells or [line.strip()]) + "\n"
    return rewritten


def _columns(lines: Sequence[str], width: int) -> list[tuple[int, int]]:
    """Where each column starts and stops, or nothing if the columns are not aligned."""
    spans = [[word.span() for word in _WORD.finditer(line.expandtabs())] for line in lines]
    if any(len(row) != width for row in spans):
        return []
    columns = [
        (min(start for start, _ in column), max(stop for _, stop in column)) for column in zip(*spans, strict=True)
    ]
    return columns if all(left[1] < right[0] for left, right in pairwise(columns)) else []


def _headings(line: str, columns: Sequence[tuple[int, int]], width: int, headed: bool) -> Row | None:
    """The line's heading for each column, or None if it is no row of headings."""
    is_comment, line = line.startswith("#"), re.sub(r"^\s*(#+|%|//)", lambda mark: " " * len(mark[0]), line)
    words, phrases = list(_WORD.finditer(line)), re.split(r"  +", line.strip())
    if len(phrases) == 1 and len(words) != width and not (line.startswith("    ") and is_comment and len(words) < 3):
        return None
    if len(phrases) == 1 and _SENTENCE.search(line) and (headed or is_comment):
        return None
    cells = [""] * width
    for word in words if columns else ():
        nearest = min(range(width), key=lambda j: max(columns[j][0], word.start()) - min(columns[j][1], word.end()))
        cells[nearest] = f"{cells[nearest]} {word[0]}".strip()
    if len(phrases) == width:
        cells = phrases
    elif len(words) == width and (len(phrases) == 1 or not columns or cells.count("") < 2):
        cells = [word[0] for word in words]
    return [cell.strip('"') for cell in cells] if any(cells) else None

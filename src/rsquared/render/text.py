"""Documents as terminal text, 80 columns wide."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from rich.cells import cell_len

from rsquared.render.columns import GAP, aligned, panels, wrapped
from rsquared.render.document import Document, Paragraph, Part, Table, Verbatim

WIDTH = 80
INDENT = " " * GAP

_ASCII = str.maketrans(
    {"²": "2", "−": "-", "×": "x", "±": "+/-", "Σ": "sum", "Δ": "d", "χ": "chi", "…": "...", "≥": ">="}
    | dict(zip("▁▂▃▄▅▆▇█", "_.:-=+*#", strict=True))
)
_CONTROLS = ("Cc", "Cs", "Zl", "Zp")
_REORDERING = ("LRO", "RLO", "LRE", "RLE", "LRI", "RLI", "FSI")  # the marks that change the direction of text


def write(document: Document, encoding: str = "utf-8", emphasis: bool = False) -> str:
    """Write the report in characters that `encoding` has. `emphasis` sets the answer and the headings in bold."""
    page = _Page(encoding, emphasis)
    sections = [page.bold(page.wrap(document.headline)), *(page.part(part) for part in document.parts)]
    if document.notes:
        notes = [line for note in document.notes for line in page.wrap(note.message, first="- ")]
        sections.append([*page.bold(["Notes"]), *notes])
    return "\n\n".join("\n".join(lines) for lines in sections) + "\n"


def printable(text: str, encoding: str = "utf-8") -> str:
    """Escape the characters that could control a terminal, or that its encoding lacks."""
    if text.isascii() and text.isprintable():
        return text
    return "".join(_shown(character, encoding) for character in text)


def _shown(character: str, encoding: str) -> str:
    steers = unicodedata.category(character) in _CONTROLS or unicodedata.bidirectional(character) in _REORDERING
    if not steers and character.encode(encoding, "ignore"):
        return character
    return character.translate(_ASCII).encode("unicode_escape").decode()


@dataclass(frozen=True)
class _Page:
    encoding: str
    emphasis: bool

    def bold(self, lines: Iterable[str]) -> list[str]:
        return [f"\x1b[1m{line}\x1b[0m" if self.emphasis else line for line in lines]

    def wrap(self, text: str, first: str = "") -> list[str]:
        lines = wrapped(printable(text, self.encoding), WIDTH - len(first))
        return [((" " * len(first) if i else first) + line).rstrip() for i, line in enumerate(lines)]

    def part(self, part: Part) -> list[str]:
        title = self.bold(self.wrap(part.title)) if part.title else []
        if isinstance(part, Paragraph):
            return title + self.wrap(part.text)
        if isinstance(part, Verbatim):
            return title + [(INDENT + printable(line, self.encoding)).rstrip() for line in part.lines]
        return title + list(self.table(part))

    def table(self, table: Table) -> Iterator[str]:
        headings, *rows = texts = [[printable(text, self.encoding) for text in row] for row in table.texts()]
        for i, widths in enumerate(panels(table, texts, WIDTH)):
            if i:
                yield ""
            numeric = [table.is_numeric(column) for column in widths]
            if any(headings):
                yield from self.bold(_row(headings, widths, numeric))
            for row in rows:
                yield from _row(row, widths, numeric)


def _row(cells: Sequence[str], widths: dict[int, int], numeric: Sequence[bool]) -> Iterator[str]:
    stacks = [[cells[c]] if cell_len(cells[c]) <= w else wrapped(cells[c], w) for c, w in widths.items()]
    for line in zip_longest(*stacks, fillvalue=""):
        yield (INDENT + INDENT.join(aligned(line, widths.values(), numeric))).rstrip()

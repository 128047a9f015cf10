"""Documents as Markdown, with GitHub's tables."""

import re
from collections.abc import Iterator

from rich.cells import cell_len

from rsquared.render.columns import aligned
from rsquared.render.document import Document, Part, Table, Verbatim
from rsquared.render.text import printable

# Between spaces, * and ~ mean nothing, so a formula reads as it was typed. Nor does _ inside a word.
_MARKUP = re.compile(
    r"[\\`\[\]|$#]|(?<! )[*~]|[*~](?! )|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|<(?![ \d])|>|(?<=\w):(?=//)|(?<=www)\.|@"
)
_OPENS_A_BLOCK = re.compile(r"^(?=[-+=])|^\d+(?=[.)](?: |$))")
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}  # not every dialect takes a backslash before these


def write(document: Document) -> str:
    blocks = [f"# {_inline(document.title)}", f"**{_inline(document.headline)}**"]
    blocks += [block for part in document.parts for block in _part(part)]
    if document.notes:
        blocks += ["## Notes", "\n".join(f"- {_paragraph(note.message)}" for note in document.notes)]
    blocks += [block for part in document.closing() for block in _part(part)]
    return "\n\n".join(blocks) + "\n"


def _inline(text: str) -> str:
    return _MARKUP.sub(lambda found: _ENTITIES.get(found[0], f"\\{found[0]}"), printable(text).strip())


def _paragraph(text: str) -> str:
    return _OPENS_A_BLOCK.sub(r"\g<0>\\", _inline(text))


def _part(part: Part) -> Iterator[str]:
    if part.title:
        yield f"## {_inline(part.title)}"
    if isinstance(part, Table):
        yield "\n".join(_table(part))
    else:
        yield _fenced(part) if isinstance(part, Verbatim) else _paragraph(part.text)


def _fenced(part: Verbatim) -> str:
    body = "\n".join(map(printable, part.lines))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}text\n{body}\n{fence}"


def _table(table: Table) -> Iterator[str]:
    rows = [[_inline(text) for text in row] for row in table.texts()]
    widths = [min(max(3, *map(cell_len, column)), 40) for column in zip(*rows, strict=True)]
    numeric = [table.is_numeric(column) for column in range(len(widths))]
    rule = ["-" * (w - 1) + ":" if right else ":" + "-" * (w - 1) for w, right in zip(widths, numeric, strict=True)]
    for row in (rows[0], rule, *rows[1:]):
        yield f"| {' | '.join(aligned(row, widths, numeric))} |"

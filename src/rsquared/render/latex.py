"""Documents as LaTeX, with booktabs tables."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from rsquared.render.columns import panels
from rsquared.render.document import Cell, Document, Number, Paragraph, Part, Table, Verbatim
from rsquared.render.text import printable

_PAGE = 84  # digits of small type, in a line of 16 cm
_ONE_PAGE = 40  # rows

_GREEK = {
    letter: rf"\ensuremath{{\{name}}}"
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
    for spelt in [unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")]
    for name in [spelt.lower() if letter.islower() else spelt.title()]
}
_SIGNS = {"−": "-", "×": r"\times", "±": r"\pm", "≥": r"\geq", "≤": r"\leq", "√": r"\surd", "~": r"\sim"}
_ESCAPES = str.maketrans(
    {special: f"\\{special}" for special in "&%$#_{}"}
    | {sign: rf"\ensuremath{{{name}}}" for sign, name in _SIGNS.items()}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "²": r"\textsuperscript{2}", "…": r"\ldots{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # after \\ and \item, these would be arguments
    | {bar: rf"\rule{{0.4em}}{{{eighths / 5}ex}}" for eighths, bar in enumerate("▁▂▃▄▅▆▇█", 1)}
    | _GREEK
)

# \@nodocument is \relax once a document has begun.
_OPENING = r"""% Compile this file with pdflatex, or \input it in a paper that has \usepackage{booktabs,longtable}.
\expandafter\ifx\csname @nodocument\endcsname\relax\def\rsquaredend{}\else
\documentclass{article}
\usepackage[T1]{fontenc}
\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
\usepackage[margin=25mm]{geometry}
\usepackage{booktabs,longtable}
\setlength\parindent{0pt}\setlength\parskip{1ex}\raggedright
"""
# A character that pdflatex has no font for appears as its code.
_STAND_IN = r"""\def\standin#1#2{\ifdefined\DeclareUnicodeCharacter\ifcsname u8:\detokenize{#1}\endcsname\else
  \DeclareUnicodeCharacter{#2}{[U+#2]\allowbreak}\fi\fi}
"""
_BEGIN = r"\begin{document}\def\rsquaredend{\end{document}}\fi"


def write(document: Document) -> str:
    """Write a file that compiles alone, and skips its own preamble when it is put inside another document."""
    content = body(document)
    foreign = sorted(character for character in set(content) if not character.isascii())
    stand_ins = "".join(f"\\standin{{{character}}}{{{ord(character):04X}}}\n" for character in foreign)
    return f"{_OPENING}{stand_ins and _STAND_IN + stand_ins}{_BEGIN}\n\n{content}\n\\rsquaredend\n"


def body(document: Document) -> str:
    blocks = [rf"\section*{{{_escaped(document.title)}}}", rf"\textbf{{{_escaped(document.headline)}}}"]
    blocks += [block for part in document.parts for block in _part(part)]
    if document.notes:
        items = [rf"\item {_escaped(note.message)}" for note in document.notes]
        blocks += [_heading("Notes"), "\n".join([r"\begin{itemize}", *items, r"\end{itemize}"])]
    blocks += [block for part in document.closing() for block in _part(part)]
    return "\n\n".join(blocks) + "\n"


def _escaped(text: str) -> str:
    # A very long word may break, or it would run off the page.
    words = re.split(r"(\S{30,})", unicodedata.normalize("NFC", printable(text)))
    joined = "".join(
        r"\allowbreak{}".join(piece.translate(_ESCAPES) for piece in (re.findall(".{1,8}", word) if i % 2 else [word]))
        for i, word in enumerate(words)
    )
    return re.sub(r"(?<=([-,']))(?=\1)", "{}", joined)  # -- is not a dash


def _heading(title: str) -> str:
    return rf"\subsection*{{{_escaped(title)}}}"


def _part(part: Part) -> Iterator[str]:
    if part.title:
        yield _heading(part.title)
    if isinstance(part, Paragraph):
        yield _escaped(part.text)
    elif isinstance(part, Verbatim):
        lines = " \\\\\n".join(rf"\mbox{{}}{_typed(line)}" for line in part.lines)
        yield f"\\begin{{flushleft}}\\small\\ttfamily\n{lines}\n\\end{{flushleft}}"
    else:
        texts = [[printable(text) for text in row] for row in part.texts()]
        yield from ("\n".join(_table(part, texts, widths)) for widths in panels(part, texts, _PAGE))


def _typed(line: str) -> str:
    """Escape a line so that it can be typed again, with its spaces, straight quotes and tildes."""
    line = _escaped(line).replace(r"\ensuremath{\sim}", r"\textasciitilde{}").replace("'", r"\textquotesingle{}")
    return line.replace(" ", "\\ ")


def _table(table: Table, texts: Sequence[Sequence[str]], widths: dict[int, int]) -> Iterator[str]:
    wrapped = {c for c, width in widths.items() if any(cell_len(row[c]) > width for row in texts)}
    numbers = "c" if table.centred else "r"
    columns = "".join(
        rf"p{{{width / _PAGE:.2f}\linewidth}}" if c in wrapped else numbers if table.is_numeric(c) else "l"
        for c, width in widths.items()
    )

    def line(cells: Sequence[Cell]) -> str:
        spelt = (rf"\raggedright {_cell(cells[c])}" if c in wrapped else _cell(cells[c]) for c in widths)
        return " & ".join(spelt) + (r" \tabularnewline" if max(widths) in wrapped else r" \\")

    kind = "longtable" if len(table.rows) * (1 + bool(wrapped)) > _ONE_PAGE else "tabular"
    yield rf"\begin{{center}}\small\begin{{{kind}}}{{{columns}}}"
    yield r"\toprule"
    if any(table.headings):
        yield from (line(table.headings), r"\midrule\endhead" if kind == "longtable" else r"\midrule")
    for left, row in zip(range(len(table.rows), 0, -1), table.rows, strict=True):
        yield f"\\midrule\n{line(row)}" if left == table.footer else line(row)
    yield r"\bottomrule"
    yield rf"\end{{{kind}}}\end{{center}}"


def _cell(cell: Cell) -> str:
    if isinstance(cell, Number):
        return re.sub(r"(?<![\w}])-", "$-$", _escaped(cell.text))
    return re.sub(r"(?:^|(?<=to ))-(?=\d+\.\d)|(?<=^below )-", "$-$", _escaped(cell))

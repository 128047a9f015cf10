"""Documents as Word files, with tables ruled as APA style asks."""

import io
import re
from itertools import count
from typing import Any

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches, Pt

from rsquared.errors import LimitError
from rsquared.render.document import Document, Paragraph, Part, Table
from rsquared.render.text import printable

MOST_CELLS = 20_000
_ITALIC = {"B", "SE", "p", "t", "z", "n", "df", "F", "R²", "ΔR²"}  # statistical symbols, as headings
_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")
_PAGE_WIDTH = 6.5  # inches, between the margins


def write(document: Document, opening: list[Part]) -> bytes:
    """The parts in `opening` come first, on a page of their own."""
    tables = [part for part in (*opening, *document.parts) if isinstance(part, Table)]
    if (cells := sum(len(table.rows) * len(table.headings) for table in tables)) > MOST_CELLS:
        raise LimitError(f"The tables have {cells:,} cells, and the limit for .docx is {MOST_CELLS:,}. Use .csv.")
    file = _WordFile(document.title)
    file.add(*opening)
    file.add_heading(document.title).paragraph_format.page_break_before = bool(opening)
    file.add(Paragraph(document.headline), *document.parts)
    if document.notes:
        file.add_heading("Notes")
        file.add(*(Paragraph(note.message) for note in document.notes))
    file.add(*document.closing())
    file.word.save(content := io.BytesIO())
    return content.getvalue()


class _WordFile:
    def __init__(self, title: str) -> None:
        self.word: Any = docx.Document()
        self._table_numbers = count(1)
        properties, page, font = self.word.core_properties, self.word.sections[0], self.word.styles["Normal"].font
        properties.title, properties.author, properties.comments = _clean(title)[:255], "", ""
        page.left_margin = page.right_margin = Inches(1)
        font.name, font.size = "Times New Roman", Pt(11)

    def add(self, *parts: Part) -> None:
        for part in parts:
            if part.title and not isinstance(part, Table):
                self.add_heading(part.title)
            if isinstance(part, Table):
                self._add_table(part)
            elif isinstance(part, Paragraph):
                paragraph, (before, mark, after) = self.word.add_paragraph(), part.text.partition("Note. ")
                paragraph.paragraph_format.space_before = Pt(6)
                paragraph.add_run("" if before else mark).italic = True
                paragraph.add_run(_clean(part.text if before else after))
            else:
                self.word.add_paragraph().add_run("\n".join(map(_clean, part.lines))).font.name = "Courier New"

    def add_heading(self, text: str, emphasis: str = "bold") -> Any:
        paragraph = self.word.add_paragraph()
        setattr(paragraph.add_run(_clean(text)), emphasis, True)
        paragraph.paragraph_format.keep_with_next = True
        return paragraph

    def _add_table(self, table: Table) -> None:
        self.add_heading(f"Table {next(self._table_numbers)}").paragraph_format.space_before = Pt(12)
        if table.title:
            self.add_heading(table.title, "italic")
        texts = list(table.texts())
        lengths = [min(max(map(len, column)), 30) + 3 for column in zip(*texts, strict=True)]
        widths = [Inches(_PAGE_WIDTH * length / sum(lengths)) for length in lengths]
        centred = [table.is_numeric(column) for column in range(len(widths))]
        grid = self.word.add_table(0, len(widths))
        for column, width in zip(grid.columns, widths, strict=True):
            column.width = width
        for at, row in enumerate(texts):
            rules = {"top": at in (0, 1, len(texts) - table.footer), "bottom": at == len(texts) - 1}
            for cell, text, is_centred in zip(grid.add_row().cells, row, centred, strict=True):
                _fill(cell, text, is_centred, at == 0 and text in _ITALIC)
                sides = "".join(f'<w:{side} w:val="single" w:sz="6"/>' for side, ruled in rules.items() if ruled)
                cell._tc.get_or_add_tcPr().append(parse_xml(f"<w:tcBorders {nsdecls('w')}>{sides}</w:tcBorders>"))
        # The headings are repeated on each page.
        grid.rows[0]._tr.get_or_add_trPr().append(parse_xml(f"<w:tblHeader {nsdecls('w')}/>"))


def _fill(cell: Any, text: str, is_centred: bool, is_italic: bool) -> None:
    (paragraph,) = cell.paragraphs
    paragraph.add_run(_clean(text.strip())).italic = is_italic
    style = paragraph.paragraph_format
    style.space_before = style.space_after = Pt(2)
    style.alignment = WD_ALIGN_PARAGRAPH.CENTER if is_centred else None
    style.left_indent = Pt(12) if text.startswith("  ") else None


def _clean(text: str) -> str:
    return _NOT_XML.sub("\ufffd", printable(text))

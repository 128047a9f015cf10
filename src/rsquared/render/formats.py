"""From a result to a format, and from there to a file. Each writer is imported only when it is wanted."""

import json
from dataclasses import dataclass, replace
from importlib import import_module
from os import PathLike
from pathlib import Path

from rsquared.errors import OptionError
from rsquared.render import text
from rsquared.render.document import Document, Table
from rsquared.results.record import Result
from rsquared.saving import replacing
from rsquared.wording import listed, quoted

PICTURES = ("png", "svg", "pdf")
ENDINGS = ("html", "md", "tex", "docx", "csv", "json", "txt", *PICTURES)


@dataclass(frozen=True)
class Report:
    """A result, and how the user wants it shown."""

    result: Result
    details: bool = False  # of a fit
    rivals: Result | None = None  # from `explain`
    plot: str | None = None  # the only chart to draw
    command: str = ""

    def document(self) -> Document:
        document = document_of(self.result, details=True) if self.details else document_of(self.result)
        if self.rivals is None:
            return document
        return replace(document, parts=[*document.parts, *document_of(self.rivals).parts])

    def to_send(self) -> Document:
        """Add the methods, a sentence for a paper and the command, for a reader who did not run it."""
        from rsquared.render.paper import apa, methods
        from rsquared.render.views.side_by_side import side_by_side
        from rsquared.results.compare import Comparison

        result, document = self.result, self.document()
        parts = [replace(p, title=p.title or p.name) if isinstance(p, Table) else p for p in document.parts]
        if isinstance(result, Comparison) and not result._estimates:
            parts += side_by_side(result)
        how = f"{document.methods} {methods.methods(result)}".lstrip()
        return replace(document, parts=parts, sentence=apa.sentence(result), methods=how, command=self.command)

    def json(self) -> str:
        rivals = {"rivals": self.rivals.to_dict()["rivals"]} if self.rivals else {}
        return json.dumps(self.result.to_dict() | rivals, indent=2, allow_nan=False) + "\n"

    def content(self, ending: str) -> bytes:
        match ending:
            case "txt":
                return text.write(self.document()).encode()
            case "json":
                return self.json().encode()
            case "html":
                from rsquared.render import html
                from rsquared.render.charts import charts_of

                charts = {kind: build() for kind, build in charts_of(self.result).items()}
                return html.page(self.to_send(), charts).encode()
            case "md" | "tex":
                writer = import_module(f"rsquared.render.{'markdown' if ending == 'md' else 'latex'}")
                return writer.write(self.to_send()).encode()
            case "docx":
                from rsquared.render import word
                from rsquared.render.paper.apa_table import apa_table

                return word.write(self.to_send(), apa_table(self.result))
            case "csv":
                from rsquared.render import sheet

                return sheet.write(sheet.table_of(self.result))
        from rsquared.render.charts import chosen_charts

        drawn = chosen_charts(self.result, self.plot)
        return import_module("rsquared.render.drawing.figures").picture(drawn, ending, self.document().headline)

    def save(self, path: str | PathLike[str]) -> None:
        ending = ending_of(path)
        with replacing(path, self.result._inputs) as draft:
            draft.write_bytes(self.content(ending))


def document_of(result: Result, **view_options: bool) -> Document:
    """Return the result's view, with the notes that hold a main fact moved into the headline."""
    document = import_module(f"rsquared.render.views.{result._view}").view(result, **view_options)
    start, end = ([note.message for note in document.notes if note._headline == place] for place in ("start", "end"))
    rest = [note for note in document.notes if not note._headline]
    return replace(document, headline=" ".join([*start, document.headline, *end]), notes=rest)


def ending_of(path: str | PathLike[str]) -> str:
    ending = Path(path).suffix.lower().removeprefix(".")
    if ending not in ENDINGS:
        known = listed((f".{name}" for name in ENDINGS), most=20, joiner="or")
        raise OptionError(f"The ending of {quoted(Path(path).name)} names no format. Use {known}.")
    return ending

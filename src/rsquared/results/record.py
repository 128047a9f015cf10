"""The base of every result: a frozen record that turns into JSON, text, HTML and files."""

import math
from dataclasses import dataclass, field, fields
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from rsquared.saving import InputFiles, current_inputs, records_inputs
from rsquared.wording import in_callers_terms

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    from matplotlib.axes import Axes

    from rsquared.render.formats import Report
    from rsquared.results.rivals import Rivals


@dataclass(frozen=True)
class Record:
    """A frozen record whose attributes are JSON keys, but for those that start with an underscore."""

    _derived: ClassVar[tuple[str, ...]] = ()  # properties that are keys too

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form: plain values, unrounded, with None for what is undefined."""
        names = [field.name for field in fields(self) if not field.name.startswith("_")]
        return {name: _plain(getattr(self, name)) for name in (*names, *self._derived)}


@dataclass(frozen=True)
class Note(Record):
    """Something that changes what a user should believe. `code` is stable; `message` may be reworded."""

    code: str
    message: str
    _headline: str = field(default="", compare=False, repr=False)  # "start" or "end", if it belongs in the first lines

    def __post_init__(self) -> None:
        object.__setattr__(self, "message", in_callers_terms(self.message))


R = TypeVar("R", bound=Record)


class Records(list[R]):
    """A table of records, one a row. A row is also found by its first field: `coefficients["age"]`."""

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return super().__getitem__(key)
        return {getattr(row, fields(row)[0].name): row for row in self}[key]

    def to_polars(self) -> "pl.DataFrame":
        import polars as pl

        return pl.DataFrame([row.to_dict() for row in self], infer_schema_length=None)

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.json_normalize([row.to_dict() for row in self])

    def _repr_html_(self) -> str:
        from rsquared.render import html, sheet

        return html.cell(sheet.document_of(self).abridged())


@dataclass(frozen=True, kw_only=True, repr=False)
class Result(Record):
    """The answer to one question. Subclasses pass `repr=False` too, so that a prompt shows the report."""

    _view: ClassVar[str]  # its module in render.views

    notes: list[Note]
    _inputs: InputFiles = field(default_factory=current_inputs, compare=False)

    def __repr__(self) -> str:
        from rsquared.render import formats, text

        return text.write(formats.document_of(self).abridged()).rstrip("\n")

    def _repr_html_(self) -> str:
        from rsquared.render import formats, html

        return html.cell(formats.document_of(self).abridged())

    def save(self, path: str | PathLike[str], *, plot: str | None = None) -> None:
        """Write the result as .html, .md, .tex, .docx, .csv, .json, .txt, .png, .svg or .pdf, by `path`'s ending.

        A picture holds every chart, or only the kind that `plot` names. A failure leaves an old file as it was,
        and a file that the result was computed from is refused.
        """
        self._report(plot).save(path)

    def _report(self, plot: str | None = None) -> "Report":
        from rsquared.render.formats import Report

        return Report(self, plot=plot)

    @property
    def plots(self) -> list[str]:
        """The kinds of chart that `plot` can draw."""
        from rsquared.render.charts import charts_of

        return list(charts_of(self))

    def plot(self, kind: str | None = None, ax: "Axes | None" = None) -> Any:
        """Draw every chart and return the matplotlib figure, or draw one of `plots` and return its axes.

        Given `ax` and no `kind`, it draws the first. Beyond 2,000 rows, points become a density.

        >>> import rsquared as rs
        >>> rs.fit("mpg ~ weight", "example:auto").plot("curve").get_xlabel()
        'weight'
        """
        from rsquared.render.charts import chosen_charts
        from rsquared.render.drawing.figures import on_screen

        return on_screen(chosen_charts(self, kind, None if ax is None else 1), ax, alone=kind is not None)

    @records_inputs
    def explain(self) -> "Rivals":
        """Return the figures that other tools call R², for this fit or these predictions, each with who prints it.

        >>> import rsquared as rs
        >>> rivals = rs.fit("mpg ~ 0 + weight", "example:auto").explain().rivals
        >>> [(row.code, round(row.value, 2)) for row in rivals[:3]]
        [('r2', -1.95), ('adj_r2', -1.95), ('r2_uncentered', 0.71)]
        """
        from rsquared.render.views.rivals import explain

        return explain(self)

    def to_html(self) -> str:
        """Return the report as a whole page, with its charts."""
        return self._report().content("html").decode()

    def to_markdown(self) -> str:
        """Return the report as Markdown, with GitHub's tables and without charts."""
        return self._report().content("md").decode()

    def to_latex(self) -> str:
        """Return the report without a preamble, for a paper that loads booktabs and longtable."""
        from rsquared.render import latex

        return latex.body(self._report().to_send())

    def to_apa(self) -> str:
        """Return the result as a paper would put it, in APA style. Empty if R² is undefined.

        >>> import rsquared as rs
        >>> rs.fit("mpg ~ year", "example:auto", cv=None, classical=True).to_apa().partition(", ")[2]
        'R² = .34, adjusted R² = .34, F(1, 390) = 198.26, p < .001, N = 392.'
        """
        from rsquared.render.paper.apa import sentence

        return sentence(self)

    def to_polars(self) -> "pl.DataFrame":
        """Return the main table, which is also what a .csv holds."""
        from rsquared.render.sheet import table_of

        return table_of(self)

    def to_pandas(self) -> "pd.DataFrame":
        """Return the main table as a pandas DataFrame."""
        import pandas as pd

        return pd.DataFrame({column.name: column.to_numpy() for column in self.to_polars()})


def _plain(value: Any) -> Any:
    if isinstance(value, Record):
        return value.to_dict()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return _plain(value.tolist()) if hasattr(value, "tolist") else value

"""What the commands that answer a question share: the flags of their declared options, and their outputs."""

import os
import shlex
import sys
from collections.abc import Callable, Sequence
from functools import partial, wraps
from pathlib import Path
from typing import Any, TextIO

import click

from rsquared.errors import OptionError
from rsquared.options.declaring import Option, declared
from rsquared.options.table import OPTIONS_OF
from rsquared.render import text
from rsquared.render.formats import PICTURES, Report, ending_of
from rsquared.results.record import Result
from rsquared.saving import InputFiles, recording
from rsquared.sources.options import ReadOptions
from rsquared.wording import quoted

ARGUMENTS = "rsquared.arguments"  # where the context keeps the command line
_WRITTEN = ("rows", "effects", "rolling_out")  # commands' own options that name a file to write

_OUTPUTS = (
    click.option("--json", "as_json", is_flag=True, help="Print the unrounded result as JSON."),
    click.option(
        "--out",
        multiple=True,
        type=click.Path(dir_okay=False),
        help="Also write it as .html, .md, .tex, .docx, .csv, .json, .txt, .png, .svg or .pdf.",
    ),
    click.option("--plot", metavar="KIND", help="Draw only this chart in a .png, .svg or .pdf."),
)


def question(ask: Callable[..., Result]) -> Callable[..., None]:
    """Give a command the flags of the call of its name, and print and save the result that it returns."""
    options = declared(*OPTIONS_OF[ask.__name__], ReadOptions) if ask.__name__ in OPTIONS_OF else []

    @wraps(ask)
    def command(
        as_json: bool, out: list[str], plot: str | None, explain: bool = False, details: bool = False, **given: Any
    ) -> None:
        tables = [given[name] for name in _WRITTEN if given.get(name)]
        _check_outputs(out, tables, plot)  # before the work, not after
        unset = {option.name for option in options if given[option.name] in (None, ())}
        with recording(InputFiles(outputs=[*out, *tables])):
            result = ask(**{name: value for name, value in given.items() if name not in unset})
        typed = shlex.join(["rsquared", *click.get_current_context().meta[ARGUMENTS]])
        report = Report(result, details, result.explain() if explain else None, plot, typed)
        for path in out:
            report.save(path)
        if as_json:
            click.echo(report.json(), nl=False)
        else:
            document = report.document().briefly()
            click.echo(text.write(document, sys.stdout.encoding, takes_emphasis(sys.stdout)), nl=False)
        if getattr(result, "passed", None) is False:
            click.get_current_context().exit(1)

    for add_flag in reversed([*map(_flag, options), *_OUTPUTS]):
        add_flag(command)
    return command


def _flag(option: Option) -> Callable[..., Any]:
    flag = partial(click.option, option.typed_flag, option.name)
    if option.type is bool:
        return flag(flag_value=not option.default, default=option.default, help=option.help)
    text = f"{option.help} Repeatable." if option.repeatable else option.help
    kind = click.Path(readable=False) if option.metavar == "FILE" else option.type
    return flag(type=kind, metavar=option.metavar, multiple=option.repeatable, help=text)


def takes_emphasis(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _check_outputs(reports: Sequence[str], tables: Sequence[str], plot: str | None) -> None:
    if not set(map(ending_of, reports)) & set(PICTURES) and plot:
        raise OptionError("--plot needs a picture to draw in, such as --out chart.png.")
    paths = [*reports, *tables]
    for path in paths:
        if not os.path.isdir(os.path.expanduser(Path(path).parent)):
            raise OptionError(f"Cannot write {quoted(path)}: there is no folder {quoted(Path(path).parent)}.")
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise OptionError("Two outputs have the same name. Give each its own.")

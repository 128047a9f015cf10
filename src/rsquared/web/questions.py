"""From a posted form to a public call, and to the command that repeats it."""

import re
import shlex
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import rsquared as rs
from rsquared.errors import OptionError, ReadError, RSquaredError
from rsquared.options.table import OPTIONS_OF, CompareOptions, ErrorOptions, ModelOptions, RowOptions
from rsquared.options.track import TrackOptions, number
from rsquared.results.record import Result
from rsquared.sources.options import ReadOptions
from rsquared.sources.prices.loading import PriceLoader
from rsquared.web.fields import Entered, as_flags, as_keywords, entered
from rsquared.web.worker import Job
from rsquared.wording import quoted

_ABOUT_ONE_MODEL = ("fit", "improve", "select", "shares")
_JUNK = 10  # predictors of pure noise


@dataclass(frozen=True)
class Question:
    """A call that can be made in `folder`. Two that are equal have the same answer, as uploads never change."""

    name: str
    folder: Path
    keys: tuple[str, ...]  # of the files
    arguments: tuple[Any, ...]
    keywords: tuple[tuple[str, Any], ...]
    command: str

    @classmethod
    def of(cls, name: str, job: Job, arguments: Sequence[Any], words: Iterable[str], given: Entered) -> "Question":
        """Make the question. `arguments` are those of the call, and `words` are the same in the command's order."""
        command = shlex.join(["rsquared", name, *words, *as_flags(given)])
        return cls(name, job.folder, tuple(job.files), tuple(arguments), tuple(as_keywords(given).items()), command)

    def ask(self) -> Result:
        return getattr(rs, self.name)(*self.arguments, **dict(self.keywords))


class OfferedSeries(NamedTuple):
    """A series of an uploaded file, or all of them, which the page may give a part such as the index's."""

    argument: str  # what `track` calls it
    title: str
    key: str  # of its file


def about_file(job: Job) -> Question:
    data = _table_of(job)
    return Question.of("inspect", job, [data], [data], entered(job.form, ReadOptions))


def about_model(job: Job, formula: str) -> Question:
    name, data = job.text("question"), _table_of(job)
    if name == "compare" and not job.text("earlier"):
        raise OptionError("There is no earlier model yet. Tick a predictor on or off, and then compare the two.")
    if name in ("compare", "noise"):
        models = (job.text("earlier"), model_text(job, formula)) if name == "compare" else (model_text(job, formula),)
        given = entered(job.form, ErrorOptions, RowOptions, ReadOptions)  # each model has its own ModelOptions
        if name == "noise":
            given |= entered({"noise": [str(_JUNK)]}, CompareOptions)
        return Question.of("compare", job, [models, data], [data, *models], given)
    if name not in _ABOUT_ONE_MODEL:
        raise OptionError(f"The page has no question {quoted(name)}.")
    given = entered(job.form, *OPTIONS_OF[name], ReadOptions)
    for field in entered(job.form, ModelOptions):
        if field.name not in as_keywords(given):  # to drop it would be to answer about another model
            raise OptionError(f"{name.capitalize()} does not work with `{field.flag}`. Put that back to its default.")
    return Question.of(name, job, [formula, data], [data, formula], given)


def model_text(job: Job, formula: str) -> str:
    """Write the model as `compare` takes it, with its kind after the formula: "y ~ x, penalty=lasso"."""
    options = as_keywords(entered(job.form, ModelOptions))
    return ", ".join([formula, *(f"{name}={value}" for name, value in options.items())])


def row_keywords(job: Job) -> dict[str, Any]:
    """Return the options that settle which rows and columns a model has."""
    return as_keywords(entered(job.form, ErrorOptions, RowOptions, ReadOptions))


def about_funds(job: Job, series: Collection[str]) -> Question:
    """Ask `track`. Of the files, those that are wholly given another part are not assets."""
    given = entered(job.form, TrackOptions, ReadOptions)
    parts = [(field, text) for field, texts in given.items() if "SERIES" in field.metavar for text in texts]
    for field, text in parts:
        if text not in series and not ("RATE" in field.metavar and number(text)):
            wanted = 'a yearly rate such as "3%", or a series' if "RATE" in field.metavar else "a series"
            raise OptionError(f"`{field.flag}` is {wanted} in the files that you added, not {quoted(text)}.")
    assets = tuple(name for name in job.files.values() if name not in [text for _, text in parts])
    if not assets:
        raise ReadError("There is only the benchmark so far. Add a fund's prices too.")
    return Question.of("track", job, [assets], assets, given)


def series_in(job: Job) -> tuple[list[OfferedSeries], dict[str, str]]:
    """List the series of the files, and give the fault of each file that cannot be read, by its key."""
    reading = ReadOptions(**as_keywords(entered(job.form, ReadOptions)))
    loader = PriceLoader(reading, job.text("column") or None, local_days=True)
    series, faults = [], {}
    for key, file in job.files.items():
        try:
            names = [history.name for history in loader.load(file, "asset").main]
        except RSquaredError as error:
            faults[key] = str(error)
            continue
        if len(names) == 1:
            series.append(OfferedSeries(file, names[0] if names[0] in file else f"{names[0]} ({file})", key))
        else:
            columns = [OfferedSeries(f"{file}:{name}", name, key) for name in names]
            series += [each for each in columns if not _may_name_a_path(each.argument)]
            series.append(OfferedSeries(file, f"All of {file}", key))
    return series, faults


def _may_name_a_path(series: str) -> bool:
    """Tell whether `track` could split a heading at its commas or equals signs, and find a file's path in a piece."""
    return bool(re.search("[,=]", series) and re.search(r"[/\\~*?\[]|\.\.", series))


def _table_of(job: Job) -> str:
    if len(job.files) > 1:
        raise ReadError("A model is fitted to one table at a time.")
    return next(iter(job.files.values()))

"""From a job to the events that the page shows: first what was read, then the answer, and last the charts."""

import base64
import traceback
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from rsquared.errors import FormulaError, OptionError, ReadError, RSquaredError
from rsquared.render import html
from rsquared.render.charts import charts_of
from rsquared.render.formats import Report, document_of, ending_of
from rsquared.results.fit import Fit
from rsquared.results.improve import Improvement
from rsquared.results.record import Result
from rsquared.results.select import Select
from rsquared.web import lesson, questions, ticks
from rsquared.web.questions import Question
from rsquared.web.worker import Event, Job
from rsquared.wording import naming_flags

_CAUSES = {FormulaError: "formula", OptionError: "option", ReadError: "file"}


def events_of(job: Job) -> Iterator[Event]:
    """Yield the job's events. One that fails ends with the error, and the part of the page that caused it."""
    try:
        yield from _funds(job) if job.text("view") == "funds" else _table(job)
    except RSquaredError as error:
        yield {"error": str(error), "cause": _CAUSES.get(type(error), "answer")}
    except MemoryError:
        yield {"error": "Out of memory. Use fewer columns, or close other programs.", "cause": "answer"}
    except Exception as error:
        traceback.print_exc()
        fault = f"rsquared itself failed, with {type(error).__name__}: {error}. Its window has the details."
        yield {"error": fault, "cause": "answer"}


def warm_up(folder: Path) -> None:
    """Answer a small question, which loads the libraries while the user is still finding a file."""
    form = {"question": ["fit"], "response": ["mpg"]}
    for event in events_of(Job(folder, {"example:auto": "example:auto"}, form)):
        if "chart" in event:
            break


@lru_cache(maxsize=8)
def _answer(question: Question) -> Any:
    """Keep the latest results, so that a download, or going back to one, does not repeat a search."""
    return question.ask()


def _table(job: Job) -> Iterator[Event]:
    reading = questions.about_file(job)
    table, (data,) = _answer(reading), reading.arguments
    document = document_of(table)
    columns = [{"name": c.name, "kind": "unclear" if c.problem else c.kind, "label": c.label} for c in table.columns]
    yield {"columns": columns, "summary": document.headline, "reading": "".join(html.around_charts(document))}
    if job.text("question") == "inspect":
        yield from _report(job, reading)
        return
    options, text = questions.row_keywords(job), job.text("formula")
    if "response" in job.form:
        text = ticks.first_formula(job.text("response"), table, data, options)
    elif "ticking" in job.form:
        text = ticks.with_ticks(ticks.understood(text, table, data, options), job.form.get("tick", []))
    formula = ticks.understood(text, table, data, options)
    model, response = questions.model_text(job, text), ticks.columns_in([formula.response])
    yield {"formula": text, "model": model, "response": response, "ticked": ticks.ticked_columns(formula)}
    yield from _report(job, questions.about_model(job, text))


def _funds(job: Job) -> Iterator[Event]:
    series, faults = questions.series_in(job)
    is_asked = any(job.text(name) for name in ("index", "factors", "style", "window"))
    yield {"series": series, "faults": faults, "isAsked": is_asked}
    if is_asked:
        yield from _report(job, questions.about_funds(job, [each.argument for each in series]))


def _report(job: Job, question: Question) -> Iterator[Event]:
    result = _answer(question)
    if ending := job.text("download"):
        yield _download(result, question, ending_of(f"report.{ending}"))
        return
    document = Report(result).to_send()
    above, below = html.around_charts(document)
    answer: Event = {"headline": document.headline, "title": document.title, "command": question.command}
    answer |= {"above": str(above), "below": str(below)}
    charts = charts_of(result)
    if isinstance(result, Fit) and not (result.absorbed or result.random_effects):  # which have R² of their own
        charts.pop("r2", None)  # the bars are that chart
        tried = lesson.models_tried(job.form.get("tried", []), result)
        yield answer | {"charts": len(charts), "scores": lesson.scores(result, tried)}
        yield {"trail": lesson.trail(tried)}
    else:
        is_new = isinstance(result, Select) or (isinstance(result, Improvement) and result.steps)
        yield answer | {"charts": len(charts), "suggestion": result.formula if is_new else None}
    for kind, build in charts.items():
        yield {"chart": str(html.figure(build(), kind))}


def _download(result: Result, question: Question, ending: str) -> Event:
    with naming_flags():  # a report travels without the page, and with its command
        flagged = replace(result, notes=[replace(note) for note in result.notes])
        content = Report(flagged, command=question.command).content(ending)
    return {"download": base64.b64encode(content).decode(), "name": f"rsquared-{question.name}.{ending}"}

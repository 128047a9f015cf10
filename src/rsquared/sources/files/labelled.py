"""SPSS, Stata and SAS files, whose variables and codes may have labels."""

from collections import Counter
from collections.abc import Mapping
from datetime import time
from functools import partial
from typing import Any

import numpy as np
import pyreadstat

from rsquared.core.batch import Kind, Labels
from rsquared.results.record import Note
from rsquared.sources.columns.stored import RawColumn, spelled, stored
from rsquared.sources.files.paths import File
from rsquared.sources.options import ReadOptions
from rsquared.sources.segments import LoadedRows, RawTable
from rsquared.wording import listed, quoted

_READERS = {"SPSS": "read_sav", "Stata": "read_dta", "SAS": "read_sas7bdat", "SAS transport": "read_xport"}


def labelled_table(file: File, maker: str, options: ReadOptions) -> RawTable:
    encoding = options.encoding and options.encoding.replace("iso8859", "iso-8859").replace("euc_", "euc-")
    read = partial(getattr(pyreadstat, _READERS[maker]), file.path, output_format="dict", encoding=encoding)
    with file.guarded("If it is whole, name its `--encoding`."):
        data, about = read()
        # As a time of day, a duration would lose its whole days. Stata alone counts milliseconds.
        timed = [name for name, values in data.items() if isinstance(next(filter(None, values), None), time)]
        if timed and maker != "Stata":
            data |= read(usecols=timed, disable_datetime_conversion=True)[0]
    columns, partly, own_options = {}, [], options.by_column(data)
    for name, values in data.items():
        labels, own = about.variable_value_labels.get(name, {}), own_options.get(name, options)
        gaps = {"", *own.missing_words, *own.missing_numbers}
        gaps |= {code for code, label in labels.items() if label and label in own.missing_words}
        codes = {value for value in values if value is not None and value == value} - gaps if labels else set()
        if codes and codes <= labels.keys():
            columns[name] = _factor(values, {code: str(labels[code]).strip() for code in sorted(codes)})
        else:
            columns[name] = stored([None if value in gaps else value for value in values] if labels else values)
            if not codes.isdisjoint(labels):
                partly.append(quoted(name))
    message = (
        f"Only some values of {listed(partly)} have labels, so the values themselves were read. "
        "If a label stands for a gap, pass its code to `--missing`."
    )
    titles = {name: title for name, title in about.column_names_to_labels.items() if title}
    notes = [Note("partly_labelled", message)] if partly else []
    return LoadedRows(columns, file.label).table(maker, notes=notes, titles=titles)


def _factor(values: list[Any], labels: Mapping[Any, str]) -> RawColumn:
    """Give each code a level of its own, in order. A label that is blank or shared gets its code to tell it apart."""
    uses, positions = Counter(labels.values()), {code: i for i, code in enumerate(labels)}
    names = [text if text and uses[text] == 1 else f"{spelled(code)} {text}".strip() for code, text in labels.items()]
    numbers = None if any(isinstance(code, str) for code in labels) else np.array(list(labels), float)
    return RawColumn(
        Kind.TEXT, Labels(np.array([positions.get(value, -1) for value in values], np.int32), names, numbers)
    )

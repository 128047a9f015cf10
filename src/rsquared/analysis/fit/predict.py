"""Predictions for rows that the fit has not seen."""

from collections.abc import Sequence
from functools import partial
from numbers import Real
from os import PathLike
from typing import Any

import numpy as np

from rsquared.analysis.study import Study
from rsquared.core.batch import Array
from rsquared.core.names import folded
from rsquared.engine.forecast import Predictor
from rsquared.engine.passes.rows import Block
from rsquared.errors import OptionError
from rsquared.models.base import Model
from rsquared.models.linearisation import Covariance
from rsquared.models.rescaled import Scale
from rsquared.results.predictions import ClassPredictions, Predictions
from rsquared.results.record import Note
from rsquared.sources.opening import open_source, with_columns
from rsquared.wording import counted

_UNLIKE = "the aliased columns do not follow the others there as they did in training"
_UNJOINED = "the training rows lack its level, or do not join its levels to each other"


def predict(study: Study, model: Model, errors: Covariance | None, data: Any, level: float) -> Predictions:
    if not (isinstance(level, Real) and 0 < level < 1):
        raise OptionError(f"The level is between 0 and 1, such as 0.95, not {level}.")
    layout, local, response = model.layout, model.linearisation, model.response
    reading, weights = study.settings.reading, study.settings.weights
    work = partial(_point_predictions, model.predictor)
    if local is not None and errors is not None:
        work = partial(local.intervals, model.predictor, errors, level, response.weight / response.count)
    source = open_source(data, reading) if isinstance(data, str | PathLike) else with_columns(data, {}, reading)
    notes = []
    if weights is not None and folded(weights) not in map(folded, source.names):
        notes.append(
            Note("average_weight", f"With no {weights}, prediction intervals are for a row of average weight.")
        )
        weights = None
    rows = study.other_rows(source, layout.formula.predictor_columns(), weights, "the new rows")
    size = rows.scan.dataset.size
    values = np.full((3, len(model.classes), size) if model.classes else (5, size), np.nan)
    for index, found in rows.stream(lambda block: (block.index, work(block))):
        values[..., index] = found
    if arbitrary := int(np.isnan(np.atleast_2d(values[0])[0]).sum()) - (size - rows.count):
        reason = _UNJOINED if layout.formula.absorbed else _UNLIKE
        notes.append(Note("undefined", f"No prediction for {counted(arbitrary, 'row')}: {reason}."))
    if model.classes:
        chances, low, high = values.mT
        none = np.full(size, np.nan)
        return ClassPredictions(
            response=layout.response_name,
            level=level,
            classes=list(model.classes),
            predicted=likeliest(model.classes, values[0]),
            probabilities=chances,
            ci_low=low,
            ci_high=high,
            pi_low=none,
            pi_high=none,
            notes=[*rows.scan.notes(), *notes],
        )
    if local is None:
        notes.append(Note("no_intervals", "A penalty biases each prediction, so there are no intervals."))
    elif not model.family.is_linear:
        notes.append(Note("no_intervals", f"A {model.family.name} model has intervals for the mean only."))
    original, scale = None, Scale.of(layout.formula.response)
    if scale is not None and model.family.is_linear:
        name = scale.outcome.value if scale.outcome.kind == "name" else scale.outcome.text
        original = _predictions(name, level, scale.predictions(values, scale.mean_smear(model)), notes=[])
    return _predictions(layout.response_name, level, values, original=original, notes=[*rows.scan.notes(), *notes])


def _predictions(response: str, level: float, values: Array, **others: Any) -> Predictions:
    arrays = dict(zip(("predicted", "ci_low", "ci_high", "pi_low", "pi_high"), values, strict=True))
    return Predictions(response=response, level=level, **arrays, **others)


def likeliest(classes: Sequence[str], probabilities: Array) -> Any:
    """Return each row's likeliest class, or "" if it has no probabilities."""
    return np.array([*classes, ""])[np.where(np.isnan(probabilities[0]), -1, probabilities.argmax(axis=0))]


def _point_predictions(fitted: Predictor, block: Block) -> Array:
    return np.vstack([fitted(block).predicted, np.full((4, len(block)), np.nan)])

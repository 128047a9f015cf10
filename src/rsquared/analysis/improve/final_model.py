"""The recommended formula, fitted to all the rows just as `fit` would fit it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from os import PathLike
from typing import Any

import numpy as np

from rsquared.analysis.fit.predict import predict
from rsquared.analysis.fit.standard_errors import choose_errors
from rsquared.analysis.study import Study
from rsquared.core.batch import Batch, Column, Field, Kind
from rsquared.models.base import Model
from rsquared.models.improving.limits import StandIns
from rsquared.models.rescaled import Scale
from rsquared.results.pictures import Effects
from rsquared.results.predictions import Predictions
from rsquared.results.record import Note
from rsquared.sources.dataset import Dataset, DerivedSource, Mapper, Source
from rsquared.sources.opening import open_source, with_columns
from rsquared.wording import counted


@dataclass(frozen=True)
class FinalModel:
    """The recommended formula, fitted to all the rows. `scale` is the one that the search gave the response."""

    study: Study
    model: Model
    response: str
    scale: Scale | None = None
    stand_ins: StandIns | None = None

    @cached_property
    def effects(self) -> Effects:
        from rsquared.analysis.pictures.effects import effects_of

        return effects_of(self.model, choose_errors(self.study, self.model).covariance_of(self.model))

    def predict(self, data: Any, level: float) -> Predictions:
        reading = self.study.settings.reading
        source = open_source(data, reading) if isinstance(data, str | PathLike) else with_columns(data, {}, reading)
        errors = choose_errors(self.study, self.model).covariance_of(self.model)
        source = _Mended(source, self.stand_ins) if self.stand_ins else source
        found = predict(self.study, self.model, errors, source, level)
        if (scale := self.scale) is None:
            return found
        arrays = found.as_arrays()
        values = scale.predictions(np.array(list(arrays.values())), scale.mean_smear(self.model))
        return replace(found, response=self.response, **dict(zip(arrays, values, strict=True)))


class _Mended(DerivedSource):
    """New rows, with stand-ins for the values on which a term that the search added is undefined."""

    def __init__(self, source: Source, stand_ins: StandIns) -> None:
        super().__init__(source)
        self.stand_ins = stand_ins

    def following(self, fields: Mapping[str, Field]) -> "_Mended":
        return _Mended(self.source.following(fields), self.stand_ins)

    def select(self, names: Sequence[str], mapper: Mapper = map, as_labels: Sequence[str] = ()) -> Dataset:
        dataset = self.source.select(names, mapper, as_labels)
        stand_ins, notes = self.stand_ins.spelled_as(dataset.fields), [*dataset.notes]
        for name in stand_ins.columns:
            if count := sum(stand_ins.count(name, b[name]) for part in dataset.partitions for b in part.batches()):
                used = "the commonest level" if dataset.fields[name].kind is Kind.TEXT else "the nearest known value"
                cause = f"In {counted(count, 'row')}, {name} has a value on which the formula is undefined"
                notes.append(Note("stand_in", f"{cause}, so {used} was used."))
        mended = [(dataset.fields[name], partial(_mended_column, stand_ins, name)) for name in stand_ins.columns]
        return replace(dataset.extended(mended), notes=notes)


def _mended_column(stand_ins: StandIns, name: str, batch: Batch, start: int) -> Column:
    return stand_ins.column(name, batch[name])
